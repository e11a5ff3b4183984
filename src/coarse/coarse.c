/*
 * Coarse-grained SVM. Each device has its own replicas, since two devices may not write one allocation at
 * once. The host reaches them by SVM copies. Only a buffer of pointers, which is one allocation, is mapped.
 */
#include "coarse/svm.h"

static char *pointer(svmx__address address) {
    return address.block->svm + address.offset;
}

static const char *shared_flaw(const svmx__hardware *hardware) {
    return hardware->quirks.shared_svm_flaw;
}

static svmx_status suits(const svmx__candidates *candidates) {
    return svmx__svm_require(candidates, SVMX_SVM_COARSE, "SVM");
}

/*
 * Where a device's memory is the host's, a fine-grained buffer spares every map. ROCm on an APU needs that,
 * since it maps coarse SVM only at an allocation's base.
 */
static bool needs_no_maps(const svmx__device *device) {
    bool fine = device->hardware.host_memory;
    for (unsigned d = 0; d < device->context->count; d++)
        fine &= device->context->devices[d].hardware.svm >= SVMX_SVM_FINE;
    return fine;
}

static svmx_status allocate(svmx__block *block) {
    const bool fine = block->serial == 0 && needs_no_maps(block->device);
    return svmx__svm_allocate(block, fine ? CL_MEM_SVM_FINE_GRAIN_BUFFER : 0);
}

/* A driver may find a device full only when a command first uses the allocation there. */
static svmx_status commit(svmx__task *task, svmx__block *block) {
    return SVMX__ENQUEUE(clEnqueueSVMMemFill, block->svm, "", 1, 1);
}

static svmx_status upload(svmx__task *task, svmx__address to, const void *from, size_t size) {
    return SVMX__ENQUEUE(clEnqueueSVMMemcpy, CL_FALSE, pointer(to), from, size);
}

static svmx_status download(svmx__task *task, void *to, svmx__address from, size_t size) {
    return SVMX__ENQUEUE(clEnqueueSVMMemcpy, CL_FALSE, to, pointer(from), size);
}

static svmx_status copy(svmx__task *task, svmx__address to, svmx__address from, size_t size) {
    return SVMX__ENQUEUE(clEnqueueSVMMemcpy, CL_FALSE, pointer(to), pointer(from), size);
}

static svmx_status fill(svmx__task *task, svmx__address to, size_t size, const void *pattern, size_t period) {
    return SVMX__ENQUEUE(clEnqueueSVMMemFill, pointer(to), pattern, period, size);
}

static svmx_status map(svmx__task *task, svmx__address address, size_t size, svmx_access access) {
    if (address.block->fine)
        return SVMX_OK;
    cl_map_flags flags = access == SVMX_READ ? CL_MAP_READ : CL_MAP_READ | CL_MAP_WRITE;
    if (access == SVMX_OVERWRITE && address.block->device->hardware.quirks.svm_by_range)
        flags = CL_MAP_WRITE_INVALIDATE_REGION;
    return SVMX__ENQUEUE(clEnqueueSVMMap, CL_FALSE, flags, pointer(address), size);
}

static svmx_status unmap(svmx__task *task, svmx__address address) {
    return address.block->fine ? SVMX_OK : SVMX__ENQUEUE(clEnqueueSVMUnmap, pointer(address));
}

const svmx__storage svmx__coarse = {
    .id = SVMX_STRATEGY_COARSE,
    .merit = "every device has coarse-grained SVM",
    .replicas = &svmx__coarse,
    .svm = true,
    .suits = suits,
    .shared_flaw = shared_flaw,
    .allocate = allocate,
    .release = svmx__svm_release,
    .commit = commit,
    .can_bind = svmx__svm_can_bind,
    .bind = svmx__svm_bind,
    .expose = svmx__svm_expose,
    .upload = upload,
    .download = download,
    .copy = copy,
    .fill = fill,
    .map = map,
    .unmap = unmap,
};
