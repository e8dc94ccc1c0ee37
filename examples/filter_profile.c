/* Builds a CPU profile, filters it, and writes it to standard output as OTLP.
 *
 *     cc filter_profile.c $(pkg-config --cflags --libs pprofile) -o filter_profile
 *     ./filter_profile > profile.otlp
 *     ./filter_profile --json
 */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <pprofile.h>

enum { MOST_FRAMES = 4 };

typedef struct {
    const char *frames[MOST_FRAMES]; /* the leaf first */
    const char *thread;
    int64_t nanoseconds;
} measurement;

static const measurement measurements[] = {
    {{"render", "serve", "main"}, "worker", 30000000},
    {{"sweep", "collect"}, "gc", 20000000},
    {{"_Z5parsev", "serve", "main"}, "worker", 70000000},
};

static void check(pprofile_status status) {
    if (status == PPROFILE_OK) return;
    fprintf(stderr, "filter_profile: %s\n", pprofile_error_message());
    exit(EXIT_FAILURE);
}

static pprofile_value string(const char *text) {
    return (pprofile_value){PPROFILE_STRING, {.text = pprofile_text_of(text)}};
}

static bool equals(pprofile_text text, const char *expected) {
    return text.size == strlen(expected) && (text.size == 0 || memcmp(text.at, expected, text.size) == 0);
}

static pprofile_path add_profile(pprofile_data *data) {
    pprofile_pair service = {pprofile_text_of("service.name"), string("shop")};
    pprofile_value_type cpu = {pprofile_text_of("cpu"), pprofile_text_of("nanoseconds")};
    pprofile_profile fields = {.sample_type = cpu, .period_type = cpu, .period = 10000000, .duration_nano = 1000000000};

    pprofile_path resource, scope, profile;
    check(pprofile_append_resource(data, &(pprofile_resource){.attributes = {&service, 1}}, &resource));
    check(pprofile_append_scope(data, resource, &(pprofile_scope){.name = pprofile_text_of("example")}, &scope));
    check(pprofile_append_profile(data, scope, &fields, &profile));
    return profile;
}

/* Interning the same again gives the same id, so there is no need to keep track of what has been added. */
static pprofile_id intern_stack(pprofile_data *data, const char *const frames[MOST_FRAMES]) {
    pprofile_id locations[MOST_FRAMES], stack;
    uint32_t count = 0;
    for (; count < MOST_FRAMES && frames[count]; count++) {
        pprofile_function function = {.name = pprofile_text_of(frames[count])};
        pprofile_line line = {0};
        check(pprofile_intern_function(data, &function, &line.function));
        check(pprofile_intern_location(data, &(pprofile_location){.lines = {&line, 1}}, &locations[count]));
    }
    check(pprofile_intern_stack(data, &(pprofile_stack){{locations, count}}, &stack));
    return stack;
}

static void add_sample(pprofile_data *data, pprofile_path profile, const measurement *measured) {
    pprofile_attribute thread = {.key = pprofile_text_of("thread.name"), .value = string(measured->thread)};
    pprofile_id attribute;
    check(pprofile_intern_attribute(data, &thread, &attribute));
    pprofile_sample sample = {.stack = intern_stack(data, measured->frames),
                              .attributes = {&attribute, 1},
                              .values = {&measured->nanoseconds, 1}};
    check(pprofile_append_sample(data, profile, &sample, NULL));
}

static bool is_of_thread(const pprofile_data *data, pprofile_path path, void *name) {
    pprofile_sample sample;
    pprofile_attribute thread;
    check(pprofile_get_sample(data, path, &sample));
    pprofile_id id = pprofile_find_attribute(data, sample.attributes, pprofile_text_of("thread.name"));
    check(pprofile_get_attribute(data, id, &thread));
    return thread.value.type == PPROFILE_STRING && equals(thread.value.as.text, name);
}

static int heaviest_first(const pprofile_data *data, pprofile_path left, pprofile_path right, void *context) {
    (void)context;
    pprofile_sample a, b;
    check(pprofile_get_sample(data, left, &a));
    check(pprofile_get_sample(data, right, &b));
    return (a.values.at[0] < b.values.at[0]) - (a.values.at[0] > b.values.at[0]);
}

static void rename_function(pprofile_data *data, const char *from, const char *to) {
    for (pprofile_id id = 1; id < pprofile_entry_count(data, PPROFILE_FUNCTIONS); id++) {
        pprofile_function function;
        check(pprofile_get_function(data, id, &function));
        if (!equals(function.name, from)) continue;
        function.system_name = function.name;
        function.name = pprofile_text_of(to);
        check(pprofile_set_function(data, id, &function));
    }
}

static bool write_out(const pprofile_data *data, pprofile_encoding encoding) {
    pprofile_buffer bytes;
    check(pprofile_marshal(data, encoding, PPROFILE_REVISION_1_10, &bytes));
    bool written = fwrite(bytes.at, 1, bytes.size, stdout) == bytes.size && fflush(stdout) == 0;
    if (!written) perror("filter_profile");
    pprofile_buffer_free(&bytes);
    return written;
}

int main(int argc, char **argv) {
    bool as_json = argc == 2 && strcmp(argv[1], "--json") == 0;
    if (argc > 1 && !as_json) {
        fputs("usage: filter_profile [--json]\n", stderr);
        return EXIT_FAILURE;
    }

    pprofile_data *all = pprofile_new(); /* if this is NULL, the first call that needs it says so */
    pprofile_path profile = add_profile(all);
    for (size_t i = 0; i < sizeof measurements / sizeof *measurements; i++) add_sample(all, profile, &measurements[i]);
    pprofile_mark_read_only(all);

    pprofile_data *filtered = pprofile_copy(all);
    check(pprofile_remove_if(filtered, profile, is_of_thread, "gc"));
    check(pprofile_sort(filtered, profile, heaviest_first, NULL));
    rename_function(filtered, "_Z5parsev", "parse");

    bool written = write_out(filtered, as_json ? PPROFILE_JSON : PPROFILE_PROTOBUF);
    fprintf(stderr, "Kept %" PRIu64 " of %" PRIu64 " samples.\n", pprofile_sample_count(filtered),
            pprofile_sample_count(all));
    pprofile_free(filtered);
    pprofile_free(all);
    return written ? EXIT_SUCCESS : EXIT_FAILURE;
}
