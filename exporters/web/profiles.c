/* A metric is a selector, but the catalog's `type/unit` must mean just that, where a selector would ignore letter case
 * and take a star for a wildcard. So a metric that the range lists is matched here, and the output takes all. */
#include "base/memory.h"
#include "exporters/web/entry.h"
#include "exporters/web/query.h"
#include "formats/output.h"

typedef struct {
    const pc_web_query *query;
    pc_str service, exact_type; /* each empty for any */
    pc_selector selector;
    pc_output output;
} gathering;

static bool fits(pc_str text, pc_str wanted) {
    return wanted.size == 0 || pc_str_equal(text, wanted);
}

static bool offers(const pc_blob *entry, pc_str service, pc_str metric) {
    pc_web_offer offer;
    for (pc_str listing = pc_web_entry_listing(entry); pc_web_listing_next(&listing, &offer);)
        if (fits(offer.service, service) && fits(offer.metric, metric)) return true;
    return false;
}

static pc_status look_for_exact_type(void *context, const pc_blob *entry, pc_error *err) {
    gathering *g = context;
    if (!g->exact_type.size && offers(entry, PC_STR(""), g->selector.literal)) g->exact_type = g->selector.literal;
    return pc_web_query_go_on(g->query, err);
}

static pc_status choose_metric(gathering *g, pc_str metric, pc_error *err) {
    g->selector = pc_selector_parse(metric);
    g->output.style.selector = &g->selector;
    if (g->selector.literal.size)
        PC_TRY(pc_web_store_visit(g->query->store, g->query->range, look_for_exact_type, g, err));
    if (g->exact_type.size) g->selector.literal = PC_STR("*");
    return PC_OK;
}

static bool has_type(const pc_batch *batch, const pc_profile *profile, pc_str literal) {
    pc_str type = batch->strings.at[profile->sample_type.type], unit = batch->strings.at[profile->sample_type.unit];
    return literal.size == type.size + 1 + unit.size && literal.at[type.size] == '/' &&
           pc_str_starts_with(literal, type) && pc_str_equal(pc_str_after(literal, type.size + 1), unit);
}

/* True if some are not. */
static bool mark_wanted(const gathering *g, const pc_batch *batch, bool *wanted) {
    const pc_resource *resource = NULL;
    bool is_of_service = false, has_unwanted = false;
    PC_EACH (profile, batch->profiles) {
        if (resource != pc_profile_resource(batch, profile)) {
            resource = pc_profile_resource(batch, profile);
            is_of_service = fits(pc_web_service_of(resource), g->service);
        }
        *wanted = is_of_service && (!g->exact_type.size || has_type(batch, profile, g->exact_type));
        has_unwanted |= !*wanted++;
    }
    return has_unwanted;
}

static bool is_marked(const void *wanted, uint32_t profile) {
    return ((const bool *)wanted)[profile];
}

/* Leaves `*out` alone if there is nothing to remove. */
static pc_status keep_wanted(const gathering *g, const pc_batch *batch, pc_batch **out, pc_error *err) {
    pc_builder builder;
    PC_TRY(pc_builder_start_edit(&builder, batch, err));
    bool *wanted = pc_alloc_zeroed(batch->profiles.count, sizeof *wanted);
    bool changed = pc_builder_check(&builder, wanted != NULL) && mark_wanted(g, batch, wanted);
    if (changed) pc_builder_filter_profiles(&builder, is_marked, wanted);
    pc_free(wanted);
    return pc_builder_finish_edit(&builder, PC_OK, changed, out, err);
}

static pc_status add_entry(void *context, const pc_blob *entry, pc_error *err) {
    gathering *g = context;
    PC_TRY(pc_web_query_go_on(g->query, err));
    if (!offers(entry, g->service, g->exact_type)) return PC_OK;
    pc_batch *all = NULL, *some = NULL;
    pc_status status = pc_web_entry_read(entry, &all, err);
    if (status == PC_OK) status = keep_wanted(g, all, &some, err);
    if (status == PC_OK) status = pc_output_add(&g->output, &(pc_record){.batch = some ? some : all}, err);
    pc_batch_release(&some);
    pc_batch_release(&all);
    return status;
}

static pc_status gather_and_write(gathering *g, pc_sink sink, pc_error *err) {
    const pc_web_question *question = &g->query->question;
    if (question->metric.size) PC_TRY(choose_metric(g, question->metric, err));
    pc_output_start(&g->output, question->format);
    PC_TRY(pc_web_store_visit(g->query->store, g->query->range, add_entry, g, err));
    if (g->exact_type.size && !g->output.has_profiles) g->selector.literal = g->exact_type; /* names an empty report */
    return pc_output_write(&g->output, sink, err);
}

pc_status pc_web_profiles_write(pc_web_query *query, pc_sink sink, pc_error *err) {
    gathering g = {.query = query, .service = query->question.service};
    pc_status status = gather_and_write(&g, sink, err);
    query->has_matches = g.output.has_profiles;
    query->omission = g.output.report.omission;
    pc_output_free(&g.output);
    return status;
}
