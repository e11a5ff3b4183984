/* Makes devices and platforms describe themselves as the settings say. */
#include "layer.h"

#include <stdlib.h>
#include <string.h>

/* Queries that OpenCL 1.2 lacks. */
enum { FIRST_2_0_QUERY = CL_DEVICE_IMAGE_PITCH_ALIGNMENT, LAST_CORE_QUERY = 0x107f };

static const struct {
    const char *platform, *platform_vendor, *name, *vendor;
    cl_uint id;
    size_t alignment;
} vendors[] = {
    [VENDOR_NVIDIA] = {"NVIDIA CUDA", "NVIDIA Corporation", "NVIDIA GPU (simulated)", "NVIDIA Corporation",
                       0x10de, 512},
    [VENDOR_AMD] = {"AMD Accelerated Parallel Processing", "Advanced Micro Devices, Inc.",
                    "AMD GPU (simulated)", "Advanced Micro Devices, Inc.", 0x1002, 256},
    [VENDOR_INTEL] = {"Intel(R) OpenCL Graphics", "Intel(R) Corporation", "Intel(R) GPU (simulated)",
                      "Intel(R) Corporation", 0x8086, 128},
};

static struct {
    cl_platform_id platform;
    cl_device_id device;
} known[MAX_DEVICES];
static unsigned known_count;
static pthread_once_t discovery = PTHREAD_ONCE_INIT;

static void discover(void) {
    cl_platform_id platforms[MAX_DEVICES];
    cl_uint platform_count = 0;
    driver->clGetPlatformIDs(MAX_DEVICES, platforms, &platform_count);
    for (cl_uint p = 0; p < platform_count && p < MAX_DEVICES; p++) {
        cl_device_id devices[MAX_DEVICES];
        cl_uint count = 0;
        driver->clGetDeviceIDs(platforms[p], CL_DEVICE_TYPE_ALL, MAX_DEVICES, devices, &count);
        if (known_count + count > MAX_DEVICES)
            fatal("there are more than %d devices", MAX_DEVICES);
        for (cl_uint d = 0; d < count; d++, known_count++) {
            known[known_count].platform = platforms[p];
            known[known_count].device = devices[d];
        }
    }
}

/* A sub-device counts as its parent. */
unsigned device_index(cl_device_id device) {
    pthread_once(&discovery, discover);
    while (device) {
        for (unsigned i = 0; i < known_count; i++)
            if (known[i].device == device)
                return i;
        cl_device_id parent = NULL;
        driver->clGetDeviceInfo(device, CL_DEVICE_PARENT_DEVICE, sizeof(cl_device_id), &parent, NULL);
        device = parent;
    }
    return 0;
}

const device_settings *device_settings_of(cl_device_id device) {
    return &settings.devices[device_index(device)];
}

cl_device_svm_capabilities device_svm(cl_device_id device) {
    static const cl_device_svm_capabilities allowed[] = {[PROFILE_COARSE] = CL_DEVICE_SVM_COARSE_GRAIN_BUFFER,
                                                         [PROFILE_FINE] = CL_DEVICE_SVM_COARSE_GRAIN_BUFFER |
                                                                          CL_DEVICE_SVM_FINE_GRAIN_BUFFER,
                                                         [PROFILE_NATIVE] = CL_ULONG_MAX};
    cl_device_svm_capabilities real = 0;
    driver->clGetDeviceInfo(device, CL_DEVICE_SVM_CAPABILITIES, sizeof real, &real, NULL);
    return real & allowed[device_settings_of(device)->profile];
}

static cl_device_type real_type(cl_device_id device) {
    cl_device_type type = 0;
    driver->clGetDeviceInfo(device, CL_DEVICE_TYPE, sizeof type, &type, NULL);
    return type;
}

bool device_is_really_cpu(cl_device_id device) {
    return (real_type(device) & CL_DEVICE_TYPE_CPU) != 0;
}

static cl_device_type shown_type(cl_device_id device) {
    return device_settings_of(device)->vendor == VENDOR_NATIVE ? real_type(device) : CL_DEVICE_TYPE_GPU;
}

size_t device_alignment(const device_settings *device) {
    return vendors[device->vendor].alignment;
}

bool device_has(cl_device_id device, profile least, const char *call) {
    if (device_settings_of(device)->profile >= least)
        return true;
    layer_lock();
    violation(LAYER_ABSENT, "%s needs %s, which device %u lacks", call,
              least == PROFILE_NO_SVM ? "OpenCL 2.0" : "SVM", device_index(device));
    layer_unlock();
    return false;
}

