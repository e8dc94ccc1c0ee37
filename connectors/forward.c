/* The graph lets a connector's routes go on from where it stands as an exporter, so there is nothing left to do. */
#include "pipeline/component.h"

const pc_component pc_forward_connector = {
    .role = PC_CONNECTOR,
    .name = "forward",
    .doc = "Joins pipelines of one signal: it is an exporter in some, and a receiver in others.",
    .relays = true,
};
