#include "rig.h"

enum { WIDTH = 24, HEIGHT = 10, DEPTH = 4, PIXEL = 4, TYPES = 6 };

typedef cl_uchar pixels[DEPTH][HEIGHT][WIDTH][PIXEL];

static const cl_image_format bytes_format = {CL_RGBA, CL_UNSIGNED_INT8};
static const size_t zeros[3];

/* An image of each type, in the order of the kernels' parameters, with the host's copy in a corner of
 * `model`. */
static struct image {
    cl_mem_object_type type;
    size_t size[3];
    cl_mem memory;
    pixels model;
} images[TYPES] = {
    {CL_MEM_OBJECT_IMAGE1D, {WIDTH, 1, 1}},
    {CL_MEM_OBJECT_IMAGE1D_BUFFER, {WIDTH, 1, 1}},
    {CL_MEM_OBJECT_IMAGE1D_ARRAY, {WIDTH, HEIGHT, 1}},
    {CL_MEM_OBJECT_IMAGE2D, {WIDTH, HEIGHT, 1}},
    {CL_MEM_OBJECT_IMAGE2D_ARRAY, {WIDTH, HEIGHT, DEPTH}},
    {CL_MEM_OBJECT_IMAGE3D, {WIDTH, HEIGHT, DEPTH}},
};

/* What the image of type CL_MEM_OBJECT_IMAGE1D_BUFFER is made over. */
static cl_mem line_buffer;

static void open_with_images(void) {
    rig_open();
    for (cl_uint d = 0; d < rig.device_count; d++) {
        if (driver_is("system") && !INFO(cl_bool, clGetDeviceInfo, rig.devices[d], CL_DEVICE_IMAGE_SUPPORT)) {
            rig_close();
            cr_skip_test("the driver has no images");
        }
    }
}

static cl_image_desc shape_of(const struct image *image) {
    const bool lines = image->type == CL_MEM_OBJECT_IMAGE1D_ARRAY;
    return (cl_image_desc){.image_type = image->type,
                           .image_width = WIDTH,
                           .image_height = HEIGHT,
                           .image_depth = DEPTH,
                           .image_array_size = lines ? HEIGHT : DEPTH};
}

static void make_images(void) {
    for (struct image *image = images; image < images + TYPES; image++) {
        cl_image_desc shape = shape_of(image);
        fill_randomly(image->model, sizeof(pixels), image->type);
        if (image->type == CL_MEM_OBJECT_IMAGE1D_BUFFER) {
            shape.buffer = line_buffer = rig_buffer(CL_MEM_COPY_HOST_PTR, WIDTH * PIXEL, image->model);
            image->memory = rig_image(0, bytes_format, shape, NULL);
        } else {
            image->memory = rig_image(CL_MEM_COPY_HOST_PTR, bytes_format, shape, image->model);
        }
    }
}

static void assert_image(cl_command_queue queue, const struct image *image) {
    pixels got = {0};
    must(clEnqueueReadImage(queue, image->memory, CL_TRUE, zeros, image->size, 0, 0, got, 0, NULL, NULL));
    assert_same(got, image->model, image->size[0] * image->size[1] * image->size[2] * PIXEL);
}

/* The bytes of the nth pixel of a region of an image's copy. */
static cl_uchar *pixel_in(struct image *image, const size_t origin[3], const size_t region[3], size_t n) {
    return image->model[origin[2] + n / region[0] / region[1]][origin[1] + n / region[0] % region[1]]
                       [origin[0] + n % region[0]];
}

