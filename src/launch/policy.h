/* Who gets what, decided from numbers alone. All times are in nanoseconds. */
#ifndef SVMX_LAUNCH_POLICY_H
#define SVMX_LAUNCH_POLICY_H

#include "base/error.h"

/* A device in a launch that is dealt as it runs. It counts in cells, which are equal runs of indices. */
typedef struct svmx__lane {
    size_t left;         /* of its own share, and not yet given to anyone */
    size_t queued, done; /* of any share */
    size_t least;        /* that keep all its cores busy */
    double cost;         /* of a cell; 0 until a piece has ended */
    double waited;       /* for its first piece, so far */
    bool own_only;       /* it may take from no other */
} svmx__lane;

/* The next cells of its own share, from the front; with no `owner` but itself. Or from the back of another's.
 */
typedef struct svmx__piece {
    unsigned owner;
    size_t cells;
} svmx__piece;

/* What a device should queue now, if anything. It takes `move` to send a cell's data to another device. */
svmx__piece svmx__piece_next(const svmx__lane *lanes, unsigned count, unsigned device, double move);

/* What it should take from another, if all that is left must be queued now. */
svmx__piece svmx__piece_last(const svmx__lane *lanes, unsigned count, unsigned device, double move);

/* What a series of split launches has taken. */
typedef struct svmx__tally {
    double launches;
    double alone[SVMX_MAX_DEVICES]; /* the time that each device would take for all their kernels */
    double commands, bytes;         /* of the exchanges that each device after the first adds */
    double foreign;                 /* bytes that other launches make a lone device exchange */
    double held;                    /* bytes on all devices */
    double room[SVMX_MAX_DEVICES];  /* that each may fill */
} svmx__tally;

/* The devices that such launches should leave out, given those that they did; a bit for each. */
uint32_t svmx__devices_choose(const svmx__tally *tally, unsigned count, uint32_t idle);

#endif
