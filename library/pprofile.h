/* pprofile.h: OpenTelemetry profiles as data. Build, read and change them, and read and write every revision of OTLP,
 * as protobuf or JSON. For C99 and later, and C++. Link with `pkg-config --cflags --libs pprofile`.
 *
 * SHAPE. A pprofile_data is one OTLP request: a tree of resources, scopes, profiles and samples, whose rows are named
 *   by a path, over one dictionary of attributes, functions, mappings, locations, stacks and links, whose entries are
 *   named by an id. Rows and entries go in and out as plain structs. Zero a struct, and fill in what you have.
 *
 * ERRORS. A function that returns a status checks its arguments, and if it fails, even for lack of memory, it has
 *   changed nothing: neither the data nor what its other arguments point to. pprofile_error_message says why. The other
 *   functions take NULL data, or a path to nowhere, as empty.
 *
 * OWNERSHIP. What you pass in is copied, and may itself be borrowed from any pprofile_data, even the one being written.
 *   What a getter's struct points to is borrowed. It never changes, and outlives interning, setting, appending,
 *   removing and sorting. It ends when its data is
 *     - freed, reclaimed, unmarshalled into, or given to pprofile_move;
 *     - the destination of pprofile_move_and_append from other data;
 *     - copied and then given to a function that writes, even if that fails.
 *
 * THREADS. Any number of threads may use one pprofile_data through const pointers. A function that takes a plain
 *   pointer needs it to itself. Copies are independent, whatever they share, so each thread can write to its own. */
#ifndef PPROFILE_H
#define PPROFILE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* The release of the library that is loaded, such as "0.1.0". */
const char *pprofile_version(void);

/* ---- Errors ------------------------------------------------------------------------------------------------------ */

typedef enum pprofile_status {
    PPROFILE_OK = 0,
    PPROFILE_INVALID = 1,      /* an argument, or the input, breaks a rule */
    PPROFILE_OUT_OF_RANGE = 2, /* a path or an id names nothing */
    PPROFILE_READ_ONLY = 3,    /* a write to data that is marked read-only, or is calling a callback */
    PPROFILE_NO_MEMORY = 4     /* memory ran out, or a list would pass INT32_MAX rows */
} pprofile_status;

/* A sentence on this thread's latest failure, such as "stack 90 is outside a table of 64". It may quote the
 * input. It is never NULL, and lasts until this thread's next call into the library. */
const char *pprofile_error_message(void);

/* ---- Text and attribute values ----------------------------------------------------------------------------------- */

/* UTF-8, unless it is said to be bytes. It may hold NUL and need not end in one: print it with "%.*s".
 * Here and in every list below, `at` may be NULL if there is nothing to point at. */
typedef struct pprofile_text {
    const char *at;
    size_t size;
} pprofile_text;

/* Points at a C string, without copying it. NULL is empty. */
pprofile_text pprofile_text_of(const char *string);

typedef enum pprofile_type {
    PPROFILE_EMPTY = 0,
    PPROFILE_STRING = 1,
    PPROFILE_BOOL = 2,
    PPROFILE_INT = 3,
    PPROFILE_DOUBLE = 4,
    PPROFILE_ARRAY = 5,
    PPROFILE_MAP = 6,
    PPROFILE_BYTES = 7
} pprofile_type;

#define PPROFILE_MAX_DEPTH 32 /* of arrays and maps within each other */

typedef struct pprofile_pairs {
    const struct pprofile_pair *at;
    uint32_t count;
} pprofile_pairs;

typedef struct pprofile_value {
    pprofile_type type;
    union {
        pprofile_text text;   /* STRING and BYTES */
        bool boolean;         /* BOOL */
        int64_t integer;      /* INT */
        double real;          /* DOUBLE */
        pprofile_pairs items; /* MAP, and ARRAY, whose keys must be empty */
    } as;
} pprofile_value;

typedef struct pprofile_pair {
    pprofile_text key;
    pprofile_value value;
} pprofile_pair;

/* ---- The data as a whole ----------------------------------------------------------------------------------------- */

typedef struct pprofile_data pprofile_data;

/* Data with no resources, or NULL if memory runs out. */
pprofile_data *pprofile_new(void);

/* Does nothing with NULL. */
void pprofile_free(pprofile_data *data);

/* A writable copy with the same paths and ids, made in constant time: the two share each part until one writes there.
 * NULL if `data` is, or if memory runs out. */
