#include "receivers/otlp_json_file/config.h"

#include <stdlib.h>

#include "pipeline/profile_options.h"

#define NO_ATTRIBUTES "nothing about a file is added to its profiles"
#define ONLY_FALSE(name) PC_UNSUPPORTED(name), .choices = PC_NAMES("false")

static double bytes_in(pc_str unit) {
    static const struct {
        const char *name;
        double bytes;
    } units[] = {{"", 1},      {"B", 1},        {"KB", 1e3},     {"MB", 1e6},     {"GB", 1e9},
                 {"TB", 1e12}, {"KiB", 0x1p10}, {"MiB", 0x1p20}, {"GiB", 0x1p30}, {"TiB", 0x1p40}};
    for (size_t i = 0; i < PC_COUNT(units); i++)
        if (pc_str_equal_any_case(unit, pc_str_of(units[i].name))) return units[i].bytes;
    return 0;
}

static pc_status read_size(pc_reading *reading, const pc_option *option, pc_node *node, void *field) {
    (void)option;
    char *unit;
    double bytes = strtod(node->text, &unit);
    bytes *= bytes_in(pc_str_trim(pc_str_of(unit)));
    if (node->type == PC_NODE_INT) pc_scalar_real(node->text, &bytes);
    if (!(bytes >= 1 && bytes < 0x1p63)) return pc_reject(reading, node, "expected a size such as 4096, 500KB or 1MiB");
    *(uint64_t *)field = (uint64_t)bytes;
    return PC_OK;
}

static const pc_option_type size_option = {"size", read_size};

const pc_option pc_json_file_options[] = {
    {PC_LIST(pc_json_file_config, include), .required = true,
     .doc = "[Patterns](files.md#which-files) of the files to read."},
    {PC_LIST(pc_json_file_config, exclude), .doc = "Patterns of those among them to leave out."},
    {PC_FIELD(pc_json_file_config, exclude_older_than), .doc = "Leaves a file alone while it is older than this."},
    {PC_CHOICE(pc_json_file_config, start_at, PC_NAMES("end", "beginning")), .preset = "end",
     .doc = "For the files that are there at start. Later ones are read from their beginning."},
    {PC_REVISION_TO_READ(pc_json_file_config)},
    {PC_FIELD(pc_json_file_config, poll_interval), .preset = "200ms", .min = "1ms",
     .doc = "How soon new files and lines are noticed."},
    {PC_FIELD(pc_json_file_config, force_flush_period), .preset = "500ms",
     .doc = "How long a whole JSON document waits for its line end; 0 is for ever."},
    {PC_FIELD_AS(pc_json_file_config, max_log_size, &size_option), .preset = "64MiB",
     .doc = "A longer line is skipped, with an error. Held to a quarter of the memory budget."},
    {PC_MAX_NESTING_DEPTH(pc_json_file_config)},
    {PC_FIELD(pc_json_file_config, max_concurrent_files), .preset = "1024", .min = "1",
     .doc = "How many files stay open, up to half the limit on descriptors. Further ones take turns."},
    {PC_CHOICE(pc_json_file_config, on_truncate, PC_NAMES("ignore", "read_new", "read_whole_file")), .preset = "ignore",
     .doc = "If a file is cut back but keeps its first line, the first two go on after the last line that is "
            "unchanged, and the third starts over."},
    {PC_TUNING("fingerprint_size"), .doc = "a file is known by its inode and by whole lines"},
    {PC_TUNING("max_log_size_behavior"), .doc = "a part of a line is not JSON, so a longer line is skipped whole"},
    {PC_TUNING("initial_buffer_size")},
    {PC_TUNING("file_cache_advise"), .doc = "the page cache is left to the kernel"},
    {PC_TUNING("preserve_leading_whitespaces"), .doc = "blanks around JSON mean nothing"},
    {PC_TUNING("preserve_trailing_whitespaces"), .doc = "blanks around JSON mean nothing"},
    {PC_UNSUPPORTED("storage")},
    {PC_UNSUPPORTED("polls_to_archive"), .choices = PC_NAMES("0")},
    {PC_UNSUPPORTED("max_batches"), .choices = PC_NAMES("0")},
    {PC_UNSUPPORTED("encoding"), .choices = PC_NAMES("utf-8", "utf8", "utf-8-raw"), .doc = "JSON is UTF-8"},
    {PC_UNSUPPORTED("compression")},
    {PC_UNSUPPORTED("multiline")},
    {PC_UNSUPPORTED("header")},
    {PC_UNSUPPORTED("ordering_criteria")},
    {ONLY_FALSE("replay_file")},
    {ONLY_FALSE("delete_after_read")},
    {ONLY_FALSE("acquire_fs_lock")},
    {PC_TUNING("include_file_name"), .doc = NO_ATTRIBUTES},
    {ONLY_FALSE("include_file_name_resolved"), .doc = NO_ATTRIBUTES},
    {ONLY_FALSE("include_file_path"), .doc = NO_ATTRIBUTES},
    {ONLY_FALSE("include_file_path_resolved"), .doc = NO_ATTRIBUTES},
    {ONLY_FALSE("include_file_owner_name"), .doc = NO_ATTRIBUTES},
    {ONLY_FALSE("include_file_owner_group_name"), .doc = NO_ATTRIBUTES},
    {ONLY_FALSE("include_file_permissions"), .doc = NO_ATTRIBUTES},
    {ONLY_FALSE("include_file_record_number"), .doc = NO_ATTRIBUTES},
    {ONLY_FALSE("include_file_record_offset"), .doc = NO_ATTRIBUTES},
    {0},
};

pc_status pc_json_file_check(void *settings, const pc_check *check) {
    pc_json_file_config *config = settings;
    PC_TRY(pc_check_globs(check, "include", config->include, &config->included));
    return pc_check_globs(check, "exclude", config->exclude, &config->excluded);
}
