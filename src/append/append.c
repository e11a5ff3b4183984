#include "append/append.h"

svmx_status svmx__launch_append(const svmx__call *call) {
    (void)call;
    return SVMX__FAIL(SVMX_ERROR_UNSUPPORTED, "%s is not implemented yet", __func__);
}

svmx_status svmx__append_settle(svmx_context *context, const void *pointer, size_t size, bool waits) {
    (void)context, (void)pointer, (void)size, (void)waits;
    return SVMX_OK;
}

void svmx__append_release(svmx_context *context) {
    (void)context;
}

bool svmx__append_is_joining(const svmx__hold *hold) {
    (void)hold;
    return false;
}
