/* Other processes: how they end, and what they hold meanwhile. */
#include "common.h"

#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

TestSuite(exits, .init = make_folder, .fini = remove_folder);

typedef struct child {
    pid_t id;
    int input, output;
} child;

static void empty_file(void) {
    const int file = open(path, O_WRONLY | O_CREAT | O_TRUNC, 0600);
    cr_assert(file >= 0 && ftruncate(file, 2 * BYTES) == 0 && close(file) == 0);
}

static child start(const char *way) {
    char *const arguments[] = {strdup(EXITING), strdup(way), path, strdup(test_devices(2)), NULL};
    char options[4096];
    posix_spawn_file_actions_t actions;
    int in[2], out[2];
    pid_t id;
    /* It leaks on purpose. */
    snprintf(options, sizeof options, "%s:detect_leaks=0",
             getenv("ASAN_OPTIONS") ? getenv("ASAN_OPTIONS") : "");
    setenv("ASAN_OPTIONS", options, 1);
    unsetenv("OPENCL_LAYERS");
    cr_assert(pipe2(in, O_CLOEXEC) == 0 && pipe2(out, O_CLOEXEC) == 0);
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, in[0], STDIN_FILENO);
    posix_spawn_file_actions_adddup2(&actions, out[1], STDOUT_FILENO);
    posix_spawn_file_actions_adddup2(&actions, out[1], STDERR_FILENO);
    cr_assert_eq(posix_spawn(&id, EXITING, &actions, NULL, arguments, environ), 0);
    posix_spawn_file_actions_destroy(&actions);
    close(in[0]);
    close(out[1]);
    free(arguments[0]);
    free(arguments[1]);
    free(arguments[3]);
    return (child){id, in[1], out[0]};
}

/* Gives what it printed. */
static const char *finish(child process, int *status) {
    static char said[16384];
    size_t length = 0;
    close(process.input);
    for (ssize_t got; (got = read(process.output, said + length, sizeof said - 1 - length)) > 0;)
        length += (size_t)got;
    said[length] = '\0';
    close(process.output);
    cr_assert_eq(waitpid(process.id, status, 0), process.id);
    return said;
}

static const char *run(const char *way) {
    int status;
    empty_file();
    const char *said = finish(start(way), &status);
    cr_assert_eq(status, 0, "%s: the status is 0x%x: %s", way, status, said);
    return said;
}

Test(exits, write_files_back) {
    static const char *const ways[] = {"return",     "thread", "busy thread", "open map",
                                       "open lease", "fork",   "list"};
    for (size_t i = 0; i < sizeof ways / sizeof *ways; i++) {
        const char *said = run(ways[i]);
        cr_assert_null(strstr(said, "svmx:"), "%s: %s", ways[i], said);
        assert_file(path, 0, 1);
    }
    assert_file(path, WORDS, 7);
}

/* The compiler adds exit handlers as it goes, and crashes if they run while it is needed. */
Test(exits, while_the_driver_compiles) {
    setenv("POCL_KERNEL_CACHE", "0", 1);
    run("thread");
    assert_file(path, 0, 1);
}

Test(exits, after_the_programs_own_handlers) {
    test_skip_on_oclgrind("its thread-local objects are gone when exit handlers run");
    run("clean-up");
    assert_file(path, 0, 1);
    run("late handler");
    assert_file(path, 0, 2);
}

Test(exits, from_a_signal_handler_in_a_wait) {
    test_skip_on_oclgrind("a wait for a user event blocks every other call");
    run("signal");
    assert_file(path, 0, 1);
}

Test(exits, say_what_they_drop) {
    static const char *const ways[] = {"failure", "list on the stack"};
    for (size_t i = 0; i < 2; i++) {
        const char *said = run(ways[i]);
        const char *loss = strstr(said, "not written back");
        cr_assert(loss && strstr(said, path) && !strstr(loss + 1, "not written back"), "%s: %s", ways[i],
                  said);
    }
    assert_file(path, 0, 1);
}

Test(exits, print_conflicts_and_overflows) {
    const char *said = run("faults");
    cr_assert(strstr(said, "under SVMX_STORE") && strstr(said, "overflowed"), "%s", said);
}

Test(exits, end_what_another_process_holds) {
    const rig r = rig_open(TEST_COPY);
    for (int killed = 0; killed < 2; killed++) {
        char word[5], name[32];
        int status;
        empty_file();
        uint32_t *file = open_file(r.ctx, path, 0, 0);
        assert_ok(add(r, 0, file + WORDS, 5));
        const child process = start("hold");
        cr_assert(read(process.output, word, 5) == 5 && memcmp(word, "held", 4) == 0);
        snprintf(name, sizeof name, "process %d", (int)process.id);
        assert_fails(add(r, 0, file, 2), SVMX_ERROR_BUSY, name);
        assert_fails(svmx_map(r.ctx, file + WORDS - 1, 8, SVMX_READ), SVMX_ERROR_BUSY, "for writing");
        assert_ok(svmx_free(r.ctx, file));
        assert_fails(try_open(r.ctx, path, 4, SVMX_TRUNCATE), SVMX_ERROR_BUSY, name);
        file = open_file(r.ctx, path, 0, 0);
        if (killed)
            kill(process.id, SIGKILL);
        finish(process, &status);
        assert_buffer(r.ctx, file, !killed);

        /* Now this process is in the other's way. */
        const char *said = finish(start("return"), &status);
        cr_assert(status != 0 && strstr(said, "SVMX_ERROR_BUSY") && strstr(said, "for reading"), "%s", said);
        assert_ok(svmx_free(r.ctx, file));
        assert_file(path, WORDS, 5);
    }
    rig_close(r);
}
