/* The tool as people and the library use it: files, options, macros, limits, and what it prints. */
#include "common.h"

#include <ftw.h>
#include <jansson.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#define KERNEL "kernel void k(global uint *p) {\n    atomic_inc(p);\n}\n"

static char folder[] = "/tmp/svmx-analyze-XXXXXX";

static void enter_folder(void) {
    assert_that(mkdtemp(folder) && chdir(folder) == 0, "no temporary folder");
}

static int remove_one(const char *path, const struct stat *about, int kind, struct FTW *where) {
    (void)about, (void)kind, (void)where;
    return remove(path);
}

static void remove_folder(void) {
    nftw(folder, remove_one, 8, FTW_DEPTH | FTW_PHYS);
}

TestSuite(inputs, .init = enter_folder, .fini = remove_folder);

static void write_file(const char *path, const char *text) {
    FILE *file = fopen(path, "w");
    assert_that(file && fputs(text, file) >= 0 && fclose(file) == 0, "cannot write %s", path);
}

static void assert_refused(outcome ran, int status, const char *words) {
    assert_that(ran.status == status && ran.size == 0, "status %d, with: %s%s", ran.status, ran.output,
                ran.errors);
    assert_has(ran.errors, words);
}

Test(inputs, give_a_report_with_lines_and_declarations) {
    write_file("a b;$(c).cl",
               "\xef\xbb\xbf// caf\xe9\r\nkernel void k(global uint *p) {\r\n    atomic_inc(p);\r\n}");
    outcome ran = ANALYZE_TEXT("", "a b;$(c).cl");
    cr_assert_eq(ran.status, 0, "%s", ran.errors);
    assert_has(ran.output, "declare svmx_update(p, size, SVMX_ADD, SVMX_U32)");
    assert_has(ran.output, "a b;$(c).cl:3: atomic SVMX_ADD of SVMX_U32");

    write_file("\xff\n.cl", KERNEL);
    ran = ANALYZE_TEXT("", "\xff\n.cl", "--json");
    json_t *document = json_loads(ran.output, 0, NULL);
    const char *summary;
    int line;
    cr_assert_eq(json_unpack(document, "{s:n, s:[{s:[{s:s, s:[{s:i}]}]}]}", "unknown", "kernels",
                             "parameters", "summary", &summary, "accesses", "line", &line),
                 0, "%s", ran.output);
    cr_assert(strcmp(summary, "update") == 0 && line == 2);
    json_decref(document);
    assert_has(ANALYZE_TEXT("", "-").output, "no kernels");
}

Test(inputs, that_are_bad_are_refused_with_the_cause) {
    assert_refused(ANALYZE_TEXT("", "missing.cl"), 1, "missing.cl: No such file");
    assert_refused(ANALYZE_TEXT("", "."), 1, "directory");
    assert_refused(ANALYZE_TEXT("", "/dev/zero"), 1, "16 MiB");
    assert_refused(run_analyzer("\xff\xfek\0e\0", 6, (const char *[]){"-", NULL}), 1, "UTF-16");
    assert_refused(ANALYZE_TEXT("", "/bin/sh"), 1, "binary");
    assert_refused(ANALYZE_TEXT("\n\nkernel void k(", "-"), 1, "error");
    assert_refused(ANALYZE_TEXT("#include \"gone.h\"\n", "-"), 1,
                   ":1:10: fatal error: 'gone.h' file not found");
    assert_refused(ANALYZE_TEXT(KERNEL, "-", "-funsigned-char"), 1, "-funsigned-char");
    assert_refused(ANALYZE_TEXT(KERNEL, "-", "-o", "made"), 1, "option -o");
    assert_refused(ANALYZE_TEXT(KERNEL, "-", "-I"), 1, "lacks a folder");
    assert_refused(ANALYZE_TEXT(KERNEL, "-", "-cl-std=CL9"), 1, "CL9");
    assert_refused(ANALYZE_TEXT(KERNEL, "--json"), 2, "name a file");
    assert_refused(ANALYZE_TEXT(KERNEL, "--json", "--compact", "-"), 2, "only one");
    assert_refused(ANALYZE_TEXT(KERNEL, "--address-bits", "16", "-"), 2, "32 or 64");
    assert_refused(ANALYZE_TEXT(KERNEL, "-", "--expand"), 2, "before the file");
    cr_assert_not(facts_of("#include \"gone.h\"\n", "")->repeatable);
    cr_assert(facts_of("kernel void k() { undeclared = 1; }", "")->repeatable);
}

