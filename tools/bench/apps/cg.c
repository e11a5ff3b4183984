/* Conjugate gradients on a sparse matrix with a row for each cell. The host never needs a scalar. */
#include "exchange.h"
#include "shared.h"

enum { MULTIPLY = APP_OWN, ADVANCE, TURN };
enum { X, R, P, Q, VALUES, DISTANCES };
enum { PQ = 2 }; /* The first two scalars take turns as r'r. */

static svmx_arg scalar(const shared *s, unsigned which) {
    return svmx_read(s->scalars[which], SCALAR_BYTES);
}

static svmx_arg sum(shared *s, unsigned which) {
    shared_zero(s, s->scalars[which], SCALAR_BYTES);
    return svmx_update(s->scalars[which], SCALAR_BYTES, SVMX_ADD, SVMX_I64);
}

static unsigned with_svmx(shared *s) {
    const svmx_arg width = VALUE(s->task.width);
    for (unsigned step = 0; step < s->task.steps; step++) {
        const unsigned rr = step % 2, next_rr = 1 - rr;
        /* The matrix decides which of p is read. */
        shared_launch(s, MULTIPLY,
                      SVMX_ARGS(shared_rows(s, VALUES, SVMX_READ, 0), shared_rows(s, DISTANCES, SVMX_READ, 0),
                                shared_declare(s, P, SVMX_READ, 1), shared_rows(s, Q, SVMX_OVERWRITE, 0),
                                sum(s, PQ), width));
        shared_launch(s, ADVANCE,
                      SVMX_ARGS(shared_rows(s, P, SVMX_READ, 0), shared_rows(s, Q, SVMX_READ, 0),
                                shared_rows(s, X, SVMX_WRITE, 0), shared_rows(s, R, SVMX_WRITE, 0),
                                scalar(s, rr), scalar(s, PQ), sum(s, next_rr), width));
        shared_launch(s, TURN,
                      SVMX_ARGS(shared_rows(s, R, SVMX_READ, 0), shared_rows(s, P, SVMX_WRITE, 0),
                                scalar(s, rr), scalar(s, next_rr), width));
    }
    return s->task.steps;
}

/* r's halo travels with its sum, and each part computes its ghosts of p. So parts meet twice, not thrice. */
static unsigned by_hand(part *first, part *end) {
    const problem *task = &first->team->task;
    const halo rows = {.array = R, .inside = 1};
    for (unsigned step = 0; step < task->steps; step++) {
        const unsigned rr = step % 2, next_rr = 1 - rr;
        EACH_PART(p, first, end) {
            const cl_mem *a = p->arrays;
            cl_mem pq = sum_begin(p, PQ);
            part_args(
                p, MULTIPLY,
                ARGS(ARG(a[VALUES]), ARG(a[DISTANCES]), ARG(a[P]), ARG(a[Q]), ARG(pq), ARG(task->width)));
            part_launch(p, MULTIPLY, p->first, p->end, sum_event(p));
            sum_send(p);
        }
        EACH_PART(p, first, end) {
            const cl_mem *a = p->arrays;
            sum_receive(p, PQ);
            cl_mem next = sum_begin(p, next_rr);
            part_args(p, ADVANCE,
                      ARGS(ARG(a[P]), ARG(a[Q]), ARG(a[X]), ARG(a[R]), ARG(p->scalars[rr]),
                           ARG(p->scalars[PQ]), ARG(next), ARG(task->width)));
            halo_send(p, ADVANCE, rows, sum_event(p));
            sum_send(p);
        }
        EACH_PART(p, first, end) {
            halo_receive(p, rows);
            sum_receive(p, next_rr);
            part_args(p, TURN,
                      ARGS(ARG(p->arrays[R]), ARG(p->arrays[P]), ARG(p->scalars[rr]),
                           ARG(p->scalars[next_rr]), ARG(task->width)));
            part_launch(p, TURN, p->top, p->top + p->height, NULL);
        }
    }
    return task->steps;
}

const app app_cg = {
    .name = "cg",
    .title = "Conjugate gradients",
    .source = S_CG,
    .kernels = {"start", "digest", "multiply", "advance", "turn"},
    .extension = "cl_khr_int64_base_atomics",
    .cell_bytes = {4, 4, 4, 4, 20, 20},
    .reach = 1,
    .with_svmx = with_svmx,
    .by_hand = by_hand,
};
