#include "exporters/file/listing.h"

#include <dirent.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

static bool is_regular(DIR *folder, const struct dirent *entry) {
    struct stat status;
    if (entry->d_type != DT_UNKNOWN) return entry->d_type == DT_REG;
    return fstatat(dirfd(folder), entry->d_name, &status, AT_SYMLINK_NOFOLLOW) == 0 && S_ISREG(status.st_mode);
}

static int compare_names(const void *left, const void *right) {
    return strcmp(*(const pc_listed_name *)left, *(const pc_listed_name *)right);
}

static pc_status read_names(pc_listing *listing, DIR *folder, pc_error *err) {
    for (const struct dirent *entry; (entry = readdir(folder));) {
        if (!is_regular(folder, entry)) continue;
        const char *name = pc_arena_copy(&listing->arena, pc_str_of(entry->d_name));
        if (!name || !PC_TABLE_PUSH(&listing->names, name)) return pc_fail_nomem(err);
    }
    if (listing->names.count) qsort(listing->names.writable, listing->names.count, sizeof(char *), compare_names);
    return PC_OK;
}

static pc_status read_folder(pc_listing *listing, int folder, pc_error *err) {
    int fd = openat(folder, ".", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    DIR *stream = fd < 0 ? NULL : fdopendir(fd);
    pc_status status = stream ? read_names(listing, stream, err) : pc_fail_errno(err, "cannot list the folder");
    if (stream)
        closedir(stream);
    else if (fd >= 0)
        close(fd);
    return status;
}

pc_status pc_listing_read(pc_listing *listing, int folder, pc_error *err) {
    struct stat status;
    if (fstat(folder, &status) != 0) return pc_fail_errno(err, "cannot list the folder");
    if (status.st_dev == listing->device && status.st_ino == listing->inode) return PC_OK;
    pc_listing_clear(listing);
    PC_TRY(read_folder(listing, folder, err));
    listing->device = status.st_dev;
    listing->inode = status.st_ino;
    return PC_OK;
}

pc_span pc_listing_find(const pc_listing *listing, pc_str prefix) {
    pc_span found = {0};
    for (uint32_t end = listing->names.count; found.start < end;) {
        uint32_t middle = found.start + (end - found.start) / 2;
        if (strncmp(listing->names.at[middle], prefix.at, prefix.size) < 0)
            found.start = middle + 1;
        else
            end = middle;
    }
    while (pc_span_end(found) < listing->names.count &&
           strncmp(listing->names.at[pc_span_end(found)], prefix.at, prefix.size) == 0)
        found.count++;
    return found;
}

void pc_listing_clear(pc_listing *listing) {
    PC_TABLE_RELEASE(&listing->names);
    pc_arena_free(&listing->arena);
    *listing = (pc_listing){0};
}
