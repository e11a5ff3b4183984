/* A child of fork() has none of its parent's threads, svmx's or a driver's, and may have their locks. */
#ifndef SVMX_OS_FORK_H
#define SVMX_OS_FORK_H

#include <stdbool.h>

/* Set in every child that is forked after svmx__fork_watch(). */
extern bool svmx__forked;

void svmx__fork_watch(void);

/* Has each child call `handler` first. */
void svmx__on_fork(void (*handler)(void));

#endif
