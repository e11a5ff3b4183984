/*
 * A trace file. All the contexts of a process that name one file share it, at once or not. It is whole
 * JSON after every write, so a program that crashes loses only its last events.
 */
#ifndef SVMX_TRACE_SINK_H
#define SVMX_TRACE_SINK_H

#include "base/error.h"

enum { SVMX__LONGEST_EVENT = 8192 };

typedef struct svmx__sink svmx__sink;

/* `setting` names it in an error. `*rank` is how many times the file was opened before. */
svmx_status svmx__sink_open(const char *path, const char *setting, svmx__sink **sink, unsigned *rank);

/* Adds a JSON object to the file's events. Returns the errno of a write that has failed, or 0. */
int svmx__sink_add(svmx__sink *sink, const char *event, size_t length);

void svmx__sink_close(svmx__sink *sink);

#endif
