/* The paths to what a request said about itself. */
#include <ctype.h>

#include "ottl/paths.h"
#include "pipeline/metadata.h"

static pc_status get_address(pc_ottl_run *run, const pc_ottl_path *path, pc_value *out) {
    (void)path;
    pc_str entries = run->metadata, address;
    *out = (pc_value){0};
    return pc_metadata_find(&entries, PC_STR(PC_METADATA_PEER), &address) ? pc_ottl_make_string(run, address, out)
                                                                          : PC_OK;
}

static pc_status get_auth(pc_ottl_run *run, const pc_ottl_path *path, pc_value *out) {
    (void)path;
    pc_ottl_items map = {.type = PC_VALUE_MAP};
    for (pc_str entries = run->metadata, name, text; pc_metadata_take(&entries, &name, &text);) {
        if (!pc_str_starts_with(name, PC_STR(PC_METADATA_AUTH))) continue;
        pc_pair attribute = {.key = pc_str_without_prefix(name, PC_STR(PC_METADATA_AUTH))};
        PC_TRY(pc_ottl_make_string(run, text, &attribute.value));
        PC_TRY(pc_ottl_put(run, &map, attribute));
    }
    *out = pc_ottl_finish(&map);
    return PC_OK;
}

static pc_status add_header(pc_ottl_run *run, pc_ottl_items *map, pc_str name, pc_str text) {
    pc_value key, value;
    size_t start = run->text.size;
    for (size_t i = 0; i < name.size; i++) pc_buf_add_char(&run->text, (char)tolower((unsigned char)name.at[i]));
    PC_TRY(pc_ottl_take_text(run, start, &key));
    PC_TRY(pc_ottl_make_string(run, text, &value));

    /* A list doubles its room whenever it is full, so its count tells when that is. */
    const pc_value *known = pc_ottl_find(map, key.text);
    pc_ottl_items list = {.type = PC_VALUE_ARRAY};
    if (known) list = (pc_ottl_items){PC_VALUE_ARRAY, (pc_pair *)known->items.at, .count = known->items.count};
    bool is_full = (list.count & (list.count - 1)) == 0;
    list.capacity = is_full ? list.count : list.count + 1;
    if (is_full) PC_TRY(pc_ottl_reserve(run, &list, list.count ? list.count : 1));
    PC_TRY(pc_ottl_add_value(run, &list, value));
    return pc_ottl_put(run, map, (pc_pair){key.text, pc_ottl_finish(&list)});
}

/* From each name, in lower case, to the list of its values. */
static pc_status get_headers(pc_ottl_run *run, const pc_ottl_path *path, pc_value *out) {
    (void)path;
    pc_ottl_items map = {.type = PC_VALUE_MAP};
    for (pc_str entries = run->metadata, name, text; pc_metadata_take(&entries, &name, &text);)
        if (!pc_str_equal(name, PC_STR(PC_METADATA_PEER)) && !pc_str_starts_with(name, PC_STR(PC_METADATA_AUTH)))
            PC_TRY(add_header(run, &map, name, text));
    *out = pc_ottl_finish(&map);
    return PC_OK;
}

static pc_status get_grpc_headers(pc_ottl_run *run, const pc_ottl_path *path, pc_value *out) {
    *out = (pc_value){.type = PC_VALUE_MAP};
    return run->came_by_grpc ? get_headers(run, path, out) : PC_OK;
}

const pc_ottl_path pc_ottl_request_paths[] = {
    {"client.addr", PC_VALUE_STRING, get_address, .context = PC_OTTL_REQUEST},
    {"client.auth.attributes", PC_VALUE_MAP, get_auth, .context = PC_OTTL_REQUEST},
    {"client.metadata", PC_VALUE_MAP, get_headers, .context = PC_OTTL_REQUEST, .has_caseless_keys = true},
    {"grpc.metadata", PC_VALUE_MAP, get_grpc_headers, .context = PC_OTTL_REQUEST, .has_caseless_keys = true},
    {0},
};
