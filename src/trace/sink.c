#include "trace/sink.h"

#include "base/base.h"
#include "os/thread.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

static const char head[] = "{\"displayTimeUnit\":\"ns\",\"traceEvents\":[";
static const char tail[] = "\n]}\n";

enum { TAIL = sizeof tail - 1, BATCH = 64 * 1024 };

/* It outlives its users, so that a later context adds to the file and does not wipe it. */
struct svmx__sink {
    svmx__sink *next;
    dev_t device;
    ino_t inode;
    pid_t process;
    off_t end; /* where the tail starts */
    unsigned users, opened;
    int file, error;
    bool empty;
    size_t used;
    char *pending;
};

static svmx__mutex lock = SVMX__MUTEX;
static svmx__sink *sinks;

static int write_at(int file, const char *bytes, size_t size, off_t offset) {
    for (size_t done = 0; done < size;) {
        const ssize_t count = pwrite(file, bytes + done, size - done, offset + (off_t)done);
        if (count <= 0 && (count == 0 || errno != EINTR))
            return count == 0 ? ENOSPC : errno;
        done += count > 0 ? (size_t)count : 0;
    }
    return 0;
}

/* A child of fork() inherits what is pending, but the file is its parent's. */
static void flush(svmx__sink *sink) {
    if (!sink->error && sink->process == getpid()) {
        memcpy(sink->pending + sink->used, tail, TAIL);
        sink->error = write_at(sink->file, sink->pending, sink->used + TAIL, sink->end);
        if (!sink->error)
            sink->end += (off_t)sink->used;
        else if (sink->end > 0 && ftruncate(sink->file, sink->end + TAIL) == 0)
            (void)write_at(sink->file, tail, TAIL, sink->end);
    }
    sink->used = 0;
}

static void put(svmx__sink *sink, const char *text, size_t length) {
    memcpy(sink->pending + sink->used, text, length);
    sink->used += length;
}

static svmx__sink *sink_of(const struct stat *about) {
    svmx__sink *sink = sinks;
    while (sink &&
           (sink->device != about->st_dev || sink->inode != about->st_ino || sink->process != getpid()))
        sink = sink->next;
    if (sink)
        return sink;
    sink = malloc(sizeof *sink);
    if (sink) {
        *sink = (svmx__sink){sinks, about->st_dev, about->st_ino, getpid()};
        sinks = sink;
    }
    return sink;
}

/* Goes on where the last user stopped, unless the file has changed since. */
static int resume(svmx__sink *sink, const struct stat *about) {
    sink->error = 0;
    if (sink->end > 0 && about->st_size == sink->end + TAIL)
        return 0;
    if (S_ISREG(about->st_mode) && ftruncate(sink->file, 0) != 0)
        return errno;
    sink->end = sink->opened = 0;
    sink->empty = true;
    put(sink, head, sizeof head - 1);
    flush(sink);
    return sink->error;
}

static void leave(svmx__sink *sink) {
    if (--sink->users > 0)
        return;
    close(sink->file);
    free(sink->pending);
    sink->pending = NULL;
}

/* Takes over `file`, and returns an errno. */
static int join(int file, svmx__sink **joined) {
    struct stat about;
    const int error = fstat(file, &about) == 0 ? 0 : errno;
    svmx__sink *sink = *joined = error ? NULL : sink_of(&about);
    if (!sink || sink->users++ > 0) {
        close(file);
        return sink ? 0 : error ? error : ENOMEM;
    }
    sink->file = file;
    sink->pending = malloc(BATCH + 2 + SVMX__LONGEST_EVENT + TAIL);
    const int resumed = sink->pending ? resume(sink, &about) : ENOMEM;
    if (resumed)
        leave(sink);
    return resumed;
}

static svmx_status refuse(const char *path, int error) {
    return error == ENOMEM
               ? SVMX__NO_MEMORY()
               : SVMX__FAIL(SVMX_ERROR_FILE, "the trace file %s (SVMX_TRACE) cannot be written: %s", path,
                            strerror(error));
}

svmx_status svmx__sink_open(const char *path, svmx__sink **sink, unsigned *rank) {
    /* Opening a pipe that nobody reads would otherwise wait for ever. */
    const int file = open(path, O_WRONLY | O_CREAT | O_CLOEXEC | O_NONBLOCK | O_NOCTTY, 0666);
    if (file < 0)
        return refuse(path, errno);
    svmx__mutex_lock(&lock);
    const int error = join(file, sink);
    if (!error)
        *rank = (*sink)->opened++;
    svmx__mutex_unlock(&lock);
    return error ? refuse(path, error) : SVMX_OK;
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
