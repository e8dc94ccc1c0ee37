#include "processors/attributes/matcher.h"

#include "pipeline/profile_options.h"

#define NOT_IN_PROFILES "profiles have no such thing"

enum { MOST_ATTRIBUTES = 63 };

static pc_status read_wanted_text(pc_reading *reading, const pc_option *option, pc_node *node, void *field) {
    (void)option;
    pc_wanted_text *wanted = field;
    wanted->node = node;
    return pc_read_text(reading, node, &wanted->text);
}

static const pc_option_type wanted_text_option = {"text", read_wanted_text};

static const pc_option attribute_options[] = {
    {PC_FIELD(pc_wanted_attribute, key), .required = true, .doc = "Must be present."},
    {PC_FIELD_AS(pc_wanted_attribute, value, &pc_value_option), .doc = "If given, must match."},
    {0},
};

static const pc_option library_options[] = {
    {PC_FIELD_AS(pc_wanted_library, name, &wanted_text_option), .required = true, .doc = "The scope's name."},
    {PC_FIELD_AS(pc_wanted_library, version, &wanted_text_option), .doc = "If given, its version."},
    {0},
};

/* No value means any value, which an unset variable must not come to. */
static pc_status check_attribute(void *settings, const pc_check *check) {
    const pc_node *written = pc_node_get(check->node, "value");
    if (((pc_wanted_attribute *)settings)->value || !written || !written->referenced) return PC_OK;
    return pc_check_fail(check, "value", "must not be empty");
}

static const pc_schema attribute_schema = {.options = attribute_options, .check = check_attribute};
static const pc_schema library_schema = {.options = library_options};

static const pc_option options[] = {
    {PC_CHOICE(pc_criteria, match_type, PC_NAMES("strict", "regexp")), .required = true,
     .doc = "Whether names and values below are exact, or patterns."},
    {PC_LIST_AS(pc_criteria, services, &wanted_text_option), .doc = "`service.name` is one of these."},
    {PC_SECTION_LIST(pc_criteria, libraries, library_schema), .doc = "The scope is one of these."},
    {PC_SECTION_LIST(pc_criteria, resources, attribute_schema), .doc = "The resource has all of these."},
    {PC_SECTION_LIST(pc_criteria, attributes, attribute_schema),
     .doc = "The profile, or the sample and its profile, have all of these."},
    {PC_TUNING("regexp"), .doc = "each distinct value is matched once anyway"},
    {PC_UNSUPPORTED("span_names"), .doc = NOT_IN_PROFILES},
    {PC_UNSUPPORTED("span_kinds"), .doc = NOT_IN_PROFILES},
    {PC_UNSUPPORTED("log_bodies"), .doc = NOT_IN_PROFILES},
    {PC_UNSUPPORTED("log_severity_texts"), .doc = NOT_IN_PROFILES},
    {PC_UNSUPPORTED("log_severity_number"), .doc = NOT_IN_PROFILES},
    {PC_UNSUPPORTED("metric_names"), .doc = NOT_IN_PROFILES},
    {0},
};

static pc_status compile(const pc_check *check, const pc_node *node, const char *pattern, const pc_regex **out) {
    pc_error err;
    if (!pattern || pc_regex_compile(&check->reading->arena, pattern, out, &err) == PC_OK) return PC_OK;
    return pc_reject(check->reading, node, "%s", err.text);
}

static pc_status compile_text(const pc_check *check, pc_wanted_text *wanted) {
    return compile(check, wanted->node, wanted->text, &wanted->regex);
}

static pc_status compile_values(const pc_check *check, const char *key, pc_wanted_attributes list) {
    const pc_node *entry = pc_check_node(check, key)->first;
    for (size_t i = 0; i < list.count; i++, entry = entry->next) {
        if (!list.at[i].value) continue;
        pc_node *value = pc_node_get(entry, "value");
        const char *pattern;
        PC_TRY(pc_read_text(check->reading, value, &pattern));
        PC_TRY(compile(check, value, pattern, &list.at[i].regex));
    }
    return PC_OK;
}

static pc_status check_criteria(void *settings, const pc_check *check) {
    pc_criteria *c = settings;
    c->is_given = true;
    if (c->services.count + c->libraries.count + c->resources.count + c->attributes.count == 0)
        return pc_check_fail(check, NULL, "needs services, libraries, resources or attributes");
    if (c->attributes.count > MOST_ATTRIBUTES) return pc_check_fail(check, "attributes", "at most %d", MOST_ATTRIBUTES);
    if (c->match_type == PC_MATCH_STRICT) return PC_OK;
    PC_EACH (service, c->services) PC_TRY(compile_text(check, service));
    PC_EACH (library, c->libraries) {
        PC_TRY(compile_text(check, &library->name));
        PC_TRY(compile_text(check, &library->version));
    }
    PC_TRY(compile_values(check, "resources", c->resources));
    return compile_values(check, "attributes", c->attributes);
}

