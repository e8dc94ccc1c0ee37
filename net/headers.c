#include "net/headers.h"

#include <ctype.h>
#include <strings.h>

bool pc_is_header_name(pc_str name) {
    for (size_t i = 0; i < name.size; i++)
        if (!isalnum((unsigned char)name.at[i]) && !(name.at[i] && strchr("!#$%&'*+-.^_`|~", name.at[i]))) return false;
    return name.size > 0;
}

bool pc_is_header_value(pc_str value) {
    for (size_t i = 0; i < value.size; i++)
        if (iscntrl((unsigned char)value.at[i]) && value.at[i] != '\t') return false;
    return true;
}

const char *pc_headers_find(pc_headers headers, const char *name) {
    for (size_t i = 0; i < headers.count; i++)
        if (strcasecmp(headers.at[i].name, name) == 0) return headers.at[i].value;
    return NULL;
}

static const pc_option entry_options[] = {
    {PC_FIELD(pc_header, name), .required = true},
    {PC_FIELD(pc_header, value), .secret = true},
    {0},
};

static pc_status read_entry(pc_reading *reading, pc_node *entry, pc_header *header) {
    entry->secret = entry->key || entry->type != PC_NODE_MAP;
    if (!entry->key) return pc_schema_read(reading, &(pc_schema){.options = entry_options}, entry, header);
    header->name = entry->key;
    return entry->type == PC_NODE_NULL && !entry->referenced ? PC_OK : pc_read_text(reading, entry, &header->value);
}

static pc_status add_header(pc_reading *reading, pc_node *entry, pc_headers *headers) {
    pc_header header = {0};
    PC_TRY(read_entry(reading, entry, &header));
    if (!pc_is_header_name(pc_str_of(header.name))) return pc_reject(reading, entry, "is not a valid header name");
    if (pc_headers_find(*headers, header.name)) return pc_reject(reading, entry, "this header is given twice");
    /* Space around a value means nothing in HTTP, and a token from a file mostly ends in a newline. */
    header.value = pc_arena_copy(&reading->arena, pc_str_trim(pc_str_of(header.value)));
    if (!header.value) return pc_reject_nomem(reading);
    if (!pc_is_header_value(pc_str_of(header.value))) return pc_reject(reading, entry, "holds a control character");
    headers->at[headers->count++] = header;
    return PC_OK;
}

static pc_status read_headers(pc_reading *reading, const pc_option *option, pc_node *node, void *field) {
    (void)option;
    if (node->type != PC_NODE_MAP && node->type != PC_NODE_LIST && node->type != PC_NODE_NULL)
        return pc_reject_type(reading, node, "a map of names to values");
    node->secret = false; /* the names are not */
    pc_headers *headers = field;
    headers->at = PC_ARENA_NEW(&reading->arena, pc_header, pc_node_count(node));
    if (!headers->at) return pc_reject_nomem(reading);
    pc_status status = PC_OK;
    PC_EACH_CHILD (entry, node)
        if (add_header(reading, entry, headers) != PC_OK) status = PC_INVALID;
    return status;
}

const pc_option_type pc_headers_option = {"map, or list of `{name, value}`", read_headers};
