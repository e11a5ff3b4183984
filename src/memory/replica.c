#include "memory/replica.h"

#include "memory/block.h"
#include "memory/command.h"
#include "memory/evict.h"

#include <stdlib.h>

/* A replica keeps each address's alignment up to this, as far as its storage allows. */
enum { ALIGNMENT = 128 };

/* A replica below this size is small. */
enum { SMALL = 16384, MOST_SMALL = 128 };

/* Layers of replicas over one range that are worth an early merge of stores. */
enum { DEEP = 8 };

static const svmx__storage *storage_for(const svmx__want *want) {
    return want->buffer->storage->replicas;
}

static bool can_bind(const svmx__want *want, size_t origin) {
    svmx__block probe = {.device = want->device};
    if (want->aligned)
        return (uintptr_t)(want->buffer->host.base + origin) % ALIGNMENT == 0;
    return !want->bound || storage_for(want)->can_bind((svmx__address){&probe, want->range.begin - origin});
}

/* Where a replica that starts at `begin` would have its block start. */
static size_t origin_for(const svmx__want *want, size_t begin) {
    const size_t slack = (uintptr_t)(want->buffer->host.base + begin) % ALIGNMENT;
    /* This wraps for the first bytes of registered memory, and wraps back in every offset. */
    return can_bind(want, begin - slack) ? begin - slack : begin;
}

/* The prelude updates bytes through the word that holds them. */
static size_t size_for(size_t origin, size_t end) {
    return svmx__round_up(end - origin, 4);
}

size_t svmx__replica_grain(const svmx__device *device) {
    return svmx__max(device->hardware.alignment, ALIGNMENT);
}

size_t svmx__replica_least(const svmx__want *want) {
    return size_for(origin_for(want, want->range.begin), want->range.end);
}

void svmx__replica_stamp(svmx__replica *replica) {
    replica->stamp = replica->buffer->context->clock;
    svmx__link_remove(&replica->in_device);
    svmx__link_append(&replica->device->replicas, &replica->in_device);
}

static bool serves(const svmx__replica *replica, const svmx__want *want) {
    if (!replica || replica->place != want->place || !svmx__covers(replica->range, want->range))
        return false;
    if (want->exact && !svmx__covers(want->range, replica->range))
        return false;
    return !(replica->leases && want->writes) && can_bind(want, replica->origin);
}

svmx__replica *svmx__replica_find(const svmx__want *want) {
    /* Best is the one that the data is in, and next the largest, which other launches can share. */
    const svmx__segments *map = &want->buffer->directory.map;
    svmx__replica *best = svmx__segments_find(map, want->range.end - 1)->copies[want->place].store;
    if (!serves(best, want)) {
        best = NULL;
        SVMX__EACH_OVERLAP(node, &want->buffer->replicas,
                           ((svmx__range){want->range.begin, want->range.begin + 1})) {
            svmx__replica *replica = svmx__replica_of(node);
            if (serves(replica, want) && !replica->leases &&
                (!best || svmx__length(replica->range) > svmx__length(best->range)))
                best = replica;
        }
    }
    if (best)
        svmx__replica_stamp(best);
    return best;
}

/* Takes in the replicas that a range overlaps, so that near ranges share one. */
static svmx__range widened(const svmx__want *want) {
    const size_t size = svmx__length(want->range);
    svmx__range range = want->spare_range;
    SVMX__EACH_OVERLAP(node, &want->buffer->replicas, want->range) {
        const svmx__range both = svmx__hull(range, node->range);
        if (svmx__replica_of(node)->place == want->place &&
            svmx__length(both) - size <= (want->partial ? size / 8 : size))
            range = both;
    }
    return range;
}

/*
 * Drivers are slow with thousands of allocations. So once a buffer has many replicas, a small one becomes the
 * aligned window around it, if the device has a quarter of that already.
 */
static bool gathers(const svmx__want *want, svmx__range *window) {
    enum { MANY = 256, LARGEST = 256 * SVMX__KIB, WIDER = 64 };
    const size_t size = svmx__length(want->spare_range);
    if (want->buffer->replicas.count < MANY || size < SMALL || size > LARGEST)
        return false;
    const size_t width = (size_t)WIDER << (63 - __builtin_clzll(size));
    window->begin = want->spare_range.begin / width * width;
    window->end = svmx__min(svmx__max(window->begin + width, want->spare_range.end), want->buffer->host.size);
    return svmx__directory_held(&want->buffer->directory, *window, want->place) >= width / 4;
}

