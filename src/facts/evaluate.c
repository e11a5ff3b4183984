/* Evaluates nodes in one cell. See cell.h. */
#include "facts/cell.h"

#include <inttypes.h>
#include <stdlib.h>

/* Two of these halve the steps along a slanted edge. Ten leave a triangle 3% too large. */
enum { MOST_ROUGH_CUTS = 10 };

static const svmx__interval everything = {INT64_MIN, INT64_MAX};

bool svmx__evaluator_init(svmx__evaluator *e, const svmx__work *work) {
    const size_t nodes = work->kernel->node_count + 1;
    *e = (svmx__evaluator){.work = work, .kernel = work->kernel, .stamp = 1};
    e->ranges = malloc(svmx__variable_of((uint32_t)nodes, 0) * sizeof *e->ranges);
    e->memos = calloc(nodes, sizeof *e->memos);
    e->forms = malloc(nodes * sizeof *e->forms);
    return e->ranges && e->memos && e->forms;
}

void svmx__evaluator_free(svmx__evaluator *e) {
    free(e->ranges);
    free(e->memos);
    free(e->forms);
    free(e->cells);
}

void svmx__evaluator_enter(svmx__evaluator *e, const svmx__cell *cell, bool grants) {
    e->cell = cell;
    e->stamp++;
    e->probe = NULL;
    e->grants = grants;
    e->wish.kind = e->data_wish.kind = SVMX__NO_WISH;
    e->loose = false;
    memcpy(e->ranges, cell->ranges, sizeof cell->ranges);
}

uint32_t svmx__variable_of(uint32_t node, svmx__view view) {
    return SVMX__MOST_FREE + 3 * node + view;
}

bool svmx__form_is_free(const svmx__form *form) {
    for (uint32_t i = 0; i < form->count; i++)
        if (form->variables[i] >= SVMX__MOST_FREE)
            return false;
    return true;
}

static int64_t least(int64_t a, int64_t b) {
    return a < b ? a : b;
}

static int64_t greatest(int64_t a, int64_t b) {
    return a > b ? a : b;
}

static svmx__interval range_of(const svmx__evaluator *e, const svmx__form *form) {
    svmx__interval range;
    (void)svmx__form_range(form, e->ranges, &range);
    return range;
}

static svmx__interval range_of_view(unsigned bits, svmx__view view) {
    if (bits == 64)
        return everything;
    const int64_t low = view == SVMX__SIGNED ? -((int64_t)1 << (bits - 1)) : 0;
    return (svmx__interval){low, low + ((int64_t)1 << bits) - 1};
}

static bool is_within(svmx__interval inner, svmx__interval outer) {
    return inner.low >= outer.low && inner.high <= outer.high;
}

/* ---- Wishes ---- */

static void wish(svmx__evaluator *e, svmx__wish wanted) {
    if (!e->wish.kind && !(wanted.rough && e->cell->rough_cuts >= MOST_ROUGH_CUTS))
        e->wish = wanted;
}

static void mark_feeders(svmx__evaluator *e, uint32_t index) {
    const svmx__expr *node = &e->kernel->nodes[index];
    if (e->memos[index].feeds == e->site)
        return;
    e->memos[index].feeds = e->site;
    e->steps++;
    for (unsigned i = 0; i < svmx__operand_count(node->op); i++)
        mark_feeders(e, node->in[i]);
}

static void wish_about_data(svmx__evaluator *e, svmx__wish wanted) {
    const uint32_t place = wanted.variable - SVMX__MOST_FREE;
    if (e->data_wish.kind || wanted.rough || place % 3 == SVMX__SLACK || !e->site)
        return;
    mark_feeders(e, e->site->offset);
    if (e->memos[place / 3].feeds == e->site)
        e->data_wish = wanted;
}

/*
 * Wishes to part the points where a form is below `limit` from the rest; it has both. The term that spans
 * most is cut where the answer is settled on one side, or else in half.
 */
