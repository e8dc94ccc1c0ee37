#include "formats/frame_type.h"

#include <ctype.h>

#include "base/number.h"
#include "pprofile/keys.h"

const char *const pc_frame_type_names[] = {"native",      "cpp",     "kernel", "java",   "c1",
                                           "interpreted", "inlined", "go",     "script", NULL};

enum { CLUE_BYTES = 512 }; /* many frames can share one huge name */

typedef enum { MODE, RUNTIME, NAME, SOURCE_FILE, MAPPING_FILE, EVIDENCE_COUNT } evidence;

/* The first that fits counts. A pattern is a few wildcards, with `|` between them. */
static const struct {
    evidence evidence;
    pc_frame_type type;
    const char *patterns;
} clues[] = {
    {MODE, PC_FRAME_JAVA_INTERPRETED, "interpreted"},
    {MODE, PC_FRAME_JAVA_C1, "c1"},
    {MODE, PC_FRAME_CPP, "cpp"},
    {RUNTIME, PC_FRAME_JAVA, "jvm"},
    {RUNTIME, PC_FRAME_KERNEL, "kernel"},
    {RUNTIME, PC_FRAME_GO, "go"},
    {RUNTIME, PC_FRAME_CPP, "rust"},
    {RUNTIME, PC_FRAME_SCRIPT, "beam|cpython|dotnet|luajit|perl|php|ruby|v8js"},
    {NAME, PC_FRAME_KERNEL, "*_[k]"},
    {NAME, PC_FRAME_JAVA, "*_[j]"},
    {NAME, PC_FRAME_INLINED, "*_[i]"},
    {NAME, PC_FRAME_JAVA_INTERPRETED, "*_[0]"},
    {NAME, PC_FRAME_JAVA_C1, "*_[1]"},
    {MAPPING_FILE, PC_FRAME_KERNEL, "[kernel*|*vmlinux*"},
    {SOURCE_FILE, PC_FRAME_GO, "*.go"},
    {SOURCE_FILE, PC_FRAME_JAVA, "*.java|*.kt|*.scala"},
    {SOURCE_FILE, PC_FRAME_SCRIPT, "*.py|*.js|*.mjs|*.ts|*.rb|*.php|*.cs"},
    {NAME, PC_FRAME_SCRIPT, "*.py:*|*.js:*|*.ts:*|*.rb:*|*.php:*"},
    {NAME, PC_FRAME_CPP, "*::*"},
    {RUNTIME, PC_FRAME_NATIVE, "native"},
    {NAME, PC_FRAME_GO, "runtime.*|main.*|*.(*).*"},
};

static bool fits_any(pc_str text, const char *patterns) {
    for (pc_str rest = pc_str_of(patterns); text.size && rest.size;)
        if (pc_str_fits_wildcard(text, pc_str_cut(&rest, '|'))) return true;
    return false;
}

/* As in java.util.HashMap.get or java/util/HashMap.get: a class with a capital, and then a method. */
static bool names_java_method(pc_str name) {
    const char *dot = name.size ? memrchr(name.at, '.', name.size) : NULL;
    for (const char *at = name.at; dot && at < dot; at++)
        if (isupper((unsigned char)*at) && (at == name.at || at[-1] == '.' || at[-1] == '/')) return true;
    return false;
}

static pc_str ending_of(pc_str text) {
    return pc_str_after(text, text.size - PC_MIN(text.size, (size_t)CLUE_BYTES));
}

pc_frame_type pc_frame_type_of(const pc_batch *batch, pc_frame frame) {
    pc_line_list lines = pc_location_lines(batch, frame.location);
    if (frame.line && frame.line != &lines.at[lines.count - 1]) return PC_FRAME_INLINED;

    const pc_function *function = &batch->functions.at[frame.line ? frame.line->function : 0];
    const pc_str texts[EVIDENCE_COUNT] = {
        [MODE] = ending_of(pc_attributes_text(batch, frame.location->attributes, PC_KEY_FRAME_MODE)),
        [RUNTIME] = ending_of(pc_attributes_text(batch, frame.location->attributes, PC_KEY_FRAME_TYPE)),
        [NAME] = ending_of(batch->strings.at[function->name]),
        [SOURCE_FILE] = ending_of(batch->strings.at[function->filename]),
        [MAPPING_FILE] = ending_of(batch->strings.at[batch->mappings.at[frame.location->mapping].filename]),
    };
    for (size_t i = 0; i < PC_COUNT(clues); i++)
        if (fits_any(texts[clues[i].evidence], clues[i].patterns)) return clues[i].type;
    return names_java_method(texts[NAME]) ? PC_FRAME_JAVA : PC_FRAME_NATIVE;
}
