/* formats/jfr/terms.h: the names that reading and writing agree on. Threads: any. */
#pragma once

#include <stdint.h>

#include "base/buf.h"

/* The events that profcol knows. It skips all others, and so never sees the environment, system properties, processes
 * or the JVM's arguments. */
typedef enum {
    PC_JFR_OTHER_EVENT,
    PC_JFR_ACTIVE_SETTING,
    PC_JFR_EXECUTION_SAMPLE,
    PC_JFR_CPU_TIME_SAMPLE,
    PC_JFR_WALL_CLOCK_SAMPLE,
    PC_JFR_ALLOCATION_SAMPLE,
    PC_JFR_IN_NEW_TLAB,
    PC_JFR_OUTSIDE_TLAB,
    PC_JFR_MALLOC,
    PC_JFR_MONITOR_ENTER,
    PC_JFR_THREAD_PARK,
    PC_JFR_NATIVE_LOCK,
    PC_JFR_LIVE_OBJECT,
    PC_JFR_OLD_OBJECT_SAMPLE,
    PC_JFR_OWN_SAMPLE, /* profcol's, of any type. Where a chunk has these, they say all that its other events do. */
    PC_JFR_EVENT_COUNT
} pc_jfr_event;

extern const char *const pc_jfr_event_names[PC_JFR_EVENT_COUNT];
extern const char *const pc_jfr_lock_kinds[PC_JFR_EVENT_COUNT]; /* for PC_KEY_LOCK_KIND; NULL if it is no lock */

/* What standard events measure. A chunk's profiles are in this order, and a report with no CPU time shows the first. */
typedef enum {
    PC_JFR_NO_MEASURE,
    PC_JFR_CPU_COUNT,
    PC_JFR_CPU_TIME,
    PC_JFR_WALL_TIME,
    PC_JFR_WALL_COUNT,
    PC_JFR_TRIGGER_COUNT,
    PC_JFR_ALLOCATED,
    PC_JFR_MALLOCED,
    PC_JFR_DELAY,
    PC_JFR_NATIVE_DELAY, /* only when writing */
    PC_JFR_LIVE_BYTES,
    PC_JFR_LIVE_COUNT,
    PC_JFR_MEASURE_COUNT
} pc_jfr_measure;

typedef struct {
    const char *type, *unit, *period_type, *period_unit;
    pc_jfr_event event; /* that it is written as */
} pc_jfr_measure_terms;

extern const pc_jfr_measure_terms pc_jfr_measures[PC_JFR_MEASURE_COUNT];

/* What a profile is of. Each of profcol's own samples refers to one, as a constant. The text is borrowed. */
typedef struct {
    pc_str type, unit, period_type, period_unit;
    int64_t period;
    uint32_t recording; /* types of one number and period are views of the same thing, which a report never adds */
    bool is_default;
} pc_jfr_sample_type;

/* In the order of their keys, on which async-profiler's converter relies. The JDK has the first four. */
typedef enum {
    PC_JFR_INTERPRETED,
    PC_JFR_COMPILED,
    PC_JFR_INLINED,
    PC_JFR_NATIVE,
    PC_JFR_CPP,
    PC_JFR_KERNEL,
    PC_JFR_C1_COMPILED,
    PC_JFR_FRAME_TYPE_COUNT
} pc_jfr_frame_type;

typedef struct {
    const char *description;
    const char *type, *mode; /* for PC_KEY_FRAME_TYPE and PC_KEY_FRAME_MODE; the second may be NULL */
} pc_jfr_frame_terms;

extern const pc_jfr_frame_terms pc_jfr_frame_types[PC_JFR_FRAME_TYPE_COUNT];

static inline bool pc_jfr_is_java(pc_jfr_frame_type type) {
    return type != PC_JFR_NATIVE && type != PC_JFR_CPP && type != PC_JFR_KERNEL;
}

/* The first is async-profiler's. The second marks a frame that is written as native only because JFR has no frame type
 * for Go or Python, nor for none. */
#define PC_JFR_NO_DESCRIPTOR "()L;"
#define PC_JFR_UNTYPED_DESCRIPTOR "()Lunknown;"

/* The position of `name` among so many names, of which some may be NULL; or 0. */
unsigned pc_jfr_find_name(pc_str name, const char *const *names, unsigned count);

/* Between `[Ljava/lang/String;` and `java.lang.String[]`. */
void pc_jfr_add_source_name(pc_buf *out, pc_str jvm_name);
void pc_jfr_add_jvm_name(pc_buf *out, pc_str source_name);
