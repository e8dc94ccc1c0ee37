#include "pipeline/metadata.h"

#include <endian.h>
#include <stdint.h>

#include "base/digits.h"
#include "base/table.h"
#include "base/text.h"

static void add_sized(pc_buf *entries, pc_str text) {
    uint32_t size = htole32((uint32_t)text.size);
    pc_buf_add(entries, (pc_str){(const char *)&size, sizeof size});
    pc_buf_add(entries, text);
}

void pc_metadata_add(void *entries, pc_str name, pc_str value) {
    add_sized(entries, name);
    add_sized(entries, value);
}

static bool take_sized(pc_str *entries, pc_str *text) {
    uint32_t size;
    if (entries->size < sizeof size) return false;
    memcpy(&size, entries->at, sizeof size);
    *text = (pc_str){entries->at + sizeof size, le32toh(size)};
    if (text->size > entries->size - sizeof size) return false;
    *entries = pc_str_after(*entries, sizeof size + text->size);
    return true;
}

bool pc_metadata_take(pc_str *entries, pc_str *name, pc_str *value) {
    return take_sized(entries, name) && take_sized(entries, value);
}

bool pc_metadata_find(pc_str *entries, pc_str name, pc_str *value) {
    for (pc_str each; pc_metadata_take(entries, &each, value);)
        if (pc_str_equal_any_case(each, name)) return true;
    return false;
}

pc_blob *pc_metadata_select(const pc_blob *entries, pc_texts names) {
    pc_buf selected = {0};
    PC_EACH (name, names) {
        pc_str rest = entries ? entries->bytes : PC_STR(""), value;
        while (pc_metadata_find(&rest, pc_str_of(*name), &value)) pc_metadata_add(&selected, pc_str_of(*name), value);
    }
    return pc_blob_take(&selected);
}

/* Without the port, the brackets or the zone. A listener on all addresses sees an IPv4 peer in the guise of IPv6. */
static pc_str address_of(pc_str peer) {
    if (!pc_str_starts_with(peer, PC_STR("["))) {
        bool is_ipv4 = peer.size && pc_is_digit(peer.at[0]);
        return is_ipv4 ? pc_str_cut(&peer, ':') : peer;
    }
    peer = pc_str_after(peer, 1);
    pc_str with_zone = pc_str_cut(&peer, ']'), address = pc_str_cut(&with_zone, '%');
    return memchr(address.at, '.', address.size) ? pc_str_without_prefix(address, PC_STR("::ffff:")) : address;
}

static bool join_values(pc_str entries, pc_str name, pc_buf *out) {
    bool is_found = false;
    for (pc_str value; pc_metadata_find(&entries, name, &value); is_found = true) {
        if (is_found) pc_buf_add_char(out, ';');
        pc_buf_add_utf8(out, value);
    }
    return is_found;
}

bool pc_metadata_look_up(pc_str entries, pc_str path, pc_buf *out) {
    if (pc_str_equal(path, PC_STR("client.address"))) {
        pc_str peer;
        if (!pc_metadata_find(&entries, PC_STR(PC_METADATA_PEER), &peer)) return false;
        pc_buf_add_utf8(out, address_of(peer));
        return true;
    }
    pc_str attribute = pc_str_without_prefix(path, PC_STR("auth."));
    if (attribute.size == path.size) return join_values(entries, pc_str_without_prefix(path, PC_STR("metadata.")), out);

    pc_buf name = {0};
    pc_buf_add(&name, PC_STR(PC_METADATA_AUTH));
    pc_buf_add(&name, attribute);
    out->failed |= name.failed;
    bool is_found = join_values(entries, pc_buf_str(&name), out);
    pc_buf_free(&name);
    return is_found;
}
