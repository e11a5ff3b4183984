/* Makes and describes programs. */
#include "program.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static void destroy(void *object) {
    cl_program program = object;
    for (unsigned d = 0; d < SVMX_MAX_DEVICES; d++) {
        icd_build_drop(program->builds[d]);
        free(program->loaded[d].bytes);
    }
    free(program->source);
    pthread_mutex_destroy(&program->lock);
    icd_drop(program->context);
}

bool icd_program_has(cl_program program, cl_device_id device) {
    bool found = false;
    for (cl_uint d = 0; d < program->count; d++)
        found |= program->devices[d] == device;
    return found;
}

cl_int icd_program_new(cl_context context, cl_uint count, const cl_device_id *devices, cl_program *made) {
    ICD_TRY(icd_check(context, ICD_CONTEXT));
    ICD_NEED(!count == !devices, CL_INVALID_VALUE);
    cl_program program = *made = icd_new(ICD_PROGRAM, sizeof *program, destroy);
    ICD_NEED(program, CL_OUT_OF_HOST_MEMORY);
    program->context = icd_hold(context);
    pthread_mutex_init(&program->lock, NULL);
    for (cl_uint d = 0; d < (devices ? count : context->count); d++) {
        cl_device_id device = devices ? devices[d] : context->devices[d];
        ICD_NEED(icd_context_has(context, device), CL_INVALID_DEVICE);
        if (!icd_program_has(program, device))
            program->devices[program->count++] = device;
    }
    return CL_SUCCESS;
}

static cl_int from_source(cl_context context, cl_uint count, const char **texts, const size_t *lengths,
                          cl_program *made) {
    size_t size;
    ICD_TRY(icd_program_new(context, 0, NULL, made));
    ICD_NEED(count > 0 && texts, CL_INVALID_VALUE);
    for (cl_uint i = 0; i < count; i++)
        ICD_NEED(texts[i], CL_INVALID_VALUE);
    FILE *out = open_memstream(&(*made)->source, &size);
    ICD_NEED(out, CL_OUT_OF_HOST_MEMORY);
    for (cl_uint i = 0; i < count; i++) /* programs often count the final 0 */
        fwrite(texts[i], 1, strnlen(texts[i], lengths && lengths[i] ? lengths[i] : SIZE_MAX / 2), out);
    const bool failed = ferror(out);
    return fclose(out) != 0 || failed ? CL_OUT_OF_HOST_MEMORY : CL_SUCCESS;
}

cl_program icd_clCreateProgramWithSource(cl_context context, cl_uint count, const char **texts,
                                         const size_t *lengths, cl_int *error) {
    cl_program made = NULL;
    return icd_result(from_source(context, count, texts, lengths, &made), &made, error);
}

static cl_int load(cl_program program, cl_device_id device, const unsigned char *bytes, size_t size) {
    struct icd_binary *kept = &program->loaded[device->first];
    ICD_NEED(bytes && size > 0, CL_INVALID_VALUE);
    if (kept->bytes)
        return CL_SUCCESS;
    *kept = (struct icd_binary){malloc(size), size};
    ICD_NEED(kept->bytes && (program->builds[device->first] = icd_build_new(NULL)), CL_OUT_OF_HOST_MEMORY);
    memcpy(kept->bytes, bytes, size);
    return icd_binary_read(*kept, device, program->builds[device->first]);
}

static cl_int from_binaries(cl_context context, cl_uint count, const cl_device_id *devices,
                            const size_t *sizes, const unsigned char **binaries, cl_int *outcomes,
                            cl_program *made) {
    cl_int first = CL_SUCCESS;
    ICD_TRY(icd_program_new(context, count, devices, made));
    ICD_NEED(devices && sizes && binaries, CL_INVALID_VALUE);
    for (cl_uint d = 0; d < count; d++) {
        const cl_int code = load(*made, devices[d], binaries[d], sizes[d]);
        if (outcomes)
            outcomes[d] = code;
        first = first ? first : code;
    }
    return first;
}

cl_program icd_clCreateProgramWithBinary(cl_context context, cl_uint count, const cl_device_id *devices,
                                         const size_t *sizes, const unsigned char **binaries,
                                         cl_int *outcomes, cl_int *error) {
    cl_program made = NULL;
    return icd_result(from_binaries(context, count, devices, sizes, binaries, outcomes, &made), &made, error);
}

cl_int icd_clRetainProgram(cl_program program) {
    return icd_retain(program, ICD_PROGRAM);
}

cl_int icd_clReleaseProgram(cl_program program) {
    return icd_release(program, ICD_PROGRAM);
}

icd_build *icd_program_executable(cl_program program, cl_device_id device) {
    for (cl_uint d = 0; d < program->count; d++) {
        icd_build *build = program->builds[program->devices[d]->first];
        if ((!device || device == program->devices[d]) && build && build->status == CL_BUILD_SUCCESS &&
            build->type == CL_PROGRAM_BINARY_TYPE_EXECUTABLE)
            return build;
    }
    return NULL;
}

