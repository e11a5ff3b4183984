/* A device claims what all its members can do. */
#include "platform.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef enum combination { FIXED, FIRST, LEAST, MOST, COMMON } combination;

typedef struct number {
    cl_device_info name;
    unsigned size;
    combination how;
    uint64_t otherwise; /* the answer if it is fixed, and that of a member that is too old for the query */
} number;

#define INT(name, how, otherwise) \
    { CL_DEVICE_##name, sizeof(cl_uint), how, otherwise }
#define LONG(name, how, otherwise) \
    { CL_DEVICE_##name, sizeof(cl_ulong), how, otherwise }
#define SIZE(name, how, otherwise) \
    { CL_DEVICE_##name, sizeof(size_t), how, otherwise }
#define WIDTHS(type) INT(PREFERRED_VECTOR_WIDTH_##type, LEAST, 0), INT(NATIVE_VECTOR_WIDTH_##type, LEAST, 0)

enum {
    QUEUES = CL_QUEUE_PROFILING_ENABLE | CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE,
    OLD_ATOMICS = CL_DEVICE_ATOMIC_ORDER_RELAXED | CL_DEVICE_ATOMIC_SCOPE_WORK_GROUP
};

// clang-format off
static const number numbers[] = {
    LONG(TYPE, FIRST, 0), INT(VENDOR_ID, FIRST, 0), INT(ADDRESS_BITS, LEAST, 0), INT(ENDIAN_LITTLE, COMMON, 0),
    INT(AVAILABLE, COMMON, 0), INT(COMPILER_AVAILABLE, COMMON, 0), INT(LINKER_AVAILABLE, COMMON, 0),
    INT(ERROR_CORRECTION_SUPPORT, COMMON, 0), INT(NUMERIC_VERSION, FIXED, CL_MAKE_VERSION(3, 0, 0)),
    INT(REFERENCE_COUNT, FIXED, 1), INT(PREFERRED_INTEROP_USER_SYNC, FIXED, 1),

    /* A kernel whose groups wait for each other has one for each unit, and runs on one member. */
    INT(MAX_COMPUTE_UNITS, LEAST, 0), INT(MAX_CLOCK_FREQUENCY, LEAST, 0), INT(MAX_WORK_ITEM_DIMENSIONS, FIXED, 3),
    SIZE(MAX_WORK_GROUP_SIZE, LEAST, 0), SIZE(PREFERRED_WORK_GROUP_SIZE_MULTIPLE, MOST, 1),
    SIZE(MAX_PARAMETER_SIZE, LEAST, 0), SIZE(PRINTF_BUFFER_SIZE, LEAST, 0),
    LONG(EXECUTION_CAPABILITIES, FIXED, CL_EXEC_KERNEL), LONG(QUEUE_ON_HOST_PROPERTIES, FIXED, QUEUES),
    SIZE(PROFILING_TIMER_RESOLUTION, MOST, 0),

    WIDTHS(CHAR), WIDTHS(SHORT), WIDTHS(INT), WIDTHS(LONG), WIDTHS(HALF), WIDTHS(FLOAT), WIDTHS(DOUBLE),
    LONG(HALF_FP_CONFIG, COMMON, 0), LONG(SINGLE_FP_CONFIG, COMMON, 0), LONG(DOUBLE_FP_CONFIG, COMMON, 0),
    INT(GENERIC_ADDRESS_SPACE_SUPPORT, COMMON, 0), INT(WORK_GROUP_COLLECTIVE_FUNCTIONS_SUPPORT, COMMON, 0),
    LONG(ATOMIC_MEMORY_CAPABILITIES, COMMON, OLD_ATOMICS),
    LONG(ATOMIC_FENCE_CAPABILITIES, COMMON, OLD_ATOMICS | CL_DEVICE_ATOMIC_ORDER_ACQ_REL),
    INT(PREFERRED_PLATFORM_ATOMIC_ALIGNMENT, MOST, 0), INT(PREFERRED_GLOBAL_ATOMIC_ALIGNMENT, MOST, 0),
    INT(PREFERRED_LOCAL_ATOMIC_ALIGNMENT, MOST, 0),

    LONG(GLOBAL_MEM_SIZE, FIXED, 0), LONG(MAX_MEM_ALLOC_SIZE, FIXED, 0), LONG(SVM_CAPABILITIES, FIXED, 0),
    INT(HOST_UNIFIED_MEMORY, FIXED, 0), INT(MEM_BASE_ADDR_ALIGN, MOST, 0), INT(MIN_DATA_TYPE_ALIGN_SIZE, MOST, 0),
    INT(GLOBAL_MEM_CACHE_TYPE, LEAST, 0), INT(GLOBAL_MEM_CACHELINE_SIZE, MOST, 0),
    LONG(GLOBAL_MEM_CACHE_SIZE, LEAST, 0), LONG(MAX_CONSTANT_BUFFER_SIZE, LEAST, 0),
    INT(MAX_CONSTANT_ARGS, LEAST, 0), INT(LOCAL_MEM_TYPE, MOST, 0), LONG(LOCAL_MEM_SIZE, LEAST, 0),

    INT(IMAGE_SUPPORT, COMMON, 0), INT(MAX_SAMPLERS, LEAST, 0), INT(MAX_READ_IMAGE_ARGS, LEAST, 0),
    INT(MAX_WRITE_IMAGE_ARGS, LEAST, 0), INT(MAX_READ_WRITE_IMAGE_ARGS, LEAST, 0),
    SIZE(IMAGE2D_MAX_WIDTH, LEAST, 0), SIZE(IMAGE2D_MAX_HEIGHT, LEAST, 0), SIZE(IMAGE3D_MAX_WIDTH, LEAST, 0),
    SIZE(IMAGE3D_MAX_HEIGHT, LEAST, 0), SIZE(IMAGE3D_MAX_DEPTH, LEAST, 0), SIZE(IMAGE_MAX_BUFFER_SIZE, LEAST, 0),
    SIZE(IMAGE_MAX_ARRAY_SIZE, LEAST, 0),

    /* What the platform leaves out. */
    INT(IMAGE_PITCH_ALIGNMENT, FIXED, 0), INT(IMAGE_BASE_ADDRESS_ALIGNMENT, FIXED, 0),
    SIZE(PARENT_DEVICE, FIXED, 0), INT(PARTITION_MAX_SUB_DEVICES, FIXED, 0), SIZE(PARTITION_PROPERTIES, FIXED, 0),
    LONG(PARTITION_AFFINITY_DOMAIN, FIXED, 0), SIZE(PARTITION_TYPE, FIXED, 0),
    SIZE(MAX_GLOBAL_VARIABLE_SIZE, FIXED, 0), SIZE(GLOBAL_VARIABLE_PREFERRED_TOTAL_SIZE, FIXED, 0),
    LONG(DEVICE_ENQUEUE_CAPABILITIES, FIXED, 0), LONG(QUEUE_ON_DEVICE_PROPERTIES, FIXED, 0),
    INT(QUEUE_ON_DEVICE_PREFERRED_SIZE, FIXED, 0), INT(QUEUE_ON_DEVICE_MAX_SIZE, FIXED, 0),
    INT(MAX_ON_DEVICE_QUEUES, FIXED, 0), INT(MAX_ON_DEVICE_EVENTS, FIXED, 0),
    INT(PIPE_SUPPORT, FIXED, 0), INT(MAX_PIPE_ARGS, FIXED, 0), INT(PIPE_MAX_ACTIVE_RESERVATIONS, FIXED, 0),
    INT(PIPE_MAX_PACKET_SIZE, FIXED, 0), INT(MAX_NUM_SUB_GROUPS, FIXED, 0),
    INT(SUB_GROUP_INDEPENDENT_FORWARD_PROGRESS, FIXED, 0), INT(NON_UNIFORM_WORK_GROUP_SUPPORT, FIXED, 0),
};
// clang-format on

static uint64_t ask(unsigned member, const number *which) {
    cl_uint small;
    cl_ulong large;
    const bool is_small = which->size == sizeof small;
    if (clGetDeviceInfo(icd_members.each[member].id, which->name, which->size,
                        is_small ? (void *)&small : &large, NULL) != CL_SUCCESS)
        return which->otherwise;
    return is_small ? small : large;
}

static uint64_t combine(cl_device_id device, const number *which) {
    if (which->how == FIXED)
        return which->otherwise;
    uint64_t all = ask(device->first, which);
    for (unsigned m = device->first + 1; m < device->first + device->count && which->how != FIRST; m++) {
        const uint64_t next = ask(m, which);
        if (which->how == COMMON)
            all &= next;
        else if ((next < all) == (which->how == LEAST))
            all = next;
    }
    return all;
}

static uint64_t memory_of(cl_device_id device) {
    uint64_t sum = 0;
    for (unsigned m = device->first; m < device->first + device->count; m++)
        sum += icd_members.each[m].budget;
    return sum;
}

/* Programs ask for a GPU, so a device with one among its members is one. */
static cl_device_type type_of(cl_device_id device, const number *which) {
    cl_device_type any = 0;
    for (unsigned m = device->first; m < device->first + device->count; m++)
        any |= ask(m, which);
    if (any & CL_DEVICE_TYPE_GPU)
        return CL_DEVICE_TYPE_GPU;
    return any & CL_DEVICE_TYPE_ACCELERATOR ? CL_DEVICE_TYPE_ACCELERATOR : CL_DEVICE_TYPE_CPU;
}

static uint64_t value_of(cl_device_id device, const number *which) {
    const uint64_t largest =
        device->count > 1 ? UINT64_MAX : icd_members.each[device->first].largest_allocation;
    switch (which->name) {
    case CL_DEVICE_TYPE:
        return type_of(device, which);
    case CL_DEVICE_GLOBAL_MEM_SIZE:
        return memory_of(device);
    case CL_DEVICE_MAX_MEM_ALLOC_SIZE:
        return icd_min(memory_of(device), largest);
    case CL_DEVICE_SVM_CAPABILITIES:
        return CL_DEVICE_SVM_COARSE_GRAIN_BUFFER |
               (icd_members.svm >= SVMX_SVM_FINE ? CL_DEVICE_SVM_FINE_GRAIN_BUFFER : 0) |
               (icd_members.svm == SVMX_SVM_ATOMICS ? CL_DEVICE_SVM_ATOMICS : 0);
    case CL_DEVICE_ATOMIC_MEMORY_CAPABILITIES:
    case CL_DEVICE_ATOMIC_FENCE_CAPABILITIES:
        return combine(device, which) &
               ~(uint64_t)(icd_members.svm == SVMX_SVM_ATOMICS ? 0 : CL_DEVICE_ATOMIC_SCOPE_ALL_DEVICES);
    default:
        return combine(device, which);
    }
}

static const number *find_number(cl_device_info name) {
    for (const number *each = numbers; each < numbers + ICD_COUNT(numbers); each++)
        if (each->name == name)
            return each;
    return NULL;
}

uint64_t icd_device_number(cl_device_id device, cl_device_info name) {
    const number *which = find_number(name);
    return which ? value_of(device, which) : 0;
}

void icd_device_items(cl_device_id device, size_t items[3]) {
    items[0] = items[1] = items[2] = SIZE_MAX;
    for (unsigned m = device->first; m < device->first + device->count; m++) {
        size_t own[8] = {1, 1, 1};
        (void)clGetDeviceInfo(icd_members.each[m].id, CL_DEVICE_MAX_WORK_ITEM_SIZES, sizeof own, own, NULL);
        for (unsigned i = 0; i < 3; i++)
            items[i] = icd_min(items[i], own[i]);
    }
}

void *icd_member_answer(unsigned member, cl_device_info name, size_t *size) {
    cl_device_id id = icd_members.each[member].id;
    char *bytes = clGetDeviceInfo(id, name, 0, NULL, size) == CL_SUCCESS ? calloc(*size + 1, 1) : NULL;
    if (bytes && (*size == 0 || clGetDeviceInfo(id, name, *size, bytes, NULL) == CL_SUCCESS))
        return bytes;
    free(bytes);
    *size = 0;
    return NULL;
}

/* Libraries tune by the vendor's name, which is safe only if every member is that vendor's. */
static cl_int give_if_common(cl_device_id device, cl_device_info name, const char *otherwise,
                             icd_answer out) {
    size_t size;
    size_t other_size;
    char *first = icd_member_answer(device->first, name, &size);
    bool common = first;
    for (unsigned m = device->first + 1; m < device->first + device->count && common; m++) {
        char *other = icd_member_answer(m, name, &other_size);
        common = other && size == other_size && memcmp(first, other, size) == 0;
        free(other);
    }
    const cl_int code = common ? icd_give(out, first, size) : icd_give_text(out, otherwise);
    free(first);
    return code;
}

static cl_int give_name(cl_device_id device, icd_answer out) {
    const icd_member *first = &icd_members.each[device->first];
    char name[sizeof first->name + 32];
    bool alike = true;
    for (const icd_member *member = first; member < first + device->count; member++)
        alike &= strcmp(member->name, first->name) == 0;
    if (device->count == 1)
        return icd_give_text(out, first->name);
    if (alike)
        snprintf(name, sizeof name, "%u x %s", device->count, first->name);
    else
        snprintf(name, sizeof name, "%s and %u more", first->name, device->count - 1);
    return icd_give_text(out, name);
}

/* Those of cl_nv_device_attribute_query and cl_amd_device_attribute_query. */
static bool is_vendors(cl_device_info name) {
    return name >= 0x4000 && name < 0x4050;
}

cl_int icd_clGetDeviceInfo(cl_device_id device, cl_device_info name, size_t room, void *value, size_t *size) {
    const icd_answer out = {room, value, size};
    const number *which = find_number(name);
    size_t items[3];
    ICD_NEED(icd_is_device(device), CL_INVALID_DEVICE);
    if (which && which->size == sizeof(cl_uint))
        return ICD_GIVE(out, cl_uint, (cl_uint)value_of(device, which));
    if (which)
        return ICD_GIVE(out, cl_ulong, value_of(device, which));
    if (is_vendors(name))
        return clGetDeviceInfo(icd_members.each[device->first].id, name, room, value, size);
    switch (name) {
    case CL_DEVICE_PLATFORM:
        return ICD_GIVE(out, cl_platform_id, &icd_platform);
    case CL_DEVICE_NAME:
        return give_name(device, out);
    case CL_DEVICE_VENDOR:
        return give_if_common(device, name, "svmx", out);
    case CL_DEVICE_PROFILE:
        return give_if_common(device, name, "EMBEDDED_PROFILE", out);
    case CL_DEVICE_VERSION:
        return icd_give_text(out, ICD_VERSION);
    case CL_DRIVER_VERSION:
        return icd_give_text(out, svmx_version());
    /* The specification's form for a device that has passed none. */
    case CL_DEVICE_LATEST_CONFORMANCE_VERSION_PASSED:
        return icd_give_text(out, "v0000-01-01-00");
    case CL_DEVICE_BUILT_IN_KERNELS:
    case CL_DEVICE_IL_VERSION:
        return icd_give_text(out, "");
    case CL_DEVICE_BUILT_IN_KERNELS_WITH_VERSION:
    case CL_DEVICE_ILS_WITH_VERSION:
        return icd_give(out, NULL, 0);
    case CL_DEVICE_MAX_WORK_ITEM_SIZES:
        icd_device_items(device, items);
        return icd_give(out, items, sizeof items);
    default:
        return icd_device_language(device, name, out);
    }
}