pprofile_data *pprofile_copy(const pprofile_data *data);

/* Replaces what `to` holds with what `from` holds, ids included, and leaves `from` as new. Both must be writable.
 * Does nothing if they are the same. */
pprofile_status pprofile_move(pprofile_data *to, pprofile_data *from);

/* From now on, every write to `data` fails with PPROFILE_READ_ONLY. It can still be copied and freed. */
void pprofile_mark_read_only(pprofile_data *data);
bool pprofile_is_read_only(const pprofile_data *data);

/* The number of samples in all profiles, in constant time. */
uint64_t pprofile_sample_count(const pprofile_data *data);

/* Frees the text and numbers that were overwritten or removed, which are kept until then because you may have borrowed
 * them. Paths and ids stay. It takes linear time, and only data that lives through many changes needs it. */
pprofile_status pprofile_reclaim(pprofile_data *data);

/* ---- The dictionary ---------------------------------------------------------------------------------------------- */

/* An entry's index in its table. Entries are never removed, so an id is good for as long as its data, and in copies
 * made since. Id 0 is always there: it is the entry of all zeros, and stands for "none". */
typedef uint32_t pprofile_id;

typedef struct pprofile_ids {
    const pprofile_id *at;
    uint32_t count;
} pprofile_ids;

/* Wherever `attributes` are ids, they are a set: their order is not kept. */
typedef struct pprofile_attribute {
    pprofile_text key;
    pprofile_value value;
    pprofile_text unit;
} pprofile_attribute;

typedef struct pprofile_function {
    pprofile_text name, system_name, filename;
    int64_t start_line;
} pprofile_function;

typedef struct pprofile_mapping {
    uint64_t memory_start, memory_limit, file_offset;
    pprofile_text filename;
    pprofile_ids attributes;
} pprofile_mapping;

typedef struct pprofile_line {
    pprofile_id function;
    int64_t line, column;
} pprofile_line;

typedef struct pprofile_lines {
    const pprofile_line *at;
    uint32_t count;
} pprofile_lines;

typedef struct pprofile_location {
    pprofile_id mapping;
    uint64_t address;
    pprofile_lines lines; /* the innermost inlined call first */
    pprofile_ids attributes;
} pprofile_location;

typedef struct pprofile_stack {
    pprofile_ids locations; /* the leaf first */
} pprofile_stack;

typedef struct pprofile_link {
    uint8_t trace_id[16], span_id[8];
} pprofile_link;

typedef enum pprofile_table {
    PPROFILE_ATTRIBUTES = 0,
    PPROFILE_FUNCTIONS = 1,
    PPROFILE_MAPPINGS = 2,
    PPROFILE_LOCATIONS = 3,
    PPROFILE_STACKS = 4,
    PPROFILE_LINKS = 5
} pprofile_table;

/* The ids of a table run from 0 to one less than this. */
uint32_t pprofile_entry_count(const pprofile_data *data, pprofile_table table);

/* Each gives the id of an equal entry, which it adds if there is none. */
pprofile_status pprofile_intern_attribute(pprofile_data *data, const pprofile_attribute *attribute, pprofile_id *id);
pprofile_status pprofile_intern_function(pprofile_data *data, const pprofile_function *function, pprofile_id *id);
pprofile_status pprofile_intern_mapping(pprofile_data *data, const pprofile_mapping *mapping, pprofile_id *id);
pprofile_status pprofile_intern_location(pprofile_data *data, const pprofile_location *location, pprofile_id *id);
pprofile_status pprofile_intern_stack(pprofile_data *data, const pprofile_stack *stack, pprofile_id *id);
pprofile_status pprofile_intern_link(pprofile_data *data, const pprofile_link *link, pprofile_id *id);

pprofile_status pprofile_get_attribute(const pprofile_data *data, pprofile_id id, pprofile_attribute *out);
pprofile_status pprofile_get_function(const pprofile_data *data, pprofile_id id, pprofile_function *out);
pprofile_status pprofile_get_mapping(const pprofile_data *data, pprofile_id id, pprofile_mapping *out);
pprofile_status pprofile_get_location(const pprofile_data *data, pprofile_id id, pprofile_location *out);
pprofile_status pprofile_get_stack(const pprofile_data *data, pprofile_id id, pprofile_stack *out);
pprofile_status pprofile_get_link(const pprofile_data *data, pprofile_id id, pprofile_link *out);

