/* SVM allocations, and where their contents are. */
#include "svm.h"

#include <search.h>
#include <stdlib.h>

/* Commands share it, and a kernel at true addresses has it alone. */
static pthread_rwlock_t turn = PTHREAD_RWLOCK_INITIALIZER;
static pthread_mutex_t returning = PTHREAD_MUTEX_INITIALIZER;

/* Guards the list of those in a driver's SVM, and the bytes that they take. */
static pthread_mutex_t listing = PTHREAD_MUTEX_INITIALIZER;
static LIST_HEAD(, _cl_mem) real;
static atomic_size_t real_count;
static size_t real_bytes;

static void *by_shadow; /* by icd_lock */

static int compare(const void *a, const void *b) {
    const struct _cl_mem *one = a;
    const struct _cl_mem *other = b;
    if ((uintptr_t)one->shadow + one->size <= (uintptr_t)other->shadow)
        return -1;
    return (uintptr_t)other->shadow + other->size <= (uintptr_t)one->shadow;
}

cl_mem icd_svm_find(cl_context context, const void *pointer) {
    const struct _cl_mem key = {.shadow = (char *)pointer, .size = 1};
    pthread_mutex_lock(&icd_lock);
    cl_mem *found = tfind(&key, &by_shadow, compare);
    cl_mem svm = found && (*found)->context == context ? icd_hold(*found) : NULL;
    pthread_mutex_unlock(&icd_lock);
    return svm;
}

/* The first member whose cl_context has SVM on all its devices, or the count. */
static unsigned home(void) {
    for (unsigned m = 0; m < icd_members.count; m++) {
        bool able = true;
        for (const icd_member *other = icd_members.each; other < icd_members.each + icd_members.count;
             other++)
            able &= other->context != icd_members.each[m].context || other->svm != SVMX_SVM_NONE;
        if (able)
            return m;
    }
    return icd_members.count;
}

bool icd_svm_has_home(void) {
    return home() < icd_members.count;
}

bool icd_svm_any(void) {
    return real_count > 0;
}

bool icd_svm_reaches(unsigned member) {
    return icd_svm_has_home() && icd_members.each[member].context == icd_members.each[home()].context;
}

/* True addresses take a card's memory, and svmx's budget has none to give. So they get half of the rest. */
static size_t room_for_addresses(const icd_member *member) {
    size_t rest = member->memory;
    for (const icd_member *other = icd_members.each; other < icd_members.each + icd_members.count; other++)
        rest -= other->id == member->id ? icd_min(other->budget, rest) : 0;
    return member->host_memory ? SIZE_MAX : rest / 2;
}

/* Gives the shadow to the host, or takes it from it. */
static cl_int set_mapped(cl_mem svm, bool mapped) {
    cl_command_queue queue;
    ICD_TRY(icd_member_queue(home(), ICD_FOR_CHORES, &queue));
    if (mapped)
        return clEnqueueSVMMap(queue, CL_TRUE, CL_MAP_READ | CL_MAP_WRITE, svm->shadow, svm->size, 0, NULL,
                               NULL);
    ICD_TRY(clEnqueueSVMUnmap(queue, svm->shadow, 0, NULL, NULL));
    return clFinish(queue);
}

static void open_real(cl_mem svm, cl_svm_mem_flags flags, cl_uint alignment) {
    const icd_member *member = &icd_members.each[home()];
    const bool fine = flags & CL_MEM_SVM_FINE_GRAIN_BUFFER;
    pthread_mutex_lock(&listing);
    if (fine || icd_fits(real_bytes, svm->size, room_for_addresses(member)))
        svm->shadow = clSVMAlloc(member->context, fine ? flags : CL_MEM_READ_WRITE, svm->size, alignment);
    if (svm->shadow && !fine && set_mapped(svm, true) != CL_SUCCESS) {
        clSVMFree(member->context, svm->shadow);
        svm->shadow = NULL;
    }
    if (svm->shadow) {
        svm->storage = fine ? ICD_FINE : ICD_ADDRESSED;
        LIST_INSERT_HEAD(&real, svm, link);
        real_count++;
        real_bytes += svm->size;
    }
    pthread_mutex_unlock(&listing);
}

