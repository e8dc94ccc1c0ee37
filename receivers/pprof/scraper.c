/* The next request goes out while the last profile is still on offer, so that CPU profiles follow without a gap. It is
 * the only one to do so: scrapes never overlap, and never pile up. */
#include "receivers/pprof/scraper.h"

static void offer_fetched(pc_errand *errand) {
    pc_scrape *s = PC_CONTAINER_OF(errand, pc_scrape, errand);
    if (!s->fetched || errand->offer.bytes) return;
    pc_offer offer = {s->fetched, s->plan->name, s->plan->stamp};
    s->fetched = NULL;
    pc_errand_repeat(errand);
    pc_errand_offer(errand, offer);
}

/* Go says in plain text why it cannot profile. A proxy may repeat the URL instead, whose query can be a secret. */
static pc_error describe_failure(const pc_http_result *result) {
    pc_error why;
    pc_str rest = result->body, before_query = pc_str_cut(&rest, '?');
    pc_str first_line = pc_str_trim(pc_str_cut(&before_query, '\n'));
    if (result->status == 0)
        pc_error_set(&why, "%s", result->failure);
    else
        pc_error_set(&why, "HTTP %u%s%.*s", result->status, first_line.size ? ": " : "", PC_STR_ARG(first_line));
    return why;
}

static void on_reply(void *context, const pc_http_result *result) {
    pc_scrape *s = context;
    if (result->status == 200) {
        s->fetched = pc_blob_retain(result->download);
        offer_fetched(&s->errand);
    } else if (!s->errand.is_stopping) {
        pc_error why = describe_failure(result);
        pc_errand_note_failure(&s->errand, s->plan->name, why.text);
        pc_errand_repeat(&s->errand);
    }
}

static void fetch(pc_errand *errand) {
    pc_scrape *s = PC_CONTAINER_OF(errand, pc_scrape, errand);
    pc_http_get(s->scraper->client, &(pc_http_get_request){.url = s->plan->url,
                                                           .max_bytes = pc_scrape_limit(errand->stage),
                                                           .wait_ms = s->plan->window_ms,
                                                           .done = on_reply,
                                                           .context = s});
}

pc_status pc_scraper_start(pc_scraper *scraper, const pc_stage *stage, const pc_pprof_target *target, pc_error *err) {
    PC_EACH (plan, target->plans) {
        pc_scrape *s = &scraper->scrapes.at[scraper->scrapes.count++];
        *s = (pc_scrape){
            .errand = {stage, &target->schedule, PC_BY_HTTP, &scraper->log, fetch, .on_settled = offer_fetched},
            .scraper = scraper,
            .plan = plan};
        PC_TRY(pc_errand_start(&s->errand, err));
    }
    pc_authenticator *authenticator;
    PC_TRY(pc_stage_authenticator(stage, pc_client_auth_id(&target->client.auth), &authenticator, err));
    return pc_http_client_start(stage->loop, target->endpoint, &target->client, authenticator, &scraper->client, err);
}

void pc_scraper_begin(pc_scraper *scraper) {
    PC_EACH (s, scraper->scrapes) pc_errand_begin(&s->errand);
}

bool pc_scraper_drain(pc_scraper *scraper) {
    bool is_done = true;
    PC_EACH (s, scraper->scrapes) {
        pc_errand_hurry(&s->errand);
        is_done &= !s->errand.offer.bytes;
    }
    if (scraper->client) pc_http_client_cancel(scraper->client);
    return is_done;
}

void pc_scraper_stop(pc_scraper *scraper) {
    PC_EACH (s, scraper->scrapes) pc_errand_close(&s->errand);
    pc_http_client_close(&scraper->client);
}
