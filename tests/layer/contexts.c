/* Contexts, and the queues and samplers made from them. */
#include "layer.h"

typedef void(CL_CALLBACK *context_notify)(const char *, const void *, size_t, void *);

queue *queues[MAX_QUEUES];
unsigned queue_slots;

bool context_has(const context *self, profile least, const char *call) {
    cl_device_id best = self->devices[0];
    for (cl_uint i = 1; i < self->device_count; i++)
        if (device_settings_of(self->devices[i])->profile > device_settings_of(best)->profile)
            best = self->devices[i];
    return device_has(best, least, call);
}

static void context_destroy(object *base) {
    if (((context *)base)->last_kernel)
        driver->clReleaseEvent(((context *)base)->last_kernel);
}

enum { MAX_PROPERTIES = 16 };

/* The list with the driver's own platform in it. */
static const cl_context_properties *real_properties(const cl_context_properties *given,
                                                    cl_context_properties *real) {
    for (unsigned i = 0; given && given[i]; i += 2) {
        if (i + 2 >= MAX_PROPERTIES)
            fatal("a context has too many properties");
        cl_platform_id platform = (cl_platform_id)given[i + 1]; /* NOLINT(performance-no-int-to-ptr) */
        real[i] = given[i];
        real[i + 1] =
            given[i] == CL_CONTEXT_PLATFORM ? (cl_context_properties)platform_real(platform) : given[i + 1];
    }
    return given ? real : NULL;
}

static cl_context record_context(cl_context handle, const char *call) {
    if (!handle)
        return NULL;
    context *self = object_new(sizeof *self, KIND_CONTEXT, handle, call, NULL);
    self->base.destroy = context_destroy;
    size_t size = 0;
    if (driver->clGetContextInfo(handle, CL_CONTEXT_DEVICES, sizeof self->devices, self->devices, &size))
        fatal("cannot list the devices of a context");
    self->device_count = (cl_uint)(size / sizeof(cl_device_id));
    return handle;
}

static cl_context CL_API_CALL create_context(const cl_context_properties *properties, cl_uint count,
                                             const cl_device_id *devices, context_notify notify, void *user,
                                             cl_int *status) {
    if (fault_call("clCreateContext"))
        return created(NULL, CL_OUT_OF_HOST_MEMORY, status);
    /* NVIDIA and Oclgrind refuse a device that is named twice, and no context spans platforms. */
    for (cl_uint i = 0; devices && i < count; i++)
        for (cl_uint j = 0; j < i; j++)
            if (devices[i] == devices[j] || platform_shown(devices[i]) != platform_shown(devices[j]))
                return created(NULL, CL_INVALID_DEVICE, status);
    cl_context_properties real[MAX_PROPERTIES] = {0};
    return record_context(
        driver->clCreateContext(real_properties(properties, real), count, devices, notify, user, status),
        "clCreateContext");
}

static cl_context CL_API_CALL create_context_from_type(const cl_context_properties *properties,
                                                       cl_device_type type, context_notify notify, void *user,
                                                       cl_int *status) {
    if (fault_call("clCreateContextFromType"))
        return created(NULL, CL_OUT_OF_HOST_MEMORY, status);
    cl_context_properties real[MAX_PROPERTIES] = {0};
    return record_context(
        driver->clCreateContextFromType(real_properties(properties, real), type, notify, user, status),
        "clCreateContextFromType");
}

static void queue_destroy(object *base) {
    queues[((queue *)base)->slot] = NULL;
}

static cl_command_queue new_queue(const char *call, cl_context owner_handle, cl_device_id device,
                                  cl_command_queue_properties properties, cl_int *status) {
    context *owner = object_get(KIND_CONTEXT, owner_handle, call);
    if (!owner)
        return created(NULL, CL_INVALID_CONTEXT, status);
    if (fault_call(call))
        return created(NULL, CL_OUT_OF_HOST_MEMORY, status);
    /* The layer's own commands rely on order, and running in order is one way to run out of order. */
    const cl_command_queue_properties any_order = CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE;
    cl_command_queue handle =
        driver->clCreateCommandQueue(owner_handle, device, properties & ~any_order, status);
    if (!handle)
        return NULL;
    cl_device_exec_capabilities runs = 0;
    driver->clGetDeviceInfo(device, CL_DEVICE_EXECUTION_CAPABILITIES, sizeof runs, &runs, NULL);

    layer_lock();
    queue *self = object_new(sizeof *self, KIND_QUEUE, handle, call, &owner->base);
    self->base.destroy = queue_destroy;
    self->device = device;
    self->properties = properties;
    self->runs_native = (runs & CL_EXEC_NATIVE_KERNEL) != 0;
    while (self->slot < queue_slots && queues[self->slot])
        self->slot++;
    if (self->slot == MAX_QUEUES)
        fatal("there are more than %d queues", MAX_QUEUES);
    if (self->slot == queue_slots)
        queue_slots++;
    queues[self->slot] = self;
    layer_unlock();
    return handle;
}

