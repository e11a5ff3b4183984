#include "program/shift.h"

#include "os/system.h"
#include "program/definition.h"
#include "program/includes.h"
#include "program/variables.h"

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

static bool can_shift(const svmx_kernel *kernel) {
    const svmx_context *context = kernel->program->context;
    const svmx__entry *first = &kernel->entries[0];
    bool can = kernel->program->source != NULL;
    for (cl_uint i = 0; i < first->count; i++)
        can &= first->parameters[i].kind != SVMX__IS_UNKNOWN && first->parameters[i].type[0];
    for (unsigned d = 0; d < context->count && can; d++)
        can = same_parameters(first, &kernel->entries[d]);
    return can && svmx__variables_of(kernel) == SVMX__USES_NO_VARIABLES;
}

static bool can_be_called(const svmx_kernel *kernel) {
    const svmx_context *context = kernel->program->context;
    bool can = true;
    for (unsigned d = 0; d < context->count; d++)
        can &= !kernel->entries[d].info.local_memory || context->devices[d].hardware.quirks.nests_kernels;
    return can;
}

/* Gives their number. */
static cl_uint declare_shifts(FILE *out, const svmx__entry *entry) {
    cl_uint count = 0;
    for (cl_uint i = 0; i < entry->count; i++) {
        if (entry->parameters[i].kind == SVMX__IS_GLOBAL) {
            (void)fprintf(out, ", svmx_i64 svmx__s%u", i);
            count++;
        }
    }
    return count;
}

