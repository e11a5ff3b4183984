/* The calls that describe a context, its devices and its buffers. */
#include "context/open.h"
#include "memory/buffer.h"
#include "memory/evict.h"
#include "os/mappings.h"

svmx_status svmx_context_get_info(const svmx_context *context, svmx_context_info *info, size_t info_size) {
    SVMX__USE(context);
    SVMX__NEED(info);
    const bool bounded = context->forced && context->storage->in_place;
    const svmx_context_info whole = {
        .strategy = context->storage->id,
        .contexts = context->separate ? SVMX_CONTEXTS_SEPARATE : SVMX_CONTEXTS_SHARED,
        .reason = context->reason,
        .largest_buffer =
            bounded ? svmx__largest_block(&context->devices[0], context->storage) : svmx__pages_largest(),
        .largest_svm = context->largest_svm,
        .pinned_budget = context->pinned_budget,
        .left_out = context->left_out,
        .analyzer = context->analyzer.tool.path,
        .no_analyzer = context->analyzer.missing,
    };
    svmx__give(info, info_size, &whole, sizeof whole);
    return SVMX_OK;
}

svmx_status svmx_device_get_info(svmx_context *context, unsigned device, svmx_device_info *info,
                                 size_t info_size) {
    SVMX__USE(context);
    SVMX__NEED(info);
    SVMX__TRY(svmx__check_device(context, device));
    const svmx__device *self = &context->devices[device];
    const svmx__hardware *hardware = &self->hardware;
    svmx__enter(context);
    svmx__context_locate(context);
    svmx__reap(context);
    const svmx_device_info whole = {
        .name = hardware->name,
        .platform = hardware->platform_name,
        .version = hardware->version,
        .driver = hardware->driver,
        .type = hardware->type == CL_DEVICE_TYPE_GPU ? "gpu"
                : svmx__is_cpu(hardware)             ? "cpu"
                                                     : "accelerator",
        .cpus = self->locality.cpu_list,
        .platform_index = hardware->platform_index,
        .device_index = hardware->device_index,
        .numa_node = self->locality.node,
        .svm = hardware->svm,
        .host_memory = hardware->host_memory,
        .images = hardware->images,
        .memory = hardware->memory,
        .largest_allocation = hardware->largest_allocation,
        .budget = self->budget,
        .held = self->held,
        .peak = self->peak,
    };
    svmx__give(info, info_size, &whole, sizeof whole);
    return svmx__leave(context, SVMX_OK);
}

svmx_status svmx_device_get_opencl(const svmx_context *context, unsigned device, svmx_opencl *objects,
                                   size_t objects_size) {
    SVMX__USE(context);
    SVMX__NEED(objects);
    SVMX__TRY(svmx__check_device(context, device));
    const svmx__device *self = &context->devices[device];
    const svmx_opencl whole = {self->hardware.platform, self->hardware.id, self->cl,
                               self->queues[SVMX__COMPUTE].handle};
    if (objects_size > offsetof(svmx_opencl, queue))
        svmx__scheduler_share_queues(&((svmx_context *)svmx__unconst(context))->scheduler);
    svmx__give(objects, objects_size, &whole, sizeof whole);
    return SVMX_OK;
}

svmx_status svmx_context_get_counters(svmx_context *context, svmx_counters *counters, size_t counters_size) {
    SVMX__USE(context);
    SVMX__NEED(counters);
    svmx__enter(context);
    svmx__reap(context);
    svmx_counters whole = context->counters;
    for (unsigned d = 0; d < context->count; d++)
        whole.device_bytes += context->devices[d].held;
    SVMX__EACH_NODE(node, &context->buffers) {
        whole.directory_entries += SVMX__OWNER(node, svmx__buffer, node)->directory.map.tree.count;
    }
    whole.pinned_bytes = context->pinned;
    whole.live_events = context->scheduler.tasks;
    svmx__give(counters, counters_size, &whole, sizeof whole);
    return svmx__leave(context, SVMX_OK);
}

static svmx_status find(svmx_context *context, const void *pointer, svmx__buffer **buffer) {
    svmx__range range;
    return svmx__buffer_find(context, pointer, 1, buffer, &range);
}

static svmx_status buffer_counters(svmx_context *context, const void *pointer, svmx_counters *counters,
                                   size_t size) {
    svmx__buffer *buffer;
    SVMX__TRY(find(context, pointer, &buffer));
    svmx_counters whole = buffer->counters;
    SVMX__EACH_NODE(node, &buffer->replicas) {
        const svmx__replica *replica = svmx__replica_of(node);
        whole.device_bytes += replica->block->size + (replica->cards ? replica->cards->size : 0);
    }
    whole.device_bytes += context->count * buffer->host.charge;
    whole.directory_entries = buffer->directory.map.tree.count;
    svmx__give(counters, size, &whole, sizeof whole);
    return SVMX_OK;
}

svmx_status svmx_buffer_get_counters(svmx_context *context, const void *pointer, svmx_counters *counters,
                                     size_t counters_size) {
    SVMX__USE(context);
    SVMX__NEED(counters);
    SVMX__RETURN_LOCKED(context, buffer_counters(context, pointer, counters, counters_size));
}

static svmx_status buffer_info(svmx_context *context, const void *pointer, svmx_buffer_info *info,
                               size_t size) {
    svmx__buffer *buffer;
    SVMX__TRY(find(context, pointer, &buffer));
    const svmx_buffer_info whole = {buffer->host.base, buffer->host.size, svmx__buffer_name(buffer),
                                    buffer->storage->id, buffer->flags};
    svmx__give(info, size, &whole, sizeof whole);
    return SVMX_OK;
}

svmx_status svmx_buffer_get_info(svmx_context *context, const void *pointer, svmx_buffer_info *info,
                                 size_t info_size) {
    SVMX__USE(context);
    SVMX__NEED(info);
    SVMX__RETURN_LOCKED(context, buffer_info(context, pointer, info, info_size));
}
