/* HPC Challenge's RandomAccess in plain OpenCL: every device updates one table at once. OpenCL leaves the
 * result undefined, and separate cards lose each other's updates. Under svmx-run, none is lost: cc -O2
 * opencl_update.c -lOpenCL -o opencl_update && svmx-run --each ./opencl_update
 */
#define CL_USE_DEPRECATED_OPENCL_1_2_APIS
#include <CL/cl.h>
#include <err.h>
#include <stdio.h>
#include <stdlib.h>

enum { MOST_DEVICES = 32, ROUNDS = 4 };

static const char *source = "kernel void update(global uint *table, uint mask, uint first) {\n"
                            "    const uint x = (first + (uint)get_global_id(0)) * 2654435761u;\n"
                            "    atomic_xor(&table[(x ^ x >> 15) & mask], x);\n"
                            "}\n";

static void check(cl_int error) {
    if (error != CL_SUCCESS)
        errx(1, "OpenCL error %d", error);
}

int main(int argc, char **argv) {
    char *end = NULL;
    const long bits = argc > 1 ? strtol(argv[1], &end, 10) : 22;
    if (argc > 2 || (end && *end) || bits < 1 || bits > 28)
        errx(2, "give N, from 1 to 28, for a table of 2^N words");
    const size_t words = (size_t)1 << bits, size = words * sizeof(cl_uint);
    const cl_uint mask = words - 1;
    cl_uint *host = calloc(words, sizeof *host);
    if (!host)
        errx(1, "out of host memory");

    cl_platform_id platform;
    cl_device_id devices[MOST_DEVICES];
    cl_command_queue queues[MOST_DEVICES] = {0};
    cl_uint count;
    cl_int error;
    check(clGetPlatformIDs(1, &platform, NULL));
    check(clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, MOST_DEVICES, devices, &count));
    count = count < MOST_DEVICES ? count : MOST_DEVICES;
    cl_context context = clCreateContext(NULL, count, devices, NULL, NULL, &error);
    check(error);
    cl_program program = clCreateProgramWithSource(context, 1, &source, NULL, &error);
    check(error);
    check(clBuildProgram(program, 0, NULL, NULL, NULL, NULL));
    cl_kernel kernel = clCreateKernel(program, "update", &error);
    check(error);
    cl_mem table = clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, size, host, &error);
    check(error);
    check(clSetKernelArg(kernel, 0, sizeof table, &table));
    check(clSetKernelArg(kernel, 1, sizeof mask, &mask));

    /* No event orders one queue's launches against another's. */
    cl_uint first = 0;
    for (cl_uint d = 0; d < count; d++) {
        queues[d] = clCreateCommandQueue(context, devices[d], 0, &error);
        check(error);
    }
    for (cl_uint n = 0; n < ROUNDS * count; n++, first += words) {
        check(clSetKernelArg(kernel, 2, sizeof first, &first));
        check(clEnqueueNDRangeKernel(queues[n % count], kernel, 1, NULL, &words, NULL, 0, NULL, NULL));
        check(clFlush(queues[n % count]));
    }
    for (cl_uint d = 0; d < count; d++)
        check(clFinish(queues[d]));
    check(clEnqueueReadBuffer(queues[0], table, CL_TRUE, 0, size, host, 0, NULL, NULL));

    /* Xor undoes itself, so the same updates again must leave zeros. */
    const size_t updates = ROUNDS * count * words;
    size_t wrong = 0;
    for (size_t i = 0; i < updates; i++) {
        const cl_uint x = (cl_uint)i * 2654435761u;
        host[(x ^ x >> 15) & mask] ^= x;
    }
    for (size_t i = 0; i < words; i++)
        wrong += host[i] != 0;
    printf("%zu updates on %u devices, %zu words wrong\n", updates, count, wrong);

    for (cl_uint d = 0; d < count; d++)
        clReleaseCommandQueue(queues[d]);
    clReleaseMemObject(table);
    clReleaseKernel(kernel);
    clReleaseProgram(program);
    clReleaseContext(context);
    free(host);
    return wrong != 0;
}
