#include "outcome.h"

#include <stdarg.h>
#include <stdatomic.h>
#include <stdio.h>

static _Atomic outcome current;
static char why[4096];

bool going(void) {
    return current == OUTCOME_OK;
}

__attribute__((format(printf, 2, 0))) static void record(outcome kind, const char *format, va_list args) {
    outcome good = OUTCOME_OK;
    if (atomic_compare_exchange_strong(&current, &good, kind))
        vsnprintf(why, sizeof why, format, args);
}

void skip(const char *format, ...) {
    va_list args;
    va_start(args, format);
    record(OUTCOME_SKIPPED, format, args);
    va_end(args);
}

void fail(const char *format, ...) {
    va_list args;
    va_start(args, format);
    record(OUTCOME_FAILED, format, args);
    va_end(args);
}

bool check_svmx(svmx_status status) {
    if (status == SVMX_ERROR_UNSUPPORTED || status == SVMX_ERROR_DEVICE_MEMORY)
        skip("%s", svmx_error_message());
    else if (status != SVMX_OK)
        fail("%s: %s", svmx_status_name(status), svmx_error_message());
    return going();
}

bool check_cl(int error, const char *call) {
    if (error != 0)
        fail("%s gave error %d", call, error);
    return going();
}

outcome outcome_take(const char **reason) {
    outcome taken = current;
    *reason = why;
    current = OUTCOME_OK;
    return taken;
}
