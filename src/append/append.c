/* Launches that append, and the accesses that make their lists join. */
#include "append/append.h"

#include "append/list.h"
#include "launch/args.h"
#include "memory/notice.h"

#include <stdlib.h>

static svmx__appends *make_appends(void) {
    svmx__appends *appends = calloc(1, sizeof *appends);
    if (!appends)
        return NULL;
    *appends = (svmx__appends){.lock = SVMX__RECURSIVE_MUTEX};
    svmx__link_init(&appends->open);
    svmx__link_init(&appends->spare);
    return appends;
}

/* Takes the appends' lock, unless there are none. */
static svmx__appends *enter(svmx_context *context, bool make) {
    svmx__enter(context);
    if (!context->appends && make)
        context->appends = make_appends();
    svmx__appends *appends = context->appends;
    (void)svmx__leave(context, SVMX_OK);
    if (appends)
        svmx__mutex_lock(&appends->lock);
    return appends;
}

typedef struct append_arg {
    size_t record_size;
    uint32_t *count;
} append_arg;

svmx_arg svmx_append(void *list, size_t size, size_t record_size, uint32_t *count) {
    svmx__arg arg = {.kind = SVMX__KIND_append, .pointer = list, .size = size};
    memcpy(arg.own, &(append_arg){record_size, count}, sizeof(append_arg));
    return svmx__arg_seal(arg);
}

/* The footprints are the records and the count, and the detail is the record size. */
static svmx_status parse(const svmx__call *call, const svmx__arg *arg, svmx__operand *operand) {
    const svmx__parameter *counter = operand->parameter + 1;
    append_arg own;
    memcpy(&own, arg->own, sizeof own);
    const svmx__buffer *records = arg->size ? svmx__buffer_at(svmx__call_context(call), arg->pointer) : NULL;
    const svmx__buffer *count = svmx__buffer_at(svmx__call_context(call), own.count);
    if (own.record_size == 0)
        return SVMX__INVALID("the record size of an append list is 0");
    if (!own.count || (uintptr_t)own.count % sizeof(uint32_t) != 0)
        return SVMX__INVALID("the count of an append list is NULL, or is not aligned to 4 bytes");
    if (!count)
        return SVMX__INVALID("the count of an append list, at %p, is in no buffer of this context",
                             (void *)own.count);
    if (((records ? records->flags : 0) | count->flags) & SVMX_ALLOC_POINTERS)
        return SVMX__FAIL(SVMX_ERROR_UNSUPPORTED,
                          "records move when an append list is joined, so neither they nor "
                          "their count can be in a buffer with SVMX_ALLOC_POINTERS");
    if (counter->kind != SVMX__IS_UNKNOWN && counter->kind != SVMX__IS_GLOBAL)
        return SVMX__INVALID(
            "an append list is followed by its count, but the parameter `%s %s` is not a global pointer",
            counter->type, counter->name);
    operand->footprints[0] = svmx__footprint_of(arg->pointer, arg->size, SVMX__WRITE);
    operand->footprints[1] = svmx__footprint_of(own.count, sizeof *own.count, SVMX__WRITE);
    operand->extra = arg->size;
    operand->detail = own.record_size;
    return SVMX_OK;
}

static svmx_status launch(const svmx__call *call, const svmx__operand *operand) {
    svmx__appends *appends = enter(svmx__call_context(call), true);
    svmx__operand parts[2];
    svmx__list *list;
    if (!appends)
        return SVMX__NO_MEMORY();
    svmx_status status = svmx__list_open(svmx__call_context(call), operand, &list);
    status = status == SVMX_OK ? svmx__list_lend(call, list, parts) : status;
    status = status == SVMX_OK ? svmx__launch_expanded(call, operand, parts) : status;
    svmx__mutex_unlock(&appends->lock);
    return status;
}

const svmx__kind svmx__kind_append = {
    "an append list", 2, SVMX__FITS_GLOBAL, .indirect = true, .parse = parse, .launch = launch};

static bool concerns(const svmx__list *list, const void *pointer, size_t size) {
    const svmx__range range = svmx__addresses(pointer, size);
    return !pointer || (list->size > 0 && svmx__overlap(range, svmx__addresses(list->records, list->size))) ||
           svmx__overlap(range, svmx__addresses(list->count, sizeof *list->count));
}

static void gather_kernels(const svmx_context *context, const svmx__list *list, svmx__deps *deps) {
    for (unsigned d = 0; d < context->count; d++) {
        svmx__buffer *ledger = list->parts[d].used ? svmx__buffer_at(context, list->parts[d].ledger) : NULL;
        if (ledger)
            svmx__directory_pending(&ledger->directory, (svmx__range){0, ledger->host.size}, deps);
    }
}

