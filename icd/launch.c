/* Checks a kernel's enqueue, and takes its arguments as they are now. */
#include "launch.h"

#include "sampler.h"
#include "svm.h"

#include <stdio.h>
#include <string.h>

enum { VALUE_ALIGNMENT = 8 };

static cl_int check_grid(const struct icd_limits *limits, svmx_grid *grid, const size_t *offset,
                         const size_t *global, const size_t *local) {
    size_t items = 1;
    ICD_NEED(grid->dims >= 1 && grid->dims <= 3, CL_INVALID_WORK_DIMENSION);
    local = !local && limits->required[0] ? limits->required : local;
    for (unsigned i = 0; i < grid->dims; i++) {
        grid->global[i] = global ? global[i] : 0;
        grid->offset[i] = offset ? offset[i] : 0;
        grid->local[i] = local ? local[i] : 0;
        ICD_NEED(grid->global[i] <= SIZE_MAX - grid->offset[i], CL_INVALID_GLOBAL_OFFSET);
        ICD_NEED(!__builtin_mul_overflow(items, grid->global[i], &items), CL_INVALID_GLOBAL_WORK_SIZE);
    }
    if (!local || items == 0)
        return CL_SUCCESS;
    items = 1;
    for (unsigned i = 0; i < 3; i++) {
        const size_t size = i < grid->dims ? local[i] : 1;
        ICD_NEED(size > 0 && (!limits->required[0] || size == limits->required[i]),
                 CL_INVALID_WORK_GROUP_SIZE);
        ICD_NEED(size <= limits->largest_group && grid->global[i] % size == 0, CL_INVALID_WORK_GROUP_SIZE);
        ICD_NEED(size <= limits->items[i], CL_INVALID_WORK_ITEM_SIZE);
        items *= size;
    }
    return items <= limits->largest_group ? CL_SUCCESS : CL_INVALID_WORK_GROUP_SIZE;
}

static bool is_alive(const icd_argument *arg, icd_kind kind) {
    return icd_is(arg->pointer, kind) && ((const icd_object *)arg->pointer)->serial == arg->serial;
}

static size_t value_room(const icd_argument *arg) {
    return arg->kind == ICD_VALUE ? (arg->size + VALUE_ALIGNMENT - 1) / VALUE_ALIGNMENT * VALUE_ALIGNMENT : 0;
}

static cl_int take_argument(icd_launch *launch, cl_uint index, char *room) {
    cl_context context = launch->kernel->program->context;
    icd_argument arg = launch->kernel->args[index];
    cl_mem *memory = &launch->work.memories[index];
    ICD_NEED(arg.kind != ICD_UNSET, CL_INVALID_KERNEL_ARGS);
    ICD_NEED(arg.kind != ICD_OBJECT || is_alive(&arg, ICD_MEMORY), CL_INVALID_KERNEL_ARGS);
    ICD_NEED(arg.kind != ICD_SAMPLES || is_alive(&arg, ICD_SAMPLER), CL_INVALID_KERNEL_ARGS);
    if (arg.kind == ICD_VALUE)
        arg.pointer = memcpy(room, arg.pointer, arg.size);
    if (arg.kind == ICD_SAMPLES)
        icd_hold(arg.pointer);
    if (arg.kind == ICD_OBJECT)
        *memory = icd_hold(arg.pointer);
    if (arg.kind == ICD_POINTER) {
        ICD_NEED(*memory = icd_svm_find(context, arg.pointer),
                 icd_fail(context, CL_INVALID_KERNEL_ARGS,
                          "argument %u of kernel %s, %p, is in no SVM allocation of its context", index,
                          launch->entry->name, arg.pointer));
        arg.size = (size_t)((char *)arg.pointer - (*memory)->shadow);
    }
    launch->args[index] = arg;
    return CL_SUCCESS;
}

static bool svmx_takes(cl_mem_object_type type) {
    return type != CL_MEM_OBJECT_IMAGE1D_ARRAY && type != CL_MEM_OBJECT_IMAGE2D_ARRAY &&
           type != CL_MEM_OBJECT_IMAGE1D_BUFFER;
}

static cl_int choose_way(icd_launch *launch) {
    const icd_entry *entry = launch->entry;
    cl_mem nowhere = NULL;
    bool fine = false;
    bool svm = false;
    launch->why_direct = entry->svmx ? NULL : entry->build->why_direct;
    for (size_t i = 0; i < launch->work.count; i++) {
        cl_mem memory = launch->work.memories[i];
        if (!memory)
            continue;
        svm |= memory->root->is_svm;
        fine |= memory->root->storage == ICD_FINE;
        nowhere = memory->root->is_svm && memory->root->storage == ICD_SVMX ? memory->root : nowhere;
        if (!svmx_takes(memory->type))
            launch->why_direct = "it takes an image array, or the image of a buffer";
    }
    /* A kernel that is known to follow pointers may get them in a value or a buffer, though it should list
     * them. */
    svm |= !launch->lists && entry->why_addresses && !entry->why_effects && icd_svm_any();
    launch->at_addresses = fine || (svm && entry->why_addresses);
    if (launch->at_addresses)
        launch->why_direct = fine ? "it uses fine-grained SVM" : entry->why_addresses;
    if (!nowhere || !entry->why_addresses)
        return CL_SUCCESS;
    return icd_fail(
        launch->kernel->program->context, CL_INVALID_OPERATION,
        "kernel %s may need the true addresses of SVM (%s), but its allocation of %zu bytes has none: %s",
        entry->name, entry->why_addresses, nowhere->size,
        icd_svm_has_home() ? "it is above a member's largest allocation, or above the memory that "
                             "--device-memory leaves free"
                           : "no driver has SVM");
}

