/* Programs. Source that needs what a device is said to lack does not build. */
#include "layer.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef void(CL_CALLBACK *build_notify)(cl_program, void *);

/* The devices are not known until the build, whose options switch each part on. */
static const char preamble[] =
    "#ifdef SVMX_LAYER_NO_INT64_ATOMICS\n"
    "#undef cl_khr_int64_base_atomics\n"
    "#undef cl_khr_int64_extended_atomics\n"
    "#define SVMX_LAYER_GONE __attribute__((overloadable, unavailable(\"no 64-bit atomics\")))\n"
    "#define SVMX_LAYER_BAN_ONE(f, T) T SVMX_LAYER_GONE f(volatile global T *, T);\n"
    "#define SVMX_LAYER_BAN(T) T SVMX_LAYER_GONE atom_cmpxchg(volatile global T *, T, T);"
    " T SVMX_LAYER_GONE atom_inc(volatile global T *); T SVMX_LAYER_GONE atom_dec(volatile global T *);"
    " SVMX_LAYER_BAN_ONE(atom_add, T) SVMX_LAYER_BAN_ONE(atom_sub, T) SVMX_LAYER_BAN_ONE(atom_xchg, T)"
    " SVMX_LAYER_BAN_ONE(atom_min, T) SVMX_LAYER_BAN_ONE(atom_max, T) SVMX_LAYER_BAN_ONE(atom_and, T)"
    " SVMX_LAYER_BAN_ONE(atom_or, T) SVMX_LAYER_BAN_ONE(atom_xor, T)\n"
    "SVMX_LAYER_BAN(long) SVMX_LAYER_BAN(ulong)\n"
    "#endif\n"
    "#ifdef SVMX_LAYER_NO_FP64\n"
    "#undef cl_khr_fp64\n"
    "#undef __opencl_c_fp64\n"
    "#define double this_device_has_no_fp64\n"
    "#endif\n"
    "#line 1\n";

static cl_program record(cl_program handle, cl_context owner, const char *call) {
    if (handle)
        object_new(sizeof(object), KIND_PROGRAM, handle, call, object_find(KIND_CONTEXT, owner));
    return handle;
}

static bool lacks_features(const context *owner) {
    for (cl_uint i = 0; i < owner->device_count; i++) {
        const device_settings *device = device_settings_of(owner->devices[i]);
        if (device->no_int64_atomics || device->no_fp64)
            return true;
    }
    return false;
}

static cl_program CL_API_CALL create_from_source(cl_context handle, cl_uint count, const char **strings,
                                                 const size_t *lengths, cl_int *status) {
    static const char call[] = "clCreateProgramWithSource";
    const context *owner = object_get(KIND_CONTEXT, handle, call);
    if (!owner)
        return created(NULL, CL_INVALID_CONTEXT, status);
    if (fault_call(call))
        return created(NULL, CL_OUT_OF_HOST_MEMORY, status);
    if (!lacks_features(owner) || count == 0 || !strings)
        return record(driver->clCreateProgramWithSource(handle, count, strings, lengths, status), handle,
                      call);
    const char **all = layer_alloc((count + 1) * sizeof *all);
    size_t *all_lengths = layer_alloc((count + 1) * sizeof *all_lengths);
    all[0] = preamble;
    memcpy(all + 1, strings, count * sizeof *all);
    if (lengths)
        memcpy(all_lengths + 1, lengths, count * sizeof *lengths);
    cl_program program = driver->clCreateProgramWithSource(handle, count + 1, all, all_lengths, status);
    free(all);
    free(all_lengths);
    return record(program, handle, call);
}

static cl_program CL_API_CALL create_from_binary(cl_context owner, cl_uint count, const cl_device_id *devices,
                                                 const size_t *sizes, const unsigned char **binaries,
                                                 cl_int *each, cl_int *status) {
    static const char call[] = "clCreateProgramWithBinary";
    if (fault_call(call))
        return created(NULL, CL_OUT_OF_HOST_MEMORY, status);
    return record(driver->clCreateProgramWithBinary(owner, count, devices, sizes, binaries, each, status),
                  owner, call);
}

static cl_program CL_API_CALL create_from_il(cl_context handle, const void *il, size_t size, cl_int *status) {
    static const char call[] = "clCreateProgramWithIL";
    const context *owner = object_get(KIND_CONTEXT, handle, call);
    if (!owner || !context_has(owner, PROFILE_NO_SVM, call))
        return created(NULL, CL_INVALID_OPERATION, status);
    return record(driver->clCreateProgramWithIL(handle, il, size, status), handle, call);
}

static cl_program CL_API_CALL link_programs(cl_context owner, cl_uint count, const cl_device_id *devices,
                                            const char *options, cl_uint input_count,
                                            const cl_program *inputs, build_notify notify, void *user,
                                            cl_int *status) {
    if (fault_call("clLinkProgram"))
        return created(NULL, CL_OUT_OF_HOST_MEMORY, status);
    return record(
        driver->clLinkProgram(owner, count, devices, options, input_count, inputs, notify, user, status),
        owner, "clLinkProgram");
}

static cl_int CL_API_CALL build(cl_program handle, cl_uint count, const cl_device_id *devices,
                                const char *options, build_notify notify, void *user) {
    const object *self = object_get(KIND_PROGRAM, handle, "clBuildProgram");
    if (!self)
        return CL_INVALID_PROGRAM;
    layer_lock();
    counts.builds++;
    layer_unlock();
    if (fault_call("clBuildProgram"))
        return CL_OUT_OF_HOST_MEMORY;
    if (settings.spurious_builds > 0) {
        settings.spurious_builds--;
        return CL_BUILD_PROGRAM_FAILURE;
    }
    const context *owner = (context *)self->owner;
    const bool newer = options && (strstr(options, "-cl-std=CL2") || strstr(options, "-cl-std=CL3"));
    /* One build has one set of options, so it hides only what all its devices lack. */
    bool no_int64_atomics = true;
    bool no_fp64 = true;
    for (cl_uint i = 0; i < (devices ? count : owner->device_count); i++) {
        const device_settings *device = device_settings_of(devices ? devices[i] : owner->devices[i]);
        if ((newer && device->profile == PROFILE_1_2) ||
            (device->vendor == VENDOR_CLOVER && options && strstr(options, "-cl-kernel-arg-info")))
            return CL_INVALID_BUILD_OPTIONS;
        no_int64_atomics = no_int64_atomics && device->no_int64_atomics;
        no_fp64 = no_fp64 && device->no_fp64;
    }
    char *all = NULL;
    if (asprintf(&all, "%s%s%s", options ? options : "",
                 no_int64_atomics ? " -DSVMX_LAYER_NO_INT64_ATOMICS" : "",
                 no_fp64 ? " -DSVMX_LAYER_NO_FP64" : "") < 0)
        fatal("out of memory");
    layer_blocks("clBuildProgram");
    const cl_int status = driver->clBuildProgram(handle, count, devices, all, notify, user);
    free(all);
    return status;
}

void programs_install(cl_icd_dispatch *table) {
    table->clCreateProgramWithSource = create_from_source;
    table->clCreateProgramWithBinary = create_from_binary;
    table->clCreateProgramWithIL = create_from_il;
    table->clLinkProgram = link_programs;
    table->clBuildProgram = build;
}
