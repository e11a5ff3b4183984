#include "base/error.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* Room for the head of a build log, where the first errors are. */
static _Thread_local char message[16384];

static svmx__failure unrecorded = {0, SVMX_ERROR_HOST_MEMORY,
                                   "a command failed, and the host is out of memory to say why"};

void svmx__say(const char *format, ...) {
    va_list values;
    va_start(values, format);
    (void)vsnprintf(message, sizeof message, format, values);
    va_end(values);
}

void svmx__say_first(const char *format, ...) {
    char words[512];
    va_list values;
    va_start(values, format);
    (void)vsnprintf(words, sizeof words, format, values);
    va_end(values);
    const size_t length = strlen(words);
    const size_t kept = strnlen(message, sizeof message - length - 1);
    memmove(message + length, message, kept);
    memcpy(message, words, length);
    message[length + kept] = '\0';
}

svmx_status svmx__check_process(void) {
    return svmx__forked
               ? SVMX__FAIL(SVMX_ERROR_UNSUPPORTED,
                            "this process is a child of fork(), and its parent had opened OpenCL devices, "
                            "which do not work in a child; fork before the first context is made, or exec")
               : SVMX_OK;
}

#define TEXT(number) #number
#define VERSION(major, minor, patch) TEXT(major) "." TEXT(minor) "." TEXT(patch)

const char *svmx_version(void) {
    return VERSION(SVMX_VERSION_MAJOR, SVMX_VERSION_MINOR, SVMX_VERSION_PATCH);
}

svmx_status svmx__struct_take(void *to, size_t size, const void *from, size_t first_size, const char *name) {
    size_t given = 0;
    memset(to, 0, size);
    if (!from)
        return SVMX_OK;
    memcpy(&given, from, sizeof given);
    given = given ? given : first_size;
    if (given < first_size || given > 4096)
        return SVMX__INVALID("%s.size is %zu; set it to sizeof(%s)", name, given, name);
    for (size_t i = size; i < given; i++)
        if (((const char *)from)[i])
            return SVMX__FAIL(SVMX_ERROR_UNSUPPORTED, "%s sets a member that svmx %s does not have", name,
                              svmx_version());
    memcpy(to, from, svmx__min(given, size));
    return SVMX_OK;
}

const char *svmx_error_message(void) {
    return message;
}

const char *svmx_status_name(svmx_status status) {
#define NAME(status) [status] = #status
    static const char *const names[] = {
        NAME(SVMX_OK),
        NAME(SVMX_ERROR_INVALID),
        NAME(SVMX_ERROR_NO_DEVICE),
        NAME(SVMX_ERROR_UNSUPPORTED),
        NAME(SVMX_ERROR_HOST_MEMORY),
        NAME(SVMX_ERROR_DEVICE_MEMORY),
        NAME(SVMX_ERROR_BUSY),
        NAME(SVMX_ERROR_BUILD),
        NAME(SVMX_ERROR_DEVICE),
        NAME(SVMX_ERROR_CONFLICT),
        NAME(SVMX_ERROR_OVERFLOW),
        NAME(SVMX_ERROR_FILE),
        NAME(SVMX_ERROR_CANCELLED),
        NAME(SVMX_ERROR_CHECK),
    };
#undef NAME
    return (size_t)status < sizeof names / sizeof *names ? names[status] : "an unknown status";
}

svmx__failure *svmx__failure_new(svmx_status status) {
    const size_t size = strlen(message) + 1;
    svmx__failure *failure = malloc(sizeof *failure + size);
    if (!failure)
        return &unrecorded;
    *failure = (svmx__failure){1, status, memcpy(failure + 1, message, size)};
    return failure;
}

svmx__failure *svmx__failure_retain(svmx__failure *failure) {
    if (failure && failure != &unrecorded)
        failure->references++;
    return failure;
}

void svmx__failure_release(svmx__failure *failure) {
    if (failure && failure != &unrecorded && --failure->references == 0)
        free(failure);
}

svmx_status svmx__failure_report(const svmx__failure *failure) {
    return failure ? SVMX__FAIL(failure->status, "%s", failure->message) : SVMX_OK;
}

svmx_status svmx__failure_take(svmx__failure **slot) {
    svmx__failure *failure = *slot;
    const svmx_status status = svmx__failure_report(failure);
    *slot = failure ? failure->next : NULL;
    svmx__failure_release(failure);
    return status;
}
