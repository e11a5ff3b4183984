#include "common.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <unistd.h>

static char folder[4096];
char path[4200], other_path[4200];

void make_folder(void) {
    const char *parent = getenv("TMPDIR");
    snprintf(folder, sizeof folder, "%s/svmx-owners-XXXXXX", parent && *parent ? parent : "/tmp");
    cr_assert_not_null(mkdtemp(folder));
    snprintf(path, sizeof path, "%s/first", folder);
    snprintf(other_path, sizeof other_path, "%s/second", folder);
}

void remove_folder(void) {
    unlink(path);
    unlink(other_path);
    rmdir(folder);
}

rig rig_open_with(test_setup setup, svmx_options options) {
    rig r = {test_open_with(setup, 2, options)};
    svmx_program *program;
    assert_ok(svmx_program_build(r.ctx, OWNERS_SOURCE, NULL, &program));
    assert_ok(svmx_kernel_create(program, "add", &r.add));
    assert_ok(svmx_kernel_create(program, "put", &r.put));
    assert_ok(svmx_kernel_create(program, "take", &r.take));
    assert_ok(svmx_kernel_create(program, "emit", &r.emit));
    svmx_program_release(program);
    return r;
}

rig rig_open(test_setup setup) {
    return rig_open_with(setup, (svmx_options){0});
}

void rig_close(rig r) {
    svmx_kernel_release(r.add);
    svmx_kernel_release(r.put);
    svmx_kernel_release(r.take);
    svmx_kernel_release(r.emit);
    svmx_context_release(r.ctx);
}

const char *rig_close_and_listen(rig r) {
    static char said[8192];
    int ends[2];
    const int usual = dup(STDERR_FILENO);
    cr_assert(usual >= 0 && pipe2(ends, O_NONBLOCK) == 0);
    dup2(ends[1], STDERR_FILENO);
    rig_close(r);
    dup2(usual, STDERR_FILENO);
    const ssize_t length = read(ends[0], said, sizeof said - 1);
    said[length > 0 ? length : 0] = '\0';
    close(ends[0]);
    close(ends[1]);
    close(usual);
    return said;
}

uint32_t *open_file(svmx_context *ctx, const char *name, size_t size, unsigned flags) {
    uint32_t *buffer = svmx_open(ctx, name, size, flags, NULL);
    assert_that(buffer, "svmx_open failed: %s", svmx_error_message());
    return buffer;
}

svmx_status try_open(svmx_context *ctx, const char *name, size_t size, unsigned flags) {
    svmx_status status;
    void *buffer = svmx_open(ctx, name, size, flags, &status);
    return buffer ? svmx_free(ctx, buffer) : status;
}

svmx_status add(rig r, unsigned device, uint32_t *words, uint32_t n) {
    return svmx_launch(r.add, device, GRID(WORDS), ARGS(svmx_write(words, BYTES), svmx_value(&n, 4)), NULL);
}

svmx_status take(rig r, unsigned device, const uint32_t *in, uint32_t *out) {
    return svmx_launch(r.take, device, GRID(WORDS), ARGS(svmx_read(in, BYTES), svmx_overwrite(out, BYTES)),
                       NULL);
}

void assert_all(const uint32_t *words, uint32_t value) {
    for (size_t i = 0; i < WORDS; i++)
        assert_that(words[i] == value, "word %zu is %u, not %u", i, words[i], value);
}

void assert_buffer(svmx_context *ctx, const uint32_t *words, uint32_t value) {
    uint32_t seen[WORDS];
    assert_ok(svmx_copy(ctx, seen, words, BYTES));
    assert_all(seen, value);
}

void assert_file(const char *name, size_t first_word, uint32_t value) {
    uint32_t seen[WORDS];
    const int file = open(name, O_RDONLY);
    assert_that(file >= 0 && pread(file, seen, BYTES, (off_t)(4 * first_word)) == BYTES, "cannot read %s",
                name);
    close(file);
    assert_all(seen, value);
}

void clash(rig r, uint32_t *words) {
    for (uint32_t d = 0; d < 2; d++)
        assert_ok(svmx_launch(
            r.put, d, GRID(WORDS),
            ARGS(svmx_update(words, BYTES, SVMX_STORE, SVMX_U32), svmx_value(&(uint32_t){d + 1}, 4)), NULL));
}

void emit(rig r, uint32_t *list, uint32_t capacity, uint32_t *count) {
    for (unsigned d = 0; d < 2; d++)
        assert_ok(svmx_launch(
            r.emit, d, GRID(WORDS),
            ARGS(svmx_append(list, 4 * (size_t)capacity, 4, count), svmx_value(&capacity, 4)), NULL));
}

void limit_files(size_t size) {
    struct rlimit limit;
    cr_assert_eq(getrlimit(RLIMIT_FSIZE, &limit), 0);
    limit.rlim_cur = size ? size : limit.rlim_max;
    cr_assert_eq(setrlimit(RLIMIT_FSIZE, &limit), 0);
}
