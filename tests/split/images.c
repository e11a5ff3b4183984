/* Pixels that a kernel writes reach the image's range, and the others keep their contents. */
#include "common.h"
#include "layer/load.h"

/* `start` is 0 except in a stream. Each writes the pixels whose index is no multiple of 3. */
static const char source[] =
    "#pragma OPENCL EXTENSION cl_khr_3d_image_writes : enable\n"
    "#define ID(d) (int)(get_global_id(d) + (d == get_work_dim() - 1 ? start : 0))\n"
    "#define PAINT(at) int i = (ID(2) * 4 + ID(1)) * 4 + ID(0); \\\n"
    "    if (i % 3) write_imageui(out, at, (uint4)(i, tag, tag + 1, tag + 2))\n"
    "kernel void paint1(write_only image1d_t out, ulong start, uint tag) { PAINT(ID(0)); }\n"
    "kernel void paint2(write_only image2d_t out, ulong start, uint tag) { PAINT((int2)(ID(0), ID(1))); }\n"
    "#ifdef cl_khr_3d_image_writes\n"
    "kernel void paint3(write_only image3d_t out, ulong start, uint tag) {\n"
    "    PAINT((int4)(ID(0), ID(1), ID(2), 0));\n"
    "}\n"
    "#endif\n"
    "kernel void bump(read_only image2d_t in, write_only image2d_t out, ulong start) {\n"
    "    const int2 at = (int2)(ID(0), ID(1));\n"
    "    write_imageui(out, at, read_imageui(in, at) + 1);\n"
    "}\n"
    "kernel void look(read_only image2d_t in, global const uint *other) {}\n"
    "kernel void both(write_only image2d_t out, global const uint *other) {\n"
    "    write_imageui(out, (int2)(0), (uint4)(other ? 9 : 8));\n"
    "}\n";

enum { PIXELS = 64, SIZE = 4 * PIXELS };

static const svmx_image_format formats[] = {{CL_RGBA, CL_UNSIGNED_INT8, PIXELS},
                                            {CL_RGBA, CL_UNSIGNED_INT8, 4, 16},
                                            {CL_RGBA, CL_UNSIGNED_INT8, 4, 4, 4}};
static const svmx_grid grids[] = {{1, {PIXELS}, {1}}, {2, {4, 16}, {1, 1}}, {3, {4, 4, 4}, {1, 1, 1}}};

static svmx_context *with_images(svmx_context *ctx) {
    svmx_device_info info;
    assert_ok(svmx_device_get_info(ctx, 0, &info, sizeof info));
    if (!info.images) {
        svmx_context_release(ctx);
        cr_skip_test("the device has no images");
    }
    return ctx;
}

static svmx_arg start_for(way how) {
    static const uint64_t zero;
    return how == STREAMED ? svmx_strip_start() : svmx_value(&zero, sizeof zero);
}

static void scatter(svmx_context *ctx, uint8_t *pixels, uint8_t *expected, uint64_t *seed) {
    for (size_t i = 0; i < SIZE; i++)
        expected[i] = (uint8_t)test_random(seed);
    test_put(ctx, pixels, expected, SIZE);
}

static void paint(svmx_kernel *kernel, svmx_context *ctx, way how, unsigned dims, uint8_t *pixels,
                  uint8_t *expected, uint32_t tag) {
    assert_ok(go(how, kernel, svmx_device_count(ctx), &grids[dims - 1],
                 ARGS(svmx_image(pixels, SIZE, &formats[dims - 1]), start_for(how), svmx_value(&tag, 4))));
    for (size_t i = 0; i < PIXELS; i++)
        if (i % 3)
            memcpy(expected + 4 * i, (uint8_t[]){i, tag, tag + 1, tag + 2}, 4);
}

static void paint_in_every_way(svmx_context *ctx, unsigned flags, size_t offset) {
    static const char *const names[] = {"paint1", "paint2", "paint3"};
    uint8_t *buffer = svmx_alloc(ctx, offset + SIZE, flags, NULL);
    assert_that(buffer, "%s", svmx_error_message());
    uint8_t expected[SIZE] = {0};
    uint64_t seed = 2;
    svmx_program *program;
    assert_ok(svmx_program_build(ctx, source, NULL, &program));
    for (unsigned dims = 1; dims <= 3; dims++) {
        svmx_kernel *kernel;
        const svmx_status status = svmx_kernel_create(program, names[dims - 1], &kernel);
        if (dims == 3 && status == SVMX_ERROR_INVALID)
            break; /* the device cannot write such images */
        assert_ok(status);
        for (uint32_t round = 0; round < 2 * WAYS; round++) {
            if (round % 2)
                scatter(ctx, buffer + offset, expected, &seed);
            paint(kernel, ctx, (round / 2 + SPLIT) % WAYS, dims, buffer + offset, expected,
                  10 * dims + round);
            assert_holds(ctx, buffer + offset, expected, SIZE);
        }
        svmx_kernel_release(kernel);
    }
    assert_ok(svmx_sync(ctx));
    svmx_program_release(program);
    svmx_context_release(ctx);
}

