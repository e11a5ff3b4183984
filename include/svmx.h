/**
 * @file svmx.h
 * One buffer that every OpenCL device can read and write at once.
 *
 * **Errors.** A call that can fail returns an ::svmx_status, and leaves a sentence that names the cause in
 * svmx_error_message(). A call that refuses its input changes no data. The library never exits or aborts.
 * Unasked, it prints only what no call is left to return: at svmx_context_release() and at exit, a conflict,
 * an overflow, or changes that could not be written back.
 *
 * **Ranges.** A buffer's pointer is both its host address and its name. `(p + k, n)` names any byte range of
 * it, in every call.
 *
 * **Order.** The result is that of running launches and maps in call order. Overlapping ranges order them,
 * and all else runs concurrently. The exception is the *epoch*, in which devices update a range with one op
 * and type, unordered. It holds one launch for each device, or one split launch or stream. A device's next
 * launch on those bytes, any other access, or svmx_sync() ends the epoch, and sees all of it.
 *
 * **Threads.** Any call may be made from any thread, at the same time as others on the same context, except
 * that nothing may use an object during or after its release. Once a context has been made, calls in a child
 * of `fork` give ::SVMX_ERROR_UNSUPPORTED.
 *
 * **Structs that grow.** A struct that you fill starts with `size`: set it to the struct's `sizeof`, or leave
 * it 0 to mean the members of release 0.1. Zero is the default of every other member. A call that fills a
 * struct takes its `sizeof`.
 *
 * **Mixed-up constants.** A constant of the wrong kind, such as ::SVMX_READ for flags or a type for an op,
 * does not compile; the error shows a name that starts with `svmx_expected_`. Macros of the calls' own names
 * see to that, unless `SVMX_NO_CONSTANT_CHECKS` is defined.
 */
#ifndef SVMX_H
#define SVMX_H

#include <stddef.h>
#include <stdint.h>

/** @cond */
#ifdef __GNUC__
#define SVMX_PP_USE_RESULT __attribute__((__warn_unused_result__))
#else
#define SVMX_PP_USE_RESULT
#endif
/** @endcond */

