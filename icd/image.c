/* Makes and describes images. */
#include "memory.h"

/* Gives the pixels in each dimension, or fails for a size that no device takes. */
static cl_int measure(cl_context context, const cl_image_desc *shape, size_t extent[3]) {
    cl_device_info limits[3] = {CL_DEVICE_IMAGE2D_MAX_WIDTH};
    extent[0] = shape->image_width;
    extent[1] = extent[2] = 1;
    switch (shape->image_type) {
    case CL_MEM_OBJECT_IMAGE1D:
        break;
    case CL_MEM_OBJECT_IMAGE1D_BUFFER:
        limits[0] = CL_DEVICE_IMAGE_MAX_BUFFER_SIZE;
        break;
    case CL_MEM_OBJECT_IMAGE1D_ARRAY:
        extent[1] = shape->image_array_size, limits[1] = CL_DEVICE_IMAGE_MAX_ARRAY_SIZE;
        break;
    case CL_MEM_OBJECT_IMAGE2D_ARRAY:
        extent[2] = shape->image_array_size, limits[2] = CL_DEVICE_IMAGE_MAX_ARRAY_SIZE;
        __attribute__((fallthrough));
    case CL_MEM_OBJECT_IMAGE2D:
        extent[1] = shape->image_height, limits[1] = CL_DEVICE_IMAGE2D_MAX_HEIGHT;
        break;
    case CL_MEM_OBJECT_IMAGE3D:
        limits[0] = CL_DEVICE_IMAGE3D_MAX_WIDTH;
        extent[1] = shape->image_height, limits[1] = CL_DEVICE_IMAGE3D_MAX_HEIGHT;
        extent[2] = shape->image_depth, limits[2] = CL_DEVICE_IMAGE3D_MAX_DEPTH;
        break;
    default:
        return CL_INVALID_IMAGE_DESCRIPTOR;
    }
    for (unsigned i = 0; i < 3 && limits[i]; i++)
        ICD_NEED(extent[i] > 0 && extent[i] <= icd_context_number(context, limits[i]), CL_INVALID_IMAGE_SIZE);
    return CL_SUCCESS;
}

static bool has_slices(cl_mem_object_type type) {
    return type == CL_MEM_OBJECT_IMAGE3D || type == CL_MEM_OBJECT_IMAGE2D_ARRAY ||
           type == CL_MEM_OBJECT_IMAGE1D_ARRAY;
}

cl_int icd_image_pitches(cl_mem image, const size_t region[3], size_t pitch, size_t slice, icd_rows *rows) {
    const bool layers = image->type == CL_MEM_OBJECT_IMAGE1D_ARRAY;
    size_t least;
    pitch = pitch ? pitch : region[0];
    ICD_NEED(pitch >= region[0] && !__builtin_mul_overflow(pitch, layers ? 1 : region[1], &least),
             CL_INVALID_VALUE);
    slice = slice && has_slices(image->type) ? slice : least;
    ICD_NEED(slice >= least && slice <= SIZE_MAX / 2 / region[layers ? 1 : 2], CL_INVALID_VALUE);
    rows->pitch = layers ? slice : pitch;
    rows->slice = layers ? slice * region[1] : slice;
    return CL_SUCCESS;
}