static cl_int answer_text(const char *text, size_t room, void *out, size_t *size) {
    return answer(text, strlen(text) + 1, room, out, size);
}

static cl_int answer_ulong(cl_ulong value, size_t room, void *out, size_t *size) {
    return answer(&value, sizeof value, room, out, size);
}

static cl_int answer_uint(cl_uint value, size_t room, void *out, size_t *size) {
    return answer(&value, sizeof value, room, out, size);
}

static bool hidden(const device_settings *shown, const char *name) {
    return (shown->no_int64_atomics && strstr(name, "cl_khr_int64_")) ||
           (shown->no_fp64 && strstr(name, "_fp64"));
}

/* Answers with the driver's list of extensions or features, less those that are hidden. */
static cl_int answer_list(cl_device_id device, cl_device_info name, size_t room, void *out, size_t *size) {
    size_t real_size = 0;
    cl_int status = driver->clGetDeviceInfo(device, name, 0, NULL, &real_size);
    if (status != CL_SUCCESS)
        return status;
    const device_settings *shown = device_settings_of(device);
    void *real = layer_alloc(real_size + 1);
    char *kept = layer_alloc(real_size + 2);
    size_t length = 0;
    driver->clGetDeviceInfo(device, name, real_size, real, NULL);
    if (name == CL_DEVICE_EXTENSIONS) {
        char *rest = NULL;
        for (char *word = strtok_r(real, " ", &rest); word; word = strtok_r(NULL, " ", &rest))
            if (!hidden(shown, word)) {
                length = (size_t)(stpcpy(kept + length, word) - kept);
                kept[length++] = ' ';
            }
        length++;
    } else {
        const cl_name_version *entries = real;
        for (size_t i = 0; i < real_size / sizeof *entries; i++)
            if (!hidden(shown, entries[i].name)) {
                memcpy(kept + length, &entries[i], sizeof *entries);
                length += sizeof *entries;
            }
    }
    status = answer(kept, length, room, out, size);
    free(real);
    free(kept);
    return status;
}

enum { NOT_ANSWERED = 1 };

static cl_int answer_as_vendor(const device_settings *shown, cl_device_info name, size_t room, void *out,
                               size_t *size) {
    switch (name) {
    case CL_DEVICE_TYPE:
        return answer_ulong(CL_DEVICE_TYPE_GPU, room, out, size);
    case CL_DEVICE_NAME:
        return answer_text(vendors[shown->vendor].name, room, out, size);
    case CL_DEVICE_VENDOR:
        return answer_text(vendors[shown->vendor].vendor, room, out, size);
    case CL_DEVICE_VENDOR_ID:
        return answer_uint(vendors[shown->vendor].id, room, out, size);
    case CL_DEVICE_HOST_UNIFIED_MEMORY:
        return answer_uint(shown->integrated, room, out, size);
    case CL_DEVICE_MEM_BASE_ADDR_ALIGN:
        return answer_uint((cl_uint)device_alignment(shown) * 8, room, out, size);
    default:
        return NOT_ANSWERED;
    }
}

static cl_int answer_as_1_2(cl_device_info name, size_t room, void *out, size_t *size) {
    if (name == CL_DEVICE_VERSION)
        return answer_text("OpenCL 1.2 simulated", room, out, size);
    if (name == CL_DEVICE_OPENCL_C_VERSION)
        return answer_text("OpenCL C 1.2 simulated", room, out, size);
    return name >= FIRST_2_0_QUERY && name <= LAST_CORE_QUERY ? CL_INVALID_VALUE : NOT_ANSWERED;
}

