#include "rig.h"

static cl_uint host[WORDS], expected[WORDS];

static void map(cl_command_queue queue, cl_map_flags flags, void *pointer, size_t size) {
    must(clEnqueueSVMMap(queue, CL_TRUE, flags, pointer, size, 0, NULL, NULL));
}

static void unmap(cl_command_queue queue, void *pointer) {
    must(clEnqueueSVMUnmap(queue, pointer, 0, NULL, NULL));
    must(clFinish(queue));
}

static cl_kernel scaling_svm(const cl_uint *from, cl_uint *to, cl_uint factor) {
    cl_kernel kernel = rig_kernel("scale");
    must(clSetKernelArgSVMPointer(kernel, 0, from));
    must(clSetKernelArgSVMPointer(kernel, 1, to));
    set_arg(kernel, 2, cl_uint, factor);
    return kernel;
}

/* The platform hides whether the driver has SVM, so for an unknown driver the status of a launch must tell.
 */
static bool lacks_svm(cl_int status) {
    return driver_is("strict-1.2") || driver_is("oclgrind") || (driver_is("system") && status != CL_SUCCESS);
}

Test(svm, is_the_same_for_the_host_and_each_queue) {
    rig_open();
    cl_uint *one = rig_svm(CL_MEM_READ_WRITE, BYTES), *other = rig_svm(0, BYTES);
    fill_randomly(expected, BYTES, 1);
    map(rig.a, CL_MAP_WRITE_INVALIDATE_REGION, one, BYTES);
    memcpy(one, expected, BYTES);
    unmap(rig.a, one);

    cl_event last = launch(rig.b, scaling_svm(one, other, 3), WORDS, NULL);
    scale_on_host(expected, expected, 3, WORDS);
    /* Pointers into the middle of an allocation, at no particular alignment. */
    last = launch(rig.a, scaling_svm(other + 1, other + 3001, 5), 2000, last);
    scale_on_host(expected + 1, expected + 3001, 5, 2000);
    must(clEnqueueSVMMemFill(rig.b, other + 10, &(cl_uint){7}, 4, 8, 1, &last, NULL));
    expected[10] = expected[11] = 7;
    must(clEnqueueSVMMemcpy(rig.b, CL_FALSE, one, other, BYTES, 0, NULL, NULL));
    fill_randomly(host, 100, 2);
    must(clEnqueueSVMMemcpy(rig.b, CL_TRUE, one + 4000, host, 100, 0, NULL, NULL));
    memcpy(expected + 4000, host, 100);
    must(clEnqueueSVMMigrateMem(rig.a, 1, (const void *[]){one}, NULL, 0, 0, NULL, NULL));

    map(rig.a, CL_MAP_READ | CL_MAP_WRITE, one + 5, BYTES - 40);
    assert_same(one + 5, expected + 5, BYTES - 40);
    one[6] = expected[6] = 8;
    unmap(rig.a, one + 5);

    /* A buffer over an allocation is that allocation. */
    cl_mem buffer = rig_buffer(CL_MEM_USE_HOST_PTR, BYTES, one);
    cr_assert(INFO(cl_bool, clGetMemObjectInfo, buffer, CL_MEM_USES_SVM_POINTER));
    await(launch(rig.b, scaling(buffer, buffer, 9), WORDS, NULL));
    scale_on_host(expected, expected, 9, WORDS);
    must(clEnqueueSVMMemcpy(rig.a, CL_TRUE, host, one, BYTES, 0, NULL, NULL));
    assert_same(host, expected, BYTES);
    rig_close();
}

Test(svm, before_a_pointer_is_in_reach) {
    rig_open();
    enum { SKIP = 1024, ITEMS = WORDS - SKIP };
    cl_uint *words = rig_svm(0, BYTES);
    cl_mem out = rig_buffer(0, ITEMS * sizeof(cl_uint), NULL);
    fill_randomly(host, BYTES, 4);
    must(clEnqueueSVMMemcpy(rig.a, CL_TRUE, words, host, BYTES, 0, NULL, NULL));
    cl_kernel kernel = rig_kernel("differences");
    set_arg(kernel, 1, cl_mem, out);
    for (size_t skip = SKIP; skip > SKIP - 2; skip--) {
        must(clSetKernelArgSVMPointer(kernel, 0, words + skip));
        const cl_int status = try_launch(rig.b, kernel, ITEMS);
        /* Without SVM, most drivers can point into a buffer only where a sub-buffer may start. */
        if (skip < SKIP && status != CL_SUCCESS && lacks_svm(status)) {
            cr_assert_not_null(strstr(rig_await_message(), "differences"));
            continue;
        }
        must(status);
        for (size_t i = 0; i < ITEMS; i++)
            expected[i] = host[skip + i] - host[skip + i - 1];
        assert_buffer(rig.b, out, expected, ITEMS * sizeof(cl_uint));
    }
    rig_close();
}

