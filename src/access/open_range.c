#include "access/open_range.h"

static svmx__tree *tree_of(const svmx__open_range *open) {
    return &open->buffer->open_ranges[open->request.mode == SVMX__READ];
}

void svmx__open_range_add(svmx__open_range *open) {
    svmx__assert_entered(open->buffer->context);
    svmx__tree_insert(tree_of(open), &open->node, open->request.range);
}

void svmx__open_range_remove(svmx__open_range *open) {
    if (open->buffer)
        svmx__tree_remove(tree_of(open), &open->node);
}

static bool compatible(const svmx__open_range *open, const svmx__request *request, unsigned device) {
    const svmx__request *theirs = &open->request;
    if (open->kind == SVMX__BY_APPEND)
        return open->buffer->context->hooks->is_joining(open);
    return theirs->mode == SVMX__UPDATE && request->mode == SVMX__UPDATE && device != open->device &&
           svmx__rule_equal(&theirs->rule, &request->rule) &&
           theirs->range.begin % theirs->rule.element == request->range.begin % theirs->rule.element;
}

static const svmx__open_range *first_clash(const svmx__buffer *buffer, const svmx__request *request,
                                           unsigned device) {
    const bool whole = buffer->host.kind->one_writer && device != SVMX_HOST;
    const svmx__range range = whole ? (svmx__range){0, SIZE_MAX} : request->range;
    for (size_t reads = 0; reads <= (request->mode != SVMX__READ); reads++) {
        SVMX__EACH_OVERLAP(node, &buffer->open_ranges[reads], range) {
            if ((whole || !request->boxes.count ||
                 svmx__boxes_overlap(range, request->boxes, node->range, (svmx__boxes){0})) &&
                (reads || !compatible(svmx__open_range_of(node), request, device)))
                return svmx__open_range_of(node);
        }
    }
    return NULL;
}

svmx_status svmx__open_ranges_check(svmx__buffer *buffer, const svmx__request *request, unsigned device,
                                    bool waits) {
    static const char *const modes[] = {[SVMX__READ] = "read",
                                        [SVMX__WRITE] = "write",
                                        [SVMX__OVERWRITE] = "overwrite",
                                        [SVMX__UPDATE] = "update"};
    svmx__assert_entered(buffer->context);
    svmx_context *context = buffer->context;
    SVMX__TRY(context->checker ? context->hooks->wait_for_checker(context) : SVMX_OK);
    const bool reads = waits && request->mode != SVMX__OVERWRITE;
    SVMX__TRY(context->pieces ? context->hooks->settle_pieces(context, buffer, request->range,
                                                              request->mode != SVMX__READ,
                                                              reads ? SVMX__IF_WRITTEN : SVMX__AT_ONCE)
                              : SVMX_OK);
    SVMX__TRY(svmx__map_close_first(buffer));
    const svmx__open_range *open = first_clash(buffer, request, device);
    if (!open)
        return SVMX_OK;
    const svmx__range theirs = open->request.range;
    if (open->kind != SVMX__BY_APPEND)
        return SVMX__FAIL(SVMX_ERROR_BUSY,
                          "%zu bytes at offset %zu of %s clash with an open %s %s of %zu bytes at offset %zu",
                          svmx__length(request->range), request->range.begin, svmx__buffer_name(buffer),
                          modes[open->request.mode], open->kind == SVMX__BY_MAP ? "map" : "lease",
                          svmx__length(theirs), theirs.begin);
    const char *pointer = buffer->host.base + theirs.begin;
    svmx__unlock(&context->scheduler);
    const svmx_status status = context->hooks->join_lists(context, pointer, svmx__length(theirs), waits);
    svmx__enter(context);
    return status == SVMX_OK ? SVMX__AGAIN : status;
}
