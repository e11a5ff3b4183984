#include "options.h"

#include "base/setting.h"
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
     "the most to hold on one device, such as 512M or 50%"},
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

uint64_t tool_parse_number(const char *name, const char *text, uint64_t least, uint64_t most) {
    size_t length;
    const char *start = svmx__setting_trim(text, &length);
    char *end;
    errno = 0;
    const uint64_t value = strtoull(start, &end, 10);
    /* strtoull alone would take a sign. */
    if (!isdigit((unsigned char)*start) || errno || end != start + length || value < least || value > most)
        tool_usage_error("%s takes a number from %" PRIu64 " to %" PRIu64 ", not '%s'", name, least, most,
                         text);
    return value;
}

static svmx__size parse_size(const char *name, const char *text, bool shares) {
    svmx__size size;
    const char *advice = svmx__setting_size(text, shares, &size);
    if (advice)
        tool_usage_error("%s takes a size, not '%s'; %s", name, text, advice);
    return size;
}

size_t tool_parse_size(const char *name, const char *text) {
    return parse_size(name, text, false).bytes;
}

/* svmx_options has only bytes, so a share goes through the variable. */
static void take_device_memory(tool_options *parsed, const char *text) {
    parsed->context.device_memory = parse_size("--device-memory", text, true).bytes;
    if (!parsed->context.device_memory && setenv("SVMX_DEVICE_MEMORY", text, 1) != 0)
        tool_fail("out of memory");
}

svmx_strategy tool_parse_strategy(const char *name, const char *text) {
    for (svmx_strategy strategy = SVMX_STRATEGY_AUTO; strategy <= SVMX_STRATEGY_COPY; strategy++)
        if (svmx__setting_is(text, svmx_strategy_name(strategy)))
            return strategy;
    tool_usage_error("%s takes auto, fine, coarse or copy, not '%s'", name, text);
}

static svmx_contexts parse_contexts(const char *text) {
    for (svmx_contexts mode = SVMX_CONTEXTS_AUTO; mode <= SVMX_CONTEXTS_SEPARATE; mode++)
        if (svmx__setting_is(text, tool_contexts_name(mode)))
            return mode;
    tool_usage_error("--contexts takes auto, shared or separate, not '%s'", text);
}

static bool left_out(const tool_command *command, const struct option *option) {
    if (command->no_devices && option->val < JSON)
        return true;
    for (const struct option *own = command->options; own && own->name; own++)
        if (strcmp(own->name, option->name) == 0)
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
        if (!left_out(command, &shared[i].option))
            all[count++] = shared[i].option;
    return all;
}

static void print_help(const tool_command *command) {
    printf("Usage: %s [OPTION]...%s%s\n%s\n\n", command->name, command->operands ? " " : "",
           command->operands ? command->operands : "", command->summary);
    if (command->options_help)
        fputs(command->options_help, stdout);
    for (size_t i = 0; i < SHARED_COUNT; i++)
        if (!left_out(command, &shared[i].option))
            printf("  %-24s%s\n", shared[i].usage, shared[i].help);
}

tool_options tool_parse(const tool_command *command, int argc, char **argv, void *user) {
    tool_name = command->name;
    tool_options parsed = {.context = {.size = sizeof(svmx_options)}};
    static struct option *all; /* Several options end the program from inside the loop. */
    all = join_options(command);
    for (int option; (option = getopt_long(argc, argv, command->operands ? "+" : "", all, NULL)) != -1;) {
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
            take_device_memory(&parsed, optarg);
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
    if (optind < argc && !command->operands)
        tool_usage_error("unexpected argument '%s'", argv[optind]);
    return parsed;
}
