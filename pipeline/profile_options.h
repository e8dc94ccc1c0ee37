/* pipeline/profile_options.h: the options that several components have, and that know about profiles. */
#pragma once

#include "config/option.h"
#include "pprofile/actions.h"
#include "pprofile/selector.h"

extern const pc_option_type pc_selector_option; /* a pc_selector */
extern const pc_option_type pc_value_option;    /* a `const pc_value *` of the type that it has in YAML */
extern const pc_schema pc_action_schema;        /* a pc_action */
