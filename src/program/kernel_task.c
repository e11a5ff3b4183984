/* The task that enqueues a kernel. It sets the arguments under the lock, so threads never race. */
#include "memory/release.h"
#include "memory/views.h"
#include "program/kernel.h"

typedef struct bound {
    svmx__binding binding;
    cl_mem view;
    unsigned *viewers; /* if it is counted among those */
} bound;

typedef struct kernel_task {
    svmx__task task;
    svmx_kernel *kernel;
    svmx__variant *variant;
    svmx_grid grid;
    svmx__reach reach;
    uint64_t shape;
    bool has_views;
    size_t count;
    bound args[]; /* and after them, the pointers of `reach` and the values' bytes */
} kernel_task;

static svmx_status bind(kernel_task *job, cl_uint i) {
    const unsigned device = job->task.queue->device;
    const svmx__binding *binding = &job->args[i].binding;
    if (binding->kind == SVMX__BIND_VALUE || binding->kind == SVMX__BIND_LOCAL)
        return SVMX__CL(device, clSetKernelArg, job->variant->kernel, i, binding->size, binding->value);
    if (!binding->at.block)
        return SVMX__CL(device, clSetKernelArg, job->variant->kernel, i, sizeof(cl_mem), &binding->value);
    /* Two arguments for the same bytes must be one object. */
    for (cl_uint earlier = 0; earlier < i; earlier++) {
        const bound *other = &job->args[earlier];
        if (other->view && other->binding.at.block == binding->at.block &&
            other->binding.at.offset == binding->at.offset)
            return SVMX__CL(device, clSetKernelArg, job->variant->kernel, i, sizeof(cl_mem), &other->view);
    }
    return binding->at.block->storage->bind(job->variant->kernel, i, binding->at, binding->size,
                                            &job->args[i].view);
}

static svmx_status bind_unless_set(kernel_task *job, cl_uint i) {
    const svmx__binding *binding = &job->args[i].binding;
    struct svmx__setting *setting = &job->variant->args[i];
    struct svmx__setting wanted = {.offset = binding->at.offset};
    /* The user may set the arguments of a cl_kernel of their own. */
    const bool own = job->kernel->program->source != NULL || job->kernel->takes_shifts;
    if (setting->svm || (own && binding->kind == SVMX__BIND_BLOCK && binding->at.block && !job->has_views)) {
        wanted.serial = binding->at.block->serial;
    } else if (own && binding->kind == SVMX__BIND_BLOCK && !binding->at.block && !binding->value) {
        wanted = (struct svmx__setting){.serial = SVMX__SET_TO_VALUE};
    } else if (own && binding->kind == SVMX__BIND_VALUE && binding->size <= sizeof wanted.offset) {
        wanted = (struct svmx__setting){.serial = SVMX__SET_TO_VALUE};
        memcpy(&wanted.offset, binding->value, binding->size);
    }
    if (wanted.serial && setting->serial == wanted.serial && setting->offset == wanted.offset)
        return SVMX_OK;
    setting->serial = 0;
    SVMX__TRY(bind(job, i));
    setting->offset = wanted.offset; /* other threads read `svm` */
    setting->serial = wanted.serial;
    return SVMX_OK;
}

static svmx_status list_reach(const kernel_task *job) {
    const svmx__device *device = &job->kernel->program->context->devices[job->task.queue->device];
    const cl_int code = clSetKernelExecInfo(job->variant->kernel, CL_KERNEL_EXEC_INFO_SVM_PTRS,
                                            job->reach.count * sizeof(void *), job->reach.pointers);
    if (code == CL_INVALID_KERNEL && device->hardware.quirks.refuses_exec_info)
        return SVMX_OK;
    return svmx__opencl_status(code, "clSetKernelExecInfo", device->index);
}

static svmx_status run(svmx__task *task) {
    kernel_task *job = (kernel_task *)task;
    const unsigned device = task->queue->device;
    const svmx_grid *grid = &job->grid;
    svmx_status status = SVMX_OK;
    for (cl_uint i = 0; i < job->count && status == SVMX_OK; i++)
        status = bind_unless_set(job, i);
    if (status == SVMX_OK && job->reach.count > 0)
        status = list_reach(job);
    if (status == SVMX_OK)
        status = SVMX__ENQUEUE(clEnqueueNDRangeKernel, job->variant->kernel, grid->dims,
                               grid->offset[0] | grid->offset[1] | grid->offset[2] ? grid->offset : NULL,
                               grid->global, grid->local[0] ? grid->local : NULL);
    if (status != SVMX_OK)
        svmx__say_first("kernel %s: ", job->kernel->entries[device].name);
    else if (!task->routine)
        job->variant->accepted = job->shape;
    return status;
}

