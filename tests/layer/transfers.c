/* Reads, writes, copies and fills. */
#include "layer.h"

static cl_int CL_API_CALL read_buffer(cl_command_queue q, cl_mem buffer, cl_bool blocking, size_t offset,
                                      size_t size, void *host, WAITS) {
    enqueue e = enqueue_begin("clEnqueueReadBuffer", q, count, waits);
    enqueue_moves(&e, enqueue_use_buffer(&e, buffer, offset, size, USE_READ), NULL, size);
    enqueue_use_host(&e, host, size, USE_WRITE);
    if (enqueue_admit(&e))
        e.status = driver->clEnqueueReadBuffer(q, buffer, CL_FALSE, offset, size, host, 0, NULL, &e.event);
    return enqueue_end(&e, blocking, event);
}

static cl_int CL_API_CALL write_buffer(cl_command_queue q, cl_mem buffer, cl_bool blocking, size_t offset,
                                       size_t size, const void *host, WAITS) {
    enqueue e = enqueue_begin("clEnqueueWriteBuffer", q, count, waits);
    enqueue_moves(&e, NULL, enqueue_use_buffer(&e, buffer, offset, size, USE_WRITE), size);
    enqueue_use_host(&e, host, size, USE_READ);
    if (enqueue_admit(&e))
        e.status = driver->clEnqueueWriteBuffer(q, buffer, CL_FALSE, offset, size, host, 0, NULL, &e.event);
    return enqueue_end(&e, blocking, event);
}

static cl_int CL_API_CALL copy_buffer(cl_command_queue q, cl_mem from, cl_mem to, size_t from_offset,
                                      size_t to_offset, size_t size, WAITS) {
    enqueue e = enqueue_begin("clEnqueueCopyBuffer", q, count, waits);
    const memory *source = enqueue_use_buffer(&e, from, from_offset, size, USE_READ);
    enqueue_moves(&e, source, enqueue_use_buffer(&e, to, to_offset, size, USE_WRITE), size);
    if (enqueue_admit(&e))
        e.status = driver->clEnqueueCopyBuffer(q, from, to, from_offset, to_offset, size, 0, NULL, &e.event);
    return enqueue_end(&e, CL_FALSE, event);
}

static cl_int CL_API_CALL fill_buffer(cl_command_queue q, cl_mem buffer, const void *pattern,
                                      size_t pattern_size, size_t offset, size_t size, WAITS) {
    enqueue e = enqueue_begin("clEnqueueFillBuffer", q, count, waits);
    enqueue_use_buffer(&e, buffer, offset, size, USE_WRITE);
    if (enqueue_admit(&e))
        e.status =
            driver->clEnqueueFillBuffer(q, buffer, pattern, pattern_size, offset, size, 0, NULL, &e.event);
    return enqueue_end(&e, CL_FALSE, event);
}

static cl_int CL_API_CALL copy_svm(cl_command_queue q, cl_bool blocking, void *to, const void *from,
                                   size_t size, WAITS) {
    enqueue e = enqueue_begin("clEnqueueSVMMemcpy", q, count, waits);
    enqueue_needs_svm(&e);
    const memory *source = enqueue_use_svm(&e, from, size, USE_READ);
    enqueue_moves(&e, source, enqueue_use_svm(&e, to, size, USE_WRITE), size);
    if (enqueue_admit(&e))
        e.status = driver->clEnqueueSVMMemcpy(q, CL_FALSE, to, from, size, 0, NULL, &e.event);
    return enqueue_end(&e, blocking, event);
}

static cl_int CL_API_CALL fill_svm(cl_command_queue q, void *pointer, const void *pattern,
                                   size_t pattern_size, size_t size, WAITS) {
    enqueue e = enqueue_begin("clEnqueueSVMMemFill", q, count, waits);
    enqueue_needs_svm(&e);
    if (!enqueue_use_svm(&e, pointer, size, USE_WRITE) && e.status == CL_SUCCESS) {
        violation(LAYER_INVALID, "clEnqueueSVMMemFill was given %p, which is no SVM of the queue's context",
                  pointer);
        e.status = CL_INVALID_VALUE;
    }
    if (enqueue_admit(&e))
        e.status = driver->clEnqueueSVMMemFill(q, pointer, pattern, pattern_size, size, 0, NULL, &e.event);
    return enqueue_end(&e, CL_FALSE, event);
}

/* Images count as uses of the whole object. Their host side is not checked. */
static memory *use_whole(enqueue *e, cl_mem handle, use_mode mode) {
    memory *target = enqueue_use_buffer(e, handle, 0, SIZE_MAX, mode);
    if (target)
        e->command->uses[e->command->use_count - 1].exact = false;
    return target;
}

static size_t image_bytes(const memory *image, const size_t *region) {
    size_t pixel = 0;
    if (image)
        driver->clGetImageInfo(image->base.handle, CL_IMAGE_ELEMENT_SIZE, sizeof pixel, &pixel, NULL);
    return region ? pixel * region[0] * region[1] * region[2] : 0;
}

