#include "access/access.h"

#include "memory/backlog.h"
#include "memory/displaced.h"
#include "memory/evict.h"
#include "merge/format.h"
#include "merge/kernels.h"
#include "merge/small.h"

#include <stdio.h>

svmx_status svmx__use_init(svmx_context *context, const void *pointer, size_t size, svmx__mode mode,
                           const char *reason, svmx__use *use) {
    *use = (svmx__use){.request = {.mode = mode, .reason = reason}};
    SVMX__TRY(svmx__buffer_find(context, pointer, size, &use->buffer, &use->reach));
    use->request.range = use->spare = use->reach;
    use->start = use->reach.begin;
    if (mode != SVMX__READ && (use->buffer->flags & SVMX_READ_ONLY))
        return SVMX__INVALID("%s is read-only", svmx__buffer_name(use->buffer));
    return SVMX_OK;
}

/* Updates of wide elements and by the user's merge are not atomic between devices, so they need replicas. */
bool svmx__use_in_place(const svmx__use *use) {
    const bool atomic = use->request.mode != SVMX__UPDATE || use->request.rule.type;
    return use->buffer->host.kind->in_place && atomic;
}

svmx__address svmx__use_address(const svmx__use *use) {
    if (use->request.place == SVMX__HOST)
        return (svmx__address){use->buffer->host.block, use->buffer->host.offset + use->reach.begin};
    return svmx__replica_at(use->request.store, use->reach.begin);
}

/* Uses that share their bytes want the same, and so find the same replica. */
static svmx__want want_of(const svmx__access *access, const svmx__use *use, bool twin) {
    const svmx__request *request = &use->request;
    const svmx__range range = svmx__hull(request->range, use->shared);
    svmx__want want = {use->buffer,
                       &access->context->devices[access->device],
                       request->place + twin,
                       range,
                       range,
                       .writes = twin || request->mode != SVMX__READ || use->shared.end,
                       .partial = use->partial};
    if (twin)
        return want;
    want.range.begin = use->bound ? use->start : range.begin;
    want.bound = use->bound;
    want.exact = use->exact;
    /* A merge needs aligned elements, which a pointer would see to. */
    want.aligned = use->staggered || (!use->bound && request->mode == SVMX__UPDATE);
    want.spare_range = svmx__hull(want.range, use->spare);
    /* What comes before a pointer must leave it aligned. */
    const size_t before =
        svmx__round_up(want.range.begin - want.spare_range.begin, svmx__replica_grain(want.device));
    if (use->bound)
        want.spare_range.begin = want.range.begin - (before <= want.range.begin ? before : 0);
    return want;
}

static bool needs_twin(const svmx__use *use) {
    return svmx__directory_needs_twin(&use->buffer->directory, &use->request);
}

static bool merges(const svmx__use *use) {
    return use->request.mode == SVMX__UPDATE && use->request.place != SVMX__HOST;
}

/* Whether a use needs the merge's kernels, and scratch memory for them. */
static bool scans(const svmx__use *use) {
    return merges(use) && use->request.small < SIZE_MAX;
}

static const char remedy[] =
    "name less of it with svmx_sliced() or svmx_region(), in a split launch or svmx_stream(), "
    "which then go through it in turns";

/* The bytes that a use takes on its device, unless an earlier one has taken them. */
static size_t need_of(const svmx__access *access, const svmx__use *use) {
    if (use->request.place == SVMX__HOST)
        return 0;
    const svmx__want want = want_of(access, use, false);
    for (const svmx__use *earlier = access->uses; earlier < use; earlier++) {
        if (earlier->buffer != use->buffer)
            continue;
        const svmx__range theirs = want_of(access, earlier, false).range;
        if (theirs.begin == want.range.begin && theirs.end == want.range.end)
            return 0;
    }
    const size_t size = svmx__replica_least(&want);
    return size + (needs_twin(use) ? svmx__length(want_of(access, use, true).range) : 0) +
           (use->request.tracked ? svmx__cards_size(size) : 0);
}

static svmx_status refuse_total(const svmx__access *access, size_t needed) {
    const svmx__device *device = &access->context->devices[access->device];
    char parts[512] = "";
    size_t rest = needed;
    for (const svmx__use *use = access->uses; use < access->uses + access->count; use++) {
        const size_t size = need_of(access, use);
        const size_t at = strlen(parts);
        if (size == 0 || at + 192 > sizeof parts)
            continue;
        (void)snprintf(parts + at, sizeof parts - at, "%zu of %.128s%s, ", size,
                       svmx__buffer_name(use->buffer), needs_twin(use) ? " with its twin" : "");
        rest -= size;
    }
    return SVMX__FAIL(SVMX_ERROR_DEVICE_MEMORY,
                      "this needs %zu bytes on device %u at once (%s%zu of scratch and others), but its "
                      "budget is %zu bytes; "
                      "raise SVMX_DEVICE_MEMORY, or %s",
                      needed, device->index, parts, rest, device->budget, remedy);
}

