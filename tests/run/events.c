/* The order of commands, and what their events tell. */
#include "rig.h"

#include <stdatomic.h>

static cl_uint host[WORDS], expected[WORDS];

static cl_mem random_buffer(void) {
    fill_randomly(expected, BYTES, 1);
    return rig_buffer(CL_MEM_COPY_HOST_PTR, BYTES, expected);
}

static cl_event set_first(cl_command_queue queue, cl_mem buffer, cl_uint value, cl_event after) {
    cl_event *event = rig_event();
    must(clEnqueueFillBuffer(queue, buffer, &value, 4, 0, 4, after != NULL, after ? &after : NULL, event));
    must(clFlush(queue));
    return *event;
}

Test(events, give_their_command_and_its_times) {
    rig_open();
    cl_command_queue queue = rig_queue(CL_QUEUE_PROFILING_ENABLE);
    cl_mem buffer = random_buffer(), other = rig_buffer(0, BYTES, NULL);
    cl_kernel kernel = scaling(buffer, other, 3);
    cl_event gate = rig_user_event(), events[10];
    const cl_command_type types[COUNT(events)] = {CL_COMMAND_WRITE_BUFFER, CL_COMMAND_NDRANGE_KERNEL,
                                                  CL_COMMAND_TASK,         CL_COMMAND_COPY_BUFFER,
                                                  CL_COMMAND_FILL_BUFFER,  CL_COMMAND_READ_BUFFER,
                                                  CL_COMMAND_MAP_BUFFER,   CL_COMMAND_UNMAP_MEM_OBJECT,
                                                  CL_COMMAND_MARKER,       CL_COMMAND_BARRIER};
    must(clEnqueueWriteBuffer(queue, buffer, CL_FALSE, 0, BYTES, expected, 1, &gate, events));
    must(clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &(size_t){WORDS}, NULL, 0, NULL, events + 1));
    must(clEnqueueTask(queue, kernel, 0, NULL, events + 2));
    must(clEnqueueCopyBuffer(queue, other, buffer, 0, 0, BYTES, 0, NULL, events + 3));
    must(clEnqueueFillBuffer(queue, other, expected, 4, 0, BYTES, 0, NULL, events + 4));
    must(clEnqueueReadBuffer(queue, buffer, CL_FALSE, 0, BYTES, host, 0, NULL, events + 5));
    void *mapped =
        made(clEnqueueMapBuffer(queue, other, CL_FALSE, CL_MAP_READ, 0, 4, 0, NULL, events + 6, &status));
    must(clEnqueueUnmapMemObject(queue, other, mapped, 0, NULL, events + 7));
    must(clEnqueueMarkerWithWaitList(queue, 0, NULL, events + 8));
    must(clEnqueueBarrierWithWaitList(queue, 0, NULL, events + 9));
    must(clFlush(queue));
    cl_ulong time = 0;
    for (size_t e = 0; e < COUNT(events); e++) {
        cr_assert_gt(status_of(events[e]), CL_RUNNING, "command %zu", e);
        gives(CL_PROFILING_INFO_NOT_AVAILABLE,
              clGetEventProfilingInfo(events[e], CL_PROFILING_COMMAND_END, sizeof time, &time, NULL));
    }

    must(clSetUserEventStatus(gate, CL_COMPLETE));
    await(events[COUNT(events) - 1]);
    cl_ulong last_end = 0;
    for (size_t e = 0; e < COUNT(events); e++) {
        cr_assert_eq(status_of(events[e]), CL_COMPLETE, "command %zu", e);
        cr_assert_eq(INFO(cl_command_type, clGetEventInfo, events[e], CL_EVENT_COMMAND_TYPE), types[e]);
        cr_assert_eq(INFO(cl_command_queue, clGetEventInfo, events[e], CL_EVENT_COMMAND_QUEUE), queue);
        cr_assert_eq(INFO(cl_context, clGetEventInfo, events[e], CL_EVENT_CONTEXT), rig.context);
        cl_ulong times[5];
        for (cl_uint t = 0; t < COUNT(times); t++) {
            times[t] = INFO(cl_ulong, clGetEventProfilingInfo, events[e], CL_PROFILING_COMMAND_QUEUED + t);
            cr_assert_geq(times[t], t ? times[t - 1] : 1, "time %u of command %zu", t, e);
        }
        cr_assert_geq(times[2], last_end, "command %zu started before the last one ended", e);
        cr_assert(types[e] != CL_COMMAND_NDRANGE_KERNEL || times[3] > times[2]);
        last_end = times[3];
        must(clReleaseEvent(events[e]));
    }
    scale_on_host(expected, expected, 3, WORDS);
    assert_same(host, expected, BYTES);
    rig_close();
}

