/* The host model must accept every result that the rules allow, and no other. */
#include "model/shadow.h"
#include "support/fixture.h"

#include <string.h>

enum { WIDTH = 4 };

static shadow_reports reports;
static const model_effect reading = {.kind = MODEL_READ};

/* One 32-bit element, which each of two lanes stores to. `stored` gets their values. */
static shadow *store_twice(model_u32 op, bool in_place, bool disturbed, unsigned char stored[2][WIDTH]) {
    reports = (shadow_reports){0};
    shadow *both[MODEL_RANGES] = {shadow_create(WIDTH, in_place, &reports)};
    for (unsigned lane = 2; lane-- > 0;) {
        model_step step = {.plan = {{{.kind = MODEL_ATOMIC,
                                      .op = op,
                                      .type = MODEL_U32,
                                      .size = 4,
                                      .width = 4,
                                      .seed = 11 + lane,
                                      .gap = 1}},
                                    1}};
        model_u64 operand = model_operand(step.plan.effects, 0);
        memcpy(stored[lane], &operand, 4);
        shadow_enter(both, &step, lane);
        shadow_launch(both, &step, lane);
        if (disturbed)
            shadow_disturb(both[0], 0, WIDTH);
    }
    for (int i = 0; i < 4; i++)
        cr_assert(stored[0][i] != stored[1][i] && stored[0][i] && stored[1][i], "pick other seeds");
    shadow_access(both[0], 3, 1, &reading);
    return both[0];
}

static bool accepts(shadow *self, const unsigned char *bytes) {
    size_t first;
    return shadow_compare(self, 0, bytes, 4, &first) == 0;
}

Test(shadow, names_the_lowest_device_as_winner) {
    unsigned char stored[2][WIDTH];
    shadow *self = store_twice(MODEL_STORE_ANY, false, false, stored);
    cr_assert_not(accepts(self, stored[1]));
    cr_assert(accepts(self, stored[0]));
    cr_assert_not(reports.possible);
    shadow_destroy(self);
}

Test(shadow, takes_either_store_in_place_and_then_holds_to_it) {
    for (int winner = 0; winner < 2; winner++) {
        unsigned char stored[2][WIDTH];
        shadow *self = store_twice(MODEL_STORE_ANY, true, false, stored);
        cr_assert(accepts(self, stored[winner]));
        cr_assert_not(accepts(self, stored[1 - winner]));
        shadow_destroy(self);
    }
}

Test(shadow, rejects_a_torn_element) {
    unsigned char stored[2][WIDTH];
    shadow *self = store_twice(MODEL_STORE_ANY, true, false, stored);
    stored[0][2] = stored[1][2];
    cr_assert_not(accepts(self, stored[0]));
    shadow_destroy(self);
}

Test(shadow, demands_a_conflict_unless_the_epoch_may_have_ended_early) {
    for (int disturbed = 0; disturbed < 2; disturbed++) {
        unsigned char stored[2][WIDTH];
        shadow_destroy(store_twice(MODEL_STORE, false, disturbed, stored));
        cr_assert(reports.possible);
        cr_assert_eq(reports.certain, disturbed ? 0 : MODEL_BIT(SVMX_ERROR_CONFLICT));
    }
}
