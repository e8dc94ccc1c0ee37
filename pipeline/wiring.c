#include "pipeline/wiring.h"

#include "base/table.h"

static void check_signal(pc_reading *reading, const pc_pipeline *pipeline, pc_declarations list, pc_role role) {
    const pc_node *node = pc_node_get(pipeline->node, pc_role_sections[role]);
    const char *signal = pc_signals[pipeline->signal].name;
    PC_EACH (each, list) {
        const pc_component *component = (*each)->component;
        pc_error why;
        if (pipeline->signal != PC_PROFILES && !component->relays)
            pc_remark(&reading->mistakes, node, "the %s \"%s\" takes only profiles: %s are relayed, and never decoded",
                      pc_role_names[role], (*each)->id, signal);
        else if (component->check_signal && component->check_signal((*each)->config, pipeline->signal, &why) != PC_OK)
            pc_remark(&reading->mistakes, node, "the %s \"%s\" cannot take %s: %s", pc_role_names[role], (*each)->id,
                      signal, why.text);
    }
}

static void check_connector(const pc_plan *plan, pc_reading *reading, const pc_declaration *connector) {
    static const pc_role rivals[] = {PC_RECEIVER, PC_EXPORTER};
    for (size_t i = 0; i < PC_COUNT(rivals); i++)
        PC_EACH (rival, plan->declared[rivals[i]])
            if (pc_is_same_id((*rival)->id, connector->id))
                pc_remark(&reading->mistakes, connector->node, "this id is also under %s", pc_role_sections[rivals[i]]);

    for (pc_signal signal = 0; signal < PC_SIGNAL_COUNT; signal++) {
        bool is_fed = false, feeds = false;
        PC_EACH (pipeline, plan->pipelines) {
            is_fed |= pipeline->signal == signal && pc_is_among(pipeline->exporters, connector);
            feeds |= pipeline->signal == signal && pc_is_among(pipeline->receivers, connector);
        }
        if (is_fed != feeds)
            pc_remark(&reading->mistakes, connector->node, "is %s in a %s pipeline, and so must be %s in another",
                      is_fed ? "an exporter" : "a receiver", pc_signals[signal].name,
                      is_fed ? "a receiver" : "an exporter");
    }
}

static const pc_batch_config *batching_of(const pc_declaration *declared) {
    const pc_component *component = declared->component;
    const pc_queue_config *queue = component->delivery ? &component->delivery(declared->config)->sending_queue : NULL;
    return queue && queue->enabled && queue->batch.enabled ? &queue->batch : NULL;
}

static bool has_name(pc_texts names, const char *name) {
    PC_EACH (each, names)
        if (pc_str_equal_any_case(pc_str_of(*each), pc_str_of(name))) return true;
    return false;
}

/* `kept_apart` are the keys of the last stage before these that batches, and become those of each processor. */
static void check_tenants(pc_reading *reading, pc_declarations stages, pc_texts *kept_apart) {
    PC_EACH (stage, stages) {
        const pc_batch_config *batch = batching_of(*stage);
        if (!batch) continue;
        PC_EACH (key, *kept_apart)
            if (!has_name(batch->partition.metadata_keys, *key))
                pc_warn(reading, (*stage)->node,
                        "joins what an earlier batch keeps apart: its metadata_keys lack \"%s\"", *key);
        if ((*stage)->component->role == PC_PROCESSOR) *kept_apart = batch->partition.metadata_keys;
    }
}

static bool feeds_any(const pc_pipeline *pipeline, const pc_pipeline *others, const pc_pipeline *end) {
    for (; others < end; others++)
        PC_EACH (exporter, pipeline->exporters)
            if (others->signal == pipeline->signal && pc_is_among(others->receivers, *exporter)) return true;
    return false;
}

/* Next comes always the first pipeline that feeds none of the rest. */
static void order_pipelines(pc_plan *plan, pc_reading *reading) {
    pc_pipeline *end = plan->pipelines.at + plan->pipelines.count;
    for (pc_pipeline *rest = plan->pipelines.at; rest < end; rest++) {
        pc_pipeline *next = rest;
        while (next < end && feeds_any(next, rest, end)) next++;
        if (next == end) {
            pc_remark(&reading->mistakes, rest->node, "its connectors lead into a cycle");
            return;
        }
        pc_pipeline chosen = *next;
        memmove(rest + 1, rest, (size_t)(next - rest) * sizeof *rest);
        *rest = chosen;
    }
}

pc_status pc_plan_wire(pc_plan *plan, pc_reading *reading) {
    PC_EACH (pipeline, plan->pipelines) {
        check_signal(reading, pipeline, pipeline->receivers, PC_RECEIVER);
        check_signal(reading, pipeline, pipeline->processors, PC_PROCESSOR);
        check_signal(reading, pipeline, pipeline->exporters, PC_EXPORTER);
        if (pipeline->signal != PC_PROFILES) continue;
        pc_texts kept_apart = {0};
        check_tenants(reading, pipeline->processors, &kept_apart);
        check_tenants(reading, pipeline->exporters, &kept_apart);
    }
    PC_EACH (connector, plan->declared[PC_CONNECTOR]) check_connector(plan, reading, *connector);
    order_pipelines(plan, reading);
    return pc_reading_status(reading);
}