/* Commands run in the order of their events, which here is not that of the calls. */
Test(events, of_the_user_hold_back_only_what_waits_for_them) {
    rig_open();
    cl_mem buffer = random_buffer(), copy = rig_buffer(0, BYTES, NULL);
    cl_event gate = rig_user_event();
    cr_assert_eq(status_of(gate), CL_SUBMITTED);
    cr_assert_eq(INFO(cl_command_type, clGetEventInfo, gate, CL_EVENT_COMMAND_TYPE), CL_COMMAND_USER);
    cr_assert_null(INFO(cl_command_queue, clGetEventInfo, gate, CL_EVENT_COMMAND_QUEUE));
    launch(rig.a, scaling(buffer, buffer, 3), WORDS, gate);
    /* The write must take the host's bytes when it runs, after the read has brought them. */
    must(clEnqueueReadBuffer(rig.a, buffer, CL_FALSE, 0, BYTES, host, 0, NULL, NULL));
    must(clEnqueueWriteBuffer(rig.a, copy, CL_FALSE, 0, BYTES, host, 0, NULL, NULL));

    launch(rig.b, scaling(buffer, buffer, 5), WORDS, NULL);
    scale_on_host(expected, expected, 5, WORDS);
    assert_buffer(rig.b, buffer, expected, BYTES);
    must(clSetUserEventStatus(gate, CL_COMPLETE));
    scale_on_host(expected, expected, 3, WORDS);
    assert_buffer(rig.a, copy, expected, BYTES);

    /* With no user event between them, the same must hold. */
    launch(rig.a, scaling(buffer, buffer, 7), WORDS, NULL);
    must(clEnqueueReadBuffer(rig.a, buffer, CL_FALSE, 0, BYTES, host, 0, NULL, NULL));
    must(clEnqueueWriteBuffer(rig.a, copy, CL_FALSE, 0, BYTES, host, 0, NULL, NULL));
    scale_on_host(expected, expected, 7, WORDS);
    assert_buffer(rig.a, copy, expected, BYTES);
    rig_close();
}

typedef struct calls {
    atomic_int count, status;
    sem_t came;
} calls;

static void CL_CALLBACK note_call(cl_event event, cl_int status, void *user) {
    (void)event;
    calls *c = user;
    c->status = status;
    c->count++;
    sem_post(&c->came);
}

static void watch(cl_event event, cl_int status, calls *c) {
    sem_init(&c->came, 0, 0);
    must(clSetEventCallback(event, status, note_call, c));
}

Test(events, that_fail_end_what_waits_for_them) {
    rig_open();
    static calls told;
    cl_mem buffer = random_buffer();
    cl_event gate = rig_user_event();
    cl_event direct = set_first(rig.a, buffer, 1, gate), indirect = set_first(rig.b, buffer, 2, direct);
    watch(indirect, CL_COMPLETE, &told);
    must(clSetUserEventStatus(gate, -1234));
    gives(CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST, clWaitForEvents(1, &indirect));
    cr_assert_eq(status_of(gate), -1234);
    cr_assert(status_of(direct) < 0 && status_of(indirect) < 0);
    sem_wait(&told.came);
    cr_assert_lt(told.status, 0);
    gives(CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST,
          clEnqueueReadBuffer(rig.a, buffer, CL_TRUE, 0, BYTES, host, 1, &gate, NULL));
    refuses(CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST,
            clEnqueueMapBuffer(rig.a, buffer, CL_TRUE, CL_MAP_READ, 0, BYTES, 1, &gate, NULL, &status));
    cr_assert_eq(INFO(cl_uint, clGetMemObjectInfo, buffer, CL_MEM_MAP_COUNT), 0);
    assert_buffer(rig.a, buffer, expected, BYTES);
    rig_close();
}