/* Moves what an older replica holds into a newer one, or else off the device, and frees it. */
static svmx_status retire(svmx__replica *old, svmx__replica *newer) {
    svmx__directory *directory = &old->buffer->directory;
    const svmx__location site = {old->place, old};
    if (old->place != SVMX__IMAGE) {
        svmx__buffer_touch(old->buffer);
        SVMX__TRY(svmx__directory_move(directory, svmx__intersection(old->range, newer->range), site, newer));
        SVMX__TRY(svmx__directory_evict(directory, old->range, site));
    }
    svmx__replica_drop(old, svmx__block_supersede);
    return SVMX_OK;
}

/* Which of the replicas under a new one go. */
enum thinning {
    STALE,
    COVERED, /* it gathers them */
    MOVED    /* it is the same share with other borders */
};

/*
 * A window that slides leaves a sliver of current bytes in each replica behind it. So where a new replica
 * lies over more than one layer of others, those that are mostly stale go. Much larger ones wait for their
 * equals, and those with stores that have yet to be compared wait for a deep pile.
 */
static svmx_status thin_out(svmx__replica *made, enum thinning which) {
    const size_t size = svmx__length(made->range);
    size_t beneath = 0;
    SVMX__EACH_OVERLAP(node, &made->buffer->replicas, made->range) {
        if (node != &made->node && svmx__replica_of(node)->place == made->place)
            beneath += svmx__length(svmx__intersection(node->range, made->range));
    }
    if (beneath <= size && which == STALE)
        return SVMX_OK;
    SVMX__EACH_OVERLAP(node, &made->buffer->replicas, made->range) {
        svmx__replica *old = svmx__replica_of(node);
        if (old->place != made->place || old->stamp == made->stamp || svmx__length(old->range) / 8 > size ||
            svmx__replica_residency(old) == SVMX__STUCK)
            continue;
        if (beneath / DEEP < size && made->device->context->count > 1 &&
            svmx__directory_has_stores(&old->buffer->directory, old->range))
            continue;
        const size_t current = old->place == SVMX__IMAGE
                                   ? 0
                                   : svmx__directory_stored(&old->buffer->directory, old->range,
                                                            (svmx__location){old->place, old});
        const size_t common = svmx__length(svmx__intersection(old->range, made->range));
        bool goes = current <= svmx__length(old->range) / 2;
        if (which != STALE)
            goes =
                which == COVERED ? common == svmx__length(old->range) : common > svmx__length(old->range) / 2;
        SVMX__TRY(goes ? retire(old, made) : SVMX_OK);
    }
    return SVMX_OK;
}

svmx_status svmx__replica_adopt(const svmx__want *want, size_t origin, svmx__block *block,
                                svmx__replica **made) {
    svmx__assert_entered(want->buffer->context);
    svmx__replica *replica = calloc(1, sizeof *replica);
    if (!replica) {
        svmx__block_free(block);
        return SVMX__NO_MEMORY();
    }
    *replica = (svmx__replica){.buffer = want->buffer,
                               .device = want->device,
                               .place = want->place,
                               .origin = origin,
                               .block = block,
                               .fresh = true};
    svmx__tree_insert(&want->buffer->replicas, &replica->node, want->range);
    svmx__link_init(&replica->in_small);
    if (svmx__length(want->range) < SMALL)
        svmx__link_append(&want->buffer->small_replicas, &replica->in_small);
    svmx__link_init(&replica->in_device);
    svmx__replica_stamp(replica);
    *made = replica;
    (void)thin_out(replica, STALE); /* if it fails, the old replicas stay */
    return SVMX_OK;
}

/*
 * Launches on tiny ranges at ever new offsets would leave a replica and directory entries each, far below
 * any budget. So a buffer keeps only its newest few of those at a place.
 */
