#include "platform/hardware.h"

#include <CL/cl_ext.h>
#include <hwloc/opencl.h>
#include <stdlib.h>

static svmx_status get(cl_device_id id, cl_device_info name, void *value, size_t size) {
    return SVMX__CL(SVMX_HOST, clGetDeviceInfo, id, name, size, value, NULL);
}

#define GET(name, value) SVMX__TRY(get(hardware->id, name, &(value), sizeof(value)))

svmx_status svmx__device_text(cl_device_id id, cl_device_info name, char **text) {
    size_t size = 0;
    SVMX__TRY(SVMX__CL(SVMX_HOST, clGetDeviceInfo, id, name, 0, NULL, &size));
    *text = calloc(size + 1, 1);
    if (!*text)
        return SVMX__NO_MEMORY();
    const svmx_status status = get(id, name, *text, size);
    if (status != SVMX_OK) {
        free(*text);
        *text = NULL;
    }
    return status;
}

size_t svmx__version_of(const char *text) {
    char *end;
    const size_t major = strtoul(text + strcspn(text, "0123456789"), &end, 10);
    return 100 * major + (*end == '.' ? 10 * strtoul(end + 1, NULL, 10) : 0);
}

static svmx_status query_names(svmx__hardware *hardware) {
    char platform_version[1024];
    char language[256] = "";
    SVMX__TRY(get(hardware->id, CL_DEVICE_PLATFORM, &hardware->platform, sizeof(cl_platform_id)));
    GET(CL_DEVICE_NAME, hardware->name);
    GET(CL_DEVICE_VERSION, hardware->version);
    GET(CL_DRIVER_VERSION, hardware->driver);
    GET(CL_DEVICE_VENDOR_ID, hardware->vendor);
    GET(CL_DEVICE_TYPE, hardware->type);
    SVMX__TRY(SVMX__CL(SVMX_HOST, clGetPlatformInfo, hardware->platform, CL_PLATFORM_NAME,
                       sizeof hardware->platform_name, hardware->platform_name, NULL));
    SVMX__TRY(SVMX__CL(SVMX_HOST, clGetPlatformInfo, hardware->platform, CL_PLATFORM_VERSION,
                       sizeof platform_version, platform_version, NULL));
    const size_t version = svmx__min(svmx__version_of(hardware->version), svmx__version_of(platform_version));
    if (version >= 120)
        GET(CL_DEVICE_OPENCL_C_VERSION, language);
    hardware->major = (unsigned)(version / 100);
    /* A device with no compiler may name no language. */
    hardware->outdated =
        version < 120 || (svmx__version_of(language) > 0 && svmx__version_of(language) < 120);
    /* A simulator claims every type. */
    hardware->type = hardware->type & CL_DEVICE_TYPE_GPU   ? CL_DEVICE_TYPE_GPU
                     : hardware->type & CL_DEVICE_TYPE_CPU ? CL_DEVICE_TYPE_CPU
                                                           : CL_DEVICE_TYPE_ACCELERATOR;
    return SVMX_OK;
}

static svmx_status query_limits(svmx__hardware *hardware) {
    cl_ulong memory[4];
    cl_uint bits;
    size_t items[16] = {0};
    GET(CL_DEVICE_GLOBAL_MEM_SIZE, memory[0]);
    GET(CL_DEVICE_MAX_MEM_ALLOC_SIZE, memory[1]);
    GET(CL_DEVICE_LOCAL_MEM_SIZE, memory[2]);
    GET(CL_DEVICE_MAX_CONSTANT_BUFFER_SIZE, memory[3]);
    GET(CL_DEVICE_MAX_COMPUTE_UNITS, hardware->cores);
    GET(CL_DEVICE_MEM_BASE_ADDR_ALIGN, bits);
    GET(CL_DEVICE_MAX_WORK_ITEM_SIZES, items);
    hardware->memory = memory[0];
    hardware->largest_allocation = memory[1];
    hardware->local_memory = memory[2];
    hardware->constant_memory = memory[3];
    hardware->alignment = svmx__max(bits / 8, 1);
    memcpy(hardware->max_items, items, sizeof hardware->max_items);
    return SVMX_OK;
}

/* A driver that does not answer leaves the device without a place, which is no error. */
static void query_identity(svmx__hardware *hardware, const char *extensions) {
    unsigned *slot = hardware->slot;
    if (strstr(extensions, "cl_khr_pci_bus_info"))
        hardware->has_slot = clGetDeviceInfo(hardware->id, CL_DEVICE_PCI_BUS_INFO_KHR, sizeof hardware->slot,
                                             slot, NULL) == CL_SUCCESS;
    if (!hardware->has_slot && strstr(extensions, "_device_attribute_query"))
        hardware->has_slot =
            hwloc_opencl_get_device_pci_busid(hardware->id, &slot[0], &slot[1], &slot[2], &slot[3]) == 0;
    if (strstr(extensions, "cl_khr_device_uuid"))
        (void)clGetDeviceInfo(hardware->id, CL_DEVICE_UUID_KHR, sizeof hardware->uuid, hardware->uuid, NULL);
}

static svmx_status query_features(svmx__hardware *hardware) {
    cl_bool unified;
    cl_bool images;
    cl_bool available;
    cl_bool compiler;
    cl_device_fp_config floats;
    cl_device_svm_capabilities svm = 0;
    char *extensions;
    GET(CL_DEVICE_HOST_UNIFIED_MEMORY, unified);
    GET(CL_DEVICE_IMAGE_SUPPORT, images);
    GET(CL_DEVICE_AVAILABLE, available);
    GET(CL_DEVICE_COMPILER_AVAILABLE, compiler);
    GET(CL_DEVICE_SINGLE_FP_CONFIG, floats);
    if (hardware->major >= 2)
        GET(CL_DEVICE_SVM_CAPABILITIES, svm);
    SVMX__TRY(svmx__device_text(hardware->id, CL_DEVICE_EXTENSIONS, &extensions));
    hardware->doubles = strstr(extensions, "cl_khr_fp64");
    hardware->atomics64 = strstr(extensions, "cl_khr_int64_base_atomics");
    hardware->peer_copies = strstr(extensions, "cl_amd_copy_buffer_p2p");
    query_identity(hardware, extensions);
    free(extensions);
    hardware->host_memory = unified;
    hardware->images = images;
    hardware->available = available;
    hardware->compiler = compiler;
    hardware->denormals = floats & CL_FP_DENORM;
    hardware->svm = !(svm & CL_DEVICE_SVM_COARSE_GRAIN_BUFFER) ? SVMX_SVM_NONE
                    : !(svm & CL_DEVICE_SVM_FINE_GRAIN_BUFFER) ? SVMX_SVM_COARSE
                    : !(svm & CL_DEVICE_SVM_ATOMICS)           ? SVMX_SVM_FINE
                                                               : SVMX_SVM_ATOMICS;
    return SVMX_OK;
}

svmx_status svmx__hardware_query(cl_device_id id, svmx__hardware *hardware) {
    *hardware = (svmx__hardware){.id = id};
    SVMX__TRY(query_names(hardware));
    SVMX__TRY(query_limits(hardware));
    SVMX__TRY(query_features(hardware));
    svmx__quirks_apply(hardware);
    return SVMX_OK;
}

const char *svmx__hardware_unfit(const svmx__hardware *hardware) {
    if (hardware->outdated)
        return "svmx needs OpenCL 1.2 and OpenCL C 1.2, which its driver lacks";
    return hardware->available ? NULL : "its driver says that it is not available";
}