#ifdef __cplusplus
extern "C" {
#endif

/**
 * @defgroup svmx_errors Errors and versions
 * @{
 */

#define SVMX_VERSION_MAJOR 0 /**< Major version of this header. */
#define SVMX_VERSION_MINOR 1 /**< Minor version of this header. */
#define SVMX_VERSION_PATCH 0 /**< Patch level of this header. */

/** The version of the library in use, such as "0.1.0". */
const char *svmx_version(void);

/** The outcome of a call. */
typedef enum svmx_status {
    SVMX_OK = 0,                  /**< Success. */
    SVMX_ERROR_INVALID = 1,       /**< An argument, option or variable is wrong. */
    SVMX_ERROR_NO_DEVICE = 2,     /**< There is no OpenCL platform, or no matching device. */
    SVMX_ERROR_UNSUPPORTED = 3,   /**< The devices or the strategy cannot do this. */
    SVMX_ERROR_HOST_MEMORY = 4,   /**< The host is out of memory or threads. */
    SVMX_ERROR_DEVICE_MEMORY = 5, /**< It does not fit a device's memory, limit or budget. */
    SVMX_ERROR_BUSY = 6,          /**< The range clashes with an open map or lease, or another owner. */
    SVMX_ERROR_BUILD = 7,         /**< Source did not build. The message holds the log. */
    SVMX_ERROR_DEVICE = 8,        /**< An OpenCL call or command failed. */
    SVMX_ERROR_CONFLICT = 9,      /**< Two devices changed one element under ::SVMX_STORE. */
    SVMX_ERROR_OVERFLOW = 10,     /**< An append list or the outbox of sharded updates was too small. */
    SVMX_ERROR_FILE = 11,         /**< A file could not be opened, read, written or given space. */
    SVMX_ERROR_CANCELLED = 12,    /**< A progress callback asked to stop. */
    SVMX_ERROR_CHECK = 13         /**< Checking mode found a broken promise. */
} svmx_status;

/** The cause of this thread's latest failure. Good until its next svmx call; never NULL. */
const char *svmx_error_message(void);

/** The name of a status, such as "SVMX_ERROR_BUSY". */
const char *svmx_status_name(svmx_status status);

/**
 * @}
 * @defgroup svmx_contexts Contexts
 * @{
 */

/** The devices that share memory. */
typedef struct svmx_context svmx_context;

#define SVMX_MAX_DEVICES 31          /**< The most logical devices in a context. */
#define SVMX_ALL_DEVICES 0xffffffffu /**< In place of a device index: every device. */
#define SVMX_HOST 0xfffffffeu        /**< Likewise, to prefetch or gather: the host. */

/** How buffers are stored and kept coherent. */
typedef enum svmx_strategy {
    SVMX_STRATEGY_DEFAULT = 0, /**< What the variable `SVMX_STRATEGY` says, else auto. */
    SVMX_STRATEGY_AUTO = 1,    /**< The first that is right and keeps a discrete GPU's data on the card. */
    SVMX_STRATEGY_FINE = 2,    /**< One fine-grained SVM allocation with atomics, used in place. */
    SVMX_STRATEGY_COARSE = 3,  /**< Replicas in coarse-grained SVM. */
    SVMX_STRATEGY_COPY = 4     /**< Replicas in `cl_mem` objects, with OpenCL 1.2 calls only. */
} svmx_strategy;

/** How devices are grouped into `cl_context`s. */
typedef enum svmx_contexts {
    SVMX_CONTEXTS_DEFAULT = 0, /**< What the variable `SVMX_CONTEXTS` says, else auto. */
    SVMX_CONTEXTS_AUTO = 1,    /**< Shared, unless that wastes memory or runs one card at a time. */
    SVMX_CONTEXTS_SHARED = 2,  /**< One for each platform. */
    SVMX_CONTEXTS_SEPARATE = 3 /**< One for each logical device, so that all exchange crosses the host. */
} svmx_contexts;

/**
 * An option that is on or off. Its variable takes `1`, `on`, `true` or `yes`, or their opposites. In C,
 * `true` is ::SVMX_ON, but `false` is the default, which leaves it to the variable.
 */
typedef enum svmx_switch {
    SVMX_SWITCH_DEFAULT = 0, /**< What the variable says, else off. */
    SVMX_ON = 1,             /**< On. */
    SVMX_OFF = 2             /**< Off. */
} svmx_switch;

/** Options of a context. Each has an environment variable, and an option that is set wins. */
typedef struct svmx_options {
    size_t size;            /**< `sizeof(svmx_options)`. */
    svmx_strategy strategy; /**< `SVMX_STRATEGY`. Forcing one that the devices lack is an error. */
    svmx_contexts contexts; /**< `SVMX_CONTEXTS`. */
    /** `SVMX_DEVICES`: "gpu", "cpu", "all", or a list of platform.device such as "0.0,0.1"; with one
     * platform, "0,1" will do. A device named twice gives two logical devices. Default: the discrete GPUs,
     * else the integrated ones, else the accelerators, else the CPU devices; each card once, and none that
     * cannot run svmx. */
    const char *devices;
    /** `SVMX_DEVICE_MEMORY`, such as `512M`, `1.5G` or `50%`: the most bytes that svmx holds on one logical
     * device. Default: 80% of the device's memory, divided among the logical devices that share it. */
    size_t device_memory;
    /** `SVMX_PINNED_MEMORY`, a size or a share: the most host memory that svmx pins. Default: a quarter of
     * RAM. */
    size_t pinned_memory;
    /** `SVMX_TRACE`: a file for a timeline, in Chrome's trace format. In the variable, `0` or `off` is none,
     * and `1` or `on` is refused. */
    const char *trace;
    /** `SVMX_CHECK`: find kernels and host code that break their promises. Slow. A finding that no call is
     * left to return is printed when the context is released. A launch that there is no memory to check runs
     * unchecked, and says so on stderr. */
    svmx_switch check;
    svmx_switch stats;  /**< `SVMX_STATS`: print each buffer's and device's traffic to stderr at release. */
    svmx_switch timing; /**< `SVMX_TIMING`: fill in the `_ns` members of ::svmx_counters. */
    int reserved;       /**< Zero. */
} svmx_options;

/**
 * Opens the devices. `options` may be NULL. Devices of PoCL-Remote up to 7.2 give ::SVMX_ERROR_DEVICE unless
 * the program runs under `SCHED_FIFO`, since that driver otherwise corrupts memory.
 */
svmx_status svmx_context_create(const svmx_options *options, svmx_context **context);

/**
 * Waits for all work, frees the buffers that remain and closes the devices. Programs, kernels, merges and
 * events may be released before or after, but not used after. NULL is ignored.
 *
 * It writes files and registered memory back. It prints to stderr what it could not write, and any conflict
 * or overflow that no call has returned. A normal exit does the same for a context that was not released, but
 * leaves registered memory alone.
 */
void svmx_context_release(svmx_context *context);

/** The number of logical devices. Their indices start at 0. */
unsigned svmx_device_count(const svmx_context *context);

/**
 * Waits for all work queued so far, merges open updates into every device that holds their range, and
 * reports the first failure since the last sync, or else one conflict or overflow. Open maps stay open.
 */
svmx_status svmx_sync(svmx_context *context);

/**
 * @}
 * @defgroup svmx_buffers Buffers
 * @{
 */

/** Flags for svmx_alloc(), svmx_register() and svmx_open(). With 0, a buffer is read and written. */
enum svmx_buffer_flags {
    /** svmx_alloc(): the buffer may hold pointers into itself and other such buffers. Needs fine or coarse,
     * and one `cl_context`. A launch that names one reaches all of them: as a read if it only reads the ones
     * it names, else as a write. Under coarse, devices that write run one at a time. */
    SVMX_ALLOC_POINTERS = 1,
    SVMX_ALLOC_REPLICAS = 2, /**< svmx_alloc(): give each device its own replica, even under fine. */
    SVMX_READ_ONLY = 4,      /**< svmx_register(), svmx_open(): refuse every access but reading. */
    SVMX_CREATE = 8,         /**< svmx_open(): create the file if it is missing, and extend it if short. */
    SVMX_TRUNCATE = 16       /**< svmx_open(): discard the file's contents, and give it the new size. */
};

/** What the host does with a mapped range. These are not bits: to read and write, use ::SVMX_WRITE alone. */
typedef enum svmx_access {
    SVMX_READ = 1,     /**< Only reads. */
    SVMX_WRITE = 2,    /**< Reads and writes, alone. What is not written is kept. */
    SVMX_OVERWRITE = 3 /**< Writes every byte, so the old contents need not travel. */
} svmx_access;

/**
 * Allocates zeroed memory, aligned to at least 128 bytes. It may be larger than any device, and costs nothing
 * until it is touched. Values that the host writes before any other call uses the buffer count as its
 * contents; after that, touch it only inside a map. Returns NULL on failure. `status` may be NULL.
 */
void *svmx_alloc(svmx_context *context, size_t size, unsigned flags, svmx_status *status);

/**
 * Makes a buffer of memory that you own, without copying it. Touch it only inside a map until svmx_free(),
 * which brings its latest contents back and waits for them. The memory must be mapped, and a write to a
 * part that is read-only is refused. A use of bytes that another context holds gives ::SVMX_ERROR_BUSY,
 * unless both only read.
 */
svmx_status svmx_register(svmx_context *context, void *pointer, size_t size, unsigned flags);

/**
 * Makes a buffer of the first `size` bytes of a file, or of all of it if `size` is 0. Blocks are reserved
 * before a range becomes writable, so a full disk is an error. Changes reach the file by svmx_free() or a
 * normal exit, and are durable after svmx_flush(). A use of bytes that another buffer of the file holds, in
 * any process, gives ::SVMX_ERROR_BUSY, unless both only read. Returns NULL on failure. `status` may be NULL.
 */
void *svmx_open(svmx_context *context, const char *path, size_t size, unsigned flags, svmx_status *status);

/**
 * Brings a range of a file's buffer back from the devices, and waits until it is durable. Other owners may
 * then read the range; and write it too, if no device has a copy and no map is open.
 */
svmx_status svmx_flush(svmx_context *context, const void *pointer, size_t size);

/**
 * Frees a buffer, given its first byte. Work may be in flight. NULL is ignored. After ::SVMX_ERROR_CONFLICT
 * or ::SVMX_ERROR_OVERFLOW the buffer has been freed, and so it has if a failed command had lost its data. If
 * a write-back fails, the buffer stays, with its data, and the call may be made again.
 */
svmx_status svmx_free(svmx_context *context, void *pointer);

/** Names the buffer that holds `pointer`, for messages, the timeline and statistics. The name is copied. */
svmx_status svmx_set_name(svmx_context *context, const void *pointer, const char *name);

/**
 * Lets the host touch a range until svmx_unmap(), after waiting for what it needs. Only read maps may
 * overlap; those at one pointer stay open until the last unmap. A launch, map or free that clashes with an
 * open map is refused. After any error, ::SVMX_ERROR_CONFLICT included, the map is not open.
 */
svmx_status svmx_map(svmx_context *context, const void *pointer, size_t size, svmx_access access);

/** Closes a map, given the pointer that opened it. If the host is out of memory, the map stays open. */
svmx_status svmx_unmap(svmx_context *context, const void *pointer);

/**
 * Waits for the work queued so far on a range, and reports its failure, or a conflict or overflow that has
 * been found in it. Moves no data.
 */
svmx_status svmx_wait(svmx_context *context, const void *pointer, size_t size);

/** Starts to bring a range to a device, ::SVMX_ALL_DEVICES or ::SVMX_HOST, and returns. */
svmx_status svmx_prefetch(svmx_context *context, const void *pointer, size_t size, unsigned device);

/**
 * Says that a device, or ::SVMX_ALL_DEVICES, is done with a range. Starts to write back what only it holds,
 * and frees that memory for other ranges.
 */
svmx_status svmx_evict(svmx_context *context, const void *pointer, size_t size, unsigned device);

/**
 * Queues a fill with a repeated pattern; `size` is whole patterns. A pattern of 1, 2, 4 or 8 bytes moves
 * nothing over the bus, and a range so filled is updated without a twin.
 */
svmx_status svmx_fill(svmx_context *context, void *pointer, size_t size, const void *pattern,
                      size_t pattern_size);

/**
 * Copies between two ranges that do not overlap. Each is part of a buffer, or ordinary host memory of any
 * alignment. A copy between buffers is queued, and runs where the source is; any other is done on return.
 * A copy to ordinary memory that returns a conflict or an overflow has been made.
 */
svmx_status svmx_copy(svmx_context *context, void *to, const void *from, size_t size);

/** svmx_copy() for `rows` rows of `width` bytes. A pitch is the distance between rows, in bytes. */
svmx_status svmx_copy_2d(svmx_context *context, void *to, size_t to_pitch, const void *from,
                         size_t from_pitch, size_t width, size_t rows);

/**
 * @}
 * @defgroup svmx_programs Programs and kernels
 * @{
 */

/** OpenCL C, built for every device. */
typedef struct svmx_program svmx_program;

/** One kernel of a program, for every device. */
typedef struct svmx_kernel svmx_kernel;

/** Builds source, after svmx's prelude, for all devices. `options` are `clBuildProgram`'s, or NULL. */
svmx_status svmx_program_build(svmx_context *context, const char *source, const char *options,
                               svmx_program **program);

/** svmx_program_build() with one string of options, or NULL, for each device. */
svmx_status svmx_program_build_each(svmx_context *context, const char *source, const char *const *options,
                                    svmx_program **program);

/** Loads one binary for each device. Its kernels cannot be launched on ::SVMX_ALL_DEVICES. */
svmx_status svmx_program_load(svmx_context *context, const void *const *binaries, const size_t *sizes,
                              svmx_program **program);

/** Releases a program. Its kernels stay good. NULL is ignored. */
void svmx_program_release(svmx_program *program);

/** Gives what the compiler said of a program on a device, with the source's own line numbers, or "". The
 * program owns the text. */
svmx_status svmx_program_get_log(svmx_program *program, unsigned device, const char **log);

/** Finds a kernel by name. */
svmx_status svmx_kernel_create(svmx_program *program, const char *name, svmx_kernel **kernel);

/** Releases a kernel. Launches may be in flight. NULL is ignored. */
void svmx_kernel_release(svmx_kernel *kernel);

/** Sets the local size that a device uses for grids that give none. NULL leaves it to the driver again. */
svmx_status svmx_kernel_set_local(svmx_kernel *kernel, unsigned device, const size_t local[3]);

/** A kernel's limits on one device. */
typedef struct svmx_kernel_info {
    size_t max_group_size;    /**< The most work-items in a group. */
    size_t group_multiple;    /**< The multiple that runs best. */
    size_t required_local[3]; /**< Its `reqd_work_group_size`, or zeros. */
    size_t local_memory;      /**< Bytes of local memory that the kernel itself declares. */
} svmx_kernel_info;

/** Gives a kernel's limits on one device. */
svmx_status svmx_kernel_get_info(const svmx_kernel *kernel, unsigned device, svmx_kernel_info *info,
                                 size_t info_size);

/**
 * @}
 * @defgroup svmx_arguments Kernel arguments
 * Each argument says what the kernel does with it. The kernel's pointer is `pointer`, good for `size` bytes.
 * An empty range passes a null pointer. These calls only describe arguments, and return the description: none
 * moves data, or changes the argument that it is given. The launch checks them. It refuses any that these
 * calls did not make, and any that the kernel's source disproves.
 * @{
 */

/** How the changes of several devices to one element combine. */
typedef enum svmx_op {
    SVMX_ADD = 1,      /**< Sum. Exact for integers, which wrap; floats are summed in device order. */
    SVMX_XOR = 2,      /**< Bitwise exclusive or. Integers only. */
    SVMX_AND = 3,      /**< Bitwise and. Integers only. */
    SVMX_OR = 4,       /**< Bitwise or. Integers only. */
    SVMX_MIN = 5,      /**< Least. Floats ignore NaN, and put -0.0 below +0.0. */
    SVMX_MAX = 6,      /**< Greatest. Floats ignore NaN, and put -0.0 below +0.0. */
    SVMX_STORE = 7,    /**< Plain stores, with the promise that no two devices change one element. */
    SVMX_STORE_ANY = 8 /**< Plain stores; one whole element wins, with replicas the lowest device's. */
} svmx_op;

/** The elements of an update. */
typedef enum svmx_type {
    SVMX_U8 = 1,  /**< `uchar` */
    SVMX_I8 = 2,  /**< `char` */
    SVMX_U16 = 3, /**< `ushort` */
    SVMX_I16 = 4, /**< `short` */
    SVMX_U32 = 5, /**< `uint` */
    SVMX_I32 = 6, /**< `int` */
    SVMX_U64 = 7, /**< `ulong` */
    SVMX_I64 = 8, /**< `long` */
    SVMX_F32 = 9, /**< `float` */
    SVMX_F64 = 10 /**< `double` */
} svmx_type;

/** A kernel argument. Make it with the calls of this group; its members are private. */
typedef struct svmx_arg {
    /** @cond */
    size_t seal;
    uint32_t head[2];
    size_t rest[8];
    /** @endcond */
} svmx_arg;

/**
 * A range of which svmx works out, by reading the kernel, what is done to which bytes. The result is that of
 * one device: what cannot be proved is held whole, and written by one device at a time. svmx_explain() says
 * what was decided.
 */
SVMX_PP_USE_RESULT svmx_arg svmx_auto(void *pointer, size_t size);

/**
 * svmx_auto() for a launch on one device, with the promise that it need not see other devices' launches with
 * the same `round`. Their atomics and scattered stores then run side by side and merge, as a split launch's
 * do. A launch with any other number sees them all.
 */
SVMX_PP_USE_RESULT svmx_arg svmx_auto_in_round(void *pointer, size_t size, uint32_t round);

/**
 * svmx_read() if the kernel is proved only to read the range, and else svmx_write(). Nothing is worked out or
 * verified at the launch, so it is the quickest way for a range that one device keeps.
 */
SVMX_PP_USE_RESULT svmx_arg svmx_auto_whole(void *pointer, size_t size);

/** Only read, through a `global` or `constant` pointer. Readers run at the same time on all devices. */
SVMX_PP_USE_RESULT svmx_arg svmx_read(const void *pointer, size_t size);

/** Read and written, alone. What is not written is kept. */
SVMX_PP_USE_RESULT svmx_arg svmx_write(void *pointer, size_t size);

/** Every byte is written, so the old contents need not travel. */
SVMX_PP_USE_RESULT svmx_arg svmx_overwrite(void *pointer, size_t size);

/**
 * Updated with atomics, at the same time as other devices' updates with this op and type. The range is whole,
 * aligned elements. The kernel reads the values at the epoch's start, its own device's changes, and perhaps
 * other devices'; the same goes for what its atomics return. If svmx finds that they hand out tickets or
 * claim slots, devices take turns on the range.
 */
SVMX_PP_USE_RESULT svmx_arg svmx_update(void *pointer, size_t size, svmx_op op, svmx_type type);

/**
 * svmx_update() for a parameter declared with the prelude's `SVMX_TRACKED`. The kernel records where it
 * writes, so the merge costs time in proportion to the updates, not the range.
 */
SVMX_PP_USE_RESULT svmx_arg svmx_tracked(void *pointer, size_t size, svmx_op op, svmx_type type);

/**
 * ::SVMX_STORE or ::SVMX_STORE_ANY of elements of any size, so that a struct never mixes two devices' fields.
 * Uses replicas under every strategy.
 */
SVMX_PP_USE_RESULT svmx_arg svmx_update_wide(void *pointer, size_t size, svmx_op op, size_t element_size);

/** Your own way to combine elements. */
typedef struct svmx_merge svmx_merge;

/**
 * Builds a merge from OpenCL C that defines a type `element`, of `element_size` bytes, and a function
 * `element merge(element sum, element next, element start)`. An element that one device alone changed takes
 * that device's bits. Where several did, `sum` starts as the lowest device's value, and `merge` adds each
 * other device's value `next`, in device order. `start` is the value at the epoch's start.
 */
svmx_status svmx_merge_create(svmx_context *context, const char *source, size_t element_size,
                              svmx_merge **merge);

/** Releases a merge. Epochs that use it may be open. NULL is ignored. */
void svmx_merge_release(svmx_merge *merge);

/** Updated at the same time as other devices' updates with this merge. Uses replicas under every strategy. */
SVMX_PP_USE_RESULT svmx_arg svmx_update_with(void *pointer, size_t size, const svmx_merge *merge);

/**
 * An update of any kind, with the promise that its kernel need not see other devices' earlier updates, and
 * that their order does not matter. Consecutive unordered updates with one op and type share one epoch,
 * however many they are, so nothing is merged between them.
 */
SVMX_PP_USE_RESULT svmx_arg svmx_unordered(svmx_arg update);

/**
 * A list that all devices append to at once. It fills two parameters: `global T *list, global uint *count`.
 * The kernel takes a slot with `atomic_inc(count)`, and stores a record there if the slot is below the
 * capacity, `size / record_size`. It must not read the list. `count` lies in a buffer. The next other access
 * to either joins the devices' records after those already counted. If they do not fit, `*count` exceeds the
 * capacity, and the next call that hands data over or frees it returns ::SVMX_ERROR_OVERFLOW once.
 */
SVMX_PP_USE_RESULT svmx_arg svmx_append(void *list, size_t size, size_t record_size, uint32_t *count);

/**
 * svmx_append() for the list's parameter alone. The count's may be anywhere, and gets svmx_append_count()
 * or comes with an svmx_append(). Lists with one `count` share it: the kernel stores to each that has room
 * for its slot, and after the join a slot is the same record of each.
 */
SVMX_PP_USE_RESULT svmx_arg svmx_append_list(void *list, size_t size, size_t record_size, uint32_t *count);

/** The `global uint *` parameter that counts the records of one or more svmx_append_list() arguments. */
SVMX_PP_USE_RESULT svmx_arg svmx_append_count(uint32_t *count);

/**
 * Updates to a table that is spread over all devices' memories, for a parameter declared with the prelude's
 * `SVMX_SHARDED`. Each work-item sends at most `per_item` updates with `SVMX_SEND`; svmx bins them by owner
 * and applies them there. Sending more gives ::SVMX_ERROR_OVERFLOW. If the device has no room for that many
 * from every work-item, svmx makes room for fewer, and the same error says if that was too few. The launch
 * waits for the binning. `SVMX_PASS_SHARDED` hands the parameter on to a function.
 */
SVMX_PP_USE_RESULT svmx_arg svmx_sharded(void *pointer, size_t size, svmx_op op, svmx_type type,
                                         size_t per_item);

/** svmx_sharded() for a launch that sends at most `total` updates, however its work-items share them. Its
 * memory is in proportion to `total`. */
SVMX_PP_USE_RESULT svmx_arg svmx_sharded_total(void *pointer, size_t size, svmx_op op, svmx_type type,
                                               size_t total);

/**
 * A read, write, overwrite or update that may exceed the device's largest allocation, for a parameter
 * declared with the prelude's `SVMX_LARGE` and reached with `SVMX_AT`. `SVMX_PASS_LARGE` hands it on to a
 * function.
 */
SVMX_PP_USE_RESULT svmx_arg svmx_large(svmx_arg range);

/** An NDRange. */
typedef struct svmx_grid {
    unsigned dims;    /**< 1, 2 or 3. */
    size_t global[3]; /**< Work-items. A grid with none runs nothing. */
    size_t local[3];  /**< The work-group size, which divides `global`; or zeros. */
    size_t offset[3]; /**< The first global id. */
} svmx_grid;

/** Bytes of a range: `planes` of `rows` of `width`. A count of 0 means 1, and a width of 0 is no bytes. */
typedef struct svmx_box {
    size_t offset;      /**< Of the first byte, from the range's. */
    size_t width;       /**< Bytes in a row. */
    size_t rows;        /**< Rows in a plane. */
    size_t pitch;       /**< Bytes from one row's start to the next's. */
    size_t planes;      /**< Planes in the box. */
    size_t plane_pitch; /**< Bytes from one plane's start to the next's. */
} svmx_box;

/**
 * Writes up to `room` boxes that `part` of a grid touches, and returns how many there are; if that is more,
 * it is called again. `part->offset` is its first global id, and `part->global` its extent. It is called only
 * inside the launch call, on that thread, any number of times, and gives the same answer for the same part.
 */
typedef size_t (*svmx_mapper)(void *user, const svmx_grid *part, svmx_box *boxes, size_t room);

/**
 * A read, write, overwrite or update of which each part of the grid touches only the boxes that `mapper`
 * gives. Only those travel, a device holds only their span, and other bytes keep their contents. The kernel's
 * pointer is still the range's first byte. An update's boxes are whole elements, and no two devices may write
 * or overwrite the same byte.
 */
SVMX_PP_USE_RESULT svmx_arg svmx_region(svmx_arg range, svmx_mapper mapper, void *user);

/**
 * svmx_region() where index `i` of the grid's last dimension, counted from its offset, touches bytes
 * `[i * stride, (i + 1) * stride)`, as far as the range has them. A launch on one device may bring all of a
 * read.
 */
SVMX_PP_USE_RESULT svmx_arg svmx_sliced(svmx_arg range, size_t stride);

/** svmx_sliced() for a read or an update that also reaches `before` and `after` bytes around its slice. */
SVMX_PP_USE_RESULT svmx_arg svmx_halo(svmx_arg range, size_t stride, size_t before, size_t after);

/**
 * A read of which the kernel touches only the elements that another argument lists, as in `x[col[j]]`.
 * `read` comes straight from svmx_read(), and is whole elements. `indices` is that argument's place in the
 * launch's array. It is a read of integers of 32 or 64 bits, and a device gets the elements that its own part
 * of that names. svmx keeps the list until the indices change, and waits for them if they have. An index
 * outside the range is refused.
 */
SVMX_PP_USE_RESULT svmx_arg svmx_indexed(svmx_arg read, size_t element_size, size_t indices,
                                         svmx_type index_type);

/**
 * Queues a copy of rows of a table to `to`, in the order of `count` indices. All three lie in buffers. The
 * first gather spreads a table that is only on the host over the devices; from then on, only the rows that
 * are named travel. They arrive on `device`, which may be ::SVMX_HOST; with ::SVMX_ALL_DEVICES, each device
 * gets an equal run of them. `index_type` is an integer type of 32 or 64 bits. The table is whole rows, and
 * `to` overlaps neither it nor the indices. The call waits for the indices, and refuses one outside the
 * table.
 */
svmx_status svmx_gather(svmx_context *context, unsigned device, void *to, const void *table,
                        size_t table_size, size_t row_size, const void *indices, svmx_type index_type,
                        size_t count);

/** The shape of an image. */
typedef struct svmx_image_format {
    uint32_t channel_order; /**< Such as `CL_R`. */
    uint32_t channel_type;  /**< Such as `CL_FLOAT`. */
    size_t width;           /**< In pixels. */
    size_t height;          /**< 0 for `image1d_t`. */
    size_t depth;           /**< 0 unless `image3d_t`. */
} svmx_image_format;

/**
 * An image of tightly packed pixels. Each device keeps it, and refreshes it if the range changed. For a
 * `write_only` or `read_write` parameter the range is written, and pixels that the kernel does not write are
 * kept; in a split launch or a stream, the devices' pixels merge as under ::SVMX_STORE_ANY.
 */
SVMX_PP_USE_RESULT svmx_arg svmx_image(const void *pointer, size_t size, const svmx_image_format *format);

/** Passed by value. The launch copies the bytes. */
SVMX_PP_USE_RESULT svmx_arg svmx_value(const void *value, size_t size);

/** Local memory. */
SVMX_PP_USE_RESULT svmx_arg svmx_local(size_t size);

/** A null pointer. */
SVMX_PP_USE_RESULT svmx_arg svmx_null(void);

/** Global memory that is private to the launch on each device. It starts undefined, and never travels. */
SVMX_PP_USE_RESULT svmx_arg svmx_scratch(size_t size);

/** `each[d]` on device `d`. */
SVMX_PP_USE_RESULT svmx_arg svmx_per_device(const svmx_arg *each);

/** For svmx_stream(): a `ulong`, the index in the grid's last dimension at which the strip starts. */
SVMX_PP_USE_RESULT svmx_arg svmx_strip_start(void);

/**
 * @}
 * @defgroup svmx_launches Launches and events
 * @{
 */

/** The completion of a launch. */
typedef struct svmx_event svmx_event;

/**
 * Queues a kernel on a device, or splits it among ::SVMX_ALL_DEVICES. It returns without waiting for devices,
 * unless memory must be freed first or the program is far ahead of them. `event` may be NULL.
 *
 * If the command fails later, the ranges that it could have written, and all that is computed from them,
 * report the error until they are overwritten or freed.
 */
svmx_status svmx_launch(svmx_kernel *kernel, unsigned device, const svmx_grid *grid, const svmx_arg *args,
                        size_t count, svmx_event **event);

/** svmx_launch() whose event need not have times. On a GPU, taking them slows a short launch. */
svmx_status svmx_launch_untimed(svmx_kernel *kernel, unsigned device, const svmx_grid *grid,
                                const svmx_arg *args, size_t count, svmx_event **event);

/** Told that `done` of `total` indices are finished. Returns non-zero to cancel. */
typedef int (*svmx_progress)(void *user, size_t done, size_t total);

/** A dimension of a grid. */
typedef enum svmx_dimension {
    SVMX_DIMENSION_DEFAULT = 0, /**< The last. */
    SVMX_DIMENSION_X = 1,       /**< That of `get_global_id(0)`. */
    SVMX_DIMENSION_Y = 2,       /**< That of `get_global_id(1)`. */
    SVMX_DIMENSION_Z = 3        /**< That of `get_global_id(2)`. */
} svmx_dimension;

/** How a grid is shared out. Its indices are those of `dimension`, counted from the grid's offset. */
typedef struct svmx_schedule {
    size_t size;           /**< `sizeof(svmx_schedule)`. If it is 0, the members after `user` are not read. */
    const double *weights; /**< A share for each device, which may be 0. NULL follows measured speed. */
    size_t chunk;          /**< Indices to run at a time. 0 lets svmx choose. */
    svmx_progress progress; /**< Called on the calling thread as chunks finish, or NULL. */
    void *user;             /**< Passed to `progress`. */
    /** In place of `weights`, for a split launch: device `d` runs indices `[borders[d], borders[d + 1])`.
     * They go from 0 to the grid's size, and each moves to the nearest border of work-groups. */
    const size_t *borders;
    svmx_dimension dimension; /**< The one to divide. */
    int reserved;             /**< Zero. */
} svmx_schedule;

/**
 * svmx_launch() on ::SVMX_ALL_DEVICES, with a schedule or NULL. It divides one dimension along work-group
 * borders, and the kernel's work-item functions describe the whole grid. Written ranges must be automatic,
 * have a region or slices, or be per device. A share that does not fit its device runs in turns. With a
 * progress callback, it returns when the work is done or cancelled.
 */
svmx_status svmx_launch_split(svmx_kernel *kernel, const svmx_grid *grid, const svmx_arg *args, size_t count,
                              const svmx_schedule *schedule, svmx_event **event);

/**
 * Runs a kernel over ranges of any size, in strips of the grid's last dimension, on all devices. Upload,
 * kernel and download overlap. Each strip is a grid of its own, from 0, and a sliced argument points at the
 * strip's first byte (with a halo, the halo's first byte inside the range). With any svmx_region() or
 * svmx_auto(), or another dimension, ids and pointers are instead those of the whole grid, and the strip
 * start is 0. Returns when all is done, or when the strips under way at a cancel are. `schedule` may be NULL.
 */
svmx_status svmx_stream(svmx_kernel *kernel, const svmx_grid *grid, const svmx_arg *args, size_t count,
                        const svmx_schedule *schedule);

/**
 * Says how svmx would run a launch on `device`, or on ::SVMX_ALL_DEVICES with `schedule`, and why: each
 * range's access, the source line behind it, and the bytes that each device touches. It runs nothing, and
 * refuses the arguments that the launch would. `*text` is lines for people to read; free it with `free`.
 */
svmx_status svmx_explain(svmx_kernel *kernel, unsigned device, const svmx_grid *grid, const svmx_arg *args,
                         size_t count, const svmx_schedule *schedule, char **text);

/** What svmx_prove() can show. */
typedef enum svmx_property {
    SVMX_CAN_SPLIT = 1,       /**< Parts of the grid can run side by side, and none is seen to race. */
    SVMX_NO_UNDERRUN = 2,     /**< No access precedes an svmx_auto() that starts inside its buffer. */
    SVMX_NO_ADDRESSES = 3,    /**< The kernel neither follows pointers from memory, nor keeps its own. */
    SVMX_NO_SIDE_EFFECTS = 4, /**< It neither prints, nor uses program-scope variables. */
    SVMX_ONLY_GLOBAL_IDS = 5  /**< It cannot tell a run of its work-groups, given an offset, from the grid. */
} svmx_property;

/**
 * ::SVMX_OK if svmx can prove a property of a launch, on every device. Else ::SVMX_ERROR_UNSUPPORTED, and the
 * message is what prevents it, with its source line where there is one. It runs nothing. Only the first two
 * properties need `grid` and `args`, and refuse the ones that the launch would.
 */
svmx_status svmx_prove(svmx_kernel *kernel, svmx_property property, const svmx_grid *grid,
                       const svmx_arg *args, size_t count);

/** Waits for a launch, and reports its failure. */
svmx_status svmx_event_wait(svmx_event *event);

/** Sets `*done` to whether a launch has ended, without waiting, and reports its failure if it has. */
svmx_status svmx_event_query(svmx_event *event, int *done);

/** Waits for a launch, and gives when its kernels started and ended, in nanoseconds of `CLOCK_MONOTONIC`. */
svmx_status svmx_event_times(svmx_event *event, uint64_t *start, uint64_t *end);

/** Releases an event. NULL is ignored. */
void svmx_event_release(svmx_event *event);

/**
 * @}
 * @defgroup svmx_interop Your own OpenCL code
 * The types here are OpenCL's own: `struct _cl_mem *` is `cl_mem`, and so on.
 * @{
 */

/** @cond */
struct _cl_platform_id;
struct _cl_device_id;
struct _cl_context;
struct _cl_command_queue;
struct _cl_program;
struct _cl_kernel;
struct _cl_mem;
struct _cl_sampler;
struct _cl_event;
/** @endcond */

/**
 * Makes a context with a logical device for each of your in-order queues, which it retains and launches on.
 * The options `devices` and `contexts` do not apply. Event times need queues with profiling on.
 */
svmx_status svmx_context_from_queues(struct _cl_command_queue *const *queues, unsigned count,
                                     const svmx_options *options, svmx_context **context);

/** The OpenCL objects behind a logical device. They belong to the context. */
typedef struct svmx_opencl {
    struct _cl_platform_id *platform; /**< Its platform. */
    struct _cl_device_id *device;     /**< The device. */
    struct _cl_context *context;      /**< Its context. */
    struct _cl_command_queue *queue;  /**< The in-order queue that runs its kernels. */
} svmx_opencl;

/** Gives the OpenCL objects behind a logical device. Once svmx has given out a queue, it enqueues each
 * command before its call returns, which is slower; an `objects_size` that ends before `queue` avoids that.
 */
svmx_status svmx_device_get_opencl(const svmx_context *context, unsigned device, svmx_opencl *objects,
                                   size_t objects_size);

/** Gives a program's `cl_program` for a device. The program owns it, and devices may share one. */
svmx_status svmx_program_get_opencl(const svmx_program *program, unsigned device,
                                    struct _cl_program **object);

/**
 * Makes a kernel of your own `cl_kernel`s, one for each device, from that device's `cl_context`. Their
 * arguments are left alone. It cannot be launched on ::SVMX_ALL_DEVICES.
 */
svmx_status svmx_kernel_from_opencl(svmx_context *context, struct _cl_kernel *const *kernels,
                                    svmx_kernel **kernel);

/** Your own buffer or image, from the device's `cl_context`. svmx retains it, but keeps no order for it. */
SVMX_PP_USE_RESULT svmx_arg svmx_cl_mem(struct _cl_mem *memory);

/** Your own sampler, from the device's `cl_context`. */
SVMX_PP_USE_RESULT svmx_arg svmx_cl_sampler(struct _cl_sampler *sampler);

/** A range on loan to your own OpenCL commands. Its objects belong to svmx until svmx_release(). */
typedef struct svmx_lease {
    struct _cl_mem *memory;  /**< Holds the range, from `offset`. */
    size_t offset;           /**< In bytes. */
    void *svm;               /**< The range's SVM address, or NULL if it is not in SVM. */
    struct _cl_event *ready; /**< Commands on queues other than the device's must wait for this. */
} svmx_lease;

/**
 * Lends a range on a device. `range` comes from svmx_read(), svmx_write(), svmx_overwrite() or an update
 * call, and is neither large nor limited to a region or slices. It waits for transfers and for other devices,
 * but not for the device's own queue. While the lease is open, what would have to wait for it is refused.
 * After any error,
 * ::SVMX_ERROR_CONFLICT included, the lease is not open.
 */
svmx_status svmx_acquire(svmx_context *context, unsigned device, svmx_arg range, svmx_lease **lease);

/**
 * Ends a lease, without waiting. Later accesses follow all that is now in the device's queue, and `events`.
 * If one of those events fails, so does the range. If this call fails, the lease stays open.
 */
svmx_status svmx_release(svmx_context *context, svmx_lease *lease, struct _cl_event *const *events,
                         size_t count);

/**
 * @}
 * @defgroup svmx_info Information and counters
 * Strings in these structs belong to the context.
 * @{
 */

/** What a context chose. */
typedef struct svmx_context_info {
    /** Fine, coarse or copy. Under auto, buffers without pointers use copy if they are above `largest_svm`,
     * or, under coarse, if 1,024 buffers exist already. */
    svmx_strategy strategy;
    svmx_contexts contexts; /**< Shared or separate. */
    const char *reason;     /**< Why, in a few sentences. */
    size_t largest_buffer;  /**< The most that svmx_alloc() can give. */
    /** Above this size auto uses copy for a buffer without pointers. 0 under copy, and where auto does so for
     * all of them because the driver's SVM costs more. */
    size_t largest_svm;
    size_t pinned_budget; /**< The most host memory that svmx pins. */
    /** A line for each device that the default left out, with the reason. Empty if devices were named. */
    const char *left_out;
    const char *analyzer;    /**< The path of `svmx-analyze`, which reads kernels. Empty if there is none. */
    const char *no_analyzer; /**< Why there is none. Empty if there is one. */
} svmx_context_info;

/** Gives what a context chose. */
svmx_status svmx_context_get_info(const svmx_context *context, svmx_context_info *info, size_t info_size);

/** "auto", "fine", "coarse" or "copy". */
const char *svmx_strategy_name(svmx_strategy strategy);

/** How much shared virtual memory a device has. Each level includes those before it. */
typedef enum svmx_svm_level {
    SVMX_SVM_NONE = 0,   /**< None. */
    SVMX_SVM_COARSE = 1, /**< Coarse-grained buffers. */
    SVMX_SVM_FINE = 2,   /**< Fine-grained buffers, without atomics. */
    SVMX_SVM_ATOMICS = 3 /**< Fine-grained buffers with atomics. */
} svmx_svm_level;

/** A logical device. */
typedef struct svmx_device_info {
    const char *name;          /**< The device's name. */
    const char *platform;      /**< Its platform's name. */
    const char *version;       /**< Its OpenCL version. */
    const char *driver;        /**< Its driver's version. */
    const char *type;          /**< "gpu", "accelerator" or "cpu". */
    const char *cpus;          /**< The host CPUs near it, as a list like "0-7"; NULL if unknown. */
    unsigned platform_index;   /**< Its platform's number, as `SVMX_DEVICES` counts. */
    unsigned device_index;     /**< Its number on that platform. */
    int numa_node;             /**< The NUMA node that it hangs from, or -1 if unknown. */
    svmx_svm_level svm;        /**< Its SVM level. */
    int host_memory;           /**< Whether its memory is the host's. */
    int images;                /**< Whether it has images. */
    size_t memory;             /**< Its global memory, in bytes. */
    size_t largest_allocation; /**< The most that one argument can name, short of svmx_large(). */
    size_t budget;             /**< The most that svmx holds on it. */
    size_t held;               /**< What svmx holds on it now: replicas, twins, images and scratch. */
    size_t peak;               /**< The most that svmx has held on it. */
} svmx_device_info;

/** Describes a logical device. */
svmx_status svmx_device_get_info(svmx_context *context, unsigned device, svmx_device_info *info,
                                 size_t info_size);

/** ::SVMX_OK, which is 0, if a device, or ::SVMX_ALL_DEVICES, can update with this op and type; else the
 * reason. */
svmx_status svmx_device_supports(const svmx_context *context, unsigned device, svmx_op op, svmx_type type);

/**
 * Totals of finished work. Data that goes from one device to another through the host counts both ways. A
 * small merge does not count its changes if it is one kernel, or if only one device updated the range.
 */
typedef struct svmx_counters {
    uint64_t bytes_to_device;       /**< From host memory to a device. */
    uint64_t bytes_to_host;         /**< From a device to host memory. */
    uint64_t bytes_between_devices; /**< Straight from one logical device to another. */
    uint64_t bytes_within_device;   /**< Copied inside one device, as for a twin. These cross no bus. */
    uint64_t launches;              /**< Kernels run for the program. */
    uint64_t merges;                /**< Ranges merged. */
    uint64_t changed_elements;      /**< Elements that merges counted as changed, once for each device. */
    uint64_t evictions;             /**< Replicas given up. */
    uint64_t kernel_ns;             /**< With `timing`: time in the program's kernels, summed over devices. */
    uint64_t diff_ns;               /**< With `timing`: time spent twinning, finding and packing changes. */
    uint64_t transfer_ns;           /**< With `timing`: time in transfers. */
    uint64_t apply_ns;              /**< With `timing`: time spent applying changes. */
    uint64_t device_bytes;          /**< Now: memory held on all devices. */
    uint64_t pinned_bytes;          /**< Now: pinned host memory, also a driver's for SVM. 0 for a buffer. */
    uint64_t live_events;           /**< Now: commands that svmx remembers. 0 for a buffer. */
    uint64_t directory_entries;     /**< Now: ranges that the directory tells apart. */
    uint64_t commands;              /**< Kernels, transfers and fills that devices ran, svmx's own too. */
} svmx_counters;

/** Gives a context's counters. */
svmx_status svmx_context_get_counters(svmx_context *context, svmx_counters *counters, size_t counters_size);

/** Gives the counters of the buffer that holds `pointer`. */
svmx_status svmx_buffer_get_counters(svmx_context *context, const void *pointer, svmx_counters *counters,
                                     size_t counters_size);

/** A buffer. */
typedef struct svmx_buffer_info {
    void *base;             /**< Its first byte. */
    size_t size;            /**< In bytes. */
    const char *name;       /**< Its name, good until it is renamed or freed. */
    svmx_strategy strategy; /**< How it is stored. */
    unsigned flags;         /**< The flags that made it. */
} svmx_buffer_info;

/** Describes the buffer that holds `pointer`. */
svmx_status svmx_buffer_get_info(svmx_context *context, const void *pointer, svmx_buffer_info *info,
                                 size_t info_size);

/** @} */

#ifdef __cplusplus
}
#endif

