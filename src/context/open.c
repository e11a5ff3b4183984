/* Opens contexts. */
#include "context/open.h"
#include "context/choose.h"
#include "context/options.h"
#include "context/peers.h"
#include "os/system.h"
#include "trace/record.h"
#include "trace/trace.h"

#include <stdlib.h>

/* More threads than this add nothing to a memcpy. */
enum { MAX_WORKERS = 16, CORES_TO_SPIN = 8 };
enum { MOST_IN_SVM = 1024 };

static svmx_context *context_new(unsigned count) {
    svmx_context *context = calloc(1, sizeof *context + count * sizeof *context->devices);
    if (!context)
        return NULL;
    context->references = 1;
    context->count = count;
    context->hooks = &svmx__context_hooks;
    svmx__link *lists[] = {&context->active, &context->pointing, &context->freed, &context->merges,
                           &context->old_slots};
    for (size_t i = 0; i < SVMX__COUNT(lists); i++)
        svmx__link_init(lists[i]);
    for (unsigned d = 0; d < count; d++) {
        svmx__device *device = &context->devices[d];
        device->context = context;
        device->index = d;
        svmx__link_init(&device->replicas);
        svmx__link_init(&device->spare);
        svmx__link_init(&device->dying);
        svmx__link_init(&device->garbage);
    }
    return context;
}

static svmx_status adopt_queue(svmx__device *device, cl_command_queue queue, cl_device_id *id) {
    const unsigned d = device->index;
    cl_command_queue_properties properties;
    cl_context cl;
    if (!queue)
        return SVMX__INVALID("queue %u is NULL", d);
    SVMX__TRY(
        SVMX__CL(d, clGetCommandQueueInfo, queue, CL_QUEUE_PROPERTIES, sizeof properties, &properties, NULL));
    if (properties & CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE)
        return SVMX__INVALID("queue %u is out of order; svmx needs in-order queues", d);
    SVMX__TRY(SVMX__CL(d, clGetCommandQueueInfo, queue, CL_QUEUE_DEVICE, sizeof(cl_device_id), id, NULL));
    SVMX__TRY(SVMX__CL(d, clGetCommandQueueInfo, queue, CL_QUEUE_CONTEXT, sizeof(cl_context), &cl, NULL));
    SVMX__TRY(SVMX__CL(d, clRetainContext, cl));
    device->cl = cl;
    device->queues[SVMX__COMPUTE].profiled = properties & CL_QUEUE_PROFILING_ENABLE;
    return SVMX_OK;
}

/* 80% of the memory that a device's blocks take, divided among all that take from it. */
static size_t default_budget(const svmx_context *context, const svmx__device *device) {
    const svmx__hardware *own = &device->hardware;
    size_t memory = own->memory;
    size_t sharers = 1;
    size_t on_host = 1;
    for (const svmx__device *other = context->devices; other < context->devices + context->count; other++) {
        const svmx__hardware *theirs = &other->hardware;
        if (other == device)
            continue;
        const bool repeats = own->quirks.allocates_on_all && other->cl == device->cl;
        sharers += repeats || theirs->id == own->id || (theirs->host_memory && own->host_memory);
        on_host += theirs->quirks.svm_takes_host;
        memory = repeats ? svmx__min(memory, theirs->memory) : memory;
    }
    memory /= sharers;
    if (own->quirks.svm_takes_host && context->storage->svm && !context->avoids_svm)
        memory = svmx__min(memory, context->ram / on_host);
    return memory / 5 * 4;
}

static void set_budgets(svmx_context *context, const svmx__settings *settings) {
    context->ram = svmx__ram_size();
    const size_t pinned = svmx__size_of(settings->pinned_memory, context->ram);
    context->pinned_budget = pinned ? pinned : context->ram / 4;
    context->largest_svm = context->storage->svm && !context->avoids_svm ? SIZE_MAX : 0;
    /* Drivers keep their SVM allocations in a list, and each buffer's replicas add to it. */
    context->most_in_svm = context->storage->in_place ? SIZE_MAX : MOST_IN_SVM;
    context->workspace = context->storage->replicas;
    context->pinner = &context->devices[0];
    for (svmx__device *device = context->devices; device < context->devices + context->count; device++) {
        const svmx__hardware *hardware = &device->hardware;
        const size_t asked = svmx__size_of(settings->device_memory, hardware->memory);
        device->budget = asked ? svmx__min(asked, hardware->memory) : default_budget(context, device);
        /* clSVMAlloc is bound by the limit of every device in its cl_context. */
        context->largest_svm =
            svmx__min(context->largest_svm, svmx__min(hardware->largest_allocation, device->budget));
        if (hardware->quirks.svm_cost)
            context->workspace = context->plain;
        if (context->pinner->hardware.host_memory && !hardware->host_memory)
            context->pinner = device;
    }
}

