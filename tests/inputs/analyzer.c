/* Whatever svmx-analyze does, and whatever state the process is in, a program builds and runs. */
#include "analysis.h"

#include "config.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

TestSuite(analyzer, .init = enter_folder, .fini = leave_folder);

static void assert_no_children(void) {
    cr_assert(waitpid(-1, NULL, WNOHANG) < 0 && errno == ECHILD, "a child is left");
}

Test(analyzer, is_found_in_the_build_tree) {
    need_analyzer();
    svmx_context *ctx = test_open(TEST_COPY, 2);
    svmx_context_info info;
    assert_ok(svmx_context_get_info(ctx, &info, sizeof info));
    cr_assert_str_eq(info.analyzer, ANALYZER);
    cr_assert_str_empty(info.no_analyzer);
    expect_facts(kernel_k(ctx, plain_source, NULL));
    assert_no_children();
    svmx_context_release(ctx);
}

Test(analyzer, missing_or_off) {
    static const char *const cases[][2] = {
        {"off", "SVMX_ANALYZE is off"}, {"./none", "./none, which is no program"}, {"./", "no program"}};
    for (size_t c = 0; c < SVMX__COUNT(cases); c++) {
        setenv("SVMX_ANALYZE", cases[c][0], 1);
        svmx_context *ctx = test_open(TEST_COPY, 1);
        svmx_context_info info;
        assert_ok(svmx_context_get_info(ctx, &info, sizeof info));
        cr_assert(!*info.analyzer && strstr(info.no_analyzer, cases[c][1]), "%s", info.no_analyzer);
        svmx_kernel *kernel = kernel_k(ctx, plain_source, NULL);
        cr_assert_eq(stored_by(kernel), 1);
        expect_unknown(kernel, cases[c][1]);
        svmx_context_release(ctx);
    }
    svmx_context *ctx;
    setenv("SVMX_ANALYZE", "of", 1);
    assert_fails(svmx_context_create(NULL, &ctx), SVMX_ERROR_INVALID, "SVMX_ANALYZE is \"of\"");
}

Test(analyzer, that_fails_leaves_the_program_unknown) {
    static const char *const cases[][2] = {
        {"kill -SEGV $$", "crashed, with signal 11"},
        {"exit 127", "failed, with status 127"},
        {"", "no answer"},
        {"cat; echo noise >&2", "no answer"},
        {"yes", "more than its limit of 64 MiB"},
    };
    stand_in("");
    svmx_context *ctx = test_open(TEST_COPY, 2);
    for (size_t c = 0; c < SVMX__COUNT(cases); c++) {
        stand_in(cases[c][0]);
        svmx_kernel *kernel = kernel_k(ctx, plain_source, NULL);
        cr_assert_eq(stored_by(kernel), 1);
        expect_unknown(kernel, cases[c][1]);
        cr_assert_eq(runs(), 1);
        assert_no_children();
    }
    cr_assert_eq(remove("stand-in"), 0);
    expect_unknown(kernel_k(ctx, plain_source, NULL), "could not be started: No such file");
    svmx_context_release(ctx);
}

/* The stand-in's own child holds a pipe open, so that this sees its end. */
Test(analyzer, that_hangs_is_killed_with_its_children) {
    char byte;
    cr_assert_eq(mkfifo("alive", 0600), 0);
    const int alive = open("alive", O_RDONLY | O_NONBLOCK);
    stand_in("trap '' TERM; (echo; sleep 3600) >alive & wait");
    svmx_context *ctx = test_open(TEST_COPY, 1);
    ctx->analyzer.seconds = 2;
    expect_unknown(kernel_k(ctx, plain_source, NULL), "ran past its limit of 2 s");
    fcntl(alive, F_SETFL, 0);
    cr_assert_eq(read(alive, &byte, 1), 1);
    cr_assert_eq(read(alive, &byte, 1), 0);
    assert_no_children();

    svmx_program *program;
    ctx->analyzer.seconds = 3600;
    assert_fails(svmx_program_build(ctx, "mistake", NULL, &program), SVMX_ERROR_BUILD, "mistake");
    assert_no_children();
    svmx_context_release(ctx);
}