/* Gives each device's size, and its bytes too if there is a place for them. */
static cl_int give_binaries(cl_program program, size_t *sizes, unsigned char **places) {
    for (cl_uint d = 0; d < program->count; d++) {
        cl_device_id device = program->devices[d];
        const icd_build *build = program->builds[device->first];
        struct icd_binary binary = program->loaded[device->first];
        const bool writes = !binary.bytes && build && build->status == CL_BUILD_SUCCESS;
        ICD_TRY(writes ? icd_binary_write(build, device, &binary) : CL_SUCCESS);
        sizes[d] = binary.size;
        if (places && places[d] && binary.bytes)
            memcpy(places[d], binary.bytes, binary.size);
        if (writes)
            free(binary.bytes);
    }
    return CL_SUCCESS;
}

static cl_int describe(cl_program program, cl_program_info name, icd_answer out) {
    const icd_build *build = icd_program_executable(program, NULL);
    size_t sizes[SVMX_MAX_DEVICES] = {0};
    switch (name) {
    case CL_PROGRAM_REFERENCE_COUNT:
        return ICD_GIVE(out, cl_uint, program->object.users);
    case CL_PROGRAM_CONTEXT:
        return ICD_GIVE(out, cl_context, program->context);
    case CL_PROGRAM_NUM_DEVICES:
        return ICD_GIVE(out, cl_uint, program->count);
    case CL_PROGRAM_DEVICES:
        return icd_give(out, program->devices, program->count * sizeof(cl_device_id));
    case CL_PROGRAM_SOURCE:
        return icd_give_text(out, program->source);
    case CL_PROGRAM_IL:
        return icd_give(out, NULL, 0);
    case CL_PROGRAM_BINARY_SIZES:
        ICD_TRY(out.value ? give_binaries(program, sizes, NULL) : CL_SUCCESS);
        return icd_give(out, sizes, program->count * sizeof *sizes);
    case CL_PROGRAM_BINARIES:
        ICD_NEED(!out.value || out.room >= program->count * sizeof(void *), CL_INVALID_VALUE);
        ICD_TRY(out.value ? give_binaries(program, sizes, out.value) : CL_SUCCESS);
        return icd_give((icd_answer){.size = out.size}, NULL, program->count * sizeof(void *));
    case CL_PROGRAM_NUM_KERNELS:
    case CL_PROGRAM_KERNEL_NAMES:
        ICD_NEED(build, CL_INVALID_PROGRAM_EXECUTABLE);
        return clGetProgramInfo(icd_build_first(build), name, out.room, out.value, out.size);
    case CL_PROGRAM_SCOPE_GLOBAL_CTORS_PRESENT:
    case CL_PROGRAM_SCOPE_GLOBAL_DTORS_PRESENT:
        return ICD_GIVE(out, cl_bool, CL_FALSE);
    default:
        return CL_INVALID_VALUE;
    }
}

cl_int icd_clGetProgramInfo(cl_program program, cl_program_info name, size_t room, void *value,
                            size_t *size) {
    ICD_TRY(icd_check(program, ICD_PROGRAM));
    pthread_mutex_lock(&program->lock);
    const cl_int code = describe(program, name, (icd_answer){room, value, size});
    pthread_mutex_unlock(&program->lock);
    return code;
}

static cl_int describe_build(const icd_build *build, bool building, cl_program_build_info name,
                             icd_answer out) {
    switch (name) {
    case CL_PROGRAM_BUILD_STATUS:
        return ICD_GIVE(out, cl_build_status, building ? CL_BUILD_IN_PROGRESS : build->status);
    case CL_PROGRAM_BUILD_OPTIONS:
        return icd_give_text(out, build->options);
    case CL_PROGRAM_BUILD_LOG:
        return icd_give_text(out, build->log);
    case CL_PROGRAM_BINARY_TYPE:
        return ICD_GIVE(out, cl_program_binary_type, build->type);
    case CL_PROGRAM_BUILD_GLOBAL_VARIABLE_TOTAL_SIZE:
        return ICD_GIVE(out, size_t, 0);
    default:
        return CL_INVALID_VALUE;
    }
}

cl_int icd_clGetProgramBuildInfo(cl_program program, cl_device_id device, cl_program_build_info name,
                                 size_t room, void *value, size_t *size) {
    static const icd_build none = {.status = CL_BUILD_NONE};
    ICD_TRY(icd_check(program, ICD_PROGRAM));
    ICD_NEED(icd_program_has(program, device), CL_INVALID_DEVICE);
    pthread_mutex_lock(&program->lock);
    const icd_build *build = program->builds[device->first];
    const cl_int code =
        describe_build(build ? build : &none, program->building, name, (icd_answer){room, value, size});
    pthread_mutex_unlock(&program->lock);
    return code;
}
