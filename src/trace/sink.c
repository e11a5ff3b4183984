#include "trace/sink.h"

#include "base/base.h"
#include "os/file.h"
#include "os/thread.h"

#include <errno.h>
#include <stdlib.h>

static const char head[] = "{\"displayTimeUnit\":\"ns\",\"traceEvents\":[";
static const char tail[] = "\n]}\n";

enum { TAIL = sizeof tail - 1, BATCH = 64 * 1024 };

/* It outlives its users, so that a later context adds to the file and does not wipe it. */
struct svmx__sink {
    svmx__sink *next;
    svmx__file_id id;
    int process;
    size_t end; /* where the tail starts */
    unsigned users, opened;
    int file, error;
    bool empty;
    size_t used;
    char *pending;
};

static svmx__mutex lock = SVMX__MUTEX;
static svmx__sink *sinks;

/* A child of fork() inherits what is pending, but the file is its parent's. */
static void flush(svmx__sink *sink) {
    if (!sink->error && sink->process == svmx__process_id()) {
        memcpy(sink->pending + sink->used, tail, TAIL);
        sink->error = svmx__file_write(sink->file, (svmx__range){sink->end, sink->end + sink->used + TAIL},
                                       sink->pending);
        if (!sink->error)
            sink->end += sink->used;
        else if (sink->end > 0 && svmx__file_resize(sink->file, sink->end + TAIL) == 0)
            (void)svmx__file_write(sink->file, (svmx__range){sink->end, sink->end + TAIL}, tail);
    }
    sink->used = 0;
}

static void put(svmx__sink *sink, const char *text, size_t length) {
    memcpy(sink->pending + sink->used, text, length);
    sink->used += length;
}

static svmx__sink *sink_of(const svmx__file_info *about) {
    svmx__sink *sink = sinks;
    while (sink && (sink->id.device != about->id.device || sink->id.inode != about->id.inode ||
                    sink->process != svmx__process_id()))
        sink = sink->next;
    if (sink)
        return sink;
    sink = malloc(sizeof *sink);
    if (sink) {
        *sink = (svmx__sink){sinks, about->id, svmx__process_id()};
        sinks = sink;
    }
    return sink;
}

/* Goes on where the last user stopped, unless the file has changed since. */
static int resume(svmx__sink *sink, const svmx__file_info *about) {
    sink->error = 0;
    if (sink->end > 0 && about->size == sink->end + TAIL)
        return 0;
    const int error = about->regular ? svmx__file_resize(sink->file, 0) : 0;
    if (error)
        return error;
    sink->end = sink->opened = 0;
    sink->empty = true;
    put(sink, head, sizeof head - 1);
    flush(sink);
    return sink->error;
}

static void leave(svmx__sink *sink) {
    if (--sink->users > 0)
        return;
    svmx__file_close(sink->file);
    free(sink->pending);
    sink->pending = NULL;
}

/* Takes over `file`, and returns an errno. */
static int join(int file, const svmx__file_info *about, svmx__sink **joined) {
    svmx__sink *sink = *joined = sink_of(about);
    if (!sink || sink->users++ > 0) {
        svmx__file_close(file);
        return sink ? 0 : ENOMEM;
    }
    sink->file = file;
    sink->pending = malloc(BATCH + 2 + SVMX__LONGEST_EVENT + TAIL);
    const int resumed = sink->pending ? resume(sink, about) : ENOMEM;
    if (resumed)
        leave(sink);
    return resumed;
}

static svmx_status refuse(const char *path, const char *setting, int error) {
    return error == ENOMEM ? SVMX__NO_MEMORY()
                           : SVMX__FAIL(SVMX_ERROR_FILE, "the trace file %s (%s) cannot be written: %s", path,
                                        setting, strerror(error));
}

svmx_status svmx__sink_open(const char *path, const char *setting, svmx__sink **sink, unsigned *rank) {
    svmx__file_info about;
    int file;
    int error = svmx__file_open(path, SVMX__FILE_WRITE | SVMX__FILE_CREATE, &file, &about);
    if (error)
        return refuse(path, setting, error);
    svmx__mutex_lock(&lock);
    error = join(file, &about, sink);
    if (!error)
        *rank = (*sink)->opened++;
    svmx__mutex_unlock(&lock);
    return error ? refuse(path, setting, error) : SVMX_OK;
}

int svmx__sink_add(svmx__sink *sink, const char *event, size_t length) {
    svmx__mutex_lock(&lock);
    put(sink, sink->empty ? " \n" : ",\n", 2);
    put(sink, event, length);
    sink->empty = false;
    if (sink->used >= BATCH)
        flush(sink);
    const int error = sink->error;
    svmx__mutex_unlock(&lock);
    return error;
}

void svmx__sink_close(svmx__sink *sink) {
    svmx__mutex_lock(&lock);
    flush(sink);
    leave(sink);
    svmx__mutex_unlock(&lock);
}

/* For programs that exit with a context open. In a child of fork(), the lock may never come free. */
__attribute__((destructor)) static void finish(void) {
    if (!svmx__mutex_lock_within(&lock, 1000000000))
        return;
    for (svmx__sink **at = &sinks; *at;) {
        svmx__sink *sink = *at;
        if (sink->users > 0) {
            flush(sink);
            at = &sink->next;
        } else {
            *at = sink->next;
            free(sink);
        }
    }
    svmx__mutex_unlock(&lock);
}
