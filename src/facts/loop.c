/*
 * Bounds loops. If a loop certainly does not continue after some iteration, then none comes later, however
 * its variables wrap. Which iteration to try is only a guess.
 */
#include "facts/cell.h"

typedef struct guess {
    int64_t last;     /* for the whole cell, or -1 */
    svmx__form start; /* terms that, added to the counter, follow the variable that is tested */
    int64_t end;      /* the last value of that sum, if there are such terms */
} guess;

static void probe(svmx__evaluator *e, const svmx__cell *cell, const svmx__loop *loop, svmx__form value) {
    svmx__evaluator_enter(e, cell, false);
    e->probe = loop;
    e->probe_value = value;
}

static bool ends_by(svmx__evaluator *e, const svmx__cell *cell, const svmx__loop *loop, svmx__form last) {
    svmx__interval range;
    probe(e, cell, loop, last);
    return svmx__form_range(&last, e->ranges, &range) && range.low >= 0 &&
           svmx__evaluate_truth(e, loop->continues) == SVMX__NEVER;
}

/* A test in one iteration. The loop goes on while the margin is positive. */
typedef struct sample {
    svmx__form sides[2], margin;
    svmx__interval range;
} sample;

static bool take_sample(svmx__evaluator *e, const svmx__expr *test, bool holds, sample *it) {
    for (unsigned i = 0; i < 2; i++)
        it->sides[i] = svmx__evaluate(e, test->in[i], test->op == SVMX__N_ULT ? SVMX__UNSIGNED : SVMX__SIGNED,
                                      &it->range);
    it->margin = svmx__form_constant(test->op != SVMX__N_EQ && !holds);
    return svmx__form_add(&it->margin, &it->sides[holds], 1) &&
           svmx__form_add(&it->margin, &it->sides[!holds], -1) &&
           svmx__form_range(&it->margin, e->ranges, &it->range) && svmx__is_modest(it->range);
}

/* If the side that moves starts at free variables, and the other is fixed, gives them in steps. */
static void find_start(const sample *first, const sample *second, int64_t step, guess *it) {
    const unsigned moves = first->sides[1].constant != second->sides[1].constant;
    if (first->sides[!moves].count || !svmx__form_is_free(&first->margin) ||
        !svmx__is_modest((svmx__interval){first->margin.constant, first->margin.constant}))
        return;
    svmx__form start = first->margin;
    for (uint32_t i = 0; i < start.count; i++) {
        if (start.factors[i] % step != 0)
            return;
        start.factors[i] /= -step;
    }
    it->end = -svmx__floor_divide(-start.constant, step);
    it->start = start;
    it->start.constant = 0;
}

static guess guess_from(svmx__evaluator *e, const svmx__cell *cell, const svmx__loop *loop,
                        const svmx__expr *test, bool holds) {
    guess it = {-1};
    sample samples[2];
    for (unsigned k = 0; k < 2; k++) {
        probe(e, cell, loop, svmx__form_constant(k));
        if (!take_sample(e, test, holds, &samples[k]))
            return it;
    }
    if (test->op == SVMX__N_EQ && !holds && samples[0].range.low < 0)
        return guess_from(e, cell, loop, test, true);
    int64_t step = samples[0].range.high - samples[1].range.high;
    if (step <= 0) {
        /* An unsigned count that goes down may wrap in the second iteration, but not in the one before the
         * first. */
        probe(e, cell, loop, svmx__form_constant(-1));
        if (!take_sample(e, test, holds, &samples[1]))
            return it;
        step = samples[1].range.high - samples[0].range.high;
    }
    if (samples[0].range.high <= 0) {
        it.last = 0;
    } else if (step > 0) {
        it.last = (samples[0].range.high - 1) / step + 1;
        find_start(&samples[0], &samples[1], step, &it);
    }
    return it;
}

/* Gives the guess of the test that ends the loop soonest. */
static guess best_guess(svmx__evaluator *e, const svmx__cell *cell, const svmx__loop *loop) {
    const svmx__expr *nodes = e->kernel->nodes;
    guess best = {-1};
    for (const svmx__expr *link = &nodes[loop->tests]; link->op == SVMX__N_SELECT;) {
        const bool holds = nodes[link->in[2]].op == SVMX__N_CONSTANT && nodes[link->in[2]].value == 0;
        if (svmx__is_comparison(nodes[link->in[0]].op)) {
            const guess it = guess_from(e, cell, loop, &nodes[link->in[0]], holds);
            if (it.last >= 0 && (best.last < 0 || it.last < best.last))
                best = it;
        }
        link = &nodes[link->in[holds ? 1 : 2]];
    }
    return best;
}

/* Gives a counter that none passes. The later tries are for variables that are halved or doubled. */
static int64_t last_counter(svmx__evaluator *e, const svmx__cell *cell, const svmx__loop *loop,
                            int64_t guessed) {
    const int64_t tries[] = {guessed, 8, 16, 30, 64};
    for (size_t i = 0; i < SVMX__COUNT(tries); i++)
        if (ends_by(e, cell, loop, svmx__form_constant(tries[i])))
            return tries[i];
    return INT64_MAX;
}

static bool encloses_site(const svmx__evaluator *e, uint32_t loop) {
    uint32_t around = e->site->loop;
    while (around != SVMX__NONE && around != loop)
        around = e->kernel->loops[around].outer;
    return around == loop;
}

void svmx__loop_bind(svmx__evaluator *e, svmx__cell *cell, uint32_t index) {
    const svmx__loop *loop = &e->kernel->loops[index];
    const guess guessed = best_guess(e, cell, loop);
    const svmx__form position = svmx__form_variable(cell->free_count);
    svmx__form value = position;
    svmx__form last = svmx__form_constant(guessed.end);
    svmx__interval starts;
    svmx__interval range;
    const bool follows = guessed.start.count && svmx__form_range(&guessed.start, cell->ranges, &starts) &&
                         svmx__is_modest(starts) && svmx__form_add(&value, &guessed.start, -1) &&
                         svmx__form_add(&last, &guessed.start, -1);
    if (follows && ends_by(e, cell, loop, last)) {
        range = (svmx__interval){starts.low, guessed.end};
    } else {
        range = (svmx__interval){0, last_counter(e, cell, loop, guessed.last)};
        if (follows && range.high < SVMX__HUGE)
            range = (svmx__interval){starts.low, starts.high + range.high};
        else
            value = position;
    }
    cell->ranges[cell->free_count++] = range;
    cell->counters[cell->counter_count++] = (svmx__counter){index, value, position, range.low};
    /* After a loop, its counter has just one of these values. */
    cell->imagined |= !encloses_site(e, index);
}

bool svmx__loops_reach(svmx__evaluator *e, const svmx__cell *cell) {
    for (uint32_t i = 0; i < cell->counter_count; i++) {
        const svmx__counter *counter = &cell->counters[i];
        const svmx__loop *loop = &e->kernel->loops[counter->loop];
        const uint32_t earlier = svmx__variable_of(loop->counter, SVMX__SLACK);
        svmx__interval positions;
        svmx__form value = counter->value;
        if (!svmx__form_range(&counter->position, cell->ranges, &positions) ||
            !svmx__form_add(&value, &counter->position, -1) || !svmx__form_add_term(&value, earlier, 1))
            return false;
        if (positions.high <= counter->first)
            continue;
        probe(e, cell, loop, value);
        e->ranges[earlier] = (svmx__interval){counter->first, positions.high - 1};
        e->probe_value = svmx__evaluate_form(e, &value);
        if (svmx__evaluate_truth(e, loop->continues) != SVMX__ALWAYS)
            return false;
    }
    return true;
}
