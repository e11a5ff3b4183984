/*
 * The ICD loader reads through a handle before we can check it. So an object's memory is kept for later ones
 * of its kind, and a released handle gives an error.
 */
#include "object.h"

#include <pthread.h>
#include <search.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

/* A released handle stays invalid until so many more have been. */
enum { QUARANTINE = 64 };

static struct {
    pthread_mutex_t lock;
    void *tree; /* of every address that an object has had */
    uint64_t made;
    struct {
        icd_object *first, *last;
        size_t count;
    } free[ICD_KINDS];
} all = {PTHREAD_MUTEX_INITIALIZER};

static int by_address(const void *a, const void *b) {
    return ((uintptr_t)a > (uintptr_t)b) - ((uintptr_t)a < (uintptr_t)b);
}

static icd_object *find_room(icd_kind kind, size_t size) {
    icd_object *object = all.free[kind].first;
    if (all.free[kind].count > QUARANTINE) {
        all.free[kind].first = object->next_free;
        all.free[kind].count--;
        memset(object + 1, 0, size - sizeof *object);
        return object;
    }
    object = calloc(1, size);
    if (object && tsearch(object, &all.tree, by_address))
        return object;
    free(object);
    return NULL;
}

void *icd_new(icd_kind kind, size_t size, void (*destroy)(void *object)) {
    pthread_mutex_lock(&all.lock);
    icd_object *object = find_room(kind, size);
    if (object) {
        object->dispatch = &icd_dispatch;
        object->serial = ++all.made;
        object->destroy = destroy;
        object->users = object->holds = 1;
        object->kind = kind;
    }
    pthread_mutex_unlock(&all.lock);
    return object;
}

bool icd_is(const void *handle, icd_kind kind) {
    pthread_mutex_lock(&all.lock);
    const bool known = handle && tfind(handle, &all.tree, by_address);
    pthread_mutex_unlock(&all.lock);
    return known && ((const icd_object *)handle)->kind == kind;
}

cl_int icd_check(const void *handle, icd_kind kind) {
    static const cl_int codes[ICD_KINDS] = {
        [ICD_CONTEXT] = CL_INVALID_CONTEXT,   [ICD_QUEUE] = CL_INVALID_COMMAND_QUEUE,
        [ICD_MEMORY] = CL_INVALID_MEM_OBJECT, [ICD_SAMPLER] = CL_INVALID_SAMPLER,
        [ICD_PROGRAM] = CL_INVALID_PROGRAM,   [ICD_KERNEL] = CL_INVALID_KERNEL,
        [ICD_EVENT] = CL_INVALID_EVENT};
    return icd_is(handle, kind) ? CL_SUCCESS : codes[kind];
}

void *icd_hold(void *object) {
    if (object)
        ((icd_object *)object)->holds++;
    return object;
}

void icd_drop(void *handle) {
    icd_object *object = handle;
    if (!object || --object->holds > 0)
        return;
    const icd_kind kind = atomic_exchange(&object->kind, ICD_FREE);
    object->destroy(object);
    pthread_mutex_lock(&all.lock);
    *(all.free[kind].count++ ? &all.free[kind].last->next_free : &all.free[kind].first) = object;
    all.free[kind].last = object;
    pthread_mutex_unlock(&all.lock);
}

static bool count_down(atomic_uint *count, unsigned least) {
    unsigned seen = *count;
    while (seen > least && !atomic_compare_exchange_weak(count, &seen, seen - 1))
        continue;
    return seen > least;
}

bool icd_drop_spare(void *object) {
    return count_down(&((icd_object *)object)->holds, 1);
}

cl_int icd_retain(void *handle, icd_kind kind) {
    ICD_TRY(icd_check(handle, kind));
    ((icd_object *)icd_hold(handle))->users++;
    return CL_SUCCESS;
}

cl_int icd_release(void *handle, icd_kind kind) {
    ICD_TRY(icd_check(handle, kind));
    ICD_NEED(count_down(&((icd_object *)handle)->users, 0), icd_check(NULL, kind));
    icd_drop(handle);
    return CL_SUCCESS;
}

void *icd_result(cl_int code, void *made, cl_int *error) {
    void *object;
    memcpy(&object, made, sizeof object);
    if (error)
        *error = code;
    if (code == CL_SUCCESS)
        return object;
    icd_drop(object);
    return NULL;
}

cl_int icd_farewell_add(_Atomic(icd_farewell *) *list, void (*function)(void), void *user) {
    ICD_NEED(function, CL_INVALID_VALUE);
    icd_farewell *added = malloc(sizeof *added);
    ICD_NEED(added, CL_OUT_OF_HOST_MEMORY);
    *added = (icd_farewell){NULL, function, user};
    added->next = atomic_exchange(list, added);
    return CL_SUCCESS;
}

cl_int icd_give(icd_answer out, const void *bytes, size_t size) {
    ICD_NEED(!out.value || out.room >= size, CL_INVALID_VALUE);
    if (out.value && size > 0)
        memcpy(out.value, bytes, size);
    if (out.size)
        *out.size = size;
    return CL_SUCCESS;
}

cl_int icd_give_text(icd_answer out, const char *text) {
    return icd_give(out, text ? text : "", text ? strlen(text) + 1 : 1);
}

cl_int icd_copy_properties(const void *list, size_t item, void **copy, size_t *size) {
    static const uint64_t end = 0;
    if (!list || item == 0)
        return CL_SUCCESS;
    for (*size = item; memcmp((const char *)list + *size - item, &end, item) != 0;)
        *size += 2 * item;
    ICD_NEED(*copy = malloc(*size), CL_OUT_OF_HOST_MEMORY);
    memcpy(*copy, list, *size);
    return CL_SUCCESS;
}

uint64_t icd_now(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (uint64_t)now.tv_sec * 1000000000U + (uint64_t)now.tv_nsec;
}
