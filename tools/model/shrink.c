#include "run.h"

#include <stdlib.h>

/* A race may not show on every run. */
enum { ATTEMPTS = 3 };

/* The lowest `count` bits that are set in `steps`. */
static uint64_t lowest(uint64_t steps, int count) {
    uint64_t rest = steps;
    while (count-- > 0 && rest)
        rest &= rest - 1;
    return steps ^ rest;
}

void model_shrink(model_rig *rig, const model_program *program, uint64_t *steps, model_outcome *outcome) {
    *steps &= lowest(MODEL_ALL_STEPS, (int)program->count);
    model_outcome *trial = calloc(1, sizeof *trial);
    /* If the failure outlasts its program, every trial would seem to repeat it. */
    bool usable = trial && model_run(rig, program, 0, trial);
    for (int length = __builtin_popcountll(*steps); usable && length > 0;) {
        uint64_t before = *steps;
        for (uint64_t untried = *steps; untried;) {
            uint64_t cut = lowest(untried, length);
            untried ^= cut;
            for (int attempt = 0; attempt < ATTEMPTS; attempt++) {
                if (model_run(rig, program, *steps ^ cut, trial))
                    continue;
                *steps ^= cut;
                trial->tally = outcome->tally;
                *outcome = *trial;
                break;
            }
        }
        /* Removing one step can free an earlier one, so single steps are tried until none goes. */
        if (length > 1 || *steps == before)
            length /= 2;
    }
    free(trial);
}
