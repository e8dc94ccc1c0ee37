/* exporters/file/history.h: the files that an exporter has written in this run, across reloads, and what each holds.
 * Ownership: a zeroed history is empty. Threads: one at a time. */
#pragma once

#include "base/hash.h"
#include "exporters/file/config.h"

enum { PC_HISTORY_MOST_FILES = 1 << 17 };

/* Stands for the settings that decide what a file holds. Data of two kinds never shares a file. */
typedef uint64_t pc_content_kind;
enum { PC_UNKNOWN_CONTENT, PC_ENDED_REPORT /* nothing can be added to it, as it cannot be read back */ };

pc_content_kind pc_content_kind_of(const pc_file_config *config);

typedef struct {
    uint64_t path; /* as a hash */
    pc_content_kind kind;
} pc_history_entry;

typedef struct {
    PC_TABLE(pc_history_entry) files;
    pc_index by_path;
} pc_history;

pc_content_kind pc_history_find(const pc_history *history, const char *path);

/* False if memory runs out, which it cannot for a known file. */
bool pc_history_note(pc_history *history, const char *path, pc_content_kind kind);

void pc_history_free(pc_history *history);
