#include "memory/notice.h"

#include "base/text.h"

#include <stdio.h>

/* With this many waiting, a new notice joins an earlier one. */
enum { MOST_NOTICES = 4096 };

void svmx__notice_about(svmx_context *context, svmx_status status, const void *source, svmx__range first,
                        svmx__range second) {
    svmx__assert_entered(context);
    svmx__failure **end = &context->notice;
    /* The failure that stands for those that could not be kept is shared, so it stays last. */
    for (size_t count = 1; *end && (*end)->references > 0; end = &(*end)->next, count++) {
        svmx__failure *notice = *end;
        if (notice->status == status && (notice->source == source || count >= MOST_NOTICES)) {
            notice->about[0] = svmx__hull(notice->about[0], first);
            notice->about[1] = svmx__hull(notice->about[1], second);
            return;
        }
    }
    svmx__failure *notice = svmx__failure_new(status);
    if (notice->references > 0) {
        notice->next = *end;
        notice->source = source;
        notice->about[0] = first;
        notice->about[1] = second;
    }
    *end = notice;
}

void svmx__notice(svmx_context *context, svmx_status status) {
    svmx__notice_about(context, status, NULL, (svmx__range){0}, (svmx__range){0});
}

static bool is_fault(const svmx__failure *notice) {
    return notice->status != SVMX_ERROR_CHECK && notice->status != SVMX_ERROR_FILE;
}

svmx_status svmx__notice_take(const svmx__buffer *buffer, svmx__range range, svmx__others others) {
    svmx__assert_entered(buffer->context);
    svmx_context *context = buffer->context;
    const svmx__range addresses = svmx__addresses(buffer->host.base + range.begin, svmx__length(range));
    svmx__failure **other = NULL;
    if ((buffer->flags & SVMX__ALLOC_HIDDEN) ||
        (context->checker && svmx__thread_is_self(context->checker->thread)))
        return SVMX_OK;
    for (svmx__failure **at = &context->notice; *at; at = &(*at)->next) {
        if (svmx__overlap((*at)->about[0], addresses) || svmx__overlap((*at)->about[1], addresses))
            return svmx__failure_take(at);
        if (!other && (others == SVMX__ALL_OTHERS || (others == SVMX__OTHER_FAULTS && is_fault(*at))))
            other = at;
    }
    return other ? svmx__failure_take(other) : SVMX_OK;
}

void svmx__notices_detach(const svmx__buffer *buffer) {
    const svmx__range addresses = svmx__addresses(buffer->host.base, buffer->host.size);
    for (svmx__failure *notice = buffer->context->notice; notice; notice = notice->next) {
        if (svmx__overlap(svmx__addresses(notice->source, 1), addresses))
            notice->source = notice; /* like no other */
        for (size_t i = 0; i < SVMX__COUNT(notice->about); i++)
            if (svmx__covers(addresses, notice->about[i]))
                notice->about[i] = (svmx__range){0};
    }
}

void svmx__print_message(void) {
    char text[2048];
    fprintf(stderr, "svmx: %s\n", svmx__escape(text, sizeof text, svmx_error_message(), SVMX__FOR_TERMINAL));
}

void svmx__notices_print(svmx_context *context) {
    while (context->notice)
        if (svmx__failure_take(&context->notice) != SVMX_ERROR_FILE) /* a timeline is not the user's data */
            svmx__print_message();
}
