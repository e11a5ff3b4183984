/* When epochs start and end, and what kernels see inside them. */
#include "common.h"

enum { COUNT = 3001 };

static void hit_everywhere(rig r, words w, uint32_t hits, uint32_t seed) {
    for (unsigned device = 0; device < r.devices; device++)
        hit(r, device, w, hits, seed + 7919 * device);
}

static void any_other_access_ends_an_epoch(rig r) {
    const words w = words_alloc(r, COUNT), seen = words_alloc(r, COUNT);
    const unsigned last = r.devices - 1;
    hit_everywhere(r, w, 500, 1);
    derive(r, last, w, seen);
    hit_everywhere(r, w, 9000, 2);
    bump(r, 0, words_part(w, 11, 1000), 5);
    hit_everywhere(r, w, 500, 3);
    ramp(r, last, words_part(w, 2001, 77), 9);
    hit_everywhere(r, w, 500, 4);
    assert_words(r, words_part(w, 1500, 13));
    hit_everywhere(r, w, 500, 5);
    ramp_on_host(r, words_part(w, 5, 9), 1);
    hit_everywhere(r, w, 500, 6);
    assert_ok(svmx_sync(r.ctx));
    assert_words(r, seen);
    assert_all_see(r, w.shared, w.model, w.size);
    assert_words(r, w);
    words_free(r, seen);
    words_free(r, w);
}

static void ranges_overlap_in_part_and_devices_join_late(rig r) {
    const words w = words_alloc(r, COUNT);
    ramp(r, 0, w, 1000);
    for (unsigned i = 0; i < 12; i++) {
        const words part = words_part(w, 1 + 173 * (i * 5 % 12), 997);
        hit(r, i / 2 % r.devices, part, 400, i);
        /* The next device then joins after this one's changes are surely made. */
        if (i % 3 == 0)
            assert_ok(svmx_wait(r.ctx, part.shared, part.size));
    }
    assert_words(r, w);
    assert_all_see(r, w.shared, w.model, w.size);
    words_free(r, w);
}

static void kernels_see_the_start_and_their_own_changes(rig r) {
    const words w = words_alloc(r, 101), before = words_alloc(r, 101);
    const svmx_arg update = svmx_update(w.shared, w.size, SVMX_ADD, SVMX_U32);
    const svmx_arg tell = svmx_overwrite(before.shared, before.size);
    ramp_on_host(r, w, 0);
    /* Device d adds to hexadecimal digit 2 + d, so each one's share can be read off. */
    for (uint32_t round = 0; round < 3; round++)
        for (unsigned device = 0; device < r.devices; device++) {
            const unsigned shift = 8 + 4 * device;
            assert_ok(run(r, "add_and_tell", device, update, tell, U32(w.count), U32(1u << shift)));
            assert_ok(svmx_map(r.ctx, before.shared, before.size, SVMX_READ));
            for (size_t i = 0; i < w.count; i++) {
                const uint32_t seen = before.shared[i];
                assert_that((seen & 0xff) == i && (seen >> shift & 0xf) == round,
                            "device %u read 0x%x in word %zu in round %u", device, seen, i, round);
                w.model[i] += 1u << shift;
            }
            assert_ok(svmx_unmap(r.ctx, before.shared));
        }
    assert_words(r, w);
    words_free(r, before);
    words_free(r, w);
}

static void check_epochs(test_setup setup, unsigned devices) {
    const rig r = rig_open(setup, devices);
    any_other_access_ends_an_epoch(r);
    ranges_overlap_in_part_and_devices_join_late(r);
    kernels_see_the_start_and_their_own_changes(r);
    rig_close(r);
}

TEST_SETUPS(epochs, on_three_devices) {
    check_epochs(setup, 3);
}

TEST_STRATEGIES(epochs, on_one_device) {
    check_epochs(setup, 1);
}

Test(epochs, on_five_devices) {
    check_epochs(TEST_COPY, 5);
}
