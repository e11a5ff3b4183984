#include "graph.h"

#include "common/options.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* Where in the file each of a task's events is, counting from 1. */
typedef struct sighting {
    size_t submitted, started, ended;
    size_t index; /* In the graph. */
} sighting;

typedef struct reader {
    sim_graph *graph;
    const json_t *events;
    double from, to, context;
    sighting *seen; /* By id. The first stands for no task. */
    size_t ids;
    size_t first, end; /* The events that concern the graph. */
} reader;

static double number(const json_t *event, const char *key) {
    return json_number_value(json_object_get(event, key));
}

static double seconds(const json_t *event, const char *key) {
    return fmax(number(event, key), 0) * 1e-9;
}

static bool refuse(sim_graph *graph, const char *why) {
    snprintf(graph->error, sizeof graph->error, "%s", why);
    return false;
}

/* The task that an event names under `key`, or NULL. */
static sighting *named(const reader *in, const json_t *event, const char *key) {
    const double id = number(event, key);
    return id >= 1 && id < (double)in->ids && number(event, "context") == in->context ? &in->seen[(size_t)id]
                                                                                      : NULL;
}

/* Likewise, if the task is in the graph. */
static const sighting *member(const reader *in, const json_t *event, const char *key) {
    const sighting *task = named(in, event, key);
    return task && task->submitted ? task : NULL;
}

/* A file may hold many runs, so this keeps to the events from the last earlier task to the graph's last end.
 */
static bool find_tasks(reader *in) {
    for (size_t i = 0; i < json_array_size(in->events); i++) {
        const json_t *event = json_array_get(in->events, i);
        if (!json_object_get(event, "submit"))
            continue;
        if (seconds(event, "at") > in->to)
            break;
        if (seconds(event, "at") < in->from) {
            in->first = in->graph->task_count == 0 ? i : in->first;
            continue;
        }
        if (in->graph->task_count == 0)
            in->context = number(event, "context");
        if (number(event, "context") != in->context)
            return refuse(in->graph, "several contexts were at work in that time");
        sighting *task = named(in, event, "submit");
        if (!task || task->submitted)
            return refuse(in->graph, "a task's number is not valid");
        *task = (sighting){.submitted = i + 1, .index = in->graph->task_count++};
    }
    size_t open = in->graph->task_count;
    for (in->end = in->first; open > 0 && in->end < json_array_size(in->events); in->end++) {
        sighting *started = named(in, json_array_get(in->events, in->end), "start");
        sighting *ended = named(in, json_array_get(in->events, in->end), "end");
        if (started)
            started->started = in->end + 1;
        if (ended && ended->submitted && !ended->ended) {
            ended->ended = in->end + 1;
            open--;
        }
    }
    return in->graph->task_count > 0 || refuse(in->graph, "no task was recorded in that time");
}

static bool is_below(const json_t *event, const char *key, unsigned limit) {
    return number(event, key) >= 0 && number(event, key) < limit;
}

/* Above SIM_OTHER if it is unknown. */
static unsigned work_of(const json_t *end) {
    static const char *const names[] = {"host", "worker", "kernel", "own", "up", "down", "peer", "other"};
    const char *name = json_string_value(json_object_get(end, "work"));
    unsigned work = 0;
    while (work <= SIM_OTHER && (!name || strcmp(name, names[work]) != 0))
        work++;
    return work;
}

static bool read_task(const reader *in, const sighting *seen) {
    if (!seen->ended)
        return refuse(in->graph, "a task never ended");
    const json_t *submit = json_array_get(in->events, seen->submitted - 1);
    const json_t *start = seen->started ? json_array_get(in->events, seen->started - 1) : NULL;
    const json_t *end = json_array_get(in->events, seen->ended - 1);
    if (json_is_false(json_object_get(start, "alone")))
        return refuse(in->graph, "a queue was blocked by the program, so commands did not run alone");
    const unsigned work = work_of(end);
    if (work > SIM_OTHER || !is_below(end, "device", SIM_DEVICES) || !is_below(end, "source", SIM_DEVICES) ||
        !is_below(end, "queue", SIM_QUEUES))
        return refuse(in->graph, "a task's work, device or queue is unknown");
    in->graph->tasks[seen->index] =
        (sim_task){.work = (sim_work)work,
                   .device = (unsigned)number(end, "device"),
                   .queue = (unsigned)number(end, "queue"),
                   .source = (unsigned)number(end, "source"),
                   .bytes = fmax(number(end, "bytes"), 0),
                   .plan = fmin(seconds(submit, "host"), seconds(submit, "at") - in->from),
                   .start = seconds(start, "host"),
                   .time = seconds(end, "time"),
                   .routine = json_is_true(json_object_get(start, "routine"))};
    return true;
}