static void wish_to_part(svmx__evaluator *e, const svmx__form *form, int64_t limit, bool about_data) {
    const svmx__interval range = range_of(e, form);
    const bool all_free = svmx__form_is_free(form);
    if (form->count == 1 && form->factors[0] == 1 && form->constant == 0) {
        const svmx__wish cut = {SVMX__CUT, form->variables[0], limit - 1};
        if (all_free)
            wish(e, cut);
        else if (about_data)
            wish_about_data(e, cut);
        return;
    }
    if (!svmx__is_modest(range))
        return;
    uint32_t widest = 0;
    int64_t span = 0;
    for (uint32_t i = 0; i < form->count; i++) {
        const svmx__interval of = e->ranges[form->variables[i]];
        if (!svmx__is_modest(of))
            return;
        const int64_t own = imaxabs(form->factors[i]) * (of.high - of.low);
        /* Where data is mixed in, a free variable is cut only if that settles something. */
        const bool settles = range.high - own < limit || range.low + own >= limit;
        if (own > span && (all_free || settles)) {
            widest = i;
            span = own;
        }
    }
    if (span == 0)
        return;
    const svmx__interval of = e->ranges[form->variables[widest]];
    const int64_t step = imaxabs(form->factors[widest]);
    const int64_t count = of.high - of.low + 1;
    const int64_t below = greatest(svmx__floor_divide(limit - 1 - (range.high - span), step) + 1, 0);
    const int64_t above = greatest(svmx__floor_divide(range.low + span - limit, step) + 1, 0);
    const int64_t unsettled = count - below - above;
    int64_t taken = below >= above ? below : count - above; /* from the end where the form is least */
    if (all_free && unsettled > greatest(count / 2, 1))
        taken = count / 2;
    if (taken <= 0 || taken >= count)
        return;
    const svmx__wish cut = {SVMX__CUT, form->variables[widest],
                            form->factors[widest] > 0 ? of.low + taken - 1 : of.high - taken,
                            all_free && unsettled > 1};
    if (cut.variable < SVMX__MOST_FREE)
        wish(e, cut);
    else if (about_data)
        wish_about_data(e, cut);
}

/* Wishes for cells in which a form has one quotient by `divisor`, or a linear one. */
static void wish_to_divide(svmx__evaluator *e, const svmx__form *form, int64_t divisor) {
    const svmx__interval range = range_of(e, form);
    if (!svmx__form_is_free(form) || !svmx__is_modest(range) || divisor >= SVMX__HUGE)
        return;
    for (uint32_t i = 0; i < form->count; i++) {
        const svmx__interval of = e->ranges[form->variables[i]];
        const int64_t period = divisor / imaxabs(form->factors[i]);
        if (divisor % form->factors[i] != 0 || !svmx__is_modest(of) || (of.high - of.low + 1) / period < 2)
            continue;
        const int64_t spare = (of.high - of.low + 1) % period;
        wish(e, spare ? (svmx__wish){SVMX__CUT, form->variables[i], of.high - spare}
                      : (svmx__wish){SVMX__FACTOR, form->variables[i], period});
        return;
    }
    const int64_t first = svmx__floor_divide(range.low, divisor);
    if (svmx__floor_divide(range.high, divisor) - first <= 3)
        wish_to_part(e, form, (first + 1) * divisor, false);
}

/* ---- Variables of nodes ---- */

static bool changes_in_probe(const svmx__evaluator *e, uint32_t node) {
    return e->probe && e->kernel->nodes[node].age >= e->kernel->nodes[e->probe->counter].age;
}

static svmx__form variable(svmx__evaluator *e, uint32_t node, svmx__view view, svmx__interval range) {
    const uint32_t index = svmx__variable_of(node, view);
    for (uint32_t i = 0; i < e->cell->assumed_count && !changes_in_probe(e, node); i++) {
        const svmx__interval assumed = e->cell->assumed[i].range;
        if (e->cell->assumed[i].variable == index && assumed.low <= range.high && range.low <= assumed.high)
            range = (svmx__interval){greatest(range.low, assumed.low), least(range.high, assumed.high)};
    }
    e->loose |= e->kernel->nodes[node].varies && !e->kernel->nodes[node].has_data;
    e->ranges[index] = range;
    return range.low == range.high ? svmx__form_constant(range.low) : svmx__form_variable(index);
}

/* For a node of which it is only known that it is congruent to some number in `range`. */
static svmx__form somewhere(svmx__evaluator *e, uint32_t node, svmx__interval range) {
    const unsigned bits = e->kernel->nodes[node].bits;
    if (is_within(range, range_of_view(bits, SVMX__SIGNED)))
        return variable(e, node, SVMX__SIGNED, range);
    if (is_within(range, range_of_view(bits, SVMX__UNSIGNED)))
        return variable(e, node, SVMX__UNSIGNED, range);
    return variable(e, node, SVMX__SIGNED, range_of_view(bits, SVMX__SIGNED));
}

