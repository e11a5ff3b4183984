/* Builds programs. The compiler runs without the context's lock. */
#include "memory/release.h"
#include "program/analysis.h"
#include "program/includes.h"

#include <stdio.h>
#include <stdlib.h>

svmx_status svmx__program_new(svmx_context *context, svmx_program **made) {
    svmx_program *program = calloc(1, sizeof *program + context->count * sizeof *program->parts);
    if (!program)
        return SVMX__NO_MEMORY();
    program->context = context;
    program->references = 1;
    svmx__enter(context);
    context->references++;
    *made = program;
    return svmx__leave(context, SVMX_OK);
}

svmx_program *svmx__program_retain(svmx_program *program) {
    svmx__assert_locked(&program->context->scheduler);
    program->references++;
    return program;
}

void svmx__program_drop(svmx_program *program) {
    svmx__assert_locked(&program->context->scheduler);
    if (--program->references > 0)
        return;
    for (unsigned d = 0; d < program->context->count; d++) {
        if (program->parts[d].original)
            (void)clReleaseKernel(program->parts[d].original);
        if (program->parts[d].program)
            svmx__release(&program->context->devices[d],
                          (svmx__garbage){.program = program->parts[d].program});
        free(program->parts[d].options);
        free(program->parts[d].log);
        svmx__task_assign(&program->parts[d].last_user, NULL);
    }
    program->context->references--;
    svmx__analysis_free_all(program->analyses);
    free(program->source);
    free(program);
}

static void release(svmx_program *program) {
    svmx_context *context = program->context;
    svmx__enter(context);
    context->references++;
    svmx__program_drop(program);
    svmx__context_leave_and_release(context);
}

void svmx_program_release(svmx_program *program) {
    if (program && !svmx__forked)
        release(program);
}

/* What one device builds. */
typedef struct job {
    const char *const *texts;
    size_t count;
    const char *options;
} job;

static size_t lines_before_user(const char *const *texts, size_t count) {
    size_t lines = 0;
    for (size_t i = 0; i < count; i++) {
        for (const char *at = texts[i]; (at = strchr(at, '\n')); at++)
            lines++;
        if (texts[i] == svmx__line_one)
            return lines;
    }
    return 0;
}

/* A log of blank lines is given as "". After a failure, `*log` is NULL. */
static svmx_status log_of(cl_program program, const svmx__device *device, char **log) {
    cl_device_id id = device->hardware.id;
    size_t size = 0;
    *log = NULL;
    SVMX__TRY(
        SVMX__CL(device->index, clGetProgramBuildInfo, program, id, CL_PROGRAM_BUILD_LOG, 0, NULL, &size));
    char *text = calloc(size + 1, 1);
    if (!text)
        return SVMX__NO_MEMORY();
    const svmx_status status = SVMX__CL(device->index, clGetProgramBuildInfo, program, id,
                                        CL_PROGRAM_BUILD_LOG, size + 1, text, NULL);
    if (!text[strspn(text, " \r\n")])
        text[0] = '\0';
    if (status == SVMX_OK)
        *log = text;
    else
        free(text);
    return status;
}

static svmx_status report_log(cl_program program, const svmx__device *device, size_t lines_before) {
    char *log;
    if (log_of(program, device, &log) == SVMX_OK)
        svmx__log_renumber(log, lines_before);
    svmx__say("the program does not build for device %u (%s):\n%s", device->index, device->hardware.name,
              log && *log ? log : "the compiler gave no log");
    free(log);
    return SVMX_ERROR_BUILD;
}

static bool may_have_raced(cl_program program, const svmx__device *device) {
    char *log = NULL;
    const bool unexplained = device->hardware.quirks.cache_races &&
                             (log_of(program, device, &log) != SVMX_OK || !strcasestr(log, "error"));
    free(log);
    return unexplained;
}

static svmx_status build(cl_program program, const svmx__device *device, const char *options,
                         size_t lines_before) {
    cl_int code;
    int tries = 3;
    do
        code = clBuildProgram(program, 1, &device->hardware.id, options, NULL, NULL);
    while (code == CL_BUILD_PROGRAM_FAILURE && --tries > 0 && may_have_raced(program, device));
    if (code == CL_BUILD_PROGRAM_FAILURE)
        return report_log(program, device, lines_before);
    if (code == CL_INVALID_BUILD_OPTIONS)
        return SVMX__FAIL(SVMX_ERROR_BUILD, "the compiler of device %u refuses the options \"%s\"",
                          device->index, options);
    return svmx__opencl_status(code, "clBuildProgram", device->index);
}

/* Devices with different marks must not share a build. 0 is no mark. */
static unsigned mark_of(const svmx__device *device) {
    const unsigned sharers = device->hardware.quirks.build_sharers;
    return sharers ? (device->ordinal.number - 1) / sharers + 1 : 0;
}

