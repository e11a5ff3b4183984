/*
 * A replay needs two things that an ordinary run does not give.
 *
 * The time of each command with the hardware to itself: so each is waited for as soon as it is enqueued.
 *
 * Every dependency, though the scheduler drops those on tasks that have ended: so the watchers report no end
 * until the program waits. To the scheduler, the devices seem slow, and the program runs ahead of them.
 */
#include "trace/record.h"

#include "base/text.h"
#include "platform/opencl.h"
#include "trace/sink.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

/* A program that polls never waits, so after this long without a task it is taken to be waiting. */
enum { PATIENCE_NS = 100000000 };

/* Some drivers do not say that a command is running. */
enum { LONGEST_COMMAND_NS = 2000000000 };

typedef struct recording {
    svmx__recorder hooks;
    svmx_context *context;
    svmx__sink *sink;
    unsigned rank, waiters;
    svmx__condition waited;
    uint64_t tasks;
    uint64_t running;          /* the task whose `run` has been called, or 0 */
    uint64_t run_ns, plan_ns;  /* the host's time in that, and the program's since its last task */
    uint64_t mark, last_added; /* the time up to which those are counted; when the program last made a task */
    bool reported, blocked;
} recording;

static recording *recording_of(svmx__scheduler *scheduler) {
    return SVMX__OWNER(scheduler->recorder, recording, hooks);
}

/* Each hook starts with this, and ends by moving `mark`, so that its own time counts for nothing. */
static void count_time(recording *self) {
    const uint64_t now = svmx__now();
    if (self->running)
        self->run_ns += now - self->mark;
    else if (self->waiters == 0)
        self->plan_ns += now - self->mark;
    self->mark = now;
}

static uint64_t id_of(recording *self, svmx__task *task) {
    if (!task->id)
        task->id = ++self->tasks;
    return task->id;
}

__attribute__((format(printf, 4, 5))) static void say(recording *self, const char *what, svmx__task *task,
                                                      const char *format, ...) {
    char line[1024];
    va_list values;
    int length = snprintf(line, sizeof line, "{\"context\":%u,\"%s\":%" PRIu64 ",", self->rank, what,
                          id_of(self, task));
    va_start(values, format);
    length += vsnprintf(line + length, sizeof line - (size_t)length, format, values);
    va_end(values);
    line[length++] = '}';
    const int error = svmx__sink_add(self->sink, line, (size_t)length);
    if (!error || self->reported || self->context->notice)
        return;
    self->reported = true;
    svmx__notice(self->context,
                 SVMX__FAIL(SVMX_ERROR_FILE, "the recording stops early: its file cannot be written: %s",
                            strerror(error)));
}

static void submitting(svmx__task *task, const svmx__task *parent) {
    recording *self = recording_of(task->scheduler);
    count_time(self);
    say(self, "submit", task,
        "\"at\":%" PRIu64 ",\"by\":%" PRIu64 ",\"parent\":%" PRIu64 ",\"host\":%" PRIu64, self->mark,
        self->running, parent ? parent->id : 0, self->running ? 0 : self->plan_ns);
    for (size_t i = 0; i < task->edge_count; i++)
        say(self, "edge", task, "\"after\":%" PRIu64, task->edges[i].earlier->id);
    self->mark = svmx__now();
    if (!self->running) {
        self->plan_ns = 0;
        self->last_added = self->mark;
    }
}

/* A queue that the user has may be waiting for the user, so that wait has a limit. The watcher reports any
 * failure. */
static bool run_alone(recording *self, cl_event event) {
    const uint64_t until = svmx__now() + LONGEST_COMMAND_NS;
    cl_int state = self->context->scheduler.shares_queues ? CL_QUEUED : CL_COMPLETE;
    while (!self->blocked && state > CL_COMPLETE &&
           clGetEventInfo(event, CL_EVENT_COMMAND_EXECUTION_STATUS, sizeof state, &state, NULL) ==
               CL_SUCCESS) {
        self->blocked = state > CL_RUNNING && svmx__now() > until;
        svmx__yield();
    }
    if (!self->blocked)
        (void)clWaitForEvents(1, &event);
    return !self->blocked;
}

