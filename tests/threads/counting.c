#include "counting.h"

svmx_kernel *counting_kernel(svmx_context *ctx) {
    return test_kernel(ctx, "kernel void count(global uint *p) { atomic_inc(&p[get_global_id(0)]); }",
                       "count");
}

svmx_status count(svmx_kernel *kernel, unsigned device, svmx_arg range, svmx_event **event) {
    const svmx_grid grid = {.dims = 1, .global = {COUNTED}, .local = {COUNTED}};
    return svmx_launch(kernel, device, &grid, &range, 1, event);
}

svmx_status count_together(svmx_kernel *kernel, unsigned device, uint32_t *words, svmx_event **event) {
    return count(kernel, device, svmx_update(words, COUNTED * sizeof *words, SVMX_ADD, SVMX_U32), event);
}
