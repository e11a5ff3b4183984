/* Ranges on loan to the program's own OpenCL commands. */
#include "common.h"

#include <CL/cl.h>

static cl_command_queue queue_of(rig r, unsigned device) {
    svmx_opencl cl;
    assert_ok(svmx_device_get_opencl(r.ctx, device, &cl, sizeof cl));
    return cl.queue;
}

static void a_lease_holds_current_data(rig r, words w) {
    const words part = words_part(w, 33, 100);
    uint32_t seen[100];
    svmx_lease *lease;
    hit(r, 0, w, 300, 1);
    hit(r, 1, w, 300, 2);
    bump(r, 0, w, 3);
    assert_ok(svmx_acquire(r.ctx, 1, svmx_read(part.shared, part.size), &lease));
    cr_assert_eq(clEnqueueReadBuffer(queue_of(r, 1), lease->memory, CL_TRUE, lease->offset, part.size, seen,
                                     0, NULL, NULL),
                 CL_SUCCESS);
    cr_assert_arr_eq(seen, part.model, part.size);
    assert_fails(run(r, "ramp", 0, svmx_write(w.shared, w.size), U32(1), U32(0)), SVMX_ERROR_BUSY, "lease");
    assert_fails(svmx_free(r.ctx, w.shared), SVMX_ERROR_BUSY, "lease");
    assert_ok(svmx_release(r.ctx, lease, NULL, 0));
}

/* Queues a store to the second word of a lease. */
static void store(cl_command_queue queue, const svmx_lease *lease, const uint32_t *value, cl_event *done) {
    cr_assert_eq(clEnqueueWriteBuffer(queue, lease->memory, CL_FALSE, lease->offset + 4, 4, value,
                                      done && lease->ready, done && lease->ready ? &lease->ready : NULL,
                                      done),
                 CL_SUCCESS);
}

static void what_is_written_reaches_everyone(rig r, words w) {
    const words part = words_part(w, 7, 50);
    const uint32_t value = part.model[1] = 0xfeed;
    svmx_lease *lease;
    assert_ok(svmx_sync(r.ctx));
    assert_ok(svmx_acquire(r.ctx, 1, svmx_write(part.shared, part.size), &lease));
    store(queue_of(r, 1), lease, &value, NULL);
    assert_fails(svmx_map(r.ctx, part.shared, 4, SVMX_READ), SVMX_ERROR_BUSY, "lease");
    assert_ok(svmx_release(r.ctx, lease, NULL, 0));
    assert_all_see(r, w.shared, w.model, w.size);
}

static void another_queue_follows_the_events(rig r, words w) {
    svmx_opencl cl;
    assert_ok(svmx_device_get_opencl(r.ctx, 0, &cl, sizeof cl));
    cl_command_queue queue = clCreateCommandQueue(cl.context, cl.device, 0, NULL);
    ramp(r, 0, w, 70);
    assert_ok(svmx_wait(r.ctx, w.shared, w.size));
    const uint32_t value = w.model[1] = 0xbeef;
    svmx_lease *lease;
    cl_event done;
    assert_ok(svmx_acquire(r.ctx, 0, svmx_write(w.shared, w.size), &lease));
    store(queue, lease, &value, &done);
    cr_assert_eq(clFlush(queue), CL_SUCCESS);
    assert_ok(svmx_release(r.ctx, lease, &done, 1));
    assert_all_see(r, w.shared, w.model, w.size);
    assert_ok(svmx_sync(r.ctx));
    clReleaseEvent(done);
    clReleaseCommandQueue(queue);
}

static void leased_updates_are_merged(rig r, words w) {
    const uint32_t values[] = {0x1111, 0x2222};
    for (unsigned device = 0; device < 2; device++) {
        svmx_lease *lease;
        assert_ok(svmx_wait(r.ctx, w.shared, w.size));
        assert_ok(svmx_acquire(r.ctx, device, svmx_update(w.shared + device, WORDS(20), SVMX_STORE, SVMX_U32),
                               &lease));
        store(queue_of(r, device), lease, &values[device], NULL);
        assert_ok(svmx_release(r.ctx, lease, NULL, 0));
        w.model[device + 1] = values[device];
    }
    assert_words(r, w);
}

TEST_SETUPS(leases, keep_the_order) {
    const rig r = rig_open(setup, 2);
    const words w = words_alloc(r, 200);
    svmx_lease *lease;
    assert_fails(svmx_acquire(r.ctx, 2, svmx_read(w.shared, 4), &lease), SVMX_ERROR_INVALID, "device");
    assert_fails(svmx_acquire(r.ctx, 0, svmx_local(4), &lease), SVMX_ERROR_INVALID, "read, write");
    a_lease_holds_current_data(r, w);
    what_is_written_reaches_everyone(r, w);
    another_queue_follows_the_events(r, w);
    leased_updates_are_merged(r, w);
    words_free(r, w);
    rig_close(r);
}
