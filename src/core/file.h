/* Homes that are files. Given any other home, the calls that admit or let go do nothing. */
#ifndef SVMX_CORE_FILE_H
#define SVMX_CORE_FILE_H

#include "core/home.h"

svmx_status svmx__file_open(svmx__home *home, const char *path, size_t size, unsigned flags);

/* Makes sure that touching a range will raise no signal: that it is there, and has blocks if it is written.
 */
svmx_status svmx__file_admit(const svmx__home *home, svmx__range range, bool writes);

/* Lets go of the pages that the host touched. They stay in the system's cache. */
void svmx__file_let_go(const svmx__home *home, svmx__range range);

void svmx__file_close(svmx__home *home);
svmx_status svmx__file_transfer(const svmx__home *home, svmx__range range, void *to, const void *from);
svmx_status svmx__file_flush(const svmx__home *home);

#endif
