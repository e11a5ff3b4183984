/* Two owners of one file. */
#include "common.h"

#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

TestSuite(claims, .init = make_folder, .fini = remove_folder);

static void assert_every_use_is_refused(rig r, uint32_t *words, const char *owner) {
    uint32_t own[WORDS] = {0};
    uint32_t *spare = test_alloc(r.ctx, BYTES);
    svmx_lease *lease;
    assert_fails(add(r, 0, words, 1), SVMX_ERROR_BUSY, owner);
    assert_fails(take(r, 1, words, spare), SVMX_ERROR_BUSY, owner);
    assert_fails(svmx_map(r.ctx, words + WORDS - 1, 4, SVMX_READ), SVMX_ERROR_BUSY, owner);
    assert_fails(svmx_fill(r.ctx, words, BYTES, "", 1), SVMX_ERROR_BUSY, owner);
    assert_fails(svmx_copy(r.ctx, own, words, BYTES), SVMX_ERROR_BUSY, owner);
    assert_fails(svmx_copy(r.ctx, words, own, BYTES), SVMX_ERROR_BUSY, owner);
    assert_fails(svmx_prefetch(r.ctx, words, BYTES, 0), SVMX_ERROR_BUSY, owner);
    assert_fails(svmx_acquire(r.ctx, 0, svmx_read(words, BYTES), &lease), SVMX_ERROR_BUSY, owner);
    assert_fails(svmx_launch(r.emit, 0, GRID(WORDS),
                             ARGS(svmx_append(words, BYTES, 4, spare), svmx_value(&(uint32_t){WORDS}, 4)),
                             NULL),
                 SVMX_ERROR_BUSY, owner);
}

Test(claims, a_file_that_is_open_twice) {
    const rig a = rig_open(TEST_COPY), b = rig_open(TEST_COPY);
    for (int way = 0; way < 4; way++) {
        const rig r = way & 1 ? b : a;
        uint32_t *first = open_file(a.ctx, path, 2 * BYTES, SVMX_CREATE | SVMX_TRUNCATE);
        unlink(other_path);
        cr_assert_eq((way & 2 ? link : symlink)(path, other_path), 0);
        uint32_t *second = open_file(r.ctx, other_path, 0, 0);
        assert_ok(svmx_set_name(a.ctx, first, "mine"));
        assert_ok(add(a, 0, first, 1));
        assert_every_use_is_refused(r, second, way & 1 ? "mine of another context" : "mine holds");
        assert_fails(try_open(r.ctx, path, 4, SVMX_TRUNCATE), SVMX_ERROR_BUSY, "mine");
        assert_ok(add(r, 1, second + WORDS, 5));
        assert_fails(add(a, 0, first + 1, 1), SVMX_ERROR_BUSY, "for writing");
        assert_ok(svmx_free(a.ctx, first));
        assert_ok(add(r, 1, second, 2));
        assert_ok(svmx_free(r.ctx, second));
        assert_file(path, 0, 3);
        assert_file(path, WORDS, 5);
    }
    rig_close(a);
    rig_close(b);
}

Test(claims, readers_share_and_a_flush_hands_over) {
    const rig r = rig_open(TEST_COPY);
    uint32_t *first = open_file(r.ctx, path, BYTES, SVMX_CREATE), *second = open_file(r.ctx, path, 0, 0);
    uint32_t *out = test_alloc(r.ctx, BYTES);
    assert_ok(add(r, 0, first, 1));
    assert_ok(svmx_flush(r.ctx, first, BYTES));
    assert_ok(take(r, 1, second, out));
    assert_buffer(r.ctx, out, 1);
    assert_buffer(r.ctx, first, 1);
    assert_fails(add(r, 0, first, 1), SVMX_ERROR_BUSY, "for reading");

    /* A device's copy would go stale. */
    assert_ok(svmx_flush(r.ctx, second, BYTES));
    assert_fails(add(r, 0, first, 1), SVMX_ERROR_BUSY, "for reading");
    assert_ok(svmx_evict(r.ctx, second, BYTES, SVMX_ALL_DEVICES));
    assert_ok(svmx_map(r.ctx, second, 4, SVMX_READ));
    assert_ok(svmx_flush(r.ctx, second, BYTES));
    assert_fails(add(r, 0, first, 1), SVMX_ERROR_BUSY, "for reading");
    assert_ok(svmx_unmap(r.ctx, second));
    assert_ok(svmx_flush(r.ctx, second, BYTES));
    assert_ok(add(r, 0, first, 1));
    assert_ok(svmx_evict(r.ctx, first, BYTES, SVMX_ALL_DEVICES));
    assert_ok(svmx_flush(r.ctx, first, BYTES));
    assert_ok(take(r, 1, second, out));
    assert_buffer(r.ctx, out, 2);

    /* So would the pattern of a fill. */
    assert_ok(svmx_fill(r.ctx, second, BYTES, &(uint32_t){9}, 4));
    assert_ok(svmx_flush(r.ctx, second, BYTES));
    assert_ok(add(r, 0, first, 1));
    assert_ok(svmx_free(r.ctx, first));
    assert_ok(take(r, 1, second, out));
    assert_buffer(r.ctx, out, 10);
    rig_close(r);
}

