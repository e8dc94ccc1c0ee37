/* processors/attributes/matcher.h: `include` and `exclude`. All the criteria of one must hold. */
#pragma once

#include "config/option.h"
#include "pprofile/batch.h"

typedef enum { PC_MATCH_STRICT, PC_MATCH_REGEXP } pc_match_type;

/* Text to equal, or with `match_type: regexp` a pattern. Without text it takes anything. */
typedef struct {
    const pc_node *node;
    const char *text;
    const pc_regex *regex;
} pc_wanted_text;

typedef struct {
    const char *key;
    const pc_value *value; /* NULL: any */
    const pc_regex *regex;
} pc_wanted_attribute;

typedef struct {
    pc_wanted_attribute *at;
    size_t count;
} pc_wanted_attributes;

typedef struct {
    pc_wanted_text name, version;
} pc_wanted_library;

typedef struct {
    bool is_given;
    pc_match_type match_type;
    struct {
        pc_wanted_text *at;
        size_t count;
    } services;
    struct {
        pc_wanted_library *at;
        size_t count;
    } libraries;
    pc_wanted_attributes resources, attributes;
} pc_criteria;

extern const pc_schema pc_criteria_schema;

/* Criteria as they apply to one batch, worked out once for each scope and each attribute. */
typedef struct {
    const pc_criteria *criteria;
    const pc_batch *batch;
    PC_TABLE(bool) scopes;         /* whether its service, resource and library fit */
    PC_TABLE(uint64_t) attributes; /* a bit for each of `criteria->attributes` that it meets */
    pc_buf text;
} pc_matcher;

/* Call pc_matcher_free whether or not this succeeds. */
pc_status pc_matcher_start(pc_matcher *matcher, const pc_criteria *criteria, const pc_batch *batch, pc_error *err);
void pc_matcher_free(pc_matcher *matcher);

/* What a list of attributes contributes; join those of a profile and its sample with `|`. */
uint64_t pc_matcher_evidence(const pc_matcher *matcher, pc_span attributes);
bool pc_matcher_matches(const pc_matcher *matcher, const pc_profile *profile, uint64_t evidence);
