/* The steps that read by index: svmx_indexed() and svmx_gather(). */
#include "runner.h"

#include <stdlib.h>
#include <string.h>

enum { TABLE, INDICES, TO };

static size_t offset_of(const model_step *step, unsigned r, model_u32 element) {
    const model_effect *effect = &step->plan.effects[r];
    return step->places[r].offset + model_offset(effect, element * effect->width);
}

/* Takes the indices from the model, and adds what they make of the call. False if it does not know them. */
static bool read_indices(runner *run, const model_step *step, model_u32 *indices, model_u32 count,
                         refusals *expected) {
    const model_effect *table = &step->plan.effects[TABLE];
    const shadow *list = run_shadow(run, &step->places[INDICES]);
    size_t width = step->plan.effects[INDICES].width;
    for (model_u32 i = 0; i < count; i++) {
        uint64_t index = 0;
        if (!shadow_is_settled(list, offset_of(step, INDICES, i), width))
            return false;
        memcpy(&index, shadow_bytes(list) + offset_of(step, INDICES, i), width);
        if (index >= table->size / table->width) {
            expected->due |= MODEL_BIT(SVMX_ERROR_INVALID);
            continue;
        }
        indices[i] = (model_u32)index;
        model_place row = {step->places[TABLE].buffer, offset_of(step, TABLE, indices[i])};
        expected->due |= run_clashes(run, &row, table->width, false).due;
    }
    return true;
}

static svmx_status look_up(runner *run, const model_step *step, model_u32 count) {
    const model_effect *effects = step->plan.effects;
    svmx_type type = (svmx_type)effects[INDICES].type;
    if (step->call == MODEL_GATHER)
        return svmx_gather(run->context, run_device(run, step), run_pointer(run, &step->places[TO]),
                           run_pointer(run, &step->places[TABLE]), effects[TABLE].size, effects[TABLE].width,
                           run_pointer(run, &step->places[INDICES]), type, count);
    const uint64_t no_strip = 0;
    svmx_arg args[] = {svmx_indexed(run_argument(run, step, TABLE), effects[TABLE].width, INDICES, type),
                       run_argument(run, step, INDICES), run_argument(run, step, TO),
                       svmx_value(&step->plan, sizeof step->plan), svmx_value(&no_strip, sizeof no_strip)};
    svmx_kernel *kernel;
    svmx_status status = model_rig_kernel(run->rig, "lookup", &kernel);
    return status == SVMX_OK ? run_kernel(run, step, kernel, args, 5) : status;
}

static void apply(runner *run, const model_step *step, const model_u32 *indices, model_u32 count) {
    const model_effect *effects = step->plan.effects;
    shadow *table = run_shadow(run, &step->places[TABLE]), *to = run_shadow(run, &step->places[TO]);
    for (model_u32 i = 0; i < count; i++) {
        size_t from = offset_of(step, TABLE, indices[i]), width = effects[TABLE].width;
        shadow_access(run_shadow(run, &step->places[INDICES]), offset_of(step, INDICES, i),
                      effects[INDICES].width, &effects[INDICES]);
        shadow_access(table, from, width, &effects[TABLE]);
        shadow_access(to, offset_of(step, TO, i), width, &effects[TO]);
        shadow_copy(to, offset_of(step, TO, i), table, from, width);
    }
}

static bool look_up_with(runner *run, const model_step *step, model_u32 *indices, model_u32 count) {
    refusals expected = run_refusals(run, step);
    if (!read_indices(run, step, indices, count, &expected)) {
        run_list(run, " (left out)");
        return false;
    }
    svmx_status status = look_up(run, step, count);
    bool reports = run_reports_late(step, status),
         done = run_accept(run, reports ? SVMX_OK : status, expected);
    /* The rules leave open whether the elements that no index names are read, and what a refusal has read. */
    for (unsigned r = TABLE; r <= (done ? TABLE : INDICES); r++)
        shadow_blur(run_shadow(run, &step->places[r]), step->places[r].offset, model_extent(step, r));
    if (done && !expected.due)
        apply(run, step, indices, count);
    return done && (!reports || run_ok(run, run_despite_report(run, status)));
}

bool run_lookup(runner *run, const model_step *step) {
    model_u32 count = step->plan.effects[INDICES].size / step->plan.effects[INDICES].width;
    model_u32 *indices = calloc(count, sizeof *indices);
    bool done =
        indices ? look_up_with(run, step, indices, count) : run_fail(run, "the model is out of memory");
    free(indices);
    return done;
}
