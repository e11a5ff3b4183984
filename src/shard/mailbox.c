#include "shard/mailbox.h"

#include "access/access.h"
#include "embedded.h"
#include "memory/buffer.h"
#include "program/kernel.h"
#include "shard/shard.h"

#include <stdlib.h>

typedef struct svmx__shards {
    svmx_kernel *kernels[SVMX__SHARD_KERNELS];
    svmx__link idle; /* mailboxes */
} svmx__shards;

/* The hidden buffers go with the context's others. */
static void destroy(svmx__shards *shards) {
    if (!shards)
        return;
    SVMX__EACH(link, &shards->idle) {
        svmx__mailbox *mailbox = SVMX__OWNER(link, svmx__mailbox, link);
        free(mailbox->borders);
        free(mailbox);
    }
    for (size_t i = 0; i < SVMX__SHARD_KERNELS; i++)
        svmx_kernel_release(shards->kernels[i]);
    free(shards);
}

void svmx__shard_release(svmx_context *context) {
    destroy(context->shards);
    context->shards = NULL;
}

static svmx_status build(svmx_context *context, svmx__shards *shards) {
    static const char *const names[] = {[SVMX__COUNT_SENDS] = "count_sends",
                                        [SVMX__BIN_SENDS] = "bin_sends",
                                        [SVMX__APPLY_SENDS] = "apply_sends"};
    svmx_program *program;
    SVMX__TRY(svmx__program_build(context, svmx__tally_h, svmx__bins_cl, NULL, &program));
    svmx_status status = SVMX_OK;
    for (size_t i = 0; i < SVMX__SHARD_KERNELS && status == SVMX_OK; i++)
        status = svmx_kernel_create(program, names[i], &shards->kernels[i]);
    svmx_program_release(program);
    return status;
}

/* Two threads may both build, and the second throws its work away. */
static svmx_status set_up(svmx_context *context) {
    svmx__enter(context);
    const bool ready = context->shards != NULL;
    svmx__unlock(&context->scheduler);
    if (ready)
        return SVMX_OK;
    svmx__shards *shards = calloc(1, sizeof *shards);
    if (!shards)
        return SVMX__NO_MEMORY();
    svmx__link_init(&shards->idle);
    const svmx_status status = build(context, shards);
    svmx__enter(context);
    if (status == SVMX_OK && !context->shards) {
        context->shards = shards;
        shards = NULL;
    }
    svmx__unlock(&context->scheduler);
    destroy(shards);
    return status;
}

static svmx_status find_or_make(svmx__shards *shards, unsigned device, svmx__mailbox **mailbox) {
    SVMX__EACH(link, &shards->idle) {
        *mailbox = SVMX__OWNER(link, svmx__mailbox, link);
        if ((*mailbox)->device == device) {
            svmx__link_remove(link);
            return SVMX_OK;
        }
    }
    *mailbox = malloc(sizeof **mailbox);
    if (!*mailbox)
        return SVMX__NO_MEMORY();
    **mailbox = (svmx__mailbox){.device = device, .kernels = shards->kernels};
    return SVMX_OK;
}

static void forget_borders(svmx__mailbox *mailbox) {
    free(mailbox->borders);
    mailbox->borders = NULL;
}

static svmx_status grow(svmx_context *context, svmx__mailbox *mailbox, unsigned part, size_t size) {
    static const char *const names[] = {[SVMX__OUTBOX] = "outbox",
                                        [SVMX__SENT] = "outbox counts",
                                        [SVMX__RECORDS] = "bins",
                                        [SVMX__TALLY] = "bin totals",
                                        [SVMX__BORDERS] = "shard borders"};
    if (size <= mailbox->sizes[part])
        return SVMX_OK;
    if (part == SVMX__BORDERS)
        forget_borders(mailbox);
    SVMX__TRY(svmx_free(context, mailbox->parts[part]));
    mailbox->parts[part] = NULL;
    mailbox->sizes[part] = 0;
    void *bigger;
    SVMX__TRY(svmx__alloc(context, size, SVMX__ALLOC_HIDDEN, &bigger));
    mailbox->parts[part] = bigger;
    mailbox->sizes[part] = size;
    return svmx_set_name(context, bigger, names[part]);
}

svmx_status svmx__mailbox_take(svmx_context *context, unsigned device, const size_t *sizes,
                               svmx__mailbox **taken) {
    svmx__mailbox *mailbox;
    SVMX__TRY(set_up(context));
    svmx__enter(context);
    SVMX__TRY(svmx__leave(context, find_or_make(context->shards, device, &mailbox)));
    svmx_status status = SVMX_OK;
    for (unsigned part = 0; part < SVMX__MAILBOX_PARTS && status == SVMX_OK; part++)
        status = grow(context, mailbox, part, sizes[part]);
    if (status == SVMX_OK)
        *taken = mailbox;
    else
        svmx__mailbox_return(context, mailbox);
    return status;
}

void svmx__mailbox_return(svmx_context *context, svmx__mailbox *mailbox) {
    if (!mailbox)
        return;
    svmx__enter(context);
    svmx__link_append(&context->shards->idle, &mailbox->link);
    svmx__unlock(&context->scheduler);
}

svmx_status svmx__mailbox_set_borders(svmx_context *context, svmx__mailbox *mailbox, const uint64_t *borders,
                                      size_t size) {
    if (mailbox->borders && mailbox->borders_size == size && memcmp(mailbox->borders, borders, size) == 0)
        return SVMX_OK;
    forget_borders(mailbox);
    SVMX__TRY(svmx_copy(context, mailbox->parts[SVMX__BORDERS], borders, size));
    mailbox->borders = malloc(size);
    if (!mailbox->borders)
        return SVMX__NO_MEMORY();
    memcpy(mailbox->borders, borders, size);
    mailbox->borders_size = size;
    return SVMX_OK;
}

svmx_status svmx__mailbox_clear(svmx_context *context, svmx__mailbox *mailbox, unsigned part) {
    if (part == SVMX__BORDERS)
        forget_borders(mailbox);
    return svmx_fill(context, mailbox->parts[part], mailbox->sizes[part], &(char){0}, 1);
}
