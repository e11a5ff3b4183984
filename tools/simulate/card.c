#include "card.h"

#include <math.h>
#include <stdbool.h>
#include <stdlib.h>
#include <time.h>

enum { CHAIN = 16, BURST = 32, HALO = 4096, REPEATS = 15, LARGE = 64 << 20 };

typedef struct rig {
    cl_int error; /* The first. No call is made after it. */
    cl_context context;
    cl_command_queue run, move, unprofiled, second;
    cl_program program;
    cl_kernel kernel;
    cl_mem buffer, pinned;
    void *host;
} rig;

#define CALL(r, function, ...) ((r)->error = (r)->error ? (r)->error : function(__VA_ARGS__))
#define MAKE(r, function, ...) ((r)->error ? NULL : function(__VA_ARGS__, &(r)->error))

static double now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + (double)time.tv_nsec * 1e-9;
}

/* From a moment in one command's life to one in another's. */
static double between(rig *r, cl_event first, cl_profiling_info from, cl_event second, cl_profiling_info to) {
    cl_ulong times[2] = {0};
    CALL(r, clGetEventProfilingInfo, first, from, sizeof *times, &times[0], NULL);
    CALL(r, clGetEventProfilingInfo, second, to, sizeof *times, &times[1], NULL);
    return times[1] > times[0] ? (double)(times[1] - times[0]) * 1e-9 : 0;
}

static double length(rig *r, cl_event event) {
    return between(r, event, CL_PROFILING_COMMAND_START, event, CL_PROFILING_COMMAND_END);
}

static void release(cl_event event) {
    if (event)
        clReleaseEvent(event);
}

static cl_event launch(rig *r, cl_command_queue queue, cl_event after) {
    cl_event event = NULL;
    CALL(r, clEnqueueNDRangeKernel, queue, r->kernel, 1, NULL, &(size_t){1}, NULL, after != NULL,
         after ? &after : NULL, &event);
    CALL(r, clFlush, queue);
    return event;
}

static cl_event transfer(rig *r, bool up, size_t size, cl_event after) {
    cl_event event = NULL;
    const cl_event *list = after ? &after : NULL;
    if (up)
        CALL(r, clEnqueueWriteBuffer, r->move, r->buffer, CL_FALSE, 0, size, r->host, !!list, list, &event);
    else
        CALL(r, clEnqueueReadBuffer, r->move, r->buffer, CL_FALSE, 0, size, r->host, !!list, list, &event);
    CALL(r, clFlush, r->move);
    return event;
}

/* Each probe takes one sample. */
static double speed(rig *r, bool up) {
    cl_event event = transfer(r, up, LARGE, NULL);
    CALL(r, clFinish, r->move);
    const double time = length(r, event);
    release(event);
    return LARGE / fmax(time, 1e-9);
}

static double enqueue_time(rig *r, bool profiled) {
    const double start = now();
    cl_event event = launch(r, profiled ? r->run : r->unprofiled, NULL);
    const double time = now() - start;
    CALL(r, clWaitForEvents, 1, &event);
    release(event);
    return time;
}

/* This includes the empty kernel's own time, so it errs on the slow side. */
static double round_trip(rig *r, bool unused) {
    (void)unused;
    cl_event event = launch(r, r->unprofiled, NULL);
    const double start = now();
    CALL(r, clWaitForEvents, 1, &event);
    const double time = now() - start;
    release(event);
    return time;
}

/* The mean pause in a chain of kernels, or of kernels and small transfers in turn. A large transfer holds the
 * chain back until all of it is enqueued. */
static double pause_in_chain(rig *r, bool crosses) {
    cl_event events[CHAIN + 2] = {transfer(r, false, LARGE, NULL)};
    for (int i = 1; i < CHAIN + 2; i++)
        events[i] = crosses && i % 2 == 0 ? transfer(r, i % 4 == 0, HALO, events[i - 1])
                                          : launch(r, r->run, crosses || i == 1 ? events[i - 1] : NULL);
    CALL(r, clFinish, r->run);
    double sum = 0;
    for (int i = 1; i <= CHAIN; i++)
        sum += between(r, events[i], CL_PROFILING_COMMAND_END, events[i + 1], CL_PROFILING_COMMAND_START);
    for (int i = 0; i < CHAIN + 2; i++)
        release(events[i]);
    return sum / CHAIN;
}

/* Two queues in turn run a kernel, download a halo, and have the other upload it. As in svmx's bursts, only
 * the download has an event. The flushes that OpenCL asks for are not timed, since a burst has few. */