typedef struct sequel {
    cl_mem buffer;
    cl_event gate;
} sequel;

static void CL_CALLBACK go_on(cl_event event, cl_int status, void *user) {
    (void)event;
    const sequel *s = user;
    if (status == CL_COMPLETE)
        status = clEnqueueFillBuffer(rig.b, s->buffer, &(cl_uint){2}, 4, 4, 4, 0, NULL, NULL);
    if (status == CL_SUCCESS)
        status = clFlush(rig.b);
    clSetUserEventStatus(s->gate, status);
}

Test(events, call_back_once_and_callbacks_may_enqueue) {
    rig_open();
    static calls told[4];
    const cl_int statuses[COUNT(told)] = {CL_SUBMITTED, CL_RUNNING, CL_COMPLETE, CL_COMPLETE};
    cl_event gate = rig_user_event();
    sequel s = {random_buffer(), rig_user_event()};
    cl_event filled = set_first(rig.a, s.buffer, 1, gate);
    for (size_t i = 0; i < 3; i++)
        watch(filled, statuses[i], &told[i]);
    must(clSetEventCallback(filled, CL_COMPLETE, go_on, &s));
    cr_assert(told[1].count == 0 && told[2].count == 0);

    /* Nothing but the flush drives this command: the host does not wait for it. */
    must(clSetUserEventStatus(gate, CL_COMPLETE));
    sem_wait(&told[2].came);
    sem_post(&told[2].came);
    await(s.gate);
    watch(filled, CL_COMPLETE, &told[3]);
    expected[0] = 1, expected[1] = 2;
    assert_buffer(rig.b, s.buffer, expected, BYTES);
    for (size_t i = 0; i < COUNT(told); i++)
        sem_wait(&told[i].came);
    rig_close();
    for (size_t i = 0; i < COUNT(told); i++)
        cr_assert(told[i].count == 1 && told[i].status == statuses[i], "callback %zu came %d times, with %d",
                  i, told[i].count, told[i].status);
}

Test(events, alone_order_an_out_of_order_queue) {
    rig_open();
    cl_command_queue queue = rig_queue(CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE);
    cl_mem buffer = random_buffer();
    cl_event gate = rig_user_event(), *marker = rig_event();
    cl_event held = set_first(queue, buffer, 1, gate);
    must(clEnqueueMarkerWithWaitList(queue, 0, NULL, marker));
    /* These pass the held command, and the marker too. */
    await(set_first(queue, buffer, 3, set_first(queue, buffer, 2, NULL)));
    cr_assert(status_of(held) > CL_RUNNING && status_of(*marker) > CL_RUNNING);
    expected[0] = 3;
    assert_buffer(queue, buffer, expected, BYTES);

    cl_event *read = rig_event();
    must(clEnqueueBarrierWithWaitList(queue, 0, NULL, NULL));
    must(clEnqueueReadBuffer(queue, buffer, CL_FALSE, 0, BYTES, host, 0, NULL, read));
    must(clFlush(queue));
    cr_assert_gt(status_of(*read), CL_RUNNING);
    must(clSetUserEventStatus(gate, CL_COMPLETE));
    must(clFinish(queue));
    cr_assert_eq(status_of(*marker), CL_COMPLETE);
    cr_assert_eq(host[0], 1);
    rig_close();
}
