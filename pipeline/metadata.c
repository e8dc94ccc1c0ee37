#include "pipeline/metadata.h"

#include <endian.h>
#include <stdint.h>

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

bool pc_metadata_find(pc_str *entries, pc_str name, pc_str *value) {
    for (pc_str each; take_sized(entries, &each) && take_sized(entries, value);)
        if (pc_str_equal_any_case(each, name)) return true;
    return false;
}
