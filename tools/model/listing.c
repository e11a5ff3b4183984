/* Writes a run down as calls, short enough for a bug report. */
#include "runner.h"

void run_list_buffer(runner *run, unsigned b) {
    static const char *const calls[] = {"alloc", "register", "open"};
    const model_buffer *buffer = &run->program->buffers[b];
    run_list(run, "\n    %c = %s(%zu%s%s%s)", 'a' + b, calls[buffer->origin], buffer->skip + buffer->size,
             buffer->flags & SVMX_ALLOC_POINTERS ? ", POINTERS" : "",
             buffer->flags & SVMX_ALLOC_REPLICAS ? ", REPLICAS" : "",
             buffer->flags & SVMX_READ_ONLY ? ", READ_ONLY" : "");
    if (buffer->skip)
        run_list(run, " + %zu", buffer->skip);
    if (buffer->written)
        run_list(run, ", its last %zu bytes written with no map", buffer->written);
    if (buffer->skew)
        run_list(run, ", at %zu past a page", buffer->skew);
}

static void list_pattern(runner *run, const model_effect *effect) {
    if (effect->gap > 1)
        run_list(run, " 1 in %u", effect->gap);
    if (effect->flags & MODEL_SCATTER)
        run_list(run, " scattered");
    if (effect->patch)
        run_list(run, " in runs of %u", 1U << effect->patch);
    if (effect->comb)
        run_list(run, " at %u mod %u", effect->tooth, effect->comb);
    if (effect->flags & MODEL_EXTREME)
        run_list(run, " near the largest value");
    if (effect->inputs)
        run_list(run, " from its own elements");
    if (effect->flags & MODEL_UNORDERED)
        run_list(run, " unordered");
    if (effect->bound)
        run_list(run, " with indices below %u", effect->bound);
    const model_layout *layout = &effect->layout;
    if (layout->run)
        run_list(run, " in a region from %u, with %u bytes for each item by %u", layout->lead, layout->run,
                 layout->item_pitch);
    else if (effect->flags & MODEL_SLICED)
        run_list(run, " sliced");
    if (layout->rows > 1)
        run_list(run, " in %u rows by %u", layout->rows, layout->pitch);
    if (layout->planes > 1)
        run_list(run, " in %u planes by %u", layout->planes, layout->plane_pitch);
    if (effect->before || effect->after)
        run_list(run, " with halo %u, %u%s", effect->before, effect->after,
                 effect->flags & MODEL_WRAPS ? " that wraps" : "");
}

static void list_range(runner *run, const model_place *place, const model_effect *effect) {
    static const char *const kinds[] = {"",       "read",        "write",      "overwrite",
                                        "update", "update_wide", "update_with"};
    run_list(run, "%s(", kinds[effect->kind]);
    if (place->buffer == MODEL_HOST_MEMORY)
        run_list(run, "host");
    else
        run_list(run, "%c", 'a' + place->buffer);
    run_list(run, " + %zu, %u", place->offset, effect->size);
    if (effect->kind == MODEL_ATOMIC)
        run_list(run, ", %s, %s", model_op_name(effect->op), model_type_name(effect->type));
    if (effect->kind == MODEL_WIDE)
        run_list(run, ", %s, %u", model_op_name(effect->op), effect->width);
    if (effect->kind < MODEL_ATOMIC && effect->width > 1)
        run_list(run, ", in elements of %u", effect->width);
    run_list(run, ")");
    if (place->pitch && place->pitch != effect->size)
        run_list(run, " by %zu", place->pitch);
    list_pattern(run, effect);
    if (place->spare)
        run_list(run, " and %zu more bytes in no slice", place->spare);
}

void run_list_step(runner *run, const model_step *step) {
    static const char *const names[MODEL_CALLS] = {"launch",
                                                   "launch split",
                                                   "stream",
                                                   "launch tracked",
                                                   "launch sharded",
                                                   "launch large",
                                                   "launch image",
                                                   "launch through a pointer",
                                                   "launch with svmx_auto",
                                                   "launch indexed",
                                                   "gather",
                                                   "append",
                                                   "read back",
                                                   "map",
                                                   "unmap",
                                                   "sync",
                                                   "free",
                                                   "fill",
                                                   "copy",
                                                   "prefetch",
                                                   "evict",
                                                   "wait",
                                                   "flush",
                                                   "lease"};
    run_list(run, "\n%2td: %s", step - run->program->steps, names[step->call]);
    unsigned device = run_device(run, step);
    bool hint = step->call == MODEL_PREFETCH || step->call == MODEL_EVICT;
    if (step->spread != MODEL_LAUNCH)
        run_list(run, step->spread == MODEL_SPLIT ? ", split," : ", as a stream,");
    if (model_spread(step) != MODEL_LAUNCH)
        run_list(run, " of %u items%s", step->plan.items, run_goes_across(step) ? " in 2 rows" : "");
    else if (device >= SVMX_HOST)
        run_list(run, device == SVMX_HOST ? " on the host" : " on all devices");
    else if (hint || step->call == MODEL_LEASE || (step->call <= MODEL_PEEK && step->call != MODEL_APPEND))
        run_list(run, " on %u", device);
    if (step->rows)
        run_list(run, " of %zu rows", step->rows);
    if (step->call == MODEL_FREE) {
        run_list(run, " %c", 'a' + step->places[0].buffer);
        return;
    }
    for (unsigned r = 0; r < MODEL_RANGES && step->plan.effects[r].kind; r++) {
        run_list(run, r ? ", " : ": ");
        list_range(run, &step->places[r], &step->plan.effects[r]);
    }
    if (step->slides)
        run_list(run, ", and %u more times, each %zu further on", step->slides, step->advance);
    if (step->hold)
        run_list(run, ", left open");
}
