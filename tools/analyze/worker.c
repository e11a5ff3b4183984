/* Keeps the work in a process of its own, so that a crash or a limit still leaves one to give the answer. */
#include "job.h"

#include "common/options.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

/* The worker's exit status says what it has written. */
enum { WROTE_FACTS = 0, WROTE_TEXT = 10 };

bool read_all(int file, size_t most, contents *all) {
    *all = (contents){0};
    for (size_t room = 0;;) {
        if (all->size + 1 >= room) {
            char *more = realloc(all->start, room = svmx__max(2 * room, 64 * SVMX__KIB));
            if (!more)
                return false;
            all->start = more;
        }
        const ssize_t got = all->size > most ? 0 : read(file, all->start + all->size, room - all->size - 1);
        all->start[all->size += got > 0 ? (size_t)got : 0] = 0;
        if (got == 0 || (got < 0 && errno != EINTR))
            return got == 0;
    }
}

void limit_time(unsigned seconds) {
    sigset_t none;
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
    signal(SIGALRM, SIG_DFL);
    alarm(seconds);
}

static void lower(int resource, rlim_t most) {
    struct rlimit limit;
    if (getrlimit(resource, &limit) == 0 && limit.rlim_cur > most) {
        limit.rlim_cur = most;
        setrlimit(resource, &limit);
    }
}

_Noreturn static void work(const job *it, int out) {
    limit_time(it->seconds);
    lower(RLIMIT_CORE, 0);
    /* A sanitizer reserves terabytes at its start. */
    if (!IS_SANITIZED)
        lower(RLIMIT_DATA, (rlim_t)MOST_MEMORY_MIB << 20);
    svmx__facts facts;
    const char *text = read_program(it, &facts);
    size_t size = text ? strlen(text) : 0;
    const void *answer = text ? text : svmx__facts_write(&facts, &size);
    FILE *stream = fdopen(out, "w");
    if (!answer || !stream || fwrite(answer, 1, size, stream) != size || fclose(stream) != 0)
        abort();
    _exit(text ? WROTE_TEXT : WROTE_FACTS);
}

contents run_worker(const job *it, bool *expanded) {
    int ends[2];
    signal(SIGCHLD, SIG_DFL);
    const pid_t child = pipe2(ends, O_CLOEXEC) == 0 ? fork() : -1;
    if (child < 0)
        tool_fail("cannot start a process: %s", strerror(errno));
    if (child == 0) {
        close(ends[0]);
        work(it, ends[1]);
    }
    close(ends[1]);
    contents answer;
    int status;
    if (!read_all(ends[0], SIZE_MAX, &answer) || waitpid(child, &status, 0) != child)
        tool_fail("cannot read the answer: %s", strerror(errno));
    *expanded = WIFEXITED(status) && WEXITSTATUS(status) == WROTE_TEXT;
    if (*expanded || status == WROTE_FACTS)
        return answer;

    char why[96];
    if (WIFSIGNALED(status) && WTERMSIG(status) == SIGALRM)
        snprintf(why, sizeof why, "reading it takes more than %u s", it->seconds);
    else
        snprintf(why, sizeof why, "svmx-analyze crashed, or needs more than %d MiB", MOST_MEMORY_MIB);
    free(answer.start);
    answer.start = svmx__facts_write(&(svmx__facts){.why = why}, &answer.size);
    if (!answer.start)
        tool_fail("out of memory");
    return answer;
}
