/* The file as a whole. It becomes one scope, with a profile for each of its sample types. */
#include "base/compress.h"
#include "base/memory.h"
#include "formats/input.h"
#include "formats/pprof/mapping.h"
#include "formats/pprof/pprof.h"
#include "formats/pprof/reader.h"
#include "pprofile/keys.h"
#include "proto/retired.h"

/* What the file says outside its tables, before any string is known. */
typedef struct {
    pc_pprof_numbers numbers, period_type;
    pc_reader comments; /* from the first field of them on */
} header;

static void read_field(pc_reader *in, header *head) {
    pc_reader from_here = *in;
    uint64_t tag = pc_read_varint(in), field = tag >> 3;
    if (field == PPROF_TIME && head->numbers.of[PPROF_TIME]) {
        PC_READER_FAIL(in, "time_nanos comes again, as if files were joined; name them separately");
    } else if (tag == VARINT(field) && pc_pprof_is_number(field)) {
        head->numbers.of[field] = pc_read_varint(in);
    } else if (tag == BYTES(PPROF_PERIOD_TYPE)) {
        pc_pprof_read_numbers(pc_read_body(in), PPROF_TYPE_UNIT, &head->period_type);
    } else if (tag == BYTES(PPROF_COMMENTS) || tag == VARINT(PPROF_COMMENTS)) {
        if (!head->comments.at) head->comments = from_here;
        pc_read_varints(in, tag);
    } else {
        pc_read_unknown(in, tag, tag == BYTES(field) && field <= PPROF_STRINGS ? 0 : PPROF_DOC_URL);
    }
}

/* After this, the outermost message is known to be well formed. */
static pc_status read_header(pc_reader file, header *head) {
    for (pc_reader in = file; pc_reader_has_more(&in);) {
        ptrdiff_t start = in.at - file.at;
        read_field(&in, head);
        PC_TRY_AT(in.fault->status, in.fault->err, "byte %td", start);
    }
    return PC_OK;
}

static pc_quantity_type type_of(pc_pprof_reader *r, const pc_pprof_numbers *numbers) {
    pc_quantity_type type = {.type = pc_pprof_name(r, numbers->of[PPROF_TYPE_NAME], "type")};
    type.unit = pc_pprof_name(r, numbers->of[PPROF_TYPE_UNIT], "unit");
    return type;
}

static void read_sample_type(pc_pprof_reader *r, pc_reader entry) {
    pc_pprof_numbers numbers = {0};
    pc_pprof_read_numbers(entry, PPROF_TYPE_UNIT, &numbers);
    if (pc_decoder_allow_empties(&r->decoder, 1, sizeof(pc_profile)))
        pc_pprof_check(r, PC_TABLE_PUSH(&r->types, type_of(r, &numbers)));
}

static void add_comments(pc_pprof_reader *r, pc_reader in) {
    pc_indices comments = {0};
    while (pc_reader_has_more(&in)) {
        uint64_t tag = pc_read_varint(&in);
        if (tag >> 3 != PPROF_COMMENTS) {
            pc_read_unknown(&in, tag, 0);
            continue;
        }
        for (pc_reader list = pc_read_varints(&in, tag); pc_reader_has_more(&list);)
            pc_pprof_check(r, PC_TABLE_PUSH(&comments, pc_pprof_name(r, pc_read_varint(&list), "comment")));
    }
    if (comments.count && pc_pprof_check(r, pc_decoder_allow_empties(&r->decoder, comments.count, sizeof(pc_pair))))
        pc_pprof_add_attribute(r, pc_intern_comments(&r->builder, PC_ALL_ROWS(pc_index_list, comments)));
    PC_TABLE_RELEASE(&comments);
}

/* Whether the writer finds the main binary unaided: samples are in it, and in no other file that is as likely. */
static bool stands_out(pc_pprof_reader *r, uint32_t main_mapping) {
    const pc_batch *batch = r->builder.batch;
    bool *is_used = pc_alloc_zeroed(batch->mappings.count, sizeof *is_used);
    pc_builder_check(&r->builder, is_used != NULL);
    if (!is_used) return true;
    PC_EACH (location, batch->location_indices) is_used[batch->locations.at[*location].mapping] = true;
    uint32_t main_file = batch->mappings.at[main_mapping].filename;
    bool is_program = pc_pprof_may_be_program(batch->strings.at[main_file]), found = is_used[main_mapping];
    for (uint32_t i = 1; i < batch->mappings.count && found; i++) {
        uint32_t file = batch->mappings.at[i].filename;
        if (is_used[i] && file != main_file) found = is_program && !pc_pprof_may_be_program(batch->strings.at[file]);
    }
    pc_free(is_used);
    return found;
}

