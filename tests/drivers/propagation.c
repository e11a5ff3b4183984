/* After a failed command, what it could have written and all that comes from there report the error, until
 * they are overwritten or freed. Nothing else does. */
#include "drivers.h"

enum { COUNT = 4096, PART = 1024 };

#define assert_spoiled(r, w) \
    assert_fails(svmx_map((r).ctx, (w).shared, (w).size, SVMX_READ), SVMX_ERROR_DEVICE, "CL_OUT_OF_RESOURCES")

static void sync_reports_once(rig r) {
    assert_fails(svmx_sync(r.ctx), SVMX_ERROR_DEVICE, "CL_OUT_OF_RESOURCES");
    assert_ok(svmx_sync(r.ctx));
}

static void follows_the_data(const layer_control *layer, rig r) {
    static uint32_t host[PART];
    const words in = words_alloc(r, PART), all = words_alloc(r, COUNT), out = words_alloc(r, COUNT);
    const words bad = words_part(all, PART, PART);
    ramp_on_host(r, in, 1);
    ramp(r, 0, all, 2);
    layer->fail_kernel("derive");
    derive(r, 0, in, bad);
    sync_reports_once(r);
    assert_spoiled(r, all);
    assert_spoiled(r, words_part(bad, PART - 1, 1));
    assert_fails(svmx_map(r.ctx, bad.shared, bad.size, SVMX_WRITE), SVMX_ERROR_DEVICE, "");
    assert_fails(svmx_wait(r.ctx, bad.shared, bad.size), SVMX_ERROR_DEVICE, "");
    assert_fails(svmx_copy(r.ctx, host, bad.shared, bad.size), SVMX_ERROR_DEVICE, "");
    assert_words(r, in);
    assert_words(r, words_part(all, 0, PART));
    assert_words(r, words_part(all, 2 * PART, 2 * PART));

    derive(r, 1, bad, words_part(out, 0, PART));
    assert_ok(svmx_copy(r.ctx, out.shared + PART, out.shared, WORDS(PART)));
    derive(r, 0, in, words_part(out, 2 * PART, PART));
    bump(r, 1, bad, 1);
    hit(r, 0, bad, 10, 1);
    assert_ok(svmx_evict(r.ctx, all.shared, all.size, SVMX_ALL_DEVICES));
    assert_spoiled(r, bad);
    assert_spoiled(r, words_part(out, 0, PART));
    assert_spoiled(r, words_part(out, PART, PART));
    assert_words(r, words_part(out, 2 * PART, 2 * PART));
    assert_words(r, words_part(all, 0, PART));
    sync_reports_once(r);
    words_free(r, in);
    words_free(r, all);
    words_free(r, out);
}

static void spoils_a_merge(const layer_control *layer, rig r) {
    for (unsigned failing = 0; failing < 2; failing++) {
        const words bins = words_alloc(r, COUNT), copy = words_alloc(r, PART);
        const words part = words_part(bins, PART, PART);
        ramp_on_host(r, bins, 1);
        assert_ok(svmx_prefetch(r.ctx, bins.shared, bins.size, SVMX_ALL_DEVICES));
        layer->fail_kernel("hit");
        hit(r, failing, part, 100, 1);
        while (layer->counts().faults <= failing)
            usleep(100);
        hit(r, 1 - failing, part, 100, 2);
        derive(r, 1 - failing, part, copy);
        assert_spoiled(r, copy);
        assert_spoiled(r, part);
        sync_reports_once(r);
        assert_words(r, words_part(bins, 0, PART));
        words_free(r, bins);
        words_free(r, copy);
    }
}

static void is_cleared_by_an_overwrite(const layer_control *layer, rig r) {
    enum { BY_SAME_DEVICE, BY_OTHER_DEVICE, BY_MAP, BY_FILL, BY_HOST_COPY, BY_COPY, WAYS };
    const words good = words_alloc(r, PART);
    ramp(r, 1, good, 9);
    assert_ok(svmx_sync(r.ctx));
    for (int round = 0; round < 2 * WAYS; round++) {
        const int way = round % WAYS;
        const words w = words_alloc(r, 2 * PART), half = words_part(w, 0, PART);
        layer->fail_kernel("bump");
        bump(r, 0, w, 1);
        if (round < WAYS)
            assert_spoiled(r, half);
        memcpy(half.model, good.model, half.size);
        if (way == BY_SAME_DEVICE || way == BY_OTHER_DEVICE)
            ramp(r, way == BY_OTHER_DEVICE, half, 3);
        if (way == BY_MAP)
            ramp_on_host(r, half, 4);
        if (way == BY_FILL) {
            assert_ok(svmx_fill(r.ctx, half.shared, half.size, "x", 1));
            memset(half.model, 'x', half.size);
        }
        if (way == BY_HOST_COPY || way == BY_COPY)
            assert_ok(svmx_copy(r.ctx, half.shared, way == BY_COPY ? good.shared : good.model, half.size));
        assert_all_see(r, half.shared, half.model, half.size);
        assert_words(r, half);
        assert_spoiled(r, words_part(w, PART, PART));
        sync_reports_once(r);
        words_free(r, w);
    }
    words_free(r, good);
}

TEST_SETUPS(propagation, of_a_failed_command) {
    const layer_control *layer = driver_load("DELAY=6");
    const rig r = rig_open(setup, 2);
    spoils_a_merge(layer, r);
    follows_the_data(layer, r);
    is_cleared_by_an_overwrite(layer, r);
    /* New buffers may get the memory of the freed ones, and none of their errors. */
    const words fresh = words_alloc(r, COUNT);
    assert_all_see(r, fresh.shared, fresh.model, fresh.size);
    words_free(r, fresh);
    driver_close(layer, r);
}
