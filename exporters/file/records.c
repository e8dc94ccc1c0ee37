#include "exporters/file/records.h"

#include <endian.h>
#include <inttypes.h>
#include <unistd.h>

#include "exporters/file/append.h"
#include "exporters/file/backups.h"
#include "exporters/file/foreign.h"

static pc_status examine(const pc_file_config *config, const pc_target *target, pc_file_ending *out, pc_error *err) {
    PC_TRY_AT(pc_file_examine_ending(config, target->fd, pc_target_size(target), out, err), err, "cannot append to %s",
              target->label);
    return PC_OK;
}

pc_status pc_records_check(const pc_records *records, pc_error *err) {
    const pc_targets *targets = records->targets;
    pc_file_ending ending;
    return targets->only && targets->config->append ? examine(targets->config, targets->only, &ending, err) : PC_OK;
}

static pc_status cut_back(const pc_target *target, uint64_t size, pc_error *err) {
    if (pc_target_size(target) <= size || ftruncate(target->fd, (off_t)size) == 0) return PC_OK;
    return pc_fail_errno(err, "cannot truncate %s", target->label);
}

static pc_status mend(const pc_targets *targets, const pc_target *target, pc_file_ending ending, pc_error *err) {
    uint64_t torn_bytes = pc_target_size(target) - ending.kept_bytes;
    PC_TRY(cut_back(target, ending.kept_bytes, err));
    if (torn_bytes)
        pc_log(PC_LOG_WARN, targets->id, "Cut an unfinished last line of %" PRIu64 " bytes off %s", torn_bytes,
               target->label);
    if (ending.lacks_line_end) PC_TRY_AT(pc_file_write_all(target->fd, PC_STR("\n"), err), err, "%s", target->label);
    return PC_OK;
}

/* With rotation there is a place for a file that cannot be continued. Without, the sender is to keep its data. */
static pc_status continue_file(pc_targets *targets, pc_target *target, pc_error *err) {
    pc_file_ending ending;
    pc_status status = examine(targets->config, target, &ending, err);
    if (status == PC_OK) return mend(targets, target, ending, err);
    if (status != PC_INVALID || !targets->config->rotation.enabled) return PC_IO;
    pc_log(PC_LOG_WARN, targets->id, "Rotating early: %s", err->text);
    PC_TRY(pc_backup_make(targets, target, err));
    return pc_target_hold(targets, target, err);
}

/* A file that cannot be remembered is never emptied, as that could then happen twice. */
static pc_status begin_unknown(pc_records *records, pc_target *target, bool has_room, pc_error *err) {
    pc_targets *targets = records->targets;
    PC_TRY(pc_target_refuse_foreign(targets, target, err));
    bool keeps = targets->config->append || targets->config->rotation.enabled;
    if (!keeps && !has_room)
        pc_log_limited(&records->notice_log, PC_LOG_INFO, targets->id,
                       "After %d groups, files are continued and not emptied: %s", PC_HISTORY_MOST_FILES,
                       target->label);
    PC_TRY(keeps || !has_room ? continue_file(targets, target, err) : cut_back(target, 0, err));
    pc_backups_prune(targets, target);
    return PC_OK;
}

static pc_status begin(pc_records *records, pc_target *target, pc_error *err) {
    pc_targets *targets = records->targets;
    pc_content_kind kind = pc_content_kind_of(targets->config);
    pc_content_kind known = pc_history_find(&targets->history, target->path);
    if (known == kind) return PC_OK;
    bool has_room = known || targets->history.files.count < PC_HISTORY_MOST_FILES;
    PC_TRY(known ? pc_backup_outdated(targets, target, err) : begin_unknown(records, target, has_room, err));
    return !has_room || pc_history_note(&targets->history, target->path, kind) ? PC_OK : pc_fail_nomem(err);
}

static pc_status take_up(pc_records *records, const char *path, pc_target **out, pc_error *err) {
    PC_TRY(pc_targets_find_or_add(records->targets, path, out, err));
    pc_status status = pc_target_hold(records->targets, *out, err);
    if (status == PC_OK && !(*out)->is_begun) status = begin(records, *out, err);
    if (status == PC_OK)
        (*out)->is_begun = true;
    else
        pc_targets_remove(records->targets, *out);
    return status;
}

pc_status pc_records_begin(pc_records *records, pc_error *err) {
    pc_target *only;
    pc_status status = take_up(records, NULL, &only, err);
    pc_listing_clear(&records->targets->listing);
    return status;
}

/* A record that is larger than the limit gets a file to itself. */
static pc_status make_room(pc_targets *targets, pc_target *target, size_t bytes, pc_error *err) {
    const pc_file_rotation *rotation = &targets->config->rotation;
    uint64_t size = pc_target_size(target);
    if (!rotation->enabled || size == 0 || size + bytes <= rotation->max_megabytes * (uint64_t)PC_MIB) return PC_OK;
    PC_TRY(pc_backup_make(targets, target, err));
    return pc_target_hold(targets, target, err);
}

/* The size that a share's file had before anything was written to it. */
typedef PC_TABLE(uint64_t) marks;

static pc_status write_share(pc_records *records, const pc_share *share, marks *before, pc_error *err) {
    pc_form form = records->targets->config->form;
    pc_str record = share->record->bytes;
    uint32_t length = htobe32((uint32_t)record.size);
    bool is_line = form.dialect.encoding == PC_JSON && form.compression == PC_UNCOMPRESSED;
    pc_str first = is_line ? record : (pc_str){(const char *)&length, sizeof length};
    pc_str second = is_line ? PC_STR("\n") : record;

    pc_target *target;
    PC_TRY(take_up(records, share->path, &target, err));
    PC_TRY(make_room(records->targets, target, first.size + second.size, err));
    if (!PC_TABLE_PUSH(before, pc_target_size(target))) return pc_fail_nomem(err);
    PC_TRY_AT(pc_file_write_all(target->fd, first, err), err, "%s", target->label);
    PC_TRY_AT(pc_file_write_all(target->fd, second, err), err, "%s", target->label);
    return PC_OK;
}

/* Half a record would spoil what follows it, and a whole one would count twice when the sender retries. */
static void take_back(pc_records *records, const pc_share *share, uint64_t size_before) {
    pc_target *target;
    pc_error err;
    if (take_up(records, share->path, &target, &err) == PC_OK && cut_back(target, size_before, &err) == PC_OK) return;
    pc_log(PC_LOG_ERROR, records->targets->id, "What a refused request wrote after byte %" PRIu64 " stays: %s",
           size_before, err.text);
}

pc_status pc_records_write(pc_records *records, const pc_shares *shares, pc_error *err) {
    marks before = {0};
    pc_status status = PC_OK;
    for (uint32_t i = 0; i < shares->all.count && status == PC_OK; i++)
        status = write_share(records, &shares->all.at[i], &before, err);
    if (status != PC_OK)
        for (uint32_t i = before.count; i-- > 0;) take_back(records, &shares->all.at[i], before.at[i]);
    PC_TABLE_RELEASE(&before);
    pc_listing_clear(&records->targets->listing);
    return status;
}
