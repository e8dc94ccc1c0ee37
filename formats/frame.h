/* formats/frame.h: a stack as people read it. A frame is one line of a location, so inlined calls count. */
#pragma once

#include "pprofile/batch.h"

typedef struct {
    const pc_location *location;
    const pc_line *line; /* NULL where the location has none */
} pc_frame;

/* Walks a stack from its root: for (pc_frames f = pc_frames_of(batch, stack); pc_frames_next(&f);) use(f.frame); */
typedef struct {
    const pc_batch *batch;
    pc_index_list locations; /* those still to come */
    uint32_t lines_left;
    pc_frame frame;
} pc_frames;

pc_frames pc_frames_of(const pc_batch *batch, uint32_t stack);
bool pc_frames_next(pc_frames *frames);

/* The function's name, else `libc.so.6+0x1234`, which is written into `scratch`. */
pc_str pc_frame_name(const pc_batch *batch, pc_frame frame, pc_buf *scratch);

/* A small request can stand for terabytes of names in stacks, so those who spell them out stop here. */
#define PC_MOST_SPELLED_OUT_BYTES ((size_t)1 << 30)
#define pc_fail_spelled_out(err) pc_fail(err, PC_TOO_LARGE, "its stacks spell out to over 1 GiB")
