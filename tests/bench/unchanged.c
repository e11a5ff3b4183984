/* A plain OpenCL program for `svmx-bench run`. It opens as many contexts as its argument says, one by one. */
#include <CL/cl.h>
#include <stdio.h>
#include <stdlib.h>

enum { WORDS = 4096 };

static void check(cl_int code) {
    if (code == CL_SUCCESS)
        return;
    fprintf(stderr, "OpenCL gave error %d\n", code);
    exit(1);
}

static void compute(cl_device_id device) {
    const char *source =
        "kernel void number(global uint *words) { words[get_global_id(0)] = get_global_id(0); }";
    cl_uint words[WORDS];
    cl_int code;
    cl_context context = clCreateContext(NULL, 1, &device, NULL, NULL, &code);
    check(code);
    cl_command_queue queue = clCreateCommandQueue(context, device, 0, &code);
    check(code);
    cl_mem buffer = clCreateBuffer(context, CL_MEM_READ_WRITE, sizeof words, NULL, &code);
    check(code);
    cl_program program = clCreateProgramWithSource(context, 1, &source, NULL, &code);
    check(code);
    check(clBuildProgram(program, 1, &device, "", NULL, NULL));
    cl_kernel kernel = clCreateKernel(program, "number", &code);
    check(code);
    check(clSetKernelArg(kernel, 0, sizeof(cl_mem), &buffer));
    check(clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &(size_t){WORDS}, &(size_t){16}, 0, NULL, NULL));
    check(clEnqueueReadBuffer(queue, buffer, CL_TRUE, 0, sizeof words, words, 0, NULL, NULL));
    printf("the last word is %u\n", words[WORDS - 1]);
    check(clReleaseKernel(kernel));
    check(clReleaseProgram(program));
    check(clReleaseMemObject(buffer));
    check(clReleaseCommandQueue(queue));
    check(clReleaseContext(context));
}

int main(int argc, char **argv) {
    cl_platform_id platform;
    cl_device_id device;
    check(clGetPlatformIDs(1, &platform, NULL));
    check(clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, NULL));
    for (long left = argc > 1 ? strtol(argv[1], NULL, 10) : 1; left > 0; left--)
        compute(device);
    return 0;
}
