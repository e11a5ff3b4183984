#include "memory/evict.h"

#include "memory/block.h"
#include "memory/displaced.h"

size_t svmx__largest_block(const svmx__device *device, const svmx__storage *storage) {
    size_t largest = device->hardware.largest_allocation;
    const svmx_context *context = device->context;
    /* An SVM allocation must suit every device in its cl_context. */
    for (unsigned d = 0; d < context->count && storage->svm; d++)
        if (context->devices[d].cl == device->cl)
            largest = svmx__min(largest, context->devices[d].hardware.largest_allocation);
    return largest;
}

svmx_status svmx__replica_evict(svmx__replica *replica, svmx__range range) {
    svmx__assert_entered(replica->buffer->context);
    svmx__buffer *buffer = replica->buffer;
    if (replica->place != SVMX__IMAGE) {
        svmx__buffer_touch(buffer);
        SVMX__TRY(
            svmx__directory_evict(&buffer->directory, range, (svmx__location){replica->place, replica}));
        svmx__segments_tidy(&buffer->directory.map, range);
        if (svmx__replica_residency(replica) != SVMX__EMPTY)
            return SVMX_OK;
    }
    buffer->context->hooks->evicted(buffer, replica->device->index, replica->block->size);
    replica->device->evictions++;
    buffer->counters.evictions++;
    buffer->context->counters.evictions++;
    svmx__replica_drop(replica, replica->place == SVMX__IMAGE ? svmx__block_free : svmx__block_spare);
    return SVMX_OK;
}

static svmx_status displace(svmx__replica *replica) {
    svmx__displaced_add(replica);
    return svmx__replica_evict(replica, replica->range);
}

/* The least recently used, or one soon after it that is cheaper to give up. */
static svmx__replica *victim(svmx__device *device) {
    enum { MOST_PASSED = 32 };
    svmx__replica *dirty = NULL;
    size_t passed = 0;
    SVMX__EACH(link, &device->replicas) {
        svmx__replica *replica = SVMX__OWNER(link, svmx__replica, in_device);
        if (replica->stamp == device->context->clock || (dirty && ++passed > MOST_PASSED))
            break;
        svmx__segments_tidy(&replica->buffer->directory.map, replica->range);
        const svmx__residency residency = svmx__replica_residency(replica);
        if (residency <= SVMX__CLEAN)
            return replica;
        if (residency == SVMX__DIRTY && !dirty)
            dirty = replica;
    }
    return dirty;
}

static svmx_status wait_for(svmx__device *device, svmx__task *task) {
    (void)svmx__scheduler_wait(&device->context->scheduler, task);
    return SVMX__AGAIN;
}

/*
 * Takes one step towards room for `size` bytes. If the driver has `refused`, the budget is no guide, and any
 * memory given back is worth another try. Sets `*stuck` if there is no step left.
 */
static svmx_status free_some(svmx__device *device, size_t size, bool refused, bool *stuck) {
    const size_t held = device->held;
    svmx__hops_trim(device);
    svmx__blocks_free_spares(device, SIZE_MAX);
    svmx__task *pending = svmx__blocks_reap(device);
    if (device->held < held)
        return SVMX_OK;
    if (pending && (refused || held - device->dying_blocks.bytes + size <= device->budget))
        return wait_for(device, pending);
    svmx__replica *replica = victim(device);
    if (replica)
        return displace(replica);
    *stuck = !pending;
    return pending ? wait_for(device, pending) : SVMX_OK;
}

svmx_status svmx__block_claim(svmx__device *device, const svmx__storage *storage, size_t size,
                              svmx__claim claim, svmx__block **block) {
    svmx__assert_entered(device->context);
    const size_t most = size + (claim == SVMX__CLAIM_EXACT ? 0 : claim == SVMX__CLAIM_IDLE ? size / 8 : size);
    svmx__reap(device->context);
    for (bool stuck = false; !stuck;) {
        const bool room = device->held + size <= device->budget;
        *block = svmx__block_reuse(device, storage, size, most, claim == SVMX__CLAIM_QUEUED || !room);
        if (*block)
            return SVMX_OK;
        /* Sizes that keep growing would otherwise leave a spare each. */
        svmx__blocks_free_spares(device, size);
        const svmx_status status = svmx__block_new(device, storage, size, block);
        if (status != SVMX_ERROR_DEVICE_MEMORY)
            return status;
        SVMX__TRY(free_some(device, size, room, &stuck));
    }
    return SVMX_ERROR_DEVICE_MEMORY;
}

svmx_status svmx__device_make_room(svmx__device *device, size_t size) {
    for (bool stuck = false; device->held + device->releasing.bytes + size > device->budget;) {
        if (stuck)
            return SVMX__FAIL(SVMX_ERROR_DEVICE_MEMORY,
                              "device %u has no room for %zu bytes: %zu of its budget of %zu "
                              "(SVMX_DEVICE_MEMORY) are in use",
                              device->index, size, device->held, device->budget);
        SVMX__TRY(free_some(device, size, false, &stuck));
    }
    return SVMX_OK;
}

svmx_status svmx__device_clear(svmx__device *device) {
    device->context->clock++;
    for (svmx__replica *replica; (replica = victim(device));)
        SVMX__TRY(displace(replica));
    /* What remains is leased, and may be in an epoch that will need the scratch. */
    if (device->updated == 0)
        svmx__scratch_clear(device);
    svmx__hops_trim(device);
    svmx__blocks_free_spares(device, SIZE_MAX);
    for (svmx__task *pending; (pending = svmx__blocks_reap(device));)
        (void)wait_for(device, pending);
    return SVMX_OK;
}