/* The driver is not known before this, so it runs under the lock of those that take one call at a time. */
static svmx_status survey(svmx_context *context, cl_device_id *ids, const cl_command_queue *queues) {
    for (unsigned d = 0; d < context->count; d++) {
        svmx__hardware *hardware = &context->devices[d].hardware;
        if (queues)
            SVMX__TRY(adopt_queue(&context->devices[d], queues[d], &ids[d]));
        SVMX__TRY(svmx__hardware_query(ids[d], hardware));
        SVMX__TRY(svmx__discover_indices(hardware));
        SVMX__TRY(svmx__quirks_admit(hardware, d));
        if (hardware->quirks.build_sharers > 0)
            svmx__ordinal_take(&context->devices[d].ordinal);
    }
    return SVMX_OK;
}

static void *locate(void *context) {
    svmx__context_locate(context);
    return NULL;
}

/* This may build programs, and wait for devices. */
static svmx_status configure(svmx_context *context, const svmx__settings *settings, bool adopted) {
    bool cards = false;
    for (unsigned d = 0; d < context->count; d++)
        cards |= !context->devices[d].hardware.host_memory;
    /* hwloc reads the machine while the driver makes its contexts. */
    svmx__thread locator;
    SVMX__TRY(cards ? svmx__thread_start(&locator, locate, context) : SVMX_OK);
    svmx__driver_enter(&context->scheduler);
    const svmx_status status = svmx__choose(context, &settings->options);
    svmx__driver_leave(&context->scheduler);
    if (cards)
        svmx__thread_join(locator);
    SVMX__TRY(status);
    if (adopted)
        context->separate = !svmx__one_context(context);
    set_budgets(context, settings);
    return SVMX_OK;
}

void svmx__context_locate(svmx_context *context) {
    if (context->located)
        return;
    context->located = true;
    context->topology = svmx__topology_load();
    for (svmx__device *device = context->devices; device < context->devices + context->count; device++)
        device->locality = svmx__locality_of_device(context->topology, &device->hardware);
}

static svmx_status open_queue(svmx__device *device, unsigned which, cl_command_queue given, bool profiled) {
    static const char *const names[] = {"compute", "upload", "download", "timed compute"};
    svmx__queue *queue = &device->queues[which];
    cl_int code;
    queue->scheduler = &device->context->scheduler;
    queue->name = names[which];
    queue->device = device->index;
    queue->index = device->index * SVMX__QUEUES + which;
    queue->bursts =
        !svmx__is_cpu(&device->hardware) && !queue->scheduler->serial && !device->hardware.quirks.frees_race;
    queue->eager = device->hardware.quirks.starts_unflushed;
    queue->domain = device->hardware.quirks.takes_wait_lists ? device->cl : NULL;
    /* A transfer that waited in its queue would hold up others that have nothing to do with it. */
    queue->lists_waits = queue->domain && which != SVMX__UP && which != SVMX__DOWN;
    svmx__driver_enter(queue->scheduler);
    if (given) {
        code = clRetainCommandQueue(given);
        queue->handle = code == CL_SUCCESS ? given : NULL;
    } else {
        queue->profiled = profiled;
        queue->handle = clCreateCommandQueue(device->cl, device->hardware.id,
                                             profiled ? CL_QUEUE_PROFILING_ENABLE : 0, &code);
    }
    svmx__driver_leave(queue->scheduler);
    SVMX__TRY(
        svmx__opencl_status(code, given ? "clRetainCommandQueue" : "clCreateCommandQueue", device->index));
    SVMX__TRY(svmx__queue_start(queue));
    svmx__locality_bind_thread(&device->locality, queue->watcher);
    return SVMX_OK;
}

