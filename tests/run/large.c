/* Buffers that no member can hold. These run on one large device, whose members have small budgets. */
#include "rig.h"

/* Five eighths of the device's memory, in words: more than either half, but not a power of two. */
static size_t many_words(void) {
    const cl_ulong memory = INFO(cl_ulong, clGetDeviceInfo, rig.first, CL_DEVICE_GLOBAL_MEM_SIZE);
    assert_that(rig.device_count == 1 && memory <= 64 << 20, "this needs svmx-run --device-memory 1M");
    return memory / 8 * 5 / sizeof(cl_uint);
}

static void need_analyzer(void) {
    if (!HAS_ANALYZER)
        cr_skip_test("there is no svmx-analyze");
}

Test(large, buffers_are_split_to_fit) {
    need_analyzer();
    rig_open();
    const size_t words = many_words(), size = words * sizeof(cl_uint);
    cl_uint *expected = malloc(size);
    assert_that(expected, "out of memory");
    fill_randomly(expected, size, 1);
    cl_mem buffer = rig_buffer(CL_MEM_COPY_HOST_PTR, size, expected);
    cl_kernel kernel = scaling(buffer, buffer, 3);
    for (int round = 0; round < 2; round++) {
        launch(rig.a, kernel, words, NULL);
        scale_on_host(expected, expected, 3, words);
        /* From one member's part into both, and then across the border. */
        must(clEnqueueCopyBuffer(rig.a, buffer, buffer, 0, size / 8 * 3, size / 4, 0, NULL, NULL));
        memcpy((char *)expected + size / 8 * 3, expected, size / 4);
        must(clEnqueueFillBuffer(rig.a, buffer, &(cl_uchar){5}, 1, size / 2 - 50, 100, 0, NULL, NULL));
        memset((char *)expected + size / 2 - 50, 5, 100);
    }
    void *mapped =
        made(clEnqueueMapBuffer(rig.a, buffer, CL_TRUE, CL_MAP_READ, 0, size, 0, NULL, NULL, &status));
    assert_same(mapped, expected, size);
    must(clEnqueueUnmapMemObject(rig.a, buffer, mapped, 0, NULL, NULL));

    must(clEnqueueFillBuffer(rig.a, buffer, &(cl_uchar){6}, 1, 0, size, 0, NULL, NULL));
    memset(expected, 6, size);
    assert_buffer(rig.a, buffer, expected, size);
    free(expected);
    rig_close();
}

Test(large, a_kernel_that_cannot_split_fails_and_loses_nothing) {
    need_analyzer();
    rig_open();
    const size_t words = many_words(), size = words * sizeof(cl_uint);
    cl_uint *expected = malloc(size), zero = 0;
    assert_that(expected, "out of memory");
    fill_randomly(expected, size, 2);
    cl_mem marks = rig_buffer(CL_MEM_COPY_HOST_PTR, size, expected);
    cl_mem next = rig_buffer(CL_MEM_COPY_HOST_PTR, sizeof zero, &zero);
    cl_kernel kernel = rig_kernel("take_tickets");
    set_arg(kernel, 0, cl_mem, next);
    set_arg(kernel, 1, cl_mem, marks);
    set_arg(kernel, 2, cl_uint, words / 256);
    cr_assert_eq(try_launch(rig.a, kernel, 256), CL_MEM_OBJECT_ALLOCATION_FAILURE);
    const char *message = rig_await_message();
    cr_assert(strstr(message, "take_tickets") && strstr(message, "budget") && strstr(message, "line "), "%s",
              message);

    assert_buffer(rig.a, next, &zero, sizeof zero);
    launch(rig.a, scaling(marks, marks, 3), words, NULL);
    scale_on_host(expected, expected, 3, words);
    assert_buffer(rig.a, marks, expected, size);
    free(expected);
    rig_close();
}

Test(large, a_kernel_that_is_refused_after_its_enqueue_fails_what_follows) {
    need_analyzer();
    rig_open();
    cl_uint zero = 0, seen = 7;
    cl_mem next = rig_buffer(CL_MEM_COPY_HOST_PTR, sizeof zero, &zero);
    cl_kernel kernel = rig_kernel("take_tickets");
    set_arg(kernel, 0, cl_mem, next);
    set_arg(kernel, 1, cl_mem, rig_buffer(0, many_words() * sizeof(cl_uint), NULL));
    set_arg(kernel, 2, cl_uint, many_words() / 256);
    cl_event gate = rig_user_event(), *read = rig_event();
    must(clEnqueueNDRangeKernel(rig.a, kernel, 1, NULL, &(size_t){256}, NULL, 1, &gate, NULL));
    must(clEnqueueReadBuffer(rig.a, next, CL_FALSE, 0, sizeof seen, &seen, 0, NULL, read));
    must(clSetUserEventStatus(gate, CL_COMPLETE));
    gives(CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST, clWaitForEvents(1, read));
    cr_assert_eq(status_of(*read), CL_MEM_OBJECT_ALLOCATION_FAILURE);
    cr_assert_not_null(strstr(rig_await_message(), "take_tickets"));
    assert_buffer(rig.a, next, &zero, sizeof zero);
    rig_close();
}

/* Memory is short, so the launch would be split. But a split needs a twin of the image. */
Test(large, a_kernel_whose_parts_do_not_fit_runs_whole) {
    enum { SIDE = 256, SIZE = 4 * SIDE * SIDE };
    static cl_uchar pixels[SIZE], seen[SIZE];
    const size_t region[] = {SIDE, SIDE, 1};
    const cl_image_format format = {CL_RGBA, CL_UNSIGNED_INT8};
    const cl_image_desc shape = {CL_MEM_OBJECT_IMAGE2D, SIDE, SIDE};
    rig_open();
    rig_buffer(0, many_words() * sizeof(cl_uint), NULL);
    fill_randomly(pixels, SIZE, 3);
    cl_mem from = rig_image(CL_MEM_COPY_HOST_PTR, format, shape, pixels),
           to = rig_image(0, format, shape, NULL);
    cl_kernel kernel = rig_kernel_of(rig_program("images.cl"), "copy");
    set_arg(kernel, 0, cl_mem, from);
    set_arg(kernel, 1, cl_mem, to);
    must(clEnqueueNDRangeKernel(rig.a, kernel, 2, NULL, region, NULL, 0, NULL, NULL));
    must(clEnqueueReadImage(rig.a, to, CL_TRUE, (size_t[3]){0}, region, 0, 0, seen, 0, NULL, NULL));
    assert_same(seen, pixels, SIZE);
    rig_close();
}

/* A member can allocate 1 MiB at most. So the first items of the launch would fit, and the last would not. */
Test(oversize, a_refused_first_launch_runs_no_sample) {
    enum { ITEMS = 1 << 17, STRIDE = 4 };
    static cl_uint zeros[ITEMS];
    need_analyzer();
    rig_open();
    cl_mem sums = rig_buffer(CL_MEM_COPY_HOST_PTR, sizeof zeros, zeros);
    cl_kernel kernel = rig_kernel("fan_out");
    set_arg(kernel, 0, cl_mem, sums);
    set_arg(kernel, 1, cl_mem, rig_buffer(0, STRIDE * sizeof zeros, NULL));
    set_arg(kernel, 2, cl_uint, STRIDE);
    cr_assert_eq(try_launch(rig.a, kernel, ITEMS), CL_MEM_OBJECT_ALLOCATION_FAILURE);
    assert_buffer(rig.a, sums, zeros, sizeof zeros);
    rig_close();
}
