/* What the linker puts between the library and the system. */
#ifndef FAULTS_WRAPS_H
#define FAULTS_WRAPS_H

#include <stddef.h>
#include <stdint.h>

/* Declares a function's original and starts its replacement. */
#define WRAP(type, name, ...)        \
    type __real_##name(__VA_ARGS__); \
    type __wrap_##name(__VA_ARGS__); \
    type __wrap_##name(__VA_ARGS__)

/* Fails the nth request from now for memory, address space or a thread. 0 calls it off. */
void heap_fail(uint64_t nth);
/* The call that has failed since the last heap_fail() with a number, or NULL. */
const char *heap_failed(void);
/* The blocks and threads that are alive, plus the pages that are mapped. */
size_t heap_live(void);

/* Releases the contexts and programs that were kept to spare later runs a build. */
void builds_release(void);

#endif
