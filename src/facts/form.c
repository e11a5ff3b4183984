#include "facts/form.h"

bool svmx__form_add_term(svmx__form *form, uint32_t variable, int64_t factor) {
    uint32_t i = 0;
    while (i < form->count && form->variables[i] != variable)
        i++;
    if (i < form->count && __builtin_add_overflow(factor, form->factors[i], &factor))
        return false;
    if (factor == 0) {
        if (i < form->count) {
            form->count--;
            form->variables[i] = form->variables[form->count];
            form->factors[i] = form->factors[form->count];
        }
        return true;
    }
    /* Every factor can be negated. */
    if (i == SVMX__MOST_TERMS || factor == INT64_MIN)
        return false;
    form->count += i == form->count;
    form->variables[i] = variable;
    form->factors[i] = factor;
    return true;
}

bool svmx__form_add(svmx__form *form, const svmx__form *other, int64_t times) {
    int64_t product;
    for (uint32_t i = 0; i < other->count; i++)
        if (__builtin_mul_overflow(other->factors[i], times, &product) ||
            !svmx__form_add_term(form, other->variables[i], product))
            return false;
    return !__builtin_mul_overflow(other->constant, times, &product) &&
           !__builtin_add_overflow(form->constant, product, &form->constant);
}

bool svmx__form_range(const svmx__form *form, const svmx__interval *ranges, svmx__interval *range) {
    *range = (svmx__interval){form->constant, form->constant};
    for (uint32_t i = 0; i < form->count; i++) {
        const svmx__interval of = ranges[form->variables[i]];
        const int64_t factor = form->factors[i];
        int64_t low;
        int64_t high;
        if (__builtin_mul_overflow(factor > 0 ? of.low : of.high, factor, &low) ||
            __builtin_mul_overflow(factor > 0 ? of.high : of.low, factor, &high) ||
            __builtin_add_overflow(range->low, low, &range->low) ||
            __builtin_add_overflow(range->high, high, &range->high)) {
            *range = (svmx__interval){INT64_MIN, INT64_MAX};
            return false;
        }
    }
    return true;
}
