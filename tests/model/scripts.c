/* Short programs for the host model, of kinds that the seeded ones seldom reach. */
#include "model/run.h"
#include "support/fixture.h"

static void run_script(svmx_context *ctx, const model_program *program) {
    static model_outcome outcome;
    model_rig rig;
    assert_ok(model_rig_open(&rig, ctx, "", 0));
    cr_assert(model_run(&rig, program, MODEL_ALL_STEPS, &outcome), "%s%s", outcome.cause, outcome.listing);
    cr_assert_eq(outcome.tally.clashes + outcome.tally.too_large, 0, "a call was refused:%s",
                 outcome.listing);
    model_rig_close(&rig);
    svmx_context_release(ctx);
}

static model_effect bytes(model_u32 kind, model_u32 size, model_u32 flags) {
    return (model_effect){.kind = kind, .flags = flags, .size = size, .width = 1, .seed = size, .gap = 1};
}

/* If svmx took the launch to only read, it would spare itself the fill of zeros. */
Test(scripts, a_buffer_of_pointers_is_output_and_input) {
    const model_u32 size = 255;
    static model_program program = {.lanes = 1, .count = 3};
    program.buffers[0] = (model_buffer){.flags = SVMX_ALLOC_POINTERS, .size = size};
    program.steps[0] = (model_step){
        .variant = 1,
        .plan = {{bytes(MODEL_OVERWRITE, size, MODEL_MIRROR), bytes(MODEL_READ, size, MODEL_MIRROR)},
                 4 * MODEL_GROUP}};
    program.steps[1] = (model_step){MODEL_SYNC};
    program.steps[2] =
        (model_step){MODEL_FILL, .places = {{.pitch = 1}}, {{bytes(MODEL_OVERWRITE, size, 0)}}};
    run_script(test_open((test_setup){SVMX_STRATEGY_FINE, SVMX_CONTEXTS_SHARED}, 1), &program);
}

/* The prefetch leaves a replica that starts at byte 4, in which the elements would not be aligned. */
Test(scripts, a_checked_update_gets_an_aligned_replica) {
    static model_program program = {.lanes = 1, .count = 2, .buffers = {{.size = 1000}}};
    const model_effect stores = {MODEL_ATOMIC, .op = MODEL_STORE_ANY, MODEL_U64, .size = 64, .width = 8,
                                 .gap = 1};
    program.steps[0] =
        (model_step){MODEL_PREFETCH, .places = {{.offset = 4}}, {{bytes(MODEL_READ, 900, 0)}}, .variant = 2};
    program.steps[1] = (model_step){.places = {{.offset = 320}}, {{stores}, MODEL_GROUP}, .variant = 1};
    run_script(test_open_with(TEST_COPY, 2, (svmx_options){.check = SVMX_ON}), &program);
}
