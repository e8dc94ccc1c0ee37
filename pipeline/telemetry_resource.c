#include "pipeline/telemetry_resource.h"

#include <stdio.h>
#include <stdlib.h>
#include <uv.h>

#include "base/table.h"
#include "base/version.h"

#define NO_DETECTORS "profcol detects nothing about itself; set the attributes from ${env:...}"

typedef struct {
    pc_own_resource attributes;
} declared_resource;

static char instance_id[sizeof "01234567-89ab-4def-8123-456789abcdef"];

/* A version 4 UUID. */
static void draw_instance_id(void) {
    uint16_t r[8] = {0};
    uv_random(NULL, NULL, r, sizeof r, 0, NULL);
    snprintf(instance_id, sizeof instance_id, "%04x%04x-%04x-4%03x-%04x-%04x%04x%04x", r[0], r[1], r[2], r[3] & 0xfffU,
             (r[4] & 0x3fffU) | 0x8000U, r[5], r[6], r[7]);
}

static pc_status read_scalar(pc_reading *reading, const pc_option *option, pc_node *node, void *field) {
    (void)option;
    if (node->type == PC_NODE_LIST || node->type == PC_NODE_MAP)
        return pc_reject_type(reading, node, "text, a number, true or false");
    *(const char **)field = node->text;
    return PC_OK;
}

static const pc_option_type scalar_option = {"scalar", read_scalar};

static const pc_option attribute_options[] = {
    {PC_FIELD(pc_own_attribute, name), .required = true},
    {PC_FIELD_AS(pc_own_attribute, value, &scalar_option)},
    {PC_TUNING("type"), .doc = "labels and log fields hold the value as text"},
    {0},
};

static const pc_schema attribute_schema = {.options = attribute_options};

static const pc_option declared_options[] = {
    {PC_SECTION_LIST(declared_resource, attributes, attribute_schema)},
    {PC_TUNING("schema_url"), .doc = "neither the log nor Prometheus text has a place for it"},
    {PC_UNSUPPORTED("attributes_list"), .doc = "use `attributes`"},
    {PC_UNSUPPORTED("detectors"), .doc = NO_DETECTORS},
    {PC_UNSUPPORTED("detection/development"), .doc = NO_DETECTORS},
    {0},
};

static const pc_schema declared_schema = {.options = declared_options};

static bool is_declared_key(const char *key) {
    for (const pc_option *option = declared_options; option->key; option++)
        if (strcmp(option->key, key) == 0) return true;
    return false;
}

/* Replaces what has the same name. Without a value, that is only removed. */
static void put(pc_own_resource *resource, pc_own_attribute attribute) {
    PC_EACH (each, *resource)
        if (strcmp(each->name, attribute.name) == 0) *each = resource->at[--resource->count];
    if (attribute.value) resource->at[resource->count++] = attribute;
}

/* Puts the plain entries of `map` into the resource, and copies the others to `declared`. */
static pc_status sort_out(pc_reading *reading, pc_node *map, pc_own_resource *resource, pc_node *declared) {
    PC_EACH_CHILD (child, map) {
        if (is_declared_key(child->key)) {
            pc_node *copy;
            PC_TRY(pc_node_clone(reading, child, &copy));
            pc_node_append(declared, child->key, copy);
            continue;
        }
        pc_own_attribute attribute = {.name = child->key};
        if (!*child->key) return pc_reject(reading, map, "an attribute needs a name");
        if (pc_node_get(map, "attributes") && pc_node_get(map, "attributes")->first)
            return pc_reject(reading, child, "cannot stand beside `attributes`; move it into that list");
        if (child->type != PC_NODE_NULL) PC_TRY(pc_read_text(reading, child, &attribute.value));
        put(resource, attribute);
    }
    return PC_OK;
}

static int by_name(const void *a, const void *b) {
    return strcmp(((const pc_own_attribute *)a)->name, ((const pc_own_attribute *)b)->name);
}

static pc_status read_resource(pc_reading *reading, const pc_option *option, pc_node *node, void *field) {
    (void)option;
    static uv_once_t once = UV_ONCE_INIT;
    static const pc_own_attribute usual[] = {
        {"service.instance.id", instance_id}, {"service.name", "profcol"}, {"service.version", PC_VERSION}};
    uv_once(&once, draw_instance_id);
    if (node->type != PC_NODE_MAP && node->type != PC_NODE_NULL) return pc_reject_type(reading, node, "a map");

    const pc_node *list = pc_node_get(node, "attributes");
    pc_own_resource *resource = field;
    size_t most = PC_COUNT(usual) + pc_node_count(node) + (list ? pc_node_count(list) : 0);
    resource->at = PC_ARENA_NEW(&reading->arena, pc_own_attribute, most);
    if (!resource->at) return pc_reject_nomem(reading);
    for (size_t i = 0; i < PC_COUNT(usual); i++) put(resource, usual[i]);

    pc_node rest = {.type = PC_NODE_MAP, .key = node->key, .text = "", .place = node->place, .parent = node->parent};
    declared_resource declared = {0};
    PC_TRY(sort_out(reading, node, resource, &rest));
    PC_TRY(pc_schema_read(reading, &declared_schema, &rest, &declared));
    PC_EACH (attribute, declared.attributes) put(resource, *attribute);
    qsort(resource->at, resource->count, sizeof *resource->at, by_name);
    return PC_OK;
}

const pc_option_type pc_own_resource_option = {"map", read_resource};