static void add_main_binary(pc_pprof_reader *r) {
    uint32_t row = r->mappings.rows.count ? r->mappings.rows.at[0] : 0;
    if (row == 0 || stands_out(r, row)) return;
    const pc_mapping *first = &r->builder.batch->mappings.at[row];
    pc_str build_id = pc_pprof_build_id(r->builder.batch, first);
    pc_pair file = {PC_STR(PC_KEY_MAIN_BINARY), pc_string_value(r->builder.batch->strings.at[first->filename])};
    pc_pprof_add_attribute(r, pc_intern_pair(&r->builder, file));
    pc_pprof_add_text(r, PC_KEY_MAIN_BUILD_ID, pc_intern_string(&r->builder, build_id));
}

/* All that the columns share. */
static pc_profile read_shared(pc_pprof_reader *r, const header *head) {
    const uint64_t *numbers = head->numbers.of;
    pc_profile shared = {.time_ns = numbers[PPROF_TIME],
                         .duration_ns = numbers[PPROF_DURATION],
                         .period = (int64_t)numbers[PPROF_PERIOD],
                         .period_type = type_of(r, &head->period_type)};
    if (PC_FAULT_AT(&r->decoder, "period_type")) return shared;
    pc_pprof_add_text(r, PC_KEY_DROP_FRAMES, pc_pprof_name(r, numbers[PPROF_DROP_FRAMES], "drop_frames"));
    pc_pprof_add_text(r, PC_KEY_KEEP_FRAMES, pc_pprof_name(r, numbers[PPROF_KEEP_FRAMES], "keep_frames"));
    pc_pprof_add_text(r, PC_KEY_DOC_URL, pc_pprof_name(r, numbers[PPROF_DOC_URL], "doc_url"));
    add_comments(r, head->comments);
    add_main_binary(r);
    shared.attributes = pc_pprof_take_attributes(r);
    return shared;
}

/* Viewers of OTLP show the first profile, and pprof the type that is named as the default, or else the last. */
static uint32_t shown_type(const pc_pprof_reader *r, uint32_t default_type) {
    for (uint32_t i = 0; default_type && i < r->types.count; i++)
        if (r->types.at[i].type == default_type) return i;
    return r->types.count - 1;
}

static void add_scope(pc_pprof_reader *r, uint32_t default_type) {
    pc_batch *batch = r->builder.batch;
    uint32_t types = r->types.count, count = 0, shown = shown_type(r, default_type);
    pc_pair *pairs = PC_ARENA_NEW(&batch->store->arena, pc_pair, 2 + (size_t)types);
    if (!pc_builder_check(&r->builder, pairs != NULL)) return;
    pc_pair *order = pairs + 2;
    for (uint32_t i = 0; i < types; i++)
        order[i].value = (pc_value){.type = PC_VALUE_INT, .integer = pc_pprof_type_at(i, shown)};
    if (default_type)
        pairs[count++] =
            (pc_pair){PC_STR(PC_KEY_DEFAULT_SAMPLE_TYPE), pc_string_value(batch->strings.at[default_type])};
    if (types > 1)
        pairs[count++] = (pc_pair){PC_STR(PC_KEY_SAMPLE_TYPE_ORDER), {.type = PC_VALUE_ARRAY, .items = {order, types}}};
    pc_builder_add_resource(&r->builder, (pc_resource){0});
    pc_builder_add_scope(&r->builder, (pc_scope){.attributes = {pairs, count}});
}

static void add_profiles(pc_pprof_reader *r, pc_profile profile, uint32_t shown) {
    for (uint32_t i = 0; i < r->types.count && pc_pprof_check(r, true); i++) {
        profile.sample_type = r->types.at[pc_pprof_type_at(i, shown)];
        profile.samples = pc_pprof_column(r, pc_pprof_type_at(i, shown));
        pc_builder_add_profile(&r->builder, profile);
    }
}

