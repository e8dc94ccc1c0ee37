/* pprofile/keys.h: the keys of attributes that profcol gives a meaning. Most stand for fields of other formats. */
#pragma once

/* On a resource. */
#define PC_KEY_SERVICE_NAME "service.name"
#define PC_KEY_SERVICE_INSTANCE "service.instance.id"
#define PC_KEY_EXECUTABLE_NAME "process.executable.name"

/* On a scope. */
#define PC_KEYS_OF_PPROF_SCOPES "pprof.scope."
#define PC_KEY_DEFAULT_SAMPLE_TYPE "pprof.scope.default_sample_type"
#define PC_KEY_SAMPLE_TYPE_ORDER "pprof.scope.sample_type_order" /* each profile's place in the file */

/* On a profile. */
#define PC_KEY_TEMPORALITY "profcol.aggregation_temporality"
#define PC_KEY_PROFILE_NAME "profcol.profile.name" /* `mutex` or `block` */
#define PC_KEY_COMMENTS "pprof.profile.comment"
#define PC_KEY_DROP_FRAMES "pprof.profile.drop_frames"
#define PC_KEY_KEEP_FRAMES "pprof.profile.keep_frames"
#define PC_KEY_DOC_URL "pprof.profile.doc_url"
#define PC_KEY_MAIN_BINARY "profcol.main_binary" /* the file of pprof's first mapping */
#define PC_KEY_MAIN_BUILD_ID PC_KEY_MAIN_BINARY ".build_id"
#define PC_KEY_RECORDED "profcol.recorded_ns" /* only in a merge by labels: the sum of durations */

/* On a sample. */
#define PC_KEY_STACK_ID "profcol.stacktrace_id"
#define PC_KEY_THREAD_NAME "thread.name"
#define PC_KEY_THREAD_ID "thread.id"
#define PC_KEY_THREAD_STATE "thread.state"
#define PC_KEY_SPAN_NAME "span_name"         /* as Pyroscope's SDKs label it */
#define PC_KEY_CLASS "profcol.object.class"  /* of what was allocated or locked */
#define PC_KEY_LOCK_KIND "profcol.lock.kind" /* `monitor`, `park` or `native` */

/* On a location. */
#define PC_KEY_FRAME_TYPE "profile.frame.type"
#define PC_KEY_FRAME_MODE "profcol.frame.mode" /* of `jvm`: `interpreted` or `c1`; of `native`: `cpp` */
#define PC_KEY_IS_FOLDED "pprof.location.is_folded"

/* On a mapping. */
#define PC_KEY_BUILD_ID "process.executable.build_id.gnu"
#define PC_KEY_GO_BUILD_ID "process.executable.build_id.go"
#define PC_KEY_HASH_BUILD_ID "process.executable.build_id.htlhash"
#define PC_KEY_BUILD_ID_KIND "profcol.build_id_kind"
#define PC_KEY_HAS_FUNCTIONS "pprof.mapping.has_functions"
#define PC_KEY_HAS_FILENAMES "pprof.mapping.has_filenames"
#define PC_KEY_HAS_LINE_NUMBERS "pprof.mapping.has_line_numbers"
#define PC_KEY_HAS_INLINE_FRAMES "pprof.mapping.has_inline_frames"
