/* Checks the commands on SVM, and turns them into transfers. */
#include "svm.h"

/* Any pointer will do. Drop the side's `memory`, even if this fails. */
static cl_int side_of(const icd_request *request, const void *pointer, size_t size, icd_side *side) {
    cl_mem svm = icd_svm_find(request->queue->context, pointer);
    const size_t offset = svm ? (size_t)((const char *)pointer - svm->shadow) : 0;
    *side = icd_run(svm, svm ? svm->bytes + offset : pointer, size);
    return pointer && (!svm || icd_fits(offset, size, svm->size)) ? CL_SUCCESS : CL_INVALID_VALUE;
}

cl_int icd_clEnqueueSVMMemcpy(cl_command_queue queue, cl_bool blocking, void *target, const void *source,
                              size_t size, cl_uint count, const cl_event *list, cl_event *event) {
    const icd_request request = {queue, CL_COMMAND_SVM_MEMCPY, count, list, event, blocking};
    icd_side to = {0};
    icd_side from = {0};
    ICD_TRY(icd_request_check(&request));
    cl_int code = side_of(&request, target, size, &to);
    code = code ? code : side_of(&request, source, size, &from);
    code = code ? code : icd_enqueue_copy(&request, to, from, (size_t[]){size, 1, 1});
    icd_drop(to.memory);
    icd_drop(from.memory);
    return code;
}

cl_int icd_clEnqueueSVMMemFill(cl_command_queue queue, void *pointer, const void *pattern,
                               size_t pattern_size, size_t size, cl_uint count, const cl_event *list,
                               cl_event *event) {
    const icd_request request = {queue, CL_COMMAND_SVM_MEMFILL, count, list, event};
    icd_side to;
    ICD_TRY(icd_request_check(&request));
    ICD_NEED(icd_is_pattern(pattern, pattern_size) && (uintptr_t)pointer % pattern_size == 0 &&
                 size % pattern_size == 0,
             CL_INVALID_VALUE);
    cl_int code = side_of(&request, pointer, size, &to);
    code = code ? code : icd_enqueue_fill(&request, to, (size_t[]){size, 1, 1}, pattern, pattern_size);
    icd_drop(to.memory);
    return code;
}

cl_int icd_clEnqueueSVMMap(cl_command_queue queue, cl_bool blocking, cl_map_flags flags, void *pointer,
                           size_t size, cl_uint count, const cl_event *list, cl_event *event) {
    const icd_request request = {queue, CL_COMMAND_SVM_MAP, count, list, event, blocking};
    icd_side side;
    ICD_TRY(icd_request_check(&request));
    cl_int code = side_of(&request, pointer, size, &side);
    code = code || (side.memory && size > 0) ? code : CL_INVALID_VALUE;
    code = code ? code
                : icd_enqueue_map(&request, side.memory, flags,
                                  (icd_map){NULL, {pointer, size, size}, side.rows, {size, 1, 1}});
    icd_drop(side.memory);
    return code;
}

cl_int icd_clEnqueueSVMUnmap(cl_command_queue queue, void *pointer, cl_uint count, const cl_event *list,
                             cl_event *event) {
    const icd_request request = {queue, CL_COMMAND_SVM_UNMAP, count, list, event};
    ICD_TRY(icd_request_check(&request));
    cl_mem svm = icd_svm_find(queue->context, pointer);
    const cl_int code = svm ? icd_enqueue_unmap(&request, svm, pointer) : CL_INVALID_VALUE;
    icd_drop(svm);
    return code;
}

/* It is a hint, as for memory objects. */
cl_int icd_clEnqueueSVMMigrateMem(cl_command_queue queue, cl_uint ranges, const void **pointers,
                                  const size_t *sizes, cl_mem_migration_flags flags, cl_uint count,
                                  const cl_event *list, cl_event *event) {
    const icd_request request = {queue, CL_COMMAND_SVM_MIGRATE_MEM, count, list, event};
    ICD_TRY(icd_request_check(&request));
    ICD_NEED(ranges > 0 && pointers && !(flags & ~ICD_MIGRATION_FLAGS), CL_INVALID_VALUE);
    for (cl_uint i = 0; i < ranges; i++) {
        icd_side side;
        const cl_int code = side_of(&request, pointers[i], sizes ? sizes[i] : 0, &side);
        icd_drop(side.memory);
        ICD_NEED(code == CL_SUCCESS && side.memory, CL_INVALID_VALUE);
    }
    return icd_enqueue(&request, icd_work_new(sizeof(icd_work), 0, NULL));
}

typedef struct freeing {
    icd_work work;
    void (*function)(cl_command_queue queue, cl_uint count, void **pointers, void *user);
    void *user;
    cl_uint count;
    void *pointers[];
} freeing;

static cl_int run_free(icd_work *work, cl_event event) {
    freeing *job = (freeing *)work;
    if (job->function)
        job->function(event->queue, job->count, job->pointers, job->user);
    for (cl_uint i = 0; i < job->count && !job->function; i++)
        icd_clSVMFree(event->context, job->pointers[i]);
    return CL_SUCCESS;
}

cl_int icd_clEnqueueSVMFree(cl_command_queue queue, cl_uint allocations, void **pointers,
                            void (*function)(cl_command_queue, cl_uint, void **, void *), void *user,
                            cl_uint count, const cl_event *list, cl_event *event) {
    const icd_request request = {queue, CL_COMMAND_SVM_FREE, count, list, event};
    ICD_TRY(icd_request_check(&request));
    ICD_NEED(!allocations == !pointers, CL_INVALID_VALUE);
    freeing *job = icd_work_new(sizeof *job + allocations * sizeof(void *), 0, run_free);
    if (job) {
        job->work.slow = true;
        job->work.drains = function != NULL;
        job->function = function;
        job->user = user;
        for (; job->count < allocations; job->count++)
            job->pointers[job->count] = pointers[job->count];
    }
    return icd_enqueue(&request, (icd_work *)job);
}
