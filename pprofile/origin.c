#include "pprofile/origin.h"

#include "pprofile/keys.h"

static uint64_t number_attributes(pc_origins *origins, pc_pairs pairs, pc_str ignored_prefix) {
    origins->attributes.count = 0;
    PC_EACH (pair, pairs) {
        if (ignored_prefix.size && pc_str_starts_with(pair->key, ignored_prefix)) continue;
        uint32_t attribute = pc_intern_pair(&origins->dictionary, *pair);
        pc_builder_check(&origins->dictionary, PC_TABLE_PUSH(&origins->attributes, attribute));
    }
    pc_span set = pc_intern_attribute_set(&origins->dictionary, PC_ALL_ROWS(pc_index_list, origins->attributes));
    return (uint64_t)set.start << 32 | set.count;
}

static uint32_t number_resource(pc_origins *origins, const pc_resource *resource) {
    uint64_t attributes = number_attributes(origins, resource->attributes, PC_STR(""));
    uint32_t schema = pc_intern_string(&origins->dictionary, resource->schema_url);
    return PC_TUPLE_NUMBER(&origins->resources, attributes, schema);
}

static pc_origin number_scope(pc_origins *origins, uint32_t resource, const pc_scope *scope) {
    uint64_t attributes = number_attributes(origins, scope->attributes, PC_STR(""));
    uint64_t lasting = number_attributes(origins, scope->attributes, PC_STR(PC_KEYS_OF_PPROF_SCOPES));
    uint32_t name = pc_intern_string(&origins->dictionary, scope->name);
    uint32_t version = pc_intern_string(&origins->dictionary, scope->version);
    uint32_t schema = pc_intern_string(&origins->dictionary, scope->schema_url);
    uint32_t instrument = PC_TUPLE_NUMBER(&origins->instruments, resource, lasting, name);
    uint32_t whole = PC_TUPLE_NUMBER(&origins->scopes, instrument, attributes, version, schema);
    return (pc_origin){resource, whole, instrument};
}

pc_status pc_origins_identify(pc_origins *origins, const pc_batch *batch, pc_error *err) {
    if (!origins->dictionary.batch) PC_TRY(pc_builder_start(&origins->dictionary, err));
    origins->of_scopes.count = 0;
    pc_origin origin = {0};
    PC_EACH (scope, batch->scopes) {
        if (scope == batch->scopes.at || scope->resource != scope[-1].resource)
            origin.resource = number_resource(origins, &batch->resources.at[scope->resource]);
        origin = number_scope(origins, origin.resource, scope);
        pc_builder_check(&origins->dictionary, PC_TABLE_PUSH(&origins->of_scopes, origin));
    }
    pc_builder_check(&origins->dictionary,
                     !origins->resources.failed && !origins->scopes.failed && !origins->instruments.failed);
    return pc_builder_status(&origins->dictionary, err);
}

void pc_origins_free(pc_origins *origins) {
    pc_builder_free(&origins->dictionary);
    pc_tuples_free(&origins->resources);
    pc_tuples_free(&origins->scopes);
    pc_tuples_free(&origins->instruments);
    PC_TABLE_RELEASE(&origins->attributes);
    PC_TABLE_RELEASE(&origins->of_scopes);
}
