#include "ottl/memo.h"

typedef struct {
    uint32_t numbers[4];
    pc_str attributes, values;
} identity;

#define BYTES_IN(table, span)                                                                                          \
    ((pc_str){(span).count ? (const char *)((table).at + (span).start) : "", (span).count * sizeof *(table).at})

/* How many timestamps a sample has decides which values it may be given, and its total if it has none. */
static identity identity_of(unsigned uses, const pc_batch *batch, const pc_ottl_outcome *outcome) {
    const pc_sample *sample = &outcome->before;
    identity id = {.numbers = {outcome->owner, uses & PC_USES_STACK ? sample->stack : 0,
                               uses & PC_USES_LINK ? sample->link : 0,
                               uses & PC_USES_VALUES ? sample->timestamps.count : 0}};
    if (uses & PC_USES_SAMPLE_ATTRIBUTES) id.attributes = BYTES_IN(batch->attribute_indices, sample->attributes);
    if (uses & PC_USES_VALUES) id.values = BYTES_IN(batch->values, sample->values);
    return id;
}

static uint64_t hash_of(const identity *id) {
    uint64_t hash = pc_hash(0, id->numbers, sizeof id->numbers);
    if (id->attributes.size) hash = pc_hash(hash, id->attributes.at, id->attributes.size);
    return id->values.size ? pc_hash(hash, id->values.at, id->values.size) : hash;
}

static bool equal(const identity *a, const identity *b) {
    return memcmp(a->numbers, b->numbers, sizeof a->numbers) == 0 && pc_str_equal(a->attributes, b->attributes) &&
           pc_str_equal(a->values, b->values);
}

static uint32_t owner_of(unsigned uses, const pc_ottl_run *run) {
    if (uses & PC_USES_PROFILE) return run->profile;
    return uses & PC_USES_SCOPE ? run->scope : uses & PC_USES_RESOURCE ? run->resource : 0;
}

static void repeat(const pc_ottl_outcome *outcome, pc_sample *sample) {
    const pc_sample *before = &outcome->before, *after = &outcome->after;
    if (memcmp(&before->attributes, &after->attributes, sizeof(pc_span)) != 0) sample->attributes = after->attributes;
    if (memcmp(&before->values, &after->values, sizeof(pc_span)) != 0) sample->values = after->values;
    if (before->link != after->link) sample->link = after->link;
}

bool pc_ottl_memo_recall(pc_ottl_memo *memo, pc_ottl_run *run, bool *is_met) {
    memo->missed = (pc_ottl_outcome){.owner = owner_of(memo->uses, run), .before = run->sample};
    identity wanted = identity_of(memo->uses, run->out.batch, &memo->missed);
    memo->missed_hash = hash_of(&wanted);
    pc_probe probe = pc_index_probe(&memo->index, memo->missed_hash);
    while (pc_probe_next(&probe)) {
        const pc_ottl_outcome *outcome = &memo->outcomes.at[probe.row];
        identity candidate = identity_of(memo->uses, run->out.batch, outcome);
        if (!equal(&wanted, &candidate)) continue;
        repeat(outcome, &run->sample);
        *is_met = outcome->is_met;
        return true;
    }
    return false;
}

pc_status pc_ottl_memo_note(pc_ottl_memo *memo, const pc_ottl_run *run, bool is_met) {
    memo->missed.after = run->sample;
    memo->missed.is_met = is_met;
    uint32_t row = memo->outcomes.count;
    bool is_noted = PC_TABLE_PUSH(&memo->outcomes, memo->missed) && pc_index_add(&memo->index, memo->missed_hash, row);
    return is_noted ? PC_OK : pc_fail_nomem(run->err);
}

void pc_ottl_memo_free(pc_ottl_memo *memo) {
    PC_TABLE_RELEASE(&memo->outcomes);
    pc_index_free(&memo->index);
}
