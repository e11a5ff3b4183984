/* Only the compiler knows what a source comes to, so it is asked. Whatever goes wrong counts as an effect. */
#include "program/effects.h"

#include "embedded.h"

#include <stdio.h>
#include <stdlib.h>

/* The parameters of svmx__verdict in effects_tail.cl. */
enum { MAY_PRINT, NO_EFFECTS, MAY_HAVE_VARIABLES };

static bool variable_bytes(const svmx_program *program, unsigned d, size_t *bytes) {
    const svmx__hardware *hardware = &program->context->devices[d].hardware;
    return hardware->major >= 2 && clGetProgramBuildInfo(program->parts[d].program, hardware->id,
                                                         CL_PROGRAM_BUILD_GLOBAL_VARIABLE_TOTAL_SIZE,
                                                         sizeof *bytes, bytes, NULL) == CL_SUCCESS;
}

static bool proves_none(const svmx_kernel *verdict, const svmx_program *program, unsigned d) {
    const char *options = program->parts[d].options;
    size_t ours;
    size_t theirs;
    /* Such a file comes before effects_head.cl. */
    if (options && strstr(options, "-include"))
        return false;
    if (verdict->entries[d].count != MAY_HAVE_VARIABLES)
        return verdict->entries[d].count == NO_EFFECTS;
    /* A driver that does not count our variable would not count the user's. */
    return variable_bytes(verdict->program, d, &ours) && ours > 0 && variable_bytes(program, d, &theirs) &&
           theirs == 0;
}

static char *joined(const char *head, const char *body, const char *gap, const char *tail) {
    const size_t size = strlen(head) + strlen(body) + strlen(gap) + strlen(tail) + 1;
    char *text = malloc(size);
    if (text)
        (void)snprintf(text, size, "%s%s%s%s", head, body, gap, tail);
    return text;
}

/* Gives a bit for each device on which it has none. */
static uint32_t examine(svmx_program *program) {
    uint32_t none = 0;
    svmx_context *context = program->context;
    char *text = joined(svmx__effects_head_cl, program->source, "\n\n", svmx__effects_tail_cl);
    char *options[SVMX_MAX_DEVICES] = {0};
    svmx_program *built = NULL;
    svmx_kernel *verdict = NULL;
    bool ready = text != NULL;
    for (unsigned d = 0; d < context->count && ready; d++) {
        /* Warnings would be about our macros. */
        options[d] = joined("-w ", program->parts[d].options ? program->parts[d].options : "", "", "");
        ready = options[d] != NULL;
    }
    if (ready && svmx__program_build(context, NULL, text, (const char *const *)options, &built) == SVMX_OK)
        (void)svmx_kernel_create(built, "svmx__verdict", &verdict);
    free(text);
    for (unsigned d = 0; d < context->count; d++) {
        none |= (uint32_t)(verdict && proves_none(verdict, program, d)) << d;
        free(options[d]);
    }
    svmx_kernel_release(verdict);
    svmx_program_release(built);
    return none;
}

bool svmx__has_no_effects(svmx_program *program, unsigned device) {
    const uint32_t examined = (uint32_t)1 << SVMX_MAX_DEVICES;
    if (!program->no_effects)
        program->no_effects = examined | (program->source ? examine(program) : 0);
    return program->no_effects >> device & 1;
}
