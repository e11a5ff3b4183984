/* The timeline, in Chrome's trace format. Each device, and the host, is a process; each track is a thread. */
#include "trace/trace.h"

#include "base/text.h"
#include "trace/sink.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

/* Host work and merges run side by side, so each of the two has a pool of tracks. */
enum { POOL = 48, TRACKS = 2 * POOL, EVICTIONS = SVMX__QUEUES };

/* Escaped, all the texts of an event fit SVMX__LONGEST_EVENT. */
enum { TEXT = 1536 };

typedef struct track {
    uint64_t busy_until;
    bool named;
} track;

typedef struct svmx__trace {
    svmx_context *context;
    svmx__sink *sink;
    unsigned rank;
    bool reported;
    track tracks[][TRACKS]; /* of each device, then of the host */
} timeline;

/* A track's place in `tracks`. */
typedef struct spot {
    unsigned owner, index;
} spot;

typedef struct entry {
    const char *name, *category, *reason;
    const svmx__buffer *buffer;
    size_t bytes;
    const svmx__failure *failure;
    bool instant;
    uint64_t start, duration;
} entry;

typedef struct line {
    size_t length;
    char text[SVMX__LONGEST_EVENT];
} line;

__attribute__((format(printf, 2, 3))) static void add(line *out, const char *format, ...) {
    va_list values;
    va_start(values, format);
    out->length += (size_t)vsnprintf(out->text + out->length, sizeof out->text - out->length, format, values);
    va_end(values);
}

static void add_text(line *out, const char *key, const char *text) {
    char escaped[TEXT];
    add(out, "\"%s\":\"%s\"", key, svmx__escape(escaped, sizeof escaped, text, SVMX__FOR_JSON));
}

/* In microseconds. A float would take its decimal point from the locale. */
static void add_time(line *out, const char *key, uint64_t ns) {
    add(out, ",\"%s\":%" PRIu64 ".%03u", key, ns / 1000, (unsigned)(ns % 1000));
}

/* Viewers want ids that are unique in the file. */
static void begin(line *out, const timeline *trace, char phase, spot at, const char *name) {
    const unsigned long process = (trace->rank * (SVMX_MAX_DEVICES + 1UL) + at.owner + 1) * (TRACKS + 1);
    out->length = 0;
    add(out, "{\"ph\":\"%c\",\"pid\":%lu,\"tid\":%lu,", phase, process, process + 1 + at.index);
    add_text(out, "name", name);
}

static void send(timeline *trace, line *out) {
    svmx__assert_entered(trace->context);
    add(out, "}}");
    const int error = svmx__sink_add(trace->sink, out->text, out->length);
    if (!error || trace->reported || trace->context->notice)
        return;
    trace->reported = true;
    svmx__notice(trace->context,
                 SVMX__FAIL(SVMX_ERROR_FILE, "the timeline stops early: its file cannot be written: %s",
                            strerror(error)));
}

static void give_name(timeline *trace, spot at, const char *what, const char *name) {
    line out;
    begin(&out, trace, 'M', at, what);
    add(&out, ",\"args\":{");
    add_text(&out, "name", name);
    send(trace, &out);
}

static void name_owner(timeline *trace, unsigned owner) {
    char name[320];
    const int used = trace->rank ? snprintf(name, sizeof name, "context %u, ", trace->rank + 1) : 0;
    if (owner == trace->context->count)
        (void)snprintf(name + used, sizeof name - (size_t)used, "host");
    else
        (void)snprintf(name + used, sizeof name - (size_t)used, "device %u: %.256s", owner,
                       trace->context->devices[owner].hardware.name);
    give_name(trace, (spot){owner}, "process_name", name);
}

static void name_track(timeline *trace, spot at) {
    char pooled[32];
    (void)snprintf(pooled, sizeof pooled, "%s %u", at.index < POOL ? "merges" : "work", at.index % POOL + 1);
    give_name(trace, at, "thread_name",
              at.owner == trace->context->count ? pooled
              : at.index == EVICTIONS           ? "evictions"
                                                : trace->context->devices[at.owner].queues[at.index].name);
}

