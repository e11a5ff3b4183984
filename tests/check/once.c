/* Checking mode never repeats what could be seen, and says when it cannot check. */
#include "common.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* Of this many bytes, dozens equal their poison, so svmx would like to run the kernel again. */
enum { SIZE = 1 << 14 };

/* Runs `deed` once, and overwrites all of `to` but the byte `gap`. The cosine hides that gap from
 * svmx-analyze. */
static svmx_kernel *kernel_that(svmx_context *ctx, const char *before, const char *deed,
                                const char *options) {
    char source[1024];
    svmx_program *program;
    svmx_kernel *kernel;
    snprintf(source, sizeof source,
             "%s\nkernel void k(global uchar *to, global ulong *other, uint gap) {\n"
             "    const uint i = get_global_id(0);\n"
             "    if (i == 0) { %s; }\n"
             "    if (i != gap || cos((float)i) > 2) to[i] = i * i * 2654435761u >> 24;\n"
             "}\n",
             before, deed);
    assert_ok(svmx_program_build(ctx, source, options, &program));
    assert_ok(svmx_kernel_create(program, "k", &kernel));
    svmx_program_release(program);
    return kernel;
}

Test(once, printing) {
    static const char *const cases[][3] = {
        {"# include \"say.cl\"", "say()", "-I " KERNEL_DIR},
        {"#define JOIN(a, b) a##b", "JOIN(pri, ntf)(\"once\\n\")"},
        {"#define JOIN(a, b) a##b", "SAY(\"once\\n\")", "-DSAY=JOIN(pr,intf) -Werror"},
        {"", "pri\\\nntf(\"once\\n\")"},
    };
    svmx_context *ctx = test_open_with(TEST_COPY, 1, (svmx_options){.check = SVMX_ON});
    const svmx_arg bytes = svmx_overwrite(test_alloc(ctx, SIZE), SIZE);
    for (size_t c = 0; c < sizeof cases / sizeof *cases; c++) {
        svmx_kernel *kernel = kernel_that(ctx, cases[c][0], cases[c][1], cases[c][2]);
        const listener ear = listen_to(STDOUT_FILENO);
        svmx_status status = test_launch(kernel, 0, SIZE, bytes, svmx_null(), VALUE(uint32_t, SIZE));
        status = status == SVMX_OK ? svmx_sync(ctx) : status;
        char *said = heard_by(ear);
        assert_ok(status);
        cr_assert_str_eq(said, "once\n", "case %zu printed \"%s\"", c, said);
        free(said);
        svmx_kernel_release(kernel);
    }
    svmx_context_release(ctx);
}

Test(once, only_naming_printf_hides_no_finding) {
    svmx_context *ctx = test_open_with(TEST_COPY, 1, (svmx_options){.check = SVMX_ON});
    test_need_analyzer(ctx);
    svmx_kernel *kernel = kernel_that(ctx, "#ifdef DEBUG\n#include \"say.cl\"\n#endif", "/* printf */", NULL);
    assert_fails(test_launch(kernel, 0, SIZE, svmx_overwrite(test_alloc(ctx, SIZE), SIZE), svmx_null(),
                             VALUE(uint32_t, 77)),
                 SVMX_ERROR_CHECK, "left 1 byte");
    svmx_kernel_release(kernel);
    svmx_context_release(ctx);
}

Test(once, variables_of_the_program) {
    svmx_context *ctx =
        test_open_with((test_setup){SVMX_STRATEGY_COARSE}, 1, (svmx_options){.check = SVMX_ON});
    svmx_device_info info;
    assert_ok(svmx_device_get_info(ctx, 0, &info, sizeof info));
    if (strcmp(info.type, "cpu") != 0) {
        svmx_context_release(ctx);
        cr_skip_test("a card's compiler may lack OpenCL C 2.0");
    }
    svmx_kernel *kernel = kernel_that(ctx, "global ulong runs;", "*other = ++runs", "-cl-std=CL2.0");
    uint64_t *runs = test_alloc(ctx, 8);
    assert_ok(test_launch(kernel, 0, SIZE, svmx_overwrite(test_alloc(ctx, SIZE), SIZE), svmx_write(runs, 8),
                          VALUE(uint32_t, SIZE)));
    assert_holds(ctx, runs, &(uint64_t){1}, 8);
    svmx_kernel_release(kernel);
    svmx_context_release(ctx);
}

/* Only fine lets a launch that names no such buffer, or only reads one, write to them. */
Test(once, writes_through_pointers) {
    svmx_context *ctx = open_checked((test_setup){SVMX_STRATEGY_FINE, SVMX_CONTEXTS_SHARED});
    svmx_kernel *kernel = kernel_that(ctx, "", "*(global ulong *)*other += 1", NULL);
    const svmx_arg bytes = svmx_overwrite(test_alloc(ctx, SIZE), SIZE);
    uint64_t *sum = svmx_alloc(ctx, 8, SVMX_ALLOC_POINTERS, NULL);
    void *links[] = {svmx_alloc(ctx, 8, SVMX_ALLOC_POINTERS, NULL), test_alloc(ctx, 8)};
    for (uint64_t i = 0; i < 2; i++) {
        test_put(ctx, links[i], &(uint64_t){(uintptr_t)sum}, 8);
        assert_ok(test_launch(kernel, 0, SIZE, bytes, svmx_read(links[i], 8), VALUE(uint32_t, SIZE)));
        assert_holds(ctx, sum, &(uint64_t){i + 1}, 8);
    }
    svmx_kernel_release(kernel);
    svmx_context_release(ctx);
}

static size_t lines_of(const char *text) {
    size_t lines = 0;
    for (; *text; text++)
        lines += *text == '\n';
    return lines;
}

Test(once, a_launch_that_cannot_be_checked_says_so) {
    enum { BUDGET = 512 << 10, COUNT = 8 };
    /* Two reads of one range share a replica, but each needs a copy. */
    static const struct {
        size_t size;
        const char *words;
    } cases[] = {{1024, NULL},
                 {BUDGET / 2 - 4096, "kernel k ran only partly checked on device 0"},
                 {BUDGET - 4096, "kernel k ran unchecked on device 0"}};
    svmx_context *ctx =
        test_open_with(TEST_COPY, 1, (svmx_options){.check = SVMX_ON, .device_memory = BUDGET});
    svmx_kernel *kernel = test_kernel(ctx,
                                      "kernel void k(global uint *to, global uint *a, global uint *b) {\n"
                                      "    to[get_global_id(0)] += a[1] + b[2];\n"
                                      "}\n",
                                      "k");
    const uint32_t *in = counting_words(ctx, BUDGET / 4);
    uint32_t *out = counting_words(ctx, COUNT);
    for (uint32_t c = 0; c < sizeof cases / sizeof *cases; c++) {
        const svmx_arg read = svmx_read(in, cases[c].size);
        const listener ear = listen_to(STDERR_FILENO);
        svmx_status status = SVMX_OK;
        for (unsigned i = 0; i < 2 && status == SVMX_OK; i++)
            status = test_launch(kernel, 0, COUNT, svmx_write(out, 4 * COUNT), read, read);
        char *said = heard_by(ear);
        assert_ok(status);
        assert_counting(ctx, out, COUNT, 6 * (c + 1));
        cr_assert(cases[c].words ? lines_of(said) == 1 && strstr(said, cases[c].words) : !*said,
                  "case %u printed \"%s\"", c, said);
        free(said);
    }
    svmx_kernel_release(kernel);
    svmx_context_release(ctx);
}
