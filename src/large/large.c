#include "large/large.h"

svmx_status svmx__launch_large(const svmx__call *call) {
    (void)call;
    return SVMX__FAIL(SVMX_ERROR_UNSUPPORTED, "%s is not implemented yet", __func__);
}
