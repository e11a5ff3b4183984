#include "memory/pins.h"

#include "memory/release.h"
#include "os/pages.h"

#include <stdlib.h>

static const size_t chunk_size = 32 * SVMX__MIB;

typedef struct chunk {
    svmx__task *task; /* that pins it */
    svmx__device *device;
    cl_mem pin;
    size_t size; /* counted against the budget */
} chunk;

struct svmx__pins {
    size_t count;
    chunk chunks[];
};

typedef struct pin_task {
    svmx__task task;
    svmx__device *device;
    chunk *chunk;
    char *memory;
    cl_mem pin;
} pin_task;

static svmx_status run(svmx__task *task) {
    pin_task *job = (pin_task *)task;
    /* The driver would fault the pages in one thread at a time. */
    svmx__pages_populate(job->memory, job->chunk->size);
    job->pin = svmx__pin(job->device, job->memory, job->chunk->size);
    return SVMX_OK; /* a transfer works on memory that is not pinned, too */
}

static void end(svmx__task *task) {
    pin_task *job = (pin_task *)task;
    job->chunk->pin = job->pin;
    job->chunk->device = job->device;
    if (!job->pin) {
        job->device->context->pinned -= job->chunk->size;
        job->chunk->size = 0;
    }
    svmx__task_assign(&job->chunk->task, NULL);
}

static void start_pinning(svmx__buffer *buffer, svmx__device *device, svmx__task *parent, chunk *entry,
                          svmx__range whole) {
    static const svmx__task_type type = {SVMX__ON_WORKER, run, end, .anywhere = true};
    svmx__deps none = {0};
    pin_task *job = svmx__task_new(parent->scheduler, &type, sizeof *job, NULL, &none);
    if (!job)
        return;
    svmx__host_expect(&buffer->host, whole);
    job->task.label = (svmx__label){SVMX__WORK_NONE, "pin", buffer, svmx__length(whole)};
    job->device = device;
    job->chunk = entry;
    job->memory = buffer->host.bytes + whole.begin;
    entry->size = svmx__length(whole);
    device->context->pinned += entry->size;
    svmx__task_assign(&entry->task, &job->task);
    svmx__task_submit(&job->task, parent);
}

static chunk *chunk_at(svmx__host_memory *host, size_t index) {
    if (!host->pins) {
        const size_t count = host->size / chunk_size + 2;
        host->pins = calloc(1, sizeof *host->pins + count * sizeof(chunk));
        if (!host->pins)
            return NULL;
        host->pins->count = count;
    }
    return &host->pins->chunks[index];
}

void svmx__pins_cover(svmx__buffer *buffer, svmx__device *device, svmx__task *parent, svmx__range *range,
                      svmx__deps *deps, bool *pinned) {
    svmx_context *context = buffer->context;
    svmx__host_memory *host = &buffer->host;
    *pinned = false;
    /* Chunks are aligned in the address space. They leave out the pages that registered memory shares. */
    const size_t page = svmx__page_size();
    const uintptr_t address = (uintptr_t)host->bytes;
    const svmx__range pages = {-address % page, host->size - (address + host->size) % page};
    if (range->begin < pages.begin || range->begin >= pages.end) {
        range->end = range->begin < pages.begin ? svmx__min(range->end, pages.begin) : range->end;
        return;
    }
    const size_t lead = address % chunk_size;
    const size_t index = (lead + range->begin) / chunk_size;
    const svmx__range whole = {index ? index * chunk_size - lead : pages.begin,
                               svmx__min((index + 1) * chunk_size - lead, pages.end)};
    /* Pinning makes all of a chunk resident, so it takes a large transfer. */
    const bool worth = svmx__length(*range) >= svmx__max(SVMX__LEAST_PIN, svmx__length(whole) / 8);
    range->end = svmx__min(range->end, whole.end);
    chunk *entry = worth || host->pins ? chunk_at(host, index) : NULL;
    if (!entry)
        return;
    /* The last part of the budget is for staging. */
    if (worth && !entry->size && context->pinned + svmx__length(whole) <= context->pinned_budget / 16 * 15)
        start_pinning(buffer, device, parent, entry, whole);
    svmx__deps_after(deps, entry->task);
    *pinned = entry->size > 0;
}

static void unpinned(void *buffer) {
    ((svmx__buffer *)buffer)->tasks--;
}

bool svmx__pins_release(svmx__buffer *buffer) {
    struct svmx__pins *pins = buffer->host.pins;
    for (size_t i = 0; pins && i < pins->count; i++) {
        const chunk *entry = &pins->chunks[i];
        if (!entry->pin)
            continue;
        buffer->context->pinned -= entry->size;
        buffer->tasks++;
        svmx__release(entry->device, (svmx__garbage){entry->pin, .then = unpinned, .argument = buffer});
    }
    free(pins);
    buffer->host.pins = NULL;
    return buffer->tasks == 0;
}
