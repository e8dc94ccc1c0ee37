#include "config/yaml.h"

#include <yaml.h>

enum { DEEPEST = 64 };

typedef struct anchor {
    struct anchor *earlier;
    const char *name;
    const pc_node *node;
} anchor;

typedef struct {
    pc_reading *reading;
    const char *source;
    pc_str text;
    yaml_parser_t parser;
    yaml_event_t event; /* the current one */
    anchor *anchors;
} parsing;

static pc_status read_node(parsing *p, unsigned depth, pc_node **out);

static pc_place here(const parsing *p) {
    return (pc_place){p->source, p->event.start_mark.line + 1};
}

#define REJECT_AT(p, where, ...) pc_reject((p)->reading, &(pc_node){.place = (where)}, __VA_ARGS__)

/* What copying from a web page brings along, and libyaml's words do not name. */
static const char *syntax_hint(const parsing *p) {
    int next = p->parser.buffer.pointer ? *p->parser.buffer.pointer : 0;
    if (next == '\t') return "; indent with spaces, not tabs";
    if (next == '`') return "; remove the backticks, which are Markdown";
    return pc_no_break_space_hint(p->text);
}

static pc_status reject_syntax(parsing *p) {
    const yaml_parser_t *parser = &p->parser;
    pc_place place = {p->source, parser->problem_mark.line + 1};
    if (parser->error == YAML_MEMORY_ERROR) return pc_reject_nomem(p->reading);
    if (parser->error == YAML_READER_ERROR) { /* this one comes with an offset instead of a line */
        for (size_t i = 0; i < parser->problem_offset && i < p->text.size; i++) place.line += p->text.at[i] == '\n';
        return REJECT_AT(p, place, "%s; save the file as UTF-8 text", parser->problem);
    }
    const char *hint = syntax_hint(p);
    if (!parser->context) return REJECT_AT(p, place, "not valid YAML: %s%s", parser->problem, hint);
    return REJECT_AT(p, place, "not valid YAML: %s %s from line %zu%s", parser->problem, parser->context,
                     parser->context_mark.line + 1, hint);
}

static pc_status advance(parsing *p) {
    yaml_event_delete(&p->event);
    return yaml_parser_parse(&p->parser, &p->event) ? PC_OK : reject_syntax(p);
}

static pc_status keep_text(parsing *p, pc_str text, const char **out) {
    *out = pc_arena_copy(&p->reading->arena, text);
    return *out ? PC_OK : pc_reject_nomem(p->reading);
}

static pc_status read_scalar(parsing *p, pc_node *node) {
    pc_str text = {(const char *)p->event.data.scalar.value, p->event.data.scalar.length};
    if (strlen(text.at) != text.size) return REJECT_AT(p, here(p), "a value holds a NUL character");
    PC_TRY(keep_text(p, text, &node->text));
    const char *tag = (const char *)p->event.data.scalar.tag;
    bool is_text = tag ? strcmp(tag, YAML_STR_TAG) == 0 : p->event.data.scalar.style != YAML_PLAIN_SCALAR_STYLE;
    node->type = is_text ? PC_NODE_STRING : pc_scalar_type(node->text);
    return PC_OK;
}

static unsigned height_of(const pc_node *node) {
    unsigned height = 0;
    PC_EACH_CHILD (child, node) {
        unsigned through_child = 1 + height_of(child);
        if (through_child > height) height = through_child;
    }
    return height;
}

static pc_status reject_depth(parsing *p) {
    return REJECT_AT(p, here(p), "nested more than %d deep", DEEPEST);
}

static pc_status read_alias(parsing *p, unsigned depth, pc_node **out) {
    const char *name = (const char *)p->event.data.alias.anchor;
    pc_names known = {0};
    for (const anchor *each = p->anchors; each; each = each->earlier) {
        pc_names_add(&known, each->name);
        if (strcmp(each->name, name) != 0) continue;
        return depth + height_of(each->node) > DEEPEST ? reject_depth(p) : pc_node_clone(p->reading, each->node, out);
    }
    return pc_reject_name(p->reading, &(pc_node){.place = here(p)}, "anchor", pc_str_of(name), &known);
}

static pc_status read_list(parsing *p, unsigned depth, pc_node *list) {
    list->type = PC_NODE_LIST;
    for (;;) {
        PC_TRY(advance(p));
        if (p->event.type == YAML_SEQUENCE_END_EVENT) return PC_OK;
        pc_node *item;
        PC_TRY(read_node(p, depth + 1, &item));
        pc_node_append(list, NULL, item);
    }
}

static pc_status reject_twin(parsing *p, const pc_node *twin, pc_place place) {
    return REJECT_AT(p, place, "the key \"%s\" is already on line %zu", twin->key, twin->place.line);
}

static pc_status add_entries(parsing *p, unsigned depth, pc_node *map, const pc_node *entries);

/* `a::b: 1` is `a: {b: 1}`, and may share its `a` with other keys. */
static pc_status add_entry(parsing *p, unsigned depth, pc_node *map, const char *key, pc_node *value) {
    for (const char *nested; (nested = strstr(key, "::")); key = nested + 2) {
        const char *outer;
        PC_TRY(keep_text(p, (pc_str){key, (size_t)(nested - key)}, &outer));
        if (++depth + height_of(value) > DEEPEST) return reject_depth(p);
        pc_node *inner = pc_node_get(map, outer);
        if (!inner) {
            PC_TRY(pc_node_create(p->reading, PC_NODE_MAP, value->place, &inner));
            pc_node_append(map, outer, inner);
        }
        if (inner->type != PC_NODE_MAP) return REJECT_AT(p, value->place, "the key \"%s\" is not a map", outer);
        map = inner;
    }
    pc_node *twin = pc_node_get(map, key);
    if (twin && twin->type == PC_NODE_MAP && value->type == PC_NODE_MAP) return add_entries(p, depth + 1, twin, value);
    if (twin) return reject_twin(p, twin, value->place);
    pc_node_append(map, key, value);
    return PC_OK;
}

