#include "common.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

svmx_context *open_with_budget(test_setup setup, unsigned devices, size_t budget) {
    return test_open_with(setup, devices, (svmx_options){.device_memory = budget});
}

svmx_device_info device_info(svmx_context *ctx, unsigned device) {
    svmx_device_info info;
    assert_ok(svmx_device_get_info(ctx, device, &info, sizeof info));
    return info;
}

svmx_counters buffer_counters(svmx_context *ctx, const void *pointer) {
    svmx_counters counters;
    assert_ok(svmx_buffer_get_counters(ctx, pointer, &counters, sizeof counters));
    return counters;
}

svmx_kernel *triple_kernel(svmx_context *ctx) {
    return test_kernel(ctx,
                       "kernel void triple(global const uint *in, global uint *out) {\n"
                       "    out[get_global_id(0)] = 3 * in[get_global_id(0)] + 1;\n"
                       "}\n",
                       "triple");
}

svmx_status triple(svmx_kernel *kernel, unsigned device, const uint32_t *in, uint32_t *out, size_t size) {
    return svmx_launch(kernel, device, GRID(size / 4), ARGS(svmx_read(in, size), svmx_overwrite(out, size)),
                       NULL);
}

void put_samples(svmx_context *ctx, uint32_t *range, size_t size) {
    assert_ok(svmx_map(ctx, range, size, SVMX_OVERWRITE));
    for (size_t i = 0; i < size / 4; i++)
        range[i] = sample(i);
    assert_ok(svmx_unmap(ctx, range));
}

uint32_t *alloc_samples(svmx_context *ctx, size_t size) {
    uint32_t *buffer = test_alloc(ctx, size);
    put_samples(ctx, buffer, size);
    return buffer;
}

void assert_tripled(svmx_context *ctx, const uint32_t *range, size_t size, unsigned times) {
    assert_ok(svmx_map(ctx, range, size, SVMX_READ));
    for (size_t i = 0; i < size / 4; i++) {
        uint32_t expected = sample(i);
        for (unsigned t = 0; t < times; t++)
            expected = 3 * expected + 1;
        assert_that(range[i] == expected, "word %zu is %u, not %u", i, range[i], expected);
    }
    assert_ok(svmx_unmap(ctx, range));
}

size_t resident_bytes(void) {
    char line[128];
    FILE *file = fopen("/proc/self/statm", "r");
    assert_that(file && fgets(line, sizeof line, file), "cannot read /proc/self/statm");
    fclose(file);
    return strtoull(line + strcspn(line, " "), NULL, 10) * (size_t)sysconf(_SC_PAGESIZE);
}
