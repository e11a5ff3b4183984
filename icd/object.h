/* The handles that a program holds, and the answers to its queries. */
#ifndef ICD_OBJECT_H
#define ICD_OBJECT_H

#include "entries.h"

#include <stdatomic.h>
#include <stdbool.h>

#define ICD_TRY(call)                   \
    do {                                \
        const cl_int icd_code = (call); \
        if (icd_code != CL_SUCCESS)     \
            return icd_code;            \
    } while (0)

#define ICD_NEED(condition, code) \
    do {                          \
        if (!(condition))         \
            return (code);        \
    } while (0)

#define ICD_COUNT(array) (sizeof(array) / sizeof *(array))

typedef enum icd_kind {
    ICD_FREE,
    ICD_CONTEXT,
    ICD_QUEUE,
    ICD_MEMORY,
    ICD_SAMPLER,
    ICD_PROGRAM,
    ICD_KERNEL,
    ICD_EVENT,
    ICD_KINDS
} icd_kind;

/* The first member of every object. `holds` counts the program's references, `users`, and the platform's own.
 */
typedef struct icd_object {
    const cl_icd_dispatch *dispatch;
    _Atomic icd_kind kind;
    atomic_uint users, holds;
    uint64_t serial; /* tells it from later objects at its address */
    void (*destroy)(void *object);
    struct icd_object *next_free;
} icd_object;

/* Gives a zeroed object with one user, or NULL. All of a kind have one size. */
void *icd_new(icd_kind kind, size_t size, void (*destroy)(void *object));

/* Whether any value is the handle of a live object. */
bool icd_is(const void *handle, icd_kind kind);

/* Both ignore NULL. The last drop destroys, so it is made without locks. */
void *icd_hold(void *object);
void icd_drop(void *handle);
/* Drops it unless that would destroy it. */
bool icd_drop_spare(void *object);

/* clRetain* and clRelease*. */
cl_int icd_retain(void *handle, icd_kind kind);
cl_int icd_release(void *handle, icd_kind kind);

/* The error for a handle that is not of a kind. */
cl_int icd_check(const void *handle, icd_kind kind);

/* Ends a call that makes an object. If it failed, `*made` is released. */
void *icd_result(cl_int code, void *made, cl_int *error);

/* Functions that a program wants called at an object's end, newest first. */
typedef struct icd_farewell {
    struct icd_farewell *next;
    void (*function)(void);
    void *user;
} icd_farewell;

cl_int icd_farewell_add(_Atomic(icd_farewell *) *list, void (*function)(void), void *user);

/* Calls and frees them. */
#define ICD_FAREWELL(list, type, object)                                              \
    for (icd_farewell *icd_each = (list), *icd_next; icd_each; icd_each = icd_next) { \
        ((void (*)(type, void *))icd_each->function)(object, icd_each->user);         \
        icd_next = icd_each->next;                                                    \
        free(icd_each);                                                               \
    }

/* Where a clGet*Info call wants its answer. */
typedef struct icd_answer {
    size_t room;
    void *value;
    size_t *size;
} icd_answer;

cl_int icd_give(icd_answer out, const void *bytes, size_t size);
cl_int icd_give_text(icd_answer out, const char *text);
#define ICD_GIVE(out, type, value) icd_give(out, &(type){value}, sizeof(type))

/* Gives a copy of a list of pairs that ends in 0, and its size with that end; none for NULL. */
cl_int icd_copy_properties(const void *list, size_t item, void **copy, size_t *size);

static inline size_t icd_min(size_t a, size_t b) {
    return a < b ? a : b;
}

static inline size_t icd_max(size_t a, size_t b) {
    return a > b ? a : b;
}

/* Nanoseconds of CLOCK_MONOTONIC, as svmx's events give them. */
uint64_t icd_now(void);

#endif
