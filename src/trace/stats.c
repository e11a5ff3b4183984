/* The summary of each buffer's traffic. */
#include "base/text.h"
#include "trace/trace.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

/* A program may make buffers without end, so only the busiest keep rows of their own. */
enum { ROWS = 100, NAME = 128 };

enum { SIZE, TO_DEVICE, TO_HOST, BETWEEN, WITHIN, LAUNCHES, MERGES, CHANGED, EVICTIONS, COLUMNS };

typedef struct row {
    char name[NAME];
    size_t buffers;
    uint64_t cells[COLUMNS];
} row;

typedef struct svmx__stats {
    row others, hidden;
    size_t count;
    row rows[ROWS]; /* busiest first */
} table;

static row row_of(const svmx_counters *counters, uint64_t size) {
    return (row){.buffers = 1,
                 .cells = {size, counters->bytes_to_device, counters->bytes_to_host,
                           counters->bytes_between_devices, counters->bytes_within_device, counters->launches,
                           counters->merges, counters->changed_elements, counters->evictions}};
}

static uint64_t traffic(const row *of) {
    return of->cells[TO_DEVICE] + of->cells[TO_HOST] + of->cells[BETWEEN];
}

static void fold(row *sum, const row *part) {
    sum->buffers += part->buffers;
    for (size_t i = 0; i < COLUMNS; i++)
        sum->cells[i] += part->cells[i];
}

static void insert(table *all, const row *made) {
    size_t at = all->count;
    while (at > 0 && traffic(&all->rows[at - 1]) < traffic(made))
        at--;
    if (all->count == ROWS)
        fold(&all->others, at == ROWS ? made : &all->rows[--all->count]);
    if (at == ROWS)
        return;
    memmove(&all->rows[at + 1], &all->rows[at], (all->count++ - at) * sizeof(row));
    all->rows[at] = *made;
}

void svmx__stats_keep(const svmx__buffer *buffer) {
    svmx_context *context = buffer->context;
    if (context->stats && !context->statistics)
        context->statistics = calloc(1, sizeof(table));
    if (!context->statistics) /* without memory, the buffer still counts in the total */
        return;
    row made = row_of(&buffer->counters, buffer->host.size);
    (void)svmx__escape(made.name, sizeof made.name, svmx__buffer_name(buffer), SVMX__FOR_TERMINAL);
    if (buffer->flags & SVMX__ALLOC_HIDDEN)
        fold(&context->statistics->hidden, &made);
    else
        insert(context->statistics, &made);
}

/* The name comes last, since nobody knows how wide a terminal draws it. */
static void print(const row *of, const char *name) {
    for (size_t i = 0; i < COLUMNS; i++)
        fprintf(stderr, "%*" PRIu64 " ", i < LAUNCHES ? 12 : 9, of->cells[i]);
    fprintf(stderr, " %s\n", name);
}

static void print_sum(const row *sum, const char *what) {
    char name[NAME];
    (void)snprintf(name, sizeof name, "(%zu %s)", sum->buffers, what);
    if (sum->buffers > 0)
        print(sum, name);
}

void svmx__stats_print(svmx_context *context) {
    if (!context->stats)
        return;
    table *all = context->statistics;
    row total = row_of(&context->counters, all ? all->others.cells[SIZE] + all->hidden.cells[SIZE] : 0);
    flockfile(stderr);
    fprintf(
        stderr, "svmx: traffic of each buffer, in bytes\n%12s %12s %12s %12s %12s %9s %9s %9s %9s  buffer\n",
        "size", "to device", "to host", "between", "within", "launches", "merges", "changed", "evictions");
    for (size_t i = 0; all && i < all->count; i++) {
        print(&all->rows[i], all->rows[i].name);
        total.cells[SIZE] += all->rows[i].cells[SIZE];
    }
    if (all) {
        print_sum(&all->others, "more");
        print_sum(&all->hidden, "of svmx's own");
    }
    print(&total, "(total)");
    funlockfile(stderr);
    free(all);
    context->statistics = NULL;
}
