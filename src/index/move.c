#include "index/move.h"

#include "embedded.h"
#include "program/kernel.h"
#include "shard/layout.h"

enum { TO, FROM, LIST, SIDES };

static const char reason[] = "rows by index";

typedef struct host_task {
    svmx__task task;
    svmx__move move;
    const svmx__host_memory *hosts[SIDES];
    size_t offsets[SIDES];
} host_task;

size_t svmx__move_limit(const svmx_context *context) {
    size_t limit = 1024 * SVMX__MIB;
    for (const svmx__device *device = context->devices; device < context->devices + context->count; device++)
        limit = svmx__min(limit, svmx__min(device->budget / 8, svmx__shard_largest(device)));
    return limit;
}

size_t svmx__move_count(const svmx_context *context, const size_t *rows, size_t count, size_t size) {
    count = svmx__min(count, svmx__max(svmx__move_limit(context) / (size + sizeof(uint32_t)), 1));
    while (rows[count - 1] - rows[0] > UINT32_MAX)
        count /= 2;
    return count;
}

static svmx_status copy_row(const host_task *job, size_t to, size_t from) {
    const size_t size = job->move.size;
    if (!job->hosts[TO]->kind->write)
        return svmx__host_read(job->hosts[FROM], (svmx__range){from, from + size},
                               job->hosts[TO]->bytes + to);
    char between[16384];
    for (size_t done = 0; done < size; done += sizeof between) {
        const size_t end = svmx__min(done + sizeof between, size);
        SVMX__TRY(svmx__host_read(job->hosts[FROM], (svmx__range){from + done, from + end}, between));
        SVMX__TRY(svmx__host_write(job->hosts[TO], (svmx__range){to + done, to + end}, between));
    }
    return SVMX_OK;
}

static svmx_status run_on_host(svmx__task *task) {
    const host_task *job = (host_task *)task;
    const svmx__move *move = &job->move;
    for (size_t position = 0; position < move->count; position++) {
        const uint32_t row = move->list ? move->list[position] - move->first : 0;
        if (row <= move->last)
            SVMX__TRY(copy_row(job, job->offsets[TO] + (move->scatters ? row : position) * move->size,
                               job->offsets[FROM] + (move->scatters ? position : row) * move->size));
    }
    return SVMX_OK;
}

static svmx_status submit_to_host(const svmx__move *move, svmx__access *access, const size_t *offsets,
                                  svmx__task **task) {
    static const svmx__task_type type = {SVMX__ON_WORKER, run_on_host, NULL};
    svmx__deps deps = {0};
    svmx__access_gather(access, &deps);
    host_task *job = svmx__task_new(&move->context->scheduler, &type, sizeof *job, NULL, &deps);
    if (!job)
        return SVMX_ERROR_HOST_MEMORY;
    job->move = *move;
    for (size_t i = 0; i < access->count; i++) {
        job->hosts[i] = &access->uses[i].buffer->host;
        job->offsets[i] = offsets[i];
    }
    *task = &job->task;
    job->task.label = (svmx__label){SVMX__WORK_APPLY, reason};
    svmx__task_submit(*task, NULL);
    return SVMX_OK;
}

static svmx__binding value(const void *bytes, size_t size) {
    return (svmx__binding){SVMX__BIND_VALUE, .size = size, .value = bytes};
}

