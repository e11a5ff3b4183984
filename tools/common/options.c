#include "options.h"

#include "output.h"

#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { DEVICES = 1000, STRATEGY, CONTEXTS, DEVICE_MEMORY, JSON, HELP, VERSION };

static const struct {
    struct option option;
    const char *usage, *help;
} shared[] = {
    {{"devices", required_argument, NULL, DEVICES},
     "--devices LIST",
     "gpu, cpu, all, or a list like 0.0,0.1"},
    {{"strategy", required_argument, NULL, STRATEGY}, "--strategy NAME", "auto, fine, coarse or copy"},
    {{"contexts", required_argument, NULL, CONTEXTS}, "--contexts MODE", "auto, shared or separate"},
    {{"device-memory", required_argument, NULL, DEVICE_MEMORY},
     "--device-memory SIZE",
     "the most to hold on one device, such as 512M"},
    {{"json", no_argument, NULL, JSON}, "--json", "print JSON"},
    {{"help", no_argument, NULL, HELP}, "--help", "print this help"},
    {{"version", no_argument, NULL, VERSION}, "--version", "print the version"},
};
enum { SHARED_COUNT = sizeof shared / sizeof *shared };

static const char *tool_name = "svmx";

__attribute__((format(printf, 1, 0))) static void complain(const char *format, va_list args) {
    fprintf(stderr, "%s: ", tool_name);
    vfprintf(stderr, format, args);
    fputc('\n', stderr);
}

_Noreturn static void point_to_help(void) {
    fprintf(stderr, "Try '%s --help'.\n", tool_name);
    exit(TOOL_EXIT_USAGE);
}

void tool_usage_error(const char *format, ...) {
    va_list args;
    va_start(args, format);
    complain(format, args);
    va_end(args);
    point_to_help();
}

void tool_fail(const char *format, ...) {
    va_list args;
    va_start(args, format);
    complain(format, args);
    va_end(args);
    exit(TOOL_EXIT_FAILURE);
}

void tool_check(svmx_status status) {
    if (status != SVMX_OK)
        tool_fail("%s", svmx_error_message());
}

/* Returns the text after the digits, or NULL. strtoull alone would take a sign. */
static const char *read_digits(const char *text, uint64_t *value) {
    char *end;
    errno = 0;
    *value = strtoull(text, &end, 10);
    return isdigit((unsigned char)*text) && errno == 0 ? end : NULL;
}

uint64_t tool_parse_number(const char *name, const char *text, uint64_t least, uint64_t most) {
    uint64_t value;
    const char *end = read_digits(text, &value);
    if (!end || *end || value < least || value > most)
        tool_usage_error("%s takes a number from %" PRIu64 " to %" PRIu64 ", not '%s'", name, least, most,
                         text);
    return value;
}

size_t tool_parse_size(const char *name, const char *text) {
    static const char units[] = "KMGT";
    uint64_t value;
    unsigned shift = 0;
    const char *end = read_digits(text, &value);
    const char *unit = end && *end ? strchr(units, toupper((unsigned char)*end)) : NULL;
    if (unit) {
        shift = 10 * (unsigned)(unit - units + 1);
        end++;
    }
    if (!end || *end || value == 0 || value > (uint64_t)SIZE_MAX >> shift)
        tool_usage_error("%s takes a size such as 512M, not '%s'", name, text);
    return (size_t)(value << shift);
}

svmx_strategy tool_parse_strategy(const char *name, const char *text) {
    for (svmx_strategy strategy = SVMX_STRATEGY_AUTO; strategy <= SVMX_STRATEGY_COPY; strategy++)
        if (strcmp(text, svmx_strategy_name(strategy)) == 0)
            return strategy;
    tool_usage_error("%s takes auto, fine, coarse or copy, not '%s'", name, text);
}

static svmx_contexts parse_contexts(const char *text) {
    for (svmx_contexts mode = SVMX_CONTEXTS_AUTO; mode <= SVMX_CONTEXTS_SEPARATE; mode++)
        if (strcmp(text, tool_contexts_name(mode)) == 0)
            return mode;
    tool_usage_error("--contexts takes auto, shared or separate, not '%s'", text);
}

static bool replaced(const tool_command *command, const char *name) {
    for (const struct option *own = command->options; own && own->name; own++)
        if (strcmp(own->name, name) == 0)
            return true;
    return false;
}

static struct option *join_options(const tool_command *command) {
    size_t count = 0;
    while (command->options && command->options[count].name)
        count++;
    struct option *all = calloc(count + SHARED_COUNT + 1, sizeof *all);
    if (!all)
        tool_fail("out of memory");
    for (size_t i = 0; i < count; i++)
        all[i] = command->options[i];
    for (size_t i = 0; i < SHARED_COUNT; i++)
        if (!replaced(command, shared[i].option.name))
            all[count++] = shared[i].option;
    return all;
}

static void print_help(const tool_command *command) {
    printf("Usage: %s [OPTION]...\n%s\n\n", command->name, command->summary);
    if (command->options_help)
        fputs(command->options_help, stdout);
    for (size_t i = 0; i < SHARED_COUNT; i++)
        if (!replaced(command, shared[i].option.name))
            printf("  %-24s%s\n", shared[i].usage, shared[i].help);
}

tool_options tool_parse(const tool_command *command, int argc, char **argv, void *user) {
    tool_name = command->name;
    tool_options parsed = {.context = {.size = sizeof(svmx_options)}};
    static struct option *all; /* Several options end the program from inside the loop. */
    all = join_options(command);
    for (int option; (option = getopt_long(argc, argv, "", all, NULL)) != -1;) {
        switch (option) {
        case DEVICES:
            parsed.context.devices = optarg;
            break;
        case STRATEGY:
            parsed.context.strategy = tool_parse_strategy("--strategy", optarg);
            break;
        case CONTEXTS:
            parsed.context.contexts = parse_contexts(optarg);
            break;
        case DEVICE_MEMORY:
            parsed.context.device_memory = tool_parse_size("--device-memory", optarg);
            break;
        case JSON:
            parsed.json = true;
            break;
        case HELP:
            print_help(command);
            exit(tool_finish(0));
        case VERSION:
            printf("%s %s\n", command->name, svmx_version());
            exit(tool_finish(0));
        case '?':
            point_to_help();
        default:
            command->take(user, option, optarg);
        }
    }
    free(all);
    if (optind < argc)
        tool_usage_error("unexpected argument '%s'", argv[optind]);
    return parsed;
}
