/* What lies at a range of this process's addresses. */
#ifndef SVMX_OS_MAPPINGS_H
#define SVMX_OS_MAPPINGS_H

#include "os/file.h"

typedef struct svmx__mappings {
    size_t mapped, readable, writable; /* how many of the first bytes are */
    svmx__file_id file;                /* if they are all a shared mapping of one range of it; else zeros */
    size_t offset;                     /* where in that file */
} svmx__mappings;

/* Where the system does not tell, all of the range passes for writable memory. */
svmx__mappings svmx__mappings_at(const void *pointer, size_t size);

/* The largest size that svmx__pages_map() could give now. It maps nothing to find out. */
size_t svmx__pages_largest(void);

#endif
