/* The accesses that make open lists join, and the end of a context that has some. */
#include "append/append.h"

#include "append/set.h"
#include "memory/notice.h"

#include <stdio.h>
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

svmx__appends *svmx__appends_enter(svmx_context *context, bool make) {
    svmx__enter(context);
    if (!context->appends && make)
        context->appends = make_appends();
    svmx__appends *appends = context->appends;
    (void)svmx__leave(context, SVMX_OK);
    if (appends)
        svmx__mutex_lock(&appends->lock);
    return appends;
}

static bool concerns(const svmx__set *set, const void *pointer, size_t size) {
    SVMX__EACH_MEMBER(member, set) {
        if (member->size > 0 &&
            svmx__overlap(svmx__addresses(pointer, size), svmx__addresses(member->pointer, member->size)))
            return true;
    }
    return !pointer;
}

static void gather_kernels(const svmx_context *context, const svmx__set *set, svmx__deps *deps) {
    for (unsigned d = 0; d < context->count; d++) {
        svmx__buffer *ledger = set->used[d] ? svmx__buffer_at(context, set->members[0].hidden[d]) : NULL;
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
        const svmx__set *set = SVMX__OWNER(link, svmx__set, link);
        if (concerns(set, pointer, size))
            gather_kernels(context, set, &deps);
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
    svmx__appends *appends = svmx__appends_enter(context, false);
    if (!appends)
        return SVMX_OK;
    svmx_status status =
        waits && !svmx__link_alone(&appends->open) ? await_kernels(context, pointer, size) : SVMX_OK;
    SVMX__EACH(link, &appends->open) {
        svmx__set *set = SVMX__OWNER(link, svmx__set, link);
        if (status == SVMX_OK && concerns(set, pointer, size))
            status = svmx__set_join(context, set, waits);
    }
    if (!pointer && status == SVMX_OK)
        svmx__sets_trim(context, SVMX__SPARE_SETS);
    svmx__mutex_unlock(&appends->lock);
    return status;
}

static bool involves(const svmx__set *set, const svmx__host_kind *kind) {
    SVMX__EACH_MEMBER(member, set) {
        if (member->open_range.buffer && member->open_range.buffer->host.kind == kind)
            return true;
    }
    return false;
}

/* Prints the current message for each of a set's buffers that has this kind of host memory. */
static void print_losses(const svmx__set *set, const svmx__host_kind *kind) {
    char cause[1024];
    (void)snprintf(cause, sizeof cause, "%s", svmx_error_message());
    SVMX__EACH_MEMBER(member, set) {
        const svmx__buffer *buffer = member->open_range.buffer;
        const svmx__member *first = set->members;
        while (first->open_range.buffer != buffer)
            first++;
        if (first == member && buffer && buffer->host.kind == kind) {
            svmx__print_loss(buffer);
            svmx__say("%s", cause);
        }
    }
}

static svmx_status join_at_exit(svmx_context *context, svmx__set *set, svmx__waiter wait) {
    svmx__deps deps = {0};
    svmx__task *task;
    if (involves(set, &svmx__host_registered))
        return SVMX__INVALID("an append list there involves registered memory, which an exit leaves alone");
    svmx__enter(context);
    gather_kernels(context, set, &deps);
    svmx_status status = svmx__task_join(&context->scheduler, &deps, NULL, &task);
    if (status == SVMX_OK && wait(&context->scheduler, task) == SVMX_ERROR_CANCELLED)
        status = SVMX_ERROR_CANCELLED;
    SVMX__TRY(svmx__leave(context, status));
    return svmx__set_join(context, set, true);
}

bool svmx__append_at_exit(svmx_context *context, bool files, bool prints, svmx__waiter wait) {
    svmx__appends *appends = svmx__appends_enter(context, false);
    bool silent = true;
    if (!appends)
        return true;
    SVMX__EACH(link, &appends->open) {
        svmx__set *set = SVMX__OWNER(link, svmx__set, link);
        const bool file = involves(set, &svmx__host_file);
        if (file != files || join_at_exit(context, set, wait) == SVMX_OK)
            continue;
        /* A list that was closed has failed its records, and the write-back says so. */
        const bool still_open = link_next->previous == link;
        if (file && prints && still_open) {
            svmx__enter(context);
            print_losses(set, &svmx__host_file);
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
        (void)svmx__set_join(context, SVMX__OWNER(link, svmx__set, link), true);
    }
    SVMX__EACH(link, &appends->open) {
        svmx__set *set = SVMX__OWNER(link, svmx__set, link);
        print_losses(set, &svmx__host_file);
        print_losses(set, &svmx__host_registered);
        svmx__set_close(context, set);
    }
    svmx__sets_trim(context, 0);
    svmx_kernel_release(appends->place[0]);
    svmx_kernel_release(appends->place[1]);
    svmx_program_release(appends->program);
    svmx__mutex_destroy(&appends->lock);
    free(appends);
    context->appends = NULL;
}