static cl_int run(icd_work *work, cl_event event) {
    icd_launch *launch = (icd_launch *)work;
    char why[ICD_REASON] = "";
    if (!launch->why_direct) {
        ICD_TRY(icd_svm_enter(work));
        const cl_int code = icd_place(launch, event, why);
        icd_svm_leave(work);
        if (!*why)
            return code;
    }
    icd_record_launch(work->record, 0, launch->why_direct ? launch->why_direct : why);
    return icd_run_directly(launch, event);
}

static void end(icd_work *work) {
    icd_launch *launch = (icd_launch *)work;
    for (cl_uint i = 0; i < launch->entry->count; i++)
        if (launch->args[i].kind == ICD_SAMPLES)
            icd_drop(launch->args[i].pointer);
    icd_drop(launch->kernel);
}

static cl_int fill_in(icd_launch *launch) {
    cl_kernel kernel = launch->kernel;
    const cl_uint count = launch->entry->count;
    char *room = (char *)(launch->args + count);
    for (cl_uint i = 0; i < count; room += value_room(&kernel->args[i++]))
        ICD_TRY(take_argument(launch, i, room));
    launch->lists = kernel->listed != NULL;
    for (size_t i = 0; launch->lists && i < kernel->listed_count; i++)
        launch->work.memories[count + i] = icd_svm_find(kernel->program->context, kernel->listed[i]);
    ICD_NEED(icd_kernel_local(kernel, launch->device) <=
                 launch->entry->limits[launch->device->first].local_room,
             CL_OUT_OF_RESOURCES);
    for (unsigned i = 0; i < launch->grid.dims; i++)
        launch->work.run = launch->grid.global[i] ? launch->work.run : NULL;
    ICD_TRY(choose_way(launch));
    launch->work.slow = launch->why_direct || icd_svm_may_wait(&launch->work);
    launch->work.drains = launch->why_direct;
    if (!launch->why_direct)
        icd_place_prepare(launch);
    return CL_SUCCESS;
}

static cl_int enqueue(const icd_request *request, cl_kernel kernel, cl_uint dims, const size_t *offset,
                      const size_t *global, const size_t *local) {
    svmx_grid grid = {dims};
    ICD_TRY(icd_request_check(request));
    ICD_TRY(icd_check(kernel, ICD_KERNEL));
    ICD_NEED(kernel->program->context == request->queue->context, CL_INVALID_CONTEXT);
    cl_device_id device = request->queue->device;
    const icd_entry *entry = kernel->entries[device->first];
    ICD_NEED(entry, CL_INVALID_PROGRAM_EXECUTABLE);
    ICD_TRY(check_grid(&entry->limits[device->first], &grid, offset, global, local));

    size_t size = sizeof(icd_launch);
    for (cl_uint i = 0; i < entry->count; i++)
        size += sizeof(icd_argument) + value_room(&kernel->args[i]);
    icd_launch *launch = icd_work_new(size, entry->count + kernel->listed_count, run);
    ICD_NEED(launch, CL_OUT_OF_HOST_MEMORY);
    launch->work.end = end;
    launch->work.record = entry->record;
    launch->kernel = icd_hold(kernel);
    launch->device = device;
    launch->entry = entry;
    launch->grid = grid;
    launch->profiled = request->event && (request->queue->flags & CL_QUEUE_PROFILING_ENABLE);
    const cl_int code = fill_in(launch);
    if (code == CL_SUCCESS)
        return icd_enqueue(request, &launch->work);
    icd_work_free(&launch->work);
    return code;
}

cl_int icd_clEnqueueNDRangeKernel(cl_command_queue queue, cl_kernel kernel, cl_uint dims,
                                  const size_t *offset, const size_t *global, const size_t *local,
                                  cl_uint count, const cl_event *list, cl_event *event) {
    return enqueue(&(icd_request){queue, CL_COMMAND_NDRANGE_KERNEL, count, list, event}, kernel, dims, offset,
                   global, local);
}

cl_int icd_clEnqueueTask(cl_command_queue queue, cl_kernel kernel, cl_uint count, const cl_event *list,
                         cl_event *event) {
    const size_t one = 1;
    return enqueue(&(icd_request){queue, CL_COMMAND_TASK, count, list, event}, kernel, 1, NULL, &one, &one);
}
