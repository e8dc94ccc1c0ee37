#include "cli/arguments.h"

#include <getopt.h>

#include "cli/flags.h"

static const char *const command_names[] = {"the daemon", "validate", "print-config", "components", "featuregate",
                                            "reference",  "convert",  "inspect",      "send",       "help",
                                            NULL};

/* Sets of commands. */
enum {
    PRINT = 1 << PC_PRINT_CONFIG,
    CONVERT = 1 << PC_CONVERT,
    INSPECT = 1 << PC_INSPECT,
    SEND = 1 << PC_SEND,
    READERS = CONVERT | INSPECT | SEND,
    CONFIGURED = ~(INSPECT | SEND),
    ALL = ~0,
};

static const struct {
    const char *name;
    int value, commands;
    char letter;
} flags[FLAG_COUNT] = {
    [CONFIG] = {"config", required_argument, CONFIGURED, 0},
    [SET] = {"set", required_argument, CONFIGURED | SEND, 0},
    [FEATURE_GATES] = {"feature-gates", required_argument, CONFIGURED, 0},
    [FORMAT] = {"format", required_argument, PRINT, 0},
    [MODE] = {"mode", required_argument, PRINT, 0},
    [VALIDATE] = {"validate", optional_argument, PRINT, 0},
    [FROM] = {"from", required_argument, READERS, 0},
    [FROM_REVISION] = {"from-revision", required_argument, READERS, 0},
    [MAX_BYTES] = {"max-bytes", required_argument, READERS, 0},
    [REVISION] = {"revision", required_argument, READERS, 0},
    [TO] = {"to", required_argument, CONVERT | SEND, 0},
    [OUTPUT] = {"output", required_argument, CONVERT, 'o'},
    [METRIC] = {"metric", required_argument, CONVERT, 0},
    [SERVICE] = {"service", required_argument, CONVERT | SEND, 0},
    [JSON] = {"json", no_argument, INSPECT, 0},
    [ENCODING] = {"encoding", required_argument, SEND, 0},
    [COMPRESSION] = {"compression", required_argument, SEND, 0},
    [HEADER] = {"header", required_argument, SEND, 0},
    [CA_FILE] = {"ca-file", required_argument, SEND, 0},
    [TIMEOUT] = {"timeout", required_argument, SEND, 0},
    [VERSION] = {"version", no_argument, ALL, 'v'},
    [HELP] = {"help", no_argument, ALL, 'h'},
};

/* Splitting argv. */

enum { WORD = 1, FIRST_FLAG = 256 }; /* what getopt returns */

static pc_status reject_flag(pc_reading *reading, const char *argument) {
    pc_names names = {0};
    for (flag f = 0; f < FLAG_COUNT; f++) pc_names_add(&names, flags[f].name);
    pc_str rest = pc_str_of(argument + strspn(argument, "-")), name = pc_str_cut(&rest, '=');
    if (optopt >= FIRST_FLAG) return pc_reject(reading, NULL, "--%.*s takes no value", PC_STR_ARG(name));
    return pc_reject_name(reading, NULL, "flag", name, &names);
}

/* Where the values of a flag are collected, if it may be repeated. */
static pc_texts *list_for(parsing *p, int found) {
    switch (found) {
    case WORD: return &p->words;
    case FIRST_FLAG + CONFIG: return &p->arguments->configs;
    case FIRST_FLAG + SET: return &p->arguments->settings;
    case FIRST_FLAG + FEATURE_GATES: return &p->arguments->gates;
    case FIRST_FLAG + HEADER: return &p->arguments->headers;
    default: return NULL;
    }
}

static pc_status take(parsing *p, int found, const char *as_written) {
    if (found == ':') return pc_reject(p->reading, NULL, "%s needs a value", as_written);
    if (found == '?') return reject_flag(p->reading, as_written);
    for (flag f = 0; f < FLAG_COUNT; f++) {
        if (found != FIRST_FLAG + (int)f && found != flags[f].letter) continue;
        if (p->values[f] &&
            (f == METRIC || f == SERVICE || f == OUTPUT || f == TO)) /* the last winning would lose data */
            return pc_reject(p->reading, NULL, "--%s can be given only once", flags[f].name);
        p->values[f] = optarg ? optarg : "";
    }
    pc_texts *list = list_for(p, found);
    if (list) list->at[list->count++] = optarg;
    return PC_OK;
}

