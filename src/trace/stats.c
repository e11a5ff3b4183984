/* The summary of each buffer's and each device's traffic. */
#include "base/text.h"
#include "memory/displaced.h"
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
    struct {
        char name[NAME];
        uint64_t bytes;
    } most_refetched[SVMX_MAX_DEVICES];
    struct {
        char *text;
        uint64_t launches;
    } decisions[ROWS];
    uint64_t other_launches;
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
    for (unsigned d = 0; buffer->displaced && d < context->count; d++) {
        if (buffer->displaced[d].refetched <= context->statistics->most_refetched[d].bytes)
            continue;
        context->statistics->most_refetched[d].bytes = buffer->displaced[d].refetched;
        memcpy(context->statistics->most_refetched[d].name, made.name, NAME);
    }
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

static void print_devices(const svmx_context *context) {
    fprintf(stderr,
            "svmx: memory and traffic of each device, in bytes\n%12s %12s %12s %12s %12s %9s  device\n",
            "budget", "peak", "in", "out", "refetched", "evictions");
    for (const svmx__device *device = context->devices; device < context->devices + context->count;
         device++) {
        char name[NAME];
        fprintf(stderr, "%12zu %12zu %12" PRIu64 " %12" PRIu64 " %12" PRIu64 " %9" PRIu64 "  device %u: %s\n",
                device->budget, device->peak, device->bytes_in, device->bytes_out, device->refetched,
                device->evictions, device->index,
                svmx__escape(name, sizeof name, device->hardware.name, SVMX__FOR_TERMINAL));
    }
}

/* A device has thrashed if what it gave up came back again and again, and added a quarter to its input. */
static void print_thrashing(const svmx__device *device, const table *all) {
    const uint64_t needed =
        device->bytes_in - (device->refetched < device->bytes_in ? device->refetched : device->bytes_in);
    if (device->refetched < needed / 4 || device->refetched / 2 <= device->most_displaced)
        return;
    fprintf(
        stderr,
        "svmx: device %u thrashed: it evicted data for lack of room, and fetched it again. It received "
        "%" PRIu64 " bytes, where %" PRIu64 " would have done.\n"
        "      Its budget is %zu bytes, and up to %zu more were waiting for room. The buffer that came back "
        "most is %s.\n"
        "      Raise SVMX_DEVICE_MEMORY, add a device, or give each device less with svmx_sliced() or "
        "svmx_region().\n",
        device->index, device->bytes_in, needed, device->budget, device->most_displaced,
        all ? all->most_refetched[device->index].name : "unknown");
}

void svmx__stats_decision(svmx_context *context, char *text) {
    if (!context->statistics)
        context->statistics = calloc(1, sizeof(table));
    table *all = context->statistics;
    size_t at = 0;
    while (all && at < ROWS && all->decisions[at].text && strcmp(all->decisions[at].text, text) != 0)
        at++;
    if (all && at < ROWS && all->decisions[at].launches++ == 0)
        all->decisions[at].text = text;
    else
        free(text);
    if (all && at == ROWS)
        all->other_launches++;
}

static void print_decisions(table *all) {
    for (size_t i = 0; i < ROWS && all->decisions[i].text; i++) {
        char escaped[1024];
        fprintf(stderr, "svmx: %" PRIu64 " launch%s of ", all->decisions[i].launches,
                all->decisions[i].launches == 1 ? "" : "es");
        for (char *line = all->decisions[i].text, *end; (end = strchr(line, '\n')); line = end + 1) {
            *end = '\0';
            fprintf(stderr, "%s\n", svmx__escape(escaped, sizeof escaped, line, SVMX__FOR_TERMINAL));
        }
        free(all->decisions[i].text);
    }
    if (all->other_launches)
        fprintf(stderr, "svmx: %" PRIu64 " more launches of other kinds\n", all->other_launches);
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
    print_devices(context);
    for (unsigned d = 0; d < context->count; d++)
        print_thrashing(&context->devices[d], all);
    if (all)
        print_decisions(all);
    funlockfile(stderr);
    free(all);
    context->statistics = NULL;
}