static void CL_CALLBACK free_all(cl_command_queue queue, cl_uint count, void *pointers[], void *freed) {
    cl_context context = INFO(cl_context, clGetCommandQueueInfo, queue, CL_QUEUE_CONTEXT);
    for (cl_uint i = 0; i < count; i++)
        clSVMFree(context, pointers[i]);
    *(cl_uint *)freed += count;
}

Test(svm, is_aligned_and_freed_in_order) {
    rig_open();
    void *pointers[8];
    for (cl_uint i = 0; i < COUNT(pointers); i++) {
        pointers[i] = clSVMAlloc(rig.context, 0, 100, 1u << i);
        cr_assert(pointers[i] && (uintptr_t)pointers[i] % (1u << i) == 0);
    }
    cl_uint freed = 0;
    cl_event gate = rig_user_event();
    must(clEnqueueSVMMemFill(rig.a, pointers[0], &(cl_uchar){4}, 1, 100, 1, &gate, NULL));
    must(clEnqueueSVMMemcpy(rig.a, CL_FALSE, pointers[7], pointers[0], 100, 0, NULL, NULL));
    must(clEnqueueSVMMemcpy(rig.a, CL_FALSE, host, pointers[7], 100, 0, NULL, NULL));
    must(clEnqueueSVMFree(rig.a, 5, pointers, NULL, NULL, 0, NULL, NULL));
    must(clEnqueueSVMFree(rig.a, 3, pointers + 5, free_all, &freed, 0, NULL, NULL));
    memset(pointers, 0, sizeof pointers);
    cr_assert_eq(freed, 0);
    must(clSetUserEventStatus(gate, CL_COMPLETE));
    must(clFinish(rig.a));
    cr_assert_eq(freed, 3);
    assert_same(host, memset(expected, 4, 100), 100);
    clSVMFree(rig.context, NULL);
    rig_close();
}

enum { LISTS = 64, LAUNCHES = 4, HITS = 50 };

typedef struct node {
    struct node *next;
    cl_ulong value;
} node;

/* The host links two nodes of each list, and one queue adds a third. The other queue and the host follow. */
Test(svm, may_hold_pointers) {
    rig_open();
    const size_t size = LISTS * sizeof(node);
    node *heads = rig_svm(0, size), *tails = rig_svm(0, size), *spare = rig_svm(0, size);
    map(rig.a, CL_MAP_WRITE, heads, size);
    map(rig.a, CL_MAP_WRITE, tails, size);
    cl_ulong sums[LISTS];
    for (size_t i = 0; i < LISTS; i++) {
        heads[i] = (node){&tails[LISTS - 1 - i], 1};
        tails[LISTS - 1 - i] = (node){NULL, 2 * i};
        sums[i] = 1 + 1002 * i + LAUNCHES * HITS;
    }
    unmap(rig.a, heads);
    unmap(rig.a, tails);

    cl_program program = rig_program("pointers.cl");
    cl_kernel push = rig_kernel_of(program, "push"), sum = rig_kernel_of(program, "sum_lists");
    cl_mem out = rig_buffer(0, sizeof sums, NULL);
    must(clSetKernelArgSVMPointer(push, 0, heads));
    must(clSetKernelArgSVMPointer(push, 1, spare));
    must(clSetKernelArgSVMPointer(sum, 0, heads));
    set_arg(sum, 1, cl_mem, out);
    must(clSetKernelExecInfo(sum, CL_KERNEL_EXEC_INFO_SVM_PTRS, 2 * sizeof(void *),
                             (void *[]){tails, spare + 1}));

    const cl_int pushed = try_launch(rig.a, push, LISTS);
    if (lacks_svm(pushed)) {
        cr_assert_eq(pushed, CL_INVALID_OPERATION);
        const char *message = rig_await_message();
        cr_assert(strstr(message, "push") && strstr(message, "SVM"), "%s", message);
        cr_assert_eq(try_launch(rig.b, sum, LISTS), CL_INVALID_OPERATION);
    } else {
        must(pushed);
        /* No event orders the two queues' atomics. */
        cl_kernel count = rig_kernel_of(program, "count_in_next");
        must(clSetKernelArgSVMPointer(count, 0, heads));
        must(clSetKernelExecInfo(count, CL_KERNEL_EXEC_INFO_SVM_PTRS, sizeof spare, &spare));
        for (int n = 0; n < LAUNCHES; n++)
            launch(n % 2 ? rig.b : rig.a, count, LISTS * HITS, NULL);
        must(clFinish(rig.a));
        launch(rig.b, sum, LISTS, NULL);
        assert_buffer(rig.b, out, sums, sizeof sums);
        map(rig.b, CL_MAP_READ, heads, size);
        map(rig.b, CL_MAP_READ, spare, size);
        for (size_t i = 0; i < LISTS; i++)
            assert_that(heads[i].next == &spare[i] && spare[i].next == &tails[LISTS - 1 - i],
                        "list %zu is wrong", i);
        unmap(rig.b, heads);
        unmap(rig.b, spare);
    }
    rig_close();
}

