/*
 * Numbers that no two logical devices of the process hold at once. Each is the lowest that was free, so a
 * program gets the same ones in every run, and what a driver has cached under them stays good.
 */
#ifndef SVMX_PLATFORM_ORDINAL_H
#define SVMX_PLATFORM_ORDINAL_H

#include "base/base.h"

typedef struct svmx__ordinal {
    svmx__link link;
    unsigned number; /* from 1; 0 while it holds none */
} svmx__ordinal;

void svmx__ordinal_take(svmx__ordinal *ordinal);

/* An ordinal that holds no number is ignored. */
void svmx__ordinal_free(svmx__ordinal *ordinal);

#endif
