/* Fills and copies. */
#include "access/access.h"
#include "memory/command.h"
#include "memory/hostwork.h"
#include "memory/notice.h"
#include "memory/owner.h"
#include "memory/route.h"

/* Rows of one side of a copy. */
typedef struct side {
    const char *pointer;
    size_t pitch, span;
    bool in_buffer;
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

static svmx_status use_of_row(const region *job, const side *of, size_t row, svmx__use *use) {
    SVMX__TRY(svmx__use_init(job->context, of->pointer, of->span,
                             of == &job->to ? SVMX__OVERWRITE : SVMX__READ, "copy", use));
    use->request.range.begin += row * of->pitch;
    use->request.range.end = use->request.range.begin + job->width;
    return SVMX_OK;
}

/* Ordinary memory is the caller's again on return. */
static bool waits(const region *job) {
    return !job->to.in_buffer || !job->from.in_buffer;
}

/* Refuses the whole copy before any row of it is made. */
static svmx_status check_side(region *job, side *of) {
    for (size_t row = 0; row < job->count && of->in_buffer; row++) {
        svmx__use use;
        SVMX__TRY(use_of_row(job, of, row, &use));
        SVMX__TRY(svmx__open_ranges_check(use.buffer, &use.request, SVMX_HOST, waits(job)));
        SVMX__TRY(svmx__owner_claim(use.buffer, use.request.range, of == &job->to));
    }
    return SVMX_OK;
}

static bool rows_overlap(const region *job) {
    const uintptr_t to = (uintptr_t)job->to.pointer;
    const uintptr_t from = (uintptr_t)job->from.pointer;
    for (size_t a = 0, b = 0; a < job->count && b < job->count;) {
        const svmx__range one = {to + a * job->to.pitch, to + a * job->to.pitch + job->width};
        const svmx__range other = {from + b * job->from.pitch, from + b * job->from.pitch + job->width};
        if (svmx__overlap(one, other))
            return true;
        *(one.begin < other.begin ? &a : &b) += 1;
    }
    return false;
}

static svmx_status check(region *job) {
    job->to.in_buffer = svmx__buffers_overlap(job->context, job->to.pointer, job->to.span);
    job->from.in_buffer = svmx__buffers_overlap(job->context, job->from.pointer, job->from.span);
    SVMX__TRY(check_side(job, &job->from));
    SVMX__TRY(check_side(job, &job->to));

    return rows_overlap(job) ? SVMX__INVALID("the two ranges of a copy overlap") : SVMX_OK;
}

static svmx_status copy_on_device(svmx__access *access, svmx__task **task) {
    const svmx__use *to = &access->uses[0];
    const svmx__use *from = &access->uses[1];
    svmx__deps deps = {0};
    const svmx__command command = {.verb = SVMX__COPY,
                                   .queue = &access->context->devices[access->device].queues[SVMX__COMPUTE],
                                   .at = svmx__replica_at(to->request.store, to->request.range.begin),
                                   .from = svmx__replica_at(from->request.store, from->request.range.begin),
                                   .size = svmx__length(to->request.range),
                                   .buffer = to->buffer,
                                   .reason = "copy"};
    svmx__access_gather(access, &deps);
    return svmx__command_child(&command, &deps, NULL, task);
}

static svmx_status copy_on_host(svmx__access *access, const char *ordinary, svmx__task **task) {
    const svmx__use *use = &access->uses[0];
    const svmx__use *source = &access->uses[1];
    svmx__deps deps = {0};
    const svmx__hostwork work = {.verb = use->request.mode == SVMX__READ ? SVMX__HOST_READ : SVMX__HOST_WRITE,
                                 .buffer = use->buffer,
                                 .range = use->request.range,
                                 .reason = "copy",
                                 .memory = ordinary
                                               ? svmx__unconst(ordinary)
                                               : source->buffer->host.bytes + source->request.range.begin};
    svmx__access_gather(access, &deps);
    return svmx__hostwork_submit(&work, &deps, NULL, task);
}

/* Queues one row. `on_host` is set once a device has turned out to have no room. */
static svmx_status queue_row(const region *job, size_t row, bool *on_host, svmx__task **task) {
    svmx__use uses[2];
    svmx__access access = {job->context, SVMX_HOST, uses};
    const char *ordinary = NULL;
    const side *sides[] = {&job->to, &job->from};
    for (size_t i = 0; i < 2; i++) {
        if (sides[i]->in_buffer)
            SVMX__TRY(use_of_row(job, sides[i], row, &uses[access.count++]));
        else
            ordinary = sides[i]->pointer + row * sides[i]->pitch;
    }
    if (!ordinary && !*on_host)
        access.device =
            svmx__route_copier(uses[1].buffer, uses[1].request.range, uses[0].buffer, uses[0].request.range);
    access.waits = waits(job);
    svmx__access_begin(job->context);
    const svmx_status status = svmx__access_prepare(&access);
    if (status == SVMX_ERROR_DEVICE_MEMORY && access.device != SVMX_HOST) {
        *on_host = true;
        return SVMX__AGAIN;
    }
    SVMX__TRY(status);
    SVMX__TRY(access.device == SVMX_HOST ? copy_on_host(&access, ordinary, task)
                                         : copy_on_device(&access, task));
    svmx__access_commit(&access, *task);
    return SVMX_OK;
}

/* Every row that touches ordinary memory is waited for, come what may. */
static svmx_status queue_rows(const region *job) {
    enum { BATCH = 256 };

    svmx_status status = SVMX_OK;
    bool on_host = false;
    for (size_t row = 0; row < job->count && status == SVMX_OK;) {
        svmx__task *tasks[BATCH];
        size_t count = 0;
        while (row < job->count && count < BATCH && status == SVMX_OK) {
            while ((status = queue_row(job, row, &on_host, &tasks[count])) == SVMX__AGAIN)
                continue;
            if (status == SVMX_OK && waits(job))
                svmx__task_retain(tasks[count++]);
            row++;
        }
        for (size_t i = 0; i < count; i++) {
            const svmx_status ended = svmx__scheduler_wait(&job->context->scheduler, tasks[i]);
            status = ended == SVMX_OK ? status : ended;
            svmx__task_release(tasks[i]);
        }
    }
    return status;
}

/* For memory that the host reaches only between sync points, and for a copy that involves no buffer. */
static svmx_status copy_by_maps(const region *job) {
    for (size_t row = 0; row < job->count; row++) {
        const char *to = job->to.pointer + row * job->to.pitch;
        const char *from = job->from.pointer + row * job->from.pitch;
        svmx__open_range *source = NULL;
        svmx__open_range *target = NULL;
        if (job->from.in_buffer)
            SVMX__TRY(svmx__map_begin(job->context, from, job->width, SVMX_READ, &source));
        svmx_status status = job->to.in_buffer
                                 ? svmx__map_begin(job->context, to, job->width, SVMX_OVERWRITE, &target)
                                 : SVMX_OK;
        if (status == SVMX_OK) {
            memcpy(svmx__unconst(to), from, job->width);
            status = svmx__map_end(target);
        }
        SVMX__TRY(svmx__map_end(source));
        SVMX__TRY(status);
    }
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
        __builtin_add_overflow(of->span, job->width, &of->span))
        return SVMX__INVALID("the size of the rows overflows");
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
        status = queue_rows(&job);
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
