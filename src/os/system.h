/* What the system tells of the machine and of this process. */
#ifndef SVMX_OS_SYSTEM_H
#define SVMX_OS_SYSTEM_H

#include <limits.h>
#include <stdbool.h>
#include <stdio.h>

/* The cores that this process may use, and the bytes of RAM. */
size_t svmx__host_cores(void);
size_t svmx__ram_size(void);

/* Whether ordinary work cannot preempt this thread, nor those that it starts. */
bool svmx__runs_in_real_time(void);

/* An environment variable, or NULL. A program that runs with raised privileges has none. */
const char *svmx__environment(const char *name);

/* Writes the absolute path of a file that exists, and returns that. Else it returns `path`. */
const char *svmx__absolute_path(const char *path, char whole[PATH_MAX]);

/* A stream that leaves what it is given in `*text`, once it is closed; or NULL. The caller frees the text. */
FILE *svmx__text_stream(char **text, size_t *size);

#endif
