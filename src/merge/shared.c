/*
 * A small merge on the devices, in one kernel for each *group* that shares a cl_context and a memory: a card,
 * its parts, or CPUs. The kernel reads every member's bytes, those of other groups from its inbox, and writes
 * the replicas of its own.
 */
#include "memory/replica.h"
#include "memory/route.h"
#include "merge/inbox.h"
#include "merge/job.h"
#include "merge/small.h"

#include "embedded.h"

enum { MOST_DEVICES = 8, PLACES = 2 * MOST_DEVICES, WORK_GROUP = 256 };

typedef struct group {
    svmx__device *runner;
    svmx__places places;  /* devices' data and twins */
    svmx__range elements; /* that any of them receives */
} group;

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
    for (const svmx__device *device = context->devices + 1;
         device < context->devices + context->count && has_rule(rule); device++)
        if (reaches(device, device - 1, NULL) || (device->queues->domain && device->cl == device[-1].cl))
            return true;
    return false;
}

/* A group's last member runs it: that one's kernel is the last to be enqueued. */
static group take_group(svmx_context *context, const svmx__merge_order *order, svmx__places *left) {
    const svmx__epoch *epoch = &order->state->epoch;
    const unsigned last = 63U - (unsigned)__builtin_clzll(*left & epoch->members);
    group taken = {&context->devices[SVMX__DEVICE_OF(last)]};
    for (svmx__places places = *left; places; places &= places - 1) {
        const unsigned place = (unsigned)__builtin_ctzll(places);
        const svmx__address at = svmx__replica_at(order->state->copies[place].store, order->box.offset);
        if (reaches(taken.runner, at.block->device, at.block) && at.offset % epoch->rule.element == 0)
            taken.places |= SVMX__AT(place);
    }
    taken.places &= SVMX__ALL_DATA | taken.places << 1;
    *left &= ~(taken.places | SVMX__AT(last));
    return taken;
}

