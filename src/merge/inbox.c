#include "merge/inbox.h"

#include "memory/command.h"
#include "memory/replica.h"

/* Without wait lists the host must see each download end, and may as well merge so few bytes itself. */
static const size_t quick_on_host = 4 * SVMX__KIB;

/* A device would send its second border only after merging its first, so the host takes longer ones. */
static const size_t border_on_host = 32 * SVMX__KIB;

size_t svmx__inbox_offset(const svmx__merge_order *order, unsigned place) {
    return (size_t)__builtin_popcountll(order->state->epoch.members & (SVMX__AT(place) - 1)) *
           svmx__round_up(svmx__box_bytes(order->box), 16);
}

static size_t size_of(const svmx__merge_order *order) {
    return svmx__inbox_offset(order, SVMX__DATA(SVMX_MAX_DEVICES));
}

static svmx__device *first_of(svmx_context *context, svmx__places places) {
    return &context->devices[SVMX__DEVICE_OF((unsigned)__builtin_ctzll(places))];
}

bool svmx__inboxes_open(svmx_context *context, const svmx__merge_order *order) {
    const svmx__places members = order->state->epoch.members;
    const void *domain = context->scheduler.shares_queues ? NULL : first_of(context, members)->queues->domain;
    const size_t least = __builtin_popcountll(members) < (int)context->count ? border_on_host : quick_on_host;
    bool open = svmx__box_is_run(order->box);
    for (svmx__places left = members; left && open; left &= left - 1) {
        const svmx__device *device = first_of(context, left);
        open = !device->hardware.host_memory &&
               (svmx__box_bytes(order->box) > least || (domain && device->queues->domain == domain));
    }
    for (svmx__places left = members; left && open; left &= left - 1) {
        svmx__device *device = first_of(context, left);
        open = svmx__side_fit(&device->inbox, device, context->workspace, size_of(order));
    }
    return open;
}

/* The commands on a slot go side by side, each on its own bytes, so all count as its users. */
static svmx_status submit(svmx__slot *slot, const svmx__command *command, svmx__deps *deps,
                          svmx__task **task) {
    svmx__hazard_order(&slot->hazard, false, deps);
    SVMX__TRY(svmx__command_submit(command, deps, task));
    svmx__hazard_record(&slot->hazard, false, *task);
    return SVMX_OK;
}

svmx_status svmx__inboxes_send(svmx__buffer *buffer, const svmx__merge_order *order,
                               const svmx__range *needed, svmx__downloads *sent) {
    svmx_context *context = buffer->context;
    svmx__slot **slot = &context->gathered.slots[context->gathered.next++ % SVMX__SMALL_SLOTS];
    SVMX__TRY(svmx__slot_fit(slot, context->pinner, size_of(order)));
    *sent = (svmx__downloads){*slot};
    /* Each download follows the slot's earlier users, and so stands for them. */
    svmx__hazard earlier = (*slot)->hazard;
    svmx_status status = SVMX_OK;
    (*slot)->hazard = (svmx__hazard){0};
    for (unsigned d = 0; d < context->count && status == SVMX_OK; d++) {
        if (svmx__length(needed[d]) == 0)
            continue;
        const svmx__address at =
            svmx__replica_at(order->state->copies[SVMX__DATA(d)].store, order->box.offset + needed[d].begin);
        const svmx__command command = {.verb = SVMX__DOWNLOAD,
                                       .queue = svmx__hop_queue(at.block, false),
                                       .at = at,
                                       .host = (*slot)->memory + svmx__inbox_offset(order, SVMX__DATA(d)) +
                                               needed[d].begin,
                                       .size = svmx__length(needed[d]),
                                       .buffer = buffer,
                                       .reason = "merge"};
        svmx__deps deps = {0};
        svmx__hazard_order(&earlier, true, &deps);
        status = submit(*slot, &command, &deps, &sent->tasks[d]);
    }
    const bool followed = (*slot)->hazard.count > 0;
    svmx__hazard_clear(followed ? &earlier : &(*slot)->hazard);
    if (!followed)
        (*slot)->hazard = earlier;
    return status;
}

svmx_status svmx__inbox_fill(svmx__buffer *buffer, const svmx__merge_order *order,
                             const svmx__downloads *sent, svmx__device *device, svmx__places senders,
                             svmx__range bytes, svmx__deps *deps) {
    const unsigned first = (unsigned)__builtin_ctzll(senders);
    const unsigned last = 63U - (unsigned)__builtin_clzll(senders);
    const size_t begin = svmx__inbox_offset(order, first) + bytes.begin;
    const svmx__command command = {.verb = SVMX__UPLOAD,
                                   .queue = &device->queues[SVMX__COMPUTE],
                                   .at = {device->inbox, begin},
                                   .host = sent->slot->memory + begin,
                                   .size = svmx__inbox_offset(order, last) + bytes.end - begin,
                                   .buffer = buffer,
                                   .reason = "merge"};
    svmx__deps downloads = {0};
    svmx__task *task;
    for (unsigned d = SVMX__DEVICE_OF(first); d <= SVMX__DEVICE_OF(last); d++)
        svmx__deps_need(&downloads, sent->tasks[d]);
    SVMX__TRY(submit(sent->slot, &command, &downloads, &task));
    svmx__deps_need(deps, task);
    return SVMX_OK;
}
