/* Opens and closes sets, and keeps their hidden buffers for the next time. */
#include "append/set.h"

#include <stdlib.h>

static size_t hidden_size(const svmx__member *member) {
    return member->record_size ? member->size : sizeof(svmx__ledger);
}

static void destroy(svmx_context *context, svmx__set *set) {
    svmx__link_remove(&set->link);
    SVMX__EACH_MEMBER(member, set) {
        for (unsigned d = 0; d < context->count; d++)
            (void)svmx_free(context, member->hidden[d]);
    }
    free(set);
}

static bool is_orphan(svmx_context *context, const svmx__set *set) {
    bool orphan = false;
    svmx__enter(context);
    SVMX__EACH_LIST(list, set) {
        orphan |= !svmx__buffer_at(context, list->size ? list->pointer : set->members[0].pointer);
    }
    (void)svmx__leave(context, SVMX_OK);
    return orphan;
}

void svmx__sets_trim(svmx_context *context, size_t most) {
    size_t left = 0;
    SVMX__EACH(link, &context->appends->spare) {
        left++;
    }
    SVMX__EACH(link, &context->appends->spare) {
        svmx__set *set = SVMX__OWNER(link, svmx__set, link);
        if (left-- > most || is_orphan(context, set))
            destroy(context, set);
    }
}

/* The first of `sets` whose members have the sizes of those `named`, and if `exactly`, are those. */
static svmx__set *find(svmx__link *sets, const svmx__set *named, bool exactly) {
    SVMX__EACH(link, sets) {
        svmx__set *set = SVMX__OWNER(link, svmx__set, link);
        bool alike = set->length == named->length;
        for (size_t i = 0; i < named->length && alike; i++) {
            const svmx__member *a = &set->members[i];
            const svmx__member *b = &named->members[i];
            alike = a->size == b->size &&
                    (!exactly || (a->pointer == b->pointer && a->record_size == b->record_size));
        }
        if (alike)
            return set;
    }
    return NULL;
}

static svmx__set *take_spare(svmx_context *context, const svmx__set *named) {
    svmx__set *set = find(&context->appends->spare, named, false);
    if (set) {
        svmx__link_remove(&set->link);
        return set;
    }
    svmx__sets_trim(context, SVMX__SPARE_SETS - 1);
    return calloc(1, sizeof *set + named->length * sizeof *set->members);
}

/* Needs the lock. */
static svmx_status try_open(svmx_context *context, svmx__set *set) {
    SVMX__EACH_MEMBER(member, set) {
        const svmx__footprint footprint = svmx__footprint_of(member->pointer, member->size, SVMX__WRITE);
        svmx__use use;
        SVMX__TRY(svmx__use_of(context, &footprint, NULL, &use));
        SVMX__TRY(use.buffer ? svmx__open_ranges_check(use.buffer, &use.request, SVMX_HOST, false) : SVMX_OK);
        SVMX__TRY(use.buffer ? svmx__buffer_admit(use.buffer, use.reach, true) : SVMX_OK);
        member->open_range =
            (svmx__open_range){SVMX__BY_APPEND, use.buffer, use.request, SVMX_HOST, SVMX__OPEN};
    }
    /* The join may write only the new records, but later updates anywhere in a list must follow earlier. */
    SVMX__EACH_LIST(list, set) {
        svmx__buffer *buffer = list->open_range.buffer;
        if (!buffer)
            continue;
        svmx__buffer_touch(buffer);
        SVMX__TRY(svmx__directory_close(&buffer->directory, list->open_range.request.range,
                                        "an append list is opened"));
    }
    SVMX__EACH_MEMBER(member, set) {
        if (member->open_range.buffer)
            svmx__open_range_add(&member->open_range);
    }
    return SVMX_OK;
}

static svmx_status open_ranges(svmx_context *context, svmx__set *set) {
    SVMX__RETURN_LOCKED(context, try_open(context, set));
}

svmx_status svmx__set_open(svmx_context *context, const svmx__set *named, svmx__set **found) {
    *found = find(&context->appends->open, named, true);
    if (*found)
        return SVMX_OK;
    svmx__set *set = *found = take_spare(context, named);
    if (!set)
        return SVMX__NO_MEMORY();
    set->length = named->length;
    for (size_t i = 0; i < set->length; i++) {
        set->members[i].pointer = named->members[i].pointer;
        set->members[i].size = named->members[i].size;
        set->members[i].record_size = named->members[i].record_size;
    }
    const svmx_status status = open_ranges(context, set);
    svmx__link_append(status == SVMX_OK ? &context->appends->open : &context->appends->spare, &set->link);
    return status;
}

svmx_status svmx__set_provide(svmx_context *context, svmx__set *set, unsigned device) {
    SVMX__EACH_MEMBER(member, set) {
        void *made;
        if (member->hidden[device] || member->size == 0)
            continue;
        SVMX__TRY(svmx__alloc(context, hidden_size(member), SVMX__ALLOC_HIDDEN, &made));
        member->hidden[device] = made;
        SVMX__TRY(svmx_set_name(
            context, made, member->record_size ? "a device's append list" : "a device's append counter"));
    }
    return SVMX_OK;
}

/* A lazy fill moves nothing, clears a failure, and leaves an eviction nothing to save. */
static svmx_status wipe(svmx_context *context, const svmx__set *set, unsigned device) {
    SVMX__EACH_MEMBER(member, set) {
        if (member->hidden[device])
            SVMX__TRY(svmx_fill(context, member->hidden[device], hidden_size(member), "", 1));
    }
    return SVMX_OK;
}

void svmx__set_close(svmx_context *context, svmx__set *set) {
    svmx__enter(context);
    SVMX__EACH_MEMBER(member, set) {
        svmx__open_range_remove(&member->open_range);
    }
    (void)svmx__leave(context, SVMX_OK);
    svmx__link_remove(&set->link);
    svmx__link_append(&context->appends->spare, &set->link);
    set->declared = false;
    bool clean = true;
    for (unsigned d = 0; d < context->count; d++) {
        clean = clean && (!set->used[d] || wipe(context, set, d) == SVMX_OK);
        set->used[d] = false;
    }
    if (!clean)
        destroy(context, set);
}