/** @cond */
/*
 * The rest refuses a constant of the wrong kind, since C converts one enum to another in silence. It adds no
 * code, and leaves declarations, addresses and all other arguments as they are.
 *
 * Each constant is also a function-like macro, which does nothing in ordinary use. So `argument()` expands
 * just if the argument ends in a constant, and then names its kind.
 */
#if !defined SVMX_NO_CONSTANT_CHECKS && ((defined __STDC_VERSION__ && __STDC_VERSION__ >= 199901L) || \
                                         (defined __cplusplus && __cplusplus >= 201103L))

#define SVMX_ALLOC_POINTERS() , SVMX_PP_IS_FLAG
#define SVMX_ALLOC_REPLICAS() , SVMX_PP_IS_FLAG
#define SVMX_READ_ONLY() , SVMX_PP_IS_FLAG
#define SVMX_CREATE() , SVMX_PP_IS_FLAG
#define SVMX_TRUNCATE() , SVMX_PP_IS_FLAG
#define SVMX_READ() , SVMX_PP_IS_ACCESS
#define SVMX_WRITE() , SVMX_PP_IS_ACCESS
#define SVMX_OVERWRITE() , SVMX_PP_IS_ACCESS
#define SVMX_ADD() , SVMX_PP_IS_OP
#define SVMX_XOR() , SVMX_PP_IS_OP
#define SVMX_AND() , SVMX_PP_IS_OP
#define SVMX_OR() , SVMX_PP_IS_OP
#define SVMX_MIN() , SVMX_PP_IS_OP
#define SVMX_MAX() , SVMX_PP_IS_OP
#define SVMX_STORE() , SVMX_PP_IS_OP
#define SVMX_STORE_ANY() , SVMX_PP_IS_OP
#define SVMX_U8() , SVMX_PP_IS_TYPE
#define SVMX_I8() , SVMX_PP_IS_TYPE
#define SVMX_U16() , SVMX_PP_IS_TYPE
#define SVMX_I16() , SVMX_PP_IS_TYPE
#define SVMX_U32() , SVMX_PP_IS_TYPE
#define SVMX_I32() , SVMX_PP_IS_TYPE
#define SVMX_U64() , SVMX_PP_IS_TYPE
#define SVMX_I64() , SVMX_PP_IS_TYPE
#define SVMX_F32() , SVMX_PP_IS_TYPE
#define SVMX_F64() , SVMX_PP_IS_TYPE
#define SVMX_PP_PARENTHESES(...) , SVMX_PP_IS_GROUP,

