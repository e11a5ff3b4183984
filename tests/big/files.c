/* Buffers that are files. */
#include "common.h"

#include <errno.h>
#include <fcntl.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/fsuid.h>
#include <sys/mount.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

static char folder[4096], first[4200], second[4200];

static void make_folder(void) {
    const char *parent = getenv("TMPDIR");
    snprintf(folder, sizeof folder, "%s/svmx-files-XXXXXX", parent && *parent ? parent : "/tmp");
    cr_assert_not_null(mkdtemp(folder));
    snprintf(first, sizeof first, "%s/first", folder);
    snprintf(second, sizeof second, "%s/second", folder);
}

static void remove_folder(void) {
    unlink(first);
    unlink(second);
    rmdir(folder);
}

TestSuite(files, .init = make_folder, .fini = remove_folder);

static void write_samples(const char *path, size_t size) {
    FILE *file = fopen(path, "wb");
    assert_that(file, "cannot create %s", path);
    for (size_t i = 0; i < size / 4; i++)
        fwrite_unlocked(&(uint32_t){sample(i)}, 4, 1, file);
    cr_assert_eq(fclose(file), 0);
}

/* Reads the file itself, without svmx. */
static void assert_file_holds(const char *path, size_t offset, size_t size, bool tripled) {
    FILE *file = fopen(path, "rb");
    assert_that(file && fseeko(file, (off_t)offset, SEEK_SET) == 0, "cannot open %s", path);
    for (size_t i = 0; i < size / 4; i++) {
        uint32_t word = 0;
        assert_that(fread_unlocked(&word, 4, 1, file) == 1 &&
                        word == (tripled ? 3 * sample(i) + 1 : sample(i)),
                    "word %zu of %s is wrong", i, path);
    }
    fclose(file);
}

static struct stat status_of(const char *path) {
    struct stat status;
    cr_assert_eq(stat(path, &status), 0);
    return status;
}

static uint32_t *open_file(svmx_context *ctx, const char *path, size_t size, unsigned flags) {
    uint32_t *buffer = svmx_open(ctx, path, size, flags, NULL);
    assert_that(buffer, "svmx_open failed: %s", svmx_error_message());
    return buffer;
}

static svmx_status try_open(svmx_context *ctx, const char *path, size_t size, unsigned flags) {
    svmx_status status;
    void *buffer = svmx_open(ctx, path, size, flags, &status);
    return buffer ? svmx_free(ctx, buffer) : status;
}

TEST_STRATEGIES(files, changes_arrive_by_flush_free_and_release) {
    const size_t size = 4 * KIB;
    svmx_context *ctx = test_open(setup, 2);
    svmx_kernel *kernel = triple_kernel(ctx);
    write_samples(first, size);
    const uint32_t *in = open_file(ctx, first, 0, SVMX_READ_ONLY);
    uint32_t *out = open_file(ctx, second, 3 * size, SVMX_CREATE);
    assert_ok(triple(kernel, 0, in, out, size));
    assert_ok(svmx_flush(ctx, out, size));
    assert_file_holds(second, 0, size, true);
    assert_ok(triple(kernel, 1, in, out + size / 4, size));
    assert_ok(svmx_free(ctx, out));
    assert_file_holds(second, size, size, true);
    out = open_file(ctx, second, 0, 0);
    assert_ok(triple(kernel, 1, in, out + size / 2, size));
    assert_fails(svmx_flush(ctx, test_alloc(ctx, 4), 4), SVMX_ERROR_INVALID, "not a file");
    svmx_kernel_release(kernel);
    svmx_context_release(ctx);
    assert_file_holds(second, 2 * size, size, true);
}

Test(files, a_read_only_file_refuses_every_change) {
    svmx_context *ctx = test_open(TEST_COPY, 1);
    svmx_kernel *kernel = triple_kernel(ctx);
    write_samples(first, KIB);
    uint32_t *file = open_file(ctx, first, 0, SVMX_READ_ONLY);
    uint32_t *other = test_alloc(ctx, KIB);
    assert_fails(triple(kernel, 0, other, file, KIB), SVMX_ERROR_INVALID, "read-only");
    assert_fails(svmx_map(ctx, file, KIB, SVMX_WRITE), SVMX_ERROR_INVALID, "read-only");
    assert_fails(svmx_fill(ctx, file, KIB, "", 1), SVMX_ERROR_INVALID, "read-only");
    assert_fails(svmx_copy(ctx, file, other, KIB), SVMX_ERROR_INVALID, "read-only");
    assert_fails(try_open(ctx, first, 4, SVMX_READ_ONLY | SVMX_TRUNCATE), SVMX_ERROR_INVALID, "read-only");
    assert_tripled(ctx, file, KIB, 0);
    svmx_kernel_release(kernel);
    svmx_context_release(ctx);
    assert_file_holds(first, 0, KIB, false);
}

