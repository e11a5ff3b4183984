/* Fills and copies. */
#include "access/access.h"
#include "access/footprint.h"
#include "memory/command.h"
#include "memory/hostwork.h"
#include "memory/notice.h"
#include "memory/route.h"

/* Rows of one side of a copy. */
typedef struct side {
    const char *pointer;
    size_t pitch, span;
    bool in_buffer;
    svmx_box box; /* from `pointer` */
} side;

typedef struct region {
    svmx_context *context;
    side to, from;
    size_t width, count;
} region;

static svmx_status fill_lazily(svmx_context *context, void *pointer, size_t size, uint64_t pattern) {
    svmx__use use;
    SVMX__TRY(svmx__use_init(context, pointer, size, SVMX__OVERWRITE, NULL, &use));
    if (size == 0)
        return SVMX_OK;
    SVMX__TRY(svmx__open_ranges_check(use.buffer, &use.request, SVMX_HOST, false));
    SVMX__TRY(svmx__buffer_admit(use.buffer, use.reach, true));
    svmx__buffer_touch(use.buffer);
    SVMX__TRY(svmx__directory_fill(&use.buffer->directory, use.reach,
                                   svmx__pattern_from(pattern, -use.reach.begin)));
    svmx__access_changed(use.buffer, use.reach);
    return SVMX_OK;
}

svmx_status svmx_fill(svmx_context *context, void *pointer, size_t size, const void *pattern,
                      size_t pattern_size) {
    SVMX__USE(context);
    SVMX__NEED(pattern);
    if (pattern_size == 0 || size % pattern_size != 0)
        return SVMX__INVALID("%zu bytes are not whole patterns of %zu bytes", size, pattern_size);
    unsigned char eight[8];
    bool repeats = true;
    for (size_t i = 0; i < 8; i++)
        eight[i] = ((const unsigned char *)pattern)[i % pattern_size];
    for (size_t i = 0; i < pattern_size + 8; i++)
        repeats &= ((const unsigned char *)pattern)[i % pattern_size] == eight[i % 8];
    if (repeats || size == 0) {
        uint64_t bits;
        memcpy(&bits, eight, sizeof bits);
        SVMX__RETURN_LOCKED(context, fill_lazily(context, pointer, size, bits));
    }
    svmx__open_range *mapping;
    SVMX__TRY(svmx__map_begin(context, pointer, size, SVMX_OVERWRITE, &mapping));
    memmove(pointer, pattern, pattern_size);
    for (size_t done = pattern_size; done < size; done += svmx__min(done, size - done))
        memcpy((char *)pointer + done, pointer, svmx__min(done, size - done));
    return svmx__map_end(mapping);
}

static svmx_status use_of_side(const region *job, const side *of, svmx__use *use) {
    SVMX__TRY(svmx__use_init(job->context, of->pointer, of->span,
                             of == &job->to ? SVMX__OVERWRITE : SVMX__READ, "copy", use));
    use->request.boxes = (svmx__boxes){&of->box, !svmx__box_is_run(of->box)};
    return SVMX_OK;
}

/* Ordinary memory is the caller's again on return. */
static bool waits(const region *job) {
    return !job->to.in_buffer || !job->from.in_buffer;
}

static svmx_status check_side(region *job, side *of) {
    svmx__use use;
    if (!of->in_buffer)
        return SVMX_OK;
    SVMX__TRY(use_of_side(job, of, &use));
    return svmx__use_admit(&use, SVMX_HOST, waits(job));
}

static bool rows_overlap(const region *job) {
    return svmx__box_overlap(svmx__box_moved(job->to.box, (uintptr_t)job->to.pointer),
                             svmx__box_moved(job->from.box, (uintptr_t)job->from.pointer));
}

static svmx_status check(region *job) {
    job->to.in_buffer = svmx__buffers_overlap(job->context, job->to.pointer, job->to.span);
    job->from.in_buffer = svmx__buffers_overlap(job->context, job->from.pointer, job->from.span);
    SVMX__TRY(check_side(job, &job->from));
    SVMX__TRY(check_side(job, &job->to));

    return rows_overlap(job) ? SVMX__INVALID("the two ranges of a copy overlap") : SVMX_OK;
}

