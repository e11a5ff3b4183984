/* The inside of the strict layer.
 *
 * One lock guards all state. It is held across the driver's enqueues, so that the layer and the driver see
 * commands in one order, and never across a wait.
 */
#ifndef SVMX_LAYER_H
#define SVMX_LAYER_H

#include "control.h"

#include <CL/cl_layer.h>
#include <pthread.h>
#include <stdbool.h>
#include <stddef.h>

enum { MAX_DEVICES = 32, MAX_QUEUES = 256 };

/* entry.c */

extern const cl_icd_dispatch *driver;
extern layer_counts counts;

void layer_lock(void);
void layer_unlock(void);
/* Tells the test, without the lock, that this thread is about to wait for the driver. */
void layer_blocks(const char *what);
/* Zeroed memory. The layer cannot judge a program with part of its records missing, so failure is fatal. */
void *layer_alloc(size_t size);
void *layer_resize(void *block, size_t size);
enum { NOT_ANSWERED = 1 };
/* Answers a clGet*Info query. */
cl_int answer(const void *value, size_t size, size_t room, void *out, size_t *size_out);
/* Ends a call that makes an object. */
void *created(void *handle, cl_int status, cl_int *status_out);

/* settings.c */

typedef enum profile { PROFILE_1_2, PROFILE_NO_SVM, PROFILE_COARSE, PROFILE_FINE, PROFILE_NATIVE } profile;
typedef enum vendor {
    VENDOR_NATIVE,
    VENDOR_NVIDIA,
    VENDOR_AMD,
    VENDOR_INTEL,
    VENDOR_RUSTICL,
    VENDOR_OLD_RUSTICL,
    VENDOR_CLOVER,
    VENDOR_REMOTE
} vendor;

typedef struct device_settings {
    profile profile;
    vendor vendor;
    bool integrated, no_int64_atomics, no_fp64, lazy, unavailable, take_turns, frees_wait, loses_peer_copies;
    uint64_t item_ns;                        /* 0 leaves kernels their real times. */
    uint64_t peers;                          /* Its group, or 0. */
    uint64_t platform, slot, uuid;           /* 0 is the real platform, and no slot or UUID. */
    uint64_t memory, free_memory, max_alloc; /* 0 leaves it to the driver. */
} device_settings;

typedef struct layer_settings {
    device_settings devices[MAX_DEVICES];
    uint64_t delay_seed, probe_limit;
    _Atomic uint64_t spurious_builds; /* Those that are still to fail. */
    uint64_t fail[LAYER_FAULT_KINDS];
    char driver_version[32]; /* Empty leaves it to the driver. */
    bool keep_going, forgets_programs;
} layer_settings;

extern layer_settings settings;
void settings_read(void);

/* report.c */

__attribute__((format(printf, 2, 3))) void violation(layer_violation kind, const char *format, ...);
__attribute__((format(printf, 1, 2))) _Noreturn void fatal(const char *format, ...);

/* faults.c */

void faults_reset(void);
void fault_set(layer_fault kind, uint64_t nth);
void fault_set_kernel(const char *name);
/* Each counts one chance, and says whether to fail it. */
bool fault(layer_fault kind, const char *call);
bool fault_call(const char *call);
bool fault_kernel(const char *name);

/* objects.c */

typedef enum object_kind {
    KIND_CONTEXT,
    KIND_QUEUE,
    KIND_MEMORY,
    KIND_SVM,
    KIND_SAMPLER,
    KIND_PROGRAM,
    KIND_KERNEL,
    KIND_EVENT
} object_kind;

/* The start of every record. The driver's object lives as long, so that no handle ever names two records. */
typedef struct object {
    void *handle;
    size_t extent; /* The addresses that find it: an SVM allocation's size, else 1. */
    object_kind kind;
    uint64_t serial;
    const char *maker;
    unsigned refs;  /* The program's. */
    unsigned holds; /* The layer's. */
    struct object *owner;
    void (*destroy)(struct object *);
} object;

/* Makes a record of `size` bytes, with one reference and a hold on `owner`. */
void *object_new(size_t size, object_kind kind, void *handle, const char *maker, object *owner);
void object_add(object *self, object_kind kind, void *handle, const char *maker, object *owner);
void *object_find(object_kind kind, const void *handle);
/* object_find() that reports a handle which is unknown or released. */
void *object_get(object_kind kind, const void *handle, const char *call);
void object_hold(object *self);
void object_drop(object *self);
cl_int object_release(object_kind kind, void *handle, const char *call);
void objects_check_leaks(void);

/* platforms.c */

/* The platform that lists a device, and the driver's own for one that the layer made up. */
cl_platform_id platform_shown(cl_device_id device);
cl_platform_id platform_real(cl_platform_id platform);

/* devices.c */

typedef struct vendor_names {
    const char *platform, *platform_vendor, *name, *vendor;
    cl_uint id;
    size_t alignment;
    const char *version, *language; /* NULL leaves them to the profile. */
} vendor_names;

