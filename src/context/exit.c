/*
 * What a normal exit does for a context that was not released.
 *
 * The context stays usable throughout, for the program's other threads and its own exit handlers. Registered
 * memory is left alone, since it may have been on the stack of main().
 */
#include "os/exit.h"
#include "access/open_range.h"
#include "access/save.h"
#include "append/append.h"
#include "check/check.h"
#include "context/open.h"
#include "memory/notice.h"
#include "memory/owner.h"

enum { POLL_NS = 500000, LOSS_PRINTED = 1 };

/* A file's data is worth any wait. A report alone must not keep a program from ending. */
static const uint64_t patience_ns = 10000000000U;

static _Thread_local bool for_file;

/* It polls, since a thread that exits from a signal handler may be a waiter that blocks a condition. */
static svmx_status poll_for(svmx__scheduler *scheduler, svmx__task *task) {
    static uint64_t spent;
    svmx__task_want(svmx__task_retain(task));
    while (!svmx__task_done(task) && (for_file || spent < patience_ns)) {
        const uint64_t start = svmx__now();
        svmx__unlock(scheduler);
        svmx__sleep(POLL_NS);
        svmx__lock(scheduler);
        svmx__exit_beat();
        spent += for_file ? 0 : svmx__now() - start;
    }
    const svmx_status status = svmx__task_done(task)
                                   ? svmx__failure_report(task->failure)
                                   : SVMX__FAIL(SVMX_ERROR_CANCELLED, "the devices are still busy");
    svmx__task_release(task);
    return status;
}

static bool is_written_file(const svmx__buffer *buffer) {
    return buffer->host.kind->on_disk && svmx__owner_has_written(&buffer->host);
}

/* The program's own exit handlers get their chance to end a lease. Returns whether none is open. */
static bool end_leases(svmx__buffer *buffer, svmx__exit_stage stage) {
    SVMX__EACH_NODE(node, &buffer->open_ranges[0]) {
        svmx__open_range *lease = svmx__open_range_of(node);
        if (lease->kind != SVMX__BY_LEASE)
            continue;
        if (stage == SVMX__EXIT_FIRST || !is_written_file(buffer))
            return false;
        svmx__lease_abandon(lease);
    }
    return true;
}

/* Returns false if it fails. If another thread frees the buffer meanwhile, that thread is told instead. */
static bool write_back(svmx__buffer *buffer) {
    const svmx_context *context = buffer->context;
    const char *base = buffer->host.base;
    /* The second try saves what only travelled together with a failed kernel's range. */
    for (int tries = 0; tries < 2; tries++) {
        const svmx_status status = svmx__save_range(buffer, (svmx__range){0, buffer->host.size}, poll_for);
        if (svmx__buffer_at(context, base) != buffer)
            return true;
        if (buffer->host.kind->commit(&buffer->host) == SVMX_OK && status == SVMX_OK)
            return true;
    }
    return false;
}

static void finish_buffers(svmx__exit_job *job, svmx__exit_stage stage, bool files) {
    svmx_context *context = job->subject;
    size_t address = 0;
    for (svmx__node *node; (node = svmx__tree_from(&context->buffers, address));) {
        svmx__buffer *buffer = SVMX__OWNER(node, svmx__buffer, node);
        address = node->range.end;
        if (buffer->host.kind == &svmx__host_registered || is_written_file(buffer) != files ||
            !end_leases(buffer, stage))
            continue;
        if (!files) {
            (void)svmx__audit(buffer, poll_for);
        } else if (!write_back(buffer) && stage != SVMX__EXIT_FIRST) {
            svmx__print_loss(buffer);
            job->state = LOSS_PRINTED;
        }
    }
}

static void finish(svmx__exit_job *job, svmx__exit_stage stage) {
    svmx_context *context = job->subject;
    for (int files = 1; files >= 0 && job->state != LOSS_PRINTED; files--) {
        for_file = files;
        if (!svmx__append_at_exit(context, files, stage != SVMX__EXIT_FIRST, poll_for))
            job->state = LOSS_PRINTED;
        svmx__enter(context);
        finish_buffers(job, stage, files);
        context->scheduler.issuer.owes = true; /* no thread should be in a driver that is being unloaded */
        svmx__unlock(&context->scheduler);
    }
    if (stage != SVMX__EXIT_LAST)
        return;
    svmx__enter(context);
    svmx__check_collect(context);
    svmx__notices_print(context);
    svmx__unlock(&context->scheduler);
}

svmx_status svmx__finish_at_exit(svmx_context *context) {
    return svmx__exit_add((svmx__exit_job){finish, context}) ? SVMX_OK : SVMX__NO_MEMORY();
}
