/* The per-thread error message, and failures that outlive the call that met them. */
#ifndef SVMX_BASE_ERROR_H
#define SVMX_BASE_ERROR_H

#include "base/base.h"

#include "os/fork.h"

#include <svmx.h>

__attribute__((format(printf, 1, 2))) void svmx__say(const char *format, ...);

/* Puts words before the current message. */
__attribute__((format(printf, 1, 2))) void svmx__say_first(const char *format, ...);

/* Sets the message, and is the status. */
#define SVMX__FAIL(status, ...) (svmx__say(__VA_ARGS__), (status))
#define SVMX__INVALID(...) SVMX__FAIL(SVMX_ERROR_INVALID, __VA_ARGS__)
#define SVMX__NO_MEMORY() SVMX__FAIL(SVMX_ERROR_HOST_MEMORY, "the host is out of memory")

#define SVMX__TRY(call)                    \
    do {                                   \
        const svmx_status tried_ = (call); \
        if (tried_ != SVMX_OK)             \
            return tried_;                 \
    } while (0)

/* Refuses a null parameter by name. */
#define SVMX__NEED(parameter)                                               \
    do {                                                                    \
        if (!(parameter))                                                   \
            return SVMX__INVALID("%s: `%s` is NULL", __func__, #parameter); \
    } while (0)

/* Refuses every call in a child of fork(). */
svmx_status svmx__check_process(void);

/* Starts a public call on one of svmx's objects. */
#define SVMX__USE(object)                 \
    do {                                  \
        SVMX__NEED(object);               \
        SVMX__TRY(svmx__check_process()); \
    } while (0)

/* Copies a caller's struct that starts with its size. `first_size` is its size in release 0.1. */
svmx_status svmx__struct_take(void *to, size_t size, const void *from, size_t first_size, const char *name);

/* A status and its message, shared by all that it fails. The context's lock guards the count. */
typedef struct svmx__failure {
    size_t references;
    svmx_status status;
    const char *message;
    bool told; /* a sync has reported it, or will */
    /* For one that waits as a notice; see memory/notice.h. */
    struct svmx__failure *next;
    const void *source;
    svmx__range about[2];
} svmx__failure;

/* Keeps the current message. Never NULL. */
svmx__failure *svmx__failure_new(svmx_status status);
svmx__failure *svmx__failure_retain(svmx__failure *failure);
void svmx__failure_release(svmx__failure *failure);

/* Makes it this thread's error. SVMX_OK for NULL. */
svmx_status svmx__failure_report(const svmx__failure *failure);

/* Reports the failure in `slot`, and leaves the next there, if any. */
svmx_status svmx__failure_take(svmx__failure **slot);

#endif
