/*
 * A small merge in one kernel, for devices that share a cl_context and a memory: parts of one card, or CPUs.
 * The kernel reads every member's replica and writes every receiver's, so the host has no part in it.
 */
#include "memory/replica.h"
#include "memory/route.h"
#include "merge/job.h"
#include "merge/small.h"

#include "embedded.h"

enum { MOST_DEVICES = 8, PLACES = 2 * MOST_DEVICES, GROUP = 64 };

/* The arguments of shared.cl, for devices in their order. */
typedef struct arguments {
    svmx__block *blocks[PLACES];
    uint64_t offsets[PLACES];
    uint32_t firsts[MOST_DEVICES], ends[MOST_DEVICES];
    struct {
        uint32_t elements, size, op, type, devices, members, twins, start;
    } words;
} arguments;

static bool reaches(const svmx__device *runner, const svmx__device *owner, const svmx__block *block) {
    const svmx__route route = svmx__route_choose((svmx__end){owner, block}, (svmx__end){runner}, 0);
    return route == SVMX__ROUTE_WITHIN || route == SVMX__ROUTE_ONE_CARD ||
           (route == SVMX__ROUTE_PEER && runner->cl == owner->cl && runner->hardware.host_memory &&
            owner->hardware.host_memory);
}

/* A conflict would have to be fetched. */
static bool has_rule(const svmx__rule *rule) {
    return rule->type && rule->op != SVMX_STORE;
}

bool svmx__shared_possible(const svmx_context *context, const svmx__rule *rule) {
    for (unsigned d = 1; d < context->count && has_rule(rule); d++)
        if (reaches(&context->devices[d], &context->devices[d - 1], NULL))
            return true;
    return false;
}

/* The last member's kernel is the last to be enqueued, and nothing of the next launch is in its queue yet. */
static svmx__device *runner_of(svmx_context *context, const svmx__merge_order *order) {
    return &context->devices[SVMX__DEVICE_OF(63U - (unsigned)__builtin_clzll(order->state->epoch.members))];
}

bool svmx__shared_takes(svmx_context *context, svmx__merge_order *order) {
    const svmx__segment *state = order->state;
    const svmx__device *runner = runner_of(context, order);
    svmx__places reached = 0;
    for (svmx__places left = order->receivers; left; left &= left - 1) {
        const unsigned place = (unsigned)__builtin_ctzll(left);
        const svmx__address at = svmx__replica_at(state->copies[place].store, order->box.offset);
        if (reaches(runner, at.block->device, at.block) && at.offset % state->epoch.rule.element == 0)
            reached |= SVMX__AT(place);
    }
    const svmx__places data = reached & SVMX__ALL_DATA;
    if (!has_rule(&state->epoch.rule) || (state->epoch.members & ~data) ||
        __builtin_popcountll(data) > MOST_DEVICES ||
        !(state->uniform || (reached & SVMX__AT(SVMX__TWIN(runner->index)))))
        return false;
    context->shared_merge.wanted = true;
    if (context->shared_merge.kernel)
        order->receivers = data | (reached & data << 1);
    return context->shared_merge.kernel != NULL;
}

/* A program that merges once does not wait for a build. If the build fails, merges stay on the host. */
svmx_status svmx__shared_build(svmx_context *context) {
    if (!context->shared_merge.wanted || context->shared_merge.tried)
        return SVMX_OK;
    context->shared_merge.tried = true;
    const char *const texts[] = {svmx__format_h, svmx__combine_h, svmx__common_cl, svmx__shared_cl};
    svmx_program *program = NULL;
    svmx_kernel *kernel = NULL;
    svmx__unlock(&context->scheduler);
    if (svmx__merge_compile(context, texts, SVMX__COUNT(texts), &program) == SVMX_OK)
        (void)svmx_kernel_create(program, "svmx__shared", &kernel);
    svmx_program_release(program);
    svmx__enter(context);
    context->shared_merge.kernel = kernel;
    return SVMX__AGAIN;
}

/* The elements from the first to the last that a place receives. Of rows, it is all or none. */
static svmx__range received(const svmx__merge_plan *plan, const svmx__merge_order *order, unsigned place) {
    svmx__range bytes = {0};
    SVMX__EACH_IN(segment, &plan->buffer->directory.map, order->box) {
        if (svmx__order_receivers(order, segment) & SVMX__AT(place))
            bytes = svmx__hull(bytes, segment->range);
    }
    if (svmx__length(bytes) == 0 || !svmx__box_is_run(order->box))
        return (svmx__range){0, svmx__length(bytes) ? plan->elements : 0};
    return (svmx__range){(bytes.begin - order->box.offset) / plan->rule.element,
                         (bytes.end - order->box.offset) / plan->rule.element};
}

