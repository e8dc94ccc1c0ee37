#include "pipeline/estate.h"

#include "pipeline/plan.h"

void pc_estate_collect(pc_estate *estate, pc_stage *drained) {
    pc_cargo *cargo = drained->component->bequeath ? drained->component->bequeath(drained) : NULL;
    if (!cargo || PC_TABLE_PUSH(estate, (pc_legacy){drained->component, drained->id, drained->pipeline, cargo})) return;
    pc_log(PC_LOG_ERROR, drained->id, "Starting afresh, as there is no memory to carry its state over");
    cargo->destroy(cargo);
}

static bool is_meant_for(const pc_legacy *legacy, const pc_stage *stage) {
    return legacy->cargo && legacy->component == stage->component && pc_is_same_id(legacy->id, stage->id) &&
           (!stage->pipeline || pc_is_same_id(legacy->pipeline, stage->pipeline));
}

pc_status pc_estate_start_heir(pc_estate *estate, pc_stage *stage, pc_error *err) {
    pc_legacy none = {0}, *legacy = &none;
    for (uint32_t i = 0; i < estate->count; i++)
        if (is_meant_for(&estate->at[i], stage)) legacy = &estate->writable[i];
    stage->legacy = legacy->cargo;
    pc_status status = stage->component->start(stage, err);
    legacy->cargo = stage->legacy;
    stage->legacy = NULL;
    return status;
}

void pc_estate_free(pc_estate *estate) {
    PC_EACH (legacy, *estate)
        if (legacy->cargo) legacy->cargo->destroy(legacy->cargo);
    PC_TABLE_RELEASE(estate);
}
