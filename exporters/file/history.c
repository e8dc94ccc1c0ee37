#include "exporters/file/history.h"

static uint64_t hash_text(uint64_t so_far, const char *text) {
    return pc_hash(so_far, text, strlen(text));
}

pc_content_kind pc_content_kind_of(const pc_file_config *config) {
    pc_selector metric = config->selector ? *config->selector : (pc_selector){0};
    uint32_t choices[] = {config->compression, pc_revision_or_current(config->revision), config->selector != NULL,
                          metric.kind, metric.dimension};
    uint64_t hash = pc_hash(hash_text(0, config->format->name), choices, sizeof choices);
    if (metric.literal.size) hash = pc_hash(hash, metric.literal.at, metric.literal.size);
    return config->group_by.enabled ? hash_text(hash, config->group_by.resource_attribute) : hash;
}

/* The row after the last, if there is none. */
static uint32_t find_row(const pc_history *history, const char *path) {
    uint64_t hash = hash_text(0, path);
    for (pc_probe probe = pc_index_probe(&history->by_path, hash); pc_probe_next(&probe);)
        if (history->files.at[probe.row].path == hash) return probe.row;
    return history->files.count;
}

pc_content_kind pc_history_find(const pc_history *history, const char *path) {
    uint32_t row = find_row(history, path);
    return row < history->files.count ? history->files.at[row].kind : PC_UNKNOWN_CONTENT;
}

bool pc_history_note(pc_history *history, const char *path, pc_content_kind kind) {
    uint32_t row = find_row(history, path);
    if (row < history->files.count) {
        history->files.writable[row].kind = kind;
        return true;
    }
    pc_history_entry entry = {hash_text(0, path), kind};
    return PC_TABLE_PUSH(&history->files, entry) && pc_index_add(&history->by_path, entry.path, row);
}

void pc_history_free(pc_history *history) {
    PC_TABLE_RELEASE(&history->files);
    pc_index_free(&history->by_path);
}
