#include "index/indices.h"

#include <inttypes.h>
#include <stdlib.h>

/* What becomes of the indices as they are read. Either array may be NULL. */
typedef struct reader {
    const svmx__indices *indices;
    svmx__range span;
    size_t *values; /* where the next goes */
    uint64_t *seen; /* a bit for each element of the table */
} reader;

typedef struct pair {
    size_t value, position;
} pair;

svmx_status svmx__index_type_check(svmx_type type) {
    if (type == SVMX_U32 || type == SVMX_I32 || type == SVMX_U64 || type == SVMX_I64)
        return SVMX_OK;
    return SVMX__INVALID("the index type is not SVMX_U32, SVMX_I32, SVMX_U64 or SVMX_I64");
}

size_t svmx__indices_count(const svmx__indices *indices) {
    size_t bytes = 0;
    SVMX__EACH_BOX(box, indices->footprint->touched, indices->footprint->boxes) {
        bytes += svmx__box_bytes(box);
    }
    const size_t count = bytes / svmx__type_size(indices->type);
    assert(count > 0);
    return count;
}

/* A negative index comes out above any table's length. */
static uint64_t index_at(const char *bytes, svmx_type type) {
    uint64_t wide;
    uint32_t narrow;
    if (type == SVMX_U64 || type == SVMX_I64) {
        memcpy(&wide, bytes, sizeof wide);
        return wide;
    }
    memcpy(&narrow, bytes, sizeof narrow);
    return type == SVMX_I32 ? (uint64_t)(int32_t)narrow : narrow;
}

/* The open map keeps the buffer from being freed. */
static svmx_status refuse(const svmx__indices *indices, size_t offset, uint64_t index) {
    const char *pointer = indices->footprint->pointer + offset;
    const bool negative = (indices->type == SVMX_I32 || indices->type == SVMX_I64) && index > INT64_MAX;
    svmx__enter(indices->context);
    const svmx__buffer *buffer = svmx__buffer_at(indices->context, pointer);
    svmx__say("the index %s%" PRIu64
              " at position %zu (byte %td of %s) is outside the table, whose length is %zu",
              negative ? "-" : "", negative ? -index : index, offset / svmx__type_size(indices->type),
              pointer - buffer->host.base, svmx__buffer_name(buffer), indices->limit);
    return svmx__leave(indices->context, SVMX_ERROR_INVALID);
}

static svmx_status read_row(reader *job, svmx__range row) {
    const svmx__indices *indices = job->indices;
    const size_t size = svmx__type_size(indices->type);
    for (size_t offset = row.begin; offset < row.end; offset += size) {
        const uint64_t index = index_at(indices->footprint->pointer + offset, indices->type);
        if (index >= indices->limit)
            return refuse(indices, offset, index);
        job->span = (svmx__range){svmx__min(job->span.begin, index), svmx__max(job->span.end, index + 1)};
        if (job->values)
            *job->values++ = index;
        if (job->seen)
            job->seen[index / 64] |= (uint64_t)1 << index % 64;
    }
    return SVMX_OK;
}

/* One map serves all rows, unless the bytes between them cannot be read. */
static svmx_status read_box(reader *job, svmx_box box) {
    svmx_context *context = job->indices->context;
    const char *pointer = job->indices->footprint->pointer;
    svmx__open_range *whole = NULL;
    svmx_status status = SVMX_OK;
    if (!svmx__box_is_run(box))
        (void)svmx__map_begin(context, pointer + box.offset, svmx__length(svmx__box_span(box)), SVMX_READ,
                              &whole);
    for (size_t done = 0; done < svmx__box_bytes(box) && status == SVMX_OK; done += box.width) {
        const svmx__range row = svmx__box_row(box, done);
        svmx__open_range *own = NULL;
        SVMX__TRY(whole ? SVMX_OK
                        : svmx__map_begin(context, pointer + row.begin, box.width, SVMX_READ, &own));
        status = read_row(job, row);
        SVMX__TRY(svmx__map_end(own));
    }
    SVMX__TRY(svmx__map_end(whole));
    return status;
}

