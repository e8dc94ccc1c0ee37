#include "tests/unit/stages.h"

#include "cli/components.h"
#include "config/yaml.h"

static void free_reading(void *reading) {
    pc_reading_free(reading);
}

pc_node *parsed_yaml(const char *yaml, pc_reading **reading) {
    pc_node *root = NULL;
    *reading = allocate(1, sizeof **reading);
    require(pc_arena_adopt(&scratch, *reading, free_reading));
    pc_yaml_parse(*reading, "test", pc_str_of(yaml), &root);
    assert_string_equal(pc_buf_c_str(&(*reading)->mistakes), "");
    return root;
}

static void stop_stage(void *object) {
    pc_stage *stage = object;
    if (stage->component->stop) stage->component->stop(stage);
}

pc_stage *processor(const char *name, const char *yaml) {
    pc_catalogue found = pc_components;
    while (*found && ((*found)->role != PC_PROCESSOR || strcmp((*found)->name, name) != 0)) found++;
    const pc_component *component = *found;
    require(component);

    pc_reading *reading;
    pc_node *root = parsed_yaml(yaml, &reading);
    void *config = allocate(1, component->schema.size);
    pc_schema_read(reading, &component->schema, root, config);
    assert_string_equal(pc_buf_c_str(&reading->mistakes), "");

    pc_stage *stage = allocate(1, sizeof *stage);
    *stage = (pc_stage){.component = component, .id = name, .config = config};
    stage->state = allocate(1, component->state_size);
    pc_log_configure(PC_LOG_WARN, PC_LOG_CONSOLE);
    require(pc_arena_adopt(&scratch, stage, stop_stage));
    if (component->start) assert_ok(component->start(stage, &last_error));
    return stage;
}

pc_status try_apply(const pc_stage *stage, const pc_batch *batch, pc_batch **out) {
    pc_envelope in = {.batch = pc_batch_retain(batch), .samples = pc_batch_sample_count(batch)}, changed = {0};
    pc_status status = stage->component->apply(stage, &in, &changed, &last_error);
    pc_envelope_clear(&in);
    *out = changed.batch;
    return status;
}

pc_batch *applied(const pc_stage *stage, const pc_batch *batch) {
    pc_batch *out = NULL;
    assert_ok(try_apply(stage, batch, &out));
    return out ? keep_batch(out) : NULL;
}
