#include "analysis.h"

#include <ftw.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

const char plain_source[] = "kernel void k(global uint *out) { *out = 1; }";

static char folder[] = BUILD_DIR "/scratch-XXXXXX";

void enter_folder(void) {
    cr_assert(mkdtemp(folder) && chdir(folder) == 0);
    setenv("SVMX_CACHE", "./cache", 1);
    unsetenv("SVMX_ANALYZE");
}

static int remove_one(const char *path, const struct stat *status, int kind, struct FTW *walk) {
    (void)status, (void)kind, (void)walk;
    return remove(path);
}

void leave_folder(void) {
    nftw(folder, remove_one, 8, FTW_DEPTH | FTW_PHYS);
}

void write_file(const char *path, const char *text) {
    FILE *file = fopen(path, "w");
    assert_that(file && fputs(text, file) >= 0 && fclose(file) == 0, "cannot write %s", path);
}

void stand_in(const char *body) {
    char script[4096];
    snprintf(script, sizeof script, "#!/bin/sh\nreal='%s'\necho >>runs\n%s\n", ANALYZER, body);
    write_file("stand-in", script);
    cr_assert_eq(chmod("stand-in", 0700), 0);
    setenv("SVMX_ANALYZE", "./stand-in", 1);
}

void need_analyzer(void) {
    if (!*ANALYZER) {
        leave_folder();
        cr_skip_test("svmx-analyze is not built");
    }
}

size_t runs(void) {
    struct stat status;
    return stat("runs", &status) == 0 && remove("runs") == 0 ? (size_t)status.st_size : 0;
}

svmx_kernel *kernel_k(svmx_context *ctx, const char *source, const char *options) {
    svmx_program *program;
    svmx_kernel *kernel;
    assert_ok(svmx_program_build(ctx, source, options, &program));
    assert_ok(svmx_kernel_create(program, "k", &kernel));
    svmx_program_release(program);
    return kernel;
}

uint32_t stored_by(svmx_kernel *kernel) {
    svmx_context *ctx = kernel->program->context;
    uint32_t word, *out = test_alloc(ctx, sizeof word);
    assert_ok(test_launch(kernel, 0, 1, svmx_write(out, sizeof word)));
    assert_ok(svmx_copy(ctx, &word, out, sizeof word));
    assert_ok(svmx_free(ctx, out));
    return word;
}

void expect_facts(svmx_kernel *kernel) {
    for (unsigned d = 0; d < kernel->program->context->count; d++)
        assert_that(kernel->entries[d].facts && !kernel->entries[d].unknown, "unknown: %s",
                    kernel->entries[d].unknown);
    svmx_kernel_release(kernel);
}

void expect_unknown(svmx_kernel *kernel, const char *words) {
    for (unsigned d = 0; d < kernel->program->context->count; d++) {
        const svmx__entry *entry = &kernel->entries[d];
        assert_that(!entry->facts, "there are facts, where \"%s\" was due", words);
        assert_that(strstr(entry->unknown, words), "\"%s\" lacks \"%s\"", entry->unknown, words);
    }
    svmx_kernel_release(kernel);
}
