/* A plain OpenCL program for the scripts. It prints what it sees.
 * With the path of kernels.cl, it also runs `scale` three times and `take_tickets` once, on each device.
 * With a further argument, it exits as many programs do: with nothing released, and a command queued. */
#include <CL/cl.h>
#include <err.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MOST = 32, WORDS = 1 << 16 };

static void check(cl_int status) {
    if (status != CL_SUCCESS)
        errx(1, "OpenCL error %d", status);
}

static void describe(cl_device_id device) {
    static char extensions[1 << 14];
    cl_ulong memory, largest;
    cl_device_svm_capabilities svm = 0;
    check(clGetDeviceInfo(device, CL_DEVICE_GLOBAL_MEM_SIZE, sizeof memory, &memory, NULL));
    check(clGetDeviceInfo(device, CL_DEVICE_MAX_MEM_ALLOC_SIZE, sizeof largest, &largest, NULL));
    check(clGetDeviceInfo(device, CL_DEVICE_EXTENSIONS, sizeof extensions, extensions, NULL));
    char version[256];
    check(clGetDeviceInfo(device, CL_DEVICE_VERSION, sizeof version, version, NULL));
    if (strncmp(version, "OpenCL 1.", strlen("OpenCL 1.")) != 0)
        check(clGetDeviceInfo(device, CL_DEVICE_SVM_CAPABILITIES, sizeof svm, &svm, NULL));
    printf("device: %s SVM, %lu KiB, at most %lu KiB, %s\n",
           svm & CL_DEVICE_SVM_FINE_GRAIN_BUFFER ? "fine"
           : svm                                 ? "coarse"
                                                 : "no",
           (unsigned long)(memory >> 10), (unsigned long)(largest >> 10), extensions);
}

static void run(cl_command_queue queue, cl_program program, const char *name, cl_mem first, cl_mem second) {
    cl_int status;
    const cl_uint one = 1;
    cl_kernel kernel = clCreateKernel(program, name, &status);
    check(status);
    check(clSetKernelArg(kernel, 0, sizeof first, &first));
    check(clSetKernelArg(kernel, 1, sizeof second, &second));
    check(clSetKernelArg(kernel, 2, sizeof one, &one));
    check(clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &(size_t){WORDS}, NULL, 0, NULL, NULL));
    check(clReleaseKernel(kernel));
}

static void work(cl_device_id device, const char *source, int untidy) {
    static cl_uint words[WORDS];
    cl_int status;
    cl_context context = clCreateContext(NULL, 1, &device, NULL, NULL, &status);
    check(status);
    cl_command_queue queue = clCreateCommandQueue(context, device, 0, &status);
    check(status);
    cl_program program = clCreateProgramWithSource(context, 1, &source, NULL, &status);
    check(status);
    check(clBuildProgram(program, 0, NULL, NULL, NULL, NULL));
    cl_mem next = clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, sizeof(cl_uint), &(cl_uint){0}, &status);
    check(status);
    cl_mem buffer = clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, sizeof words, words, &status);
    check(status);
    for (int i = 0; i < 3; i++)
        run(queue, program, "scale", buffer, buffer);
    run(queue, program, "take_tickets", next, buffer);
    check(clEnqueueReadBuffer(queue, buffer, CL_TRUE, 0, sizeof words, words, 0, NULL, NULL));
    printf("last word: %u\n", words[WORDS - 1]);
    if (untidy) {
        cl_event never = clCreateUserEvent(context, &status);
        check(status);
        check(clEnqueueReadBuffer(queue, buffer, CL_FALSE, 0, sizeof words, words, 1, &never, NULL));
        exit(0);
    }
    check(clReleaseMemObject(buffer));
    check(clReleaseMemObject(next));
    check(clReleaseProgram(program));
    check(clReleaseCommandQueue(queue));
    check(clReleaseContext(context));
}

int main(int argc, char **argv) {
    char *source = NULL;
    if (argc > 1) {
        size_t capacity = 0;
        FILE *file = fopen(argv[1], "r");
        if (!file || getdelim(&source, &capacity, '\0', file) <= 0)
            err(1, "%s", argv[1]);
        fclose(file);
    }
    cl_platform_id platforms[MOST];
    cl_uint platform_count;
    check(clGetPlatformIDs(MOST, platforms, &platform_count));
    for (cl_uint p = 0; p < platform_count && p < MOST; p++) {
        char name[256];
        cl_device_id devices[MOST];
        cl_uint count = 0;
        check(clGetPlatformInfo(platforms[p], CL_PLATFORM_NAME, sizeof name, name, NULL));
        printf("platform: %s\n", name);
        clGetDeviceIDs(platforms[p], CL_DEVICE_TYPE_ALL, MOST, devices, &count);
        for (cl_uint d = 0; d < count && d < MOST; d++) {
            describe(devices[d]);
            if (source)
                work(devices[d], source, argc > 2);
        }
    }
    free(source);
    return 0;
}