static svmx__form anything(svmx__evaluator *e, uint32_t node) {
    return somewhere(e, node, everything);
}

/* ---- Views ---- */

static const svmx__form *congruent(svmx__evaluator *e, uint32_t index);

svmx__form svmx__evaluate(svmx__evaluator *e, uint32_t node, svmx__view view, svmx__interval *range) {
    const unsigned bits = e->kernel->nodes[node].bits;
    svmx__form form = *congruent(e, node);
    const svmx__interval all = range_of_view(bits, view);
    if (svmx__form_range(&form, e->ranges, range) && is_within(*range, all))
        return form;
    if (bits < 64 && svmx__is_modest(*range)) {
        const int64_t period = (int64_t)1 << bits;
        const int64_t shift = svmx__floor_divide(range->low - all.low, period) * period;
        if (range->high - shift <= all.high &&
            !__builtin_sub_overflow(form.constant, shift, &form.constant)) {
            *range = (svmx__interval){range->low - shift, range->high - shift};
            return form;
        }
        if (range->high - shift > all.high && range->high - range->low < 2 * period)
            wish_to_part(e, &form, shift + all.high + 1, false);
    }
    form = variable(e, node, bits == 64 ? SVMX__SIGNED : view, all);
    *range = range_of(e, &form);
    return form;
}

svmx__truth svmx__evaluate_truth(svmx__evaluator *e, uint32_t node) {
    const svmx__form *form = congruent(e, node);
    if (form->count)
        return SVMX__MAYBE;
    return form->constant & 1 ? SVMX__ALWAYS : SVMX__NEVER;
}

static svmx__truth is_below(svmx__evaluator *e, const svmx__form *form, int64_t limit, bool about_data) {
    const svmx__interval range = range_of(e, form);
    if (range.high < limit || range.low >= limit)
        return range.high < limit ? SVMX__ALWAYS : SVMX__NEVER;
    wish_to_part(e, form, limit, about_data);
    return SVMX__MAYBE;
}

svmx__truth svmx__evaluate_below(svmx__evaluator *e, const svmx__form *form, int64_t limit) {
    return is_below(e, form, limit, false);
}

svmx__form svmx__evaluate_form(const svmx__evaluator *e, const svmx__form *form) {
    svmx__form result = {form->constant};
    for (uint32_t i = 0; i < form->count; i++) {
        const svmx__interval of = e->ranges[form->variables[i]];
        const svmx__form one =
            of.low == of.high ? svmx__form_constant(of.low) : svmx__form_variable(form->variables[i]);
        if (!svmx__form_add(&result, &one, form->factors[i]))
            return *form;
    }
    return result;
}

/* ---- Ops ---- */

typedef struct operand {
    svmx__form form;
    svmx__interval range;
} operand;

static operand take(svmx__evaluator *e, uint32_t node, svmx__view view) {
    operand taken;
    taken.form = svmx__evaluate(e, node, view, &taken.range);
    return taken;
}

static svmx__truth is_less(svmx__evaluator *e, const operand *a, const operand *b, bool about_data) {
    if (b->form.count == 0)
        return is_below(e, &a->form, b->form.constant, about_data);
    if (a->range.high < b->range.low || a->range.low >= b->range.high)
        return a->range.high < b->range.low ? SVMX__ALWAYS : SVMX__NEVER;
    /* The constant is below the top of the other's range, so it has a successor. */
    if (a->form.count == 0)
        return SVMX__ALWAYS - is_below(e, &b->form, a->form.constant + 1, about_data);
    svmx__form difference = a->form;
    return svmx__form_add(&difference, &b->form, -1) ? is_below(e, &difference, 0, about_data) : SVMX__MAYBE;
}

