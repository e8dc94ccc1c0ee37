#include "formats/jfr/terms.h"

const char *const pc_jfr_event_names[] = {
    [PC_JFR_ACTIVE_SETTING] = "jdk.ActiveSetting",
    [PC_JFR_EXECUTION_SAMPLE] = "jdk.ExecutionSample",
    [PC_JFR_CPU_TIME_SAMPLE] = "jdk.CPUTimeSample",
    [PC_JFR_WALL_CLOCK_SAMPLE] = "profiler.WallClockSample",
    [PC_JFR_ALLOCATION_SAMPLE] = "jdk.ObjectAllocationSample",
    [PC_JFR_IN_NEW_TLAB] = "jdk.ObjectAllocationInNewTLAB",
    [PC_JFR_OUTSIDE_TLAB] = "jdk.ObjectAllocationOutsideTLAB",
    [PC_JFR_MALLOC] = "profiler.Malloc",
    [PC_JFR_MONITOR_ENTER] = "jdk.JavaMonitorEnter",
    [PC_JFR_THREAD_PARK] = "jdk.ThreadPark",
    [PC_JFR_NATIVE_LOCK] = "profiler.NativeLock",
    [PC_JFR_LIVE_OBJECT] = "profiler.LiveObject",
    [PC_JFR_OLD_OBJECT_SAMPLE] = "jdk.OldObjectSample",
    [PC_JFR_OWN_SAMPLE] = "profcol.Sample",
};

const char *const pc_jfr_lock_kinds[PC_JFR_EVENT_COUNT] = {
    [PC_JFR_MONITOR_ENTER] = "monitor",
    [PC_JFR_THREAD_PARK] = "park",
    [PC_JFR_NATIVE_LOCK] = "native",
};

const pc_jfr_measure_terms pc_jfr_measures[] = {
    [PC_JFR_CPU_COUNT] = {"samples", "count", "cpu", "nanoseconds", PC_JFR_EXECUTION_SAMPLE},
    [PC_JFR_CPU_TIME] = {"cpu", "nanoseconds", "cpu", "nanoseconds", PC_JFR_EXECUTION_SAMPLE},
    [PC_JFR_WALL_TIME] = {"wall", "nanoseconds", "wall", "nanoseconds", PC_JFR_WALL_CLOCK_SAMPLE},
    [PC_JFR_WALL_COUNT] = {"wall", "count", "wall", "nanoseconds", PC_JFR_WALL_CLOCK_SAMPLE},
    [PC_JFR_TRIGGER_COUNT] = {"events", "count", .period_unit = "count"}, /* the period is named after the trigger */
    [PC_JFR_ALLOCATED] = {"alloc_space", "bytes", .event = PC_JFR_ALLOCATION_SAMPLE},
    [PC_JFR_MALLOCED] = {"malloc", "bytes", .event = PC_JFR_MALLOC},
    [PC_JFR_DELAY] = {"delay", "nanoseconds", .event = PC_JFR_MONITOR_ENTER},
    [PC_JFR_NATIVE_DELAY] = {"delay", "nanoseconds", .event = PC_JFR_NATIVE_LOCK},
    [PC_JFR_LIVE_BYTES] = {"inuse_space", "bytes", .event = PC_JFR_LIVE_OBJECT},
    [PC_JFR_LIVE_COUNT] = {.type = "inuse_objects", .unit = "count"},
};

const pc_jfr_frame_terms pc_jfr_frame_types[] = {
    [PC_JFR_INTERPRETED] = {"Interpreted", "jvm", "interpreted"},
    [PC_JFR_COMPILED] = {"JIT compiled", "jvm", NULL},
    [PC_JFR_INLINED] = {"Inlined", "jvm", NULL},
    [PC_JFR_NATIVE] = {"Native", "native", NULL},
    [PC_JFR_CPP] = {"C++", "native", "cpp"},
    [PC_JFR_KERNEL] = {"Kernel", "kernel", NULL},
    [PC_JFR_C1_COMPILED] = {"C1 compiled", "jvm", "c1"},
};

static const struct {
    char letter;
    const char *name;
} primitives[] = {{'B', "byte"}, {'C', "char"}, {'D', "double"}, {'F', "float"},
                  {'I', "int"},  {'J', "long"}, {'S', "short"},  {'Z', "boolean"}};

unsigned pc_jfr_find_name(pc_str name, const char *const *names, unsigned count) {
    for (unsigned i = 0; i < count; i++)
        if (names[i] && pc_str_equal(name, pc_str_of(names[i]))) return i;
    return 0;
}

static void add_replacing(pc_buf *out, pc_str text, char old, char new) {
    for (size_t i = 0; i < text.size; i++) pc_buf_add_char(out, text.at[i] == old ? new : text.at[i]);
}

static pc_str element_name(pc_str descriptor) {
    if (descriptor.size > 2 && descriptor.at[0] == 'L') return (pc_str){descriptor.at + 1, descriptor.size - 2};
    for (size_t i = 0; descriptor.size == 1 && i < PC_COUNT(primitives); i++)
        if (descriptor.at[0] == primitives[i].letter) return pc_str_of(primitives[i].name);
    return descriptor;
}

void pc_jfr_add_source_name(pc_buf *out, pc_str jvm_name) {
    size_t dimensions = 0;
    while (dimensions < jvm_name.size && jvm_name.at[dimensions] == '[') dimensions++;
    add_replacing(out, dimensions ? element_name(pc_str_after(jvm_name, dimensions)) : jvm_name, '/', '.');
    while (dimensions--) pc_buf_add(out, PC_STR("[]"));
}

static void add_element_descriptor(pc_buf *out, pc_str name) {
    for (size_t i = 0; i < PC_COUNT(primitives); i++) {
        if (!pc_str_equal(name, pc_str_of(primitives[i].name))) continue;
        pc_buf_add_char(out, primitives[i].letter);
        return;
    }
    pc_buf_add_char(out, 'L');
    add_replacing(out, name, '.', '/');
    pc_buf_add_char(out, ';');
}

void pc_jfr_add_jvm_name(pc_buf *out, pc_str source_name) {
    pc_str element = source_name;
    for (; element.size > 2 && memcmp(element.at + element.size - 2, "[]", 2) == 0; element.size -= 2)
        pc_buf_add_char(out, '[');
    if (element.size < source_name.size)
        add_element_descriptor(out, element);
    else
        add_replacing(out, element, '.', '/');
}