static cl_int CL_API_CALL read_image(cl_command_queue q, cl_mem image, cl_bool blocking, const size_t *origin,
                                     const size_t *region, size_t row, size_t slice, void *host, WAITS) {
    enqueue e = enqueue_begin("clEnqueueReadImage", q, count, waits);
    const memory *source = use_whole(&e, image, USE_READ);
    enqueue_moves(&e, source, NULL, image_bytes(source, region));
    if (enqueue_admit(&e))
        e.status = driver->clEnqueueReadImage(q, image, CL_FALSE, origin, region, row, slice, host, 0, NULL,
                                              &e.event);
    return enqueue_end(&e, blocking, event);
}

static cl_int CL_API_CALL write_image(cl_command_queue q, cl_mem image, cl_bool blocking,
                                      const size_t *origin, const size_t *region, size_t row, size_t slice,
                                      const void *host, WAITS) {
    enqueue e = enqueue_begin("clEnqueueWriteImage", q, count, waits);
    const memory *target = use_whole(&e, image, USE_WRITE);
    enqueue_moves(&e, NULL, target, image_bytes(target, region));
    if (enqueue_admit(&e))
        e.status = driver->clEnqueueWriteImage(q, image, CL_FALSE, origin, region, row, slice, host, 0, NULL,
                                               &e.event);
    return enqueue_end(&e, blocking, event);
}

static cl_int CL_API_CALL copy_to_image(cl_command_queue q, cl_mem buffer, cl_mem image, size_t offset,
                                        const size_t *origin, const size_t *region, WAITS) {
    enqueue e = enqueue_begin("clEnqueueCopyBufferToImage", q, count, waits);
    const memory *target = use_whole(&e, image, USE_WRITE);
    const size_t size = image_bytes(target, region);
    enqueue_moves(&e, enqueue_use_buffer(&e, buffer, offset, size, USE_READ), target, size);
    if (enqueue_admit(&e))
        e.status =
            driver->clEnqueueCopyBufferToImage(q, buffer, image, offset, origin, region, 0, NULL, &e.event);
    return enqueue_end(&e, CL_FALSE, event);
}

static cl_int CL_API_CALL copy_from_image(cl_command_queue q, cl_mem image, cl_mem buffer,
                                          const size_t *origin, const size_t *region, size_t offset, WAITS) {
    enqueue e = enqueue_begin("clEnqueueCopyImageToBuffer", q, count, waits);
    const memory *source = use_whole(&e, image, USE_READ);
    const size_t size = image_bytes(source, region);
    enqueue_moves(&e, source, enqueue_use_buffer(&e, buffer, offset, size, USE_WRITE), size);
    if (enqueue_admit(&e))
        e.status =
            driver->clEnqueueCopyImageToBuffer(q, image, buffer, origin, region, offset, 0, NULL, &e.event);
    return enqueue_end(&e, CL_FALSE, event);
}

static cl_int CL_API_CALL migrate(cl_command_queue q, cl_uint object_count, const cl_mem *objects,
                                  cl_mem_migration_flags flags, WAITS) {
    enqueue e = enqueue_begin("clEnqueueMigrateMemObjects", q, count, waits);
    for (cl_uint i = 0; objects && i < object_count; i++)
        use_whole(&e, objects[i], flags & CL_MIGRATE_MEM_OBJECT_CONTENT_UNDEFINED ? USE_WRITE : USE_READ);
    if (enqueue_admit(&e))
        e.status = driver->clEnqueueMigrateMemObjects(q, object_count, objects, flags, 0, NULL, &e.event);
    return enqueue_end(&e, CL_FALSE, event);
}

static cl_int CL_API_CALL migrate_svm(cl_command_queue q, cl_uint pointer_count, const void **pointers,
                                      const size_t *sizes, cl_mem_migration_flags flags, WAITS) {
    enqueue e = enqueue_begin("clEnqueueSVMMigrateMem", q, count, waits);
    enqueue_needs_svm(&e);
    for (cl_uint i = 0; pointers && i < pointer_count; i++)
        enqueue_use_svm(&e, pointers[i], sizes ? sizes[i] : 0, USE_READ);
    if (enqueue_admit(&e))
        e.status =
            driver->clEnqueueSVMMigrateMem(q, pointer_count, pointers, sizes, flags, 0, NULL, &e.event);
    return enqueue_end(&e, CL_FALSE, event);
}

void transfers_install(cl_icd_dispatch *table) {
    table->clEnqueueReadBuffer = read_buffer;
    table->clEnqueueWriteBuffer = write_buffer;
    table->clEnqueueCopyBuffer = copy_buffer;
    table->clEnqueueFillBuffer = fill_buffer;
    table->clEnqueueSVMMemcpy = copy_svm;
    table->clEnqueueSVMMemFill = fill_svm;
    table->clEnqueueReadImage = read_image;
    table->clEnqueueWriteImage = write_image;
    table->clEnqueueCopyBufferToImage = copy_to_image;
    table->clEnqueueCopyImageToBuffer = copy_from_image;
    table->clEnqueueMigrateMemObjects = migrate;
    table->clEnqueueSVMMigrateMem = migrate_svm;
}
