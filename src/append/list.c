/* Opens and closes lists, and keeps their hidden buffers for the next time. */
#include "append/list.h"

#include <stdlib.h>

static void destroy(svmx_context *context, svmx__list *list) {
    svmx__link_remove(&list->link);
    for (unsigned d = 0; d < context->count; d++) {
        (void)svmx_free(context, list->parts[d].records);
        (void)svmx_free(context, list->parts[d].ledger);
    }
    free(list);
}

void svmx__lists_trim(svmx_context *context, size_t most) {
    size_t left = 0;
    SVMX__EACH(link, &context->appends->spare) {
        left++;
    }
    SVMX__EACH(link, &context->appends->spare) {
        svmx__list *list = SVMX__OWNER(link, svmx__list, link);
        svmx__enter(context);
        const bool orphan = !svmx__buffer_at(context, list->size ? (void *)list->records : list->count);
        (void)svmx__leave(context, SVMX_OK);
        if (left-- > most || orphan)
            destroy(context, list);
    }
}

static svmx__list *take_spare(svmx_context *context, size_t size) {
    SVMX__EACH(link, &context->appends->spare) {
        svmx__list *list = SVMX__OWNER(link, svmx__list, link);
        if (list->size == size) {
            svmx__link_remove(link);
            return list;
        }
    }
    svmx__lists_trim(context, SVMX__SPARE_LISTS - 1);
    svmx__list *list = calloc(1, sizeof *list + context->count * sizeof *list->parts);
    if (list)
        list->size = size;
    return list;
}

/* Needs the lock. */
static svmx_status try_open(svmx_context *context, const svmx__operand *operand, svmx__list *list) {
    svmx__use uses[2]; /* the count, and the records */
    for (size_t i = 0; i < 2; i++) {
        svmx__use *use = &uses[i];
        SVMX__TRY(svmx__use_of(context, &operand->footprints[1 - i], NULL, use));
        SVMX__TRY(use->buffer ? svmx__open_ranges_check(use->buffer, &use->request, SVMX_HOST, false)
                              : SVMX_OK);
        SVMX__TRY(use->buffer ? svmx__buffer_admit(use->buffer, use->reach, true) : SVMX_OK);
    }
    /* The join may write only the new records, but later updates anywhere in the list must follow earlier. */
    if (uses[1].buffer) {
        svmx__buffer_touch(uses[1].buffer);
        SVMX__TRY(
            svmx__directory_close(&uses[1].buffer->directory, uses[1].reach, "an append list is opened"));
    }
    for (size_t i = 0; i < 2; i++) {
        list->open_ranges[i] =
            (svmx__open_range){SVMX__BY_APPEND, uses[i].buffer, uses[i].request, SVMX_HOST, SVMX__OPEN};
        if (uses[i].buffer)
            svmx__open_range_add(&list->open_ranges[i]);
    }
    return SVMX_OK;
}

static svmx_status open_ranges(svmx_context *context, const svmx__operand *operand, svmx__list *list) {
    SVMX__RETURN_LOCKED(context, try_open(context, operand, list));
}

/* A lazy fill moves nothing, clears a failure, and leaves an eviction nothing to save. */
static svmx_status wipe(svmx_context *context, const svmx__list *list, const struct svmx__part *part) {
    SVMX__TRY(part->records ? svmx_fill(context, part->records, list->size, "", 1) : SVMX_OK);
    return svmx_fill(context, part->ledger, sizeof(svmx__ledger), "", 1);
}

svmx_status svmx__list_open(svmx_context *context, const svmx__operand *operand, svmx__list **found) {
    const svmx__footprint *records = &operand->footprints[0];
    uint32_t *count = svmx__unconst(operand->footprints[1].pointer);
    SVMX__EACH(link, &context->appends->open) {
        svmx__list *list = *found = SVMX__OWNER(link, svmx__list, link);
        if (list->records == records->pointer && list->size == records->size &&
            list->record_size == operand->detail && list->count == count)
            return SVMX_OK;
    }
    svmx__list *list = *found = take_spare(context, records->size);
    if (!list)
        return SVMX__NO_MEMORY();
    list->records = svmx__unconst(records->pointer);
    list->record_size = operand->detail;
    list->count = count;
    const svmx_status status = open_ranges(context, operand, list);
    svmx__link_append(status == SVMX_OK ? &context->appends->open : &context->appends->spare, &list->link);
    return status;
}

static svmx_status hide(svmx_context *context, size_t size, const char *name, void **pointer) {
    void *made;
    SVMX__TRY(svmx__alloc(context, size, SVMX__ALLOC_HIDDEN, &made));
    *pointer = made;
    return svmx_set_name(context, made, name);
}

svmx_status svmx__list_lend(const svmx__call *call, svmx__list *list, svmx__operand operands[2]) {
    svmx_context *context = svmx__call_context(call);
    struct svmx__part *part = &list->parts[call->device];
    if (!part->records && list->size > 0)
        SVMX__TRY(hide(context, list->size, "a device's append list", &part->records));
    if (!part->ledger)
        SVMX__TRY(hide(context, sizeof(svmx__ledger), "a device's append counter", &part->ledger));
    operands[0] = svmx__operand_range(part->records, list->size, part->used ? SVMX__WRITE : SVMX__OVERWRITE);
    operands[1] = svmx__operand_range(part->ledger, sizeof(svmx__ledger), SVMX__WRITE);
    part->used |= call->purpose == SVMX__TO_RUN;
    return SVMX_OK;
}

void svmx__list_close(svmx_context *context, svmx__list *list) {
    svmx__enter(context);
    svmx__open_range_remove(&list->open_ranges[0]);
    svmx__open_range_remove(&list->open_ranges[1]);
    (void)svmx__leave(context, SVMX_OK);
    svmx__link_remove(&list->link);
    svmx__link_append(&context->appends->spare, &list->link);
    bool clean = true;
    for (struct svmx__part *part = list->parts; part < list->parts + context->count; part++) {
        clean = clean && (!part->used || wipe(context, list, part) == SVMX_OK);
        part->used = false;
    }
    if (!clean)
        destroy(context, list);
}
