#include "cli/gates.h"

#include "base/table.h"

typedef struct {
    const char *id;
    bool is_always_on;
    const char *description;
} gate;

static const gate gates[] = {
    {PC_GATE_APPEND_LISTS, false, "A later config adds to the lists of extensions, receivers and exporters."},
    {"service.profilesSupport", true, "Allows pipelines for profiles."},
};

static const gate *find_gate(pc_str id) {
    for (size_t i = 0; i < PC_COUNT(gates); i++)
        if (pc_str_equal(id, pc_str_of(gates[i].id))) return &gates[i];
    return NULL;
}

/* Takes one gate off a list, and says whether it is to be on. */
static bool take_mention(pc_str *list, pc_str *id) {
    pc_str mention = pc_str_cut(list, ',');
    bool is_disabled = pc_str_starts_with(mention, PC_STR("-"));
    *id = pc_str_without_prefix(mention, is_disabled ? PC_STR("-") : PC_STR("+"));
    return !is_disabled;
}

bool pc_gate_is_enabled(pc_texts lists, const char *id) {
    bool is_enabled = false;
    PC_EACH (list, lists) {
        for (pc_str rest = pc_str_of(*list), mentioned; rest.size;) {
            bool enables = take_mention(&rest, &mentioned);
            if (pc_str_equal(mentioned, pc_str_of(id))) is_enabled = enables;
        }
    }
    return is_enabled;
}

void pc_gates_check(pc_texts lists, pc_reading *reading) {
    PC_EACH (list, lists) {
        for (pc_str rest = pc_str_of(*list), id; rest.size;)
            if (take_mention(&rest, &id) && id.size && !find_gate(id))
                pc_warn(reading, NULL, "the feature gate %.*s has no effect in profcol", PC_STR_ARG(id));
    }
}

static const char *enabled_of(const gate *g) {
    return g->is_always_on ? "true" : "false";
}

static const char *stage_of(const gate *g) {
    return g->is_always_on ? "Stable" : "Alpha";
}

static pc_status describe_one(pc_str id, pc_reading *reading, pc_buf *out) {
    const gate *g = find_gate(id);
    if (!g) {
        pc_names valid = {0};
        for (size_t i = 0; i < PC_COUNT(gates); i++) pc_names_add(&valid, gates[i].id);
        return pc_reject_name(reading, NULL, "feature gate", id, &valid);
    }
    pc_buf_printf(out, "Feature: %s\nEnabled: %s\nStage: %s\nDescription: %s\n", g->id, enabled_of(g), stage_of(g),
                  g->description);
    return PC_OK;
}

pc_status pc_gates_describe(pc_texts ids, pc_reading *reading, pc_buf *out) {
    static const char row[] = "%-33s%-9s%-8s%s\n";
    if (ids.count) return describe_one(pc_str_of(ids.at[0]), reading, out);
    pc_buf_printf(out, row, "ID", "Enabled", "Stage", "Description");
    for (const gate *g = gates; g < gates + PC_COUNT(gates); g++)
        pc_buf_printf(out, row, g->id, enabled_of(g), stage_of(g), g->description);
    return PC_OK;
}