static cl_command_queue CL_API_CALL create_queue(cl_context owner, cl_device_id device,
                                                 cl_command_queue_properties properties, cl_int *status) {
    return new_queue("clCreateCommandQueue", owner, device, properties, status);
}

static cl_command_queue CL_API_CALL create_queue_with(cl_context owner, cl_device_id device,
                                                      const cl_queue_properties *list, cl_int *status) {
    static const char call[] = "clCreateCommandQueueWithProperties";
    if (!device_has(device, PROFILE_NO_SVM, call))
        return created(NULL, CL_INVALID_OPERATION, status);
    cl_command_queue_properties properties = 0;
    for (; list && list[0]; list += 2) {
        if (list[0] != CL_QUEUE_PROPERTIES)
            return created(NULL, CL_INVALID_QUEUE_PROPERTIES, status);
        properties = list[1];
    }
    return new_queue(call, owner, device, properties, status);
}

static cl_int CL_API_CALL get_queue_info(cl_command_queue handle, cl_command_queue_info name, size_t room,
                                         void *out, size_t *size) {
    const queue *self = object_get(KIND_QUEUE, handle, "clGetCommandQueueInfo");
    if (!self)
        return CL_INVALID_COMMAND_QUEUE;
    if (fault_call("clGetCommandQueueInfo"))
        return CL_OUT_OF_HOST_MEMORY;
    if (name == CL_QUEUE_PROPERTIES)
        return answer(&self->properties, sizeof self->properties, room, out, size);
    return driver->clGetCommandQueueInfo(handle, name, room, out, size);
}

/* The last release waits, since nothing could make the layer forget the queue's commands afterwards. */
static cl_int CL_API_CALL release_queue(cl_command_queue handle) {
    layer_lock();
    queue *self = object_find(KIND_QUEUE, handle);
    if (self && self->last) {
        self->flushed = self->last->id;
        if (self->base.refs == 1)
            command_wait(self->last);
    }
    layer_unlock();
    return object_release(KIND_QUEUE, handle, "clReleaseCommandQueue");
}

static cl_sampler CL_API_CALL create_sampler(cl_context owner, cl_bool normalized,
                                             cl_addressing_mode addressing, cl_filter_mode filter,
                                             cl_int *status) {
    if (fault_call("clCreateSampler"))
        return created(NULL, CL_OUT_OF_HOST_MEMORY, status);
    cl_sampler handle = driver->clCreateSampler(owner, normalized, addressing, filter, status);
    if (handle)
        object_new(sizeof(object), KIND_SAMPLER, handle, "clCreateSampler", object_find(KIND_CONTEXT, owner));
    return handle;
}

static cl_sampler CL_API_CALL create_sampler_with(cl_context owner_handle, const cl_sampler_properties *list,
                                                  cl_int *status) {
    static const char call[] = "clCreateSamplerWithProperties";
    context *owner = object_get(KIND_CONTEXT, owner_handle, call);
    if (!owner || !context_has(owner, PROFILE_NO_SVM, call))
        return created(NULL, CL_INVALID_OPERATION, status);
    if (fault_call(call))
        return created(NULL, CL_OUT_OF_HOST_MEMORY, status);
    cl_sampler handle = driver->clCreateSamplerWithProperties(owner_handle, list, status);
    if (handle)
        object_new(sizeof(object), KIND_SAMPLER, handle, call, &owner->base);
    return handle;
}

void contexts_install(cl_icd_dispatch *table) {
    table->clCreateContext = create_context;
    table->clCreateContextFromType = create_context_from_type;
    table->clCreateCommandQueue = create_queue;
    table->clCreateCommandQueueWithProperties = create_queue_with;
    table->clGetCommandQueueInfo = get_queue_info;
    table->clReleaseCommandQueue = release_queue;
    table->clCreateSampler = create_sampler;
    table->clCreateSamplerWithProperties = create_sampler_with;
}
