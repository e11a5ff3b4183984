#include "access/fail.h"

#include "access/access.h"

static svmx_status overwrite(svmx_context *context, const svmx__footprint *footprint,
                             svmx__failure *failure) {
    svmx__use use;
    svmx__access access = {context, SVMX_HOST, &use, 1};
    svmx__deps deps = {0};
    svmx__task *task;
    SVMX__TRY(svmx__use_init(context, footprint->pointer + footprint->touched.begin,
                             svmx__length(footprint->touched), SVMX__OVERWRITE, "a launch failed", &use));
    use.request.boxes = footprint->boxes;
    SVMX__TRY(svmx__access_open(&access));
    svmx__access_gather(&access, &deps);
    if (!deps.failure)
        deps.failure = failure;
    SVMX__TRY(svmx__task_join(&context->scheduler, &deps, NULL, &task));
    svmx__access_commit(&access, task);
    return SVMX_OK;
}

void svmx__footprint_fail(svmx_context *context, const svmx__footprint *footprint, svmx_status status) {
    if (svmx__length(footprint->touched) == 0)
        return;
    svmx__enter(context);
    svmx__failure *failure = svmx__failure_new(status);
    while (overwrite(context, footprint, failure) == SVMX__AGAIN)
        continue;
    (void)svmx__leave(context, svmx__failure_take(&failure));
}
