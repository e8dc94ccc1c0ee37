/* formats/frame_type.h: what sort of code a frame is, for colouring it. Threads: any. */
#pragma once

#include "formats/frame.h"

typedef enum {
    PC_FRAME_NATIVE,
    PC_FRAME_CPP,
    PC_FRAME_KERNEL,
    PC_FRAME_JAVA,
    PC_FRAME_JAVA_C1,
    PC_FRAME_JAVA_INTERPRETED,
    PC_FRAME_INLINED,
    PC_FRAME_GO,
    PC_FRAME_SCRIPT, /* of any other managed runtime */
} pc_frame_type;

extern const char *const pc_frame_type_names[]; /* in the order of the enum, then NULL */

/* Goes by the location's attributes. Most producers send none, and then it is a guess from the names. */
pc_frame_type pc_frame_type_of(const pc_batch *batch, pc_frame frame);
