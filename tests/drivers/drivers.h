/* Tests of svmx on drivers that the strict layer imitates. They use the kernels of the interface's tests. */
#ifndef DRIVERS_H
#define DRIVERS_H

#include "api/common.h"
#include "layer/load.h"

/* A test that hangs ends here. */
enum { PATIENCE_SECONDS = 600 };

#define TEST_AUTO ((test_setup){SVMX_STRATEGY_AUTO, SVMX_CONTEXTS_AUTO})

static inline const layer_control *driver_load(const char *settings) {
    alarm(PATIENCE_SECONDS);
    return layer_load(settings);
}

/* rig_close(), and no OpenCL object may be left. */
static inline void driver_close(const layer_control *layer, rig r) {
    rig_close(r);
    layer->check_leaks();
}

/* Without markers, whose number depends on timing. */
static inline uint64_t driver_commands(const layer_control *layer) {
    const layer_counts counts = layer->counts();
    return counts.chances[LAYER_FAULT_ENQUEUE] - counts.markers;
}

static inline cl_command_queue queue_of(rig r, unsigned device) {
    return opencl_of(r.ctx, device).queue;
}

static inline svmx_context_info info_of(svmx_context *ctx) {
    svmx_context_info info;
    assert_ok(svmx_context_get_info(ctx, &info, sizeof info));
    return info;
}

#endif
