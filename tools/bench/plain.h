/* A device driven by plain OpenCL, for the baselines and the checks. */
#ifndef BENCH_PLAIN_H
#define BENCH_PLAIN_H

#include "kernels.h"

#include <CL/cl.h>
#include <stdbool.h>

typedef struct plain_device {
    cl_device_id id;
    cl_context context;
    cl_command_queue run, up, down;
    cl_program programs[SOURCE_COUNT];
    cl_kernel kernels[KERNEL_COUNT];
    cl_mem tally;
    cl_mem pinned;
    char *staging; /* `pinned`, mapped. */
    size_t staging_size;
} plain_device;

cl_context plain_context(const cl_device_id *ids, unsigned count);
cl_command_queue plain_queue(cl_context context, cl_device_id id, cl_command_queue_properties properties);

/* Retains `context`, or makes one if it is NULL. On failure the device is left closed. */
bool plain_open(plain_device *device, cl_device_id id, cl_context context);
void plain_close(plain_device *device);

/* Opens no more than the context and the run queue. */
void plain_start(plain_device *device, cl_device_id id, cl_context context);

/* Built at the first call. The device owns it. */
cl_program plain_program(plain_device *device, source_id id, const char *options);

/* A zeroed buffer, or NULL; and one as clCreateBuffer() gives it. */
cl_mem plain_buffer(plain_device *device, size_t size);
cl_mem plain_raw_buffer(const plain_device *device, cl_mem_flags flags, size_t size);
void plain_free(cl_mem buffer);
void plain_zero(cl_command_queue queue, cl_mem buffer, size_t size);

/* At least `size` bytes of pinned memory, or NULL. Pinning is slow, so it is kept from point to point. */
char *plain_staging(plain_device *device, size_t size);

typedef struct plain_arg {
    size_t size;
    const void *value;
} plain_arg;

#define ARG(variable) ((plain_arg){sizeof(__typeof__(variable)), &(variable)})
#define ARGS(...) ((const plain_arg[]){__VA_ARGS__, {0, NULL}})

cl_kernel plain_create_kernel(cl_program program, const char *name);
cl_kernel plain_kernel(plain_device *device, kernel_id id);

/* An argument with a size and no value is left as it is. */
void plain_set_args(cl_kernel kernel, const plain_arg *args);

/* Queues a kernel on at least `items` work-items. */
void plain_enqueue(plain_device *device, cl_command_queue queue, kernel_id id, size_t items,
                   const plain_arg *args, cl_event after);
void plain_run(plain_device *device, kernel_id id, size_t items, const plain_arg *args);

/* Each acts on the run queues. Finishing starts them all before it waits for any. */
void plain_flush(plain_device *devices, unsigned count);
void plain_finish(plain_device *devices, unsigned count);

/* Waits for the device's tally, and clears it. */
tally plain_take_tally(plain_device *device);

/* The kernel digest(). */
tally plain_digest(plain_device *device, cl_mem table, uint64_t words);

#endif
