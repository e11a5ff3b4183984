/* Maps of buffers, and buffers over the host's own memory. */
#include "rig.h"

static cl_uint host[WORDS], expected[WORDS];

static cl_uint *map(cl_command_queue queue, cl_mem buffer, cl_map_flags flags, size_t first, size_t words) {
    return made(
        clEnqueueMapBuffer(queue, buffer, CL_TRUE, flags, first * 4, words * 4, 0, NULL, NULL, &status));
}

static void unmap(cl_command_queue queue, cl_mem buffer, void *pointer) {
    must(clEnqueueUnmapMemObject(queue, buffer, pointer, 0, NULL, NULL));
    must(clFinish(queue));
}

static void scale_all(cl_command_queue queue, cl_mem buffer) {
    await(launch(queue, scaling(buffer, buffer, 3), WORDS, NULL));
    scale_on_host(expected, expected, 3, WORDS);
}

static void map_overlapping(cl_mem buffer) {
    cl_uint *low = map(rig.a, buffer, CL_MAP_READ, 10, 4000),
            *high = map(rig.b, buffer, CL_MAP_READ, 3000, 3000);
    cl_uint *again = map(rig.a, buffer, CL_MAP_READ, 10, 4000);
    cr_assert_eq(INFO(cl_uint, clGetMemObjectInfo, buffer, CL_MEM_MAP_COUNT), 3);
    assert_same(low, expected + 10, 4000 * 4);
    unmap(rig.a, buffer, low);
    assert_same(high, expected + 3000, 3000 * 4);
    unmap(rig.b, buffer, high);
    assert_same(again, expected + 10, 4000 * 4);
    /* A buffer that is mapped for reading may still be read by commands. */
    assert_buffer(rig.b, buffer, expected, BYTES);
    unmap(rig.b, buffer, again);
    cr_assert_eq(INFO(cl_uint, clGetMemObjectInfo, buffer, CL_MEM_MAP_COUNT), 0);
}

static void map_neighbours(cl_mem buffer) {
    cl_uint *kept = map(rig.a, buffer, CL_MAP_WRITE, 1, 3000);
    assert_same(kept, expected + 1, 3000 * 4);
    kept[2999] = expected[3000] = 77;
    cl_uint *replaced = map(rig.b, buffer, CL_MAP_WRITE_INVALIDATE_REGION, 3001, 500);
    fill_randomly(replaced, 500 * 4, 2);
    memcpy(expected + 3001, replaced, 500 * 4);
    unmap(rig.b, buffer, replaced);
    unmap(rig.a, buffer, kept);
}

static void map_later(cl_mem buffer) {
    cl_event gate = rig_user_event(), *mapped = rig_event();
    cl_event scaled = launch(rig.a, scaling(buffer, buffer, 5), WORDS, gate);
    scale_on_host(expected, expected, 5, WORDS);
    cl_uint *all =
        made(clEnqueueMapBuffer(rig.b, buffer, CL_FALSE, CL_MAP_READ, 0, BYTES, 1, &scaled, mapped, &status));
    must(clSetUserEventStatus(gate, CL_COMPLETE));
    await(*mapped);
    assert_same(all, expected, BYTES);
    unmap(rig.b, buffer, all);
}

Test(maps, show_and_change_buffers_of_each_kind) {
    rig_open();
    const cl_mem_flags kinds[] = {CL_MEM_COPY_HOST_PTR, CL_MEM_ALLOC_HOST_PTR | CL_MEM_COPY_HOST_PTR,
                                  CL_MEM_USE_HOST_PTR};
    for (size_t k = 0; k < COUNT(kinds); k++) {
        fill_randomly(host, BYTES, k);
        memcpy(expected, host, BYTES);
        cl_mem buffer = rig_buffer(kinds[k], BYTES, host);
        scale_all(rig.b, buffer);
        map_overlapping(buffer);
        scale_all(rig.a, buffer);
        map_neighbours(buffer);
        map_later(buffer);
    }
    rig_close();
}

Test(maps, of_a_host_pointer_give_that_pointer) {
    rig_open();
    /* Aligned for its elements and no further. */
    static cl_uint block[1 + WORDS];
    cl_uint *const own = block + 1;
    const size_t skip = sub_buffer_step() / 4;
    fill_randomly(own, BYTES, 3);
    memcpy(expected, own, BYTES);
    cl_mem buffer = rig_buffer(CL_MEM_USE_HOST_PTR, BYTES, own),
           part = rig_sub_buffer(buffer, 0, skip * 4, 400);
    cr_assert_eq(INFO(void *, clGetMemObjectInfo, buffer, CL_MEM_HOST_PTR), own);
    cr_assert_eq(INFO(void *, clGetMemObjectInfo, part, CL_MEM_HOST_PTR), own + skip);

    scale_all(rig.a, buffer);
    cr_assert_eq(map(rig.b, part, CL_MAP_READ | CL_MAP_WRITE, 5, 50), own + skip + 5);
    assert_same(own + skip + 5, expected + skip + 5, 50 * 4);
    own[skip + 6] = expected[skip + 6] = 66;
    unmap(rig.b, part, own + skip + 5);

    /* The specification lets a read and a write name the buffer's own host memory. */
    scale_all(rig.b, buffer);
    must(clEnqueueReadBuffer(rig.a, buffer, CL_TRUE, 0, BYTES, own, 0, NULL, NULL));
    assert_same(own, expected, BYTES);
    own[100] = expected[100] = 55;
    must(clEnqueueWriteBuffer(rig.a, buffer, CL_TRUE, 400, 4, own + 100, 0, NULL, NULL));
    must(clFinish(rig.a));
    scale_all(rig.b, buffer);
    assert_buffer(rig.a, buffer, expected, BYTES);
    rig_close();
}

/* This is how programs get pinned memory: the buffer stays mapped, and its pointer serves in transfers. */
Test(maps, serve_as_the_host_side_of_transfers) {
    rig_open();
    cl_mem pinned = rig_buffer(CL_MEM_ALLOC_HOST_PTR, 2 * BYTES, NULL), buffer = rig_buffer(0, BYTES, NULL);
    cl_uint *in = map(rig.a, pinned, CL_MAP_READ | CL_MAP_WRITE, 0, 2 * WORDS), *out = in + WORDS;
    cl_kernel kernel = scaling(buffer, buffer, 3);
    for (int round = 0; round < 2; round++) {
        fill_randomly(in, BYTES, round);
        scale_on_host(in, expected, 3, WORDS);
        must(clEnqueueWriteBuffer(rig.a, buffer, CL_FALSE, 0, BYTES, in, 0, NULL, NULL));
        cl_event scaled = launch(rig.a, kernel, WORDS, NULL);
        must(clEnqueueReadBuffer(rig.b, buffer, CL_FALSE, 0, BYTES, out, 1, &scaled, NULL));
        must(clFinish(rig.b));
        assert_same(out, expected, BYTES);
    }
    unmap(rig.a, pinned, in);
    must(clEnqueueReadBuffer(rig.b, pinned, CL_TRUE, BYTES, BYTES, host, 0, NULL, NULL));
    assert_same(host, expected, BYTES);
    rig_close();
}
