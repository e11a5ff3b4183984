/* Finds the tests' devices with OpenCL alone, so that a fault in svmx cannot turn a failure into a skip. */
#include "fixture.h"

#include <CL/cl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MOST = 64 };

static struct {
    unsigned count;
    unsigned platform[MOST], device[MOST];
    cl_device_svm_capabilities svm; /* What all of them have. */
    bool oclgrind;
} found;

static cl_uint list_devices(cl_platform_id platform, cl_device_id devices[MOST]) {
    cl_uint count = 0;
    if (clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, MOST, devices, &count) != CL_SUCCESS)
        return 0;
    return count < MOST ? count : MOST;
}

static void add(const cl_platform_id *platforms, unsigned platform, unsigned device) {
    cl_device_id devices[MOST];
    assert_that(device < list_devices(platforms[platform], devices), "there is no device %u.%u", platform,
                device);
    char version[256] = "";
    cl_device_svm_capabilities svm = 0;
    clGetDeviceInfo(devices[device], CL_DEVICE_VERSION, sizeof version, version, NULL);
    if (strncmp(version, "OpenCL 1.", strlen("OpenCL 1.")) != 0)
        clGetDeviceInfo(devices[device], CL_DEVICE_SVM_CAPABILITIES, sizeof svm, &svm, NULL);
    found.oclgrind |= strstr(version, "Oclgrind") != NULL;
    found.svm = found.count ? found.svm & svm : svm;
    found.platform[found.count] = platform;
    found.device[found.count++] = device;
}

static void add_listed(const cl_platform_id *platforms, cl_uint platform_count, const char *list) {
    for (const char *at = list; *at && found.count < MOST;) {
        char *end;
        const unsigned long platform = strtoul(at, &end, 10);
        assert_that(*end == '.' && platform < platform_count, "SVMX_TEST_DEVICES=%s is wrong", list);
        add(platforms, platform, strtoul(end + 1, &end, 10));
        at = end + (*end == ',');
    }
}

static void add_first(const cl_platform_id *platforms, cl_uint platform_count, cl_device_type wanted) {
    for (unsigned platform = 0; platform < platform_count && !found.count; platform++) {
        cl_device_id devices[MOST];
        const cl_uint count = list_devices(platforms[platform], devices);
        for (unsigned device = 0; device < count; device++) {
            cl_device_type type = 0;
            clGetDeviceInfo(devices[device], CL_DEVICE_TYPE, sizeof type, &type, NULL);
            if (type & wanted)
                add(platforms, platform, device);
        }
    }
}

static void find(void) {
    if (found.count)
        return;
    /* For a test program that is run by hand. */
    setenv("POCL_DEVICES", "pthread pthread", 0);

    cl_platform_id platforms[MOST];
    cl_uint count = 0;
    clGetPlatformIDs(MOST, platforms, &count);
    count = count < MOST ? count : MOST;
    const char *list = getenv("SVMX_TEST_DEVICES");
    if (list)
        add_listed(platforms, count, list);
    add_first(platforms, count, CL_DEVICE_TYPE_GPU);
    add_first(platforms, count, CL_DEVICE_TYPE_ALL);
    assert_that(found.count, "there is no OpenCL device to test on");
}

const char *test_devices(unsigned count) {
    static char list[MOST * 8];
    find();
    assert_that(count > 0 && count <= MOST, "%u devices cannot be named", count);
    size_t length = 0;
    for (unsigned i = 0; i < count; i++)
        length += (size_t)snprintf(list + length, sizeof list - length, "%s%u.%u", i ? "," : "",
                                   found.platform[i % found.count], found.device[i % found.count]);
    return list;
}

bool test_driver_has(svmx_strategy strategy) {
    find();
    cl_device_svm_capabilities needs = 0;
    if (strategy == SVMX_STRATEGY_FINE)
        needs = CL_DEVICE_SVM_FINE_GRAIN_BUFFER | CL_DEVICE_SVM_ATOMICS;
    else if (strategy == SVMX_STRATEGY_COARSE)
        needs = CL_DEVICE_SVM_COARSE_GRAIN_BUFFER;
    return (found.svm & needs) == needs;
}

void test_skip_on_oclgrind(const char *reason) {
    find();
    if (found.oclgrind)
        cr_skip_test("%s", reason);
}
