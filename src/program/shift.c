#include "program/shift.h"

#include "os/system.h"
#include "program/effects.h"

#include <stdio.h>
#include <stdlib.h>

static const char symbol[] = "svmx__shifted";

static bool same_parameters(const svmx__entry *a, const svmx__entry *b) {
    bool same = a->count == b->count &&
                memcmp(a->info.required_local, b->info.required_local, sizeof a->info.required_local) == 0;
    for (cl_uint i = 0; i < a->count && same; i++) {
        const svmx__parameter *one = &a->parameters[i];
        const svmx__parameter *other = &b->parameters[i];
        same = one->kind == other->kind &&
               (one->kind != SVMX__IS_VALUE ||
                (one->scalar ? one->scalar == other->scalar : strcmp(one->type, other->type) == 0));
    }
    return same;
}

/* Each build has its own variables, which only OpenCL C 2.0 and later can declare. */
static bool may_keep_variables(svmx_program *program, unsigned device) {
    const char *options = program->parts[device].options;
    bool later = false;
    for (const char *at = options; at && (at = strstr(at, "-cl-std=")); at++)
        later = strncasecmp(at, "-cl-std=CL1.", 12) != 0;
    return later && !svmx__has_no_effects(program, device);
}

static bool can_wrap(const svmx_kernel *kernel) {
    const svmx_context *context = kernel->program->context;
    const svmx__entry *first = &kernel->entries[0];
    bool can = kernel->program->source != NULL;
    for (cl_uint i = 0; i < first->count; i++)
        can &= first->parameters[i].kind != SVMX__IS_UNKNOWN && first->parameters[i].type[0];
    for (unsigned d = 0; d < context->count && can; d++)
        can = same_parameters(first, &kernel->entries[d]) &&
              (!kernel->entries[d].info.local_memory || context->devices[d].hardware.quirks.nests_kernels) &&
              !may_keep_variables(kernel->program, d);
    return can;
}

/* A global pointer is bytes here. Its qualifiers let a card read it through a faster cache. */
static void declare(FILE *out, const svmx__parameter *parameter, cl_uint index) {
    if (parameter->kind == SVMX__IS_GLOBAL)
        (void)fprintf(out, "__global %s svmx_u8 *%s", parameter->constant ? "__const__" : "",
                      parameter->restricted ? "__restrict__" : "");
    else if (parameter->kind == SVMX__IS_IMAGE)
        (void)fprintf(out, "%s %s", parameter->image == SVMX__WRITES ? "__write_only" : "__read_only",
                      parameter->type);
    else
        (void)fprintf(out, "%s %s",
                      parameter->kind == SVMX__IS_LOCAL      ? "__local"
                      : parameter->kind == SVMX__IS_CONSTANT ? "__constant"
                                                             : "",
                      parameter->type);
    (void)fprintf(out, " svmx__p%u", index);
}

static void write_wrapper(FILE *out, const svmx__entry *entry) {
    const size_t *local = entry->info.required_local;
    (void)fputs("\n\n#pragma clang diagnostic ignored \"-Weverything\"\n"
                "#ifdef __cplusplus\n#define SVMX__AS(...) (__global __VA_ARGS__)\n"
                "#else\n#define SVMX__AS(...) (__global void *)\n#endif\n__kernel ",
                out);
    if (local[0])
        (void)fprintf(out, "__attribute__((reqd_work_group_size(%zu, %zu, %zu))) ", local[0], local[1],
                      local[2]);
    (void)fprintf(out, "void %s(", symbol);
    for (cl_uint i = 0; i < entry->count; i++) {
        (void)fputs(i ? ", " : "", out);
        declare(out, &entry->parameters[i], i);
    }
    for (cl_uint i = 0; i < entry->count; i++)
        if (entry->parameters[i].kind == SVMX__IS_GLOBAL)
            (void)fprintf(out, ", svmx_i64 svmx__s%u", i);
    (void)fprintf(out, ") {\n    %s(", entry->name);
    for (cl_uint i = 0; i < entry->count; i++) {
        (void)fputs(i ? ", " : "", out);
        if (entry->parameters[i].kind == SVMX__IS_GLOBAL)
            (void)fprintf(out, "SVMX__AS(%s)(svmx__p%u + svmx__s%u)", entry->parameters[i].type, i, i);
        else
            (void)fprintf(out, "svmx__p%u", i);
    }
    (void)fputs(");\n}\n", out);
}

