/*
 * One card runs a long kernel, for which a thread waits, as a queue's does. The other runs short ones. If
 * none of those takes even half as long as the long one, the cards have worked at once.
 *
 * A busy host can hide that, but cannot fake it. So one success settles the matter, and failures count only
 * while the same test succeeds in separate contexts.
 */
#include "context/overlap.h"

#include "embedded.h"

enum { SHORTEST_NS = 1000000, LONGEST_NS = 32000000 };
enum { FIRST_TRIES = 3, PROOFS = 8, DOUBTS = 10 };

typedef struct card {
    unsigned device;
    cl_context cl;
    cl_command_queue queue;
    cl_program program;
    cl_kernel kernel;
    cl_mem word;
    cl_uint result;
} card;

typedef struct pair {
    card slow, quick;
    double step_ns; /* of the slow card's kernel */
} pair;

static svmx_status launch(const card *self, cl_uint steps, cl_event *event) {
    const size_t one = 1;
    SVMX__TRY(SVMX__CL(self->device, clSetKernelArg, self->kernel, 1, sizeof steps, &steps));
    return SVMX__CL(self->device, clEnqueueNDRangeKernel, self->queue, self->kernel, 1, NULL, &one, &one, 0,
                    NULL, event);
}

static svmx_status run_short(card *self) {
    SVMX__TRY(launch(self, 0, NULL));
    return SVMX__CL(self->device, clEnqueueReadBuffer, self->queue, self->word, CL_TRUE, 0,
                    sizeof self->result, &self->result, 0, NULL, NULL);
}

static svmx_status card_open(card *self, const svmx__device *device, bool alone) {
    const svmx__hardware *hardware = &device->hardware;
    const cl_context_properties properties[] = {CL_CONTEXT_PLATFORM,
                                                (cl_context_properties)hardware->platform, 0};
    const char *source = svmx__overlap_cl;
    const unsigned d = self->device = device->index;
    cl_int code;
    if (alone) {
        self->cl = clCreateContext(properties, 1, &hardware->id, NULL, NULL, &code);
        SVMX__TRY(svmx__opencl_status(code, "clCreateContext", d));
    }
    cl_context cl = alone ? self->cl : device->cl;
    self->queue = clCreateCommandQueue(cl, hardware->id, CL_QUEUE_PROFILING_ENABLE, &code);
    SVMX__TRY(svmx__opencl_status(code, "clCreateCommandQueue", d));
    self->word = clCreateBuffer(cl, CL_MEM_READ_WRITE, sizeof self->result, NULL, &code);
    SVMX__TRY(svmx__opencl_status(code, "clCreateBuffer", d));
    self->program = clCreateProgramWithSource(cl, 1, &source, NULL, &code);
    SVMX__TRY(svmx__opencl_status(code, "clCreateProgramWithSource", d));
    SVMX__TRY(SVMX__CL(d, clBuildProgram, self->program, 1, &hardware->id, "", NULL, NULL));
    self->kernel = clCreateKernel(self->program, "spin", &code);
    SVMX__TRY(svmx__opencl_status(code, "clCreateKernel", d));
    SVMX__TRY(SVMX__CL(d, clSetKernelArg, self->kernel, 0, sizeof(cl_mem), &self->word));
    return run_short(self); /* drivers finish their set-up at the first launch */
}

static void card_close(const card *self) {
    if (self->queue) {
        (void)clFinish(self->queue);
        (void)clReleaseCommandQueue(self->queue);
    }
    if (self->kernel)
        (void)clReleaseKernel(self->kernel);
    if (self->program)
        (void)clReleaseProgram(self->program);
    if (self->word)
        (void)clReleaseMemObject(self->word);
    if (self->cl)
        (void)clReleaseContext(self->cl);
}

/* Waits for a kernel, and learns from it how long a step takes. */
static svmx_status time_kernel(pair *cards, cl_event event, cl_uint steps, uint64_t *time) {
    const unsigned d = cards->slow.device;
    cl_ulong start;
    cl_ulong end;
    SVMX__TRY(SVMX__CL(d, clWaitForEvents, 1, &event));
    SVMX__TRY(
        SVMX__CL(d, clGetEventProfilingInfo, event, CL_PROFILING_COMMAND_START, sizeof start, &start, NULL));
    SVMX__TRY(SVMX__CL(d, clGetEventProfilingInfo, event, CL_PROFILING_COMMAND_END, sizeof end, &end, NULL));
    *time = end > start ? end - start : 0;
    /* No processor takes a step in less than a nanosecond, whatever its clock says. */
    const double step_ns = (double)svmx__max(*time, steps) / steps;
    if (cards->step_ns == 0 || step_ns < cards->step_ns)
        cards->step_ns = step_ns;
    return SVMX_OK;
}

