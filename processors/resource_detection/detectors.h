/* processors/resource_detection/detectors.h: what finds out about this process and its host.
 * Threads: any, and they may block. */
#pragma once

#include "base/table.h"
#include "config/option.h"
#include "pprofile/value.h"

/* What detectors have found. When memory runs out, `failed` stays set. A zeroed one is empty. */
typedef struct {
    const char *stage_id; /* for the log */
    PC_TABLE(pc_pair) attributes;
    pc_arena arena;
    bool failed;
} pc_facts;

/* These copy what they add. The first value of a key stays, and text is made valid UTF-8. */
void pc_facts_add(pc_facts *facts, pc_str key, pc_value value);
void pc_facts_add_text(pc_facts *facts, pc_str key, pc_str text);
pc_str pc_facts_keep_text(pc_facts *facts, pc_str text); /* for the items of a value */
void pc_facts_free(pc_facts *facts);

/* env.c */

typedef struct {
    pc_texts included, excluded;
} pc_env_filter;

typedef struct {
    pc_env_filter attributes;
} pc_env_config;

extern const pc_schema pc_env_schema;
pc_status pc_detect_env(const pc_env_config *config, pc_facts *facts, pc_error *err);

/* host_name.c */

typedef enum { PC_NAME_FROM_DNS, PC_NAME_FROM_OS, PC_NAME_FROM_CNAME, PC_NAME_FROM_LOOKUP } pc_name_source;

typedef struct {
    pc_name_source *at;
    size_t count;
} pc_name_sources;

#define PC_NEVER UINT64_MAX

/* Adds `host.name` from the first source that has one, or fails with PC_RETRY. The resolver is waited for until
 * `deadline_ns` on the clock of uv_hrtime. */
pc_status pc_detect_host_name(pc_name_sources sources, uint64_t deadline_ns, pc_facts *facts, pc_error *err);

/* system.c */

enum { PC_SYSTEM_ATTRIBUTE_COUNT = 18 };

typedef struct {
    bool enabled;
} pc_switch;

typedef struct {
    pc_name_sources hostname_sources;
    pc_switch resource_attributes[PC_SYSTEM_ATTRIBUTE_COUNT];
} pc_system_config;

extern const pc_schema pc_system_schema;
pc_status pc_detect_system(const pc_system_config *config, uint64_t deadline_ns, pc_facts *facts, pc_error *err);

/* interfaces.c: adds a list, of the interfaces that are up, but for the loopback. */

typedef enum { PC_INTERFACE_NAMES, PC_IP_ADDRESSES, PC_MAC_ADDRESSES } pc_interface_detail;

pc_status pc_detect_interfaces(pc_interface_detail detail, pc_str key, pc_facts *facts, pc_error *err);
