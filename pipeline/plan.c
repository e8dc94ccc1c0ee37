#include "pipeline/plan.h"

#include <ctype.h>

#include "base/table.h"
#include "pipeline/wiring.h"

enum { LONGEST_NAME_BYTES = 1024 };

const char *const pc_role_names[] = {"receiver", "processor", "exporter", "connector", "extension"};
const char *const pc_role_sections[] = {"receivers", "processors", "exporters", "connectors", "extensions"};

typedef struct {
    pc_plan *plan;
    pc_reading *reading;
    pc_catalogue catalogue;
} planning;

/* `type` or `type/name`. */
typedef struct {
    pc_str type, name;
} component_id;

static component_id split_id(const char *text) {
    pc_str name = pc_str_of(text), type = pc_str_cut(&name, '/');
    return (component_id){pc_str_trim(type), pc_str_trim(name)};
}

bool pc_is_same_id(const char *a, const char *b) {
    component_id left = split_id(a), right = split_id(b);
    return pc_str_equal(left.type, right.type) && pc_str_equal(left.name, right.name);
}

bool pc_is_among(pc_declarations list, const pc_declaration *declared) {
    PC_EACH (each, list)
        if (*each == declared) return true;
    return false;
}

static pc_status check_id(planning *p, const pc_node *entry) {
    pc_str name = split_id(entry->key).name;
    bool is_valid = strchr(entry->key, '/') ? name.size && name.size <= LONGEST_NAME_BYTES : true;
    for (size_t i = 0; i < name.size; i++)
        is_valid &= !iscntrl((unsigned char)name.at[i]) && !strchr(" $+<=>^`|~", name.at[i]);
    if (!is_valid) return pc_reject(p->reading, entry, "after the / must come a name, without spaces or symbols");
    for (const pc_node *earlier = entry->parent->first; earlier != entry; earlier = earlier->next)
        if (pc_is_same_id(earlier->key, entry->key))
            return pc_reject(p->reading, entry, "this id is already on line %zu", earlier->place.line);
    return PC_OK;
}

/* NULL, with a mistake noted, if there is none of that type. */
static const pc_component *find_component(planning *p, pc_role role, const pc_node *entry) {
    pc_str type = split_id(entry->key).type;
    pc_names valid = {0};
    for (pc_catalogue each = p->catalogue; *each; each++) {
        if ((*each)->role != role) continue;
        pc_names_add(&valid, (*each)->name);
        bool by_old_name = (*each)->old_name && pc_str_equal(type, pc_str_of((*each)->old_name));
        if (!by_old_name && !pc_str_equal(type, pc_str_of((*each)->name))) continue;
        if (by_old_name) pc_warn(p->reading, entry, "%s is the old name of %s", (*each)->old_name, (*each)->name);
        return *each;
    }
    if (role == PC_EXPORTER && pc_str_equal(type, PC_STR("logging")))
        pc_remark(&p->reading->mistakes, entry, "the logging exporter is gone; use \"debug\"");
    else
        pc_reject_name(p->reading, entry, pc_role_names[role], type, &valid);
    return NULL;
}

/* The id is declared even if the rest is wrong, so that pipelines that use it add no mistakes of their own. */
static pc_status declare(planning *p, pc_role role, pc_node *entry) {
    pc_declaration *declaration = PC_ARENA_NEW(&p->reading->arena, pc_declaration, 1);
    if (!declaration) return pc_reject_nomem(p->reading);
    *declaration = (pc_declaration){.id = entry->key, .node = entry};
    p->plan->declared[role].at[p->plan->declared[role].count++] = declaration;
    entry->secret = true;
    PC_TRY(check_id(p, entry));
    declaration->component = find_component(p, role, entry);
    if (!declaration->component) return PC_INVALID;
    entry->secret = false;
    void *config = pc_arena_alloc(&p->reading->arena, 1, declaration->component->schema.size);
    if (!config) return pc_reject_nomem(p->reading);
    declaration->config = config;
    return pc_schema_read(p->reading, &declaration->component->schema, entry, config);
}

static pc_status allocate(planning *p, size_t count, pc_declarations *out) {
    out->at = PC_ARENA_NEW(&p->reading->arena, const pc_declaration *, count);
    return out->at ? PC_OK : pc_reject_nomem(p->reading);
}

static void declare_all(planning *p, pc_role role, const pc_node *section) {
    if (!section) return;
    if (section->type != PC_NODE_MAP && section->type != PC_NODE_NULL)
        pc_reject_type(p->reading, section, "a map from ids to settings");
    else if (allocate(p, pc_node_count(section), &p->plan->declared[role]) == PC_OK)
        PC_EACH_CHILD (entry, section) declare(p, role, entry);
}

static const pc_declaration *find_declared(const planning *p, pc_role role, const char *id, pc_names *others) {
    PC_EACH (each, p->plan->declared[role]) {
        if (pc_is_same_id((*each)->id, id)) return *each;
        pc_names_add(others, (*each)->id);
    }
    return NULL;
}

static pc_status reject_undefined(planning *p, pc_role role, const pc_node *id, const pc_names *valid) {
    const char *nearest = pc_names_nearest(valid, pc_str_of(id->text)), *section = pc_role_sections[role];
    if (!nearest) return pc_reject(p->reading, id, "\"%s\" is not defined under %s", id->text, section);
    return pc_reject(p->reading, id, "\"%s\" is not defined under %s; did you mean \"%s\"?", id->text, section,
                     nearest);
}

