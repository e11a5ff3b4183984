#include "program/variables.h"

#include "platform/dialect.h"
#include "program/includes.h"

#include "embedded.h"

#include <stdio.h>
#include <stdlib.h>

/* A pointer from elsewhere may be a variable's address. */
enum { TOUCHES = SVMX__MAY_READ_VARIABLES | SVMX__MAY_WRITE_VARIABLES | SVMX__MAY_FOLLOW_POINTERS };

/* The last -cl-std option and all after it, or "". */
static const char *language_of(const svmx_program *program, unsigned device) {
    const char *last = "";
    for (const char *at = program->parts[device].options; at && (at = strstr(at, "-cl-std=")); at++)
        last = at;
    return last;
}

/* OpenCL C 1.x has no such variables. */
static bool asks_for_later(const svmx_program *program, unsigned device) {
    return *language_of(program, device) &&
           strncasecmp(language_of(program, device), "-cl-std=CL1.", 12) != 0;
}

static const svmx__hardware *hardware_of(const svmx_program *program, unsigned device) {
    return &program->context->devices[device].hardware;
}

/* Whether a compiler that is asked for no language may take them. */
static bool is_lax(const svmx__hardware *hardware) {
    svmx__dialect dialect;
    if (hardware->quirks.takes_variables || svmx__dialect_query(hardware, "", &dialect) != SVMX_OK)
        return true;
    const bool lax = strncmp(dialect.language, "CL2", 3) == 0 ||
                     strstr(dialect.extensions, "__opencl_c_program_scope_global_variables");
    svmx__dialect_free(&dialect);
    return lax;
}

static bool count_bytes(const svmx_program *program, unsigned device, size_t *bytes) {
    const svmx__hardware *hardware = hardware_of(program, device);
    return hardware->major >= 2 && clGetProgramBuildInfo(program->parts[device].program, hardware->id,
                                                         CL_PROGRAM_BUILD_GLOBAL_VARIABLE_TOTAL_SIZE,
                                                         sizeof *bytes, bytes, NULL) == CL_SUCCESS;
}

/* Some drivers count nothing, and some count constants too. The probe has one int, and constants. */
static enum svmx__variables judge(const svmx_program *program, const svmx_kernel *probe, unsigned device) {
    size_t ours;
    size_t theirs;
    if (probe && probe->entries[device].count == 0 && !hardware_of(program, device)->quirks.takes_variables)
        return SVMX__USES_NO_VARIABLES;
    if (!probe || !count_bytes(probe->program, device, &ours) || !count_bytes(program, device, &theirs))
        return SVMX__MAY_USE_VARIABLES;
    if (theirs == 0)
        return ours > 0 ? SVMX__USES_NO_VARIABLES : SVMX__MAY_USE_VARIABLES;
    return ours == sizeof(cl_int) ? SVMX__USES_VARIABLES : SVMX__MAY_USE_VARIABLES;
}

static enum svmx__variables by_count(const svmx_program *program, unsigned device) {
    char languages[SVMX_MAX_DEVICES][32];
    const char *options[SVMX_MAX_DEVICES];
    svmx_program *built = NULL;
    svmx_kernel *probe = NULL;
    for (unsigned d = 0; d < program->context->count; d++) {
        const char *language = language_of(program, d);
        (void)snprintf(languages[d], sizeof *languages, "%.*s", (int)strcspn(language, " \t\n\v\f\r\""),
                       language);
        options[d] = languages[d];
    }
    if (svmx__program_compile(program->context, (const char *[]){svmx__variables_cl}, 1, options, &built) ==
        SVMX_OK)
        (void)svmx_kernel_create(built, "probe", &probe);
    svmx__driver_enter(&program->context->scheduler);
    const enum svmx__variables verdict = judge(program, probe, device);
    svmx__driver_leave(&program->context->scheduler);
    svmx_kernel_release(probe);
    svmx_program_release(built);
    return verdict;
}