static cl_int CL_API_CALL get_device_info(cl_device_id device, cl_device_info name, size_t room, void *out,
                                          size_t *size) {
    if (fault_call("clGetDeviceInfo"))
        return CL_OUT_OF_HOST_MEMORY;
    const device_settings *shown = device_settings_of(device);
    cl_int status = NOT_ANSWERED;
    if (shown->profile == PROFILE_1_2)
        status = answer_as_1_2(name, room, out, size);
    if (status == NOT_ANSWERED && shown->vendor != VENDOR_NATIVE)
        status = answer_as_vendor(shown, name, room, out, size);
    if (status != NOT_ANSWERED)
        return status;
    if (name == CL_DEVICE_SVM_CAPABILITIES && shown->profile != PROFILE_NATIVE)
        return answer_ulong(device_svm(device), room, out, size);
    if (name == CL_DRIVER_VERSION && *settings.driver_version)
        return answer_text(settings.driver_version, room, out, size);
    if (name == CL_DEVICE_GLOBAL_MEM_SIZE && shown->memory)
        return answer_ulong(shown->memory, room, out, size);
    if (name == CL_DEVICE_MAX_MEM_ALLOC_SIZE && shown->max_alloc)
        return answer_ulong(shown->max_alloc, room, out, size);
    if (name == CL_DEVICE_DOUBLE_FP_CONFIG && shown->no_fp64)
        return answer_ulong(0, room, out, size);
    if (name == CL_DEVICE_EXTENSIONS || name == CL_DEVICE_EXTENSIONS_WITH_VERSION ||
        name == CL_DEVICE_OPENCL_C_FEATURES)
        return answer_list(device, name, room, out, size);
    return driver->clGetDeviceInfo(device, name, room, out, size);
}

/* A platform takes its first device's vendor, and is 1.2 if all its devices are. */
static cl_int CL_API_CALL get_platform_info(cl_platform_id platform, cl_platform_info name, size_t room,
                                            void *out, size_t *size) {
    if (fault_call("clGetPlatformInfo"))
        return CL_OUT_OF_HOST_MEMORY;
    pthread_once(&discovery, discover);
    const device_settings *first = NULL;
    bool old = true;
    for (unsigned i = 0; i < known_count; i++)
        if (known[i].platform == platform) {
            first = first ? first : &settings.devices[i];
            old = old && settings.devices[i].profile == PROFILE_1_2;
        }
    if (first && old && name == CL_PLATFORM_VERSION)
        return answer_text("OpenCL 1.2 simulated", room, out, size);
    if (first && old && name >= CL_PLATFORM_HOST_TIMER_RESOLUTION &&
        name <= CL_PLATFORM_EXTENSIONS_WITH_VERSION)
        return CL_INVALID_VALUE;
    if (first && first->vendor != VENDOR_NATIVE && name == CL_PLATFORM_NAME)
        return answer_text(vendors[first->vendor].platform, room, out, size);
    if (first && first->vendor != VENDOR_NATIVE && name == CL_PLATFORM_VENDOR)
        return answer_text(vendors[first->vendor].platform_vendor, room, out, size);
    return driver->clGetPlatformInfo(platform, name, room, out, size);
}

static cl_int CL_API_CALL get_device_ids(cl_platform_id platform, cl_device_type type, cl_uint room,
                                         cl_device_id *devices, cl_uint *count) {
    if (fault_call("clGetDeviceIDs"))
        return CL_OUT_OF_HOST_MEMORY;
    if (!platform || type == CL_DEVICE_TYPE_ALL || type == CL_DEVICE_TYPE_DEFAULT)
        return driver->clGetDeviceIDs(platform, type, room, devices, count);
    pthread_once(&discovery, discover);
    cl_uint found = 0;
    for (unsigned i = 0; i < known_count; i++)
        if (known[i].platform == platform && (shown_type(known[i].device) & type)) {
            if (devices && found < room)
                devices[found] = known[i].device;
            found++;
        }
    if (count)
        *count = found;
    return found ? CL_SUCCESS : CL_DEVICE_NOT_FOUND;
}

static cl_int CL_API_CALL get_both_timers(cl_device_id device, cl_ulong *on_device, cl_ulong *on_host) {
    if (!device_has(device, PROFILE_NO_SVM, "clGetDeviceAndHostTimer"))
        return CL_INVALID_OPERATION;
    return driver->clGetDeviceAndHostTimer(device, on_device, on_host);
}

static cl_int CL_API_CALL get_host_timer(cl_device_id device, cl_ulong *on_host) {
    if (!device_has(device, PROFILE_NO_SVM, "clGetHostTimer"))
        return CL_INVALID_OPERATION;
    return driver->clGetHostTimer(device, on_host);
}

void devices_install(cl_icd_dispatch *table) {
    table->clGetPlatformInfo = get_platform_info;
    table->clGetDeviceIDs = get_device_ids;
    table->clGetDeviceInfo = get_device_info;
    table->clGetDeviceAndHostTimer = get_both_timers;
    table->clGetHostTimer = get_host_timer;
}
