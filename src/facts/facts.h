/*
 * What svmx-analyze has proved about a program, and what follows from that for a launch. Facts never change
 * once they are read, so any thread may use them. Strings are never NULL, and may hold any bytes.
 */
#ifndef SVMX_FACTS_FACTS_H
#define SVMX_FACTS_FACTS_H

#include "base/box.h"

/* An index that names nothing. */
#define SVMX__NONE UINT32_MAX

typedef struct svmx__place {
    const char *file; /* empty for the program's own source */
    uint32_t line;    /* 0 if it is not known */
} svmx__place;

/* Kinds of access, as bits. An atomic both reads and writes. */
enum { SVMX__LOADS = 1, SVMX__STORES = 2, SVMX__ATOMICS = 4 };

/* What a kernel does with the value that an atomic returns. Each asks more of svmx than the one before. */
typedef enum svmx__result {
    SVMX__RESULT_IGNORED,
    SVMX__RESULT_WON,   /* it only says whether a min or max won, and a second winner of a tie is harmless */
    SVMX__RESULT_OTHER, /* it is stored, or decides something */
    SVMX__RESULT_TICKET /* it picks an address, or a compare-and-swap claims a slot */
} svmx__result;

/* One place in a kernel that may touch a parameter's memory. A loop that only accumulates by compare-and-swap
 * or exchange is one atomic, and so is a call of the prelude's. */
typedef struct svmx__site {
    svmx__place place;
    uint32_t kind; /* one of the bits above */
    /* An atomic's svmx_op. A subtraction is SVMX_ADD, and an exchange or an atomic store SVMX_STORE_ANY. It
     * is 0 for any other compare-and-swap, and for an atomic load. */
    uint32_t op;
    /* The svmx_type of its elements, or 0 for a copy of bytes or a half. Signs are certain only for atomics.
     */
    uint32_t type;
    uint32_t result;                    /* a svmx__result */
    uint32_t offset, size, guard, loop; /* private: see node.h */
} svmx__site;

typedef enum svmx__parameter_kind {
    SVMX__IS_VALUE,
    SVMX__IS_GLOBAL,
    SVMX__IS_CONSTANT,
    SVMX__IS_LOCAL,
    SVMX__IS_IMAGE,
    SVMX__IS_SAMPLER,
    SVMX__IS_OTHER /* a pipe or a queue */
} svmx__parameter_kind;

/* All that a kernel does with a global or constant pointer. */
typedef enum svmx__summary {
    SVMX__DOES_UNKNOWN, /* see `why`. Its sites are real, but there may be more */
    SVMX__DOES_NOTHING,
    SVMX__DOES_READ,
    SVMX__DOES_WRITE,     /* stores at addresses that no data decides, and not an overwrite */
    SVMX__DOES_OVERWRITE, /* only stores, and no data decides where or whether. Ask which bytes at launch */
    SVMX__DOES_SCATTER,   /* stores at addresses that data decides, and perhaps loads */
    SVMX__DOES_UPDATE,    /* atomics of one `op` and `type`, no tickets, and perhaps loads. See `result` */
    SVMX__DOES_TICKETS,   /* some atomic's result is a ticket */
    SVMX__DOES_MIXED,     /* atomics that no one rule merges, or atomics and stores */
    SVMX__DOES_APPEND,    /* only stores, each into the record that an increment of `counter` gave */
    SVMX__DOES_COUNT      /* only increments of its first word, whose results only place records in lists */
} svmx__summary;

typedef struct svmx__parameter_facts {
    const char *name, *type_name; /* as the source spells them */
    uint32_t kind;                /* a svmx__parameter_kind */
    uint32_t size;                /* bytes of a value; else 0 */
    bool decides;                 /* a value that answers depend on. Any other counts as unknown */
    uint32_t element;             /* the svmx_type behind a pointer's typedefs and vectors, or 0 */
    uint32_t kinds;               /* those of all its sites; for an image, what its qualifier allows */

    uint32_t summary; /* a svmx__summary */
    const char *why;  /* it is unknown, as a clause such as "it is stored to memory" */
    svmx__place where;
    uint32_t result;   /* the greatest of its sites' */
    uint32_t op, type; /* of an update. Signs differ only where the op ignores them */

    /* Of an append list. */
    uint32_t counter; /* the parameter that counts it, or SVMX__NONE */
    uint32_t record_size;
    uint32_t fills_records; /* each slot below the capacity gets every byte of its record */
    uint32_t capacity;      /* SVMX__NONE if there is none; see svmx__facts_capacity() */

    uint32_t site_count;
    svmx__site *sites;
} svmx__parameter_facts;

