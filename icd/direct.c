/* Runs the launches that svmx_launch() cannot describe: on one member, with all of each argument lent to it.
 */
#include "direct.h"

#include "launch.h"
#include "sampler.h"
#include "svm.h"

#include <stdlib.h>

pthread_rwlock_t icd_leasing = PTHREAD_RWLOCK_INITIALIZER;

/* What the driver gets for one argument. */
typedef struct loan {
    svmx_lease *lease; /* of all arguments in its root, unless an earlier argument has that */
    cl_mem buffer;     /* has its bytes from `offset` */
    size_t offset;
    bool is_part;       /* it has others too */
    cl_mem view, image; /* made for the launch, or NULL */
} loan;

typedef struct run {
    const icd_launch *launch;
    cl_context context;
    unsigned member;
    cl_command_queue queue;
    cl_kernel kernel;
    icd_reach reach;
    loan *loans;
} run;

static bool is_in_place(const run *job, cl_mem memory) {
    return job->launch->at_addresses && memory->root->storage != ICD_SVMX;
}

static cl_int lend(run *job, cl_uint index) {
    const icd_launch *launch = job->launch;
    cl_mem *memories = launch->work.memories;
    cl_mem own = memories[index];
    char *begin = own->bytes;
    char *end = begin + own->size;
    cl_uint first = index;
    bool reads = true;
    for (cl_uint i = launch->entry->count; i-- > 0;) {
        const icd_parameter *parameter = &launch->entry->parameters[i];
        if (!memories[i] || memories[i]->root != own->root)
            continue;
        first = i;
        begin = memories[i]->bytes < begin ? memories[i]->bytes : begin;
        end = memories[i]->bytes + memories[i]->size > end ? memories[i]->bytes + memories[i]->size : end;
        reads &= parameter->constant || (parameter->is_const && (memories[i]->flags & CL_MEM_READ_ONLY));
    }
    const size_t size = (size_t)(end - begin);
    svmx_lease **lease = &job->loans[first].lease;
    const svmx_status status =
        *lease ? SVMX_OK
               : svmx_acquire(icd_members.svmx, job->member,
                              reads ? svmx_read(begin, size) : svmx_write(begin, size), lease);
    ICD_NEED(*lease, icd_fail(job->context,
                              status == SVMX_ERROR_DEVICE_MEMORY ? CL_MEM_OBJECT_ALLOCATION_FAILURE
                                                                 : CL_OUT_OF_RESOURCES,
                              "kernel %s must run on one device, with all of its arguments: %s",
                              launch->entry->name, svmx_error_message()));
    own->root->holders = 1U << job->member;
    job->loans[index].buffer = (*lease)->memory;
    job->loans[index].offset =
        (*lease)->offset + (size_t)(own->bytes - begin) + icd_argument_offset(&launch->args[index]);
    job->loans[index].is_part = own->size < size;
    return clWaitForEvents(1, &(*lease)->ready);
}

/* Gives a buffer that starts at the argument's first byte. */
static cl_int view(const run *job, loan *own, size_t size, cl_mem *buffer) {
    cl_int code = CL_SUCCESS;
    if (own->offset > 0 || own->is_part)
        own->view = clCreateSubBuffer(own->buffer, 0, CL_BUFFER_CREATE_TYPE_REGION,
                                      &(cl_buffer_region){own->offset, size}, &code);
    *buffer = own->view ? own->view : own->buffer;
    if (code != CL_MISALIGNED_SUB_BUFFER_OFFSET)
        return code;
    return icd_fail(job->context, code,
                    "kernel %s needs all of an allocation, but its pointer at offset %zu is not aligned as a "
                    "sub-buffer must be",
                    job->launch->entry->name, own->offset);
}

static cl_int make_image(const run *job, cl_mem memory, loan *own) {
    cl_image_desc shape = icd_image_shape(memory);
    cl_int code;
    if (memory->type == CL_MEM_OBJECT_IMAGE1D_BUFFER)
        ICD_TRY(view(job, own, memory->size, &shape.buffer));
    own->image = clCreateImage(icd_members.each[job->member].context,
                               memory->flags & (CL_MEM_READ_ONLY | CL_MEM_WRITE_ONLY | CL_MEM_READ_WRITE),
                               &memory->format, &shape, NULL, &code);
    if (code != CL_SUCCESS || shape.buffer)
        return code;
    return clEnqueueCopyBufferToImage(job->queue, own->buffer, own->image, own->offset, (size_t[3]){0},
                                      memory->extent, 0, NULL, NULL);
}

static cl_int bind(run *job, cl_uint index) {
    const icd_argument *arg = &job->launch->args[index];
    cl_mem memory = job->launch->work.memories[index];
    loan *own = &job->loans[index];
    cl_mem real = NULL;
    if (arg->kind == ICD_VALUE || arg->kind == ICD_LOCAL)
        return clSetKernelArg(job->kernel, index, arg->size, arg->pointer);
    if (arg->kind == ICD_SAMPLES)
        return clSetKernelArg(job->kernel, index, sizeof(cl_sampler),
                              &((cl_sampler)arg->pointer)->real[job->member]);
    if (memory && is_in_place(job, memory)) {
        ICD_NEED(!icd_is_image(memory),
                 icd_fail(job->context, CL_INVALID_OPERATION,
                          "kernel %s needs the true addresses of SVM, so it cannot take an image of it",
                          job->launch->entry->name));
        return clSetKernelArgSVMPointer(job->kernel, index,
                                        memory->root->shadow + icd_origin(memory) + icd_argument_offset(arg));
    }
    if (memory) {
        ICD_TRY(lend(job, index));
        ICD_TRY(icd_is_image(memory) ? make_image(job, memory, own)
                                     : view(job, own, memory->size - icd_argument_offset(arg), &real));
    }
    return clSetKernelArg(job->kernel, index, sizeof(cl_mem), own->image ? &own->image : &real);
}