Test(claims, a_copy_is_refused_before_its_first_row) {
    svmx_context *ctx = test_open(TEST_COPY, 1);
    uint32_t *first = open_file(ctx, path, 4 * BYTES, SVMX_CREATE), *second = open_file(ctx, path, 0, 0);
    uint32_t ones[2 * WORDS];
    memset(ones, 1, sizeof ones);
    assert_ok(svmx_fill(ctx, first + 2 * WORDS, 4, "", 1));
    assert_fails(svmx_copy_2d(ctx, second, 2 * BYTES, ones, BYTES, BYTES, 2), SVMX_ERROR_BUSY, "buffer 1");
    assert_buffer(ctx, second, 0);
    svmx_context_release(ctx);
}

Test(claims, a_stream_or_split_is_refused_before_its_first_part) {
    const rig r = rig_open(TEST_COPY);
    uint32_t *first = open_file(r.ctx, path, 16 * BYTES, SVMX_CREATE), *second = open_file(r.ctx, path, 0, 0);
    const svmx_arg args[] = {svmx_sliced(svmx_write(second, 16 * BYTES), 4), svmx_value(&(uint32_t){1}, 4)};
    const svmx_schedule parts = {.chunk = WORDS};
    assert_ok(add(r, 0, first + 15 * WORDS, 1));
    assert_fails(svmx_stream(r.add, GRID(16 * WORDS), args, 2, &parts), SVMX_ERROR_BUSY, "buffer 1");
    assert_fails(svmx_launch_split(r.add, GRID(16 * WORDS), args, 2, &parts, NULL), SVMX_ERROR_BUSY,
                 "buffer 1");
    assert_fails(svmx_launch_split(r.add, GRID(16 * WORDS), args, 2, NULL, NULL), SVMX_ERROR_BUSY,
                 "buffer 1");
    assert_buffer(r.ctx, second, 0);
    assert_ok(svmx_stream(r.add, GRID(15 * WORDS), args, 2, &parts));
    assert_buffer(r.ctx, second + 14 * WORDS, 1);
    rig_close(r);
}

/* Against a plain array of who holds each byte. */
Test(claims, random_uses_are_refused_exactly_when_they_clash) {
    enum { SIZE = 200, OWNERS = 3, STEPS = 1500 };
    svmx_context *ctx = test_open(TEST_COPY, 1);
    unsigned char holds[OWNERS][SIZE] = {0};
    char *files[OWNERS];
    uint64_t seed = 1;
    for (size_t i = 0; i < OWNERS; i++)
        files[i] = (char *)open_file(ctx, path, SIZE, SVMX_CREATE);
    for (int step = 0; step < STEPS; step++) {
        const size_t who = test_random(&seed) % OWNERS, begin = test_random(&seed) % SIZE;
        const int what = (int)(test_random(&seed) % 16);
        const size_t size = 1 + test_random(&seed) % (what == 0 || SIZE - begin < 12 ? SIZE - begin : 12);
        const unsigned char wanted = what == 0 ? 0 : what < 4 ? SVMX_WRITE : SVMX_READ;
        bool clashes = false;
        for (size_t other = 0; other < OWNERS; other++)
            for (size_t at = begin; at < begin + size && other != who; at++)
                clashes |= wanted && holds[other][at] && holds[other][at] + wanted > 2 * SVMX_READ;
        const svmx_status status = wanted ? svmx_map(ctx, files[who] + begin, size, wanted)
                                          : svmx_flush(ctx, files[who] + begin, size);
        assert_that(status == (clashes ? SVMX_ERROR_BUSY : SVMX_OK), "step %d gave %s: %s", step,
                    svmx_status_name(status), svmx_error_message());
        if (wanted && !clashes)
            assert_ok(svmx_unmap(ctx, files[who] + begin));
        for (size_t at = begin; at < begin + size && !clashes; at++)
            holds[who][at] = wanted && holds[who][at] > wanted ? holds[who][at] : wanted;
    }
    svmx_context_release(ctx);
}

