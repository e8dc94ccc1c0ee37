#include "cli/commands.h"

#include "cli/console.h"
#include "cli/destination.h"
#include "cli/inputs.h"
#include "cli/processing.h"

typedef struct {
    const pc_arguments *arguments;
    pc_destination destination;
    pc_selector selector;
    pc_output output;
    pc_processing processing;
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

/* Where neither --to nor an extension names one, the format stays open, to be that of the input. */
static pc_status choose_format(converting *c, pc_reading *reading) {
    const char *path = c->destination.path = c->arguments->output;
    pc_str plain_path = take_compression(pc_str_of(path), &c->destination.compression);
    const pc_format *format = pc_format_of_path(pc_str_of(path));
    if (!format) format = pc_format_of_path(plain_path);
    PC_TRY(pc_parse_format(reading, c->arguments->to, &format));
    if (!format && has_extension(plain_path))
        return pc_reject(reading, NULL, "the extension of %s does not say which format to write; add --to", path);
    if (format && !format->write && !format->write_report)
        return pc_reject(reading, NULL, "not supported: writing %s is not built yet", format->name);
    if (format && format->write_report && c->arguments->revision)
        return pc_reject(reading, NULL, "%s has no revisions; that of the input is --from-revision", format->name);
    c->output.format = format;
    return PC_OK;
}

static pc_status set_up(converting *c, pc_reading *reading) {
    const pc_arguments *arguments = c->arguments;
    if (!arguments->output) return pc_reject(reading, NULL, "convert needs -o OUT, or -o - for standard output");
    PC_TRY(choose_format(c, reading));
    c->output.style.revision = arguments->revision;
    if (arguments->metric) {
        c->selector = pc_selector_parse(pc_str_of(arguments->metric));
        c->output.style.selector = &c->selector;
    }
    c->is_processed = arguments->configs.count || arguments->settings.count;
    return c->is_processed ? pc_processing_start(&c->processing, arguments, reading, &c->output) : PC_OK;
}

static pc_status add_record(void *context, const pc_input *input, const pc_record *record, pc_error *err) {
    converting *c = context;
    if (!c->output.format) c->output.format = input->format;
    return c->is_processed ? pc_processing_add(&c->processing, record, err) : pc_output_add(&c->output, record, err);
}

static pc_status check_for_gaps(const converting *c, pc_error *err) {
    const pc_output *output = &c->output;
    if (!output->has_profiles && c->arguments->metric)
        return pc_fail(err, PC_INVALID, "no profile matches --metric %s; inspect shows the sample types of a file",
                       c->arguments->metric);
    if (!output->has_profiles) pc_print_warning("the output has no profiles");
    if (!output->quantity.misfit) return PC_OK;
    const pc_str *strings = output->all.batch->strings.at;
    pc_quantity_type type = output->quantity.misfit->sample_type;
    pc_print_warning("the report leaves out %.*s/%.*s that is of another kind, or cannot be brought to its unit",
                     PC_STR_ARG(strings[type.type]), PC_STR_ARG(strings[type.unit]));
    return PC_OK;
}

/* All is read before anything is written, so the output may be one of the inputs. */
static pc_status convert(converting *c, pc_error *err) {
    PC_TRY(pc_processing_finish(&c->processing, pc_inputs_visit(c->arguments, add_record, c, err), err));
    PC_TRY(pc_output_finish(&c->output, err));
    PC_TRY(check_for_gaps(c, err));
    c->destination.is_binary = c->output.format->is_binary;
    return pc_destination_write(c->destination, pc_output_write, &c->output, err);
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
    pc_output_free(&c.output);
    return status;
}
