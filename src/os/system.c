#include "os/system.h"

#include <sched.h>
#include <stdlib.h>
#include <unistd.h>

size_t svmx__host_cores(void) {
    cpu_set_t set;
    return sched_getaffinity(0, sizeof set, &set) == 0 ? (size_t)CPU_COUNT(&set) : 1;
}

size_t svmx__ram_size(void) {
    return (size_t)sysconf(_SC_PHYS_PAGES) * (size_t)sysconf(_SC_PAGESIZE);
}

bool svmx__runs_in_real_time(void) {
    return sched_getscheduler(0) == SCHED_FIFO;
}

const char *svmx__environment(const char *name) {
    return secure_getenv(name);
}

const char *svmx__absolute_path(const char *path, char whole[PATH_MAX]) {
    return realpath(path, whole) ? whole : path;
}

FILE *svmx__text_stream(char **text, size_t *size) {
    return open_memstream(text, size);
}
