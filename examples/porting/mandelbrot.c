/* Draws the Mandelbrot set, and counts the pixels of each shade. The host checks both. */
#include <CL/cl.h>
#include <err.h>
#include <stdint.h>
#include <stdio.h>

enum { WIDTH = 96, HEIGHT = 64, SHADES = 32 };

static const char *source =
    "kernel void draw(global uint *image, global uint *counts, uint shades) {\n"
    "    const int column = get_global_id(0), row = get_global_id(1), width = get_global_size(0);\n"
    "    const int cx = column * 3072 / width - 2048, cy = row * 2048 / (int)get_global_size(1) - 1024;\n"
    "    uint shade = 0;\n"
    "    for (int x = 0, y = 0; shade < shades - 1 && x * x + y * y < 1 << 22; shade++) {\n"
    "        const int next = (x * x - y * y) / 1024 + cx;\n"
    "        y = x * y / 512 + cy, x = next;\n"
    "    }\n"
    "    image[row * width + column] = shade;\n"
    "    atomic_inc(&counts[shade]);\n"
    "}\n";

static uint32_t image[HEIGHT][WIDTH], counts[SHADES];

static void check(cl_int error) {
    if (error != CL_SUCCESS)
        errx(1, "OpenCL error %d", error);
}

static void draw(void) {
    cl_platform_id platform;
    cl_device_id device;
    cl_int error;
    check(clGetPlatformIDs(1, &platform, NULL));
    check(clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, NULL));
    cl_context context = clCreateContext(NULL, 1, &device, NULL, NULL, &error);
    check(error);
    cl_command_queue queue = clCreateCommandQueue(context, device, 0, &error);
    check(error);

    /* The kernel */
    cl_program program = clCreateProgramWithSource(context, 1, &source, NULL, &error);
    check(error);
    check(clBuildProgram(program, 1, &device, NULL, NULL, NULL));
    cl_kernel kernel = clCreateKernel(program, "draw", &error);
    check(error);

    /* Its memory */
    cl_mem image_mem = clCreateBuffer(context, CL_MEM_WRITE_ONLY, sizeof image, NULL, &error);
    check(error);
    cl_mem counts_mem = clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, sizeof counts, counts, &error);
    check(error);

    /* The launch */
    const uint32_t shades = SHADES;
    const size_t global[] = {WIDTH, HEIGHT};
    check(clSetKernelArg(kernel, 0, sizeof(cl_mem), &image_mem));
    check(clSetKernelArg(kernel, 1, sizeof(cl_mem), &counts_mem));
    check(clSetKernelArg(kernel, 2, sizeof shades, &shades));
    check(clEnqueueNDRangeKernel(queue, kernel, 2, NULL, global, NULL, 0, NULL, NULL));

    /* The results */
    check(clEnqueueReadBuffer(queue, image_mem, CL_TRUE, 0, sizeof image, image, 0, NULL, NULL));
    check(clEnqueueReadBuffer(queue, counts_mem, CL_TRUE, 0, sizeof counts, counts, 0, NULL, NULL));

    clReleaseMemObject(counts_mem);
    clReleaseMemObject(image_mem);
    clReleaseKernel(kernel);
    clReleaseProgram(program);
    clReleaseCommandQueue(queue);
    clReleaseContext(context);
}

static uint32_t shade_at(int column, int row) {
    const int cx = column * 3072 / WIDTH - 2048, cy = row * 2048 / HEIGHT - 1024;
    uint32_t shade = 0;
    for (int x = 0, y = 0; shade < SHADES - 1 && x * x + y * y < 1 << 22; shade++) {
        const int next = (x * x - y * y) / 1024 + cx;
        y = x * y / 512 + cy, x = next;
    }
    return shade;
}

int main(void) {
    draw();
    size_t wrong = 0;
    for (int row = 0; row < HEIGHT; row++) {
        for (int column = 0; column < WIDTH; column++) {
            const uint32_t shade = shade_at(column, row);
            wrong += image[row][column] != shade;
            counts[shade]--;
            if (row % 2 == 0)
                printf("%c%s", " .:-=+*#"[image[row][column] / 4 % 8], column == WIDTH - 1 ? "\n" : "");
        }
    }
    for (size_t shade = 0; shade < SHADES; shade++)
        wrong += counts[shade] != 0;
    fprintf(stderr, "wrong results: %zu\n", wrong);
    return wrong != 0;
}
