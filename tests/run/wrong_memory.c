/* Wrong calls on buffers, images and SVM. Each gets the specification's code, and changes nothing. */
#include "rig.h"

enum { SIZE = 8192 };

static char host[SIZE], contents[SIZE];
static const size_t zeros[3], ones[] = {1, 1, 1};

static cl_mem sub_buffer(cl_mem parent, cl_mem_flags flags, size_t origin, size_t size, cl_int *status) {
    return clCreateSubBuffer(parent, flags, CL_BUFFER_CREATE_TYPE_REGION, &(cl_buffer_region){origin, size},
                             status);
}

static void create_buffers(cl_mem buffer) {
    cl_context ctx = rig.context;
    refuses(CL_INVALID_BUFFER_SIZE, clCreateBuffer(ctx, 0, 0, NULL, &status));
    refuses(CL_INVALID_BUFFER_SIZE, clCreateBuffer(ctx, 0, SIZE_MAX, NULL, &status));
    refuses(CL_INVALID_VALUE, clCreateBuffer(ctx, CL_MEM_READ_ONLY | CL_MEM_WRITE_ONLY, 4, NULL, &status));
    refuses(CL_INVALID_VALUE,
            clCreateBuffer(ctx, CL_MEM_HOST_READ_ONLY | CL_MEM_HOST_NO_ACCESS, 4, NULL, &status));
    refuses(CL_INVALID_VALUE,
            clCreateBuffer(ctx, CL_MEM_USE_HOST_PTR | CL_MEM_COPY_HOST_PTR, 4, host, &status));
    refuses(CL_INVALID_VALUE, clCreateBuffer(ctx, 1 << 20, 4, NULL, &status));
    refuses(CL_INVALID_HOST_PTR, clCreateBuffer(ctx, CL_MEM_USE_HOST_PTR, 4, NULL, &status));
    refuses(CL_INVALID_HOST_PTR, clCreateBuffer(ctx, 0, 4, host, &status));
    refuses(CL_INVALID_PROPERTY,
            clCreateBufferWithProperties(ctx, (cl_mem_properties[]){1, 1, 0}, 0, 4, NULL, &status));

    refuses(CL_INVALID_BUFFER_SIZE, sub_buffer(buffer, 0, 0, 0, &status));
    refuses(CL_INVALID_VALUE, sub_buffer(buffer, 0, SIZE / 2, SIZE, &status));
    refuses(CL_INVALID_VALUE, sub_buffer(buffer, 0, SIZE / 2, SIZE_MAX, &status));
    refuses(CL_INVALID_VALUE, sub_buffer(buffer, CL_MEM_ALLOC_HOST_PTR, 0, 4, &status));
    refuses(CL_INVALID_VALUE,
            sub_buffer(rig_buffer(CL_MEM_READ_ONLY, 4, NULL), CL_MEM_READ_WRITE, 0, 4, &status));
    refuses(CL_MISALIGNED_SUB_BUFFER_OFFSET, sub_buffer(buffer, 0, 4, 4, &status));
    refuses(CL_INVALID_MEM_OBJECT, sub_buffer(rig_sub_buffer(buffer, 0, 0, 8), 0, 0, 4, &status));
    refuses(CL_INVALID_VALUE, clCreateSubBuffer(buffer, 0, CL_BUFFER_CREATE_TYPE_REGION, NULL, &status));
    gives(CL_INVALID_VALUE, clSetMemObjectDestructorCallback(buffer, NULL, NULL));
}