static pc_status use(planning *p, pc_role role, const pc_node *id, pc_declarations *users) {
    pc_names valid = {0};
    const pc_declaration *found = find_declared(p, role, id->text, &valid);
    if (!found && (role == PC_RECEIVER || role == PC_EXPORTER))
        found = find_declared(p, PC_CONNECTOR, id->text, &valid);
    if (!found) return reject_undefined(p, role, id, &valid);
    if (pc_is_among(*users, found)) {
        if (role == PC_PROCESSOR) return pc_reject(p->reading, id, "\"%s\" is in this pipeline twice", id->text);
        pc_warn(p->reading, id, "\"%s\" is listed twice, and counts once", id->text);
        return PC_OK;
    }
    users->at[users->count++] = found;
    return PC_OK;
}

static void use_all(planning *p, pc_role role, const pc_node *ids, pc_declarations *out) {
    if (!ids || allocate(p, pc_node_count(ids), out) != PC_OK) return;
    PC_EACH_CHILD (id, ids) use(p, role, id, out);
}

typedef struct {
    pc_texts receivers, processors, exporters;
} pipeline_config;

static const pc_option pipeline_options[] = {
    {PC_LIST(pipeline_config, receivers), .required = true},
    {PC_LIST(pipeline_config, processors)},
    {PC_LIST(pipeline_config, exporters), .required = true},
    {0},
};

static pc_status read_signal(planning *p, const pc_node *entry, pc_signal *out) {
    pc_str type = split_id(entry->key).type;
    pc_names valid = {0};
    for (*out = 0; *out < PC_SIGNAL_COUNT; ++*out) {
        if (pc_str_equal(type, pc_str_of(pc_signals[*out].name))) return PC_OK;
        pc_names_add(&valid, pc_signals[*out].name);
    }
    return pc_reject_name(p->reading, entry, "signal", type, &valid);
}

static pc_status read_pipeline(planning *p, pc_node *entry, pc_pipeline *pipeline) {
    PC_TRY(check_id(p, entry));
    *pipeline = (pc_pipeline){.id = entry->key, .node = entry};
    PC_TRY(read_signal(p, entry, &pipeline->signal));
    PC_TRY(pc_schema_read(p->reading, &(pc_schema){.options = pipeline_options}, entry, &(pipeline_config){0}));
    use_all(p, PC_RECEIVER, pc_node_get(entry, "receivers"), &pipeline->receivers);
    use_all(p, PC_PROCESSOR, pc_node_get(entry, "processors"), &pipeline->processors);
    use_all(p, PC_EXPORTER, pc_node_get(entry, "exporters"), &pipeline->exporters);
    return PC_OK;
}

static pc_status read_pipelines(planning *p, const pc_node *pipelines) {
    if (pipelines->type != PC_NODE_MAP) return pc_reject_type(p->reading, pipelines, "a map from ids to pipelines");
    if (!pipelines->first) return pc_reject(p->reading, pipelines, "needs at least one pipeline");
    p->plan->pipelines.at = PC_ARENA_NEW(&p->reading->arena, pc_pipeline, pc_node_count(pipelines));
    if (!p->plan->pipelines.at) return pc_reject_nomem(p->reading);
    PC_EACH_CHILD (entry, pipelines) read_pipeline(p, entry, &p->plan->pipelines.at[p->plan->pipelines.count++]);
    return PC_OK;
}

typedef struct {
    pc_node *receivers, *processors, *exporters, *connectors, *extensions, *service;
} sections;

static const pc_option top_options[] = {
    {PC_FIELD(sections, receivers)},
    {PC_FIELD(sections, processors)},
    {PC_FIELD(sections, exporters)},
    {PC_FIELD(sections, connectors)},
    {PC_FIELD(sections, extensions)},
    {PC_FIELD(sections, service), .required = true},
    {0},
};

/* Each step runs whatever the one before found, so that all mistakes are reported together. */
pc_status pc_plan_read(pc_plan *plan, pc_reading *reading, pc_node *root, pc_catalogue catalogue) {
    planning p = {plan, reading, catalogue};
    if (!root->first) return pc_reject(reading, root, "the configuration is empty");
    sections top = {0};
    pc_schema_read(reading, &(pc_schema){.options = top_options}, root, &top);
    for (pc_role role = 0; role < PC_ROLE_COUNT; role++)
        declare_all(&p, role, pc_node_get(root, pc_role_sections[role]));
    if (top.service) pc_schema_read(reading, &pc_service_schema, top.service, &plan->service);
    if (plan->service.pipelines) read_pipelines(&p, plan->service.pipelines);
    if (plan->service.extensions.count)
        use_all(&p, PC_EXTENSION, pc_node_get(top.service, "extensions"), &plan->extensions);
    return pc_reading_status(reading) == PC_OK ? pc_plan_wire(plan, reading) : PC_INVALID;
}

static bool is_in_use(const pc_plan *plan, const pc_declaration *declared) {
    PC_EACH (pipeline, plan->pipelines)
        if (pc_is_among(pipeline->receivers, declared) || pc_is_among(pipeline->processors, declared) ||
            pc_is_among(pipeline->exporters, declared))
            return true;
    return pc_is_among(plan->extensions, declared);
}

pc_status pc_plan_check_files(const pc_plan *plan, pc_reading *reading) {
    reading->checks_files = true;
    for (pc_role role = 0; role < PC_ROLE_COUNT; role++) {
        PC_EACH (each, plan->declared[role]) {
            if (!is_in_use(plan, *each)) continue;
            const pc_schema *schema = &(*each)->component->schema;
            void *scratch = pc_arena_alloc(&reading->arena, 1, schema->size);
            if (!scratch) return pc_reject_nomem(reading);
            pc_schema_read(reading, schema, (*each)->node, scratch);
        }
    }
    return pc_reading_status(reading);
}
