/* What a kernel is given: its grid, its arguments, and a place to print. */
#include "rig.h"

#include <unistd.h>

Test(launches, tell_each_item_about_the_whole_grid) {
    rig_open();
    enum { SIDE = 20 };
    static cl_uint expected[SIDE][SIDE][SIDE][3];
    const size_t offset[] = {3, 1, 2}, global[] = {16, 18, 14}, local[] = {4, 3, 2};
    cl_mem notes = rig_buffer(CL_MEM_COPY_HOST_PTR, sizeof expected, expected);
    cl_kernel kernel = rig_kernel("note_ids");
    set_arg(kernel, 0, cl_mem, notes);
    set_arg(kernel, 1, cl_uint, SIDE);
    set_arg(kernel, 2, cl_uint, SIDE);
    for (cl_uint dims = 1; dims <= 3; dims++) {
        must(clEnqueueNDRangeKernel(rig.b, kernel, dims, offset, global, local, 0, NULL, NULL));
        size_t o[] = {0, 0, 0}, g[] = {1, 1, 1}, l[] = {1, 1, 1};
        for (cl_uint d = 0; d < dims; d++)
            o[d] = offset[d], g[d] = global[d], l[d] = local[d];
        for (size_t i = 0; i < g[0] * g[1] * g[2]; i++) {
            const size_t id[] = {i % g[0], i / g[0] % g[1], i / g[0] / g[1]};
            for (int d = 0; d < 3; d++)
                expected[o[2] + id[2]][o[1] + id[1]][o[0] + id[0]][d] =
                    dims << 30 | g[d] << 24 | o[d] << 20 | g[d] / l[d] << 15 | id[d] / l[d] << 10 |
                    l[d] << 5 | id[d] % l[d];
        }
        assert_buffer(rig.b, notes, expected, sizeof expected);
    }
    rig_close();
}

Test(launches, take_arguments_of_each_kind_as_they_were_at_the_enqueue) {
    rig_open();
    enum { ITEMS = 512, GROUP = 8 };
    const struct {
        cl_char small;
        cl_long large;
    } pair = {-3, 1LL << 40};
    cl_int table[] = {10, 20, 30, 40};
    cl_mem outs[] = {rig_buffer(CL_MEM_WRITE_ONLY, ITEMS * 8, NULL), rig_buffer(0, ITEMS * 8, NULL)};
    cl_kernel kernel = rig_kernel("mix_kinds");
    set_arg(kernel, 0, cl_mem, outs[0]);
    set_arg(kernel, 1, cl_char, -7);
    must(clSetKernelArg(kernel, 2, sizeof(cl_int4), &(cl_int4){{2, 0, 0, 50}}));
    must(clSetKernelArg(kernel, 3, sizeof pair, &pair));
    set_arg(kernel, 4, cl_mem, rig_buffer(CL_MEM_READ_ONLY | CL_MEM_COPY_HOST_PTR, sizeof table, table));
    must(clSetKernelArg(kernel, 5, sizeof(cl_mem), NULL));
    must(clSetKernelArg(kernel, 6, GROUP * 8, NULL));
    cl_kernel clone = made(clCloneKernel(kernel, &status));
    set_arg(clone, 0, cl_mem, outs[1]);

    cl_event gate = rig_user_event();
    const size_t global = ITEMS, local = GROUP;
    must(clEnqueueNDRangeKernel(rig.a, kernel, 1, NULL, &global, &local, 1, &gate, NULL));
    set_arg(kernel, 1, cl_char, 99);
    must(clEnqueueNDRangeKernel(rig.b, clone, 1, NULL, &global, &local, 1, &gate, NULL));
    must(clReleaseKernel(clone));
    must(clSetUserEventStatus(gate, CL_COMPLETE));

    cl_long expected[ITEMS];
    for (cl_long i = 0; i < ITEMS; i++)
        expected[i ^ (GROUP - 1)] = -7 + 100 + pair.small * pair.large + table[i % 4] + i;
    assert_buffer(rig.a, outs[0], expected, sizeof expected);
    assert_buffer(rig.b, outs[1], expected, sizeof expected);
    rig_close();
}

Test(launches, print_each_line_once) {
    rig_open();
    enum { ITEMS = 64 };
    cl_uint numbers[ITEMS];
    fill_randomly(numbers, sizeof numbers, 1);
    cl_kernel kernel = rig_kernel("say");
    set_arg(kernel, 0, cl_mem, rig_buffer(CL_MEM_COPY_HOST_PTR, sizeof numbers, numbers));

    FILE *file = tmpfile();
    const int saved = dup(STDOUT_FILENO);
    assert_that(file && saved >= 0 && dup2(fileno(file), STDOUT_FILENO) >= 0, "cannot redirect the output");
    must(clEnqueueNDRangeKernel(rig.b, kernel, 1, NULL, &(size_t){ITEMS}, &(size_t){4}, 0, NULL, NULL));
    must(clFinish(rig.b));
    fflush(stdout);
    dup2(saved, STDOUT_FILENO);
    close(saved);

    char text[8192] = "", line[64];
    size_t length = 0;
    rewind(file);
    const size_t printed = fread(text, 1, sizeof text - 1, file);
    fclose(file);
    for (unsigned i = 0; i < ITEMS; i++) {
        length += (size_t)snprintf(line, sizeof line, "item %02u has the number %u\n", i, numbers[i]);
        assert_that(strstr(text, line), "%s is not in:\n%s", line, text);
    }
    cr_assert_eq(printed, length, "%s", text);
    rig_close();
}

/* The large device times a part of such a grid first. */
Test(launches, of_many_items_run_each_once) {
    const size_t words = test_scale(1 << 20, 1 << 10) + 64, size = words * sizeof(cl_uint);
    cl_uint *expected = malloc(size);
    assert_that(expected, "out of memory");
    rig_open();
    fill_randomly(expected, size, 1);
    cl_mem buffer = rig_buffer(CL_MEM_COPY_HOST_PTR, size, expected);
    launch(rig.a, scaling(buffer, buffer, 3), words, NULL);
    scale_on_host(expected, expected, 3, words);
    assert_buffer(rig.a, buffer, expected, size);
    free(expected);
    rig_close();
}
