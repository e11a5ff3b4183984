/* How an update's elements merge. */
#ifndef SVMX_DIRECTORY_RULE_H
#define SVMX_DIRECTORY_RULE_H

#include "base/error.h"

typedef struct svmx__rule {
    svmx_op op;               /* 0 under a merge of the user's */
    svmx_type type;           /* 0 for wide elements */
    size_t element;           /* in bytes; 0 is no rule at all */
    const svmx_merge *custom; /* the user's */
} svmx__rule;

static inline bool svmx__rule_equal(const svmx__rule *a, const svmx__rule *b) {
    return a->op == b->op && a->type == b->type && a->element == b->element && a->custom == b->custom;
}

/* Whether the order of updates makes no difference, but for rounding. */
static inline bool svmx__rule_commutes(const svmx__rule *rule) {
    return rule->type && rule->op != SVMX_STORE && rule->op != SVMX_STORE_ANY;
}

/* Refuses a pair that makes no sense. */
svmx_status svmx__rule_make(svmx_op op, svmx_type type, svmx__rule *rule);

/* What an element's address must be a multiple of. */
size_t svmx__rule_alignment(const svmx__rule *rule);

const char *svmx__op_name(svmx_op op);
const char *svmx__type_name(svmx_type type);
size_t svmx__type_size(svmx_type type);

/* The type that OpenCL C calls `name`, or 0. */
svmx_type svmx__type_named(const char *name);

#endif
