#include "launch/image.h"

#include "launch/args.h"
#include "launch/launch.h"
#include "memory/block.h"
#include "memory/evict.h"

#include <stdlib.h>

static cl_image_desc shape_of(const svmx_image_format *format) {
    return (cl_image_desc){.image_type = format->depth    ? CL_MEM_OBJECT_IMAGE3D
                                         : format->height ? CL_MEM_OBJECT_IMAGE2D
                                                          : CL_MEM_OBJECT_IMAGE1D,
                           .image_width = format->width,
                           .image_height = format->height,
                           .image_depth = format->depth};
}

svmx_arg svmx_image(const void *pointer, size_t size, const svmx_image_format *format) {
    svmx__arg arg = {.kind = SVMX__KIND_image, .pointer = pointer, .size = size};
    if (format)
        memcpy(arg.own, format, sizeof *format);
    return svmx__arg_seal(arg);
}

svmx__footprint svmx__image_output(const svmx__operand *image) {
    svmx__footprint output = image->footprints[0];
    output.mode = output.rule.element ? SVMX__UPDATE : SVMX__WRITE;
    return output;
}

static svmx_status parse(const svmx__call *call, const svmx__arg *arg, svmx__operand *operand) {
    const svmx__device *device = svmx__call_device(call);
    const svmx__buffer *buffer = svmx__buffer_at(device->context, arg->pointer);
    svmx__footprint *footprint = &operand->footprints[0];
    size_t region[3];
    memcpy(&operand->format, arg->own, sizeof operand->format);
    svmx__image_region(&operand->format, region);
    if (!device->hardware.images)
        return SVMX__FAIL(SVMX_ERROR_UNSUPPORTED, "device %u (%s) has no images", device->index,
                          device->hardware.name);
    if (region[0] == 0 || arg->size == 0 || (operand->format.depth && !operand->format.height))
        return SVMX__INVALID("an image needs a format, a width, a range, and a height if it has a depth");
    const svmx__rule stores = {SVMX_STORE_ANY, .element = arg->size / region[0] / region[1] / region[2]};
    *footprint = svmx__footprint_of(arg->pointer, arg->size, SVMX__READ);
    footprint->round = call->round;
    operand->extra = arg->size;
    if (call->spread && buffer && !(buffer->flags & SVMX_ALLOC_POINTERS) && stores.element &&
        arg->size % stores.element == 0 && (uintptr_t)arg->pointer % svmx__rule_alignment(&stores) == 0)
        footprint->rule = stores;
    if (operand->parameter->image == SVMX__WRITES)
        *footprint = svmx__image_output(operand);
    return SVMX_OK;
}

const svmx__kind svmx__kind_image = {"an image", 1, 1 << SVMX__IS_IMAGE, .parse = parse};

