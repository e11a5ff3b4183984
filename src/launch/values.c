/* Arguments that name no buffer. */
#include "launch/args.h"
#include "launch/launch.h"

static svmx_arg make(uint8_t kind, const void *pointer, size_t size) {
    return svmx__arg_seal((svmx__arg){.kind = kind, .pointer = pointer, .size = size});
}

svmx_arg svmx_value(const void *value, size_t size) {
    return make(SVMX__KIND_value, value, size);
}

svmx_arg svmx_strip_start(void) {
    return make(SVMX__KIND_strip_start, NULL, 0);
}

svmx_arg svmx_local(size_t size) {
    return make(SVMX__KIND_local, NULL, size);
}

svmx_arg svmx_null(void) {
    return make(SVMX__KIND_null, NULL, 0);
}

svmx_arg svmx_scratch(size_t size) {
    return make(SVMX__KIND_scratch, NULL, size);
}

svmx_arg svmx_cl_mem(struct _cl_mem *memory) {
    return make(SVMX__KIND_mem, memory, 0);
}

svmx_arg svmx_cl_sampler(struct _cl_sampler *sampler) {
    return make(SVMX__KIND_sampler, sampler, 0);
}

static svmx_status parse_value(const svmx__call *call, const svmx__arg *arg, svmx__operand *operand) {
    const svmx__parameter *parameter = operand->parameter;
    if (!arg->pointer || arg->size == 0)
        return SVMX__INVALID("the value is NULL, or has a size of 0");
    operand->binding = (svmx__binding){SVMX__BIND_VALUE, .size = arg->size, .value = arg->pointer};
    bool fits = arg->size == parameter->size;
    if (!parameter->size) { /* only the driver knows its size */
        const cl_uint index = (cl_uint)(parameter - call->kernel->entries[call->device].parameters);
        svmx__variant *variant;
        SVMX__TRY(svmx__kernel_variant(call->kernel, call->device, NULL, false, &variant));
        svmx__issuer_catch_up(&svmx__call_context(call)->scheduler.issuer);
        variant->args[index].serial = 0;
        const cl_int code = clSetKernelArg(variant->kernel, index, arg->size, arg->pointer);
        fits = code != CL_INVALID_ARG_SIZE;
        SVMX__TRY(fits ? svmx__opencl_status(code, "clSetKernelArg", call->device) : SVMX_OK);
    }
    return fits ? SVMX_OK
                : SVMX__INVALID("a value of %zu bytes is the wrong size for the parameter `%s %s`", arg->size,
                                parameter->type, parameter->name);
}

static svmx_status parse_strip_start(const svmx__call *call, const svmx__arg *arg, svmx__operand *operand) {
    (void)arg;
    if (!call->strip_start)
        return SVMX__INVALID("svmx_strip_start() is for svmx_stream() alone");
    return parse_value(call, &(svmx__arg){.pointer = call->strip_start, .size = sizeof(uint64_t)}, operand);
}

static svmx_status parse_local(const svmx__call *call, const svmx__arg *arg, svmx__operand *operand) {
    const size_t limit = svmx__call_device(call)->hardware.local_memory;
    size_t others = call->kernel->entries[call->device].info.local_memory;
    for (const svmx__operand *earlier = call->operands; earlier < operand; earlier++)
        others += earlier->kind == operand->kind ? earlier->binding.size : 0;
    operand->binding = (svmx__binding){SVMX__BIND_LOCAL, .size = arg->size};
    if (arg->size == 0 || svmx__add_capped(arg->size, others) > limit)
        return SVMX__INVALID("local memory of %zu bytes must be above 0, and with the kernel's other %zu "
                             "fit the %zu of device %u",
                             arg->size, others, limit, call->device);
    return SVMX_OK;
}

static svmx_status parse_scratch(const svmx__call *call, const svmx__arg *arg, svmx__operand *operand) {
    (void)call;
    operand->extra = arg->size;
    operand->binding = (svmx__binding){SVMX__BIND_BLOCK};
    return SVMX_OK;
}

static svmx_status parse_object(const svmx__call *call, const svmx__arg *arg, svmx__operand *operand) {
    const bool memory = arg->kind == SVMX__KIND_mem;
    void *object = svmx__unconst(arg->pointer);
    cl_context owner = NULL;
    if (!object)
        return SVMX__INVALID("the OpenCL object is NULL");
    operand->binding = (svmx__binding){memory ? SVMX__BIND_MEM : SVMX__BIND_SAMPLER, .value = object};
    SVMX__TRY(memory ? SVMX__CL(call->device, clGetMemObjectInfo, object, CL_MEM_CONTEXT, sizeof(cl_context),
                                &owner, NULL)
                     : SVMX__CL(call->device, clGetSamplerInfo, object, CL_SAMPLER_CONTEXT,
                                sizeof(cl_context), &owner, NULL));
    return owner == svmx__call_device(call)->cl
               ? SVMX_OK
               : SVMX__INVALID("the OpenCL object belongs to another cl_context than that of device %u",
                               call->device);
}

const svmx__kind svmx__kind_value = {"a value", 1, 1 << SVMX__IS_VALUE, .parse = parse_value};
const svmx__kind svmx__kind_strip_start = {"a value of svmx_stream(), its strip start,", 1,
                                           1 << SVMX__IS_VALUE, .parse = parse_strip_start};
const svmx__kind svmx__kind_local = {"local memory", 1, 1 << SVMX__IS_LOCAL, .parse = parse_local};
const svmx__kind svmx__kind_null = {"a null pointer", 1, SVMX__FITS_POINTER, .parse = parse_scratch};
const svmx__kind svmx__kind_scratch = {"scratch memory", 1, SVMX__FITS_GLOBAL, .parse = parse_scratch};
const svmx__kind svmx__kind_mem = {"a cl_mem", 1, SVMX__FITS_POINTER | 1 << SVMX__IS_IMAGE,
                                   .parse = parse_object};
const svmx__kind svmx__kind_sampler = {"a sampler", 1, 1 << SVMX__IS_SAMPLER, .parse = parse_object};