static pc_status add_entries(parsing *p, unsigned depth, pc_node *map, const pc_node *entries) {
    for (pc_node *entry = entries->first, *next; entry; entry = next) {
        next = entry->next;
        PC_TRY(add_entry(p, depth, map, entry->key, entry));
    }
    return PC_OK;
}

/* The map's own keys win over merged ones, and earlier sources over later. */
static pc_status merge_in(parsing *p, pc_node *map, const pc_node *source) {
    if (source->type != PC_NODE_MAP && source->type != PC_NODE_LIST)
        return REJECT_AT(p, source->place, "<< needs a map, or a list of maps");
    PC_EACH_CHILD (child, source) {
        pc_node *copy;
        if (source->type == PC_NODE_LIST) {
            PC_TRY(merge_in(p, map, child));
        } else if (!pc_node_get(map, child->key)) {
            PC_TRY(pc_node_clone(p->reading, child, &copy));
            pc_node_append(map, child->key, copy);
        }
    }
    return PC_OK;
}

static bool is_merge_key(const yaml_event_t *event) {
    return event->type == YAML_SCALAR_EVENT && event->data.scalar.style == YAML_PLAIN_SCALAR_STYLE &&
           strcmp((const char *)event->data.scalar.value, "<<") == 0;
}

static pc_status read_map(parsing *p, unsigned depth, pc_node *map) {
    pc_node as_written = {.type = PC_NODE_MAP}, merges = {.type = PC_NODE_LIST};
    map->type = PC_NODE_MAP;
    for (;;) {
        PC_TRY(advance(p));
        if (p->event.type == YAML_MAPPING_END_EVENT) break;
        pc_node *key, *value;
        PC_TRY(read_node(p, depth + 1, &key));
        if (key->type == PC_NODE_LIST || key->type == PC_NODE_MAP)
            return REJECT_AT(p, key->place, "a key must be text");
        bool is_merge = is_merge_key(&p->event);
        PC_TRY(advance(p));
        PC_TRY(read_node(p, depth + 1, &value));
        value->place = key->place;
        const pc_node *twin = pc_node_get(&as_written, key->text);
        if (twin) return reject_twin(p, twin, key->place);
        pc_node_append(is_merge ? &merges : &as_written, key->text, value);
    }
    PC_TRY(add_entries(p, depth, map, &as_written));
    return merge_in(p, map, &merges);
}

static const yaml_char_t *anchor_of(const yaml_event_t *event) {
    if (event->type == YAML_SCALAR_EVENT) return event->data.scalar.anchor;
    return event->type == YAML_MAPPING_START_EVENT ? event->data.mapping_start.anchor
                                                   : event->data.sequence_start.anchor;
}

/* Reads the node that the current event starts. Its anchor counts only from its end, so no alias can make a cycle. */
static pc_status read_node(parsing *p, unsigned depth, pc_node **out) {
    if (depth > DEEPEST) return reject_depth(p);
    if (p->event.type == YAML_ALIAS_EVENT) return read_alias(p, depth, out);
    const char *name;
    PC_TRY(keep_text(p, pc_str_of((const char *)anchor_of(&p->event)), &name));
    PC_TRY(pc_node_create(p->reading, PC_NODE_NULL, here(p), out));
    switch (p->event.type) {
    case YAML_SCALAR_EVENT: PC_TRY(read_scalar(p, *out)); break;
    case YAML_SEQUENCE_START_EVENT: PC_TRY(read_list(p, depth, *out)); break;
    default: PC_TRY(read_map(p, depth, *out));
    }
    if (!*name) return PC_OK;
    anchor *added = PC_ARENA_NEW(&p->reading->arena, anchor, 1);
    if (!added) return pc_reject_nomem(p->reading);
    *added = (anchor){p->anchors, name, *out};
    p->anchors = added;
    return PC_OK;
}

static pc_status read_document(parsing *p, pc_node **out) {
    PC_TRY(advance(p)); /* the start of the stream */
    PC_TRY(advance(p)); /* and of a document, if there is one */
    if (p->event.type == YAML_STREAM_END_EVENT) return pc_node_create(p->reading, PC_NODE_NULL, here(p), out);
    PC_TRY(advance(p));
    PC_TRY(read_node(p, 0, out));
    PC_TRY(advance(p)); /* its end */
    PC_TRY(advance(p));
    if (p->event.type == YAML_STREAM_END_EVENT) return PC_OK;
    PC_TRY(advance(p));
    if (p->event.type != YAML_SCALAR_EVENT)
        pc_warn(p->reading, &(pc_node){.place = here(p)}, "only the first YAML document is read");
    return PC_OK;
}

pc_status pc_yaml_parse(pc_reading *reading, const char *source, pc_str text, pc_node **out) {
    parsing p = {.reading = reading, .source = source, .text = text};
    if (!yaml_parser_initialize(&p.parser)) return pc_reject_nomem(reading);
    yaml_parser_set_input_string(&p.parser, (const unsigned char *)(text.size ? text.at : ""), text.size);
    pc_status status = read_document(&p, out);
    yaml_event_delete(&p.event);
    yaml_parser_delete(&p.parser);
    return status;
}
