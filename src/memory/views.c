#include "memory/views.h"

#include <stdlib.h>

enum { PLACES = 16 };

typedef struct svmx__views {
    struct view {
        svmx__range range;
        unsigned kernels;
    } each[PLACES];
    unsigned others; /* kernels whose views found no place, and so may overlap any */
} views;

static bool is_watched(svmx__address at, size_t size) {
    return at.block && size > 0 && !at.block->svm && at.block->device->hardware.quirks.stacks_sub_buffers;
}

static bool is_same(const struct view *view, svmx__range range) {
    return view->range.begin == range.begin && view->range.end == range.end;
}

svmx_status svmx__view_order(svmx__address at, size_t size, svmx__deps *deps) {
    const svmx__range range = {at.offset, at.offset + size};
    if (!is_watched(at, size))
        return SVMX_OK;
    if (!at.block->views && !(at.block->views = calloc(1, sizeof(views))))
        return SVMX__NO_MEMORY();
    const views *all = at.block->views;
    bool clashes = all->others > 0;
    for (const struct view *view = all->each; view < all->each + PLACES; view++)
        clashes |= view->kernels > 0 && svmx__overlap(view->range, range) && !is_same(view, range);
    if (!clashes)
        return SVMX_OK;

    /* To follow them in their queue would not be enough. */
    svmx__deps earlier = {0};
    svmx__task *ended;
    svmx__hazard_order(&at.block->hazard, true, &earlier);
    SVMX__TRY(svmx__task_join(&at.block->device->context->scheduler, &earlier, NULL, &ended));
    svmx__deps_after(deps, ended);
    return SVMX_OK;
}

unsigned *svmx__view_take(svmx__address at, size_t size) {
    const svmx__range range = {at.offset, at.offset + size};
    struct view *found = NULL;
    if (!is_watched(at, size))
        return NULL;
    views *all = at.block->views;
    for (struct view *view = all->each; view < all->each + PLACES; view++)
        found = is_same(view, range) || (!found && view->kernels == 0) ? view : found;
    if (found)
        found->range = range;
    unsigned *count = found ? &found->kernels : &all->others;
    ++*count;
    return count;
}
