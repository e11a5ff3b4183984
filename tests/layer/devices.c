/* Makes devices describe themselves as the settings say. */
#include "layer.h"

#include <CL/cl_ext.h>
#include <stdlib.h>
#include <string.h>

/* Queries that OpenCL 1.2 lacks. */
enum { FIRST_2_0_QUERY = CL_DEVICE_IMAGE_PITCH_ALIGNMENT, LAST_CORE_QUERY = 0x107f };

const vendor_names vendors[] = {
    [VENDOR_NVIDIA] = {"NVIDIA CUDA", "NVIDIA Corporation", "NVIDIA GPU (simulated)", "NVIDIA Corporation",
                       0x10de, 512},
    [VENDOR_AMD] = {"AMD Accelerated Parallel Processing", "Advanced Micro Devices, Inc.",
                    "AMD GPU (simulated)", "Advanced Micro Devices, Inc.", 0x1002, 256},
    [VENDOR_INTEL] = {"Intel(R) OpenCL Graphics", "Intel(R) Corporation", "Intel(R) GPU (simulated)",
                      "Intel(R) Corporation", 0x8086, 128},
    [VENDOR_RUSTICL] = {"rusticl", "Mesa/X.org", "AMD GPU (radeonsi, simulated)", "AMD", 0x1002, 512},
    [VENDOR_OLD_RUSTICL] = {"rusticl", "Mesa/X.org", "AMD GPU (radeonsi, simulated)", "AMD", 0x1002, 512},
    [VENDOR_CLOVER] = {"Clover", "Mesa", "AMD GPU (radeonsi, simulated)", "AMD", 0x1002, 512,
                       "OpenCL 1.1 Mesa", "OpenCL C 1.1"},
    [VENDOR_REMOTE] = {"Portable Computing Language", "The pocl project", "remote GPU (simulated)", "PoCL",
                       0x10006, 128, "OpenCL 3.0 PoCL HSTR: pocl-remote: simulated"},
};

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

cl_device_type device_type_shown(cl_device_id device) {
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

cl_int answer_text(const char *text, size_t room, void *out, size_t *size) {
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
    char *kept = layer_alloc(real_size + 128);
    size_t length = 0;
    driver->clGetDeviceInfo(device, name, real_size, real, NULL);
    if (name == CL_DEVICE_EXTENSIONS) {
        char *rest = NULL;
        for (char *word = strtok_r(real, " ", &rest); word; word = strtok_r(NULL, " ", &rest))
            if (!hidden(shown, word)) {
                length = (size_t)(stpcpy(kept + length, word) - kept);
                kept[length++] = ' ';
            }
        length = (size_t)(stpcpy(kept + length, shown->slot ? "cl_khr_pci_bus_info " : "") - kept);
        length = (size_t)(stpcpy(kept + length, shown->uuid ? "cl_khr_device_uuid " : "") - kept);
        length =
            (size_t)(stpcpy(kept + length, shown->vendor == VENDOR_AMD ? "cl_amd_copy_buffer_p2p " : "") -
                     kept);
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

static cl_int answer_as_vendor(const device_settings *shown, cl_device_info name, size_t room, void *out,
                               size_t *size) {
    const vendor_names *names = &vendors[shown->vendor];
    switch (name) {
    case CL_DEVICE_VERSION:
        return names->version ? answer_text(names->version, room, out, size) : NOT_ANSWERED;
    case CL_DEVICE_OPENCL_C_VERSION:
        return names->language ? answer_text(names->language, room, out, size) : NOT_ANSWERED;
    case CL_DEVICE_TYPE:
        return answer_ulong(CL_DEVICE_TYPE_GPU, room, out, size);
    case CL_DEVICE_NAME:
        return answer_text(names->name, room, out, size);
    case CL_DEVICE_VENDOR:
        return answer_text(names->vendor, room, out, size);
    case CL_DEVICE_VENDOR_ID:
        return answer_uint(names->id, room, out, size);
    case CL_DEVICE_HOST_UNIFIED_MEMORY:
        return answer_uint(shown->integrated, room, out, size);
    case CL_DEVICE_MEM_BASE_ADDR_ALIGN:
        return answer_uint((cl_uint)device_alignment(shown) * 8, room, out, size);
    default:
        return NOT_ANSWERED;
    }
}

static cl_int answer_identity(cl_device_id device, cl_device_info name, size_t room, void *out,
                              size_t *size) {
    const device_settings *shown = device_settings_of(device);
    cl_platform_id platform = platform_shown(device);
    const cl_uint slot[4] = {0, (cl_uint)shown->slot};
    const uint64_t uuid[2] = {shown->uuid};
    if (name == CL_DEVICE_PLATFORM)
        return answer(&platform, sizeof(cl_platform_id), room, out, size);
    if (name == CL_DEVICE_AVAILABLE && shown->unavailable)
        return answer_uint(CL_FALSE, room, out, size);
    if (name == CL_DEVICE_PCI_BUS_INFO_KHR && shown->slot)
        return answer(slot, sizeof slot, room, out, size);
    return name == CL_DEVICE_UUID_KHR && shown->uuid ? answer(uuid, sizeof uuid, room, out, size)
                                                     : NOT_ANSWERED;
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
    cl_int status = answer_identity(device, name, room, out, size);
    if (status == NOT_ANSWERED && shown->vendor != VENDOR_NATIVE)
        status = answer_as_vendor(shown, name, room, out, size);
    if (status == NOT_ANSWERED && shown->vendor == VENDOR_AMD)
        status = peers_answer(device, name, room, out, size);
    if (status == NOT_ANSWERED && shown->profile == PROFILE_1_2)
        status = answer_as_1_2(name, room, out, size);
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
    table->clGetDeviceInfo = get_device_info;
    table->clGetDeviceAndHostTimer = get_both_timers;
    table->clGetHostTimer = get_host_timer;
}
