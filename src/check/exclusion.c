#include "check/exclusion.h"

#include "check/check.h"

svmx_status svmx__check_wait(svmx_context *context) {
    if (!context->checker || svmx__thread_is_self(context->checker->thread))
        return SVMX_OK;
    svmx__scheduler_run(&context->scheduler);
    svmx__condition_wait(&context->scheduler.progress, context->scheduler.lock);
    return SVMX__AGAIN;
}

/* Append lists are joined before the turn starts, since that may wait for a thread that waits for it. */
static svmx_status take(svmx_context *context, svmx__exclusion *exclusion, const svmx__call *call) {
    SVMX__TRY(svmx__check_wait(context));
    for (const svmx_arg *arg = call->args; arg < call->args + call->count; arg++) {
        const svmx_arg range = svmx__arg_range(arg);
        svmx__use use = {0};
        SVMX__TRY(svmx__arg_is_range(&range) ? svmx__use_of_arg(context, call->device, &range, NULL, &use)
                                             : SVMX_OK);
        if (svmx__length(use.request.range) == 0)
            continue;
        SVMX__TRY(svmx__open_ranges_check(use.buffer, &use.request, call->device, true));
        SVMX__TRY(svmx__buffer_admit(use.buffer, use.request.range, range.kind != SVMX__ARG_READ));
    }
    exclusion->thread = svmx__thread_self();
    context->checker = exclusion;
    return SVMX_OK;
}

svmx_status svmx__exclusion_begin(svmx__exclusion *exclusion, const svmx__call *call) {
    svmx_context *context = call->kernel->program->context;
    SVMX__RETURN_LOCKED(context, take(context, exclusion, call));
}

void svmx__exclusion_end(svmx_context *context) {
    svmx__enter(context);
    context->checker = NULL;
    svmx__condition_broadcast(&context->scheduler.progress);
    svmx__unlock(&context->scheduler);
}
