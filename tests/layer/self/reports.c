/* Each report stays quiet on a right program, and fires when one step is taken out. */
#include "rig.h"

#include <pthread.h>
#include <semaphore.h>
#include <signal.h>

static void CL_CALLBACK post(cl_event event, cl_int state, void *semaphore) {
    (void)event;
    (void)state;
    sem_post(semaphore);
}

Test(reports, two_devices_on_one_buffer) {
    rig_open("");
    enum { WAIT_LIST, WAIT, FINISH, POLL, CALLBACK, BLOCKING_READ, NOTHING };
    sem_t done;
    sem_init(&done, 0, 0);
    for (int order = WAIT_LIST; order <= NOTHING; order++) {
        rig_expect_none();
        cl_event first = NULL;
        ok(rig_fill(0, rig.buffer, 1, NULL, &first));
        ok(clFlush(rig.queues[0]));
        if (order == WAIT)
            ok(clWaitForEvents(1, &first));
        if (order == FINISH)
            ok(clFinish(rig.queues[0]));
        while (order == POLL && rig_state(first) != CL_COMPLETE)
            sched_yield();
        if (order == CALLBACK) {
            ok(clSetEventCallback(first, CL_COMPLETE, post, &done));
            sem_wait(&done);
        }
        if (order == BLOCKING_READ)
            rig_first_word(0, rig.buffer);
        ok(rig_fill(1, rig.buffer, 2, order == WAIT_LIST ? &first : NULL, NULL));
        ok(clReleaseEvent(first));
        rig_finish();
    }
    rig_expect(LAYER_RACE);
    rig_close();
}

Test(reports, kernels_may_share_only_what_they_read) {
    rig_open("");
    void *svm = clSVMAlloc(rig.context, CL_MEM_READ_WRITE, BYTES, 0);
    for (cl_uint n = 0; n < 2; n++) {
        ok(rig_add(0, rig.buffer, n, NULL));
        ok(rig_add(1, rig.buffer, 0, NULL));
        rig_finish();
        n ? rig_expect(LAYER_RACE) : rig_expect_none();
        ok(rig_add(0, rig.buffer, n, NULL));
        rig_first_word(1, rig.buffer);
        rig_finish();
        n ? rig_expect(LAYER_RACE) : rig_expect_none();
    }
    for (cl_uint n = 0; n < 2; n++) {
        ok(rig_add_svm(0, svm, 0));
        ok(rig_add_svm(1, svm, n));
        rig_finish();
        n ? rig_expect(LAYER_RACE) : rig_expect_none();
    }
    clSVMFree(rig.context, svm);
    rig_close();
}

Test(reports, fine_svm_may_be_shared) {
    rig_open("");
    cl_uint *svm = clSVMAlloc(rig.context, CL_MEM_READ_WRITE | CL_MEM_SVM_FINE_GRAIN_BUFFER, BYTES, 0);
    svm[0] = svm[WORDS / 2] = 0;
    ok(rig_add_svm(0, svm, 1));
    ok(rig_add_svm(1, svm + WORDS / 2, 2));
    rig_finish();
    cr_assert_eq(svm[0] + svm[WORDS / 2], 3);
    clSVMFree(rig.context, svm);
    rig_close();
}

Test(reports, host_memory_between_two_transfers) {
    rig_open("");
    static cl_uint staging[WORDS];
    cl_mem other = rig_buffer(BYTES);
    for (size_t gap = 2; gap-- > 0;) {
        rig_expect_none();
        ok(clEnqueueReadBuffer(rig.queues[0], rig.buffer, CL_FALSE, 0, 8, staging, 0, NULL, NULL));
        ok(clEnqueueWriteBuffer(rig.queues[1], other, CL_FALSE, 0, 8, staging + 1 + gap, 0, NULL, NULL));
        rig_finish();
    }
    rig_expect(LAYER_RACE);
    ok(clReleaseMemObject(other));
    rig_close();
}

