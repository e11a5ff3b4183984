#include "rig.h"

#include <pthread.h>
#include <time.h>
#include <unistd.h>

enum { MOST_KEPT = 512, HANG_SECONDS = 300, END_SECONDS = 30 };

struct rig rig;

static struct {
    cl_command_queue queues[MOST_KEPT];
    cl_mem memory[MOST_KEPT];
    void *svm[MOST_KEPT];
    cl_event events[MOST_KEPT];
    cl_program programs[MOST_KEPT];
    cl_kernel kernels[MOST_KEPT];
    cl_program shared;
    size_t queues_count, memory_count, svm_count, events_count, programs_count, kernels_count;
} kept;

static size_t next_place(size_t *count) {
    assert_that(*count < MOST_KEPT, "the rig is full");
    return (*count)++;
}

#define KEEP(list) kept.list[next_place(&kept.list##_count)]

static pthread_mutex_t messages_lock = PTHREAD_MUTEX_INITIALIZER;
static char messages[4096];
static sem_t message_came;

static void CL_CALLBACK note_message(const char *text, const void *detail, size_t size, void *user) {
    (void)detail, (void)size;
    pthread_mutex_lock(&messages_lock);
    const size_t length = strlen(messages);
    snprintf(messages + length, sizeof messages - length, "%s\n", text);
    pthread_mutex_unlock(&messages_lock);
    sem_post(user);
}

const char *rig_await_message(void) {
    static char copy[sizeof messages];
    sem_wait(&message_came);
    pthread_mutex_lock(&messages_lock);
    memcpy(copy, messages, sizeof copy);
    pthread_mutex_unlock(&messages_lock);
    return copy;
}

static cl_command_queue queue_on(cl_device_id device, cl_command_queue_properties properties) {
    return KEEP(queues) = made(clCreateCommandQueue(rig.context, device, properties, &status));
}

void rig_open(void) {
    /* So that a wait with no end fails its own test, and the others still run. */
    alarm(HANG_SECONDS);
    must(clGetPlatformIDs(1, &rig.platform, NULL));
    const char *name = TEXT(clGetPlatformInfo, rig.platform, CL_PLATFORM_NAME);
    assert_that(strcmp(name, "svmx") == 0, "the platform is %s; start this program with svmx-run", name);
    must(clGetDeviceIDs(rig.platform, CL_DEVICE_TYPE_ALL, MOST_DEVICES, rig.devices, &rig.device_count));
    rig.first = rig.devices[0];
    rig.last = rig.devices[rig.device_count - 1];
    sem_init(&message_came, 0, 0);
    rig.context =
        made(clCreateContext(NULL, rig.device_count, rig.devices, note_message, &message_came, &status));
    rig.a = queue_on(rig.first, 0);
    rig.b = queue_on(rig.last, 0);
}

static void CL_CALLBACK note_end(cl_context context, void *ended) {
    (void)context;
    sem_post(ended);
}

/* Each object keeps its context, so the context ends only if the platform has let go of them all. */
static void release_context(void) {
    static sem_t ended;
    sem_init(&ended, 0, 0);
    must(clSetContextDestructorCallback(rig.context, note_end, &ended));
    must(clReleaseContext(rig.context));
    const struct timespec until = {.tv_sec = time(NULL) + END_SECONDS};
    assert_that(sem_timedwait(&ended, &until) == 0, "something still keeps the context");
}

void rig_close(void) {
    for (size_t i = 0; i < kept.queues_count; i++)
        must(clFinish(kept.queues[i]));
    for (size_t i = 0; i < kept.events_count; i++)
        if (kept.events[i])
            must(clReleaseEvent(kept.events[i]));
    for (size_t i = 0; i < kept.kernels_count; i++)
        must(clReleaseKernel(kept.kernels[i]));
    for (size_t i = 0; i < kept.programs_count; i++)
        must(clReleaseProgram(kept.programs[i]));
    for (size_t i = 0; i < kept.memory_count; i++)
        must(clReleaseMemObject(kept.memory[i]));
    for (size_t i = 0; i < kept.svm_count; i++)
        clSVMFree(rig.context, kept.svm[i]);
    for (size_t i = 0; i < kept.queues_count; i++)
        must(clReleaseCommandQueue(kept.queues[i]));
    release_context();
}

cl_command_queue rig_queue(cl_command_queue_properties properties) {
    return queue_on(rig.last, properties);
}

cl_mem rig_buffer(cl_mem_flags flags, size_t size, void *host) {
    return KEEP(memory) = made(clCreateBuffer(rig.context, flags, size, host, &status));
}

cl_mem rig_sub_buffer(cl_mem parent, cl_mem_flags flags, size_t origin, size_t size) {
    const cl_buffer_region region = {origin, size};
    return KEEP(memory) =
               made(clCreateSubBuffer(parent, flags, CL_BUFFER_CREATE_TYPE_REGION, &region, &status));
}

cl_mem rig_image(cl_mem_flags flags, cl_image_format format, cl_image_desc shape, void *host) {
    return KEEP(memory) = made(clCreateImage(rig.context, flags, &format, &shape, host, &status));
}

