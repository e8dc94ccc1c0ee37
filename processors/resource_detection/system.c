/* The `system` detector: the host and its operating system. */
#include "processors/resource_detection/detectors.h"

#include <sys/utsname.h>

#include "base/digits.h"
#include "base/file.h"
#include "base/log.h"
#include "base/memory.h"

typedef enum {
    HOST_NAME,
    HOST_ID,
    HOST_ARCH,
    HOST_IP,
    HOST_MAC,
    HOST_INTERFACE,
    CPU_VENDOR,
    CPU_FAMILY,
    CPU_MODEL,
    CPU_MODEL_NAME,
    CPU_STEPPING,
    CPU_CACHE,
    OS_TYPE,
    OS_NAME,
    OS_VERSION,
    OS_DESCRIPTION,
    OS_BUILD,
    OS_BUILD_AS_IT_WAS,
    ATTRIBUTE_COUNT,
} attribute;

_Static_assert((int)ATTRIBUTE_COUNT == PC_SYSTEM_ATTRIBUTE_COUNT, "each has a switch");

static const pc_option on_options[] = {{PC_FIELD(pc_switch, enabled), .preset = "true", .doc = "Whether to add it."},
                                       {0}};
static const pc_option off_options[] = {{PC_FIELD(pc_switch, enabled), .preset = "false", .doc = "Whether to add it."},
                                        {0}};
static const pc_schema on = {.options = on_options, .name = "on_by_default"};
static const pc_schema off = {.options = off_options, .name = "off_by_default"};

#define ATTRIBUTE(index, name, at_first, text)                                                                         \
    [index] = {.key = (name),                                                                                          \
               .offset = (index) * sizeof(pc_switch),                                                                  \
               .type = &pc_section_option,                                                                             \
               .schema = &(at_first),                                                                                  \
               .doc = (text)}

static const pc_option attributes[ATTRIBUTE_COUNT + 1] = {
    ATTRIBUTE(HOST_NAME, "host.name", on, "From `hostname_sources`."),
    ATTRIBUTE(HOST_ID, "host.id", off, "The `machine-id`."),
    ATTRIBUTE(HOST_ARCH, "host.arch", off, "Such as `amd64` or `arm64`."),
    ATTRIBUTE(HOST_IP, "host.ip", off, "A list, of the interfaces that are up, but for the loopback."),
    ATTRIBUTE(HOST_MAC, "host.mac", off, "Likewise."),
    ATTRIBUTE(HOST_INTERFACE, "host.interface", off, "Their names."),
    ATTRIBUTE(CPU_VENDOR, "host.cpu.vendor.id", off, "Of the first processor in `/proc/cpuinfo`."),
    ATTRIBUTE(CPU_FAMILY, "host.cpu.family", off, "Likewise."),
    ATTRIBUTE(CPU_MODEL, "host.cpu.model.id", off, "Likewise."),
    ATTRIBUTE(CPU_MODEL_NAME, "host.cpu.model.name", off, "Likewise."),
    ATTRIBUTE(CPU_STEPPING, "host.cpu.stepping", off, "Likewise."),
    ATTRIBUTE(CPU_CACHE, "host.cpu.cache.l2.size", off, "Its `cache size` there, in KiB."),
    ATTRIBUTE(OS_TYPE, "os.type", on, "`linux`."),
    ATTRIBUTE(OS_NAME, "os.name", off, "`NAME` in `os-release`."),
    ATTRIBUTE(OS_VERSION, "os.version", off, "Its `VERSION_ID`."),
    ATTRIBUTE(OS_DESCRIPTION, "os.description", off, "Its `PRETTY_NAME`, and the kernel's name and version."),
    ATTRIBUTE(OS_BUILD, "os.build_id", off, "Its `BUILD_ID`, or else the kernel's release."),
    ATTRIBUTE(OS_BUILD_AS_IT_WAS, "os.build.id", off, "The same under its old key."),
};

static const pc_schema attributes_schema = {.options = attributes};

static const pc_option options[] = {
    {PC_LIST_AS(pc_system_config, hostname_sources, &pc_choice_option),
     .choices = PC_NAMES("dns", "os", "cname", "lookup"), .preset = "[dns, os]",
     .doc = "The first that has a name gives `host.name`."},
    {PC_SECTION(pc_system_config, resource_attributes, attributes_schema), .doc = "What to add."},
    {0},
};

static pc_status check(void *settings, const pc_check *check) {
    (void)check;
    static pc_name_source usual[] = {PC_NAME_FROM_DNS, PC_NAME_FROM_OS};
    pc_system_config *config = settings;
    if (config->hostname_sources.count == 0) config->hostname_sources = (pc_name_sources){usual, PC_COUNT(usual)};
    return PC_OK;
}

const pc_schema pc_system_schema = {.options = options, .check = check};

typedef struct {
    pc_facts *facts;
    struct utsname kernel;
    pc_buf file, text;
} survey;

/* The first of the two files that has content, or nothing. It lasts until the next is read. */
static pc_str read_either(survey *s, const char *path, const char *other_path) {
    pc_error unreadable;
    s->file.size = 0;
    if (pc_file_read(path, 16 * PC_MIB, &s->file, &unreadable) != PC_OK) s->file.size = 0;
    return s->file.size || !other_path ? pc_buf_str(&s->file) : read_either(s, other_path, NULL);
}

