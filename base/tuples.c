#include "base/tuples.h"

void pc_tuples_free(pc_tuples *tuples) {
    PC_TABLE_RELEASE(&tuples->words);
    pc_index_free(&tuples->index);
    tuples->failed = false;
}
