/*
 * A read by index becomes a plain read of one of three things:
 *
 *   the span    if the device has it, or uses it in place, or has no room for more
 *   the runs    if the list is a few of those
 *   a mirror    a hidden buffer, in which only the list's elements are set. The scattered ones are packed
 * where they are, and cross in one piece from each source. The directory has no entry for any of them
 *
 * Staging packs, and starts the transfers. The packed values stay good until the table changes. A mirror is
 * filled just before the kernel and discarded after it, so that eviction never has to save it.
 */
#include "index/cache.h"
#include "index/temporary.h"
#include "launch/args.h"
#include "launch/launch.h"
#include "shard/layout.h"

enum { ALIGNMENT = 128 }; /* that a kernel's pointer keeps */

/* What an argument and its operand keep in `own`. */
enum { ELEMENT_SIZE, ARGUMENT, INDEX_TYPE };

typedef struct indexed {
    const svmx__call *call;
    const svmx__operand *operand;
    svmx__table table;
    svmx__indices indices;
    svmx__cached *cached;
    svmx__operand read; /* what the kernel gets */
} indexed;

svmx_arg svmx_indexed(svmx_arg read, size_t element_size, size_t indices, svmx_type index_type) {
    svmx__arg arg;
    if (!svmx__arg_open(&read, &arg))
        return read;
    if (arg.kind != SVMX__KIND_range || arg.mode != SVMX__READ || arg.sliced) {
        arg.misuse = SVMX__CANNOT_INDEX;
        return svmx__arg_seal(arg);
    }
    arg.kind = SVMX__KIND_indexed;
    arg.mode = 0;
    arg.own[ELEMENT_SIZE] = element_size;
    arg.own[ARGUMENT] = indices;
    arg.own[INDEX_TYPE] = index_type;
    return svmx__arg_seal(arg);
}

static svmx_status parse(const svmx__call *call, const svmx__arg *arg, svmx__operand *operand) {
    const svmx__arg read = {
        .kind = SVMX__KIND_range, .mode = SVMX__READ, .pointer = arg->pointer, .size = arg->size};
    const size_t element = arg->own[ELEMENT_SIZE];
    SVMX__TRY(svmx__index_type_check((svmx_type)arg->own[INDEX_TYPE]));
    if (element == 0 || arg->size % element != 0)
        return SVMX__INVALID("a table of %zu bytes is not whole elements of %zu bytes", arg->size, element);
    if (arg->own[ARGUMENT] >= call->count)
        return SVMX__INVALID("its indices are to be argument %zu, but there are only %zu arguments",
                             arg->own[ARGUMENT], call->count);
    SVMX__TRY(svmx__parse_range(call, &read, operand));
    memcpy(operand->own, arg->own, sizeof operand->own);
    return SVMX_OK;
}

static svmx_status relate(const svmx__call *call, const svmx__operand *table) {
    const svmx__operand *indices = &call->operands[table->own[ARGUMENT]];
    const svmx_type type = (svmx_type)table->own[INDEX_TYPE];
    const svmx_type declared = indices->parameter->scalar;
    if ((indices->kind != &svmx__kind_range && indices->kind != &svmx__kind_large) ||
        indices->footprints[0].mode != SVMX__READ)
        return SVMX__INVALID("its indices, argument %zu, must come from svmx_read(), and not be indexed too",
                             indices->index);
    if (indices->kind == &svmx__kind_range && declared && svmx__type_size(declared) >= sizeof(uint32_t) &&
        svmx__type_size(declared) != svmx__type_size(type))
        return SVMX__INVALID("the index type is %s, but the parameter `%s %s` points at %s",
                             svmx__type_name(type), indices->parameter->type, indices->parameter->name,
                             svmx__type_name(declared));
    return SVMX_OK;
}

static svmx_status check_boxes(const indexed *job) {
    const svmx__footprint *footprint = job->indices.footprint;
    const size_t size = svmx__type_size(job->indices.type);
    SVMX__EACH_BOX(box, footprint->touched, footprint->boxes) {
        if (!svmx__box_is_aligned(box, 0, size))
            return SVMX__INVALID("%zu bytes at offset %zu of argument %zu are not whole indices of %zu bytes",
                                 box.width, box.offset, job->operand->own[ARGUMENT], size);
    }
    return SVMX_OK;
}

static svmx_status take(indexed *job) {
    SVMX__RETURN_LOCKED(job->table.context,
                        svmx__cache_take(&job->table, &job->indices, job->call->device, &job->cached));
}

static bool span_is_free(const indexed *job) {
    svmx_context *context = job->table.context;
    const svmx__range span = job->cached->list.span;
    svmx__buffer *buffer;
    svmx__range range;
    svmx__enter(context);
    const bool is_free =
        svmx__buffer_find(context, job->table.pointer + span.begin, svmx__length(span), &buffer, &range) !=
            SVMX_OK ||
        buffer->host.kind->in_place ||
        svmx__directory_held(&buffer->directory, range, SVMX__DATA(job->call->device)) == svmx__length(span);
    svmx__unlock(&context->scheduler);
    return is_free;
}

