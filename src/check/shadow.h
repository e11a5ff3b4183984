/*
 * A shadow stands in for one operand while its kernel is checked. It holds the device's view of the bytes
 * that the kernel may touch, and poison in all others:
 *
 *     | guard | before the slice | slice | after the slice | guard |
 *             ^ the kernel's pointer
 */
#ifndef SVMX_CHECK_SHADOW_H
#define SVMX_CHECK_SHADOW_H

#include "check/copy.h"

/* How much of the device's memory a check may take. */
typedef struct svmx__level {
    size_t guard; /* bytes on each side */
    bool whole;   /* watch all of a range, however short its slice */
    bool epochs;  /* keep the epochs of updates open, and so their replicas on the device */
} svmx__level;

typedef struct svmx__shadow {
    enum {
        SVMX__UNWATCHED,
        SVMX__SHADOWED,
        SVMX__IN_PLACE, /* the kernel must have the real thing, as when it holds pointers */
        SVMX__SHARED    /* it updates the bytes of the operand `with`, and uses that one's shadow */
    } role;
    size_t with;
    svmx__footprint footprint; /* its slice is what it touches. That of scratch is an overwrite, at NULL */
    bool hidden;               /* the buffer is svmx's own */
    bool shared;

    bool keeps_epoch;
    char *buffer;      /* a hidden one */
    size_t size, lead; /* all its bytes, and those before the kernel's pointer */
    unsigned char *before, *after;
    bool *written; /* for each byte of an overwrite's slice: whether any run has changed it */
} svmx__shadow;

/* Lays a shadow out, and fetches the device's view into it. */
svmx_status svmx__shadow_open(svmx__shadow *shadow, svmx__copier *copier, const svmx__level *level);

/* Makes it ready for a run. Runs 0 and 1 have opposite poison, as do 2 and 3, and so on. */
svmx_status svmx__shadow_load(svmx__shadow *shadow, svmx__copier *copier, size_t index, unsigned run);

/* Fills in `after`. */
svmx_status svmx__shadow_read(svmx__shadow *shadow, svmx__copier *copier);

/* Frees the hidden buffer alone. */
void svmx__shadow_vacate(svmx__shadow *shadow, const svmx__copier *copier);

/* Makes the kernel's changes to a shadowed write, overwrite or update real. */
svmx_status svmx__shadow_commit(const svmx__shadow *shadow, svmx__copier *copier);

/* Undoes svmx__shadow_open(), even one that failed. */
void svmx__shadow_close(svmx__shadow *shadow, const svmx__copier *copier);

#endif
