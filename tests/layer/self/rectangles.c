/* Rectangles, and buffers that are made over SVM. */
#include "rig.h"

/* ROWS rows of WIDTH bytes, in a table whose rows are PITCH bytes apart. */
enum { WIDTH = 8, ROWS = 16, PITCH = 64 };

static const size_t column[3] = {WIDTH, ROWS, 1};

static cl_int read_column(unsigned device, cl_mem buffer, size_t x, void *host) {
    return clEnqueueReadBufferRect(rig.queues[device], buffer, CL_FALSE, (size_t[3]){x}, (size_t[3]){x},
                                   column, PITCH, 0, PITCH, 0, host, 0, NULL, NULL);
}

static cl_int write_column(unsigned device, cl_mem buffer, size_t x, const void *host, cl_event *event) {
    return clEnqueueWriteBufferRect(rig.queues[device], buffer, CL_FALSE, (size_t[3]){x}, (size_t[3]){x},
                                    column, PITCH, 0, PITCH, 0, host, 0, NULL, event);
}

static cl_int copy_column(cl_mem from, size_t from_x, cl_mem to, size_t to_x, size_t to_pitch) {
    return clEnqueueCopyBufferRect(rig.queues[0], from, to, (size_t[3]){from_x}, (size_t[3]){to_x}, column,
                                   PITCH, 0, to_pitch, 0, 0, NULL, NULL);
}

static cl_mem buffer_over(void *svm) {
    cl_mem buffer = clCreateBuffer(rig.context, CL_MEM_USE_HOST_PTR, BYTES, svm, NULL);
    cr_assert_not_null(buffer);
    return buffer;
}

Test(rectangles, pitches_and_bounds) {
    rig_open("");
    static char host[2 * BYTES];
    static const struct {
        size_t origin[3], region[3], pitch, plane_pitch;
        bool right;
    } cases[] = {
        {{0}, {8, 4, 2}, 0, 0, true},
        {{1, 2, 3}, {8, 4, 2}, 16, 80, true},
        {{BYTES - 3 * 64 - 8}, {8, 4, 1}, 64, 0, true},
        {{BYTES - 3 * 64 - 7}, {8, 4, 1}, 64, 0, false},
        {{0, BYTES / 100 - 4}, {8, 4, 1}, 100, 0, true},
        {{0, BYTES / 100 - 3}, {8, 4, 1}, 100, 0, false},
        {{0, 0, BYTES / 1000 - 2}, {8, 4, 2}, 100, 1000, true},
        {{0, 0, BYTES / 1000 - 1}, {8, 4, 2}, 100, 1000, false},
        {{0}, {8, 0, 1}, 0, 0, false},
        {{0}, {8, 4, 1}, 7, 0, false},
        {{0}, {8, 4, 2}, 16, 48, false},
        {{0}, {8, 4, 2}, 16, 72, false},
        {{0, SIZE_MAX / 16 + 1}, {8, 4, 1}, 16, 0, false},
        {{0}, {8, SIZE_MAX / 16 + 2, 1}, 16, 0, false},
    };
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        const cl_int status = clEnqueueReadBufferRect(rig.queues[0], rig.buffer, CL_TRUE, cases[i].origin,
                                                      (size_t[3]){0}, cases[i].region, cases[i].pitch,
                                                      cases[i].plane_pitch, 0, 0, host, 0, NULL, NULL);
        cr_assert_eq(status, cases[i].right ? CL_SUCCESS : CL_INVALID_VALUE, "case %zu", i);
        cases[i].right ? rig_expect_none() : rig_expect(LAYER_INVALID);
    }
    cr_assert_eq(clEnqueueWriteBufferRect(rig.queues[0], rig.buffer, CL_TRUE, (size_t[3]){0}, (size_t[3]){0},
                                          column, PITCH, 0, WIDTH - 1, 0, host, 0, NULL, NULL),
                 CL_INVALID_VALUE);
    rig_expect(LAYER_INVALID);
    cr_assert_eq(rig.layer->counts().bytes_to_host, 64 + 64 + 32 + 32 + 64);
    rig_close();
}

