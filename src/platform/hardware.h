/* What an OpenCL device is and can do, and what its driver gets wrong. */
#ifndef SVMX_PLATFORM_HARDWARE_H
#define SVMX_PLATFORM_HARDWARE_H

#include "base/base.h"
#include "platform/opencl.h"

typedef struct svmx__quirks {
    /* Why a context of several devices is no place for SVM, or for a cl_mem; NULL if it is one. */
    const char *shared_svm_flaw, *shared_mem_flaw;
    const char *svm_cost;    /* what makes SVM dearer than a cl_mem; NULL if nothing does */
    bool svm_takes_host;     /* every SVM allocation takes as much host memory again */
    bool svm_by_range;       /* it is known to move only the part of an SVM allocation that a command names */
    bool allocates_on_all;   /* every allocation takes memory on each device of its context */
    bool copies_stale;       /* a copy between buffers misses what other devices wrote to the source */
    bool pins_host_pointer;  /* merely creating a CL_MEM_USE_HOST_PTR buffer pins that memory */
    bool quick_uploads;      /* a few pages go up as fast from memory that is not pinned */
    bool starts_unflushed;   /* a command usually starts without a flush, which costs as much as a transfer */
    bool cannot_pin;         /* a CL_MEM_ALLOC_HOST_PTR buffer is the device's memory, and a map copies it */
    bool third_party;        /* the maker of the device may have a driver for it too */
    bool refuses_exec_info;  /* on some devices, which reach all SVM without it */
    bool reports_races;      /* even a plain load that only guesses for a compare-and-swap */
    bool no_sub_buffers;     /* kernels get the wrong part of the parent */
    bool stacks_sub_buffers; /* it crashes unless those that overlap are released newest first */
    bool short_loops;        /* a work-item's loops silently end early if they are long */
    bool one_call_at_a_time; /* in the whole process */
    bool forgets_programs;   /* once released, though their kernels live on and can be cloned */
    bool takes_wait_lists;   /* it is quick with them, and no command hangs behind one that failed */
    bool idle_events_skip;   /* a command that moves nothing may end before earlier ones of its queue */
    bool understates_groups; /* it may run larger work-groups than CL_KERNEL_WORK_GROUP_SIZE */
    bool frees_wait;         /* for the running commands, and hold up every thread's launches meanwhile */
    bool frees_race;         /* with any command that is starting, whatever memory that uses */
    bool cache_races;        /* a build may fail, with no word why, if another process makes the same */
    bool nests_kernels;     /* it is known to run a kernel that declares local memory when another calls it */
    bool takes_variables;   /* of a program's scope, in any language but one that -cl-std calls 1.x */
    bool needs_real_time;   /* its threads corrupt the caller's stack if they are preempted */
    bool newest_language;   /* with no -cl-std, it compiles its own version of OpenCL C, and not 1.2 */
    unsigned build_sharers; /* if not 0, the most devices that may run kernels of one build at once */
    /* The environment variable whose options it adds to every build; or NULL. */
    const char *options_variable;
} svmx__quirks;

typedef struct svmx__hardware {
    cl_platform_id platform;
    cl_device_id id;
    unsigned platform_index, device_index;
    char name[256], platform_name[256], version[256], driver[256];
    unsigned major; /* of the OpenCL version that both the platform and the device have */
    bool outdated;  /* the platform, the device or its language is older than OpenCL 1.2 */
    bool available, compiler;
    cl_uint vendor, cores;
    cl_device_type type;
    svmx_svm_level svm;
    size_t memory, largest_allocation, local_memory, constant_memory;
    size_t alignment; /* of a sub-buffer's origin, in bytes */
    size_t max_items[3];
    bool has_slot;
    unsigned slot[4];       /* its PCI domain, bus, device and function */
    unsigned char uuid[16]; /* zeros if unknown */
    bool host_memory, images, doubles, atomics64, denormals;
    bool peer_copies; /* it has cl_amd_copy_buffer_p2p */
    svmx__quirks quirks;
} svmx__hardware;

static inline bool svmx__is_cpu(const svmx__hardware *hardware) {
    return hardware->type == CL_DEVICE_TYPE_CPU;
}

/* A GPU with memory of its own. */
static inline bool svmx__is_card(const svmx__hardware *hardware) {
    return hardware->type == CL_DEVICE_TYPE_GPU && !hardware->host_memory;
}

/* A text of any length, for free(). */
svmx_status svmx__device_text(cl_device_id id, cl_device_info name, char **text);

/* Versions read "OpenCL <major>.<minor> ..." or "OpenCL C <major>.<minor> ...". This gives 120 for 1.2. */
size_t svmx__version_of(const char *text);

/* Leaves the indices at 0. */
svmx_status svmx__hardware_query(cl_device_id id, svmx__hardware *hardware);

/* Why svmx cannot run on a device, or NULL. */
const char *svmx__hardware_unfit(const svmx__hardware *hardware);

/* Sets the quirks from the answers to the queries, and corrects the answers that are known to be wrong. */
void svmx__quirks_apply(svmx__hardware *hardware);

/* Fails if the device is unfit, or if its driver cannot give right results in this process. */
svmx_status svmx__quirks_admit(const svmx__hardware *hardware, unsigned device);

/* Makes a build log count lines from the user's first, for a compiler that ignores #line. */
void svmx__log_renumber(char *log, size_t lines_before);

/* Whether the merge gives each work-item a long run, as suits a CPU. */
static inline bool svmx__likes_long_runs(const svmx__hardware *hardware) {
    return svmx__is_cpu(hardware) && !hardware->quirks.short_loops;
}

#endif
