/* What an OpenCL device is and can do, and what its driver gets wrong. */
#ifndef SVMX_PLATFORM_HARDWARE_H
#define SVMX_PLATFORM_HARDWARE_H

#include "core/base.h"
#include "platform/opencl.h"

typedef struct svmx__quirks {
    bool shared_svm_on_host; /* in a context of several devices, SVM lives in host memory */
    bool shared_mem_on_host; /* in such a context, a cl_mem moves whole through the host */
    bool svm_pins_host;      /* every SVM allocation pins as much host memory */
    bool pins_host_pointer;  /* merely creating a CL_MEM_USE_HOST_PTR buffer pins that memory */
    bool refuses_exec_info;  /* on some devices, which reach all SVM without it */
    bool reports_races;      /* even a plain load that only guesses for a compare-and-swap */
    bool no_sub_buffers;     /* kernels get the wrong part of the parent */
    bool short_loops;        /* a work-item's loops silently end early if they are long */
    bool one_call_at_a_time; /* in the whole process */
    bool forgets_programs;   /* once released, though their kernels live on and can be cloned */
    bool frees_race;         /* with any command that is starting, whatever memory that uses */
    bool cache_races;        /* a build may fail, with no word why, if another process makes the same */
    bool needs_real_time;    /* its threads corrupt the caller's stack if they are preempted */
    unsigned build_sharers;  /* if not 0, the most devices that may run kernels of one build at once */
} svmx__quirks;

typedef struct svmx__hardware {
    cl_platform_id platform;
    cl_device_id id;
    unsigned platform_index, device_index;
    char name[256], platform_name[256], version[256], driver[256];
    unsigned major; /* of the OpenCL version that both the platform and the device have */
    cl_uint vendor;
    cl_device_type type;
    svmx_svm_level svm;
    size_t memory, largest_allocation, local_memory, constant_memory;
    size_t alignment; /* of a sub-buffer's origin, in bytes */
    size_t max_group, max_items[3];
    bool tells_slot; /* it has a query for its PCI address */
    bool host_memory, images, doubles, atomics64, denormals;
    svmx__quirks quirks;
} svmx__hardware;

static inline bool svmx__is_cpu(const svmx__hardware *hardware) {
    return hardware->type == CL_DEVICE_TYPE_CPU;
}

svmx_status svmx__hardware_query(cl_device_id id, svmx__hardware *hardware);

/* Sets the quirks from the answers to the queries, and corrects the answers that are known to be wrong. */
void svmx__quirks_apply(svmx__hardware *hardware);

/* Fails if the driver would give wrong results in this process, whatever svmx did. */
svmx_status svmx__quirks_admit(const svmx__hardware *hardware, unsigned device);

/* Makes a build log count lines from the user's first, for a compiler that ignores #line. */
void svmx__log_renumber(char *log, size_t lines_before);

/* Finds the devices that SVMX_DEVICES names, or the default ones for NULL. Room for SVMX_MAX_DEVICES. */
svmx_status svmx__discover(const char *selection, cl_device_id *ids, unsigned *count);

/* Sets the numbers that name a device in SVMX_DEVICES. A sub-device takes its root's. */
svmx_status svmx__discover_indices(svmx__hardware *hardware);

/* Whether the merge gives each work-item a long run, as suits a CPU. */
static inline bool svmx__likes_long_runs(const svmx__hardware *hardware) {
    return svmx__is_cpu(hardware) && !hardware->quirks.short_loops;
}

#endif
