#include "common.h"

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

enum { MOST_TEXT = 1 << 16 };

static struct {
    svmx_context *ctx;
    svmx_program *program;
    svmx_kernel *kernels[16];
    size_t count;
} made[2];

static char *read_and_close(FILE *file) {
    char *text = calloc(1, MOST_TEXT);
    assert_that(file && text, "the file cannot be read");
    rewind(file);
    assert_that(fread(text, 1, MOST_TEXT, file) < MOST_TEXT, "the file is too long");
    fclose(file);
    return text;
}

svmx_context *open_checked(test_setup setup) {
    return test_open_with(setup, 2, (svmx_options){.check = SVMX_ON});
}

svmx_kernel *kernel_named(svmx_context *ctx, const char *name) {
    const size_t i = made[1].ctx == ctx || (made[0].ctx && made[0].ctx != ctx);
    if (!made[i].ctx) {
        char *source = read_and_close(fopen(KERNEL_DIR "/kernels.cl", "r"));
        assert_ok(svmx_program_build(ctx, source, NULL, &made[i].program));
        made[i].ctx = ctx;
        free(source);
    }
    assert_ok(svmx_kernel_create(made[i].program, name, &made[i].kernels[made[i].count]));
    return made[i].kernels[made[i].count++];
}

void close_all(svmx_context *ctx) {
    for (size_t i = 0; i < 2; i++) {
        if (made[i].ctx != ctx)
            continue;
        while (made[i].count > 0)
            svmx_kernel_release(made[i].kernels[--made[i].count]);
        svmx_program_release(made[i].program);
        made[i].ctx = NULL;
    }
    svmx_context_release(ctx);
}

uint32_t *counting_words(svmx_context *ctx, size_t count) {
    uint32_t *words = test_alloc(ctx, count * sizeof *words);
    assert_ok(svmx_map(ctx, words, count * sizeof *words, SVMX_OVERWRITE));
    for (size_t i = 0; i < count; i++)
        words[i] = (uint32_t)i;
    assert_ok(svmx_unmap(ctx, words));
    return words;
}

void assert_counting(svmx_context *ctx, const uint32_t *words, size_t count, uint32_t added) {
    assert_ok(svmx_map(ctx, words, count * sizeof *words, SVMX_READ));
    for (size_t i = 0; i < count; i++)
        assert_that(words[i] == i + added, "word %zu is %u, not %zu", i, words[i], i + added);
    assert_ok(svmx_unmap(ctx, words));
}

listener listen_to(int descriptor) {
    const listener ear = {tmpfile(), descriptor, dup(descriptor)};
    fflush(NULL);
    assert_that(ear.file && ear.saved >= 0 && dup2(fileno(ear.file), descriptor) >= 0,
                "the output cannot be redirected");
    return ear;
}

char *heard_by(listener ear) {
    fflush(NULL);
    dup2(ear.saved, ear.descriptor);
    close(ear.saved);
    return read_and_close(ear.file);
}

char *close_and_listen(svmx_context *ctx) {
    const listener ear = listen_to(STDERR_FILENO);
    close_all(ctx);
    return heard_by(ear);
}
