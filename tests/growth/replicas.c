/* A device holds a small multiple of the bytes that it has touched, whatever the pattern of ranges. */
#include "common.h"

#include <CL/cl.h>
#include <stdlib.h>

typedef enum pattern { SLIDE, SLIDE_ALIGNED, SLIDE_BACK, GROW, SHRINK, SCATTER, PATTERNS } pattern;

enum { WORDS = 3 << 17, WINDOW = WORDS / 3 * 2 };

typedef struct span {
    size_t first, count;
} span;

static span span_of(pattern how, size_t step, size_t steps, uint64_t *seed) {
    const size_t shift = (WORDS - WINDOW) / steps * step;
    const size_t anywhere = test_random(seed) % (WORDS - 1);
    switch (how) {
    case SLIDE:
        return (span){shift | 1, WINDOW};
    case SLIDE_ALIGNED:
        return (span){shift / 32 * 32, WINDOW};
    case SLIDE_BACK:
        return (span){WORDS - WINDOW - shift, WINDOW};
    case GROW:
        return (span){0, 3 * shift + 1};
    case SHRINK:
        return (span){3 * shift | 1, WORDS - (3 * shift | 1)};
    default:
        return (span){anywhere, 1 + test_random(seed) % (WORDS - anywhere)};
    }
}

static void follow(test_setup setup, pattern how, svmx_arg (*access)(void *, size_t), size_t multiple) {
    svmx_context *ctx = test_open(setup, 2);
    svmx_kernel *bump = bump_kernel(ctx);
    uint32_t *model = calloc(WORDS, sizeof *model);
    uint32_t *words = test_alloc(ctx, WORDS * sizeof *words);
    assert_that(model, "out of memory");
    test_put(ctx, words, model, WORDS * sizeof *words);
    uint64_t seed = 1;
    for (size_t step = 0, steps = 61; step < steps; step++) {
        const span next = span_of(how, step, steps, &seed);
        assert_ok(test_launch(bump, 0, 1, access(words + next.first, next.count * sizeof *words)));
        model[next.first]++;
    }
    assert_holds(ctx, words, model, WORDS * sizeof *words);
    cr_assert_leq(peak_of(ctx, 0), multiple * WORDS * sizeof *words, "pattern %d peaked at %zu bytes", how,
                  peak_of(ctx, 0));
    free(model);
    svmx_kernel_release(bump);
    svmx_context_release(ctx);
}

static svmx_arg add(void *pointer, size_t size) {
    return svmx_update(pointer, size, SVMX_ADD, SVMX_U32);
}

static svmx_arg store(void *pointer, size_t size) {
    return svmx_update(pointer, size, SVMX_STORE, SVMX_U32);
}

TEST_REPLICAS(replicas, do_not_pile_up) {
    test_skip_on_oclgrind("it moves too many bytes");
    for (pattern how = SLIDE; how < PATTERNS; how++)
        follow(setup, how, svmx_write, 6);
    follow(setup, SLIDE, add, 12); /* with twins */
    follow(setup, SLIDE, store, 30);
}

TEST_REPLICAS(replicas, a_few_that_overlap_hide_no_conflict) {
    enum { SIZE = 64 * 1024, AT = 4099 };
    svmx_context *ctx = test_open(setup, 2);
    svmx_kernel *put =
        test_kernel(ctx, "kernel void put(global uint *to, uint at, uint value) { to[at] = value; }", "put");
    uint32_t *words = test_alloc(ctx, 2 * SIZE);
    for (uint32_t first = 0; first < 8; first++) {
        const uint32_t device = first == 7;
        const uint32_t at = first == 0 || device ? 0 : AT;
        const uint32_t value = first + 1;
        assert_ok(test_launch(put, device, 1, svmx_unordered(store(words + (device ? 0 : first), SIZE)),
                              svmx_value(&at, 4), svmx_value(&value, 4)));
    }
    assert_fails(svmx_sync(ctx), SVMX_ERROR_CONFLICT, "offset 0");
    svmx_kernel_release(put);
    svmx_context_release(ctx);
}

Test(replicas, scratch_and_images_do_not_pile_up) {
    test_skip_on_oclgrind("it moves too many bytes");
    svmx_context *ctx = test_open(TEST_COPY, 2);
    svmx_kernel *bump = bump_kernel(ctx);
    svmx_kernel *look = test_kernel(ctx, "kernel void look(read_only image2d_t image) {}", "look");
    const char *pixels = test_alloc(ctx, MIB);
    for (size_t step = 0; step < 64; step++) {
        const svmx_image_format format = {CL_R, CL_FLOAT, 256, 512};
        assert_ok(test_launch(bump, 0, 1, svmx_scratch((step + 1) * 16 * KIB)));
        assert_ok(test_launch(look, 1, 1, svmx_image(pixels + step * 4 * KIB, 512 * KIB, &format)));
    }
    assert_ok(svmx_sync(ctx));
    cr_assert_leq(peak_of(ctx, 0), 6 * MIB, "scratch peaked at %zu bytes", peak_of(ctx, 0));
    cr_assert_leq(peak_of(ctx, 1), 6 * MIB, "images peaked at %zu bytes", peak_of(ctx, 1));
    svmx_kernel_release(look);
    svmx_kernel_release(bump);
    svmx_context_release(ctx);
}

TEST_REPLICAS(replicas, many_small_neighbours_are_gathered) {
    test_skip_on_oclgrind("it moves too many bytes");
    enum { RANGES = 2048, SIZE = 16384 };
    svmx_context *ctx = test_open(setup, 1);
    svmx_kernel *bump = bump_kernel(ctx);
    char *bytes = test_alloc(ctx, (size_t)RANGES * SIZE);
    for (size_t i = 0; i < 2 * RANGES; i++)
        assert_ok(test_launch(bump, 0, 1, svmx_write(bytes + i * 211 % RANGES * SIZE, SIZE)));
    assert_ok(svmx_sync(ctx));
    cr_assert_leq(test_counters(ctx).directory_entries, RANGES / 4);
    cr_assert_leq(peak_of(ctx, 0), (size_t)2 * RANGES * SIZE);
    cr_assert_eq(test_bytes_moved(ctx), 0);
    for (size_t i = 0; i < RANGES; i++)
        assert_that(word_at(ctx, bytes + i * SIZE) == 2, "range %zu is wrong", i);
    svmx_kernel_release(bump);
    svmx_context_release(ctx);
}
