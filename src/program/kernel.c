/* Finds kernels, and learns their parameters and limits. */
#include "program/kernel.h"

#include <stdio.h>
#include <stdlib.h>

static bool is_svm(const svmx__binding *bindings, size_t i) {
    return bindings && bindings[i].kind == SVMX__BIND_BLOCK && bindings[i].at.block &&
           bindings[i].at.block->svm;
}

static svmx_status create(const svmx_kernel *kernel, unsigned device, cl_kernel *made) {
    const svmx__entry *entry = &kernel->entries[device];
    const char *name = entry->symbol ? entry->symbol : entry->name;
    cl_kernel original = kernel->program->parts[device].original;
    cl_int code;
    if (original) {
        *made = clCloneKernel(original, &code);
        return svmx__opencl_status(code, "clCloneKernel", device);
    }
    *made = clCreateKernel(kernel->program->parts[device].program, name, &code);
    if (code == CL_INVALID_KERNEL_NAME)
        return SVMX__INVALID("the program has no kernel named \"%s\"", name);
    return svmx__opencl_status(code, "clCreateKernel", device);
}

static svmx_status add_variant(svmx__entry *entry, cl_kernel kernel, const svmx__binding *bindings,
                               bool reaches) {
    svmx__variant *made = malloc(sizeof *made + entry->count * sizeof *made->args);
    if (!made) {
        (void)clReleaseKernel(kernel);
        return SVMX__NO_MEMORY();
    }
    *made = (svmx__variant){entry->variants, kernel, reaches};
    for (size_t i = 0; i < entry->count; i++)
        made->args[i] = (struct svmx__setting){is_svm(bindings, i)};
    entry->variants = made;
    return SVMX_OK;
}

svmx_status svmx__kernel_variant(svmx_kernel *kernel, unsigned device, const svmx__binding *bindings,
                                 bool reaches, svmx__variant **variant) {
    svmx__assert_locked(&kernel->program->context->scheduler);
    svmx__entry *entry = &kernel->entries[device];
    for (svmx__variant *each = entry->variants; each; each = each->next) {
        size_t i = 0;
        while (i < entry->count && each->args[i].svm == is_svm(bindings, i))
            i++;
        *variant = each;
        if (i == entry->count && each->reaches == reaches)
            return SVMX_OK;
    }
    cl_kernel made;
    SVMX__TRY(create(kernel, device, &made));
    SVMX__TRY(add_variant(entry, made, bindings, reaches));
    *variant = entry->variants;
    return SVMX_OK;
}

/* Information may be missing or too long. A driver that ran out of memory is another matter. */
static svmx_status unless_missing(cl_int code) {
    const bool starved = code == CL_OUT_OF_HOST_MEMORY || code == CL_OUT_OF_RESOURCES;
    return starved ? svmx__opencl_status(code, "clGetKernelArgInfo", SVMX_HOST) : SVMX_OK;
}

static svmx_status read_text(cl_kernel kernel, cl_uint index, cl_kernel_arg_info name, char *text,
                             size_t size) {
    char whole[512];
    const cl_int code = clGetKernelArgInfo(kernel, index, name, sizeof whole, whole, NULL);
    if (code == CL_SUCCESS)
        (void)snprintf(text, size, "%.*s", (int)size - 1, whole);
    return unless_missing(code);
}

static bool names_image(const char *type) {
    static const char *const names[] = {"image1d_t",
                                        "image1d_array_t",
                                        "image1d_buffer_t",
                                        "image2d_t",
                                        "image2d_array_t",
                                        "image2d_depth_t",
                                        "image2d_array_depth_t",
                                        "image2d_msaa_t",
                                        "image2d_array_msaa_t",
                                        "image2d_msaa_depth_t",
                                        "image2d_array_msaa_depth_t",
                                        "image3d_t"};
    bool named = false;
    for (size_t i = 0; i < SVMX__COUNT(names); i++)
        named |= strcmp(type, names[i]) == 0;
    return named;
}