Test(svm, needs_no_map_where_fine_grains_are_claimed) {
    rig_open();
    const cl_svm_mem_flags fine = CL_MEM_READ_WRITE | CL_MEM_SVM_FINE_GRAIN_BUFFER;
    if (INFO(cl_bitfield, clGetDeviceInfo, rig.first, CL_DEVICE_SVM_CAPABILITIES) &
        CL_DEVICE_SVM_FINE_GRAIN_BUFFER) {
        cl_uint *words = rig_svm(fine, BYTES);
        cl_kernel kernel = scaling_svm(words, words, 3);
        fill_randomly(words, BYTES, 3);
        for (int round = 0; round < 4; round++) {
            words[round * 1500] = round;
            scale_on_host(words, expected, 3, WORDS);
            await(launch(round % 2 ? rig.b : rig.a, kernel, WORDS, NULL));
            assert_same(words, expected, BYTES);
        }
    } else {
        cr_assert_null(clSVMAlloc(rig.context, fine, BYTES, 0));
    }
    rig_close();
}

Test(svm, serves_as_a_host_pointer) {
    rig_open();
    cl_uint *words = rig_svm(0, BYTES);
    fill_randomly(expected, BYTES, 5);
    must(clEnqueueSVMMemcpy(rig.a, CL_TRUE, words, expected, BYTES, 0, NULL, NULL));
    cl_mem copied = rig_buffer(CL_MEM_COPY_HOST_PTR, BYTES, words), written = rig_buffer(0, BYTES, NULL);
    must(clEnqueueWriteBuffer(rig.a, written, CL_TRUE, 0, BYTES, words, 0, NULL, NULL));
    assert_buffer(rig.b, written, expected, BYTES);
    await(launch(rig.b, scaling(copied, copied, 3), WORDS, NULL));
    must(clEnqueueReadBuffer(rig.a, copied, CL_TRUE, 0, BYTES, words, 0, NULL, NULL));
    scale_on_host(expected, expected, 3, WORDS);
    map(rig.a, CL_MAP_WRITE, words, BYTES);
    assert_same(words, expected, BYTES);
    words[0] = expected[0] = 9;
    must(clEnqueueWriteBuffer(rig.a, written, CL_TRUE, 0, BYTES, words, 0, NULL, NULL));
    unmap(rig.a, words);
    assert_buffer(rig.b, written, expected, BYTES);
    rig_close();
}

Test(svm, that_is_mapped_for_writing_keeps_what_the_host_wrote) {
    rig_open();
    node *nodes = rig_svm(0, 2 * LISTS * sizeof(node));
    cl_kernel sum = rig_kernel_of(rig_program("pointers.cl"), "sum_lists");
    must(clSetKernelArgSVMPointer(sum, 0, nodes));
    set_arg(sum, 1, cl_mem, rig_buffer(0, LISTS * sizeof(cl_ulong), NULL));
    map(rig.a, CL_MAP_WRITE, nodes + LISTS, sizeof(node));
    nodes[LISTS].value = 42;
    cr_assert_eq(try_launch(rig.b, sum, LISTS), CL_INVALID_OPERATION);
    cr_assert_not_null(strstr(rig_await_message(), "SVM"));
    cr_assert_eq(nodes[LISTS].value, 42);
    unmap(rig.a, nodes + LISTS);
    rig_close();
}