void *rig_svm(cl_svm_mem_flags flags, size_t size) {
    void *pointer = clSVMAlloc(rig.context, flags, size, 0);
    assert_that(pointer, "clSVMAlloc of %zu bytes failed", size);
    return KEEP(svm) = pointer;
}

cl_event *rig_event(void) {
    return &KEEP(events);
}

cl_event rig_user_event(void) {
    return KEEP(events) = made(clCreateUserEvent(rig.context, &status));
}

cl_program rig_source(const char *source) {
    return KEEP(programs) = made(clCreateProgramWithSource(rig.context, 1, &source, NULL, &status));
}

void rig_build(cl_program program, const char *options) {
    const cl_int status = clBuildProgram(program, 0, NULL, options, NULL, NULL);
    assert_that(status == CL_SUCCESS, "the build gave %d:\n%s", status,
                TEXT(clGetProgramBuildInfo, program, rig.first, CL_PROGRAM_BUILD_LOG));
}

cl_program rig_program(const char *file) {
    char path[4096], *text = NULL;
    size_t capacity = 0;
    snprintf(path, sizeof path, "%s/%s", KERNEL_DIR, file);
    FILE *stream = fopen(path, "r");
    assert_that(stream && getdelim(&text, &capacity, '\0', stream) > 0, "cannot read %s", path);
    fclose(stream);
    cl_program program = rig_source(text);
    free(text);
    rig_build(program, NULL);
    return program;
}

cl_kernel rig_kernel_of(cl_program program, const char *name) {
    return KEEP(kernels) = made(clCreateKernel(program, name, &status));
}

cl_kernel rig_kernel(const char *name) {
    if (!kept.shared)
        kept.shared = rig_program("kernels.cl");
    return rig_kernel_of(kept.shared, name);
}

bool driver_is(const char *name) {
    const char *driver = getenv("SVMX_TEST_DRIVER");
    return strcmp(driver ? driver : "system", name) == 0;
}

cl_event launch(cl_command_queue queue, cl_kernel kernel, size_t items, cl_event after) {
    cl_event *event = rig_event();
    must(clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &items, NULL, after != NULL, after ? &after : NULL,
                                event));
    must(clFlush(queue));
    return *event;
}

cl_int try_launch(cl_command_queue queue, cl_kernel kernel, size_t items) {
    cl_event *event = rig_event();
    const cl_int status = clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &items, NULL, 0, NULL, event);
    if (status != CL_SUCCESS)
        return status;
    const cl_int waited = clWaitForEvents(1, event), ended = status_of(*event);
    assert_that(waited == (ended ? CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST : CL_SUCCESS),
                "the wait for a status of %d gave %d", ended, waited);
    return ended;
}

cl_kernel scaling(cl_mem from, cl_mem to, cl_uint factor) {
    cl_kernel kernel = rig_kernel("scale");
    set_arg(kernel, 0, cl_mem, from);
    set_arg(kernel, 1, cl_mem, to);
    set_arg(kernel, 2, cl_uint, factor);
    return kernel;
}

void scale_on_host(const cl_uint *from, cl_uint *to, cl_uint factor, size_t words) {
    for (cl_uint i = 0; i < words; i++)
        to[i] = from[i] * factor + i;
}

size_t sub_buffer_step(void) {
    size_t step = 0;
    for (cl_uint d = 0; d < rig.device_count; d++) {
        const size_t bytes =
            INFO(cl_uint, clGetDeviceInfo, rig.devices[d], CL_DEVICE_MEM_BASE_ADDR_ALIGN) / 8;
        step = bytes > step ? bytes : step;
    }
    return step;
}

cl_int status_of(cl_event event) {
    return INFO(cl_int, clGetEventInfo, event, CL_EVENT_COMMAND_EXECUTION_STATUS);
}

void await(cl_event event) {
    must(clWaitForEvents(1, &event));
}

void fill_randomly(void *bytes, size_t size, uint64_t seed) {
    for (size_t i = 0; i < size; i++)
        ((unsigned char *)bytes)[i] = (unsigned char)test_random(&seed);
}

void test_gave(cl_int got, cl_int code, const char *name, const char *call, const char *file, int line) {
    if (got != code)
        cr_expect_fail("%s:%d: %s gave %d, not %s", file, line, call, got, name);
}

void test_same(const void *got, const void *expected, size_t size, const char *file, int line) {
    const unsigned char *is = got, *should = expected;
    for (size_t i = 0; i < size; i++)
        if (is[i] != should[i])
            test_fail(file, line, "byte %zu of %zu is 0x%02x, not 0x%02x", i, size, is[i], should[i]);
}

void test_buffer(cl_command_queue queue, cl_mem buffer, const void *expected, size_t size, const char *file,
                 int line) {
    void *got = calloc(size, 1);
    assert_that(got, "out of memory");
    test_succeeded(clEnqueueReadBuffer(queue, buffer, CL_TRUE, 0, size, got, 0, NULL, NULL), "the read", file,
                   line);
    test_same(got, expected, size, file, line);
    free(got);
}
