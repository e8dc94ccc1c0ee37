/* extensions/basicauth/basicauth.c: HTTP Basic authentication, for servers from an htpasswd file, or for clients. */
#include "base/digits.h"
#include "extensions/basicauth/doorman.h"
#include "pipeline/watched_file.h"

typedef struct {
    const char *file, *entries;
    bool is_given;
} server_config;

typedef struct {
    const char *username, *username_file, *password, *password_file;
    bool is_given;
} client_config;

typedef struct {
    server_config htpasswd;
    client_config client_auth;
} basic_config;

typedef struct {
    pc_authenticator authenticator;
    pc_watched_file htpasswd, username, password;
    pc_doorman doorman;
    pc_buf header_value;
} basic;

static pc_status check_server(void *config, const pc_check *check) {
    server_config *c = config;
    c->is_given = true;
    if (!c->file && !c->entries) return pc_check_fail(check, NULL, "needs a file or inline entries");
    return pc_watched_file_rehearse((pc_watched_file){.path = c->file, .may_be_empty = true}, check, "file");
}

static pc_status vet_username(pc_watched_file *file, pc_str name, pc_error *err) {
    (void)file;
    bool has_colon = name.size && memchr(name.at, ':', name.size);
    return has_colon ? pc_fail(err, PC_INVALID, "a username must not hold a colon") : PC_OK;
}

static pc_status check_client(void *config, const pc_check *check) {
    client_config *c = config;
    c->is_given = true;
    pc_error err;
    if (!c->username_file && vet_username(NULL, pc_str_of(c->username), &err) != PC_OK)
        return pc_check_fail(check, "username", "%s", err.text);
    PC_TRY(pc_watched_file_rehearse((pc_watched_file){.path = c->username_file, .take = vet_username}, check,
                                    "username_file"));
    return pc_watched_file_rehearse((pc_watched_file){.path = c->password_file}, check, "password_file");
}

static pc_status check_config(void *config, const pc_check *check) {
    const basic_config *c = config;
    if (c->htpasswd.is_given != c->client_auth.is_given) return PC_OK;
    return pc_check_fail(check, NULL, "needs either htpasswd, for servers, or client_auth, for clients");
}

#define NO_SECRET_PROVIDER PC_UNSUPPORTED("secret_provider"), .doc = "no extension provides secrets; mount a file"

static const pc_option server_options[] = {
    {PC_FIELD(server_config, file), .doc = "An htpasswd file; read again on change."},
    {.key = "inline",
     .offset = offsetof(server_config, entries),
     .type = &pc_text_option,
     .secret = true,
     .doc = "Lines of such a file. They override the file's."},
    {NO_SECRET_PROVIDER},
    {0},
};
static const pc_schema server_schema = {server_options, sizeof(server_config), .check = check_server};

static const pc_option client_options[] = {
    {PC_FIELD(client_config, username), .doc = "The name to send."},
    {PC_FIELD(client_config, username_file), .doc = "A file that holds it instead; read again on change."},
    {PC_FIELD(client_config, password), .secret = true, .doc = "The password to send."},
    {PC_FIELD(client_config, password_file), .doc = "A file that holds it instead; read again on change."},
    {NO_SECRET_PROVIDER},
    {0},
};
static const pc_schema client_schema = {client_options, sizeof(client_config), .check = check_client};

static const pc_option basic_options[] = {
    {PC_SECTION(basic_config, htpasswd, server_schema), .presence = PC_IF_NOT_NULL},
    {PC_SECTION(basic_config, client_auth, client_schema), .presence = PC_IF_NOT_NULL},
    {0},
};

static pc_status take_htpasswd(pc_watched_file *file, pc_str content, pc_error *err) {
    const pc_stage *stage = file->stage;
    pc_str entries = pc_str_of(((const basic_config *)stage->config)->htpasswd.entries);
    pc_users fresh = {0}, *current = &((basic *)stage->state)->doorman.users;
    pc_status status = pc_users_add(&fresh, content, stage->id, file->path, err);
    if (status == PC_OK) status = pc_users_add(&fresh, entries, stage->id, "htpasswd.inline", err);
    if (status == PC_OK) pc_users_inherit(&fresh, current);
    pc_users_free(status == PC_OK ? current : &fresh);
    if (status == PC_OK) *current = fresh;
    return status;
}

