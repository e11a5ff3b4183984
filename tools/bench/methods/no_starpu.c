/* Takes the place of starpu.c in a build without StarPU. */
#include "outcome.h"
#include "trial.h"

static void refuse(trial *self) {
    (void)self;
    skip("svmx-bench was built without StarPU");
}

void starpu_method_stop(void) {
}

const method method_starpu = {.name = "starpu", .state_size = 1, .open = refuse, .close = refuse};