/* Adds no line, so that the source keeps its numbers. The cast also moves a pointer that is const. */
static cl_uint write_edited(FILE *out, const char *source, const svmx__entry *entry) {
    cl_uint shifts = 0;
    for (svmx__definition found; svmx__definition_find(source, entry->name, &found); source = found.body) {
        (void)fwrite(source, 1, (size_t)(found.close - source), out);
        shifts = declare_shifts(out, entry);
        (void)fwrite(found.close, 1, (size_t)(found.body - found.close), out);
        for (cl_uint i = 0; i < entry->count; i++)
            if (entry->parameters[i].kind == SVMX__IS_GLOBAL)
                (void)fprintf(out, " *(__global svmx_u8 *__private *)&%s += svmx__s%u;",
                              entry->parameters[i].name, i);
    }
    (void)fputs(source, out);
    return shifts;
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

static cl_uint write_wrapped(FILE *out, const char *source, const svmx__entry *entry) {
    const size_t *local = entry->info.required_local;
    (void)fputs(source, out);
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
    const cl_uint shifts = declare_shifts(out, entry);
    (void)fprintf(out, ") {\n    %s(", entry->name);
    for (cl_uint i = 0; i < entry->count; i++) {
        (void)fputs(i ? ", " : "", out);
        if (entry->parameters[i].kind == SVMX__IS_GLOBAL)
            (void)fprintf(out, "SVMX__AS(%s)(svmx__p%u + svmx__s%u)", entry->parameters[i].type, i, i);
        else
            (void)fprintf(out, "svmx__p%u", i);
    }
    (void)fputs(");\n}\n", out);
    return shifts;
}

/* A file may change at any moment, so it is looked at afterwards too. */
static svmx_status build(const svmx_program *original, const char *extra, const char *const *sources,
                         svmx_program **built) {
    const char *obstacle = svmx__includes_obstacle(original);
    const svmx_status status = obstacle ? SVMX_OK : svmx__program_rebuild(original, extra, sources, built);
    obstacle = obstacle ? obstacle : svmx__includes_obstacle(original);
    if (!obstacle)
        return status;
    svmx_program_release(*built);
    *built = NULL;
    return SVMX__FAIL(SVMX_ERROR_UNSUPPORTED, "%s", obstacle);
}

/* A wrapper goes by the kernel's name. An edit may have missed the definition that the compiler took. */
static svmx_status open_shifted(const svmx_kernel *kernel, svmx_program *built, bool wraps, cl_uint shifts,
                                svmx_kernel **shifted) {
    const char *name = kernel->entries[0].name;
    bool right = true;
    bool named = true;
    SVMX__TRY(svmx_kernel_create(built, wraps ? symbol : name, shifted));
    (*shifted)->takes_shifts = true;
    for (svmx__entry *entry = (*shifted)->entries; entry < (*shifted)->entries + built->context->count;
         entry++) {
        right &= entry->count == kernel->entries[0].count + shifts;
        free(entry->name);
        entry->symbol = wraps ? symbol : NULL;
        named &= (entry->name = strdup(name)) != NULL;
    }
    if (!right || !named) {
        svmx_kernel_release(*shifted);
        *shifted = NULL;
    }
    return named ? SVMX_OK : SVMX__NO_MEMORY();
}

/* Sets `*shifts` to how many parameters it adds. The caller frees the text, even after a failure. */
static svmx_status write_shifted(const svmx_kernel *kernel, unsigned device, bool wraps, char **text,
                                 cl_uint *shifts) {
    size_t size;
    FILE *out = svmx__text_stream(text, &size);
    if (!out)
        return SVMX__NO_MEMORY();
    *shifts = (wraps ? write_wrapped : write_edited)(out, svmx__program_text(kernel->program, device),
                                                     &kernel->entries[device]);
    const bool failed = ferror(out);
    return fclose(out) != 0 || failed || !*text ? SVMX__NO_MEMORY() : SVMX_OK;
}

/* Leaves `*shifted` NULL if the kernel can have no such form, or if the compiler does not take that. */
static svmx_status build_shifted(const svmx_kernel *kernel, const char *extra, svmx_kernel **shifted) {
    const unsigned devices = kernel->program->context->count;
    const bool wraps = can_be_called(kernel);
    char *texts[SVMX_MAX_DEVICES] = {0};
    svmx_program *built = NULL;
    svmx_status status = SVMX_OK;
    cl_uint shifts = can_shift(kernel);
    *shifted = NULL;
    for (unsigned d = 0; d < devices && shifts > 0 && status == SVMX_OK; d++)
        status = write_shifted(kernel, d, wraps, &texts[d], &shifts);
    if (status == SVMX_OK && shifts > 0)
        status = build(kernel->program, extra, (const char *const *)texts, &built);
    status = built ? open_shifted(kernel, built, wraps, shifts, shifted) : status;
    svmx_program_release(built);
    for (unsigned d = 0; d < devices; d++)
        free(texts[d]);
    return status == SVMX_ERROR_BUILD || status == SVMX_ERROR_UNSUPPORTED ? SVMX_OK : status;
}

/* An edited kernel is the kernel itself when its shifts are 0, unless it takes only smaller work-groups. */
static bool stands_in(const svmx_kernel *shifted, const svmx_kernel *original) {
    bool does = shifted && !shifted->entries[0].symbol;
    for (unsigned d = 0; d < original->program->context->count && does; d++)
        does = shifted->entries[d].info.max_group_size >= original->entries[d].info.max_group_size;
    return does;
}

svmx_status svmx__kernel_rebuild(const svmx_kernel *original, const char *extra, svmx_kernel **made) {
    const char *texts[SVMX_MAX_DEVICES];
    svmx_program *built = NULL;
    svmx_kernel *shifted;
    SVMX__TRY(build_shifted(original, extra, &shifted));
    if (stands_in(shifted, original)) {
        *made = shifted;
        return SVMX_OK;
    }
    for (unsigned d = 0; d < original->program->context->count; d++)
        texts[d] = svmx__program_text(original->program, d);
    const bool wrapped = shifted && shifted->entries[0].symbol;
    svmx_status status = wrapped ? SVMX_OK : build(original->program, extra, texts, &built);
    if (status == SVMX_OK)
        status = svmx_kernel_create(wrapped ? shifted->program : built, original->entries[0].name, made);
    svmx_program_release(built);
    if (status == SVMX_OK)
        (*made)->shifted = shifted;
    else
        svmx_kernel_release(shifted);
    return status;
}

/* Two threads may both build, and the second throws its work away. */
svmx_status svmx__kernel_shift(svmx_kernel *kernel) {
    svmx_context *context = kernel->program->context;
    svmx_kernel *shifted;
    svmx__unlock(&context->scheduler);
    const svmx_status status = build_shifted(kernel, NULL, &shifted);
    svmx__enter(context);
    SVMX__TRY(status);
    if (kernel->shift_tried)
        svmx__kernel_drop(shifted);
    else
        kernel->shifted = shifted;
    kernel->shift_tried = true;
    return SVMX__AGAIN;
}
