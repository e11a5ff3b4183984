/* The host's accesses outside a map. */
#include "common.h"

#include <setjmp.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

/* A multiple of any page size. */
enum { PART = 1 << 16 };

TEST_STRATEGIES(host, outside_a_map) {
    svmx_context *ctx = open_checked(setup);
    char *buffer = test_alloc(ctx, 3 * PART);
    volatile char *bytes = buffer;
    assert_ok(svmx_set_name(ctx, buffer, "table"));
    (void)bytes[5];
    assert_fails(svmx_sync(ctx), SVMX_ERROR_CHECK, "offset 5 of table outside a map");
    assert_ok(svmx_sync(ctx));

    assert_ok(svmx_map(ctx, buffer + PART, PART, SVMX_WRITE));
    bytes[PART] = bytes[2 * PART - 1] = 1;
    assert_ok(svmx_sync(ctx));
    bytes[2 * PART] = 1;
    assert_fails(svmx_sync(ctx), SVMX_ERROR_CHECK, "offset 131072 of table");
    assert_ok(svmx_unmap(ctx, buffer + PART));
    bytes[PART] = 2;
    assert_fails(svmx_map(ctx, buffer, 1, SVMX_READ), SVMX_ERROR_CHECK, "offset 65536 of table");

    assert_ok(svmx_map(ctx, buffer, PART, SVMX_READ));
    cr_assert_eq(bytes[9], 0);
    assert_ok(svmx_sync(ctx));
    bytes[9] = 1;
    assert_ok(svmx_unmap(ctx, buffer));
    assert_fails(svmx_sync(ctx), SVMX_ERROR_CHECK, "offset 9 of table");

    bytes[11] = 1;
    assert_ok(svmx_free(ctx, buffer));
    assert_fails(svmx_sync(ctx), SVMX_ERROR_CHECK, "offset 11 of table");
    close_all(ctx);
}

Test(host, maps_that_share_a_page) {
    svmx_context *ctx = open_checked(TEST_COPY);
    char *buffer = test_alloc(ctx, 300);
    volatile char *bytes = buffer;
    assert_ok(svmx_map(ctx, buffer, 100, SVMX_WRITE));
    assert_ok(svmx_map(ctx, buffer + 100, 100, SVMX_READ));
    assert_ok(svmx_map(ctx, buffer + 200, 100, SVMX_OVERWRITE));
    assert_ok(svmx_unmap(ctx, buffer + 200));
    bytes[0] = 1;
    assert_ok(svmx_unmap(ctx, buffer));
    cr_assert_eq(bytes[100], 0);
    assert_ok(svmx_unmap(ctx, buffer + 100));
    assert_ok(svmx_sync(ctx));
    close_all(ctx);
}

Test(host, a_last_access_is_printed_at_release) {
    svmx_context *ctx = open_checked(TEST_COPY);
    char *buffer = test_alloc(ctx, 100);
    assert_ok(svmx_set_name(ctx, buffer, "\033[2Jresult"));
    (void)((volatile char *)buffer)[42];
    assert_ok(svmx_free(ctx, buffer));
    char *said = close_and_listen(ctx);
    cr_assert(strstr(said, "offset 42 of \\x1b[2Jresult outside a map"), "%s", said);
    free(said);
}

static sigjmp_buf escape;

static void leap(int number) {
    siglongjmp(escape, number);
}

static bool faults(const volatile char *address) {
    if (sigsetjmp(escape, 1))
        return true;
    (void)*address;
    return false;
}

Test(host, other_faults_reach_the_earlier_handler) {
    svmx_context *ctx = open_checked(TEST_COPY);
    cr_assert_eq(sigaction(SIGSEGV, &(struct sigaction){.sa_handler = leap}, NULL), 0);
    const char *buffer = test_alloc(ctx, 100);
    cr_assert(faults(mmap(NULL, PART, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0)));
    assert_ok(svmx_sync(ctx));
    cr_assert_not(faults(buffer));
    assert_fails(svmx_sync(ctx), SVMX_ERROR_CHECK, "offset 0");
    close_all(ctx);
}

Test(host, other_faults_still_end_the_process, .signal = SIGSEGV) {
    svmx_context *ctx = open_checked(TEST_COPY);
    signal(SIGSEGV, SIG_DFL);
    (void)test_alloc(ctx, 100);
    (void)*(volatile char *)mmap(NULL, PART, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
}