/* A lax compiler does refuse them if it is told that the source is OpenCL C 1.2. */
static enum svmx__variables by_strict_build(const svmx_program *program) {
    char *options[SVMX_MAX_DEVICES] = {0};
    svmx_program *built = NULL;
    bool none = !svmx__includes_obstacle(program);
    for (unsigned d = 0; d < program->context->count && none; d++) {
        const char *given = program->parts[d].options ? program->parts[d].options : "";
        const size_t size = strlen(given) + 32;
        if ((none = (options[d] = malloc(size)) != NULL))
            (void)snprintf(options[d], size, "%s%s", *language_of(program, d) ? "" : "-cl-std=CL1.2 ", given);
    }
    none = none && svmx__program_build(program->context, NULL, program->source, (const char *const *)options,
                                       &built) == SVMX_OK;
    svmx_program_release(built);
    for (unsigned d = 0; d < program->context->count; d++)
        free(options[d]);
    return none ? SVMX__USES_NO_VARIABLES : SVMX__MAY_USE_VARIABLES;
}

static enum svmx__variables ask_driver(const svmx_program *program, unsigned device) {
    if (asks_for_later(program, device))
        return by_count(program, device);
    svmx__driver_enter(&program->context->scheduler);
    const bool lax = is_lax(hardware_of(program, device));
    svmx__driver_leave(&program->context->scheduler);
    const enum svmx__variables counted = lax ? by_count(program, device) : SVMX__USES_NO_VARIABLES;
    return counted == SVMX__MAY_USE_VARIABLES ? by_strict_build(program) : counted;
}

/* Two threads may both ask. A source that clang has read as OpenCL C 1.2 has none. */
static enum svmx__variables by_driver(svmx_program *program, unsigned device, bool analysed, bool asks) {
    const svmx__quirks *quirks = &hardware_of(program, device)->quirks;
    if (*language_of(program, device) ? !asks_for_later(program, device)
                                      : !quirks->newest_language && (analysed || !quirks->takes_variables))
        return SVMX__USES_NO_VARIABLES;
    if (!program->parts[device].variables && asks)
        program->parts[device].variables = ask_driver(program, device);
    const unsigned known = program->parts[device].variables;
    return known ? known : SVMX__MAY_USE_VARIABLES;
}

static enum svmx__variables by_facts(const svmx__kernel_facts *kernel, unsigned deeds) {
    if (!kernel || kernel->may == SVMX__MAY_DO_ALL)
        return SVMX__MAY_USE_VARIABLES;
    return kernel->may & deeds ? SVMX__USES_VARIABLES : SVMX__USES_NO_VARIABLES;
}

static enum svmx__variables on_device(const svmx_kernel *kernel, unsigned device, bool asks) {
    const svmx__kernel_facts *own = kernel->entries[device].facts;
    if (by_facts(own, TOUCHES) == SVMX__USES_NO_VARIABLES)
        return SVMX__USES_NO_VARIABLES;
    const svmx__facts *all = own ? kernel->program->parts[device].facts : NULL;
    enum svmx__variables written = all ? SVMX__USES_NO_VARIABLES : SVMX__MAY_USE_VARIABLES;
    for (uint32_t i = 0; all && i < all->kernel_count; i++)
        written = svmx__max(written, by_facts(&all->kernels[i], SVMX__MAY_WRITE_VARIABLES));
    return written == SVMX__MAY_USE_VARIABLES ? by_driver(kernel->program, device, own, asks) : written;
}

enum svmx__variables svmx__variables_of(const svmx_kernel *kernel) {
    enum svmx__variables most = SVMX__USES_NO_VARIABLES;
    for (unsigned d = 0; d < kernel->program->context->count && kernel->program->source; d++)
        most = svmx__max(most, on_device(kernel, d, true));
    return most;
}

svmx__task **svmx__variables_user(const svmx_kernel *kernel, unsigned device) {
    svmx_program *program = kernel->program;
    unsigned first = 0; /* devices that are one may share a build */
    if (program->source && on_device(kernel, device, false) == SVMX__USES_NO_VARIABLES)
        return NULL;
    while (program->parts[first].program != program->parts[device].program ||
           hardware_of(program, first)->id != hardware_of(program, device)->id)
        first++;
    return &program->parts[first].last_user;
}