static svmx_status run(svmx__task *task) {
    recording *self = recording_of(task->scheduler);
    count_time(self);
    const uint64_t outer = self->running;
    const uint64_t outer_ns = self->run_ns;
    self->running = id_of(self, task);
    self->run_ns = 0;
    const svmx_status status = task->type->run(task);
    if (task->event)
        (void)clFlush(task->queue->handle);
    count_time(self);
    const bool alone = !task->event || run_alone(self, task->event);
    say(self, "start", task, "\"host\":%" PRIu64 ",\"alone\":%s,\"routine\":%s", self->run_ns,
        alone ? "true" : "false", task->queue && svmx__issuer_takes(task) ? "true" : "false");
    self->running = outer;
    self->run_ns = outer_ns;
    const uint64_t now = svmx__now();
    self->last_added += now - self->mark;
    self->mark = now;
    return status;
}

static const char *work_of(const svmx__task *task) {
    static const char *const names[] = {
        [SVMX__WORK_NONE] = "other",   [SVMX__WORK_KERNEL] = "kernel", [SVMX__WORK_TO_DEVICE] = "up",
        [SVMX__WORK_TO_HOST] = "down", [SVMX__WORK_BETWEEN] = "peer",  [SVMX__WORK_WITHIN] = "own",
        [SVMX__WORK_FILL] = "own",     [SVMX__WORK_DIFF] = "own",      [SVMX__WORK_APPLY] = "own",
        [SVMX__WORK_MERGE] = "own"};
    return task->queue ? names[task->label.work] : task->type->where == SVMX__ON_WORKER ? "worker" : "host";
}

static void ended(svmx__task *task) {
    recording *self = recording_of(task->scheduler);
    count_time(self);
    const svmx__queue *queue = task->queue;
    const unsigned device = queue ? queue->device : 0;
    const bool timed = task->timed && (queue || task->type->where == SVMX__ON_WORKER);
    char name[256];
    say(self, "end", task,
        "\"work\":\"%s\",\"device\":%u,\"queue\":%u,\"source\":%u,\"bytes\":%zu,\"time\":%" PRIu64
        ",\"name\":\"%s\"",
        work_of(task), device, queue ? (unsigned)(queue - self->context->devices[device].queues) : 0,
        task->label.source, task->label.bytes, timed ? task->stop - task->start : 0,
        svmx__escape(name, sizeof name, task->label.reason ? task->label.reason : "", SVMX__FOR_JSON));
    self->mark = svmx__now();
}

static void waiting(svmx__scheduler *scheduler, bool begins) {
    recording *self = recording_of(scheduler);
    count_time(self);
    self->waiters = begins ? self->waiters + 1 : self->waiters - 1;
    if (begins)
        svmx__condition_broadcast(&self->waited);
    self->last_added = self->mark = svmx__now();
}

static bool holds(svmx__scheduler *scheduler) {
    recording *self = recording_of(scheduler);
    const uint64_t due = self->last_added + PATIENCE_NS;
    if (self->waiters > 0 || svmx__now() >= due)
        return false;
    (void)svmx__condition_wait_until(&self->waited, scheduler->lock, due);
    return true;
}

svmx_status svmx__record_open(svmx_context *context, const char *path) {
    recording *self = malloc(sizeof *self);
    if (!self)
        return SVMX__NO_MEMORY();
    *self = (recording){{submitting, run, ended, waiting, holds}, context, .mark = svmx__now()};
    const svmx_status status = svmx__sink_open(path, "SVMX_RECORD", &self->sink, &self->rank);
    if (status != SVMX_OK) {
        free(self);
        return status;
    }
    svmx__condition_init(&self->waited);
    context->scheduler.recorder = &self->hooks;
    return SVMX_OK;
}

void svmx__record_close(svmx_context *context) {
    if (!context->scheduler.recorder)
        return;
    recording *self = recording_of(&context->scheduler);
    context->scheduler.recorder = NULL;
    svmx__sink_close(self->sink);
    svmx__condition_destroy(&self->waited);
    free(self);
}
