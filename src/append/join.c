/*
 * Joins the devices' records. First a task on the host, the tally, gives each device's records their place
 * and sets the count. A caller that waits anyway then copies just those bytes. For any other the places are
 * not known yet, so each device stores its records with a kernel, and the merge carries them.
 */
#include "access/fail.h"
#include "append/append.h"
#include "append/list.h"
#include "embedded.h"
#include "memory/notice.h"

static _Thread_local const svmx__list *joining;

bool svmx__append_is_joining(const svmx__open_range *opened) {
    return joining && (opened == &joining->open_ranges[0] || opened == &joining->open_ranges[1]);
}

typedef struct tally {
    svmx__task task;
    svmx__buffer *owner; /* of the count */
    size_t offset, capacity;
    svmx__range records; /* their addresses */
    size_t count;
    svmx__ledger *hosted[SVMX_MAX_DEVICES]; /* those of the devices that were used, in order */
    svmx__ledger ledgers[SVMX_MAX_DEVICES]; /* copies, for a caller that waits */
} tally;

static svmx_status add_up(svmx__task *task) {
    tally *sum = (tally *)task;
    const svmx__range word = {sum->offset, sum->offset + sizeof(uint32_t)};
    uint32_t count;
    SVMX__TRY(svmx__host_read(&sum->owner->host, word, (char *)&count));
    uint64_t total = count;
    for (size_t i = 0; i < sum->count; i++) {
        svmx__ledger *ledger = sum->hosted[i];
        ledger->first = (uint32_t)(total < sum->capacity ? total : sum->capacity);
        ledger->kept = (uint32_t)svmx__min(ledger->count, sum->capacity - ledger->first);
        sum->ledgers[i] = *ledger;
        total += ledger->count;
    }
    if (total > sum->capacity && total > count) {
        const char *source = sum->owner->host.base + sum->offset;
        svmx__say("the append list that is counted at offset %zu of %s overflowed: it has room for "
                  "%zu records, but got %llu",
                  sum->offset, svmx__buffer_name(sum->owner), sum->capacity, (unsigned long long)total);
        svmx__notice_about(sum->owner->context, SVMX_ERROR_OVERFLOW, source,
                           svmx__addresses(source, sizeof count), sum->records);
    }
    count = total > UINT32_MAX ? UINT32_MAX : (uint32_t)total;
    return svmx__host_write(&sum->owner->host, word, (char *)&count);
}

static svmx_status submit_tally(svmx_context *context, const svmx__list *list, tally **made) {
    static const svmx__task_type type = {SVMX__INLINE, add_up, NULL};
    static const char reason[] = "an append list is joined";
    svmx__use uses[1 + SVMX_MAX_DEVICES];
    svmx__access access = {context, SVMX_HOST, uses, 1};
    svmx__deps deps = {0};
    SVMX__TRY(svmx__use_init(context, list->count, sizeof *list->count, SVMX__WRITE, reason, &uses[0]));
    for (const struct svmx__part *part = list->parts; part < list->parts + context->count; part++)
        if (part->used)
            SVMX__TRY(svmx__use_init(context, part->ledger, sizeof(svmx__ledger), SVMX__WRITE, reason,
                                     &uses[access.count++]));
    SVMX__TRY(svmx__access_open(&access));
    svmx__access_gather(&access, &deps);
    svmx__buffer *const told[] = {uses[0].buffer, list->size ? list->open_ranges[1].buffer : uses[0].buffer};
    for (size_t i = 0; i < SVMX__COUNT(told); i++)
        svmx__hazard_order(&told[i]->audits, false, &deps);
    tally *sum = *made = svmx__task_new(&context->scheduler, &type, sizeof *sum, NULL, &deps);
    if (!sum)
        return SVMX_ERROR_HOST_MEMORY;
    sum->owner = uses[0].buffer;
    sum->offset = uses[0].reach.begin;
    sum->records = svmx__addresses(list->records, list->size);
    sum->capacity = svmx__min(list->size / list->record_size, UINT32_MAX);
    for (size_t i = 1; i < access.count; i++)
        sum->hosted[sum->count++] = (void *)uses[i].buffer->host.bytes;
    svmx__task_submit(svmx__task_retain(&sum->task), NULL);
    svmx__access_commit(&access, &sum->task);
    for (size_t i = 0; i < SVMX__COUNT(told); i++)
        svmx__hazard_record(&told[i]->audits, false, &sum->task);
    return SVMX_OK;
}

