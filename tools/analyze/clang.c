/* Runs clang. Its three streams are files in memory, so neither process waits for the other. */
#include "job.h"

#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

_Noreturn static void become_clang(const job *it, const char **argv, const int streams[3]) {
    /* A driver's compiler takes nothing from these. */
    static const char *const variables[] = {"CPATH", "C_INCLUDE_PATH", "CPLUS_INCLUDE_PATH",
                                            "CCC_OVERRIDE_OPTIONS"};
    for (size_t i = 0; i < SVMX__COUNT(variables); i++)
        unsetenv(variables[i]);
    for (int i = 0; i < 3; i++)
        dup2(streams[i], i);
    limit_time(it->seconds);
    execv(argv[0], svmx__unconst(argv));
    dprintf(STDERR_FILENO, "error: cannot run %s: %s\n", argv[0], strerror(errno));
    _exit(127);
}

/* -H gives a line for each included file: dots for its depth, a space, and its path with \ and " escaped. */
static void read_log(char *log, compiled *result) {
    for (char *line; (line = strsep(&log, "\n"));) {
        const size_t dots = strspn(line, ".");
        if (dots > 0 && line[dots] == ' ') {
            char *to = line;
            PUSH(result->included, result->included_count) = line;
            for (const char *at = line + dots + 1; *at; at++)
                *to++ = *(at += *at == '\\' && at[1]);
            *to = 0;
        } else if (!result->why && strstr(line, "error: ")) {
            result->why = format("clang says: %s", line);
        }
    }
}

static bool rewound(int file) {
    return lseek(file, 0, SEEK_SET) == 0;
}

compiled run_clang(const job *it, const arguments *common, const char *mode, const char *input) {
    const char **argv = NULL;
    size_t count = 0;
    for (size_t i = 0; i < common->count; i++)
        PUSH(argv, count) = common->each[i];
    for (char *rest = format("%s -H -o - -", mode); rest;)
        PUSH(argv, count) = strsep(&rest, " ");
    PUSH(argv, count) = NULL;

    int streams[3];
    for (int i = 0; i < 3; i++)
        streams[i] = memfd_create("svmx-analyze", MFD_CLOEXEC);
    const bool ready =
        streams[1] >= 0 && streams[2] >= 0 && dprintf(streams[0], "%s", input) >= 0 && rewound(streams[0]);
    const pid_t child = ready ? fork() : -1;
    if (child == 0)
        become_clang(it, argv, streams);
    compiled result = {0};
    contents log;
    int status;
    if (child < 0 || waitpid(child, &status, 0) != child || !rewound(streams[1]) || !rewound(streams[2]) ||
        !read_all(streams[1], SIZE_MAX, &result.output) || !read_all(streams[2], SIZE_MAX, &log))
        return (compiled){.why = format("cannot run clang: %s", strerror(errno))};
    read_log(log.start, &result);
    if (status == 0)
        result.why = NULL;
    else if (!result.why)
        result.why = "clang crashed, or ran past a limit";
    return result;
}
