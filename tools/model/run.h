/* Runs programs on svmx and on the host model, and compares all that the host gets to see. */
#ifndef MODEL_RUN_H
#define MODEL_RUN_H

#include "rig.h"

typedef struct model_tally {
    uint64_t calls[MODEL_CALLS]; /* That took effect. */
    uint64_t clashes;            /* Calls refused, as they must be, for an open map or read-only buffer. */
    uint64_t too_large;          /* Calls refused as too large for a device. */
    uint64_t conflicts;          /* Reported by svmx. */
    uint64_t overflows;          /* The same. */
    uint64_t bytes_compared;
} model_tally;

/* It holds no pointers and is written as the run goes, so another process can read it after a crash. */
typedef struct model_outcome {
    char cause[1024];    /* Empty if the program passed. */
    char listing[24576]; /* The calls made. */
    model_tally tally;   /* Added to by each run. */
} model_outcome;

/* If set, runs check the library's own invariants with this, after every step and every call that is judged.
 */
extern svmx_status (*model_validate)(svmx_context *context);

/* Runs the steps whose bits are in `steps`, and leaves the context without buffers. True if all was right. */
bool model_run(model_rig *rig, const model_program *program, uint64_t steps, model_outcome *outcome);

/* Given steps that fail and their outcome, replaces both with those of fewer steps that still do. */
void model_shrink(model_rig *rig, const model_program *program, uint64_t *steps, model_outcome *outcome);

#endif
