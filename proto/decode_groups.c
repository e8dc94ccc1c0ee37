/* Resources and scopes, which are alike in every revision, down to where a profile starts. */
#include "proto/decoder.h"

typedef struct {
    pc_decode_profile_fn *decode_profile;
    void *context;
} walk;

typedef void member_fn(pc_decoder *d, pc_reader in, walk w);

/* A member without samples is as good as empty, whatever else it says. */
static void decode_members(pc_decoder *d, pc_reader in, unsigned field, const char *name, size_t row_bytes,
                           member_fn *decode, walk w) {
    pc_reader member;
    for (size_t i = 0; d->fault.status == PC_OK && pc_read_next_body(&in, BYTES(field), &member); i++) {
        size_t samples_before = d->samples_read;
        decode(d, member, w);
        if (d->samples_read == samples_before) pc_decoder_allow_empties(d, 1, row_bytes);
        if (PC_FAULT_AT(d, "%s[%zu]", name, i)) return;
    }
}

/* Also checks the other fields of the ResourceProfiles or ScopeProfiles. */
static pc_str decode_schema_url(pc_decoder *d, pc_reader in) {
    pc_str schema_url = {0};
    while (pc_reader_has_more(&in)) {
        uint64_t tag = pc_read_varint(&in);
        switch (tag) {
        case BYTES(GROUP_HEAD):
        case BYTES(GROUP_MEMBERS): pc_read_body(&in); break;
        case BYTES(GROUP_SCHEMA_URL): schema_url = pc_decode_text(d, pc_read_str(&in)); break;
        default: pc_read_unknown(&in, tag, GROUP_SCHEMA_URL);
        }
    }
    return schema_url;
}

static void decode_profile(pc_decoder *d, pc_reader in, walk w) {
    w.decode_profile(w.context, d, in);
}

static void decode_scope_profiles(pc_decoder *d, pc_reader in, walk w) {
    pc_reader head = pc_decode_gather(d, in, GROUP_HEAD);
    pc_scope scope = pc_decode_scope(d, head);
    if (PC_FAULT_AT(d, "scope")) return;
    scope.resource = d->batch->resources.count - 1;
    scope.schema_url = decode_schema_url(d, in);
    d->scope_bytes = pc_reader_size(&head) + scope.schema_url.size;
    if (pc_decoder_allocated(d, PC_TABLE_PUSH(&d->batch->scopes, scope)))
        decode_members(d, in, GROUP_MEMBERS, "profiles", sizeof(pc_profile), decode_profile, w);
}

static void decode_resource_profiles(pc_decoder *d, pc_reader in, walk w) {
    pc_resource resource = pc_decode_resource(d, pc_decode_gather(d, in, GROUP_HEAD));
    if (PC_FAULT_AT(d, "resource")) return;
    resource.schema_url = decode_schema_url(d, in);
    if (pc_decoder_allocated(d, PC_TABLE_PUSH(&d->batch->resources, resource)))
        decode_members(d, in, GROUP_MEMBERS, "scope_profiles", sizeof(pc_scope), decode_scope_profiles, w);
}

void pc_decode_groups(pc_decoder *d, pc_reader request, pc_decode_profile_fn *decode, void *context) {
    for (pc_reader in = request; pc_reader_has_more(&in);) {
        uint64_t tag = pc_read_varint(&in);
        pc_read_unknown(&in, tag, tag == BYTES(DATA_RESOURCES) || tag == BYTES(DATA_DICTIONARY) ? 0 : DATA_DICTIONARY);
    }
    decode_members(d, request, DATA_RESOURCES, "resource_profiles", sizeof(pc_resource), decode_resource_profiles,
                   (walk){decode, context});
}