/* Each changes an entry for all that refer to it: to rename a function, get it, change its name and set it. Entry 0
 * cannot be changed. Equal entries can so come to have several ids, as they can in what is unmarshalled; marshalling
 * changed data joins them. An attribute cannot get a key that one of its samples already has.
 * They drop original payloads: see pprofile_profile. */
pprofile_status pprofile_set_attribute(pprofile_data *data, pprofile_id id, const pprofile_attribute *attribute);
pprofile_status pprofile_set_function(pprofile_data *data, pprofile_id id, const pprofile_function *function);
pprofile_status pprofile_set_mapping(pprofile_data *data, pprofile_id id, const pprofile_mapping *mapping);
pprofile_status pprofile_set_location(pprofile_data *data, pprofile_id id, const pprofile_location *location);
pprofile_status pprofile_set_stack(pprofile_data *data, pprofile_id id, const pprofile_stack *stack);
pprofile_status pprofile_set_link(pprofile_data *data, pprofile_id id, const pprofile_link *link);

/* The first of `attributes` that has this key, or 0. */
pprofile_id pprofile_find_attribute(const pprofile_data *data, pprofile_ids attributes, pprofile_text key);

/* Fields that only older revisions of OTLP have are attributes with these keys. Unmarshalling makes them from the
 * fields, and marshalling to such a revision puts them back. Labels are the attributes of their sample. */

/* Of a scope: a string. */
#define PPROFILE_KEY_DEFAULT_SAMPLE_TYPE "pprof.scope.default_sample_type"
/* Of a profile: "delta" or "cumulative"; two strings; an array of strings. */
#define PPROFILE_KEY_AGGREGATION_TEMPORALITY "profcol.aggregation_temporality"
#define PPROFILE_KEY_DROP_FRAMES "pprof.profile.drop_frames"
#define PPROFILE_KEY_KEEP_FRAMES "pprof.profile.keep_frames"
#define PPROFILE_KEY_COMMENT "pprof.profile.comment"
/* Of a sample: a string. */
#define PPROFILE_KEY_STACKTRACE_ID "profcol.stacktrace_id"
/* Of a location: a string; a bool. */
#define PPROFILE_KEY_FRAME_TYPE "profile.frame.type"
#define PPROFILE_KEY_IS_FOLDED "pprof.location.is_folded"
/* Of a mapping: a string; "binary_hash", or absent for an id from the linker; four bools. */
#define PPROFILE_KEY_BUILD_ID "process.executable.build_id.gnu"
#define PPROFILE_KEY_BUILD_ID_KIND "profcol.build_id_kind"
#define PPROFILE_KEY_HAS_FUNCTIONS "pprof.mapping.has_functions"
#define PPROFILE_KEY_HAS_FILENAMES "pprof.mapping.has_filenames"
#define PPROFILE_KEY_HAS_LINE_NUMBERS "pprof.mapping.has_line_numbers"
#define PPROFILE_KEY_HAS_INLINE_FRAMES "pprof.mapping.has_inline_frames"

/* ---- The tree: paths --------------------------------------------------------------------------------------------- */

/* A place in the tree. It is only a position: after a sort or a removal it names whatever is there then. */
typedef struct pprofile_path {
    uint32_t depth;    /* how many indices count: 0 is the root, 1 a resource, 2 a scope, 3 a profile, 4 a sample */
    uint32_t index[4]; /* of the resource, of the scope in it, of the profile in that, and of the sample in that */
} pprofile_path;

pprofile_path pprofile_root(void); /* the parent of the resources */
pprofile_path pprofile_child(pprofile_path parent, uint32_t index);

/* ---- The tree: rows ---------------------------------------------------------------------------------------------- */

typedef struct pprofile_entity_ref {
    pprofile_text schema_url, type;
    pprofile_pairs id_keys, description_keys; /* of the resource's attributes; only the keys are read and kept */
} pprofile_entity_ref;

typedef struct pprofile_entity_refs {
    const pprofile_entity_ref *at;
    uint32_t count;
} pprofile_entity_refs;

typedef struct pprofile_resource {
    pprofile_text schema_url;
    pprofile_pairs attributes;
    uint32_t dropped_attributes_count;
    pprofile_entity_refs entity_refs;
} pprofile_resource;

