#include "access/open_range.h"

#include "append/append.h"
#include "check/check.h"

static svmx__tree *tree_of(const svmx__hold *hold) {
    return &hold->buffer->holds[hold->request.mode == SVMX__READ];
}

void svmx__hold_add(svmx__hold *hold) {
    svmx__tree_insert(tree_of(hold), &hold->node, hold->request.range);
}

void svmx__hold_remove(svmx__hold *hold) {
    if (hold->buffer)
        svmx__tree_remove(tree_of(hold), &hold->node);
}

static bool compatible(const svmx__hold *hold, const svmx__request *request, unsigned device) {
    const svmx__request *held = &hold->request;
    if (hold->kind == SVMX__HOLD_APPEND)
        return svmx__append_is_joining(hold);
    return held->mode == SVMX__UPDATE && request->mode == SVMX__UPDATE && device != hold->device &&
           svmx__rule_equal(&held->rule, &request->rule) &&
           held->range.begin % held->rule.element == request->range.begin % held->rule.element;
}

static const svmx__hold *first_clash(const svmx__buffer *buffer, const svmx__request *request,
                                     unsigned device) {
    /* While any part of such memory is mapped to be written, no device may use it. */
    const bool whole = svmx__home_takes_turns(&buffer->home) && device != SVMX_HOST;
    const svmx__range range = whole ? (svmx__range){0, SIZE_MAX} : request->range;
    SVMX__EACH_OVERLAP(node, &buffer->holds[0], range) {
        if (!compatible(svmx__hold_of(node), request, device))
            return svmx__hold_of(node);
    }
    return request->mode == SVMX__READ ? NULL : svmx__hold_of(svmx__tree_overlap(&buffer->holds[1], range));
}

svmx_status svmx__holds_check(svmx__buffer *buffer, const svmx__request *request, unsigned device,
                              bool waits) {
    static const char *const modes[] = {[SVMX__READ] = "read",
                                        [SVMX__WRITE] = "write",
                                        [SVMX__OVERWRITE] = "overwrite",
                                        [SVMX__UPDATE] = "update"};
    svmx_context *context = buffer->context;
    SVMX__TRY(context->checker ? svmx__check_wait(context) : SVMX_OK);
    SVMX__TRY(svmx__map_close_first(buffer));
    const svmx__hold *hold = first_clash(buffer, request, device);
    if (!hold)
        return SVMX_OK;
    const svmx__range held = hold->request.range;
    if (hold->kind != SVMX__HOLD_APPEND)
        return SVMX__FAIL(SVMX_ERROR_BUSY,
                          "%zu bytes at offset %zu of %s clash with an open %s %s of %zu bytes at offset %zu",
                          svmx__length(request->range), request->range.begin, svmx__buffer_name(buffer),
                          modes[hold->request.mode], hold->kind == SVMX__HOLD_MAP ? "map" : "lease",
                          svmx__length(held), held.begin);
    const char *pointer = buffer->home.base + held.begin;
    svmx__unlock(&context->scheduler);
    const svmx_status status = svmx__append_settle(context, pointer, svmx__length(held), waits);
    svmx__enter(context);
    return status == SVMX_OK ? SVMX__AGAIN : status;
}