static svmx_status start_tally(svmx_context *context, const svmx__list *list, tally **made) {
    SVMX__RETURN_LOCKED(context, submit_tally(context, list, made));
}

static svmx_status copy_records(svmx_context *context, const svmx__list *list, tally *sum) {
    svmx__enter(context);
    const svmx_status added = svmx__leave(context, svmx__scheduler_wait(&context->scheduler, &sum->task));
    if (added != SVMX_OK) { /* an earlier command's failure, which is for whoever reads the list */
        svmx__range_fail(context, list->records, list->size, added);
        return SVMX_OK;
    }
    const svmx__ledger *ledger = sum->ledgers;
    for (const struct svmx__part *part = list->parts; part < list->parts + context->count; part++) {
        if (part->used && ledger->kept > 0)
            SVMX__TRY(svmx_copy(context, list->records + ledger->first * list->record_size, part->records,
                                ledger->kept * list->record_size));
        ledger += part->used;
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

static svmx_status place_records(svmx_context *context, const svmx__list *list) {
    enum { GROUP = 64, MOST_GROUPS = 512 };
    const bool words = (uintptr_t)list->records % 4 == 0 && list->record_size % 4 == 0;
    const uint64_t units_in_record = list->record_size / (words ? 4 : 1);
    const size_t size = list->size - list->size % list->record_size;
    svmx_kernel *kernel;
    SVMX__TRY(find_kernel(context, words, &kernel));
    unsigned first = 0;
    while (!list->parts[first].used)
        first++;
    /* A read before and after keeps these stores out of any other epoch of stores. */
    SVMX__TRY(svmx_prefetch(context, list->records, size, first));
    for (unsigned d = first; d < context->count; d++) {
        const struct svmx__part *part = &list->parts[d];
        const size_t group = svmx__min(GROUP, kernel->entries[d].info.max_group_size);
        const size_t groups = svmx__min(svmx__divide_up(size, 16 * group), MOST_GROUPS);
        svmx__operand operands[] = {svmx__operand_range(list->records, size, SVMX__UPDATE),
                                    svmx__operand_range(part->records, size, SVMX__READ),
                                    svmx__operand_range(part->ledger, sizeof(svmx__ledger), SVMX__READ),
                                    svmx__operand_value(&units_in_record, sizeof units_in_record)};
        const svmx__call call = {
            kernel, d, {1, {groups * group}, {group}}, operands, SVMX__COUNT(operands), .internal = true};
        SVMX__TRY(svmx__rule_make(SVMX_STORE, words ? SVMX_U32 : SVMX_U8, &operands[0].footprints[0].rule));
        SVMX__TRY(part->used ? svmx__launch(&call) : SVMX_OK);
    }
    return svmx_prefetch(context, list->records, size, first);
}

static svmx_status join(svmx_context *context, svmx__list *list, bool waits) {
    tally *sum;
    SVMX__TRY(start_tally(context, list, &sum));
    svmx_status status = SVMX_OK;
    /* The kernels need room for the whole list and its twin. The copies need none, and may repeat their work.
     */
    if (list->size >= list->record_size && (waits || place_records(context, list) != SVMX_OK))
        status = copy_records(context, list, sum);
    svmx__enter(context);
    svmx__task_release(&sum->task);
    (void)svmx__leave(context, SVMX_OK);
    if (status != SVMX_OK)
        svmx__range_fail(context, list->records, list->size, status);
    svmx__list_close(context, list);
    return status;
}

svmx_status svmx__list_join(svmx_context *context, svmx__list *list, bool waits) {
    bool used = false;
    for (unsigned d = 0; d < context->count; d++)
        used |= list->parts[d].used;
    if (!used) {
        svmx__list_close(context, list);
        return SVMX_OK;
    }
    joining = list;
    const svmx_status status = join(context, list, waits);
    joining = NULL;
    return status;
}
