/* The cache of facts saves runs of svmx-analyze, and never changes an answer. */
#include "analysis.h"

#include "os/cache.h"

#include <fcntl.h>
#include <glob.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

TestSuite(cache, .init = enter_folder, .fini = leave_folder);

static char first_match[PATH_MAX];

static size_t matches(const char *pattern) {
    glob_t found = {0};
    if (glob(pattern, 0, NULL, &found) == 0)
        snprintf(first_match, sizeof first_match, "%s", found.gl_pathv[0]);
    const size_t count = found.gl_pathc;
    globfree(&found);
    return count;
}

static svmx_context *open_counting(void) {
    need_analyzer();
    stand_in("[ $1 = --compact ] || truncate -s -1 runs; exec \"$real\" \"$@\"");
    return test_open(TEST_COPY, 1);
}

/* The analyses that a build takes. */
static size_t cost(svmx_context *ctx, const char *source, const char *options) {
    expect_facts(kernel_k(ctx, source, options));
    return runs();
}

Test(cache, hits_only_on_the_same_inputs) {
    svmx_context *ctx = open_counting();
    cr_assert_eq(cost(ctx, plain_source, NULL), 1);
    cr_assert_eq(cost(ctx, plain_source, NULL), 0);
    cr_assert_eq(cost(ctx, plain_source, "-DMORE"), 1);
    cr_assert_eq(cost(ctx, "kernel void k(global uint *out) { *out = 2; }", NULL), 1);
    svmx_context_release(ctx);
    ctx = test_open(TEST_COPY, 1);
    cr_assert_eq(cost(ctx, plain_source, NULL), 0);
    svmx_context_release(ctx);
    ctx = open_counting(); /* with a new tool */
    cr_assert_eq(cost(ctx, plain_source, NULL), 1);
    svmx_context_release(ctx);
}

static uint32_t stored_parameter(svmx_context *ctx) {
    svmx_kernel *kernel =
        kernel_k(ctx, "#include \"to.h\"\nkernel void k(global uint *a, global uint *b) { *TO = 1; }",
                 "-I near -I far");
    assert_that(kernel->entries[0].facts, "%s", kernel->entries[0].unknown);
    const uint32_t which = kernel->entries[0].facts->parameters[1].kinds != 0;
    svmx_kernel_release(kernel);
    return which;
}

Test(cache, misses_when_a_header_changes_or_is_hidden) {
    svmx_context *ctx = open_counting();
    cr_assert(mkdir("near", 0700) == 0 && mkdir("far", 0700) == 0);
    write_file("far/to.h", "#define TO a\n");
    cr_assert(stored_parameter(ctx) == 0 && runs() == 1);
    cr_assert(stored_parameter(ctx) == 0 && runs() == 0);
    write_file("far/to.h", "#define TO b\n");
    cr_assert(stored_parameter(ctx) == 1 && runs() == 1);
    write_file("near/to.h", "#define TO a\n");
    cr_assert(stored_parameter(ctx) == 0 && runs() == 1);
    svmx_context_release(ctx);
}

Test(cache, that_is_damaged_or_not_private_is_a_miss) {
    svmx_context *ctx = open_counting();
    struct stat status;
    cr_assert_eq(cost(ctx, plain_source, NULL), 1);
    cr_assert_eq(matches("cache/*"), 1);
    cr_assert(stat("cache", &status) == 0 && (status.st_mode & 0777) == 0700);
    cr_assert(stat(first_match, &status) == 0 && (status.st_mode & 0777) == 0600);
    for (int damage = 0; damage < 5; damage++) {
        const int file = open(first_match, O_RDWR);
        if (damage < 2)
            cr_assert_eq(ftruncate(file, damage ? status.st_size - 1 : 0), 0);
        else if (damage < 4)
            cr_assert_eq(pwrite(file, "damage", 6, damage == 2 ? 0 : status.st_size / 2), 6);
        else
            cr_assert_eq(fchmod(file, 0666), 0);
        close(file);
        cr_assert_eq(cost(ctx, plain_source, NULL), 1, "damage %d", damage);
    }
    cr_assert_eq(cost(ctx, plain_source, NULL), 0);
    svmx_context_release(ctx);
}

Test(cache, can_be_moved_or_done_without) {
    char here[PATH_MAX];
    static const struct {
        const char *setting, *pattern;
    } cases[] = {{"", "svmx/*"}, {"./a/b", "a/b/*"}, {"off"}, {"/dev/null/cache"}};
    setenv("POCL_CACHE_DIR", BUILD_DIR "/pocl-cache", 0);
    setenv("XDG_CACHE_HOME", getcwd(here, sizeof here), 1);
    for (size_t c = 0; c < SVMX__COUNT(cases); c++) {
        setenv("SVMX_CACHE", cases[c].setting, 1);
        svmx_context *ctx = open_counting();
        cr_assert_eq(cost(ctx, plain_source, NULL), 1);
        cr_assert_eq(cost(ctx, plain_source, NULL), !cases[c].pattern, "case %zu", c);
        cr_assert(!cases[c].pattern || matches(cases[c].pattern) == 1, "case %zu", c);
        svmx_context_release(ctx);
    }
}

static bool has(uint64_t key) {
    size_t size;
    void *bytes = svmx__cache_get("cache", (svmx__hash){0, key}, &size);
    const bool found = bytes;
    free(bytes);
    return found;
}

/* An entry that was last used `key` seconds into 1970. */
static void plant(unsigned key, off_t size) {
    char path[64];
    snprintf(path, sizeof path, "cache/%032x.facts", key);
    const int file = open(path, O_CREAT | O_WRONLY, 0600);
    assert_that(ftruncate(file, size) == 0 && futimens(file, (struct timespec[]){{key}, {key}}) == 0, "%s",
                path);
    close(file);
}

Test(cache, drops_what_was_used_longest_ago) {
    cr_assert_eq(mkdir("cache", 0700), 0);
    write_file("cache/notes", "the user's");
    for (unsigned key = 0; key < SVMX__CACHE_ENTRIES; key++)
        plant(key, 1);
    cr_assert(has(0));
    svmx__cache_put("cache", (svmx__hash){1}, "a", 1, "b", 1);
    cr_assert_eq(matches("cache/*.facts*"), SVMX__CACHE_ENTRIES);
    cr_assert(has(0) && !has(1) && has(2));
    for (unsigned key = 10000; key < 10005; key++)
        plant(key, SVMX__CACHE_BYTES / 4);
    svmx__cache_put("cache", (svmx__hash){2}, "a", 1, "b", 1);
    cr_assert(!has(10000) && !has(10001) && has(10002) && has(10004));
    cr_assert_eq(matches("cache/notes"), 1);
}

/* The value is that of the algorithm's definition, worked out with integers of any size. */
Test(cache, has_keys_of_128_bits) {
    svmx__hash hash = SVMX__HASH_START;
    svmx__hash_add(&hash, "foobar", 6);
    cr_assert(svmx__hash_equal(hash, (svmx__hash){0x343e1662793c64bfU, 0x6f0d3597ba446f18U}));
}
