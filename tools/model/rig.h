/* A context made ready to run many programs: its kernels are built once. */
#ifndef MODEL_RIG_H
#define MODEL_RIG_H

#include "program.h"

enum { MODEL_MOST_KERNELS = 24 };

typedef struct model_rig {
    svmx_context *context; /* The caller's. */
    svmx_program *program;
    svmx_merge *merge; /* Of the custom element. */
    struct {
        const char *name;
        svmx_kernel *kernel;
    } kernels[MODEL_MOST_KERNELS];
    model_shape shape;
    size_t least_allocation, least_budget; /* Over all devices. */
    bool tight;                            /* Programs may cause evictions, which end epochs early. */
} model_rig;

/* `more_source` is built along with the model's kernels. No program uses more than `largest_buffer` bytes of
 * a buffer. Close the rig even if this fails. */
svmx_status model_rig_open(model_rig *rig, svmx_context *context, const char *more_source,
                           size_t largest_buffer);
void model_rig_close(model_rig *rig);

/* The rig owns the kernel. `name` must outlive it. */
svmx_status model_rig_kernel(model_rig *rig, const char *name, svmx_kernel **kernel);

/* Builds `rig->merge`, if it is not built yet. */
svmx_status model_rig_build_merge(model_rig *rig);

#endif
