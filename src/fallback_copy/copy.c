/* Replicas in cl_mem objects. This file makes OpenCL 1.2 calls only. */
#include "memory/release.h"

static svmx_status suits(const svmx__candidates *candidates) {
    (void)candidates;
    return SVMX_OK;
}

static const char *shared_flaw(const svmx__hardware *hardware) {
    return hardware->quirks.shared_mem_flaw;
}

static svmx_status allocate(svmx__block *block) {
    cl_int code;
    block->memory = clCreateBuffer(block->device->cl, CL_MEM_READ_WRITE, block->size, NULL, &code);
    const svmx_status status = svmx__opencl_status(code, "clCreateBuffer", block->device->index);
    return code == CL_OUT_OF_RESOURCES ? SVMX_ERROR_DEVICE_MEMORY : status;
}

static void release(svmx__block *block) {
    svmx__release(block->device, (svmx__garbage){.memory = block->memory, .bytes = block->size});
}

static svmx_status commit(svmx__task *task, svmx__block *block) {
    return SVMX__ENQUEUE(clEnqueueMigrateMemObjects, 1, &block->memory,
                         CL_MIGRATE_MEM_OBJECT_CONTENT_UNDEFINED);
}

static bool can_bind(svmx__address address) {
    const svmx__hardware *hardware = &address.block->device->hardware;
    return hardware->quirks.no_sub_buffers ? address.offset == 0 : address.offset % hardware->alignment == 0;
}

static svmx_status bind(cl_kernel kernel, cl_uint index, svmx__address address, size_t size, cl_mem *view) {
    const svmx__block *block = address.block;
    cl_mem memory = block->memory;
    if (size > 0 && !block->device->hardware.quirks.no_sub_buffers) {
        /* The prelude updates bytes through the word that holds them. */
        const cl_buffer_region region = {address.offset,
                                         svmx__min(svmx__round_up(size, 4), block->size - address.offset)};
        cl_int code;
        memory = *view = clCreateSubBuffer(memory, 0, CL_BUFFER_CREATE_TYPE_REGION, &region, &code);
        SVMX__TRY(svmx__opencl_status(code, "clCreateSubBuffer", block->device->index));
    }
    return SVMX__CL(block->device->index, clSetKernelArg, kernel, index, sizeof(cl_mem), &memory);
}

static svmx_status expose(svmx__block *block, cl_mem *memory) {
    SVMX__TRY(SVMX__CL(block->device->index, clRetainMemObject, block->memory));
    *memory = block->memory;
    return SVMX_OK;
}

static svmx_status upload(svmx__task *task, svmx__address to, const void *from, size_t size) {
    return SVMX__ENQUEUE(clEnqueueWriteBuffer, to.block->memory, CL_FALSE, to.offset, size, from);
}

static svmx_status download(svmx__task *task, void *to, svmx__address from, size_t size) {
    return SVMX__ENQUEUE(clEnqueueReadBuffer, from.block->memory, CL_FALSE, from.offset, size, to);
}

static svmx_status copy(svmx__task *task, svmx__address to, svmx__address from, size_t size) {
    const svmx__peer_copy clEnqueueCopyBufferP2PAMD = to.block->device->copy_from_peer;
    if (from.block->device->cl != to.block->device->cl)
        return SVMX__ENQUEUE(clEnqueueCopyBufferP2PAMD, from.block->memory, to.block->memory, from.offset,
                             to.offset, size);
    return SVMX__ENQUEUE(clEnqueueCopyBuffer, from.block->memory, to.block->memory, from.offset, to.offset,
                         size);
}

static svmx_status fill(svmx__task *task, svmx__address to, size_t size, const void *pattern, size_t period) {
    return SVMX__ENQUEUE(clEnqueueFillBuffer, to.block->memory, pattern, period, to.offset, size);
}

const svmx__storage svmx__fallback_copy = {
    .id = SVMX_STRATEGY_COPY,
    .merit = "it needs only OpenCL 1.2, and each device keeps its own replicas",
    .replicas = &svmx__fallback_copy,
    .suits = suits,
    .shared_flaw = shared_flaw,
    .allocate = allocate,
    .release = release,
    .commit = commit,
    .can_bind = can_bind,
    .bind = bind,
    .expose = expose,
    .upload = upload,
    .download = download,
    .copy = copy,
    .fill = fill,
};
