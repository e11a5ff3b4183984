/* The directory alone, over a mover that writes down what it is asked for. */
#include "directory/validate.h"

#include <criterion/criterion.h>
#include <stdarg.h>
#include <stdio.h>

enum { SIZE = 1000, DEVICES = 3, HOST = -1 };

static svmx__scheduler scheduler;
static svmx__directory directory;
static uint64_t round_now = SVMX__ONE_EACH;
static bool through_host, announced;
static size_t small;
static size_t rows = 1; /* of an access, which then has a pitch of 100 */
static char moves[512];
static char stores[1 + 2 * DEVICES];

__attribute__((format(printf, 1, 2))) static void note(const char *format, ...) {
    va_list values;
    va_start(values, format);
    (void)vsnprintf(moves + strlen(moves), sizeof moves - strlen(moves), format, values);
    va_end(values);
}

static const char *name(unsigned place) {
    static const char *const names[] = {"host", "d0", "t0", "d1", "t1", "d2", "t2"};
    return names[place];
}

static void note_box(svmx_box box) {
    note(" %zu-%zu", box.offset, box.offset + box.width);
    if (box.rows > 1)
        note(" x%zu", box.rows * box.planes);
    note("; ");
}

static svmx_status copy(svmx__directory *self, svmx_box box, svmx__location from, svmx__location to,
                        const char *reason, svmx__deps *deps, svmx__task **task) {
    (void)reason;
    note("%s>%s", name(from.place), name(to.place));
    note_box(box);
    return svmx__task_join(self->scheduler, deps, NULL, task);
}

static svmx_status fill(svmx__directory *self, svmx_box box, svmx__location to, uint64_t pattern,
                        svmx__deps *deps, svmx__task **task) {
    note("%x>%s", (unsigned)pattern, name(to.place));
    note_box(box);
    return svmx__task_join(self->scheduler, deps, NULL, task);
}

static void note_places(svmx__places places) {
    for (unsigned place = 0; place < sizeof stores; place++)
        if (places & SVMX__AT(place))
            note("%s", name(place));
}

static svmx_status merge(svmx__directory *self, const svmx__merge_order *order, svmx__deps *deps,
                         svmx__task **task) {
    note("merge ");
    note_places(order->state->epoch.members);
    note(">");
    note_places(order->receivers | (order->host == SVMX__HOST_TOO));
    note_box(order->box);
    return svmx__task_join(self->scheduler, deps, NULL, task);
}

static void trim(svmx__directory *self, svmx__merge_order *order) {
    (void)self;
    if (order->small && (through_host || order->host == SVMX__HOST_TOO)) {
        order->host = SVMX__HOST_TOO;
        order->receivers = 0;
    }
}

static unsigned cost(svmx__directory *self, unsigned from, unsigned to, size_t bytes) {
    (void)self, (void)bytes;
    return from == SVMX__HOST ? 1 : to != SVMX__HOST && SVMX__DEVICE_OF(from) == SVMX__DEVICE_OF(to) ? 0 : 2;
}

static bool relays(svmx__directory *self, size_t bytes, svmx__location from, svmx__location to) {
    return through_host && cost(self, from.place, to.place, bytes) > 0;
}

static void ignore(svmx__task *task) {
    (void)task;
}

static void set_up(void) {
    static const svmx__observer observer = {ignore, ignore};
    static const svmx__mover mover = {copy, fill, merge, trim, .cost = cost, .relays = relays};
    svmx__scheduler_init(&scheduler, &observer, 1);
    svmx__lock(&scheduler);
    directory = (svmx__directory){.mover = &mover, .scheduler = &scheduler, .host_merges = true};
    cr_assert_eq(svmx__directory_init(&directory, SIZE, DEVICES, false), SVMX_OK);
}

static void tear_down(void) {
    svmx__scheduler_run(&scheduler);
    svmx__segments_clear(&directory.map);
    cr_assert_eq(scheduler.tasks, 0);
    svmx__unlock(&scheduler);
    svmx__scheduler_destroy(&scheduler);
}