TEST_SETUPS(images, are_written_in_every_way) {
    paint_in_every_way(with_images(test_open(setup, 2)), 0, 16);
}

TEST_STRATEGIES(images, are_written_in_checking_mode) {
    paint_in_every_way(with_images(test_open_with(setup, 2, (svmx_options){.check = SVMX_ON})), 0, 16);
}

Test(images, are_written_in_a_context_of_one_device) {
    paint_in_every_way(with_images(test_open(TEST_COPY, 1)), 0, 0);
}

Test(images, are_written_at_an_odd_address) {
    paint_in_every_way(with_images(test_open(TEST_COPY, 2)), 0, 54);
}

Test(images, are_written_among_pointers) {
    const test_setup coarse = {SVMX_STRATEGY_COARSE, SVMX_CONTEXTS_SHARED};
    paint_in_every_way(with_images(test_open(coarse, 2)), SVMX_ALLOC_POINTERS, 16);
}

/* Each launch reads what the one before it wrote, with no word from the host between them. */
static void bounce(svmx_context *ctx, svmx_kernel *bump, const way *ways, size_t count) {
    uint8_t *pixels[] = {test_alloc(ctx, SIZE), test_alloc(ctx, SIZE)};
    uint8_t expected[SIZE];
    for (size_t i = 0; i < SIZE; i++)
        expected[i] = i % 100;
    test_put(ctx, pixels[0], expected, SIZE);
    for (size_t step = 0; step < count; step++)
        assert_ok(go(ways[step], bump, 2, &grids[1],
                     ARGS(svmx_image(pixels[step % 2], SIZE, &formats[1]),
                          svmx_image(pixels[1 - step % 2], SIZE, &formats[1]), start_for(ways[step]))));
    for (size_t i = 0; i < SIZE; i++)
        expected[i] += count;
    assert_holds(ctx, pixels[count % 2], expected, SIZE);
    assert_ok(svmx_sync(ctx));
}

TEST_STRATEGIES(images, pass_from_launch_to_launch) {
    svmx_context *ctx = with_images(test_open(setup, 2));
    svmx_kernel *bump = test_kernel(ctx, source, "bump");
    way ways[40];
    uint64_t seed = 7;
    for (size_t i = 0; i < COUNT(ways); i++)
        ways[i] = test_random(&seed) % WAYS;
    bounce(ctx, bump, ways, COUNT(ways));
    svmx_kernel_release(bump);
    svmx_context_release(ctx);
}

Test(images, are_read_and_written_through_one_parameter) {
    static const char text[] = "#if __OPENCL_C_VERSION__ == 200 || defined __opencl_c_read_write_images\n"
                               "kernel void k(read_write image1d_t both) {\n"
                               "    const int at = get_global_id(0);\n"
                               "    write_imageui(both, at, read_imageui(both, at) + at % 2);\n"
                               "}\n"
                               "#endif\n";
    svmx_context *ctx = with_images(test_open(TEST_COPY, 2));
    svmx_program *program;
    svmx_kernel *kernel = NULL;
    svmx_device_info info;
    assert_ok(svmx_device_get_info(ctx, 0, &info, sizeof info));
    if (info.svm != SVMX_SVM_NONE) { /* so it is past OpenCL 1.2 */
        const bool two = strncmp(info.version, "OpenCL 2", 8) == 0;
        assert_ok(svmx_program_build(ctx, text, two ? "-cl-std=CL2.0" : "-cl-std=CL3.0", &program));
        (void)svmx_kernel_create(program, "k", &kernel);
        svmx_program_release(program);
    }
    if (!kernel) {
        svmx_context_release(ctx);
        cr_skip_test("the device has no read_write images");
    }
    uint8_t *pixels = test_alloc(ctx, SIZE);
    uint8_t expected[SIZE];
    for (way how = 0; how < STREAMED; how++)
        assert_ok(go(how, kernel, 2, &grids[0], ARGS(svmx_image(pixels, SIZE, &formats[0]))));
    for (size_t i = 0; i < SIZE; i++)
        expected[i] = i / 4 % 2 * STREAMED;
    assert_holds(ctx, pixels, expected, SIZE);
    svmx_kernel_release(kernel);
    svmx_context_release(ctx);
}

