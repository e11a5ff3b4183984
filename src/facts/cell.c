/* Divides the work into cells, as evaluation wishes. See cell.h. */
#include "facts/cell.h"

#include <stdlib.h>

enum { MOST_WAITING = 192, MOST_DATA_CUTS = 16 };

/* Returns false if there are no work-items. */
static bool first_cell(const svmx__work *work, svmx__cell *cell) {
    cell->free_count = work->grid->dims < 3 ? work->grid->dims : 3;
    cell->counter_count = cell->assumed_count = cell->rough_cuts = 0;
    cell->imagined = false;
    memset(cell->ranges, 0, sizeof cell->ranges);
    for (uint32_t d = 0; d < 3; d++) {
        cell->ids[d] = d < cell->free_count ? svmx__form_variable(d) : svmx__form_constant(0);
        if (d >= cell->free_count)
            continue;
        const uint64_t first = work->part->offset[d];
        const uint64_t count = work->part->global[d];
        if (count == 0)
            return false;
        const bool fits = first < SVMX__HUGE && count < SVMX__HUGE;
        cell->ranges[d] = fits ? (svmx__interval){(int64_t)first, (int64_t)(first + count - 1)}
                               : (svmx__interval){INT64_MIN, INT64_MAX};
        cell->imagined |= !fits;
    }
    return true;
}

static bool make_room(svmx__evaluator *e) {
    if (e->cell_count < e->cell_room)
        return true;
    const size_t room = svmx__max(2 * e->cell_room, 4);
    svmx__cell *cells = realloc(e->cells, room * sizeof *cells);
    if (cells) {
        e->cells = cells;
        e->cell_room = room;
    }
    return cells != NULL;
}

/* The range of a variable, which a node's gets if it has none yet; or NULL if there is no room. */
static svmx__interval *range_in(svmx__cell *cell, uint32_t variable) {
    if (variable < SVMX__MOST_FREE)
        return &cell->ranges[variable];
    uint32_t i = 0;
    while (i < cell->assumed_count && cell->assumed[i].variable != variable)
        i++;
    if (i == SVMX__MOST_ASSUMED)
        return NULL;
    if (i == cell->assumed_count) {
        cell->assumed[cell->assumed_count].variable = variable;
        cell->assumed[cell->assumed_count++].range = (svmx__interval){INT64_MIN, INT64_MAX};
    }
    cell->imagined = true;
    return &cell->assumed[i].range;
}

/* Leaves the upper part in `cell`, and puts the lower on top of it. */
static bool cut(svmx__evaluator *e, svmx__cell *cell, svmx__wish wish) {
    svmx__interval *upper = e->cell_count < MOST_WAITING ? range_in(cell, wish.variable) : NULL;
    if (!upper || wish.at < upper->low || wish.at >= upper->high)
        return false;
    cell->rough_cuts += wish.rough;
    cell[1] = *cell;
    range_in(&cell[1], wish.variable)->high = wish.at;
    upper->low = wish.at + 1;
    e->cell_count++;
    return true;
}

static bool substitute(svmx__form *form, uint32_t variable, const svmx__form *by) {
    for (uint32_t i = 0; i < form->count; i++) {
        const int64_t factor = form->factors[i];
        if (form->variables[i] == variable)
            return svmx__form_add_term(form, variable, -factor) && svmx__form_add(form, by, factor);
    }
    return true;
}

/* The variable becomes the remainder, and a new one the quotient. */
static bool factor(svmx__cell *cell, svmx__wish wish) {
    const svmx__interval range = cell->ranges[wish.variable];
    if (cell->free_count == SVMX__MOST_FREE || (range.high - range.low + 1) % wish.at != 0)
        return false;
    svmx__cell *made = &cell[1];
    *made = *cell;
    const svmx__form by = {range.low, 2, {wish.variable, made->free_count}, {1, wish.at}};
    made->ranges[wish.variable] = (svmx__interval){0, wish.at - 1};
    made->ranges[made->free_count++] = (svmx__interval){0, (range.high - range.low) / wish.at};
    bool fits = true;
    for (unsigned d = 0; d < 3; d++)
        fits = fits && substitute(&made->ids[d], wish.variable, &by);
    for (uint32_t i = 0; i < made->counter_count; i++)
        fits = fits && substitute(&made->counters[i].value, wish.variable, &by) &&
               substitute(&made->counters[i].position, wish.variable, &by);
    if (fits)
        *cell = *made;
    return fits;
}

