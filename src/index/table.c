/* The choices here decide only how much travels. A move is right wherever the rows turn out to be. */
#include "index/table.h"

#include "shard/layout.h"

#include <stdlib.h>

typedef struct search {
    svmx__buffer *buffer;
    size_t origin, row; /* the table's offset in the buffer; the size of a row */
    const size_t *rows;
    unsigned reader; /* a place */
} search;

enum { NO_DEVICE = 2 * SVMX_MAX_DEVICES + 1 }; /* as a place */

static svmx__range span_of(const search *job, size_t count) {
    return (svmx__range){job->origin + job->rows[0] * job->row,
                         job->origin + (job->rows[count - 1] + 1) * job->row};
}

/* `except` may be SVMX_HOST. */
static bool on_a_device(svmx__buffer *buffer, svmx__range range, unsigned except) {
    for (unsigned d = 0; d < buffer->context->count; d++)
        if (d != except && svmx__directory_held(&buffer->directory, range, SVMX__DATA(d)) > 0)
            return true;
    return false;
}

static bool serves(const search *job, unsigned place, svmx__range span) {
    svmx__directory *directory = &job->buffer->directory;
    if (place == NO_DEVICE)
        return !on_a_device(job->buffer, span, SVMX_HOST);
    return svmx__directory_held(directory, span, place) == svmx__length(span) &&
           (place == job->reader || svmx__directory_held(directory, span, job->reader) == 0);
}

/* How many rows a place serves, before `end`. The steps double first, so a short piece is quick to find. */
static size_t reach_of(const search *job, unsigned place, size_t end, size_t most) {
    size_t good = 0;
    for (size_t bad = most + 1; good + 1 < bad;) {
        const size_t count = svmx__min(2 * good + 1, good + (bad - good) / 2);
        const svmx__range span = span_of(job, count);
        *(span.end <= end && serves(job, place, span) ? &good : &bad) = count;
    }
    return good;
}

/* A piece stays inside one replica, so that its source needs no new one. */
static svmx__piece choose(const search *job, size_t most) {
    svmx__piece own = {SVMX_HOST, job->reader == SVMX__HOST ? reach_of(job, SVMX__HOST, SIZE_MAX, most) : 0};
    svmx__piece other = {SVMX_HOST, 0};
    SVMX__EACH_OVERLAP(node, &job->buffer->replicas, span_of(job, 1)) {
        const svmx__replica *replica = svmx__replica_of(node);
        const unsigned device = replica->device->index;
        if (replica->place != SVMX__DATA(device) || !svmx__covers(replica->range, span_of(job, 1)))
            continue;
        const size_t count = reach_of(job, replica->place, replica->range.end, most);
        svmx__piece *best = replica->place == job->reader ? &own : &other;
        if (count > best->count)
            *best = (svmx__piece){device, count};
    }
    if (own.count || other.count)
        return own.count ? own : other;
    /* A row that lies in several places is put together on the host. */
    return (svmx__piece){SVMX_HOST, svmx__max(reach_of(job, NO_DEVICE, SIZE_MAX, most), 1)};
}

svmx_status svmx__table_piece(const svmx__table *table, unsigned reader, const size_t *rows, size_t count,
                              svmx__piece *piece) {
    svmx_context *context = table->context;
    search job = {.row = table->row, rows, reader == SVMX_HOST ? SVMX__HOST : SVMX__DATA(reader)};
    svmx__range range;
    count = svmx__move_count(context, rows, count, table->row);
    svmx__enter(context);
    const svmx_status status = svmx__buffer_find(context, table->pointer, table->size, &job.buffer, &range);
    if (status == SVMX_OK) {
        job.origin = range.begin;
        *piece = job.buffer->host.kind->in_place ? (svmx__piece){reader, count} : choose(&job, count);
    }
    return svmx__leave(context, status);
}

