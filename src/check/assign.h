/* Decides which operands of a launch get shadows, and which of them share one. */
#ifndef SVMX_CHECK_ASSIGN_H
#define SVMX_CHECK_ASSIGN_H

#include "check/shadow.h"
#include "launch/kind.h"

typedef struct svmx__shadows {
    svmx__shadow *each;
    size_t count;
    bool repeatable; /* the kernel does not print, and all that it may change is shadowed */
    bool in_place;   /* it writes real buffers, such as those with pointers */

    /* What the shadows point into. */
    svmx__footprint *footprints;
    size_t *operands;
} svmx__shadows;

/* `*shadows` starts as {0}, and is to be freed even after a failure. It takes the lock. */
svmx_status svmx__shadows_assign(svmx__shadows *shadows, const svmx__call *call);

void svmx__shadows_free(svmx__shadows *shadows);

#endif