/* The kernel takes whole blocks and offsets, so any replica will do, however it is aligned. */
static svmx_status submit_to_device(const svmx__move *move, svmx__access *access, const size_t *offsets,
                                    svmx__task **task) {
    enum { GROUP = 256, MOST_LANES = 1 << 24 };
    svmx__device *device = &move->context->devices[access->device];
    svmx_kernel *kernel = move->context->move_rows;
    svmx__binding bindings[13];
    uint64_t starts[SIDES];
    for (size_t i = 0; i < SIDES; i++) {
        const svmx__use *use = &access->uses[i];
        svmx__address at = {0};
        if (i < access->count)
            at = use->request.store
                     ? svmx__replica_at(use->request.store, offsets[i])
                     : (svmx__address){use->buffer->host.block, use->buffer->host.offset + offsets[i]};
        starts[i] = at.offset;
        bindings[2 * i] = (svmx__binding){SVMX__BIND_BLOCK, {at.block}};
        bindings[2 * i + 1] = value(&starts[i], sizeof *starts);
    }
    const unsigned aligned = 1U << __builtin_ctzll(starts[TO] | starts[FROM] | move->size | 16);
    const uint32_t word = aligned < 4 ? 1 : aligned;
    const uint32_t lane_bits = 63U - (unsigned)__builtin_clzll(svmx__min(move->size / word, MOST_LANES));
    const uint64_t wide[] = {move->count, move->size};
    const uint32_t narrow[] = {move->first, move->last, move->scatters, word, lane_bits};
    svmx__binding *next = &bindings[(size_t)2 * SIDES];
    for (size_t i = 0; i < SVMX__COUNT(wide); i++)
        *next++ = value(&wide[i], sizeof *wide);
    for (size_t i = 0; i < SVMX__COUNT(narrow); i++)
        *next++ = value(&narrow[i], sizeof *narrow);

    const size_t local = svmx__min(svmx__min(kernel->entries[device->index].info.max_group_size, GROUP),
                                   device->hardware.max_items[0]);
    const svmx_grid grid = {1, {svmx__round_up(move->count << lane_bits, local)}, {local}};
    svmx__deps deps = {0};
    /* Fills go into the queue first, so that the kernel can follow them at once. */
    svmx__scheduler_run(&move->context->scheduler);
    svmx__access_gather(access, &deps);
    SVMX__TRY(svmx__kernel_task(kernel, &device->queues[SVMX__COMPUTE], &grid, bindings,
                                SVMX__COUNT(bindings), (svmx__reach){0}, &deps, task));
    (*task)->label = (svmx__label){SVMX__WORK_APPLY, reason};
    return svmx__task_submit_now(*task);
}

/* Needs the lock, and releases it. Two threads may both build, and the second throws its work away. */
static svmx_status build(svmx_context *context) {
    const char *options[SVMX_MAX_DEVICES];
    for (unsigned d = 0; d < context->count; d++)
        options[d] = "";
    svmx_program *program = NULL;
    svmx_kernel *kernel = NULL;
    svmx__unlock(&context->scheduler);
    svmx_status status =
        svmx__program_compile(context, (const char *[]){svmx__move_cl}, 1, options, &program);
    status = status == SVMX_OK ? svmx_kernel_create(program, "move_rows", &kernel) : status;
    svmx_program_release(program);
    svmx__enter(context);
    SVMX__TRY(status);
    if (context->move_rows)
        svmx__kernel_drop(kernel);
    else
        context->move_rows = kernel;
    return SVMX__AGAIN;
}

static svmx_status attempt(const svmx__move *move, svmx__access *access) {
    const size_t rows = move->scatters ? move->count : (size_t)move->last + 1;
    const svmx__footprint footprints[SIDES] = {
        move->target, svmx__footprint_of(move->from, rows * move->size, SVMX__READ),
        svmx__footprint_of(move->list, move->count * sizeof *move->list, SVMX__READ)};
    const void *starts[SIDES] = {move->to, move->from, move->list};
    size_t offsets[SIDES] = {0};
    bool host_can = true;
    if (access->device != SVMX_HOST && !move->context->move_rows)
        return build(move->context);
    for (size_t i = 0; i < access->count; i++) {
        svmx__use *use = &access->uses[i];
        SVMX__TRY(svmx__use_of(move->context, &footprints[i], reason, use));
        use->bound = false;
        offsets[i] = (size_t)((const char *)starts[i] - use->buffer->host.base);
        host_can &= !use->buffer->host.kind->needs_maps;
    }
    if (access->device == SVMX_HOST && !host_can) {
        access->device = 0;
        return SVMX__AGAIN;
    }
    svmx__access_begin(move->context);
    const svmx_status status = svmx__access_prepare(access);
    if (status == SVMX_ERROR_DEVICE_MEMORY && access->device != SVMX_HOST && host_can) {
        access->device = SVMX_HOST;
        return SVMX__AGAIN;
    }
    if (status != SVMX_OK || move->stages)
        return svmx__access_retry(access, status);
    svmx__task *task;
    SVMX__TRY(access->device == SVMX_HOST ? submit_to_host(move, access, offsets, &task)
                                          : submit_to_device(move, access, offsets, &task));
    svmx__access_commit(access, task);
    return SVMX_OK;
}

svmx_status svmx__move_rows(const svmx__move *move) {
    svmx__use uses[SIDES];
    svmx__access access = {move->context, move->device, uses, move->list ? SIDES : LIST};
    SVMX__RETURN_LOCKED(move->context, attempt(move, &access));
}
