#include "common.h"

#include <stdio.h>

/* Every program starts with a loop that shares out n items, and a kernel for all_see(). */
static const char look_source[] =
    "#define EACH(i, n) uint i = get_global_id(0); i < (n); i += get_global_size(0)\n"
    "kernel void look(global const uchar *from, global uchar *to, uint size) {\n"
    "    for (EACH(i, size))\n"
    "        to[i] = from[i];\n"
    "}\n";

char *read_source(const char *file) {
    char *path = NULL, *text = NULL, *source = NULL;
    size_t capacity = 0;
    assert_that(asprintf(&path, "%s/%s", KERNEL_DIR, file) > 0, "out of memory");
    FILE *stream = fopen(path, "r");
    assert_that(stream && getdelim(&text, &capacity, '\0', stream) > 0, "cannot read %s", path);
    fclose(stream);
    assert_that(asprintf(&source, "%s%s", look_source, text) > 0, "out of memory");
    free(text);
    free(path);
    return source;
}

rig rig_on(svmx_context *ctx, const char *file) {
    rig r = {.ctx = ctx, .devices = svmx_device_count(ctx)};
    char *source = read_source(file);
    assert_ok(svmx_program_build(ctx, source, NULL, &r.program));
    free(source);
    return r;
}

rig rig_open(test_setup setup, unsigned devices) {
    return rig_on(test_open(setup, devices), "words.cl");
}

void rig_close(rig r) {
    assert_ok(svmx_sync(r.ctx));
    svmx_program_release(r.program);
    svmx_context_release(r.ctx);
}

svmx_status rig_launch(rig r, const char *name, unsigned device, const svmx_arg *args, size_t count,
                       svmx_event **event) {
    svmx_kernel *kernel;
    assert_ok(svmx_kernel_create(r.program, name, &kernel));
    const svmx_grid grid = {.dims = 1, .global = {ITEMS}, .local = {ITEMS / 4}};
    const svmx_status status = svmx_launch(kernel, device, &grid, args, count, event);
    svmx_kernel_release(kernel);
    return status;
}

words words_alloc(rig r, size_t count) {
    const words w = {test_alloc(r.ctx, WORDS(count)), calloc(count, sizeof(uint32_t)), count, WORDS(count)};
    assert_that(w.model, "out of memory");
    return w;
}

void words_free(rig r, words w) {
    assert_ok(svmx_free(r.ctx, w.shared));
    free(w.model);
}

words words_part(words w, size_t first, size_t count) {
    assert_that(first + count <= w.count, "the part lies outside the buffer");
    return (words){w.shared + first, w.model + first, count, WORDS(count)};
}

static void ramp_model(words w, uint32_t base) {
    for (size_t i = 0; i < w.count; i++)
        w.model[i] = base + (uint32_t)i;
}

void ramp(rig r, unsigned device, words w, uint32_t base) {
    assert_ok(run(r, "ramp", device, svmx_overwrite(w.shared, w.size), U32(w.count), U32(base)));
    ramp_model(w, base);
}

void ramp_on_host(rig r, words w, uint32_t base) {
    ramp_model(w, base);
    test_put(r.ctx, w.shared, w.model, w.size);
}

void bump(rig r, unsigned device, words w, uint32_t by) {
    assert_ok(run(r, "bump", device, svmx_write(w.shared, w.size), U32(w.count), U32(by)));
    for (size_t i = 0; i < w.count; i += 2)
        w.model[i] = 3 * w.model[i] + by;
}

void derive(rig r, unsigned device, words from, words to) {
    assert_ok(run(r, "derive", device, svmx_read(from.shared, from.size), svmx_overwrite(to.shared, to.size),
                  U32(to.count)));
    for (size_t i = 0; i < to.count; i++)
        to.model[i] = 2 * from.model[i] + 1;
}

void hit(rig r, unsigned device, words w, uint32_t hits, uint32_t seed) {
    assert_ok(run(r, "hit", device, svmx_update(w.shared, w.size, SVMX_ADD, SVMX_U32), U32(w.count),
                  U32(hits), U32(seed)));
    for (uint32_t i = 0; i < hits; i++) {
        const uint32_t x = (seed + i) * 2654435761u;
        w.model[(x ^ x >> 15) % w.count]++;
    }
}

void all_see(rig r, const void *range, const void *expected, size_t size, const char *file, int line) {
    for (unsigned device = 0; device < r.devices; device++) {
        void *seen = test_alloc(r.ctx, size);
        assert_ok(run(r, "look", device, svmx_read(range, size), svmx_overwrite(seen, size), U32(size)));
        test_holds(r.ctx, seen, expected, size, file, line);
        assert_ok(svmx_free(r.ctx, seen));
    }
}

svmx_opencl opencl_of(svmx_context *ctx, unsigned device) {
    svmx_opencl cl;
    assert_ok(svmx_device_get_opencl(ctx, device, &cl, sizeof cl));
    return cl;
}

cl_program build_own(svmx_opencl cl) {
    char *source = read_source("words.cl");
    cl_program program = clCreateProgramWithSource(cl.context, 1, (const char **)&source, NULL, NULL);
    free(source);
    cr_assert_eq(clBuildProgram(program, 1, &cl.device, NULL, NULL, NULL), CL_SUCCESS);
    return program;
}
