#include "route.h"

#include "outcome.h"
#include "util.h"

typedef struct leg {
    const parcel *item;
    size_t at, size; /* Within the parcel. */
    char *staging;
    cl_event downloaded;
} leg;

size_t route_piece(size_t size) {
    return round_up(larger(size / 32, MIB), RECORD_BYTES * KIB);
}

/* Cuts the parcels into legs that take turns, so that every sender is busy from the start. */
static leg *plan(const route *self, const parcel *parcels, size_t count, size_t largest, size_t *legs_count) {
    size_t piece = self->piece ? self->piece : larger(largest, 1);
    leg *legs = allocate(count * (largest / piece + 1), sizeof *legs);
    size_t staged[SVMX_MAX_DEVICES] = {0};
    *legs_count = 0;
    for (size_t at = 0; at < largest; at += piece)
        for (const parcel *item = parcels; item < parcels + count; item++)
            if (at < item->size) {
                size_t size = smaller(piece, item->size - at);
                legs[(*legs_count)++] =
                    (leg){item, at, size, self->devices[item->from].staging + staged[item->from], NULL};
                staged[item->from] += size;
            }
    return legs;
}

static void download(const route *self, leg *part, bool overlap) {
    const plain_device *device = &self->devices[part->item->from];
    cl_command_queue queue = overlap ? device->down : device->run;
    (void)CL(clEnqueueReadBuffer, queue, part->item->source, CL_FALSE, part->item->offset + part->at,
             part->size, part->staging, 0, NULL, &part->downloaded);
    (void)CL(clFlush, queue);
    self->counters->bytes_to_host += part->size;
}

static void upload(const route *self, const leg *part, unsigned to, bool overlap) {
    cl_command_queue queue = overlap ? self->devices[to].up : self->devices[to].run;
    const parcel *item = part->item;
    size_t batch = self->batch ? self->batch : item->size;
    cl_mem target = item->targets[part->at / batch].on[to];
    size_t offset = part->at % batch;
    bool tell = self->arriving && (offset + part->size == batch || part->at + part->size == item->size);
    cl_event uploaded = NULL;
    (void)CL(clEnqueueWriteBuffer, queue, target, CL_FALSE, item->target_offset + offset, part->size,
             part->staging, 0, NULL, tell ? &uploaded : NULL);
    if (CL(clFlush, queue) && tell)
        self->arriving(self->user, to, target, offset + part->size, uploaded);
    if (uploaded)
        clReleaseEvent(uploaded);
    self->counters->bytes_to_device += part->size;
}

static void await(leg *part) {
    if (!part->downloaded)
        return;
    check_cl(clWaitForEvents(1, &part->downloaded), "clWaitForEvents");
    clReleaseEvent(part->downloaded);
    part->downloaded = NULL;
}

void route_send(const route *self, const parcel *parcels, size_t count) {
    size_t largest = 0;
    for (size_t i = 0; i < count; i++)
        largest = larger(largest, parcels[i].size);
    size_t total;
    leg *legs = plan(self, parcels, count, largest, &total);

    /* Parcels of one piece stay on the run queues, which saves a wait. */
    bool overlap = self->piece && largest > self->piece;
    if (overlap)
        plain_finish(self->devices, self->device_count);

    /* With every download queued at once, a card that serves two contexts could starve one of them. */
    size_t window = overlap ? 2 * (size_t)self->device_count : total;
    size_t queued = 0;
    for (; queued < smaller(window, total); queued++)
        download(self, &legs[queued], overlap);
    for (size_t i = 0; !self->piece && i < total; i++)
        await(&legs[i]);
    for (size_t i = 0; i < total; i++) {
        const parcel *item = legs[i].item;
        await(&legs[i]);
        if (queued < total)
            download(self, &legs[queued++], overlap);
        for (unsigned to = 0; to < self->device_count; to++)
            if (item->to == SVMX_ALL_DEVICES ? to != item->from : to == item->to)
                upload(self, &legs[i], to, overlap);
    }
    free(legs);
}

void route_finish(const route *self) {
    plain_flush(self->devices, self->device_count);
    for (unsigned d = 0; d < self->device_count; d++)
        check_cl(clFinish(self->devices[d].up), "clFinish");
    plain_finish(self->devices, self->device_count);
}