static svmx_status pair_open(pair *cards, const svmx__device *a, const svmx__device *b, bool apart) {
    enum { STEPS = 1 << 15 };
    cl_event event;
    uint64_t time;
    SVMX__TRY(card_open(&cards->slow, a, apart));
    SVMX__TRY(card_open(&cards->quick, b, apart));
    SVMX__TRY(launch(&cards->slow, STEPS, &event));
    const svmx_status status = time_kernel(cards, event, STEPS, &time);
    (void)clReleaseEvent(event);
    return status;
}

typedef struct waiter {
    cl_event event;
    atomic_bool done;
} waiter;

static void *wait_for_kernel(void *argument) {
    waiter *self = argument;
    (void)clWaitForEvents(1, &self->event);
    atomic_store(&self->done, true);
    return NULL;
}

/* The longest time without a short kernel's end, from `last` until after the long one's. */
static svmx_status longest_gap(pair *cards, waiter *other, uint64_t last, uint64_t *gap) {
    svmx__thread thread;
    SVMX__TRY(SVMX__CL(cards->slow.device, clFlush, cards->slow.queue));
    SVMX__TRY(svmx__thread_start(&thread, wait_for_kernel, other));
    svmx_status status = SVMX_OK;
    *gap = 0;
    for (bool done = false; !done && status == SVMX_OK;) {
        status = run_short(&cards->quick);
        done = atomic_load(&other->done);
        const uint64_t now = svmx__now();
        *gap = svmx__max(*gap, now - last);
        last = now;
    }
    svmx__thread_join(thread);
    return status;
}

static svmx_status attempt(pair *cards, uint64_t wanted_ns, bool *overlapped) {
    const cl_uint steps = (cl_uint)((double)wanted_ns / cards->step_ns) + 1;
    const uint64_t start = svmx__now();
    waiter other = {0};
    uint64_t gap = 0;
    uint64_t time = 0;
    SVMX__TRY(launch(&cards->slow, steps, &other.event));
    svmx_status status = longest_gap(cards, &other, start, &gap);
    if (status == SVMX_OK)
        status = time_kernel(cards, other.event, steps, &time);
    (void)clReleaseEvent(other.event);
    *overlapped = gap < time / 2;
    return status;
}

static svmx_status compare(pair *shared, pair *apart, const svmx__device *a, const svmx__device *b,
                           bool *serial) {
    bool overlapped;
    SVMX__TRY(pair_open(shared, a, b, false));
    /* More contexts cost far more than a few tries. */
    for (unsigned i = 0; i < FIRST_TRIES; i++) {
        SVMX__TRY(attempt(shared, SHORTEST_NS << i, &overlapped));
        if (overlapped)
            return SVMX_OK;
    }
    SVMX__TRY(pair_open(apart, a, b, true));
    uint64_t length = SHORTEST_NS;
    unsigned proofs = 0;
    for (unsigned doubts = 0; proofs < PROOFS && doubts < DOUBTS;) {
        SVMX__TRY(attempt(shared, length, &overlapped));
        if (overlapped)
            return SVMX_OK;
        SVMX__TRY(attempt(apart, length, &overlapped));
        proofs += overlapped;
        doubts += !overlapped;
        length = overlapped ? length : svmx__min(2 * length, LONGEST_NS);
    }
    *serial = proofs == PROOFS;
    return SVMX_OK;
}

svmx_status svmx__overlap_measure(const svmx__device *a, const svmx__device *b, bool *serial) {
    pair shared = {0};
    pair apart = {0};
    *serial = false;
    const svmx_status status = compare(&shared, &apart, a, b, serial);
    const card *cards[] = {&shared.slow, &shared.quick, &apart.slow, &apart.quick};
    for (size_t i = 0; i < SVMX__COUNT(cards); i++)
        card_close(cards[i]);
    return status;
}
