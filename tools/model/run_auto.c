/* The steps that declare nothing. */
#include "runner.h"

#include <stdlib.h>
#include <string.h>

enum { TO, FROM };
enum { OVERWRITE, SCATTER, TURNS, WRITE, SUM };

static unsigned form_of(const model_step *step) {
    model_u32 kind = step->plan.effects[TO].kind;
    return kind == MODEL_ATOMIC ? SUM : kind == MODEL_WRITE ? WRITE : (step->variant >> 16) % 3;
}

const char *run_auto_kernel(const model_step *step) {
    static const char *const names[] = {"auto_overwrite", "auto_scatter", "auto_turns", "auto_write",
                                        "auto_sum"};
    return names[form_of(step)];
}

/* An explanation must change nothing, and refuse only what the launch then does. */
svmx_status run_auto_launch(runner *run, const model_step *step, svmx_kernel *kernel) {
    const model_effect *to = &step->plan.effects[TO];
    const uint32_t count = to->size / 4, share = model_share(to, step->plan.items);
    const uint64_t no_strip = 0;
    svmx_arg args[] = {svmx_auto(run_pointer(run, &step->places[TO]), to->size),
                       form_of(step) == SUM ? svmx_null()
                                            : svmx_auto(run_pointer(run, &step->places[FROM]), to->size),
                       svmx_value(&count, 4),
                       svmx_value(&share, 4),
                       svmx_value(&to->seed, 4),
                       svmx_value(&no_strip, sizeof no_strip)};
    const svmx_grid grid = {.dims = 1, .global = {step->plan.items}, .local = {MODEL_GROUP}};
    unsigned device = step->spread == MODEL_LAUNCH ? run_device(run, step) : SVMX_ALL_DEVICES;
    char *text;
    svmx_status explained = svmx_explain(kernel, device, &grid, args, 6, NULL, &text);
    run_list(run, ", by %s", run_auto_kernel(step));
    if (explained == SVMX_OK && !strstr(text, ", automatic: "))
        run_fail(run, "svmx_explain() names no automatic argument: %s", text);
    free(text);
    svmx_status status = run_kernel(run, step, kernel, args, 6);
    /* It was given no schedule, so its parts may be larger. */
    if (status == SVMX_OK && explained != SVMX_OK && explained != SVMX_ERROR_DEVICE_MEMORY)
        run_fail(run, "svmx_explain() gave %s for a launch that ran", svmx_status_name(explained));
    return status;
}

void run_auto_copy(runner *run, const model_step *step) {
    const model_place *to = &step->places[TO], *from = &step->places[FROM];
    const model_u32 count = step->plan.effects[TO].size / 4, seed = step->plan.effects[TO].seed;
    const unsigned form = form_of(step);
    for (model_u32 i = 0; i < count; i++) {
        size_t target = form == SCATTER || form == TURNS ? model_shuffle(seed, i, count) : i;
        size_t source = form == OVERWRITE ? (i + seed % count) % count : i;
        shadow_copy(run_shadow(run, to), to->offset + 4 * target, run_shadow(run, from),
                    from->offset + 4 * source, form == WRITE ? 2 : 4);
    }
}
