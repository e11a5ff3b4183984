/* A kernel has facts only if they are about the text that its driver built. */
#include "analysis.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>

TestSuite(facts, .init = enter_folder, .fini = leave_folder);

static const char includer[] = "#include \"word.h\"\nkernel void k(global uint *out) { *out = WORD; }";

Test(facts, come_from_one_run_for_each_set_of_options) {
    need_analyzer();
    stand_in("exec \"$real\" \"$@\"");
    svmx_context *ctx = test_open(TEST_COPY, 3);
    svmx_program *program;
    svmx_kernel *kernel;
    assert_ok(svmx_program_build_each(ctx, "kernel void k(global uint *a, global uint *b) { *TO = 1; }",
                                      (const char *[]){"-DTO=a", "-DTO=b", "-DTO=a"}, &program));
    assert_ok(svmx_kernel_create(program, "k", &kernel));
    svmx_program_release(program);
    cr_assert_eq(runs(), 2);
    for (unsigned d = 0; d < 3; d++) {
        assert_that(kernel->entries[d].facts, "%s", kernel->entries[d].unknown);
        cr_assert_eq(kernel->entries[d].facts->parameters[d % 2].kinds, SVMX__STORES);
        cr_assert_eq(kernel->entries[d].facts->parameters[1 - d % 2].kinds, 0);
    }
    svmx_kernel_release(kernel);
    svmx_context_release(ctx);
}

/* The kernel has a parameter for each macro, whose size is that macro's value. */
Test(facts, follow_the_macros_of_the_driver) {
    static const char source[] = "#ifdef cl_khr_fp64\n#define DOUBLES 2\n#else\n#define DOUBLES 1\n#endif\n"
                                 "typedef struct { char bytes[__OPENCL_C_VERSION__ + DOUBLES]; } sized;\n"
                                 "kernel void k(global uint *out, sized s) { *out = sizeof s; }";
    static const char value[400];
    need_analyzer();
    if (getenv("OPENCL_LAYERS"))
        cr_skip_test("the layer hides the compiler's version");
    svmx_context *ctx = test_open(TEST_COPY, 1);
    uint32_t *out = test_alloc(ctx, sizeof *out);
    for (size_t i = 0; i < 2; i++) {
        svmx_kernel *kernel = kernel_k(ctx, source, i ? "-cl-std=CL1.1" : NULL);
        const uint32_t size = (uint32_t)kernel->entries[0].parameters[1].size;
        assert_ok(test_launch(kernel, 0, 1, svmx_write(out, sizeof *out), svmx_value(value, size)));
        assert_holds(ctx, out, &size, sizeof size);
        expect_facts(kernel);
    }
    svmx_context_release(ctx);
}

Test(facts, that_disagree_with_the_driver_are_dropped) {
    static const char *const cases[][2] = {{"s/out)/out, int more)/", "other parameters"},
                                           {"s/k(global/k(local/", "other parameters"},
                                           {"s/void k(/void other(/", "no kernel of that name"}};
    need_analyzer();
    setenv("SVMX_CACHE", "off", 1);
    stand_in("sed -f edit | \"$real\" \"$@\"");
    svmx_context *ctx = test_open(TEST_COPY, 1);
    for (size_t c = 0; c < SVMX__COUNT(cases); c++) {
        write_file("edit", cases[c][0]);
        expect_unknown(kernel_k(ctx, plain_source, NULL), cases[c][1]);
    }
    svmx_context_release(ctx);
}

Test(facts, are_dropped_if_a_header_changes_meanwhile) {
    static const char *const cases[][2] = {
        {"sleep 0.1; echo >>word.h; exec \"$real\" \"$@\"", "word.h changed while"},
        {"\"$real\" \"$@\"; echo >>word.h", "word.h changed while"},
        {"[ $1 = --expand ] || exec \"$real\" \"$@\"; \"$real\" \"$@\" | head -n 2", "could not expand"}};
    need_analyzer();
    stand_in("");
    write_file("word.h", "#define WORD 3\n");
    svmx_context *ctx = test_open(TEST_COPY, 1);
    for (size_t c = 0; c < SVMX__COUNT(cases); c++) {
        stand_in(cases[c][0]);
        svmx_kernel *kernel = kernel_k(ctx, includer, "-I .");
        cr_assert_null(kernel->program->parts[0].expanded);
        expect_unknown(kernel, cases[c][1]);
    }
    svmx_context_release(ctx);
}

Test(facts, come_with_a_text_that_needs_no_files) {
    need_analyzer();
    write_file("word.h", "#define WORD (FIRST + 3)\n");
    write_file("first.h", "enum { FIRST = 40 };\n");
    svmx_context *ctx = test_open(TEST_COPY, 1);
    svmx_kernel *again, *kernel = kernel_k(ctx, includer, "-I . -include first.h");
    svmx_program *rebuilt;
    write_file("word.h", "#error changed\n");
    write_file("first.h", "#error changed\n");
    assert_ok(svmx__program_rebuild(kernel->program, NULL,
                                    (const char *[]){svmx__program_text(kernel->program, 0)}, &rebuilt));
    assert_ok(svmx_kernel_create(rebuilt, "k", &again));
    svmx_program_release(rebuilt);
    cr_assert_eq(stored_by(again), 43);
    svmx_kernel_release(again);
    expect_facts(kernel);
    svmx_context_release(ctx);
}

Test(facts, give_the_kinds_and_sizes_of_parameters) {
    static const char source[] = "typedef struct { uint width, height; } image_info_t;\n"
                                 "typedef global uint *words;\n"
                                 "kernel void k(words out, image_info_t info) { *out = info.height; }";
    static const uint32_t info[] = {3, 5, 7};
    for (int analysed = 0; analysed < 2; analysed++) {
        if (analysed)
            need_analyzer();
        setenv("SVMX_ANALYZE", analysed ? "on" : "off", 1);
        svmx_context *ctx = test_open(TEST_COPY, 1);
        svmx_kernel *kernel = kernel_k(ctx, source, NULL);
        const svmx_arg out = svmx_write(test_alloc(ctx, 4), 4);
        uint32_t *word = test_alloc(ctx, 4);
        assert_ok(test_launch(kernel, 0, 1, svmx_write(word, 4), svmx_value(info, 8)));
        assert_holds(ctx, word, &info[1], 4);
        if (analysed) {
            assert_fails(test_launch(kernel, 0, 1, out, svmx_value(info, 12)), SVMX_ERROR_INVALID,
                         "wrong size");
            assert_fails(test_launch(kernel, 0, 1, out, svmx_value(info, 4)), SVMX_ERROR_INVALID,
                         "wrong size");
            assert_fails(test_launch(kernel, 0, 1, svmx_value(info, 8), svmx_value(info, 8)),
                         SVMX_ERROR_INVALID, "is a global pointer");
        }
        svmx_kernel_release(kernel);
        svmx_context_release(ctx);
    }
}
