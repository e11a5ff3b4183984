#include "memory/context.h"

#include <stdlib.h>

void svmx__context_leave_and_release(svmx_context *context) {
    svmx__assert_entered(context);
    const bool last = --context->references == 0;
    svmx__unlock(&context->scheduler);
    if (last) {
        svmx__scheduler_destroy(&context->scheduler);
        free(context);
    }
}

svmx_status svmx__check_device(const svmx_context *context, unsigned device) {
    if (device == SVMX_HOST || device == SVMX_ALL_DEVICES)
        return SVMX__INVALID("this call takes one device, not %s",
                             device == SVMX_HOST ? "SVMX_HOST" : "SVMX_ALL_DEVICES");
    return device < context->count
               ? SVMX_OK
               : SVMX__INVALID("there is no device %u: the context has %u devices, numbered from 0", device,
                               context->count);
}
