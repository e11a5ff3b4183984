/* The merge's programs: one for the built-in types, one for each wide element, and the user's own. */
#ifndef SVMX_MERGE_KERNELS_H
#define SVMX_MERGE_KERNELS_H

#include "directory/rule.h"
#include "program/kernel.h"

enum { SVMX__SCAN, SVMX__PACK, SVMX__APPLY, SVMX__MERGE_KERNELS };

struct svmx_merge {
    svmx_context *context;
    size_t element;
    enum { SVMX__BUILT_IN, SVMX__WIDE, SVMX__CUSTOM } kind;
    svmx_kernel *kernels[SVMX__MERGE_KERNELS];
    bool released; /* by the user, while an epoch still needed it */
    svmx__link link;
};

/* NULL until svmx__merge_build() has made them. */
const svmx_merge *svmx__merge_for(const svmx_context *context, const svmx__rule *rule);

/* Builds the kernels for a rule, without the lock, and then says SVMX__AGAIN. */
svmx_status svmx__merge_build(svmx_context *context, const svmx__rule *rule);

/* Builds texts in which the ops and types are defined. Without the lock. */
svmx_status svmx__merge_compile(svmx_context *context, const char *const *texts, size_t count,
                                svmx_program **program);

/* For a context that is closing. */
void svmx__merges_clear(svmx_context *context);

#endif