static void reap_all(int signal_number) {
    const int kept = errno;
    (void)signal_number;
    while (waitpid(-1, NULL, WNOHANG) > 0)
        continue;
    errno = kept;
}

/* No kernel runs, since PoCL would want the status of its own linker. */
Test(analyzer, runs_when_the_program_takes_its_children) {
    need_analyzer();
    setenv("SVMX_CACHE", "off", 1);
    write_file("one.h", "#define ONE 1\n");
    svmx_context *ctx = test_open(TEST_COPY, 1);
    const struct sigaction actions[] = {{.sa_handler = SIG_IGN},
                                        {.sa_handler = reap_all, .sa_flags = SA_RESTART}};
    for (size_t i = 0; i < SVMX__COUNT(actions); i++) {
        cr_assert_eq(sigaction(SIGCHLD, &actions[i], NULL), 0);
        expect_facts(
            kernel_k(ctx, "#include \"one.h\"\nkernel void k(global uint *out) { *out = ONE; }", "-I ."));
    }
    svmx_context_release(ctx);
}

Test(analyzer, runs_when_the_standard_streams_are_closed) {
    need_analyzer();
    svmx_context *ctx = test_open(TEST_COPY, 1);
    const int kept[] = {dup(0), dup(1)};
    close(0);
    close(1);
    svmx_kernel *kernel = kernel_k(ctx, plain_source, NULL);
    dup2(kept[0], 0);
    dup2(kept[1], 1);
    expect_facts(kernel);
    svmx_context_release(ctx);
}

static svmx__outcome run_shell(const char *script, const char *input) {
    static const atomic_bool never;
    return svmx__run(&(svmx__command_line){(const char *[]){"/bin/sh", "-c", script, NULL},
                                           (const char *[]){input, NULL}, 4096, UINT64_C(600000000000),
                                           &never});
}

Test(analyzer, inherits_nothing_and_leaves_nothing) {
    sigset_t all;
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, NULL);
    signal(SIGTERM, SIG_IGN);
    setenv("LD_PRELOAD", "libasan.so", 1);
    setenv("CPATH", "/usr/include", 1);
    const int open_file = open("/dev/null", O_RDONLY);
    const int next = dup(open_file);
    close(next);
    char script[128];
    snprintf(script, sizeof script, "cat; echo \"$LD_PRELOAD$CPATH\"; test -e /proc/$$/fd/%d", open_file);
    const svmx__outcome outcome = run_shell(script, "text");
    cr_assert_str_eq(outcome.output, "text\n");
    cr_assert_eq(outcome.code, SVMX__HAS_CLOSEFROM);
    free(outcome.output);
    cr_assert_eq(run_shell("kill -TERM $$", "").end, SVMX__SIGNALLED);
    cr_assert_eq(dup(open_file), next);
    cr_assert_eq(dup(open_file), next + 1);
}

Test(analyzer, keeps_within_the_limit_on_files) {
    struct rlimit before;
    cr_assert_eq(getrlimit(RLIMIT_FSIZE, &before), 0);
    setrlimit(RLIMIT_FSIZE, &(struct rlimit){8, before.rlim_max});
    const svmx__outcome small = run_shell("cat", "few");
    const svmx__outcome large = run_shell("cat", "more than eight");
    setrlimit(RLIMIT_FSIZE, &before);
    cr_assert_str_eq(small.output, "few");
    cr_assert(large.end == SVMX__NOT_STARTED && large.code == EFBIG);
    free(small.output);
}

static void *build_plain(void *ctx) {
    return kernel_k(ctx, plain_source, NULL);
}

Test(analyzer, runs_for_several_threads_at_once) {
    need_analyzer();
    svmx_context *ctx = test_open(TEST_COPY, 1);
    pthread_t threads[3];
    for (size_t i = 0; i < SVMX__COUNT(threads); i++)
        cr_assert_eq(pthread_create(&threads[i], NULL, build_plain, ctx), 0);
    for (size_t i = 0; i < SVMX__COUNT(threads); i++) {
        void *kernel;
        pthread_join(threads[i], &kernel);
        expect_facts(kernel);
    }
    svmx_context_release(ctx);
}