/* `cell` is the top of the stack, and there is room for another. */
static bool grant(svmx__evaluator *e, svmx__cell *cell, svmx__wish wish) {
    if (wish.kind != SVMX__BIND)
        return wish.kind == SVMX__CUT ? cut(e, cell, wish) : factor(cell, wish);
    if (cell->free_count == SVMX__MOST_FREE || cell->counter_count == SVMX__MOST_COUNTERS)
        return false;
    svmx__loop_bind(e, cell, wish.variable);
    return true;
}

/* Of a variable with no useful bound, such as the counter of a loop that data ends, the first value is taken.
 */
static svmx__wish halving(const svmx__cell *cell) {
    svmx__wish wish = {SVMX__NO_WISH};
    uint64_t widest = 0;
    for (uint32_t i = 0; i < cell->free_count; i++) {
        const uint64_t width = (uint64_t)cell->ranges[i].high - (uint64_t)cell->ranges[i].low;
        if (width > widest)
            wish = (svmx__wish){SVMX__CUT, i,
                                cell->ranges[i].low + (int64_t)(width < SVMX__HUGE ? width / 2 : 0)};
        widest = width > widest ? width : widest;
    }
    return wish;
}

/* Returns false if the site does nothing in the cell. It may stop early at a wish, if those are granted. */
static bool examine(svmx__evaluator *e, const svmx__cell *cell, bool grants, svmx__touch *touch) {
    svmx__evaluator_enter(e, cell, grants);
    svmx__truth happens = svmx__evaluate_truth(e, e->site->guard);
    for (uint32_t i = 0; i < cell->counter_count && happens != SVMX__NEVER; i++) {
        const svmx__form counter = svmx__evaluate_form(e, &cell->counters[i].value);
        const svmx__truth exists = SVMX__ALWAYS - svmx__evaluate_below(e, &counter, 0);
        e->loose |= exists == SVMX__MAYBE;
        happens = exists < happens ? exists : happens;
    }
    if (happens == SVMX__NEVER)
        return false;
    if (grants && e->wish.kind)
        return true;
    svmx__interval range;
    touch->offset = svmx__evaluate(e, e->site->offset, SVMX__SIGNED, &range);
    (void)svmx__evaluate(e, e->site->size, SVMX__UNSIGNED, &touch->size);
    touch->certain = happens == SVMX__ALWAYS && !cell->imagined;
    touch->loose = e->loose;
    return true;
}

bool svmx__cells_visit(svmx__evaluator *e, const svmx__site *site, unsigned cuts, svmx__touch_visitor visit,
                       void *user) {
    e->site = site;
    e->cell_count = 0;
    if (!make_room(e))
        return false;
    e->cell_count = first_cell(e->work, e->cells);
    for (unsigned data_cuts = 0; e->cell_count > 0;) {
        if (!make_room(e))
            return false;
        svmx__cell *cell = &e->cells[e->cell_count - 1];
        const bool grants = cuts > 0 && e->steps < SVMX__MOST_STEPS;
        svmx__touch touch = {0};
        bool happens = examine(e, cell, grants, &touch);
        if (happens && grants && (e->wish.kind || (e->data_wish.kind && data_cuts < MOST_DATA_CUTS))) {
            cuts--;
            data_cuts += !e->wish.kind;
            if (grant(e, cell, e->wish.kind ? e->wish : e->data_wish))
                continue;
            happens = examine(e, cell, false, &touch);
        }
        if (happens && touch.certain && cell->counter_count) {
            const bool reached = svmx__loops_reach(e, cell);
            /* Probes leave the ranges of free variables alone, but not those of nodes. */
            if (!svmx__form_is_free(&touch.offset))
                happens = examine(e, cell, false, &touch);
            touch.certain &= reached;
            touch.loose |= !reached;
        }
        const svmx__next next = happens ? visit(user, e, &touch) : SVMX__GO_ON;
        if (next == SVMX__STOP)
            break;
        const svmx__wish half = next == SVMX__HALVE && cuts > 0 && grants ? halving(cell) : (svmx__wish){0};
        if (half.kind && grant(e, cell, half))
            cuts--;
        else
            e->cell_count--;
    }
    return true;
}