TestSuite(directory, .init = set_up, .fini = tear_down);

static svmx_status fail_now(svmx__task *task) {
    (void)task;
    return SVMX__FAIL(SVMX_ERROR_DEVICE, "it broke");
}

static const svmx__task_type works = {SVMX__INLINE, NULL, NULL};
static const svmx__task_type breaks = {SVMX__INLINE, fail_now, NULL};

/* Makes an access, lets all tasks run, and returns its own task's status. */
static svmx_status act(int device, svmx__mode mode, size_t begin, size_t end, svmx_op op,
                       const svmx__task_type *type) {
    const unsigned place = device == HOST ? SVMX__HOST : SVMX__DATA((unsigned)device);
    const svmx_box box = svmx__box_normal((svmx_box){0, end - begin, rows, 100, 1});
    svmx__request request = {.range = svmx__box_span(svmx__box_moved(box, begin)),
                             .boxes = {&box, rows > 1},
                             .mode = mode,
                             .place = place,
                             .device = (unsigned)device,
                             .round = round_now,
                             .small = small,
                             .host_twin = small == SIZE_MAX && through_host ? SVMX__IF_CURRENT : SVMX__NEVER,
                             .announced = announced,
                             .store = place ? &stores[place] : NULL};
    svmx__deps deps = {0};
    if (op)
        request.rule = (svmx__rule){op, SVMX_U32, 4};
    request.twin = svmx__directory_needs_twin(&directory, &request) ? &stores[place + 1] : NULL;
    cr_assert_eq(svmx__directory_prepare(&directory, &request), SVMX_OK);
    svmx__directory_gather(&directory, &request, &deps);
    svmx__task *task = svmx__task_new(&scheduler, type, sizeof *task, NULL, &deps);
    svmx__task_submit(svmx__task_retain(task), NULL);
    svmx__directory_commit(&directory, &request, task);
    svmx__scheduler_run(&scheduler);
    svmx__segments_tidy(&directory.map, (svmx__range){0, SIZE});
    const svmx_status status = svmx__failure_report(task->failure);
    svmx__task_release(task);
    return status;
}

#define READ(device, begin, end) act(device, SVMX__READ, begin, end, 0, &works)
#define WRITE(device, begin, end) act(device, SVMX__WRITE, begin, end, 0, &works)
#define OVERWRITE(device, begin, end) act(device, SVMX__OVERWRITE, begin, end, 0, &works)
#define UPDATE(device, begin, end, op) act(device, SVMX__UPDATE, begin, end, op, &works)