static svmx_status read_all(reader *job) {
    const svmx__footprint *footprint = job->indices->footprint;
    job->span = (svmx__range){SIZE_MAX, 0};
    SVMX__EACH_BOX(box, footprint->touched, footprint->boxes) {
        SVMX__TRY(read_box(job, box));
    }
    return SVMX_OK;
}

svmx_status svmx__indices_check(const svmx__indices *indices, svmx__range *span) {
    reader job = {indices};
    SVMX__TRY(read_all(&job));
    *span = job.span;
    return SVMX_OK;
}

svmx_status svmx__indices_read(const svmx__indices *indices, size_t **values) {
    *values = calloc(svmx__indices_count(indices), sizeof **values);
    return *values ? read_all(&(reader){indices, .values = *values}) : SVMX__NO_MEMORY();
}

static svmx_status list_bits(const uint64_t *seen, size_t words, size_t **values, size_t *count) {
    size_t bits = 0;
    for (size_t i = 0; i < words; i++)
        bits += (size_t)__builtin_popcountll(seen[i]);
    *count = 0;
    *values = calloc(svmx__max(bits, 1), sizeof **values);
    if (!*values)
        return SVMX__NO_MEMORY();
    for (size_t i = 0; i < words; i++)
        for (uint64_t word = seen[i]; word; word &= word - 1)
            (*values)[(*count)++] = 64 * i + (size_t)__builtin_ctzll(word);
    return SVMX_OK;
}

/* A matrix names each element many times, and there a bit for each is far less than a sort takes. */
svmx_status svmx__indices_distinct(const svmx__indices *indices, size_t **values, size_t *count) {
    const size_t words = svmx__max(svmx__divide_up(indices->limit, 64), 1);
    *count = svmx__indices_count(indices);
    if (words > *count) {
        SVMX__TRY(svmx__indices_read(indices, values));
        return svmx__sort_distinct(*values, count, NULL);
    }
    *values = NULL;
    reader job = {indices, .seen = calloc(words, sizeof *job.seen)};
    svmx_status status = job.seen ? read_all(&job) : SVMX__NO_MEMORY();
    status = status == SVMX_OK ? list_bits(job.seen, words, values, count) : status;
    free(job.seen);
    return status;
}

enum { DIGIT = 11, DIGITS = 1 << DIGIT };

static void sort_by_digit(const pair *from, pair *to, size_t count, unsigned shift) {
    size_t starts[DIGITS + 1] = {0};
    for (size_t i = 0; i < count; i++)
        starts[(from[i].value >> shift) % DIGITS + 1]++;
    for (size_t digit = 1; digit < DIGITS; digit++)
        starts[digit] += starts[digit - 1];
    for (size_t i = 0; i < count; i++)
        to[starts[(from[i].value >> shift) % DIGITS]++] = from[i];
}

svmx_status svmx__sort_distinct(size_t *values, size_t *count, uint32_t *ranks) {
    const size_t all = *count;
    pair *pairs = calloc(all, 2 * sizeof *pairs);
    if (!pairs)
        return SVMX__NO_MEMORY();
    pair *sorted = pairs;
    size_t bits = 0;
    for (size_t i = 0; i < all; i++) {
        sorted[i] = (pair){values[i], i};
        bits |= values[i];
    }
    for (unsigned shift = 0; bits; shift += DIGIT, bits >>= DIGIT) {
        pair *other = sorted == pairs ? pairs + all : pairs;
        sort_by_digit(sorted, other, all, shift);
        sorted = other;
    }
    *count = 0;
    for (size_t i = 0; i < all; i++) {
        if (i == 0 || sorted[i].value != sorted[i - 1].value)
            values[(*count)++] = sorted[i].value;
        if (ranks)
            ranks[sorted[i].position] = (uint32_t)(*count - 1);
    }
    free(pairs);
    return SVMX_OK;
}
