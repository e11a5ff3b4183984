#include "rig.h"

static void assert_scales(cl_program program) {
    static cl_uint words[WORDS];
    fill_randomly(words, BYTES, 1);
    cl_mem buffer = rig_buffer(CL_MEM_COPY_HOST_PTR, BYTES, words);
    cl_kernel kernel = rig_kernel_of(program, "scale");
    set_arg(kernel, 0, cl_mem, buffer);
    set_arg(kernel, 1, cl_mem, buffer);
    set_arg(kernel, 2, cl_uint, 3);
    launch(rig.b, kernel, WORDS, launch(rig.a, kernel, WORDS, NULL));
    for (int i = 0; i < 2; i++)
        scale_on_host(words, words, 3, WORDS);
    assert_buffer(rig.b, buffer, words, BYTES);
}

typedef struct binaries {
    size_t sizes[MOST_DEVICES];
    unsigned char *bytes[MOST_DEVICES];
} binaries;

static binaries binaries_of(cl_program program) {
    binaries b = {0};
    must(clGetProgramInfo(program, CL_PROGRAM_BINARY_SIZES, sizeof b.sizes, b.sizes, NULL));
    for (cl_uint d = 0; d < rig.device_count; d++)
        assert_that(b.sizes[d] && (b.bytes[d] = malloc(b.sizes[d])), "device %u has no binary", d);
    must(clGetProgramInfo(program, CL_PROGRAM_BINARIES, sizeof b.bytes, b.bytes, NULL));
    return b;
}

static void free_binaries(binaries *b) {
    for (size_t d = 0; d < MOST_DEVICES; d++)
        free(b->bytes[d]);
}

/* A new program, from the binaries of this one. */
static cl_program reloaded(cl_program program) {
    binaries b = binaries_of(program);
    cl_int statuses[MOST_DEVICES] = {1};
    cl_program loaded = made(clCreateProgramWithBinary(rig.context, rig.device_count, rig.devices, b.sizes,
                                                       (const unsigned char **)b.bytes, statuses, &status));
    free_binaries(&b);
    must(statuses[0]);
    return loaded;
}

static cl_program_binary_type type_of(cl_program program) {
    return INFO(cl_program_binary_type, clGetProgramBuildInfo, program, rig.last, CL_PROGRAM_BINARY_TYPE);
}

Test(programs, load_again_from_binaries_unless_those_are_damaged) {
    rig_open();
    cl_program program = rig_program("kernels.cl"), loaded = reloaded(program);
    cr_assert_eq(type_of(loaded), CL_PROGRAM_BINARY_TYPE_EXECUTABLE);
    rig_build(loaded, NULL);
    assert_scales(loaded);

    binaries b = binaries_of(loaded);
    must(clReleaseProgram(loaded));
    const size_t size = b.sizes[0];
    for (size_t damage = 0; damage < 48; damage++) {
        /* A changed byte, near the start or anywhere; or a short copy, so that a sanitizer sees reads past
         * it. */
        const size_t at = damage < 32 ? damage + 1 : (size - 1) / 15 * (damage - 32) + 1;
        for (int cut = 0; cut < 2 && at < size; cut++) {
            const size_t length = cut ? at : size;
            unsigned char *copy = malloc(length);
            assert_that(copy, "out of memory");
            memcpy(copy, b.bytes[0], length);
            copy[at - 1] ^= cut ? 0 : 0x40;
            cl_int each = 1;
            refuses(CL_INVALID_BINARY,
                    clCreateProgramWithBinary(rig.context, 1, &rig.first, &length,
                                              (const unsigned char **)&copy, &each, &status));
            gives(CL_INVALID_BINARY, each);
            free(copy);
        }
    }
    free_binaries(&b);
    rig_close();
}

Test(programs, are_compiled_and_linked) {
    rig_open();
    cl_program header = rig_source("uint scaled(uint value, uint factor);\n");
    cl_program part = rig_source("uint scaled(uint value, uint factor) { return value TIMES factor; }\n");
    cl_program top = rig_source("#include \"scaled.h\"\n"
                                "kernel void scale(global const uint *from, global uint *to, uint factor) {\n"
                                "    const uint i = get_global_id(0);\n"
                                "    to[i] = scaled(from[i], factor) + i;\n"
                                "}\n");
    must(clCompileProgram(part, 0, NULL, "-DTIMES=*", 0, NULL, NULL, NULL, NULL));
    must(clCompileProgram(top, 0, NULL, NULL, 1, &header, (const char *[]){"scaled.h"}, NULL, NULL));
    cr_assert_eq(type_of(top), CL_PROGRAM_BINARY_TYPE_COMPILED_OBJECT);
    refuses(CL_INVALID_PROGRAM_EXECUTABLE, clCreateKernel(top, "scale", &status));
    cl_program library =
        made(clLinkProgram(rig.context, 0, NULL, "-create-library", 1, &part, NULL, NULL, &status));
    cr_assert_eq(type_of(library), CL_PROGRAM_BINARY_TYPE_LIBRARY);

    const cl_program inputs[] = {reloaded(top), library};
    cl_program linked = made(clLinkProgram(rig.context, 0, NULL, NULL, 2, inputs, NULL, NULL, &status));
    must(clReleaseProgram(inputs[0]));
    must(clReleaseProgram(library));
    cr_assert_eq(type_of(linked), CL_PROGRAM_BINARY_TYPE_EXECUTABLE);
    assert_scales(linked);
    cl_program loaded = reloaded(linked);
    must(clReleaseProgram(linked));
    rig_build(loaded, NULL);
    assert_scales(loaded);
    must(clReleaseProgram(loaded));
    rig_close();
}

