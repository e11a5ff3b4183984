/* Arguments other than plain ranges, and what differs between devices. */
#include "common.h"

#include <CL/cl.h>

typedef struct both {
    uint32_t a;
    uint64_t b;
} both;

static void null_value_and_per_device(rig r) {
    uint32_t *out = test_alloc(r.ctx, WORDS(4)), *in = test_alloc(r.ctx, 4);
    const svmx_arg pointers[] = {svmx_read(in, 4), svmx_null(), svmx_read(in, 0), svmx_read(in, 4)};
    for (uint32_t i = 0; i < LENGTH(pointers); i++) {
        both values[2] = {{1, (uint64_t)i << 32}, {100, (uint64_t)i << 32}};
        const svmx_arg each[] = {svmx_value(&values[0], sizeof(both)), svmx_value(&values[1], sizeof(both))};
        assert_ok(run(r, "tell", i / 2, svmx_overwrite(out, WORDS(4)), pointers[i], svmx_per_device(each)));
        const uint32_t expected[] = {i == 1 || i == 2, values[i / 2].a + i};
        memset(values, 0, sizeof values);
        assert_holds(r.ctx, out, expected, sizeof expected);
    }
}

static void constant_local_and_scratch(rig r) {
    const words in = words_alloc(r, ITEMS + 3), out = words_alloc(r, ITEMS);
    for (unsigned device = 0; device < 2; device++) {
        ramp_on_host(r, in, 1000 * device);
        assert_ok(run(r, "reverse", device, svmx_read(in.shared + 3, out.size),
                      svmx_overwrite(out.shared, out.size), svmx_local(WORDS(16)), svmx_scratch(out.size)));
        for (size_t i = 0; i < ITEMS; i++)
            out.model[i] = in.model[3 + (i ^ 15)];
        assert_words(r, out);
    }
    assert_fails(run(r, "reverse", 0, svmx_write(in.shared, out.size), svmx_overwrite(out.shared, out.size),
                     svmx_local(WORDS(16)), svmx_scratch(out.size)),
                 SVMX_ERROR_INVALID, "constant");
    words_free(r, out);
    words_free(r, in);
}

static void grids_with_offsets(rig r) {
    const words out = words_alloc(r, 4 * 3 * 2);
    svmx_kernel *kernel;
    assert_ok(svmx_kernel_create(r.program, "ids", &kernel));
    const svmx_grid grid = {.dims = 3, .global = {4, 3, 2}, .local = {2, 3, 1}, .offset = {5, 6, 7}};
    assert_ok(svmx_launch(kernel, 1, &grid, (svmx_arg[]){svmx_overwrite(out.shared, out.size)}, 1, NULL));
    for (uint32_t i = 0; i < out.count; i++)
        out.model[i] = 10000 * (7 + i / 12) + 100 * (6 + i / 4 % 3) + 5 + i % 4;
    assert_words(r, out);
    svmx_kernel_release(kernel);
    words_free(r, out);
}

static void tracked_tables_pass_to_helpers(rig r) {
    const words table = words_alloc(r, 2 * ITEMS), seen = words_alloc(r, ITEMS);
    ramp_on_host(r, table, 0);
    for (unsigned device = 0; device < 2; device++) {
        assert_ok(run(r, "through_a_helper", device,
                      svmx_tracked(table.shared, table.size, SVMX_ADD, SVMX_U32),
                      svmx_overwrite(seen.shared, seen.size), U32(device)));
        for (size_t i = 0; i < ITEMS; i++)
            seen.model[i] = table.model[device + 2 * i] += 5;
        assert_words(r, seen);
    }
    assert_words(r, table);
    words_free(r, seen);
    words_free(r, table);
}

TEST_STRATEGIES(arguments, reach_the_kernel) {
    const rig r = rig_on(test_open(setup, 2), "arguments.cl");
    null_value_and_per_device(r);
    constant_local_and_scratch(r);
    grids_with_offsets(r);
    tracked_tables_pass_to_helpers(r);
    rig_close(r);
}

