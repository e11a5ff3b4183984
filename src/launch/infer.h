/* Chooses accesses from what a kernel's source shows: those of svmx_auto(), and how declared updates are
 * ordered. */
#ifndef SVMX_LAUNCH_INFER_H
#define SVMX_LAUNCH_INFER_H

#include "launch/launch.h"

/* Called when every operand of a call has been parsed. Needs the lock. */
svmx_status svmx__infer(const svmx__call *call);

/* Gives an operand that is `inferred` the boxes of the call's grid, which stay in `list`. */
svmx_status svmx__infer_boxes(const svmx__call *call, svmx__operand *operand, svmx__box_list *list);

/* Takes the next safe form for an automatic write, of which two parts have turned out to need the same bytes.
 */
void svmx__infer_shared(const svmx__call *call, svmx__operand *operand);

/* Makes devices take turns on the automatic outputs among some operands, if any of those is an update, which
 * needs more memory. Tells whether it did. */
bool svmx__infer_without_twins(svmx__operand *operands, size_t count);

/* Whether a site would change an element in a way that a rule cannot merge. */
bool svmx__site_breaks(const svmx__site *site, const svmx__rule *rule);

/* Refuses a declaration that some work-item of the call certainly breaks. Called without the lock. */
svmx_status svmx__verify(const svmx__call *call);

#endif
