/* extensions/bearertokenauth.c: lets in requests that bear one of some tokens, and sends the first of them. */
#include <ctype.h>
#include <time.h>

#include "base/log.h"
#include "base/table.h"
#include "net/secret.h"
#include "pipeline/watched_file.h"

typedef struct {
    bool enabled;
    uint32_t max_retries;
    pc_duration interval;
} retry_config;

typedef struct {
    const char *header, *scheme, *token, *filename;
    pc_texts tokens;
    retry_config retry_on_failure;
    bool wait_for_token_file;
} bearer_config;

/* Whole values of the header, scheme included. */
typedef struct {
    pc_buf first;
    PC_TABLE(pc_fingerprint) all;
} keyring;

typedef struct {
    pc_authenticator authenticator;
    const bearer_config *config;
    keyring keys;
    pc_watched_file file;
} bearer;

static pc_status read_scheme(pc_reading *reading, const pc_option *option, pc_node *node, void *field) {
    (void)option;
    return pc_read_text(reading, node, field);
}

/* It may be empty, unlike other text with a default. */
static const pc_option_type scheme_option = {"text", read_scheme};

static pc_status check_retry(void *config, const pc_check *check) {
    const retry_config *c = config;
    return c->enabled && !c->interval.ns ? pc_check_fail(check, "interval", "needs an interval above 0") : PC_OK;
}

static const pc_option retry_options[] = {
    {PC_FIELD(retry_config, enabled), .preset = "false", .doc = "Whether to start although the file is not there yet."},
    {PC_FIELD(retry_config, interval), .doc = "Time between looks for it."},
    {PC_FIELD(retry_config, max_retries), .preset = "0", .doc = "Looks before giving up; 0 is no limit."},
    {0},
};
static const pc_schema retry_schema = {retry_options, sizeof(retry_config), .check = check_retry};

static const pc_option bearer_options[] = {
    {PC_FIELD(bearer_config, header), .preset = "Authorization", .doc = "The header that carries the token."},
    {PC_FIELD_AS(bearer_config, scheme, &scheme_option), .preset = "Bearer",
     .doc = "Precedes the token; may be empty."},
    {PC_FIELD(bearer_config, token), .secret = true, .doc = "The token."},
    {PC_LIST(bearer_config, tokens), .secret = true, .doc = "Several: a server takes any, a client sends the first."},
    {PC_FIELD(bearer_config, filename), .doc = "A file with a token at the start of each line; read again on change."},
    {PC_SECTION(bearer_config, retry_on_failure, retry_schema)},
    {PC_FIELD(bearer_config, wait_for_token_file), .preset = "false",
     .doc = "Whether the start waits for the retries."},
    {0},
};

static void free_keyring(keyring *keys) {
    pc_buf_free(&keys->first);
    PC_TABLE_RELEASE(&keys->all);
}

static pc_status add_token(keyring *keys, const char *scheme, pc_str token, pc_error *err) {
    if (!token.size) return PC_OK;
    if (!pc_is_header_value(token)) return pc_fail(err, PC_INVALID, "a token holds a control character");
    pc_buf later = {0}, *value = keys->all.count ? &later : &keys->first;
    if (*scheme) pc_buf_printf(value, "%s ", scheme);
    pc_buf_add(value, token);
    pc_fingerprint print;
    bool is_added =
        *pc_buf_c_str(value) && pc_fingerprint_take(pc_buf_str(value), &print) && PC_TABLE_PUSH(&keys->all, print);
    pc_buf_free(&later);
    return is_added ? PC_OK : pc_fail_nomem(err);
}

/* The rest of a line is a comment. A line that starts with one holds no token, lest "#" or "###" be one. */
static pc_str token_of(pc_str line) {
    line = pc_str_trim(line);
    size_t size = 0, hashes = 0;
    for (; size < line.size && !isspace((unsigned char)line.at[size]); size++) hashes += line.at[size] == '#';
    return (pc_str){line.at, hashes == size ? 0 : size};
}

static pc_status add_lines(keyring *keys, const char *scheme, pc_str lines, pc_error *err) {
    while (lines.size) PC_TRY(add_token(keys, scheme, token_of(pc_str_cut(&lines, '\n')), err));
    return PC_OK;
}

static pc_status add_inline(keyring *keys, const bearer_config *c, pc_error *err) {
    PC_EACH (token, c->tokens) PC_TRY(add_token(keys, c->scheme, pc_str_trim(pc_str_of(*token)), err));
    PC_TRY(add_lines(keys, c->scheme, pc_str_of(c->token), err));
    return keys->all.count ? PC_OK : pc_fail(err, PC_INVALID, "the token is blank");
}

static pc_status vet_inline(const bearer_config *c, const pc_check *check) {
    keyring keys = {0};
    pc_error err;
    pc_status status = add_inline(&keys, c, &err);
    free_keyring(&keys);
    return status == PC_OK ? PC_OK : pc_check_fail(check, c->token ? "token" : "tokens", "%s", err.text);
}

static pc_status vet_file(pc_watched_file *file, pc_str content, pc_error *err) {
    (void)file;
    keyring keys = {0};
    pc_status status = add_lines(&keys, "", content, err);
    free_keyring(&keys);
    return status;
}

/* Which of several sources counts is as in the Collector. */
static void choose_source(bearer_config *c, const pc_check *check) {
    const pc_node *token = pc_check_node(check, "token");
    pc_str text = pc_str_trim(pc_str_of(c->token));
    if (c->filename && c->tokens.count) {
        pc_warn(check->reading, pc_check_node(check, "filename"), "has no effect beside tokens");
        c->filename = NULL;
    } else if (c->filename && c->token) {
        pc_warn(check->reading, token, "has no effect beside filename");
    } else if (text.size && memchr(text.at, ' ', text.size)) {
        pc_warn(check->reading, token, "only its first word counts; an entry of tokens may hold spaces");
    }
}