static void transfer(cl_command_queue q, cl_mem buffer) {
    gives(CL_INVALID_VALUE, clEnqueueReadBuffer(q, buffer, CL_TRUE, 1, SIZE, host, 0, NULL, NULL));
    gives(CL_INVALID_VALUE, clEnqueueReadBuffer(q, buffer, CL_TRUE, 0, 4, NULL, 0, NULL, NULL));
    gives(CL_INVALID_VALUE, clEnqueueWriteBuffer(q, buffer, CL_TRUE, SIZE_MAX, 2, host, 0, NULL, NULL));
    gives(CL_INVALID_VALUE, clEnqueueCopyBuffer(q, buffer, buffer, 0, SIZE - 1, 2, 0, NULL, NULL));
    gives(CL_MEM_COPY_OVERLAP, clEnqueueCopyBuffer(q, buffer, buffer, 0, 3, 4, 0, NULL, NULL));
    cl_mem low = rig_sub_buffer(buffer, 0, 0, SIZE), high = rig_sub_buffer(buffer, 0, SIZE / 2, 8);
    gives(CL_MEM_COPY_OVERLAP, clEnqueueCopyBuffer(q, low, high, SIZE / 2 + 1, 0, 4, 0, NULL, NULL));
    gives(CL_INVALID_VALUE, clEnqueueFillBuffer(q, buffer, host, 3, 0, 6, 0, NULL, NULL));
    gives(CL_INVALID_VALUE, clEnqueueFillBuffer(q, buffer, host, 256, 0, 256, 0, NULL, NULL));
    gives(CL_INVALID_VALUE, clEnqueueFillBuffer(q, buffer, host, 0, 0, 4, 0, NULL, NULL));
    gives(CL_INVALID_VALUE, clEnqueueFillBuffer(q, buffer, host, 4, 2, 4, 0, NULL, NULL));
    gives(CL_INVALID_VALUE, clEnqueueFillBuffer(q, buffer, NULL, 4, 0, 4, 0, NULL, NULL));
    gives(CL_INVALID_VALUE, clEnqueueMigrateMemObjects(q, 0, NULL, 0, 0, NULL, NULL));
    gives(CL_INVALID_VALUE, clEnqueueMigrateMemObjects(q, 1, &buffer, 1 << 5, 0, NULL, NULL));

    const size_t box[] = {8, 3, 2}, far[] = {0, SIZE_MAX / 8 + 1, 0};
#define WRITE_RECT(origin, region, row, slice) \
    clEnqueueWriteBufferRect(q, buffer, CL_TRUE, origin, zeros, region, row, slice, 0, 0, host, 0, NULL, NULL)
    gives(CL_INVALID_VALUE, WRITE_RECT(zeros, zeros, 0, 0));
    gives(CL_INVALID_VALUE, WRITE_RECT(zeros, NULL, 0, 0));
    gives(CL_INVALID_VALUE, WRITE_RECT(zeros, box, 7, 0));
    gives(CL_INVALID_VALUE, WRITE_RECT(zeros, box, 8, 16));
    gives(CL_INVALID_VALUE, WRITE_RECT(zeros, box, 8, SIZE));
    gives(CL_INVALID_VALUE, WRITE_RECT(far, box, 8, 0));
    gives(CL_INVALID_VALUE, WRITE_RECT(zeros, box, SIZE_MAX / 2 + 1, 0));
    gives(CL_MEM_COPY_OVERLAP,
          clEnqueueCopyBufferRect(q, buffer, buffer, zeros, ones, box, 16, 64, 16, 64, 0, NULL, NULL));

    refuses(CL_INVALID_VALUE,
            clEnqueueMapBuffer(q, buffer, CL_TRUE, CL_MAP_READ, 0, 0, 0, NULL, NULL, &status));
    refuses(CL_INVALID_VALUE,
            clEnqueueMapBuffer(q, buffer, CL_TRUE, CL_MAP_READ, SIZE, 1, 0, NULL, NULL, &status));
    refuses(CL_INVALID_VALUE,
            clEnqueueMapBuffer(q, buffer, CL_TRUE, CL_MAP_READ | CL_MAP_WRITE_INVALIDATE_REGION, 0, 4, 0,
                               NULL, NULL, &status));
    char *mapped = made(clEnqueueMapBuffer(q, buffer, CL_TRUE, CL_MAP_READ, 0, 4, 0, NULL, NULL, &status));
    gives(CL_INVALID_VALUE, clEnqueueUnmapMemObject(q, buffer, mapped + 1, 0, NULL, NULL));
    gives(CL_INVALID_EVENT_WAIT_LIST, clEnqueueUnmapMemObject(q, buffer, mapped, 1, NULL, NULL));
    must(clEnqueueUnmapMemObject(q, buffer, mapped, 0, NULL, NULL));
    gives(CL_INVALID_VALUE, clEnqueueUnmapMemObject(q, buffer, mapped, 0, NULL, NULL));

    cl_mem hidden = rig_sub_buffer(rig_buffer(CL_MEM_HOST_NO_ACCESS, 4, NULL), 0, 0, 4);
    cl_mem readable = rig_buffer(CL_MEM_HOST_READ_ONLY, 4, NULL);
    gives(CL_INVALID_OPERATION, clEnqueueReadBuffer(q, hidden, CL_TRUE, 0, 4, host, 0, NULL, NULL));
    gives(CL_INVALID_OPERATION, clEnqueueWriteBuffer(q, readable, CL_TRUE, 0, 4, host, 0, NULL, NULL));
    refuses(CL_INVALID_OPERATION,
            clEnqueueMapBuffer(q, readable, CL_TRUE, CL_MAP_WRITE, 0, 4, 0, NULL, NULL, &status));
}

