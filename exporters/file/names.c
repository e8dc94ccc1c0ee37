/* A value is percent-encoded where it has to be. No encoded text has a `%` without two upper-case hex digits after it,
 * which leaves all other such names to stand for what is not plain text. */
#include "exporters/file/names.h"

#include <ctype.h>
#include <openssl/sha.h>
#include <stdio.h>
#include <time.h>

#include "base/text.h"

#define STAMP_FORMAT "-%Y-%m-%dT%H-%M-%S."
#define STAMP_SHAPE "-0000-00-00T00-00-00.000"
#define SHAPE_BEFORE_POINT "T00-00-00"

enum { STAMP_BYTES = sizeof STAMP_SHAPE - 1, DIGEST_BYTES = 16, LEAST_ROOM_BYTES = 64 };

/* Whether `text` starts as `shape` does, in which 0 stands for any digit. */
static bool starts_with_shape(pc_str text, pc_str shape) {
    for (size_t i = 0; i < shape.size; i++) {
        if (i == text.size) return false;
        if (shape.at[i] == '0' ? !isdigit((unsigned char)text.at[i]) : text.at[i] != shape.at[i]) return false;
    }
    return true;
}

/* Whether each name in the path is there, and is not `.` or `..`. */
static bool has_proper_names(pc_str path) {
    if (path.size == 0 || path.at[path.size - 1] == '/') return false;
    while (path.size)
        if (pc_str_starts_with(PC_STR(".."), pc_str_cut(&path, '/'))) return false;
    return true;
}

/* From the last dot of the last name, or empty. */
static pc_str extension_of(pc_str path) {
    size_t start = path.size;
    while (start && path.at[start - 1] != '.' && path.at[start - 1] != '/') start--;
    return pc_str_after(path, start && path.at[start - 1] == '.' ? start - 1 : path.size);
}

pc_status pc_file_pattern_parse(const char *path, pc_file_pattern *out, pc_error *err) {
    const char *star = strchr(path, '*');
    if (!star || strchr(star + 1, '*')) return pc_fail(err, PC_INVALID, "with group_by it needs exactly one `*`");
    if (!has_proper_names(pc_str_of(star)))
        return pc_fail(err, PC_INVALID, "no name after the `*` may be empty, `.` or `..`");
    const char *name = star;
    while (name > path && name[-1] != '/') name--;
    size_t most_bytes = NAME_MAX - STAMP_BYTES, fixed_bytes = strcspn(name, "/") - 1;
    if (fixed_bytes + LEAST_ROOM_BYTES > most_bytes)
        return pc_fail(err, PC_INVALID, "the name with the `*` is too long to leave room for a value");
    *out = (pc_file_pattern){.folder = {path, name - path},
                             .prefix = {name, star - name},
                             .suffix = pc_str_of(star + 1),
                             .room_bytes = most_bytes - fixed_bytes};
    return PC_OK;
}

/* Every file and backup ends in the extension, so a folder without it is never in the way of one. */
static bool may_have_folders(const pc_file_pattern *pattern, pc_str text) {
    pc_str extension = extension_of(pattern->suffix);
    return extension.size && has_proper_names(text) && !memmem(text.at, text.size, extension.at, extension.size);
}

/* A name that starts with a dot could be a draft, and one with the point of a time stamp a backup. */
static bool is_misleading_dot(pc_str text, size_t at) {
    pc_str shape = PC_STR(SHAPE_BEFORE_POINT);
    if (at == 0 || text.at[at - 1] == '/') return true;
    return at >= shape.size && starts_with_shape(pc_str_after(text, at - shape.size), shape);
}

static size_t bytes_to_escape(pc_str text, size_t at, bool keeps_slashes) {
    switch (text.at[at]) {
    case '%': return 1;
    case '/': return !keeps_slashes;
    case '.': return is_misleading_dot(text, at);
    default: return pc_control_size(pc_str_after(text, at));
    }
}

/* Stops soon after `path` has outgrown `limit`. */
static void add_escaped(pc_buf *path, pc_str text, bool keeps_slashes, size_t limit) {
    for (size_t at = 0; at < text.size && path->size <= limit && !path->failed;) {
        size_t count = bytes_to_escape(text, at, keeps_slashes);
        if (count == 0) pc_buf_add_char(path, text.at[at++]);
        while (count--) pc_buf_printf(path, "%%%02X", (unsigned char)text.at[at++]);
    }
}

