/* Preloaded under LeakSanitizer. With POCL_EXTRA_BUILD_FLAGS set, PoCL 3.1 leaks the options of each build.
 * Its library has no symbols, so a suppression would also hide the OpenCL objects that we fail to release. */
#include <CL/cl.h>
#include <dlfcn.h>

__attribute__((weak)) void __lsan_disable(void);
__attribute__((weak)) void __lsan_enable(void);

cl_int clBuildProgram(cl_program program, cl_uint num_devices, const cl_device_id *device_list,
                      const char *options, void(CL_CALLBACK *pfn_notify)(cl_program, void *),
                      void *user_data) {
    __typeof__(clBuildProgram) *real = dlsym(RTLD_NEXT, "clBuildProgram");
    __lsan_disable();
    const cl_int status = real(program, num_devices, device_list, options, pfn_notify, user_data);
    __lsan_enable();
    return status;
}