static double burst_time(rig *r, bool transfers) {
    const cl_command_queue queues[] = {r->unprofiled, r->second};
    double times[2] = {0};
    for (int i = 0; i < BURST; i++) {
        cl_command_queue own = queues[i % 2];
        cl_event sent = NULL;
        const double start = now();
        CALL(r, clEnqueueNDRangeKernel, own, r->kernel, 1, NULL, &(size_t){1}, NULL, 0, NULL, NULL);
        const double launched = now();
        CALL(r, clEnqueueReadBuffer, own, r->buffer, CL_FALSE, 0, HALO, r->host, 0, NULL, &sent);
        times[0] += launched - start;
        times[1] += now() - launched;
        CALL(r, clFlush, own);
        const double flushed = now();
        CALL(r, clEnqueueWriteBuffer, queues[1 - i % 2], r->buffer, CL_FALSE, 0, HALO, r->host, 1, &sent,
             NULL);
        release(sent);
        times[1] += now() - flushed;
    }
    CALL(r, clFinish, queues[BURST % 2]);
    return times[transfers] / BURST / (1 + transfers);
}

static int compare(const void *a, const void *b) {
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

static double median(rig *r, double (*probe)(rig *, bool), bool choice) {
    double samples[REPEATS];
    for (int i = 0; i < REPEATS; i++)
        samples[i] = probe(r, choice);
    qsort(samples, REPEATS, sizeof *samples, compare);
    return samples[REPEATS / 2];
}

static void open_rig(rig *r, cl_device_id device) {
    const char *source = "kernel void nothing(global int *unused) {}";
    r->context = MAKE(r, clCreateContext, NULL, 1, &device, NULL, NULL);
    r->run = MAKE(r, clCreateCommandQueue, r->context, device, CL_QUEUE_PROFILING_ENABLE);
    r->move = MAKE(r, clCreateCommandQueue, r->context, device, CL_QUEUE_PROFILING_ENABLE);
    r->unprofiled = MAKE(r, clCreateCommandQueue, r->context, device, 0);
    r->second = MAKE(r, clCreateCommandQueue, r->context, device, 0);
    r->program = MAKE(r, clCreateProgramWithSource, r->context, 1, &source, NULL);
    CALL(r, clBuildProgram, r->program, 1, &device, "", NULL, NULL);
    r->kernel = MAKE(r, clCreateKernel, r->program, "nothing");
    CALL(r, clSetKernelArg, r->kernel, 0, sizeof(cl_mem), NULL);
    r->buffer = MAKE(r, clCreateBuffer, r->context, CL_MEM_READ_WRITE, LARGE, NULL);
    r->pinned = MAKE(r, clCreateBuffer, r->context, CL_MEM_ALLOC_HOST_PTR, LARGE, NULL);
    r->host = MAKE(r, clEnqueueMapBuffer, r->move, r->pinned, CL_TRUE, CL_MAP_READ | CL_MAP_WRITE, 0, LARGE,
                   0, NULL, NULL);
}

static void close_rig(rig *r) {
    if (r->host)
        clEnqueueUnmapMemObject(r->move, r->pinned, r->host, 0, NULL, NULL);
    const cl_command_queue queues[] = {r->run, r->move, r->unprofiled, r->second};
    for (int i = 0; i < 4 && queues[i]; i++) {
        clFinish(queues[i]);
        clReleaseCommandQueue(queues[i]);
    }
    if (r->pinned)
        clReleaseMemObject(r->pinned);
    if (r->buffer)
        clReleaseMemObject(r->buffer);
    if (r->kernel)
        clReleaseKernel(r->kernel);
    if (r->program)
        clReleaseProgram(r->program);
    if (r->context)
        clReleaseContext(r->context);
}

cl_int sim_card_measure(cl_device_id device, sim_card *card) {
    rig r = {0};
    open_rig(&r, device);
    card->up = median(&r, speed, true);
    card->down = median(&r, speed, false);
    card->hop = median(&r, round_trip, false) / 2;
    card->gap = median(&r, pause_in_chain, false);
    card->wait = median(&r, pause_in_chain, true);
    const double unprofiled = median(&r, enqueue_time, false);
    card->profiling = fmax(median(&r, enqueue_time, true) - unprofiled, 0);
    card->burst[0] = median(&r, burst_time, false);
    card->burst[1] = median(&r, burst_time, true);
    close_rig(&r);
    return r.error;
}

double sim_card_link_ratio(const sim_card *card, int generation) {
    /* 16 lanes of 8 GT/s, with 128 bits in each 130. Each later generation doubles it. */
    const double third = 16 * 8e9 / 8 * 128 / 130;
    return exp2(generation - 3 - ceil(log2(fmax(card->up, card->down) / third)));
}