#define SVMX_PP_SECOND_OF(a, b, ...) b
#define SVMX_PP_SECOND(...) SVMX_PP_SECOND_OF(__VA_ARGS__)
#define SVMX_PP_THIRD_OF(a, b, c, ...) c
#define SVMX_PP_THIRD(...) SVMX_PP_THIRD_OF(__VA_ARGS__)

/* SVMX_PP_KIND(x)(...) picks one of six outcomes. A group starts with a parenthesis, as a cast does. */
#define SVMX_PP_KIND(x) SVMX_PP_SECOND(SVMX_PP_PARENTHESES x(), SVMX_PP_IS_OTHER, ~)
#define SVMX_PP_IS_FLAG(flag, access, op, type, group, other) flag
#define SVMX_PP_IS_ACCESS(flag, access, op, type, group, other) access
#define SVMX_PP_IS_OP(flag, access, op, type, group, other) op
#define SVMX_PP_IS_TYPE(flag, access, op, type, group, other) type
#define SVMX_PP_IS_GROUP(flag, access, op, type, group, other) group
#define SVMX_PP_IS_OTHER(flag, access, op, type, group, other) other

/* What each parameter accepts. `no` is an undeclared name, which the compiler's error then shows. */
#define SVMX_PP_FLAGS(x, no) SVMX_PP_KIND(x)(x, no, no, no, SVMX_PP_NOT_OPENCL(x), x)
#define SVMX_PP_ACCESS(x, no) SVMX_PP_KIND(x)(no, SVMX_PP_NOT_BOTH(x), no, no, SVMX_PP_NOT_BOTH(x), x)
#define SVMX_PP_OP(x, no) SVMX_PP_KIND(x)(no, no, x, no, x, x)
#define SVMX_PP_TYPE(x, no) SVMX_PP_KIND(x)(no, no, no, x, x, x)
#define SVMX_PP_NUMBER(x, no) SVMX_PP_KIND(x)(no, no, no, no, x, x)

