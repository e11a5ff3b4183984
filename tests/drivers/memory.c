/* The driver runs out of memory before svmx's budget does, as when another program holds part of the card. */
#include "drivers.h"

enum { BUFFERS = 12, COUNT = 1 << 15 };

static void outgrow(test_setup setup, const char *driver) {
    const layer_control *layer = driver_load(driver);
    const rig r = rig_open(setup, 2);
    words w[BUFFERS];
    for (unsigned i = 0; i < BUFFERS; i++) {
        w[i] = words_alloc(r, COUNT);
        ramp(r, i % 2, w[i], i);
    }
    for (unsigned i = 0; i < BUFFERS; i++)
        bump(r, 0, w[i], i);
    /* Every epoch is still open when its replicas have to go. */
    for (unsigned i = 0; i < 2 * BUFFERS; i++)
        hit(r, i / BUFFERS, w[i % BUFFERS], 500, i);
    for (unsigned i = 0; i < BUFFERS; i++) {
        assert_words(r, w[i]);
        words_free(r, w[i]);
    }
    cr_assert(layer->counts().out_of_memory > 0 && test_counters(r.ctx).evictions > 0);
    driver_close(layer, r);
}

TEST_REPLICAS(memory, lacking_at_allocation_leads_to_eviction) {
    outgrow(setup, "FREE_MEMORY=1M,768K");
}

TEST_REPLICAS(memory, lacking_at_first_use_leads_to_eviction) {
    outgrow(setup, "FREE_MEMORY=1M,768K LAZY=1 DELAY=1");
}
