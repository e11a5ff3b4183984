/* Heat on a plate, by a 5-point stencil from one array to the other and back. */
#include "exchange.h"
#include "shared.h"
#include "util.h"

enum { RELAX = APP_OWN };

static unsigned with_svmx(shared *s) {
    for (unsigned step = 0; step < s->task.steps; step++)
        shared_launch(s, RELAX,
                      SVMX_ARGS(shared_rows(s, step % 2, SVMX_READ, 1),
                                shared_rows(s, 1 - step % 2, SVMX_OVERWRITE, 0), VALUE(s->task.width),
                                VALUE(s->task.height)));
    return s->task.steps;
}

/* With several ghost rows, a part computes on those that are still good, and exchanges when none is. */
static unsigned by_hand(part *first, part *end) {
    const team *all = first->team;
    for (unsigned step = 0; step < all->task.steps; step++) {
        const unsigned spare = all->ghosts - 1 - step % all->ghosts;
        const halo rows = {.array = 1 - step % 2, .inside = all->ghosts};
        EACH_PART(p, first, end) {
            part_args(p, RELAX,
                      ARGS(ARG(p->arrays[step % 2]), ARG(p->arrays[rows.array]), ARG(all->task.width),
                           ARG(p->height)));
            if (spare == 0)
                halo_send(p, RELAX, rows, NULL);
            else
                part_launch(p, RELAX, p->index > 0 ? p->first - spare : 0,
                            (uint32_t)smaller(p->end + spare, all->task.height), NULL);
        }
        EACH_PART(p, first, spare == 0 ? end : first) {
            halo_receive(p, rows);
        }
    }
    return all->task.steps;
}

const app app_stencil = {
    .name = "stencil",
    .title = "Stencil",
    .source = S_STENCIL,
    .kernels = {"start", "digest", "relax"},
    .cell_bytes = {4, 4},
    .reach = 1,
    .with_svmx = with_svmx,
    .by_hand = by_hand,
};
