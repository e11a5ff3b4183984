/* Maps: the ranges that the host's own code may touch. */
#include "access/access.h"
#include "memory/command.h"
#include "memory/notice.h"

#include <stdlib.h>

static svmx__command storage_map(const svmx__open_range *mapping, bool map) {
    svmx__block *block = mapping->buffer->host.block;
    return (svmx__command){.verb = map ? SVMX__MAP : SVMX__UNMAP,
                           .queue = &block->device->queues[SVMX__DOWN],
                           .at = {block, mapping->request.range.begin},
                           .size = svmx__length(mapping->request.range),
                           .access = (svmx_access)mapping->request.mode,
                           .buffer = mapping->buffer,
                           .reason = map ? "map" : "unmap"};
}

static svmx_status map_block(svmx__open_range *mapping, svmx__deps *deps, svmx__task **task) {
    const svmx__command command = storage_map(mapping, true);
    SVMX__TRY(svmx__command_submit(&command, deps, task));
    mapping->mapped = true;
    return SVMX_OK;
}

/* `map` is the command that opened it, if that may have failed. */
static svmx_status unmap_block(svmx__open_range *mapping, svmx__task *map) {
    if (!mapping->mapped)
        return SVMX_OK;
    svmx__command command = storage_map(mapping, false);
    svmx__deps deps = {0};
    svmx__task *task;
    command.map = map;
    SVMX__TRY(svmx__command_submit(&command, &deps, &task));
    mapping->mapped = false;
    if (map || mapping->request.mode == SVMX__READ)
        return SVMX_OK;
    /* What the host wrote is there only if the unmap succeeds. */
    SVMX__EACH_SEGMENT(segment, &mapping->buffer->directory.map, mapping->request.range) {
        svmx__task_assign(&segment->host.writer, task);
    }
    return SVMX_OK;
}

static void close_map(svmx__open_range *mapping) {
    svmx__open_range_remove(mapping);
    if (mapping->state == SVMX__UNTIL_USED)
        mapping->buffer->first_map = NULL;
    if (mapping->buffer->host.kind->map_closed)
        (void)mapping->buffer->host.kind->map_closed(mapping->buffer, mapping->request.range);
    free(mapping);
}

/* The map at an offset that is in a state; or with STORAGE_MAP, the one that has the storage's map. Or NULL.
 */
enum { STORAGE_MAP = -1 };
static svmx__open_range *map_at(svmx__buffer *buffer, size_t offset, int state) {
    for (size_t i = 0; i < SVMX__COUNT(buffer->open_ranges); i++) {
        for (svmx__node *node = svmx__tree_from(&buffer->open_ranges[i], offset);
             node && node->range.begin == offset; node = svmx__node_next(node)) {
            svmx__open_range *mapping = svmx__open_range_of(node);
            if (state == STORAGE_MAP ? mapping->mapped
                                     : mapping->kind == SVMX__BY_MAP && (int)mapping->state == state)
                return mapping;
        }
    }
    return NULL;
}

/* An unmap does not say which of the maps at one pointer it ends, so the longest stands for them all. */
static void give_to_user(svmx__open_range *mapping) {
    svmx__open_range *other = map_at(mapping->buffer, mapping->request.range.begin, SVMX__OPEN);
    mapping->state = SVMX__OPEN;
    mapping->opens = 1;
    if (!other)
        return;
    svmx__open_range *kept = mapping->request.range.end > other->request.range.end ? mapping : other;
    svmx__open_range *gone = kept == mapping ? other : mapping;
    kept->opens += gone->opens;
    kept->mapped |= gone->mapped;
    svmx__open_range_remove(gone);
    free(gone);
}

/* An SVM unmap names only a pointer, and NVIDIA keeps one map for each. So read maps share the longest. */
static svmx_status share_storage_map(const svmx__open_range *mapping, bool *maps) {
    svmx__open_range *other = map_at(mapping->buffer, mapping->request.range.begin, STORAGE_MAP);
    *maps = !other || other->request.range.end < mapping->request.range.end;
    return other && *maps ? unmap_block(other, NULL) : SVMX_OK;
}

