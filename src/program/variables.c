#include "program/variables.h"

#include "embedded.h"

#include <stdio.h>

/* A pointer from elsewhere may be a variable's address. */
enum { TOUCHES = SVMX__MAY_READ_VARIABLES | SVMX__MAY_WRITE_VARIABLES | SVMX__MAY_FOLLOW_POINTERS };

/* The last -cl-std option, unless that is OpenCL C 1.x, which has no such variables. */
static const char *later_language(const svmx_program *program, unsigned device) {
    const char *last = NULL;
    for (const char *at = program->parts[device].options; at && (at = strstr(at, "-cl-std=")); at++)
        last = strncasecmp(at, "-cl-std=CL1.", 12) != 0 ? at : NULL;
    return last;
}

static bool count_bytes(const svmx_program *program, unsigned device, size_t *bytes) {
    const svmx__hardware *hardware = &program->context->devices[device].hardware;
    return hardware->major >= 2 && clGetProgramBuildInfo(program->parts[device].program, hardware->id,
                                                         CL_PROGRAM_BUILD_GLOBAL_VARIABLE_TOTAL_SIZE,
                                                         sizeof *bytes, bytes, NULL) == CL_SUCCESS;
}

/* Some drivers count nothing, and some count constants too. The probe has one int, and constants. */
static enum svmx__variables judge(const svmx_program *program, const svmx_kernel *probe, unsigned device) {
    size_t ours;
    size_t theirs;
    if (!later_language(program, device) || (probe && probe->entries[device].count == 0))
        return SVMX__USES_NO_VARIABLES;
    if (!probe || !count_bytes(probe->program, device, &ours) || !count_bytes(program, device, &theirs))
        return SVMX__MAY_USE_VARIABLES;
    if (theirs == 0)
        return ours > 0 ? SVMX__USES_NO_VARIABLES : SVMX__MAY_USE_VARIABLES;
    return ours == sizeof(cl_int) ? SVMX__USES_VARIABLES : SVMX__MAY_USE_VARIABLES;
}

static void ask_drivers(svmx_program *program) {
    char languages[SVMX_MAX_DEVICES][32];
    const char *options[SVMX_MAX_DEVICES];
    svmx_program *built = NULL;
    svmx_kernel *probe = NULL;
    for (unsigned d = 0; d < program->context->count; d++) {
        const char *language = later_language(program, d) ? later_language(program, d) : "";
        (void)snprintf(languages[d], sizeof *languages, "%.*s", (int)strcspn(language, " \t\n\v\f\r\""),
                       language);
        options[d] = languages[d];
    }
    if (svmx__program_compile(program->context, (const char *[]){svmx__variables_cl}, 1, options, &built) ==
        SVMX_OK)
        (void)svmx_kernel_create(built, "probe", &probe);
    svmx__driver_enter(&program->context->scheduler);
    for (unsigned d = 0; d < program->context->count; d++)
        program->parts[d].variables = judge(program, probe, d);
    svmx__driver_leave(&program->context->scheduler);
    svmx_kernel_release(probe);
    svmx_program_release(built);
}

static enum svmx__variables by_driver(svmx_program *program, unsigned device) {
    if (!later_language(program, device))
        return SVMX__USES_NO_VARIABLES;
    if (!program->parts[device].variables)
        ask_drivers(program);
    return program->parts[device].variables;
}

static enum svmx__variables by_facts(const svmx__kernel_facts *kernel, unsigned deeds) {
    if (!kernel || kernel->may == SVMX__MAY_DO_ALL)
        return SVMX__MAY_USE_VARIABLES;
    return kernel->may & deeds ? SVMX__USES_VARIABLES : SVMX__USES_NO_VARIABLES;
}

static enum svmx__variables on_device(const svmx_kernel *kernel, unsigned device) {
    const svmx__kernel_facts *own = kernel->entries[device].facts;
    if (by_facts(own, TOUCHES) == SVMX__USES_NO_VARIABLES)
        return SVMX__USES_NO_VARIABLES;
    const svmx__facts *all = own ? kernel->program->parts[device].facts : NULL;
    enum svmx__variables written = all ? SVMX__USES_NO_VARIABLES : SVMX__MAY_USE_VARIABLES;
    for (uint32_t i = 0; all && i < all->kernel_count; i++)
        written = svmx__max(written, by_facts(&all->kernels[i], SVMX__MAY_WRITE_VARIABLES));
    return written == SVMX__MAY_USE_VARIABLES ? by_driver(kernel->program, device) : written;
}

enum svmx__variables svmx__variables_of(const svmx_kernel *kernel) {
    enum svmx__variables most = SVMX__USES_NO_VARIABLES;
    for (unsigned d = 0; d < kernel->program->context->count && kernel->program->source; d++)
        most = svmx__max(most, on_device(kernel, d));
    return most;
}
