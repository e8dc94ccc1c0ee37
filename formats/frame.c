#include "formats/frame.h"

#include <inttypes.h>
#include <limits.h>

#include "base/text.h"

pc_frames pc_frames_of(const pc_batch *batch, uint32_t stack) {
    return (pc_frames){.batch = batch, .locations = pc_stack_locations(batch, stack)};
}

bool pc_frames_next(pc_frames *frames) {
    const pc_batch *batch = frames->batch;
    pc_frame *frame = &frames->frame;
    if (frames->lines_left == 0) {
        if (frames->locations.count == 0) return false;
        frame->location = &batch->locations.at[frames->locations.at[--frames->locations.count]];
        frames->lines_left = frame->location->lines.count;
    }
    frame->line = frames->lines_left ? &batch->lines.at[frame->location->lines.start + --frames->lines_left] : NULL;
    return true;
}

/* No longer than a file's name can be: each address makes a new name of it, and those must not fill the memory. */
static pc_str base_name(pc_str path) {
    size_t start = path.size;
    while (start && path.size - start < NAME_MAX && path.at[start - 1] != '/') start--;
    while (start < path.size && pc_utf8_is_continuation(path.at[start])) start++;
    return pc_str_after(path, start);
}

pc_str pc_frame_name(const pc_batch *batch, pc_frame frame, pc_buf *scratch) {
    pc_str name = batch->strings.at[frame.line ? batch->functions.at[frame.line->function].name : 0];
    if (name.size) return name;

    const pc_mapping *mapping = &batch->mappings.at[frame.location->mapping];
    pc_str file = base_name(batch->strings.at[mapping->filename]);
    uint64_t address = frame.location->address;
    if (file.size == 0 && address == 0) return PC_STR("<unknown>");
    /* An offset into the file is the same in every process. Some profilers send one to begin with. */
    if (file.size && mapping->memory_start && address >= mapping->memory_start)
        address += mapping->file_offset - mapping->memory_start;
    scratch->size = 0;
    pc_buf_add(scratch, file);
    pc_buf_printf(scratch, "%s0x%" PRIx64, file.size ? "+" : "", address);
    return pc_buf_str(scratch);
}