/* Each column repeats the labels of every row, and without a bound that is quadratic. */
static pc_status check_unfolded_size(const pc_pprof_reader *r, pc_error *err) {
    uint64_t labels = 0;
    PC_EACH (row, r->rows) labels += row->attributes.count;
    if (labels * r->types.count <= 32 * (PC_MIB + pc_reader_size(&r->file))) return PC_OK;
    return pc_fail(err, PC_TOO_LARGE, "labels and sample types unfold to many times the file's size");
}

static pc_status read_file(pc_pprof_reader *r, pc_error *err) {
    header head = {0};
    PC_TRY(read_header(r->file, &head));
    PC_TRY(pc_builder_start_in_place(&r->builder, r->decoder.batch, err));
    PC_TRY(pc_pprof_read_tables(r));
    PC_TRY(pc_pprof_read_each(r, PPROF_SAMPLE_TYPES, "sample_type", read_sample_type));
    PC_TRY(pc_pprof_read_samples(r));
    PC_TRY(check_unfolded_size(r, err));
    pc_profile shared = read_shared(r, &head);
    uint32_t default_type = pc_pprof_name(r, head.numbers.of[PPROF_DEFAULT_TYPE], "default_sample_type");
    if (r->types.count == 0 && r->strings.count > 1)
        PC_PPROF_FAIL(r, "it ends at byte %zu with no sample type, as if cut off", pc_reader_size(&r->file));
    if (pc_pprof_check(r, true) && r->types.count) add_scope(r, default_type);
    add_profiles(r, shared, shown_type(r, default_type));
    r->builder.batch->edited = true; /* pprof allows unused entries, and samples that are alike */
    pc_pprof_check(r, true);
    return r->decoder.fault.status;
}

static void free_reader(pc_pprof_reader *r) {
    pc_tuples *sets[] = {&r->mappings.ids, &r->functions.ids, &r->locations.ids, &r->labels};
    pc_indices *lists[] = {&r->mappings.rows, &r->functions.rows, &r->locations.rows, &r->label_attributes,
                           &r->strings,       &r->attributes,     &r->stack,          &r->key_users};
    for (size_t i = 0; i < PC_COUNT(sets); i++) pc_tuples_free(sets[i]);
    for (size_t i = 0; i < PC_COUNT(lists); i++) PC_TABLE_RELEASE(lists[i]);
    PC_TABLE_RELEASE(&r->types);
    PC_TABLE_RELEASE(&r->rows);
    PC_TABLE_RELEASE(&r->lines);
    pc_decoder_free(&r->decoder);
}

/* Takes over `plain`, which is NULL if it could not be had. */
static pc_status decode_plain(pc_blob *plain, pc_batch **out, pc_error *err) {
    if (!plain) return pc_fail_nomem(err);
    pc_pprof_reader r = {0};
    pc_status status = pc_decoder_start(&r.decoder, plain, PC_ANY_REVISION, 0, err);
    r.file = pc_reader_of(plain->bytes, &r.decoder.fault);
    if (status == PC_OK) status = read_file(&r, err);
    status = pc_builder_finish_edit(&r.builder, status, true, out, err);
    free_reader(&r);
    pc_blob_release(&plain);
    return status;
}

pc_status pc_pprof_decode(pc_blob *bytes, size_t max_bytes, pc_batch **out, pc_error *err) {
    if (!pc_str_starts_with(bytes->bytes, PC_STR(PC_GZIP_MAGIC))) return decode_plain(pc_blob_retain(bytes), out, err);
    pc_buf plain = {0};
    pc_status status = pc_decompress(PC_GZIP, bytes->bytes, max_bytes, &plain, NULL, err);
    if (status == PC_OK) status = decode_plain(pc_blob_take(&plain), out, err);
    pc_buf_free(&plain);
    return status;
}

pc_status pc_pprof_read(pc_input *input, pc_record *out, pc_error *err) {
    pc_str bytes;
    PC_TRY(pc_input_take_rest(input, &bytes, err));
    return bytes.size ? decode_plain(pc_blob_copy(bytes), &out->batch, err) : PC_OK;
}
