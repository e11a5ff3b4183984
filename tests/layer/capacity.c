/* Holds devices to the memory and the largest allocation that the settings give them. */
#include "layer.h"

#include <string.h>

static uint64_t held[MAX_DEVICES], peak[MAX_DEVICES];

/* A buffer must suit some device of its context; SVM must suit them all. */
cl_int capacity_admit(const context *owner, size_t size, bool svm) {
    cl_uint suited = 0;
    for (cl_uint i = 0; i < owner->device_count; i++) {
        const uint64_t limit = device_settings_of(owner->devices[i])->max_alloc;
        suited += limit == 0 || size <= limit;
    }
    return suited >= (svm ? owner->device_count : 1) ? CL_SUCCESS : CL_INVALID_BUFFER_SIZE;
}

cl_int capacity_charge(memory *root, cl_device_id device) {
    const unsigned index = device_index(device);
    const device_settings *limits = &settings.devices[index];
    if (root->on_host || (root->charged >> index & 1))
        return CL_SUCCESS;
    const bool full = limits->free_memory && held[index] + root->size > limits->free_memory;
    /* ROCm gives a buffer host memory instead, and says nothing. */
    if (full && limits->vendor == VENDOR_AMD && root->base.kind == KIND_MEMORY) {
        root->on_host = true;
        habits_hide(root);
        return CL_SUCCESS;
    }
    if (full || (limits->max_alloc && root->size > limits->max_alloc)) {
        counts.out_of_memory++;
        return CL_MEM_OBJECT_ALLOCATION_FAILURE;
    }
    root->charged |= 1U << index;
    held[index] += root->size;
    if (held[index] > peak[index])
        peak[index] = held[index];
    return CL_SUCCESS;
}

/* Among several devices, only a command shows which one is to hold the memory. */
cl_int capacity_charge_new(memory *root) {
    cl_device_id device = root->context->devices[0];
    const vendor maker = device_settings_of(device)->vendor;
    if (maker == VENDOR_RUSTICL || maker == VENDOR_OLD_RUSTICL) { /* It allocates on them all. */
        cl_int status = CL_SUCCESS;
        for (cl_uint i = 0; i < root->context->device_count && status == CL_SUCCESS; i++)
            status = capacity_charge(root, root->context->devices[i]);
        return status;
    }
    if (root->context->device_count > 1 || device_settings_of(device)->lazy)
        return CL_SUCCESS;
    return capacity_charge(root, device);
}

void capacity_refund(memory *root) {
    for (unsigned i = 0; i < MAX_DEVICES; i++)
        if (root->charged >> i & 1)
            held[i] -= root->size;
    root->charged = 0;
    counts.hidden_bytes -= root->hidden ? root->size : 0;
}

void capacity_reset(void) {
    memcpy(peak, held, sizeof peak);
}

uint64_t capacity_peak(unsigned device) {
    layer_lock();
    const uint64_t bytes = device < MAX_DEVICES ? peak[device] : 0;
    layer_unlock();
    return bytes;
}