Test(arguments, options_and_local_sizes_differ_by_device) {
    rig r = {.ctx = test_open(TEST_COPY, 3), .devices = 3};
    char *source = read_source("arguments.cl");
    assert_ok(
        svmx_program_build_each(r.ctx, source, (const char *[]){"-DTAG=7", NULL, "-DTAG=9"}, &r.program));
    free(source);
    svmx_kernel *kernel;
    assert_ok(svmx_kernel_create(r.program, "tell", &kernel));
    uint32_t *out = test_alloc(r.ctx, WORDS(4));
    const uint32_t expected[3][2] = {{2, 7}, {4, 0}, {8, 9}};
    for (unsigned device = 0; device < 3; device++)
        assert_ok(svmx_kernel_set_local(kernel, device, (size_t[3]){expected[device][0], 1, 1}));
    for (unsigned device = 0; device < 3; device++) {
        assert_ok(test_launch(kernel, device, ITEMS, svmx_overwrite(out, WORDS(4)), svmx_null(),
                              svmx_value(&(both){0}, sizeof(both))));
        assert_holds(r.ctx, out + 2, expected[device], WORDS(2));
    }
    assert_fails(svmx_kernel_set_local(kernel, 3, NULL), SVMX_ERROR_INVALID, "device");
    svmx_kernel_release(kernel);

    svmx_kernel_info info;
    assert_ok(svmx_kernel_create(r.program, "reverse", &kernel));
    assert_ok(svmx_kernel_get_info(kernel, 1, &info, sizeof info));
    cr_assert(info.required_local[0] == 16 && info.required_local[1] == 1 && info.required_local[2] == 1);
    cr_assert(info.max_group_size >= 16 && info.group_multiple >= 1);
    svmx_kernel_release(kernel);
    rig_close(r);
}

TEST_STRATEGIES(arguments, images_follow_their_range) {
    svmx_context *ctx = test_open(setup, 2);
    svmx_device_info info;
    assert_ok(svmx_device_get_info(ctx, 0, &info, sizeof info));
    if (!info.images) {
        svmx_context_release(ctx);
        cr_skip_test("the device has no images");
    }
    const rig r = rig_on(ctx, "arguments.cl");
    svmx_opencl cl;
    assert_ok(svmx_device_get_opencl(ctx, 0, &cl, sizeof cl));
    cl_sampler sampler =
        clCreateSampler(cl.context, CL_FALSE, CL_ADDRESS_CLAMP_TO_EDGE, CL_FILTER_NEAREST, NULL);
    cr_assert_not_null(sampler);

    const words pixels = words_alloc(r, 4 * ITEMS), out = words_alloc(r, ITEMS);
    const svmx_image_format format = {CL_RGBA, CL_UNSIGNED_INT32, .width = 8, .height = 8};
    const svmx_arg image = svmx_image(pixels.shared, pixels.size, &format);
    for (unsigned round = 0; round < 6; round++) {
        const unsigned device = round % 2;
        if (round == 0)
            ramp_on_host(r, pixels, 1);
        if (round == 2)
            ramp_on_host(r, words_part(pixels, 40, 9), 5000);
        if (round == 4) {
            assert_ok(run(r, "through_a_helper", 1,
                          svmx_tracked(pixels.shared, pixels.size, SVMX_ADD, SVMX_U32),
                          svmx_overwrite(out.shared, out.size), U32(0)));
            for (size_t i = 0; i < ITEMS; i++)
                pixels.model[2 * i] += 5;
        }
        assert_ok(
            run(r, "sample", device, image, svmx_cl_sampler(sampler), svmx_overwrite(out.shared, out.size)));
        for (size_t i = 0; i < ITEMS; i++)
            out.model[i] = pixels.model[4 * (i % 8 == 7 ? i : i + 1)];
        assert_words(r, out);
    }
    assert_fails(run(r, "sample", 0, svmx_image(pixels.shared, pixels.size - 16, &format),
                     svmx_cl_sampler(sampler), svmx_overwrite(out.shared, out.size)),
                 SVMX_ERROR_INVALID, "image");
    words_free(r, out);
    words_free(r, pixels);
    rig_close(r);
    clReleaseSampler(sampler);
}