static void use_images(cl_command_queue q, cl_mem buffer) {
    cl_context ctx = rig.context;
    const cl_image_format format = {CL_RGBA, CL_UNSIGNED_INT8};
    const cl_image_desc plane = {CL_MEM_OBJECT_IMAGE2D, 8, 8},
                        huge = {CL_MEM_OBJECT_IMAGE2D, SIZE_MAX / 2, 8};
    const cl_image_desc narrow = {CL_MEM_OBJECT_IMAGE2D, 8, 8, .image_row_pitch = 28};
    refuses(CL_INVALID_IMAGE_FORMAT_DESCRIPTOR, clCreateImage(ctx, 0, NULL, &plane, NULL, &status));
    refuses(CL_INVALID_IMAGE_FORMAT_DESCRIPTOR,
            clCreateImage(ctx, 0, &(cl_image_format){1, 2}, &plane, NULL, &status));
    refuses(CL_INVALID_IMAGE_DESCRIPTOR, clCreateImage(ctx, 0, &format, NULL, NULL, &status));
    refuses(CL_INVALID_IMAGE_DESCRIPTOR,
            clCreateImage(ctx, 0, &format, &(cl_image_desc){1, 8, 8}, NULL, &status));
    refuses(CL_INVALID_IMAGE_DESCRIPTOR,
            clCreateImage(ctx, CL_MEM_COPY_HOST_PTR, &format, &narrow, host, &status));
    refuses(CL_INVALID_IMAGE_SIZE, clCreateImage(ctx, 0, &format, &huge, NULL, &status));
    refuses(CL_INVALID_HOST_PTR, clCreateImage(ctx, CL_MEM_COPY_HOST_PTR, &format, &plane, NULL, &status));
    refuses(CL_INVALID_VALUE, clCreateSampler(ctx, CL_FALSE, CL_FILTER_LINEAR, CL_FILTER_LINEAR, &status));

    cl_mem image = rig_image(0, format, plane, NULL),
           floats = rig_image(0, (cl_image_format){CL_RGBA, CL_FLOAT}, plane, NULL);
    const size_t all[] = {8, 8, 1}, corner[] = {2, 2, 1}, next[] = {1, 1, 0};
    gives(CL_INVALID_VALUE, clEnqueueReadImage(q, image, CL_TRUE, next, all, 0, 0, host, 0, NULL, NULL));
    gives(CL_INVALID_VALUE, clEnqueueWriteImage(q, image, CL_TRUE, ones, ones, 0, 0, host, 0, NULL, NULL));
    gives(CL_INVALID_VALUE, clEnqueueFillImage(q, image, NULL, zeros, ones, 0, NULL, NULL));
    gives(CL_MEM_COPY_OVERLAP, clEnqueueCopyImage(q, image, image, zeros, next, corner, 0, NULL, NULL));
    gives(CL_IMAGE_FORMAT_MISMATCH, clEnqueueCopyImage(q, image, floats, zeros, zeros, ones, 0, NULL, NULL));
    gives(CL_INVALID_VALUE,
          clEnqueueCopyImageToBuffer(q, image, buffer, zeros, all, SIZE - 4, 0, NULL, NULL));
    refuses(CL_INVALID_VALUE, clEnqueueMapImage(q, image, CL_TRUE, CL_MAP_READ, zeros, all, NULL, NULL, 0,
                                                NULL, NULL, &status));
    gives(CL_INVALID_MEM_OBJECT, clEnqueueReadBuffer(q, image, CL_TRUE, 0, 4, host, 0, NULL, NULL));
    gives(CL_INVALID_MEM_OBJECT,
          clEnqueueWriteImage(q, buffer, CL_TRUE, zeros, ones, 0, 0, host, 0, NULL, NULL));
    gives(CL_INVALID_MEM_OBJECT, clGetImageInfo(buffer, CL_IMAGE_WIDTH, SIZE, host, NULL));
}