void icd_svm_close(cl_mem svm) {
    const bool addressed = svm->storage == ICD_ADDRESSED;
    if (addressed) /* a kernel may reach it without holding it */
        pthread_rwlock_rdlock(&turn);
    pthread_mutex_lock(&listing);
    LIST_REMOVE(svm, link);
    real_count--;
    real_bytes -= svm->size;
    pthread_mutex_unlock(&listing);
    if (addressed && !svm->away)
        (void)set_mapped(svm, false);
    clSVMFree(icd_members.each[home()].context, svm->shadow);
    if (addressed)
        pthread_rwlock_unlock(&turn);
}

static bool allows(cl_svm_mem_flags flags) {
    const cl_svm_mem_flags access = flags & (CL_MEM_READ_WRITE | CL_MEM_WRITE_ONLY | CL_MEM_READ_ONLY);
    const cl_svm_mem_flags rest = flags & ~access;
    return (access & (access - 1)) == 0 &&
           (rest == 0 || (rest == CL_MEM_SVM_FINE_GRAIN_BUFFER && icd_members.svm >= SVMX_SVM_FINE) ||
            (rest == (CL_MEM_SVM_FINE_GRAIN_BUFFER | CL_MEM_SVM_ATOMICS) &&
             icd_members.svm == SVMX_SVM_ATOMICS));
}

static cl_int allocate(cl_context context, cl_svm_mem_flags flags, size_t size, cl_uint alignment,
                       cl_mem *made) {
    enum { LARGEST_TYPE = 128 };
    char *shadow;
    ICD_TRY(icd_check(context, ICD_CONTEXT));
    ICD_NEED(allows(flags) && (alignment & (alignment - 1)) == 0 && alignment <= LARGEST_TYPE,
             CL_INVALID_VALUE);
    ICD_NEED(size > 0 && size <= icd_context_number(context, CL_DEVICE_MAX_MEM_ALLOC_SIZE), CL_INVALID_VALUE);
    ICD_TRY(icd_memory_new(context, CL_MEM_READ_WRITE, size, NULL, 0, made));
    cl_mem svm = *made;
    svm->is_svm = true;
    ICD_TRY(flags & CL_MEM_SVM_FINE_GRAIN_BUFFER ? CL_SUCCESS : icd_memory_allocate(svm));
    if (icd_svm_has_home())
        open_real(svm, flags, LARGEST_TYPE);
    svm->bytes = svm->storage == ICD_FINE ? svm->shadow : svm->bytes;
    ICD_NEED(svm->bytes, CL_MEM_OBJECT_ALLOCATION_FAILURE);
    ICD_TRY(icd_memory_shadow(svm, &shadow));
    svm->host = shadow;
    pthread_mutex_lock(&icd_lock);
    const bool known = tsearch(svm, &by_shadow, compare);
    pthread_mutex_unlock(&icd_lock);
    return known ? CL_SUCCESS : CL_OUT_OF_HOST_MEMORY;
}

void *icd_clSVMAlloc(cl_context context, cl_svm_mem_flags flags, size_t size, cl_uint alignment) {
    cl_mem made = NULL;
    return icd_result(allocate(context, flags, size, alignment, &made), &made, NULL) ? made->shadow : NULL;
}

void icd_clSVMFree(cl_context context, void *pointer) {
    cl_mem svm = icd_svm_find(context, pointer);
    pthread_mutex_lock(&icd_lock);
    const bool freed = svm && svm->shadow == pointer && tdelete(svm, &by_shadow, compare);
    pthread_mutex_unlock(&icd_lock);
    if (freed)
        (void)icd_release(svm, ICD_MEMORY);
    icd_drop(svm);
}

static cl_mem addressed_root(const icd_work *work, size_t index) {
    cl_mem memory = work->memories[index];
    return memory && memory->root->storage == ICD_ADDRESSED ? memory->root : NULL;
}

static bool has_addresses(const icd_work *work) {
    bool any = false;
    for (size_t i = 0; i < work->count; i++)
        any |= addressed_root(work, i) != NULL;
    return any;
}

