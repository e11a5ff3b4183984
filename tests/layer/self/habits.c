/* An imitated driver does with memory what the real one does. */
#include "rig.h"

static void *svm_new(void) {
    void *svm = clSVMAlloc(rig.context, CL_MEM_READ_WRITE, BYTES, 0);
    cr_assert_not_null(svm);
    return svm;
}

static cl_int map_and_unmap(void *pointer, cl_map_flags flags) {
    rig_finish();
    const cl_int status = clEnqueueSVMMap(rig.queues[0], CL_TRUE, flags, pointer, 128, 0, NULL, NULL);
    if (status == CL_SUCCESS)
        ok(clEnqueueSVMUnmap(rig.queues[0], pointer, 0, NULL, NULL));
    rig_finish();
    return status;
}

Test(habits, an_apu_maps_only_at_the_base) {
    rig_open("VENDOR=amd INTEGRATED=1");
    char *svm = svm_new();
    ok(map_and_unmap(svm, CL_MAP_READ));
    cr_assert_eq(map_and_unmap(svm + 128, CL_MAP_READ), CL_OUT_OF_RESOURCES);
    clSVMFree(rig.context, svm);
    rig_close();
}

Test(habits, rusticl_loses_what_the_host_wrote) {
    rig_open("VENDOR=rusticl");
    char *svm = svm_new();
    ok(map_and_unmap(svm, CL_MAP_WRITE_INVALIDATE_REGION));
    rig_expect(LAYER_STALE);
    ok(map_and_unmap(svm, CL_MAP_WRITE));
    ok(rig_add_svm(0, svm, 1));
    ok(map_and_unmap(svm, CL_MAP_WRITE));
    rig_expect_none();
    ok(clEnqueueSVMMemFill(rig.queues[0], svm + 128, "", 1, 1, 0, NULL, NULL));
    rig_expect(LAYER_STALE);
    rig_finish();
    clSVMFree(rig.context, svm);
    rig_close();
}

Test(habits, old_rusticl_copies_its_own_side_and_allocates_on_all) {
    rig_open("VENDOR=old-rusticl");
    cl_mem to = rig_buffer(BYTES);
    cr_assert(rig.layer->peak_memory(0) == 2 * BYTES && rig.layer->peak_memory(1) == 2 * BYTES);
    ok(rig_fill(0, rig.buffer, 1, NULL, NULL));
    for (unsigned device = 0; device < 2; device++) {
        rig_finish();
        ok(clEnqueueCopyBuffer(rig.queues[device], rig.buffer, to, 0, 0, BYTES, 0, NULL, NULL));
        device ? rig_expect(LAYER_STALE) : rig_expect_none();
    }
    rig_finish();
    ok(clReleaseMemObject(to));
    rig_close();
}

Test(habits, rocm_stages_svm_copies_and_spills_buffers) {
    static char host[BYTES];
    rig_open("VENDOR=amd FREE_MEMORY=20K");
    cl_mem extra = rig_buffer(BYTES);
    ok(rig_fill(0, rig.buffer, 1, NULL, NULL));
    cr_assert_eq(rig.layer->counts().hidden_bytes, 0);
    ok(rig_fill(0, extra, 1, NULL, NULL));
    cr_assert_eq(rig.layer->counts().hidden_bytes, BYTES);
    void *svm = svm_new();
    ok(clEnqueueSVMMemcpy(rig.queues[1], CL_TRUE, svm, host, BYTES, 0, NULL, NULL));
    cr_assert_eq(rig.layer->counts().bytes_restaged, BYTES);
    rig_finish();
    clSVMFree(rig.context, svm);
    ok(clReleaseMemObject(extra));
    rig_close();
}

static unsigned blocked;

static void count_block(const char *what) {
    (void)what;
    blocked++;
}

