#include "memory/command.h"

typedef struct command_task {
    svmx__task task;
    svmx__command command;
} command_task;

/* The widest pattern that the range allows. NVIDIA fills by single bytes five times slower. */
static size_t fill_period(size_t offset, size_t size) {
    const size_t bits = offset | size | 16;
    return bits & -bits;
}

bool svmx__command_can_fill(size_t offset, size_t size, uint64_t pattern) {
    return svmx__pattern_from(pattern, fill_period(offset, size)) == pattern;
}

static svmx_status run(svmx__task *task) {
    const svmx__command *command = &((command_task *)task)->command;
    const svmx__storage *storage = command->at.block->storage;
    const uint64_t pattern[2] = {command->pattern, command->pattern};
    if (command->rect.rows && command->verb == SVMX__DOWNLOAD)
        return svmx__rect_copy(task, (svmx__address){0}, command->at, command->host, &command->rect);
    if (command->rect.rows)
        return svmx__rect_copy(task, command->at, command->from, command->host, &command->rect);
    switch (command->verb) {
    case SVMX__UPLOAD:
        return storage->upload(task, command->at, command->host, command->size);
    case SVMX__DOWNLOAD:
        return storage->download(task, command->host, command->at, command->size);
    case SVMX__COPY:
        return storage->copy(task, command->at, command->from, command->size);
    case SVMX__FILL:
        return storage->fill(task, command->at, command->size, pattern,
                             fill_period(command->at.offset, command->size));
    case SVMX__MAP: {
        const svmx_status status = storage->map(task, command->at, command->size, command->access);
        task->outcome = status == SVMX_OK;
        return status;
    }
    case SVMX__UNMAP:
        /* A map that was enqueued may be open even if it is reported as failed. */
        if (command->map && !command->map->outcome)
            return SVMX_OK;
        /* A block that stays mapped is of no use to any later kernel, so this is worth a second try. */
        return storage->unmap(task, command->at) == SVMX_OK ? SVMX_OK : storage->unmap(task, command->at);
    case SVMX__COMMIT:
        break;
    }
    return storage->commit(task, command->at.block);
}

static void end(svmx__task *task) {
    svmx__task_release(((command_task *)task)->command.map);
}

static svmx__work work_of(const svmx__command *command) {
    switch (command->verb) {
    case SVMX__UPLOAD:
        return SVMX__WORK_TO_DEVICE;
    case SVMX__DOWNLOAD:
        return SVMX__WORK_TO_HOST;
    case SVMX__COPY:
        return command->at.block->device == command->from.block->device ? SVMX__WORK_WITHIN
                                                                        : SVMX__WORK_BETWEEN;
    case SVMX__FILL:
        return SVMX__WORK_FILL;
    default:
        return SVMX__WORK_NONE;
    }
}

/* A rectangle that no driver takes goes a plane, or a row, at a time. */
static svmx_status run_slabs(svmx__task *task) {
    svmx__command slab = ((command_task *)task)->command;
    const svmx__rect rect = slab.rect;
    const size_t count = rect.planes > 1 ? rect.planes : rect.rows;
    const size_t *steps = rect.planes > 1 ? rect.plane_pitch : rect.pitch;
    const bool down = slab.verb == SVMX__DOWNLOAD;
    slab.size /= count;
    slab.rect.rows = rect.planes > 1 ? rect.rows : 0;
    slab.rect.planes = 1;
    for (size_t i = 0; i < count; i++) {
        svmx__command each = slab;
        svmx__deps none = {0};
        svmx__task *child;
        each.at.offset += i * steps[down];
        if (each.host)
            each.host = (char *)each.host + i * steps[!down];
        else
            each.from.offset += i * steps[1];
        SVMX__TRY(svmx__command_child(&each, &none, task, &child));
    }
    return SVMX_OK;
}

/* Within one object, drivers look for an overlap by coordinates, so no row may run past the pitch. */
static size_t safe_width(const svmx__command *command) {
    const svmx__rect *rect = &command->rect;
    if (!rect->rows || command->at.block != command->from.block)
        return rect->width;
    return svmx__min(svmx__rect_unwrapped(rect, 0, command->at.offset),
                     svmx__rect_unwrapped(rect, 1, command->from.offset));
}

static svmx_status run_columns(svmx__task *task) {
    for (svmx__command rest = ((command_task *)task)->command; rest.rect.width > 0;) {
        svmx__command each = rest;
        svmx__deps none = {0};
        svmx__task *child;
        each.rect.width = safe_width(&rest);
        each.size = each.rect.width * each.rect.rows * each.rect.planes;
        SVMX__TRY(svmx__command_child(&each, &none, task, &child));
        rest.at.offset += each.rect.width;
        rest.from.offset += each.rect.width;
        rest.rect.width -= each.rect.width;
    }
    return SVMX_OK;
}

static svmx__task *make(const svmx__command *command, svmx__deps *deps) {
    static const svmx__task_type single = {SVMX__ON_QUEUE, run, end};
    static const svmx__task_type slabs = {SVMX__INLINE, run_slabs, NULL};
    static const svmx__task_type columns = {SVMX__INLINE, run_columns, NULL};
    const svmx__task_type *type = &single;
    if (!svmx__rect_is_legal(&command->rect))
        type = &slabs;
    else if (safe_width(command) < command->rect.width)
        type = &columns;
    command_task *made = svmx__task_new(command->queue->scheduler, type, sizeof *made,
                                        type == &single ? command->queue : NULL, deps);
    if (!made)
        return NULL;
    made->command = *command;
    made->task.label = (svmx__label){type == &single ? work_of(command) : SVMX__WORK_NONE, command->reason,
                                     command->buffer, command->size};
    made->task.label.source = command->from.block ? command->from.block->device->index : 0;
    svmx__task_retain(command->map);
    return &made->task;
}

svmx_status svmx__command_child(const svmx__command *command, svmx__deps *deps, svmx__task *parent,
                                svmx__task **task) {
    *task = make(command, deps);
    if (!*task)
        return SVMX_ERROR_HOST_MEMORY;
    svmx__task_submit(*task, parent);
    return SVMX_OK;
}

svmx_status svmx__command_submit(const svmx__command *command, svmx__deps *deps, svmx__task **task) {
    const bool writes = command->verb != SVMX__DOWNLOAD;
    svmx__hazard_order(&command->at.block->hazard, writes, deps);
    svmx__block_touch(command->from.block, false, deps, NULL);
    SVMX__TRY(svmx__command_child(command, deps, NULL, task));
    svmx__hazard_record(&command->at.block->hazard, writes, *task);
    svmx__block_touch(command->from.block, false, NULL, *task);
    return SVMX_OK;
}

svmx_status svmx__command_commit(svmx__block *block) {
    svmx__deps deps = {0};
    const svmx__command command = {.verb = SVMX__COMMIT,
                                   .queue = &block->device->queues[SVMX__UP],
                                   .at = {block},
                                   .reason = "allocation"};
    svmx__task *task = make(&command, &deps);
    if (!task)
        return SVMX_ERROR_HOST_MEMORY;
    SVMX__TRY(svmx__task_submit_now(task));
    svmx__hazard_record(&block->hazard, true, task);
    return SVMX_OK;
}