/* Refuses at once what no eviction could make room for. */
static svmx_status check_fit(const svmx__access *access) {
    const svmx__device *device = &access->context->devices[access->device];
    size_t needed = access->extra;
    size_t scratch = 0;
    for (const svmx__use *use = access->uses; use < access->uses + access->count; use++) {
        if (use->request.place == SVMX__HOST)
            continue;
        const svmx__want want = want_of(access, use, false);
        const size_t largest = svmx__largest_block(device, use->buffer->storage->replicas);
        if (svmx__replica_least(&want) > largest)
            return SVMX__FAIL(
                SVMX_ERROR_DEVICE_MEMORY,
                "a range of %zu bytes of %s is above the largest allocation of device %u, %zu bytes; "
                "use svmx_large(), or %s",
                svmx__length(want.range), svmx__buffer_name(use->buffer), device->index, largest, remedy);
        needed += need_of(access, use);
        scratch = svmx__max(scratch, scans(use) ? svmx__scratch_least(device, use->request.rule.element) : 0);
    }
    return needed + scratch <= device->budget ? SVMX_OK : refuse_total(access, needed + scratch);
}

/* Stamps the replicas that exist, so that making the others does not evict them. */
static bool find_all(svmx__access *access) {
    bool complete = true;
    for (svmx__use *use = access->uses; use < access->uses + access->count; use++) {
        svmx__request *request = &use->request;
        if (request->place == SVMX__HOST)
            continue;
        const svmx__want data = want_of(access, use, false);
        const svmx__want twin = want_of(access, use, true);
        const bool twinned = needs_twin(use);
        request->store = request->store ? request->store : svmx__replica_find(&data);
        request->twin = request->twin || !twinned ? request->twin : svmx__replica_find(&twin);
        complete &= request->store && (request->twin || !twinned);
    }
    return complete;
}

static svmx_status make_one(svmx__access *access) {
    for (svmx__use *use = access->uses; use < access->uses + access->count; use++) {
        svmx__request *request = &use->request;
        const bool twin = request->store != NULL;
        if (request->place == SVMX__HOST || (twin && (request->twin || !needs_twin(use))))
            continue;
        const svmx__want want = want_of(access, use, twin);
        svmx__replica *replica;
        SVMX__TRY(svmx__replica_make(&want, access->tight, &replica));
        *(twin ? &request->twin : &request->store) = replica;
        break;
    }
    return SVMX_OK;
}

/* Making room can end an epoch, and so make a twin necessary, so this goes round until all is there. */
static svmx_status place(svmx__access *access) {
    svmx__device *device = &access->context->devices[access->device];
    if (!find_all(access) || access->extra) {
        const svmx_status status = check_fit(access);
        access->tight |= status != SVMX_OK; /* clearing the device would not help */
        SVMX__TRY(status);
    }
    do {
        while (!find_all(access))
            SVMX__TRY(make_one(access));
        for (svmx__use *use = access->uses; use < access->uses + access->count; use++) {
            if (!merges(use))
                continue;
            svmx__replica *replica = use->request.store;
            if (use->request.tracked)
                SVMX__TRY(
                    svmx__replica_add_cards(replica, svmx__cards_size(replica->block->size), access->tight));
            if (!scans(use))
                continue;
            device->updated += !replica->updated;
            replica->updated = true;
            /* Of a share, usually just the edges are merged. The scratch grows for more, if there is room. */
            SVMX__TRY(svmx__scratch_reserve(device, svmx__length(use->request.range),
                                            use->request.rule.element, access->context->count, true,
                                            access->tight || use->partial));
        }
    } while (!find_all(access));
    return SVMX_OK;
}

/*
 * With one device, a merge only saves the host a download. That must pay for a twin, and for building the
 * merge's kernels. A tracked update asks for it, a lease needs the epoch, and a file would be written whole.
 */
static bool merge_pays(const svmx__use *use) {
    static const size_t worth_a_build = 256 * SVMX__MIB;
    const svmx__request *request = &use->request;
    svmx__buffer *buffer = use->buffer;
    if (needs_twin(use) && svmx__directory_held(&buffer->directory, request->range, SVMX__HOST) == 0)
        return false;
    return !request->rule.type || svmx__merge_for(buffer->context, &request->rule) ||
           buffer->counters.bytes_to_host >= worth_a_build || request->tracked || request->leases ||
           svmx__tree_overlap(&buffer->open_ranges[0], request->range) || buffer->host.kind->on_disk;
}