static pc_status split(parsing *p, int argc, char **argv) {
    pc_arguments *a = p->arguments;
    pc_texts *lists[] = {&p->words, &a->configs, &a->settings, &a->gates, &a->headers};
    for (size_t i = 0; i < PC_COUNT(lists); i++) {
        lists[i]->at = PC_ARENA_NEW(&p->reading->arena, const char *, argc);
        if (!lists[i]->at) return pc_reject_nomem(p->reading);
    }
    struct option options[FLAG_COUNT + 1] = {0};
    for (flag f = 0; f < FLAG_COUNT; f++)
        options[f] = (struct option){flags[f].name, flags[f].value, NULL, FIRST_FLAG + f};
    for (int found; (found = getopt_long_only(argc, argv, "-:hvo:", options, NULL)) != -1;) {
        PC_TRY(take(p, found, argv[optind - 1]));
        if (p->values[HELP] || p->values[VERSION]) return PC_OK;
    }
    while (optind < argc) p->words.at[p->words.count++] = argv[optind++]; /* those after -- */
    return PC_OK;
}

/* The command. */

static pc_status parse_command(pc_reading *reading, const char *word, pc_command *out) {
    if (strcmp(word, "print-initial-config") == 0) word = "print-config";
    for (*out = PC_VALIDATE; command_names[*out]; ++*out)
        if (strcmp(word, command_names[*out]) == 0) return PC_OK;
    if (strpbrk(word, "./"))
        return pc_reject(reading, NULL, "unknown command \"%s\"; did you mean --config %s?", word, word);
    pc_names names = {0};
    pc_names_add_all(&names, command_names + PC_VALIDATE);
    return pc_reject_name(reading, NULL, "command", pc_str_of(word), &names);
}

static pc_status check_inputs(const pc_arguments *arguments, pc_reading *reading) {
    pc_texts inputs = arguments->inputs;
    bool reads_files = READERS & 1 << arguments->command;
    size_t most_words = arguments->command == PC_FEATURE_GATE ? 1 : 0;
    if (!reads_files && inputs.count > most_words)
        return pc_reject(reading, NULL, "unexpected argument \"%s\"; a configuration goes after --config",
                         inputs.at[most_words]);
    if (reads_files && inputs.count == 0)
        return pc_reject(reading, NULL, "%s needs a file to read, or - for standard input",
                         command_names[arguments->command]);
    if (arguments->command == PC_INSPECT && inputs.count > 1)
        return pc_reject(reading, NULL, "inspect takes one file; convert can put several into one");
    return PC_OK;
}

static pc_status reject_stranger(parsing *p, flag stranger) {
    pc_buf owners = {0};
    for (pc_command command = PC_RUN; command < PC_HELP; command++)
        if (flags[stranger].commands & 1 << command)
            pc_buf_printf(&owners, "%s%s", owners.size ? ", " : "", command_names[command]);
    pc_remark(&p->reading->mistakes, NULL, "%s has no --%s; that is among the flags of %s",
              command_names[p->arguments->command], flags[stranger].name, pc_buf_c_str(&owners));
    pc_buf_free(&owners);
    return PC_INVALID;
}

pc_status pc_arguments_parse(pc_arguments *arguments, pc_reading *reading, int argc, char **argv) {
    parsing p = {.arguments = arguments, .reading = reading};
    PC_TRY(split(&p, argc, argv));
    if (p.values[HELP] || p.values[VERSION]) {
        arguments->command = p.values[HELP] ? PC_HELP : PC_SHOW_VERSION;
        return PC_OK;
    }
    if (p.words.count) {
        PC_TRY(parse_command(reading, p.words.at[0], &arguments->command));
        arguments->inputs = (pc_texts){p.words.at + 1, p.words.count - 1};
    }
    if (arguments->command == PC_HELP) return PC_OK;
    for (flag f = 0; f < FLAG_COUNT; f++) {
        if (!p.values[f]) continue;
        if (!(flags[f].commands & 1 << arguments->command)) return reject_stranger(&p, f);
        if (!*p.values[f] && flags[f].value == required_argument && f != FEATURE_GATES && f != FORMAT)
            return pc_reject(reading, NULL, "--%s needs a value", flags[f].name);
    }
    PC_TRY(pc_flags_read_values(&p));
    return check_inputs(arguments, reading);
}
