#include "schedule/task.h"

#include <stdlib.h>

static bool grow(svmx__deps *deps) {
    const size_t capacity = deps->count * 2;
    svmx__edge *many = malloc(capacity * sizeof *many);
    if (!many)
        return false;
    memcpy(many, svmx__deps_edges(deps), deps->count * sizeof *many);
    free(deps->many);
    deps->many = many;
    deps->capacity = capacity;
    return true;
}

static void add(svmx__deps *deps, svmx__task *task, bool data) {
    if (data && svmx__task_failed(task) && !deps->failure)
        deps->failure = task->failure;
    if (svmx__task_done(task))
        return;
    /* Repeats are harmless, and nearly always recent. */
    svmx__edge *edges = svmx__deps_edges(deps);
    for (size_t i = deps->count; i > 0 && i + 4 > deps->count; i--) {
        if (edges[i - 1].earlier == task) {
            edges[i - 1].data |= data;
            return;
        }
    }
    if (deps->count == svmx__max(deps->capacity, SVMX__COUNT(deps->few)) && !grow(deps))
        deps->starved = true;
    else
        svmx__deps_edges(deps)[deps->count++] = (svmx__edge){.earlier = task, .data = data};
}

void svmx__deps_after(svmx__deps *deps, svmx__task *task) {
    add(deps, task, false);
}

void svmx__deps_need(svmx__deps *deps, svmx__task *task) {
    add(deps, task, true);
}

svmx__task *svmx__deps_outside(svmx__deps *deps, const svmx__queue *queue) {
    for (const svmx__edge *edge = svmx__deps_edges(deps); edge < svmx__deps_edges(deps) + deps->count; edge++)
        if (edge->earlier->queue != queue || !edge->earlier->issued)
            return edge->earlier;
    return NULL;
}

void svmx__deps_add(svmx__deps *deps, svmx__deps *others) {
    for (const svmx__edge *edge = svmx__deps_edges(others); edge < svmx__deps_edges(others) + others->count;
         edge++)
        add(deps, edge->earlier, edge->data);
    deps->failure = deps->failure ? deps->failure : others->failure;
    deps->starved |= others->starved;
}

void svmx__deps_clear(svmx__deps *deps) {
    free(deps->many);
    deps->many = NULL;
    deps->count = deps->capacity = 0;
    deps->failure = NULL;
    deps->starved = false;
}