static svmx_status build(const svmx_program *original, const char *extra, const char *source,
                         svmx_program **built) {
    const char *options[SVMX_MAX_DEVICES];
    for (unsigned d = 0; d < original->context->count; d++)
        options[d] = original->parts[d].options;
    return svmx__program_build(original->context, extra, source, options, built);
}

/* Leaves `*built` NULL if the kernel can have no wrapper, or if the compiler does not take that. */
static svmx_status build_wrapped(const svmx_kernel *kernel, const char *extra, svmx_program **built) {
    char *source = NULL;
    size_t size;
    *built = NULL;
    if (!can_wrap(kernel))
        return SVMX_OK;
    FILE *out = svmx__text_stream(&source, &size);
    if (!out)
        return SVMX__NO_MEMORY();
    (void)fputs(kernel->program->source, out);
    write_wrapper(out, &kernel->entries[0]);
    const bool failed = ferror(out);
    const svmx_status status = fclose(out) != 0 || failed || !source
                                   ? SVMX__NO_MEMORY()
                                   : build(kernel->program, extra, source, built);
    free(source);
    return status == SVMX_ERROR_BUILD ? SVMX_OK : status;
}

/* The wrapper goes by the kernel's name. */
static svmx_status open_wrapper(const svmx_kernel *kernel, svmx_program *built, svmx_kernel **wrapper) {
    SVMX__TRY(svmx_kernel_create(built, symbol, wrapper));
    for (svmx__entry *entry = (*wrapper)->entries; entry < (*wrapper)->entries + built->context->count;
         entry++) {
        free(entry->name);
        entry->symbol = symbol;
        entry->name = strdup(kernel->entries[0].name);
        if (!entry->name) {
            svmx_kernel_release(*wrapper);
            *wrapper = NULL;
            return SVMX__NO_MEMORY();
        }
    }
    return SVMX_OK;
}

svmx_status svmx__kernel_rebuild(const svmx_kernel *original, const char *extra, svmx_kernel **made) {
    svmx_program *built;
    svmx_kernel *wrapper = NULL;
    SVMX__TRY(build_wrapped(original, extra, &built));
    svmx_status status = built ? open_wrapper(original, built, &wrapper)
                               : build(original->program, extra, original->program->source, &built);
    status = status == SVMX_OK ? svmx_kernel_create(built, original->entries[0].name, made) : status;
    svmx_program_release(built);
    if (status != SVMX_OK) {
        svmx_kernel_release(wrapper);
        return status;
    }
    (*made)->shifted = wrapper;
    (*made)->shift_tried = true;
    return SVMX_OK;
}

/* Two threads may both build, and the second throws its work away. */
svmx_status svmx__kernel_shift(svmx_kernel *kernel) {
    svmx_context *context = kernel->program->context;
    svmx_program *built;
    svmx_kernel *wrapper = NULL;
    svmx__unlock(&context->scheduler);
    svmx_status status = build_wrapped(kernel, NULL, &built);
    status = built ? open_wrapper(kernel, built, &wrapper) : status;
    svmx_program_release(built);
    svmx__enter(context);
    SVMX__TRY(status);
    if (kernel->shift_tried)
        svmx__kernel_drop(wrapper);
    else
        kernel->shifted = wrapper;
    kernel->shift_tried = true;
    return SVMX__AGAIN;
}
