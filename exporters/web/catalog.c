#include <inttypes.h>
#include <stdlib.h>

#include "base/hash.h"
#include "base/text.h"
#include "exporters/web/entry.h"
#include "exporters/web/query.h"

/* Each distinct offer once. The union over services is there as the offers of a service without a name. */
typedef struct {
    const pc_web_query *query;
    PC_TABLE(pc_web_offer) offers;
    pc_index index;
    pc_arena text;
    pc_buf json;
} catalog;

static bool note(catalog *c, pc_web_offer offer) {
    uint64_t hash = pc_hash(pc_hash(0, offer.service.at, offer.service.size), offer.metric.at, offer.metric.size);
    for (pc_probe probe = pc_index_probe(&c->index, hash); pc_probe_next(&probe);) {
        const pc_web_offer *known = &c->offers.at[probe.row];
        if (pc_str_equal(known->service, offer.service) && pc_str_equal(known->metric, offer.metric)) return true;
    }
    if (offer.service.size && !note(c, (pc_web_offer){PC_STR(""), offer.metric})) return false;
    return pc_str_move(&offer.service, &c->text) && pc_str_move(&offer.metric, &c->text) &&
           PC_TABLE_PUSH(&c->offers, offer) && pc_index_add(&c->index, hash, c->offers.count - 1);
}

static pc_status note_entry(void *context, const pc_blob *entry, pc_error *err) {
    catalog *c = context;
    pc_web_offer offer;
    for (pc_str listing = pc_web_entry_listing(entry); pc_web_listing_next(&listing, &offer);)
        if (!note(c, offer)) return pc_fail_nomem(err);
    return pc_web_query_go_on(c->query, err);
}

/* Its place among the named metrics, or after them. */
static size_t rank_of(pc_str metric) {
    size_t rank = 0;
    while (pc_metric_names[rank] && !pc_str_equal(metric, pc_str_of(pc_metric_names[rank]))) rank++;
    return rank;
}

static int compare_offers(const void *left, const void *right) {
    const pc_web_offer *a = left, *b = right;
    int order = pc_str_compare(a->service, b->service);
    if (order == 0) order = (int)rank_of(a->metric) - (int)rank_of(b->metric);
    return order ? order : pc_str_compare(a->metric, b->metric);
}

/* Adds the metrics of `service`, which start at row `first`, and returns the row after them. */
static uint32_t add_metrics(catalog *c, uint32_t first, pc_str service) {
    uint32_t row = first;
    pc_buf_add(&c->json, PC_STR("\"metrics\":["));
    for (; row < c->offers.count && pc_str_equal(c->offers.at[row].service, service); row++) {
        pc_str metric = c->offers.at[row].metric;
        pc_selector selector = pc_selector_parse(metric);
        const char *label = pc_metric_label(selector.kind, selector.dimension);
        pc_buf_printf(&c->json, "%s{\"selector\":", row > first ? "," : "");
        pc_buf_add_quoted(&c->json, metric);
        pc_buf_add(&c->json, PC_STR(",\"label\":"));
        pc_buf_add_quoted(&c->json, label ? pc_str_of(label) : metric);
        pc_buf_add_char(&c->json, '}');
    }
    pc_buf_add_char(&c->json, ']');
    return row;
}

/* Both ends of a range only move forward, so their sum changes whenever either does. */
static void add_figures(catalog *c) {
    const pc_web_store *store = c->query->store;
    pc_web_range range = c->query->range;
    pc_buf_printf(&c->json, "\"version\":%" PRIu64 ",\"retention_seconds\":%" PRIu64 ",", range.first + range.end,
                  (store->retention_ms + 999) / 1000);
    pc_buf_printf(&c->json, "\"used_bytes\":%zu,\"max_bytes\":%zu,\"evicted\":%s,", range.used_bytes, store->max_bytes,
                  range.is_cut_short ? "true" : "false");
}

static pc_status write_catalog(catalog *c, pc_sink sink, pc_error *err) {
    PC_TRY(pc_web_store_visit(c->query->store, c->query->range, note_entry, c, err));
    if (c->offers.count) qsort(c->offers.writable, c->offers.count, sizeof(pc_web_offer), compare_offers);

    pc_buf_add_char(&c->json, '{');
    add_figures(c);
    uint32_t first_named = add_metrics(c, 0, PC_STR(""));
    pc_buf_add(&c->json, PC_STR(",\"services\":["));
    for (uint32_t row = first_named; row < c->offers.count;) {
        pc_str service = c->offers.at[row].service;
        pc_buf_printf(&c->json, "%s{\"name\":", row > first_named ? "," : "");
        pc_buf_add_quoted(&c->json, service);
        pc_buf_add_char(&c->json, ',');
        row = add_metrics(c, row, service);
        pc_buf_add_char(&c->json, '}');
        PC_TRY(pc_sink_spill(sink, &c->json, err));
    }
    pc_buf_add(&c->json, PC_STR("]}\n"));
    return pc_sink_flush(sink, &c->json, err);
}

pc_status pc_web_catalog_write(pc_web_query *query, pc_sink sink, pc_error *err) {
    catalog c = {.query = query};
    pc_status status = write_catalog(&c, sink, err);
    PC_TABLE_RELEASE(&c.offers);
    pc_index_free(&c.index);
    pc_arena_free(&c.text);
    pc_buf_free(&c.json);
    return status;
}