/* Undoes share_storage_map(), once the longer map has gone while others at its pointer are still open. */
static svmx_status restore_storage_map(const svmx__open_range *gone) {
    svmx__buffer *buffer = gone->buffer;
    const size_t offset = gone->request.range.begin;
    if (!buffer->host.kind->needs_maps || map_at(buffer, offset, STORAGE_MAP))
        return SVMX_OK;
    svmx__open_range *shorter = map_at(buffer, offset, SVMX__OPEN);
    if (!shorter || shorter->request.range.end == offset)
        return SVMX_OK;
    svmx__deps deps = {0};
    svmx__task *task;
    SVMX__TRY(map_block(shorter, &deps, &task));
    svmx__task_retain(task);
    const svmx_status status = svmx__scheduler_wait(&buffer->context->scheduler, task);
    if (status != SVMX_OK && (shorter = map_at(buffer, offset, STORAGE_MAP)))
        (void)unmap_block(shorter, task);
    svmx__task_release(task);
    return status;
}

/* Gives another thread time to finish with its map. */
static svmx_status wait_a_moment(svmx_context *context) {
    svmx__unlock(&context->scheduler);
    svmx__sleep(100000);
    svmx__enter(context);
    return SVMX__AGAIN;
}

/* Brings the data and waits for it. An overwrite takes the range first, so that no eviction writes there. */
static svmx_status fetch(svmx__access *access, svmx__open_range *mapping, bool reports) {
    svmx__scheduler *scheduler = &access->context->scheduler;
    const svmx__mode mode = mapping->request.mode;
    svmx__deps deps = {0};
    svmx__task *task = NULL;
    bool maps = mapping->buffer->host.kind->needs_maps;
    SVMX__TRY(maps ? share_storage_map(mapping, &maps) : SVMX_OK);
    svmx__access_gather(access, &deps);
    if (maps) {
        SVMX__TRY(map_block(mapping, &deps, &task));
    } else if (deps.count > 0 || deps.starved) {
        SVMX__TRY(svmx__task_join(scheduler, &deps, NULL, &task));
    } else {
        SVMX__TRY(svmx__failure_report(deps.failure));
    }
    if (mode == SVMX__OVERWRITE)
        svmx__access_commit(access, task);
    svmx__task_retain(task);
    svmx_status status = task ? svmx__scheduler_wait(scheduler, task) : SVMX_OK;
    if (status == SVMX_OK)
        status = svmx__host_settle(&mapping->buffer->host, mapping->request.range, mode == SVMX__OVERWRITE);
    if (status == SVMX_OK && mode != SVMX__OVERWRITE && reports)
        status = svmx__notice_take(mapping->buffer, mapping->request.range, SVMX__ALL_OTHERS);
    /* A write takes the range only now, so that a map that fails loses nothing. */
    if (status == SVMX_OK && mode == SVMX__WRITE)
        status = svmx__epoch_cut(&mapping->buffer->directory, svmx__box_of(mapping->request.range));
    if (status == SVMX_OK && mode == SVMX__WRITE)
        svmx__access_commit(access, NULL);
    if (status != SVMX_OK)
        (void)unmap_block(mapping, task);
    svmx__task_release(task);
    return status;
}