static cl_int fill_in(cl_mem image, const cl_image_desc *shape, void *host) {
    const size_t region[3] = {image->extent[0] * image->pixel, image->extent[1], image->extent[2]};
    icd_rows own = {NULL, region[0], region[0] * region[1]};
    icd_rows given = {host};
    ICD_NEED(host || image->parent || (!shape->image_row_pitch && !shape->image_slice_pitch),
             CL_INVALID_IMAGE_DESCRIPTOR);
    ICD_NEED(shape->image_row_pitch % image->pixel == 0 &&
                 icd_image_pitches(image, region, shape->image_row_pitch, shape->image_slice_pitch, &given) ==
                     CL_SUCCESS,
             CL_INVALID_IMAGE_DESCRIPTOR);
    const bool uses = !image->parent && (image->flags & CL_MEM_USE_HOST_PTR);
    image->pitch = uses ? given.pitch : own.pitch;
    image->slice = uses ? given.slice : own.slice;
    image->row_pitch = uses && shape->image_row_pitch ? shape->image_row_pitch : region[0];
    if (image->parent)
        return CL_SUCCESS;
    image->host = image->shadow = uses ? host : NULL;
    ICD_TRY(icd_memory_allocate(image));
    own.first = image->bytes;
    return host ? icd_copy_in(image->context, own, given, region) : CL_SUCCESS;
}

static cl_int create(cl_context context, const cl_mem_properties *properties, cl_mem_flags flags,
                     const cl_image_format *format, const cl_image_desc *shape, void *host, cl_mem *made) {
    size_t extent[3];
    ICD_TRY(icd_check(context, ICD_CONTEXT));
    ICD_NEED(icd_context_number(context, CL_DEVICE_IMAGE_SUPPORT), CL_INVALID_OPERATION);
    ICD_NEED(!properties || !*properties, CL_INVALID_PROPERTY);
    const size_t pixel = format ? icd_pixel_size(format) : 0;
    ICD_NEED(pixel > 0, CL_INVALID_IMAGE_FORMAT_DESCRIPTOR);
    ICD_NEED(shape && !shape->num_mip_levels && !shape->num_samples, CL_INVALID_IMAGE_DESCRIPTOR);
    cl_mem buffer = shape->buffer;
    ICD_NEED(!buffer || shape->image_type != CL_MEM_OBJECT_IMAGE2D, CL_INVALID_OPERATION);
    ICD_NEED(shape->image_type == CL_MEM_OBJECT_IMAGE1D_BUFFER
                 ? icd_is(buffer, ICD_MEMORY) && !icd_is_image(buffer) && buffer->context == context
                 : !buffer,
             CL_INVALID_IMAGE_DESCRIPTOR);
    flags &= ~(cl_mem_flags)CL_MEM_KERNEL_READ_AND_WRITE;
    ICD_TRY(icd_memory_flags(&flags, host, buffer));
    ICD_TRY(measure(context, shape, extent));
    const size_t size = pixel * extent[0] * extent[1] * extent[2];
    ICD_NEED(!buffer || size <= buffer->size, CL_INVALID_IMAGE_SIZE);
    ICD_NEED(size <= icd_context_number(context, CL_DEVICE_MAX_MEM_ALLOC_SIZE),
             CL_MEM_OBJECT_ALLOCATION_FAILURE);
    ICD_TRY(icd_format_check(context, flags, shape->image_type, format));
    ICD_TRY(icd_memory_new(context, flags, size, buffer, 0, made));
    cl_mem image = *made;
    image->type = shape->image_type;
    image->has_properties = properties;
    image->format = *format;
    image->pixel = pixel;
    for (unsigned i = 0; i < 3; i++)
        image->extent[i] = extent[i];
    return fill_in(image, shape, host);
}

cl_mem icd_clCreateImageWithProperties(cl_context context, const cl_mem_properties *properties,
                                       cl_mem_flags flags, const cl_image_format *format,
                                       const cl_image_desc *shape, void *host, cl_int *error) {
    cl_mem made = NULL;
    return icd_result(create(context, properties, flags, format, shape, host, &made), &made, error);
}

cl_mem icd_clCreateImage(cl_context context, cl_mem_flags flags, const cl_image_format *format,
                         const cl_image_desc *shape, void *host, cl_int *error) {
    return icd_clCreateImageWithProperties(context, NULL, flags, format, shape, host, error);
}

