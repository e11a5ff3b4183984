/* Checks the commands on images, and turns them into transfers. */
#include "memory.h"

/* Some pixels of an image. */
typedef struct part {
    icd_side side;
    size_t region[3];
} part;

static size_t offset_of(cl_mem image, const size_t *origin, size_t pitch, size_t slice) {
    return origin[0] * image->pixel + origin[1] * pitch + origin[2] * slice;
}

static cl_int part_of(const icd_request *request, cl_mem image, cl_mem_flags forbidden, const size_t *origin,
                      const size_t *region, part *found) {
    ICD_TRY(icd_request_check(request));
    ICD_TRY(icd_memory_check(request, image, true, forbidden));
    ICD_NEED(origin && region, CL_INVALID_VALUE);
    for (unsigned i = 0; i < 3; i++)
        ICD_NEED(region[i] > 0 && icd_fits(origin[i], region[i], image->extent[i]), CL_INVALID_VALUE);
    const size_t pitch = image->extent[0] * image->pixel;
    const size_t slice = pitch * image->extent[1];
    *found = (part){{image, {image->bytes + offset_of(image, origin, pitch, slice), pitch, slice}},
                    {region[0] * image->pixel, region[1], region[2]}};
    return CL_SUCCESS;
}

static cl_int exchange(const icd_request *request, cl_mem image, const size_t *origin, const size_t *region,
                       icd_rows host) {
    const bool reads = request->type == CL_COMMAND_READ_IMAGE;
    icd_side own = {NULL, host};
    part pixels;
    ICD_TRY(part_of(request, image, reads ? ICD_NO_READS : ICD_NO_WRITES, origin, region, &pixels));
    ICD_NEED(host.first, CL_INVALID_VALUE);
    ICD_TRY(icd_image_pitches(image, pixels.region, host.pitch, host.slice, &own.rows));
    return icd_enqueue_copy(request, reads ? own : pixels.side, reads ? pixels.side : own, pixels.region);
}

cl_int icd_clEnqueueReadImage(cl_command_queue queue, cl_mem image, cl_bool blocking, const size_t *origin,
                              const size_t *region, size_t pitch, size_t slice, void *host, cl_uint count,
                              const cl_event *list, cl_event *event) {
    return exchange(&(icd_request){queue, CL_COMMAND_READ_IMAGE, count, list, event, blocking}, image, origin,
                    region, (icd_rows){host, pitch, slice});
}

cl_int icd_clEnqueueWriteImage(cl_command_queue queue, cl_mem image, cl_bool blocking, const size_t *origin,
                               const size_t *region, size_t pitch, size_t slice, const void *host,
                               cl_uint count, const cl_event *list, cl_event *event) {
    return exchange(&(icd_request){queue, CL_COMMAND_WRITE_IMAGE, count, list, event, blocking}, image,
                    origin, region, (icd_rows){(char *)host, pitch, slice});
}

cl_int icd_clEnqueueCopyImage(cl_command_queue queue, cl_mem source, cl_mem target,
                              const size_t *source_origin, const size_t *target_origin, const size_t *region,
                              cl_uint count, const cl_event *list, cl_event *event) {
    const icd_request request = {queue, CL_COMMAND_COPY_IMAGE, count, list, event};
    part to;
    part from;
    ICD_TRY(part_of(&request, source, 0, source_origin, region, &from));
    ICD_TRY(part_of(&request, target, 0, target_origin, region, &to));
    ICD_NEED(source->format.image_channel_order == target->format.image_channel_order &&
                 source->format.image_channel_data_type == target->format.image_channel_data_type,
             CL_IMAGE_FORMAT_MISMATCH);
    return icd_enqueue_copy(&request, to.side, from.side, to.region);
}