Test(images, that_are_only_read_move_once) {
    svmx_context *ctx = with_images(test_open(TEST_COPY, 2));
    svmx_kernel *look = test_kernel(ctx, source, "look");
    uint8_t *pixels = test_alloc(ctx, SIZE);
    uint8_t expected[SIZE];
    scatter(ctx, pixels, expected, &(uint64_t){1});
    for (unsigned round = 0; round < 2 * WAYS; round++)
        assert_ok(
            go(round % WAYS, look, 2, &grids[1], ARGS(svmx_image(pixels, SIZE, &formats[1]), svmx_null())));
    assert_ok(svmx_sync(ctx));
    const svmx_counters counters = test_counters(ctx);
    cr_assert_eq(test_bytes_moved(ctx), 2 * SIZE);
    cr_assert(counters.bytes_within_device == 2 * SIZE && counters.merges == 0);
    svmx_kernel_release(look);
    svmx_context_release(ctx);
}

Test(images, that_cannot_be_written_are_refused) {
    static uint8_t zeros[SIZE];
    svmx_context *ctx = with_images(test_open(TEST_COPY, 2));
    svmx_kernel *both = test_kernel(ctx, source, "both");
    uint8_t *pixels = test_alloc(ctx, SIZE);
    const svmx_arg image = svmx_image(pixels, SIZE, &formats[1]);
    const svmx_arg stores = svmx_update_wide(pixels, SIZE, SVMX_STORE_ANY, 4);
    assert_ok(svmx_register(ctx, zeros, SIZE, SVMX_READ_ONLY));
    for (way how = 0; how < WAYS; how++) {
        assert_fails(go(how, both, 2, &grids[1], ARGS(svmx_image(zeros, SIZE, &formats[1]), svmx_null())),
                     SVMX_ERROR_INVALID, "read-only");
        assert_fails(go(how, both, 2, &grids[1], ARGS(image, svmx_sliced(svmx_read(pixels + 8, 64), 4))),
                     SVMX_ERROR_INVALID, "overlap");
        assert_fails(go(how, both, 2, &grids[1], ARGS(image, stores)), SVMX_ERROR_INVALID, "overlap");
        assert_fails(
            go(how, both, 2, &grids[1], ARGS(svmx_image(pixels, SIZE / 2, &formats[1]), svmx_null())),
            SVMX_ERROR_INVALID, "bytes of pixels");
        assert_ok(svmx_map(ctx, pixels + SIZE - 1, 1, SVMX_READ));
        assert_fails(go(how, both, 2, &grids[1], ARGS(image, svmx_null())), SVMX_ERROR_BUSY, "map");
        assert_ok(svmx_unmap(ctx, pixels + SIZE - 1));
    }
    assert_holds(ctx, pixels, zeros, SIZE);
    svmx_kernel_release(both);
    svmx_context_release(ctx);
}

Test(images, a_fault_leaves_all_or_nothing_or_an_error) {
    const layer_control *layer = layer_load("PROFILE=1.2");
    svmx_context *ctx = with_images(test_open(TEST_COPY, 2));
    svmx_kernel *kernel = test_kernel(ctx, source, "paint2");
    for (unsigned pass = 0; pass < 2 * LAYER_FAULT_KINDS; pass++) {
        const way how = pass % 2 ? SPLIT : ON_LAST;
        for (uint64_t nth = 0, hit = 1; hit; nth++) {
            uint8_t *pixels = test_alloc(ctx, SIZE);
            uint8_t seen[SIZE];
            const uint64_t faults = layer->counts().faults;
            layer->fail(pass / 2, nth);
            const svmx_status status = go(
                how, kernel, 2, &grids[1],
                ARGS(svmx_image(pixels, SIZE, &formats[1]), start_for(how), svmx_value(&(uint32_t){5}, 4)));
            (void)svmx_sync(ctx);
            layer->fail(pass / 2, 0);
            hit = nth == 0 || layer->counts().faults > faults;
            const svmx_status read = svmx_copy(ctx, seen, pixels, SIZE);
            for (size_t i = 0; i < PIXELS && read == SVMX_OK; i++)
                assert_that(seen[4 * i + 1] == (status == SVMX_OK && i % 3 ? 5 : 0),
                            "pass %u, fault %d: pixel %zu is wrong", pass, (int)nth, i);
            assert_that(hit || (status == SVMX_OK && read == SVMX_OK), "%s", svmx_error_message());
            assert_ok(svmx_free(ctx, pixels));
            (void)svmx_sync(ctx);
        }
    }
    svmx_kernel_release(kernel);
    svmx_context_release(ctx);
    cr_assert_eq(layer->counts().live_objects, 0);
}

