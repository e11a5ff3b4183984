/* Small things that every part uses: arithmetic, byte ranges and lists. */
#ifndef SVMX_BASE_BASE_H
#define SVMX_BASE_BASE_H

#include <assert.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#define SVMX__KIB ((size_t)1 << 10)
#define SVMX__MIB ((size_t)1 << 20)
#define SVMX__COUNT(array) (sizeof(array) / sizeof *(array))

/* The struct whose member `pointer` points at. The conditional makes the compiler compare their types. */
#define SVMX__OWNER(pointer, type, member) \
    ((type *)(void *)((char *)(1 ? (pointer) : &((type *)0)->member) - offsetof(type, member)))

static inline size_t svmx__min(size_t a, size_t b) {
    return a < b ? a : b;
}

static inline size_t svmx__max(size_t a, size_t b) {
    return a > b ? a : b;
}

/* These give SIZE_MAX in place of a result that is larger. */

static inline size_t svmx__add_capped(size_t a, size_t b) {
    return a > SIZE_MAX - b ? SIZE_MAX : a + b;
}

static inline size_t svmx__multiply_capped(size_t a, size_t b) {
    size_t product;
    return __builtin_mul_overflow(a, b, &product) ? SIZE_MAX : product;
}

static inline size_t svmx__divide_up(size_t n, size_t unit) {
    assert(unit > 0);
    return n / unit + (n % unit != 0);
}

static inline size_t svmx__round_up(size_t n, size_t unit) {
    return svmx__divide_up(n, unit) * unit;
}

/* Bytes [begin, end) of a buffer. */
typedef struct svmx__range {
    size_t begin, end;
} svmx__range;

static inline size_t svmx__length(svmx__range range) {
    return range.end - range.begin;
}

static inline bool svmx__overlap(svmx__range a, svmx__range b) {
    return a.begin < b.end && b.begin < a.end;
}

static inline bool svmx__covers(svmx__range outer, svmx__range inner) {
    return outer.begin <= inner.begin && inner.end <= outer.end;
}

static inline svmx__range svmx__intersection(svmx__range a, svmx__range b) {
    const size_t begin = svmx__max(a.begin, b.begin);
    return (svmx__range){begin, svmx__max(begin, svmx__min(a.end, b.end))};
}

/* The smallest range that covers both. An empty one counts for nothing. */
static inline svmx__range svmx__hull(svmx__range a, svmx__range b) {
    if (a.begin == a.end || b.begin == b.end)
        return a.begin == a.end ? b : a;
    return (svmx__range){svmx__min(a.begin, b.begin), svmx__max(a.end, b.end)};
}

/* Bytes of the address space. */
static inline svmx__range svmx__addresses(const void *pointer, size_t size) {
    return (svmx__range){(uintptr_t)pointer,
                         (uintptr_t)pointer + svmx__min(size, SIZE_MAX - (uintptr_t)pointer)};
}

/* A circular list. A head, or a link in no list, points at itself. */
typedef struct svmx__link {
    struct svmx__link *previous, *next;
} svmx__link;

static inline void svmx__link_init(svmx__link *link) {
    link->previous = link->next = link;
}

static inline bool svmx__link_alone(const svmx__link *link) {
    return link->next == link;
}

static inline void svmx__link_append(svmx__link *head, svmx__link *link) {
    link->previous = head->previous;
    link->next = head;
    head->previous->next = link;
    head->previous = link;
}

static inline void svmx__link_remove(svmx__link *link) {
    link->previous->next = link->next;
    link->next->previous = link->previous;
    svmx__link_init(link);
}

/* Visits each link. The body may remove the one that it is given. */
/* NOLINTBEGIN(bugprone-macro-parentheses): the first argument is a name that it declares */
#define SVMX__EACH(link, head)                                                       \
    for (svmx__link *link = (head)->next, *link##_next = link->next; link != (head); \
         link = link##_next, link##_next = link->next)
/* NOLINTEND(bugprone-macro-parentheses) */

/* Fills a caller's struct, which may be from an older or a newer header. */
static inline void svmx__give(void *to, size_t to_size, const void *from, size_t from_size) {
    memset(to, 0, to_size);
    memcpy(to, from, svmx__min(to_size, from_size));
}

/* Drops const from a pointer that names a buffer. */
static inline void *svmx__unconst(const void *pointer) {
    union {
        const void *in;
        void *out;
    } cast = {pointer};
    return cast.out;
}

#endif