static svmx_status copy_on_device(const region *job, svmx__access *access, svmx__task **task) {
    const svmx__use *to = &access->uses[0];
    const svmx__use *from = &access->uses[1];
    svmx__deps deps = {0};
    const svmx__command command = {
        .verb = SVMX__COPY,
        .queue = &access->context->devices[access->device].queues[SVMX__COMPUTE],
        .at = svmx__replica_at(to->request.store, to->request.range.begin),
        .from = svmx__replica_at(from->request.store, from->request.range.begin),
        .size = svmx__box_bytes(job->to.box),
        .buffer = to->buffer,
        .reason = "copy",
        .rect = {job->width, job->count > 1 ? job->count : 0, 1, {job->to.pitch, job->from.pitch}}};
    svmx__access_gather(access, &deps);
    return svmx__command_child(&command, &deps, NULL, task);
}

static svmx_status copy_on_host(const region *job, svmx__access *access, svmx__task **task) {
    const svmx__use *use = &access->uses[0];
    const svmx__use *source = &access->uses[1];
    const side *other = job->to.in_buffer ? &job->from : &job->to;
    svmx__deps deps = {0};
    const svmx__hostwork work = {.verb = job->to.in_buffer ? SVMX__HOST_WRITE : SVMX__HOST_READ,
                                 .buffer = use->buffer,
                                 .box = svmx__boxes_at(use->request.range, use->request.boxes, 0),
                                 .memory = other->in_buffer ? source->buffer->host.bytes + source->reach.begin
                                                            : svmx__unconst(other->pointer),
                                 .reason = "copy",
                                 .layout = other->box};
    svmx__access_gather(access, &deps);
    return svmx__hostwork_submit(&work, &deps, NULL, task);
}

/* OpenCL copies between rectangles of one object only if they have one pitch. */
static unsigned choose_copier(const region *job, const svmx__use *uses) {
    if (uses[0].buffer == uses[1].buffer && job->count > 1 && job->to.pitch != job->from.pitch)
        return SVMX_HOST;
    return svmx__route_copier(uses[1].buffer, svmx__boxes_at(uses[1].reach, uses[1].request.boxes, 0),
                              uses[0].buffer, svmx__boxes_at(uses[0].reach, uses[0].request.boxes, 0));
}

/* `on_host` is set once a device has turned out to have no room. */
static svmx_status queue(const region *job, bool *on_host) {
    svmx__use uses[2];
    svmx__access access = {job->context, SVMX_HOST, uses, .waits = waits(job)};
    svmx__task *task;
    SVMX__TRY(job->to.in_buffer ? use_of_side(job, &job->to, &uses[access.count++]) : SVMX_OK);
    SVMX__TRY(job->from.in_buffer ? use_of_side(job, &job->from, &uses[access.count++]) : SVMX_OK);
    if (access.count == 2 && !*on_host)
        access.device = choose_copier(job, uses);

    svmx__access_begin(job->context);
    const svmx_status status = svmx__access_prepare(&access);
    if (status == SVMX_ERROR_DEVICE_MEMORY && access.device != SVMX_HOST) {
        *on_host = true;
        return SVMX__AGAIN;
    }
    SVMX__TRY(status);
    SVMX__TRY(access.device == SVMX_HOST ? copy_on_host(job, &access, &task)
                                         : copy_on_device(job, &access, &task));
    svmx__access_commit(&access, task);
    return waits(job) ? svmx__scheduler_wait(&job->context->scheduler, task) : SVMX_OK;
}