typedef struct pprofile_scope {
    pprofile_text name, version, schema_url;
    pprofile_pairs attributes;
    uint32_t dropped_attributes_count;
} pprofile_scope;

typedef struct pprofile_value_type {
    pprofile_text type, unit; /* such as "cpu" and "nanoseconds" */
} pprofile_value_type;

typedef struct pprofile_profile_id {
    uint8_t bytes[16];
} pprofile_profile_id;

/* A profile has one sample type. One with several, from before OTLP 1.8, is that many profiles in a row.
 *
 * An original payload holds the data as it was before any filter, so it would give away what you take out. Every
 * original payload of the data, with its format, is therefore dropped when a row is removed, samples are moved out of a
 * profile, or a sample or a dictionary entry is set. To keep one, get the profile before and set it afterwards. */
typedef struct pprofile_profile {
    pprofile_value_type sample_type, period_type;
    int64_t period;
    uint64_t time_unix_nano, duration_nano;
    pprofile_profile_id profile_id;
    pprofile_ids attributes;
    uint32_t dropped_attributes_count;
    pprofile_text original_payload_format;
    pprofile_text original_payload; /* bytes */
} pprofile_profile;

typedef struct pprofile_values {
    const int64_t *at;
    uint32_t count;
} pprofile_values;

typedef struct pprofile_timestamps {
    const uint64_t *at;
    uint32_t count;
} pprofile_timestamps;

/* A sample has values, or timestamps that count 1 each, or equally many of both. No two of its attributes share a key.
 */
typedef struct pprofile_sample {
    pprofile_id stack, link;
    pprofile_ids attributes;
    pprofile_values values;
    pprofile_timestamps timestamps_unix_nano;
} pprofile_sample;

/* Each adds a last child to any parent, in amortised constant time, and gives its path unless `added` is NULL. */
pprofile_status pprofile_append_resource(pprofile_data *data, const pprofile_resource *resource, pprofile_path *added);
pprofile_status pprofile_append_scope(pprofile_data *data, pprofile_path resource, const pprofile_scope *scope,
                                      pprofile_path *added);
pprofile_status pprofile_append_profile(pprofile_data *data, pprofile_path scope, const pprofile_profile *profile,
                                        pprofile_path *added);
pprofile_status pprofile_append_sample(pprofile_data *data, pprofile_path profile, const pprofile_sample *sample,
                                       pprofile_path *added);

pprofile_status pprofile_get_resource(const pprofile_data *data, pprofile_path path, pprofile_resource *out);
pprofile_status pprofile_get_scope(const pprofile_data *data, pprofile_path path, pprofile_scope *out);
pprofile_status pprofile_get_profile(const pprofile_data *data, pprofile_path path, pprofile_profile *out);
pprofile_status pprofile_get_sample(const pprofile_data *data, pprofile_path path, pprofile_sample *out);

/* Each replaces all the fields of a row, and leaves its children alone. */
pprofile_status pprofile_set_resource(pprofile_data *data, pprofile_path path, const pprofile_resource *resource);
pprofile_status pprofile_set_scope(pprofile_data *data, pprofile_path path, const pprofile_scope *scope);
pprofile_status pprofile_set_profile(pprofile_data *data, pprofile_path path, const pprofile_profile *profile);
pprofile_status pprofile_set_sample(pprofile_data *data, pprofile_path path, const pprofile_sample *sample);

/* Whether the id is all zeros, which means that there is none. */
bool pprofile_profile_id_is_empty(pprofile_profile_id id);

#define PPROFILE_PROFILE_ID_STRING_SIZE 33

/* Writes the id as a C string of 32 lower-case hex digits, or "" if it is empty, and returns `out`. */
char *pprofile_profile_id_to_string(pprofile_profile_id id, char out[PPROFILE_PROFILE_ID_STRING_SIZE]);

/* ---- The tree: lists --------------------------------------------------------------------------------------------- */

/* These work on the children of `parent`, be they resources, scopes, profiles or samples. A row takes its own children
 * with it wherever it goes. */

uint32_t pprofile_count(const pprofile_data *data, pprofile_path parent);

/* Makes room for `capacity` children in all, so that the list need not grow while you append them. */
pprofile_status pprofile_reserve(pprofile_data *data, pprofile_path parent, size_t capacity);

