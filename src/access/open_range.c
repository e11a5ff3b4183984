#include "access/open_range.h"

static svmx__tree *tree_of(const svmx__open_range *opened) {
    return &opened->buffer->open_ranges[opened->request.mode == SVMX__READ];
}

void svmx__open_range_add(svmx__open_range *opened) {
    svmx__tree_insert(tree_of(opened), &opened->node, opened->request.range);
}

void svmx__open_range_remove(svmx__open_range *opened) {
    if (opened->buffer)
        svmx__tree_remove(tree_of(opened), &opened->node);
}

static bool compatible(const svmx__open_range *opened, const svmx__request *request, unsigned device) {
    const svmx__request *held = &opened->request;
    if (opened->kind == SVMX__BY_APPEND)
        return opened->buffer->context->hooks->is_joining(opened);
    return held->mode == SVMX__UPDATE && request->mode == SVMX__UPDATE && device != opened->device &&
           svmx__rule_equal(&held->rule, &request->rule) &&
           held->range.begin % held->rule.element == request->range.begin % held->rule.element;
}

static const svmx__open_range *first_clash(const svmx__buffer *buffer, const svmx__request *request,
                                           unsigned device) {
    const bool whole = buffer->host.kind->one_writer && device != SVMX_HOST;
    const svmx__range range = whole ? (svmx__range){0, SIZE_MAX} : request->range;
    SVMX__EACH_OVERLAP(node, &buffer->open_ranges[0], range) {
        if (!compatible(svmx__open_range_of(node), request, device))
            return svmx__open_range_of(node);
    }
    return request->mode == SVMX__READ
               ? NULL
               : svmx__open_range_of(svmx__tree_overlap(&buffer->open_ranges[1], range));
}

svmx_status svmx__open_ranges_check(svmx__buffer *buffer, const svmx__request *request, unsigned device,
                                    bool waits) {
    static const char *const modes[] = {[SVMX__READ] = "read",
                                        [SVMX__WRITE] = "write",
                                        [SVMX__OVERWRITE] = "overwrite",
                                        [SVMX__UPDATE] = "update"};
    svmx_context *context = buffer->context;
    SVMX__TRY(context->checker ? context->hooks->wait_for_checker(context) : SVMX_OK);
    SVMX__TRY(svmx__map_close_first(buffer));
    const svmx__open_range *opened = first_clash(buffer, request, device);
    if (!opened)
        return SVMX_OK;
    const svmx__range held = opened->request.range;
    if (opened->kind != SVMX__BY_APPEND)
        return SVMX__FAIL(SVMX_ERROR_BUSY,
                          "%zu bytes at offset %zu of %s clash with an open %s %s of %zu bytes at offset %zu",
                          svmx__length(request->range), request->range.begin, svmx__buffer_name(buffer),
                          modes[opened->request.mode], opened->kind == SVMX__BY_MAP ? "map" : "lease",
                          svmx__length(held), held.begin);
    const char *pointer = buffer->host.base + held.begin;
    svmx__unlock(&context->scheduler);
    const svmx_status status = context->hooks->join_lists(context, pointer, svmx__length(held), waits);
    svmx__enter(context);
    return status == SVMX_OK ? SVMX__AGAIN : status;
}