static void record(timeline *trace, spot at, entry what) {
    track *on = &trace->tracks[at.owner][at.index];
    if (!on->named)
        name_track(trace, at);
    on->named = true;
    /* A device's times are tied to the host's clock only roughly, but its queue is in order. */
    what.start = what.start > on->busy_until ? what.start : on->busy_until;
    on->busy_until = what.start + what.duration;

    line out;
    begin(&out, trace, what.instant ? 'i' : 'X', at, what.name);
    add(&out, ",\"cat\":\"%s\"", what.category);
    add_time(&out, "ts", what.start);
    if (!what.instant)
        add_time(&out, "dur", what.duration);
    add(&out, ",\"args\":{\"bytes\":%zu", what.bytes);
    const char *const notes[][2] = {{"reason", what.reason},
                                    {"buffer", what.buffer ? svmx__buffer_name(what.buffer) : NULL},
                                    {"error", what.failure ? what.failure->message : NULL}};
    for (size_t i = 0; i < SVMX__COUNT(notes); i++) {
        if (notes[i][1]) {
            add(&out, ",");
            add_text(&out, notes[i][0], notes[i][1]);
        }
    }
    send(trace, &out);
}

/* The first track of a pool that is free by `start`, or else the one that is free soonest. */
static spot pick(const timeline *trace, unsigned pool, uint64_t start) {
    const track *tracks = trace->tracks[trace->context->count];
    unsigned best = pool;
    for (unsigned i = pool; i < pool + POOL && tracks[best].busy_until > start; i++)
        best = tracks[i].busy_until < tracks[best].busy_until ? i : best;
    return (spot){trace->context->count, best};
}

void svmx__trace_task(svmx_context *context, const svmx__task *task) {
    /* Work that has no name here goes by its reason: a kernel's is the kernel's name. */
    static const struct {
        const char *name, *category;
    } kinds[] = {[SVMX__WORK_NONE] = {NULL, "other"},
                 [SVMX__WORK_KERNEL] = {NULL, "kernel"},
                 [SVMX__WORK_TO_DEVICE] = {"to device", "transfer"},
                 [SVMX__WORK_TO_HOST] = {"to host", "transfer"},
                 [SVMX__WORK_BETWEEN] = {"between devices", "transfer"},
                 [SVMX__WORK_WITHIN] = {"within device", "transfer"},
                 [SVMX__WORK_FILL] = {"fill", "fill"},
                 [SVMX__WORK_DIFF] = {NULL, "step"},
                 [SVMX__WORK_APPLY] = {NULL, "step"},
                 [SVMX__WORK_MERGE] = {"merge", "merge"}};
    const svmx__label *label = &task->label;
    const bool copies = label->work == SVMX__WORK_NONE && !task->queue && label->bytes > 0;
    const char *name = copies ? "host copy" : kinds[label->work].name;
    /* Such a task only groups others, which show for themselves. */
    if ((label->work == SVMX__WORK_NONE && task->type->where == SVMX__INLINE) || !(name || label->reason))
        return;
    const entry what = {.name = name ? name : label->reason,
                        .category = kinds[label->work].category,
                        .reason = name ? label->reason : NULL,
                        .buffer = label->buffer,
                        .bytes = label->bytes,
                        .failure = task->failure,
                        .instant = !task->timed,
                        .start = task->start ? task->start : svmx__now(),
                        .duration = task->timed ? task->stop - task->start : 0};
    const svmx__queue *queue = task->queue;
    record(context->trace,
           queue ? (spot){queue->device, (unsigned)(queue - context->devices[queue->device].queues)}
                 : pick(context->trace, label->work == SVMX__WORK_MERGE ? 0 : POOL, what.start),
           what);
}

void svmx__trace_eviction(const svmx__buffer *buffer, unsigned device, size_t bytes) {
    if (buffer->context->trace)
        record(buffer->context->trace, (spot){device, EVICTIONS},
               (entry){"eviction", "eviction", NULL, buffer, bytes, .instant = true, .start = svmx__now()});
}

svmx_status svmx__trace_open(svmx_context *context, const char *path) {
    timeline *trace = calloc(1, sizeof *trace + (context->count + 1) * sizeof *trace->tracks);
    if (!trace)
        return SVMX__NO_MEMORY();
    const svmx_status status = svmx__sink_open(path, "SVMX_TRACE", &trace->sink, &trace->rank);
    if (status != SVMX_OK) {
        free(trace);
        return status;
    }
    trace->context = context;
    for (unsigned owner = 0; owner <= context->count; owner++)
        name_owner(trace, owner);
    context->trace = trace;
    return SVMX_OK;
}

void svmx__trace_close(svmx_context *context) {
    if (!context->trace)
        return;
    svmx__sink_close(context->trace->sink);
    free(context->trace);
    context->trace = NULL;
}