Test(files, only_the_truncate_flag_discards_bytes) {
    svmx_context *ctx = test_open(TEST_COPY, 1);
    write_samples(first, 8 * KIB);
    assert_ok(try_open(ctx, first, KIB, 0));
    assert_ok(try_open(ctx, first, KIB, SVMX_CREATE));
    assert_fails(try_open(ctx, first, 0, SVMX_TRUNCATE), SVMX_ERROR_INVALID, "size");
    cr_assert_eq(status_of(first).st_size, 8 * KIB);
    assert_ok(try_open(ctx, first, 9 * KIB, SVMX_CREATE));
    cr_assert_eq(status_of(first).st_size, 9 * KIB);
    assert_file_holds(first, 0, 8 * KIB, false);
    assert_holds(ctx, open_file(ctx, first, 8, SVMX_TRUNCATE), &(uint64_t){0}, 8);
    cr_assert_eq(status_of(first).st_size, 8);
    svmx_context_release(ctx);
}

Test(files, a_missing_or_short_file_is_an_error) {
    const size_t size = 64 * KIB;
    svmx_context *ctx = test_open(TEST_COPY, 1);
    svmx_kernel *kernel = triple_kernel(ctx);
    assert_fails(try_open(ctx, first, size, 0), SVMX_ERROR_FILE, first);
    assert_fails(try_open(ctx, folder, 0, SVMX_READ_ONLY), SVMX_ERROR_FILE, "regular");
    write_samples(first, size);
    assert_fails(try_open(ctx, first, size + 1, 0), SVMX_ERROR_FILE, "too short");

    uint32_t *file = open_file(ctx, first, 0, 0);
    cr_assert_eq(truncate(first, KIB), 0);
    assert_fails(svmx_map(ctx, file, size, SVMX_READ), SVMX_ERROR_FILE, "too short");
    assert_fails(triple(kernel, 0, file, test_alloc(ctx, size), size), SVMX_ERROR_FILE, "too short");
    assert_tripled(ctx, file, KIB, 0);
    svmx_kernel_release(kernel);
    svmx_context_release(ctx);
}

Test(files, a_missing_permission_is_an_error) {
    enum { NOBODY = 65534 };
    svmx_context *ctx = test_open(TEST_COPY, 1);
    write_samples(first, KIB);
    cr_assert(chmod(first, 0444) == 0 && chmod(folder, 0555) == 0);
    /* Root may write to anything, so this thread gives that up. */
    const uid_t user = geteuid();
    setfsuid(user == 0 ? NOBODY : user);
    const bool bound = faccessat(AT_FDCWD, first, W_OK, AT_EACCESS) != 0;
    const svmx_status reading = try_open(ctx, first, 0, SVMX_READ_ONLY);
    const svmx_status creating = try_open(ctx, second, KIB, SVMX_CREATE);
    const svmx_status writing = try_open(ctx, first, 0, 0);
    setfsuid(user);
    cr_assert_eq(chmod(folder, 0700), 0);
    if (bound) {
        assert_fails(writing, SVMX_ERROR_FILE, strerror(EACCES));
        cr_assert(reading == SVMX_OK && creating == SVMX_ERROR_FILE);
    }
    svmx_context_release(ctx);
    if (!bound)
        cr_skip_test("this process cannot give up its right to write");
}

Test(files, a_limit_on_file_size_is_an_error_and_not_a_signal) {
    svmx_context *ctx = test_open(TEST_COPY, 1);
    struct rlimit usual;
    cr_assert_eq(getrlimit(RLIMIT_FSIZE, &usual), 0);
    write_samples(first, KIB);
    cr_assert_eq(setrlimit(RLIMIT_FSIZE, &(struct rlimit){GIB, usual.rlim_max}), 0);
    assert_fails(try_open(ctx, first, 2 * GIB, SVMX_CREATE), SVMX_ERROR_FILE, first);
    assert_fails(try_open(ctx, first, 2 * GIB, SVMX_TRUNCATE), SVMX_ERROR_FILE, first);
    assert_file_holds(first, 0, KIB, false);
    svmx_context_release(ctx);
}

