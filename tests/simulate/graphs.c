/* What the reader makes of a recording's events. */
#include "simulate/program.h"

#include <criterion/criterion.h>
#include <stdio.h>
#include <string.h>

static sim_graph graph;

/* Takes the events with ' for ". */
static json_t *parse(const char *events) {
    char text[1024];
    cr_assert_lt(snprintf(text, sizeof text, "{'traceEvents':[%s]}", events), (int)sizeof text);
    for (char *quote; (quote = strchr(text, '\''));)
        *quote = '"';
    return json_loads(text, 0, NULL);
}

/* The tasks that count were made from 1000 to 2000 ns. */
static bool load(const char *events) {
    json_t *recording = parse(events);
    sim_graph_free(&graph);
    const bool good = sim_graph_read(&graph, recording, 1000e-9, 2000e-9);
    json_decref(recording);
    return good;
}

static void finish(void) {
    sim_graph_free(&graph);
}

TestSuite(graphs, .fini = finish);

static void assert_edges(const sim_edge *expected, size_t count) {
    cr_assert_eq(graph.edge_count, count);
    for (size_t i = 0; i < count; i++)
        cr_assert(graph.edges[i].from == expected[i].from && graph.edges[i].to == expected[i].to &&
                      graph.edges[i].order == expected[i].order,
                  "edge %zu", i);
}

Test(graphs, the_order_of_events_tells_who_kept_an_edge) {
    cr_assert(load("{'submit':1,'at':500},"
                   "{'submit':2,'at':1100,'host':900},{'edge':2,'after':1},{'end':1,'work':'host'},"
                   "{'start':2,'host':40},"
                   "{'submit':3,'at':1200,'host':30},{'edge':3,'after':2},{'start':3},"
                   "{'submit':4,'at':1300},{'edge':4,'after':3},"
                   "{'submit':5,'at':1400},{'edge':5,'after':2},"
                   "{'end':2,'work':'kernel','time':700},"
                   "{'end':3,'work':'down','queue':2,'bytes':64},"
                   "{'start':4},{'start':5},{'end':4,'work':'up','device':1,'queue':1},"
                   "{'submit':6,'at':2500},{'end':5,'work':'own'}"),
              "%s", graph.error);
    cr_assert_eq(graph.task_count, 4);
    cr_assert_float_eq(graph.tasks[0].plan, 100e-9, 1e-15); /* The rest was before the beginning. */
    cr_assert_float_eq(graph.tasks[0].start, 40e-9, 1e-15);
    cr_assert_float_eq(graph.tasks[0].time, 700e-9, 1e-15);
    cr_assert_float_eq(graph.tasks[1].plan, 30e-9, 1e-15);
    cr_assert(graph.tasks[1].work == SIM_DOWN && graph.tasks[1].queue == 2 && graph.tasks[1].bytes == 64);
    assert_edges((sim_edge[]){{0, 1, SIM_BY_DRIVER}, {1, 2, SIM_BY_HOST}, {0, 3, SIM_BY_DRIVER}}, 3);
}

Test(graphs, the_program_follows_all_that_has_ended) {
    cr_assert(load("{'submit':1,'at':1100},{'submit':2,'at':1200,'by':1,'parent':1},{'start':1},{'start':2},"
                   "{'end':2,'work':'up'},{'end':1,'work':'host'},"
                   "{'submit':3,'at':1300},{'submit':4,'at':1400},{'end':3,'work':'host'},"
                   "{'end':4,'work':'host'}"),
              "%s", graph.error);
    assert_edges(
        (sim_edge[]){{1, 0, SIM_PART_OF}, {0, 1, SIM_MAKES}, {1, 2, SIM_BY_PROGRAM}, {0, 2, SIM_BY_PROGRAM}},
        4);
}

Test(graphs, a_recording_that_cannot_be_replayed) {
    const char *const cases[][2] = {
        {"", "no task"},
        {"{'submit':1,'at':1100}", "never ended"},
        {"{'submit':1e30,'at':1100}", "number"},
        {"{'submit':1,'at':1100},{'submit':1,'at':1100}", "number"},
        {"{'submit':1,'at':1100},{'context':1,'submit':1,'at':1100}", "several contexts"},
        {"{'submit':1,'at':1100},{'start':1,'alone':false},{'end':1,'work':'up'}", "alone"},
        {"{'submit':1,'at':1100},{'end':1,'work':'rest'}", "unknown"},
        {"{'submit':1,'at':1100},{'end':1,'work':'up','device':32}", "unknown"},
        {"{'submit':1,'at':1100},{'end':1,'work':'up','queue':-1}", "unknown"},
        {"{", "no task"},
    };
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        cr_assert(!load(cases[i][0]) && graph.task_count == 0, "case %zu", i);
        cr_assert(strstr(graph.error, cases[i][1]), "case %zu: %s", i, graph.error);
    }
}

static sim_program replay_program(const char *events, unsigned cards) {
    json_t *recording = parse(events);
    const sim_program program =
        sim_replay_program(recording, &(sim_machine){{.up = 1, .down = 1}, cards, cards, 1});
    json_decref(recording);
    return program;
}

/* The first context runs two kernels from 1000 to 1800 ns, with 100 ns of the host's between them. The second
 * has no command. The third has a download from 2000 to 2050 ns, and exits with other work unfinished. */
Test(graphs, a_program_of_several_contexts) {
    const char *events =
        "{'context':0,'submit':1,'at':500,'host':400},{'context':0,'end':1,'work':'worker','time':90},"
        "{'context':0,'start':2},{'context':0,'submit':2,'at':1400,'host':410},"
        "{'context':0,'submit':3,'at':1500,'host':100},{'context':0,'start':3},"
        "{'context':0,'end':2,'work':'kernel','time':400},"
        "{'context':0,'end':3,'work':'kernel','device':1,'time':300},"
        "{'context':1,'submit':1,'at':1900},{'context':1,'end':1,'work':'host'},"
        "{'context':2,'submit':1,'at':2000,'host':70},{'context':2,'start':1},"
        "{'context':2,'end':1,'work':'down','device':2,'time':50},{'context':2,'submit':2,'at':9000}";
    const sim_program one = replay_program(events, 1);
    const sim_program two = replay_program(events, 2);
    cr_assert_str_empty(two.error);
    cr_assert_eq(two.used, 2);
    cr_assert_float_eq(two.recorded, 1050e-9, 1e-15);
    cr_assert_float_eq(one.span.seconds, (700 + 200 + 50) * 1e-9, 1e-15);
    cr_assert_float_eq(two.span.seconds, (400 + 200 + 50) * 1e-9, 1e-15);
    cr_assert_float_eq(one.span.in[SIM_IN_HOST], 200e-9, 1e-15);
    cr_assert_float_eq(one.devices, 750e-9, 1e-15);
    cr_assert_float_eq(two.devices, 450e-9, 1e-15);

    cr_assert(strstr(replay_program("", 1).error, "no kernel or transfer"));
    cr_assert(strstr(replay_program("{'submit':1,'at':1},{'end':1,'work':'own'}", 1).error,
                     "no kernel or transfer"));
    cr_assert(strstr(replay_program("{'end':1,'work':'up'}", 1).error, "no task"));
}
