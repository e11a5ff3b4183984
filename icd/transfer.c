/* The work behind every read, write, copy and fill. */
#include "direct.h"
#include "svm.h"

#include <string.h>

enum { LONGEST_PATTERN = 128 };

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
        ICD_PAST_LEASES(status, svmx_copy_2d(icd_members.svmx, to.first + z * to.slice, to.pitch,
                                             from.first + z * from.slice, from.pitch, region[0],
                                             region[1] * (flat ? region[2] : 1)));
    return icd_status(context, status);
}

static cl_int fill(const transfer *job, cl_context context) {
    cl_mem memory = job->work.memories[0];
    const size_t rows = job->region[1] * job->region[2];
    const bool dense = span_of(job->to, job->region) == job->region[0] * rows;
    const size_t size = job->region[0] * (dense ? rows : 1);
    const bool ordinary = !memory || memory->root->storage == ICD_FINE;
    svmx_status status = SVMX_OK;
    for (size_t i = 0; i < (dense ? 1 : rows) && status == SVMX_OK; i++) {
        char *row = row_of(job->to, job->region, i);
        for (size_t at = 0; ordinary && at < size; at += job->pattern_size)
            memcpy(row + at, job->pattern, job->pattern_size);
        if (!ordinary)
            ICD_PAST_LEASES(status, svmx_fill(icd_members.svmx, row, size, job->pattern, job->pattern_size));
    }
    return icd_status(context, status);
}

static bool is_queued(cl_mem memory) {
    return memory && memory->root->storage != ICD_FINE;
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
    job->timed = is_queued(to.memory) && (request->queue->flags & CL_QUEUE_PROFILING_ENABLE);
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

cl_int icd_enqueue_copy(const icd_request *request, icd_side to, icd_side from, const size_t region[3]) {
    /* A buffer over fine-grained SVM may be read to its own host pointer. */
    const bool in_place = !to.memory != !from.memory && to.rows.first == from.rows.first;
    ICD_NEED(in_place || !overlap(to.rows, from.rows, region), CL_MEM_COPY_OVERLAP);
    transfer *job = make(request, to, from, region);
    if (job)
        job->work.slow |= !is_queued(from.memory);
    return icd_enqueue(request, (icd_work *)job);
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
        job->work.slow |= 8 % size != 0; /* svmx writes such a pattern on the host */
    }
    return icd_enqueue(request, (icd_work *)job);
}
