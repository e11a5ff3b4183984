#include "app.h"

#include "machine.h"
#include "outcome.h"
#include "util.h"

#include <math.h>

const app *const all_apps[APP_COUNT] = {&app_stencil, &app_cg, &app_pic, &app_bfs};

static unsigned steps_for(uint64_t cells, unsigned asked) {
    const uint64_t work = machine_is_cpu() ? 16 * MIB : 128 * MIB;
    return (unsigned)round_up(asked ? asked : smaller(larger(work / cells, 8), 128), 2);
}

problem problem_square(const app *which, uint32_t side, unsigned steps) {
    return (problem){which, side, side, steps_for((uint64_t)side * side, steps)};
}

static size_t cell_bytes(const app *which) {
    size_t bytes = 0;
    for (unsigned a = 0; a < MOST_ARRAYS; a++)
        bytes += which->cell_bytes[a];
    return bytes;
}

problem problem_scaled(const app *which, size_t bytes, unsigned devices, unsigned steps) {
    const size_t cells = bytes / cell_bytes(which), side = (size_t)sqrt((double)cells);
    const size_t width = round_up(side, side > GROUP_SIZE ? GROUP_SIZE : WIDTH_UNIT);
    const size_t rows = larger((cells + width / 2) / width, LEAST_ROWS);
    return (problem){which, (uint32_t)width, (uint32_t)(rows * devices), steps_for(cells, steps)};
}

size_t problem_row(const problem *task, unsigned array) {
    return array < MOST_ARRAYS ? (size_t)task->width * task->app->cell_bytes[array] : 0;
}

size_t problem_bitmap(const problem *task) {
    return task->app->bitmap ? (size_t)task->width * task->height / 8 : 0;
}

size_t problem_group(const problem *task) {
    return task->width % GROUP_SIZE == 0 ? GROUP_SIZE : WIDTH_UNIT;
}

bool problem_fits(const problem *task, unsigned devices) {
    if (task->height < LEAST_ROWS * devices)
        skip("needs %d rows for each device", LEAST_ROWS);
    if (problem_bitmap(task) > UINT32_MAX / 8)
        skip("needs fewer than 2^32 cells");
    if (task->app->extension && !machine_has(devices, task->app->extension))
        skip("needs %s", task->app->extension);
    const size_t rows = task->height / devices + 1;
    footprint need = {devices, rows * task->width * cell_bytes(task->app) + 5 * problem_bitmap(task)};
    for (unsigned a = 0; a < MOST_ARRAYS; a++)
        need.largest = larger(need.largest, rows * problem_row(task, a));
    return machine_fits(need);
}
