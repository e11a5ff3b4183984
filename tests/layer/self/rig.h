/* Plain OpenCL under the layer: two devices in one context, and a queue for each. */
#ifndef SVMX_LAYER_RIG_H
#define SVMX_LAYER_RIG_H

#include "layer/load.h"

enum { WORDS = 4096, BYTES = WORDS * sizeof(cl_uint) };

typedef struct test_rig {
    const layer_control *layer;
    cl_platform_id platform;
    cl_device_id devices[2];
    cl_context context;
    cl_command_queue queues[2];
    cl_mem buffer;
    cl_kernel kernel;
} test_rig;

extern test_rig rig;

/* Violations are counted, and do not end the process, unless the settings say otherwise. */
void rig_open(const char *settings);
/* Fails the test if a violation was not expected, or an object is left. */
void rig_close(void);

/* Fails the test unless the violations since the last call are of this kind, and there are some. */
void rig_expect(layer_violation kind);
void rig_expect_none(void);

cl_mem rig_buffer(size_t size);
cl_int rig_build(const char *source, const char *options);
/* The kernel `add(global uint *a, global uint *b, uint n)`. It adds n to a's words, and only reads if n is 0.
 */
cl_kernel rig_kernel(void);
cl_int rig_run(unsigned device, cl_uint n, cl_event *event);
cl_int rig_add(unsigned device, cl_mem buffer, cl_uint n, cl_event *event);
cl_int rig_add_svm(unsigned device, void *svm, cl_uint n);
cl_int rig_fill(unsigned device, cl_mem buffer, cl_uint value, const cl_event *after, cl_event *event);
cl_uint rig_first_word(unsigned device, cl_mem buffer);
cl_int rig_state(cl_event event);
void rig_finish(void);

#define ok(call) cr_assert_eq(call, CL_SUCCESS)

#endif