static void transfer(struct image *image) {
    size_t origin[3], region[3], count = 1;
    for (int d = 0; d < 3; d++) {
        origin[d] = image->size[d] / 3;
        count *= region[d] = (image->size[d] + 1) / 2;
    }
    const cl_uint4 colour = {{1, 2, 3, 4}};
    must(clEnqueueFillImage(rig.a, image->memory, &colour, zeros, region, 0, NULL, NULL));
    for (size_t n = 0; n < count; n++)
        memcpy(pixel_in(image, zeros, region, n), "\1\2\3\4", PIXEL);

    cl_uchar packed[sizeof(pixels)];
    fill_randomly(packed, sizeof packed, 1);
    must(clEnqueueWriteImage(rig.a, image->memory, CL_TRUE, origin, region, 0, 0, packed, 0, NULL, NULL));
    for (size_t n = 0; n < count; n++)
        memcpy(pixel_in(image, origin, region, n), packed + n * PIXEL, PIXEL);
    must(clFinish(rig.a));
    assert_image(rig.b, image);

    /* From the corner to the middle, by way of a buffer. */
    cl_mem buffer = rig_buffer(0, 8 + count * PIXEL, NULL);
    must(clEnqueueCopyImageToBuffer(rig.b, image->memory, buffer, zeros, region, 8, 0, NULL, NULL));
    must(clFinish(rig.b));
    must(clEnqueueCopyBufferToImage(rig.a, buffer, image->memory, 8, origin, region, 0, NULL, NULL));
    for (size_t n = 0; n < count; n++)
        memcpy(packed + n * PIXEL, pixel_in(image, zeros, region, n), PIXEL);
    for (size_t n = 0; n < count; n++)
        memcpy(pixel_in(image, origin, region, n), packed + n * PIXEL, PIXEL);

    size_t row = 0, slice = 0;
    cl_uchar *mapped = made(clEnqueueMapImage(rig.a, image->memory, CL_TRUE, CL_MAP_READ | CL_MAP_WRITE,
                                              origin, region, &row, &slice, 0, NULL, NULL, &status));
    if (image->type == CL_MEM_OBJECT_IMAGE1D_ARRAY)
        row = slice;
    for (size_t n = 0; n < count; n++) {
        cl_uchar *pixel = mapped + n / region[0] / region[1] * slice + n / region[0] % region[1] * row +
                          n % region[0] * PIXEL;
        assert_same(pixel, pixel_in(image, origin, region, n), PIXEL);
        pixel_in(image, origin, region, n)[1] = ++pixel[1];
    }
    must(clEnqueueUnmapMemObject(rig.a, image->memory, mapped, 0, NULL, NULL));
    assert_image(rig.a, image);
}

Test(images, of_each_type_are_filled_copied_and_mapped) {
    open_with_images();
    make_images();
    for (struct image *image = images; image < images + TYPES; image++) {
        cr_assert_eq(INFO(cl_mem_object_type, clGetMemObjectInfo, image->memory, CL_MEM_TYPE), image->type);
        cr_assert_eq(INFO(size_t, clGetImageInfo, image->memory, CL_IMAGE_WIDTH), WIDTH);
        cr_assert_eq(INFO(size_t, clGetImageInfo, image->memory, CL_IMAGE_ELEMENT_SIZE), PIXEL);
        cr_assert_eq(INFO(size_t, clGetImageInfo, image->memory, CL_IMAGE_DEPTH),
                     image->type == CL_MEM_OBJECT_IMAGE3D ? DEPTH : 0);
        transfer(image);
    }
    assert_buffer(rig.b, line_buffer, images[1].model, WIDTH * PIXEL);

    struct image *plane = &images[3], *volume = &images[5];
    const size_t from[] = {2, 1, 0}, to[] = {5, 3, 2}, region[] = {11, 6, 1};
    must(clEnqueueCopyImage(rig.b, plane->memory, volume->memory, from, to, region, 0, NULL, NULL));
    for (size_t n = 0; n < region[0] * region[1]; n++)
        memcpy(pixel_in(volume, to, region, n), pixel_in(plane, from, region, n), PIXEL);
    assert_image(rig.b, volume);
    rig_close();
}

static void read_in_kernel(cl_command_queue queue, cl_kernel kernel) {
    static cl_uint expected[DEPTH][HEIGHT][WIDTH][TYPES][PIXEL];
    const size_t grid[] = {WIDTH, HEIGHT, DEPTH};
    cl_mem out = rig_buffer(0, sizeof expected, NULL);
    set_arg(kernel, 0, cl_mem, out);
    must(clEnqueueNDRangeKernel(queue, kernel, 3, NULL, grid, NULL, 0, NULL, NULL));
    for (size_t n = 0; n < WIDTH * HEIGHT * DEPTH; n++) {
        const size_t x = n % WIDTH, y = n / WIDTH % HEIGHT, z = n / WIDTH / HEIGHT;
        for (size_t t = 0; t < TYPES; t++)
            for (size_t c = 0; c < PIXEL; c++)
                expected[z][y][x][t][c] = images[t].model[z % images[t].size[2]][y % images[t].size[1]][x][c];
    }
    assert_buffer(queue, out, expected, sizeof expected);
}

