#include "launch/plan.h"

#include "launch/args.h"

#include <stdlib.h>

static bool decides(const svmx_kernel *kernel, size_t parameter) {
    bool any = false;
    for (const svmx__entry *entry = kernel->entries;
         entry < kernel->entries + kernel->program->context->count; entry++)
        any |= entry->facts && parameter < entry->facts->parameter_count &&
               entry->facts->parameters[parameter].decides;
    return any;
}

/* These kinds fill one parameter each. A mapper, or a merge of the user's, can change behind the same bytes.
 */
static bool put_argument(svmx__key *key, const svmx_kernel *kernel, size_t index, const svmx_arg *given) {
    svmx__arg arg;
    if (!svmx__arg_open(given, &arg) || arg.mapped || arg.misuse || arg.elements == SVMX__OWN_MERGE)
        return false;
    if (arg.kind != SVMX__KIND_value) {
        svmx__key_put_bytes(key, &arg, sizeof arg);
        return arg.kind == SVMX__KIND_range || arg.kind == SVMX__KIND_automatic ||
               arg.kind == SVMX__KIND_local || arg.kind == SVMX__KIND_null || arg.kind == SVMX__KIND_scratch;
    }
    svmx__key_put(key, arg.size);
    svmx__key_put_bytes(key, arg.pointer, arg.pointer && decides(kernel, index) ? arg.size : 0);
    return arg.pointer != NULL;
}

/* Returns false if no other launch can use this one's plan. */
static bool make_key(svmx__key *key, const svmx_kernel *kernel, const svmx_grid *grid, const svmx_arg *args,
                     size_t count, const svmx_schedule *given) {
    const svmx_context *context = kernel->program->context;
    svmx_schedule schedule = {0};
    key->count = 0;
    if (svmx__schedule_take(&schedule, given) != SVMX_OK || schedule.progress || schedule.chunk)
        return false;
    svmx__key_put(key, context->edits);
    svmx__key_put(key,
                  count << 8 | (size_t)schedule.dimension << 2 | !schedule.weights << 1 | !schedule.borders);
    svmx__key_put_bytes(key, schedule.weights, schedule.weights ? context->count * sizeof(double) : 0);
    svmx__key_put_bytes(key, schedule.borders, schedule.borders ? (context->count + 1) * sizeof(size_t) : 0);
    svmx__key_put_grid(key, grid);
    for (size_t i = 0; i < count; i++)
        if (!put_argument(key, kernel, i, &args[i]))
            return false;
    return svmx__key_fits(key);
}

void svmx__plan_free(svmx__plan *plan) {
    if (plan)
        svmx__partition_close(&plan->partition);
    free(plan);
}

/* A plan that is in use is in no kernel's table, so one thread has it. */
static svmx__plan *find(svmx_kernel *kernel, const svmx__key *key) {
    svmx__split *memory = kernel->split;
    svmx__plan *found = NULL;
    svmx__mutex_lock(&memory->lock);
    for (size_t i = 0; i < SVMX__COUNT(memory->plans) && !found; i++) {
        svmx__plan *plan = memory->plans[i];
        if (plan && plan->words == key->count && memcmp(plan->key, key->words, 8 * key->count) == 0) {
            found = plan;
            memory->plans[i] = NULL;
        }
    }
    svmx__mutex_unlock(&memory->lock);
    return found;
}

static bool is_outdated(const svmx__plan *plan) {
    double fractions[SVMX_MAX_DEVICES];
    if (!plan->measures || !plan->fixed)
        return false;
    svmx__balance_peek(&plan->partition, fractions);
    return memcmp(fractions, plan->basis, plan->partition.context->count * sizeof *fractions) != 0;
}

svmx_status svmx__plan_take(svmx_kernel *kernel, const svmx_grid *grid, const svmx_arg *args, size_t count,
                            const svmx_schedule *schedule, svmx__plan **plan) {
    svmx__key key;
    const size_t words = make_key(&key, kernel, grid, args, count, schedule) ? key.count : 0;
    *plan = words ? find(kernel, &key) : NULL;
    if (*plan && !is_outdated(*plan)) {
        svmx__partition_renew(&(*plan)->partition, args);
        (*plan)->repeats = true;
        return SVMX_OK;
    }
    svmx__plan_free(*plan);
    svmx__plan *made = *plan = calloc(1, sizeof *made + 8 * words);
    if (!made)
        return SVMX__NO_MEMORY();
    made->words = words;
    memcpy(made->key, key.words, 8 * words);
    svmx_schedule *own = &made->partition.schedule;
    SVMX__TRY(svmx__partition_open(&made->partition, kernel, grid, args, count, schedule, false));
    if (own->borders)
        own->borders =
            memcpy(made->borders, own->borders, (made->partition.context->count + 1) * sizeof(size_t));
    return SVMX_OK;
}

/* An automatic argument that has become an append list joins that list when it is parsed. A coarse one may
 * not need to be next time. */
static bool can_repeat(const svmx__plan *plan) {
    const svmx__partition *partition = &plan->partition;
    bool can = plan->words && plan->ready;
    for (size_t i = 0; can && i < partition->context->count * partition->count; i++)
        can = !partition->operands[i].kind ||
              !(partition->operands[i].kind->indirect || partition->operands[i].coarse);
    return can;
}

void svmx__plan_give_back(svmx__plan *plan, bool good) {
    if (good && can_repeat(plan)) {
        svmx__split *memory = plan->partition.kernel->split;
        size_t at = 0;
        svmx__mutex_lock(&memory->lock);
        while (at + 1 < SVMX__COUNT(memory->plans) && memory->plans[at])
            at++;
        svmx__plan *oldest = memory->plans[at];
        memmove(memory->plans + 1, memory->plans, at * sizeof(svmx__plan *));
        memory->plans[0] = plan;
        svmx__mutex_unlock(&memory->lock);
        plan = oldest;
    }
    svmx__plan_free(plan);
}
