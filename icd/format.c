/* Image formats. */
#include "memory.h"

#include <stdlib.h>

static size_t channels_of(cl_channel_order order) {
    switch (order) {
    case CL_R:
    case CL_A:
    case CL_INTENSITY:
    case CL_LUMINANCE:
    case CL_DEPTH:
        return 1;
    case CL_RG:
    case CL_RA:
    case CL_Rx:
        return 2;
    case CL_RGB:
    case CL_RGx:
    case CL_sRGB:
        return 3;
    case CL_RGBA:
    case CL_BGRA:
    case CL_ARGB:
    case CL_ABGR:
    case CL_RGBx:
    case CL_sRGBA:
    case CL_sBGRA:
    case CL_sRGBx:
        return 4;
    default:
        return 0;
    }
}

size_t icd_pixel_size(const cl_image_format *format) {
    const cl_channel_order order = format->image_channel_order;
    const bool packed = order == CL_RGB || order == CL_RGBx;
    const size_t channels = packed ? 0 : channels_of(order);
    switch (format->image_channel_data_type) {
    case CL_UNORM_SHORT_565:
    case CL_UNORM_SHORT_555:
        return packed ? 2 : 0;
    case CL_UNORM_INT_101010:
        return packed ? 4 : 0;
    case CL_UNORM_INT_101010_2:
        return order == CL_RGBA ? 4 : 0;
    case CL_SNORM_INT8:
    case CL_UNORM_INT8:
    case CL_SIGNED_INT8:
    case CL_UNSIGNED_INT8:
        return channels;
    case CL_SNORM_INT16:
    case CL_UNORM_INT16:
    case CL_SIGNED_INT16:
    case CL_UNSIGNED_INT16:
    case CL_HALF_FLOAT:
        return 2 * channels;
    case CL_SIGNED_INT32:
    case CL_UNSIGNED_INT32:
    case CL_FLOAT:
        return 4 * channels;
    default:
        return 0;
    }
}

enum { MOST_FORMATS = 256 };

typedef struct formats {
    cl_uint count;
    cl_image_format each[MOST_FORMATS];
} formats;

static bool has(const formats *list, const cl_image_format *format) {
    bool found = false;
    for (const cl_image_format *each = list->each; each < list->each + list->count; each++)
        found |= each->image_channel_order == format->image_channel_order &&
                 each->image_channel_data_type == format->image_channel_data_type;
    return found;
}

/* Depth images need an extension, and drivers disagree on the size of a pixel with padding. */
static bool is_plain(const cl_image_format *format) {
    const cl_channel_order order = format->image_channel_order;
    return icd_pixel_size(format) > 0 && order != CL_DEPTH && order != CL_Rx && order != CL_RGx;
}

static void ask(const icd_member *member, cl_mem_flags flags, cl_mem_object_type type, formats *list) {
    const cl_mem_flags access =
        CL_MEM_READ_WRITE | CL_MEM_READ_ONLY | CL_MEM_WRITE_ONLY | CL_MEM_KERNEL_READ_AND_WRITE;
    if (clGetSupportedImageFormats(member->context, flags & access ? flags & access : CL_MEM_READ_WRITE, type,
                                   MOST_FORMATS, list->each, &list->count) != CL_SUCCESS)
        list->count = 0;
    list->count = (cl_uint)icd_min(list->count, MOST_FORMATS);
}

static void find_common(cl_context context, cl_mem_flags flags, cl_mem_object_type type, formats *common) {
    ask(&icd_members.each[context->devices[0]->first], flags, type, common);
    for (cl_uint d = 0; d < context->count; d++) {
        for (unsigned m = 0; m < context->devices[d]->count; m++) {
            formats own;
            cl_uint kept = 0;
            ask(&icd_members.each[context->devices[d]->first + m], flags, type, &own);
            for (cl_uint i = 0; i < common->count; i++)
                if (is_plain(&common->each[i]) && has(&own, &common->each[i]))
                    common->each[kept++] = common->each[i];
            common->count = kept;
        }
    }
}

cl_int icd_format_check(cl_context context, cl_mem_flags flags, cl_mem_object_type type,
                        const cl_image_format *format) {
    formats common;
    find_common(context, flags, type, &common);
    return has(&common, format) ? CL_SUCCESS : CL_IMAGE_FORMAT_NOT_SUPPORTED;
}

cl_int icd_clGetSupportedImageFormats(cl_context context, cl_mem_flags flags, cl_mem_object_type type,
                                      cl_uint room, cl_image_format *given, cl_uint *count) {
    formats common;
    cl_mem_flags usual =
        flags & ~(cl_mem_flags)(CL_MEM_KERNEL_READ_AND_WRITE | CL_MEM_USE_HOST_PTR | CL_MEM_COPY_HOST_PTR);
    ICD_TRY(icd_check(context, ICD_CONTEXT));
    ICD_TRY(icd_memory_flags(&usual, NULL, NULL));
    ICD_NEED(type >= CL_MEM_OBJECT_IMAGE2D && type <= CL_MEM_OBJECT_IMAGE1D_BUFFER && (room > 0 || !given),
             CL_INVALID_VALUE);
    find_common(context, flags, type, &common);
    for (cl_uint i = 0; given && i < room && i < common.count; i++)
        given[i] = common.each[i];
    if (count)
        *count = common.count;
    return CL_SUCCESS;
}

cl_int icd_pixel_of(unsigned member, const cl_image_format *format, const void *colour, void *pixel) {
    const cl_image_desc shape = {CL_MEM_OBJECT_IMAGE2D, 1, 1};
    const size_t origin[3] = {0};
    const size_t region[3] = {1, 1, 1};
    cl_command_queue queue;
    cl_int code;
    ICD_TRY(icd_member_queue(member, ICD_FOR_CHORES, &queue));
    cl_mem image =
        clCreateImage(icd_members.each[member].context, CL_MEM_READ_ONLY, format, &shape, NULL, &code);
    ICD_TRY(code);
    code = clEnqueueFillImage(queue, image, colour, origin, region, 0, NULL, NULL);
    code =
        code ? code : clEnqueueReadImage(queue, image, CL_TRUE, origin, region, 0, 0, pixel, 0, NULL, NULL);

    (void)clReleaseMemObject(image);
    return code;
}
