/* The tuned codec beside protobuf-c, on the requests named on the command line. Exits with 1 if a target is missed. */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/file.h"
#include "base/memory.h"
#include "bench/measure.h"
#include "proto/otlp.h"
#include "proto/profiles_1_10.pb-c.h"

enum { ROUNDS = 31, DECODE_TARGET = 6, ENCODE_TARGET = 3, ROUND_BYTES = 2 << 20 };
#define DETECTION_TARGET 1.03 /* no slower, within the noise */

typedef struct {
    pc_blob *request;
    pc_batch *batch;
    Pb__R10__ProfilesData *message;
} workload;

static Pb__R10__ProfilesData *unpack(const workload *w) {
    return pb__r10__profiles_data__unpack(NULL, w->request->bytes.size, (const uint8_t *)w->request->bytes.at);
}

static pc_batch *decode_as(pc_blob *request, pc_revision revision) {
    pc_batch *batch = NULL;
    require(pc_otlp_read(request, (pc_dialect){.revision = revision}, PC_USUAL_MAX_DEPTH, &batch, NULL, &last_error) ==
            PC_OK);
    return batch;
}

static void decode_ours(const workload *w) {
    pc_batch *batch = decode_as(w->request, PC_ANY_REVISION);
    pc_batch_release(&batch);
}

static void decode_without_detection(const workload *w) {
    pc_batch *batch = decode_as(w->request, PC_CURRENT_REVISION);
    pc_batch_release(&batch);
}

static void decode_theirs(const workload *w) {
    Pb__R10__ProfilesData *message = unpack(w);
    require(message != NULL);
    pb__r10__profiles_data__free_unpacked(message, NULL);
}

static void encode_ours(const workload *w) {
    pc_buf out = {0};
    require(pc_otlp_write(w->batch, (pc_dialect){0}, &out, &last_error) == PC_OK);
    pc_buf_free(&out);
}

static void encode_theirs(const workload *w) {
    size_t size = pb__r10__profiles_data__get_packed_size(w->message);
    uint8_t *out = malloc(size);
    require(out && pb__r10__profiles_data__pack(w->message, out) == size);
    free(out);
}

static double time_us(void (*run)(const workload *), const workload *w) {
    size_t repeats = 1 + ROUND_BYTES / w->request->bytes.size;
    run(w); /* untimed, so that neither side pays for the state in which the other left the heap */
    double start = cpu_us();
    for (size_t i = 0; i < repeats; i++) run(w);
    return (cpu_us() - start) / (double)repeats;
}

typedef struct {
    double our_us, their_us;
} timing;

/* Takes turns, so that a busy machine slows both alike. */
static timing compare(void (*ours)(const workload *), void (*theirs)(const workload *), const workload *w) {
    double our_us[ROUNDS], their_us[ROUNDS];
    for (int i = 0; i < ROUNDS; i++) {
        our_us[i] = time_us(ours, w);
        their_us[i] = time_us(theirs, w);
    }
    return (timing){median(our_us, ROUNDS), median(their_us, ROUNDS)};
}

static double print_ratio(void (*ours)(const workload *), void (*theirs)(const workload *), const workload *w) {
    timing took = compare(ours, theirs, w);
    printf(" %.0f | %.0f | %.1f |", took.our_us, took.their_us, took.their_us / took.our_us);
    return took.their_us / took.our_us;
}

static double print_cost_of_detection(const workload *w) {
    timing took = compare(decode_ours, decode_without_detection, w);
    printf(" %.2f |", took.our_us / took.their_us);
    return took.our_us / took.their_us;
}

static size_t allocations_of(const workload *w) {
    size_t before = pc_memory_allocations();
    decode_ours(w);
    encode_ours(w);
    return pc_memory_allocations() - before;
}

static void multiply_samples(Pb__R10__Profile *profile, size_t times) {
    profile->samples = reallocarray(profile->samples, profile->n_samples * times, sizeof(void *));
    require(profile->samples != NULL);
    for (size_t i = profile->n_samples; i < profile->n_samples * times; i++)
        profile->samples[i] = profile->samples[i - profile->n_samples];
    profile->n_samples *= times;
}

static workload workload_of(pc_buf *bytes) {
    workload w = {.request = pc_blob_take(bytes)};
    require(w.request != NULL);
    w.batch = decode_as(w.request, PC_ANY_REVISION);
    w.message = unpack(&w);
    require(w.message != NULL);
    return w;
}

/* The same request with each sample ten times over. It spoils the message of `w`. */
static workload tenfold(const workload *w) {
    for (size_t r = 0; r < w->message->n_resource_profiles; r++) {
        const Pb__R10__ResourceProfiles *resource = w->message->resource_profiles[r];
        for (size_t s = 0; s < resource->n_scope_profiles; s++)
            for (size_t p = 0; p < resource->scope_profiles[s]->n_profiles; p++)
                multiply_samples(resource->scope_profiles[s]->profiles[p], 10);
    }
    pc_buf bytes = {0};
    require(pc_buf_reserve(&bytes, pb__r10__profiles_data__get_packed_size(w->message)));
    bytes.size = pb__r10__profiles_data__pack(w->message, (uint8_t *)bytes.at);
    return workload_of(&bytes);
}

int main(int argc, char **argv) {
    keep_freed_memory();
    puts("| Request | Decode, µs | protobuf-c | Ratio | Encode, µs | protobuf-c | Ratio | Detection | Allocations | "
         "With ten times "
         "the samples |\n|---|--:|--:|--:|--:|--:|--:|--:|--:|--:|");
    double decode_logs = 0, encode_logs = 0, detection_logs = 0;
    bool allocations_flat = true;
    for (int i = 1; i < argc; i++) {
        pc_buf bytes = {0};
        require(pc_file_read(argv[i], 64 * PC_MIB, &bytes, &last_error) == PC_OK);
        workload w = workload_of(&bytes);
        printf("| `%s` |", basename(argv[i]));
        decode_logs += log(print_ratio(decode_ours, decode_theirs, &w));
        encode_logs += log(print_ratio(encode_ours, encode_theirs, &w));
        detection_logs += log(print_cost_of_detection(&w));
        workload larger = tenfold(&w);
        printf(" %zu | %zu |\n", allocations_of(&w), allocations_of(&larger));
        allocations_flat &= allocations_of(&larger) <= allocations_of(&w);
    }
    double decode = exp(decode_logs / (argc - 1)), encode = exp(encode_logs / (argc - 1));
    double detection = exp(detection_logs / (argc - 1));
    printf("| Geometric mean | | | **%.1f** | | | **%.1f** | **%.2f** | | |\n", decode, encode, detection);
    return decode >= DECODE_TARGET && encode >= ENCODE_TARGET && detection <= DETECTION_TARGET && allocations_flat ? 0
                                                                                                                   : 1;
}
