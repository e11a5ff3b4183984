/* Breadth-first search of a random graph. A step is a level, after which the host asks what it found. */
#include "exchange.h"
#include "shared.h"
#include "util.h"

#include <string.h>

enum { EXPAND = APP_OWN, VISIT };
enum { LEVELS, EDGES };
enum { FOUND, LISTED };
enum { DEGREE = 4, RECORD = 8, WORD = 4 };

static unsigned with_svmx(shared *s) {
    const size_t size = problem_bitmap(&s->task);
    const uint32_t top = 0;
    const svmx_arg width = VALUE(s->task.width);
    const svmx_arg own_marks = s->automatic ? svmx_auto(s->bitmap, size)
                                            : svmx_sliced(svmx_read(s->bitmap, size), s->task.width / 8);
    uint32_t level = 0;
    for (uint32_t before = UINT32_MAX, found = 0; found != before; level++) {
        before = found;
        shared_zero(s, s->bitmap, size);
        shared_launch(s, EXPAND,
                      SVMX_ARGS(shared_rows(s, LEVELS, SVMX_READ, 0), shared_rows(s, EDGES, SVMX_READ, 0),
                                svmx_update(s->bitmap, size, SVMX_OR, SVMX_U32), width, VALUE(level)));
        shared_launch(s, VISIT,
                      SVMX_ARGS(shared_rows(s, LEVELS, SVMX_WRITE, 0), own_marks,
                                svmx_update(s->scalars[FOUND], WORD, SVMX_ADD, SVMX_U32), width, VALUE(top),
                                VALUE(level)));
        (void)SVMX(svmx_copy(s->session->context, &found, s->scalars[FOUND], sizeof found));
    }
    return level;
}

/* What the host knows after a level. */
typedef struct frontier {
    uint32_t found[SVMX_MAX_DEVICES], fresh[SVMX_MAX_DEVICES];
    size_t total;
} frontier;

static size_t marks_offset(const part *p, uint32_t row) {
    return (size_t)row * p->team->task.width / 8;
}

/* A list has room for all the edges of a part's frontier. Records left over from earlier levels do no harm.
 */
static size_t list_size(const frontier *last, unsigned sender) {
    return (size_t)last->fresh[sender] * DEGREE * RECORD;
}

static bool sends_lists(const team *all, const frontier *last) {
    return all->how.order == EARLY && last->total * DEGREE * RECORD < problem_bitmap(&all->task) / all->count;
}

static void send_marks(part *p, const frontier *last) {
    const size_t start = marks_offset(p, p->first), stop = marks_offset(p, p->end);
    const size_t size = problem_bitmap(&p->team->task);
    const passage by = p->team->how.by;
    cl_command_queue queue = p->device->run;
    if (!sends_lists(p->team, last)) {
        if (start > 0)
            message_add(p, queue, TO_ALL, by, p->bitmap, 0, start, 0);
        if (stop < size)
            message_add(p, queue, TO_ALL, by, p->bitmap, stop, size - stop, stop);
    } else if (last->fresh[p->index]) {
        const cl_ulong words = size / WORD, first = start / WORD, end = stop / WORD;
        part_zero(p, p->scalars[LISTED], WORD);
        part_exchange_kernel(
            p, LIST_MARKS, words,
            ARGS(ARG(p->bitmap), ARG(words), ARG(first), ARG(end), ARG(p->list), ARG(p->scalars[LISTED])));
        message_add(p, queue, TO_ALL, by, p->list, 0, list_size(last, p->index), 0);
    }
    (void)CL(clFlush, queue);
    message_post(p, TO_ALL);
}

static void receive_marks(part *p, const frontier *last) {
    const bool lists = sends_lists(p->team, last);
    const size_t start = marks_offset(p, p->first), own = marks_offset(p, p->end) - start;
    size_t filled = 0;
    for (unsigned d = 0; d < p->team->count; d++) {
        const size_t size = lists ? list_size(last, d) : own;
        if (d != p->index && size > 0) {
            message_fetch(p, p->device->run, d, TO_ALL, lists ? 0 : start, size, p->inbox, filled, NULL);
            filled += size;
        }
    }
    const cl_ulong first = start / WORD, words = own / WORD, records = filled / RECORD;
    const cl_uint others = p->team->count - 1;
    if (!lists)
        part_exchange_kernel(p, JOIN_BITMAPS, words,
                             ARGS(ARG(p->bitmap), ARG(first), ARG(p->inbox), ARG(words), ARG(others)));
    else if (records)
        part_exchange_kernel(p, JOIN_LISTS, records, ARGS(ARG(p->bitmap), ARG(p->inbox), ARG(records)));
}

static void count_found(part *p, frontier *last) {
    last->total = 0;
    for (unsigned d = 0; d < p->team->count; d++) {
        uint32_t found;
        memcpy(&found, message_peek(p, d, TO_SUM), sizeof found);
        last->fresh[d] = found - last->found[d];
        last->found[d] = found;
        last->total += last->fresh[d];
    }
}

/* Each part sends the marks that it made to their owners: as bitmaps, or in lists. */
static unsigned by_hand(part *first, part *end) {
    const team *all = first->team;
    frontier last = {.fresh = {1}, .total = 1};
    uint32_t level = 0;
    for (; last.total > 0 && going(); level++) {
        EACH_PART(p, first, end) {
            part_zero(p, p->bitmap, problem_bitmap(&all->task));
            part_args(p, EXPAND,
                      ARGS(ARG(p->arrays[LEVELS]), ARG(p->arrays[EDGES]), ARG(p->bitmap),
                           ARG(all->task.width), ARG(level)));
            part_launch(p, EXPAND, p->first, p->end, NULL);
            if (all->count > 1)
                send_marks(p, &last);
        }
        EACH_PART(p, first, end) {
            if (all->count > 1)
                receive_marks(p, &last);
            part_args(p, VISIT,
                      ARGS(ARG(p->arrays[LEVELS]), ARG(p->bitmap), ARG(p->scalars[FOUND]),
                           ARG(all->task.width), ARG(p->top), ARG(level)));
            part_launch(p, VISIT, p->first, p->end, NULL);
            message_add(p, p->device->run, TO_SUM, BY_HOST, p->scalars[FOUND], 0, WORD, 0);
            (void)CL(clFlush, p->device->run);
            message_post(p, TO_SUM);
        }
        count_found(first, &last);
    }
    return level;
}

const app app_bfs = {
    .name = "bfs",
    .title = "Breadth-first search",
    .source = S_BFS,
    .kernels = {"start", "digest", "expand", "visit"},
    .cell_bytes = {4, 16},
    .bitmap = true,
    .with_svmx = with_svmx,
    .by_hand = by_hand,
};
