#include "pool.h"

#include "common/output.h"

#include <errno.h>
#include <inttypes.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

enum { TICKS_PER_SECOND = 50, SURVEY_SIZE = 1 << 16 };

typedef struct job {
    pid_t pid; /* 0 while the job's place is free. */
    unsigned column, share;
    unsigned pulse, quiet_ticks;
    check_desk *desk;
} job;

static void *share_memory(size_t size) {
    void *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (memory == MAP_FAILED)
        tool_fail("out of memory");
    return memory;
}

static pid_t start_process(void) {
    fflush(NULL);
    pid_t pid = fork();
    if (pid < 0)
        tool_fail("cannot start a process: %s", strerror(errno));
    if (pid == 0) {
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        /* What a driver prints must not end up in the report. */
        dup2(STDERR_FILENO, STDOUT_FILENO);
    }
    return pid;
}

json_t *check_survey(const check_settings *settings) {
    char *text = share_memory(SURVEY_SIZE);
    pid_t pid = start_process();
    if (pid == 0) {
        svmx_options options = settings->tool.context;
        options.strategy = SVMX_STRATEGY_COPY;
        svmx_context *context;
        alarm(settings->timeout);
        tool_check(svmx_context_create(&options, &context));
        json_t *devices = tool_devices_json(context);
        json_dumpb(devices, text, SURVEY_SIZE - 1, JSON_COMPACT);
        json_decref(devices);
        svmx_context_release(context);
        exit(0);
    }
    int status = 0;
    waitpid(pid, &status, 0);
    if (WIFSIGNALED(status))
        tool_fail("opening the devices %s", WTERMSIG(status) == SIGALRM ? "took too long" : "crashed");
    json_t *devices = json_loads(text, 0, NULL);
    munmap(text, SURVEY_SIZE);
    if (!devices) /* The child has said why. */
        exit(TOOL_EXIT_FAILURE);
    return devices;
}

static void start(const check_settings *settings, const check_table *table, job *self, unsigned row) {
    memset(self->desk, 0, sizeof *self->desk);
    self->desk->row = row;
    self->quiet_ticks = 0;
    self->pid = start_process();
    if (self->pid == 0) {
        check_work(settings, table->columns[self->column], self->share, self->desk);
        exit(0);
    }
}

static void add_tally(model_tally *sum, const model_tally *more) {
    for (int call = 0; call < MODEL_CALLS; call++)
        sum->calls[call] += more->calls[call];
    sum->clashes += more->clashes;
    sum->too_large += more->too_large;
    sum->conflicts += more->conflicts;
    sum->bytes_compared += more->bytes_compared;
}

static void gather(check_table *table, const job *self) {
    for (unsigned row = 0; row < check_row_count(); row++) {
        check_cell *cell = &table->cells[self->column][row], *found = &self->desk->cells[row];
        cell->programs += found->programs;
        if (found->verdict > cell->verdict) {
            cell->verdict = found->verdict;
            memcpy(cell->note, found->note, sizeof cell->note);
        }
    }
    add_tally(&table->tally, &self->desk->outcome.tally);
}

static void record_failure(const check_settings *settings, check_table *table, const job *self, int status) {
    const check_desk *desk = self->desk;
    check_cell *cell = &table->cells[self->column][desk->row];
    if (cell->verdict == CHECK_FAILED)
        return;
    cell->verdict = CHECK_FAILED;
    check_failure **end = &table->failures;
    while (*end)
        end = &(*end)->next;
    *end = malloc(sizeof **end);
    if (!*end)
        tool_fail("out of memory");
    **end = (check_failure){self->column, desk->row,   {desk->pair[0], desk->pair[1]},
                            desk->seed,   desk->steps, desk->outcome};
    char *cause = (*end)->outcome.cause;
    if (*cause)
        return;
    if (self->quiet_ticks > settings->timeout * TICKS_PER_SECOND)
        snprintf(cause, sizeof desk->outcome.cause, "it hung: nothing finished for %u seconds",
                 settings->timeout);
    else if (WIFSIGNALED(status))
        snprintf(cause, sizeof desk->outcome.cause, "it crashed: %s", strsignal(WTERMSIG(status)));
    else
        snprintf(cause, sizeof desk->outcome.cause, "it exited with status %d", WEXITSTATUS(status));
}

static bool rows_remain(const check_settings *settings, unsigned after) {
    return after != 0 && settings->rows >> (after + 1) != 0;
}

static void watch(const check_settings *settings, check_table *table, job *self) {
    int status;
    if (waitpid(self->pid, &status, WNOHANG) != self->pid) {
        unsigned pulse = self->desk->pulse;
        self->quiet_ticks = pulse == self->pulse ? self->quiet_ticks + 1 : 0;
        self->pulse = pulse;
        if (self->quiet_ticks > settings->timeout * TICKS_PER_SECOND)
            kill(self->pid, SIGKILL);
        return;
    }
    self->pid = 0;
    gather(table, self);
    /* A driver may also end the process as if all were well. */
    if (status == 0 && self->desk->row == 0)
        return;
    record_failure(settings, table, self, status);
    if (rows_remain(settings, self->desk->row))
        start(settings, table, self, self->desk->row + 1);
}

static void show_progress(const check_table *table, const job *self) {
    const check_column *column = &table->columns[self->column];
    unsigned row = self->desk->row % check_row_count();
    fprintf(stderr, "\r\033[K%s, %s contexts: %s", svmx_strategy_name(column->strategy),
            tool_contexts_name(column->contexts), check_row_at(row).name);
    if (self->desk->cells[row].programs)
        fprintf(stderr, " (%" PRIu64 ")", self->desk->cells[row].programs);
}

void check_run_table(const check_settings *settings, check_table *table) {
    job jobs[CHECK_MOST_JOBS] = {0};
    check_desk *desks = share_memory(settings->jobs * sizeof *desks);
    bool terminal = isatty(STDERR_FILENO);
    for (unsigned next = 0, running = 1; running; usleep(1000000 / TICKS_PER_SECOND)) {
        running = 0;
        for (job *self = jobs; self < jobs + settings->jobs; self++) {
            if (self->pid)
                watch(settings, table, self);
            if (!self->pid && next < table->column_count * settings->shares) {
                *self = (job){.column = next / settings->shares,
                              .share = next % settings->shares,
                              .desk = desks + (self - jobs)};
                start(settings, table, self, 0);
                next++;
            }
            if (self->pid && running++ == 0 && terminal)
                show_progress(table, self);
        }
    }
    if (terminal)
        fputs("\r\033[K", stderr);
    munmap(desks, settings->jobs * sizeof *desks);
}
