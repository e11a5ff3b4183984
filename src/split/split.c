#include "split/split.h"

svmx_status svmx_launch_split(svmx_kernel *kernel, const svmx_grid *grid, const svmx_arg *args, size_t count,
                              const svmx_schedule *schedule, svmx_event **event) {
    (void)kernel, (void)grid, (void)args, (void)count, (void)schedule, (void)event;
    return SVMX__FAIL(SVMX_ERROR_UNSUPPORTED, "%s is not implemented yet", __func__);
}

void svmx__split_forget(svmx_kernel *kernel) {
    (void)kernel;
}