/* The map is the user's, unless `own` is given to receive it. */
static svmx_status map(svmx_context *context, const void *pointer, size_t size, svmx__mode mode,
                       svmx__open_range **own) {
    svmx__use use;
    svmx__access access = {context, SVMX_HOST, &use, size > 0, .waits = true};
    SVMX__TRY(svmx__use_init(context, pointer, size, mode, "the host maps it", &use));
    const svmx__open_range *other = map_at(use.buffer, use.reach.begin, STORAGE_MAP);
    if (mode == SVMX__READ && other && other->state == SVMX__IN_CALL) /* it may go at any moment */
        return wait_a_moment(context);
    SVMX__TRY(svmx__access_open(&access));
    SVMX__TRY(mode == SVMX__OVERWRITE && !own ? svmx__notice_take(use.buffer, use.reach, SVMX__ALL_OTHERS)
                                              : SVMX_OK);
    svmx__open_range *mapping = malloc(sizeof *mapping);
    if (!mapping)
        return SVMX__NO_MEMORY();
    *mapping = (svmx__open_range){SVMX__BY_MAP, use.buffer, use.request, SVMX_HOST, SVMX__IN_CALL};
    svmx__open_range_add(mapping);
    svmx__host_memory *host = &use.buffer->host;
    svmx_status status =
        host->kind->map_opened ? host->kind->map_opened(use.buffer, use.request.range) : SVMX_OK;
    status = status == SVMX_OK && size > 0 ? fetch(&access, mapping, !own) : status;
    if (status != SVMX_OK) {
        (void)restore_storage_map(mapping);
        close_map(mapping);
        return status;
    }
    if (size > 0)
        svmx__segments_tidy(&use.buffer->directory.map, use.request.range);
    if (mode == SVMX__OVERWRITE || (mode == SVMX__WRITE && size <= context->ram / 16))
        svmx__host_expect(host, use.request.range);
    if (own)
        *own = mapping;
    else
        give_to_user(mapping);
    return SVMX_OK;
}

svmx_status svmx_map(svmx_context *context, const void *pointer, size_t size, svmx_access access) {
    SVMX__USE(context);
    if (access != SVMX_READ && access != SVMX_WRITE && access != SVMX_OVERWRITE)
        return SVMX__INVALID("the access %d is not SVMX_READ, SVMX_WRITE or SVMX_OVERWRITE", (int)access);
    SVMX__RETURN_LOCKED(context, map(context, pointer, size, (svmx__mode)access, NULL));
}

svmx_status svmx__map_begin(svmx_context *context, const void *pointer, size_t size, svmx_access access,
                            svmx__open_range **mapping) {
    SVMX__RETURN_LOCKED(context, map(context, pointer, size, (svmx__mode)access, mapping));
}

svmx_status svmx__map_end(svmx__open_range *mapping) {
    if (!mapping)
        return SVMX_OK;
    svmx_context *context = mapping->buffer->context;
    svmx__enter(context);
    svmx_status status = unmap_block(mapping, NULL);
    if (status == SVMX_OK) {
        status = restore_storage_map(mapping);
        close_map(mapping);
    } else {
        give_to_user(mapping); /* as after a failed svmx_unmap() */
    }
    return svmx__leave(context, status);
}

static svmx_status unmap(svmx_context *context, const void *pointer) {
    svmx__buffer *buffer;
    svmx__range range;
    SVMX__TRY(svmx__buffer_find(context, pointer, 0, &buffer, &range));
    svmx__open_range *mapping = map_at(buffer, range.begin, SVMX__OPEN);
    if (!mapping)
        return SVMX__INVALID("there is no open map at offset %zu of %s", range.begin,
                             svmx__buffer_name(buffer));
    const svmx__open_range *mapper = map_at(buffer, range.begin, STORAGE_MAP);
    if (mapper && mapper->state != SVMX__IN_CALL && map_at(buffer, range.begin, SVMX__IN_CALL))
        return wait_a_moment(context); /* that call relies on the storage's map */
    if (mapping->opens > 1) {
        mapping->opens--;
        return SVMX_OK;
    }
    SVMX__TRY(unmap_block(mapping, NULL));
    close_map(mapping);
    return SVMX_OK;
}

svmx_status svmx_unmap(svmx_context *context, const void *pointer) {
    SVMX__USE(context);
    SVMX__RETURN_LOCKED(context, unmap(context, pointer));
}

svmx_status svmx__map_close_first(svmx__buffer *buffer) {
    if (buffer->first_map) {
        SVMX__TRY(unmap_block(buffer->first_map, NULL));
        close_map(buffer->first_map);
    }
    return SVMX_OK;
}

void svmx__map_abandon(svmx__open_range *mapping) {
    (void)unmap_block(mapping, NULL);
    close_map(mapping);
}
