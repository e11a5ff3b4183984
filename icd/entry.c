/* Learns a built kernel's parameters and limits, and what svmx can prove of it. */
#include "kernel.h"

#include <stdlib.h>
#include <string.h>

enum { NVIDIA = 0x10de };

void icd_entries_free(icd_entry *first) {
    for (icd_entry *entry = first, *next; entry; entry = next) {
        next = entry->next;
        svmx_kernel_release(entry->svmx);
        if (entry->probe)
            (void)clReleaseKernel(entry->probe);
        free(entry->name);
        free(entry->parameters);
        free(entry->why_addresses);
        free(entry->why_effects);
        free(entry);
    }
}

static void read_parameter(cl_kernel real, cl_uint index, icd_parameter *parameter) {
    cl_kernel_arg_address_qualifier space;
    cl_kernel_arg_type_qualifier qualifiers = 0;
    char type[16] = "";
    parameter->access = CL_KERNEL_ARG_ACCESS_NONE;
    if (clGetKernelArgInfo(real, index, CL_KERNEL_ARG_ADDRESS_QUALIFIER, sizeof space, &space, NULL) !=
        CL_SUCCESS)
        return;
    (void)clGetKernelArgInfo(real, index, CL_KERNEL_ARG_ACCESS_QUALIFIER, sizeof parameter->access,
                             &parameter->access, NULL);
    (void)clGetKernelArgInfo(real, index, CL_KERNEL_ARG_TYPE_NAME, sizeof type, type, NULL);
    (void)clGetKernelArgInfo(real, index, CL_KERNEL_ARG_TYPE_QUALIFIER, sizeof qualifiers, &qualifiers, NULL);
    parameter->is_const = qualifiers & CL_KERNEL_ARG_TYPE_CONST;
    parameter->constant =
        space == CL_KERNEL_ARG_ADDRESS_CONSTANT || parameter->access == CL_KERNEL_ARG_ACCESS_READ_ONLY;
    if (parameter->access != CL_KERNEL_ARG_ACCESS_NONE)
        parameter->kind = ICD_TAKES_IMAGE;
    else if (strcmp(type, "sampler_t") == 0)
        parameter->kind = ICD_TAKES_SAMPLER;
    else if (space == CL_KERNEL_ARG_ADDRESS_PRIVATE)
        parameter->kind = ICD_TAKES_VALUE;
    else
        parameter->kind = space == CL_KERNEL_ARG_ADDRESS_LOCAL ? ICD_TAKES_LOCAL : ICD_TAKES_BUFFER;
}

static cl_int add_limits(cl_kernel real, cl_device_id id, struct icd_limits *all) {
    struct icd_limits own;
#define GET(name, member) \
    ICD_TRY(clGetKernelWorkGroupInfo(real, id, name, sizeof own.member, &own.member, NULL))
    GET(CL_KERNEL_WORK_GROUP_SIZE, group);
    GET(CL_KERNEL_PREFERRED_WORK_GROUP_SIZE_MULTIPLE, multiple);
    GET(CL_KERNEL_COMPILE_WORK_GROUP_SIZE, required);
    GET(CL_KERNEL_LOCAL_MEM_SIZE, local);
    GET(CL_KERNEL_PRIVATE_MEM_SIZE, private);
#undef GET
    /* NVIDIA may run larger groups than it says, and programs rely on that. */
    cl_uint vendor = 0;
    own.largest_group = own.group;
    if (clGetDeviceInfo(id, CL_DEVICE_VENDOR_ID, sizeof vendor, &vendor, NULL) == CL_SUCCESS &&
        vendor == NVIDIA)
        ICD_TRY(clGetDeviceInfo(id, CL_DEVICE_MAX_WORK_GROUP_SIZE, sizeof own.largest_group,
                                &own.largest_group, NULL));
    all->largest_group = icd_min(all->largest_group, own.largest_group);
    all->group = icd_min(all->group, own.group);
    all->multiple = icd_max(all->multiple, own.multiple);
    all->local = icd_max(all->local, own.local);
    all->private = icd_max(all->private, own.private);
    memcpy(all->required, own.required, sizeof own.required);
    return CL_SUCCESS;
}

static cl_int read_limits(icd_entry *entry, cl_device_id device) {
    struct icd_limits *limits = &entry->limits[device->first];
    limits->group = limits->largest_group = SIZE_MAX;
    limits->local_room = icd_device_number(device, CL_DEVICE_LOCAL_MEM_SIZE);
    icd_device_items(device, limits->items);
    for (unsigned m = device->first; m < device->first + device->count; m++) {
        cl_int code;
        cl_kernel real = clCreateKernel(entry->build->real[m], entry->name, &code);
        ICD_TRY(code);
        code = add_limits(real, icd_members.each[m].id, limits);
        if (entry->probe)
            (void)clReleaseKernel(real);
        else
            entry->probe = real;
        ICD_TRY(code);
    }
    return CL_SUCCESS;
}

static cl_int prove(const icd_entry *entry, svmx_property property, char **why) {
    if (entry->svmx && svmx_prove(entry->svmx, property, NULL, NULL, 0) == SVMX_OK)
        return CL_SUCCESS;
    *why = strdup(entry->svmx ? svmx_error_message() : entry->build->why_direct);
    return *why ? CL_SUCCESS : CL_OUT_OF_HOST_MEMORY;
}

static cl_int open_entry(cl_program program, icd_entry *entry, const char *name) {
    const icd_build *build = entry->build;
    ICD_NEED(entry->name = strdup(name), CL_OUT_OF_HOST_MEMORY);
    for (cl_uint d = 0; d < program->count; d++)
        if (program->builds[program->devices[d]->first] == build)
            ICD_TRY(read_limits(entry, program->devices[d]));
    ICD_TRY(clGetKernelInfo(entry->probe, CL_KERNEL_NUM_ARGS, sizeof entry->count, &entry->count, NULL));
    ICD_NEED(entry->parameters = calloc(entry->count + 1, sizeof *entry->parameters), CL_OUT_OF_HOST_MEMORY);
    for (cl_uint i = 0; i < entry->count; i++)
        read_parameter(entry->probe, i, &entry->parameters[i]);
    ICD_NEED(entry->record = icd_record_find(name, build->hash), CL_OUT_OF_HOST_MEMORY);
    if (build->svmx)
        ICD_TRY(icd_status(program->context, svmx_kernel_create(build->svmx, name, &entry->svmx)));
    entry->in_parts = entry->svmx && svmx_prove(entry->svmx, SVMX_ONLY_GLOBAL_IDS, NULL, NULL, 0) == SVMX_OK;
    ICD_TRY(prove(entry, SVMX_NO_ADDRESSES, &entry->why_addresses));
    return prove(entry, SVMX_NO_SIDE_EFFECTS, &entry->why_effects);
}

cl_int icd_entry_find(cl_program program, icd_build *build, const char *name, icd_entry **entry) {
    for (*entry = build->entries; *entry; *entry = (*entry)->next)
        if (strcmp((*entry)->name, name) == 0)
            return CL_SUCCESS;
    icd_entry *made = calloc(1, sizeof *made);
    ICD_NEED(made, CL_OUT_OF_HOST_MEMORY);
    made->build = build;
    const cl_int code = open_entry(program, made, name);
    if (code != CL_SUCCESS) {
        icd_entries_free(made);
        return code;
    }
    made->next = build->entries;
    *entry = build->entries = made;
    return CL_SUCCESS;
}
