/* Maps and unmaps of buffers and SVM. A map counts as open from its enqueue to that of its unmap. */
#include "layer.h"

#include <stdlib.h>

static use_mode mode_of(cl_map_flags flags) {
    return flags & (CL_MAP_WRITE | CL_MAP_WRITE_INVALIDATE_REGION) ? USE_WRITE : USE_READ;
}

static void prepare_map(enqueue *e, const memory *target, cl_map_flags flags) {
    if (!target)
        return;
    use *range = e->command->uses;
    range->by_host = true;
    e->map = flags;
    if (!(flags & CL_MAP_WRITE_INVALIDATE_REGION))
        enqueue_moves(e, target, NULL, range->end - range->start);
    for (const mapping *map = target->root->maps; map && !target->root->fine; map = map->next)
        if (!map->doubtful && map->start < range->end && range->start < map->end &&
            (map->writes || range->mode == USE_WRITE))
            violation(LAYER_MAPPED, "%s overlaps an open map of %p, and one is for writing", e->command->call,
                      target->base.handle);
}

static void open_map(const enqueue *e, const memory *target, const void *pointer) {
    if (!target || !e->admitted || e->status != CL_SUCCESS)
        return;
    const use *range = e->command->uses;
    mapping *map = layer_alloc(sizeof *map);
    /* After a failed map there is nothing to touch. */
    *map = (mapping){.next = target->root->maps,
                     .pointer = pointer,
                     .start = e->faulted ? 0 : range->start,
                     .end = e->faulted ? 0 : range->end,
                     .writes = range->mode == USE_WRITE,
                     .doubtful = e->faulted};
    target->root->maps = map;
    guard_update(target->root);
}

static mapping **prepare_unmap(enqueue *e, memory *target, const void *pointer) {
    if (e->status != CL_SUCCESS)
        return NULL;
    mapping **link = target ? &target->root->maps : NULL;
    while (link && *link && (*link)->pointer != pointer)
        link = &(*link)->next;
    if (!link || !*link) {
        violation(LAYER_MAPPED, "%s was given %p, which is not mapped", e->command->call, pointer);
        e->status = CL_INVALID_VALUE;
        return NULL;
    }
    const mapping *map = *link;
    const size_t size = map->end - map->start;
    enqueue_use(e, target, map->start - target->origin, size, map->writes ? USE_WRITE : USE_READ)->by_host =
        true;
    if (map->writes)
        enqueue_moves(e, NULL, target, size);
    return link;
}

static void close_map(const enqueue *e, const memory *target, mapping **link) {
    if (!link)
        return;
    mapping *map = *link;
    if (e->faulted) {
        map->doubtful = true;
    } else if (e->status == CL_SUCCESS) {
        *link = map->next;
        free(map);
        guard_update(target->root);
    }
}

static void *CL_API_CALL map_buffer(cl_command_queue handle, cl_mem buffer, cl_bool blocking,
                                    cl_map_flags flags, size_t offset, size_t size, cl_uint count,
                                    const cl_event *waits, cl_event *event, cl_int *status) {
    enqueue e = enqueue_begin("clEnqueueMapBuffer", handle, count, waits);
    const memory *target = enqueue_use_buffer(&e, buffer, offset, size, mode_of(flags));
    prepare_map(&e, target, flags);
    void *pointer = NULL;
    /* A map that fails after its enqueue has returned must still have given a pointer. */
    if (enqueue_admit(&e) || (e.admitted && !blocking)) {
        pointer = driver->clEnqueueMapBuffer(handle, buffer, CL_FALSE, flags, offset, size, 0, NULL, &e.event,
                                             &e.status);
        open_map(&e, target, pointer);
    }
    const cl_int outcome = enqueue_end(&e, blocking || habits_map_blocks(target), event);
    return created(outcome == CL_SUCCESS ? pointer : NULL, outcome, status);
}

static cl_int CL_API_CALL unmap_buffer(cl_command_queue handle, cl_mem buffer, void *pointer, cl_uint count,
                                       const cl_event *waits, cl_event *event) {
    enqueue e = enqueue_begin("clEnqueueUnmapMemObject", handle, count, waits);
    memory *target = object_get(KIND_MEMORY, buffer, e.command->call);
    mapping **link = prepare_unmap(&e, target, pointer);
    if (enqueue_admit(&e))
        e.status = driver->clEnqueueUnmapMemObject(handle, buffer, pointer, 0, NULL, &e.event);
    close_map(&e, target, link);
    return enqueue_end(&e, CL_FALSE, event);
}

static cl_int CL_API_CALL map_svm(cl_command_queue handle, cl_bool blocking, cl_map_flags flags,
                                  void *pointer, size_t size, cl_uint count, const cl_event *waits,
                                  cl_event *event) {
    enqueue e = enqueue_begin("clEnqueueSVMMap", handle, count, waits);
    enqueue_needs_svm(&e);
    const memory *target = enqueue_use_svm(&e, pointer, size, mode_of(flags));
    if (!target && e.status == CL_SUCCESS) {
        violation(LAYER_INVALID, "clEnqueueSVMMap was given %p, which is no SVM of the queue's context",
                  pointer);
        e.status = CL_INVALID_VALUE;
    }
    prepare_map(&e, target, flags);
    if (enqueue_admit(&e))
        e.status = driver->clEnqueueSVMMap(handle, CL_FALSE, flags, pointer, size, 0, NULL, &e.event);
    open_map(&e, target, pointer);
    return enqueue_end(&e, blocking, event);
}

static cl_int CL_API_CALL unmap_svm(cl_command_queue handle, void *pointer, cl_uint count,
                                    const cl_event *waits, cl_event *event) {
    enqueue e = enqueue_begin("clEnqueueSVMUnmap", handle, count, waits);
    enqueue_needs_svm(&e);
    memory *target = object_find(KIND_SVM, pointer);
    mapping **link = prepare_unmap(&e, target, pointer);
    if (enqueue_admit(&e))
        e.status = driver->clEnqueueSVMUnmap(handle, pointer, 0, NULL, &e.event);
    close_map(&e, target, link);
    return enqueue_end(&e, CL_FALSE, event);
}

void maps_install(cl_icd_dispatch *table) {
    table->clEnqueueMapBuffer = map_buffer;
    table->clEnqueueUnmapMemObject = unmap_buffer;
    table->clEnqueueSVMMap = map_svm;
    table->clEnqueueSVMUnmap = unmap_svm;
}
