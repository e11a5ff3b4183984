/*
 * Joins the devices' records. First a task on the host, the tally, gives each device's records their place
 * and sets the count. A caller that waits anyway then copies just those bytes. For any other the places are
 * not known yet, so each device stores its records with a kernel, and the merge carries them.
 */
#include "access/fail.h"
#include "append/append.h"
#include "append/set.h"
#include "embedded.h"
#include "memory/notice.h"

static _Thread_local const svmx__set *joining;

bool svmx__append_is_joining(const svmx__open_range *opened) {
    for (size_t i = 0; joining && i < joining->length; i++)
        if (opened == &joining->members[i].open_range)
            return true;
    return false;
}

static uint32_t saturate(uint64_t value) {
    return value > UINT32_MAX ? UINT32_MAX : (uint32_t)value;
}

static uint32_t capacity_of(const svmx__member *list) {
    return saturate(list->size / list->record_size);
}

typedef struct tally {
    svmx__task task;
    svmx__buffer *owner; /* of the count */
    size_t offset;
    bool reports;                           /* an overflow */
    uint32_t capacity;                      /* of the shortest list */
    svmx__range records;                    /* that list's addresses */
    size_t devices;                         /* that were used */
    svmx__ledger *hosted[SVMX_MAX_DEVICES]; /* NULL for a device that was not used */
    svmx__ledger ledgers[SVMX_MAX_DEVICES]; /* copies, for a caller that waits */
} tally;

static svmx_status add_up(svmx__task *task) {
    tally *sum = (tally *)task;
    const svmx__range word = {sum->offset, sum->offset + sizeof(uint32_t)};
    uint32_t count;
    SVMX__TRY(svmx__host_read(&sum->owner->host, word, (char *)&count));
    uint64_t total = count;
    for (unsigned d = 0; d < SVMX_MAX_DEVICES; d++) {
        svmx__ledger *ledger = sum->hosted[d];
        if (!ledger)
            continue;
        ledger->first = saturate(total);
        sum->ledgers[d] = *ledger;
        total += ledger->count;
    }
    if (sum->reports && total > sum->capacity && total > count) {
        const char *source = sum->owner->host.base + sum->offset;
        svmx__say("the append list that is counted at offset %zu of %s overflowed: it has room for "
                  "%u records, but got %llu",
                  sum->offset, svmx__buffer_name(sum->owner), sum->capacity, (unsigned long long)total);
        svmx__notice_about(sum->owner->context, SVMX_ERROR_OVERFLOW, source,
                           svmx__addresses(source, sizeof count), sum->records);
    }
    count = saturate(total);
    return svmx__host_write(&sum->owner->host, word, (char *)&count);
}

static const svmx__member *shortest_list(const svmx__set *set) {
    const svmx__member *shortest = &set->members[1];
    SVMX__EACH_LIST(list, set) {
        shortest = capacity_of(list) < capacity_of(shortest) ? list : shortest;
    }
    return shortest;
}

static svmx_status submit_tally(svmx_context *context, const svmx__set *set, tally **made) {
    static const svmx__task_type type = {SVMX__INLINE, add_up, NULL};
    static const char reason[] = "an append list is joined";
    const svmx__member *count = &set->members[0];
    const svmx__member *shortest = shortest_list(set);
    svmx__use uses[1 + SVMX_MAX_DEVICES];
    svmx__access access = {context, SVMX_HOST, uses, 1};
    svmx__deps deps = {0};
    SVMX__TRY(svmx__use_init(context, count->pointer, count->size, SVMX__WRITE, reason, &uses[0]));
    for (unsigned d = 0; d < context->count; d++)
        if (set->used[d])
            SVMX__TRY(svmx__use_init(context, count->hidden[d], sizeof(svmx__ledger), SVMX__WRITE, reason,
                                     &uses[access.count++]));
    SVMX__TRY(svmx__access_open(&access));
    svmx__access_gather(&access, &deps);
    svmx__buffer *const told[] = {uses[0].buffer,
                                  shortest->size ? shortest->open_range.buffer : uses[0].buffer};
    for (size_t i = 0; i < SVMX__COUNT(told); i++)
        svmx__hazard_order(&told[i]->audits, false, &deps);
    tally *sum = *made = svmx__task_new(&context->scheduler, &type, sizeof *sum, NULL, &deps);
    if (!sum)
        return SVMX_ERROR_HOST_MEMORY;
    sum->owner = uses[0].buffer;
    sum->offset = uses[0].reach.begin;
    sum->records = svmx__addresses(shortest->pointer, shortest->size);
    sum->capacity = capacity_of(shortest);
    sum->reports = set->declared;
    sum->devices = access.count - 1;
    for (unsigned d = 0, i = 1; d < context->count; d++)
        sum->hosted[d] = set->used[d] ? (void *)uses[i++].buffer->host.bytes : NULL;
    svmx__task_submit(svmx__task_retain(&sum->task), NULL);
    svmx__access_commit(&access, &sum->task);
    for (size_t i = 0; i < SVMX__COUNT(told); i++)
        svmx__hazard_record(&told[i]->audits, false, &sum->task);
    return SVMX_OK;
}