bool svmx__shared_takes(svmx_context *context, svmx__merge_order *order) {
    const svmx__segment *state = order->state;
    svmx__places reached = 0;
    unsigned groups = 0;
    bool takes = has_rule(&state->epoch.rule);
    for (svmx__places left = order->receivers | state->epoch.members; (left & state->epoch.members) && takes;
         groups++) {
        const group next = take_group(context, order, &left);
        takes = state->uniform || (next.places & SVMX__AT(SVMX__TWIN(next.runner->index)));
        reached |= next.places;
    }
    if (!takes || (state->epoch.members & ~reached) ||
        __builtin_popcountll(reached & SVMX__ALL_DATA) > MOST_DEVICES ||
        (groups > 1 && !(order->small && svmx__inboxes_open(context, order))) ||
        (!order->small && (order->receivers & ~reached)))
        return false;
    context->shared_merge.wanted = true;
    if (context->shared_merge.kernel)
        order->receivers &= reached;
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

static void add_place(arguments *args, size_t index, svmx__address at) {
    args->blocks[index] = at.block;
    args->offsets[index] = at.offset;
}

static void gather(const svmx__merge_plan *plan, const svmx__merge_order *order, const group *own,
                   arguments *args) {
    const svmx__segment *state = order->state;
    *args = (arguments){.words = {plan->elements, (uint32_t)plan->rule.element, plan->rule.op, plan->type,
                                  .start = MOST_DEVICES}};
    for (svmx__places left = (own->places & SVMX__ALL_DATA) | state->epoch.members; left; left &= left - 1) {
        const unsigned place = (unsigned)__builtin_ctzll(left);
        const bool near = own->places & SVMX__AT(place);
        const svmx__range elements = near ? svmx__merge_received(plan, order, place) : (svmx__range){0};
        const bool member = state->epoch.members & SVMX__AT(place);
        if (!member && svmx__length(elements) == 0)
            continue;
        const size_t d = args->words.devices++;
        assert(d < MOST_DEVICES);
        add_place(args, 2 * d,
                  near ? svmx__replica_at(state->copies[place].store, order->box.offset)
                       : (svmx__address){own->runner->inbox, svmx__inbox_offset(order, place)});
        args->firsts[d] = (uint32_t)elements.begin;
        args->ends[d] = (uint32_t)elements.end;
        args->words.members |= member ? 1U << d : 0;
        if (own->places & SVMX__AT(place + 1)) {
            add_place(args, 2 * d + 1, svmx__replica_at(state->copies[place + 1].store, order->box.offset));
            args->words.twins |= 1U << d;
        }
        if (place == SVMX__DATA(own->runner->index) && !plan->uniform)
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

static svmx__range bytes_of(const svmx__merge_plan *plan, svmx__range elements) {
    return (svmx__range){elements.begin * plan->rule.element, elements.end * plan->rule.element};
}

/* Gives the groups that receive anything, and the bytes that they need from each device outside them. */
static size_t list_groups(const svmx__merge_plan *plan, const svmx__merge_order *order, group *groups,
                          svmx__range *needed) {
    const svmx__places members = order->state->epoch.members;
    size_t count = 0;
    for (svmx__places left = order->receivers | members; left & members;) {
        group next = take_group(plan->buffer->context, order, &left);
        for (svmx__places places = next.places & SVMX__ALL_DATA; places; places &= places - 1)
            next.elements = svmx__hull(next.elements,
                                       svmx__merge_received(plan, order, (unsigned)__builtin_ctzll(places)));
        for (svmx__places others = members & ~next.places; others; others &= others - 1) {
            svmx__range *bytes = &needed[SVMX__DEVICE_OF((unsigned)__builtin_ctzll(others))];
            *bytes = svmx__hull(*bytes, bytes_of(plan, next.elements));
        }
        if (svmx__length(next.elements) > 0)
            groups[count++] = next;
    }
    return count;
}

static svmx_status make_kernel(const svmx__merge_plan *plan, svmx__device *runner, const arguments *args,
                               svmx__deps *deps, svmx__task **task) {
    svmx_kernel *kernel = runner->context->shared_merge.kernel;
    const svmx__shape shape = svmx__shape_of(plan);
    svmx__binding bindings[] = {[PLACES] = VALUE(args->offsets),
                                VALUE(args->firsts),
                                VALUE(args->ends),
                                VALUE(shape),
                                VALUE(plan->pattern),
                                VALUE(args->words)};
    for (size_t p = 0; p < PLACES; p++)
        bindings[p] = (svmx__binding){SVMX__BIND_BLOCK, .at = {args->blocks[p]}};

    const size_t local = svmx__min(WORK_GROUP, svmx__min(kernel->entries[runner->index].info.max_group_size,
                                                         runner->hardware.max_items[0]));
    const svmx_grid grid = {.dims = 1, .global = {svmx__round_up(plan->elements, local)}, .local = {local}};
    touch(args, deps, NULL);
    return svmx__kernel_task(kernel, &runner->queues[SVMX__COMPUTE], &grid, bindings, SVMX__COUNT(bindings),
                             (svmx__reach){0}, deps, task);
}

/* A kernel overwrites its members' own changes, so none is submitted until all have been made. */
svmx_status svmx__shared_merge(svmx__buffer *buffer, const svmx__merge_order *order, svmx__deps *deps,
                               svmx__task **tasks) {
    const svmx__merge_plan plan = svmx__merge_outline(buffer, order);
    const svmx__places members = order->state->epoch.members;
    group groups[MOST_DEVICES];
    arguments args[MOST_DEVICES];
    svmx__task *kernels[MOST_DEVICES];
    svmx__range needed[SVMX_MAX_DEVICES] = {0};
    svmx__downloads sent;
    const size_t count = list_groups(&plan, order, groups, needed);
    assert(count > 0);
    const bool apart = members & ~groups[0].places;
    svmx_status status = apart ? svmx__inboxes_send(buffer, order, needed, &sent) : SVMX_OK;
    size_t made = 0;
    for (; made < count && status == SVMX_OK; made += status == SVMX_OK) {
        const group *own = &groups[made];
        svmx__deps after = {0};
        gather(&plan, order, own, &args[made]);
        if (apart)
            status = svmx__inbox_fill(buffer, order, &sent, own->runner, members & ~own->places,
                                      bytes_of(&plan, own->elements), &after);
        svmx__deps_add(&after, deps);
        status =
            status == SVMX_OK ? make_kernel(&plan, own->runner, &args[made], &after, &kernels[made]) : status;
        svmx__deps_clear(&after);
    }
    svmx__deps_clear(deps);
    while (status != SVMX_OK && made > 0)
        svmx__task_discard(kernels[--made]);
    for (size_t g = 0; g < made; g++) {
        kernels[g]->label = (svmx__label){g == 0 ? SVMX__WORK_MERGE : SVMX__WORK_APPLY, order->reason, buffer,
                                          count_traffic(&args[g], groups[g].runner)};
        svmx__task_submit(kernels[g], NULL);
        touch(&args[g], NULL, kernels[g]);
        for (svmx__places places = groups[g].places & SVMX__ALL_DATA; places; places &= places - 1)
            tasks[__builtin_ctzll(places)] = kernels[g];
    }
    return status;
}