static pc_status check_config(void *config, const pc_check *check) {
    bearer_config *c = config;
    if (!pc_is_header_name(pc_str_of(c->header))) return pc_check_fail(check, "header", "is not a valid header name");
    if (!pc_is_header_value(pc_str_of(c->scheme))) return pc_check_fail(check, "scheme", "holds a control character");
    if (!c->token && !c->tokens.count && !c->filename)
        return pc_check_fail(check, NULL, "needs a token, tokens or a filename");
    if (c->token && c->tokens.count) return pc_check_fail(check, "tokens", "give either token or tokens, not both");
    if (c->retry_on_failure.enabled && !c->filename)
        return pc_check_fail(check, "retry_on_failure", "needs a filename");
    if (c->wait_for_token_file && !c->retry_on_failure.enabled)
        return pc_check_fail(check, "wait_for_token_file", "needs retry_on_failure.enabled");
    choose_source(c, check);
    if (!c->filename) return vet_inline(c, check);
    if (c->retry_on_failure.enabled && !c->wait_for_token_file) return PC_OK;
    return pc_watched_file_rehearse((pc_watched_file){.path = c->filename, .take = vet_file}, check, "filename");
}

static pc_status take_file(pc_watched_file *file, pc_str content, pc_error *err) {
    bearer *self = PC_CONTAINER_OF(file, bearer, file);
    keyring fresh = {0};
    pc_status status = add_lines(&fresh, self->config->scheme, content, err);
    free_keyring(status == PC_OK ? &self->keys : &fresh);
    if (status == PC_OK) self->keys = fresh;
    return status;
}

static pc_status judge(const bearer *self, pc_str credentials, pc_error *err) {
    if (!credentials.size)
        return pc_fail(err, PC_INVALID, "missing or empty authorization header: %s", self->config->header);
    pc_fingerprint given;
    if (!pc_fingerprint_take(credentials, &given)) return pc_fail_nomem(err);
    bool is_known = false;
    PC_EACH (known, self->keys.all) is_known |= pc_fingerprint_equal(known, &given);
    return is_known ? PC_OK
                    : pc_fail(err, PC_INVALID, "provided authorization does not match expected scheme or token");
}

static void check_request(pc_authenticator *authenticator, pc_auth_check *check) {
    pc_error why = {0};
    pc_status status = judge(PC_CONTAINER_OF(authenticator, bearer, authenticator), check->credentials, &why);
    check->decided(check, status, &why, (pc_headers){0});
}

static const char *credentials(pc_authenticator *authenticator) {
    return PC_CONTAINER_OF(authenticator, bearer, authenticator)->keys.first.at;
}

/* Holds up the start, as it is asked to. A signal cuts the sleep short. */
static pc_status wait_for_file(pc_watched_file *file, pc_error *err) {
    const uint64_t second_ns = 1000000000, interval_ns = file->retry_interval.ns;
    struct timespec interval = {(time_t)(interval_ns / second_ns), (long)(interval_ns % second_ns)};
    for (uint32_t retries = 0; !file->max_retries || retries < file->max_retries; retries++) {
        if (nanosleep(&interval, NULL) != 0) return pc_wrap(err, PC_IO, "interrupted while waiting");
        if (pc_watched_file_load(file, err) == PC_OK) return PC_OK;
    }
    return pc_wrap(err, PC_IO, "after %u retries", file->max_retries);
}

static pc_status start_file(bearer *self, const pc_stage *stage, pc_error *err) {
    const retry_config *retry = &self->config->retry_on_failure;
    self->file = (pc_watched_file){stage, self->config->filename, take_file, .retry_interval = retry->interval,
                                   .max_retries = retry->max_retries};
    pc_status status = pc_watched_file_load(&self->file, err);
    if (status != PC_OK) {
        if (!retry->enabled) return status;
        pc_log(PC_LOG_WARN, stage->id, "Waiting for a token: %s", err->text);
        if (self->config->wait_for_token_file) PC_TRY(wait_for_file(&self->file, err));
    }
    return pc_watched_file_follow(&self->file, err);
}

static pc_status bearer_start(pc_stage *stage, pc_error *err) {
    bearer *self = stage->state;
    const bearer_config *config = self->config = stage->config;
    self->authenticator =
        (pc_authenticator){.header = config->header, .check = check_request, .credentials = credentials};
    return config->filename ? start_file(self, stage, err) : add_inline(&self->keys, config, err);
}

static pc_authenticator *bearer_authenticator(pc_stage *stage) {
    return &((bearer *)stage->state)->authenticator;
}

static bool bearer_drain(pc_stage *stage) {
    return pc_watched_file_drain(&((bearer *)stage->state)->file);
}

static void bearer_stop(pc_stage *stage) {
    bearer *self = stage->state;
    pc_watched_file_close(&self->file);
    free_keyring(&self->keys);
}

const pc_component pc_bearertokenauth_extension = {
    .role = PC_EXTENSION,
    .name = "bearertokenauth",
    .doc = "Checks a token on requests that come in, and sets it on those that go out.",
    .schema = {bearer_options, sizeof(bearer_config), .check = check_config},
    .state_size = sizeof(bearer),
    .authenticator = bearer_authenticator,
    .start = bearer_start,
    .drain = bearer_drain,
    .stop = bearer_stop,
};