/* A callback sees the data as it was before the call, and may read and copy it. A write to it fails with
 * PPROFILE_READ_ONLY, and freeing it takes effect when the call returns. A callback must not throw or longjmp. */
typedef bool pprofile_predicate(const pprofile_data *data, pprofile_path row, void *context);
typedef int pprofile_comparison(const pprofile_data *data, pprofile_path a, pprofile_path b, void *context);

/* Asks `predicate` about each child once, in order, and removes those for which it is true. A parent that is left with
 * no children stays. Removing drops original payloads: see pprofile_profile. */
pprofile_status pprofile_remove_if(pprofile_data *data, pprofile_path parent, pprofile_predicate *predicate,
                                   void *context);

/* `compare` is negative, zero or positive, as for qsort. Equal rows keep their order. If it contradicts itself, the
 * rows end up in some order, and none is lost. */
pprofile_status pprofile_sort(pprofile_data *data, pprofile_path parent, pprofile_comparison *compare, void *context);

/* Moves all children of `from_parent` to the end of those of `to_parent`, which is as deep. Does nothing if the two are
 * one. If `from` is other data than `to`, the entries that the rows use are interned in `to`, and the rows get those
 * ids; that also takes time in proportion to the size of the dictionary of `from`. */
pprofile_status pprofile_move_and_append(pprofile_data *to, pprofile_path to_parent, pprofile_data *from,
                                         pprofile_path from_parent);

/* ---- OTLP -------------------------------------------------------------------------------------------------------- */

typedef enum pprofile_encoding { PPROFILE_PROTOBUF = 0, PPROFILE_JSON = 1 } pprofile_encoding;

/* Named after the release of opentelemetry-proto that brought each. 1.11 is the same as 1.10. */
typedef enum pprofile_revision {
    PPROFILE_ANY_REVISION = 0, /* unmarshalling detects it; marshalling takes the newest that the library knows */
    PPROFILE_REVISION_1_3 = 1, /* v1experimental */
    PPROFILE_REVISION_1_4 = 2,
    PPROFILE_REVISION_1_5 = 3,
    PPROFILE_REVISION_1_7 = 4,
    PPROFILE_REVISION_1_8 = 5,
    PPROFILE_REVISION_1_9 = 6,
    PPROFILE_REVISION_1_10 = 7
} pprofile_revision;

/* "1.3" to "1.10", "auto" for PPROFILE_ANY_REVISION, and NULL for what is no revision. */
const char *pprofile_revision_name(pprofile_revision revision);

/* Nothing in a request names its revision, and a few are valid in two with different meanings. Detection then takes the
 * newer, and names the other as the rival. */
typedef struct pprofile_findings {
    pprofile_revision revision; /* what the request was read as */
    pprofile_revision rival;    /* PPROFILE_ANY_REVISION unless it is ambiguous */
} pprofile_findings;

/* Replaces what `data` holds with a ProfilesData or an ExportProfilesServiceRequest, which are the same on the wire.
 * The input need not be trusted: all of it is checked, and bad UTF-8 becomes U+FFFD. `findings` may be NULL. */
pprofile_status pprofile_unmarshal(pprofile_data *data, const void *bytes, size_t size, pprofile_encoding encoding,
                                   pprofile_revision revision, pprofile_findings *findings);

typedef struct pprofile_buffer {
    char *at; /* a NUL follows the bytes, so JSON is also a C string */
    size_t size;
} pprofile_buffer;

/* Writes the data as one request, into a new buffer that is yours to free. JSON is one line, without a line end.
 * Once anything has changed, only the entries that rows use are marshalled, under new ids: what you removed is
 * not in the bytes. From 1.9 on, samples stay as they are. Before, equal ones may be merged; and before 1.8, profiles
 * that differ only in type and values share rows, in the first one's order and with 0 where one has none. Totals stay.
 */
pprofile_status pprofile_marshal(const pprofile_data *data, pprofile_encoding encoding, pprofile_revision revision,
                                 pprofile_buffer *out);

/* Leaves the buffer zeroed. Does nothing if it is so already, or NULL. */
void pprofile_buffer_free(pprofile_buffer *buffer);

/* The exact size that pprofile_marshal would give. Finding it costs as much as marshalling. */
pprofile_status pprofile_marshalled_size(const pprofile_data *data, pprofile_encoding encoding,
                                         pprofile_revision revision, size_t *out);

#ifdef __cplusplus
}
#endif

#endif