Test(reports, parent_beside_sub_buffer) {
    rig_open("");
    cl_mem halves[2];
    for (unsigned i = 0; i < 2; i++) {
        const cl_buffer_region region = {i * BYTES / 2, BYTES / 2};
        halves[i] = clCreateSubBuffer(rig.buffer, 0, CL_BUFFER_CREATE_TYPE_REGION, &region, NULL);
        ok(rig_add(i, halves[i], 1, NULL));
    }
    rig_finish();
    ok(rig_add(0, halves[1], 1, NULL));
    rig_first_word(0, rig.buffer);
    rig_expect_none();

    ok(rig_add(1, halves[1], 1, NULL));
    ok(rig_fill(0, rig.buffer, 0, NULL, NULL));
    rig_finish();
    rig_expect(LAYER_SUB_BUFFER);

    ok(clSetKernelArg(rig.kernel, 1, sizeof(cl_mem), &rig.buffer));
    ok(rig_add(0, halves[1], 1, NULL));
    rig_finish();
    rig_expect(LAYER_SUB_BUFFER);
    for (unsigned i = 0; i < 2; i++)
        ok(clReleaseMemObject(halves[i]));
    rig_close();
}

Test(reports, host_access_to_coarse_svm) {
    rig_open("");
    enum { RIGHT, NO_MAP, OUTSIDE, READ_MAP, AFTER_UNMAP, MISTAKES, SIZE = 1 << 20, AT = SIZE / 2 };
    for (int mistake = RIGHT; mistake < MISTAKES; mistake++) {
        char *svm = clSVMAlloc(rig.context, CL_MEM_READ_WRITE, SIZE, 0);
        volatile char *bytes = svm;
        ok(clEnqueueSVMMemFill(rig.queues[0], svm, "x", 1, SIZE, 0, NULL, NULL));
        rig_finish();
        if (mistake != NO_MAP)
            ok(clEnqueueSVMMap(rig.queues[0], CL_TRUE, mistake == READ_MAP ? CL_MAP_READ : CL_MAP_WRITE,
                               svm + AT, SIZE / 4, 0, NULL, NULL));
        cr_assert_eq(bytes[mistake == OUTSIDE ? 0 : AT], 'x');
        bytes[AT + SIZE / 4 - 1] = 'y';
        if (mistake != NO_MAP)
            ok(clEnqueueSVMUnmap(rig.queues[0], svm + AT, 0, NULL, NULL));
        if (mistake == AFTER_UNMAP)
            bytes[AT] = 'z';
        rig_finish();
        mistake == RIGHT ? rig_expect_none() : rig_expect(LAYER_UNMAPPED);
        clSVMFree(rig.context, svm);
    }
    rig_close();
}

Test(reports, commands_on_mapped_memory) {
    rig_open("");
    cl_command_queue queue = rig.queues[0];
    void *host = clEnqueueMapBuffer(queue, rig.buffer, CL_TRUE, CL_MAP_READ, 0, BYTES, 0, NULL, NULL, NULL);
    ok(rig_add(0, rig.buffer, 0, NULL));
    rig_finish();
    rig_expect_none();
    ok(rig_add(0, rig.buffer, 1, NULL));
    rig_finish();
    rig_expect(LAYER_MAPPED);
    ok(clEnqueueUnmapMemObject(queue, rig.buffer, host, 0, NULL, NULL));

    void *svm = clSVMAlloc(rig.context, CL_MEM_READ_WRITE, BYTES, 0);
    ok(clEnqueueSVMMap(queue, CL_TRUE, CL_MAP_WRITE, svm, BYTES, 0, NULL, NULL));
    ok(rig_add_svm(0, svm, 0));
    rig_expect(LAYER_MAPPED);
    ok(clEnqueueSVMUnmap(queue, svm, 0, NULL, NULL));
    ok(rig_add_svm(0, svm, 1));
    rig_finish();
    rig_expect_none();
    cr_assert_eq(clEnqueueSVMUnmap(queue, svm, 0, NULL, NULL), CL_INVALID_VALUE);
    rig_expect(LAYER_MAPPED);
    clSVMFree(rig.context, svm);
    rig_close();
}