/* Maps the span of some rows on each side. Between several of them, the target keeps its bytes. */
static svmx_status map_and_copy(const region *job, size_t first, size_t count) {
    const char *to = job->to.pointer + first * job->to.pitch;
    const char *from = job->from.pointer + first * job->from.pitch;
    svmx__open_range *source = NULL;
    svmx__open_range *target = NULL;
    if (job->from.in_buffer)
        SVMX__TRY(svmx__map_begin(job->context, from, (count - 1) * job->from.pitch + job->width, SVMX_READ,
                                  &source));
    svmx_status status = job->to.in_buffer
                             ? svmx__map_begin(job->context, to, (count - 1) * job->to.pitch + job->width,
                                               count > 1 ? SVMX_WRITE : SVMX_OVERWRITE, &target)
                             : SVMX_OK;
    for (size_t row = 0; row < count && status == SVMX_OK; row++)
        memcpy(svmx__unconst(to + row * job->to.pitch), from + row * job->from.pitch, job->width);
    status = status == SVMX_OK ? svmx__map_end(target) : status;
    SVMX__TRY(svmx__map_end(source));
    return status;
}

/*
 * For memory that the host reaches only between sync points, and for a copy that involves no buffer. What
 * lies between the rows may be mapped, or have failed; then they go one by one.
 */
static svmx_status copy_by_maps(const region *job) {
    const svmx_status status = map_and_copy(job, 0, job->count);
    if (status == SVMX_OK || job->count == 1)
        return status;
    for (size_t row = 0; row < job->count; row++)
        SVMX__TRY(map_and_copy(job, row, 1));
    return SVMX_OK;
}

static svmx__route route_on_host(const region *job) {
    const svmx__end from = {.buffer = svmx__buffer_at(job->context, job->from.pointer)};
    const svmx__end to = {.buffer = svmx__buffer_at(job->context, job->to.pointer)};
    return svmx__route_choose(from, to, job->width);
}

/* A copy into a buffer leaves that to the call that hands the buffer's data on. */
static svmx_status take_notice(const region *job) {
    const svmx__buffer *source = job->to.in_buffer ? NULL : svmx__buffer_at(job->context, job->from.pointer);
    if (!source)
        return SVMX_OK;
    const size_t begin = (size_t)(job->from.pointer - source->host.base);
    return svmx__notice_take(source, (svmx__range){begin, begin + job->from.span}, SVMX__OTHER_FAULTS);
}

static svmx_status measure(const region *job, side *of) {
    if (job->count > 1 && of->pitch < job->width)
        return SVMX__INVALID("a pitch of %zu bytes is below the width of %zu", of->pitch, job->width);
    if (__builtin_mul_overflow(job->count - 1, of->pitch, &of->span) ||
        __builtin_add_overflow(of->span, job->width, &of->span) ||
        (job->count > 1 && of->span > SIZE_MAX - (uintptr_t)of->pointer))
        return SVMX__INVALID("the size of the rows overflows");
    of->box = svmx__box_normal((svmx_box){0, job->width, job->count, of->pitch, 1});
    return SVMX_OK;
}

svmx_status svmx_copy_2d(svmx_context *context, void *to, size_t to_pitch, const void *from,
                         size_t from_pitch, size_t width, size_t rows) {
    SVMX__USE(context);
    if (width == 0 || rows == 0)
        return SVMX_OK;
    SVMX__NEED(to);
    SVMX__NEED(from);
    region job = {context, {to, to_pitch}, {from, from_pitch}, width, rows};
    SVMX__TRY(measure(&job, &job.to));
    SVMX__TRY(measure(&job, &job.from));
    if (job.to.span == width * rows && job.from.span == job.to.span) {
        job.width = job.to.span;
        job.count = 1;
    }
    svmx_status status;
    svmx__enter(context);
    while ((status = check(&job)) == SVMX__AGAIN)
        continue;
    const bool queued = status == SVMX_OK && (job.to.in_buffer || job.from.in_buffer) &&
                        route_on_host(&job) != SVMX__ROUTE_MAPPED;
    if (queued) {
        bool on_host = false;
        while ((status = queue(&job, &on_host)) == SVMX__AGAIN)
            continue;
    } else if (status == SVMX_OK) {
        svmx__unlock(&context->scheduler);
        status = copy_by_maps(&job);
        svmx__enter(context);
    }
    return svmx__leave(context, status == SVMX_OK ? take_notice(&job) : status);
}

svmx_status svmx_copy(svmx_context *context, void *to, const void *from, size_t size) {
    return svmx_copy_2d(context, to, size, from, size, size, 1);
}