/* Ends `path` within `limit` with a digest of all the text, which no sender can make another text share. */
static void shorten(pc_buf *path, pc_str text, size_t limit) {
    pc_str mark = PC_STR("%~");
    unsigned char digest[SHA256_DIGEST_LENGTH] = {0};
    path->failed |= !SHA256((const unsigned char *)text.at, text.size, digest);
    path->size = limit - mark.size - (size_t)2 * DIGEST_BYTES;
    while (pc_utf8_is_continuation(path->at[path->size])) path->size--;
    pc_buf_add(path, mark);
    pc_buf_add_hex(path, digest, DIGEST_BYTES);
}

static const char *mark_of(const pc_value *value) {
    static const char *const marks[] = {
        [PC_VALUE_EMPTY] = "%none", [PC_VALUE_STRING] = "",         [PC_VALUE_BOOL] = "%bool=",
        [PC_VALUE_INT] = "%int=",   [PC_VALUE_DOUBLE] = "%double=", [PC_VALUE_ARRAY] = "%array=",
        [PC_VALUE_MAP] = "%map=",   [PC_VALUE_BYTES] = "%bytes=",
    };
    if (!value) return marks[PC_VALUE_EMPTY];
    return value->type == PC_VALUE_STRING && value->text.size == 0 ? "%empty" : marks[value->type];
}

static void add_path(pc_buf *path, const pc_file_pattern *pattern, const char *mark, pc_str text) {
    pc_buf_add(path, pattern->folder);
    pc_buf_add(path, pattern->prefix);
    size_t limit = path->size + pattern->room_bytes;
    pc_buf_add(path, pc_str_of(mark));
    add_escaped(path, text, may_have_folders(pattern, text), limit);
    if (path->size > limit) shorten(path, text, limit);
    pc_buf_add(path, pattern->suffix);
}

void pc_buf_add_group_path(pc_buf *path, const pc_file_pattern *pattern, const pc_value *value) {
    pc_buf text = {0};
    if (value && value->type != PC_VALUE_EMPTY) pc_buf_add_value(&text, value);
    path->failed |= text.failed;
    add_path(path, pattern, mark_of(value), pc_buf_str(&text));
    pc_buf_free(&text);
}

void pc_buf_add_overflow_path(pc_buf *path, const pc_file_pattern *pattern) {
    add_path(path, pattern, "%overflow", PC_STR(""));
}

pc_file_name pc_draft_name(const char *name) {
    pc_file_name draft;
    snprintf(draft.text, sizeof draft.text, ".%s.tmp", name);
    return draft;
}

/* What comes before the time stamp. A report keeps both extensions of `.pb.gz`, by which tools know it. */
static size_t stem_size(const pc_file_config *config, const char *name) {
    pc_str fixed = config->group_by.enabled ? config->pattern.suffix : pc_str_of(name);
    size_t size = extension_of(fixed).size;
    if (config->is_report && (pc_path_has_extension(fixed, ".gz") || pc_path_has_extension(fixed, ".zst")))
        size += extension_of((pc_str){fixed.at, fixed.size - size}).size;
    return strlen(name) - size;
}

pc_file_name pc_backup_name(const pc_file_config *config, const char *name, int64_t time_ms) {
    struct tm parts = {0};
    (config->rotation.localtime ? localtime_r : gmtime_r)(&(time_t){time_ms / 1000}, &parts);
    char stamp[STAMP_BYTES] = "";
    strftime(stamp, sizeof stamp, STAMP_FORMAT, &parts);
    int stem = (int)stem_size(config, name);
    pc_file_name backup;
    snprintf(backup.text, sizeof backup.text, "%.*s%s%03d%s", stem, name, stamp, (int)(time_ms % 1000), name + stem);
    return backup;
}

pc_file_name pc_backup_prefix(const pc_file_config *config, const char *name) {
    pc_file_name prefix;
    snprintf(prefix.text, sizeof prefix.text, "%.*s-", (int)stem_size(config, name), name);
    return prefix;
}

bool pc_backup_time(const pc_file_config *config, const char *name, const char *candidate, int64_t *time_ms) {
    size_t stem = stem_size(config, name);
    if (strncmp(candidate, name, stem) != 0) return false;
    const char *stamp = candidate + stem;
    if (!starts_with_shape(pc_str_of(stamp), PC_STR(STAMP_SHAPE)) || strcmp(stamp + STAMP_BYTES, name + stem) != 0)
        return false;
    struct tm parts = {.tm_isdst = -1};
    const char *ms = strptime(stamp, STAMP_FORMAT, &parts);
    if (!ms) return false;
    *time_ms = config->rotation.localtime ? mktime(&parts) : timegm(&parts);
    while (ms < stamp + STAMP_BYTES) *time_ms = *time_ms * 10 + (*ms++ - '0');
    return true;
}