Test(images, of_each_type_are_read_and_written_by_kernels) {
    open_with_images();
    make_images();
    cl_program program = rig_program("images.cl");
    cl_kernel read_all = rig_kernel_of(program, "read_all"), write_all = rig_kernel_of(program, "write_all");
    for (cl_uint t = 0; t < TYPES; t++)
        set_arg(read_all, 1 + t, cl_mem, images[t].memory);
    read_in_kernel(rig.a, read_all);

    /* OpenCL 1.2 cannot write to the last type. */
    set_arg(write_all, 0, cl_uint, 200);
    for (cl_uint t = 0; t < TYPES - 1; t++) {
        set_arg(write_all, 1 + t, cl_mem, images[t].memory);
        for (size_t n = 0; n < WIDTH * HEIGHT * DEPTH; n++) {
            const cl_uchar pixel[] = {n % WIDTH, n / WIDTH % HEIGHT, n / WIDTH / HEIGHT, 200};
            if (pixel[0])
                memcpy(images[t].model[pixel[2]][pixel[1]][pixel[0]], pixel, PIXEL);
        }
    }
    must(clEnqueueNDRangeKernel(rig.b, write_all, 3, NULL, (size_t[]){WIDTH, HEIGHT, DEPTH}, NULL, 0, NULL,
                                NULL));
    must(clEnqueueFillBuffer(rig.b, line_buffer, &(cl_uchar){9}, 1, 8, 4, 0, NULL, NULL));
    memset(images[1].model[0][0][2], 9, PIXEL);
    must(clFinish(rig.b));
    read_in_kernel(rig.a, read_all);
    for (size_t t = 0; t < TYPES; t++)
        assert_image(rig.b, &images[t]);
    assert_buffer(rig.a, line_buffer, images[1].model, WIDTH * PIXEL);
    rig_close();
}

Test(images, over_a_host_pointer_keep_its_pitch_and_are_sampled) {
    open_with_images();
    /* One row of four pixels and a second, each followed by padding. */
    static cl_float rows[2][6][PIXEL] = {{{10}, {20}, {30}, {0}, {-1}, {-1}}};
    const cl_image_desc shape = {CL_MEM_OBJECT_IMAGE2D, 4, 2, .image_row_pitch = sizeof rows[0]};
    cl_mem image = rig_image(CL_MEM_USE_HOST_PTR, (cl_image_format){CL_RGBA, CL_FLOAT}, shape, rows);
    const size_t last[] = {3, 0, 0}, column[] = {1, 2, 1};
    must(clEnqueueFillImage(rig.a, image, &(cl_float4){{40}}, last, column, 0, NULL, NULL));
    size_t pitch = 0;
    void *mapped = made(clEnqueueMapImage(rig.a, image, CL_TRUE, CL_MAP_WRITE, zeros, (size_t[]){4, 2, 1},
                                          &pitch, NULL, 0, NULL, NULL, &status));
    cr_assert(mapped == rows && pitch == sizeof rows[0]);
    cr_assert(rows[0][3][0] == 40 && rows[1][3][0] == 40 && rows[0][4][0] == -1);
    memcpy(rows[1], rows[0], sizeof rows[0]);
    must(clEnqueueUnmapMemObject(rig.a, image, mapped, 0, NULL, NULL));
    must(clFinish(rig.a));

    static const struct {
        cl_bool normalized;
        cl_addressing_mode addressing;
        cl_filter_mode filter;
        cl_float at[2], expected[2];
    } cases[] = {
        {CL_FALSE, CL_ADDRESS_NONE, CL_FILTER_NEAREST, {0.5f, 2.5f}, {10, 30}},
        {CL_FALSE, CL_ADDRESS_CLAMP, CL_FILTER_NEAREST, {-3, 3.5f}, {0, 40}},
        {CL_FALSE, CL_ADDRESS_CLAMP_TO_EDGE, CL_FILTER_LINEAR, {2, 9}, {25, 40}},
        {CL_TRUE, CL_ADDRESS_REPEAT, CL_FILTER_NEAREST, {1.125f, 0.625f}, {10, 30}},
        {CL_TRUE, CL_ADDRESS_MIRRORED_REPEAT, CL_FILTER_NEAREST, {1.125f, 0.375f}, {40, 20}},
    };
    cl_kernel kernel = rig_kernel_of(rig_program("images.cl"), "sample");
    cl_mem at = rig_buffer(0, sizeof cases->at, NULL), out = rig_buffer(0, sizeof cases->at, NULL);
    set_arg(kernel, 0, cl_mem, image);
    set_arg(kernel, 2, cl_mem, at);
    set_arg(kernel, 3, cl_mem, out);
    for (size_t c = 0; c < COUNT(cases); c++) {
        cl_command_queue queue = c % 2 ? rig.a : rig.b;
        cl_sampler sampler = made(
            clCreateSampler(rig.context, cases[c].normalized, cases[c].addressing, cases[c].filter, &status));
        cr_assert_eq(INFO(cl_uint, clGetSamplerInfo, sampler, CL_SAMPLER_ADDRESSING_MODE),
                     cases[c].addressing);
        set_arg(kernel, 1, cl_sampler, sampler);
        must(clEnqueueWriteBuffer(queue, at, CL_FALSE, 0, sizeof cases->at, cases[c].at, 0, NULL, NULL));
        launch(queue, kernel, 2, NULL);
        assert_buffer(queue, out, cases[c].expected, sizeof cases->expected);
        must(clReleaseSampler(sampler));
    }
    rig_close();
}
