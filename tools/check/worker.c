#include "rules.h"

#include "check_sources.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

/* How many programs a row runs when no count is given. */
typedef struct allowance {
    uint64_t least, most;
    double seconds;
} allowance;

static const allowance one_feature = {3, 40, 0.1}, all_features = {10, 2000, 2.5};

static check_cell *current_cell(check_worker *worker) {
    return &worker->desk->cells[worker->desk->row];
}

void check_fail(check_worker *worker, const char *format, ...) {
    va_list args;
    va_start(args, format);
    vsnprintf(worker->desk->outcome.cause, sizeof worker->desk->outcome.cause, format, args);
    va_end(args);
    _exit(TOOL_EXIT_FAILURE);
}

void check_skip(check_worker *worker, const char *format, ...) {
    check_cell *cell = current_cell(worker);
    va_list args;
    va_start(args, format);
    vsnprintf(cell->note, sizeof cell->note, format, args);
    va_end(args);
    cell->verdict = CHECK_SKIPPED;
}

void check_status(check_worker *worker, svmx_status status, const char *call) {
    if (status != SVMX_OK)
        check_fail(worker, "%.*s gave %s: %s", (int)strcspn(call, "("), call, svmx_status_name(status),
                   svmx_error_message());
}

void check_program(check_worker *worker, const model_program *program, uint64_t steps) {
    check_desk *desk = worker->desk;
    desk->pulse++;
    desk->steps = steps;
    if (!model_run(&worker->rig, program, steps, &desk->outcome)) {
        desk->pulse++;
        model_shrink(&worker->rig, program, &desk->steps, &desk->outcome);
        _exit(TOOL_EXIT_FAILURE);
    }
    *desk->outcome.listing = '\0';
}

static double now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + (double)time.tv_nsec * 1e-9;
}

static void run_seeds(check_worker *worker, unsigned features, unsigned share) {
    const check_settings *settings = worker->settings;
    allowance allowed = features == MODEL_ALL_FEATURES ? all_features : one_feature;
    if (settings->count)
        allowed = (allowance){settings->count, settings->count, 0};
    if (!(features & worker->rig.shape.features)) {
        check_skip(worker, "these devices cannot do that under this strategy and context mode");
        return;
    }
    for (unsigned row = 0; row < check_row_count(); row++)
        if (settings->left_out >> row & 1 && check_row_at(row).features != MODEL_ALL_FEATURES)
            features &= ~check_row_at(row).features;

    /* The first programs wait for the driver to compile kernels, so they are not timed. */
    double end = 0;
    for (uint64_t i = share; i < allowed.most && (i < allowed.least || !end || now() < end);
         i += settings->shares) {
        model_program program;
        worker->desk->seed = settings->seed + i;
        model_generate(&worker->rig.shape, features, worker->desk->seed, &program);
        check_program(worker, &program, settings->steps);
        current_cell(worker)->programs++;
        if (!end && i + 1 >= allowed.least)
            end = now() + allowed.seconds;
    }
}

static void run_pairs(check_worker *worker, void (*run)(check_worker *)) {
    unsigned devices = svmx_device_count(worker->context);
    if (devices < 2)
        check_skip(worker, "it needs two devices");
    for (unsigned a = 0; a < devices; a++)
        for (unsigned b = 0; b < devices; b++) {
            worker->desk->pair[0] = worker->a = a;
            worker->desk->pair[1] = worker->b = b;
            worker->desk->pulse++;
            if (a != b)
                run(worker);
        }
}

static bool open_column(check_worker *worker, check_column column) {
    svmx_options options = worker->settings->tool.context;
    options.strategy = column.strategy;
    options.contexts = column.contexts;
    svmx_status status = svmx_context_create(&options, &worker->context);
    if (status == SVMX_ERROR_UNSUPPORTED) {
        check_skip(worker, "%s", svmx_error_message());
        return false;
    }
    check_status(worker, status, "svmx_context_create");
    check_ok(worker,
             model_rig_open(&worker->rig, worker->context, svmx__rules_cl, worker->settings->largest));
    current_cell(worker)->verdict = CHECK_PASSED;
    return true;
}

void check_work(const check_settings *settings, check_column column, unsigned share, check_desk *desk) {
    check_worker worker = {.settings = settings, .desk = desk, .small = settings->largest < (size_t)1 << 20};
    unsigned first = desk->row ? desk->row : 1;
    desk->row = 0;
    if (!open_column(&worker, column))
        return;
    for (desk->row = first; desk->row < check_row_count(); desk->row++) {
        check_row row = check_row_at(desk->row);
        if (!(settings->rows >> desk->row & 1) || (share && row.scope != CHECK_SEEDED))
            continue;
        desk->pulse++;
        if (row.scope == CHECK_SEEDED)
            run_seeds(&worker, row.features, share);
        else if (row.scope == CHECK_EACH_PAIR)
            run_pairs(&worker, row.run);
        else
            row.run(&worker);
        if (current_cell(&worker)->verdict == CHECK_NOT_RUN)
            current_cell(&worker)->verdict = CHECK_PASSED;
    }
    desk->row = 0;
    model_rig_close(&worker.rig);
    svmx_context_release(worker.context);
}
