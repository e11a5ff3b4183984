/* The part of Criterion that the fixture and the thread tests use. Criterion itself cannot start under
 * ThreadSanitizer: it maps its arena at addresses that the sanitizer keeps for itself. */
#ifndef RUNNER_CRITERION_H
#define RUNNER_CRITERION_H

#include <stdio.h>
#include <stdlib.h>

enum { RUNNER_SKIPPED = 77 };

void runner_add(const char *name, void (*test)(void));

#define Test(suite, name)                                                 \
    static void suite##_##name(void);                                     \
    __attribute__((constructor)) static void suite##_##name##_add(void) { \
        runner_add(#suite "::" #name, suite##_##name);                    \
    }                                                                     \
    static void suite##_##name(void)

#define RUNNER_END(status, ...) (fprintf(stderr, __VA_ARGS__), fputc('\n', stderr), exit(status))
#define cr_assert_fail(...) RUNNER_END(EXIT_FAILURE, __VA_ARGS__)
#define cr_skip_test(...) RUNNER_END(RUNNER_SKIPPED, __VA_ARGS__)

#endif
