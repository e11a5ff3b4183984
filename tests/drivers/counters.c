/* svmx's counters against what the driver was really asked to do. */
#include "drivers.h"

static void assert_agreement(const layer_control *layer, rig r, const char *after) {
    assert_ok(svmx_sync(r.ctx));
    const svmx_counters own = test_counters(r.ctx);
    const layer_counts real = layer->counts();
    const uint64_t on_devices = own.bytes_between_devices + own.bytes_within_device;
    assert_that(
        own.bytes_to_device == real.bytes_to_device && own.bytes_to_host == real.bytes_to_host &&
            on_devices == real.bytes_on_devices,
        "after %s, svmx counts %ju bytes up, %ju down and %ju on devices; the driver saw %ju, %ju and %ju",
        after, (uintmax_t)own.bytes_to_device, (uintmax_t)own.bytes_to_host, (uintmax_t)on_devices,
        (uintmax_t)real.bytes_to_device, (uintmax_t)real.bytes_to_host, (uintmax_t)real.bytes_on_devices);
    for (unsigned d = 0; d < r.devices; d++) {
        svmx_device_info device;
        assert_ok(svmx_device_get_info(r.ctx, d, &device, sizeof device));
        assert_that(layer->peak_memory(d) <= device.peak,
                    "after %s, svmx says that device %u held %zu bytes at most; it held %ju", after, d,
                    device.peak, (uintmax_t)layer->peak_memory(d));
    }
}

TEST_SETUPS(counters, match_the_drivers) {
    enum { COUNT = 1 << 16 };
    static uint32_t host[COUNT];
    const layer_control *layer = driver_load("");
    const rig r = rig_open(setup, 2);
    const words a = words_alloc(r, COUNT), b = words_alloc(r, COUNT);
    ramp_on_host(r, a, 1);
    derive(r, 0, a, b);
    assert_agreement(layer, r, "an upload");
    bump(r, 1, words_part(b, 3, 1001), 1);
    assert_agreement(layer, r, "an unaligned write on a second device");
    assert_words(r, b);
    assert_agreement(layer, r, "a map");
    cr_assert_eq(test_counters(r.ctx).launches, 2);
    for (uint32_t hits = 10; hits < 10 * COUNT; hits *= 100) {
        hit(r, 0, a, hits, 1);
        hit(r, 1, a, hits, 2);
        assert_agreement(layer, r, "a merge");
    }
    assert_ok(svmx_copy(r.ctx, b.shared, a.shared, a.size));
    assert_ok(svmx_copy(r.ctx, host, b.shared, sizeof host));
    assert_ok(svmx_copy(r.ctx, a.shared, host, sizeof host));
    assert_ok(svmx_fill(r.ctx, b.shared, b.size, "abcd", 4));
    assert_ok(svmx_prefetch(r.ctx, a.shared, a.size, SVMX_ALL_DEVICES));
    assert_ok(svmx_prefetch(r.ctx, b.shared, b.size, 0));
    assert_agreement(layer, r, "copies, a fill and prefetches");
    bump(r, 0, a, 1);
    assert_ok(svmx_evict(r.ctx, a.shared, a.size, SVMX_ALL_DEVICES));
    assert_agreement(layer, r, "an eviction");
    assert_words(r, a);
    cr_assert_eq(layer->counts().bytes_to_device > 0, setup.strategy != SVMX_STRATEGY_FINE);
    words_free(r, a);
    words_free(r, b);
    driver_close(layer, r);
}