/* What a kernel may do, as bits. One that has inline assembly or calls an unknown function may do all. */
enum {
    SVMX__MAY_ASK_SIZE = 1 << 0,   /* get_global_size, get_num_groups, get_global_linear_id */
    SVMX__MAY_ASK_OFFSET = 1 << 1, /* get_global_offset, get_group_id, get_global_linear_id */
    SVMX__MAY_ASK_GROUPS = 1 << 2, /* get_num_groups, get_group_id */
    SVMX__MAY_ASK_LOCAL = 1 << 3,  /* local sizes and ids; functions of work-groups and sub-groups */
    SVMX__MAY_PRINT = 1 << 4,
    SVMX__MAY_READ_VARIABLES = 1 << 5, /* those of the program's scope that are not constant */
    SVMX__MAY_WRITE_VARIABLES = 1 << 6,
    SVMX__MAY_DECLARE_LOCAL = 1 << 7,   /* local memory, other than by a parameter */
    SVMX__MAY_FOLLOW_POINTERS = 1 << 8, /* that come from no parameter. All its pointers are then unknown */
    SVMX__MAY_DO_ALL = (1 << 9) - 1
};

typedef struct svmx__kernel_facts {
    const char *name;
    svmx__place place;
    uint32_t may;
    uint32_t parameter_count;
    svmx__parameter_facts *parameters;

    /* Private: see node.h. */
    uint32_t node_count, loop_count;
    struct svmx__expr *nodes;
    struct svmx__loop *loops;
} svmx__kernel_facts;

typedef struct svmx__included {
    const char *path; /* absolute */
    uint64_t size, hash;
} svmx__included;

typedef struct svmx__facts {
    const char *why; /* empty, or why nothing is known; then there are no kernels */
    /* Whether the same inputs would give this answer again. Not so after a crash, a limit or a missing file.
     */
    uint32_t repeatable;
    uint32_t file_count, kernel_count;
    svmx__included *files; /* every file that the source includes */
    svmx__kernel_facts *kernels;
} svmx__facts;

/* Reads the compact form, and keeps no pointer to it. Gives NULL if it is damaged, or from another version,
 * or if there is no memory. */
svmx__facts *svmx__facts_read(const void *bytes, size_t size);
void svmx__facts_free(svmx__facts *facts);
/* Gives the compact form, for free(); or NULL if there is no memory. */
void *svmx__facts_write(const svmx__facts *facts, size_t *size);

/* The hash of an included file. It finds accidents, not forgeries. */
uint64_t svmx__facts_hash(const void *bytes, size_t size);

/* Gives NULL if `facts` is NULL or has no such kernel. */
const svmx__kernel_facts *svmx__facts_kernel(const svmx__facts *facts, const char *name);

/* A value parameter's bytes. One that is missing or too short may be anything. */
typedef struct svmx__value_bytes {
    const void *bytes;
    size_t size;
} svmx__value_bytes;

/* Some work-items of a launch. */
typedef struct svmx__work {
    const svmx__kernel_facts *kernel;
    const svmx__value_bytes *values; /* one for each parameter */
    const svmx_grid *grid;           /* as the kernel sees it. Local sizes of 0 may be anything */
    const svmx_grid *part;           /* its `offset` is the first global id, and its `global` the extent */
    size_t *steps;                   /* that searches have taken, if they are to share one limit; or NULL */
} svmx__work;

/*
 * Adds boxes to `list` that contain every byte of a parameter's first `size` that the work may touch by these
 * kinds of access. Offsets count from the pointer, and boxes may overlap. `*exact` tells that loads or stores
 * certainly touch every byte of them. A byte or a short that the prelude updates counts without the rest of
 * its word. Returns false if there is no memory.
 */
bool svmx__facts_boxes(const svmx__work *work, uint32_t parameter, unsigned kinds, size_t size,
                       svmx__box_list *list, bool *exact);

/* Gives a site that may touch a byte before a known parameter's pointer, or NULL. Returns false likewise. */
bool svmx__facts_underrun(const svmx__work *work, uint32_t parameter, const svmx__site **site);

/* A work-item that certainly makes an access, whatever is in memory. */
typedef struct svmx__witness {
    size_t id[3];
    bool has_offset; /* data may decide it, unless the search was for a byte */
    int64_t offset;  /* of the byte that is outside; else of the access's first */
} svmx__witness;

/* Each returns false if it finds none within its limit, which proves nothing. */

bool svmx__facts_find_access(const svmx__work *work, const svmx__site *site, svmx__witness *witness);
/* Looks for a byte that is in none of `count` boxes, which are in normal form and count from the pointer. */
bool svmx__facts_find_outside(const svmx__work *work, const svmx__site *site, const svmx_box *boxes,
                              size_t count, svmx__witness *witness);

/* Gives the number that an append list's stores keep their slot below. Returns false if they have none. */
bool svmx__facts_capacity(const svmx__work *work, uint32_t parameter, uint64_t *records);

#endif