static pc_str find_setting(pc_str lines, const char *name, char separator) {
    while (lines.size) {
        pc_str line = pc_str_cut(&lines, '\n');
        if (pc_str_equal(pc_str_trim(pc_str_cut(&line, separator)), pc_str_of(name))) return pc_str_trim(line);
    }
    return (pc_str){0};
}

static pc_str of_cpu(survey *s, const char *name) {
    return find_setting(read_either(s, "/proc/cpuinfo", NULL), name, ':');
}

static pc_str of_release(survey *s, const char *name) {
    pc_str value = find_setting(read_either(s, "/etc/os-release", "/usr/lib/os-release"), name, '=');
    bool is_quoted =
        value.size >= 2 && (*value.at == '"' || *value.at == '\'') && value.at[value.size - 1] == *value.at;
    return is_quoted ? (pc_str){value.at + 1, value.size - 2} : value;
}

static pc_str architecture(const char *machine) {
    static const char *const names[][2] = {
        {"x86_64", "amd64"}, {"aarch64", "arm64"}, {"arm*", "arm32"}, {"i*86", "x86"}, {"ppc64*", "ppc64"}};
    for (size_t i = 0; i < PC_COUNT(names); i++)
        if (pc_str_fits_wildcard(pc_str_of(machine), pc_str_of(names[i][0]))) return pc_str_of(names[i][1]);
    return pc_str_of(machine);
}

static pc_str description(survey *s) {
    const struct utsname *k = &s->kernel;
    pc_str release = of_release(s, "PRETTY_NAME");
    pc_buf_add(&s->text, release.size ? release : PC_STR("Linux"));
    pc_buf_printf(&s->text, " (%s %s %s %s %s)", k->sysname, k->nodename, k->release, k->version, k->machine);
    return pc_buf_str(&s->text);
}

static pc_str build_id(survey *s) {
    pc_str id = of_release(s, "BUILD_ID");
    return id.size ? id : pc_str_of(s->kernel.release);
}

/* Empty if this system does not say. */
static pc_str text_of(survey *s, attribute wanted) {
    switch (wanted) {
    case HOST_ID: return pc_str_trim(read_either(s, "/etc/machine-id", "/var/lib/dbus/machine-id"));
    case HOST_ARCH: return architecture(s->kernel.machine);
    case CPU_VENDOR: return of_cpu(s, "vendor_id");
    case CPU_FAMILY: return of_cpu(s, "cpu family");
    case CPU_MODEL: return of_cpu(s, "model");
    case CPU_MODEL_NAME: return of_cpu(s, "model name");
    case CPU_STEPPING: return of_cpu(s, "stepping");
    case CPU_CACHE: return of_cpu(s, "cache size");
    case OS_NAME: return of_release(s, "NAME");
    case OS_VERSION: return of_release(s, "VERSION_ID");
    case OS_DESCRIPTION: return description(s);
    case OS_BUILD:
    case OS_BUILD_AS_IT_WAS: return build_id(s);
    default: return PC_STR("linux");
    }
}

static pc_value leading_number(pc_str text) {
    return (pc_value){.type = PC_VALUE_INT, .integer = (int64_t)pc_integer_parse(pc_str_cut(&text, ' ')).magnitude};
}

static pc_status detect(survey *s, attribute wanted, pc_error *err) {
    pc_str key = pc_str_of(attributes[wanted].key);
    if (wanted == HOST_IP) return pc_detect_interfaces(PC_IP_ADDRESSES, key, s->facts, err);
    if (wanted == HOST_MAC) return pc_detect_interfaces(PC_MAC_ADDRESSES, key, s->facts, err);
    if (wanted == HOST_INTERFACE) return pc_detect_interfaces(PC_INTERFACE_NAMES, key, s->facts, err);
    pc_str text = text_of(s, wanted);
    if (s->file.failed || s->text.failed) return pc_fail_nomem(err);
    if (text.size == 0)
        pc_log(PC_LOG_WARN, s->facts->stage_id, "%s is left out, as this system does not say", key.at);
    else if (wanted == CPU_CACHE)
        pc_facts_add(s->facts, key, leading_number(text));
    else
        pc_facts_add_text(s->facts, key, text);
    return PC_OK;
}

pc_status pc_detect_system(const pc_system_config *config, uint64_t deadline_ns, pc_facts *facts, pc_error *err) {
    const pc_switch *switches = config->resource_attributes;
    if (switches[HOST_NAME].enabled) PC_TRY(pc_detect_host_name(config->hostname_sources, deadline_ns, facts, err));
    survey s = {.facts = facts};
    pc_status status = uname(&s.kernel) == 0 ? PC_OK : pc_fail_errno(err, "cannot get the kernel's name");
    for (attribute each = HOST_NAME + 1; each < ATTRIBUTE_COUNT && status == PC_OK; each++)
        if (switches[each].enabled) status = detect(&s, each, err);
    pc_buf_free(&s.text);
    pc_buf_free(&s.file);
    return status;
}
