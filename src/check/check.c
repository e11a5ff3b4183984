#include "check/check.h"

svmx_status svmx__launch_checked(const svmx__call *call) {
    (void)call;
    return SVMX__FAIL(SVMX_ERROR_UNSUPPORTED, "%s is not implemented yet", __func__);
}

void svmx__check_release(svmx_context *context) {
    (void)context;
}

svmx_status svmx__check_guard(svmx__home *home) {
    (void)home;
    return SVMX__FAIL(SVMX_ERROR_UNSUPPORTED, "%s is not implemented yet", __func__);
}

void svmx__check_unguard(svmx__home *home) {
    (void)home;
}

svmx_status svmx__check_protect(svmx__buffer *buffer, svmx__range range) {
    (void)buffer, (void)range;
    return SVMX__FAIL(SVMX_ERROR_UNSUPPORTED, "%s is not implemented yet", __func__);
}