const pc_schema pc_criteria_schema = {options, sizeof(pc_criteria), check_criteria, "criteria"};

static pc_status test_text(const pc_wanted_text *wanted, pc_str text, bool *fits, pc_error *err) {
    if (wanted->regex) return pc_regex_test(wanted->regex, text, fits, err);
    *fits = !wanted->text || pc_str_equal(text, pc_str_of(wanted->text));
    return PC_OK;
}

static pc_status test_value(pc_matcher *m, const pc_wanted_attribute *wanted, const pc_value *value, bool *fits,
                            pc_error *err) {
    *fits = value && (!wanted->value || pc_value_equal(value, wanted->value));
    if (!value || !wanted->regex) return PC_OK;
    m->text.size = 0;
    pc_buf_add_value(&m->text, value);
    PC_TRY(pc_buf_status(&m->text, err));
    return pc_regex_test(wanted->regex, pc_buf_str(&m->text), fits, err);
}

static pc_status test_resource(pc_matcher *m, pc_pairs attributes, bool *fits, pc_error *err) {
    const pc_value *service = pc_pairs_find(attributes, PC_STR("service.name"));
    *fits = m->criteria->services.count == 0;
    PC_EACH (wanted, m->criteria->services)
        if (!*fits && service && service->type == PC_VALUE_STRING) PC_TRY(test_text(wanted, service->text, fits, err));
    PC_EACH (wanted, m->criteria->resources)
        if (*fits) PC_TRY(test_value(m, wanted, pc_pairs_find(attributes, pc_str_of(wanted->key)), fits, err));
    return PC_OK;
}

static pc_status test_library(const pc_criteria *criteria, const pc_scope *scope, bool *fits, pc_error *err) {
    *fits = criteria->libraries.count == 0;
    for (size_t i = 0; i < criteria->libraries.count && !*fits; i++) {
        PC_TRY(test_text(&criteria->libraries.at[i].name, scope->name, fits, err));
        if (*fits) PC_TRY(test_text(&criteria->libraries.at[i].version, scope->version, fits, err));
    }
    return PC_OK;
}

static pc_status test_attribute(pc_matcher *m, uint32_t attribute, pc_error *err) {
    for (size_t bit = 0; bit < m->criteria->attributes.count; bit++) {
        const pc_wanted_attribute *wanted = &m->criteria->attributes.at[bit];
        bool fits = pc_str_equal(pc_attribute_key(m->batch, attribute), pc_str_of(wanted->key));
        if (fits) PC_TRY(test_value(m, wanted, &m->batch->attributes.at[attribute].value, &fits, err));
        m->attributes.writable[attribute] |= (uint64_t)fits << bit;
    }
    return PC_OK;
}

pc_status pc_matcher_start(pc_matcher *matcher, const pc_criteria *criteria, const pc_batch *batch, pc_error *err) {
    *matcher = (pc_matcher){.criteria = criteria, .batch = batch};
    if (!criteria->is_given) return PC_OK;
    if (!PC_TABLE_APPEND(&matcher->scopes, NULL, batch->scopes.count) ||
        !PC_TABLE_APPEND(&matcher->attributes, NULL, batch->attributes.count))
        return pc_fail_nomem(err);
    bool resource_fits = false;
    for (uint32_t i = 0; i < batch->scopes.count; i++) {
        const pc_scope *scope = &batch->scopes.at[i];
        if (i == 0 || scope->resource != scope[-1].resource)
            PC_TRY(test_resource(matcher, batch->resources.at[scope->resource].attributes, &resource_fits, err));
        if (resource_fits) PC_TRY(test_library(criteria, scope, &matcher->scopes.writable[i], err));
    }
    for (uint32_t i = 0; i < batch->attributes.count; i++) PC_TRY(test_attribute(matcher, i, err));
    return PC_OK;
}

void pc_matcher_free(pc_matcher *matcher) {
    PC_TABLE_RELEASE(&matcher->scopes);
    PC_TABLE_RELEASE(&matcher->attributes);
    pc_buf_free(&matcher->text);
}

uint64_t pc_matcher_evidence(const pc_matcher *matcher, pc_span attributes) {
    if (matcher->criteria->attributes.count == 0) return 0;
    uint64_t evidence = 0;
    pc_index_list list = pc_attributes_in(matcher->batch, attributes);
    PC_EACH (attribute, list) evidence |= matcher->attributes.at[*attribute];
    return evidence;
}

bool pc_matcher_matches(const pc_matcher *matcher, const pc_profile *profile, uint64_t evidence) {
    uint64_t all = ((uint64_t)1 << matcher->criteria->attributes.count) - 1;
    return matcher->criteria->is_given && matcher->scopes.at[profile->scope] && evidence == all;
}
