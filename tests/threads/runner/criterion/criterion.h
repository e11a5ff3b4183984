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

/* These give the line, and not the message. */
#define RUNNER_CHECK(condition, ...) \
    ((condition) ? (void)0 : cr_assert_fail("%s:%d failed", __FILE__, __LINE__))
#define RUNNER_COMPARE(op, a, b, ...) RUNNER_CHECK((a)op(b), ~)
#define cr_assert(...) RUNNER_CHECK(__VA_ARGS__, ~)
#define cr_assert_null(pointer) RUNNER_CHECK(!(pointer), ~)
#define cr_assert_eq(...) RUNNER_COMPARE(==, __VA_ARGS__, ~)
#define cr_assert_lt(...) RUNNER_COMPARE(<, __VA_ARGS__, ~)
#define cr_assert_gt(...) RUNNER_COMPARE(>, __VA_ARGS__, ~)
#define cr_assert_geq(...) RUNNER_COMPARE(>=, __VA_ARGS__, ~)
#define cr_expect_fail cr_assert_fail

#endif