/* `last` gets the event of the kernel, and then of each command that follows it. */
static cl_int enqueue(run *job, cl_event event, cl_event *last) {
    const icd_launch *launch = job->launch;
    const svmx_grid *grid = &launch->grid;
    for (cl_uint i = 0; i < launch->entry->count; i++)
        ICD_TRY(bind(job, i));
    if (job->reach.count > 0) /* some drivers refuse the list, and reach everything anyway */
        (void)clSetKernelExecInfo(job->kernel, CL_KERNEL_EXEC_INFO_SVM_PTRS,
                                  job->reach.count * sizeof(void *), job->reach.pointers);
    event->start = event->start ? event->start : icd_now();
    ICD_TRY(clEnqueueNDRangeKernel(job->queue, job->kernel, grid->dims,
                                   grid->offset[0] | grid->offset[1] | grid->offset[2] ? grid->offset : NULL,
                                   grid->global, grid->local[0] ? grid->local : NULL, 0, NULL, &last[0]));
    for (cl_uint i = 0; i < launch->entry->count; i++) {
        cl_mem memory = launch->work.memories[i];
        const loan *own = &job->loans[i];
        if (own->image && !memory->parent && !launch->entry->parameters[i].constant)
            ICD_TRY(clEnqueueCopyImageToBuffer(job->queue, own->image, own->buffer, (size_t[3]){0},
                                               memory->extent, own->offset, 0, NULL, NULL));
    }
    ICD_TRY(clEnqueueMarkerWithWaitList(job->queue, 0, NULL, &last[1]));
    return clFlush(job->queue);
}

static cl_int run_with_leases(run *job, cl_event event) {
    const cl_uint count = job->launch->entry->count;
    cl_event events[2] = {NULL};
    bool leases = false;
    for (cl_uint i = 0; i < count; i++)
        leases |= job->launch->work.memories[i] && !is_in_place(job, job->launch->work.memories[i]);
    if (leases)
        pthread_rwlock_wrlock(&icd_leasing);
    cl_int code = enqueue(job, event, events);
    if (code != CL_SUCCESS)
        (void)clFinish(job->queue);
    for (const loan *own = job->loans; own < job->loans + count; own++) {
        const svmx_status status =
            own->lease ? svmx_release(icd_members.svmx, own->lease, events, code ? 0 : 2) : SVMX_OK;
        code = code ? code : icd_status(job->context, status);
    }
    if (leases)
        pthread_rwlock_unlock(&icd_leasing);
    if (code == CL_SUCCESS && clWaitForEvents(2, events) != CL_SUCCESS)
        code = icd_fail(job->context, CL_OUT_OF_RESOURCES, "kernel %s failed on device %u",
                        job->launch->entry->name, job->member);
    for (size_t i = 0; i < ICD_COUNT(events) && events[i]; i++)
        (void)clReleaseEvent(events[i]);
    for (cl_uint i = count; i-- > 0;) { /* NVIDIA needs the newest view to go first */
        if (job->loans[i].image)
            (void)clReleaseMemObject(job->loans[i].image);
        if (job->loans[i].view)
            (void)clReleaseMemObject(job->loans[i].view);
    }
    return code;
}

static cl_int run_with_memory(run *job, cl_event event) {
    const icd_launch *launch = job->launch;
    cl_int code = launch->at_addresses
                      ? icd_svm_reach(job->context, &launch->work,
                                      !launch->lists && launch->entry->why_addresses, &job->reach)
                      : icd_svm_enter(&launch->work);
    const bool entered = code == CL_SUCCESS;
    code = code ? code : run_with_leases(job, event);
    if (launch->at_addresses)
        icd_svm_end_reach(&job->reach);
    else if (entered)
        icd_svm_leave(&launch->work);
    return code;
}

/* An SVM pointer keeps the bytes before it only at its true address. */
static bool prefers_addresses(const icd_launch *launch) {
    bool any = false;
    for (cl_uint i = 0; i < launch->entry->count; i++)
        any |=
            icd_argument_offset(&launch->args[i]) > 0 && launch->work.memories[i]->storage == ICD_ADDRESSED;
    return any;
}

cl_int icd_run_directly(icd_launch *launch, cl_event event) {
    run job = {launch, event->context, icd_place_home(launch)};
    const cl_program *real = launch->entry->build->real;
    cl_int code;
    launch->at_addresses |= prefers_addresses(launch);
    for (unsigned m = 0; launch->at_addresses && !icd_svm_reaches(job.member) && m < icd_members.count; m++)
        job.member = real[m] && icd_svm_reaches(m) ? m : job.member;
    ICD_NEED(
        !launch->at_addresses || icd_svm_reaches(job.member),
        icd_fail(job.context, CL_INVALID_OPERATION,
                 "kernel %s needs the true addresses of SVM, but is not built for a device that has them",
                 launch->entry->name));
    ICD_TRY(icd_member_queue(job.member, ICD_FOR_KERNELS, &job.queue));
    /* A new one, since on NVIDIA an argument that has held an SVM pointer takes no cl_mem. */
    job.kernel = clCreateKernel(real[job.member], launch->entry->name, &code);
    ICD_TRY(code);
    job.loans = calloc(launch->entry->count + 1, sizeof *job.loans);
    code = job.loans ? run_with_memory(&job, event) : CL_OUT_OF_HOST_MEMORY;
    free(job.loans);
    (void)clReleaseKernel(job.kernel);
    return code;
}