static svmx_status limit_small(const svmx__want *want) {
    svmx__replica *oldest = NULL;
    size_t count = 0;
    SVMX__EACH(link, &want->buffer->small_replicas) {
        svmx__replica *replica = SVMX__OWNER(link, svmx__replica, in_small);
        if (replica->place != want->place || replica->leases)
            continue;
        count++;
        oldest = oldest && oldest->stamp <= replica->stamp ? oldest : replica;
    }
    if (count < MOST_SMALL || oldest->stamp == want->buffer->context->clock ||
        svmx__replica_residency(oldest) == SVMX__STUCK)
        return SVMX_OK;
    return svmx__replica_evict(oldest, oldest->range);
}

svmx_status svmx__replica_make(const svmx__want *want, bool tight, svmx__replica **replica) {
    SVMX__TRY(limit_small(want));
    svmx__device *device = want->device;
    svmx__want chosen = *want;
    size_t origin = origin_for(want, want->range.begin);
    bool gathered = false;
    if (!tight && !want->exact) {
        svmx__range range;
        const bool window = gathers(want, &range);
        range = window ? range : widened(want);
        const size_t wider_origin = origin_for(want, range.begin);
        const size_t size = size_for(wider_origin, range.end);
        /* A block that starts off a word would misalign the elements of other launches. */
        if (can_bind(want, wider_origin) && (uintptr_t)(want->buffer->host.base + wider_origin) % 8 == 0 &&
            size <= svmx__largest_block(device, storage_for(want)) && device->held + size <= device->budget) {
            chosen.range = range;
            origin = wider_origin;
            gathered = window;
        }
    }
    svmx__block *block;
    SVMX__TRY(svmx__block_claim(device, storage_for(want), size_for(origin, chosen.range.end),
                                tight                 ? SVMX__CLAIM_EXACT
                                : want->buffer->brief ? SVMX__CLAIM_QUEUED
                                                      : SVMX__CLAIM_IDLE,
                                &block));
    SVMX__TRY(svmx__replica_adopt(&chosen, origin, block, replica));
    return gathered || want->partial ? thin_out(*replica, gathered ? COVERED : MOVED) : SVMX_OK;
}

svmx_status svmx__replica_add_cards(svmx__replica *replica, size_t size, bool tight) {
    if (replica->cards)
        return SVMX_OK;
    svmx__block *cards;
    SVMX__TRY(svmx__block_claim(replica->device, replica->device->context->workspace, size,
                                tight ? SVMX__CLAIM_EXACT : SVMX__CLAIM_IDLE, &cards));
    /* If this fails, some cards are set that need not be, which costs only time. */
    const svmx__command clear = {.verb = SVMX__FILL,
                                 .queue = &replica->device->queues[SVMX__COMPUTE],
                                 .at = {cards},
                                 .size = cards->size,
                                 .buffer = replica->buffer,
                                 .reason = "tracking"};
    svmx__deps deps = {0};
    svmx__task *task;
    const svmx_status status = svmx__command_submit(&clear, &deps, &task);
    if (status == SVMX_OK)
        replica->cards = cards;
    else
        svmx__block_free(cards);
    return status;
}

svmx__residency svmx__replica_residency(const svmx__replica *replica) {
    if (replica->leases)
        return SVMX__STUCK;
    if (replica->place == SVMX__IMAGE)
        return replica->stale ? SVMX__EMPTY : SVMX__CLEAN;
    return svmx__directory_residency(&replica->buffer->directory, replica->range,
                                     (svmx__location){replica->place, svmx__unconst(replica)});
}

void svmx__replica_supersede(svmx__replica *replica) {
    if (!replica || !replica->fresh)
        return;
    replica->fresh = false;
    SVMX__EACH_OVERLAP(node, &replica->buffer->replicas, replica->range) {
        svmx__replica *other = svmx__replica_of(node);
        if (other->place == replica->place && other->stamp != replica->stamp &&
            svmx__replica_residency(other) == SVMX__EMPTY)
            svmx__replica_drop(other, svmx__block_supersede);
    }
}

void svmx__replica_drop(svmx__replica *replica, void (*dispose)(svmx__block *block)) {
    svmx__assert_entered(replica->buffer->context);
    dispose(replica->block);
    svmx__block_free(replica->cards);
    replica->device->updated -= replica->updated;
    svmx__tree_remove(&replica->buffer->replicas, &replica->node);
    svmx__link_remove(&replica->in_small);
    svmx__link_remove(&replica->in_device);
    free(replica);
}