/* Read | write is SVMX_OVERWRITE, and CL_MEM_READ_WRITE, which OpenCL spells (1 << 0), is a flag of ours. */
#if defined __GNUC__ && !defined __cplusplus
struct svmx_expected_SVMX_WRITE_which_also_reads {
    char unused;
};
struct svmx_expected_0_or_svmx_buffer_flags {
    char unused;
};
#define SVMX_PP_REFUSE(x, wrong, name) \
    (__extension__ __builtin_choose_expr(__builtin_constant_p(x) ? (wrong) : 0, (struct name){0}, x))
#define SVMX_PP_NOT_BOTH(x)                                                                \
    SVMX_PP_REFUSE(x, (x) == 3 && __builtin_strchr(#x, '|') && !__builtin_strchr(#x, '?'), \
                   svmx_expected_SVMX_WRITE_which_also_reads)
#define SVMX_PP_NOT_OPENCL(x) \
    SVMX_PP_REFUSE(x, !__builtin_strncmp(#x, "(1 << ", 6), svmx_expected_0_or_svmx_buffer_flags)
#else
#define SVMX_PP_NOT_BOTH(x) x
#define SVMX_PP_NOT_OPENCL(x) x
#endif

/* Applies `rule` to exactly 4 or 5 arguments. Commas in braces or in a template make more, which are kept. */
#define SVMX_PP_END() , , SVMX_PP_APPLY
#define SVMX_PP_APPLY(rule, ...) rule(__VA_ARGS__)
#define SVMX_PP_KEEP(rule, ...) __VA_ARGS__
#define SVMX_PP_AFTER_4(a, b, c, d, next, ...) SVMX_PP_THIRD(next(), SVMX_PP_KEEP, SVMX_PP_KEEP, ~)
#define SVMX_PP_AFTER_5(a, ...) SVMX_PP_AFTER_4(__VA_ARGS__)
#define SVMX_PP_ARGUMENTS(count, rule, ...) \
    SVMX_PP_AFTER_##count(__VA_ARGS__, SVMX_PP_END, ~, ~, ~, ~, ~)(rule, __VA_ARGS__)

#define SVMX_PP_ALLOC(a, b, c, d) a, b, SVMX_PP_FLAGS(c, svmx_expected_0_or_svmx_buffer_flags), d
#define SVMX_PP_REGISTER(a, b, c, d) a, b, c, SVMX_PP_FLAGS(d, svmx_expected_0_or_svmx_buffer_flags)
#define SVMX_PP_OPEN(a, b, c, d, e) SVMX_PP_REGISTER(a, b, c, d), e
#define SVMX_PP_MAP(a, b, c, d) a, b, c, SVMX_PP_ACCESS(d, svmx_expected_an_svmx_access)
#define SVMX_PP_MOVE(a, b, c, d) a, b, c, SVMX_PP_NUMBER(d, svmx_expected_a_device)
#define SVMX_PP_UPDATE(a, b, c, d) \
    a, b, SVMX_PP_OP(c, svmx_expected_an_svmx_op), SVMX_PP_TYPE(d, svmx_expected_an_svmx_type)
#define SVMX_PP_WIDE(a, b, c, d) \
    a, b, SVMX_PP_OP(c, svmx_expected_an_svmx_op), SVMX_PP_NUMBER(d, svmx_expected_a_size)
#define SVMX_PP_SHARDED(a, b, c, d, e) SVMX_PP_UPDATE(a, b, c, d), e
#define SVMX_PP_INDEXED(a, b, c, d) \
    a, SVMX_PP_NUMBER(b, svmx_expected_a_size), c, SVMX_PP_TYPE(d, svmx_expected_an_svmx_type)

#define svmx_alloc(...) svmx_alloc(SVMX_PP_ARGUMENTS(4, SVMX_PP_ALLOC, __VA_ARGS__))
#define svmx_register(...) svmx_register(SVMX_PP_ARGUMENTS(4, SVMX_PP_REGISTER, __VA_ARGS__))
#define svmx_open(...) svmx_open(SVMX_PP_ARGUMENTS(5, SVMX_PP_OPEN, __VA_ARGS__))
#define svmx_map(...) svmx_map(SVMX_PP_ARGUMENTS(4, SVMX_PP_MAP, __VA_ARGS__))
#define svmx_prefetch(...) svmx_prefetch(SVMX_PP_ARGUMENTS(4, SVMX_PP_MOVE, __VA_ARGS__))
#define svmx_evict(...) svmx_evict(SVMX_PP_ARGUMENTS(4, SVMX_PP_MOVE, __VA_ARGS__))
#define svmx_update(...) svmx_update(SVMX_PP_ARGUMENTS(4, SVMX_PP_UPDATE, __VA_ARGS__))
#define svmx_tracked(...) svmx_tracked(SVMX_PP_ARGUMENTS(4, SVMX_PP_UPDATE, __VA_ARGS__))
#define svmx_device_supports(...) svmx_device_supports(SVMX_PP_ARGUMENTS(4, SVMX_PP_UPDATE, __VA_ARGS__))
#define svmx_update_wide(...) svmx_update_wide(SVMX_PP_ARGUMENTS(4, SVMX_PP_WIDE, __VA_ARGS__))
#define svmx_sharded(...) svmx_sharded(SVMX_PP_ARGUMENTS(5, SVMX_PP_SHARDED, __VA_ARGS__))
#define svmx_sharded_total(...) svmx_sharded_total(SVMX_PP_ARGUMENTS(5, SVMX_PP_SHARDED, __VA_ARGS__))
#define svmx_indexed(...) svmx_indexed(SVMX_PP_ARGUMENTS(4, SVMX_PP_INDEXED, __VA_ARGS__))

#endif
/** @endcond */

#endif