static svmx_status start_tally(svmx_context *context, const svmx__set *set, tally **made) {
    SVMX__RETURN_LOCKED(context, submit_tally(context, set, made));
}

static svmx_status copy_records(svmx_context *context, const svmx__member *list, tally *sum) {
    svmx__enter(context);
    const svmx_status added = svmx__leave(context, svmx__scheduler_wait(&context->scheduler, &sum->task));
    if (added != SVMX_OK) { /* an earlier command's failure, which is for whoever reads the list */
        svmx__range_fail(context, list->pointer, list->size, added);
        return SVMX_OK;
    }
    const size_t capacity = capacity_of(list);
    for (unsigned d = 0; d < context->count; d++) {
        const size_t first = svmx__min(sum->ledgers[d].first, capacity);
        const size_t kept = svmx__min(sum->ledgers[d].count, capacity - first);
        const size_t size = kept * list->record_size;
        if (size == 0)
            continue;
        /* Among several devices the places differ at each join, and a copy on one would leave a replica. */
        SVMX__TRY(sum->devices > 1 ? svmx_prefetch(context, list->hidden[d], size, SVMX_HOST) : SVMX_OK);
        SVMX__TRY(svmx_copy(context, list->pointer + first * list->record_size, list->hidden[d], size));
    }
    return SVMX_OK;
}

static svmx_status find_kernel(svmx_context *context, bool words, svmx_kernel **kernel) {
    svmx__appends *appends = context->appends;
    const char *options[SVMX_MAX_DEVICES];
    for (unsigned d = 0; d < context->count; d++)
        options[d] = "-cl-kernel-arg-info";
    if (!appends->program)
        SVMX__TRY(
            svmx__program_compile(context, (const char *[]){svmx__place_cl}, 1, options, &appends->program));
    if (!appends->place[words])
        SVMX__TRY(svmx_kernel_create(appends->program, words ? "svmx_place_uint" : "svmx_place_uchar",
                                     &appends->place[words]));
    *kernel = appends->place[words];
    return SVMX_OK;
}

static svmx_status place_records(svmx_context *context, const svmx__set *set, const svmx__member *list) {
    enum { GROUP = 64, MOST_GROUPS = 512 };
    const bool words = (uintptr_t)list->pointer % 4 == 0 && list->record_size % 4 == 0;
    const uint64_t units_in_record = list->record_size / (words ? 4 : 1);
    const uint32_t capacity = capacity_of(list);
    const size_t size = capacity * list->record_size;
    svmx_kernel *kernel;
    SVMX__TRY(find_kernel(context, words, &kernel));
    unsigned first = 0;
    while (!set->used[first])
        first++;
    /* A read before and after keeps these stores out of any other epoch of stores. */
    SVMX__TRY(svmx_prefetch(context, list->pointer, size, first));
    for (unsigned d = first; d < context->count; d++) {
        const size_t group = svmx__min(GROUP, kernel->entries[d].info.max_group_size);
        const size_t groups = svmx__min(svmx__divide_up(size, 16 * group), MOST_GROUPS);
        svmx__operand operands[] = {
            svmx__operand_range(list->pointer, size, SVMX__UPDATE),
            svmx__operand_range(list->hidden[d], size, SVMX__READ),
            svmx__operand_range(set->members[0].hidden[d], sizeof(svmx__ledger), SVMX__READ),
            svmx__operand_value(&units_in_record, sizeof units_in_record),
            svmx__operand_value(&capacity, sizeof capacity)};
        const svmx__call call = {
            kernel, d, {1, {groups * group}, {group}}, operands, SVMX__COUNT(operands), .internal = true};
        SVMX__TRY(svmx__rule_make(SVMX_STORE, words ? SVMX_U32 : SVMX_U8, &operands[0].footprints[0].rule));
        SVMX__TRY(set->used[d] ? svmx__launch(&call) : SVMX_OK);
    }
    return svmx_prefetch(context, list->pointer, size, first);
}

static svmx_status join(svmx_context *context, svmx__set *set, bool waits) {
    tally *sum;
    SVMX__TRY(start_tally(context, set, &sum));
    svmx_status status = SVMX_OK;
    SVMX__EACH_LIST(list, set) {
        /* The kernels need room for the whole list and its twin. The copies need none, and may repeat their
         * work. */
        if (status == SVMX_OK && capacity_of(list) > 0 &&
            (waits || place_records(context, set, list) != SVMX_OK))
            status = copy_records(context, list, sum);
        if (status != SVMX_OK)
            svmx__range_fail(context, list->pointer, list->size, status);
    }
    svmx__enter(context);
    svmx__task_release(&sum->task);
    (void)svmx__leave(context, SVMX_OK);
    svmx__set_close(context, set);
    return status;
}

svmx_status svmx__set_join(svmx_context *context, svmx__set *set, bool waits) {
    bool used = false;
    for (unsigned d = 0; d < context->count; d++)
        used |= set->used[d];
    if (!used) {
        svmx__set_close(context, set);
        return SVMX_OK;
    }
    joining = set;
    const svmx_status status = join(context, set, waits);
    joining = NULL;
    return status;
}
