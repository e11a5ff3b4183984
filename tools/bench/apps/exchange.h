/* The hand-written exchanges. Each has a half that sends and a half that receives, and a thread that drives
 * several parts calls the first for all of them before the second for any. With one part, none travels.
 *
 * Whatever the tactics, this is right on separate cards: no queue touches a buffer while another writes it,
 * and no event or buffer leaves its context. */
#ifndef BENCH_EXCHANGE_H
#define BENCH_EXCHANGE_H

#include "hand.h"

/* The rows of an array that a part sends across each of its borders. Those `outside` are its ghost rows; if
 * there are any, the receiver adds the message to what it has. */
typedef struct halo {
    unsigned array, inside, outside;
} halo;

/* Runs a kernel on the part's rows, and sends the halo. `done` is for the event of the last rows, or NULL. */
void halo_send(part *p, unsigned kernel, halo rows, cl_event *done);
void halo_receive(part *p, halo rows);

/* The buffer that a kernel adds to, for a sum over all parts that ends up in a scalar; and the place for that
 * kernel's event. */
cl_mem sum_begin(part *p, unsigned scalar);
cl_event *sum_event(part *p);
void sum_send(part *p);
void sum_receive(part *p, unsigned scalar);

/* What those are made of. */

/* Puts bytes of a buffer in the next message, from its byte `at`. */
void message_add(part *p, cl_command_queue queue, unsigned channel, passage by, cl_mem from, size_t offset,
                 size_t size, size_t at);
void message_post(part *p, unsigned channel);

/* Waits on the host for a part's message, which was added BY_HOST. Gives zeros if the point has failed. */
const void *message_peek(part *p, unsigned sender, unsigned channel);

/* Queues a copy of bytes of a part's message. */
void message_fetch(part *p, cl_command_queue queue, unsigned sender, unsigned channel, size_t at, size_t size,
                   cl_mem to, size_t offset, cl_event *done);

#endif