static void classify(const svmx__access *access, svmx__use *use) {
    svmx__request *request = &use->request;
    request->place =
        access->device == SVMX_HOST || svmx__use_in_place(use) ? SVMX__HOST : SVMX__DATA(access->device);
    request->device = access->device;
    request->only_device = access->context->count == 1;
    request->store = request->twin = NULL;
    if (merges(use))
        svmx__small_classify(use->buffer, request, use->partial);
    if (merges(use) && request->only_device && !use->shared.end && !merge_pays(use))
        request->mode = SVMX__WRITE;
    request->tracked &= merges(use);
}

svmx_status svmx__access_fits(svmx__access *access) {
    for (svmx__use *use = access->uses; use < access->uses + access->count; use++)
        classify(access, use);
    return check_fit(access);
}

static svmx_status admit(svmx__access *access, svmx__use *use) {
    svmx_context *context = access->context;
    svmx__request *request = &use->request;
    svmx__directory *directory = &use->buffer->directory;
    SVMX__TRY(svmx__open_ranges_check(use->buffer, request, access->device, access->waits));
    SVMX__TRY(svmx__buffer_admit_boxes(use->buffer, request, false));
    SVMX__TRY(request->mode == SVMX__OVERWRITE ? SVMX_OK
                                               : svmx__directory_inspect(directory, request->range));
    classify(access, use);
    SVMX__TRY(merges(use) ? svmx__shared_build(context) : SVMX_OK);
    return scans(use) && !svmx__merge_for(context, &request->rule)
               ? svmx__merge_build(context, &request->rule)
               : SVMX_OK;
}

svmx_status svmx__access_prepare(svmx__access *access) {
    svmx__assert_entered(access->context);
    svmx__use *end = access->uses + access->count;
    SVMX__TRY(access->waits ? SVMX_OK : svmx__backlog_limit(access->context));
    for (svmx__use *use = access->uses; use < end; use++)
        SVMX__TRY(admit(access, use));
    SVMX__TRY(access->device == SVMX_HOST ? SVMX_OK : place(access));
    for (svmx__use *use = access->uses; use < end; use++) {
        svmx__buffer_touch(use->buffer);
        SVMX__TRY(svmx__directory_prepare(&use->buffer->directory, &use->request));
    }
    return SVMX_OK;
}

svmx_status svmx__access_retry(svmx__access *access, svmx_status status) {
    if (status != SVMX_ERROR_DEVICE_MEMORY || access->tight || access->device == SVMX_HOST)
        return status;
    access->tight = true;
    SVMX__TRY(svmx__device_clear(&access->context->devices[access->device]));
    return SVMX__AGAIN;
}

svmx_status svmx__access_open(svmx__access *access) {
    svmx__access_begin(access->context);
    return svmx__access_retry(access, svmx__access_prepare(access));
}

/* Orders a task on a use's memory objects if `deps` is given, else records it. */
static void touch_blocks(const svmx__access *access, const svmx__use *use, svmx__deps *deps,
                         svmx__task *task) {
    const svmx__replica *replica = use->request.store;
    const bool shared = !replica && access->device != SVMX_HOST && use->buffer->host.kind->one_writer;
    const bool writes = use->request.mode != SVMX__READ;
    svmx__block_touch(replica ? replica->block : shared ? use->buffer->host.block : NULL, writes, deps, task);
    svmx__block_touch(replica && use->request.tracked ? replica->cards : NULL, writes, deps, task);
}

void svmx__access_gather(svmx__access *access, svmx__deps *deps) {
    for (svmx__use *use = access->uses; use < access->uses + access->count; use++) {
        svmx__directory_gather(&use->buffer->directory, &use->request, deps);
        touch_blocks(access, use, deps, NULL);
    }
}

void svmx__access_changed(svmx__buffer *buffer, svmx__range range) {
    svmx__hops_changed(buffer, range);
    if (buffer->lists[0].root || buffer->lists[1].root)
        buffer->context->hooks->changed(buffer, range);
    if (!buffer->has_images)
        return;
    SVMX__EACH_OVERLAP(node, &buffer->replicas, range) {
        svmx__replica_of(node)->stale = true;
    }
}

void svmx__access_commit(svmx__access *access, svmx__task *task) {
    svmx__assert_entered(access->context);
    svmx__use *end = access->uses + access->count;
    for (svmx__use *use = access->uses; use < end; use++) {
        svmx__directory_commit(&use->buffer->directory, &use->request, task);
        if (task)
            touch_blocks(access, use, NULL, task);
        svmx__displaced_access(use->buffer, &use->request);
        if (use->request.mode != SVMX__READ)
            svmx__access_changed(use->buffer, use->request.range);
    }
    for (svmx__use *use = access->uses; use < end; use++) {
        svmx__segments_tidy(&use->buffer->directory.map, use->request.range);
        svmx__replica_supersede(use->request.store);
        svmx__replica_supersede(use->request.twin);
    }
}
