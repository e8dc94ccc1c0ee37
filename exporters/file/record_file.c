#include "exporters/file/file.h"

#include <endian.h>
#include <unistd.h>

#include "base/file.h"

static bool is_lines(const pc_file_config *config) {
    return config->format == PC_FILE_JSON && config->compression == PC_UNCOMPRESSED;
}

pc_status pc_record_prepare(const pc_file_config *config, pc_parcel *parcel, pc_envelope *out, pc_error *err) {
    pc_form form = {.dialect = {config->format == PC_FILE_JSON ? PC_JSON : PC_PROTOBUF, config->revision},
                    .compression = config->compression,
                    .level = (int)config->compression_params.level};
    return pc_parcel_encode(parcel, form, out, err);
}

static pc_status write_line(int fd, pc_str json, pc_error *err) {
    PC_TRY(pc_file_write_all(fd, json, err));
    return pc_file_write_all(fd, PC_STR("\n"), err);
}

static pc_status write_behind_length(int fd, pc_str record, pc_error *err) {
    if (record.size > UINT32_MAX) return pc_fail(err, PC_TOO_LARGE, "a record cannot hold %zu bytes", record.size);
    uint32_t size = htobe32((uint32_t)record.size);
    PC_TRY(pc_file_write_all(fd, (pc_str){(const char *)&size, sizeof size}, err));
    return pc_file_write_all(fd, record, err);
}

/* Half a record would spoil what follows it, so a failed write is taken back. */
pc_status pc_record_write(const pc_file_config *config, int fd, pc_str record, pc_error *err) {
    off_t end = lseek(fd, 0, SEEK_END);
    pc_status status = (is_lines(config) ? write_line : write_behind_length)(fd, record, err);
    if (status != PC_OK && end >= 0 && lseek(fd, 0, SEEK_END) > end && ftruncate(fd, end) != 0)
        return pc_wrap(err, status, "the last record is incomplete");
    return status;
}
