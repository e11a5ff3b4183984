/* The command line that all the tools share. A usage error ends the process with TOOL_EXIT_USAGE. */
#ifndef TOOL_OPTIONS_H
#define TOOL_OPTIONS_H

#include <getopt.h>
#include <stdbool.h>
#include <stdint.h>
#include <svmx.h>

enum { TOOL_EXIT_FAILURE = 1, TOOL_EXIT_USAGE = 2 };

typedef struct tool_command {
    const char *name;
    const char *summary; /* What --help says first. */
    /* The tool's own long options, ended by a zeroed entry, or NULL. Each `val` is below 1000. One with the
     * name of a shared option replaces it. */
    const struct option *options;
    const char *options_help; /* Their lines for --help, with descriptions from column 26. */
    void (*take)(void *user, int option, const char *value);
    const char *operands; /* What follows its options, for --help, or NULL. That starts at `optind`. */
    bool no_devices;      /* It lacks the options of a context. */
} tool_command;

typedef struct tool_options {
    /* --devices, --strategy, --contexts and --device-memory; zero where not given. A share of memory is put
     * in SVMX_DEVICE_MEMORY instead. */
    svmx_options context;
    bool json;
} tool_options;

/* Parses the command line, passing the tool's own options to `take`. Exits after --help or --version. */
tool_options tool_parse(const tool_command *command, int argc, char **argv, void *user);

/* Each parses the value of the option `name`. A size is as in SVMX_DEVICE_MEMORY, but no share. */
uint64_t tool_parse_number(const char *name, const char *text, uint64_t least, uint64_t most);
size_t tool_parse_size(const char *name, const char *text);
svmx_strategy tool_parse_strategy(const char *name, const char *text);

/* Each prints the tool's name and a sentence to stderr, and exits. */
__attribute__((format(printf, 1, 2))) _Noreturn void tool_usage_error(const char *format, ...);
__attribute__((format(printf, 1, 2))) _Noreturn void tool_fail(const char *format, ...);

/* Fails with svmx's message unless `status` is SVMX_OK. */
void tool_check(svmx_status status);

#endif
