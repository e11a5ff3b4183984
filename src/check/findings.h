/* Compares a shadow before and after a run. Each finding is SVMX_ERROR_CHECK, with the end of a sentence. */
#ifndef SVMX_CHECK_FINDINGS_H
#define SVMX_CHECK_FINDINGS_H

#include "check/shadow.h"

/* Finds changes that the argument forbids. `*offset` is from the kernel's pointer. */
svmx_status svmx__find_changes(const svmx__shadow *shadow, ptrdiff_t *offset);

/* Notes which bytes of an overwrite this run changed, and finds `least` bytes in a row that no run has. */
svmx_status svmx__find_unwritten(const svmx__shadow *shadow, size_t least, ptrdiff_t *offset);

#endif
