#include "steps.h"

#include <string.h>

scenario_run run;

static uint32_t models[MOST_BUFFERS * MOST_WORDS], earlier[MOST_BUFFERS * MOST_WORDS];

bool succeeded(svmx_status status) {
    if (status == SVMX_OK)
        return true;
    const char *message = svmx_error_message();
    const bool named =
        status == SVMX_ERROR_HOST_MEMORY || status == SVMX_ERROR_DEVICE_MEMORY || status == SVMX_ERROR_FILE
            ? strcasestr(message, "memory") || strcasestr(message, "alloc")
            : status == SVMX_ERROR_DEVICE && strstr(message, "CL_OUT_OF_") != NULL;
    assert_that(run.may_fail, "%s: a step failed with no fault to explain it: %s", run.title, message);
    assert_that(named, "%s: %s does not name the cause: %s", run.title, svmx_status_name(status), message);
    run.errors++;
    return false;
}

void must(svmx_status status) {
    if (!succeeded(status))
        longjmp(run.stop, 1);
}

void piecemeal_begin(void) {
    run.partly_done = true;
    for (const words *w = run.buffers; w < run.buffers + run.buffer_count; w++)
        memcpy(earlier + (w->model - models), w->model, w->size);
}

void piecemeal_end(svmx_status status) {
    run.partly_done = status != SVMX_OK;
    must(status);
}

svmx_kernel *kernel(const char *name) {
    static const char *names[MOST_KERNELS];
    size_t i = 0;
    while (names[i] && strcmp(names[i], name) != 0)
        i++;
    names[i] = name;
    if (!run.kernels[i]) {
        svmx_kernel *made = NULL;
        must(svmx_kernel_create(run.program, name, &made));
        run.kernels[i] = made;
    }
    return run.kernels[i];
}

svmx_status launch(const char *name, unsigned device, const svmx_arg *args, size_t count) {
    const svmx_grid grid = {.dims = 1, .global = {ITEMS}, .local = {ITEMS / 4}};
    return svmx_launch(kernel(name), device, &grid, args, count, NULL);
}

words adopt(void *pointer, size_t count) {
    assert_that(run.buffer_count < MOST_BUFFERS && count <= MOST_WORDS, "the scenario is too large");
    const words w = {pointer, models + run.buffer_count * MOST_WORDS, count, BYTES(count)};
    memset(w.model, 0, w.size);
    return run.buffers[run.buffer_count++] = w;
}

words allocate(size_t count, unsigned flags) {
    svmx_status status = SVMX_OK;
    void *pointer = svmx_alloc(run.ctx, BYTES(count), flags, &status);
    must(status);
    return adopt(pointer, count);
}

words part(words w, size_t first, size_t count) {
    return (words){w.shared + first, w.model + first, count, BYTES(count)};
}

void model_derive(words from, words to) {
    for (size_t i = 0; i < to.count; i++)
        to.model[i] = 2 * from.model[i] + 1;
}

void model_hit(words w, uint32_t hits, uint32_t seed) {
    for (uint32_t i = 0; i < hits; i++) {
        const uint32_t x = (seed + i) * 2654435761U;
        w.model[(x ^ x >> 15) % w.count]++;
    }
}

void unmap(words w) {
    if (!succeeded(svmx_unmap(run.ctx, w.shared)))
        assert_ok(svmx_unmap(run.ctx, w.shared));
}

void ramp_on_host(words w, uint32_t base) {
    if (!succeeded(svmx_map(run.ctx, w.shared, w.size, SVMX_OVERWRITE)))
        return;
    for (size_t i = 0; i < w.count; i++)
        w.shared[i] = w.model[i] = base + (uint32_t)i;
    unmap(w);
}

void ramp(unsigned device, words w, uint32_t base) {
    if (succeeded(launch("ramp", device, ARGS(svmx_overwrite(w.shared, w.size), U32(w.count), U32(base)))))
        for (size_t i = 0; i < w.count; i++)
            w.model[i] = base + (uint32_t)i;
}

void bump(unsigned device, words w, uint32_t by) {
    if (succeeded(launch("bump", device, ARGS(svmx_write(w.shared, w.size), U32(w.count), U32(by)))))
        for (size_t i = 0; i < w.count; i += 2)
            w.model[i] = 3 * w.model[i] + by;
}

void derive(unsigned device, words from, words to) {
    if (succeeded(launch(
            "derive", device,
            ARGS(svmx_read(from.shared, from.size), svmx_overwrite(to.shared, to.size), U32(to.count)))))
        model_derive(from, to);
}

void hit(const char *name, unsigned device, svmx_arg bins, words w, uint32_t hits, uint32_t seed) {
    if (succeeded(launch(name, device, ARGS(bins, U32(w.count), U32(hits), U32(seed)))))
        model_hit(w, hits, seed);
}

void add(unsigned device, words w, uint32_t hits, uint32_t seed) {
    hit("hit", device, svmx_update(w.shared, w.size, SVMX_ADD, SVMX_U32), w, hits, seed);
}

static void compare_through(words w, const uint32_t *seen, uint32_t times, uint32_t plus,
                            const char *reader) {
    const size_t first = (size_t)(w.model - models);
    for (size_t i = 0; i < w.count; i++)
        assert_that(
            seen[i] == times * w.model[i] + plus ||
                (run.partly_done && seen[i] == times * earlier[first + i] + plus),
            "%s: after %u errors, %s gets wrong data as good: word %zu of buffer %zu gives %u, not %u",
            run.title, run.errors, reader, first % MOST_WORDS + i, first / MOST_WORDS, seen[i],
            times * w.model[i] + plus);
}

void compare(words w, const uint32_t *seen) {
    compare_through(w, seen, 1, 0, "the host");
}

void check(words w) {
    if (!succeeded(svmx_map(run.ctx, w.shared, w.size, SVMX_READ)))
        return;
    compare(w, w.shared);
    unmap(w);
}

void check_on_devices(words w) {
    uint32_t *seen = test_alloc(run.ctx, w.size);
    for (unsigned device = 0; device < svmx_device_count(run.ctx); device++) {
        if (!succeeded(
                launch("derive", device,
                       ARGS(svmx_read(w.shared, w.size), svmx_overwrite(seen, w.size), U32(w.count)))) ||
            !succeeded(svmx_map(run.ctx, seen, w.size, SVMX_READ)))
            continue;
        compare_through(w, seen, 2, 1, device ? "device 1" : "device 0");
        assert_ok(svmx_unmap(run.ctx, seen));
    }
    assert_ok(svmx_free(run.ctx, seen));
}
