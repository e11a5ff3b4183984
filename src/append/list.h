/*
 * While a list is open, each device appends to a hidden list of its own, and open ranges on the user's list
 * and count make any other access join them first.
 */
#ifndef SVMX_APPEND_LIST_H
#define SVMX_APPEND_LIST_H

#include "launch/launch.h"
#include "os/thread.h"

enum { SVMX__SPARE_LISTS = 4 };

/* A device's counter, and what the tally makes of it. place.cl reads this. */
typedef struct svmx__ledger {
    uint32_t count;
    uint32_t first, kept; /* where its records go in the list, and how many fit */
} svmx__ledger;

typedef struct svmx__list {
    svmx__link link; /* among the open lists, or the spare ones */
    char *records;
    size_t size, record_size;
    uint32_t *count;
    svmx__open_range open_ranges[2];
    struct svmx__part {
        void *records, *ledger; /* hidden buffers, or NULL */
        bool used;              /* since the list was opened */
    } parts[];
} svmx__list;

typedef struct svmx__appends {
    /*
     * Guards the lists, through a whole launch or join. Take it before the context's lock. It is recursive,
     * since a launch that appends to one list may read another.
     */
    svmx__mutex lock;
    svmx__link open;
    svmx__link spare; /* joined lists that keep their hidden buffers, oldest first */
    svmx_program *program;
    svmx_kernel *place[2]; /* for bytes and for words */
} svmx__appends;

/* All of these need the appends' lock, and are called without the context's. */

/* The open list of an operand. Opening one joins those in its way. */
svmx_status svmx__list_open(svmx_context *context, const svmx__operand *operand, svmx__list **found);

/* Gives a device its hidden buffers, and the two operands that stand for the list there. */
svmx_status svmx__list_lend(const svmx__call *call, svmx__list *list, svmx__operand operands[2]);

/* Removes a list's open ranges, and makes it a spare. */
void svmx__list_close(svmx_context *context, svmx__list *list);

/* Frees the spares whose list the user has freed, and the oldest of the rest until `most` are left. */
void svmx__lists_trim(svmx_context *context, size_t most);

/* Joins and closes a list. After an error it is either still open, or reports that error. */
svmx_status svmx__list_join(svmx_context *context, svmx__list *list, bool waits);

#endif
