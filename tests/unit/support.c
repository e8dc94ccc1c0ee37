#include "tests/unit/support.h"

#include <stdio.h>
#include <stdlib.h>

#include "base/file.h"
#include "base/memory.h"
#include "proto/otlp.h"

pc_error err;

void fail_with_error(const char *call, const char *file, int line) {
    print_error("%s failed: %s\n", call, err.text);
    _fail(file, line);
    abort();
}

pc_blob *load_bytes(const char *name) {
    char path[4096];
    snprintf(path, sizeof path, TEST_DATA "/%s", name);
    pc_buf bytes = {0};
    assert_ok(pc_file_read(path, 64 * PC_MIB, &bytes, &err));
    return pc_blob_take(&bytes);
}

pc_batch *load_batch(const char *name) {
    pc_blob *request = load_bytes(name);
    pc_batch *batch = NULL;
    assert_ok(pc_otlp_decode(request, 32, &batch, &err));
    pc_blob_release(&request);
    return batch;
}