extern const vendor_names vendors[];
cl_int answer_text(const char *text, size_t room, void *out, size_t *size);
cl_device_type device_type_shown(cl_device_id device);
unsigned device_index(cl_device_id device);
const device_settings *device_settings_of(cl_device_id device);
cl_device_svm_capabilities device_svm(cl_device_id device);
bool device_is_really_cpu(cl_device_id device);
/* The alignment of sub-buffers in bytes, or 0 to leave it to the driver. */
size_t device_alignment(const device_settings *device);
/* Reports a call that a device with this profile lacks. */
bool device_has(cl_device_id device, profile least, const char *call);

/* contexts.c */

typedef struct context {
    object base;
    cl_uint device_count;
    cl_device_id devices[MAX_DEVICES];
    cl_event last_kernel; /* The driver's, where devices take turns. */
} context;

typedef struct command command;

typedef struct queue {
    object base;
    cl_device_id device;
    cl_command_queue_properties properties;
    bool runs_native;
    unsigned slot;
    command *first, *last; /* Those that the host has not seen finish. */
    uint64_t flushed;      /* The latest command that was flushed. */
    cl_event gate;         /* Set during a hold. */
    uint64_t held_kernels;
    bool failed_unseen; /* A command has failed, and the host has not heard of it. */
} queue;

extern queue *queues[MAX_QUEUES];
extern unsigned queue_slots;
bool context_has(const context *self, profile least, const char *call);

/* memory.c, svm.c, capacity.c, guard.c */

typedef struct mapping {
    struct mapping *next;
    const void *pointer;
    size_t start, end; /* In the root. */
    bool writes;
    bool doubtful; /* An injected fault hit its map or unmap, so the program may take it as open or not. */
} mapping;

/* A buffer, an image or an SVM allocation; or a view of one: a sub-buffer, the image of a buffer, or a
 * buffer over SVM. */
typedef struct memory {
    object base;
    context *context;
    struct memory *root;
    size_t origin, size;
    cl_mem_flags flags;
    bool image;
    bool launched;        /* A kernel has used it. */
    struct memory *older; /* The next among its root's views. */
    /* In roots only. */
    bool on_host, fine, guarded;
    uintptr_t pinned; /* The host pointer that NVIDIA has pinned for it, or 0. */
    struct memory *next_pinned;
    uint32_t charged;     /* A bit for each device that holds it. */
    uint64_t stale;       /* Likewise, and one for the host, where the driver's copy is out of date. */
    bool hidden;          /* It takes host memory that the program did not ask for. */
    unsigned busy;        /* Pending commands that may touch its bytes. */
    struct memory *views; /* Those that are not released, newest first. */
    mapping *maps;
    void *block; /* What the driver's clSVMAlloc gave, or the bytes of a buffer that peers reach. */
} memory;

/* New memory up to this size starts as junk, since no driver promises zeros. */
enum { JUNK_LIMIT = 4 << 20, JUNK = 0xa5 };

void memory_destroy(object *base);
cl_int capacity_admit(const context *owner, size_t size, bool svm);
cl_int capacity_charge_new(memory *root);
cl_int capacity_charge(memory *root, cl_device_id device);
void capacity_refund(memory *root);
void capacity_reset(void);
uint64_t capacity_peak(unsigned device);
size_t guard_padded_size(size_t size);
void *guard_place(void *block);
void guard_update(const memory *root);
void guard_remove(memory *root);

/* commands.c, uses.c, hazards.c, disturb.c */

typedef enum use_mode {
    USE_READ,
    USE_WRITE,
    USE_UNKNOWN /* A kernel's pointer that is not const. */
} use_mode;

/* Planes of rows of bytes. */
typedef struct layout {
    size_t width, rows, pitch, planes, plane_pitch;
} layout;

static inline size_t layout_bytes(const layout *self) {
    return self->width * self->rows * self->planes;
}

typedef struct use {
    memory *memory;    /* NULL for host memory. */
    size_t start, end; /* In the root, or host addresses. */
    layout shape;      /* Of the bytes from `start`. */
    use_mode mode;
    bool exact;     /* It touches every byte of its shape. */
    bool by_host;   /* A map or unmap. */
    size_t certain; /* A kernel on SVM reaches at least this offset; SIZE_MAX if any may be reached. */
    /* For USE_UNKNOWN: hashes around the kernel, and what to report if they differ. */
    uint64_t before, after;
    const char *rival;
    layer_violation rival_kind;
} use;

/* An event, and the command behind it unless it is a user event. */
struct command {
    object base;
    const char *call;
    queue *queue; /* NULL once the host has seen it finish. */
    command *next;
    uint64_t id;
    unsigned slot;
    /* For each queue, the latest command that is ordered before this one. NULL once finished. */
    uint64_t *clock;
    pthread_t thread;
    cl_event end; /* Finishes after the command and the layer's probes of it. */
    cl_int failure;
    bool refused; /* The driver refused it, so only the layer's own commands are queued. */
    unsigned polls;
    uint64_t duration; /* That its event reports, unless that is 0. */
    use *uses;
    size_t use_count;
};