static cl_int copy_with_buffer(const icd_request *request, cl_mem image, const size_t *origin,
                               const size_t *region, cl_mem buffer, size_t offset) {
    const bool reads = request->type == CL_COMMAND_COPY_IMAGE_TO_BUFFER;
    part pixels;
    ICD_TRY(part_of(request, image, 0, origin, region, &pixels));
    ICD_TRY(icd_memory_check(request, buffer, false, 0));
    ICD_NEED(image->parent != buffer, CL_INVALID_MEM_OBJECT);
    const size_t slice = pixels.region[0] * pixels.region[1];
    ICD_NEED(icd_fits(offset, slice * pixels.region[2], buffer->size), CL_INVALID_VALUE);
    const icd_side packed = {buffer, {buffer->bytes + offset, pixels.region[0], slice}};
    return icd_enqueue_copy(request, reads ? packed : pixels.side, reads ? pixels.side : packed,
                            pixels.region);
}

cl_int icd_clEnqueueCopyImageToBuffer(cl_command_queue queue, cl_mem image, cl_mem buffer,
                                      const size_t *origin, const size_t *region, size_t offset,
                                      cl_uint count, const cl_event *list, cl_event *event) {
    return copy_with_buffer(&(icd_request){queue, CL_COMMAND_COPY_IMAGE_TO_BUFFER, count, list, event}, image,
                            origin, region, buffer, offset);
}

cl_int icd_clEnqueueCopyBufferToImage(cl_command_queue queue, cl_mem buffer, cl_mem image, size_t offset,
                                      const size_t *origin, const size_t *region, cl_uint count,
                                      const cl_event *list, cl_event *event) {
    return copy_with_buffer(&(icd_request){queue, CL_COMMAND_COPY_BUFFER_TO_IMAGE, count, list, event}, image,
                            origin, region, buffer, offset);
}

cl_int icd_clEnqueueFillImage(cl_command_queue queue, cl_mem image, const void *colour, const size_t *origin,
                              const size_t *region, cl_uint count, const cl_event *list, cl_event *event) {
    const icd_request request = {queue, CL_COMMAND_FILL_IMAGE, count, list, event};
    char pixel[16];
    part pixels;
    ICD_TRY(part_of(&request, image, 0, origin, region, &pixels));
    ICD_NEED(colour, CL_INVALID_VALUE);
    ICD_TRY(icd_pixel_of(queue->device->first, &image->format, colour, pixel));
    return icd_enqueue_fill(&request, pixels.side, pixels.region, pixel, image->pixel);
}

static cl_int map(const icd_request *request, cl_mem image, cl_map_flags flags, const size_t *origin,
                  const size_t *region, size_t *pitch, size_t *slice, char **shadow) {
    part pixels;
    ICD_TRY(part_of(request, image, 0, origin, region, &pixels));
    ICD_NEED(pitch && (slice || icd_image_slice_pitch(image) == 0), CL_INVALID_VALUE);
    ICD_TRY(icd_memory_shadow(image, shadow));
    *shadow += offset_of(image, origin, image->pitch, image->slice);
    *pitch = image->row_pitch;
    if (slice)
        *slice = icd_image_slice_pitch(image);
    return icd_enqueue_map(request, image, flags,
                           (icd_map){NULL,
                                     {*shadow, image->pitch, image->slice},
                                     pixels.side.rows,
                                     {pixels.region[0], pixels.region[1], pixels.region[2]}});
}

void *icd_clEnqueueMapImage(cl_command_queue queue, cl_mem image, cl_bool blocking, cl_map_flags flags,
                            const size_t *origin, const size_t *region, size_t *pitch, size_t *slice,
                            cl_uint count, const cl_event *list, cl_event *event, cl_int *error) {
    char *shadow = NULL;
    const cl_int code = map(&(icd_request){queue, CL_COMMAND_MAP_IMAGE, count, list, event, blocking}, image,
                            flags, origin, region, pitch, slice, &shadow);
    if (error)
        *error = code;
    return code ? NULL : shadow;
}
