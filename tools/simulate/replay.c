/* Each task is five steps. A step waits for other steps, and then for its resources, which serve one step at
 * a time in the order of asking. */
#include "replay.h"

#include "common/options.h"

#include <math.h>
#include <stdlib.h>

/* The program makes a task; it gets its place in line; the host starts it; its device or worker runs it; the
 * host sees it end. */
enum { MAKE, ENTER, START, RUN, END, STEPS };

typedef struct step step;

typedef struct arc {
    step *to;
    double delay;
    struct arc *next;
} arc;

struct step {
    sim_time at; /* When it is ready, and once it is `done`, when it ends. */
    size_t blockers;
    arc *arcs;
    bool done;
};

typedef struct replay {
    const sim_graph *graph;
    const sim_machine *machine;
    step *steps;
    arc *arcs;
    step **heap; /* Those that are ready, earliest first. */
    size_t arc_count, ready;
    /* When each resource is next free. */
    sim_time host, issuer, engines[SIM_DEVICES], ups[SIM_DEVICES], downs[SIM_DEVICES];
    step *newest[SIM_DEVICES][SIM_QUEUES]; /* The RUN of the last command in each queue. */
} replay;

static sim_time plus(sim_time time, double seconds, sim_cause cause) {
    time.seconds += seconds;
    time.in[cause] += seconds;
    return time;
}

static sim_time later(sim_time a, sim_time b) {
    return b.seconds > a.seconds ? b : a;
}

static bool precedes(const step *a, const step *b) {
    return a->at.seconds < b->at.seconds || (a->at.seconds == b->at.seconds && a < b);
}

static void push(replay *r, step *ready) {
    size_t at = r->ready++;
    for (; at > 0 && precedes(ready, r->heap[(at - 1) / 2]); at = (at - 1) / 2)
        r->heap[at] = r->heap[(at - 1) / 2];
    r->heap[at] = ready;
}

static step *pop(replay *r) {
    step *first = r->heap[0];
    step *last = r->heap[--r->ready];
    size_t at = 0;
    for (size_t child; (child = 2 * at + 1) < r->ready; at = child) {
        child += child + 1 < r->ready && precedes(r->heap[child + 1], r->heap[child]);
        if (!precedes(r->heap[child], last))
            break;
        r->heap[at] = r->heap[child];
    }
    r->heap[at] = last;
    return first;
}

static void order(replay *r, step *from, step *to, double delay) {
    if (from->done) {
        to->at = later(to->at, plus(from->at, delay, SIM_IN_LATENCY));
        return;
    }
    r->arcs[r->arc_count] = (arc){to, delay, from->arcs};
    from->arcs = &r->arcs[r->arc_count++];
    to->blockers++;
}

static void add_edge(replay *r, const sim_edge *edge) {
    const sim_task *a = &r->graph->tasks[edge->from];
    const sim_task *b = &r->graph->tasks[edge->to];
    step *from = &r->steps[STEPS * edge->from];
    step *to = &r->steps[STEPS * edge->to];
    switch (edge->order) {
    case SIM_BY_HOST:
        order(r, from + END, to + ENTER, 0);
        break;
    case SIM_BY_DRIVER:
        order(r, from + ENTER, to + ENTER, 0);
        if (a->device != b->device || a->queue != b->queue)
            order(r, from + RUN, to + RUN, r->machine->card.wait);
        break;
    case SIM_BY_PROGRAM:
        order(r, from + END, to + MAKE, 0);
        break;
    case SIM_MAKES:
        order(r, from + START, to + MAKE, 0);
        break;
    case SIM_PART_OF:
        order(r, from + END, to + END, 0);
        break;
    }
}

static void build(replay *r) {
    const sim_graph *graph = r->graph;
    for (size_t i = 0; i < graph->edge_count; i++)
        if (graph->edges[i].order == SIM_MAKES)
            add_edge(r, &graph->edges[i]);
    step *program = NULL;
    for (size_t i = 0; i < graph->task_count; i++) {
        step *own = &r->steps[STEPS * i];
        const double hop = graph->tasks[i].work == SIM_HOST ? 0 : r->machine->card.hop;
        if (own[MAKE].blockers == 0) {
            if (program)
                order(r, program, own + MAKE, 0);
            program = own + MAKE;
        }
        order(r, own + MAKE, own + ENTER, 0);
        order(r, own + ENTER, own + START, 0);
        order(r, own + START, own + RUN, hop);
        order(r, own + RUN, own + END, hop);
    }
    for (size_t i = 0; i < graph->edge_count; i++)
        if (graph->edges[i].order != SIM_MAKES)
            add_edge(r, &graph->edges[i]);
}

