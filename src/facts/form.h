/* Linear forms: a constant plus multiples of variables, over the integers. Nothing here wraps. */
#ifndef SVMX_FACTS_FORM_H
#define SVMX_FACTS_FORM_H

#include "base/base.h"

enum { SVMX__MOST_TERMS = 6 };

/* Two numbers below this can be added or subtracted. */
#define SVMX__HUGE ((int64_t)1 << 61)

/* Both ends belong to it. */
typedef struct svmx__interval {
    int64_t low, high;
} svmx__interval;

/* No variable comes twice, and no factor is 0. */
typedef struct svmx__form {
    int64_t constant;
    uint32_t count;
    uint32_t variables[SVMX__MOST_TERMS];
    int64_t factors[SVMX__MOST_TERMS];
} svmx__form;

static inline svmx__form svmx__form_constant(int64_t value) {
    return (svmx__form){value};
}

static inline svmx__form svmx__form_variable(uint32_t variable) {
    return (svmx__form){0, 1, {variable}, {1}};
}

static inline bool svmx__is_modest(svmx__interval range) {
    return range.low > -SVMX__HUGE && range.high < SVMX__HUGE;
}

/* `divisor` is positive. */
static inline int64_t svmx__floor_divide(int64_t n, int64_t divisor) {
    return n / divisor - (n % divisor < 0);
}

/* These return false if a number overflows or there are too many terms. The form is then of no use. */

bool svmx__form_add_term(svmx__form *form, uint32_t variable, int64_t factor);
bool svmx__form_add(svmx__form *form, const svmx__form *other, int64_t times);
/* `ranges` has those of the variables. If it fails, it gives the range of all numbers. */
bool svmx__form_range(const svmx__form *form, const svmx__interval *ranges, svmx__interval *range);

#endif