static void use_svm(cl_command_queue q) {
    cr_expect_null(clSVMAlloc(rig.context, 0, 0, 0));
    cr_expect_null(clSVMAlloc(rig.context, 0, SIZE_MAX, 0));
    cr_expect_null(clSVMAlloc(rig.context, 0, 4, 3));
    cr_expect_null(clSVMAlloc(rig.context, CL_MEM_SVM_ATOMICS, 4, 0));
    cr_expect_null(clSVMAlloc(rig.context, CL_MEM_READ_ONLY | CL_MEM_WRITE_ONLY, 4, 0));
    char *svm = rig_svm(0, 64);
    gives(CL_INVALID_VALUE, clEnqueueSVMMap(q, CL_TRUE, CL_MAP_READ, NULL, 4, 0, NULL, NULL));
    gives(CL_INVALID_VALUE, clEnqueueSVMMap(q, CL_TRUE, CL_MAP_READ, svm, 0, 0, NULL, NULL));
    gives(CL_INVALID_VALUE, clEnqueueSVMUnmap(q, NULL, 0, NULL, NULL));
    gives(CL_INVALID_VALUE, clEnqueueSVMMemcpy(q, CL_TRUE, svm, NULL, 4, 0, NULL, NULL));
    gives(CL_MEM_COPY_OVERLAP, clEnqueueSVMMemcpy(q, CL_TRUE, svm, svm + 2, 4, 0, NULL, NULL));
    gives(CL_INVALID_VALUE, clEnqueueSVMMemFill(q, svm + 2, host, 4, 4, 0, NULL, NULL));
    gives(CL_INVALID_VALUE, clEnqueueSVMMemFill(q, svm, host, 4, 6, 0, NULL, NULL));
    gives(CL_INVALID_VALUE, clEnqueueSVMFree(q, 1, NULL, NULL, NULL, 0, NULL, NULL));
    gives(CL_INVALID_VALUE,
          clEnqueueSVMMigrateMem(q, 1, (const void *[]){svm}, &(size_t){65}, 0, 0, NULL, NULL));
    refuses(CL_INVALID_BUFFER_SIZE, clCreateBuffer(rig.context, CL_MEM_USE_HOST_PTR, 65, svm, &status));
}

Test(wrong_memory, calls_are_refused_and_change_nothing) {
    rig_open();
    fill_randomly(contents, SIZE, 1);
    cl_mem buffer = rig_buffer(CL_MEM_COPY_HOST_PTR, SIZE, contents);
    create_buffers(buffer);
    transfer(rig.a, buffer);
    if (INFO(cl_bool, clGetDeviceInfo, rig.first, CL_DEVICE_IMAGE_SUPPORT))
        use_images(rig.a, buffer);
    use_svm(rig.a);
    assert_buffer(rig.a, buffer, contents, SIZE);
    rig_close();
}
