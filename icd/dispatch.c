/* What the ICD loader sees: the table behind every handle, and the two symbols that lead to it. */
#include "loader.h"
#include "platform.h"

#include <string.h>

/* NOLINTNEXTLINE(bugprone-macro-parentheses) */
#define ENTRY(name) .name = icd_##name,

/* The loader calls through these entries without looking, whatever extensions a platform has. Their arguments
 * are never read, so one function stands for each kind of result. */
static cl_int refuse(void) {
    return CL_INVALID_OPERATION;
}

static cl_mem no_gl_buffer(cl_context context, cl_mem_flags flags, cl_GLuint object, cl_int *error) {
    (void)context, (void)flags, (void)object;
    return icd_result(CL_INVALID_CONTEXT, &(cl_mem){NULL}, error);
}

static cl_mem no_gl_texture(cl_context context, cl_mem_flags flags, cl_GLenum target, cl_GLint level,
                            cl_GLuint texture, cl_int *error) {
    (void)target, (void)level;
    return no_gl_buffer(context, flags, texture, error);
}

static cl_event no_gl_event(cl_context context, cl_GLsync sync, cl_int *error) {
    (void)context, (void)sync;
    return icd_result(CL_INVALID_CONTEXT, &(cl_event){NULL}, error);
}

static cl_event no_egl_event(cl_context context, CLeglSyncKHR sync, CLeglDisplayKHR display, cl_int *error) {
    (void)sync, (void)display;
    return no_gl_event(context, NULL, error);
}

static cl_mem no_egl_image(cl_context context, CLeglDisplayKHR display, CLeglImageKHR image,
                           cl_mem_flags flags, const cl_egl_image_properties_khr *properties, cl_int *error) {
    (void)display, (void)image, (void)properties;
    return no_gl_buffer(context, flags, 0, error);
}

#define REFUSED(name) .name = (__typeof__(icd_dispatch.name))(icd_function)refuse

const cl_icd_dispatch icd_dispatch = {.clCreateEventFromGLsyncKHR = no_gl_event,
                                      .clCreateEventFromEGLSyncKHR = no_egl_event,
                                      .clCreateFromEGLImageKHR = no_egl_image,
                                      .clCreateFromGLBuffer = no_gl_buffer,
                                      .clCreateFromGLRenderbuffer = no_gl_buffer,
                                      .clCreateFromGLTexture = no_gl_texture,
                                      .clCreateFromGLTexture2D = no_gl_texture,
                                      .clCreateFromGLTexture3D = no_gl_texture,
                                      REFUSED(clGetGLObjectInfo),
                                      REFUSED(clGetGLTextureInfo),
                                      REFUSED(clGetGLContextInfoKHR),
                                      REFUSED(clEnqueueAcquireGLObjects),
                                      REFUSED(clEnqueueReleaseGLObjects),
                                      REFUSED(clGetKernelSubGroupInfoKHR),
                                      REFUSED(clCreateSubDevicesEXT),
                                      REFUSED(clEnqueueAcquireEGLObjectsKHR),
                                      REFUSED(clEnqueueReleaseEGLObjectsKHR),
                                      .clRetainDeviceEXT = icd_clRetainDevice,
                                      .clReleaseDeviceEXT = icd_clReleaseDevice,
                                      ICD_EACH_ENTRY(ENTRY)};

cl_int clIcdGetPlatformIDsKHR(cl_uint num_entries, cl_platform_id *platforms, cl_uint *num_platforms) {
    return icd_clGetPlatformIDs(num_entries, platforms, num_platforms);
}

void *clGetExtensionFunctionAddress(const char *func_name) {
    icd_function function = NULL;
    void *address;
    if (func_name && strcmp(func_name, "clIcdGetPlatformIDsKHR") == 0)
        function = (icd_function)icd_clGetPlatformIDs;
    if (func_name && strcmp(func_name, "clGetPlatformInfo") == 0)
        function = (icd_function)icd_clGetPlatformInfo;
    memcpy(&address, &function, sizeof address);
    return address;
}

void *icd_clGetExtensionFunctionAddressForPlatform(cl_platform_id platform, const char *name) {
    return platform == &icd_platform ? clGetExtensionFunctionAddress(name) : NULL;
}
