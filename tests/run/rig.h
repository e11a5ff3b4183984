/* What the tests of svmx-run's platform share. They are plain OpenCL, and each has a process of its own. */
#ifndef TEST_RUN_RIG_H
#define TEST_RUN_RIG_H

#include "support/fixture.h"

#include <CL/cl.h>
#include <semaphore.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define COUNT(array) (sizeof(array) / sizeof *(array))

enum { MOST_DEVICES = 32, WORDS = 6000, BYTES = WORDS * sizeof(cl_uint) };

/* One context of all devices. Its two queues are on the first and the last of them, so a test that passes
 * from one queue to the other changes devices under --each. */
extern struct rig {
    cl_platform_id platform;
    cl_uint device_count;
    cl_device_id devices[MOST_DEVICES], first, last;
    cl_context context;
    cl_command_queue a, b;
} rig;

void rig_open(void);

/* Waits for the queues, and releases all that rig_ calls have returned. Fails if any object is left. */
void rig_close(void);

/* A further queue, on the last device. */
cl_command_queue rig_queue(cl_command_queue_properties properties);

cl_mem rig_buffer(cl_mem_flags flags, size_t size, void *host);
cl_mem rig_sub_buffer(cl_mem parent, cl_mem_flags flags, size_t origin, size_t size);
cl_mem rig_image(cl_mem_flags flags, cl_image_format format, cl_image_desc shape, void *host);
void *rig_svm(cl_svm_mem_flags flags, size_t size);

/* A place for a command's event. */
cl_event *rig_event(void);
cl_event rig_user_event(void);

/* A program that is not yet built. */
cl_program rig_source(const char *source);

/* Builds a program, and fails the test with the log if that goes wrong. */
void rig_build(cl_program program, const char *options);

/* A file of this folder, built. */
cl_program rig_program(const char *file);

cl_kernel rig_kernel_of(cl_program program, const char *name);

/* A new kernel of kernels.cl. */
cl_kernel rig_kernel(const char *name);

/* Waits until the context's callback gets a message, and returns all so far. */
const char *rig_await_message(void);

/* Whether the tests run on this driver of tests/support/with-driver. */
bool driver_is(const char *name);

/* Enqueues a kernel over `items` work-items, after an event that may be NULL, and flushes the queue. */
cl_event launch(cl_command_queue queue, cl_kernel kernel, size_t items, cl_event after);

/* Runs a kernel to its end. Returns the error of the enqueue, or else that of its event. */
cl_int try_launch(cl_command_queue queue, cl_kernel kernel, size_t items);

/* The kernel `scale` with its arguments set, and what it does. */
cl_kernel scaling(cl_mem from, cl_mem to, cl_uint factor);
void scale_on_host(const cl_uint *from, cl_uint *to, cl_uint factor, size_t words);

/* The bytes between the origins that a sub-buffer may have on every device. */
size_t sub_buffer_step(void);

cl_int status_of(cl_event event);
void await(cl_event event);
void fill_randomly(void *bytes, size_t size, uint64_t seed);

/* Fails the test unless the call returns CL_SUCCESS. */
#define must(call) test_succeeded(call, #call, __FILE__, __LINE__)

/* The result of a call that takes `&status` for its error code, which must be CL_SUCCESS. */
#define made(call)                                         \
    __extension__({                                        \
        cl_int status = 1;                                 \
        __auto_type result = (call);                       \
        test_succeeded(status, #call, __FILE__, __LINE__); \
        result;                                            \
    })

/* Marks the test as failed, and goes on, unless the call returns `code`. */
#define gives(code, call) test_gave(call, code, #code, #call, __FILE__, __LINE__)

/* gives() for a call that takes `&status`, and must return NULL. */
#define refuses(code, call)                                                   \
    do {                                                                      \
        cl_int status = 1;                                                    \
        const bool null = (call) == NULL;                                     \
        test_gave(null ? status : 0, code, #code, #call, __FILE__, __LINE__); \
    } while (0)

/* The answer to a query, whose size must be that of `type`:
 *     INFO(size_t, clGetMemObjectInfo, buffer, CL_MEM_SIZE) */
#define INFO(type, query, ...)                                                              \
    __extension__({                                                                         \
        type answer = 0;                                                                    \
        size_t answer_size = 0;                                                             \
        must(query(__VA_ARGS__, sizeof answer, &answer, &answer_size));                     \
        assert_that(answer_size == sizeof answer, "the answer has %zu bytes", answer_size); \
        answer;                                                                             \
    })

/* The same for text, which is good until this line runs again. */
#define TEXT(query, ...)                                                                     \
    __extension__({                                                                          \
        static char answer[1 << 14];                                                         \
        size_t answer_size = 0;                                                              \
        must(query(__VA_ARGS__, sizeof answer, answer, &answer_size));                       \
        assert_that(answer_size == strlen(answer) + 1, "\"%s\" has the wrong size", answer); \
        (const char *)answer;                                                                \
    })

#define set_arg(kernel, index, type, value) must(clSetKernelArg(kernel, index, sizeof(type), &(type){value}))

/* These fail the test, naming the first byte that differs. The second reads a buffer from its start. */
#define assert_same(got, expected, size) test_same(got, expected, size, __FILE__, __LINE__)
#define assert_buffer(queue, buffer, expected, size) \
    test_buffer(queue, buffer, expected, size, __FILE__, __LINE__)

void test_gave(cl_int got, cl_int code, const char *name, const char *call, const char *file, int line);
void test_same(const void *got, const void *expected, size_t size, const char *file, int line);
void test_buffer(cl_command_queue queue, cl_mem buffer, const void *expected, size_t size, const char *file,
                 int line);

static inline void test_succeeded(cl_int status, const char *call, const char *file, int line) {
    if (status != CL_SUCCESS)
        test_fail(file, line, "%s gave %d", call, status);
}

#endif