static size_t locks_on(const char *name) {
    struct stat status;
    char line[256], key[32];
    size_t count = 0;
    FILE *locks = fopen("/proc/locks", "r");
    if (!locks)
        cr_skip_test("the system does not list its locks");
    cr_assert_eq(stat(name, &status), 0);
    snprintf(key, sizeof key, ":%ju ", (uintmax_t)status.st_ino);
    while (fgets(line, sizeof line, locks))
        count += strstr(line, key) != NULL;
    fclose(locks);
    return count;
}

Test(claims, many_small_ranges_take_few_locks_unless_they_must) {
    enum { RANGES = 1500 };
    svmx_context *ctx = test_open(TEST_COPY, 1);
    uint32_t *first = open_file(ctx, path, 8 * RANGES, SVMX_CREATE);
    for (size_t i = 0; i < RANGES; i++)
        assert_ok(svmx_fill(ctx, first + 2 * i, 4, "", 1));
    const size_t locks = locks_on(path);
    cr_assert(locks > 1 && locks < 520, "%zu locks", locks);
    assert_ok(svmx_free(ctx, first));
    cr_assert_eq(locks_on(path), 0);

    uint32_t *both[] = {open_file(ctx, path, 0, 0), open_file(ctx, path, 0, 0)};
    for (size_t owner = 0; owner < 2; owner++)
        for (size_t i = 0; i < RANGES; i++)
            assert_ok(svmx_fill(ctx, both[owner] + 2 * i + owner, 4, &(uint32_t){6}, 4));
    svmx_context_release(ctx);
    assert_file(path, 2 * RANGES - WORDS, 6);
}

/* No lock of svmx's can be taken then, as on a file system that has none. */
Test(claims, the_users_own_lock_is_no_owner) {
    svmx_context *ctx = test_open(TEST_COPY, 1);
    const int file = open(path, O_RDWR | O_CREAT, 0600);
    cr_assert(file >= 0 && fcntl(file, F_OFD_SETLK, &(struct flock){.l_type = F_WRLCK}) == 0);
    uint32_t *first = open_file(ctx, path, BYTES, SVMX_TRUNCATE), *second = open_file(ctx, path, 0, 0);
    assert_ok(svmx_fill(ctx, first, BYTES, &(uint32_t){3}, 4));
    assert_fails(svmx_map(ctx, second, 4, SVMX_READ), SVMX_ERROR_BUSY, "buffer 1");
    svmx_context_release(ctx);
    assert_file(path, 0, 3);
    close(file);
}

Test(claims, a_registered_mapping_of_a_held_file) {
    const size_t page = (size_t)sysconf(_SC_PAGESIZE);
    svmx_context *ctx = test_open(TEST_COPY, 1);
    char *opened = (char *)open_file(ctx, path, 2 * page, SVMX_CREATE);
    const int file = open(path, O_RDWR);
    char *mapped = mmap(NULL, page, PROT_READ | PROT_WRITE, MAP_SHARED, file, (off_t)page);
    cr_assert_neq(mapped, MAP_FAILED);
    assert_ok(svmx_register(ctx, mapped + 8, 8, 0));
    assert_ok(svmx_fill(ctx, opened, page + 12, "", 1));
    assert_fails(svmx_fill(ctx, mapped + 11, 1, "", 1), SVMX_ERROR_BUSY, "buffer 1");
    assert_ok(svmx_fill(ctx, mapped + 12, 4, "", 1));
    assert_fails(svmx_map(ctx, opened + page + 15, 1, SVMX_READ), SVMX_ERROR_BUSY, "buffer 2");
    svmx_context_release(ctx);
    munmap(mapped, page);
    close(file);
}
