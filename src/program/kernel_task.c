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
    const uint64_t serial = setting->svm ? binding->at.block->serial : 0;
    if (serial && setting->serial == serial && setting->offset == binding->at.offset)
        return SVMX_OK;
    setting->serial = 0;
    SVMX__TRY(bind(job, i));
    *setting = (struct svmx__setting){setting->svm, serial, binding->at.offset};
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
        status =
            SVMX__CL(device, clEnqueueNDRangeKernel, task->queue->handle, job->variant->kernel, grid->dims,
                     grid->offset[0] | grid->offset[1] | grid->offset[2] ? grid->offset : NULL, grid->global,
                     grid->local[0] ? grid->local : NULL, 0, NULL, &task->event);
    if (status != SVMX_OK)
        svmx__say_first("kernel %s: ", job->kernel->entries[device].name);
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
    job->reach = (svmx__reach){(void **)(job->args + count), reach.count};
    for (size_t i = 0; i < reach.count; i++)
        job->reach.pointers[i] = reach.pointers[i];
    char *bytes = (char *)(job->reach.pointers + reach.count);
    while (job->count < count && status == SVMX_OK) {
        job->args[job->count].binding = bindings[job->count];
        status = keep(&job->args[job->count], &bytes, queue->device);
        job->count += status == SVMX_OK;
    }
    if (status != SVMX_OK) {
        end(&job->task);
        svmx__task_release(&job->task);
        return status;
    }
    *task = &job->task;
    return SVMX_OK;
}