#define MOVES(step, expected)                                                                          \
    do {                                                                                               \
        moves[0] = '\0';                                                                               \
        cr_assert_eq(step, SVMX_OK);                                                                   \
        cr_assert_eq(svmx__directory_validate(&directory, SIZE), SVMX_OK, "%s", svmx_error_message()); \
        cr_assert_str_eq(moves, expected, "%s gave \"%s\"", #step, moves);                             \
    } while (0)

Test(directory, never_sends_a_current_copy_again) {
    MOVES(READ(0, 100, 200), "host>d0 100-200; ");
    MOVES(READ(0, 0, 300), "host>d0 0-100; host>d0 200-300; ");
    MOVES(READ(0, 50, 250), "");
    MOVES(READ(HOST, 0, SIZE), "");
    cr_assert_eq(directory.map.tree.count, 2);
}

Test(directory, a_write_takes_only_its_bytes_from_others) {
    MOVES(READ(0, 0, SIZE), "host>d0 0-1000; ");
    MOVES(WRITE(1, 7, 10), "host>d1 7-10; ");
    MOVES(OVERWRITE(2, 500, 501), "");
    MOVES(READ(0, 0, SIZE), "d1>d0 7-10; d2>d0 500-501; ");
}

Test(directory, a_late_member_gets_the_starting_values) {
    round_now = SVMX__UNORDERED;
    MOVES(OVERWRITE(0, 0, 400), "");
    MOVES(UPDATE(0, 0, 400, SVMX_ADD), "d0>t0 0-400; ");
    MOVES(UPDATE(0, 0, 400, SVMX_ADD), "");
    MOVES(UPDATE(1, 200, 400, SVMX_ADD), "t0>d1 200-400; d1>t1 200-400; ");
    MOVES(svmx__directory_sync(&directory), "merge d0d1>d0t0d1t1 200-400; ");
    MOVES(UPDATE(1, 200, 400, SVMX_XOR), "");
}

Test(directory, another_op_ends_only_the_part_that_it_overlaps) {
    round_now = SVMX__UNORDERED;
    MOVES(UPDATE(0, 0, 400, SVMX_ADD), "host>d0 0-400; d0>t0 0-400; ");
    MOVES(UPDATE(1, 0, 400, SVMX_ADD), "host>d1 0-400; d1>t1 0-400; ");
    MOVES(UPDATE(0, 100, 200, SVMX_MAX), "merge d0d1>d0t0d1t1 100-200; ");
    MOVES(UPDATE(1, 200, 400, SVMX_ADD), "");
}

Test(directory, a_device_s_next_launch_ends_the_round) {
    MOVES(UPDATE(0, 0, 400, SVMX_ADD), "host>d0 0-400; d0>t0 0-400; ");
    MOVES(UPDATE(1, 0, 400, SVMX_ADD), "host>d1 0-400; d1>t1 0-400; ");
    MOVES(UPDATE(0, 0, 200, SVMX_ADD), "merge d0d1>d0t0d1t1 0-200; ");
    MOVES(UPDATE(1, 0, 200, SVMX_ADD), "");
}

Test(directory, a_split_launch_is_an_epoch_of_its_own) {
    round_now = 7;
    MOVES(UPDATE(0, 0, 400, SVMX_STORE), "host>d0 0-400; d0>t0 0-400; ");
    MOVES(UPDATE(1, 0, 400, SVMX_STORE), "host>d1 0-400; d1>t1 0-400; ");
    MOVES(UPDATE(0, 0, 400, SVMX_STORE), "");
    round_now = SVMX__ONE_EACH;
    MOVES(UPDATE(2, 0, 400, SVMX_STORE), "merge d0d1>d0t0d1t1 0-400; d0>d2 0-400; d2>t2 0-400; ");
}

Test(directory, a_device_goes_on_alone_until_another_comes) {
    MOVES(OVERWRITE(0, 0, 400), "");
    MOVES(UPDATE(0, 0, 400, SVMX_ADD), "d0>t0 0-400; ");
    MOVES(UPDATE(0, 0, 400, SVMX_ADD), "");
    MOVES(UPDATE(1, 0, 400, SVMX_ADD), "d0>d1 0-400; d1>t1 0-400; ");
}

Test(directory, a_sole_member_merges_only_when_another_asks) {
    MOVES(UPDATE(0, 0, 400, SVMX_ADD), "host>d0 0-400; d0>t0 0-400; ");
    MOVES(svmx__directory_sync(&directory), "");
    MOVES(READ(0, 0, 400), "");
    MOVES(READ(HOST, 0, 400), "merge d0>host 0-400; ");
}

Test(directory, a_filled_range_has_no_twin_and_merges_to_the_host_alone) {
    MOVES(svmx__directory_fill(&directory, (svmx__range){0, 400}, 0x77), "");
    MOVES(UPDATE(0, 0, 400, SVMX_ADD), "77>d0 0-400; ");
    MOVES(UPDATE(1, 0, 400, SVMX_ADD), "77>d1 0-400; ");
    MOVES(READ(HOST, 0, 400), "77>host 0-400; merge d0d1>host 0-400; ");
    MOVES(svmx__directory_sync(&directory), "");
    MOVES(READ(1, 0, 400), "merge d0d1>d1 0-400; 77>d0 0-400; ");
}

Test(directory, a_border_inside_an_element_merges_that_element_first) {
    MOVES(UPDATE(0, 0, 400, SVMX_ADD), "host>d0 0-400; d0>t0 0-400; ");
    MOVES(UPDATE(1, 0, 400, SVMX_ADD), "host>d1 0-400; d1>t1 0-400; ");
    MOVES(OVERWRITE(2, 10, 400), "merge d0d1>d0t0d1t1 8-12; ");
    MOVES(UPDATE(2, 8, 16, SVMX_OR), "d0>d2 8-10; d2>t2 8-16; ");
    SVMX__EACH_SEGMENT(segment, &directory.map, ((svmx__range){8, 16})) {
        cr_assert_eq(segment->range.begin % 4, 0);
    }
}

Test(directory, eviction_saves_only_what_nobody_else_has) {
    const svmx__location site = {SVMX__DATA(0U), &stores[SVMX__DATA(0U)]};
    const svmx__range all = {0, SIZE};
    MOVES(READ(0, 0, SIZE), "host>d0 0-1000; ");
    cr_assert_eq(svmx__directory_residency(&directory, all, site), SVMX__CLEAN);
    MOVES(WRITE(0, 10, 20), "");
    cr_assert_eq(svmx__directory_residency(&directory, all, site), SVMX__DIRTY);
    MOVES(svmx__directory_evict(&directory, all, site), "d0>host 10-20; ");
    cr_assert_eq(svmx__directory_residency(&directory, all, site), SVMX__EMPTY);
}

Test(directory, a_failure_follows_the_data_until_it_is_overwritten) {
    cr_assert_eq(act(0, SVMX__WRITE, 100, 200, 0, &breaks), SVMX_ERROR_DEVICE);
    cr_assert_eq(READ(HOST, 0, 100), SVMX_OK);
    cr_assert_eq(READ(HOST, 150, 250), SVMX_ERROR_DEVICE);
    cr_assert_eq(WRITE(1, 100, 200), SVMX_ERROR_DEVICE);
    cr_assert_eq(OVERWRITE(2, 100, 150), SVMX_OK);
    cr_assert_eq(READ(HOST, 0, 150), SVMX_OK);
    cr_assert_eq(READ(HOST, 150, 151), SVMX_ERROR_DEVICE);
}

Test(directory, a_box_is_one_entry_and_one_transfer) {
    MOVES(OVERWRITE(0, 0, SIZE), "");
    rows = 10;
    MOVES(READ(1, 0, 40), "d0>d1 0-40 x10; ");
    cr_assert_eq(directory.map.tree.count, 2);
    MOVES(READ(1, 20, 70), "d0>d1 40-70 x10; ");
    MOVES(READ(1, 0, 100), "d0>d1 70-100 x10; ");
    cr_assert_eq(directory.map.tree.count, 1);
}

Test(directory, a_box_is_merged_as_one_but_for_the_elements_that_it_tears) {
    rows = 10;
    MOVES(UPDATE(0, 0, 40, SVMX_ADD), "host>d0 0-40 x10; d0>t0 0-40 x10; ");
    MOVES(UPDATE(1, 0, 40, SVMX_ADD), "host>d1 0-40 x10; d1>t1 0-40 x10; ");
    MOVES(OVERWRITE(2, 10, 40), "merge d0d1>d0t0d1t1 8-12 x10; ");
    MOVES(UPDATE(2, 8, 16, SVMX_OR), "d0>d2 8-10 x10; d2>t2 8-16 x10; ");
}

static void update_on_all(void) {
    for (int device = 0; device < DEVICES; device++)
        cr_assert_eq(UPDATE(device, 0, 400, SVMX_ADD), SVMX_OK);
}

Test(directory, a_read_pulls_only_its_own_bytes_and_the_others_catch_up) {
    update_on_all();
    MOVES(READ(1, 0, 200), "merge d0d1d2>d1 0-200; t0>d0 0-200; t2>d2 0-200; ");
    MOVES(READ(2, 100, 200), "merge d1>d2 100-200; ");
    MOVES(READ(2, 100, 200), "");
    MOVES(OVERWRITE(0, 200, 400), "");
    MOVES(svmx__directory_sync(&directory), "merge d1>d0t0d1t1d2t2 0-100; merge d1>d0t0d1t1 100-200; ");
}

Test(directory, all_get_the_result_where_all_asked_last_time) {
    update_on_all();
    MOVES(READ(0, 0, 400), "merge d0d1d2>d0 0-400; t1>d1 0-400; t2>d2 0-400; ");
    MOVES(READ(1, 0, 400), "merge d0>d0t0d1t1d2t2 0-400; ");
    update_on_all();
    MOVES(READ(0, 0, 400), "merge d0d1d2>d0t0d1t1d2t2 0-400; ");
}

Test(directory, a_small_merge_on_the_host_needs_no_twin) {
    small = SIZE_MAX;
    through_host = true;
    MOVES(UPDATE(0, 0, 8, SVMX_ADD), "host>d0 0-8; ");
    MOVES(UPDATE(1, 0, 8, SVMX_ADD), "host>d1 0-8; ");
    MOVES(UPDATE(0, 0, 8, SVMX_ADD), "merge d0d1>host 0-8; host>d0 0-8; ");
    MOVES(UPDATE(1, 0, 8, SVMX_ADD), "host>d1 0-8; ");
    MOVES(svmx__directory_sync(&directory), "merge d0d1>host 0-8; host>d0 0-8; host>d1 0-8; ");
    MOVES(WRITE(0, 0, 8), "");
    MOVES(UPDATE(0, 0, 8, SVMX_ADD), "d0>t0 0-8; ");
    MOVES(UPDATE(1, 0, 8, SVMX_ADD), "t0>d1 0-8; d1>t1 0-8; ");
    MOVES(READ(2, 0, 8), "t0>host 0-8; merge d0d1>host 0-8; host>d2 0-8; ");
}

static svmx_status announce(unsigned device, size_t begin, size_t end) {
    return svmx__directory_announce(&directory,
                                    &(svmx__request){{begin, end}, SVMX__READ, SVMX__DATA(device), device});
}

Test(directory, a_border_is_one_merge_and_the_middle_of_a_share_keeps_its_twin) {
    small = 100;
    announced = true;
    round_now = 1;
    MOVES(UPDATE(0, 0, 520, SVMX_ADD), "host>d0 0-520; d0>t0 0-520; ");
    MOVES(UPDATE(1, 480, SIZE, SVMX_ADD), "host>d1 480-1000; d1>t1 480-1000; ");
    MOVES(announce(0, 0, 508), "");
    MOVES(announce(1, 492, SIZE), "");
    MOVES(READ(1, 492, SIZE), "merge d0d1>d0t0d1t1 480-520; ");
    MOVES(READ(0, 0, 508), "");
    round_now = 2;
    MOVES(UPDATE(0, 0, 520, SVMX_ADD), "");
    MOVES(UPDATE(1, 480, SIZE, SVMX_ADD), "");
    /* Whoever comes to share the middle sees both rounds. */
    MOVES(UPDATE(2, 0, 200, SVMX_ADD), "merge d0>d0t0 0-200; d0>d2 0-200; d2>t2 0-200; ");
}

Test(directory, what_crosses_the_host_is_downloaded_once) {
    through_host = true;
    MOVES(OVERWRITE(0, 0, 400), "");
    MOVES(READ(1, 0, 400), "d0>host 0-400; host>d1 0-400; ");
    MOVES(READ(2, 0, 400), "host>d2 0-400; ");
}
