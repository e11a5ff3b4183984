/* Kernels in two queues that no event orders, on the same memory. OpenCL leaves that undefined. */
#include "rig.h"

enum { ROUNDS = 3 };

/* A buffer, or an SVM allocation. */
typedef struct table {
    cl_mem buffer;
    void *svm;
} table;

static table zeroed(bool svm, size_t size) {
    const cl_uchar zero = 0;
    table t = {0};
    if (svm)
        must(clEnqueueSVMMemFill(rig.a, t.svm = rig_svm(0, size), &zero, 1, size, 0, NULL, NULL));
    else
        must(clEnqueueFillBuffer(rig.a, t.buffer = rig_buffer(0, size, NULL), &zero, 1, 0, size, 0, NULL,
                                 NULL));
    must(clFinish(rig.a));
    return t;
}

static void set_table(cl_kernel kernel, cl_uint index, table t) {
    if (t.svm)
        must(clSetKernelArgSVMPointer(kernel, index, t.svm));
    else
        set_arg(kernel, index, cl_mem, t.buffer);
}

/* Looks through a kernel that only events order after the two queues. */
static void assert_table(table t, const void *expected, cl_event ends[2]) {
    static cl_uint scaled[WORDS];
    cl_command_queue third = rig_queue(0);
    cl_mem seen = rig_buffer(0, BYTES, NULL);
    cl_kernel look = scaling(seen, seen, 1);
    set_table(look, 0, t);
    must(clEnqueueNDRangeKernel(third, look, 1, NULL, &(size_t){WORDS}, NULL, 2, ends, NULL));
    scale_on_host(expected, scaled, 1, WORDS);
    assert_buffer(third, seen, scaled, BYTES);
}

static void count_hits(bool svm) {
    cl_uint expected[WORDS] = {0}, places[WORDS];
    const table bins = zeroed(svm, BYTES);
    cl_kernel kernel = rig_kernel("count");
    cl_event ends[2];
    uint64_t seed = 1;
    set_table(kernel, 0, bins);
    for (int n = 0; n < 2 * ROUNDS; n++) {
        for (size_t i = 0; i < WORDS; i++)
            expected[places[i] = test_random(&seed) % WORDS]++;
        set_arg(kernel, 1, cl_mem, rig_buffer(CL_MEM_COPY_HOST_PTR, BYTES, places));
        ends[n % 2] = launch(n % 2 ? rig.b : rig.a, kernel, WORDS, NULL);
    }
    assert_table(bins, expected, ends);
}

/* Neighbouring bytes belong to different launches. */
static void scatter_bytes(bool svm) {
    enum { LAUNCHES = 2 * ROUNDS, ITEMS = BYTES / (LAUNCHES + 2) };
    cl_uint expected[WORDS] = {0}, places[ITEMS];
    const table bytes = zeroed(svm, BYTES);
    cl_kernel kernel = rig_kernel("scatter");
    cl_event ends[2];
    set_table(kernel, 0, bytes);
    for (cl_uint n = 0; n < LAUNCHES; n++) {
        for (cl_uint i = 0; i < ITEMS; i++) {
            places[i] = i * 7 % ITEMS * (LAUNCHES + 2) + n;
            ((cl_uchar *)expected)[places[i]] = n + 1;
        }
        set_arg(kernel, 1, cl_mem, rig_buffer(CL_MEM_COPY_HOST_PTR, sizeof places, places));
        set_arg(kernel, 2, cl_uchar, n + 1);
        ends[n % 2] = launch(n % 2 ? rig.b : rig.a, kernel, ITEMS, NULL);
    }
    assert_table(bytes, expected, ends);
}

static void take_tickets(bool svm) {
    cl_uint expected[WORDS];
    const table next = zeroed(svm, sizeof(cl_uint)), marks = zeroed(svm, BYTES);
    cl_kernel kernel = rig_kernel("take_tickets");
    cl_event ends[2];
    set_table(kernel, 0, next);
    set_table(kernel, 1, marks);
    set_arg(kernel, 2, cl_uint, 1);
    for (int n = 0; n < 2 * ROUNDS; n++)
        ends[n % 2] = launch(n % 2 ? rig.b : rig.a, kernel, WORDS / (2 * ROUNDS), NULL);
    for (size_t i = 0; i < WORDS; i++)
        expected[i] = 1;
    assert_table(marks, expected, ends);
}

Test(sharing, loses_no_atomic_store_or_ticket) {
    rig_open();
    for (int svm = 0; svm < 2; svm++) {
        count_hits(svm);
        scatter_bytes(svm);
        take_tickets(svm);
    }
    rig_close();
}

/* Each kernel passes on what it sees of the other's word, so had they taken turns, the words would differ. */
Test(sharing, lets_scatters_run_side_by_side) {
    rig_open();
    const bool in_place = INFO(cl_bitfield, clGetDeviceInfo, rig.first, CL_DEVICE_SVM_CAPABILITIES) &
                          CL_DEVICE_SVM_FINE_GRAIN_BUFFER;
    if (!HAS_ANALYZER || rig.device_count == 1 || in_place) {
        rig_close();
        cr_skip_test("it needs svmx-analyze, and --each over separate memories");
    }
    const table words = zeroed(false, BYTES);
    cl_kernel kernel = rig_kernel("pass_on");
    set_table(kernel, 0, words);
    set_arg(kernel, 1, cl_mem, rig_buffer(CL_MEM_COPY_HOST_PTR, 8, (cl_uint[]){1, 0}));
    for (cl_uint round = 0; round < ROUNDS; round++) {
        for (cl_uint from = 0; from < 2; from++) {
            set_arg(kernel, 2, cl_uint, from);
            launch(from ? rig.b : rig.a, kernel, 1, NULL);
        }
        must(clFinish(rig.a));
        must(clFinish(rig.b));
    }
    assert_buffer(rig.a, words.buffer, ((cl_uint[]){ROUNDS, ROUNDS}), 8);
    rig_close();
}
