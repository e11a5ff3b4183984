#include "program.h"

#include "common/options.h"

#include <math.h>
#include <stdint.h>
#include <stdio.h>

/* Gives the events of one context, and moves `next` past them. */
static json_t *take_context(const json_t *events, size_t *next) {
    const json_t *context = json_object_get(json_array_get(events, *next), "context");
    json_t *own = json_array();
    do {
        if (json_array_append(own, json_array_get(events, (*next)++)) != 0)
            tool_fail("out of memory");
    } while (json_equal(context, json_object_get(json_array_get(events, *next), "context")));
    return own;
}

sim_program sim_replay_program(const json_t *recording, const sim_machine *machine) {
    const json_t *events = json_object_get(recording, "traceEvents");
    sim_program all = {0};
    double ended = NAN;
    uint32_t used = 0;
    for (size_t next = 0; next < json_array_size(events) && !*all.error;) {
        json_t *own = take_context(events, &next);
        sim_graph graph;
        if (!sim_graph_read_commands(&graph, own))
            snprintf(all.error, sizeof all.error, "%s", graph.error);
        json_decref(own);
        if (graph.task_count == 0)
            continue;
        const double between = isnan(ended) ? 0 : graph.began - ended;
        const sim_time time = sim_replay(&graph, machine);
        all.recorded += between + graph.ended - graph.began;
        all.span.seconds += between + time.seconds;
        for (size_t cause = 0; cause < SIM_CAUSES; cause++)
            all.span.in[cause] += time.in[cause] + (cause == SIM_IN_HOST ? between : 0);
        for (sim_task *task = graph.tasks; task < graph.tasks + graph.task_count; task++) {
            used |= (uint32_t)(task->work == SIM_KERNEL) << task->device;
            task->plan = 0;
        }
        all.devices += sim_replay(&graph, machine).seconds;
        ended = graph.ended;
        sim_graph_free(&graph);
    }
    all.used = (unsigned)__builtin_popcount(used);
    if (!*all.error && (isnan(ended) || isnan(all.span.seconds)))
        snprintf(all.error, sizeof all.error, "%s",
                 isnan(ended) ? "it has no kernel or transfer" : "its graph has a cycle");
    return all;
}