static void add_place(arguments *args, size_t index, const svmx__merge_order *order, unsigned place) {
    const svmx__address at = svmx__replica_at(order->state->copies[place].store, order->box.offset);
    args->blocks[index] = at.block;
    args->offsets[index] = at.offset;
}

static void gather(const svmx__merge_plan *plan, const svmx__merge_order *order, const svmx__device *runner,
                   arguments *args) {
    *args = (arguments){.words = {plan->elements, (uint32_t)plan->rule.element, plan->rule.op, plan->type,
                                  .start = MOST_DEVICES}};
    for (svmx__places left = order->receivers & SVMX__ALL_DATA; left; left &= left - 1) {
        const unsigned place = (unsigned)__builtin_ctzll(left);
        const svmx__range elements = received(plan, order, place);
        const bool member = order->state->epoch.members & SVMX__AT(place);
        if (!member && svmx__length(elements) == 0)
            continue;
        const size_t d = args->words.devices++;
        assert(d < MOST_DEVICES);
        add_place(args, 2 * d, order, place);
        args->firsts[d] = (uint32_t)elements.begin;
        args->ends[d] = (uint32_t)elements.end;
        args->words.members |= member ? 1U << d : 0;
        if (order->receivers & SVMX__AT(place + 1)) {
            add_place(args, 2 * d + 1, order, place + 1);
            args->words.twins |= 1U << d;
        }
        if (place == SVMX__DATA(runner->index) && !plan->uniform)
            args->words.start = (uint32_t)d;
    }
}

/* Orders the kernel on its blocks if `deps` is given, else records it. */
static void touch(const arguments *args, svmx__deps *deps, svmx__task *task) {
    for (size_t p = 0; p < PLACES; p++)
        svmx__block_touch(args->blocks[p], args->firsts[p / 2] < args->ends[p / 2], deps, task);
}

/* Adds to the devices' statistics what the kernel reads and writes on others than its own, and returns that.
 */
static size_t count_traffic(const arguments *args, svmx__device *runner) {
    size_t total = 0;
    for (size_t d = 0; d < args->words.devices; d++) {
        svmx__device *other = args->blocks[2 * d]->device;
        const size_t read = (size_t)(args->words.members >> d & 1) * args->words.elements * args->words.size;
        const size_t written = (size_t)(args->ends[d] - args->firsts[d]) * args->words.size
                               << (args->words.twins >> d & 1);
        if (other == runner)
            continue;
        other->bytes_out += read;
        runner->bytes_in += read;
        runner->bytes_out += written;
        other->bytes_in += written;
        total += read + written;
    }
    return total;
}

#define VALUE(object) \
    { .kind = SVMX__BIND_VALUE, .value = &(object), .size = sizeof(object) }

svmx_status svmx__shared_merge(svmx__buffer *buffer, const svmx__merge_order *order, svmx__deps *deps,
                               svmx__task **task) {
    svmx_kernel *kernel = buffer->context->shared_merge.kernel;
    svmx__device *runner = runner_of(buffer->context, order);
    const svmx__merge_plan plan = svmx__merge_outline(buffer, order);
    const svmx__shape shape = svmx__shape_of(&plan);
    arguments args;
    gather(&plan, order, runner, &args);
    svmx__binding bindings[] = {[PLACES] = VALUE(args.offsets),
                                VALUE(args.firsts),
                                VALUE(args.ends),
                                VALUE(shape),
                                VALUE(plan.pattern),
                                VALUE(args.words)};
    for (size_t p = 0; p < PLACES; p++)
        bindings[p] = (svmx__binding){SVMX__BIND_BLOCK, .at = {args.blocks[p]}};

    const size_t group = svmx__min(
        GROUP, svmx__min(kernel->entries[runner->index].info.max_group_size, runner->hardware.max_items[0]));
    const svmx_grid grid = {.dims = 1, .global = {svmx__round_up(plan.elements, group)}, .local = {group}};
    touch(&args, deps, NULL);
    SVMX__TRY(svmx__kernel_task(kernel, &runner->queues[SVMX__COMPUTE], &grid, bindings,
                                SVMX__COUNT(bindings), (svmx__reach){0}, deps, task));
    (*task)->label = (svmx__label){SVMX__WORK_MERGE, order->reason, buffer, count_traffic(&args, runner)};
    svmx__task_submit(*task, NULL);
    touch(&args, NULL, *task);
    return SVMX_OK;
}
