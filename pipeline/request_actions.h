/* pipeline/request_actions.h: attribute actions as they apply to one request. Threads: any. */
#pragma once

#include "pipeline/envelope.h"
#include "pprofile/actions.h"

/* Gives each action with a `from_context` the value that the request has for it, if any. The result lives in `arena`,
 * or is `actions` itself. */
pc_status pc_actions_resolve(pc_actions actions, const pc_envelope *request, pc_arena *arena, pc_actions *out,
                             pc_error *err);

/* A processor's `apply`: runs the actions on each resource, of any signal. If they are meant to keep data from leaving,
 * `redacts` also clears the other places in profiles where it may be. */
pc_status pc_actions_edit_resources(pc_actions actions, bool redacts, const pc_envelope *in, pc_envelope *out,
                                    pc_error *err);