/* A driver tells builds apart by their options too. */
static svmx_status build_marked(cl_program program, const svmx__device *device, const char *options,
                                size_t lines_before) {
    if (mark_of(device) == 0)
        return build(program, device, options, lines_before);
    const size_t size = strlen(options) + 32;
    char *marked = malloc(size);
    if (!marked)
        return SVMX__NO_MEMORY();
    (void)snprintf(marked, size, "-DSVMX__MARK=%u %s", mark_of(device), options);
    const svmx_status status = build(program, device, marked, lines_before);
    free(marked);
    return status;
}

static bool same_job(const job *a, const job *b) {
    bool same = strcmp(a->options, b->options) == 0;
    for (size_t i = 0; i < a->count && same; i++)
        same = strcmp(a->texts[i], b->texts[i]) == 0;
    return same;
}

static svmx_status compile_part(svmx_program *program, unsigned d, const job *jobs) {
    const svmx__device *devices = program->context->devices;
    const job *own = &jobs[d];
    program->parts[d].lines_before = lines_before_user(own->texts, own->count);
    for (unsigned other = 0; other < d; other++) {
        if (devices[other].cl == devices[d].cl && devices[other].hardware.id == devices[d].hardware.id &&
            mark_of(&devices[other]) == mark_of(&devices[d]) && same_job(&jobs[other], own)) {
            SVMX__TRY(SVMX__CL(d, clRetainProgram, program->parts[other].program));
            program->parts[d].program = program->parts[other].program;
            return SVMX_OK;
        }
    }
    cl_int code;
    program->parts[d].program =
        clCreateProgramWithSource(devices[d].cl, (cl_uint)own->count, svmx__unconst(own->texts), NULL, &code);
    SVMX__TRY(svmx__opencl_status(code, "clCreateProgramWithSource", d));
    return build_marked(program->parts[d].program, &devices[d], own->options, program->parts[d].lines_before);
}

static svmx_status keep_or_release(svmx_program *program, svmx_status status, svmx_program **made) {
    if (status == SVMX_OK)
        *made = program;
    else if (program)
        release(program);
    return status;
}

static svmx_status compile(svmx_context *context, const job *jobs, unsigned count, svmx_program **made) {
    svmx_program *program;
    SVMX__TRY(svmx__program_new(context, &program));
    svmx_status status = SVMX_OK;
    svmx__driver_enter(&context->scheduler);
    for (unsigned d = 0; d < count && status == SVMX_OK; d++)
        status = compile_part(program, d, jobs);
    svmx__driver_leave(&context->scheduler);
    return keep_or_release(program, status, made);
}

svmx_status svmx__program_compile(svmx_context *context, const char *const *texts, size_t count,
                                  const char *const *options, svmx_program **made) {
    job jobs[SVMX_MAX_DEVICES] = {0};
    for (unsigned d = 0; d < context->count; d++)
        jobs[d] = (job){texts, count, options[d]};
    return compile(context, jobs, context->count, made);
}

/* A split launch may build it again. */
static svmx_status remember(svmx_program *program, const char *source, const char *const *options) {
    bool kept = (program->source = strdup(source)) != NULL;
    for (unsigned d = 0; d < program->context->count && kept; d++)
        kept = !options || !options[d] || (program->parts[d].options = strdup(options[d]));
    return kept ? SVMX_OK : SVMX__NO_MEMORY();
}

/* A source for each device, to go after the prelude. */
typedef struct recipe {
    const char *extra;
    const char *sources[SVMX_MAX_DEVICES], *options[SVMX_MAX_DEVICES];
    bool expanded[SVMX_MAX_DEVICES]; /* the source has the files of its -include options already */
    bool analysed;                   /* then the sources are all one */
} recipe;

static svmx_status compile_after_prelude(svmx_context *context, const recipe *what, bool renames,
                                         bool *raised, svmx_program **made) {
    svmx__prelude preludes[SVMX_MAX_DEVICES];
    const char *texts[SVMX_MAX_DEVICES][4];
    job jobs[SVMX_MAX_DEVICES] = {0};
    svmx__analyses *analyses = NULL;
    svmx_status status = SVMX_OK;
    unsigned d = 0;
    for (; d < context->count && status == SVMX_OK; d++) {
        status =
            svmx__prelude_make(&context->devices[d], what->extra, what->options[d], renames, &preludes[d]);
        if (status == SVMX_OK && what->expanded[d])
            preludes[d].text[preludes[d].includes] = '\0';
        const char *const all[] = {preludes[d].text, svmx__line_one, what->sources[d], "\n"};
        memcpy(texts[d], all, sizeof all);
        jobs[d] = (job){texts[d], SVMX__COUNT(all), preludes[d].options};
        *raised |= preludes[d].raised;
    }
    if (status == SVMX_OK && what->analysed)
        status = svmx__analyses_start(context, preludes, what->sources[0], &analyses);
    status = status == SVMX_OK ? compile(context, jobs, d, made) : status;
    if (analyses)
        svmx__analyses_end(analyses, status == SVMX_OK ? *made : NULL);
    while (d-- > 0) {
        free(preludes[d].text);
        free(preludes[d].options);
    }
    return status;
}