/* Drivers need not describe the parameters of a kernel that is built this way. */
static svmx_kernel *undescribed(svmx_context *ctx, const char *name) {
    svmx_opencl cl;
    svmx_kernel *kernel;
    const char *text = source;
    assert_ok(svmx_device_get_opencl(ctx, 0, &cl, sizeof cl));
    cl_program program = clCreateProgramWithSource(cl.context, 1, &text, NULL, NULL);
    cr_assert_eq(clBuildProgram(program, 0, NULL, "-w", NULL, NULL), CL_SUCCESS);
    cl_kernel theirs = clCreateKernel(program, name, NULL);
    assert_ok(svmx_kernel_from_opencl(ctx, (cl_kernel[]){theirs, theirs}, &kernel));
    clReleaseKernel(theirs);
    clReleaseProgram(program);
    return kernel;
}

static void do_without_descriptions(svmx_context *ctx) {
    static uint8_t zeros[SIZE];
    svmx_kernel *bump = undescribed(ctx, "bump");
    svmx_kernel *look = undescribed(ctx, "look");
    svmx_kernel *both = undescribed(ctx, "both");
    const way ways[] = {ON_FIRST, ON_LAST, STREAMED, STREAMED, ON_LAST, ON_LAST, ON_FIRST};
    bounce(ctx, bump, ways, COUNT(ways));

    /* What could only be read still is: a read-only buffer, a mapped range, one that another argument reads.
     */
    uint8_t *out = test_alloc(ctx, SIZE);
    uint8_t ones[SIZE];
    memset(ones, 1, SIZE);
    assert_ok(svmx_register(ctx, zeros, SIZE, SVMX_READ_ONLY));
    const svmx_arg fixed = svmx_image(zeros, SIZE, &formats[1]);
    const svmx_arg image = svmx_image(out, SIZE, &formats[1]);
    assert_ok(go(ON_LAST, bump, 2, &grids[1], ARGS(fixed, image, start_for(ON_LAST))));
    assert_ok(test_launch(look, 0, 1, image, svmx_read(out, 4)));
    assert_ok(svmx_map(ctx, out, 4, SVMX_READ));
    svmx_event *event;
    uint64_t times[2];
    assert_ok(svmx_launch(look, 1, LINE(1), ARGS(image, svmx_null()), &event));
    assert_ok(svmx_event_times(event, &times[0], &times[1]));
    svmx_event_release(event);
    assert_ok(svmx_unmap(ctx, out));
    assert_ok(svmx_sync(ctx));
    assert_holds(ctx, out, ones, SIZE);

    /* A write to such a range is an error, and leaves no trace in the image. */
    svmx_status status = test_launch(both, 1, 1, fixed, svmx_null());
    assert_fails(status == SVMX_OK ? svmx_sync(ctx) : status, SVMX_ERROR_INVALID, "read-only");
    assert_ok(go(ON_LAST, bump, 2, &grids[1], ARGS(fixed, image, start_for(ON_LAST))));
    assert_holds(ctx, out, ones, SIZE);
    status = test_launch(both, 1, 1, image, svmx_read(out, 4));
    assert_fails(status == SVMX_OK ? svmx_sync(ctx) : status, SVMX_ERROR_INVALID, "overlap");
    assert_holds(ctx, out, ones, SIZE);
    svmx_kernel_release(bump);
    svmx_kernel_release(look);
    svmx_kernel_release(both);
    svmx_context_release(ctx);
}

TEST_STRATEGIES(images, need_no_argument_information) {
    do_without_descriptions(with_images(test_open(setup, 2)));
}

Test(images, need_no_argument_information_in_checking_mode) {
    do_without_descriptions(with_images(test_open_with(TEST_COPY, 2, (svmx_options){.check = SVMX_ON})));
}
