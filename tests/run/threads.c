#include "rig.h"

#include <pthread.h>

enum { THREADS = 4, ROUNDS = 8 };

typedef struct worker {
    pthread_t thread;
    cl_command_queue queue;
    cl_kernel scale, count;
    cl_event start;
    cl_uint words[WORDS], expected[WORDS];
    cl_int status;
} worker;

/* Criterion's assertions belong to the test's own thread. */
static void note(worker *w, cl_int status) {
    if (status != CL_SUCCESS)
        w->status = status;
}

static void *work(void *user) {
    worker *w = user;
    const size_t items = WORDS;
    note(w, clWaitForEvents(1, &w->start));
    for (int round = 0; round < ROUNDS; round++) {
        cl_int status;
        cl_mem buffer = clCreateBuffer(rig.context, CL_MEM_COPY_HOST_PTR, BYTES, w->words, &status);
        note(w, status);
        note(w, clSetKernelArg(w->scale, 0, sizeof buffer, &buffer));
        note(w, clSetKernelArg(w->scale, 1, sizeof buffer, &buffer));
        note(w, clEnqueueNDRangeKernel(w->queue, w->scale, 1, NULL, &items, NULL, 0, NULL, NULL));
        note(w, clEnqueueNDRangeKernel(w->queue, w->count, 1, NULL, &items, NULL, 0, NULL, NULL));
        note(w, clEnqueueReadBuffer(w->queue, buffer, CL_TRUE, 0, BYTES, w->words, 0, NULL, NULL));
        note(w, clReleaseMemObject(buffer));
        scale_on_host(w->expected, w->expected, 3, WORDS);
    }
    return NULL;
}

/* Two of the threads have one queue between them, and all count in one table. */
Test(threads, share_a_context_a_queue_and_a_buffer) {
    rig_open();
    static worker workers[THREADS];
    static cl_uint places[WORDS], counts[WORDS];
    cl_mem bins = rig_buffer(CL_MEM_COPY_HOST_PTR, BYTES, counts);
    for (cl_uint i = 0; i < WORDS; i++)
        counts[places[i] = i * i % WORDS] += THREADS * ROUNDS;
    cl_mem shared_places = rig_buffer(CL_MEM_COPY_HOST_PTR, BYTES, places);
    cl_command_queue queues[THREADS] = {rig.a, rig.a, rig.b, rig_queue(0)};
    cl_event start = rig_user_event();
    for (size_t t = 0; t < THREADS; t++) {
        worker *w = &workers[t];
        *w = (worker){.queue = queues[t],
                      .scale = scaling(NULL, NULL, 3),
                      .count = rig_kernel("count"),
                      .start = start};
        set_arg(w->count, 0, cl_mem, bins);
        set_arg(w->count, 1, cl_mem, shared_places);
        fill_randomly(w->words, BYTES, t);
        memcpy(w->expected, w->words, BYTES);
        cr_assert_eq(pthread_create(&w->thread, NULL, work, w), 0);
    }
    must(clSetUserEventStatus(start, CL_COMPLETE));
    for (size_t t = 0; t < THREADS; t++)
        pthread_join(workers[t].thread, NULL);
    for (size_t t = 0; t < THREADS; t++) {
        must(workers[t].status);
        assert_same(workers[t].words, workers[t].expected, BYTES);
    }
    assert_buffer(rig.b, bins, counts, BYTES);
    rig_close();
}

static sem_t released;

static void CL_CALLBACK await_release(cl_event event, cl_int status, void *called) {
    (void)event, (void)status;
    sem_post(called);
    sem_wait(&released);
}

/* As when the callback takes a lock that the caller holds. */
Test(threads, may_release_a_queue_while_its_callback_waits) {
    sem_t called;
    rig_open();
    cr_assert(sem_init(&called, 0, 0) == 0 && sem_init(&released, 0, 0) == 0);
    cl_command_queue queue = made(clCreateCommandQueue(rig.context, rig.first, 0, &status));
    cl_event gate = rig_user_event(), *marker = rig_event();
    must(clEnqueueMarkerWithWaitList(queue, 1, &gate, marker));
    must(clSetEventCallback(*marker, CL_COMPLETE, await_release, &called));
    must(clSetUserEventStatus(gate, CL_COMPLETE));
    sem_wait(&called);
    must(clReleaseCommandQueue(queue));
    sem_post(&released);
    rig_close();
}
