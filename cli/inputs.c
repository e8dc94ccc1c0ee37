#include "cli/inputs.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/machine.h"
#include "cli/console.h"
#include "pprofile/builder.h"
#include "pprofile/keys.h"

typedef struct {
    pc_visit_fn *visit;
    void *context;
    const char *name, *service;
    bool is_alone;
    pc_input input;
    pc_record record;
    bool has_warned_of_ambiguity, has_warned_of_key;
} visiting;

static bool is_standard_input(const char *path) {
    return strcmp(path, "-") == 0;
}

static const char *name_of(const char *path) {
    return is_standard_input(path) ? "standard input" : path;
}

static pc_status check_path(const char *path, pc_error *err) {
    struct stat status;
    if (is_standard_input(path)) return PC_OK;
    if (stat(path, &status) != 0 || access(path, R_OK) != 0) return pc_fail_errno(err, "cannot open %s", path);
    return S_ISDIR(status.st_mode) ? pc_fail(err, PC_INVALID, "%s is a folder; name the files in it", path) : PC_OK;
}

static void warn_of_ambiguity(visiting *v) {
    if (v->record.findings.rival == PC_ANY_REVISION || v->has_warned_of_ambiguity) return;
    v->has_warned_of_ambiguity = true;
    pc_print_warning("%s%s%s: ambiguous: read as OTLP %s, though it is also valid as %s, with another meaning; "
                     "--from-revision settles it",
                     v->name, *v->input.place ? ": " : "", v->input.place,
                     pc_revision_names[v->record.dialect.revision], pc_revision_names[v->record.findings.rival]);
}

static void warn_of_skipped_key(visiting *v) {
    if (!*v->record.findings.skipped_key || v->has_warned_of_key) return;
    v->has_warned_of_key = true;
    pc_print_warning("%s: %s: skipping JSON keys that no revision of OTLP profiles has, such as \"%s\"", v->name,
                     v->input.place, v->record.findings.skipped_key);
}

/* Among several inputs, the flag may be meant for the others. */
static pc_status check_revision_applies(const visiting *v, pc_error *err) {
    const pc_format *format = v->input.format;
    if (!v->input.options.revision || !format || pc_format_is_otlp(format)) return PC_OK;
    pc_error_set(err, "it is %s, which has no revisions; --from-revision is only for OTLP", format->name);
    if (v->is_alone) return PC_INVALID;
    pc_print_warning("%s: %s", v->name, err->text);
    return PC_OK;
}

/* Says whether the resource lacked the attribute. */
static bool insert_attribute(pc_builder *builder, uint32_t resource, pc_pair attribute) {
    pc_pairs old = builder->batch->resources.at[resource].attributes;
    if (pc_pairs_find(old, attribute.key)) return false;
    PC_TABLE(pc_pair) all = {0};
    if (pc_builder_check(builder, PC_TABLE_PUSH(&all, attribute) && PC_TABLE_APPEND(&all, old.at, old.count)))
        pc_builder_set_resource_attributes(builder, resource, PC_ALL_ROWS(pc_pairs, all));
    PC_TABLE_RELEASE(&all);
    return true;
}

static pc_status name_service(pc_record *record, const char *service, pc_error *err) {
    pc_pair attribute = {PC_STR(PC_KEY_SERVICE_NAME), pc_string_value(pc_str_of(service))};
    pc_builder builder;
    PC_TRY(pc_builder_start_edit(&builder, record->batch, err));
    bool changed = false;
    for (uint32_t i = 0; i < record->batch->resources.count; i++) changed |= insert_attribute(&builder, i, attribute);
    pc_batch *named = NULL;
    PC_TRY(pc_builder_finish_edit(&builder, PC_OK, changed, &named, err));
    if (!named) return PC_OK;
    pc_blob_release(&record->request);
    pc_batch_release(&record->batch);
    record->batch = named;
    return PC_OK;
}

static pc_status visit_records(visiting *v, pc_error *err) {
    PC_TRY(check_revision_applies(v, err));
    for (;;) {
        PC_TRY(pc_input_next(&v->input, &v->record, err));
        if (!v->record.batch) return PC_OK;
        warn_of_ambiguity(v);
        warn_of_skipped_key(v);
        if (v->service) PC_TRY(name_service(&v->record, v->service, err));
        PC_TRY(v->visit(v->context, &v->input, &v->record, err));
    }
}

static pc_status visit_file(visiting *v, const char *path, pc_input_options options, pc_error *err) {
    int fd = is_standard_input(path) ? dup(STDIN_FILENO) : open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0) return pc_fail_errno(err, "cannot open %s", v->name);
    options.name = v->name;
    pc_status status = pc_input_start(&v->input, fd, options, err);
    if (status == PC_OK) status = visit_records(v, err);
    if (status != PC_OK && *v->input.place) pc_error_prepend(err, "%s", v->input.place);
    pc_record_clear(&v->record);
    pc_input_free(&v->input);
    close(fd);
    return status == PC_OK ? status : pc_wrap(err, status, "%s", v->name);
}

/* A slip in the last name must not show only after the first files have been sent. An empty file, as an exporter
 * leaves that got no data, need not stop the others. */
pc_status pc_inputs_visit(const pc_arguments *arguments, pc_visit_fn *visit, void *context, pc_error *err) {
    pc_texts paths = arguments->inputs;
    PC_EACH (path, paths) PC_TRY(check_path(*path, err));
    bool has_records = false;
    PC_EACH (path, paths) {
        visiting v = {.visit = visit,
                      .context = context,
                      .name = name_of(*path),
                      .service = arguments->service,
                      .is_alone = paths.count == 1};
        PC_TRY(visit_file(&v, *path, arguments->from, err));
        has_records |= v.input.record_count > 0;
        if (v.input.record_count == 0 && !v.is_alone) pc_print_warning("%s is empty", v.name);
    }
    if (has_records) return PC_OK;
    return pc_fail(err, PC_INVALID, "%s is empty", paths.count > 1 ? "every input" : name_of(*paths.at));
}

pc_budget pc_command_budget(void) {
    return (pc_budget){.limit_bytes = pc_machine_memory_bytes() / 5 * 4};
}
