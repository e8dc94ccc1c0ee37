#include "base/glob.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <limits.h>

enum { MOST_EXPANDED_BYTES = 1 << 20, MOST_BRACES = 32 };

/* The first of `stops` that is neither escaped nor inside further braces, or the end of `text`. */
static const char *find_outside_braces(const char *text, const char *stops) {
    for (unsigned depth = 0; *text && (depth || !strchr(stops, *text)); text++) {
        if (*text == '{') depth++;
        if (*text == '}' && depth) depth--;
        if (*text == '\\' && text[1]) text++;
    }
    return text;
}

static pc_status expand(const char *pattern, unsigned braces, pc_buf *globs, pc_error *err) {
    if (braces > MOST_BRACES || globs->size > MOST_EXPANDED_BYTES)
        return pc_fail(err, PC_INVALID, "has too many alternatives");
    const char *open = find_outside_braces(pattern, "{");
    if (!*open) {
        pc_buf_add(globs, (pc_str){pattern, strlen(pattern) + 1});
        return pc_buf_status(globs, err);
    }
    const char *close = find_outside_braces(open + 1, "}");
    if (!*close) return pc_fail(err, PC_INVALID, "has a { that is not closed");
    for (const char *choice = open + 1, *end; choice <= close; choice = end + 1) {
        end = find_outside_braces(choice, ",}");
        pc_buf one = {0};
        pc_buf_printf(&one, "%.*s%.*s%s", (int)(open - pattern), pattern, (int)(end - choice), choice, close + 1);
        pc_status status = one.failed ? pc_fail_nomem(err) : expand(one.at, braces + 1, globs, err);
        pc_buf_free(&one);
        PC_TRY(status);
    }
    return PC_OK;
}

pc_status pc_glob_expand(const char *pattern, pc_buf *globs, pc_error *err) {
    if (strlen(pattern) >= PATH_MAX) return pc_fail(err, PC_INVALID, "is longer than a path can be");
    return expand(pattern, 0, globs, err);
}

/* Takes the next name off a path or a pattern. It is empty at the end. */
static pc_str next_name(pc_str *rest) {
    while (rest->size) {
        pc_str name = pc_str_cut(rest, '/');
        if (name.size && !pc_str_equal(name, PC_STR("."))) return name;
    }
    return *rest;
}

static bool is_any_depth(pc_str part) {
    return pc_str_equal(part, PC_STR("**"));
}

static bool has_wildcard(pc_str part) {
    return strcspn(part.at, "*?[\\") < part.size;
}

static bool name_fits(pc_str part, pc_str name) {
    char pattern[PATH_MAX], text[NAME_MAX + 1];
    if (name.size > NAME_MAX) return false;
    *(char *)mempcpy(pattern, part.at, part.size) = '\0';
    *(char *)mempcpy(text, name.at, name.size) = '\0';
    return fnmatch(pattern, text, 0) == 0;
}

/* On a mismatch, the latest `**` takes one more name. */
static bool path_fits(pc_str pattern, pc_str path) {
    pc_str after_any = {0}, untaken = {0};
    for (;;) {
        pc_str part = next_name(&pattern);
        if (is_any_depth(part)) {
            after_any = pattern;
            untaken = path;
            continue;
        }
        pc_str name = next_name(&path);
        if (part.size == 0 && name.size == 0) return true;
        if (part.size && name.size && name_fits(part, name)) continue;
        if (next_name(&untaken).size == 0) return false;
        pattern = after_any;
        path = untaken;
    }
}

bool pc_glob_matches(pc_globs globs, const char *path) {
    while (globs.size) {
        pc_str pattern = pc_str_cut(&globs, '\0');
        bool has_same_root = (*pattern.at == '/') == (*path == '/') || pc_str_starts_with(pattern, PC_STR("**/"));
        if (has_same_root && path_fits(pattern, pc_str_of(path))) return true;
    }
    return false;
}

typedef struct {
    pc_visit_fn *visit;
    void *context;
    char path[PATH_MAX];
} walker;

static void walk(walker *w, size_t path_size, pc_str pattern);

static void report_failure(const walker *w, const char *path) {
    if (errno != ENOENT && errno != ENOTDIR) w->visit(w->context, path, NULL);
}

static void descend(walker *w, size_t path_size, pc_str name, pc_str pattern) {
    if (path_size + 1 + name.size >= sizeof w->path) {
        errno = ENAMETOOLONG;
        report_failure(w, w->path);
        return;
    }
    char *end = w->path + path_size;
    if (path_size && end[-1] != '/') *end++ = '/';
    end = mempcpy(end, name.at, name.size);
    *end = '\0';
    walk(w, (size_t)(end - w->path), pattern);
    w->path[path_size] = '\0';
}

static bool is_folder(DIR *parent, const struct dirent *entry) {
    if (entry->d_type != DT_UNKNOWN) return entry->d_type == DT_DIR;
    struct stat status;
    return fstatat(dirfd(parent), entry->d_name, &status, AT_SYMLINK_NOFOLLOW) == 0 && S_ISDIR(status.st_mode);
}

/* `pattern` starts with a part that has a wildcard. */
static void search_folder(walker *w, size_t path_size, pc_str pattern) {
    const char *path = path_size ? w->path : ".";
    DIR *folder = opendir(path);
    if (!folder) {
        report_failure(w, path);
        return;
    }
    pc_str rest = pattern, part = next_name(&rest);
    bool goes_deep = is_any_depth(part);
    while (is_any_depth(part)) part = next_name(&rest);
    for (const struct dirent *entry; (entry = readdir(folder));) {
        pc_str name = pc_str_of(entry->d_name);
        if (pc_str_equal(name, PC_STR(".")) || pc_str_equal(name, PC_STR(".."))) continue;
        if (part.size == 0 || name_fits(part, name)) descend(w, path_size, name, rest);
        if (goes_deep && is_folder(folder, entry)) descend(w, path_size, name, pattern);
    }
    closedir(folder);
}

static void walk(walker *w, size_t path_size, pc_str pattern) {
    pc_str rest = pattern, part = next_name(&rest);
    struct stat status;
    if (part.size && has_wildcard(part))
        search_folder(w, path_size, pattern);
    else if (part.size)
        descend(w, path_size, part, rest);
    else if (stat(w->path, &status) == 0)
        w->visit(w->context, w->path, &status);
    else
        report_failure(w, w->path);
}

void pc_glob_walk(pc_globs globs, pc_visit_fn *visit, void *context) {
    while (globs.size) {
        pc_str pattern = pc_str_cut(&globs, '\0');
        walker w = {visit, context, {*pattern.at == '/' ? '/' : '\0'}};
        walk(&w, strlen(w.path), pattern);
    }
}
