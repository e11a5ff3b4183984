/*
 * What SVMX_SEND, the binning kernels and the host agree on. This is both C and OpenCL C.
 *
 * The outbox is one pool of slots, cut into a power of two of sections. Each section has a counter on a cache
 * line of its own, because cores that share one counter take turns. Where there is room for all that
 * `per_item` allows, a slot for each work-item follows the pool, so that its first update needs no counter.
 */
#ifndef SVMX_SHARD_SENT_H
#define SVMX_SHARD_SENT_H

/* The words of the counts that go with an outbox. All start at 0. */
#define SVMX__SENT_WRONG_TYPE 0 /* whether SVMX_SEND has named another type than the table's */
#define SVMX__SENT_MOST 1       /* the greatest count of a work-item, if that is above `per_item` */
#define SVMX__SENT_FULL 2 /* sections before this one are full. If it passes the last, an update is lost */
#define SVMX__SENT_LOST 3 /* updates that found no slot */
/* The slots that were asked of a section, even if it was full. */
#define SVMX__SENT_TAKEN(section) (32 * ((section) + 1))
/* With `per_item`: each work-item's count. */
#define SVMX__SENT_ITEMS(shift) SVMX__SENT_TAKEN(1u << (shift))

/* Of `1 << shift` sections, the last has the slots that are left over. */
#define SVMX__SECTION_START(slots, shift, section) (((slots) >> (shift)) * (section))
#define SVMX__SECTION_SLOTS(slots, shift, section) \
    (((slots) >> (shift)) + (((section) + 1) >> (shift)) * ((slots) % (1u << (shift))))

#endif
