#include "core/hold.h"

#include "append/append.h"
#include "check/check.h"

static bool compatible(const svmx__hold *hold, const svmx__request *request, unsigned device) {
    const svmx__request *held = &hold->request;
    if (hold->kind == SVMX__HOLD_APPEND)
        return svmx__append_is_joining(hold);
    if (held->mode != request->mode)
        return false;
    if (request->mode == SVMX__UPDATE)
        return device != hold->device && svmx__rule_equal(&held->rule, &request->rule) &&
               held->range.begin % held->rule.element == request->range.begin % held->rule.element;
    return request->mode == SVMX__READ;
}

svmx_status svmx__holds_check(svmx__buffer *buffer, const svmx__request *request, unsigned device,
                              bool waits) {
    static const char *const modes[] = {[SVMX__READ] = "read",
                                        [SVMX__WRITE] = "write",
                                        [SVMX__OVERWRITE] = "overwrite",
                                        [SVMX__UPDATE] = "update"};
    svmx_context *context = buffer->context;
    SVMX__TRY(context->checker ? svmx__check_wait(context) : SVMX_OK);
    /* While any part of such memory is mapped to be written, no device may use it. */
    const bool whole = svmx__home_takes_turns(&buffer->home) && device != SVMX_HOST;
    SVMX__EACH(link, &buffer->holds) {
        const svmx__hold *hold = SVMX__OWNER(link, svmx__hold, link);
        const svmx__range held = hold->request.range;
        if (!(svmx__overlap(held, request->range) || (whole && hold->kind != SVMX__HOLD_APPEND)) ||
            compatible(hold, request, device))
            continue;
        if (hold->kind != SVMX__HOLD_APPEND)
            return SVMX__FAIL(
                SVMX_ERROR_BUSY,
                "%zu bytes at offset %zu of %s clash with an open %s %s of %zu bytes at offset %zu",
                svmx__length(request->range), request->range.begin, svmx__buffer_name(buffer),
                modes[hold->request.mode], hold->kind == SVMX__HOLD_MAP ? "map" : "lease", svmx__length(held),
                held.begin);
        const char *pointer = buffer->home.base + held.begin;
        svmx__unlock(&context->scheduler);
        const svmx_status status = svmx__append_settle(context, pointer, svmx__length(held), waits);
        svmx__enter(context);
        return status == SVMX_OK ? SVMX__AGAIN : status;
    }
    return SVMX_OK;
}
