/* A set of bytes, as a tree of ranges that neither overlap nor touch. An empty set is {0}. */
#ifndef SVMX_BASE_RANGES_H
#define SVMX_BASE_RANGES_H

#include "base/tree.h"

bool svmx__ranges_cover(const svmx__tree *set, svmx__range range);

/* The first run of a range's bytes that the set lacks. It is empty, at the range's end, if there is none. */
svmx__range svmx__ranges_gap(const svmx__tree *set, svmx__range range);

/* A range, stretched to touch the nearest of the set's. */
svmx__range svmx__ranges_bridge(const svmx__tree *set, svmx__range range);

/* These two take over `spare`, which comes from malloc(), so that they cannot fail. */
void svmx__ranges_add(svmx__tree *set, svmx__range range, svmx__node *spare);
void svmx__ranges_remove(svmx__tree *set, svmx__range range, svmx__node *spare);

void svmx__ranges_clear(svmx__tree *set);

#endif
