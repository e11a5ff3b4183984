/* Lists the driver's devices, and shares them out among platforms as the settings say. */
#include "layer.h"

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

/* Only their addresses are used. */
static char made_up[MAX_DEVICES];

static cl_platform_id shown(unsigned index) {
    const uint64_t number = settings.devices[index].platform;
    return number ? (cl_platform_id)(void *)&made_up[number] : known[index].platform;
}

cl_platform_id platform_shown(cl_device_id device) {
    return shown(device_index(device));
}

cl_platform_id platform_real(cl_platform_id platform) {
    pthread_once(&discovery, discover);
    for (unsigned i = 0; i < known_count; i++)
        if (shown(i) == platform)
            return known[i].platform;
    return platform;
}

/* The real platforms come first, even if no device is left to them. */
static cl_int CL_API_CALL get_platform_ids(cl_uint room, cl_platform_id *platforms, cl_uint *count) {
    if (fault_call("clGetPlatformIDs"))
        return CL_OUT_OF_HOST_MEMORY;
    cl_uint found = 0;
    const cl_int status = driver->clGetPlatformIDs(room, platforms, &found);
    pthread_once(&discovery, discover);
    for (uint64_t number = 1; number < MAX_DEVICES && status == CL_SUCCESS; number++) {
        unsigned i = 0;
        while (i < known_count && settings.devices[i].platform != number)
            i++;
        if (i < known_count && platforms && found < room)
            platforms[found] = shown(i);
        found += i < known_count;
    }
    if (count)
        *count = found;
    return status;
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
        if (shown(i) == platform) {
            first = first ? first : &settings.devices[i];
            old = old && settings.devices[i].profile == PROFILE_1_2;
        }
    if (first && vendors[first->vendor].version && name == CL_PLATFORM_VERSION)
        return answer_text(vendors[first->vendor].version, room, out, size);
    if (first && old && name == CL_PLATFORM_VERSION)
        return answer_text("OpenCL 1.2 simulated", room, out, size);
    if (first && old && name >= CL_PLATFORM_HOST_TIMER_RESOLUTION &&
        name <= CL_PLATFORM_EXTENSIONS_WITH_VERSION)
        return CL_INVALID_VALUE;
    if (first && first->vendor != VENDOR_NATIVE && name == CL_PLATFORM_NAME)
        return answer_text(vendors[first->vendor].platform, room, out, size);
    if (first && first->vendor != VENDOR_NATIVE && name == CL_PLATFORM_VENDOR)
        return answer_text(vendors[first->vendor].platform_vendor, room, out, size);
    return driver->clGetPlatformInfo(platform_real(platform), name, room, out, size);
}

static cl_int CL_API_CALL get_device_ids(cl_platform_id platform, cl_device_type type, cl_uint room,
                                         cl_device_id *devices, cl_uint *count) {
    if (fault_call("clGetDeviceIDs"))
        return CL_OUT_OF_HOST_MEMORY;
    if (!platform || type == CL_DEVICE_TYPE_DEFAULT)
        return driver->clGetDeviceIDs(platform_real(platform), type, room, devices, count);
    pthread_once(&discovery, discover);
    cl_uint found = 0;
    for (unsigned i = 0; i < known_count; i++)
        if (shown(i) == platform && (device_type_shown(known[i].device) & type)) {
            if (devices && found < room)
                devices[found] = known[i].device;
            found++;
        }
    if (count)
        *count = found;
    return found ? CL_SUCCESS : CL_DEVICE_NOT_FOUND;
}

void platforms_install(cl_icd_dispatch *table) {
    table->clGetPlatformIDs = get_platform_ids;
    table->clGetPlatformInfo = get_platform_info;
    table->clGetDeviceIDs = get_device_ids;
}
