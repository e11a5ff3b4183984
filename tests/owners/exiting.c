/* Usage: exiting WAY FILE DEVICES. Adds 1 to the file's first words, and ends in that way without a release.
 */
#include "kernels.h"

#include <CL/cl.h>
#include <pthread.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <svmx.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

static svmx_context *ctx;
static svmx_program *program;
static svmx_kernel *add;
static uint32_t *file;
static svmx_lease *lease;
static cl_event gate;
static pthread_t main_thread;
static const char *way;
static const svmx_grid grid = {.dims = 1, .global = {WORDS}, .local = {WORDS}};

static bool is(const char *name) {
    return strcmp(way, name) == 0;
}

static void check(svmx_status status) {
    if (status == SVMX_OK)
        return;
    fprintf(stderr, "%s: %s\n", svmx_status_name(status), svmx_error_message());
    _exit(EXIT_FAILURE);
}

static void launch(const char *name, unsigned device, svmx_arg range, uint32_t n) {
    svmx_kernel *kernel = add;
    if (strcmp(name, "add") != 0)
        check(svmx_kernel_create(program, name, &kernel));
    check(svmx_launch(kernel, device, &grid, (svmx_arg[]){range, svmx_value(&n, sizeof n)}, 2, NULL));
    if (kernel != add)
        svmx_kernel_release(kernel);
}

static void add_one(void) {
    launch("add", 0, svmx_write(file, BYTES), 1);
}

static void clean_up(void) {
    check(svmx_release(ctx, lease, NULL, 0));
    svmx_kernel_release(add);
    svmx_program_release(program);
    svmx_context_release(ctx);
}

static void *leave(void *unused) {
    (void)unused;
    add_one();
    exit(EXIT_SUCCESS);
}

static void *keep_reading(void *unused) {
    uint32_t word;
    while (svmx_copy(ctx, &word, file + WORDS, sizeof word) == SVMX_OK)
        sched_yield();
    return unused;
}

static void interrupted(int number) {
    (void)number;
    clSetUserEventStatus(gate, CL_COMPLETE); /* NOLINT(bugprone-signal-handler,cert-sig30-c): programs do */
    exit(EXIT_SUCCESS);                      /* NOLINT(bugprone-signal-handler,cert-sig30-c) */
}

static void *interrupt(void *unused) {
    nanosleep(&(struct timespec){.tv_nsec = 200000000}, NULL);
    pthread_kill(main_thread, SIGINT);
    return unused;
}

/* The sync cannot end before the signal has come. */
static void sleep_in_a_sync(void) {
    svmx_opencl objects;
    pthread_t thread;
    check(svmx_device_get_opencl(ctx, 0, &objects, sizeof objects));
    gate = clCreateUserEvent(objects.context, NULL);
    check(svmx_acquire(ctx, 0, svmx_write(file, BYTES), &lease));
    check(svmx_release(ctx, lease, &gate, 1));
    signal(SIGINT, interrupted);
    main_thread = pthread_self();
    pthread_create(&thread, NULL, interrupt, NULL);
    pthread_detach(thread);
    check(svmx_sync(ctx));
}

static void fork_and_exit(void) {
    int status;
    check(svmx_wait(ctx, file, BYTES));
    const pid_t child = fork();
    if (child == 0)
        exit(EXIT_SUCCESS);
    if (waitpid(child, &status, 0) != child || status != 0 || *(volatile uint32_t *)file != 0)
        _exit(EXIT_FAILURE);
}

int main(int argc, char **argv) {
    uint32_t own[WORDS] = {0};
    svmx_status status;
    pthread_t thread;
    if (argc != 4)
        return EXIT_FAILURE;
    way = argv[1];
    alarm(120);
    check(svmx_context_create(&(svmx_options){.strategy = SVMX_STRATEGY_COPY, .devices = argv[3]}, &ctx));
    check(svmx_program_build(ctx, OWNERS_SOURCE, NULL, &program));
    check(svmx_kernel_create(program, "add", &add));
    if (is("late handler"))
        atexit(add_one);
    if (is("faults")) {
        uint32_t *words = svmx_alloc(ctx, BYTES, 0, NULL), *list = svmx_alloc(ctx, BYTES, 0, NULL);
        for (unsigned d = 0; d < 2; d++)
            launch("put", d, svmx_update(words, BYTES, SVMX_STORE, SVMX_U32), d + 1);
        launch("emit", 0, svmx_append(list + 1, 4, 4, list), 1);
        return EXIT_SUCCESS;
    }
    file = svmx_open(ctx, argv[2], 0, 0, &status);
    check(status);
    if (!is("thread"))
        add_one();

    if (is("hold")) { /* until its input ends */
        puts("held");
        fflush(stdout);
        getchar();
    } else if (is("thread")) {
        pthread_create(&thread, NULL, leave, NULL);
        pause();
    } else if (is("busy thread")) {
        pthread_create(&thread, NULL, keep_reading, NULL);
        pthread_detach(thread);
    } else if (is("open map")) {
        check(svmx_map(ctx, file + WORDS, BYTES, SVMX_WRITE));
    } else if (is("open lease") || is("clean-up")) {
        check(svmx_acquire(ctx, 1, svmx_write(file, BYTES), &lease));
        if (is("clean-up"))
            atexit(clean_up);
    } else if (is("list")) {
        launch("emit", 1, svmx_append(file + WORDS, BYTES, 4, svmx_alloc(ctx, 4, 0, NULL)), WORDS);
    } else if (is("list on the stack")) {
        check(svmx_register(ctx, own, sizeof own, 0));
        launch("emit", 1, svmx_append(file + WORDS, BYTES, 4, own), WORDS);
    } else if (is("signal")) {
        sleep_in_a_sync();
    } else if (is("fork")) {
        fork_and_exit();
    } else if (is("failure")) {
        check(svmx_sync(ctx));
        setrlimit(RLIMIT_FSIZE, &(struct rlimit){0, RLIM_INFINITY});
    }
    return EXIT_SUCCESS;
}
