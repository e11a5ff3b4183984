#include "trace/trace.h"

svmx_status svmx__trace_open(svmx_context *context, const char *path) {
    (void)context, (void)path;
    return SVMX__FAIL(SVMX_ERROR_UNSUPPORTED, "%s is not implemented yet", __func__);
}

void svmx__trace_task(svmx_context *context, const svmx__task *task) {
    (void)context, (void)task;
}

void svmx__trace_close(svmx_context *context) {
    (void)context;
}

void svmx__stats_keep(const svmx__buffer *buffer) {
    (void)buffer;
}

void svmx__stats_print(svmx_context *context) {
    (void)context;
}