/* A binary, or a kernel of the user's, may have none of this. Its arguments are then taken on trust. */
static svmx_status read_parameter(cl_kernel kernel, cl_uint index, svmx__parameter *parameter) {
    cl_kernel_arg_address_qualifier space;
    parameter->kind = SVMX__IS_UNKNOWN;
    const cl_int code =
        clGetKernelArgInfo(kernel, index, CL_KERNEL_ARG_ADDRESS_QUALIFIER, sizeof space, &space, NULL);
    if (code != CL_SUCCESS)
        return unless_missing(code);
    SVMX__TRY(read_text(kernel, index, CL_KERNEL_ARG_NAME, parameter->name, sizeof parameter->name));
    SVMX__TRY(read_text(kernel, index, CL_KERNEL_ARG_TYPE_NAME, parameter->type, sizeof parameter->type));
    cl_kernel_arg_type_qualifier qualifiers = 0;
    SVMX__TRY(unless_missing(clGetKernelArgInfo(kernel, index, CL_KERNEL_ARG_TYPE_QUALIFIER,
                                                sizeof qualifiers, &qualifiers, NULL)));
    parameter->constant = qualifiers & CL_KERNEL_ARG_TYPE_CONST;
    parameter->restricted = qualifiers & CL_KERNEL_ARG_TYPE_RESTRICT;
    cl_kernel_arg_access_qualifier access = CL_KERNEL_ARG_ACCESS_NONE;
    SVMX__TRY(unless_missing(
        clGetKernelArgInfo(kernel, index, CL_KERNEL_ARG_ACCESS_QUALIFIER, sizeof access, &access, NULL)));
    if (access != CL_KERNEL_ARG_ACCESS_NONE)
        parameter->image = access == CL_KERNEL_ARG_ACCESS_READ_ONLY ? SVMX__ONLY_READS : SVMX__WRITES;
    char scalar[sizeof parameter->type];
    const size_t length = strcspn(parameter->type, "*");
    (void)snprintf(scalar, sizeof scalar, "%.*s", (int)length, parameter->type);
    parameter->scalar = svmx__type_named(scalar);
    const bool pointer = parameter->type[length] == '*';
    if (names_image(parameter->type))
        parameter->kind = SVMX__IS_IMAGE;
    else if (strcmp(scalar, "sampler_t") == 0)
        parameter->kind = SVMX__IS_SAMPLER;
    else if (space == CL_KERNEL_ARG_ADDRESS_GLOBAL)
        parameter->kind = pointer ? SVMX__IS_GLOBAL : SVMX__IS_UNKNOWN;
    else if (space == CL_KERNEL_ARG_ADDRESS_CONSTANT)
        parameter->kind = SVMX__IS_CONSTANT;
    else
        parameter->kind = space == CL_KERNEL_ARG_ADDRESS_LOCAL ? SVMX__IS_LOCAL : SVMX__IS_VALUE;
    parameter->size = parameter->kind == SVMX__IS_VALUE ? svmx__type_size(parameter->scalar) : 0;
    return SVMX_OK;
}

/* Behind a typedef, the driver's word for a sampler or an image is a value, or unknown. */
static bool agrees(const svmx__parameter *told, const svmx__parameter_facts *read) {
    const bool hidden = !told->scalar && (read->kind == SVMX__IS_SAMPLER || read->kind == SVMX__IS_IMAGE ||
                                          read->kind == SVMX__IS_OTHER);
    if (told->kind == SVMX__IS_VALUE)
        return hidden || (read->kind == SVMX__IS_VALUE && (!told->size || told->size == read->size));
    return told->kind == SVMX__IS_UNKNOWN || told->kind == read->kind;
}

/* Gives NULL, or why there are none. */
static const char *take_facts(svmx__entry *entry, const svmx_program *program, unsigned d) {
    const char *missing = program->context->analyzer.missing;
    if (!program->source)
        return "its program did not come as source";
    if (!program->analyses)
        return *missing ? missing : "its program is svmx's own";
    if (!program->parts[d].facts)
        return program->parts[d].unknown;
    const svmx__kernel_facts *facts = svmx__facts_kernel(program->parts[d].facts, entry->name);
    if (!facts)
        return "svmx-analyze found no kernel of that name, so the driver reads the source differently";
    bool same = facts->parameter_count == entry->count;
    for (cl_uint i = 0; i < entry->count && same; i++)
        same = agrees(&entry->parameters[i], &facts->parameters[i]);
    if (!same)
        return "svmx-analyze found other parameters than the driver, which reads the source differently";
    for (cl_uint i = 0; i < entry->count; i++) {
        entry->parameters[i].kind = (svmx__parameter_kind)facts->parameters[i].kind;
        entry->parameters[i].size = facts->parameters[i].size;
    }
    entry->facts = facts;
    return NULL;
}

