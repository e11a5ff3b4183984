#include "coarse/svm.h"

#include "memory/release.h"

svmx_status svmx__svm_require(const svmx__candidates *candidates, svmx_svm_level level, const char *feature) {
    for (unsigned d = 0; d < candidates->count; d++) {
        const svmx__hardware *hardware = &candidates->devices[d].hardware;
        if (hardware->svm < level)
            return SVMX__FAIL(SVMX_ERROR_UNSUPPORTED, "device %u (%s) has no %s", d, hardware->name, feature);
    }
    return SVMX_OK;
}

static size_t host_bytes(const svmx__block *block) {
    return block->device->hardware.quirks.svm_takes_host ? block->size : 0;
}

svmx_status svmx__svm_allocate(svmx__block *block, cl_svm_mem_flags flags) {
    svmx_context *context = block->device->context;
    block->svm = clSVMAlloc(block->device->cl, CL_MEM_READ_WRITE | flags, block->size, 0);
    if (!block->svm)
        return SVMX__FAIL(SVMX_ERROR_DEVICE_MEMORY, "clSVMAlloc failed for %zu bytes", block->size);
    block->fine = flags & CL_MEM_SVM_FINE_GRAIN_BUFFER;
    context->pinned += host_bytes(block);
    context->pinned_for_svm += host_bytes(block);
    return SVMX_OK;
}

void svmx__svm_release(svmx__block *block) {
    svmx_context *context = block->device->context;
    context->pinned -= host_bytes(block);
    context->pinned_for_svm -= host_bytes(block);
    if (block->memory)
        svmx__release(block->device, (svmx__garbage){.memory = block->memory});
    svmx__release(block->device, (svmx__garbage){.svm = block->svm, .bytes = block->size});
}

bool svmx__svm_can_bind(svmx__address address) {
    (void)address;
    return true;
}

svmx_status svmx__svm_bind(cl_kernel kernel, cl_uint index, svmx__address address, size_t size,
                           cl_mem *view) {
    (void)size;
    (void)view;
    return SVMX__CL(address.block->device->index, clSetKernelArgSVMPointer, kernel, index,
                    address.block->svm + address.offset);
}

/* A buffer made over the start of an SVM allocation uses that allocation as its storage. */
svmx_status svmx__svm_expose(svmx__block *block, cl_mem *memory) {
    cl_int code = CL_SUCCESS;
    if (!block->memory)
        block->memory = clCreateBuffer(block->device->cl, CL_MEM_READ_WRITE | CL_MEM_USE_HOST_PTR,
                                       block->size, block->svm, &code);
    SVMX__TRY(svmx__opencl_status(code, "clCreateBuffer", block->device->index));
    SVMX__TRY(SVMX__CL(block->device->index, clRetainMemObject, block->memory));
    *memory = block->memory;
    return SVMX_OK;
}
