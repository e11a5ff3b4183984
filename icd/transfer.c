/* The work behind every read, write, copy and fill. */
#include "direct.h"
#include "svm.h"

#include <stdlib.h>
#include <string.h>

enum { LONGEST_PATTERN = 128, PATTERNS_AT_ONCE = 1 << 16 };

typedef struct transfer {
    icd_work work; /* its memories are the target's and the source's */
    icd_rows to, from;
    size_t region[3];
    size_t pattern_size; /* 0 for a copy */
    char pattern[LONGEST_PATTERN];
    bool timed;
} transfer;

static char *row_of(icd_rows rows, const size_t region[3], size_t index) {
    return rows.first + index / region[1] * rows.slice + index % region[1] * rows.pitch;
}

static size_t span_of(icd_rows rows, const size_t region[3]) {
    return (size_t)(row_of(rows, region, region[1] * region[2] - 1) - rows.first) + region[0];
}

cl_int icd_copy_rows(cl_context context, icd_rows to, icd_rows from, const size_t region[3]) {
    const bool flat = to.slice == to.pitch * region[1] && from.slice == from.pitch * region[1];
    svmx_status status = SVMX_OK;
    for (size_t z = 0; z < (flat ? 1 : region[2]) && status == SVMX_OK && to.first != from.first; z++)
        ICD_WITHOUT_LEASES(status, svmx_copy_2d(icd_members.svmx, to.first + z * to.slice, to.pitch,
                                                from.first + z * from.slice, from.pitch, region[0],
                                                region[1] * (flat ? region[2] : 1)));
    return icd_status(context, status);
}

static bool is_queued(cl_mem memory) {
    return memory && memory->root->storage != ICD_FINE;
}

/* For any other pattern, svmx_fill() opens a map, which another queue's launch could meet. */
static bool fills_lazily(const transfer *job) {
    return is_queued(job->work.memories[0]) && 8 % job->pattern_size == 0;
}

static cl_int fill(const transfer *job, cl_context context) {
    const size_t rows = job->region[1] * job->region[2];
    const bool dense = span_of(job->to, job->region) == job->region[0] * rows;
    const size_t size = job->region[0] * (dense ? rows : 1);
    const size_t step = fills_lazily(job) ? size : icd_min(size, job->pattern_size * PATTERNS_AT_ONCE);
    char *block = NULL;
    if (!fills_lazily(job))
        ICD_NEED(block = malloc(step), CL_OUT_OF_HOST_MEMORY);
    for (size_t at = 0; block && at < step; at += job->pattern_size)
        memcpy(block + at, job->pattern, job->pattern_size);
    svmx_status status = SVMX_OK;
    for (size_t i = 0; i < (dense ? 1 : rows); i++) {
        char *row = row_of(job->to, job->region, i);
        for (size_t at = 0; at < size && status == SVMX_OK; at += step)
            ICD_WITHOUT_LEASES(
                status, block ? svmx_copy(icd_members.svmx, row + at, block, icd_min(step, size - at))
                              : svmx_fill(icd_members.svmx, row, size, job->pattern, job->pattern_size));
    }
    free(block);
    return icd_status(context, status);
}

/* As a driver would, it starts to move the host's bytes to the one member that has been using them.
 * A range that starts inside its buffer might get a replica of its own. */
static void send_ahead(const transfer *job) {
    cl_mem to = job->work.memories[0];
    const unsigned holders =
        is_queued(to) && !job->work.memories[1] && !job->pattern_size ? to->root->holders : 0;
    if (__builtin_popcount(holders) == 1 && to->root->users == holders && !icd_is_image(to) &&
        !to->root->is_svm && job->to.first == to->root->bytes && job->region[1] * job->region[2] == 1 &&
        !icd_members_tight())
        (void)svmx_prefetch(icd_members.svmx, job->to.first, job->region[0],
                            (unsigned)__builtin_ctz(holders));
}

static cl_int run(icd_work *work, cl_event event) {
    const transfer *job = (transfer *)work;
    cl_mem to = work->memories[0];
    cl_mem from = work->memories[1];
    ICD_TRY(icd_svm_enter(work));
    cl_int code = job->pattern_size ? fill(job, event->context)
                                    : icd_copy_rows(event->context, job->to, job->from, job->region);
    icd_svm_leave(work);
    if (code == CL_SUCCESS && job->timed)
        code = icd_status(event->context,
                          svmx_wait(icd_members.svmx, job->to.first, span_of(job->to, job->region)));
    if (code == CL_SUCCESS)
        send_ahead(job);
    if (to && job->region[0] == to->root->size)
        to->root->holders = from ? from->root->holders : 0;
    return code;
}

