/* Compares a shadow before and after a run. Each finding is SVMX_ERROR_CHECK, with the end of a sentence. */
#ifndef SVMX_CHECK_FINDINGS_H
#define SVMX_CHECK_FINDINGS_H

#include "check/shadow.h"

typedef struct svmx__finding {
    size_t operand;   /* its place in the call */
    ptrdiff_t offset; /* from its pointer */
} svmx__finding;

/* Finds changes that no argument allows. */
svmx_status svmx__find_changes(const svmx__shadow *shadow, svmx__finding *finding);

/*
 * Notes which bytes of its overwrites this run changed, and finds `least` of them in a row that no run has.
 * The gaps between boxes do not end a row.
 */
svmx_status svmx__find_unwritten(const svmx__shadow *shadow, size_t least, svmx__finding *finding);

#endif
