/* The validator must notice each kind of damage, and the runner must ask it. */
#include "access/validate.h"
#include "memory/replica.h"
#include "model/run.h"
#include "support/fixture.h"

/* Changes one member, expects a report that names `invariant`, and puts the member back. */
#define NOTICES(member, value, invariant)                                                            \
    do {                                                                                             \
        svmx__enter(ctx);                                                                            \
        const __typeof__(member) before = (member);                                                  \
        (member) = (value);                                                                          \
        svmx__leave(ctx, SVMX_OK);                                                                   \
        cr_assert_eq(svmx__validate(ctx), SVMX_ERROR_CHECK, "%s = %s passed", #member, #value);      \
        cr_assert(strstr(svmx_error_message(), invariant), "%s: %s", #member, svmx_error_message()); \
        svmx__enter(ctx);                                                                            \
        (member) = before;                                                                           \
        svmx__leave(ctx, SVMX_OK);                                                                   \
        assert_ok(svmx__validate(ctx));                                                              \
    } while (0)

Test(validator, notices_damage) {
    svmx_context *ctx = test_open(TEST_COPY, 2);
    static char bytes[4096];
    svmx_lease *lease;
    assert_ok(svmx_register(ctx, bytes, sizeof bytes, 0));
    assert_ok(svmx_prefetch(ctx, bytes + 2048, 2048, 1));
    assert_ok(svmx_sync(ctx));
    assert_ok(svmx_acquire(ctx, 0, svmx_update(bytes, 1024, SVMX_ADD, SVMX_U32), &lease));
    svmx__enter(ctx);
    svmx__scheduler_drain(&ctx->scheduler);
    svmx__buffer *buffer = svmx__buffer_at(ctx, bytes);
    svmx__segment *updated = svmx__segments_find(&buffer->directory.map, 0);
    svmx__segment *read = svmx__segments_find(&buffer->directory.map, 2048);
    svmx__replica *replica = read->copies[SVMX__DATA(1U)].store;
    svmx__device *device = &ctx->devices[1];
    assert_ok(svmx__leave(ctx, SVMX_OK));
    assert_ok(svmx__validate(ctx));

    NOTICES(read->range.begin, 2049, "range.begin == span.begin");
    NOTICES(read->node.height, 9, "node->height");
    NOTICES(read->box.width, 4, "range.end == span.end");
    NOTICES(read->holders, 0, "segment->holders || segment->uniform");
    NOTICES(read->holders, SVMX__AT(SVMX__HOST), "copy->store");
    NOTICES(read->epoch.closed, true, "svmx__epoch_equal");
    NOTICES(updated->epoch.rule.element, 12, "svmx__box_is_aligned");
    NOTICES(updated->epoch.untracked, SVMX__AT(SVMX__DATA(1U)), "untracked");
    NOTICES(updated->holders, updated->holders | updated->epoch.members, "results) & segment->holders");
    NOTICES(updated->round.devices, 0, "round->devices");
    NOTICES(updated->epoch.leases, 0, "epoch.leases ==");
    NOTICES(updated->copies[SVMX__TWIN(0U)].store, updated->copies[SVMX__DATA(0U)].store, "is_stored");
    NOTICES(replica->range.begin, 2052, "is_stored");
    NOTICES(replica->leases, 1, "replica->leases");
    NOTICES(replica->stamp, ctx->clock + 1, "stamp");
    NOTICES(replica->block->size, 4, "block->size");
    NOTICES(replica->updated, true, "updated");
    NOTICES(device->held, device->held - 1, "device->held ==");
    NOTICES(device->spare_count, 1, "spare_count");
    NOTICES(device->dying_blocks.bytes, 1, "dying_blocks");
    NOTICES(ctx->freed_buffers.count, 1, "freed_buffers");

    assert_ok(svmx_release(ctx, lease, NULL, 0));
    svmx_context_release(ctx);
}

Test(validator, fails_a_program_that_gives_right_results) {
    static model_program program;
    static model_outcome outcome;
    svmx_context *ctx = test_open(TEST_COPY, 1);
    model_rig rig;
    assert_ok(model_rig_open(&rig, ctx, "", 2048));
    model_generate(&rig.shape, MODEL_ALL_FEATURES, 1, &program);
    cr_assert(model_run(&rig, &program, 0, &outcome), "%s", outcome.cause);
    ctx->devices[0].updated++;
    cr_assert_not(model_run(&rig, &program, 0, &outcome));
    cr_assert(strstr(outcome.cause, "device->updated"), "%s", outcome.cause);
    ctx->devices[0].updated--;
    model_rig_close(&rig);
    svmx_context_release(ctx);
}