Test(rectangles, copies_within_one_buffer) {
    rig_open("");
    ok(copy_column(rig.buffer, 0, rig.buffer, WIDTH, PITCH));
    ok(copy_column(rig.buffer, 0, rig.buffer, PITCH - WIDTH, PITCH));
    rig_expect_none();
    cr_assert_eq(rig.layer->counts().bytes_on_devices, 2 * WIDTH * ROWS);
    cr_assert_eq(copy_column(rig.buffer, 0, rig.buffer, WIDTH - 1, PITCH), CL_MEM_COPY_OVERLAP);
    rig_expect(LAYER_INVALID);
    cr_assert_eq(copy_column(rig.buffer, 0, rig.buffer, ROWS * PITCH - PITCH - 1, PITCH),
                 CL_MEM_COPY_OVERLAP);
    rig_expect(LAYER_INVALID);
    cr_assert_eq(copy_column(rig.buffer, 0, rig.buffer, BYTES / 2, WIDTH), CL_INVALID_VALUE);
    rig_expect(LAYER_INVALID);
    rig_close();
}

Test(rectangles, race_on_the_host_only_if_they_share_a_byte) {
    rig_open("");
    static char host[BYTES];
    cl_mem other = rig_buffer(BYTES);
    for (size_t x = WIDTH; x >= WIDTH - 1; x--) {
        ok(read_column(0, rig.buffer, 0, host));
        ok(write_column(1, other, x, host, NULL));
        rig_finish();
        x == WIDTH ? rig_expect_none() : rig_expect(LAYER_RACE);
        ok(read_column(0, rig.buffer, 0, host));
        ok(clEnqueueWriteBuffer(rig.queues[1], other, CL_FALSE, 0, 8, host + 5 * PITCH + x, 0, NULL, NULL));
        rig_finish();
        x == WIDTH ? rig_expect_none() : rig_expect(LAYER_RACE);
    }
    /* In a buffer, other bytes are no excuse. */
    ok(write_column(0, other, 0, host, NULL));
    ok(write_column(1, other, WIDTH, host, NULL));
    rig_finish();
    rig_expect(LAYER_RACE);
    ok(clReleaseMemObject(other));
    rig_close();
}

Test(rectangles, a_buffer_over_svm_is_that_svm) {
    rig_open("PROFILE=coarse");
    static char host[BYTES];
    char *svm = clSVMAlloc(rig.context, CL_MEM_READ_WRITE, BYTES, 0);
    cl_mem view = buffer_over(svm);
    memset(host, 'h', BYTES);
    ok(clEnqueueSVMMemFill(rig.queues[0], svm, "s", 1, BYTES, 0, NULL, NULL));
    ok(write_column(0, view, WIDTH, host, NULL));
    ok(clEnqueueSVMMemcpy(rig.queues[0], CL_TRUE, host, svm, BYTES, 0, NULL, NULL));
    for (size_t i = 0; i < BYTES; i++)
        if (host[i] != (i < ROWS * PITCH && i % PITCH / WIDTH == 1 ? 'h' : 's'))
            cr_assert_fail("byte %zu is wrong", i);
    cr_assert_eq(rig.layer->counts().bytes_to_device, WIDTH * ROWS);
    cr_assert_eq(rig.layer->peak_memory(0), BYTES);
    rig_expect_none();

    ok(read_column(1, view, 0, host));
    ok(clEnqueueSVMMemFill(rig.queues[0], svm + BYTES / 2, "s", 1, 1, 0, NULL, NULL));
    rig_finish();
    rig_expect(LAYER_RACE);
    ok(rig_add_svm(0, svm, 1));
    ok(read_column(1, view, 0, host));
    rig_finish();
    rig_expect(LAYER_RACE);

    cl_mem second = buffer_over(svm);
    cr_assert_eq(copy_column(view, 0, second, 1, PITCH), CL_MEM_COPY_OVERLAP);
    rig_expect(LAYER_INVALID);
    ok(clReleaseMemObject(second));
    cr_assert_null(clCreateBuffer(rig.context, CL_MEM_USE_HOST_PTR, 128, svm + 128, NULL));
    rig_expect(LAYER_INVALID);

    ok(read_column(1, view, 0, host));
    ok(clReleaseMemObject(view));
    clSVMFree(rig.context, svm);
    rig_expect(LAYER_IN_USE);
    rig_close();
}