/* An enqueue under way: enqueue_begin, enqueue_use for each range, the driver's call if enqueue_admit, then
 * enqueue_end. The driver's call takes no wait list, never blocks, and sets `status` and `event`. */
typedef struct enqueue {
    command *command;
    queue *queue;
    cl_int status;
    cl_event event;
    cl_uint wait_count;
    const cl_event *waits;
    const char *kernel;
    cl_map_flags map; /* Of a map. */
    bool admitted, faulted;
    uint64_t *total, amount; /* What to add to which count, if it runs. */
} enqueue;

/* The last parameters of an enqueue. */
#define WAITS cl_uint count, const cl_event *waits, cl_event *event

enqueue enqueue_begin(const char *call, cl_command_queue handle, cl_uint wait_count, const cl_event *waits);
void enqueue_needs_svm(enqueue *self);
use *enqueue_use(enqueue *self, memory *target, size_t offset, size_t size, use_mode mode);
/* Returns the memory object, or NULL. */
memory *enqueue_use_buffer(enqueue *self, cl_mem handle, size_t offset, size_t size, use_mode mode);
/* Returns the SVM allocation that a device reaches there, or NULL for host memory. */
memory *enqueue_use_svm(enqueue *self, const void *pointer, size_t size, use_mode mode);
void enqueue_use_host(enqueue *self, const void *pointer, size_t size, use_mode mode);
/* Reports the latest use, of host memory that starts at `pointer`, if it is coarse SVM that no map opens. */
void enqueue_check_host(enqueue *self, const void *pointer);
/* Whether host addresses lie partly in memory that NVIDIA has pinned. */
bool memory_straddles_pin(uintptr_t start, uintptr_t end);
/* The first byte of a use at or after `at`, or SIZE_MAX. `*row_end` is the end of that byte's row. */
size_t use_next(const use *self, size_t at, size_t *row_end);
bool uses_share_a_byte(const use *a, const use *b);
/* Counts a transfer. NULL is the host. */
void enqueue_moves(enqueue *self, const memory *from, const memory *to, size_t bytes);
bool enqueue_admit(enqueue *self);
cl_int enqueue_end(enqueue *self, cl_bool blocking, cl_event *event);

/* The host has seen this command finish, and so all that is ordered before it. */
void command_seen(command *self);
/* The same from a driver's callback, where the lock may not be taken. */
void command_seen_later(unsigned slot, uint64_t id);
void commands_catch_up(void);
/* Gives the simulated failure of a command that the host has seen end, if any. */
cl_int command_tell(const command *self);
/* Waits with the lock let go. Returns the driver's status, or that of a simulated failure. */
cl_int command_wait(command *self);
void command_destroy(object *base);

void hazards_check(command *self);
void hazards_check_finished(const command *self);
const command *hazards_find_user(const memory *root);

void disturb_before(enqueue *self);
void disturb_after(enqueue *self);
void disturb_hold(cl_command_queue handle);
void disturb_let_go(cl_command_queue handle);

/* peers.c */

cl_int peers_answer(cl_device_id device, cl_device_info name, size_t room, void *out, size_t *size);
/* Makes the driver's buffer for a device with peers, as a copy of `host` unless that is NULL. */
cl_mem peers_create(memory *shape, cl_mem_flags flags, const void *host, cl_int *status);
cl_int CL_API_CALL peers_copy(cl_command_queue q, cl_mem from, cl_mem to, size_t from_offset,
                              size_t to_offset, size_t size, WAITS);

/* habits.c */

void habits_new_memory(memory *root);
void habits_hide(memory *root);
/* The error with which the driver would refuse a command, or CL_SUCCESS. */
cl_int habits_refusal(const enqueue *self);
void habits_track(const enqueue *self);
bool habits_map_blocks(const memory *target);
/* Before the last release of a buffer, an image or SVM. It may let the lock go. */
void habits_free(const memory *root, const char *call);
/* Before the last release of a view. */
void habits_release_view(const memory *view);

/* Each file puts its own calls into the layer's table. */
void objects_install(cl_icd_dispatch *table);
void platforms_install(cl_icd_dispatch *table);
void devices_install(cl_icd_dispatch *table);
void contexts_install(cl_icd_dispatch *table);
void memory_install(cl_icd_dispatch *table);
void svm_install(cl_icd_dispatch *table);
void maps_install(cl_icd_dispatch *table);
void transfers_install(cl_icd_dispatch *table);
void rectangles_install(cl_icd_dispatch *table);
void programs_install(cl_icd_dispatch *table);
void kernels_install(cl_icd_dispatch *table);
void events_install(cl_icd_dispatch *table);
void faults_install(cl_icd_dispatch *table);

#endif
