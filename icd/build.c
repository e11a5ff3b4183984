/* Builds, compiles and links. Each is done when its call returns, even if it has a callback. */
#include "kernel.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

icd_build *icd_build_new(const char *options) {
    icd_build *build = calloc(1, sizeof *build);
    if (build && (build->options = strdup(options ? options : ""))) {
        build->references = 1;
        build->status = CL_BUILD_NONE;
        return build;
    }
    free(build);
    return NULL;
}

void icd_build_drop(icd_build *build) {
    if (!build || --build->references > 0)
        return;
    icd_entries_free(build->entries);
    for (unsigned m = 0; m < icd_members.count; m++)
        if (build->real[m] && !build->svmx)
            (void)clReleaseProgram(build->real[m]);
    svmx_program_release(build->svmx);
    free(build->options);
    free(build->log);
    free(build->source);
    free(build->source_options);
    free(build);
}

cl_program icd_build_first(const icd_build *build) {
    unsigned m = 0;
    while (!build->real[m])
        m++;
    return build->real[m];
}

/* One call's work. */
typedef struct job {
    cl_program program;
    cl_uint count;
    const cl_device_id *devices;
    const char *options;
    cl_uint inputs; /* headers, or programs to link */
    const cl_program *programs;
    const char **names;
    /* Makes the driver's program for a member, with `options`, in place of any that the build has. */
    cl_int (*make)(const struct job *job, icd_build *build, unsigned member, const char *options);
} job;

static cl_program real_source(const char *source, unsigned member, cl_int *code) {
    return clCreateProgramWithSource(icd_members.each[member].context, 1,
                                     &(const char *){*source ? source : "\n"}, NULL, code);
}

static cl_int build_real(const job *work, icd_build *build, unsigned member, const char *options) {
    cl_int code = CL_SUCCESS;
    if (!build->real[member])
        build->real[member] =
            real_source(work->program->source ? work->program->source : build->source, member, &code);
    return code ? code
                : clBuildProgram(build->real[member], 1, &icd_members.each[member].id, options, NULL, NULL);
}

static cl_int compile_real(const job *work, icd_build *build, unsigned member, const char *options) {
    cl_program *headers = calloc(work->inputs + 1, sizeof(cl_program));
    cl_int code = headers ? CL_SUCCESS : CL_OUT_OF_HOST_MEMORY;
    for (cl_uint i = 0; i < work->inputs && code == CL_SUCCESS; i++)
        headers[i] = real_source(work->programs[i]->source, member, &code);
    if (code == CL_SUCCESS)
        build->real[member] = real_source(work->program->source, member, &code);
    if (code == CL_SUCCESS)
        code = clCompileProgram(build->real[member], 1, &icd_members.each[member].id, options, work->inputs,
                                work->inputs ? headers : NULL, work->names, NULL, NULL);
    for (cl_uint i = 0; headers && headers[i]; i++)
        (void)clReleaseProgram(headers[i]);
    free(headers);
    return code;
}

static cl_int link_real(const job *work, icd_build *build, unsigned member, const char *options) {
    cl_program *inputs = calloc(work->inputs, sizeof(cl_program));
    cl_int code;
    (void)options; /* the linker takes only its own */
    ICD_NEED(inputs, CL_OUT_OF_HOST_MEMORY);
    for (cl_uint i = 0; i < work->inputs; i++)
        inputs[i] = work->programs[i]->builds[icd_members.apart ? member : 0]->real[member];
    build->real[member] = clLinkProgram(icd_members.each[member].context, 1, &icd_members.each[member].id,
                                        build->options, work->inputs, inputs, NULL, NULL, &code);
    free(inputs);
    return code;
}

static void read_outcome(icd_build *build, unsigned member) {
    cl_program real = build->real[member];
    cl_device_id id = icd_members.each[member].id;
    size_t size = 0;
    if (!real || clGetProgramBuildInfo(real, id, CL_PROGRAM_BUILD_LOG, 0, NULL, &size) != CL_SUCCESS)
        return;
    free(build->log);
    if ((build->log = calloc(size + 1, 1)))
        (void)clGetProgramBuildInfo(real, id, CL_PROGRAM_BUILD_LOG, size + 1, build->log, NULL);
}

static cl_int make_on_members(const job *work, icd_build *build, cl_device_id device, const char *given) {
    char *options;
    cl_int code = CL_SUCCESS;
    ICD_NEED(asprintf(&options, "-cl-kernel-arg-info %s", given) >= 0, CL_OUT_OF_HOST_MEMORY);
    for (unsigned m = device->first; m < device->first + device->count && code == CL_SUCCESS; m++) {
        code = work->make(work, build, m, options);
        read_outcome(build, m);
    }
    free(options);
    return code;
}