Test(habits, arc_doubles_svm_and_pins_on_the_card) {
    rig_open("VENDOR=intel");
    void *svm = svm_new();
    cr_assert_eq(rig.layer->counts().hidden_bytes, BYTES);
    clSVMFree(rig.context, svm);
    cr_assert_eq(rig.layer->counts().hidden_bytes, 0);
    cl_mem pinned = clCreateBuffer(rig.context, CL_MEM_ALLOC_HOST_PTR, BYTES, NULL, NULL);
    rig.layer->on_block(count_block);
    void *host =
        clEnqueueMapBuffer(rig.queues[0], pinned, CL_FALSE, CL_MAP_READ, 0, BYTES, 0, NULL, NULL, NULL);
    cr_assert(blocked == 1 && rig.layer->peak_memory(0) == BYTES);
    ok(clEnqueueUnmapMemObject(rig.queues[0], pinned, host, 0, NULL, NULL));
    rig_finish();
    ok(clReleaseMemObject(pinned));
    rig_close();
}

static cl_mem quarters(size_t first, size_t count) {
    const cl_buffer_region region = {first * BYTES / 4, count * BYTES / 4};
    cl_mem part = clCreateSubBuffer(rig.buffer, 0, CL_BUFFER_CREATE_TYPE_REGION, &region, NULL);
    cr_assert_not_null(part);
    return part;
}

Test(habits, nvidia_releases_sub_buffers_newest_first_and_after_their_kernels) {
    static const struct {
        size_t first, count;
        bool launched, newest_first, right;
    } cases[] = {{0, 2, true, false, true},  {2, 2, true, false, true},  {1, 2, true, true, true},
                 {1, 2, false, false, true}, {1, 2, true, false, false}, {0, 1, true, false, false}};
    rig_open("VENDOR=nvidia");
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        cl_mem older = quarters(0, 2);
        if (cases[i].launched)
            ok(rig_add(0, older, 1, NULL));
        rig_finish();
        cl_mem newer = quarters(cases[i].first, cases[i].count);
        ok(clReleaseMemObject(cases[i].newest_first ? newer : older));
        ok(clReleaseMemObject(cases[i].newest_first ? older : newer));
        cases[i].right ? rig_expect_none() : rig_expect(LAYER_IN_USE);
    }
    cl_mem part = quarters(1, 1);
    ok(rig_add(0, part, 1, NULL));
    ok(clReleaseMemObject(part));
    rig_expect(LAYER_IN_USE);
    rig_close();
}

Test(habits, cards_take_turns) {
    rig_open("VENDOR=nvidia TAKE_TURNS=1");
    cl_mem other = rig_buffer(BYTES);
    cl_event second;
    ok(rig_add(1, other, 1, NULL));
    rig_finish();
    rig.layer->hold(rig.queues[0]);
    ok(rig_add(0, rig.buffer, 1, NULL));
    ok(rig_add(1, other, 1, &second));
    ok(clFlush(rig.queues[0]));
    ok(clFlush(rig.queues[1]));
    usleep(20000);
    cr_assert_gt(rig_state(second), CL_COMPLETE);
    rig.layer->let_go(rig.queues[0]);
    rig_finish();
    ok(clReleaseEvent(second));
    ok(clReleaseMemObject(other));
    rig_close();
}

Test(habits, a_free_waits_for_other_commands) {
    rig_open("FREES_WAIT=1");
    cl_event event;
    ok(rig_fill(1, rig.buffer, 1, NULL, &event));
    ok(clReleaseMemObject(rig_buffer(BYTES)));
    cr_assert_eq(rig_state(event), CL_COMPLETE);
    ok(clReleaseEvent(event));
    rig_close();
}

Test(habits, a_remote_free_races_with_other_commands) {
    rig_open("VENDOR=remote");
    ok(rig_fill(1, rig.buffer, 1, NULL, NULL));
    ok(clReleaseMemObject(rig_buffer(BYTES)));
    rig_expect(LAYER_IN_USE);
    rig_finish();
    rig_close();
}
