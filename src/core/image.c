/* Read-only images over a range. A device keeps each one, and refreshes it from its replica when it is stale.
 */
#include "core/block.h"
#include "core/evict.h"
#include "core/launch.h"

#include <stdlib.h>

static cl_image_desc shape_of(const svmx_image_format *format) {
    return (cl_image_desc){.image_type = format->depth    ? CL_MEM_OBJECT_IMAGE3D
                                         : format->height ? CL_MEM_OBJECT_IMAGE2D
                                                          : CL_MEM_OBJECT_IMAGE1D,
                           .image_width = format->width,
                           .image_height = format->height,
                           .image_depth = format->depth};
}

svmx_status svmx__image_check(const svmx__device *device, const svmx_arg *arg) {
    const svmx_image_format format = svmx__arg_image_format(arg);
    if (!device->hardware.images)
        return SVMX__FAIL(SVMX_ERROR_UNSUPPORTED, "device %u (%s) has no images", device->index,
                          device->hardware.name);
    if (format.width == 0 || arg->size == 0 || (format.depth && !format.height))
        return SVMX__INVALID("an image needs a format, a width, a range, and a height if it has a depth");
    return SVMX_OK;
}

static svmx_status create(svmx__device *device, const svmx_image_format *format, size_t size, cl_mem *image) {
    const cl_image_format pixel = {format->channel_order, format->channel_type};
    const cl_image_desc shape = shape_of(format);
    cl_int code;
    *image = clCreateImage(device->cl, CL_MEM_READ_ONLY, &pixel, &shape, NULL, &code);
    SVMX__TRY(code == CL_IMAGE_FORMAT_NOT_SUPPORTED || code == CL_INVALID_IMAGE_FORMAT_DESCRIPTOR ||
                      code == CL_INVALID_IMAGE_SIZE
                  ? SVMX__FAIL(SVMX_ERROR_UNSUPPORTED, "device %u has no image of that format or size",
                               device->index)
                  : svmx__opencl_status(code, "clCreateImage", device->index));
    size_t bytes = 0;
    svmx_status status =
        SVMX__CL(device->index, clGetImageInfo, *image, CL_IMAGE_ELEMENT_SIZE, sizeof bytes, &bytes, NULL);
    bytes *= format->width * svmx__max(format->height, 1) * svmx__max(format->depth, 1);
    if (status == SVMX_OK && bytes != size)
        status = SVMX__INVALID("the image has %zu bytes of pixels, but its range has %zu", bytes, size);
    if (status != SVMX_OK)
        (void)clReleaseMemObject(*image);
    return status;
}

static svmx_status make(const svmx__want *want, const svmx_image_format *format, svmx__replica **replica) {
    const size_t size = svmx__length(want->range);
    SVMX__TRY(svmx__device_make_room(want->device, size));
    svmx__block *block = calloc(1, sizeof *block);
    if (!block)
        return SVMX__NO_MEMORY();
    /* It is a cl_mem, which is all that binding and releasing need. */
    *block = (svmx__block){.storage = &svmx__fallback_copy, .device = want->device, .size = size};
    const svmx_status status = create(want->device, format, size, &block->memory);
    if (status != SVMX_OK) {
        free(block);
        return status;
    }
    svmx__device_hold(want->device, size, true);
    SVMX__TRY(svmx__replica_adopt(want, want->range.begin, block, replica));
    (*replica)->format = *format;
    (*replica)->stale = want->buffer->has_images = true;
    return SVMX_OK;
}

typedef struct refresh_task {
    svmx__task task;
    svmx__address from;
    cl_mem source, image;
    size_t region[3];
} refresh_task;

static svmx_status run(svmx__task *task) {
    refresh_task *job = (refresh_task *)task;
    const size_t origin[3] = {0};
    SVMX__TRY(job->from.block->storage->expose(job->from.block, &job->source));
    return SVMX__CL(task->lane->device, clEnqueueCopyBufferToImage, task->lane->queue, job->source,
                    job->image, job->from.offset, origin, job->region, 0, NULL, &task->event);
}

static void end(svmx__task *task) {
    const refresh_task *job = (refresh_task *)task;
    if (job->source)
        (void)clReleaseMemObject(job->source);
}

static svmx_status refresh(svmx__replica *image, svmx__use *use, bool tight) {
    static const svmx__task_type type = {SVMX__ON_LANE, run, end};
    svmx_context *context = image->buffer->context;
    svmx__access access = {context, image->device->index, use, 1, .tight = tight};
    svmx__deps deps = {0};
    use->bound = true; /* so that the first pixel is aligned */
    SVMX__TRY(svmx__access_prepare(&access));
    svmx__access_gather(&access, &deps);
    svmx__hazard_order(&image->block->hazard, true, &deps);
    refresh_task *job =
        svmx__task_new(&context->scheduler, &type, sizeof *job, &image->device->lanes[SVMX__COMPUTE], &deps);
    if (!job)
        return SVMX_ERROR_HOST_MEMORY;
    job->task.label = (svmx__label){SVMX__WORK_WITHIN, "image", image->buffer, svmx__length(image->range)};
    job->from = svmx__use_address(use);
    job->image = image->block->memory;
    job->region[0] = image->format.width;
    job->region[1] = svmx__max(image->format.height, 1);
    job->region[2] = svmx__max(image->format.depth, 1);
    svmx__task_submit(&job->task, NULL);
    svmx__hazard_record(&image->block->hazard, true, &job->task);
    svmx__access_commit(&access, &job->task);
    image->stale = false;
    return SVMX_OK;
}

svmx_status svmx__image_prepare(svmx__device *device, const svmx_arg *arg, bool tight,
                                svmx__replica **image) {
    const svmx_image_format format = svmx__arg_image_format(arg);
    svmx__use use;
    SVMX__TRY(
        svmx__use_init(device->context, arg->pointer, arg->size, SVMX__READ, "an image shows it", &use));
    SVMX__TRY(svmx__holds_check(use.buffer, &use.request, device->index, false));
    const svmx__want want = {use.buffer, device, SVMX__IMAGE, use.reach};
    *image = NULL;
    SVMX__EACH_OVERLAP(node, &use.buffer->replicas, use.reach) {
        svmx__replica *replica = svmx__replica_of(node);
        if (replica->place == SVMX__IMAGE && replica->device == device &&
            replica->range.begin == want.range.begin && replica->range.end == want.range.end &&
            memcmp(&replica->format, &format, sizeof format) == 0)
            *image = replica;
    }
    SVMX__TRY(*image ? SVMX_OK : make(&want, &format, image));
    svmx__replica_stamp(*image);
    return (*image)->stale || svmx__task_failed((*image)->block->hazard.writer) ? refresh(*image, &use, tight)
                                                                                : SVMX_OK;
}
