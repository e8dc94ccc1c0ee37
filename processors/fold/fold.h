/* processors/fold/fold.h: what the files of the fold processor share. It works upwards, on each thing once:
 * patterns on names and granularity on frames (frames.c), cutting on stacks (stacks.c), shares on profiles (fold.c). */
#pragma once

#include "base/regex.h"
#include "base/tuples.h"
#include "pprofile/import.h"

typedef enum { PC_BY_ADDRESS, PC_BY_LINE, PC_BY_FUNCTION, PC_BY_FILE } pc_granularity;
typedef enum { PC_RECURSION_KEEP, PC_RECURSION_FOLD } pc_recursion;
typedef enum { PC_TIMESTAMPS_KEEP, PC_TIMESTAMPS_DROP } pc_timestamps;

typedef struct {
    const pc_regex *pattern;
    const char *replacement;
} pc_rename_rule;

typedef struct {
    const pc_regex *pattern;
    const char *name;
} pc_collapse_rule;

typedef struct {
    const pc_regex **at;
    size_t count;
} pc_patterns;

typedef struct {
    struct {
        pc_rename_rule *at;
        size_t count;
    } rename;
    pc_patterns prune, hide;
    struct {
        pc_collapse_rule *at;
        size_t count;
    } collapse;
    pc_granularity granularity;
    pc_recursion recursion;
    uint32_t max_depth;
    double min_share;
    pc_timestamps timestamps;
} pc_fold_config;

/* What the patterns say of a function's name. */
typedef struct {
    bool known, is_renamed, prunes, is_hidden;
    uint32_t name;      /* after renaming, in the output */
    uint32_t collapses; /* one more than the index of the first rule that matches; 0 for none */
} pc_name_verdict;

/* One line of a location of the input, or a location without lines. */
typedef struct {
    pc_name_verdict verdict;
    uint32_t location, line;
    bool stays_inlined; /* it keeps sharing a location with its neighbours, or else has its entry of `alone` */
    uint64_t identity;  /* equal for frames that read the same */
} pc_fold_frame;

/* The location that a function's latest frame got, and what else that depended on. */
typedef struct {
    uint32_t alone, mapping;
    pc_span attributes;
} pc_fold_precedent;

/* A frame in a stack. */
typedef struct {
    uint32_t frame;
    uint32_t position; /* of its location in the original stack */
    uint32_t node;     /* with min_share: its place in the call tree */
} pc_fold_step;

typedef struct {
    bool known;
    pc_span steps; /* root first */
    uint32_t stack;
} pc_folded_stack;

typedef struct {
    const pc_fold_config *config;
    const pc_batch *in;
    pc_builder out;
    pc_importer importer; /* from `in` to its own edit, which gives equal entries one index */
    bool changed;
    bool splices; /* each frame stays and gets a location of its own, so `alone` is all there is to know of it */
    size_t frames_walked;

    PC_TABLE(pc_name_verdict) verdicts; /* by string */
    PC_TABLE(pc_span) frames_of;        /* by location; leaf first, and empty until needed */
    PC_TABLE(pc_fold_frame) frames;
    pc_indices alone;                       /* by frame: a location of the output with that frame only */
    PC_TABLE(pc_fold_precedent) precedents; /* by function */
    pc_indices bare_mappings;               /* by mapping: the same without its addresses; 0 until needed */
    PC_TABLE(pc_folded_stack) stacks;       /* by stack */
    PC_TABLE(pc_fold_step) steps;
    pc_tuples nodes;

    pc_buf name, renamed; /* scratch space */
    pc_indices indices;
    PC_TABLE(pc_line) lines;
} pc_folding;

/* Fills in `f->verdicts.at[string]`. */
pc_status pc_fold_judge_name(pc_folding *f, uint32_t string, pc_error *err);

/* Fills in `f->frames_of.at[location]`, which must be empty. */
pc_status pc_fold_location(pc_folding *f, uint32_t location, pc_error *err);

/* A quick look, which may miss it: whether the granularity takes something from a frame that a sample has. */
bool pc_fold_is_sure_to_coarsen(const pc_folding *f);

/* Whether any option looks at whole stacks, and not only at single frames. */
bool pc_fold_shortens_stacks(const pc_fold_config *config);

/* Stacks share locations, and profiles share stacks, so a small request can stand for hours of work. */
pc_status pc_fold_count_walk(pc_folding *f, size_t frames, pc_error *err);

/* Fills in `f->stacks.at[stack]`, which must not be known. */
pc_status pc_fold_stack(pc_folding *f, uint32_t stack, pc_error *err);

/* The stack of the output that these steps make. */
uint32_t pc_fold_emit(pc_folding *f, pc_span steps);
