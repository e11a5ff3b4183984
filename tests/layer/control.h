/* What a test can ask of the strict OpenCL layer. Nothing needs linking: the table comes through OpenCL. */
#ifndef SVMX_LAYER_CONTROL_H
#define SVMX_LAYER_CONTROL_H

#include <CL/cl.h>
#include <stdint.h>

#define LAYER_CONTROL_NAME "svmx_layer_control"

typedef enum layer_fault {
    LAYER_FAULT_CALL,       /* Any call that can fail, but for retains and releases. */
    LAYER_FAULT_ALLOCATION, /* clCreateBuffer, clCreateImage or clSVMAlloc. */
    LAYER_FAULT_ENQUEUE,    /* An enqueue is refused. */
    LAYER_FAULT_COMMAND, /* An enqueue succeeds, its command does nothing, and its event reports failure. */
    LAYER_FAULT_KINDS
} layer_fault;

typedef enum layer_violation {
    LAYER_RACE,       /* Unordered commands on one memory object, or on the same host bytes; one writes. */
    LAYER_SUB_BUFFER, /* A buffer in use beside its sub-buffer, or overlapping sub-buffers; one is written. */
    LAYER_UNMAPPED,   /* Coarse SVM touched with no map, and no command that names it. */
    LAYER_MAPPED,     /* A command on mapped memory, clashing maps, or an unmap with no map. */
    LAYER_UNFLUSHED,  /* A wait for a command that nobody flushed. */
    LAYER_IN_USE,     /* A release of memory in use. */
    LAYER_INVALID,    /* A released object, a range past the end of SVM, or a bad rectangle. */
    LAYER_ABSENT,     /* A call that the device lacks. */
    LAYER_LEAK,       /* An object that was never released. */
    LAYER_STALE,      /* A command from which the imitated driver would give old data, with no error. */
    LAYER_VIOLATION_KINDS
} layer_violation;

typedef struct layer_counts {
    /* Since the last reset. */
    uint64_t bytes_to_device;
    uint64_t bytes_to_host;
    uint64_t bytes_on_devices; /* From device memory to device memory, on one device or between two. */
    uint64_t bytes_restaged; /* Copied once more on the host, by a driver that did not see them as pinned. */
    uint64_t markers;
    uint64_t kernels, items; /* The second counts their work-items. */
    uint64_t builds;
    uint64_t out_of_memory;              /* Calls refused because a device was full. */
    uint64_t chances[LAYER_FAULT_KINDS]; /* Calls or commands that each kind of fault could have hit. */
    uint64_t faults;                     /* Faults injected. */
    const char *last_fault;              /* The OpenCL call that the latest one hit, or NULL. */
    uint64_t violations;
    uint64_t violations_of[LAYER_VIOLATION_KINDS];
    /* Now. */
    uint64_t live_objects; /* Contexts, queues, memory, SVM, samplers, programs, kernels and events. */
    uint64_t live_events;
    uint64_t hidden_bytes; /* Host memory that drivers take for a card's allocations. */
    uint64_t held_kernels; /* Enqueued behind a hold. */
    uint64_t unflushed_queues;
    uint64_t waiting_threads; /* Inside clWaitForEvents, clFinish or a blocking enqueue. */
} layer_counts;

typedef struct layer_control {
    /* Reads the SVMX_LAYER_ variables again, zeroes the totals, and sets the faults to what those say. */
    void (*reset)(void);
    layer_counts (*counts)(void);
    /* Fails the nth chance from now, counted from 1, once. 0 calls it off. */
    void (*fail)(layer_fault kind, uint64_t nth);
    /* Fails the command of the next launch of the kernel with this name. */
    void (*fail_kernel)(const char *name);
    /* Kernels enqueued here from now on, and all that is behind them, do not start until let_go. NULL is the
     * queue that got the latest kernel, so that a test need not ask svmx for one. */
    void (*hold)(cl_command_queue queue);
    void (*let_go)(cl_command_queue queue);
    /* The most bytes that a device, counted across platforms, has held since the last reset. */
    uint64_t (*peak_memory)(unsigned device);
    /* Reports each live object as a leak, as the end of the process does. */
    void (*check_leaks)(void);
    /* Calls `hook` on each thread that is about to wait for a device or a compiler. NULL ends that. */
    void (*on_block)(void (*hook)(const char *what));
} layer_control;

/* NULL if the layer is not loaded. It makes OpenCL calls, so get it before setting a fault. */
static inline const layer_control *layer_find(void) {
    cl_platform_id platform = NULL;
    if (clGetPlatformIDs(1, &platform, NULL) != CL_SUCCESS)
        return NULL;
    return clGetExtensionFunctionAddressForPlatform(platform, LAYER_CONTROL_NAME);
}

#endif
