/* Any OpenCL program under svmx-run: its real time on the first device, and its time on imitated cards. */
#include "common/output.h"
#include "machine.h"
#include "outcome.h"
#include "report.h"
#include "simulate/program.h"
#include "simulated.h"
#include "suites.h"
#include "util.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <limits.h>
#include <spawn.h>
#include <stdio.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

/* The device that is here, and imitated cards with each link. */
enum { REAL, PCIE_4, PCIE_5, MACHINES };

/* The most that is shown of a failed run's output. */
enum { LAST_WORDS = 4096 };

typedef struct prediction {
    sim_program commands;
    double whole; /* Seconds from the program's start to its exit. */
} prediction;

typedef struct job {
    const settings *given;
    sim_card card;
    char **command;
    double plain;               /* Seconds without svmx. */
    prediction alone[MACHINES]; /* On one card. */
} job;

/* The one that was built or installed with this tool comes before any on the PATH. */
static char *find_runner(void) {
    static const char *const nearby[] = {"svmx-run", "../run/svmx-run"};
    static char path[2 * PATH_MAX];
    char own[PATH_MAX];
    const char *folder = realpath("/proc/self/exe", own) ? dirname(own) : NULL;
    for (size_t i = 0; folder && i < COUNT(nearby); i++) {
        snprintf(path, sizeof path, "%s/%s", folder, nearby[i]);
        if (access(path, X_OK) == 0)
            return path;
    }
    snprintf(path, sizeof path, "%s", nearby[0]);
    return path;
}

static void show_end(FILE *output) {
    char text[LAST_WORDS];
    const off_t size = lseek(fileno(output), 0, SEEK_END);
    const ssize_t length =
        pread(fileno(output), text, sizeof text, size > LAST_WORDS ? size - LAST_WORDS : 0);
    fprintf(stderr, "%.*s", length > 0 ? (int)length : 0, text);
}

static void run_command(void *user, unsigned run) {
    const job *self = user;
    const char *name = self->given->program[0];
    FILE *output = self->given->verbose ? stderr : tmpfile();
    posix_spawn_file_actions_t files;
    pid_t child;
    int status = 0;
    (void)run;
    if (!output || posix_spawn_file_actions_init(&files) != 0 ||
        posix_spawn_file_actions_adddup2(&files, fileno(output), STDOUT_FILENO) != 0 ||
        posix_spawn_file_actions_adddup2(&files, fileno(output), STDERR_FILENO) != 0 ||
        posix_spawn_file_actions_addopen(&files, STDIN_FILENO, "/dev/null", O_RDONLY, 0) != 0)
        tool_fail("cannot keep the output of %s: %s", name, strerror(errno));
    const int error = posix_spawnp(&child, self->command[0], &files, NULL, self->command, environ);
    posix_spawn_file_actions_destroy(&files);
    if (error || waitpid(child, &status, 0) < 0)
        fail("cannot run %s: %s", self->command[0], strerror(error ? error : errno));
    else if (WIFSIGNALED(status))
        fail("%s was ended by a signal: %s", name, strsignal(WTERMSIG(status)));
    else if (status != 0)
        fail("%s exited with status %d", name, WEXITSTATUS(status));
    if (output == stderr)
        return;
    if (!going())
        show_end(output);
    fclose(output);
}

/* Opens a row. The untimed run fills the caches of builds. */
static double time_command(job *self, unsigned devices, const char *version) {
    contender only = {.timed = run_command, .user = self};
    row_open("measured");
    row_text("version", version);
    row_count("devices", devices);
    row_count("physical", 1);
    measure_all(&only, 1, 1, self->given->repeats);
    row_time(only.time);
    return only.time.median;
}

/* The program's time before its first command and after its last is kept as it was. */
static void record(job *self, unsigned devices, prediction *each) {
    recording_start();
    const double start = now();
    run_command(self, 0);
    const double took = now() - start;
    json_t *recording = recording_finish();
    if (!recording)
        fail("%s did not use OpenCL, or not through the ICD loader", self->given->program[0]);
    for (int m = 0; m < MACHINES && going(); m++) {
        const unsigned cards = m == REAL ? 1 : devices;
        const double ratio =
            m == REAL || machine_is_cpu() ? 1 : sim_card_link_ratio(&self->card, 4 + m - PCIE_4);
        const sim_program commands =
            sim_replay_program(recording, &(sim_machine){self->card, cards, cards, ratio});
        if (*commands.error)
            fail("the recording of %s cannot be replayed: %s", self->given->program[0], commands.error);
        each[m] = (prediction){commands, took - commands.recorded + commands.span.seconds};
    }
    json_decref(recording);
}

