/* Using the loader's own code keeps its search for drivers, its order of platforms and its layers. */
#include "loader.h"

#include "object.h"
#include "variables.h"

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <link.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/sendfile.h>
#include <unistd.h>

static void *loader;

/* The dynamic linker loads a file only once, so this takes a copy. It stays open, to keep its name taken. */
static const char *load_copy(const char *path) {
    const int from = open(path, O_RDONLY | O_CLOEXEC);
    const int copy = from < 0 ? -1 : memfd_create("libOpenCL", MFD_CLOEXEC);
    ssize_t sent = copy < 0 ? -1 : 1;
    while (sent > 0)
        sent = sendfile(copy, from, NULL, 1 << 20);
    const char *why = sent < 0 ? strerror(errno) : NULL;
    if (from >= 0)
        close(from);
    if (why)
        return why;
    char name[32];
    snprintf(name, sizeof name, "/proc/self/fd/%d", copy);
    loader = dlopen(name, RTLD_NOW | RTLD_LOCAL);
    return loader ? NULL : dlerror();
}

static bool set(const char *name, const char *value) {
    return (value ? setenv(name, value, 1) : unsetenv(name)) == 0;
}

/* Exchanges each of the loader's variables with its saved value. */
static bool swap_variables(void) {
    static const char *const names[] = {ICD_LOADER_VARIABLES};
    bool done = true;
    for (size_t i = 0; i < ICD_COUNT(names) && done; i++) {
        char saved[64];
        snprintf(saved, sizeof saved, ICD_SAVED "%s", names[i]);
        const char *current = getenv(names[i]);
        char *kept = current ? strdup(current) : NULL;
        done = (kept || !current) && set(names[i], getenv(saved)) && set(saved, kept);
        free(kept);
    }
    return done;
}

const char *icd_loader_open(void) {
    const struct link_map *file;
    void *usual = dlopen("libOpenCL.so.1", RTLD_LAZY | RTLD_LOCAL);
    if (!usual || dlinfo(usual, RTLD_DI_LINKMAP, &file) != 0)
        return dlerror();
    const char *why = load_copy(file->l_name);
    if (why)
        return why;
    if (!swap_variables())
        return strerror(ENOMEM);
    cl_uint count;
    (void)clGetPlatformIDs(0, NULL, &count); /* reads them. svmx says what is wrong, if it fails */
    return swap_variables() ? NULL : strerror(ENOMEM);
}

icd_function icd_loader_function(const char *name) {
    icd_function function;
    const void *address = dlsym(loader, name);
    memcpy(&function, &address, sizeof function);
    return function;
}
