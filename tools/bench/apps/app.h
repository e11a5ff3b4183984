/* An iterative program on a grid of cells, written twice around the same kernels: with svmx, and by hand. */
#ifndef BENCH_APP_H
#define BENCH_APP_H

#include "kernels.h"

#include <stdbool.h>

enum { MOST_ARRAYS = 6, SCALARS = 4, SCALAR_BYTES = 8 };

/* Every app has the first two kernels. start() takes its arrays, then `width`, `top` and the grid's rows. */
enum { APP_START, APP_DIGEST, APP_OWN, APP_KERNELS = APP_OWN + 3 };

/* The fewest rows for each device, and what a row's cells are a multiple of. */
enum { LEAST_ROWS = 8, WIDTH_UNIT = 64 };

struct shared;
struct part;

typedef struct app {
    const char *name, *title;
    source_id source;
    const char *kernels[APP_KERNELS];
    const char *extension; /* One that the kernels need, or NULL. */
    /* Each array's bytes for a cell. The first array is the result, and has 4. */
    unsigned cell_bytes[MOST_ARRAYS];
    bool bitmap;    /* It also has a bit for each cell, which any device may set. */
    unsigned reach; /* The rows on each side of a cell that its work-items touch. */
    /* Each queues a run, and returns its steps. by_hand() drives the parts from `first` to `end`. */
    unsigned (*with_svmx)(struct shared *self);
    unsigned (*by_hand)(struct part *first, struct part *end);
} app;

enum { A_STENCIL, A_CG, A_PIC, A_BFS, APP_COUNT };
extern const app app_stencil, app_cg, app_pic, app_bfs;
extern const app *const all_apps[APP_COUNT];

typedef struct problem {
    const app *app;
    uint32_t width, height;
    unsigned steps; /* Even. A search takes those that it needs. */
} problem;

/* `steps` may be 0, for a number that suits the size. */
problem problem_square(const app *which, uint32_t side, unsigned steps);

/* Gives each device a nearly square part of about `bytes`. */
problem problem_scaled(const app *which, size_t bytes, unsigned devices, unsigned steps);

size_t problem_row(const problem *task, unsigned array); /* In bytes; 0 past the last array. */
size_t problem_bitmap(const problem *task);
size_t problem_group(const problem *task);

/* Skips the point unless this many devices can run it. Returns going(). */
bool problem_fits(const problem *task, unsigned devices);

/* What a run did. The figures are for one step. */
typedef struct run_result {
    double seconds, bytes, commands;
    uint32_t digest;
} run_result;

#endif