/* Unsigned values of 64 bits that come as negative ones are the greatest. */
static svmx__truth is_less_in(svmx__evaluator *e, const operand *a, const operand *b, svmx__view view,
                              bool about_data) {
    if (view == SVMX__SIGNED || (a->range.low >= 0 && b->range.low >= 0))
        return is_less(e, a, b, about_data);
    const svmx__truth a_is_high = is_below(e, &a->form, 0, about_data);
    const svmx__truth b_is_high = is_below(e, &b->form, 0, about_data);
    if (a_is_high == SVMX__MAYBE || b_is_high == SVMX__MAYBE)
        return SVMX__MAYBE;
    return a_is_high == b_is_high ? is_less(e, a, b, about_data) : b_is_high;
}

static svmx__truth is_equal(svmx__evaluator *e, const operand *a, const operand *b) {
    const svmx__truth less = is_less(e, a, b, true);
    const svmx__truth more = less == SVMX__ALWAYS ? SVMX__NEVER : is_less(e, b, a, true);
    return SVMX__ALWAYS - (less > more ? less : more);
}

static svmx__form compare(svmx__evaluator *e, uint32_t index, const svmx__expr *node) {
    const svmx__view view = node->op == SVMX__N_ULT ? SVMX__UNSIGNED : SVMX__SIGNED;
    const operand a = take(e, node->in[0], view);
    const operand b = take(e, node->in[1], view);
    const svmx__truth truth =
        node->op == SVMX__N_EQ ? is_equal(e, &a, &b) : is_less_in(e, &a, &b, view, true);
    return truth == SVMX__MAYBE ? anything(e, index) : svmx__form_constant(-(truth == SVMX__ALWAYS));
}

static svmx__form extreme(svmx__evaluator *e, uint32_t index, const svmx__expr *node) {
    const svmx__view view = node->op <= SVMX__N_UMAX ? SVMX__UNSIGNED : SVMX__SIGNED;
    const bool is_min = node->op == SVMX__N_UMIN || node->op == SVMX__N_SMIN;
    const operand a = take(e, node->in[0], view);
    const operand b = take(e, node->in[1], view);
    const svmx__truth less = is_less_in(e, &a, &b, view, false);
    if (less != SVMX__MAYBE)
        return (less == SVMX__ALWAYS) == is_min ? a.form : b.form;
    if (view == SVMX__UNSIGNED && (a.range.low < 0 || b.range.low < 0)) {
        const svmx__interval other = a.range.low < 0 ? b.range : a.range;
        return is_min && other.low >= 0 ? somewhere(e, index, (svmx__interval){0, other.high})
                                        : anything(e, index);
    }
    int64_t (*const pick)(int64_t, int64_t) = is_min ? least : greatest;
    return somewhere(e, index,
                     (svmx__interval){pick(a.range.low, b.range.low), pick(a.range.high, b.range.high)});
}

static svmx__form choose(svmx__evaluator *e, uint32_t index, const svmx__expr *node) {
    const svmx__truth truth = svmx__evaluate_truth(e, node->in[0]);
    if (truth != SVMX__MAYBE)
        return *congruent(e, node->in[truth == SVMX__ALWAYS ? 1 : 2]);
    if (e->grants && e->wish.kind)
        return anything(e, index);
    const operand a = take(e, node->in[1], SVMX__SIGNED);
    const operand b = take(e, node->in[2], SVMX__SIGNED);
    const svmx__interval hull = {least(a.range.low, b.range.low), greatest(a.range.high, b.range.high)};
    /* Arms that are a constant apart keep their shape. */
    svmx__form gap = b.form;
    if (a.form.count && svmx__form_add(&gap, &a.form, -1) && gap.count == 0) {
        svmx__form result = a.form;
        const svmx__form which = variable(e, index, SVMX__SLACK, (svmx__interval){0, 1});
        if (svmx__form_add(&result, &which, gap.constant))
            return result;
    }
    return somewhere(e, index, hull);
}

static svmx__form scaled(svmx__evaluator *e, uint32_t index, const svmx__form *form, int64_t times) {
    svmx__form result = {0};
    return svmx__form_add(&result, form, times) ? result : anything(e, index);
}

static svmx__form multiply(svmx__evaluator *e, uint32_t index, const svmx__expr *node) {
    const operand a = take(e, node->in[0], SVMX__SIGNED);
    const operand b = take(e, node->in[1], SVMX__SIGNED);
    svmx__interval hull = {INT64_MAX, INT64_MIN};
    for (unsigned corner = 0; corner < 4; corner++) {
        int64_t product;
        if (__builtin_mul_overflow(corner & 1 ? a.range.high : a.range.low,
                                   corner & 2 ? b.range.high : b.range.low, &product))
            return anything(e, index);
        hull = (svmx__interval){least(hull.low, product), greatest(hull.high, product)};
    }
    return somewhere(e, index, hull);
}

