#include "memory/command.h"

typedef struct command_task {
    svmx__task task;
    svmx__command command;
    uint64_t pattern[2]; /* of a fill */
} command_task;

/* The widest pattern that the range allows. NVIDIA fills by single bytes five times slower. */
static size_t fill_period(size_t offset, size_t size) {
    const size_t bits = offset | size | 16;
    return bits & -bits;
}

bool svmx__command_can_fill(size_t offset, size_t size, uint64_t pattern) {
    return svmx__pattern_from(pattern, fill_period(offset, size)) == pattern;
}

static svmx__rect_copy copy_of(const svmx__command *command) {
    if (command->verb == SVMX__DOWNLOAD)
        return (svmx__rect_copy){command->rect, {{0}, command->at}, command->host};
    return (svmx__rect_copy){command->rect, {command->at, command->from}, command->host};
}

static svmx_status enqueue(svmx__task *task) {
    const svmx__command *command = &((command_task *)task)->command;
    const svmx__storage *storage = command->at.block->storage;
    uint64_t *pattern = ((command_task *)task)->pattern;
    if (command->rect.rows)
        return svmx__rect_enqueue(task, copy_of(command));
    switch (command->verb) {
    case SVMX__UPLOAD:
        return storage->upload(task, command->at, command->host, command->size);
    case SVMX__DOWNLOAD:
        return storage->download(task, command->host, command->at, command->size);
    case SVMX__COPY:
        return storage->copy(task, command->at, command->from, command->size);
    case SVMX__FILL:
        pattern[0] = pattern[1] = command->pattern;
        /* A fill is a kernel, whose enqueue takes twice as long. */
        if (command->size <= 2 * sizeof *pattern && command->at.block->device->hardware.quirks.quick_uploads)
            return storage->upload(task, command->at, pattern, command->size);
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

/* A task's event must stand for all before it in its queue. The issuer gives one that has none a marker's. */
static svmx_status run(svmx__task *task) {
    const svmx__command *command = &((command_task *)task)->command;
    if (command->verb <= SVMX__FILL || !command->at.block->device->hardware.quirks.idle_events_skip)
        return enqueue(task);
    task->quiet = true;
    const svmx_status status = enqueue(task);
    task->quiet = false;
    return status;
}

static void end(svmx__task *task) {
    svmx__task_release(((command_task *)task)->command.map);
}

static svmx__work_kind work_of(const svmx__command *command) {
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

static svmx_status submit_part(svmx__task *parent, svmx__rect_copy part) {
    svmx__command command = ((command_task *)parent)->command;
    svmx__deps none = {0};
    svmx__task *child;
    command.at = part.ends[command.verb == SVMX__DOWNLOAD];
    command.from = command.verb == SVMX__COPY ? part.ends[1] : command.from;
    command.host = part.host;
    command.size = part.rect.width * part.rect.rows * part.rect.planes;
    command.rect = part.rect.rows * part.rect.planes > 1 ? part.rect : (svmx__rect){0};
    return svmx__command_child(&command, &none, parent, &child);
}

static svmx_status run_parts(svmx__task *task) {
    svmx__rect_copy rest = copy_of(&((command_task *)task)->command);
    for (svmx__rect_copy first; svmx__rect_divide(&rest, &first);)
        SVMX__TRY(submit_part(task, first));
    return submit_part(task, rest);
}

static svmx__task *make(const svmx__command *command, svmx__deps *deps) {
    static const svmx__task_type single = {SVMX__ON_QUEUE, run, end};
    static const svmx__task_type parts = {SVMX__INLINE, run_parts, NULL};
    svmx__rect_copy rest = copy_of(command);
    svmx__rect_copy first;
    const bool whole = !command->rect.rows || !svmx__rect_divide(&rest, &first);
    command_task *made = svmx__task_new(command->queue->scheduler, whole ? &single : &parts, sizeof *made,
                                        whole ? command->queue : NULL, deps);
    if (!made)
        return NULL;
    made->command = *command;
    made->task.routine = command->verb <= SVMX__FILL && !command->rect.rows;
    made->task.label = (svmx__label){whole ? work_of(command) : SVMX__WORK_NONE, command->reason,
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
