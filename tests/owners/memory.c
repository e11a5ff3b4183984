/* Registered memory that is another owner's, or that cannot be written. */
#include "common.h"

#include <errno.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <stddef.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

TestSuite(memory, .init = make_folder, .fini = remove_folder);

TEST_STRATEGIES(memory, an_array_in_two_contexts) {
    const rig a = rig_open(setup), b = rig_open(setup);
    static uint32_t array[3 * WORDS];
    uint32_t *shared = array + 2 * WORDS;
    assert_ok(svmx_register(a.ctx, array, sizeof array, 0));
    assert_ok(svmx_register(b.ctx, array + 1, sizeof array - 4, 0));
    assert_ok(add(a, 0, array, 1));
    assert_fails(add(b, 0, array + WORDS - 1, 1), SVMX_ERROR_BUSY, "buffer 1 of another context");
    assert_ok(add(b, 1, array + WORDS, 2));
    assert_buffer(a.ctx, shared, 0);
    assert_buffer(b.ctx, shared, 0);
    assert_fails(add(b, 0, shared, 1), SVMX_ERROR_BUSY, "for reading");
    assert_ok(svmx_free(a.ctx, array));
    assert_ok(add(b, 0, shared, 3));
    assert_ok(svmx_free(b.ctx, array + 1));
    for (uint32_t i = 0; i < 3; i++)
        assert_all(array + i * WORDS, i + 1);

    uint32_t *theirs[] = {test_alloc(a.ctx, BYTES), open_file(a.ctx, path, BYTES, SVMX_CREATE)};
    for (size_t i = 0; i < 2; i++) {
        assert_ok(add(a, 0, theirs[i], 4));
        assert_ok(svmx_register(b.ctx, theirs[i], BYTES, 0));
        assert_fails(add(b, 0, theirs[i], 1), SVMX_ERROR_BUSY, "another context");
        assert_ok(svmx_free(b.ctx, theirs[i]));
        assert_buffer(a.ctx, theirs[i], 4);
    }
    rig_close(a);
    rig_close(b);
}

static void refuse_what_would_crash(rig r) {
    static const uint32_t constant[WORDS] = {5};
    const size_t page = (size_t)sysconf(_SC_PAGESIZE);
    uint32_t *out = test_alloc(r.ctx, BYTES);
    uint32_t *fixed = (uint32_t *)(uintptr_t)constant;
    assert_ok(svmx_register(r.ctx, fixed, BYTES, 0));
    assert_fails(add(r, 0, fixed, 1), SVMX_ERROR_INVALID, "read-only");
    assert_fails(svmx_map(r.ctx, fixed, 4, SVMX_OVERWRITE), SVMX_ERROR_INVALID, "read-only");
    assert_fails(svmx_fill(r.ctx, fixed, 4, "", 1), SVMX_ERROR_INVALID, "read-only");
    assert_fails(svmx_copy(r.ctx, fixed, out, 4), SVMX_ERROR_INVALID, "read-only");
    assert_ok(take(r, 0, constant, out));
    assert_holds(r.ctx, out, constant, BYTES);
    assert_ok(svmx_free(r.ctx, fixed));

    /* Writable, read-only, closed, and then not there. */
    char *pages = mmap(NULL, 4 * page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    cr_assert(pages != MAP_FAILED && mprotect(pages + 2 * page, page, PROT_NONE) == 0 &&
              munmap(pages + 3 * page, page) == 0);
    uint32_t *second = (uint32_t *)(void *)(pages + page);
    assert_fails(svmx_register(r.ctx, pages, 3 * page + 1, 0), SVMX_ERROR_INVALID, "not mapped");
    assert_fails(svmx_register(r.ctx, (void *)8, 8, SVMX_READ_ONLY), SVMX_ERROR_INVALID, "not mapped");
    assert_fails(svmx_register(r.ctx, (void *)(UINTPTR_MAX - 7), 64, 0), SVMX_ERROR_INVALID, "not mapped");
    assert_ok(svmx_register(r.ctx, pages, 3 * page, 0));
    cr_assert_eq(mprotect(second, page, PROT_READ), 0);
    assert_ok(add(r, 0, second - WORDS, 1));
    assert_fails(add(r, 0, second - 1, 1), SVMX_ERROR_INVALID, "read-only at offset");
    assert_ok(take(r, 1, second, out));
    assert_fails(take(r, 1, second + page / 4, out), SVMX_ERROR_INVALID, "not accessible");
    assert_ok(svmx_sync(r.ctx));
    cr_assert_eq(mprotect(second, page, PROT_READ | PROT_WRITE), 0);
    assert_ok(add(r, 0, second, 2));
    assert_ok(svmx_free(r.ctx, pages));
    assert_all(second - WORDS, 1);
    assert_all(second, 2);
    munmap(pages, 3 * page);
}

TEST_STRATEGIES(memory, that_cannot_be_written) {
    const rig r = rig_open(setup);
    refuse_what_would_crash(r);
    rig_close(r);
}

/* Before Linux 6.11, the list of mappings answers no query. This thread is made to see that. */
Test(memory, that_cannot_be_written_on_an_older_kernel) {
    enum { LOW_WORD = __BYTE_ORDER__ == __ORDER_BIG_ENDIAN__ ? 4 : 0, QUERY = 'f' << 8 | 17 };
    struct sock_filter steps[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_ioctl, 0, 4),
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, args[1]) + LOW_WORD),
        BPF_STMT(BPF_ALU | BPF_AND | BPF_K, 0xffff),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, QUERY, 0, 1),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | ENOTTY),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
    };
    const struct sock_fprog filter = {sizeof steps / sizeof *steps, steps};
    if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) != 0 ||
        prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter) != 0)
        cr_skip_test("this process cannot filter its system calls");
    const rig r = rig_open(TEST_COPY);
    refuse_what_would_crash(r);
    rig_close(r);
}
