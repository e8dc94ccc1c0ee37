/* The messages of common.proto: values, resources, scopes and links. */
#include "proto/decoder.h"

static pc_value decode_any(pc_decoder *d, pc_reader in, uint32_t depth);

static pc_str decode_reference(pc_decoder *d, pc_reader *in, const char *name) {
    uint32_t index = pc_read_name(d, in, name);
    d->batch->edited = d->seen.string_references = true;
    return index ? d->strings.at[index] : (pc_str){0};
}

pc_pair pc_decode_pair(pc_decoder *d, pc_reader in, uint32_t depth) {
    pc_pair pair = {.value = pc_decode_value(d, in, PAIR_VALUE, depth)};
    pc_str referenced_key = {0};
    while (pc_reader_has_more(&in)) {
        uint64_t tag = pc_read_varint(&in);
        switch (tag) {
        case BYTES(PAIR_KEY): pair.key = pc_decode_text(d, pc_read_str(&in)); break;
        case BYTES(PAIR_VALUE): pc_read_body(&in); break;
        case VARINT(PAIR_KEY_REFERENCE): referenced_key = decode_reference(d, &in, "key_strindex"); break;
        default: pc_read_unknown(&in, tag, PAIR_KEY_REFERENCE);
        }
    }
    if (pair.key.size == 0) pair.key = referenced_key;
    return pair;
}

static pc_pair decode_array_item(pc_decoder *d, pc_reader in, uint32_t depth) {
    return (pc_pair){.value = decode_any(d, in, depth)};
}

static pc_pair decode_bare_key(pc_decoder *d, pc_reader in, uint32_t depth) {
    (void)depth;
    return (pc_pair){.key = pc_decode_text(d, pc_reader_str(in))};
}

typedef pc_pair item_fn(pc_decoder *d, pc_reader in, uint32_t depth);

static pc_pairs decode_items(pc_decoder *d, pc_reader parent, unsigned field, item_fn *decode_item, uint32_t depth) {
    pc_tally tally = pc_reader_tally(parent, BYTES(field));
    size_t count = tally.count;
    if (count == 0 || !pc_decoder_allow_empties(d, tally.empties, sizeof(pc_pair))) return (pc_pairs){0};
    pc_pair *items = PC_ARENA_NEW(&d->batch->store->arena, pc_pair, count);
    if (!pc_decoder_allocated(d, items != NULL)) return (pc_pairs){0};
    pc_reader item;
    for (size_t i = 0; d->fault.status == PC_OK && pc_read_next_body(&parent, BYTES(field), &item); i++)
        items[i] = decode_item(d, item, depth);
    return (pc_pairs){items, (uint32_t)count};
}

/* `from` starts at the first of the fields that make up the list. */
static pc_pairs decode_list(pc_decoder *d, pc_reader from, bool is_map, uint32_t depth) {
    if (depth >= d->max_depth) {
        pc_decoder_fail_in_all(d);
        pc_fault_set(&d->fault, PC_INVALID, "an attribute value is nested more than %u deep", d->max_depth);
        return (pc_pairs){0};
    }
    pc_reader in = pc_decode_gather(d, from, is_map ? ANY_MAP : ANY_ARRAY);
    pc_pairs items = decode_items(d, in, LIST_ITEMS, is_map ? pc_decode_pair : decode_array_item, depth + 1);
    while (pc_reader_has_more(&in)) {
        uint64_t tag = pc_read_varint(&in);
        pc_read_unknown(&in, tag, tag == BYTES(LIST_ITEMS) ? 0 : LIST_ITEMS);
    }
    return items;
}

/* One member of the oneof. The items of an array or a map are left for later. */
static pc_value decode_member(pc_decoder *d, pc_reader *in) {
    uint64_t tag = pc_read_varint(in);
    switch (tag) {
    case BYTES(ANY_STRING): return pc_string_value(pc_decode_text(d, pc_read_str(in)));
    case VARINT(ANY_STRING_REFERENCE): return pc_string_value(decode_reference(d, in, "string_value_strindex"));
    case VARINT(ANY_BOOL): return (pc_value){.type = PC_VALUE_BOOL, .boolean = pc_read_varint(in) != 0};
    case VARINT(ANY_INT): return (pc_value){.type = PC_VALUE_INT, .integer = (int64_t)pc_read_varint(in)};
    case FIXED64(ANY_DOUBLE): return (pc_value){.type = PC_VALUE_DOUBLE, .integer = (int64_t)pc_read_fixed64(in)};
    case BYTES(ANY_BYTES): return (pc_value){.type = PC_VALUE_BYTES, .text = pc_read_str(in)};
    case BYTES(ANY_ARRAY): pc_read_body(in); return (pc_value){.type = PC_VALUE_ARRAY};
    case BYTES(ANY_MAP): pc_read_body(in); return (pc_value){.type = PC_VALUE_MAP};
    default: pc_read_unknown(in, tag, ANY_STRING_REFERENCE); return (pc_value){0};
    }
}