static svmx_status read_limits(cl_kernel kernel, const svmx__device *device, svmx_kernel_info *info) {
    cl_ulong local_memory;
#define GET(name, value)                                                                           \
    SVMX__TRY(SVMX__CL(device->index, clGetKernelWorkGroupInfo, kernel, device->hardware.id, name, \
                       sizeof(value), &(value), NULL))
    GET(CL_KERNEL_WORK_GROUP_SIZE, info->max_group_size);
    GET(CL_KERNEL_PREFERRED_WORK_GROUP_SIZE_MULTIPLE, info->group_multiple);
    GET(CL_KERNEL_COMPILE_WORK_GROUP_SIZE, info->required_local);
    GET(CL_KERNEL_LOCAL_MEM_SIZE, local_memory);
#undef GET
    info->local_memory = local_memory;
    return SVMX_OK;
}

static svmx_status open_entry(svmx_kernel *kernel, unsigned d, const char *name) {
    svmx__entry *entry = &kernel->entries[d];
    cl_kernel first;
    entry->name = strdup(name);
    if (!entry->name)
        return SVMX__NO_MEMORY();
    SVMX__TRY(create(kernel, d, &first));
    const svmx_status counted =
        SVMX__CL(d, clGetKernelInfo, first, CL_KERNEL_NUM_ARGS, sizeof entry->count, &entry->count, NULL);
    SVMX__TRY(add_variant(entry, first, NULL, false));
    SVMX__TRY(counted);
    entry->parameters = calloc(entry->count + 1, sizeof *entry->parameters);
    if (!entry->parameters)
        return SVMX__NO_MEMORY();
    for (cl_uint i = 0; i < entry->count; i++)
        SVMX__TRY(read_parameter(first, i, &entry->parameters[i]));
    entry->unknown = take_facts(entry, kernel->program, d);
    return read_limits(first, &kernel->program->context->devices[d], &entry->info);
}

void svmx__kernel_drop(svmx_kernel *kernel) {
    if (!kernel || --kernel->references > 0)
        return;
    for (svmx__entry *entry = kernel->entries; entry < kernel->entries + kernel->program->context->count;
         entry++) {
        for (svmx__variant *each = entry->variants, *next; each; each = next) {
            next = each->next;
            (void)clReleaseKernel(each->kernel);
            free(each);
        }
        free(entry->parameters);
        free(entry->name);
    }
    svmx__kernel_drop(kernel->shifted);
    for (size_t i = 0; kernel->memos && i < SVMX__MEMOS; i++)
        free(kernel->memos[i]);
    free(kernel->memos);
    svmx__program_drop(kernel->program);
    free(kernel);
}

void svmx_kernel_release(svmx_kernel *kernel) {
    if (!kernel || svmx__forked)
        return;
    svmx_context *context = kernel->program->context;
    if (kernel->split)
        kernel->forget_split(kernel);
    svmx__enter(context);
    context->references++;
    svmx__kernel_drop(kernel);
    svmx__context_leave_and_release(context);
}

static svmx_status open_kernel(svmx_program *program, const char *const *names, svmx_kernel **made) {
    svmx_context *context = program->context;
    svmx_kernel *kernel = calloc(1, sizeof *kernel + context->count * sizeof *kernel->entries);
    if (!kernel)
        return SVMX__NO_MEMORY();
    svmx__enter(context);
    kernel->program = svmx__program_retain(program);
    kernel->references = 1;
    svmx_status status = SVMX_OK;
    for (unsigned d = 0; d < context->count && status == SVMX_OK; d++)
        status = open_entry(kernel, d, names[d]);
    if (status == SVMX_OK)
        *made = kernel;
    else
        svmx__kernel_drop(kernel);
    return svmx__leave(context, status);
}

