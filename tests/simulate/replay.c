/* Replays of small graphs, against times that were worked out on paper. */
#include "simulate/replay.h"

#include <criterion/criterion.h>
#include <math.h>

#define LIST(type, ...) \
    (type[]) {          \
        __VA_ARGS__     \
    }
#define COUNT(type, ...) (sizeof(LIST(type, __VA_ARGS__)) / sizeof(type))
#define TASKS(...) .tasks = LIST(sim_task, __VA_ARGS__), .task_count = COUNT(sim_task, __VA_ARGS__)
#define EDGES(...) .edges = LIST(sim_edge, __VA_ARGS__), .edge_count = COUNT(sim_edge, __VA_ARGS__)

#define assert_takes(graph, machine, expected) \
    cr_assert_float_eq(sim_replay(graph, machine).seconds, expected, 1e-9)

static const sim_card card = {.hop = 3, .gap = 1, .wait = 2, .up = 10, .down = 10};
static const sim_machine two_cards = {{.hop = 3, .gap = 1, .wait = 2, .up = 10, .down = 10}, 2, 2, 1};

Test(replay, cards_work_side_by_side_and_the_host_does_not) {
    const sim_graph graph = {TASKS({SIM_KERNEL, 0, .plan = 1, .start = 4, .time = 100},
                                   {SIM_KERNEL, 1, .plan = 1, .start = 4, .time = 100})};
    /* The second is enqueued at 10. On one card it starts a gap after the first ends, at 108. */
    assert_takes(&graph, &two_cards, 10 + 3 + 100 + 3);
    assert_takes(&graph, (&(sim_machine){card, 1, 1, 1}), 108 + 1 + 100 + 3);

    const sim_time time = sim_replay(&graph, &two_cards);
    cr_assert(time.in[SIM_IN_HOST] == 10 && time.in[SIM_IN_LATENCY] == 6 && time.in[SIM_IN_KERNELS] == 100);

    sim_machine unprofiled = two_cards;
    unprofiled.card.profiling = 3;
    assert_takes(&graph, &unprofiled, 4 + 3 + 100 + 3);
}

Test(replay, the_issuer_enqueues_while_the_program_plans) {
    sim_graph graph = {TASKS({SIM_KERNEL, 0, .plan = 5, .start = 4, .time = 100, .routine = true},
                             {SIM_KERNEL, 1, .plan = 5, .start = 9, .time = 100, .routine = true},
                             {SIM_HOST, .plan = 1}, {SIM_HOST, .plan = 100})};
    assert_takes(&graph, &two_cards, 10 + 9 + 3 + 100 + 3);
    sim_machine measured = two_cards;
    measured.card.burst[0] = 7;
    assert_takes(&graph, &measured, 5 + 7 + 7 + 3 + 100 + 3);
    graph.tasks[1].work = SIM_UP;
    measured.card.burst[1] = 2;
    assert_takes(&graph, &measured, 5 + 7 + 3 + 100 + 3 + 2);
    graph.tasks[1].work = SIM_KERNEL;
    /* Any other command holds the program up. */
    graph.tasks[3].plan = 200;
    assert_takes(&graph, &two_cards, 211);
    graph.tasks[1].routine = false;
    assert_takes(&graph, &two_cards, 211 + 9);
}

Test(replay, a_halo_by_the_host_and_by_wait_lists) {
    sim_graph graph = {
        TASKS({SIM_KERNEL, 0, .start = 4, .time = 100}, {SIM_DOWN, 0, 2, .bytes = 50, .start = 4, .time = 7},
              {SIM_UP, 1, 1, .bytes = 50, .start = 4, .time = 7}, {SIM_KERNEL, 1, .start = 4, .time = 100}),
        EDGES({0, 1, SIM_BY_HOST}, {1, 2, SIM_BY_HOST}, {2, 3, SIM_BY_HOST})};
    assert_takes(&graph, &two_cards, 214 + 4 * (4 + 3 + 3));
    for (size_t i = 0; i < graph.edge_count; i++)
        graph.edges[i].order = SIM_BY_DRIVER;
    assert_takes(&graph, &two_cards, 214 + 4 + 3 + 3 * 2 + 3);
    /* Of each transfer's 7, its bytes took 5. */
    assert_takes(&graph, (&(sim_machine){card, 2, 2, 0.5}), 230 + 2 * 5);
    assert_takes(&graph, (&(sim_machine){card, 2, 2, 2}), 230 - 2 * 2.5);
}

