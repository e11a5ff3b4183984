/* Checks the commands on buffers, and turns them into transfers. */
#include "memory.h"

static cl_int run_of(const icd_request *request, cl_mem buffer, cl_mem_flags forbidden, size_t offset,
                     size_t size, icd_side *side) {
    ICD_TRY(icd_memory_check(request, buffer, false, forbidden));
    ICD_NEED(icd_fits(offset, size, buffer->size), CL_INVALID_VALUE);
    *side = icd_run(buffer, buffer->bytes + offset, size);
    return CL_SUCCESS;
}

static cl_int exchange(const icd_request *request, cl_mem buffer, size_t offset, size_t size,
                       const void *host) {
    const bool reads = request->type == CL_COMMAND_READ_BUFFER;
    const icd_side own = icd_run(NULL, host, size);
    icd_side side;
    ICD_TRY(icd_request_check(request));
    ICD_TRY(run_of(request, buffer, reads ? ICD_NO_READS : ICD_NO_WRITES, offset, size, &side));
    ICD_NEED(host, CL_INVALID_VALUE);
    return icd_enqueue_copy(request, reads ? own : side, reads ? side : own, (size_t[]){size, 1, 1});
}

cl_int icd_clEnqueueReadBuffer(cl_command_queue queue, cl_mem buffer, cl_bool blocking, size_t offset,
                               size_t size, void *host, cl_uint count, const cl_event *list,
                               cl_event *event) {
    return exchange(&(icd_request){queue, CL_COMMAND_READ_BUFFER, count, list, event, blocking}, buffer,
                    offset, size, host);
}

cl_int icd_clEnqueueWriteBuffer(cl_command_queue queue, cl_mem buffer, cl_bool blocking, size_t offset,
                                size_t size, const void *host, cl_uint count, const cl_event *list,
                                cl_event *event) {
    return exchange(&(icd_request){queue, CL_COMMAND_WRITE_BUFFER, count, list, event, blocking}, buffer,
                    offset, size, host);
}

cl_int icd_clEnqueueCopyBuffer(cl_command_queue queue, cl_mem source, cl_mem target, size_t source_offset,
                               size_t target_offset, size_t size, cl_uint count, const cl_event *list,
                               cl_event *event) {
    const icd_request request = {queue, CL_COMMAND_COPY_BUFFER, count, list, event};
    icd_side to;
    icd_side from;
    ICD_TRY(icd_request_check(&request));
    ICD_TRY(run_of(&request, source, 0, source_offset, size, &from));
    ICD_TRY(run_of(&request, target, 0, target_offset, size, &to));
    ICD_NEED(size > 0, CL_INVALID_VALUE);
    return icd_enqueue_copy(&request, to, from, (size_t[]){size, 1, 1});
}

cl_int icd_clEnqueueFillBuffer(cl_command_queue queue, cl_mem buffer, const void *pattern,
                               size_t pattern_size, size_t offset, size_t size, cl_uint count,
                               const cl_event *list, cl_event *event) {
    const icd_request request = {queue, CL_COMMAND_FILL_BUFFER, count, list, event};
    icd_side to;
    ICD_TRY(icd_request_check(&request));
    ICD_TRY(run_of(&request, buffer, 0, offset, size, &to));
    ICD_NEED(icd_is_pattern(pattern, pattern_size) && offset % pattern_size == 0 && size % pattern_size == 0,
             CL_INVALID_VALUE);
    return icd_enqueue_fill(&request, to, (size_t[]){size, 1, 1}, pattern, pattern_size);
}

void *icd_clEnqueueMapBuffer(cl_command_queue queue, cl_mem buffer, cl_bool blocking, cl_map_flags flags,
                             size_t offset, size_t size, cl_uint count, const cl_event *list, cl_event *event,
                             cl_int *error) {
    const icd_request request = {queue, CL_COMMAND_MAP_BUFFER, count, list, event, blocking};
    icd_side side;
    char *shadow = NULL;
    cl_int code = icd_request_check(&request);
    code = code ? code : run_of(&request, buffer, 0, offset, size, &side);
    code = code ? code : size == 0 ? CL_INVALID_VALUE : icd_memory_shadow(buffer, &shadow);
    code = code ? code
                : icd_enqueue_map(&request, buffer, flags,
                                  (icd_map){NULL, {shadow + offset, size, size}, side.rows, {size, 1, 1}});
    if (error)
        *error = code;
    return code ? NULL : shadow + offset;
}

/* A rectangle as the program gives it: in a buffer, or else at `host`. */
typedef struct rectangle {
    cl_mem buffer;
    const void *host;
    const size_t *origin;
    size_t pitch, slice;
} rectangle;

static bool add_product(size_t *sum, size_t a, size_t b) {
    size_t product;
    return !__builtin_mul_overflow(a, b, &product) && !__builtin_add_overflow(*sum, product, sum);
}

