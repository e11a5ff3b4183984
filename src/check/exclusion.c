#include "check/exclusion.h"

#include "check/check.h"

svmx_status svmx__check_wait(svmx_context *context) {
    if (!context->checker || svmx__thread_is_self(context->checker->thread))
        return SVMX_OK;
    svmx__scheduler_run(&context->scheduler);
    svmx__condition_wait(&context->scheduler.progress, context->scheduler.lock);
    return SVMX__AGAIN;
}

/* Append lists are joined first, since a join may wait for a thread that would be shut out. */
static svmx_status take(svmx_context *context, svmx__exclusion *exclusion, const svmx__call *call) {
    SVMX__TRY(svmx__check_wait(context));
    for (size_t i = 0; i < call->count; i++) {
        svmx__use use;
        SVMX__TRY(svmx__use_of(context, &call->operands[i].footprints[0], NULL, &use));
        if (svmx__length(use.request.range) == 0)
            continue;
        SVMX__TRY(svmx__open_ranges_check(use.buffer, &use.request, call->device, true));
        SVMX__TRY(svmx__buffer_admit_boxes(use.buffer, &use.request, false));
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
