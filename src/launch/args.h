/* What a svmx_arg holds. Only the calls that make one, and the parser, look at this. */
#ifndef SVMX_LAUNCH_ARGS_H
#define SVMX_LAUNCH_ARGS_H

#include "launch/kind.h"

struct svmx__arg {
    size_t seal; /* a hash of the rest, so that stray bytes are never taken for an argument */
    uint8_t kind;
    uint8_t mode; /* of a read, write, overwrite or update; else 0 */
    uint8_t op, type;
    uint8_t elements; /* of an update */
    uint8_t misuse;   /* a call that wraps arguments was given one that it does not take */
    bool sliced : 1;  /* it has slices or a region */
    bool mapped : 1;  /* the latter */
    bool unordered : 1;
    bool whole : 1; /* it came from svmx_auto_whole() */
    const void *pointer;
    size_t size;
    union {
        size_t own[6]; /* for a struct of the kind's own, if it has no `mode` */
        struct {
            union {
                svmx__slicing slicing;
                svmx__region region;
            };
            size_t element_size;
            const svmx_merge *merge;
            uint64_t round; /* of svmx_auto_in_round(); else 0 */
        };
    };
};

/* The `own` of append lists and their counts. */
typedef struct svmx__append_arg {
    size_t record_size; /* 0 for a count */
    uint32_t *count;
} svmx__append_arg;

enum { SVMX__TYPED_ELEMENTS, SVMX__WIDE_ELEMENTS, SVMX__OWN_MERGE };
enum { SVMX__CANNOT_SLICE = 1, SVMX__CANNOT_ENLARGE, SVMX__CANNOT_UNORDER, SVMX__CANNOT_INDEX };

svmx_arg svmx__arg_seal(svmx__arg arg);

/* Gives false if no call made it. */
bool svmx__arg_open(const svmx_arg *given, svmx__arg *arg);

/* Likewise, and it also refuses a misuse. */
svmx_status svmx__arg_take(const svmx_arg *given, svmx__arg *arg);

/* The members of an update with one of svmx's ops and types. */
svmx__arg svmx__arg_update(uint8_t kind, void *pointer, size_t size, svmx_op op, svmx_type type);

/* The footprint of an argument that has a `mode`, for a device. Needs the lock. */
svmx_status svmx__arg_footprint(const svmx__device *device, const svmx__arg *arg, uint64_t round,
                                svmx__footprint *footprint);

/* The `parse` of ranges, for kinds that are built on them. */
svmx_status svmx__parse_range(const svmx__call *call, const svmx__arg *arg, svmx__operand *operand);

#endif