Test(replay, a_link_carries_both_ways_beside_the_kernels) {
    const sim_graph graph = {TASKS({SIM_KERNEL, 0, .time = 20}, {SIM_UP, 0, 1, .time = 20},
                                   {SIM_DOWN, 0, 2, .time = 20}, {SIM_DOWN, 1, 2, .time = 20})};
    assert_takes(&graph, &two_cards, 3 + 20 + 3);
    assert_takes(&graph, (&(sim_machine){card, 2, 1, 1}), 3 + 20 + 1 + 20 + 3);
}

Test(replay, a_peer_copy_takes_both_links) {
    const sim_graph graph = {
        TASKS({SIM_PEER, 1, 1, .source = 0, .bytes = 300, .time = 2}, {SIM_DOWN, 0, 2, .time = 20})};
    assert_takes(&graph, &two_cards, 3 + 30 + 1 + 20 + 3);
    assert_takes(&graph, (&(sim_machine){card, 1, 1, 1}), 3 + 20 + 3);
}

Test(replay, a_queue_keeps_the_order_in_which_it_is_filled) {
    /* The upload has no edge, but is behind one that waits for the kernel. */
    sim_graph graph = {TASKS({SIM_KERNEL, 0, .start = 1, .time = 100}, {SIM_UP, 1, 1, .start = 1, .time = 10},
                             {SIM_UP, 1, 1, .plan = 5, .start = 1, .time = 10}),
                       EDGES({0, 1, SIM_BY_DRIVER})};
    assert_takes(&graph, &two_cards, 104 + 2 + 10 + 1 + 10 + 3);
    /* If the host holds that one back, the other overtakes it. */
    graph.edges[0].order = SIM_BY_HOST;
    assert_takes(&graph, &two_cards, 107 + 1 + 3 + 10 + 3);
}

Test(replay, the_program_waits_for_a_task_and_its_parts) {
    const sim_graph graph = {TASKS({SIM_HOST, .plan = 1, .start = 2}, {SIM_OWN, 0, .start = 4, .time = 10},
                                   {SIM_WORKER, .time = 50},
                                   {SIM_KERNEL, 1, .plan = 1, .start = 4, .time = 10},
                                   {SIM_HOST, .plan = 100}),
                             EDGES({0, 1, SIM_MAKES}, {0, 2, SIM_MAKES}, {1, 0, SIM_PART_OF},
                                   {2, 0, SIM_PART_OF}, {0, 3, SIM_BY_PROGRAM})};
    /* The parts end at 3 + 56. The program makes two more tasks; the first one's enqueue takes its turn. */
    assert_takes(&graph, &two_cards, 59 + 1 + 4 + 100);
}

Test(replay, a_cycle_has_no_time) {
    const sim_graph graph = {TASKS({SIM_KERNEL}, {SIM_KERNEL}),
                             EDGES({0, 1, SIM_BY_HOST}, {1, 0, SIM_BY_HOST})};
    cr_assert(isnan(sim_replay(&graph, &two_cards).seconds));
}

Test(replay, a_link_has_the_first_generation_that_could_carry_it) {
    cr_assert_eq(sim_card_link_ratio(&(sim_card){.up = 47e9, .down = 55e9}, 5), 1);
    cr_assert_eq(sim_card_link_ratio(&(sim_card){.up = 47e9, .down = 55e9}, 4), 0.5);
    cr_assert_eq(sim_card_link_ratio(&(sim_card){.up = 26e9, .down = 24e9}, 5), 2);
    cr_assert_eq(sim_card_link_ratio(&(sim_card){.up = 12e9, .down = 13e9}, 4), 2);
}
