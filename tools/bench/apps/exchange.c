#include "exchange.h"

#include <sched.h>
#include <string.h>

static unsigned next_slot(const part *p, unsigned channel) {
    return p->outboxes[channel].posted % 2;
}

static unsigned last_slot(const part *p, unsigned channel) {
    return 1 - next_slot(p, channel);
}

void message_add(part *p, cl_command_queue queue, unsigned channel, passage by, cl_mem from, size_t offset,
                 size_t size, size_t at) {
    outbox *box = &p->outboxes[channel];
    const unsigned slot = next_slot(p, channel);
    if (by == BY_BUFFERS) {
        ENQUEUE(p, &box->sent[slot], clEnqueueCopyBuffer, queue, from, box->buffer[slot], offset, at, size);
    } else {
        ENQUEUE(p, &box->sent[slot], clEnqueueReadBuffer, queue, from, CL_FALSE, offset, size,
                box->pinned[slot] + at);
        p->bytes += size;
    }
}

void message_post(part *p, unsigned channel) {
    p->outboxes[channel].posted++;
}

/* Makes the host, or else the part's next command, wait for the message that matches its own latest. */
static const outbox *await(part *p, unsigned sender, unsigned channel, passage by) {
    const outbox *box = &p->team->parts[sender].outboxes[channel];
    while (box->posted < p->outboxes[channel].posted && going())
        sched_yield();
    const cl_event *sent = &box->sent[last_slot(p, channel)];
    if (by == BY_HOST)
        (void)CL(clWaitForEvents, 1, sent);
    else if (sender != p->index && going())
        p->waits[p->wait_count++] = *sent;
    return box;
}

const void *message_peek(part *p, unsigned sender, unsigned channel) {
    static const cl_long zero;
    const outbox *box = await(p, sender, channel, BY_HOST);
    return going() ? (const void *)box->pinned[last_slot(p, channel)] : &zero;
}

void message_fetch(part *p, cl_command_queue queue, unsigned sender, unsigned channel, size_t at, size_t size,
                   cl_mem to, size_t offset, cl_event *done) {
    const outbox *box = await(p, sender, channel, p->team->how.by);
    const unsigned slot = last_slot(p, channel);
    if (p->team->how.by == BY_BUFFERS)
        ENQUEUE(p, done, clEnqueueCopyBuffer, queue, box->buffer[slot], to, at, offset, size);
    else
        ENQUEUE(p, done, clEnqueueWriteBuffer, queue, to, CL_FALSE, offset, size, box->pinned[slot] + at);
    p->bytes += size;
}

/* Halos */

static bool has_neighbour(const part *p, unsigned side) {
    return side == TO_ABOVE ? p->index > 0 : p->index + 1 < p->team->count;
}

/* Where the rows start that go across a border. With the halo's two depths swapped, those that come. */
static size_t halo_offset(const part *p, unsigned side, unsigned array, unsigned inside, unsigned outside) {
    const uint32_t row = side == TO_ABOVE ? p->first - outside : p->end - inside;
    return (row - p->top) * problem_row(&p->team->task, array);
}

/* Another queue may not use an array that a kernel writes, so it reads the message from the outbox. */
static void send_aside(part *p, unsigned side, size_t size) {
    outbox *box = &p->outboxes[side];
    const unsigned slot = next_slot(p, side);
    if (!going())
        return;
    cl_event copied = box->sent[slot];
    box->sent[slot] = NULL;
    p->waits[p->wait_count++] = copied;
    message_add(p, p->device->down, side, p->team->how.by, box->buffer[slot], 0, size, 0);
    (void)CL(clFlush, p->device->down);
    clReleaseEvent(copied);
}

void halo_send(part *p, unsigned kernel, halo rows, cl_event *done) {
    const tactics how = p->team->how;
    const unsigned depth = rows.inside + rows.outside;
    const size_t size = depth * problem_row(&p->team->task, rows.array);
    const uint32_t first = p->first + (how.order != IN_TURN && has_neighbour(p, TO_ABOVE) ? depth : 0);
    const uint32_t end = p->end - (how.order != IN_TURN && has_neighbour(p, TO_BELOW) ? depth : 0);
    if (first > p->first)
        part_launch(p, kernel, p->first, first, NULL);
    if (end < p->end)
        part_launch(p, kernel, end, p->end, NULL);
    if (how.order == IN_TURN)
        part_launch(p, kernel, first, end, done);
    if (p->team->count == 1)
        return;
    for (unsigned side = TO_ABOVE; side <= TO_BELOW; side++)
        if (has_neighbour(p, side))
            message_add(p, p->device->run, side, how.order == ASIDE ? BY_BUFFERS : how.by,
                        p->arrays[rows.array], halo_offset(p, side, rows.array, rows.inside, rows.outside),
                        size, 0);
    if (how.order != IN_TURN)
        part_launch(p, kernel, first, end, done);
    (void)CL(clFlush, p->device->run);
    for (unsigned side = TO_ABOVE; side <= TO_BELOW; side++) {
        if (how.order == ASIDE && has_neighbour(p, side))
            send_aside(p, side, size);
        message_post(p, side);
    }
}

