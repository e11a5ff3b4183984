#include "core/release.h"

/* The lock keeps new commands back, and none that is enqueued depends on one that is not. */
void svmx__memory_release(const svmx_context *context, cl_mem memory) {
    for (const svmx__device *device = context->devices; device < context->devices + context->count; device++)
        for (unsigned lane = 0; lane < SVMX__LANES && device->hardware.quirks.frees_race; lane++)
            if (device->lanes[lane].queue)
                (void)clFinish(device->lanes[lane].queue);
    (void)clReleaseMemObject(memory);
}
