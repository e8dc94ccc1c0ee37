/* library/data.h: the handle, and how a public function writes through it so that a failure changes nothing:
 *
 *     PC_ENSURE(pc_data_begin(data));     the contents are now its own
 *     PC_ENSURE(pc_check_...);
 *     ...                                 all that can run out of memory, which only appends, and shows in the builder
 *     PC_ENSURE(pc_data_commit(data));    or else takes back what was appended
 *     ...                                 the change itself, which cannot fail
 */
#pragma once

#include "library/check.h"
#include "library/contents.h"

struct pprofile_data {
    pc_contents *contents;
    pc_builder_mark before_write;
    bool is_read_only;
    bool is_calling_back, is_freed; /* a callback that frees the data leaves the freeing to the call that runs it */
};

pprofile_status pc_data_check_writable(const pprofile_data *data);
pprofile_status pc_data_begin(pprofile_data *data);
pprofile_status pc_data_commit(pprofile_data *data);

/* Takes over `contents`, where NULL means that memory ran out. */
pprofile_status pc_data_replace(pprofile_data *data, pc_contents *contents);

/* The branch at `path`, which must be of this depth; for a sample, its profile. Write to it only after pc_data_begin.
 */
pprofile_status pc_data_find(const pprofile_data *data, pprofile_path path, pc_depth depth, pc_branch **out);

static inline const pc_batch *pc_data_batch(const pprofile_data *data) {
    return data->contents->builder.batch;
}

static inline pprofile_text pc_data_string(const pprofile_data *data, uint32_t string) {
    return PC_AS(pprofile_text, pc_data_batch(data)->strings.at[string]);
}

static inline pprofile_ids pc_data_attributes(const pprofile_data *data, pc_span attributes) {
    return PC_ROWS(pprofile_ids, pc_data_batch(data)->attribute_indices, attributes);
}

static inline uint32_t pc_data_intern_string(pprofile_data *data, pprofile_text text) {
    return pc_intern_string(&data->contents->builder, PC_AS(pc_str, text));
}

static inline pc_span pc_data_intern_set(pprofile_data *data, pprofile_ids attributes) {
    return pc_contents_intern_set(data->contents, (pc_index_list){attributes.at, attributes.count});
}
