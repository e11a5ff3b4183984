/*
 * How nodes are evaluated over many work-items at once.
 *
 * A cell is a set of work-items and iterations. Its free variables each run over an interval, independently,
 * and every id and loop counter is a linear form of them. In a cell, a node evaluates to a form that is
 * congruent to its value. A value that is not linear there gets a variable of its own, with a range that
 * contains it. So an evaluation is right in any cell, but may be loose.
 *
 * Where it is loose, it leaves a wish for a way to divide the cell: at the point where a comparison turns, a
 * number wraps, or a quotient steps. The parts always make up the whole, so wishes only decide how tight the
 * answer is, and never whether it is right.
 */
#ifndef SVMX_FACTS_CELL_H
#define SVMX_FACTS_CELL_H

#include "facts/form.h"
#include "facts/node.h"

enum { SVMX__MOST_FREE = 12, SVMX__MOST_COUNTERS = 6, SVMX__MOST_ASSUMED = 4 };

/* After the free variables come three for each node. */
typedef enum svmx__view {
    SVMX__SIGNED,   /* its value as a signed number */
    SVMX__UNSIGNED, /* and as an unsigned one */
    SVMX__SLACK     /* how far it is from one of its operands */
} svmx__view;

/* Where a loop starts at an id, as in `for (j = i; ...)`, its free variable follows j and not the counter.
 * The cell then has points where the counter is negative, which stand for nothing. */
typedef struct svmx__counter {
    uint32_t loop;
    svmx__form value;
    svmx__form position; /* the counter, plus where the loop starts */
    int64_t first;       /* no iteration has a lower position */
} svmx__counter;

typedef struct svmx__cell {
    uint32_t free_count, counter_count, assumed_count;
    uint32_t rough_cuts; /* those that led to it and followed a slanted edge */
    bool imagined;       /* it may have points that no work-item reaches, whatever a guard says */
    svmx__interval ranges[SVMX__MOST_FREE];
    struct {
        uint32_t variable; /* of a node */
        svmx__interval range;
    } assumed[SVMX__MOST_ASSUMED];
    svmx__form ids[3];
    svmx__counter counters[SVMX__MOST_COUNTERS];
} svmx__cell;

typedef enum svmx__wish_kind {
    SVMX__NO_WISH,
    SVMX__CUT,    /* after the value `at` of a variable */
    SVMX__FACTOR, /* write a free variable as a quotient and a remainder by `at` */
    SVMX__BIND    /* give the counter of loop `variable` a free variable */
} svmx__wish_kind;

typedef struct svmx__wish {
    svmx__wish_kind kind;
    uint32_t variable;
    int64_t at;
    bool rough;
} svmx__wish;

typedef enum svmx__truth { SVMX__NEVER, SVMX__MAYBE, SVMX__ALWAYS } svmx__truth;

typedef struct svmx__evaluator {
    const svmx__work *work;
    const svmx__kernel_facts *kernel;
    const svmx__site *site;
    const svmx__cell *cell;
    size_t steps; /* nodes evaluated so far */

    /* While it is set, the counter of this loop is `probe_value`, and what the cell says of values that
     * change in the loop does not hold. */
    const svmx__loop *probe;
    svmx__form probe_value;

    bool grants;          /* a wish will be granted, so there is no need to go on after one */
    svmx__wish wish;      /* the first about free variables */
    svmx__wish data_wish; /* the first about a node that the site's address depends on */
    bool loose;           /* a smaller cell might give a better answer */

    svmx__interval *ranges; /* of all variables */
    uint32_t stamp;
    struct svmx__memo {
        uint32_t stamp;
        const svmx__site *feeds; /* the latest site whose address was seen to depend on it */
    } * memos;
    svmx__form *forms;

    svmx__cell *cells; /* a stack of those that wait */
    size_t cell_count, cell_room;
} svmx__evaluator;

/* evaluate.c */

/* Returns false if there is no memory. */
bool svmx__evaluator_init(svmx__evaluator *e, const svmx__work *work);
void svmx__evaluator_free(svmx__evaluator *e);
/* Starts afresh in a cell, with no probe and no wish. */
void svmx__evaluator_enter(svmx__evaluator *e, const svmx__cell *cell, bool grants);

/* Gives a form that equals a node's value in that view. Unsigned values of 64 bits come as signed ones. */
svmx__form svmx__evaluate(svmx__evaluator *e, uint32_t node, svmx__view view, svmx__interval *range);
svmx__truth svmx__evaluate_truth(svmx__evaluator *e, uint32_t node);
/* Whether a form is below a number. */
svmx__truth svmx__evaluate_below(svmx__evaluator *e, const svmx__form *form, int64_t limit);
/* A form of the cell's, without the variables that have only one value left. */
svmx__form svmx__evaluate_form(const svmx__evaluator *e, const svmx__form *form);
uint32_t svmx__variable_of(uint32_t node, svmx__view view);
bool svmx__form_is_free(const svmx__form *form);

/* loop.c */

/* Gives a loop's counter a free variable that covers all its iterations. The cell has room for it. */
void svmx__loop_bind(svmx__evaluator *e, svmx__cell *cell, uint32_t index);
/* Whether the loops certainly go on as far as the cell's counters. It leaves the evaluator in a probe. */
bool svmx__loops_reach(svmx__evaluator *e, const svmx__cell *cell);

/* cell.c */

/* What a site does in a cell. */
typedef struct svmx__touch {
    svmx__form offset;
    svmx__interval size;
    bool certain; /* it happens at every point */
    bool loose;
} svmx__touch;

typedef enum svmx__next { SVMX__GO_ON, SVMX__HALVE, SVMX__STOP } svmx__next;

/* The evaluator's ranges are those of the offset's variables. */
typedef svmx__next (*svmx__touch_visitor)(void *user, const svmx__evaluator *e, const svmx__touch *touch);

/* Visits cells that together have all that a site does. It halves one only while it has cuts and steps left.
 * Returns false if there is no memory. */
bool svmx__cells_visit(svmx__evaluator *e, const svmx__site *site, unsigned cuts, svmx__touch_visitor visit,
                       void *user);

/* After so many steps no cell is divided. */
#define SVMX__MOST_STEPS ((size_t)1 << 18)

/* boxes.c */

/* Adds boxes that contain a touch's bytes below `size`, and clears `*exact` if they have others. */
bool svmx__touch_boxes(const svmx__evaluator *e, const svmx__touch *touch, size_t size, svmx__box_list *list,
                       bool *exact);

#endif
