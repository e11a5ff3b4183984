/* What an svmx_arg holds. */
#ifndef SVMX_LAUNCH_ARGS_H
#define SVMX_LAUNCH_ARGS_H

#include "directory/directory.h"

enum svmx__kind {
    /* These four are ranges, and are equal to their svmx__mode. */
    SVMX__ARG_READ = SVMX__READ,
    SVMX__ARG_WRITE = SVMX__WRITE,
    SVMX__ARG_OVERWRITE = SVMX__OVERWRITE,
    SVMX__ARG_UPDATE = SVMX__UPDATE, /* `op` and `type`; or `element` and `op`; or the merge in `with` */
    SVMX__ARG_APPEND,                /* `element` is the record's size, and `with` the count */
    SVMX__ARG_SHARDED,               /* `op`, `type`; `element` is the updates of a work-item */
    SVMX__ARG_IMAGE,                 /* see svmx__arg_image_format() */
    SVMX__ARG_VALUE,
    SVMX__ARG_LOCAL,
    SVMX__ARG_NULL,
    SVMX__ARG_SCRATCH,
    SVMX__ARG_PER_DEVICE,
    SVMX__ARG_STRIP_START,
    SVMX__ARG_MEM,
    SVMX__ARG_SAMPLER
};

enum svmx__flag {
    SVMX__TRACKED = 1,
    SVMX__WIDE_ELEMENTS = 2,
    SVMX__OWN_MERGE = 4,
    SVMX__LARGE = 8,
    SVMX__SLICED = 16,  /* by `stride`, with a halo of `before` and `after`. No layer sees it */
    SVMX__PART = 32,    /* the kernel gets `pointer`, but touches only bytes [`before`, `after`) from there */
    SVMX__WRITTEN = 64, /* an image whose parameter is known to be `write_only` or `read_write` */
    SVMX__SPREAD = 128  /* an image of a launch that other devices run too */
};

/* These agree with the prelude. */
enum { SVMX__LARGE_PIECES = 16, SVMX__SHARDED_PARAMETERS = 3 };

static inline bool svmx__arg_is_range(const svmx_arg *arg) {
    return arg->kind >= SVMX__ARG_READ && arg->kind <= SVMX__ARG_UPDATE;
}

/* Refuses what is wrong with an argument from a user, whatever kernel or device it is for. */
svmx_status svmx__arg_check(const svmx_arg *arg);

/* Likewise for svmx_acquire(). */
svmx_status svmx__arg_check_lent(const svmx_arg *range);

/* An image as the read or write of its range. Any other argument is itself. */
svmx_arg svmx__arg_range(const svmx_arg *arg);

/* The bytes of buffers that an argument touches, as a plain range; or an empty read. */
svmx_arg svmx__arg_touched(const svmx_arg *arg);

/* The kernel's parameters that an argument fills. */
size_t svmx__arg_parameters(const svmx_arg *arg);

/* The addresses that an argument names, in buffers or not. */
static inline svmx__range svmx__arg_addresses(const svmx_arg *arg) {
    return (svmx__range){(uintptr_t)arg->pointer, (uintptr_t)arg->pointer + arg->size};
}

/* The bytes, from its pointer, that a sliced range has for some indices of the grid, halos included. */
svmx__range svmx__arg_slices(const svmx_arg *sliced, svmx__range indices);

/* A range of which a launch touches only bytes [begin, end), so that only those travel. */
svmx_arg svmx__arg_part(svmx_arg range, size_t begin, size_t end);

/* A number for one split launch or stream, whose updates are an epoch of their own. */
uint64_t svmx__round_new(void);

/* An argument as part of that launch. `reserved` holds the number. */
static inline svmx_arg svmx__arg_in_round(svmx_arg arg, uint64_t round) {
    if (arg.reserved != SVMX__UNORDERED)
        arg.reserved = round;
    return arg;
}

/* The rule of an update, or why it has none. */
svmx_status svmx__arg_rule(const svmx_arg *arg, svmx__rule *rule);

svmx_image_format svmx__arg_image_format(const svmx_arg *arg);

#endif