static void CL_CALLBACK note_build(cl_program program, void *ended) {
    (void)program;
    sem_post(ended);
}

Test(programs, tell_of_their_own_source_and_nothing_of_svmx) {
    rig_open();
    const char *pieces[] = {
        "kernel void first(global const float *restrict in, local int *scratch) {}\nignored",
        "kernel __attribute__((reqd_work_group_size(4, 2, 1)))\n"
        "void second(TYPE value) {}\n"};
    const size_t lengths[] = {strlen(pieces[0]) - strlen("ignored"), 0};
    cl_program program = made(clCreateProgramWithSource(rig.context, 2, pieces, lengths, &status));
    char source[256];
    snprintf(source, sizeof source, "%.*s%s", (int)lengths[0], pieces[0], pieces[1]);
    cr_assert_str_eq(TEXT(clGetProgramInfo, program, CL_PROGRAM_SOURCE), source);
    cr_assert_eq(INFO(cl_int, clGetProgramBuildInfo, program, rig.last, CL_PROGRAM_BUILD_STATUS),
                 CL_BUILD_NONE);

    gives(CL_BUILD_PROGRAM_FAILURE, clBuildProgram(program, 0, NULL, "-DTYPE=no_such_type", NULL, NULL));
    cr_assert_eq(INFO(cl_int, clGetProgramBuildInfo, program, rig.first, CL_PROGRAM_BUILD_STATUS),
                 CL_BUILD_ERROR);
    const char *log = TEXT(clGetProgramBuildInfo, program, rig.first, CL_PROGRAM_BUILD_LOG);
    cr_assert(strstr(log, "no_such_type") && strstr(log, ":3:"), "%s", log);

    static sem_t ended;
    const char options[] = "-DTYPE=short -cl-kernel-arg-info";
    sem_init(&ended, 0, 0);
    must(clBuildProgram(program, 0, NULL, options, note_build, &ended));
    sem_wait(&ended);
    cr_assert_eq(INFO(cl_int, clGetProgramBuildInfo, program, rig.last, CL_PROGRAM_BUILD_STATUS),
                 CL_BUILD_SUCCESS);
    cr_assert_str_eq(TEXT(clGetProgramBuildInfo, program, rig.last, CL_PROGRAM_BUILD_OPTIONS), options);
    cr_assert_eq(INFO(size_t, clGetProgramInfo, program, CL_PROGRAM_NUM_KERNELS), 2);
    const char *names = TEXT(clGetProgramInfo, program, CL_PROGRAM_KERNEL_NAMES);
    cr_assert(strcmp(names, "first;second") == 0 || strcmp(names, "second;first") == 0, "%s", names);

    cl_kernel kernels[2];
    must(clCreateKernelsInProgram(program, 2, kernels, NULL));
    gives(CL_INVALID_OPERATION, clBuildProgram(program, 0, NULL, options, NULL, NULL));
    const bool swapped = strcmp(TEXT(clGetKernelInfo, kernels[0], CL_KERNEL_FUNCTION_NAME), "first") != 0;
    cl_kernel first = kernels[swapped], second = kernels[!swapped];
    cr_assert_eq(INFO(cl_program, clGetKernelInfo, first, CL_KERNEL_PROGRAM), program);
    must(clReleaseProgram(program));
    cr_assert_eq(INFO(cl_uint, clGetKernelInfo, first, CL_KERNEL_NUM_ARGS), 2);
    cr_assert_str_eq(TEXT(clGetKernelArgInfo, first, 0, CL_KERNEL_ARG_NAME), "in");
    cr_assert_str_eq(TEXT(clGetKernelArgInfo, second, 0, CL_KERNEL_ARG_TYPE_NAME), "short");
    cr_assert_eq(INFO(cl_bitfield, clGetKernelArgInfo, first, 0, CL_KERNEL_ARG_TYPE_QUALIFIER),
                 CL_KERNEL_ARG_TYPE_CONST | CL_KERNEL_ARG_TYPE_RESTRICT);
    cr_assert_eq(INFO(cl_uint, clGetKernelArgInfo, first, 1, CL_KERNEL_ARG_ADDRESS_QUALIFIER),
                 CL_KERNEL_ARG_ADDRESS_LOCAL);

    size_t group[3];
    must(clGetKernelWorkGroupInfo(second, rig.last, CL_KERNEL_COMPILE_WORK_GROUP_SIZE, sizeof group, group,
                                  NULL));
    cr_assert(group[0] == 4 && group[1] == 2 && group[2] == 1);
    set_arg(second, 0, cl_short, 1);
    gives(CL_INVALID_WORK_GROUP_SIZE,
          clEnqueueNDRangeKernel(rig.a, second, 2, NULL, (size_t[]){8, 8}, (size_t[]){2, 4}, 0, NULL, NULL));
    must(clSetKernelArg(first, 1, 4096, NULL));
    cr_assert_geq(INFO(cl_ulong, clGetKernelWorkGroupInfo, first, rig.last, CL_KERNEL_LOCAL_MEM_SIZE), 4096);
    must(clReleaseKernel(first));
    must(clReleaseKernel(second));
    rig_close();
}