static svmx_status follow(svmx_context *context, const recipe *what, svmx_program **made) {
    bool raised = false;
    svmx_status status = compile_after_prelude(context, what, false, &raised, made);
    /* Renaming comes second, because it would also rename a kernel or undo a -D. */
    if (status == SVMX_ERROR_BUILD && raised)
        status = compile_after_prelude(context, what, true, &raised, made);
    if (status == SVMX_ERROR_BUILD && raised)
        svmx__say_first("fine builds with %s on these devices, for atomics that reach them all, and coarse "
                        "does not; ",
                        context->standard);
    return status;
}

static svmx_status build_source(svmx_context *context, const char *extra, const char *source,
                                const char *const *options, bool analysed, svmx_program **made) {
    recipe what = {extra, .analysed = analysed};
    svmx_program *program = NULL;
    source = svmx__after_mark(source);
    for (unsigned d = 0; d < context->count; d++) {
        what.sources[d] = source;
        what.options[d] = options ? options[d] : NULL;
    }
    SVMX__TRY(follow(context, &what, &program));
    return keep_or_release(program, remember(program, source, options), made);
}

svmx_status svmx__program_build(svmx_context *context, const char *extra, const char *source,
                                const char *const *options, svmx_program **made) {
    return build_source(context, extra, source, options, false, made);
}

svmx_status svmx__program_rebuild(const svmx_program *original, const char *extra, const char *const *sources,
                                  svmx_program **made) {
    recipe what = {extra};
    for (unsigned d = 0; d < original->context->count; d++) {
        what.sources[d] = sources[d];
        what.options[d] = original->parts[d].options;
        what.expanded[d] = original->parts[d].expanded != NULL;
    }
    return follow(original->context, &what, made);
}

svmx_status svmx_program_build_each(svmx_context *context, const char *source, const char *const *options,
                                    svmx_program **program) {
    SVMX__NEED(program);
    *program = NULL;
    SVMX__USE(context);
    SVMX__NEED(source);
    uint64_t includes[SVMX_MAX_DEVICES] = {0};
    for (unsigned d = 0; d < context->count; d++)
        includes[d] = svmx__includes_hash(source, options ? options[d] : NULL);
    SVMX__TRY(build_source(context, NULL, source, options, !*context->analyzer.missing, program));
    for (unsigned d = 0; d < context->count; d++)
        (*program)->parts[d].includes = includes[d];
    return SVMX_OK;
}

svmx_status svmx_program_build(svmx_context *context, const char *source, const char *options,
                               svmx_program **program) {
    const char *each[SVMX_MAX_DEVICES];
    for (unsigned d = 0; d < SVMX_MAX_DEVICES; d++)
        each[d] = options;
    return svmx_program_build_each(context, source, each, program);
}

static svmx_status load_part(svmx_program *program, unsigned d, const unsigned char *binary, size_t size) {
    const svmx__device *device = &program->context->devices[d];
    if (!binary || size == 0)
        return SVMX__INVALID("the binary for device %u is empty", d);
    cl_int code;
    program->parts[d].program =
        clCreateProgramWithBinary(device->cl, 1, &device->hardware.id, &size, &binary, NULL, &code);
    if (code == CL_INVALID_BINARY)
        return SVMX__FAIL(SVMX_ERROR_BUILD, "device %u (%s) refuses its binary", d, device->hardware.name);
    SVMX__TRY(svmx__opencl_status(code, "clCreateProgramWithBinary", d));
    return build(program->parts[d].program, device, "", 0);
}

svmx_status svmx_program_load(svmx_context *context, const void *const *binaries, const size_t *sizes,
                              svmx_program **program) {
    SVMX__NEED(program);
    *program = NULL;
    SVMX__USE(context);
    SVMX__NEED(binaries);
    SVMX__NEED(sizes);
    svmx_program *loaded;
    SVMX__TRY(svmx__program_new(context, &loaded));
    svmx_status status = SVMX_OK;
    svmx__driver_enter(&context->scheduler);
    for (unsigned d = 0; d < context->count && status == SVMX_OK; d++)
        status = load_part(loaded, d, binaries[d], sizes[d]);
    svmx__driver_leave(&context->scheduler);
    return keep_or_release(loaded, status, program);
}

svmx_status svmx_program_get_opencl(const svmx_program *program, unsigned device,
                                    struct _cl_program **object) {
    SVMX__NEED(object);
    *object = NULL;
    SVMX__USE(program);
    SVMX__TRY(svmx__check_device(program->context, device));
    *object = program->parts[device].program;
    return SVMX_OK;
}

/* Needs the lock. */
static svmx_status read_log(svmx_program *program, unsigned d, const char **log) {
    char **kept = &program->parts[d].log;
    if (!*kept) {
        SVMX__TRY(log_of(program->parts[d].program, &program->context->devices[d], kept));
        svmx__log_renumber(*kept, program->parts[d].lines_before);
    }
    *log = *kept;
    return SVMX_OK;
}

svmx_status svmx_program_get_log(svmx_program *program, unsigned device, const char **log) {
    SVMX__NEED(log);
    *log = "";
    SVMX__USE(program);
    SVMX__TRY(svmx__check_device(program->context, device));
    SVMX__RETURN_LOCKED(program->context, read_log(program, device, log));
}