/* Once a kernel has needed addresses, another may have the turn at any time. */
static atomic_bool contested;

bool icd_svm_may_wait(const icd_work *work) {
    return contested && has_addresses(work);
}

static cl_int copy_whole(cl_mem svm, char *to, char *from) {
    return icd_copy_rows(svm->context, (icd_rows){to}, (icd_rows){from}, (size_t[]){svm->size, 1, 1});
}

static cl_int bring_back(cl_mem svm) {
    if (!svm || !svm->away)
        return CL_SUCCESS;
    ICD_TRY(set_mapped(svm, true));
    const cl_int code = copy_whole(svm, svm->bytes, svm->shadow);
    svm->away = code != CL_SUCCESS && set_mapped(svm, false) == CL_SUCCESS;
    svm->holders = 0;
    return code;
}

cl_int icd_svm_enter(const icd_work *work) {
    cl_int code = CL_SUCCESS;
    if (!has_addresses(work))
        return CL_SUCCESS;
    pthread_rwlock_rdlock(&turn);
    pthread_mutex_lock(&returning);
    for (size_t i = 0; i < work->count && code == CL_SUCCESS; i++)
        code = bring_back(addressed_root(work, i));
    pthread_mutex_unlock(&returning);
    if (code != CL_SUCCESS)
        pthread_rwlock_unlock(&turn);
    return code;
}

void icd_svm_leave(const icd_work *work) {
    if (has_addresses(work))
        pthread_rwlock_unlock(&turn);
}

static cl_int send_away(cl_mem svm) {
    if (svm->storage != ICD_ADDRESSED || svm->away)
        return CL_SUCCESS;
    ICD_NEED(svm->open_maps[true] == 0, CL_INVALID_OPERATION);
    ICD_TRY(copy_whole(svm, svm->shadow, svm->bytes));
    ICD_TRY(set_mapped(svm, false));
    svm->away = true;
    return CL_SUCCESS;
}

static bool is_named(const icd_work *work, cl_mem svm) {
    bool named = false;
    for (size_t i = 0; i < work->count; i++)
        named |= work->memories[i] && work->memories[i]->root == svm;
    return named;
}

static bool is_reached(cl_context context, const icd_work *work, bool all, cl_mem svm) {
    return is_named(work, svm) || (all && svm->context == context &&
                                   (svm->storage == ICD_FINE || svm->open_maps[0] + svm->open_maps[1] == 0));
}

cl_int icd_svm_reach(cl_context context, const icd_work *work, bool all, icd_reach *reach) {
    cl_mem svm;
    *reach = (icd_reach){0};
    /* Kernels on fine-grained SVM alone may run side by side, and may wait for each other. */
    pthread_mutex_lock(&listing);
    LIST_FOREACH(svm, &real, link)
    reach->exclusive |= svm->storage == ICD_ADDRESSED && is_reached(context, work, all, svm);
    pthread_mutex_unlock(&listing);
    if (reach->exclusive) {
        contested = true;
        pthread_rwlock_wrlock(&turn);
    }
    pthread_mutex_lock(&listing);
    cl_int code =
        (reach->pointers = calloc(real_count + 1, sizeof(void *))) ? CL_SUCCESS : CL_OUT_OF_HOST_MEMORY;
    for (svm = LIST_FIRST(&real); svm && code == CL_SUCCESS; svm = LIST_NEXT(svm, link)) {
        if (!is_reached(context, work, all, svm) || (svm->storage == ICD_ADDRESSED && !reach->exclusive))
            continue;
        code = send_away(svm);
        reach->pointers[reach->count++] = svm->shadow;
    }
    pthread_mutex_unlock(&listing);
    if (code != CL_INVALID_OPERATION)
        return code;
    return icd_fail(
        context, code,
        "a kernel needs the true addresses of an SVM allocation, but a part of that is mapped for writing");
}

void icd_svm_end_reach(icd_reach *reach) {
    if (reach->exclusive)
        pthread_rwlock_unlock(&turn);
    free(reach->pointers);
}
