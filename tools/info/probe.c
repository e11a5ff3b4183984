/* The library only looks for the analyzer. Running it also shows a clang or an LLVM that has gone. */
#include "probe.h"

#include <errno.h>
#include <limits.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

enum { SECONDS = 15 };

const char *analyzer_flaw(const svmx_context_info *info) {
    static char flaw[PATH_MAX + 512];
    char said[400] = "it gave no reason";
    int status = -1;
    FILE *log = *info->analyzer ? tmpfile() : NULL;
    if (!log)
        return info->no_analyzer;
    const int file = fileno(log);
    signal(SIGCHLD, SIG_DFL);
    const pid_t child = fork();
    if (child == 0) {
        dup2(file, STDOUT_FILENO);
        dup2(file, STDERR_FILENO);
        alarm(SECONDS);
        execl(info->analyzer, info->analyzer, "/dev/null", (char *)NULL);
        _exit(127);
    }
    while (child > 0 && waitpid(child, &status, 0) < 0 && errno == EINTR)
        continue;
    rewind(log);
    if (fgets(said, sizeof said, log))
        said[strcspn(said, "\n")] = '\0';
    fclose(log);
    snprintf(flaw, sizeof flaw, "%s does not work: %s", info->analyzer, said);
    return status == 0 ? "" : flaw;
}