/* The median of the whole times, with the commands of the run whose span is the median. */
static prediction predict(prediction (*runs)[MACHINES], unsigned count, int machine) {
    double *seconds = allocate(count, sizeof *seconds);
    for (unsigned i = 0; i < count; i++)
        seconds[i] = runs[i][machine].whole;
    const double whole = summarise(seconds, count).median;
    for (unsigned i = 0; i < count; i++)
        seconds[i] = runs[i][machine].commands.span.seconds;
    (void)summarise(seconds, count); /* which sorts them */
    unsigned at = 0;
    while (at + 1 < count && runs[at][machine].commands.span.seconds != seconds[count / 2])
        at++;
    free(seconds);
    return (prediction){runs[at][machine].commands, whole};
}

static void add_prediction(job *self, unsigned devices, int machine, prediction time) {
    if (devices == 1)
        self->alone[machine] = time;
    row_open("simulated run");
    row_text("split", self->given->when_split);
    row_text("link", machine_is_cpu() ? "memory" : machine == PCIE_4 ? "PCIe 4" : "PCIe 5");
    row_count("devices", devices);
    row_count("used", time.commands.used);
    row_real("whole_ms", time.whole * 1e3);
    row_real("whole_speedup", self->alone[machine].whole / time.whole);
    row_real("vs_plain", self->plain / time.whole);
    row_real("span_ms", time.commands.span.seconds * 1e3);
    row_real("span_speedup", self->alone[machine].commands.span.seconds / time.commands.span.seconds);
    row_real("device_ms", time.commands.devices * 1e3);
    row_real("device_speedup", self->alone[machine].commands.devices / time.commands.devices);
    row_causes(time.commands.span, 1);
    row_close();
}

static bool run_on(job *self, unsigned devices) {
    const unsigned repeats = self->given->repeats;
    prediction(*runs)[MACHINES] = allocate(repeats, sizeof *runs);
    setenv("SVMX_DEVICES", machine_list(devices, 1).text, 1);
    const double measured = time_command(self, devices, "svmx-run");
    for (unsigned i = 0; i < repeats && going(); i++)
        record(self, devices, runs[i]);
    row_real("error", predict(runs, repeats, REAL).whole / measured - 1);
    const bool good = row_close();
    for (int m = PCIE_4; good && m <= (machine_is_cpu() ? PCIE_4 : PCIE_5); m++)
        add_prediction(self, devices, m, predict(runs, repeats, m));
    free(runs);
    return good;
}

void suite_run(const settings *given) {
    const list counts = list_or(given->counts, LIST(2, 4));
    job self = {given, .command = given->program};
    char budget[32], split[32];
    if (given->contexts.count > 1)
        tool_usage_error("the suite 'run' takes one value of --contexts");
    unsetenv("SVMX_RECORD");
    self.plain = time_command(&self, 1, "plain");
    if (!row_close() || !measure_card(&self.card))
        return;

    size_t words = 0;
    while (given->program[words])
        words++;
    snprintf(split, sizeof split, "--split=%s", given->when_split);
    char *const runner[] = {find_runner(), split, (char[]){"--"}};
    self.command = allocate(COUNT(runner) + words + 1, sizeof(char *));
    memcpy(self.command, runner, sizeof runner);
    memcpy(self.command + COUNT(runner), given->program, words * sizeof(char *));

    snprintf(budget, sizeof budget, "%zu", given->budget);
    if (given->budget)
        setenv("SVMX_DEVICE_MEMORY", budget, 1);
    setenv("SVMX_STRATEGY", "copy", 1); /* Others share memory that separate cards would not. */
    setenv("SVMX_CONTEXTS",
           tool_contexts_name((svmx_contexts)list_or(given->contexts, LIST(SVMX_CONTEXTS_SHARED)).values[0]),
           1);
    setenv("SVMX_AS_CARDS", "1", 1);
    bool good = run_on(&self, 1);
    for (size_t i = 0; i < counts.count && good; i++)
        good = counts.values[i] == 1 || run_on(&self, (unsigned)counts.values[i]);
    free(self.command);
}
