/* Whatever source and options a driver takes, svmx takes, and with the same meaning. */
#include "faults/wraps.h"
#include "memory/context.h"
#include "support/fixture.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

extern const char svmx__scope_cl[];

enum { ITEMS = 64, GROUP = 8, ROOM = 1 << 17 };

/* A macro that cannot compile for each word that svmx has given the driver, and whether they come first. */
static char traps[ROOM];
static bool trapping;

/* The words that no program may define: svmx's, the compiler's, statements and built-in functions. */
static bool is_taken(const char *word) {
    static const char *const starts[] = {"svmx",  "SVMX", "_",    "cl_",    "atomic_",
                                         "atom_", "as_",  "get_", "memory_"};
    static const char *const words[] = {"defined", "if",      "else", "for",    "do",    "while",   "return",
                                        "sizeof",  "typedef", "void", "struct", "union", "element", "merge"};
    bool taken = isdigit((unsigned char)*word);
    for (size_t i = 0; i < SVMX__COUNT(starts); i++)
        taken |= strncmp(word, starts[i], strlen(starts[i])) == 0;
    for (size_t i = 0; i < SVMX__COUNT(words); i++)
        taken |= strcmp(word, words[i]) == 0;
    return taken;
}

static void set_traps(const char *text) {
    for (size_t length; *text; text += length ? length : 1) {
        char word[128], lines[300];
        for (length = 0; isalnum((unsigned char)text[length]) || text[length] == '_';)
            length++;
        snprintf(word, sizeof word, "%.*s", (int)length, text);
        snprintf(lines, sizeof lines, "#undef %s\n#define %s @\n", word, word);
        if (length > 0 && !is_taken(word) && !strstr(traps, lines))
            snprintf(traps + strlen(traps), sizeof traps - strlen(traps), "%s", lines);
    }
}

/* A -D would reach the driver's own header too, which has many of the same words. */
WRAP(cl_program, clCreateProgramWithSource, cl_context owner, cl_uint count, const char **texts,
     const size_t *lengths, cl_int *code) {
    const char *all[32] = {traps};
    assert_that(count < SVMX__COUNT(all) && !lengths, "the source has an unexpected form");
    for (cl_uint i = 0; i < count; i++)
        set_traps(all[i + 1] = texts[i]);
    return __real_clCreateProgramWithSource(owner, count + trapping, all + !trapping, NULL, code);
}

/* It uses every part of the prelude, and no word that a program may define. */
static const char everything[] =
    "__kernel void svmx_whole(__global svmx_u32 *svmx_out, __global svmx_f32 *svmx_sum) {\n"
    "    svmx_out[get_global_id(0)] = get_global_size(0) + 100 * get_group_id(0) + 10000 * "
    "get_num_groups(0);\n"
    "    svmx_atomic_add_f32(svmx_sum, 1);\n"
    "}\n"
    "__kernel void svmx_rest(SVMX_TRACKED(u8, t), SVMX_SHARDED(x), SVMX_LARGE(p)) {\n"
    "    SVMX_UPDATE(min, u8, t, 1, SVMX_LOAD(u8, t, 0));\n"
    "    SVMX_SEND(f32, x, 0, SVMX_AT(svmx_f32, p, 1));\n"
    "#ifdef SVMX_HAS_F64\n"
    "    SVMX_SEND(f64, x, 0, 1);\n"
    "#endif\n"
    "}\n";

static bool driver_takes(svmx_context *ctx, const char *source, const char *options) {
    const svmx__device *device = &ctx->devices[0];
    if (device->hardware.major < 2 && strstr(options, "-cl-std=") && !strstr(options, "-cl-std=CL1"))
        return false;
    cl_program program = __real_clCreateProgramWithSource(device->cl, 1, &source, NULL, NULL);
    const cl_int code = clBuildProgram(program, 1, &device->hardware.id, options, NULL, NULL);
    clReleaseProgram(program);
    return code == CL_SUCCESS;
}

static svmx_kernel *kernel_of(svmx_context *ctx, const char *source, const char *options, const char *name) {
    svmx_program *program;
    svmx_kernel *kernel;
    assert_that(svmx_program_build(ctx, source, options, &program) == SVMX_OK, "with \"%s\": %s", options,
                svmx_error_message());
    assert_ok(svmx_kernel_create(program, name, &kernel));
    svmx_program_release(program);
    return kernel;
}