svmx_status svmx_kernel_create(svmx_program *program, const char *name, svmx_kernel **kernel) {
    SVMX__NEED(kernel);
    *kernel = NULL;
    SVMX__USE(program);
    SVMX__NEED(name);
    const char *names[SVMX_MAX_DEVICES];
    for (unsigned d = 0; d < SVMX_MAX_DEVICES; d++)
        names[d] = name;
    return open_kernel(program, names, kernel);
}

enum { NAME_SIZE = 512 };

static svmx_status adopt_part(svmx_program *program, unsigned d, cl_kernel given, char *name) {
    cl_context cl;
    cl_program theirs;
    if (!given)
        return SVMX__INVALID("the cl_kernel for device %u is NULL", d);
    SVMX__TRY(SVMX__CL(d, clGetKernelInfo, given, CL_KERNEL_CONTEXT, sizeof(cl_context), &cl, NULL));
    if (cl != program->context->devices[d].cl)
        return SVMX__INVALID("the cl_kernel for device %u belongs to another cl_context than that device's",
                             d);
    SVMX__TRY(SVMX__CL(d, clGetKernelInfo, given, CL_KERNEL_FUNCTION_NAME, NAME_SIZE, name, NULL));
    SVMX__TRY(SVMX__CL(d, clGetKernelInfo, given, CL_KERNEL_PROGRAM, sizeof(cl_program), &theirs, NULL));
    cl_int code = clRetainProgram(theirs);
    if (code == CL_INVALID_PROGRAM && program->context->devices[d].hardware.quirks.forgets_programs) {
        program->parts[d].original = clCloneKernel(given, &code);
        return svmx__opencl_status(code, "clCloneKernel", d);
    }
    SVMX__TRY(svmx__opencl_status(code, "clRetainProgram", d));
    program->parts[d].program = theirs;
    return SVMX_OK;
}

svmx_status svmx_kernel_from_opencl(svmx_context *context, struct _cl_kernel *const *kernels,
                                    svmx_kernel **kernel) {
    SVMX__NEED(kernel);
    *kernel = NULL;
    SVMX__USE(context);
    SVMX__NEED(kernels);
    char texts[SVMX_MAX_DEVICES][NAME_SIZE];
    const char *names[SVMX_MAX_DEVICES];
    svmx_program *program;
    SVMX__TRY(svmx__program_new(context, &program));
    svmx_status status = SVMX_OK;
    for (unsigned d = 0; d < SVMX_MAX_DEVICES; d++)
        names[d] = texts[d];
    svmx__driver_enter(&context->scheduler);
    for (unsigned d = 0; d < context->count && status == SVMX_OK; d++)
        status = adopt_part(program, d, kernels[d], texts[d]);
    svmx__driver_leave(&context->scheduler);
    status = status == SVMX_OK ? open_kernel(program, names, kernel) : status;
    svmx_program_release(program);
    return status;
}

svmx_status svmx_kernel_set_local(svmx_kernel *kernel, unsigned device, const size_t local[3]) {
    SVMX__USE(kernel);
    svmx_context *context = kernel->program->context;
    SVMX__TRY(svmx__check_device(context, device));
    svmx__entry *entry = &kernel->entries[device];
    size_t items = 1;
    for (size_t i = 0; local && i < 3; i++)
        items *= svmx__min(svmx__max(local[i], 1), entry->info.max_group_size + 1);
    if (items > entry->info.max_group_size)
        return SVMX__INVALID("that local size is above the %zu work-items that kernel %s allows on device %u",
                             entry->info.max_group_size, entry->name, device);
    svmx__enter(context);
    for (size_t i = 0; i < 3; i++)
        entry->local[i] = local && local[0] ? svmx__max(local[i], 1) : 0;
    context->edits++;
    return svmx__leave(context, SVMX_OK);
}

svmx_status svmx_kernel_get_info(const svmx_kernel *kernel, unsigned device, svmx_kernel_info *info,
                                 size_t info_size) {
    SVMX__USE(kernel);
    SVMX__NEED(info);
    SVMX__TRY(svmx__check_device(kernel->program->context, device));
    svmx__give(info, info_size, &kernel->entries[device].info, sizeof *info);
    return SVMX_OK;
}