static pc_value decode_any(pc_decoder *d, pc_reader in, uint32_t depth) {
    pc_value value = {0};
    pc_reader since_type_changed = in;
    while (pc_reader_has_more(&in)) {
        pc_reader before = in;
        pc_value member = decode_member(d, &in);
        if (member.type == PC_VALUE_EMPTY) continue;
        if (value.type != PC_VALUE_EMPTY) d->batch->edited = true; /* what is overruled goes unchecked, so must go */
        if (member.type != value.type) since_type_changed = before;
        value = member;
    }
    if (value.type == PC_VALUE_ARRAY || value.type == PC_VALUE_MAP)
        value.items = decode_list(d, since_type_changed, value.type == PC_VALUE_MAP, depth);
    return value;
}

pc_value pc_decode_value(pc_decoder *d, pc_reader parent, unsigned field, uint32_t depth) {
    return decode_any(d, pc_decode_gather(d, parent, field), depth);
}

static pc_entity decode_entity(pc_decoder *d, pc_reader in) {
    pc_entity entity = {.id_keys = decode_items(d, in, ENTITY_ID_KEYS, decode_bare_key, 0)};
    entity.description_keys = decode_items(d, in, ENTITY_DESCRIPTION_KEYS, decode_bare_key, 0);
    while (pc_reader_has_more(&in)) {
        uint64_t tag = pc_read_varint(&in);
        switch (tag) {
        case BYTES(ENTITY_SCHEMA_URL): entity.schema_url = pc_decode_text(d, pc_read_str(&in)); break;
        case BYTES(ENTITY_TYPE): entity.type = pc_decode_text(d, pc_read_str(&in)); break;
        case BYTES(ENTITY_ID_KEYS):
        case BYTES(ENTITY_DESCRIPTION_KEYS): pc_read_body(&in); break;
        default: pc_read_unknown(&in, tag, ENTITY_DESCRIPTION_KEYS);
        }
    }
    return entity;
}

static void decode_entities(pc_decoder *d, pc_reader parent, pc_resource *resource) {
    pc_tally tally = pc_reader_tally(parent, BYTES(RESOURCE_ENTITIES));
    if (!pc_decoder_allow_empties(d, tally.empties, sizeof(pc_entity))) return;
    pc_entity *entities = PC_ARENA_NEW(&d->batch->store->arena, pc_entity, tally.count);
    if (!pc_decoder_allocated(d, entities != NULL)) return;
    resource->entities.at = entities;
    for (pc_reader entity; pc_read_next_body(&parent, BYTES(RESOURCE_ENTITIES), &entity);)
        entities[resource->entities.count++] = decode_entity(d, entity);
}

pc_resource pc_decode_resource(pc_decoder *d, pc_reader in) {
    pc_resource resource = {.attributes = decode_items(d, in, RESOURCE_ATTRIBUTES, pc_decode_pair, 0)};
    for (pc_reader whole = in; pc_reader_has_more(&in) && d->fault.status == PC_OK;) {
        uint64_t tag = pc_read_varint(&in);
        switch (tag) {
        case BYTES(RESOURCE_ATTRIBUTES): pc_read_body(&in); break;
        case VARINT(RESOURCE_DROPPED): resource.dropped_attributes = (uint32_t)pc_read_varint(&in); break;
        case BYTES(RESOURCE_ENTITIES):
            if (!resource.entities.at) decode_entities(d, whole, &resource);
            pc_read_body(&in);
            break;
        default: pc_read_unknown(&in, tag, RESOURCE_ENTITIES);
        }
    }
    return resource;
}

pc_scope pc_decode_scope(pc_decoder *d, pc_reader in) {
    pc_scope scope = {.attributes = decode_items(d, in, SCOPE_ATTRIBUTES, pc_decode_pair, 0)};
    while (pc_reader_has_more(&in)) {
        uint64_t tag = pc_read_varint(&in);
        switch (tag) {
        case BYTES(SCOPE_NAME): scope.name = pc_decode_text(d, pc_read_str(&in)); break;
        case BYTES(SCOPE_VERSION): scope.version = pc_decode_text(d, pc_read_str(&in)); break;
        case BYTES(SCOPE_ATTRIBUTES): pc_read_body(&in); break;
        case VARINT(SCOPE_DROPPED): scope.dropped_attributes = (uint32_t)pc_read_varint(&in); break;
        default: pc_read_unknown(&in, tag, SCOPE_DROPPED);
        }
    }
    return scope;
}

pc_link pc_decode_link(pc_decoder *d, pc_reader in) {
    pc_link link = {0};
    while (pc_reader_has_more(&in)) {
        uint64_t tag = pc_read_varint(&in);
        switch (tag) {
        case BYTES(LINK_TRACE_ID):
            pc_decode_id(d, pc_read_str(&in), link.trace_id, sizeof link.trace_id, "trace_id");
            break;
        case BYTES(LINK_SPAN_ID):
            pc_decode_id(d, pc_read_str(&in), link.span_id, sizeof link.span_id, "span_id");
            break;
        default: pc_read_unknown(&in, tag, LINK_SPAN_ID);
        }
    }
    return link;
}
