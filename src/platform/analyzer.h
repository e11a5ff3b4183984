/* Where svmx-analyze and its cache are on this machine. */
#ifndef SVMX_PLATFORM_ANALYZER_H
#define SVMX_PLATFORM_ANALYZER_H

#include "os/process.h"

typedef struct svmx__analyzer {
    svmx__executable tool; /* its path is empty if there is none */
    char missing[512];     /* then why, as a clause; else empty */
    char cache[PATH_MAX];  /* an absolute path, or empty for no cache */
    unsigned seconds;      /* after which a run is killed */
} svmx__analyzer;

/* A setting that is a switch or a path. */
typedef struct svmx__path_setting {
    bool off;
    char path[PATH_MAX]; /* empty for the default */
} svmx__path_setting;

void svmx__analyzer_find(const svmx__path_setting *tool, const svmx__path_setting *cache,
                         svmx__analyzer *analyzer);

#endif