static void run_split(svmx_context *ctx, const char *source, const char *options) {
    svmx_kernel *kernel = kernel_of(ctx, source, options, "svmx_whole");
    uint32_t expected[ITEMS], *out = test_alloc(ctx, sizeof expected);
    float *sum = test_alloc(ctx, sizeof *sum);
    const svmx_arg args[] = {svmx_sliced(svmx_overwrite(out, sizeof expected), sizeof *out),
                             svmx_update(sum, sizeof *sum, SVMX_ADD, SVMX_F32)};
    const svmx_schedule halves = {.weights = (const double[]){1, 1}};
    assert_that(svmx_launch_split(kernel, &(svmx_grid){1, {ITEMS}, {GROUP}}, args, 2, &halves, NULL) ==
                    SVMX_OK,
                "with \"%s\": %s", options, svmx_error_message());
    for (uint32_t i = 0; i < ITEMS; i++)
        expected[i] = ITEMS + 100 * (i / GROUP) + 10000 * (ITEMS / GROUP);
    assert_holds(ctx, out, expected, sizeof expected);
    assert_holds(ctx, sum, &(float){ITEMS}, sizeof *sum);
    svmx_kernel_release(kernel);
}

/* The word that the kernel `tell` stores. */
static uint32_t told(svmx_context *ctx, const char *source, const char *options) {
    svmx_kernel *kernel = kernel_of(ctx, source, options, "tell");
    uint32_t word, *out = test_alloc(ctx, sizeof word);
    assert_ok(test_launch(kernel, 0, 1, svmx_write(out, sizeof word)));
    assert_ok(svmx_copy(ctx, &word, out, sizeof word));
    svmx_kernel_release(kernel);
    return word;
}

/* Two devices that build as fine does on GPUs. PoCL 3.1 lacks the widest scope, so the next stands in. */
static svmx_context *open_widening(void) {
    static char prelude[ROOM];
    svmx_context *ctx = test_open(TEST_COPY, 2);
    const char *standard = ctx->devices[0].hardware.major >= 3 ? "-cl-std=CL3.0" : "-cl-std=CL2.0";
    if (ctx->devices[0].hardware.id == ctx->devices[1].hardware.id ||
        !driver_takes(ctx, "kernel void k(global atomic_int *p) { atomic_fetch_add(p, 1); }", standard)) {
        svmx_context_release(ctx);
        cr_skip_test("needs two devices with the atomics of OpenCL C 2.0");
    }
    snprintf(prelude, sizeof prelude, "#define memory_scope_all_svm_devices memory_scope_device\n%s",
             svmx__scope_cl);
    ctx->prelude = prelude;
    ctx->standard = standard;
    return ctx;
}

static void trap_the_prelude(svmx_context *ctx) {
    run_split(ctx, everything, "");
    cr_assert(strstr(traps, "#define u32 @") && strstr(traps, "#define float @"));
    trapping = true;
    /* The merge's kernels were built in the first run. */
    run_split(ctx, everything, "");
    svmx_context_release(ctx);
}

Test(programs, may_define_any_word_of_the_prelude) {
    trap_the_prelude(test_open(TEST_COPY, 2));
}

Test(programs, may_define_any_word_of_the_wider_atomics) {
    trap_the_prelude(open_widening());
}

Test(programs, build_in_every_version_and_with_any_options) {
    static const char *const cases[] = {
        "-Werror -Ddim=1 -D ids=2 -Dunused= -Du32=uint -Dbefore -DOPENCL -cl-fast-relaxed-math",
        "-Werror -cl-std=CL1.1 -cl-opt-disable -cl-single-precision-constant",
        "-w -cl-std=CL1.2 -cl-denorms-are-zero",
        "-Werror -cl-std=CL2.0",
        "-Werror -cl-std=CL3.0",
        "-cl-std=CLC++",
    };
    svmx_context *ctx = test_open(TEST_COPY, 2);
    for (size_t i = 0; i < SVMX__COUNT(cases); i++) {
        if (i < 3 || driver_takes(ctx, "kernel void k(void) {}", cases[i]))
            run_split(ctx, everything, cases[i]);
        else
            cr_log_info("the driver itself refuses %s", cases[i]);
    }
    svmx_context_release(ctx);
}

Test(programs, keep_their_own_macros_and_pragmas) {
    static const char source[] = "\xef\xbb\xbf#pragma OPENCL EXTENSION all : disable\n"
                                 "#define float int\n"
                                 "#define ulong ushort\n"
                                 "kernel void tell(global uint *out) {\n"
                                 "    svmx_atomic_add_u32(out, enable + (float)7 / 2 * 20 + sizeof(ulong));\n"
                                 "} // no newline";
    svmx_context *ctx = test_open(TEST_COPY, 1);
    cr_assert_eq(told(ctx, source, "-Denable=100"), 162);
    svmx_context_release(ctx);
}

Test(programs, keep_the_precision_of_their_constants) {
    static const char *const cases[] = {"-cl-std=CL1.1", "-cl-std=CL1.2", "-cl-single-precision-constant"};
    svmx_context *ctx = test_open(TEST_COPY, 1);
    for (size_t i = 0; i < SVMX__COUNT(cases); i++) {
        const bool wide = driver_takes(
            ctx, "typedef char wide[sizeof(0.1) == 8 ? 1 : -1]; kernel void k(void) {}", cases[i]);
        cr_assert_eq(told(ctx, "kernel void tell(global uint *out) { *out = sizeof(0.1); }", cases[i]),
                     wide ? 8 : 4, "%s", cases[i]);
    }
    svmx_context_release(ctx);
}

