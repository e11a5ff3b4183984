/*
 * A gather works through each device's run of indices in batches. The distinct rows of a batch that lie
 * elsewhere are packed there, and cross once. Each index then gets a code of 32 bits, which names a packed
 * row or a row of one of the device's own pieces, and a move from each of those fills the rows with its
 * codes.
 */
#include "access/fail.h"
#include "index/indices.h"
#include "index/table.h"
#include "index/temporary.h"
#include "memory/block.h"

#include <stdlib.h>

/* Each costs a pass over all codes, so any more are packed. */
enum { MOST_OWN = 8 };

typedef struct gather {
    svmx__table table;
    svmx__footprint to, indices;
    size_t *rows;  /* that the indices name. Each batch sorts its part */
    bool in_place; /* the table is */
    bool changed;  /* `to` has */
} gather;

/* Rows that have the codes from `first` to `first + last`. */
typedef struct window {
    const char *from;
    uint32_t first, last;
} window;

typedef struct batch {
    gather *job;
    unsigned device;
    svmx__footprint target;
    size_t *rows, count, distinct;
    uint32_t *ranks; /* for each index, its place among the distinct rows */
    uint32_t *codes; /* for each distinct row. Those below `distinct` are places among the packed ones */
    svmx__piece *pieces;
    size_t packed;
    window windows[MOST_OWN + 1];
    size_t window_count;
    char *temporary; /* a code for each index; the list of rows to pack; and those rows */
} batch;

static svmx_status assign_codes(batch *part) {
    const svmx__table *table = &part->job->table;
    size_t code = part->distinct;
    svmx__piece *piece = part->pieces;
    for (size_t done = 0; done < part->distinct; done += piece++->count) {
        const size_t *rows = part->rows + done;
        SVMX__TRY(svmx__table_piece(table, part->device, rows, part->distinct - done, piece));
        const size_t last = rows[piece->count - 1] - rows[0];
        const bool own =
            piece->source == part->device && part->window_count < MOST_OWN && code + last < UINT32_MAX;
        for (size_t i = 0; i < piece->count; i++)
            part->codes[done + i] = (uint32_t)(own ? code + rows[i] - rows[0] : part->packed++);
        if (own) {
            part->windows[part->window_count++] =
                (window){table->pointer + rows[0] * table->row, (uint32_t)code, (uint32_t)last};
            code += last + 1;
        }
    }
    return SVMX_OK;
}

static svmx_status pack(batch *part) {
    const svmx__table *table = &part->job->table;
    const size_t lists = svmx__round_up((part->count + part->packed) * sizeof(uint32_t), 128);
    SVMX__TRY(svmx__temporary_make(table->context, lists + part->packed * table->row, part->job->in_place,
                                   "gathered rows", &part->temporary));
    svmx__enter(table->context);
    svmx__buffer_at(table->context, part->temporary)->brief = true;
    svmx__unlock(&table->context->scheduler);
    uint32_t *codes = (void *)part->temporary;
    uint32_t *list = codes + part->count;
    const char *packed = part->temporary + lists;
    for (size_t i = 0; i < part->count; i++)
        codes[i] = part->codes[part->ranks[i]];
    for (size_t i = 0; i < part->distinct; i++)
        if (part->codes[i] < part->packed)
            list[part->codes[i]] = (uint32_t)part->rows[i];
    const svmx__piece *piece = part->pieces;
    for (size_t done = 0; done < part->distinct; done += piece++->count) {
        const size_t at = part->codes[done];
        if (at < part->packed)
            SVMX__TRY(
                svmx__table_pack(table, *piece, part->rows + done, list + at, packed + at * table->row));
    }
    if (part->packed)
        part->windows[part->window_count++] = (window){packed, 0, (uint32_t)(part->packed - 1)};
    return SVMX_OK;
}

static svmx_status run_batch(batch *part) {
    const svmx__table *table = &part->job->table;
    part->distinct = part->count;
    SVMX__TRY(svmx__sort_distinct(part->rows, &part->distinct, part->ranks));
    SVMX__TRY(assign_codes(part));
    SVMX__TRY(pack(part));
    for (const window *source = part->windows; source < part->windows + part->window_count; source++) {
        SVMX__TRY(svmx__move_rows(&(svmx__move){
            table->context, part->device, part->target, part->target.pointer + part->target.touched.begin,
            source->from, (void *)part->temporary, part->count, table->row, source->first, source->last}));
        part->target.mode = SVMX__WRITE;
        part->job->changed = true;
    }
    return SVMX_OK;
}

/* Runs some `indices` of a share, counted from its start. */
static svmx_status run_part(gather *job, unsigned device, svmx__range share, svmx__range indices,
                            char **temporary) {
    const size_t row = job->table.row;
    const size_t count = svmx__length(indices);
    batch part = {job,
                  device,
                  {job->to.pointer + share.begin * row,
                   svmx__length(share) * row,
                   {indices.begin * row, indices.end * row},
                   SVMX__OVERWRITE,
                   .window = true},
                  job->rows + share.begin + indices.begin,
                  count,
                  .ranks = malloc(count * sizeof(uint32_t)),
                  .codes = malloc(count * sizeof(uint32_t)),
                  .pieces = malloc(count * sizeof(svmx__piece))};
    const svmx_status status = part.ranks && part.codes && part.pieces ? run_batch(&part) : SVMX__NO_MEMORY();
    *temporary = part.temporary;
    free(part.ranks);
    free(part.codes);
    free(part.pieces);
    return status;
}

