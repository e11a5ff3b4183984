/* svmx-run: points the ICD loader at svmx's platform, and becomes the program. */
#include "base/setting.h"
#include "common/options.h"
#include "common/output.h"
#include "icd/variables.h"
#include "places.h"

#include <errno.h>
#include <libgen.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { EACH = 1, REPORT, SPLIT };

/* As a shell has them. */
enum { EXIT_CANNOT_RUN = 126, EXIT_NOT_FOUND = 127 };

typedef struct settings {
    bool each, report;
    const char *split;
} settings;

static void take(void *user, int option, const char *value) {
    static const char *const splits[] = {"auto", "always", "never"};
    settings *given = user;
    given->each |= option == EACH;
    given->report |= option == REPORT;
    if (option != SPLIT)
        return;
    given->split = NULL;
    for (size_t i = 0; i < sizeof splits / sizeof *splits; i++)
        given->split = svmx__setting_is(value, splits[i]) ? splits[i] : given->split;
    if (!given->split)
        tool_usage_error("--split takes auto, always or never, not '%s'", value);
}

static void set(const char *name, const char *value) {
    if ((value ? setenv(name, value, 1) : unsetenv(name)) != 0)
        tool_fail("out of memory");
}

static void find_platform(char path[PATH_MAX]) {
    static const char *const nearby[] = {RUN_PLATFORM_BUILT, RUN_PLATFORM_FROM_BINDIR};
    char own[PATH_MAX];
    char guess[2 * PATH_MAX];
    const char *folder = realpath("/proc/self/exe", own) ? dirname(own) : NULL;
    bool found = false;
    for (size_t i = 0; folder && !found && i < sizeof nearby / sizeof *nearby; i++) {
        snprintf(guess, sizeof guess, "%s/%s", folder, nearby[i]);
        found = realpath(guess, path);
    }
    if (!found && !realpath(RUN_PLATFORM_INSTALLED, path))
        tool_fail("cannot find svmx's OpenCL platform, %s: %s", RUN_PLATFORM_INSTALLED, strerror(errno));
}

/* ocl-icd takes a library in the first variable. The Khronos loader, which is CUDA's, finds no folder there,
 * and takes the second. */
static void hide_drivers(void) {
    static const char *const names[] = {ICD_LOADER_VARIABLES};
    char path[PATH_MAX];
    find_platform(path);
    for (size_t i = 0; i < sizeof names / sizeof *names; i++) {
        char saved[64];
        snprintf(saved, sizeof saved, ICD_SAVED "%s", names[i]);
        if (!getenv(ICD_MODE)) /* else an outer svmx-run has saved them */
            set(saved, getenv(names[i]));
        set(names[i], NULL);
    }
    set("OCL_ICD_VENDORS", path);
    set("OCL_ICD_FILENAMES", path);
}

static void pass_on(const svmx_options *options) {
    char bytes[32];
    snprintf(bytes, sizeof bytes, "%zu", options->device_memory);
    if (options->devices)
        set("SVMX_DEVICES", options->devices);
    if (options->strategy)
        set("SVMX_STRATEGY", svmx_strategy_name(options->strategy));
    if (options->contexts)
        set("SVMX_CONTEXTS", tool_contexts_name(options->contexts));
    if (options->device_memory)
        set("SVMX_DEVICE_MEMORY", bytes);
}

int main(int argc, char **argv) {
    static const struct option options[] = {{"each", no_argument, NULL, EACH},
                                            {"report", no_argument, NULL, REPORT},
                                            {"split", required_argument, NULL, SPLIT},
                                            {0}};
    static const tool_command command = {
        "svmx-run",
        "Runs an unchanged OpenCL program on all devices, which it sees as one large device.",
        options,
        "  --each                  show each device, with memory that is coherent among them\n"
        "  --split WHEN            auto (if it pays or is needed), always (if it is safe) or never\n"
        "  --report                at exit, say what each kernel took, and why it was not split\n",
        take,
        "PROGRAM [ARGUMENT]..."};
    settings given = {0};
    const tool_options usual = tool_parse(&command, argc, argv, &given);
    if (optind == argc)
        tool_usage_error("name a program to run");
    if (given.each && given.split)
        tool_usage_error("--split is for one large device; with --each, the program chooses its devices");
    pass_on(&usual.context);
    hide_drivers();
    set(ICD_MODE, given.each ? "each" : "one");
    set(ICD_SPLIT, given.split);
    set(ICD_REPORT, usual.json ? "json" : given.report ? "text" : NULL);
    execvp(argv[optind], argv + optind);
    const int error = errno;
    fprintf(stderr, "svmx-run: cannot run %s: %s\n", argv[optind], strerror(error));
    return error == ENOENT ? EXIT_NOT_FOUND : EXIT_CANNOT_RUN;
}