static cl_int side_of(rectangle given, const size_t *region, icd_side *side) {
    const char *base = given.buffer ? given.buffer->bytes : given.host;
    size_t least_slice = 0;
    ICD_NEED(base && given.origin && region && region[0] && region[1] && region[2], CL_INVALID_VALUE);
    const size_t pitch = given.pitch ? given.pitch : region[0];
    ICD_NEED(pitch >= region[0] && add_product(&least_slice, pitch, region[1]), CL_INVALID_VALUE);
    const size_t slice = given.slice ? given.slice : least_slice;
    ICD_NEED(slice >= least_slice, CL_INVALID_VALUE);
    size_t offset = given.origin[0];
    size_t span = region[0];
    ICD_NEED(add_product(&offset, given.origin[1], pitch) && add_product(&offset, given.origin[2], slice) &&
                 add_product(&span, region[1] - 1, pitch) && add_product(&span, region[2] - 1, slice) &&
                 icd_fits(offset, span, given.buffer ? given.buffer->size : SIZE_MAX - (uintptr_t)base),
             CL_INVALID_VALUE);
    *side = (icd_side){given.buffer, {(char *)base + offset, pitch, slice}};
    return CL_SUCCESS;
}

static cl_int copy_rectangle(const icd_request *request, rectangle target, rectangle source,
                             const size_t *region) {
    icd_side to;
    icd_side from;
    ICD_TRY(icd_request_check(request));
    if (request->type != CL_COMMAND_READ_BUFFER_RECT)
        ICD_TRY(icd_memory_check(request, target.buffer, false, source.host ? ICD_NO_WRITES : 0));
    if (request->type != CL_COMMAND_WRITE_BUFFER_RECT)
        ICD_TRY(icd_memory_check(request, source.buffer, false, target.host ? ICD_NO_READS : 0));
    ICD_TRY(side_of(target, region, &to));
    ICD_TRY(side_of(source, region, &from));
    ICD_NEED(to.memory != from.memory || to.rows.pitch == from.rows.pitch || to.rows.slice == from.rows.slice,
             CL_INVALID_VALUE);
    return icd_enqueue_copy(request, to, from, region);
}

cl_int icd_clEnqueueReadBufferRect(cl_command_queue queue, cl_mem buffer, cl_bool blocking,
                                   const size_t *origin, const size_t *host_origin, const size_t *region,
                                   size_t pitch, size_t slice, size_t host_pitch, size_t host_slice,
                                   void *host, cl_uint count, const cl_event *list, cl_event *event) {
    return copy_rectangle(&(icd_request){queue, CL_COMMAND_READ_BUFFER_RECT, count, list, event, blocking},
                          (rectangle){NULL, host, host_origin, host_pitch, host_slice},
                          (rectangle){buffer, NULL, origin, pitch, slice}, region);
}

cl_int icd_clEnqueueWriteBufferRect(cl_command_queue queue, cl_mem buffer, cl_bool blocking,
                                    const size_t *origin, const size_t *host_origin, const size_t *region,
                                    size_t pitch, size_t slice, size_t host_pitch, size_t host_slice,
                                    const void *host, cl_uint count, const cl_event *list, cl_event *event) {
    return copy_rectangle(&(icd_request){queue, CL_COMMAND_WRITE_BUFFER_RECT, count, list, event, blocking},
                          (rectangle){buffer, NULL, origin, pitch, slice},
                          (rectangle){NULL, host, host_origin, host_pitch, host_slice}, region);
}

cl_int icd_clEnqueueCopyBufferRect(cl_command_queue queue, cl_mem source, cl_mem target,
                                   const size_t *source_origin, const size_t *target_origin,
                                   const size_t *region, size_t source_pitch, size_t source_slice,
                                   size_t target_pitch, size_t target_slice, cl_uint count,
                                   const cl_event *list, cl_event *event) {
    return copy_rectangle(&(icd_request){queue, CL_COMMAND_COPY_BUFFER_RECT, count, list, event},
                          (rectangle){target, NULL, target_origin, target_pitch, target_slice},
                          (rectangle){source, NULL, source_origin, source_pitch, source_slice}, region);
}

/* It is a hint, and svmx moves just the bytes that the next kernel touches. */
cl_int icd_clEnqueueMigrateMemObjects(cl_command_queue queue, cl_uint objects, const cl_mem *memories,
                                      cl_mem_migration_flags flags, cl_uint count, const cl_event *list,
                                      cl_event *event) {
    const icd_request request = {queue, CL_COMMAND_MIGRATE_MEM_OBJECTS, count, list, event};
    ICD_TRY(icd_request_check(&request));
    ICD_NEED(objects > 0 && memories && !(flags & ~ICD_MIGRATION_FLAGS), CL_INVALID_VALUE);
    for (cl_uint i = 0; i < objects; i++) {
        ICD_TRY(icd_check(memories[i], ICD_MEMORY));
        ICD_NEED(memories[i]->context == queue->context, CL_INVALID_CONTEXT);
    }
    return icd_enqueue(&request, icd_work_new(sizeof(icd_work), 0, NULL));
}
