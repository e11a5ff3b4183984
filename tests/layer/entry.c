/* What the ICD loader and the tests call, and the lock. */
#include "layer.h"

#include <stdlib.h>
#include <string.h>

#define EXPORT __attribute__((visibility("default")))

const cl_icd_dispatch *driver;
layer_counts counts;

/* Recursive, because a driver may run the program's callbacks inside a call. */
static pthread_mutex_t lock = PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;
static unsigned lock_depth;

void layer_lock(void) {
    pthread_mutex_lock(&lock);
    if (lock_depth++ == 0)
        commands_catch_up();
}

void layer_unlock(void) {
    lock_depth--;
    pthread_mutex_unlock(&lock);
}

static void (*_Atomic block_hook)(const char *what);

static void on_block(void (*hook)(const char *what)) {
    block_hook = hook;
}

void layer_blocks(const char *what) {
    void (*hook)(const char *) = block_hook;
    if (hook)
        hook(what);
}

void *layer_resize(void *block, size_t size) {
    void *resized = realloc(block, size ? size : 1);
    if (!resized)
        fatal("out of memory");
    return resized;
}

void *layer_alloc(size_t size) {
    return memset(layer_resize(NULL, size), 0, size);
}

cl_int answer(const void *value, size_t size, size_t room, void *out, size_t *size_out) {
    if (out && room < size)
        return CL_INVALID_VALUE;
    if (out)
        memcpy(out, value, size);
    if (size_out)
        *size_out = size;
    return CL_SUCCESS;
}

void *created(void *handle, cl_int status, cl_int *status_out) {
    if (status_out)
        *status_out = status;
    return handle;
}

static void reset(void) {
    layer_lock();
    counts = (layer_counts){.live_objects = counts.live_objects,
                            .live_events = counts.live_events,
                            .hidden_bytes = counts.hidden_bytes,
                            .held_kernels = counts.held_kernels,
                            .waiting_threads = counts.waiting_threads};
    settings_read();
    faults_reset();
    capacity_reset();
    layer_unlock();
}

static layer_counts get_counts(void) {
    layer_lock();
    layer_counts now = counts;
    for (unsigned slot = 0; slot < queue_slots; slot++)
        now.unflushed_queues +=
            queues[slot] && queues[slot]->last && queues[slot]->last->id > queues[slot]->flushed;
    layer_unlock();
    return now;
}

static void *CL_API_CALL get_extension(cl_platform_id platform, const char *name) {
    static layer_control control = {.reset = reset,
                                    .counts = get_counts,
                                    .fail = fault_set,
                                    .fail_kernel = fault_set_kernel,
                                    .hold = disturb_hold,
                                    .let_go = disturb_let_go,
                                    .peak_memory = capacity_peak,
                                    .check_leaks = objects_check_leaks,
                                    .on_block = on_block};
    if (name && strcmp(name, LAYER_CONTROL_NAME) == 0)
        return &control;
    if (name && strcmp(name, "clEnqueueCopyBufferP2PAMD") == 0)
        return __extension__(void *) peers_copy;
    return driver->clGetExtensionFunctionAddressForPlatform(platform_real(platform), name);
}

/* A destructor runs after the program's own exit handlers, which may still release objects. */
__attribute__((destructor)) static void at_exit(void) {
    objects_check_leaks();
}

EXPORT cl_int CL_API_CALL clGetLayerInfo(cl_layer_info param_name, size_t param_value_size, void *param_value,
                                         size_t *param_value_size_ret) {
    static const cl_layer_api_version version = CL_LAYER_API_VERSION_100;
    static const char name[] = "svmx strict layer";
    if (param_name == CL_LAYER_API_VERSION)
        return answer(&version, sizeof version, param_value_size, param_value, param_value_size_ret);
    if (param_name == CL_LAYER_NAME)
        return answer(name, sizeof name, param_value_size, param_value, param_value_size_ret);
    return CL_INVALID_VALUE;
}

EXPORT cl_int CL_API_CALL clInitLayer(cl_uint num_entries, const cl_icd_dispatch *target_dispatch,
                                      cl_uint *num_entries_ret, const cl_icd_dispatch **layer_dispatch_ret) {
    static cl_icd_dispatch table;
    const cl_uint entries = sizeof table / sizeof table.clFinish;
    if (num_entries < entries)
        fatal("the ICD loader has %u entry points, and the layer needs %u", num_entries, entries);
    driver = target_dispatch;
    table = *driver;
    table.clGetExtensionFunctionAddressForPlatform = get_extension;
    objects_install(&table);
    platforms_install(&table);
    devices_install(&table);
    contexts_install(&table);
    memory_install(&table);
    svm_install(&table);
    maps_install(&table);
    transfers_install(&table);
    rectangles_install(&table);
    programs_install(&table);
    kernels_install(&table);
    events_install(&table);
    faults_install(&table);
    reset();
    *num_entries_ret = entries;
    *layer_dispatch_ret = &table;
    return CL_SUCCESS;
}
