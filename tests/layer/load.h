/* Loads the layer into a test's own process. Compile with the build's `layer_args`. */
#ifndef SVMX_LAYER_LOAD_H
#define SVMX_LAYER_LOAD_H

#include "control.h"

#include <CL/cl_ext.h>
#include <criterion/criterion.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* Only the old lookup, with no platform, reaches the loader's own extensions. */
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wdeprecated-declarations"
static inline int loader_is_ocl_icd(void) {
    return clGetExtensionFunctionAddress("clGetICDLoaderInfoOCLICD") != NULL;
}
#pragma GCC diagnostic pop

/* Call it before any OpenCL call. `settings` is a list such as "PROFILE=coarse MEMORY=1M,4M", which replaces
 * the set-up's. Skips the test unless the driver is PoCL with two devices, which every disguise can start
 * from. */
static inline const layer_control *layer_load(const char *settings) {
    static const char prefix[] = "SVMX_LAYER_";
    char name[128];
    for (char **entry = environ; *entry;) {
        snprintf(name, sizeof name, "%.*s", (int)strcspn(*entry, "="), *entry);
        if (strncmp(name, prefix, strlen(prefix)) == 0 && strcmp(name, "SVMX_LAYER_LOG") != 0) {
            unsetenv(name);
            entry = environ;
        } else {
            entry++;
        }
    }
    char list[512];
    char *rest = NULL;
    snprintf(list, sizeof list, "%s", settings);
    for (char *word = strtok_r(list, " ", &rest); word; word = strtok_r(NULL, " ", &rest)) {
        snprintf(name, sizeof name, "%s%.*s", prefix, (int)strcspn(word, "="), word);
        setenv(name, word + strcspn(word, "=") + 1, 1);
    }
    setenv("OPENCL_LAYERS", LAYER_PATH, 1);
    setenv("POCL_DEVICES", "pthread pthread", 0);

    const layer_control *layer = layer_find();
    cl_platform_id platforms[32];
    cl_uint platform_count = 0, devices = 0;
    bool others = false;
    clGetPlatformIDs(32, platforms, &platform_count);
    for (cl_uint p = 0; p < platform_count && p < 32; p++) {
        char suffix[32] = "";
        cl_uint count = 0;
        clGetPlatformInfo(platforms[p], CL_PLATFORM_ICD_SUFFIX_KHR, sizeof suffix, suffix, NULL);
        clGetDeviceIDs(platforms[p], CL_DEVICE_TYPE_ALL, 0, NULL, &count);
        others |= strcmp(suffix, "POCL") != 0;
        devices += count;
    }
    if (others || devices < 2)
        cr_skip_test("needs PoCL alone, with two devices");
    /* CUDA's loader ignores layers. With ocl-icd, a missing layer is a fault. */
    if (!layer && !loader_is_ocl_icd())
        cr_skip_test("this ICD loader does not load layers");
    cr_assert_not_null(layer, "the ICD loader did not load " LAYER_PATH);
    layer->reset();
    return layer;
}

#endif