/* Whether a source may depend on files, which a binary must not. */
static bool includes_files(const char *source, const char *options) {
    for (const char *at = source; (at = strchr(at, '#')); at++)
        if (strncmp(at + 1 + strspn(at + 1, " \t"), "include", 7) == 0)
            return true;
    return strstr(options, "-include");
}

static cl_int build_by_svmx(cl_context context, icd_build *build, const char *source, const char *options) {
    const char *log;
    const uint64_t start = icd_now();
    const svmx_status status = svmx_program_build(icd_members.svmx, source, options, &build->svmx);
    build->nanoseconds = icd_now() - start;
    build->hash = icd_hash(icd_hash(1, source, strlen(source) + 1), options, strlen(options));
    if (status != SVMX_OK)
        return status == SVMX_ERROR_HOST_MEMORY ? CL_OUT_OF_HOST_MEMORY : CL_BUILD_PROGRAM_FAILURE;
    for (unsigned m = 0; m < icd_members.count; m++)
        ICD_TRY(icd_status(context, svmx_program_get_opencl(build->svmx, m, &build->real[m])));
    ICD_TRY(icd_status(context, svmx_program_get_log(build->svmx, 0, &log)));
    return (build->log = strdup(log)) ? CL_SUCCESS : CL_OUT_OF_HOST_MEMORY;
}

/* What svmx cannot build, the device's own members may. If not, they give the error and the log. */
static cl_int build_for(const job *work, icd_build *build, cl_device_id device) {
    cl_program program = work->program;
    ICD_TRY(program->source ? CL_SUCCESS : icd_binary_read(program->loaded[device->first], device, build));
    const char *source = program->source ? program->source : build->source;
    const char *options = build->source ? build->source_options : build->options;
    if (!source) {
        build->why_direct = "its binary has no source: it is a driver's, or was linked, or includes files";
        return make_on_members(work, build, device, options);
    }
    if (!build->source && !includes_files(source, options))
        ICD_NEED((build->source = strdup(source)) && (build->source_options = strdup(options)),
                 CL_OUT_OF_HOST_MEMORY);
    build->why_direct = "its program does not build for every device, or after svmx's prelude";
    /* Each device of --each claims its own extensions, and so sees its own driver's macros. */
    char *seen = icd_members.apart ? NULL : icd_device_source(device, source);
    ICD_NEED(seen || icd_members.apart, CL_OUT_OF_HOST_MEMORY);
    const cl_int code = build_by_svmx(program->context, build, seen ? seen : source, options);
    free(seen);
    return code == CL_BUILD_PROGRAM_FAILURE ? make_on_members(work, build, device, options) : code;
}

static cl_program_binary_type type_of(const job *work) {
    if (work->make == compile_real)
        return CL_PROGRAM_BINARY_TYPE_COMPILED_OBJECT;
    return work->make == link_real && work->options && strstr(work->options, "-create-library")
               ? CL_PROGRAM_BINARY_TYPE_LIBRARY
               : CL_PROGRAM_BINARY_TYPE_EXECUTABLE;
}

/* A build by svmx serves all devices that have the same input. */
static bool serves(const job *work, const icd_build *build, cl_device_id made_for, cl_device_id device) {
    const struct icd_binary *one = &work->program->loaded[made_for->first];
    const struct icd_binary *other = &work->program->loaded[device->first];
    return build && build->svmx && build->status == CL_BUILD_SUCCESS && one->size == other->size &&
           (!one->bytes || memcmp(one->bytes, other->bytes, one->size) == 0);
}

static cl_int make_all(const job *work, icd_build **builds) {
    cl_int first = CL_SUCCESS;
    for (cl_uint d = 0; d < work->count; d++) {
        cl_device_id device = work->devices[d];
        if (d > 0 && serves(work, builds[d - 1], work->devices[d - 1], device)) {
            (builds[d] = builds[d - 1])->references++;
            continue;
        }
        icd_build *build = builds[d] = icd_build_new(work->options);
        ICD_NEED(build, CL_OUT_OF_HOST_MEMORY);
        build->why_direct = "its program was linked, so svmx has not read it";
        const cl_int code = work->make == build_real ? build_for(work, build, device)
                                                     : make_on_members(work, build, device, build->options);
        build->hides_arguments =
            work->program->source && work->options && !strstr(work->options, "-cl-kernel-arg-info");
        build->status = code ? CL_BUILD_ERROR : CL_BUILD_SUCCESS;
        build->type = code ? CL_PROGRAM_BINARY_TYPE_NONE : type_of(work);
        first = first ? first : code;
    }
    return first;
}