svmx_status svmx__table_pack(const svmx__table *table, svmx__piece piece, const size_t *rows,
                             const uint32_t *list, const char *packed) {
    return svmx__move_rows(&(svmx__move){
        table->context, piece.source, svmx__footprint_of(packed, piece.count * table->row, SVMX__OVERWRITE),
        packed, table->pointer + rows[0] * table->row, list, piece.count, table->row, (uint32_t)rows[0],
        (uint32_t)(rows[piece.count - 1] - rows[0])});
}

/* What the device holds, less what it would reuse or release before it evicted anything. */
static size_t in_use(const svmx__device *device) {
    size_t bytes = device->held - device->dying_blocks.bytes;
    SVMX__EACH(link, &device->spare) {
        bytes -= SVMX__OWNER(link, svmx__block, link)->size;
    }
    return bytes;
}

/* Needs the lock. */
static bool should_bring(const svmx__table *table, svmx__range piece, unsigned owner, size_t reserve) {
    const svmx__device *device = &table->context->devices[owner];
    const size_t size = svmx__length(piece);
    svmx__buffer *buffer;
    svmx__range range;
    if (svmx__buffer_find(table->context, table->pointer + piece.begin, size, &buffer, &range) != SVMX_OK ||
        buffer->host.kind->in_place || on_a_device(buffer, range, owner))
        return false;
    const size_t held = svmx__directory_held(&buffer->directory, range, SVMX__DATA(owner));
    SVMX__EACH_OVERLAP(node, &buffer->replicas, range) {
        if (svmx__replica_of(node)->place == SVMX__DATA(owner) && svmx__covers(node->range, range))
            return held < size;
    }
    return held == 0 && in_use(device) + size + reserve <= device->budget;
}

/* Marks the pieces that the rows start in. */
static void mark(const svmx__layout *layout, size_t element, size_t row, const size_t *rows, size_t count,
                 bool *named) {
    for (size_t i = 0; i < count; i++) {
        size_t low = 0;
        for (size_t length = layout->pieces; length > 1; length -= length / 2)
            low += layout->borders[low + length / 2] * element <= rows[i] * row ? length / 2 : 0;
        named[low] = true;
    }
}

svmx_status svmx__table_spread(const svmx__table *table, const size_t *rows, size_t count, size_t reserve) {
    enum { ELEMENT = 4 };
    svmx_context *context = table->context;
    svmx__layout layout;
    svmx_status status = svmx__layout_make(context, table->size, ELEMENT, &layout);
    if (status != SVMX_OK) /* a table of too many pieces stays where it is */
        return status == SVMX_ERROR_DEVICE_MEMORY ? SVMX_OK : status;
    bool *named = calloc(layout.pieces, sizeof *named);
    status = named ? SVMX_OK : SVMX__NO_MEMORY();
    if (named)
        mark(&layout, ELEMENT, table->row, rows, count, named);
    for (unsigned owner = 0, i = 0; owner < context->count && status == SVMX_OK; owner++) {
        /* A shard that cannot all fit leaves room, or other launches would evict what each gather brings. */
        const size_t budget = context->devices[owner].budget;
        const size_t shard = (layout.borders[layout.ends[owner]] - layout.borders[i]) * ELEMENT;
        const size_t spare = shard + reserve > budget ? svmx__max(reserve, budget / 4) : reserve;
        for (; i < layout.ends[owner] && status == SVMX_OK; i++) {
            const svmx__range piece = {layout.borders[i] * ELEMENT,
                                       i + 1 < layout.pieces ? layout.borders[i + 1] * ELEMENT : table->size};
            svmx__enter(context);
            const bool brings = named[i] && should_bring(table, piece, owner, spare);
            svmx__unlock(&context->scheduler);
            if (brings)
                status = svmx_prefetch(context, table->pointer + piece.begin, svmx__length(piece), owner);
            status = status == SVMX_ERROR_DEVICE_MEMORY ? SVMX_OK : status;
        }
    }
    free(named);
    free(layout.borders);
    return status;
}