/* Whether the device has room for what fills a mirror, beside all that the launch needs. */
static bool mirror_fits(const indexed *job) {
    const svmx__list *list = &job->cached->list;
    const svmx__call *call = job->call;
    size_t bytes = list->count * (sizeof(uint32_t) + job->table.row) + svmx__length(list->span);
    for (size_t i = 0; i < list->run_count; i++)
        bytes += list->runs[i].width;
    for (const svmx__operand *other = call->operands; other < call->operands + call->count; other++)
        if (other != job->operand)
            bytes = svmx__add_capped(svmx__add_capped(bytes, other->extra),
                                     svmx__length(other->footprints[0].touched));
    const svmx__device *device = svmx__call_device(call);
    return bytes <= device->budget && svmx__length(list->span) <= svmx__shard_largest(device);
}

/* Tells whether the packed values are good, and takes them to be from now on. */
static bool claim_packed(const indexed *job) {
    svmx_context *context = job->table.context;
    svmx__cached *cached = job->cached;
    svmx__deps deps = {0};
    svmx__enter(context);
    svmx__buffer *buffer = svmx__buffer_at(context, cached->list.temporary);
    if (cached->packed)
        svmx__directory_pending(&buffer->directory, (svmx__range){0, buffer->host.size}, &deps);
    const bool good = cached->packed && !deps.failure;
    svmx__deps_clear(&deps);
    cached->packed = true;
    svmx__cache_find_mirror(cached);
    svmx__unlock(&context->scheduler);
    return good;
}

static svmx_status pack(const indexed *job) {
    const svmx__list *list = &job->cached->list;
    svmx__piece piece;
    for (size_t done = 0; done < list->count; done += piece.count) {
        const size_t *elements = list->scattered + done;
        SVMX__TRY(svmx__table_piece(&job->table, job->call->device, elements, list->count - done, &piece));
        SVMX__TRY(svmx__table_pack(&job->table, piece, elements, svmx__list_words(list) + done,
                                   svmx__list_packed(list) + done * job->table.row));
    }
    return SVMX_OK;
}

/* A value that a kernel is likely to show, if it reads what its indices do not name: -1, or NaN. */
static svmx_status discard(const indexed *job) {
    const svmx__footprint *mirror = &job->read.footprints[0];
    return svmx_fill(job->table.context, svmx__unconst(mirror->pointer), mirror->size, "\xff", 1);
}

static svmx_status set_part(const indexed *job, svmx__move move, svmx__mode *mode) {
    move.context = job->table.context;
    move.device = job->call->device;
    move.target = job->read.footprints[0];
    move.target.pointer += move.target.touched.begin;
    move.target = svmx__footprint_of(move.target.pointer, svmx__length(move.target.touched), *mode);
    move.scatters = true;
    move.stages = job->call->purpose == SVMX__TO_STAGE;
    *mode = move.stages ? *mode : SVMX__WRITE;
    return svmx__move_rows(&move);
}

/* Only checking mode pays for setting the rest of the span. */
static svmx_status fill_mirror(const indexed *job) {
    svmx_context *context = job->table.context;
    const svmx__list *list = &job->cached->list;
    const char *mirror = job->read.footprints[0].pointer;
    const size_t size = job->table.row;
    svmx__mode mode = context->check ? SVMX__WRITE : SVMX__OVERWRITE;
    SVMX__TRY(context->check ? discard(job) : SVMX_OK);
    for (const svmx_box *run = list->runs; run < list->runs + list->run_count; run++) {
        const size_t offset = list->span.begin + run->offset;
        const svmx__move move = {
            .to = mirror + offset, .from = job->table.pointer + offset, .count = 1, .size = run->width};
        SVMX__TRY(set_part(job, move, &mode));
    }
    for (size_t done = 0, count; done < list->count; done += count) {
        const size_t *elements = list->scattered + done;
        count = svmx__move_count(context, elements, list->count - done, size);
        const svmx__move move = {.to = mirror + elements[0] * size,
                                 .from = svmx__list_packed(list) + done * size,
                                 .list = svmx__list_words(list) + done,
                                 .count = count,
                                 .size = size,
                                 .first = (uint32_t)elements[0],
                                 .last = UINT32_MAX};
        SVMX__TRY(set_part(job, move, &mode));
    }
    return SVMX_OK;
}

