#include "shard/shard.h"

svmx_status svmx__launch_sharded(const svmx__call *call) {
    (void)call;
    return SVMX__FAIL(SVMX_ERROR_UNSUPPORTED, "%s is not implemented yet", __func__);
}

void svmx__shard_release(svmx_context *context) {
    (void)context;
}