/* Gives the quotient, rounded down, and the remainder, if they are linear. `divisor` is positive. */
static bool divides(svmx__evaluator *e, const svmx__form *form, int64_t divisor, svmx__form *quotient,
                    svmx__form *rest) {
    *quotient = svmx__form_constant(0);
    *rest = svmx__form_constant(form->constant);
    for (uint32_t i = 0; i < form->count; i++) {
        const int64_t factor = form->factors[i];
        const bool whole = factor % divisor == 0;
        (void)svmx__form_add_term(whole ? quotient : rest, form->variables[i],
                                  whole ? factor / divisor : factor);
    }
    svmx__interval range;
    if (!svmx__form_range(rest, e->ranges, &range))
        return false;
    quotient->constant = svmx__floor_divide(range.low, divisor);
    if (quotient->constant == svmx__floor_divide(range.high, divisor))
        return svmx__form_add(rest, &(svmx__form){quotient->constant}, -divisor);
    wish_to_divide(e, rest, divisor);
    return false;
}

static svmx__form divide_by(svmx__evaluator *e, uint32_t index, const operand *a, int64_t divisor,
                            bool remainder) {
    svmx__form quotient;
    svmx__form rest;
    if (divides(e, &a->form, divisor, &quotient, &rest))
        return remainder ? rest : quotient;
    return somewhere(e, index,
                     remainder ? (svmx__interval){0, divisor - 1}
                               : (svmx__interval){svmx__floor_divide(a->range.low, divisor),
                                                  svmx__floor_divide(a->range.high, divisor)});
}

static svmx__form divide(svmx__evaluator *e, uint32_t index, const svmx__expr *node) {
    const bool is_signed = node->op == SVMX__N_SDIV || node->op == SVMX__N_SREM;
    const bool remainder = node->op >= SVMX__N_UREM;
    const operand a = take(e, node->in[0], is_signed ? SVMX__SIGNED : SVMX__UNSIGNED);
    const operand b = take(e, node->in[1], is_signed ? SVMX__SIGNED : SVMX__UNSIGNED);
    if (b.range.low <= 0)
        return anything(e, index);
    const bool positive = is_below(e, &a.form, 0, false) == SVMX__NEVER;
    if (positive && b.form.count == 0)
        return divide_by(e, index, &a, b.form.constant, remainder);
    if (remainder)
        return somewhere(e, index,
                         (svmx__interval){is_signed && !positive ? 1 - b.range.high : 0, b.range.high - 1});
    if (!is_signed && !positive)
        return anything(e, index);
    return somewhere(e, index,
                     (svmx__interval){least(a.range.low / b.range.low, a.range.low / b.range.high),
                                      greatest(a.range.high / b.range.low, a.range.high / b.range.high)});
}

static svmx__form shift(svmx__evaluator *e, uint32_t index, const svmx__expr *node) {
    const operand by = take(e, node->in[1], SVMX__UNSIGNED);
    if (by.range.low < 0 || by.range.high >= node->bits || by.range.high > 62)
        return anything(e, index);
    if (by.form.count && svmx__form_is_free(&by.form))
        wish_to_part(e, &by.form, by.range.low + 1, false);
    const int64_t unit = (int64_t)1 << by.range.low;
    if (node->op == SVMX__N_SHL)
        return by.form.count ? anything(e, index) : scaled(e, index, congruent(e, node->in[0]), unit);
    const operand a = take(e, node->in[0], node->op == SVMX__N_ASHR ? SVMX__SIGNED : SVMX__UNSIGNED);
    if (node->op == SVMX__N_LSHR && is_below(e, &a.form, 0, false) != SVMX__NEVER)
        return unit > 1 ? somewhere(e, index, (svmx__interval){0, (int64_t)(UINT64_MAX >> by.range.low)})
                        : anything(e, index);
    if (by.form.count)
        return somewhere(e, index, (svmx__interval){least(a.range.low, 0), greatest(a.range.high / unit, 0)});
    return divide_by(e, index, &a, unit, false);
}