/* Takes one resource, or two at once. Returns when the work ends; they are free a gap after that. */
static sim_time use(sim_time ready, sim_time *one, sim_time *two, double seconds, sim_cause cause,
                    double gap) {
    const sim_time end = plus(later(later(ready, *one), *two), seconds, cause);
    *one = *two = plus(end, gap, SIM_IN_LATENCY);
    return end;
}

static sim_time use_host(replay *r, sim_time ready, double seconds) {
    return seconds > 0 ? use(ready, &r->host, &r->host, seconds, SIM_IN_HOST, 0) : ready;
}

/* A transfer keeps the fixed costs that it was recorded with, and its bytes take the other link's time. */
static double link_time(const sim_task *task, double speed, double ratio) {
    const double bytes_time = fmin(task->bytes / speed, task->time);
    return task->time - bytes_time + bytes_time / ratio;
}

static sim_time run(replay *r, const sim_task *task, sim_time ready) {
    const sim_machine *m = r->machine;
    const sim_card *card = &m->card;
    sim_time *engine = &r->engines[task->device % m->engines];
    sim_time *up = &r->ups[task->device % m->links];
    sim_time *down = &r->downs[task->device % m->links];
    switch (task->work) {
    case SIM_KERNEL:
        return use(ready, engine, engine, task->time, SIM_IN_KERNELS, card->gap);
    case SIM_OWN:
        return use(ready, engine, engine, task->time, SIM_IN_OWN_WORK, card->gap);
    case SIM_UP:
        return use(ready, up, up, link_time(task, card->up, m->link_ratio), SIM_IN_TRANSFERS, card->gap);
    case SIM_DOWN:
        return use(ready, down, down, link_time(task, card->down, m->link_ratio), SIM_IN_TRANSFERS,
                   card->gap);
    case SIM_PEER: {
        /* Recorded within one card, it never met a link. */
        sim_time *out = &r->downs[task->source % m->links];
        const double wire = out == down ? 0 : task->bytes / (fmin(card->up, card->down) * m->link_ratio);
        return use(ready, up, out == down ? up : out, fmax(task->time, wire), SIM_IN_TRANSFERS, card->gap);
    }
    case SIM_OTHER:
        return plus(ready, task->time, SIM_IN_OWN_WORK);
    case SIM_HOST:
    case SIM_WORKER:
        break;
    }
    return plus(ready, task->time, SIM_IN_HOST);
}

/* A queue's order is that in which the replay's host fills it, which need not be the recorded one. */
static void start(replay *r, const sim_task *task, step *own) {
    if (task->work < SIM_KERNEL) {
        own[START].at = use_host(r, own[START].at, task->start);
        return;
    }
    /* A recorded enqueue follows a wait, and finds the caches cold. */
    const sim_card *card = &r->machine->card;
    const double burst = card->burst[task->work == SIM_UP || task->work == SIM_DOWN];
    const double seconds = task->routine && burst > 0 ? burst : fmax(task->start - card->profiling, 0);
    own[START].at =
        use(own[START].at, &r->issuer, task->routine ? &r->issuer : &r->host, seconds, SIM_IN_HOST, 0);
    step **newest = &r->newest[task->device][task->queue];
    if (*newest)
        order(r, *newest, own + RUN, 0);
    *newest = own + RUN;
}

static void take(replay *r, step *next) {
    const size_t index = (size_t)(next - r->steps);
    const sim_task *task = &r->graph->tasks[index / STEPS];
    if (index % STEPS == MAKE)
        next->at = use_host(r, next->at, task->plan);
    else if (index % STEPS == START)
        start(r, task, next - START);
    else if (index % STEPS == RUN)
        next->at = run(r, task, next->at);
    next->done = true;
    for (const arc *out = next->arcs; out; out = out->next) {
        order(r, next, out->to, out->delay);
        if (--out->to->blockers == 0)
            push(r, out->to);
    }
}

sim_time sim_replay(const sim_graph *graph, const sim_machine *machine) {
    const size_t count = STEPS * graph->task_count;
    replay r = {graph, machine, calloc(count + 1, sizeof(step)),
                calloc((STEPS + 1) * graph->task_count + 2 * graph->edge_count + 1, sizeof(arc)),
                calloc(count + 1, sizeof(step *))};
    if (!r.steps || !r.arcs || !r.heap)
        tool_fail("out of memory");
    build(&r);
    for (size_t i = 0; i < count; i++)
        if (r.steps[i].blockers == 0)
            push(&r, &r.steps[i]);
    sim_time end = {0};
    size_t taken = 0;
    for (; r.ready > 0; taken++) {
        step *next = pop(&r);
        take(&r, next);
        end = later(end, next->at);
    }
    free(r.steps);
    free(r.arcs);
    free(r.heap);
    return taken == count ? end : (sim_time){.seconds = NAN};
}