void halo_receive(part *p, halo rows) {
    const tactics how = p->team->how;
    const size_t size = (rows.inside + rows.outside) * problem_row(&p->team->task, rows.array);
    const bool aside = how.order == ASIDE;
    cl_mem array = p->arrays[rows.array],
           held[2] = {NULL, NULL}; /* Messages that are not yet in the array. */
    cl_ulong from[2] = {0}, to[2] = {0};
    for (unsigned side = TO_ABOVE; side <= TO_BELOW; side++) {
        if (!has_neighbour(p, side))
            continue;
        const unsigned sender = side == TO_ABOVE ? p->index - 1 : p->index + 1, channel = TO_BELOW - side;
        to[side] = halo_offset(p, side, rows.array, rows.outside, rows.inside);
        if (rows.outside && how.by == BY_BUFFERS) {
            held[side] = await(p, sender, channel, how.by)->buffer[last_slot(p, channel)];
            p->bytes += size;
        } else if (rows.outside || aside) {
            held[side] = p->inbox;
            from[side] = side * size;
            message_fetch(p, aside ? p->device->down : p->device->run, sender, channel, 0, size, p->inbox,
                          from[side], aside ? &p->received : NULL);
        } else {
            message_fetch(p, p->device->run, sender, channel, 0, size, array, to[side], NULL);
        }
    }
    if (aside && CL(clFlush, p->device->down))
        p->waits[p->wait_count++] = p->received;
    if (rows.outside && (held[0] || held[1]))
        part_exchange_kernel(
            p, ADD_ROWS, size / sizeof(cl_int),
            ARGS(ARG(array), ARG(held[0]), ARG(from[0]), ARG(to[0]), ARG(held[1]), ARG(from[1]), ARG(to[1])));
    for (unsigned side = TO_ABOVE; side <= TO_BELOW && !rows.outside; side++)
        if (held[side])
            ENQUEUE(p, NULL, clEnqueueCopyBuffer, p->device->run, held[side], array, from[side], to[side],
                    size);
}

/* Sums */

cl_mem sum_begin(part *p, unsigned scalar) {
    if (p->team->count > 1)
        return p->outboxes[TO_SUM].buffer[next_slot(p, TO_SUM)];
    part_zero(p, p->scalars[scalar], SCALAR_BYTES);
    return p->scalars[scalar];
}

cl_event *sum_event(part *p) {
    return p->team->how.by == BY_BUFFERS ? &p->outboxes[TO_SUM].sent[next_slot(p, TO_SUM)] : NULL;
}

void sum_send(part *p) {
    if (p->team->count == 1)
        return;
    if (p->team->how.by != BY_BUFFERS)
        message_add(p, p->device->run, TO_SUM, p->team->how.by, sum_begin(p, 0), 0, SCALAR_BYTES, 0);
    (void)CL(clFlush, p->device->run);
    message_post(p, TO_SUM);
}

void sum_receive(part *p, unsigned scalar) {
    const team *all = p->team;
    if (all->count == 1)
        return;
    const unsigned slot = last_slot(p, TO_SUM);
    cl_mem terms[MOST_BY_BUFFERS] = {NULL};
    cl_long base = 0;
    cl_uint each = 1;
    for (unsigned d = 0; d < all->count; d++) {
        if (all->how.by == BY_HOST) {
            cl_long term;
            memcpy(&term, message_peek(p, d, TO_SUM), sizeof term);
            base += term;
        } else {
            const outbox *box = await(p, d, TO_SUM, all->how.by);
            if (all->how.by == BY_BUFFERS)
                terms[d] = box->buffer[slot];
        }
    }
    if (all->how.by == BY_EVENTS) {
        each = all->count;
        terms[0] = p->inbox;
        ENQUEUE(p, NULL, clEnqueueWriteBuffer, p->device->run, p->inbox, CL_FALSE, 0, each * SCALAR_BYTES,
                all->parts[0].outboxes[TO_SUM].pinned[slot]);
    }
    p->bytes += SCALAR_BYTES * (all->how.by == BY_BUFFERS ? all->count - 1 : each);
    cl_mem next = sum_begin(p, scalar);
    part_exchange_kernel(p, TOTAL, 1,
                         ARGS(ARG(p->scalars[scalar]), ARG(next), ARG(base), ARG(each), ARG(terms[0]),
                              ARG(terms[1]), ARG(terms[2]), ARG(terms[3]), ARG(terms[4]), ARG(terms[5]),
                              ARG(terms[6]), ARG(terms[7])));
}
