/* Particle in cell: particles scatter their charge within two rows, and a stencil on it pushes them. */
#include "exchange.h"
#include "shared.h"

enum { DEPOSIT = APP_OWN, PUSH };
enum { PARTICLES, CHARGE };
enum { STRAY = 2 };

static unsigned with_svmx(shared *s) {
    const svmx_arg width = VALUE(s->task.width), height = VALUE(s->task.height);
    const size_t row = problem_row(&s->task, CHARGE), size = row * s->task.height;
    /* The particles decide where charge goes. */
    const svmx_arg near_home =
        svmx_halo(svmx_update(s->arrays[CHARGE], size, SVMX_ADD, SVMX_I32), row, STRAY * row, STRAY * row);
    for (unsigned step = 0; step < s->task.steps; step++) {
        shared_zero(s, s->arrays[CHARGE], size);
        shared_launch(s, DEPOSIT,
                      SVMX_ARGS(shared_rows(s, PARTICLES, SVMX_READ, 0), near_home, width, height));
        shared_launch(s, PUSH,
                      SVMX_ARGS(shared_rows(s, PARTICLES, SVMX_WRITE, 0),
                                shared_rows(s, CHARGE, SVMX_READ, 1), width, height));
    }
    return s->task.steps;
}

/* Neighbours swap their counts of the rows that the other owns or reads, so one exchange serves both. */
static unsigned by_hand(part *first, part *end) {
    const problem *task = &first->team->task;
    const halo rows = {.array = CHARGE, .inside = 1, .outside = STRAY};
    EACH_PART(p, first, end) {
        for (unsigned kernel = DEPOSIT; kernel <= PUSH; kernel++)
            part_args(
                p, kernel,
                ARGS(ARG(p->arrays[PARTICLES]), ARG(p->arrays[CHARGE]), ARG(task->width), ARG(p->height)));
    }
    for (unsigned step = 0; step < task->steps; step++) {
        EACH_PART(p, first, end) {
            part_zero(p, p->arrays[CHARGE], p->height * problem_row(task, CHARGE));
            halo_send(p, DEPOSIT, rows, NULL);
        }
        EACH_PART(p, first, end) {
            halo_receive(p, rows);
            part_launch(p, PUSH, p->first, p->end, NULL);
        }
    }
    return task->steps;
}

const app app_pic = {
    .name = "pic",
    .title = "Particle in cell",
    .source = S_PIC,
    .kernels = {"start", "digest", "deposit", "push"},
    .cell_bytes = {4, 4},
    .reach = STRAY,
    .with_svmx = with_svmx,
    .by_hand = by_hand,
};