/* OpenCL 1.1 has no descriptors to blame. */
static cl_mem create_old(cl_context context, cl_mem_flags flags, const cl_image_format *format,
                         cl_image_desc shape, void *host, cl_int *error) {
    cl_mem made = NULL;
    const cl_int code = create(context, NULL, flags, format, &shape, host, &made);
    return icd_result(code == CL_INVALID_IMAGE_DESCRIPTOR ? CL_INVALID_IMAGE_SIZE : code, &made, error);
}

cl_mem icd_clCreateImage2D(cl_context context, cl_mem_flags flags, const cl_image_format *format,
                           size_t width, size_t height, size_t pitch, void *host, cl_int *error) {
    return create_old(context, flags, format,
                      (cl_image_desc){CL_MEM_OBJECT_IMAGE2D, width, height, 0, 0, pitch}, host, error);
}

cl_mem icd_clCreateImage3D(cl_context context, cl_mem_flags flags, const cl_image_format *format,
                           size_t width, size_t height, size_t depth, size_t pitch, size_t slice, void *host,
                           cl_int *error) {
    return create_old(
        context, flags, format,
        (cl_image_desc){CL_MEM_OBJECT_IMAGE3D, width, height, depth > 1 ? depth : 0, 0, pitch, slice}, host,
        error);
}

cl_image_desc icd_image_shape(cl_mem image) {
    const cl_mem_object_type type = image->type;
    cl_image_desc shape = {type, image->extent[0]};
    if (type == CL_MEM_OBJECT_IMAGE2D || type == CL_MEM_OBJECT_IMAGE2D_ARRAY || type == CL_MEM_OBJECT_IMAGE3D)
        shape.image_height = image->extent[1];
    if (type == CL_MEM_OBJECT_IMAGE3D)
        shape.image_depth = image->extent[2];
    if (type == CL_MEM_OBJECT_IMAGE1D_ARRAY || type == CL_MEM_OBJECT_IMAGE2D_ARRAY)
        shape.image_array_size = image->extent[type == CL_MEM_OBJECT_IMAGE1D_ARRAY ? 1 : 2];
    return shape;
}

size_t icd_image_slice_pitch(cl_mem image) {
    if (!has_slices(image->type))
        return 0;
    return image->type == CL_MEM_OBJECT_IMAGE1D_ARRAY ? image->pitch : image->slice;
}

cl_int icd_clGetImageInfo(cl_mem image, cl_image_info name, size_t room, void *value, size_t *size) {
    const icd_answer out = {room, value, size};
    ICD_NEED(icd_is(image, ICD_MEMORY) && icd_is_image(image), CL_INVALID_MEM_OBJECT);
    const cl_image_desc shape = icd_image_shape(image);
    switch (name) {
    case CL_IMAGE_FORMAT:
        return icd_give(out, &image->format, sizeof image->format);
    case CL_IMAGE_ELEMENT_SIZE:
        return ICD_GIVE(out, size_t, image->pixel);
    case CL_IMAGE_ROW_PITCH:
        return ICD_GIVE(out, size_t, image->row_pitch);
    case CL_IMAGE_SLICE_PITCH:
        return ICD_GIVE(out, size_t, icd_image_slice_pitch(image));
    case CL_IMAGE_WIDTH:
        return ICD_GIVE(out, size_t, shape.image_width);
    case CL_IMAGE_HEIGHT:
        return ICD_GIVE(out, size_t, shape.image_height);
    case CL_IMAGE_DEPTH:
        return ICD_GIVE(out, size_t, shape.image_depth);
    case CL_IMAGE_ARRAY_SIZE:
        return ICD_GIVE(out, size_t, shape.image_array_size);
    case CL_IMAGE_BUFFER:
        return ICD_GIVE(out, cl_mem, image->parent);
    case CL_IMAGE_NUM_MIP_LEVELS:
    case CL_IMAGE_NUM_SAMPLES:
        return ICD_GIVE(out, cl_uint, 0);
    default:
        return CL_INVALID_VALUE;
    }
}