static void end(svmx__task *task) {
    kernel_task *job = (kernel_task *)task;
    for (size_t i = job->count; i-- > 0;) { /* the newest view goes first */
        const bound *arg = &job->args[i];
        if (arg->viewers)
            --*arg->viewers;
        if (arg->view)
            (void)clReleaseMemObject(arg->view);
        if (arg->binding.kind == SVMX__BIND_MEM)
            svmx__release_theirs(&job->kernel->program->context->devices[task->queue->device],
                                 svmx__unconst(arg->binding.value));
        if (arg->binding.kind == SVMX__BIND_SAMPLER)
            (void)clReleaseSampler(svmx__unconst(arg->binding.value));
    }
    svmx__kernel_drop(job->kernel);
}

static svmx_status keep(bound *arg, char **bytes, unsigned device) {
    svmx__binding *binding = &arg->binding;
    if (binding->kind == SVMX__BIND_VALUE) {
        binding->value = memcpy(*bytes, binding->value, binding->size);
        *bytes += svmx__round_up(binding->size, 8);
    }
    arg->viewers = svmx__view_take(binding->at, binding->size);
    if (binding->kind == SVMX__BIND_MEM)
        return SVMX__CL(device, clRetainMemObject, svmx__unconst(binding->value));
    if (binding->kind == SVMX__BIND_SAMPLER)
        return SVMX__CL(device, clRetainSampler, svmx__unconst(binding->value));
    return SVMX_OK;
}

/* A hash of what a driver may refuse a launch for; or 0 if setting its arguments takes more than a call each.
 */
static uint64_t shape_of(const svmx_grid *grid, const svmx__binding *bindings, size_t count) {
    const uint64_t odd = 0x9e3779b97f4a7c15U;
    uint64_t hash = grid->dims;
    for (unsigned i = 0; i < grid->dims; i++)
        hash = ((hash + grid->local[i]) * odd +
                (grid->local[0] ? (uint64_t)__builtin_clzll(grid->global[i]) : grid->global[i])) *
               odd;
    for (const svmx__binding *binding = bindings; binding < bindings + count; binding++) {
        const svmx__block *block = binding->kind == SVMX__BIND_BLOCK ? binding->at.block : NULL;
        if (binding->kind == SVMX__BIND_MEM || binding->kind == SVMX__BIND_SAMPLER ||
            (block && !block->svm && (binding->size || binding->at.offset)))
            return 0;
        hash = (hash + (block ? 0 : binding->size)) * odd;
    }
    return hash | 1;
}

svmx_status svmx__kernel_task(svmx_kernel *kernel, svmx__queue *queue, const svmx_grid *grid,
                              const svmx__binding *bindings, size_t count, svmx__reach reach,
                              svmx__deps *deps, svmx__task **task) {
    static const svmx__task_type type = {SVMX__ON_QUEUE, run, end};
    svmx__variant *variant;
    svmx_status status = svmx__kernel_variant(kernel, queue->device, bindings, reach.count > 0, &variant);
    for (size_t i = 0; i < count && status == SVMX_OK; i++)
        status = svmx__view_order(bindings[i].at, bindings[i].size, deps);
    if (status != SVMX_OK) {
        svmx__deps_clear(deps);
        return status;
    }
    size_t size = sizeof(kernel_task) + count * sizeof(bound) + reach.count * sizeof(void *);
    for (size_t i = 0; i < count; i++)
        size += bindings[i].kind == SVMX__BIND_VALUE ? svmx__round_up(bindings[i].size, 8) : 0;
    kernel_task *job = svmx__task_new(queue->scheduler, &type, size, queue, deps);
    if (!job)
        return SVMX_ERROR_HOST_MEMORY;
    job->kernel = kernel;
    kernel->references++;
    job->variant = variant;
    job->grid = *grid;
    job->shape = queue->bursts && reach.count == 0 ? shape_of(grid, bindings, count) : 0;
    job->task.keeps_events = &variant->keeps_events;
    job->task.routine = job->shape && job->shape == variant->accepted;
    job->reach = (svmx__reach){(void **)(job->args + count), reach.count};
    for (size_t i = 0; i < reach.count; i++)
        job->reach.pointers[i] = reach.pointers[i];
    char *bytes = (char *)(job->reach.pointers + reach.count);
    while (job->count < count && status == SVMX_OK) {
        job->args[job->count].binding = bindings[job->count];
        job->has_views |= bindings[job->count].kind == SVMX__BIND_BLOCK && bindings[job->count].size > 0;
        status = keep(&job->args[job->count], &bytes, queue->device);
        job->count += status == SVMX_OK;
    }
    if (status != SVMX_OK) {
        svmx__task_discard(&job->task);
        return status;
    }
    *task = &job->task;
    return SVMX_OK;
}
