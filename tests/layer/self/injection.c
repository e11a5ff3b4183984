/* Faults, delays, holds and byte counts. */
#include "rig.h"

Test(injection, the_nth_allocation_enqueue_or_call) {
    rig_open("");
    rig.layer->fail(LAYER_FAULT_ALLOCATION, 2);
    rig.layer->fail(LAYER_FAULT_ENQUEUE, 3);
    for (int n = 1; n <= 4; n++) {
        void *svm = clSVMAlloc(rig.context, CL_MEM_READ_WRITE, BYTES, 0);
        cr_assert_eq(svm == NULL, n == 2);
        clSVMFree(rig.context, svm);
        cr_assert_eq(rig_fill(0, rig.buffer, 1, NULL, NULL), n == 3 ? CL_OUT_OF_RESOURCES : CL_SUCCESS);
    }
    rig.layer->fail(LAYER_FAULT_CALL, 2);
    ok(rig_fill(0, rig.buffer, 1, NULL, NULL));
    cr_assert_neq(clFlush(rig.queues[0]), CL_SUCCESS);
    cr_assert_eq(rig.layer->counts().faults, 3);
    cr_assert_str_eq(rig.layer->counts().last_fault, "clFlush");
    rig_close();
}

Test(injection, a_failed_command_shows_only_in_its_event) {
    rig_open("FAIL_COMMAND=2");
    cl_event events[3];
    ok(rig_fill(0, rig.buffer, 1, NULL, NULL));
    ok(rig_fill(0, rig.buffer, 2, NULL, &events[0]));
    ok(rig_fill(0, rig.buffer, 3, &events[0], &events[1]));
    ok(rig_add(0, rig.buffer, 10, NULL));
    rig.layer->fail_kernel("add");
    ok(rig_add(0, rig.buffer, 100, &events[2]));
    rig_finish();
    for (int i = 0; i < 3; i++) {
        cr_assert_eq(clWaitForEvents(1, &events[i]), CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST);
        cr_assert_lt(rig_state(events[i]), 0);
        ok(clReleaseEvent(events[i]));
    }
    cr_assert_eq(rig_first_word(1, rig.buffer), 11);
    rig_close();
}

Test(injection, delays_let_a_missing_dependency_show) {
    rig_open("DELAY=1");
    enum { ROUNDS = 100, PATIENCE = 10000 };
    for (cl_uint round = 0; round < ROUNDS; round++) {
        cl_event event = NULL;
        ok(rig_fill(0, rig.buffer, 0, NULL, &event));
        ok(clFlush(rig.queues[0]));
        ok(rig_fill(1, rig.buffer, round, &event, NULL));
        cr_assert_eq(rig_first_word(1, rig.buffer), round);
        ok(clReleaseEvent(event));
    }
    rig_expect_none();
    int overtaken = 0;
    for (int round = 0; round < PATIENCE && overtaken < 3; round++) {
        ok(rig_fill(0, rig.buffer, 1, NULL, NULL));
        ok(clFlush(rig.queues[0]));
        /* Time enough for a command that is not delayed. */
        usleep(200);
        ok(rig_fill(1, rig.buffer, 2, NULL, NULL));
        rig_finish();
        overtaken += rig_first_word(0, rig.buffer) == 1;
    }
    cr_assert_eq(overtaken, 3);
    rig_expect(LAYER_RACE);
    rig_close();
}

Test(injection, a_hold_stops_one_queue) {
    rig_open("");
    cl_mem other = rig_buffer(BYTES);
    cl_event held = NULL;
    ok(rig_fill(0, rig.buffer, 0, NULL, NULL));
    rig.layer->hold(rig.queues[0]);
    ok(rig_add(0, rig.buffer, 7, &held));
    ok(clFlush(rig.queues[0]));
    ok(rig_add(1, other, 1, NULL));
    ok(clFinish(rig.queues[1]));
    cr_assert(rig_state(held) > CL_RUNNING && rig.layer->counts().held_kernels == 1);
    rig.layer->let_go(rig.queues[0]);
    cr_assert_eq(rig_first_word(0, rig.buffer), 7);
    ok(clReleaseEvent(held));
    ok(clReleaseMemObject(other));
    rig_close();
}

Test(injection, bytes_are_counted_by_direction) {
    rig_open("");
    static char host[BYTES];
    cl_command_queue queue = rig.queues[0];
    cl_mem pinned = clCreateBuffer(rig.context, CL_MEM_ALLOC_HOST_PTR, BYTES, NULL, NULL);
    char *svm = clSVMAlloc(rig.context, CL_MEM_READ_WRITE, BYTES, 0);
    ok(clEnqueueWriteBuffer(queue, rig.buffer, CL_TRUE, 0, 1, host, 0, NULL, NULL));
    ok(clEnqueueCopyBuffer(queue, pinned, rig.buffer, 0, 0, 2, 0, NULL, NULL));
    ok(clEnqueueSVMMemcpy(queue, CL_TRUE, svm, host, 4, 0, NULL, NULL));
    ok(clEnqueueReadBuffer(queue, rig.buffer, CL_TRUE, 0, 8, host, 0, NULL, NULL));
    ok(clEnqueueSVMMap(queue, CL_TRUE, CL_MAP_WRITE, svm, 16, 0, NULL, NULL));
    ok(clEnqueueSVMUnmap(queue, svm, 0, NULL, NULL));
    ok(clEnqueueSVMMap(queue, CL_TRUE, CL_MAP_WRITE_INVALIDATE_REGION, svm, 32, 0, NULL, NULL));
    ok(clEnqueueSVMUnmap(queue, svm, 0, NULL, NULL));
    ok(clEnqueueSVMMemcpy(queue, CL_TRUE, svm, svm + 64, 64, 0, NULL, NULL));
    ok(clEnqueueCopyBuffer(queue, rig.buffer, rig.buffer, 0, 128, 128, 0, NULL, NULL));
    const layer_counts counts = rig.layer->counts();
    cr_assert_eq(counts.bytes_to_device, 1 + 2 + 4 + 16 + 32);
    cr_assert_eq(counts.bytes_to_host, 8 + 16);
    cr_assert_eq(counts.bytes_on_devices, 64 + 128);
    clSVMFree(rig.context, svm);
    ok(clReleaseMemObject(pinned));
    rig_close();
}
