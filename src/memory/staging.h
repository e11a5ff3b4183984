/* Pinned host memory, through which data reaches a card at the speed of the bus. */
#ifndef SVMX_MEMORY_STAGING_H
#define SVMX_MEMORY_STAGING_H

#include "memory/storage.h"

typedef struct svmx__slot {
    svmx__device *device;
    char *memory;
    size_t size;
    cl_mem pin;  /* NULL if the budget or the driver allowed none; it then works, but slowly */
    bool mapped; /* `memory` is the driver's */
    svmx__hazard hazard;
    svmx__link link;
} svmx__slot;

/* Makes `*slot` one of at least that size. It may be NULL, before and after a failure. */
svmx_status svmx__slot_fit(svmx__slot **slot, svmx__device *device, size_t size);

/* Frees `*slot`, if there is one, once it is idle. */
void svmx__slot_retire(svmx__slot **slot);

enum { SVMX__RING_SLOTS = 16 };

/* Slots are taken when a transfer starts, not when it is planned, so none waits for an unrelated kernel. */
typedef struct svmx__ring {
    svmx__slot *slots[SVMX__RING_SLOTS];
    unsigned next;
} svmx__ring;

/* An idle slot if there is one among the first `depth`, else the oldest. Order tasks by its hazard. */
svmx_status svmx__ring_take(svmx__ring *ring, unsigned depth, svmx__device *device, size_t size,
                            svmx__slot **slot);

void svmx__ring_clear(svmx__ring *ring);

/* Frees the slots that were outgrown, once they are idle. */
void svmx__slots_reap(svmx_context *context);

/* Pins memory where it lies, or returns NULL. Needs no lock, and a driver with `pins_host_pointer`. */
cl_mem svmx__pin(const svmx__device *device, void *memory, size_t size);

#endif
