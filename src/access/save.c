#include "access/save.h"

#include "memory/notice.h"

static svmx__range all_of(const svmx__buffer *buffer) {
    return (svmx__range){0, buffer->host.size};
}

static svmx_status save(svmx__buffer *buffer, const svmx__request *request, svmx__waiter wait) {
    svmx__scheduler *scheduler = &buffer->context->scheduler;
    svmx__deps deps = {0};
    svmx__task *task;
    svmx__buffer_touch(buffer);
    SVMX__TRY(svmx__directory_prepare(&buffer->directory, request));
    svmx__directory_gather(&buffer->directory, request, &deps);
    SVMX__TRY(svmx__task_join(scheduler, &deps, NULL, &task));
    return wait(scheduler, task);
}

svmx_status svmx__save_range(svmx__buffer *buffer, svmx__range range, svmx__waiter wait) {
    return save(buffer, &(svmx__request){range, SVMX__READ, SVMX__HOST, .reason = "flush"}, wait);
}

/* For a write, the host merges an epoch alone. If that fails, the members still have their changes. */
svmx_status svmx__save_all(svmx__buffer *buffer, svmx__waiter wait) {
    return save(buffer,
                &(svmx__request){all_of(buffer), SVMX__WRITE, SVMX__HOST, .reason = "the buffer is freed"},
                wait);
}

static bool has_failed(const svmx__segments *map, const svmx__segment *segment) {
    const svmx__places members = segment->epoch.members;
    const svmx__places needed = members ? members | members << 1 : segment->holders;
    for (unsigned place = 0; place < map->places; place++)
        if ((needed & SVMX__AT(place)) && svmx__task_failed(svmx__segment_writer(segment, place)))
            return true;
    return false;
}

bool svmx__save_is_owed(svmx__buffer *buffer) {
    svmx__segments *map = &buffer->directory.map;
    SVMX__EACH_SEGMENT(segment, map, all_of(buffer)) {
        svmx__segment_settle(map, segment);
        const bool host =
            segment->epoch.members
                ? (segment->epoch.results & SVMX__AT(SVMX__HOST)) && svmx__task_done(segment->host.writer)
                : svmx__segment_has(segment, SVMX__HOST) && svmx__task_done(segment->host.writer);
        if (!host && !has_failed(map, segment))
            return true;
    }
    return buffer->host.kind->has_unwritten && buffer->host.kind->has_unwritten(&buffer->host);
}

svmx_status svmx__audit(svmx__buffer *buffer, svmx__waiter wait) {
    svmx__scheduler *scheduler = &buffer->context->scheduler;
    svmx__deps deps = {0};
    svmx__task *task;
    SVMX__TRY(svmx__epoch_audit(&buffer->directory, svmx__box_of(all_of(buffer))));
    if (!svmx__hazard_pending(&buffer->audits))
        return SVMX_OK;
    svmx__hazard_order(&buffer->audits, true, &deps);
    SVMX__TRY(svmx__task_join(scheduler, &deps, NULL, &task));
    (void)wait(scheduler, task); /* a failure is for the next sync */
    return SVMX_OK;
}

void svmx__print_loss(const svmx__buffer *buffer) {
    svmx__say_first("changes to %s%s%s were not written back: ", buffer->host.path ? "the file \"" : "",
                    buffer->host.path ? buffer->host.path : svmx__buffer_name(buffer),
                    buffer->host.path ? "\"" : "");
    svmx__print_message();
}
