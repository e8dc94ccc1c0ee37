#include "cli/sources.h"

#include "base/table.h"
#include "cli/gates.h"
#include "config/source.h"

static bool has_item(const pc_node *list, const char *text) {
    PC_EACH_CHILD (item, list)
        if (strcmp(item->text, text) == 0) return true;
    return false;
}

/* Makes the list under `key` in `later` start with the one in `earlier`, which it is about to replace. */
static void join_lists(const pc_node *earlier, const pc_node *later, const char *key) {
    pc_node *kept = pc_node_get(earlier, key), *added = pc_node_get(later, key);
    if (!kept || !added || kept->type != PC_NODE_LIST || added->type != PC_NODE_LIST) return;
    for (pc_node *item = added->first, *next; item; item = next) {
        next = item->next;
        if (!has_item(kept, item->text)) pc_node_append(kept, NULL, item);
    }
    pc_node_become(added, kept);
}

/* Not those of processors, whose order matters. */
static void join_service_lists(const pc_node *earlier, const pc_node *later) {
    join_lists(earlier, later, "extensions");
    const pc_node *pipelines = pc_node_get(later, "pipelines");
    if (!pipelines || pipelines->type != PC_NODE_MAP) return;
    PC_EACH_CHILD (pipeline, pipelines) {
        const pc_node *same = pc_node_get(pc_node_get(earlier, "pipelines"), pipeline->key);
        join_lists(same, pipeline, "receivers");
        join_lists(same, pipeline, "exporters");
    }
}

typedef pc_status add_fn(pc_reading *reading, pc_node **root, const char *source);

static pc_status add_all(add_fn *add, pc_texts sources, bool appends_lists, pc_reading *reading, pc_node **root) {
    PC_EACH (source, sources) {
        pc_node *layer = NULL;
        PC_TRY(add(reading, *root ? &layer : root, *source));
        if (!layer) continue;
        if (appends_lists) join_service_lists(pc_node_get(*root, "service"), pc_node_get(layer, "service"));
        pc_node_merge(*root, layer);
    }
    return PC_OK;
}

pc_status pc_sources_add(const pc_arguments *arguments, pc_reading *reading, pc_node **root) {
    pc_gates_check(arguments->gates, reading);
    bool appends_lists = pc_gate_is_enabled(arguments->gates, PC_GATE_APPEND_LISTS);
    PC_TRY(add_all(pc_config_add_uri, arguments->configs, appends_lists, reading, root));
    return add_all(pc_config_add_setting, arguments->settings, appends_lists, reading, root);
}
