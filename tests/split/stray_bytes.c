/* An svmx_arg that no call made is refused wherever it appears, and nothing in it is followed. */
#include "common.h"

enum { N = 16, SIZE = 4 * N };

/* Random bytes; a repeated byte; or a good argument with one bit, one byte or one word changed. */
static svmx_arg stray(const svmx_arg *good, uint64_t *seed) {
    svmx_arg arg = *good;
    unsigned char *bytes = (unsigned char *)&arg;
    const size_t at = test_random(seed) % sizeof arg;
    switch (test_random(seed) % 5) {
    case 0:
        for (size_t i = 0; i < sizeof arg; i++)
            bytes[i] = (unsigned char)test_random(seed);
        break;
    case 1:
        memset(bytes, (int)(test_random(seed) % 256), sizeof arg);
        break;
    case 2:
        bytes[at] ^= 1U << test_random(seed) % 8;
        break;
    case 3:
        bytes[at] += 1 + test_random(seed) % 255;
        break;
    default:
        for (size_t i = at / 8 * 8; i < at / 8 * 8 + 8; i++)
            bytes[i] ^= test_random(seed) | 1;
    }
    return arg;
}

static void refused(svmx_status status, size_t round) {
    assert_that(status == SVMX_ERROR_INVALID && strstr(svmx_error_message(), "not made by"),
                "round %zu gave %s: %s", round, svmx_status_name(status), svmx_error_message());
}

static void fuzz(svmx_switch check) {
    svmx_context *ctx = test_open_with(TEST_COPY, 2, (svmx_options){.check = check});
    svmx_kernel *kernel = test_kernel(ctx, MARK_SOURCE, "mark");
    uint32_t *out = test_alloc(ctx, SIZE);
    const svmx_arg slices = svmx_sliced(svmx_write(out, SIZE), 4);
    const svmx_arg tag = device_tag();
    const svmx_arg models[] = {slices,
                               tag,
                               svmx_value(&(uint32_t){1}, 4),
                               svmx_large(svmx_read(out, SIZE)),
                               svmx_tracked(out, SIZE, SVMX_ADD, SVMX_U32),
                               svmx_update_wide(out, SIZE, SVMX_STORE, 8),
                               svmx_append(out, SIZE - 4, 4, out + N - 1),
                               svmx_sharded(out, SIZE, SVMX_ADD, SVMX_U32, 1),
                               svmx_image(out, SIZE, NULL),
                               svmx_scratch(SIZE),
                               svmx_null()};
    uint64_t seed = 15;
    for (size_t round = 0; round < 20000; round++) {
        svmx_arg bad = stray(&models[round % COUNT(models)], &seed);
        const uint64_t choice = test_random(&seed);
        bad = choice & 1 ? svmx_halo(bad, 4, choice >> 60, 0) : bad;
        bad = choice & 2 ? svmx_large(bad) : bad;
        bad = choice & 32 ? svmx_unordered(bad) : bad;
        const svmx_arg each[] = {choice & 4 ? slices : models[2], bad};
        svmx_arg args[] = {slices, tag};
        args[!(choice & 4)] = choice & 8 ? svmx_per_device(each) : bad;
        refused(svmx_launch(kernel, 1, LINE(choice & 16 ? N : 0), args, 2, NULL), round);
        refused(svmx_launch_split(kernel, LINE(N), args, 2, NULL, NULL), round);
        refused(svmx_stream(kernel, LINE(N), args, 2, NULL), round);
        svmx_lease *lease;
        refused(svmx_acquire(ctx, 0, bad, &lease), round);
    }
    assert_fails(svmx_acquire(ctx, 0, slices, &(svmx_lease *){NULL}), SVMX_ERROR_INVALID, "sliced");
    assert_ok(svmx_sync(ctx));
    cr_assert_eq(test_counters(ctx).launches, 0);
    assert_holds(ctx, out, (uint32_t[N]){0}, SIZE);
    svmx_kernel_release(kernel);
    svmx_context_release(ctx);
}

Test(stray_bytes, are_refused_by_every_launch) {
    fuzz(SVMX_OFF);
}

Test(stray_bytes, are_refused_in_checking_mode) {
    fuzz(SVMX_ON);
}

Test(stray_bytes, an_array_that_holds_itself_is_refused) {
    svmx_context *ctx = test_open(TEST_COPY, 2);
    svmx_kernel *kernel = test_kernel(ctx, MARK_SOURCE, "mark");
    svmx_arg each[2] = {0};
    each[0] = each[1] = svmx_per_device(each);
    assert_fails(svmx_launch(kernel, 0, LINE(N), each, 2, NULL), SVMX_ERROR_INVALID, "svmx_per_device");
    assert_fails(svmx_launch_split(kernel, LINE(N), each, 2, NULL, NULL), SVMX_ERROR_INVALID,
                 "svmx_per_device");
    assert_fails(svmx_stream(kernel, LINE(N), each, 2, NULL), SVMX_ERROR_INVALID, "svmx_per_device");
    svmx_kernel_release(kernel);
    svmx_context_release(ctx);
}

Test(stray_bytes, do_no_harm_for_a_device_that_takes_no_part) {
    svmx_context *ctx = test_open(TEST_COPY, 2);
    svmx_kernel *kernel = test_kernel(ctx, MARK_SOURCE, "mark");
    uint32_t *out = test_alloc(ctx, 4);
    svmx_arg each[] = {svmx_sliced(svmx_write(out, 4), 4), svmx_null()};
    memset(&each[1], 0xc, sizeof *each);
    const svmx_arg args[] = {svmx_per_device(each), device_tag()};
    const svmx_schedule first = {.weights = (double[]){1, 0}};
    assert_ok(svmx_launch(kernel, 0, LINE(1), args, 2, NULL));
    assert_ok(svmx_launch_split(kernel, LINE(1), args, 2, &first, NULL));
    assert_ok(svmx_stream(kernel, LINE(1), args, 2, &first));
    assert_holds(ctx, out, &(uint32_t){3}, 4);
    svmx_kernel_release(kernel);
    svmx_context_release(ctx);
}
