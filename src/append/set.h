/*
 * A set is a count and the lists that a launch names with it. While it is open, each device appends to hidden
 * lists of its own, and open ranges on the user's lists and count make any other access join it first. A
 * launch that names other lists with that count is such an access.
 */
#ifndef SVMX_APPEND_SET_H
#define SVMX_APPEND_SET_H

#include "launch/launch.h"
#include "os/thread.h"

enum { SVMX__SPARE_SETS = 4 };

/* A device's counter, and what the tally makes of it. place.cl reads this. */
typedef struct svmx__ledger {
    uint32_t count;
    uint32_t first; /* the slot of its first record in the user's lists */
} svmx__ledger;

/* A range of the user's, and the hidden buffer that stands for it on each device. */
typedef struct svmx__member {
    char *pointer;
    size_t size, record_size; /* the second is 0 for a count */
    svmx__open_range open_range;
    void *hidden[SVMX_MAX_DEVICES]; /* or NULL. For a count, ledgers */
} svmx__member;

typedef struct svmx__set {
    svmx__link link;             /* among the open sets, or the spare ones */
    bool used[SVMX_MAX_DEVICES]; /* since it was opened */
    bool declared; /* by some launch since then. Under svmx_auto() an overflow is the kernel's business */
    size_t length;
    svmx__member members[]; /* the count, and then the lists in the order of their arguments */
} svmx__set;

/* NOLINTBEGIN(bugprone-macro-parentheses): the first argument is a name that it declares */
#define SVMX__EACH_MEMBER(member, set)                                                                    \
    for (__typeof__(&(set)->members[0]) member = (set)->members; member < (set)->members + (set)->length; \
         member++)
#define SVMX__EACH_LIST(list, set)                                                                        \
    for (__typeof__(&(set)->members[0]) list = (set)->members + 1; list < (set)->members + (set)->length; \
         list++)
/* NOLINTEND(bugprone-macro-parentheses) */

typedef struct svmx__appends {
    /*
     * Guards the sets, through a whole launch or join. Take it before the context's lock. It is recursive,
     * since a launch that appends to one list may read another.
     */
    svmx__mutex lock;
    svmx__link open;
    svmx__link spare; /* joined sets that keep their hidden buffers, oldest first */
    svmx_program *program;
    svmx_kernel *place[2]; /* for bytes and for words */
} svmx__appends;

/* Takes the appends' lock. NULL if there are none and it may not `make` them, or has no memory to. */
svmx__appends *svmx__appends_enter(svmx_context *context, bool make);

/* The rest need the appends' lock, and are called without the context's. */

/*
 * Finds or opens the set whose members have the pointers and sizes of those `named`. Opening one joins those
 * in its way.
 */
svmx_status svmx__set_open(svmx_context *context, const svmx__set *named, svmx__set **found);

/* Makes the hidden buffers that a device lacks. */
svmx_status svmx__set_provide(svmx_context *context, svmx__set *set, unsigned device);

/* Removes a set's open ranges, and makes it a spare. */
void svmx__set_close(svmx_context *context, svmx__set *set);

/* Frees the spares of which the user has freed a list, and the oldest of the rest until `most` are left. */
void svmx__sets_trim(svmx_context *context, size_t most);

/* Joins and closes a set. After an error it is either still open, or its lists report that error. */
svmx_status svmx__set_join(svmx_context *context, svmx__set *set, bool waits);

#endif