static bool mirror_is_placed(const indexed *job) {
    svmx_context *context = job->table.context;
    const svmx__footprint *mirror = &job->read.footprints[0];
    svmx__use use = {0};
    bool placed = false;
    svmx__enter(context);
    if (svmx__use_of(context, mirror, NULL, &use) == SVMX_OK) {
        SVMX__EACH_OVERLAP(node, &use.buffer->replicas, use.request.range) {
            placed |= svmx__replica_of(node)->device->index == job->call->device &&
                      svmx__covers(node->range, use.request.range);
        }
    }
    svmx__unlock(&context->scheduler);
    return placed;
}

/* As an overwrite, so that nothing is brought to the mirror. */
static svmx_status stage(const indexed *job) {
    svmx__call call = *job->call;
    svmx__operand mirror = job->read;
    call.purpose = SVMX__TO_STAGE;
    call.event = NULL;
    mirror.footprints[0].mode = SVMX__OVERWRITE;
    return svmx__launch_expanded(&call, job->operand, &mirror);
}

static void count_launch(const indexed *job) {
    svmx__enter(job->table.context);
    svmx__buffer *buffer = svmx__buffer_at(job->table.context, job->table.pointer);
    if (buffer)
        buffer->counters.launches++;
    svmx__unlock(&job->table.context->scheduler);
}

/* The plain launch makes the mirror's replica, since it knows where the kernel's pointer can start. */
static svmx_status launch_on_mirror(indexed *job) {
    const bool runs = job->call->purpose == SVMX__TO_RUN;
    job->read.footprints[0].pointer = job->cached->mirror + (uintptr_t)job->table.pointer % ALIGNMENT;
    SVMX__TRY(runs && mirror_is_placed(job) ? SVMX_OK : stage(job));
    svmx_status status = svmx__blame(job->call, job->operand->index, fill_mirror(job));
    if (!runs)
        return status;
    status = status == SVMX_OK ? svmx__launch_expanded(job->call, job->operand, &job->read) : status;
    (void)discard(job);
    if (status == SVMX_OK)
        count_launch(job);
    return status;
}

/* Settles what the kernel reads, and packs for a mirror. */
static svmx_status prepare(indexed *job, bool *mirrored) {
    svmx__footprint *read = &job->read.footprints[0];
    SVMX__TRY(check_boxes(job));
    SVMX__TRY(take(job));
    svmx__cached *cached = job->cached;
    assert(cached);
    svmx__list *list = &cached->list;
    if (list->span.end == 0) {
        svmx__range elements;
        SVMX__TRY(svmx__indices_check(&job->indices, &elements));
        list->span = (svmx__range){elements.begin * job->table.row, elements.end * job->table.row};
    }
    read->touched = list->span;
    if (job->call->purpose == SVMX__TO_FIT || span_is_free(job))
        return SVMX_OK;
    SVMX__TRY(list->built ? SVMX_OK : svmx__list_build(list, &job->table, &job->indices));
    read->touched = list->span;
    if (list->count == 0 && list->run_count > 1)
        read->boxes = (svmx__boxes){list->runs, list->run_count};
    /* A kernel that changes the table too may read its own changes, so it needs the real thing. */
    *mirrored = list->count > 0 && !svmx__meets_output(job->call, job->operand) && mirror_fits(job);
    if (!*mirrored)
        return SVMX_OK;
    SVMX__TRY(claim_packed(job) ? SVMX_OK : pack(job));
    return cached->mirror ? SVMX_OK
                          : svmx__temporary_make(job->table.context, job->table.size + ALIGNMENT, false,
                                                 "indexed table", &cached->mirror);
}

static svmx_status launch(const svmx__call *call, const svmx__operand *operand) {
    svmx_context *context = svmx__call_context(call);
    const svmx__footprint *table = &operand->footprints[0];
    const size_t element = operand->own[ELEMENT_SIZE];
    /* This kind expands first, and to one operand, so each is still in its argument's place. */
    const svmx__footprint *indices = &call->operands[operand->own[ARGUMENT]].footprints[0];
    indexed job = {call,
                   operand,
                   {context, table->pointer, table->size, element},
                   {context, indices, (svmx_type)operand->own[INDEX_TYPE], table->size / element},
                   .read = svmx__operand_range(table->pointer, table->size, SVMX__READ)};
    bool mirrored = false;
    job.read.footprints[0].touched = (svmx__range){0};
    const svmx_status prepared = svmx__length(indices->touched) > 0 ? prepare(&job, &mirrored) : SVMX_OK;
    svmx_status status = svmx__blame(call, operand->index, prepared);
    if (status == SVMX_OK)
        status = mirrored ? launch_on_mirror(&job) : svmx__launch_expanded(call, operand, &job.read);
    if (job.cached)
        svmx__cache_return(job.cached, prepared == SVMX_OK);
    return status;
}

const svmx__kind svmx__kind_indexed = {
    "svmx_indexed()", 1, SVMX__FITS_POINTER, .by_index = true, .parse = parse, .relate = relate,
    .launch = launch};