Test(inputs, are_split_as_drivers_split_them) {
    mkdir("my \"files\"", 0700);
    mkdir("@more", 0700);
    write_file("my \"files\"/add.h", "void add(global uint *p) {\n    OP(p, STEP);\n}\n");
    write_file("@more/name.h", "#define NAME k\n");
    write_file("first.h", "#define OP atomic_xor\n");
    const svmx__facts *facts =
        facts_of("#include <name.h>\n#include \"add.h\"\nkernel void NAME(global uint *p) { add(p); }",
                 "-I \"my \\\"files\\\"\" -I@more\t-D STEP=\"1 + 2\" -include first.h -cl-nv-verbose -Werror "
                 "-cl-mad-enable -DUNUSED=$(touch\\ made)");
    const svmx__parameter_facts *p = parameter_in(facts, "k", "p");
    cr_assert(p->op == SVMX_XOR && p->sites[0].place.line == 2 && access("made", F_OK) != 0);
    assert_has(p->sites[0].place.file, "add.h");
    cr_assert(facts->file_count == 3 && facts->repeatable);
    cr_assert(facts->files[1].size == 15 && facts->files[1].hash == svmx__facts_hash("#define NAME k\n", 15));
    for (uint32_t i = 0; i < facts->file_count; i++)
        cr_assert(*facts->files[i].path == '/' && access(facts->files[i].path, R_OK) == 0, "%s",
                  facts->files[i].path);
}

Test(inputs, expand_to_a_text_that_needs_no_file) {
    write_file("op.h", "#pragma once\n#if STEP > 1\n#define OP atomic_or\n#endif\n");
    write_file("first.h", "typedef uint word;");
    const outcome ran = ANALYZE_TEXT(
        "#include \"op.h\"\n#include \"op.h\"\nkernel void k(global word *p) {\n    OP(p, 1);\n}", "--expand",
        "-", "-DSTEP=2", "-include", "first.h");
    cr_assert(ran.status == 0 && remove("op.h") == 0 && remove("first.h") == 0, "%s", ran.errors);
    char *text = strdup(ran.output);
    const svmx__facts *facts = facts_of(text, "");
    free(text);
    const svmx__parameter_facts *p = parameter_in(facts, "k", "p");
    cr_assert(facts->file_count == 0 && p->op == SVMX_OR && p->sites[0].place.line == 4 &&
              !*p->sites[0].place.file);
}

Test(inputs, with_a_macro_of_the_drivers_are_unknown) {
    write_file("vendor.h", "#if defined(__AMD__)\n#endif\n");
    static const char *const doubtful[][2] = {
        {"#ifdef __NV_CL_C_VERSION\n#endif\n", "__NV_CL_C_VERSION"},
        {"#include \"vendor.h\"\n", "vendor.h"},
        {"#define FAST __some_card__\n#define WIDE FAST\n # /**/ if 0\n#elif \\\n WIDE\n#endif\n",
         "__some_card__"},
        {"#ifdef __opencl_c_subgroups\n#endif\n", "__opencl_c_subgroups"},
        {"#if __OPENCL_VERSION__ > 120\n#endif\n", "__OPENCL_VERSION__"},
        {"#define JOIN(a, b) a##b\n#if JOIN(PO, CL)\n#endif\n", "pastes"},
        {"#if __has_include(\"later.h\")\n#endif\n", "__has_include"},
        {"constant int version = __clang_major__;\n", "__clang_major__"},
        {"#if 0\n#undef cl_khr_fp16\n#endif\n#ifdef cl_khr_fp16\n#endif\n", "cl_khr_fp16"},
        {"#undef cl_khr_fp16\n#line 1\n#if defined cl_khr_fp16 || __NVCC__ || _SYS_TYPES_H\n#elif "
         "__AMD__\n#endif\n",
         "line 2 of the source depends on __AMD__"},
    };
    for (size_t i = 0; i < SVMX__COUNT(doubtful); i++)
        assert_has(facts_of(doubtful[i][0], "")->why, doubtful[i][1]);

    static const char settled[] = "#ifndef __GUARD_H__\n#define __GUARD_H__ // __AMD__\n/*\n#if __AMD__ */\n"
                                  "#if __OPENCL_VERSION__ == 300 && defined(cl_own) && !defined(cl_khr_fp64) "
                                  "&& __OPENCL_C_VERSION__ == 110\n" KERNEL "#endif\n#endif\n";
    assert_has(ANALYZE_TEXT(settled, "--define", "__OPENCL_VERSION__=300", "--extensions", "cl_own",
                            "--language", "CL1.1", "-")
                   .output,
               "kernel k");
}

Test(inputs, in_each_language_are_read) {
    static const char *const languages[] = {"-cl-std=CL1.1", "-cl-std=CL2.0", "-cl-std=CL3.0",
                                            "-cl-std=CLC++"};
    for (size_t i = 0; i < SVMX__COUNT(languages); i++) {
        const svmx__facts *facts = facts_of(
            "kernel void k(global float *p) { svmx_atomic_max_f32(p + get_global_id(0), 1); }", languages[i]);
        cr_assert_eq(parameter_in(facts, "k", "p")->op, SVMX_MAX, "%s", languages[i]);
    }
}

Test(inputs, past_the_time_limit_are_unknown) {
    /* Nobody ever writes to it, so clang waits. */
    cr_assert_eq(mkfifo("slow.h", 0600), 0);
    const outcome ran = ANALYZE_TEXT("#include \"slow.h\"\n", "--compact", "--time-limit", "1", "-");
    svmx__facts *facts = svmx__facts_read(ran.output, ran.size);
    cr_assert(ran.status == 1 && facts && !facts->repeatable && facts->kernel_count == 0);
    assert_has(facts->why, "more than 1 s");
    svmx__facts_free(facts);
}
