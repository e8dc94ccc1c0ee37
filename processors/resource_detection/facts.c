#include "processors/resource_detection/detectors.h"

#include "base/text.h"
#include "pprofile/batch.h"

pc_str pc_facts_keep_text(pc_facts *facts, pc_str text) {
    pc_buf valid = {0};
    pc_buf_add_utf8(&valid, text);
    pc_str kept = {pc_arena_copy(&facts->arena, pc_buf_str(&valid)), valid.size};
    facts->failed |= valid.failed || !kept.at;
    pc_buf_free(&valid);
    return facts->failed ? PC_STR("") : kept;
}

void pc_facts_add(pc_facts *facts, pc_str key, pc_value value) {
    pc_pair pair = {pc_facts_keep_text(facts, key), value};
    if (pc_pairs_find(PC_ALL_ROWS(pc_pairs, facts->attributes), pair.key)) return;
    facts->failed |= !pc_value_move(&pair.value, &facts->arena) || !PC_TABLE_PUSH(&facts->attributes, pair);
}

void pc_facts_add_text(pc_facts *facts, pc_str key, pc_str text) {
    pc_facts_add(facts, key, pc_string_value(pc_facts_keep_text(facts, text)));
}

void pc_facts_free(pc_facts *facts) {
    PC_TABLE_RELEASE(&facts->attributes);
    pc_arena_free(&facts->arena);
}
