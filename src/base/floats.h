/* A program may flush denormals, as -ffast-math makes it do, round another way or trap, and so may the
 * threads that it starts. Devices do none of that. <fenv.h> would need libm. */
#ifndef SVMX_BASE_FLOATS_H
#define SVMX_BASE_FLOATS_H

#include <stdint.h>

#if defined(__x86_64__)
#define SVMX__FLOATS_DEFAULT 0x1f80U
#else
#define SVMX__FLOATS_DEFAULT 0U
#endif

/* Sets this thread's floating-point mode, and returns the old one. */
static inline uint64_t svmx__floats_set(uint64_t mode) {
    uint64_t old = 0;
#if defined(__x86_64__)
    const uint32_t word = (uint32_t)mode;
    __asm__ volatile("stmxcsr %0\n\tldmxcsr %1" : "+m"(old) : "m"(word) : "memory");
#elif defined(__aarch64__)
    __asm__ volatile("mrs %0, fpcr\n\tmsr fpcr, %1" : "=&r"(old) : "r"(mode) : "memory");
#else
    (void)mode;
#endif
    return old;
}

#endif
