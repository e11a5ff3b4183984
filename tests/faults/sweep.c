/* Runs a scenario once for each thing in it that can fail.
 *
 * No run may hang, crash, leak, break a rule of the strict layer, or give wrong data as good. After an error,
 * overwriting must heal each buffer, and the scenario must then run right in the same context.
 */
#include "steps.h"
#include "wraps.h"

#include "layer/load.h"

#include <signal.h>

enum { CALLS, COMMANDS, HEAP, KINDS };
enum { PATIENCE_SECONDS = 300, PIECE = 2048, LONG_STRIDE = 7 };

static const layer_control *layer;
static char source[8192];

static void say_which_run(int signal_number) {
    if (write(STDERR_FILENO, run.title, strlen(run.title)) > 0 && write(STDERR_FILENO, "\n", 1) > 0)
        raise(signal_number);
    _exit(EXIT_FAILURE);
}

static void set_fault(int kind, uint64_t nth) {
    if (kind == HEAP)
        heap_fail(nth);
    else
        layer->fail(kind == CALLS ? LAYER_FAULT_CALL : LAYER_FAULT_COMMAND, nth);
}

static void open_context(test_setup setup, size_t budget, const char *devices) {
    const svmx_options options = {.size = sizeof options,
                                  .strategy = setup.strategy,
                                  .contexts = setup.contexts,
                                  .devices = devices,
                                  .device_memory = budget};
    svmx_context *ctx = NULL;
    svmx_program *program = NULL;
    must(svmx_context_create(&options, &ctx));
    run.ctx = ctx;
    must(svmx_program_build(ctx, source, NULL, &program));
    run.program = program;
}

static void check_all(void) {
    for (size_t i = 0; i < run.buffer_count; i++)
        check(run.buffers[i]);
    succeeded(svmx_sync(run.ctx));
}

/* In pieces, so that one spoiled range cannot hide a stale one. */
static void for_each_piece(void (*action)(words)) {
    for (const words *w = run.buffers; w < run.buffers + run.buffer_count; w++) {
        const size_t piece = w->count / 4 > PIECE ? w->count / 4 : PIECE;
        for (size_t first = 0; first < w->count; first += piece)
            action(part(*w, first, w->count - first < piece ? w->count - first : piece));
    }
}

/* A launch on a buffer of pointers reaches all the others, which may still be spoiled. */
static void heal(words w) {
    svmx_buffer_info info;
    assert_ok(svmx_buffer_get_info(run.ctx, w.shared, &info, sizeof info));
    info.flags &SVMX_ALLOC_POINTERS ? ramp_on_host(w, 1) : ramp(0, w, 1);
    check(w);
}

static void drop_buffers(void) {
    svmx_event_release(run.event);
    svmx_merge_release(run.merge);
    run.event = NULL;
    run.merge = NULL;
    while (run.buffer_count > 0) {
        svmx_buffer_info info;
        assert_ok(svmx_buffer_get_info(run.ctx, run.buffers[--run.buffer_count].shared, &info, sizeof info));
        succeeded(svmx_free(run.ctx, info.base));
    }
}

static void recover(scenario plan) {
    for_each_piece(check_on_devices);
    for_each_piece(check);
    succeeded(svmx_sync(run.ctx));
    run.may_fail = run.partly_done = false;
    strncat(run.title, ", in recovery", sizeof run.title - strlen(run.title) - 1);
    for_each_piece(heal);
    drop_buffers();
    plan.steps();
    check_all();
}

static void close_context(void) {
    drop_buffers();
    for (size_t i = 0; i < MOST_KERNELS; i++)
        svmx_kernel_release(run.kernels[i]);
    svmx_program_release(run.program);
    svmx_context_release(run.ctx);
}

static void attempt(test_setup setup, scenario plan, int kind, uint64_t nth) {
    const char *devices = test_devices(2);
    if (setjmp(run.stop) != 0)
        return;
    set_fault(kind, plan.with_opening ? nth : 0);
    open_context(setup, plan.budget, devices);
    if (!plan.with_opening)
        set_fault(kind, nth);
    plan.steps();
    check_all();
}

/* Returns whether the scenario was long enough for the fault to happen. */
static bool run_once(test_setup setup, scenario plan, int kind, uint64_t nth) {
    static const char *const kinds[] = {"OpenCL call", "command", "host allocation"};
    const size_t live = heap_live();
    const uint64_t faults = layer->counts().faults;
    run = (scenario_run){.may_fail = nth > 0};
    int length = snprintf(run.title, sizeof run.title, "with %s %ju failing", kinds[kind], (uintmax_t)nth);
    alarm(PATIENCE_SECONDS);
    attempt(setup, plan, kind, nth);

    /* With no error so far, the fault may still come while the context closes. */
    const bool closing_too = run.errors == 0;
    if (!closing_too) {
        set_fault(kind, 0);
        snprintf(run.title + length, sizeof run.title - (size_t)length, " (%s)",
                 kind == HEAP ? heap_failed() : layer->counts().last_fault);
        if (run.program)
            recover(plan);
    }
    close_context();
    set_fault(kind, 0);
    const bool happened = kind == HEAP ? heap_failed() != NULL : layer->counts().faults > faults;
    assert_that(happened || run.errors == 0, "%s: there was an error and no fault", run.title);
    /* The first run makes what lasts as long as the process, such as a trace file's record. The last run of
     * each kind has no fault either, and is checked. */
    assert_that(heap_live() == live || nth == 0, "%s: %zu blocks, pages or threads leak", run.title,
                heap_live() - live);
    assert_that(layer->counts().live_events == 0, "%s: events leak", run.title);
    return happened;
}

static void prepare(scenario plan) {
    /* Finding the real topology would take most of each run. */
    setenv("HWLOC_SYNTHETIC", "pu:2", 1);
    layer = layer_load(plan.driver);
    FILE *file = fopen(KERNEL_FILE, "r");
    assert_that(file && fread(source, 1, sizeof source - 1, file) > 0 && feof(file),
                "cannot read " KERNEL_FILE);
    fclose(file);
    const struct sigaction action = {.sa_handler = say_which_run,
                                     .sa_flags = (int)(SA_RESETHAND | SA_NODEFER)};
    sigaction(SIGABRT, &action, NULL);
    sigaction(SIGALRM, &action, NULL);
}

void sweep(test_setup setup, scenario plan) {
    const uint64_t stride = plan.long_sweep && !getenv("SVMX_SWEEP_ALL") ? LONG_STRIDE : 1;
    prepare(plan);
    run_once(setup, plan, CALLS, 0);
    unsigned runs[KINDS] = {0};
    for (int kind = 0; kind < KINDS; kind++)
        for (uint64_t nth = 1; run_once(setup, plan, kind, nth); nth += stride)
            runs[kind]++;
    cr_assert(runs[CALLS] > 0 && runs[COMMANDS] > 0 && runs[HEAP] > 0, "a kind of fault never happened");
    cr_log_info("failed %u calls, %u commands and %u host allocations", runs[CALLS], runs[COMMANDS],
                runs[HEAP]);
    builds_release();
    layer->check_leaks();
}
