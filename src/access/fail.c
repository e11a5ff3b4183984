#include "access/fail.h"

#include "access/access.h"

static svmx_status overwrite(svmx_context *context, const void *pointer, size_t size,
                             svmx__failure *failure) {
    svmx__use use;
    svmx__access access = {context, SVMX_HOST, &use, 1};
    svmx__deps deps = {0};
    svmx__task *task;
    SVMX__TRY(svmx__use_init(context, pointer, size, SVMX__OVERWRITE, "a launch failed", &use));
    SVMX__TRY(svmx__access_open(&access));
    svmx__access_gather(&access, &deps);
    if (!deps.failure)
        deps.failure = failure;
    SVMX__TRY(svmx__task_join(&context->scheduler, &deps, NULL, &task));
    svmx__access_commit(&access, task);
    return SVMX_OK;
}

void svmx__range_fail(svmx_context *context, const void *pointer, size_t size, svmx_status status) {
    if (size == 0)
        return;
    svmx__enter(context);
    svmx__failure *failure = svmx__failure_new(status);
    while (overwrite(context, pointer, size, failure) == SVMX__AGAIN)
        continue;
    (void)svmx__leave(context, svmx__failure_take(&failure));
}
