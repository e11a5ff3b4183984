/* svmx-check fills a table. Each row is a check, and each column a strategy and a context mode. A column runs
 * in worker processes, so that a driver's crash or hang costs one cell and not the report. */
#ifndef CHECK_CHECK_H
#define CHECK_CHECK_H

#include "common/options.h"
#include "model/run.h"

#include <stdatomic.h>

enum { CHECK_MOST_ROWS = 48, CHECK_MOST_COLUMNS = 6, CHECK_MOST_JOBS = 256, CHECK_TEXT = 512 };

typedef struct check_settings {
    tool_options tool;
    uint64_t rows; /* A bit for each row to run. */
    uint64_t left_out;
    uint64_t seed, count; /* A count of 0 runs what fits in a short time. */
    uint64_t steps;
    size_t largest;
    unsigned jobs;   /* Workers that run at once. */
    unsigned shares; /* Workers among which a column's seeds are divided. */
    unsigned timeout;
} check_settings;

typedef struct check_column {
    svmx_strategy strategy;
    svmx_contexts contexts;
} check_column;

typedef enum check_verdict { CHECK_NOT_RUN, CHECK_SKIPPED, CHECK_PASSED, CHECK_FAILED } check_verdict;

typedef struct check_cell {
    check_verdict verdict;
    uint64_t programs;
    char note[CHECK_TEXT]; /* Why it was skipped. */
} check_cell;

/* The memory that a worker shares with its parent. */
typedef struct check_desk {
    atomic_uint pulse; /* Rises while the worker makes progress. */
    unsigned row;      /* The one under way. */
    unsigned pair[2];
    uint64_t seed, steps;
    check_cell cells[CHECK_MOST_ROWS];
    model_outcome outcome;
} check_desk;

/* What a check is given. */
typedef struct check_worker {
    const check_settings *settings;
    check_desk *desk;
    svmx_context *context;
    model_rig rig;
    unsigned a, b; /* The ordered pair of devices. */
    bool small;    /* The driver is a simulator, or is to be treated as one. */
} check_worker;

typedef enum check_scope { CHECK_OPENING, CHECK_ONCE, CHECK_EACH_PAIR, CHECK_SEEDED } check_scope;

typedef struct check_row {
    const char *name, *summary;
    void (*run)(check_worker *worker);
    check_scope scope;
    unsigned features; /* Of a seeded row. */
} check_row;

/* rows.c */

unsigned check_row_count(void);
check_row check_row_at(unsigned row);

/* worker.c */

/* Runs a column's rows from `desk->row`; or, for a share other than the first, only its part of the seeds.
 * Ends the process at the first failure, which may have left the context unusable. */
void check_work(const check_settings *settings, check_column column, unsigned share, check_desk *desk);

__attribute__((format(printf, 2, 3))) _Noreturn void check_fail(check_worker *worker, const char *format,
                                                                ...);
__attribute__((format(printf, 2, 3))) void check_skip(check_worker *worker, const char *format, ...);

#define check_ok(worker, call) check_status(worker, call, #call)
void check_status(check_worker *worker, svmx_status status, const char *call);

/* Fails unless a program agrees with the model. */
void check_program(check_worker *worker, const model_program *program, uint64_t steps);

#endif