Test(files, a_full_disk_is_an_error_before_any_write) {
    const size_t size = 4 * MIB;
    if (unshare(CLONE_NEWNS) != 0 || mount("none", "/", "none", MS_REC | MS_PRIVATE, NULL) != 0 ||
        mount("tmpfs", folder, "tmpfs", 0, "size=256k") != 0)
        cr_skip_test("cannot mount a small file system in a namespace of its own: %s", strerror(errno));
    svmx_context *ctx = test_open(TEST_COPY, 2);
    svmx_kernel *kernel = triple_kernel(ctx);
    uint32_t *in = alloc_samples(ctx, size);
    uint32_t *out = open_file(ctx, first, size, SVMX_CREATE);
    assert_ok(triple(kernel, 0, in, out, 4 * KIB));
    assert_fails(triple(kernel, 0, in, out, size), SVMX_ERROR_FILE, strerror(ENOSPC));
    assert_fails(svmx_map(ctx, out, size, SVMX_WRITE), SVMX_ERROR_FILE, strerror(ENOSPC));
    assert_fails(svmx_fill(ctx, out, size, "x", 1), SVMX_ERROR_FILE, strerror(ENOSPC));
    assert_fails(
        svmx_stream(kernel, GRID(size / 4),
                    ARGS(svmx_sliced(svmx_read(in, size), 4), svmx_sliced(svmx_overwrite(out, size), 4)),
                    &(svmx_schedule){.chunk = KIB}),
        SVMX_ERROR_FILE, strerror(ENOSPC));
    assert_ok(svmx_free(ctx, out));
    assert_file_holds(first, 0, 128 * KIB, true);
    svmx_kernel_release(kernel);
    svmx_context_release(ctx);
    cr_assert_eq(umount(folder), 0);
}

Test(files, kernels_reach_both_ends_of_8_tib) {
    const size_t huge = 8192 * GIB, size = 4 * KIB;
    write_samples(first, 0);
    if (truncate(first, (off_t)huge) != 0)
        cr_skip_test("the file system has no sparse files of 8 TiB");
    svmx_context *ctx = test_open((test_setup){SVMX_STRATEGY_AUTO, SVMX_CONTEXTS_AUTO}, 2);
    svmx_kernel *kernel = triple_kernel(ctx);
    uint32_t *in = alloc_samples(ctx, size);
    for (unsigned d = 0; d < 2; d++) /* the compiler's memory is not svmx's */
        assert_ok(triple(kernel, d, in, test_alloc(ctx, size), size));
    assert_ok(svmx_sync(ctx));

    const size_t before = resident_bytes();
    uint32_t *file = open_file(ctx, first, 0, 0);
    uint32_t *end = file + (huge - size) / 4;
    assert_ok(triple(kernel, 0, in, end, size));
    assert_ok(triple(kernel, 1, end, file, size));
    assert_tripled(ctx, file, size, 2);
    assert_ok(svmx_flush(ctx, file, huge));
    cr_assert_lt(resident_bytes(), before + 100 * MIB);
    assert_file_holds(first, huge - size, size, true);
    cr_assert_lt(status_of(first).st_blocks * 512, MIB);
    svmx_kernel_release(kernel);
    svmx_context_release(ctx);
}

typedef struct usage {
    svmx_context *ctx;
    size_t early, late, entries;
} usage;

static int measure(void *user, size_t done, size_t total) {
    usage *seen = user;
    size_t *most = done <= total / 4 ? &seen->early : &seen->late;
    const size_t now = resident_bytes();
    const size_t entries = test_counters(seen->ctx).directory_entries;
    *most = now > *most ? now : *most;
    seen->entries = entries > seen->entries ? entries : seen->entries;
    return 0;
}

Test(files, streaming_ten_budgets_keeps_host_memory_flat) {
    const size_t budget = test_scale(16 * MIB, 16 * KIB), size = 10 * budget;
    svmx_context *ctx = open_with_budget(TEST_COPY, 2, budget);
    svmx_kernel *kernel = triple_kernel(ctx);
    write_samples(first, size);
    const uint32_t *in = open_file(ctx, first, 0, SVMX_READ_ONLY);
    uint32_t *out = open_file(ctx, second, size, SVMX_CREATE);
    usage seen = {ctx};
    assert_ok(
        svmx_stream(kernel, GRID(size / 4),
                    ARGS(svmx_sliced(svmx_read(in, size), 4), svmx_sliced(svmx_overwrite(out, size), 4)),
                    &(svmx_schedule){.progress = measure, .user = &seen}));
    /* Keeping the last three quarters of either file would add 120 MiB. */
    cr_assert_lt(seen.late, seen.early + 48 * MIB, "from %zu to %zu bytes", seen.early, seen.late);
    cr_assert_lt(seen.entries, 64, "the directory grew to %zu entries", seen.entries);
    assert_file_holds(second, 0, size, true);
    svmx_kernel_release(kernel);
    svmx_context_release(ctx);
}