static void check_request(pc_authenticator *authenticator, pc_auth_check *check) {
    pc_doorman_check(&PC_CONTAINER_OF(authenticator, basic, authenticator)->doorman, check);
}

static pc_status start_server(basic *self, const pc_stage *stage, const server_config *config, pc_error *err) {
    self->authenticator.check = check_request;
    self->authenticator.challenge = "Basic realm=\"profcol\", charset=\"UTF-8\"";
    self->htpasswd = (pc_watched_file){stage, config->file, take_htpasswd, .may_be_empty = true};
    PC_TRY(config->file ? pc_watched_file_load(&self->htpasswd, err) : take_htpasswd(&self->htpasswd, PC_STR(""), err));
    PC_TRY(pc_doorman_start(&self->doorman, stage->loop, err));
    return pc_watched_file_follow(&self->htpasswd, err);
}

static pc_str text_of(const pc_watched_file *file, const char *otherwise) {
    return file->path ? pc_str_trim(pc_buf_str(&file->taken)) : pc_str_of(otherwise);
}

/* Makes the header's value, with `content` for what `changed` holds. */
static pc_status take_login(pc_watched_file *changed, pc_str content, pc_error *err) {
    basic *self = changed->stage->state;
    const client_config *config = &((const basic_config *)changed->stage->config)->client_auth;
    pc_str username = text_of(&self->username, config->username), password = text_of(&self->password, config->password);
    if (changed->path) *(changed == &self->username ? &username : &password) = pc_str_trim(content);
    PC_TRY(vet_username(changed, username, err));

    pc_buf pair = {0}, value = {0};
    pc_buf_add(&pair, username);
    pc_buf_add_char(&pair, ':');
    pc_buf_add(&pair, password);
    pc_buf_add(&value, PC_STR("Basic "));
    pc_buf_add_base64(&value, pc_buf_str(&pair));
    bool is_made = *pc_buf_c_str(&value) && !pair.failed;
    pc_buf_free(&pair);
    pc_buf_free(is_made ? &self->header_value : &value);
    if (is_made) self->header_value = value;
    return is_made ? PC_OK : pc_fail_nomem(err);
}

static const char *credentials(pc_authenticator *authenticator) {
    return PC_CONTAINER_OF(authenticator, basic, authenticator)->header_value.at;
}

static pc_status start_client(basic *self, const pc_stage *stage, const client_config *config, pc_error *err) {
    self->authenticator.credentials = credentials;
    self->username = (pc_watched_file){.stage = stage, .path = config->username_file, .take = take_login};
    self->password = (pc_watched_file){.stage = stage, .path = config->password_file, .take = take_login};
    if (!config->username_file && !config->password_file) return take_login(&self->username, PC_STR(""), err);
    PC_TRY(pc_watched_file_load(&self->username, err));
    PC_TRY(pc_watched_file_load(&self->password, err));
    PC_TRY(pc_watched_file_follow(&self->username, err));
    return pc_watched_file_follow(&self->password, err);
}

static pc_status basic_start(pc_stage *stage, pc_error *err) {
    basic *self = stage->state;
    const basic_config *config = stage->config;
    self->authenticator.header = "Authorization";
    return config->htpasswd.is_given ? start_server(self, stage, &config->htpasswd, err)
                                     : start_client(self, stage, &config->client_auth, err);
}

static pc_authenticator *basic_authenticator(pc_stage *stage) {
    return &((basic *)stage->state)->authenticator;
}

static bool basic_drain(pc_stage *stage) {
    basic *self = stage->state;
    return pc_doorman_is_idle(&self->doorman) && pc_watched_file_drain(&self->htpasswd) &&
           pc_watched_file_drain(&self->username) && pc_watched_file_drain(&self->password);
}

static void basic_stop(pc_stage *stage) {
    basic *self = stage->state;
    pc_watched_file_close(&self->htpasswd);
    pc_watched_file_close(&self->username);
    pc_watched_file_close(&self->password);
    pc_doorman_stop(&self->doorman);
    pc_buf_free(&self->header_value);
}

const pc_component pc_basicauth_extension = {
    .role = PC_EXTENSION,
    .name = "basicauth",
    .doc = "Checks a name and a password on requests that come in, or sets them on those that go out.",
    .schema = {basic_options, sizeof(basic_config), .check = check_config},
    .state_size = sizeof(basic),
    .authenticator = basic_authenticator,
    .start = basic_start,
    .drain = basic_drain,
    .stop = basic_stop,
};
