/* The values of flags. Each of these leaves its result alone if `value` is NULL. */
#include "cli/flags.h"

#include <strings.h>

#include "base/memory.h"
#include "base/text.h"

#define USUAL_MAX_BYTES (256 * PC_MIB)

static pc_status parse_either(pc_reading *reading, const char *value, const char *usual, const char *other,
                              bool *is_other) {
    if (!value || !*value) return PC_OK;
    *is_other = strcasecmp(value, other) == 0;
    if (*is_other || strcasecmp(value, usual) == 0) return PC_OK;
    return pc_reject_name(reading, NULL, "value", pc_str_of(value), &(pc_names){{usual, other}, 2});
}

/* Go's flags have short forms of the two truth values. */
static const char *spell_out_truth(const char *value) {
    if (!value || strlen(value) != 1) return value;
    return strchr("1tT", *value) ? "true" : strchr("0fF", *value) ? "false" : value;
}

static pc_status parse_revision(pc_reading *reading, const char *value, bool may_detect, pc_revision *out) {
    pc_error err;
    if (!value || pc_revision_parse(pc_str_of(value), may_detect, out, &err) == PC_OK) return PC_OK;
    return pc_reject(reading, NULL, "%s", err.text);
}

static pc_status parse_max_bytes(pc_reading *reading, const char *value, size_t *out) {
    int64_t bytes = 0;
    if (!value) return PC_OK;
    if (!pc_scalar_integer(value, &bytes) || bytes < 1 || bytes > INT32_MAX)
        return pc_reject(reading, NULL, "--max-bytes must be a whole number from 1 to %d", INT32_MAX);
    *out = (size_t)bytes;
    return PC_OK;
}

pc_status pc_parse_format(pc_reading *reading, const char *name, const pc_format **out) {
    if (!name || (*out = pc_format_named(name))) return PC_OK;
    pc_names names = {0};
    for (const pc_format *format = pc_formats; format->name; format++) pc_names_add(&names, format->name);
    return pc_reject_name(reading, NULL, "format", pc_str_of(name), &names);
}

static pc_status parse_input_flags(parsing *p) {
    pc_input_options *from = &p->arguments->from;
    from->max_bytes = USUAL_MAX_BYTES;
    PC_TRY(parse_max_bytes(p->reading, p->values[MAX_BYTES], &from->max_bytes));
    PC_TRY(pc_parse_format(p->reading, p->values[FROM], &from->format));
    if (from->format && !from->format->recognises)
        return pc_reject(p->reading, NULL, "--from %s: that format is only for output", from->format->name);
    PC_TRY(parse_revision(p->reading, p->values[FROM_REVISION], true, &from->revision));
    if (p->arguments->command != PC_INSPECT)
        return parse_revision(p->reading, p->values[REVISION], false, &p->arguments->revision);
    if (p->values[REVISION] && p->values[FROM_REVISION])
        return pc_reject(p->reading, NULL, "to inspect, --revision and --from-revision are the same; give one");
    return parse_revision(p->reading, p->values[REVISION], true, &from->revision);
}

pc_status pc_flags_read_values(parsing *p) {
    pc_arguments *a = p->arguments;
    const char *const *values = p->values;
    a->to = values[TO];
    a->output = values[OUTPUT];
    a->metric = values[METRIC];
    a->service = values[SERVICE];
    if (a->service && !pc_utf8_is_valid(pc_str_of(a->service)))
        return pc_reject(p->reading, NULL, "--service must be UTF-8");
    a->compression = values[COMPRESSION];
    a->ca_file = values[CA_FILE];
    a->timeout = values[TIMEOUT];
    a->as_json = values[JSON] != NULL;
    PC_TRY(parse_either(p->reading, values[FORMAT], "yaml", "json", &a->as_json));
    PC_TRY(parse_either(p->reading, values[ENCODING], "proto", "json", &a->as_json));
    PC_TRY(parse_either(p->reading, values[MODE], "redacted", "unredacted", &a->unredacted));
    PC_TRY(parse_either(p->reading, spell_out_truth(values[VALIDATE]), "true", "false", &a->skips_validation));
    return parse_input_flags(p);
}
