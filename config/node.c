#include "config/node.h"

enum { MOST_NODES = 200000 };

void pc_reading_free(pc_reading *reading) {
    pc_arena_free(&reading->arena);
    pc_buf_free(&reading->mistakes);
    pc_buf_free(&reading->warnings);
}

pc_status pc_node_create(pc_reading *reading, pc_node_type type, pc_place place, pc_node **out) {
    pc_node node = {.type = type, .text = "", .place = place};
    if (++reading->nodes > MOST_NODES) return pc_reject(reading, &node, "more than %d values", MOST_NODES);
    *out = PC_ARENA_NEW(&reading->arena, pc_node, 1);
    if (!*out) return pc_reject_nomem(reading);
    **out = node;
    return PC_OK;
}

pc_status pc_node_clone(pc_reading *reading, const pc_node *original, pc_node **out) {
    PC_TRY(pc_node_create(reading, original->type, original->place, out));
    (*out)->text = original->text;
    PC_EACH_CHILD (child, original) {
        pc_node *copy;
        PC_TRY(pc_node_clone(reading, child, &copy));
        pc_node_append(*out, child->key, copy);
    }
    return PC_OK;
}

void pc_node_append(pc_node *parent, const char *key, pc_node *child) {
    child->key = key;
    child->parent = parent;
    child->next = NULL;
    *(parent->last ? &parent->last->next : &parent->first) = child;
    parent->last = child;
}

void pc_node_become(pc_node *node, pc_node *value) {
    node->type = value->type;
    node->text = value->text;
    node->first = value->first;
    node->last = value->last;
    PC_EACH_CHILD (child, node) child->parent = node;
}

void pc_node_merge(pc_node *base, pc_node *overlay) {
    if (base->type != PC_NODE_MAP || overlay->type != PC_NODE_MAP) {
        pc_node_become(base, overlay);
        base->place = overlay->place;
        return;
    }
    for (pc_node *child = overlay->first, *next; child; child = next) {
        next = child->next;
        pc_node *existing = pc_node_get(base, child->key);
        if (existing)
            pc_node_merge(existing, child);
        else
            pc_node_append(base, child->key, child);
    }
}

pc_node *pc_node_get(const pc_node *map, const char *key) {
    if (!map || map->type != PC_NODE_MAP) return NULL;
    PC_EACH_CHILD (child, map)
        if (strcmp(child->key, key) == 0) return child;
    return NULL;
}

size_t pc_node_count(const pc_node *node) {
    size_t count = 0;
    PC_EACH_CHILD (child, node) count++;
    return count;
}

const char *pc_node_describe(const pc_node *node) {
    static const char *const descriptions[] = {
        [PC_NODE_NULL] = "nothing",
        [PC_NODE_STRING] = "text",
        [PC_NODE_BOOL] = "true or false",
        [PC_NODE_INT] = "a whole number",
        [PC_NODE_FLOAT] = "a decimal number",
        [PC_NODE_LIST] = "a list",
        [PC_NODE_MAP] = "a map",
    };
    return descriptions[node->type];
}