Test(rectangles, and_maps_of_coarse_svm) {
    rig_open("PROFILE=coarse");
    static char host[BYTES];
    char *svm = clSVMAlloc(rig.context, CL_MEM_READ_WRITE, BYTES, 0);
    cl_mem view = buffer_over(svm);
    ok(clEnqueueSVMMap(rig.queues[0], CL_TRUE, CL_MAP_WRITE, svm + PITCH, WIDTH, 0, NULL, NULL));
    ok(read_column(0, view, WIDTH, host));
    rig_expect_none();
    ok(read_column(0, view, WIDTH - 1, host));
    rig_expect(LAYER_MAPPED);
    ok(clEnqueueSVMUnmap(rig.queues[0], svm + PITCH, 0, NULL, NULL));

    /* As the host's side, each row must be mapped. */
    for (size_t lacking = 0; lacking < 2; lacking++) {
        ok(clEnqueueSVMMap(rig.queues[0], CL_TRUE, CL_MAP_WRITE, svm, (ROWS - 1) * PITCH + WIDTH - lacking, 0,
                           NULL, NULL));
        ok(read_column(0, rig.buffer, 0, svm));
        rig_finish();
        lacking ? rig_expect(LAYER_UNMAPPED) : rig_expect_none();
        ok(clEnqueueSVMUnmap(rig.queues[0], svm, 0, NULL, NULL));
    }
    rig_finish();
    ok(clReleaseMemObject(view));
    clSVMFree(rig.context, svm);
    rig_close();
}

Test(rectangles, fail_on_request) {
    rig_open("");
    static char host[BYTES];
    cl_event event = NULL;
    ok(rig_fill(0, rig.buffer, 7, NULL, NULL));
    rig.layer->fail(LAYER_FAULT_ENQUEUE, 1);
    cr_assert_eq(copy_column(rig.buffer, WIDTH, rig.buffer, 0, PITCH), CL_OUT_OF_RESOURCES);
    cr_assert_str_eq(rig.layer->counts().last_fault, "clEnqueueCopyBufferRect");
    rig.layer->fail(LAYER_FAULT_COMMAND, 1);
    ok(write_column(0, rig.buffer, 0, host, &event));
    cr_assert_eq(clWaitForEvents(1, &event), CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST);
    cr_assert_eq(rig_first_word(0, rig.buffer), 7);
    cr_assert_eq(rig.layer->counts().bytes_to_device + rig.layer->counts().bytes_on_devices, 0);
    ok(clReleaseEvent(event));
    rig_close();
}

Test(rectangles, old_rusticl_copies_its_own_side) {
    rig_open("VENDOR=old-rusticl");
    cl_mem to = rig_buffer(BYTES);
    for (unsigned writer = 0; writer < 2; writer++) {
        ok(clEnqueueFillBuffer(rig.queues[writer], rig.buffer, "", 1, 0, BYTES, 0, NULL, NULL));
        rig_finish();
        ok(copy_column(rig.buffer, 0, to, 0, PITCH));
        rig_finish();
        writer ? rig_expect(LAYER_STALE) : rig_expect_none();
    }
    ok(clReleaseMemObject(to));
    rig_close();
}