static void *wait_for(void *event) {
    clWaitForEvents(1, event);
    return NULL;
}

Test(reports, waits_on_an_unflushed_queue) {
    rig_open("");
    enum { WAIT_LIST, POLL, THREAD, WAYS };
    for (int round = 0; round < 2 * WAYS; round++) {
        const int way = round % WAYS;
        cl_event event = NULL;
        pthread_t thread;
        ok(rig_fill(0, rig.buffer, 1, NULL, &event));
        if (round < WAYS)
            ok(clFlush(rig.queues[0]));
        if (way == WAIT_LIST)
            ok(rig_fill(1, rig.buffer, 2, &event, NULL));
        while (way == POLL && rig_state(event) != CL_COMPLETE)
            sched_yield();
        if (way == THREAD && pthread_create(&thread, NULL, wait_for, &event) == 0)
            pthread_join(thread, NULL);
        rig_finish();
        round < WAYS ? rig_expect_none() : rig_expect(LAYER_UNFLUSHED);
        ok(clReleaseEvent(event));
    }
    rig_close();
}

Test(reports, release_of_memory_in_use) {
    rig_open("");
    cl_mem buffer = rig_buffer(BYTES);
    ok(rig_fill(0, buffer, 1, NULL, NULL));
    ok(clReleaseMemObject(buffer));
    for (int wait = 1; wait >= 0; wait--) {
        rig_expect_none();
        void *svm = clSVMAlloc(rig.context, CL_MEM_READ_WRITE, BYTES, 0);
        ok(clEnqueueSVMMemFill(rig.queues[0], svm, "x", 1, BYTES, 0, NULL, NULL));
        if (wait)
            rig_finish();
        clSVMFree(rig.context, svm);
    }
    rig_expect(LAYER_IN_USE);

    buffer = rig_buffer(BYTES);
    cr_assert(clEnqueueMapBuffer(rig.queues[0], buffer, CL_TRUE, CL_MAP_READ, 0, BYTES, 0, NULL, NULL, NULL));
    ok(clReleaseMemObject(buffer));
    rig_expect(LAYER_IN_USE);
    rig_close();
}

Test(reports, released_objects_and_overruns) {
    rig_open("");
    cl_mem buffer = rig_buffer(BYTES);
    ok(rig_add(0, buffer, 1, NULL));
    ok(clReleaseMemObject(buffer));
    rig_expect_none();
    cr_assert_eq(rig_run(0, 1, NULL), CL_INVALID_KERNEL_ARGS);
    rig_expect(LAYER_INVALID);
    cr_assert_eq(clReleaseMemObject(buffer), CL_INVALID_MEM_OBJECT);
    rig_expect(LAYER_INVALID);
    void *svm = clSVMAlloc(rig.context, CL_MEM_READ_WRITE, BYTES, 0);
    cr_assert_eq(clEnqueueSVMMemFill(rig.queues[0], svm, "x", 1, BYTES + 1, 0, NULL, NULL), CL_INVALID_VALUE);
    rig_expect(LAYER_INVALID);
    clSVMFree(rig.context, svm);
    rig_close();
}

Test(reports, leaks) {
    rig_open("");
    cl_event event = NULL;
    ok(rig_fill(0, rig.buffer, 1, NULL, &event));
    rig.layer->check_leaks();
    cr_assert_eq(rig.layer->counts().violations, 4, "contexts, queues, buffers and events");
    rig_expect(LAYER_LEAK);
    ok(clReleaseEvent(event));
    rig_close();
}

Test(reports, a_violation_ends_the_process, .signal = SIGABRT) {
    unsetenv("SVMX_LAYER_LOG");
    rig_open("KEEP_GOING=0");
    rig_fill(0, rig.buffer, 1, NULL, NULL);
    rig_fill(1, rig.buffer, 1, NULL, NULL);
}

Test(reports, a_leak_at_exit_ends_the_process, .signal = SIGABRT) {
    unsetenv("SVMX_LAYER_LOG");
    rig_open("KEEP_GOING=0");
    exit(0);
}