static void add_edge(sim_graph *graph, const sighting *from, const sighting *to, sim_order order) {
    if (from && to)
        graph->edges[graph->edge_count++] = (sim_edge){from->index, to->index, order};
}

/* If the later task was enqueued before the host saw the earlier one end, the driver kept their order. */
static sim_order order_of(const sim_graph *graph, const sighting *earlier, const sighting *later) {
    const sim_task *a = &graph->tasks[earlier->index];
    const sim_task *b = &graph->tasks[later->index];
    if (a->work < SIM_KERNEL || b->work < SIM_KERNEL)
        return SIM_BY_HOST;
    const bool one_queue = a->device == b->device && a->queue == b->queue;
    return one_queue || (later->started && later->started < earlier->ended) ? SIM_BY_DRIVER : SIM_BY_HOST;
}

/* The scheduler keeps no edge from a task that has ended, so the program is taken to have waited for it. */
static void read_edges(const reader *in) {
    size_t unheard = in->first; /* The first event since the program's last task. */
    for (size_t i = in->first; i < in->end; i++) {
        const json_t *event = json_array_get(in->events, i);
        const sighting *later = member(in, event, "edge");
        const sighting *earlier = member(in, event, "after");
        if (earlier && later)
            add_edge(in->graph, earlier, later, order_of(in->graph, earlier, later));
        const sighting *task = member(in, event, "submit");
        const sighting *maker = member(in, event, "by");
        add_edge(in->graph, task, member(in, event, "parent"), SIM_PART_OF);
        add_edge(in->graph, maker, task, SIM_MAKES);
        for (; task && !maker && unheard < i; unheard++)
            add_edge(in->graph, member(in, json_array_get(in->events, unheard), "end"), task, SIM_BY_PROGRAM);
    }
}

/* Only a `submit` tells the time, and a command has run by its `start`, which may come before that. */
static void read_times(const reader *in) {
    sim_graph *graph = in->graph;
    graph->began = graph->ended = in->from;
    for (size_t i = in->first; i < in->end; i++) {
        const json_t *event = json_array_get(in->events, i);
        const sighting *seen = member(in, event, "start");
        const double took = seen ? graph->tasks[seen->index].start + graph->tasks[seen->index].time : 0;
        if (seen && seen->index == 0 && seen->started < seen->submitted)
            graph->began -= took;
        else
            graph->ended = seconds(event, "at") >= in->from ? seconds(event, "at") : graph->ended + took;
    }
}

static bool read_graph(reader *in) {
    /* Each task has two events at least. An event gives one edge of each of the reader's four cases at most.
     */
    in->ids = json_array_size(in->events) + 1;
    in->seen = calloc(in->ids, sizeof *in->seen);
    in->graph->tasks = calloc(in->ids, sizeof(sim_task));
    in->graph->edges = calloc(4 * in->ids, sizeof(sim_edge));
    if (!in->seen || !in->graph->tasks || !in->graph->edges)
        tool_fail("out of memory");
    bool good = find_tasks(in);
    for (size_t id = 1; id < in->ids && good; id++)
        good = !in->seen[id].submitted || read_task(in, &in->seen[id]);
    if (good) {
        read_edges(in);
        read_times(in);
    } else {
        sim_graph_free(in->graph);
    }
    free(in->seen);
    return good;
}

bool sim_graph_read(sim_graph *graph, const json_t *recording, double from, double to) {
    *graph = (sim_graph){0};
    return read_graph(&(reader){graph, json_object_get(recording, "traceEvents"), from, to});
}

bool sim_graph_read_commands(sim_graph *graph, const json_t *events) {
    double first = INFINITY, last = 0;
    reader in = {graph, events, INFINITY, 0};
    *graph = (sim_graph){0};
    for (size_t i = 0; i < json_array_size(events); i++) {
        const json_t *event = json_array_get(events, i);
        const unsigned work = work_of(event);
        if (work == SIM_KERNEL || work == SIM_UP || work == SIM_DOWN || work == SIM_PEER) {
            first = fmin(first, number(event, "end"));
            last = fmax(last, number(event, "end"));
        }
    }
    for (size_t i = 0; i < json_array_size(events); i++) {
        const json_t *event = json_array_get(events, i);
        if (number(event, "submit") >= first && number(event, "submit") <= last) {
            in.from = fmin(in.from, seconds(event, "at"));
            in.to = fmax(in.to, seconds(event, "at"));
        }
    }
    return first > last || read_graph(&in);
}

void sim_graph_free(sim_graph *graph) {
    free(graph->tasks);
    free(graph->edges);
    graph->tasks = NULL;
    graph->edges = NULL;
    graph->task_count = graph->edge_count = 0;
}
