/* Keeps OpenCL contexts and built programs from one run to the next.
 *
 * Each run opens a new svmx context, so that what the library does only once is swept too, and PoCL takes
 * 0.4 s for a build even from its cache. A query stands in for each call that is spared, and can fail
 * instead.
 */
#include "wraps.h"

#include "support/fixture.h"

#include <CL/cl.h>
#include <pthread.h>
#include <string.h>

enum { MOST = 256, LONGEST_SOURCE = 1 << 18 };

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

static struct {
    cl_context context;
    cl_uint count;
    cl_device_id first;
} contexts[MOST];
static size_t context_count;

static struct {
    cl_program built;
    uint64_t key;
} programs[MOST];
static size_t program_count;

/* The library's programs that were never built, and the kept ones that answer for them. Each is retained, so
 * that no later program gets its handle. */
static struct { cl_program unbuilt, built; } aliases[MOST];
static size_t alias_count;

WRAP(cl_context, clCreateContext, const cl_context_properties *properties, cl_uint count,
     const cl_device_id *devices, void(CL_CALLBACK *notify)(const char *, const void *, size_t, void *),
     void *user, cl_int *status) {
    cl_context made = __real_clCreateContext(properties, count, devices, notify, user, status);
    if (!made)
        return NULL;
    size_t i = 0;
    while (i < context_count && (contexts[i].count != count || contexts[i].first != devices[0]))
        i++;
    if (i < context_count) {
        clReleaseContext(made);
    } else {
        contexts[i].context = made;
        contexts[i].count = count;
        contexts[i].first = devices[0];
        context_count++;
    }
    clRetainContext(contexts[i].context);
    return contexts[i].context;
}

static cl_program built_for(cl_program program) {
    pthread_mutex_lock(&lock);
    for (size_t i = 0; i < alias_count; i++)
        if (aliases[i].unbuilt == program)
            program = aliases[i].built;
    pthread_mutex_unlock(&lock);
    return program;
}

WRAP(cl_kernel, clCreateKernel, cl_program program, const char *name, cl_int *status) {
    return __real_clCreateKernel(built_for(program), name, status);
}

WRAP(cl_int, clGetProgramInfo, cl_program program, cl_program_info name, size_t room, void *out,
     size_t *size) {
    return __real_clGetProgramInfo(built_for(program), name, room, out, size);
}

WRAP(cl_int, clGetProgramBuildInfo, cl_program program, cl_device_id device, cl_program_build_info name,
     size_t room, void *out, size_t *size) {
    return __real_clGetProgramBuildInfo(built_for(program), device, name, room, out, size);
}

/* FNV-1a. */
static uint64_t hash(uint64_t sum, const void *bytes, size_t size) {
    for (size_t i = 0; i < size; i++)
        sum = (sum ^ ((const unsigned char *)bytes)[i]) * 0x100000001b3U;
    return sum;
}

static cl_int key_of(cl_program program, cl_uint count, const cl_device_id *devices, const char *options,
                     uint64_t *key) {
    static char source[LONGEST_SOURCE];
    cl_context context = NULL;
    size_t size = 0;
    cl_int status = __real_clGetProgramInfo(program, CL_PROGRAM_SOURCE, sizeof source, source, &size);
    if (status == CL_SUCCESS)
        status = __real_clGetProgramInfo(program, CL_PROGRAM_CONTEXT, sizeof context, &context, NULL);
    *key = hash(hash(1, source, size), &context, sizeof context);
    *key = hash(hash(*key, devices, count * sizeof *devices), options, options ? strlen(options) : 0);
    return status;
}

static void add_alias(cl_program unbuilt, cl_program built) {
    /* The oldest belong to runs that are over. */
    static size_t added;
    const size_t i = added++ % MOST;
    if (i < alias_count)
        clReleaseProgram(aliases[i].unbuilt);
    else
        alias_count++;
    clRetainProgram(unbuilt);
    aliases[i].unbuilt = unbuilt;
    aliases[i].built = built;
}

WRAP(cl_int, clBuildProgram, cl_program program, cl_uint count, const cl_device_id *devices,
     const char *options, void(CL_CALLBACK *notify)(cl_program, void *), void *user) {
    pthread_mutex_lock(&lock);
    uint64_t key = 0;
    cl_int status = key_of(program, count, devices, options, &key);
    size_t i = 0;
    while (i < program_count && programs[i].key != key)
        i++;
    if (status == CL_SUCCESS && i < program_count) {
        add_alias(program, programs[i].built);
    } else if (status == CL_SUCCESS) {
        status = __real_clBuildProgram(program, count, devices, options, notify, user);
        if (status == CL_SUCCESS && i < MOST) {
            clRetainProgram(program);
            programs[i].built = program;
            programs[i].key = key;
            program_count++;
        }
    }
    pthread_mutex_unlock(&lock);
    return status;
}

void builds_release(void) {
    while (alias_count > 0)
        clReleaseProgram(aliases[--alias_count].unbuilt);
    while (program_count > 0)
        clReleaseProgram(programs[--program_count].built);
    while (context_count > 0)
        clReleaseContext(contexts[--context_count].context);
}
