/* The same bytes may be a kernel's input and its output, and it sees its own writes through either pointer.
 */
#include "common.h"

enum { ITEMS = 192, COUNT_OF_EACH = 120 };

/* As in kernels.cl. */
static uint32_t visit(uint32_t *word, deed how, uint32_t seen) {
    if (how == READS)
        return seen * 7 + *word;
    *word = (how == WRITES ? *word * 3 : how == UPDATES ? *word : 0) + seen;
    return seen + 1;
}

/* The words of a range that a part visits. `user` is the range's first word. */
static size_t visited(void *user, const svmx_grid *part, svmx_box *boxes, size_t room) {
    const size_t first = *(uint32_t *)user;
    const size_t begin = part->offset[0] > first ? part->offset[0] : first;
    const size_t last = part->offset[0] + part->global[0];
    const size_t end = last < first + COUNT_OF_EACH ? last : first + COUNT_OF_EACH;
    if (begin < end && room > 0)
        boxes[0] = (svmx_box){4 * (begin - first), 4 * (end - begin)};
    return begin < end;
}

typedef struct pair {
    uint32_t first[2], how[2];
} pair;

static svmx_status relay(rig *r, svmx_kernel *kernel, way how, pair p, table t, table out) {
    static const pattern each = {0, {1}, 1};
    svmx_arg sides[2];
    for (size_t i = 0; i < 2; i++) {
        sides[i] = range_for(p.how[i], t.words + p.first[i], COUNT_OF_EACH);
        if (how != ON_FIRST)
            sides[i] = svmx_region(sides[i], visited, &p.first[i]);
    }
    const svmx_grid grid = {1, {ITEMS}, {how < IN_CHUNKS ? 16 : 48}};
    const svmx_status status =
        go(how, kernel, r->devices, &grid,
           ARGS(sides[0], sides[1], region_of(OVERWRITES, out, by_taps, &each), svmx_value(p.first, 8),
                svmx_value(p.how, 8), VALUE(uint32_t, COUNT_OF_EACH)));
    for (uint32_t i = 0; i < ITEMS && status == SVMX_OK; i++) {
        out.expected[i] = i;
        for (size_t step = 0; step < 3; step++)
            if (i - p.first[step % 2] < COUNT_OF_EACH)
                out.expected[i] = visit(&t.expected[i], step < 2 ? p.how[step] : READS, out.expected[i]);
    }
    return status;
}

static void every_mix(rig *r) {
    static const uint32_t firsts[][2] = {{0, 0}, {35, 35}, {0, 32}, {3, 70}, {65, 2}};
    svmx_kernel *kernel = rig_kernel(r, "relay");
    const table t = table_new(r, ITEMS);
    const table out = table_new(r, ITEMS);
    size_t turn = 0;
    for (deed a = READS; a <= UPDATES; a++) {
        for (deed b = READS; b <= UPDATES; b++, turn++) {
            const bool clash = (a == UPDATES) != (b == UPDATES) && a != READS && b != READS;
            /* Over all the mixes, each offset meets each kind of launch. */
            for (size_t i = 0; i < test_scale(COUNT(firsts), 2); i++) {
                const size_t f = (i + turn) % COUNT(firsts);
                const pair p = {{firsts[f][0], firsts[f][1]}, {a, b}};
                if (clash)
                    assert_fails(relay(r, kernel, i % WAYS, p, t, out), SVMX_ERROR_INVALID, "argument 0");
                else
                    assert_ok(relay(r, kernel, i % WAYS, p, t, out));
                assert_right(r, out);
                /* Else another device's update would join this epoch, and need not see its changes. */
                if (a == UPDATES && b == UPDATES)
                    assert_ok(svmx_sync(r->ctx));
            }
            assert_right(r, t);
        }
    }
    rig_close(r);
}

TEST_STRATEGIES(aliases, every_mix) {
    every_mix(rig_open(setup, 2, (svmx_options){0}));
}

Test(aliases, in_checking_mode) {
    every_mix(rig_open(TEST_COPY, 2, (svmx_options){.check = SVMX_ON}));
}

Test(aliases, share_one_replica) {
    enum { STRIDE = 512, ROWS = 64, BYTES = 4 * STRIDE * ROWS };
    static const pattern each = {0, {STRIDE}, 1};
    rig *r = rig_open(TEST_COPY, 2, (svmx_options){0});
    const table t = table_new(r, STRIDE * ROWS);
    const svmx_schedule halves = equal_shares();
    assert_ok(svmx_launch_split(r->blend, LINE(ROWS),
                                BLEND_ARGS(svmx_sliced(svmx_write(t.words, BYTES), 4 * STRIDE), &each,
                                           svmx_sliced(svmx_read(t.words, BYTES), 4 * STRIDE), &each, true),
                                &halves, NULL));
    model_blend(LINE(ROWS), t, &each, t, &each, true);
    cr_assert_eq(arrived(counters_of(r, t, t)), BYTES);
    for (unsigned d = 0; d < 2; d++)
        cr_assert_leq(peak_of(r, d), BYTES / 2 * 5 / 4);
    assert_right(r, t);
    rig_close(r);
}

/* A GPU faults on an element that is not aligned, where a CPU only shows it in the address. */
Test(aliases, each_pointer_keeps_its_alignment) {
    static const pattern within = {63, {1}, 2, 1};
    for (svmx_switch check = SVMX_ON; check <= SVMX_OFF; check++) {
        rig *r = rig_open(TEST_COPY, 2, (svmx_options){.check = check});
        svmx_kernel *kernel = rig_kernel(r, "addresses");
        const table out = table_new(r, 3);
        for (int updates = 0; updates < 2; updates++) {
            const table t = table_new(r, 256);
            const svmx_arg read = region_of(READS, (table){t.words + 1, .count = 255}, by_taps, &within);
            const svmx_arg wide =
                updates ? svmx_update_wide(t.words + 64, 64, SVMX_STORE, 8) : svmx_write(t.words + 64, 64);
            assert_ok(
                svmx_launch(kernel, 0, LINE(1), ARGS(read, wide, svmx_write(out.words, out.size)), NULL));
            assert_holds(r->ctx, out.words, ((uint32_t[]){4, 0, 252}), out.size);
        }
        rig_close(r);
    }
}
