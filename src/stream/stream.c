#include "core/launch.h"

svmx_status svmx_stream(svmx_kernel *kernel, const svmx_grid *grid, const svmx_arg *args, size_t count,
                        const svmx_schedule *schedule) {
    (void)kernel, (void)grid, (void)args, (void)count, (void)schedule;
    return SVMX__FAIL(SVMX_ERROR_UNSUPPORTED, "%s is not implemented yet", __func__);
}
