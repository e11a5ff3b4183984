/* Applies a kernel's facts to a call, and remembers the answers, since launches repeat. */
#ifndef SVMX_LAUNCH_EVALUATE_H
#define SVMX_LAUNCH_EVALUATE_H

#include "launch/launch.h"

/* NULL if nothing is known of the call's kernel, or its operands are no longer the user's. */
static inline const svmx__kernel_facts *svmx__call_facts(const svmx__call *call) {
    return call->expanded ? NULL : call->kernel->entries[call->device].facts;
}

/* The number of the first parameter that an operand fills. */
static inline uint32_t svmx__parameter_index(const svmx__call *call, const svmx__operand *operand) {
    return (uint32_t)(operand->parameter - call->kernel->entries[call->device].parameters);
}

/* Likewise NULL. */
static inline const svmx__parameter_facts *svmx__operand_facts(const svmx__call *call,
                                                               const svmx__operand *operand) {
    const svmx__kernel_facts *facts = svmx__call_facts(call);
    return facts ? &facts->parameters[svmx__parameter_index(call, operand)] : NULL;
}

/* The work-items of a call whose kernel has facts. Free its `values`. */
svmx_status svmx__work_of(const svmx__call *call, svmx__work *work);

/* These take the lock. */

/* Adds the boxes that a call may touch of an operand's range, and tells whether it certainly touches them
 * all. */
svmx_status svmx__operand_boxes(const svmx__call *call, const svmx__operand *operand, svmx__box_list *list,
                                bool *exact);

/* Runs `check`, unless it has passed for these work-items, values and footprints. */
svmx_status svmx__check_once(const svmx__call *call, svmx_status (*check)(const svmx__call *call));

#endif