static svmx_status open_queues(svmx__device *device, cl_command_queue given) {
    const bool timing = device->context->scheduler.timing;
    const bool one_compute = given || timing || svmx__is_cpu(&device->hardware);
    device->timed = &device->queues[one_compute ? SVMX__COMPUTE : SVMX__TIMED];
    SVMX__TRY(open_queue(device, SVMX__COMPUTE, given, one_compute));
    SVMX__TRY(open_queue(device, SVMX__UP, NULL, timing));
    SVMX__TRY(open_queue(device, SVMX__DOWN, NULL, timing));
    return one_compute ? SVMX_OK : open_queue(device, SVMX__TIMED, NULL, true);
}

static svmx_status start(svmx_context *context, const svmx__settings *settings, cl_device_id *ids,
                         const cl_command_queue *queues) {
    const svmx_options *options = &settings->options;
    svmx__mutex_lock(&svmx__driver_lock);
    const svmx_status surveyed = survey(context, ids, queues);
    svmx__mutex_unlock(&svmx__driver_lock);

    svmx__scheduler *scheduler = &context->scheduler;
    const size_t cores = svmx__host_cores();
    scheduler->shares_queues = queues != NULL;
    scheduler->timing = options->timing == SVMX_ON || options->trace || settings->record;
    scheduler->spin = cores >= CORES_TO_SPIN && cores >= 4 * (size_t)context->count;
    for (unsigned d = 0; d < context->count; d++) {
        scheduler->serial |= context->devices[d].hardware.quirks.one_call_at_a_time;
        scheduler->spin &= !svmx__is_cpu(&context->devices[d].hardware);
    }
    scheduler->spin &= !scheduler->serial;
    svmx__scheduler_init(scheduler, &svmx__accountant, cores);
    SVMX__TRY(surveyed);
    svmx__analyzer_find(&settings->analyzer, &settings->cache, &context->analyzer);
    SVMX__TRY(configure(context, settings, queues != NULL));
    SVMX__TRY(svmx__scheduler_start(scheduler, svmx__min(cores, MAX_WORKERS)));
    for (unsigned d = 0; d < context->count; d++)
        SVMX__TRY(open_queues(&context->devices[d], queues ? queues[d] : NULL));
    svmx__peers_find(context);
    context->check = options->check == SVMX_ON;
    if (options->trace) {
        svmx__enter(context);
        SVMX__TRY(svmx__leave(context, svmx__trace_open(context, options->trace)));
    }
    if (settings->record) {
        svmx__enter(context);
        SVMX__TRY(svmx__leave(context, svmx__record_open(context, settings->record)));
    }
    context->as_cards = settings->as_cards == SVMX_ON;
    context->stats = options->stats == SVMX_ON;
    return SVMX_OK;
}

static svmx_status create(const svmx__settings *settings, cl_device_id *ids, const cl_command_queue *queues,
                          unsigned count, svmx_context **made) {
    svmx_context *context = context_new(count);
    if (!context)
        return SVMX__NO_MEMORY();
    svmx_status status = start(context, settings, ids, queues);
    status = status == SVMX_OK ? svmx__finish_at_exit(context) : status;
    if (status == SVMX_OK)
        *made = context;
    else
        svmx_context_release(context);
    return status;
}

svmx_status svmx_context_create(const svmx_options *options, svmx_context **context) {
    SVMX__NEED(context);
    *context = NULL;
    SVMX__TRY(svmx__check_process());
    svmx__fork_watch();
    svmx__settings resolved;
    svmx__selection selection;
    SVMX__TRY(svmx__options_resolve(options, &resolved));
    svmx__mutex_lock(&svmx__driver_lock);
    const svmx_status status = svmx__discover(resolved.options.devices, &selection);
    svmx__mutex_unlock(&svmx__driver_lock);
    SVMX__TRY(status);
    SVMX__TRY(create(&resolved, selection.ids, NULL, selection.count, context));
    memcpy((*context)->left_out, selection.left_out, sizeof selection.left_out);
    return SVMX_OK;
}

svmx_status svmx_context_from_queues(struct _cl_command_queue *const *queues, unsigned count,
                                     const svmx_options *options, svmx_context **context) {
    SVMX__NEED(context);
    *context = NULL;
    SVMX__TRY(svmx__check_process());
    svmx__fork_watch();
    SVMX__NEED(queues);
    if (count == 0 || count > SVMX_MAX_DEVICES)
        return SVMX__INVALID("a context takes 1 to %d queues, not %u", SVMX_MAX_DEVICES, count);
    svmx__settings resolved;
    cl_device_id ids[SVMX_MAX_DEVICES];
    SVMX__TRY(svmx__options_resolve(options, &resolved));
    return create(&resolved, ids, queues, count, context);
}