Test(programs, get_the_preludes_grid_in_a_file_that_an_option_includes) {
    char folder[] = "/tmp/svmx include-XXXXXX";
    cr_assert(mkdtemp(folder) && chdir(folder) == 0);
    FILE *file = fopen("all of it.cl", "w");
    cr_assert(file && fputs(everything, file) >= 0 && fclose(file) == 0);
    svmx_context *ctx = test_open(TEST_COPY, 2);
    run_split(ctx, "", "-Da=-include -include \"all of it.cl\" -Werror");
    svmx_context_release(ctx);
    cr_assert(unlink("all of it.cl") == 0 && rmdir(folder) == 0);
}

Test(programs, keep_their_version_under_wider_atomics) {
    static const char version[] =
        "kernel void tell(global uint *out) { atomic_add(out, __OPENCL_C_VERSION__); }";
    static const char old_names[] = "uint atomic_load(global uint *pipe) { return atomic_or(pipe, 0); }\n"
                                    "uint ctz(uint generic) { return generic + 1; }\n"
                                    "kernel void tell(global uint *out) {\n"
                                    "    *out = ctz(atomic_load(out)) + __OPENCL_C_VERSION__;\n"
                                    "}\n";
    svmx_context *ctx = open_widening();
    cr_assert_eq(told(ctx, version, "-Werror -DNOTE=-cl-std=CL2.0"), 120);
    cr_assert_eq(told(ctx, version, "-cl-std=CL1.1"), 110);
    cr_assert_eq(told(ctx, version, ctx->standard), strstr(ctx->standard, "3.0") ? 300 : 200);
    cr_assert_eq(told(ctx, old_names, "-cl-std=CL1.2 -Werror"), 121);
    svmx_program *program;
    assert_fails(svmx_program_build(ctx, "\nwrong", NULL, &program), SVMX_ERROR_BUILD, ctx->standard);
    cr_assert(strstr(svmx_error_message(), ":2:"), "%s", svmx_error_message());
    svmx_context_release(ctx);
}

/* The last argument that each atomic gets is the scope. */
Test(programs, keep_every_form_of_the_wider_atomics) {
    static const char source[] =
        "#undef memory_scope_all_svm_devices\n"
        "#define memory_scope_all_svm_devices (++widened, memory_scope_device)\n"
        "kernel void tell(global uint *out) {\n"
        "    global atomic_uint *word = (global atomic_uint *)out;\n"
        "    uint widened = 0, expected = 0;\n"
        "    atomic_store(word, 0);\n"
        "    atomic_compare_exchange_strong(word, &expected, 1);\n"
        "    atomic_fetch_add_explicit(word, 2, memory_order_relaxed);\n"
        "    atomic_fetch_or_explicit(word, 4, memory_order_relaxed, memory_scope_work_group);\n"
        "    const uint seen = atomic_load(word);\n"
        "    *out = 100 * widened + seen;\n"
        "}\n";
    svmx_context *ctx = open_widening();
    cr_assert_eq(told(ctx, source, ctx->standard), 507);
    svmx_context_release(ctx);
}

Test(programs, a_merge_may_define_any_word_of_its_kernels) {
    static const char own[] =
        "\xef\xbb\xbf#pragma pack(1)\n"
        "typedef uint element;\n"
        "typedef ulong uint32_t;\n"
        "element merge(element sum, element next, element start) { return sum * next; }\n";
    static char source[2 * ROOM];
    svmx_context *ctx = test_open(TEST_COPY, 2);
    svmx_merge *merge;
    assert_fails(svmx_merge_create(ctx, "typedef uint element;\n\nwrong;", 4, &merge), SVMX_ERROR_BUILD,
                 ":3:");
    cr_assert(strstr(traps, "#define words @"));
    snprintf(source, sizeof source, "%s%s// no newline \\", own, traps);
    assert_ok(svmx_merge_create(ctx, source, 4, &merge));

    svmx_kernel *put = test_kernel(ctx, "kernel void put(global uint *p, uint v) { *p = v; }", "put");
    uint32_t *product = test_alloc(ctx, sizeof *product);
    for (unsigned d = 0; d < 2; d++)
        assert_ok(
            test_launch(put, d, 1, svmx_update_with(product, 4, merge), svmx_value(&(uint32_t){6 + d}, 4)));
    assert_holds(ctx, product, &(uint32_t){42}, 4);
    svmx_kernel_release(put);
    svmx_merge_release(merge);
    svmx_context_release(ctx);
}
