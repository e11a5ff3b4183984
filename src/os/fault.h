/* Catches the host's accesses to closed pages. A fault opens all of its region, and is remembered. */
#ifndef SVMX_OS_FAULT_H
#define SVMX_OS_FAULT_H

#include "base/base.h"
#include "base/error.h"

svmx_status svmx__faults_watch(void *base, size_t size);
void svmx__faults_unwatch(const void *base);

/* Whether any region of the process has a fault to take. */
bool svmx__faults_pending(void);

/* Gives the offset of a region's first fault since the last call, if it had one. */
bool svmx__fault_take(const void *base, size_t *offset);

#endif
