#include "formats/format.h"

#include "formats/collapsed/collapsed.h"
#include "formats/jfr/jfr.h"
#include "formats/otlp_file.h"
#include "formats/page.h"
#include "formats/pprof/pprof.h"
#include "formats/text.h"

/* The first that recognises a file has it. `.pb` is in no row, as people use it for both OTLP and pprof. */
const pc_format pc_formats[] = {
    {
        .name = "json",
        .extensions = {".json", ".jsonl", ".ndjson"},
        .media_type = "application/json",
        .recognises = pc_is_json_file,
        .read = pc_otlp_file_read,
        .write = pc_json_file_write,
    },
    {
        .name = "jfr",
        .extensions = {".jfr"},
        .media_type = "application/octet-stream",
        .is_binary = true,
        .recognises = pc_is_jfr,
        .read = pc_jfr_read,
        .write_types = pc_jfr_write,
        .grouping = PC_BY_IDENTITY,
    },
    {
        .name = "pprof",
        .extensions = {".pprof", ".pb.gz"},
        .media_type = "application/octet-stream",
        .is_binary = true,
        .is_gzipped = true,
        .recognises = pc_is_pprof,
        .read = pc_pprof_read,
        .write_types = pc_pprof_write,
        .grouping = PC_BY_LABELS,
    },
    {
        .name = "otlp",
        .extensions = {".otlp", ".binpb"},
        .media_type = "application/x-protobuf",
        .is_binary = true,
        .recognises = pc_is_otlp_file,
        .read = pc_otlp_file_read,
        .write = pc_otlp_file_write,
    },
    {
        .name = "collapsed",
        .extensions = {".collapsed", ".folded"},
        .media_type = "text/plain; charset=utf-8",
        .recognises = pc_is_collapsed,
        .read = pc_collapsed_read,
        .lacks_units = true,
        .write_quantity = pc_collapsed_write,
        .grouping = PC_BY_STACK,
    },
    {
        .name = "text",
        .extensions = {".txt"},
        .media_type = "text/plain; charset=utf-8",
        .write_quantity = pc_text_write,
        .grouping = PC_BY_STACK,
    },
    {
        .name = "tree",
        .media_type = "text/html; charset=utf-8",
        .write_quantity = pc_tree_write,
        .grouping = PC_BY_STACK,
    },
    {
        .name = "flamegraph",
        .extensions = {".html"},
        .media_type = "text/html; charset=utf-8",
        .write_quantity = pc_flame_graph_write,
        .grouping = PC_BY_STACK,
    },
    {0},
};

const pc_format *pc_format_named(const char *name) {
    for (const pc_format *format = pc_formats; format->name; format++)
        if (strcmp(format->name, name) == 0) return format;
    return NULL;
}

const pc_format *pc_format_of_content(pc_str head) {
    for (const pc_format *format = pc_formats; format->name; format++)
        if (format->recognises && format->recognises(head)) return format;
    return NULL;
}

bool pc_path_has_extension(pc_str path, const char *extension) {
    pc_str wanted = pc_str_of(extension);
    return path.size >= wanted.size && pc_str_equal_any_case(pc_str_after(path, path.size - wanted.size), wanted);
}

const pc_format *pc_format_of_path(pc_str path) {
    for (const pc_format *format = pc_formats; format->name; format++)
        for (size_t i = 0; i < PC_COUNT(format->extensions) && format->extensions[i]; i++)
            if (pc_path_has_extension(path, format->extensions[i])) return format;
    return NULL;
}

void pc_record_clear(pc_record *record) {
    pc_batch_release(&record->batch);
    pc_blob_release(&record->request);
    *record = (pc_record){0};
}
