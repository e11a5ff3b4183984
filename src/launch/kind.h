/*
 * A launch is parsed once. Each argument becomes an operand, by the `parse` of its kind, and all later steps
 * see only operands and their footprints.
 */
#ifndef SVMX_LAUNCH_KIND_H
#define SVMX_LAUNCH_KIND_H

#include "access/footprint.h"
#include "program/kernel.h"

/* A kind is a `svmx__kind_NAME`, and a line here. Where kinds have a `launch`, the earlier is the outer. */
#define SVMX__EACH_KIND(KIND) \
    KIND(range)               \
    KIND(automatic)           \
    KIND(tracked)             \
    KIND(image)               \
    KIND(value)               \
    KIND(strip_start)         \
    KIND(local)               \
    KIND(null)                \
    KIND(scratch)             \
    KIND(mem)                 \
    KIND(sampler)             \
    KIND(indexed)             \
    KIND(sharded)             \
    KIND(append)              \
    KIND(append_list)         \
    KIND(append_count)        \
    KIND(large)

typedef struct svmx__arg svmx__arg;
typedef struct svmx__kind svmx__kind;

#define SVMX__NUMBER_KIND(name) SVMX__KIND_##name,
#define SVMX__DECLARE_KIND(name) extern const svmx__kind svmx__kind_##name;
enum { SVMX__EACH_KIND(SVMX__NUMBER_KIND) SVMX__KINDS, SVMX__PER_DEVICE };
SVMX__EACH_KIND(SVMX__DECLARE_KIND)

/* Index i of the grid touches `stride` bytes from i * stride, and a halo around them. */
typedef struct svmx__slicing {
    size_t stride, before, after;
} svmx__slicing;

typedef struct svmx__region {
    svmx_mapper mapper;
    void *user;
} svmx__region;

enum { SVMX__FOOTPRINTS = 2 };

typedef struct svmx__operand {
    const svmx__kind *kind;
    size_t index;                     /* among the user's arguments */
    const svmx__parameter *parameter; /* the first that it fills; NULL in a launch of svmx's own */
    svmx__footprint footprints[SVMX__FOOTPRINTS];
    svmx__slicing slicing; /* of the first, unless the stride is 0 */
    svmx__region region;   /* likewise, unless there is no mapper */
    bool per_device;       /* it came through svmx_per_device() */
    bool automatic;        /* it came from svmx_auto(), whatever its kind has become */
    bool inferred;         /* the kernel's facts give the first footprint its boxes */
    bool unchecked;        /* it came from svmx_auto_whole() */
    bool coarse;           /* each of those boxes is widened to its span */
    bool serial;           /* every part may write it, so they run one after another */
    bool pointers;         /* its buffer may hold pointers, so the kernel may leave its range */
    const char *why;       /* svmx chose or changed its access; a clause about the line `where`. Or NULL */
    svmx__place where;
    uint64_t users_round;         /* in which an automatic range may become an update; or 0 */
    size_t extra, extra_per_item; /* bytes of the device that it takes besides its footprints' replicas */
    union {
        svmx__binding binding; /* of one that takes neither */
        svmx_image_format format;
        size_t own[3]; /* for a struct of the kind's own */
    };
} svmx__operand;

/* Whether its footprint depends on the part of the grid. */
static inline bool svmx__is_shaped(const svmx__operand *operand) {
    return operand->slicing.stride || operand->region.mapper || operand->inferred;
}

/* Whether that takes a list of boxes. */
static inline bool svmx__has_boxes(const svmx__operand *operand) {
    return operand->region.mapper || operand->inferred;
}

enum svmx__purpose {
    SVMX__TO_RUN,
    SVMX__TO_FIT,  /* only to be refused if it can never fit */
    SVMX__TO_STAGE /* only to find its memory and start its transfers, which changes no data */
};

/* A later build of a kernel, which sees the whole grid from any share; see whole.c. */
typedef struct svmx__rebuilt {
    svmx_kernel *kernel;
    unsigned dim;     /* that is divided */
    uint64_t carried; /* by the offsets of the others */
    bool carries_top; /* of a share's own offset too */
} svmx__rebuilt;

/* The grid that it is enqueued with. */
svmx_grid svmx__rebuilt_grid(const svmx__rebuilt *rebuilt, svmx_grid share);

/* One kernel on one device. */
typedef struct svmx__call {
    svmx_kernel *kernel;
    unsigned device; /* one that exists */
    svmx_grid grid;
    svmx__operand *operands;
    size_t count;
    enum svmx__purpose purpose;
    svmx_event **event; /* or NULL */
    bool untimed;       /* its event needs no times */
    bool internal;      /* svmx's own kernel: not counted as a launch, and not checked in checking mode */
    bool expanded;      /* a kind has put other operands in the place of the user's */

    /* Of a split launch or a stream. */
    svmx_grid seen; /* that the kernel sees, unless it has no dimensions */
    bool *verified; /* if not NULL, remembers that these operands have passed */
    bool announced; /* the reads of all devices are */
    bool spread;    /* other devices run it too */
    uint64_t round;
    const uint64_t *strip_start;  /* NULL outside a stream */
    const svmx__rebuilt *rebuilt; /* runs in the kernel's place; or NULL */
} svmx__call;

struct svmx__kind {
    const char *noun;    /* for messages */
    unsigned parameters; /* that it fills */
    unsigned fits;       /* a bit for each kind of parameter that the first may be */
    /* If the prelude declares its parameters: the macro, and how the first one's name starts. */
    const char *macro, *prefix;
    bool indirect;  /* the kernel gets svmx's own memory, from which its footprints are changed later */
    bool by_index;  /* it reads only what another operand's bytes name, which only its `launch` knows */
    bool in_pieces; /* its footprint may be above the largest allocation */

    /* Refuses what is wrong with an argument on the call's device, and fills in the rest. Needs the lock. */
    svmx_status (*parse)(const svmx__call *call, const svmx__arg *arg, svmx__operand *operand);
    /* If it depends on other arguments: refuses it once all are parsed. Needs the lock. */
    svmx_status (*relate)(const svmx__call *call, const svmx__operand *operand);
    /* If the plain launch does not take it: calls svmx__launch_expanded(). Called without the lock. */
    svmx_status (*launch)(const svmx__call *call, const svmx__operand *operand);
    /* If it has `extra_per_item`: the most work-items that a launch may have. */
    size_t (*most_items)(const svmx__device *device, const svmx__operand *operand);
};

enum {
    SVMX__FITS_GLOBAL = 1 << SVMX__IS_GLOBAL,
    SVMX__FITS_POINTER = SVMX__FITS_GLOBAL | 1 << SVMX__IS_CONSTANT
};

/* Operands for the plain launch. */

static inline svmx__operand svmx__operand_range(const void *pointer, size_t size, svmx__mode mode) {
    return (svmx__operand){&svmx__kind_range, .footprints = {svmx__footprint_of(pointer, size, mode)}};
}

static inline svmx__operand svmx__operand_value(const void *value, size_t size) {
    return (svmx__operand){&svmx__kind_value, .binding = {SVMX__BIND_VALUE, .size = size, .value = value}};
}

/* With a size of 0, a null pointer. */
static inline svmx__operand svmx__operand_scratch(size_t size) {
    return (svmx__operand){&svmx__kind_scratch, .extra = size, .binding = {SVMX__BIND_BLOCK}};
}

#endif