static transfer *make(const icd_request *request, icd_side to, icd_side from, const size_t region[3]) {
    transfer *job = icd_work_new(sizeof *job, 2, region[0] > 0 ? run : NULL);
    if (!job)
        return NULL;
    job->work.memories[0] = icd_hold(to.memory);
    job->work.memories[1] = icd_hold(from.memory);
    job->to = to.rows;
    job->from = from.rows;
    memcpy(job->region, region, sizeof job->region);
    job->timed =
        is_queued(to.memory) && request->event && (request->queue->flags & CL_QUEUE_PROFILING_ENABLE);
    job->work.slow = job->timed || !is_queued(to.memory) || icd_svm_may_wait(&job->work);
    return job;
}

/* The rows of each side are in order of their addresses. */
static bool overlap(icd_rows a, icd_rows b, const size_t region[3]) {
    const size_t rows = region[1] * region[2];
    if ((uintptr_t)a.first >= (uintptr_t)b.first + span_of(b, region) ||
        (uintptr_t)b.first >= (uintptr_t)a.first + span_of(a, region))
        return false;
    for (size_t i = 0, j = 0; i < rows && j < rows;) {
        const uintptr_t one = (uintptr_t)row_of(a, region, i);
        const uintptr_t other = (uintptr_t)row_of(b, region, j);
        if (one < other + region[0] && other < one + region[0])
            return true;
        *(one < other ? &i : &j) += 1;
    }
    return false;
}

/* The program's own memory may be SVM, whose shadow has its contents only while it is mapped. Drop the
 * result's `memory`. */
static icd_side resolve(cl_context context, icd_side side, const size_t region[3]) {
    cl_mem svm = side.memory ? NULL : icd_svm_find(context, side.rows.first);
    if (!svm)
        return (icd_side){icd_hold(side.memory), side.rows};
    const size_t offset = (size_t)(side.rows.first - svm->shadow);
    pthread_mutex_lock(&icd_lock);
    const bool mapped = svm->listed_maps > 0;
    pthread_mutex_unlock(&icd_lock);
    if (!mapped && icd_fits(offset, span_of(side.rows, region), svm->size))
        return (icd_side){svm, {svm->bytes + offset, side.rows.pitch, side.rows.slice}};
    icd_drop(svm);
    return side;
}

cl_int icd_enqueue_copy(const icd_request *request, icd_side to, icd_side from, const size_t region[3]) {
    /* A buffer over SVM may be read to its own host pointer. */
    const bool with_host = !to.memory != !from.memory && request->type != CL_COMMAND_SVM_MEMCPY;
    to = resolve(request->queue->context, to, region);
    from = resolve(request->queue->context, from, region);
    const bool clashes =
        !(with_host && to.rows.first == from.rows.first) && overlap(to.rows, from.rows, region);
    transfer *job = clashes ? NULL : make(request, to, from, region);
    if (job)
        job->work.slow |= !is_queued(from.memory);
    icd_drop(to.memory);
    icd_drop(from.memory);
    return clashes ? CL_MEM_COPY_OVERLAP : icd_enqueue(request, (icd_work *)job);
}

cl_int icd_copy_in(cl_context context, icd_rows to, icd_rows host, const size_t region[3]) {
    icd_side from = resolve(context, (icd_side){NULL, host}, region);
    const icd_work work = {.count = 1, .memories = &from.memory};
    cl_int code = icd_svm_enter(&work);
    if (code == CL_SUCCESS) {
        code = icd_copy_rows(context, to, from.rows, region);
        icd_svm_leave(&work);
    }
    icd_drop(from.memory);
    return code;
}

bool icd_is_pattern(const void *pattern, size_t size) {
    return pattern && size > 0 && size <= LONGEST_PATTERN && (size & (size - 1)) == 0;
}

cl_int icd_enqueue_fill(const icd_request *request, icd_side to, const size_t region[3], const void *pattern,
                        size_t size) {
    transfer *job = make(request, to, (icd_side){0}, region);
    if (job) {
        job->pattern_size = size;
        memcpy(job->pattern, pattern, size);
        job->work.slow |= !fills_lazily(job);
    }
    return icd_enqueue(request, (icd_work *)job);
}
