/* A device's extensions, and its versions and features of OpenCL C: those that all its members have, and that
 * need nothing more of the platform. */
#include "platform.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

// clang-format off
static const char *const extensions[] = {
    "cl_khr_icd", "cl_khr_byte_addressable_store", "cl_khr_fp16", "cl_khr_fp64", "cl_khr_3d_image_writes",
    "cl_khr_global_int32_base_atomics", "cl_khr_global_int32_extended_atomics", "cl_khr_int64_base_atomics",
    "cl_khr_local_int32_base_atomics", "cl_khr_local_int32_extended_atomics", "cl_khr_int64_extended_atomics",
    "cl_khr_extended_bit_ops", "cl_khr_expect_assume", "cl_nv_compiler_options", "cl_nv_pragma_unroll",
    "cl_nv_device_attribute_query", "cl_amd_device_attribute_query", "cl_amd_media_ops", "cl_amd_media_ops2",
};

static const char *const features[] = {
    "__opencl_c_atomic_scope_all_devices", /* first, since it takes SVM atomics */
    "__opencl_c_atomic_order_acq_rel", "__opencl_c_atomic_order_seq_cst", "__opencl_c_atomic_scope_device",
    "__opencl_c_images", "__opencl_c_3d_image_writes", "__opencl_c_read_write_images", "__opencl_c_fp64",
    "__opencl_c_int64", "__opencl_c_generic_address_space", "__opencl_c_work_group_collective_functions",
};
// clang-format on

typedef struct list {
    size_t count;
    cl_name_version each[ICD_COUNT(extensions)];
} list;

static void add(list *names, const char *name, cl_version version) {
    cl_name_version *added = &names->each[names->count++];
    added->version = version;
    snprintf(added->name, sizeof added->name, "%s", name);
}

static bool has_extension(unsigned member, const char *name) {
    size_t size;
    char *all = icd_member_answer(member, CL_DEVICE_EXTENSIONS, &size);
    char *rest = all;
    bool found = strcmp(name, "cl_khr_icd") == 0;
    while (rest && !found)
        found = strcmp(strsep(&rest, " "), name) == 0;
    free(all);
    return found;
}

/* With a `version` of 0, any will do. */
static bool lists(unsigned member, cl_device_info query, const char *name, cl_version version) {
    size_t size;
    cl_name_version *all = icd_member_answer(member, query, &size);
    bool found = false;
    for (size_t i = 0; all && i < size / sizeof *all; i++)
        found |= strcmp(all[i].name, name) == 0 && (!version || all[i].version == version);
    free(all);
    return found;
}

/* A member from before OpenCL 3.0 lists no features, but has some. */
static bool has_feature(unsigned member, const char *name) {
    cl_bool images = CL_FALSE;
    if (strcmp(name, "__opencl_c_images") == 0)
        (void)clGetDeviceInfo(icd_members.each[member].id, CL_DEVICE_IMAGE_SUPPORT, sizeof images, &images,
                              NULL);
    return images || strcmp(name, "__opencl_c_int64") == 0 ||
           (strcmp(name, "__opencl_c_fp64") == 0 && has_extension(member, "cl_khr_fp64")) ||
           (strcmp(name, "__opencl_c_3d_image_writes") == 0 &&
            has_extension(member, "cl_khr_3d_image_writes")) ||
           lists(member, CL_DEVICE_OPENCL_C_FEATURES, name, 0);
}

static bool has_language(unsigned member, const char *name) {
    return lists(member, CL_DEVICE_OPENCL_C_ALL_VERSIONS, name, CL_MAKE_VERSION(3, 0, 0));
}

static void add_if_common(list *names, cl_device_id device, bool (*has)(unsigned, const char *),
                          const char *name, cl_version version) {
    bool common = true;
    for (unsigned m = device->first; m < device->first + device->count && common; m++)
        common = has(m, name);
    if (common)
        add(names, name, version);
}

static void add_extensions(list *names, cl_device_id device) {
    for (size_t i = 0; i < ICD_COUNT(extensions); i++)
        add_if_common(names, device, has_extension, extensions[i], CL_MAKE_VERSION(1, 0, 0));
}

static bool lists_name(const list *names, const char *name) {
    bool found = false;
    for (size_t i = 0; i < names->count; i++)
        found |= strcmp(names->each[i].name, name) == 0;
    return found;
}

/* Members would otherwise compile different text, and some drivers define these without listing them. */
char *icd_device_source(cl_device_id device, const char *source) {
    static const char *const tested[] = {"cl_khr_fp16", "cl_khr_fp64", "cl_khr_subgroups",
                                         "cl_khr_depth_images"};
    static const char mark[] = "\xef\xbb\xbf";
    char start[ICD_COUNT(tested) * 32] = "";
    size_t length = 0;
    char *whole;
    list claimed = {0};
    add_extensions(&claimed, device);
    for (size_t i = 0; i < ICD_COUNT(tested); i++) {
        if (strstr(source, tested[i]) && !lists_name(&claimed, tested[i]))
            length += (size_t)snprintf(start + length, sizeof start - length, "#undef %s\n", tested[i]);
    }
    source += strncmp(source, mark, strlen(mark)) == 0 ? strlen(mark) : 0;
    return asprintf(&whole, "%s%s%s", start, length ? "#line 1\n" : "", source) < 0 ? NULL : whole;
}

static cl_int give_words(const list *names, icd_answer out) {
    char text[sizeof names->each] = "";
    size_t length = 0;
    for (size_t i = 0; i < names->count; i++)
        length +=
            (size_t)snprintf(text + length, sizeof text - length, "%s%s", i ? " " : "", names->each[i].name);
    return icd_give_text(out, text);
}

cl_int icd_device_language(cl_device_id device, cl_device_info name, icd_answer out) {
    list names = {0};
    switch (name) {
    case CL_DEVICE_OPENCL_C_VERSION:
        return icd_give_text(out, "OpenCL C 1.2 svmx");
    case CL_DEVICE_OPENCL_C_ALL_VERSIONS:
        for (unsigned minor = 0; minor <= 2; minor++)
            add(&names, "OpenCL C", CL_MAKE_VERSION(1, minor, 0));
        add_if_common(&names, device, has_language, "OpenCL C", CL_MAKE_VERSION(3, 0, 0));
        break;
    case CL_DEVICE_OPENCL_C_FEATURES:
        for (size_t i = icd_members.svm != SVMX_SVM_ATOMICS; i < ICD_COUNT(features); i++)
            add_if_common(&names, device, has_feature, features[i], CL_MAKE_VERSION(3, 0, 0));
        break;
    case CL_DEVICE_EXTENSIONS:
    case CL_DEVICE_EXTENSIONS_WITH_VERSION:
        add_extensions(&names, device);
        break;
    default:
        return CL_INVALID_VALUE;
    }
    return name == CL_DEVICE_EXTENSIONS ? give_words(&names, out)
                                        : icd_give(out, names.each, names.count * sizeof *names.each);
}
