#include "cli/commands.h"

#include "cli/console.h"
#include "cli/coverage.h"
#include "cli/destination.h"
#include "cli/inputs.h"
#include "cli/processing.h"

enum { LISTED_TYPES_BYTES = 200 };

typedef struct {
    const pc_arguments *arguments;
    pc_destination destination;
    pc_selector selector;
    pc_output output;
    pc_processing processing;
    pc_coverage coverage;
    pc_buf types; /* the first few of the input, for a message */
    bool is_processed;
} converting;

/* Notes the compression that the name asks for, and returns the name without it. */
static pc_str take_compression(pc_str path, pc_compression *out) {
    static const char *const extensions[] = {[PC_GZIP] = ".gz", [PC_ZSTD] = ".zst"};
    for (*out = 0; *out < PC_COUNT(extensions); ++*out)
        if (extensions[*out] && pc_path_has_extension(path, extensions[*out]))
            return (pc_str){path.at, path.size - strlen(extensions[*out])};
    *out = PC_UNCOMPRESSED;
    return path;
}

static bool has_extension(pc_str path) {
    const char *dot = memrchr(path.at, '.', path.size), *slash = memrchr(path.at, '/', path.size);
    return dot && (!slash || slash < dot);
}

static pc_status start_output(converting *c, const pc_format *format, pc_error *err) {
    if (c->arguments->revision && !pc_format_is_otlp(format))
        return pc_fail(
            err, PC_INVALID,
            "the output is %s, which has no revisions; add --to otlp, or use --from-revision for that of the input",
            format->name);
    pc_output_start(&c->output, format);
    return PC_OK;
}

/* Where neither --to nor an extension names one, the format stays open, to be that of the input. */
static pc_status choose_format(converting *c, pc_reading *reading) {
    const char *path = c->destination.path = c->arguments->output;
    pc_str plain_path = take_compression(pc_str_of(path), &c->destination.compression);
    const pc_format *format = pc_format_of_path(pc_str_of(path));
    if (!format) format = pc_format_of_path(plain_path);
    PC_TRY(pc_parse_format(reading, c->arguments->to, &format));
    if (!format && has_extension(plain_path))
        return pc_reject(reading, NULL, "the extension of %s does not say which format to write; add --to", path);
    pc_error err;
    return format ? pc_note_failure(reading, start_output(c, format, &err), &err) : PC_OK;
}

static pc_status set_up(converting *c, pc_reading *reading) {
    const pc_arguments *arguments = c->arguments;
    if (!arguments->output) return pc_reject(reading, NULL, "convert needs -o OUT, or -o - for standard output");
    c->output.style.revision = arguments->revision;
    if (arguments->metric) {
        c->selector = pc_selector_parse(pc_str_of(arguments->metric));
        c->output.style.selector = &c->selector;
    }
    PC_TRY(choose_format(c, reading));
    c->is_processed = arguments->configs.count || arguments->settings.count;
    return c->is_processed ? pc_processing_start(&c->processing, arguments, reading, &c->output) : PC_OK;
}

static bool may_leave_out_inputs(const converting *c) {
    return c->output.format->write_quantity && c->arguments->inputs.count > 1;
}

static void note_types(pc_buf *types, const pc_batch *batch) {
    PC_EACH (profile, batch->profiles) {
        if (types->size >= LISTED_TYPES_BYTES) return;
        pc_error entry;
        pc_error_set(&entry, " %.*s/%.*s,", PC_STR_ARG(batch->strings.at[profile->sample_type.type]),
                     PC_STR_ARG(batch->strings.at[profile->sample_type.unit]));
        if (!strstr(pc_buf_c_str(types), entry.text)) pc_buf_add(types, pc_str_of(entry.text));
    }
}

static pc_status add_record(void *context, const pc_input *input, const pc_record *record, pc_error *err) {
    converting *c = context;
    if (!c->output.format) PC_TRY(start_output(c, input->format, err));
    if (c->arguments->metric) note_types(&c->types, record->batch);
    if (may_leave_out_inputs(c)) PC_TRY(pc_coverage_add(&c->coverage, input->options.name, record->batch, err));
    return c->is_processed ? pc_processing_add(&c->processing, record, err) : pc_output_add(&c->output, record, err);
}

static pc_status settle_compression(converting *c, pc_error *err) {
    const pc_format *format = c->output.format;
    if (!format->is_gzipped) return PC_OK;
    if (c->destination.compression == PC_ZSTD)
        return pc_fail(err, PC_INVALID, "%s is always gzipped, so %s cannot be zstd", format->name,
                       c->destination.path);
    c->destination.compression = PC_UNCOMPRESSED;
    return PC_OK;
}

/* All is read before anything is written, so the output may be one of the inputs. */
static pc_status convert(converting *c, pc_error *err) {
    pc_output *output = &c->output;
    PC_TRY(pc_processing_finish(&c->processing, pc_inputs_visit(c->arguments, add_record, c, err), err));
    if (!output->has_profiles && c->arguments->metric)
        return pc_fail(
            err, PC_INVALID,
            "no profile matches --metric %s; choose from%s or a kind that inspect shows, cpu_time or allocation_bytes",
            c->arguments->metric, pc_buf_c_str(&c->types));
    if (!output->has_profiles) pc_print_warning("the output has no profiles");
    c->destination.is_binary = output->format->is_binary;
    PC_TRY(settle_compression(c, err));
    PC_TRY(pc_destination_write(c->destination, pc_output_write, output, err));
    if (*output->report.omission.text) pc_print_warning("%s", output->report.omission.text);
    return may_leave_out_inputs(c) ? pc_coverage_warn(&c->coverage, &output->report, err) : PC_OK;
}

pc_status pc_convert(const pc_arguments *arguments, pc_reading *reading) {
    converting c = {.arguments = arguments};
    pc_error err;
    pc_memory_set_budget(pc_command_budget());
    pc_status status = set_up(&c, reading);
    if (status == PC_OK)
        status = pc_note_failure(reading, convert(&c, &err), &err);
    else
        pc_processing_finish(&c.processing, status, &err);
    pc_buf_free(&c.types);
    pc_coverage_free(&c.coverage);
    pc_output_free(&c.output);
    return status;
}