/* Waits for the lists' kernels, and meanwhile lets other threads' launches have the appends' lock. */
static svmx_status await_kernels(svmx_context *context, const void *pointer, size_t size) {
    svmx__appends *appends = context->appends;
    svmx__deps deps = {0};
    svmx__task *task;
    svmx__enter(context);
    SVMX__EACH(link, &appends->open) {
        const svmx__list *list = SVMX__OWNER(link, svmx__list, link);
        if (concerns(list, pointer, size))
            gather_kernels(context, list, &deps);
    }
    const svmx_status status = svmx__task_join(&context->scheduler, &deps, NULL, &task);
    svmx__mutex_unlock(&appends->lock);
    if (status == SVMX_OK) /* a kernel's failure is for the join to pass on */
        (void)svmx__scheduler_wait(&context->scheduler, task);
    (void)svmx__leave(context, SVMX_OK);
    svmx__mutex_lock(&appends->lock);
    return status;
}

svmx_status svmx__append_settle(svmx_context *context, const void *pointer, size_t size, bool waits) {
    svmx__appends *appends = enter(context, false);
    if (!appends)
        return SVMX_OK;
    svmx_status status =
        waits && !svmx__link_alone(&appends->open) ? await_kernels(context, pointer, size) : SVMX_OK;
    SVMX__EACH(link, &appends->open) {
        svmx__list *list = SVMX__OWNER(link, svmx__list, link);
        if (status == SVMX_OK && concerns(list, pointer, size))
            status = svmx__list_join(context, list, waits);
    }
    if (!pointer && status == SVMX_OK)
        svmx__lists_trim(context, SVMX__SPARE_LISTS);
    svmx__mutex_unlock(&appends->lock);
    return status;
}

/* The buffer of a list's records or count that has this kind of host memory, or NULL. */
static const svmx__buffer *part_in(const svmx__list *list, const svmx__host_kind *kind) {
    for (size_t i = SVMX__COUNT(list->open_ranges); i-- > 0;)
        if (list->open_ranges[i].buffer && list->open_ranges[i].buffer->host.kind == kind)
            return list->open_ranges[i].buffer;
    return NULL;
}

static svmx_status join_at_exit(svmx_context *context, svmx__list *list, svmx__waiter wait) {
    svmx__deps deps = {0};
    svmx__task *task;
    if (part_in(list, &svmx__host_registered))
        return SVMX__INVALID("an append list there involves registered memory, which an exit leaves alone");
    svmx__enter(context);
    gather_kernels(context, list, &deps);
    svmx_status status = svmx__task_join(&context->scheduler, &deps, NULL, &task);
    if (status == SVMX_OK && wait(&context->scheduler, task) == SVMX_ERROR_CANCELLED)
        status = SVMX_ERROR_CANCELLED;
    SVMX__TRY(svmx__leave(context, status));
    return svmx__list_join(context, list, true);
}

bool svmx__append_at_exit(svmx_context *context, bool files, bool prints, svmx__waiter wait) {
    svmx__appends *appends = enter(context, false);
    bool silent = true;
    if (!appends)
        return true;
    SVMX__EACH(link, &appends->open) {
        svmx__list *list = SVMX__OWNER(link, svmx__list, link);
        const svmx__buffer *file = part_in(list, &svmx__host_file);
        if ((file != NULL) != files || join_at_exit(context, list, wait) == SVMX_OK)
            continue;
        /* A list that was closed has failed its records, and the write-back says so. */
        const bool still_open = link_next->previous == link;
        if (file && prints && still_open) {
            svmx__enter(context);
            svmx__print_loss(file);
            svmx__unlock(&context->scheduler);
            silent = false;
        }
    }
    svmx__mutex_unlock(&appends->lock);
    return silent;
}

void svmx__append_release(svmx_context *context) {
    svmx__appends *appends = context->appends;
    if (!appends)
        return;
    /* A list in a file, or in the user's own memory, outlives the context. */
    SVMX__EACH(link, &appends->open) {
        (void)svmx__list_join(context, SVMX__OWNER(link, svmx__list, link), true);
    }
    SVMX__EACH(link, &appends->open) {
        svmx__list *list = SVMX__OWNER(link, svmx__list, link);
        const svmx__buffer *file = part_in(list, &svmx__host_file);
        const svmx__buffer *kept = file ? file : part_in(list, &svmx__host_registered);
        if (kept)
            svmx__print_loss(kept);
        svmx__list_close(context, list);
    }
    svmx__lists_trim(context, 0);
    svmx_kernel_release(appends->place[0]);
    svmx_kernel_release(appends->place[1]);
    svmx_program_release(appends->program);
    svmx__mutex_destroy(&appends->lock);
    free(appends);
    context->appends = NULL;
}