static cl_int run(job work, void (*notify)(cl_program, void *), void *user) {
    cl_program program = work.program;
    cl_device_id devices[SVMX_MAX_DEVICES];
    icd_build *builds[SVMX_MAX_DEVICES] = {0};
    cl_uint count = 0;
    ICD_NEED(!work.count == !work.devices && (notify || !user), CL_INVALID_VALUE);
    for (cl_uint i = 0; i < work.count; i++)
        ICD_NEED(icd_program_has(program, work.devices[i]), CL_INVALID_DEVICE);
    for (cl_uint d = 0; d < program->count; d++) {
        bool named = !work.devices;
        for (cl_uint i = 0; i < work.count; i++)
            named |= work.devices[i] == program->devices[d];
        if (named)
            devices[count++] = program->devices[d];
    }
    work.count = count;
    work.devices = devices;

    pthread_mutex_lock(&program->lock);
    const bool idle = !program->building && program->kernels == 0;
    program->building |= idle;
    pthread_mutex_unlock(&program->lock);
    ICD_NEED(idle, CL_INVALID_OPERATION);
    const cl_int code = make_all(&work, builds);
    pthread_mutex_lock(&program->lock);
    for (cl_uint d = 0; d < count; d++) {
        icd_build_drop(program->builds[devices[d]->first]);
        program->builds[devices[d]->first] = builds[d];
    }
    program->building = false;
    pthread_mutex_unlock(&program->lock);
    if (notify)
        notify(program, user);
    return code;
}

cl_int icd_clBuildProgram(cl_program program, cl_uint count, const cl_device_id *devices, const char *options,
                          void (*notify)(cl_program, void *), void *user) {
    ICD_TRY(icd_check(program, ICD_PROGRAM));
    ICD_NEED(!program->linked, CL_INVALID_OPERATION);
    return run((job){program, count, devices, options, .make = build_real}, notify, user);
}

cl_int icd_clCompileProgram(cl_program program, cl_uint count, const cl_device_id *devices,
                            const char *options, cl_uint inputs, const cl_program *headers,
                            const char **names, void (*notify)(cl_program, void *), void *user) {
    ICD_TRY(icd_check(program, ICD_PROGRAM));
    ICD_NEED(!inputs == !headers && !inputs == !names, CL_INVALID_VALUE);
    for (cl_uint i = 0; i < inputs; i++) {
        ICD_TRY(icd_check(headers[i], ICD_PROGRAM));
        ICD_NEED(names[i], CL_INVALID_VALUE);
        ICD_NEED(headers[i]->source, CL_INVALID_OPERATION);
    }
    ICD_NEED(program->source, CL_INVALID_OPERATION);
    return run((job){program, count, devices, options, inputs, headers, names, compile_real}, notify, user);
}

/* A device is linked if every input has an object or a library for it, and left out if none has. */
static cl_int choose_linked(job *work, cl_device_id *devices) {
    for (cl_uint d = 0; d < work->program->count; d++) {
        cl_uint ready = 0;
        for (cl_uint i = 0; i < work->inputs; i++) {
            const icd_build *build = work->programs[i]->builds[work->program->devices[d]->first];
            ready += build && (build->type == CL_PROGRAM_BINARY_TYPE_COMPILED_OBJECT ||
                               build->type == CL_PROGRAM_BINARY_TYPE_LIBRARY);
        }
        ICD_NEED(ready == 0 || ready == work->inputs, CL_INVALID_OPERATION);
        if (ready > 0)
            devices[work->count++] = work->program->devices[d];
    }
    work->devices = devices;
    return work->count > 0 ? CL_SUCCESS : CL_INVALID_OPERATION;
}

static cl_int link_all(cl_program program, const char *options, cl_uint inputs, const cl_program *programs,
                       void (*notify)(cl_program, void *), void *user) {
    job work = {program, .options = options, inputs, programs, .make = link_real};
    cl_device_id devices[SVMX_MAX_DEVICES];
    program->linked = true;
    ICD_NEED(inputs > 0 && programs, CL_INVALID_VALUE);
    for (cl_uint i = 0; i < inputs; i++) {
        ICD_NEED(icd_is(programs[i], ICD_PROGRAM) && programs[i]->context == program->context,
                 CL_INVALID_PROGRAM);
        ICD_NEED(!programs[i]->building, CL_INVALID_OPERATION);
    }
    ICD_TRY(choose_linked(&work, devices));
    return run(work, notify, user);
}

cl_program icd_clLinkProgram(cl_context context, cl_uint count, const cl_device_id *devices,
                             const char *options, cl_uint inputs, const cl_program *programs,
                             void (*notify)(cl_program, void *), void *user, cl_int *error) {
    cl_program made = NULL;
    cl_int code = icd_program_new(context, count, devices, &made);
    code = code ? code : link_all(made, options, inputs, programs, notify, user);
    if (code != CL_LINK_PROGRAM_FAILURE)
        return icd_result(code, &made, error);
    if (error) /* the program has the log */
        *error = code;
    return made;
}