static bool is_power_of_two(int64_t n) {
    return n > 0 && (n & (n - 1)) == 0;
}

/* The least number of the form 2^k - 1 that is not below `n`, which is not negative. */
static int64_t ones_over(int64_t n) {
    return n ? (int64_t)(UINT64_MAX >> __builtin_clzll((uint64_t)n)) : 0;
}

static svmx__form mask(svmx__evaluator *e, uint32_t index, const operand *a, const operand *b) {
    const bool fixed = b->form.count == 0 && svmx__is_modest(b->range);
    const int64_t bits = b->form.constant;
    if (fixed && is_power_of_two(bits + 1))
        return divide_by(e, index, a, bits + 1, true);
    if (fixed && is_power_of_two(-bits)) {
        svmx__form result;
        svmx__form rest;
        if (!divides(e, &a->form, -bits, &result, &rest))
            rest = variable(e, index, SVMX__SLACK, (svmx__interval){0, -bits - 1});
        result = a->form;
        return svmx__form_add(&result, &rest, -1) ? result : anything(e, index);
    }
    if (b->range.low < 0)
        return anything(e, index);
    return somewhere(e, index,
                     (svmx__interval){0, least(b->range.high, a->range.low < 0 ? INT64_MAX : a->range.high)});
}

/* An or, or an exclusive one. It moves `a` by no more than `b`. */
static svmx__form mix(svmx__evaluator *e, uint32_t index, const operand *a, const operand *b,
                      bool exclusive) {
    svmx__form result = {-1};
    if (exclusive && b->form.count == 0 && b->form.constant == -1)
        return svmx__form_add(&result, &a->form, -1) ? result : anything(e, index);
    if (b->range.low < 0)
        return anything(e, index);
    int64_t taken = a->form.constant;
    for (uint32_t i = 0; i < a->form.count; i++)
        taken |= a->form.factors[i];
    result = a->form;
    if ((taken & ones_over(b->range.high)) == 0 && svmx__form_add(&result, &b->form, 1))
        return result;
    if (a->range.low >= 0 && a->range.high / 2 <= b->range.high)
        return somewhere(e, index, (svmx__interval){0, ones_over(a->range.high | b->range.high)});
    const svmx__form slack =
        variable(e, index, SVMX__SLACK, (svmx__interval){exclusive ? -b->range.high : 0, b->range.high});
    result = a->form;
    return svmx__form_add(&result, &slack, 1) ? result : anything(e, index);
}

static svmx__form bitwise(svmx__evaluator *e, uint32_t index, const svmx__expr *node) {
    const operand first = take(e, node->in[0], SVMX__SIGNED);
    const operand second = take(e, node->in[1], SVMX__SIGNED);
    /* The second should be a constant, or else the one that is small and not negative. */
    const bool swap =
        second.form.count &&
        (first.form.count == 0 ||
         (first.range.low >= 0 && (second.range.low < 0 || first.range.high < second.range.high)));
    const operand *a = swap ? &second : &first;
    const operand *b = swap ? &first : &second;
    return node->op == SVMX__N_AND ? mask(e, index, a, b) : mix(e, index, a, b, node->op == SVMX__N_XOR);
}

static svmx__form binary(svmx__evaluator *e, uint32_t index, const svmx__expr *node) {
    const svmx__form *a = congruent(e, node->in[0]);
    const svmx__form *b = congruent(e, node->in[1]);
    svmx__form result = *a;
    if (a->count == 0 && b->count == 0)
        return svmx__expr_fold(node->op, e->kernel->nodes[node->in[0]].bits, a->constant, b->constant,
                               &result.constant)
                   ? result
                   : anything(e, index);
    if (node->op <= SVMX__N_SUB)
        return svmx__form_add(&result, b, node->op == SVMX__N_ADD ? 1 : -1) ? result : anything(e, index);
    if (node->op == SVMX__N_MUL && (a->count == 0 || b->count == 0))
        return a->count ? scaled(e, index, a, b->constant) : scaled(e, index, b, a->constant);
    if (node->op == SVMX__N_MUL)
        return multiply(e, index, node);
    if (node->op <= SVMX__N_SREM)
        return divide(e, index, node);
    if (node->op <= SVMX__N_ASHR)
        return shift(e, index, node);
    if (node->op <= SVMX__N_XOR)
        return bitwise(e, index, node);
    return node->op <= SVMX__N_SMAX ? extreme(e, index, node) : compare(e, index, node);
}