static svmx_status create(svmx__device *device, const svmx_image_format *format, size_t size, bool writable,
                          cl_mem *image) {
    const cl_image_format pixel = {format->channel_order, format->channel_type};
    const cl_image_desc shape = shape_of(format);
    cl_int code;
    *image = clCreateImage(device->cl, writable ? CL_MEM_READ_WRITE : CL_MEM_READ_ONLY, &pixel, &shape, NULL,
                           &code);
    SVMX__TRY(code == CL_IMAGE_FORMAT_NOT_SUPPORTED || code == CL_INVALID_IMAGE_FORMAT_DESCRIPTOR ||
                      code == CL_INVALID_IMAGE_SIZE
                  ? SVMX__FAIL(SVMX_ERROR_UNSUPPORTED, "device %u has no %simage of that format or size",
                               device->index, writable ? "writable " : "")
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
    *block = (svmx__block){.storage = want->device->context->plain, .device = want->device, .size = size};
    const svmx_status status = create(want->device, format, size, want->writes, &block->memory);
    if (status != SVMX_OK) {
        free(block);
        return status;
    }
    svmx__device_count(want->device, size, true);
    SVMX__TRY(svmx__replica_adopt(want, want->range.begin, block, replica));
    (*replica)->format = *format;
    (*replica)->stale = want->buffer->has_images = true;
    return SVMX_OK;
}

static svmx__replica *kept(const svmx__want *want, const svmx_image_format *format) {
    SVMX__EACH_OVERLAP(node, &want->buffer->replicas, want->range) {
        svmx__replica *replica = svmx__replica_of(node);
        if (replica->place == SVMX__IMAGE && replica->device == want->device &&
            replica->range.begin == want->range.begin && replica->range.end == want->range.end &&
            memcmp(&replica->format, format, sizeof *format) == 0)
            return replica;
    }
    return NULL;
}

svmx_status svmx__image_find(svmx__device *device, const svmx_image_format *format, const svmx__use *use,
                             bool writable, svmx__replica **image) {
    const svmx__want want = {use->buffer, device, SVMX__IMAGE, use->reach, .writes = writable};
    cl_mem_flags flags = 0;
    *image = kept(&want, format);
    if (*image && writable)
        SVMX__TRY(SVMX__CL(device->index, clGetMemObjectInfo, (*image)->block->memory, CL_MEM_FLAGS,
                           sizeof flags, &flags, NULL));
    /* One that this launch has taken already is in a format that cannot be written. */
    if ((flags & CL_MEM_READ_ONLY) && (*image)->stamp != device->context->clock) {
        svmx__replica_drop(*image, svmx__block_free);
        *image = NULL;
    }
    SVMX__TRY(*image ? SVMX_OK : make(&want, format, image));
    svmx__replica_stamp(*image);
    return SVMX_OK;
}

/* Between an image and the memory that holds its range. */
typedef struct copy_task {
    svmx__task task;
    svmx__address at;
    cl_mem range, image;
    size_t region[3];
    bool stores;
} copy_task;

static svmx_status run(svmx__task *task) {
    copy_task *job = (copy_task *)task;
    const size_t origin[3] = {0};
    SVMX__TRY(job->at.block->storage->expose(job->at.block, &job->range));
    if (job->stores)
        return SVMX__ENQUEUE(clEnqueueCopyImageToBuffer, job->image, job->range, origin, job->region,
                             job->at.offset);
    return SVMX__ENQUEUE(clEnqueueCopyBufferToImage, job->range, job->image, job->at.offset, origin,
                         job->region);
}

static void end(svmx__task *task) {
    const copy_task *job = (copy_task *)task;
    if (job->range)
        (void)clReleaseMemObject(job->range);
}

/* Either way it stands as the image's writer, so that its failure fails the image too. */
static copy_task *queue_copy(svmx__replica *image, const svmx__use *use, bool stores, svmx__queue *queue,
                             svmx__deps *deps) {
    static const svmx__task_type type = {SVMX__ON_QUEUE, run, end};
    svmx__hazard_order(&image->block->hazard, true, deps);
    copy_task *job = svmx__task_new(queue->scheduler, &type, sizeof *job, queue, deps);
    if (!job)
        return NULL;
    job->task.label = (svmx__label){SVMX__WORK_WITHIN, "image", image->buffer, svmx__length(image->range)};
    job->at = svmx__use_address(use);
    job->image = image->block->memory;
    job->stores = stores;
    svmx__image_region(&image->format, job->region);
    svmx__task_submit(&job->task, NULL);
    svmx__hazard_record(&image->block->hazard, true, &job->task);
    return job;
}

svmx_status svmx__image_refresh(svmx__replica *image, const svmx__use *use, bool tight) {
    if (!image->stale && !svmx__task_failed(image->block->hazard.writer))
        return SVMX_OK;
    /* A read would end the epoch. Joining it gives the device's own view, which nothing else may use. */
    const bool joins = use->request.mode == SVMX__UPDATE;
    svmx__use source = *use;
    source.request.mode = joins ? SVMX__UPDATE : SVMX__READ;
    source.request.reason = "an image shows it";
    source.bound = true; /* so that the first pixel is aligned */
    svmx__access access = {image->buffer->context, image->device->index, &source, 1, .tight = tight};
    svmx__deps deps = {0};
    SVMX__TRY(svmx__access_prepare(&access));
    svmx__access_gather(&access, &deps);
    copy_task *job = queue_copy(image, &source, false, &image->device->queues[SVMX__COMPUTE], &deps);
    if (!job)
        return SVMX_ERROR_HOST_MEMORY;
    svmx__access_commit(&access, &job->task);
    image->stale = joins;
    return SVMX_OK;
}

svmx_status svmx__image_store(svmx__replica *image, const svmx__use *use, svmx__task **last) {
    svmx__deps deps = {0};
    svmx__deps_need(&deps, *last);
    copy_task *job = queue_copy(image, use, true, (*last)->queue, &deps);
    if (!job)
        return SVMX_ERROR_HOST_MEMORY;
    job->task.timed = (*last)->timed;
    *last = &job->task;
    return SVMX_OK;
}
