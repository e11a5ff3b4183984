#include "rig.h"

/* One side of a rectangular transfer. Pitches of zero mean that there are no gaps. */
typedef struct side {
    size_t origin[3], row, slice;
} side;

static size_t offset_in(side s, const size_t region[3], size_t y, size_t z) {
    const size_t row = s.row ? s.row : region[0], slice = s.slice ? s.slice : row * region[1];
    return s.origin[0] + (s.origin[1] + y) * row + (s.origin[2] + z) * slice;
}

static void copy_on_host(void *to, side t, const void *from, side f, const size_t region[3]) {
    for (size_t z = 0; z < region[2]; z++)
        for (size_t y = 0; y < region[1]; y++)
            memcpy((char *)to + offset_in(t, region, y, z), (const char *)from + offset_in(f, region, y, z),
                   region[0]);
}

static side any_side(const size_t region[3], uint64_t *seed) {
    side s = {.origin = {test_random(seed) % 9, test_random(seed) % 3, test_random(seed) % 3}};
    if (test_random(seed) % 4)
        s.row = region[0] + test_random(seed) % 20;
    if (test_random(seed) % 4)
        s.slice = (s.row ? s.row : region[0]) * (region[1] + test_random(seed) % 4);
    return s;
}

Test(rectangles, follow_the_host) {
    rig_open();
    static cl_uint model[2][WORDS], host[WORDS], expected[WORDS];
    fill_randomly(model, sizeof model, 1);
    cl_mem buffers[] = {rig_buffer(CL_MEM_COPY_HOST_PTR, BYTES, model[0]),
                        rig_buffer(CL_MEM_COPY_HOST_PTR, BYTES, model[1])};
    cl_kernel kernels[] = {scaling(buffers[0], buffers[0], 3), scaling(buffers[1], buffers[1], 3)};
    uint64_t seed = 2;
    for (int step = 0; step < 60; step++) {
        cl_command_queue queue = test_random(&seed) % 2 ? rig.a : rig.b;
        const size_t b = test_random(&seed) % 2;
        const size_t region[] = {1 + test_random(&seed) % 130, 1 + test_random(&seed) % 20,
                                 1 + test_random(&seed) % 4};
        const side t = any_side(region, &seed), f = any_side(region, &seed);
        fill_randomly(host, BYTES, seed);
        switch (step % 4) {
        case 0:
            must(clEnqueueWriteBufferRect(queue, buffers[b], CL_FALSE, t.origin, f.origin, region, t.row,
                                          t.slice, f.row, f.slice, host, 0, NULL, NULL));
            copy_on_host(model[b], t, host, f, region);
            break;
        case 1:
            launch(queue, kernels[b], WORDS, NULL);
            scale_on_host(model[b], model[b], 3, WORDS);
            break;
        case 2:
            must(clEnqueueCopyBufferRect(queue, buffers[!b], buffers[b], f.origin, t.origin, region, f.row,
                                         f.slice, t.row, t.slice, 0, NULL, NULL));
            copy_on_host(model[b], t, model[!b], f, region);
            break;
        default:
            memcpy(expected, host, BYTES);
            must(clEnqueueReadBufferRect(queue, buffers[b], CL_TRUE, f.origin, t.origin, region, f.row,
                                         f.slice, t.row, t.slice, host, 0, NULL, NULL));
            copy_on_host(expected, t, model[b], f, region);
            assert_same(host, expected, BYTES);
        }
        must(clFinish(queue));
    }

    /* Within one buffer, between rows that interleave and do not overlap. */
    const side left = {{1, 0, 0}, 100, 2000}, right = {{51, 1, 0}, 100, 2000};
    const size_t region[] = {49, 19, 3};
    must(clEnqueueCopyBufferRect(rig.a, buffers[0], buffers[0], left.origin, right.origin, region, left.row,
                                 left.slice, right.row, right.slice, 0, NULL, NULL));
    copy_on_host(model[0], right, model[0], left, region);
    assert_buffer(rig.a, buffers[0], model[0], BYTES);
    assert_buffer(rig.b, buffers[1], model[1], BYTES);
    rig_close();
}