/* A batch for each share. They keep their memory until all are queued, so that none waits for another's. */
static svmx_status run_round(gather *job, unsigned device, size_t count, svmx__range indices) {
    svmx_context *context = job->table.context;
    const unsigned shares = device == SVMX_ALL_DEVICES ? context->count : 1;
    char *temporaries[SVMX_MAX_DEVICES] = {0};
    svmx__range share = {0};
    svmx_status status = SVMX_OK;
    for (unsigned i = 0; i < shares && status == SVMX_OK; i++) {
        share = (svmx__range){share.end, share.end + count / shares + (i < count % shares)};
        const svmx__range own = svmx__intersection(indices, (svmx__range){0, svmx__length(share)});
        if (svmx__length(own) > 0)
            status = run_part(job, device == SVMX_ALL_DEVICES ? i : device, share, own, &temporaries[i]);
    }
    svmx__enter(context);
    for (unsigned i = 0; i < shares; i++)
        svmx__temporary_drop(context, temporaries[i], svmx__block_spare);
    return svmx__leave(context, status);
}

static svmx_status admit_one(gather *job, const svmx__footprint *footprint, const char *name, unsigned device,
                             svmx__use *use) {
    svmx_status status = svmx__use_of(job->table.context, footprint, NULL, use);
    status = status == SVMX_OK ? svmx__use_admit(use, device, true) : status;
    if (status == SVMX_OK && footprint == &job->to) /* a full disk must be known before the first row */
        status = svmx__buffer_admit(use->buffer, use->request.range, true);
    if (status != SVMX_OK && status != SVMX__AGAIN)
        svmx__say_first("svmx_gather, `%s`: ", name);
    return status;
}

/* Needs the lock. */
static svmx_status admit_all(gather *job, unsigned device) {
    const svmx__footprint table = svmx__footprint_of(job->table.pointer, job->table.size, SVMX__READ);
    const svmx__range to = svmx__footprint_addresses(&job->to);
    svmx__use use;
    SVMX__TRY(admit_one(job, &table, "table", device, &use));
    job->in_place = use.buffer && svmx__use_in_place(&use);
    SVMX__TRY(admit_one(job, &job->indices, "indices", SVMX_HOST, &use));
    SVMX__TRY(admit_one(job, &job->to, "to", device, &use));
    if (svmx__overlap(to, svmx__footprint_addresses(&table)))
        return SVMX__INVALID("svmx_gather: `to` overlaps `table`");
    if (svmx__overlap(to, svmx__footprint_addresses(&job->indices)))
        return SVMX__INVALID("svmx_gather: `to` overlaps `indices`");
    return SVMX_OK;
}

static svmx_status admit(gather *job, unsigned device) {
    SVMX__RETURN_LOCKED(job->table.context, admit_all(job, device));
}

static svmx_status run(gather *job, unsigned device, svmx_type type, size_t count) {
    svmx_context *context = job->table.context;
    SVMX__TRY(admit(job, device));
    const svmx_status status = svmx__indices_read(
        &(svmx__indices){context, &job->indices, type, job->table.size / job->table.row}, &job->rows);
    if (status != SVMX_OK) {
        svmx__say_first("svmx_gather, `indices`: ");
        return status;
    }
    const size_t each = job->table.row + sizeof(uint32_t);
    const size_t share = svmx__divide_up(count, device == SVMX_ALL_DEVICES ? context->count : 1);
    const size_t most = svmx__min(share, svmx__max(svmx__move_limit(context) / each, 1));
    /* A device may need room for a batch's rows, for those packed for it, and for those that it packs. */
    SVMX__TRY(device == SVMX_HOST ? SVMX_OK
                                  : svmx__table_spread(&job->table, job->rows, count, 3 * most * each));
    for (size_t done = 0; done < share; done += most)
        SVMX__TRY(run_round(job, device, count, (svmx__range){done, done + most}));
    return SVMX_OK;
}

static svmx_status measure(gather *job, svmx_type type, size_t count) {
    const svmx__table *table = &job->table;
    size_t to_size;
    size_t indices_size;
    SVMX__TRY(svmx__index_type_check(type));
    if (table->row == 0 || table->size % table->row != 0)
        return SVMX__INVALID("a table of %zu bytes is not whole rows of %zu bytes", table->size, table->row);
    if (__builtin_mul_overflow(count, table->row, &to_size) ||
        __builtin_mul_overflow(count, svmx__type_size(type), &indices_size))
        return SVMX__INVALID("the size of %zu indices, or of their rows, overflows", count);
    job->to = svmx__footprint_of(job->to.pointer, to_size, SVMX__OVERWRITE);
    job->indices = svmx__footprint_of(job->indices.pointer, indices_size, SVMX__READ);
    return SVMX_OK;
}

svmx_status svmx_gather(svmx_context *context, unsigned device, void *to, const void *table,
                        size_t table_size, size_t row_size, const void *indices, svmx_type index_type,
                        size_t count) {
    SVMX__USE(context);
    SVMX__TRY(device == SVMX_ALL_DEVICES || device == SVMX_HOST ? SVMX_OK
                                                                : svmx__check_device(context, device));
    gather job = {{context, table, table_size, row_size}, {to}, {indices}};
    svmx_status status = measure(&job, index_type, count);
    if (status != SVMX_OK)
        svmx__say_first("svmx_gather: ");
    if (status != SVMX_OK || count == 0)
        return status;
    status = run(&job, device, index_type, count);
    if (status != SVMX_OK && job.changed)
        svmx__range_fail(context, to, job.to.size, status);
    free(job.rows);
    return status;
}
