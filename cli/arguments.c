#include "cli/arguments.h"

#include <getopt.h>

const char pc_usage[] =
    "profcol collects, edits and forwards OpenTelemetry profiles.\n"
    "\n"
    "Usage:\n"
    "  profcol [FLAGS]               run; without --config, print what arrives on ports 4317 and 4318\n"
    "  profcol validate [FLAGS]      check a configuration, and start nothing\n"
    "  profcol print-config [FLAGS]  print a configuration with its defaults filled in\n"
    "  profcol components            list the receivers, processors and exporters\n"
    "  profcol reference             describe every configuration key, as Markdown\n"
    "\n"
    "Flags:\n"
    "  --config URI          a path, file:PATH, env:NAME or yaml:TEXT; later ones are laid over earlier ones\n"
    "  --set KEY=VALUE       set one value after every --config, such as exporters.debug.verbosity=detailed\n"
    "  --feature-gates LIST  accepted for the Collector's sake; none is needed\n"
    "  -v, --version         print the version\n"
    "  -h, --help            print this\n"
    "\n"
    "Flags of print-config:\n"
    "  --format yaml|json\n"
    "  --mode redacted|unredacted\n"
    "  --validate=false      print it even if it has mistakes\n";

enum { CONFIG = 256, SET, FEATURE_GATES, FORMAT, MODE, VALIDATE };

static const struct option flags[] = {
    {"config", required_argument, NULL, CONFIG},
    {"set", required_argument, NULL, SET},
    {"feature-gates", required_argument, NULL, FEATURE_GATES},
    {"format", required_argument, NULL, FORMAT},
    {"mode", required_argument, NULL, MODE},
    {"validate", optional_argument, NULL, VALIDATE},
    {"version", no_argument, NULL, 'v'},
    {"help", no_argument, NULL, 'h'},
    {0},
};

static pc_status parse_command(pc_reading *reading, const char *word, pc_command *out) {
    pc_names names = {{"validate", "print-config", "components", "reference", "help"}, 5}; /* as in the enum */
    if (strcmp(word, "print-initial-config") == 0) word = "print-config";
    for (size_t i = 0; i < names.count; i++) {
        *out = (pc_command)(PC_VALIDATE + i);
        if (strcmp(word, names.at[i]) == 0) return PC_OK;
    }
    if (strpbrk(word, "./"))
        return pc_reject(reading, NULL, "unknown command \"%s\"; did you mean --config %s?", word, word);
    return pc_reject_name(reading, NULL, "command", pc_str_of(word), &names);
}

static pc_status parse_either(pc_reading *reading, const char *value, const char *usual, const char *other,
                              bool *is_other) {
    *is_other = strcmp(value, other) == 0;
    if (*is_other || strcmp(value, usual) == 0) return PC_OK;
    return pc_reject_name(reading, NULL, "value", pc_str_of(value), &(pc_names){{usual, other}, 2});
}

static pc_status reject_flag(pc_reading *reading, const char *argument) {
    pc_names names = {0};
    for (const struct option *flag = flags; flag->name; flag++) pc_names_add(&names, flag->name);
    pc_str name = pc_str_of(argument + strspn(argument, "-"));
    return pc_reject_name(reading, NULL, "flag", pc_str_cut(&name, '='), &names);
}

static pc_status take_flag(pc_arguments *arguments, pc_reading *reading, int flag, const char *as_written) {
    switch (flag) {
    case CONFIG: arguments->configs.at[arguments->configs.count++] = optarg; return PC_OK;
    case SET: arguments->settings.at[arguments->settings.count++] = optarg; return PC_OK;
    case FEATURE_GATES: return PC_OK;
    case FORMAT: return parse_either(reading, optarg, "yaml", "json", &arguments->as_json);
    case MODE: return parse_either(reading, optarg, "redacted", "unredacted", &arguments->unredacted);
    case VALIDATE:
        return parse_either(reading, optarg ? optarg : "true", "true", "false", &arguments->skips_validation);
    case ':': return pc_reject(reading, NULL, "%s needs a value", as_written);
    default: return reject_flag(reading, as_written);
    }
}

pc_status pc_arguments_parse(pc_arguments *arguments, pc_reading *reading, int argc, char **argv) {
    arguments->configs.at = PC_ARENA_NEW(&reading->arena, const char *, argc);
    arguments->settings.at = PC_ARENA_NEW(&reading->arena, const char *, argc);
    if (!arguments->configs.at || !arguments->settings.at) return pc_reject_nomem(reading);
    bool has_print_flag = false;
    for (int flag; (flag = getopt_long_only(argc, argv, ":hv", flags, NULL)) != -1;) {
        if (flag == 'h' || flag == 'v') {
            arguments->command = flag == 'h' ? PC_HELP : PC_SHOW_VERSION;
            return PC_OK;
        }
        PC_TRY(take_flag(arguments, reading, flag, argv[optind - 1]));
        has_print_flag |= flag >= FORMAT;
    }
    if (optind < argc) PC_TRY(parse_command(reading, argv[optind++], &arguments->command));
    if (optind < argc && arguments->command != PC_HELP)
        return pc_reject(reading, NULL, "unexpected argument \"%s\"; a configuration goes after --config",
                         argv[optind]);
    if (has_print_flag && arguments->command != PC_PRINT_CONFIG)
        return pc_reject(reading, NULL, "--format, --mode and --validate are flags of print-config");
    return PC_OK;
}
