/* SVMX_RECORD on a real driver. The replays are given times of the test's own, so nothing here is timed. */
#include "layer/load.h"
#include "simulate/replay.h"
#include "support/fixture.h"

#include <math.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

enum { WORDS = 256, BYTES = 4 * WORDS, TURNS = 6 };

static char path[] = "/tmp/svmx-record-XXXXXX";
static sim_graph graph;

static void start(void) {
    cr_assert_eq(close(mkstemp(path)), 0);
    setenv("SVMX_RECORD", path, 1);
}

static void finish(void) {
    sim_graph_free(&graph);
    unlink(path);
}

TestSuite(recording, .init = start, .fini = finish);

static void load(void) {
    json_t *recording = json_load_file(path, JSON_REJECT_DUPLICATES, NULL);
    cr_assert(sim_graph_read(&graph, recording, 0, INFINITY), "%s", graph.error);
    json_decref(recording);
}

static svmx_kernel *build(svmx_context *ctx) {
    return test_kernel(ctx, "kernel void add(global uint *words) { words[get_global_id(0)]++; }", "add");
}

/* The devices take turns on one buffer, with a pause in which the earlier launches could end. */
static svmx_counters take_turns(test_setup setup) {
    svmx_context *ctx = test_open(setup, 2);
    svmx_kernel *add = build(ctx);
    uint32_t *words = test_alloc(ctx, BYTES);
    uint32_t expected[WORDS];
    for (unsigned i = 0; i < WORDS; i++)
        expected[i] = TURNS;
    for (unsigned turn = 0; turn < TURNS; turn++) {
        assert_ok(test_launch(add, turn % 2, WORDS, svmx_write(words, BYTES)));
        nanosleep(&(struct timespec){0, turn == 2 ? 200000000 : 0}, NULL);
    }
    assert_holds(ctx, words, expected, BYTES);
    assert_ok(svmx_sync(ctx));
    const svmx_counters counters = test_counters(ctx);
    svmx_kernel_release(add);
    svmx_context_release(ctx);
    load();
    return counters;
}

static double total(sim_work work, bool bytes) {
    double sum = 0;
    for (const sim_task *task = graph.tasks; task < graph.tasks + graph.task_count; task++)
        sum += task->work != work ? 0 : bytes ? task->bytes : 1;
    return sum;
}

/* How many of the user's kernels must run one after another, if each device has a card. */
static double longest_chain(void) {
    for (sim_task *task = graph.tasks; task < graph.tasks + graph.task_count; task++) {
        task->plan = task->start = task->bytes = 0;
        task->time = task->work == SIM_KERNEL;
    }
    return sim_replay(&graph, &(sim_machine){{.up = 1, .down = 1}, 2, 2, 1}).seconds;
}

TEST_REPLICAS(recording, has_every_command_and_dependency) {
    const svmx_counters counters = take_turns(setup);
    cr_assert_eq(total(SIM_KERNEL, false), TURNS);
    cr_assert_eq(total(SIM_UP, true), counters.bytes_to_device);
    cr_assert_eq(total(SIM_DOWN, true), counters.bytes_to_host);
    cr_assert_eq(total(SIM_PEER, true), counters.bytes_between_devices);
    cr_assert_eq(longest_chain(), TURNS);
}

Test(recording, keeps_the_order_of_wait_lists) {
    layer_load("VENDOR=nvidia");
    (void)take_turns(TEST_COPY);
    cr_assert_eq(longest_chain(), TURNS);
}

/* Whether a quarter of a replica, too long for a hop, goes to the other device within the card. */
static bool copies_within_the_card(void) {
    svmx_context *ctx = test_open(TEST_COPY, 2);
    svmx_kernel *add = build(ctx);
    const size_t size = (size_t)1 << 20;
    uint32_t *words = test_alloc(ctx, size);
    assert_ok(test_launch(add, 0, WORDS, svmx_write(words, size)));
    assert_ok(test_launch(add, 1, 2, svmx_write(words, size / 4)));
    assert_holds(ctx, words, ((uint32_t[]){2, 2, 1}), 12);
    const svmx_counters counters = test_counters(ctx);
    svmx_kernel_release(add);
    svmx_context_release(ctx);
    return counters.bytes_between_devices > 0;
}

Test(recording, one_card_named_twice_can_act_as_two) {
    layer_load("VENDOR=nvidia");
    setenv("SVMX_TEST_DEVICES", "0.0", 1);
    cr_assert(copies_within_the_card());
    setenv("SVMX_AS_CARDS", "1", 1);
    cr_assert_not(copies_within_the_card());
}

Test(recording, a_sync_orders_what_the_data_does_not) {
    svmx_context *ctx = test_open(TEST_COPY, 2);
    svmx_kernel *add = build(ctx);
    for (unsigned d = 0; d < 2; d++) {
        assert_ok(test_launch(add, d, WORDS, svmx_write(test_alloc(ctx, BYTES), BYTES)));
        assert_ok(svmx_sync(ctx));
    }
    svmx_kernel_release(add);
    svmx_context_release(ctx);
    load();
    cr_assert_eq(longest_chain(), 2);
}

Test(recording, a_program_that_polls_gets_its_answer) {
    svmx_context *ctx = test_open(TEST_COPY, 1);
    svmx_kernel *add = build(ctx);
    svmx_event *event;
    const svmx_arg words = svmx_write(test_alloc(ctx, BYTES), BYTES);
    assert_ok(svmx_launch(add, 0, &(svmx_grid){.dims = 1, .global = {WORDS}}, &words, 1, &event));
    for (int done = 0; !done; nanosleep(&(struct timespec){0, 1000000}, NULL))
        assert_ok(svmx_event_query(event, &done));
    cr_assert_eq(test_counters(ctx).launches, 1);
    svmx_event_release(event);
    svmx_kernel_release(add);
    svmx_context_release(ctx);
}

Test(recording, bad_settings) {
    const svmx_options options = {.devices = test_devices(1)};
    svmx_context *ctx;
    setenv("SVMX_RECORD", "1", 1);
    assert_fails(svmx_context_create(&options, &ctx), SVMX_ERROR_INVALID, "SVMX_RECORD");
    setenv("SVMX_RECORD", "/", 1);
    assert_fails(svmx_context_create(&options, &ctx), SVMX_ERROR_FILE, "SVMX_RECORD");
}

Test(recording, the_card_can_be_measured) {
    test_skip_on_oclgrind("it moves 4 GB");
    svmx_context *ctx = test_open(TEST_COPY, 1);
    svmx_opencl objects;
    sim_card card;
    assert_ok(svmx_device_get_opencl(ctx, 0, &objects, sizeof objects));
    cr_assert_eq(sim_card_measure(objects.device, &card), CL_SUCCESS);
    cr_assert(card.up > 0 && card.down > 0 &&
              isfinite(card.up + card.down + card.hop + card.gap + card.wait));
    svmx_context_release(ctx);
}
