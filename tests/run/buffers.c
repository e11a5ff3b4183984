#include "rig.h"

static cl_uint host[WORDS], expected[WORDS];

/* Each step leaves the newest bytes somewhere else: on the host, or on one device or several. */
Test(buffers, follow_the_host_through_random_commands) {
    rig_open();
    static cl_uint model[2][WORDS];
    fill_randomly(model, sizeof model, 1);
    cl_mem buffers[] = {rig_buffer(CL_MEM_COPY_HOST_PTR, BYTES, model[0]),
                        rig_buffer(CL_MEM_ALLOC_HOST_PTR | CL_MEM_COPY_HOST_PTR, BYTES, model[1])};
    cl_kernel kernels[] = {scaling(buffers[1], buffers[0], 3), scaling(buffers[0], buffers[1], 3)};
    uint64_t seed = 2;
    for (int step = 0; step < 100; step++) {
        cl_command_queue queue = test_random(&seed) % 2 ? rig.a : rig.b;
        const size_t to = test_random(&seed) % 2, from = !to;
        const size_t size = 1 + test_random(&seed) % (BYTES / 2), at = test_random(&seed) % (BYTES - size);
        char *target = (char *)model[to];
        switch (test_random(&seed) % 6) {
        case 0:
            fill_randomly(target + at, size, seed);
            must(clEnqueueWriteBuffer(queue, buffers[to], step % 2, at, size, target + at, 0, NULL, NULL));
            break;
        case 1:
            must(clEnqueueReadBuffer(queue, buffers[to], CL_TRUE, at, size, host, 0, NULL, NULL));
            assert_same(host, target + at, size);
            break;
        case 2:
            must(clEnqueueCopyBuffer(queue, buffers[from], buffers[to], at / 2, at, size, 0, NULL, NULL));
            memcpy(target + at, (char *)model[from] + at / 2, size);
            break;
        case 3:
            must(clEnqueueCopyBuffer(queue, buffers[to], buffers[to], 0, BYTES - size, size, 0, NULL, NULL));
            memcpy(target + BYTES - size, target, size);
            break;
        case 4:
            must(clEnqueueMigrateMemObjects(queue, 2, buffers, step % 2 ? CL_MIGRATE_MEM_OBJECT_HOST : 0, 0,
                                            NULL, NULL));
            break;
        default:
            launch(queue, kernels[to], size / 2, NULL);
            scale_on_host(model[from], model[to], 3, size / 2);
        }
        must(clFinish(queue));
    }
    assert_buffer(rig.a, buffers[0], model[0], BYTES);
    assert_buffer(rig.b, buffers[1], model[1], BYTES);
    rig_close();
}

Test(buffers, are_filled_with_patterns_of_each_size) {
    rig_open();
    fill_randomly(expected, BYTES, 3);
    cl_mem buffer = rig_buffer(CL_MEM_COPY_HOST_PTR, BYTES, expected);
    for (size_t size = 1; size <= 128; size *= 2) {
        char pattern[128];
        const size_t at = 3 * size, repeats = 141;
        cl_event gate = rig_user_event();
        fill_randomly(pattern, size, size);
        must(clEnqueueFillBuffer(rig.a, buffer, pattern, size, at, repeats * size, 1, &gate, NULL));
        for (size_t i = 0; i < repeats; i++)
            memcpy((char *)expected + at + i * size, pattern, size);
        /* The pattern is the caller's again as soon as the call returns. */
        memset(pattern, 0, size);
        must(clSetUserEventStatus(gate, CL_COMPLETE));
        must(clFinish(rig.a));
        assert_buffer(rig.b, buffer, expected, BYTES);
    }
    rig_close();
}

Test(buffers, share_their_bytes_with_sub_buffers) {
    rig_open();
    const size_t step = sub_buffer_step(), words = 1000, skip = step / sizeof(cl_uint), far = 3072;
    fill_randomly(expected, BYTES, 4);
    cl_mem parent = rig_buffer(CL_MEM_COPY_HOST_PTR, BYTES, expected);
    cl_mem low = rig_sub_buffer(parent, 0, step, words * 4),
           high = rig_sub_buffer(parent, 0, far * 4, words * 4);
    cr_assert_eq(INFO(cl_mem, clGetMemObjectInfo, low, CL_MEM_ASSOCIATED_MEMOBJECT), parent);
    cr_assert_eq(INFO(size_t, clGetMemObjectInfo, low, CL_MEM_OFFSET), step);
    cr_assert_eq(INFO(size_t, clGetMemObjectInfo, low, CL_MEM_SIZE), words * 4);
    cr_assert(INFO(cl_mem_flags, clGetMemObjectInfo, low, CL_MEM_FLAGS) & CL_MEM_COPY_HOST_PTR);

    cl_event last = launch(rig.a, scaling(low, high, 5), words, NULL);
    scale_on_host(expected + skip, expected + far, 5, words);
    last = launch(rig.b, scaling(parent, parent, 7), WORDS, last);
    scale_on_host(expected, expected, 7, WORDS);
    must(clEnqueueCopyBuffer(rig.a, high, low, 4, 8, 400, 1, &last, NULL));
    memcpy(expected + skip + 2, expected + far + 1, 400);
    must(clEnqueueFillBuffer(rig.a, high, &(cl_uint){9}, 4, 12, 4, 0, NULL, NULL));
    expected[far + 3] = 9;
    assert_buffer(rig.a, high, expected + far, words * 4);
    assert_buffer(rig.b, parent, expected, BYTES);

    /* Sub-buffers that do not overlap need no order between their commands. */
    launch(rig.a, scaling(low, low, 11), words, NULL);
    launch(rig.b, scaling(high, high, 13), words, NULL);
    scale_on_host(expected + skip, expected + skip, 11, words);
    scale_on_host(expected + far, expected + far, 13, words);
    must(clFinish(rig.a));
    assert_buffer(rig.b, parent, expected, BYTES);
    rig_close();
}

static char ends[4];
static sem_t ended;

static void CL_CALLBACK note_end(cl_mem buffer, void *name) {
    (void)buffer;
    ends[strlen(ends)] = *(char *)name;
    sem_post(&ended);
}

Test(buffers, last_until_their_commands_and_sub_buffers_end) {
    rig_open();
    static char names[] = "abs";
    sem_init(&ended, 0, 0);
    fill_randomly(expected, BYTES, 5);
    const cl_buffer_region region = {0, BYTES / 2};
    cl_mem parent = made(clCreateBuffer(rig.context, CL_MEM_COPY_HOST_PTR, BYTES, expected, &status));
    cl_mem part = made(clCreateSubBuffer(parent, 0, CL_BUFFER_CREATE_TYPE_REGION, &region, &status));
    must(clSetMemObjectDestructorCallback(parent, note_end, names));
    must(clSetMemObjectDestructorCallback(parent, note_end, names + 1));
    must(clSetMemObjectDestructorCallback(part, note_end, names + 2));
    cl_event gate = rig_user_event();
    must(clReleaseMemObject(parent));
    must(clEnqueueReadBuffer(rig.a, part, CL_FALSE, 0, region.size, host, 1, &gate, NULL));
    must(clReleaseMemObject(part));
    cr_assert_str_empty(ends);

    must(clSetUserEventStatus(gate, CL_COMPLETE));
    must(clFinish(rig.a));
    assert_same(host, expected, region.size);
    for (int i = 0; i < 3; i++)
        sem_wait(&ended);
    cr_assert_str_eq(ends, "sba");
    rig_close();
}