/* ---- Leaves ---- */

static svmx__form argument(svmx__evaluator *e, uint32_t index, const svmx__expr *node) {
    const svmx__value_bytes given =
        e->work->values ? e->work->values[(uint32_t)node->value] : (svmx__value_bytes){0};
    const uint64_t at = (uint64_t)node->value >> 32;
    if (!given.bytes || !e->kernel->parameters[(uint32_t)node->value].decides ||
        at + node->bits / 8 > given.size)
        return anything(e, index);
    uint64_t value = 0;
    for (unsigned i = node->bits / 8; i-- > 0;)
        value = value << 8 | ((const unsigned char *)given.bytes)[at + i];
    return svmx__form_constant((int64_t)value);
}

static svmx__form counter(svmx__evaluator *e, uint32_t index, const svmx__expr *node) {
    if (e->probe && e->probe->counter == index)
        return e->probe_value;
    for (uint32_t i = 0; i < e->cell->counter_count && !changes_in_probe(e, index); i++)
        if (e->cell->counters[i].loop == node->value)
            return svmx__evaluate_form(e, &e->cell->counters[i].value);
    if (!changes_in_probe(e, index))
        wish(e, (svmx__wish){SVMX__BIND, (uint32_t)node->value});
    return somewhere(e, index, (svmx__interval){0, INT64_MAX});
}

static svmx__form of_grid(svmx__evaluator *e, uint32_t index, const svmx__expr *node) {
    const svmx_grid *grid = e->work->grid;
    const int64_t d = node->value;
    if (d >= grid->dims)
        return svmx__form_constant(node->op != SVMX__N_GLOBAL_OFFSET);
    if (node->op == SVMX__N_LOCAL_SIZE && !grid->local[d])
        return grid->global[d] - 1 < (uint64_t)INT64_MAX
                   ? somewhere(e, index, (svmx__interval){1, (int64_t)grid->global[d]})
                   : anything(e, index);
    const size_t *sizes = node->op == SVMX__N_GLOBAL_SIZE ? grid->global : grid->offset;
    return svmx__form_constant((int64_t)(node->op == SVMX__N_LOCAL_SIZE ? grid->local : sizes)[d]);
}

static svmx__form compute(svmx__evaluator *e, uint32_t index) {
    const svmx__expr *node = &e->kernel->nodes[index];
    switch (node->op) {
    case SVMX__N_CONSTANT:
        return svmx__form_constant(node->value);
    case SVMX__N_UNKNOWN:
        return anything(e, index);
    case SVMX__N_ARGUMENT:
        return argument(e, index, node);
    case SVMX__N_COUNTER:
        return counter(e, index, node);
    case SVMX__N_DIMENSIONS:
        return svmx__form_constant(e->work->grid->dims);
    case SVMX__N_ID:
        return svmx__evaluate_form(e, &e->cell->ids[node->value]);
    case SVMX__N_GLOBAL_SIZE:
    case SVMX__N_GLOBAL_OFFSET:
    case SVMX__N_LOCAL_SIZE:
        return of_grid(e, index, node);
    case SVMX__N_ZEXT:
    case SVMX__N_SEXT:
        return take(e, node->in[0], node->op == SVMX__N_SEXT ? SVMX__SIGNED : SVMX__UNSIGNED).form;
    case SVMX__N_TRUNC:
        return *congruent(e, node->in[0]);
    case SVMX__N_SELECT:
        return choose(e, index, node);
    default:
        return binary(e, index, node);
    }
}

static const svmx__form *congruent(svmx__evaluator *e, uint32_t index) {
    enum { FOR_GOOD = 1 }; /* a stamp that no evaluation has */
    svmx__form *form = &e->forms[index];
    if (e->memos[index].stamp == e->stamp || e->memos[index].stamp == FOR_GOOD)
        return form;
    const svmx__expr *node = &e->kernel->nodes[index];
    *form = compute(e, index);
    form->constant = svmx__as_signed((uint64_t)form->constant, node->bits);
    e->memos[index].stamp =
        !node->varies && form->count == 0 && e->cell->assumed_count == 0 ? FOR_GOOD : e->stamp;
    e->steps++;
    return form;
}
