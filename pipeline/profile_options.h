/* pipeline/profile_options.h: the options that several components have, and that know about profiles. */
#pragma once

#include "config/option.h"
#include "pprofile/actions.h"
#include "pprofile/selector.h"
#include "proto/revision.h"

extern const pc_option_type pc_selector_option; /* a pc_selector */
extern const pc_option_type pc_value_option;    /* a `const pc_value *` of the type that it has in YAML */
extern const pc_schema pc_action_schema;        /* a pc_action */
extern const pc_option_type pc_revision_option; /* a pc_revision, by one of the option's `choices` */

/* Whole rows, for a config with a `revision`. */
#define PC_REVISION_TO_READ(config)                                                                                    \
    PC_FIELD_AS(config, revision, &pc_revision_option),                                                                \
        .choices = pc_revision_names, .preset = "auto",                                                                \
        .doc = "Of OTLP. `auto` [detects](revisions.md#detection) that of each request."
#define PC_REVISION_TO_WRITE(config)                                                                                   \
    PC_FIELD_AS(config, revision, &pc_revision_option), .choices = pc_revision_names + PC_REVISION_1_3,                \
                                                        .preset = "'1.10'", .doc = "Of [OTLP](revisions.md)."

/* The same for one with a `max_nesting_depth`. */
#define PC_MAX_NESTING_DEPTH(config)                                                                                   \
    PC_FIELD(config, max_nesting_depth), .preset = "32", .min = "1", .max = "256",                                     \
                                         .doc = "How deep arrays and maps may nest in an attribute's value."
