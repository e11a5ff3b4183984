/* What may happen while a map is open. */
#include "common.h"

static svmx_status read_on_device(rig r, words from, words to) {
    return run(r, "derive", 1, svmx_read(from.shared, from.size), svmx_write(to.shared, from.size),
               U32(from.count));
}

static void assert_cannot_change(rig r, words w, words part) {
    const uint32_t zero = 0;
    const svmx_arg changes[] = {svmx_write(part.shared, part.size), svmx_overwrite(part.shared, part.size),
                                svmx_update(part.shared, part.size, SVMX_ADD, SVMX_U32)};
    for (size_t i = 0; i < LENGTH(changes); i++)
        assert_fails(run(r, "ramp", 0, changes[i], U32(part.count), U32(0)), SVMX_ERROR_BUSY, "map");
    assert_fails(svmx_map(r.ctx, part.shared, part.size, SVMX_WRITE), SVMX_ERROR_BUSY, "map");
    assert_fails(svmx_map(r.ctx, part.shared, part.size, SVMX_OVERWRITE), SVMX_ERROR_BUSY, "map");
    assert_fails(svmx_fill(r.ctx, part.shared, part.size, &zero, 4), SVMX_ERROR_BUSY, "map");
    assert_fails(svmx_copy(r.ctx, part.shared, &zero, 4), SVMX_ERROR_BUSY, "map");
    assert_fails(svmx_free(r.ctx, w.shared), SVMX_ERROR_BUSY, "map");
}

static void read_maps_overlap_and_nest(rig r, words w, words out) {
    const words part = words_part(w, 100, 50);
    assert_ok(svmx_map(r.ctx, w.shared + 100, WORDS(200), SVMX_READ));
    assert_ok(svmx_map(r.ctx, part.shared, part.size, SVMX_READ));
    assert_words(r, words_part(w, 120, 300));
    derive(r, 1, w, out);
    assert_words(r, out);
    assert_cannot_change(r, w, words_part(w, 299, 5));

    assert_ok(svmx_unmap(r.ctx, part.shared));
    assert_cannot_change(r, w, words_part(w, 299, 5));
    assert_cannot_change(r, w, part);
    cr_assert_arr_eq(part.shared, part.model, part.size);
    assert_ok(svmx_unmap(r.ctx, part.shared));
    assert_fails(svmx_unmap(r.ctx, part.shared), SVMX_ERROR_INVALID, "map");
    bump(r, 0, w, 1);
    assert_words(r, w);
}

static void a_write_map_is_alone_and_outlasts_a_sync(rig r, words w, words out) {
    const words part = words_part(w, 101, 50);
    assert_ok(svmx_map(r.ctx, part.shared, part.size, SVMX_WRITE));
    cr_assert_arr_eq(part.shared, part.model, part.size);
    part.shared[0] = part.model[0] = 0xaaaa;
    assert_cannot_change(r, w, words_part(w, 150, 2));
    assert_fails(svmx_map(r.ctx, w.shared + 100, WORDS(2), SVMX_READ), SVMX_ERROR_BUSY, "map");
    assert_fails(read_on_device(r, words_part(w, 150, 1), out), SVMX_ERROR_BUSY, "map");

    /* The words on both sides are free, and merging them must not disturb the map. */
    for (unsigned device = 0; device < 2; device++) {
        hit(r, device, words_part(w, 0, 101), 500, device);
        hit(r, device, words_part(w, 151, 100), 500, device);
    }
    assert_ok(svmx_sync(r.ctx));
    assert_words(r, words_part(w, 0, 101));
    part.shared[49] = part.model[49] = 0xbbbb;
    assert_fails(svmx_unmap(r.ctx, part.shared + 1), SVMX_ERROR_INVALID, "map");
    assert_ok(svmx_unmap(r.ctx, part.shared));
    assert_all_see(r, w.shared, w.model, w.size);
    assert_words(r, out);
}

TEST_STRATEGIES(maps, refuse_what_clashes) {
    const rig r = rig_open(setup, 2);
    const words w = words_alloc(r, 500), out = words_alloc(r, 500);
    ramp(r, 0, w, 1);
    read_maps_overlap_and_nest(r, w, out);
    a_write_map_is_alone_and_outlasts_a_sync(r, w, out);
    words_free(r, out);
    words_free(r, w);
    rig_close(r);
}
