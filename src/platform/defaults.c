/* The devices that svmx takes when the user names none, and why it leaves out the others. */
#include "platform/discover.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

typedef struct entry {
    svmx__hardware hardware;
    bool out;
} entry;

typedef struct census {
    entry *entries;
    size_t count;
    svmx__selection *selection;
} census;

__attribute__((format(printf, 2, 3))) static void note(svmx__selection *selection, const char *format, ...) {
    const size_t used = strlen(selection->left_out);
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(selection->left_out + used, sizeof selection->left_out - used, format, arguments);
    va_end(arguments);
}

static void leave_out(const census *all, entry *device, const char *why) {
    const svmx__hardware *hardware = &device->hardware;
    note(all->selection, "%u.%u (%s, on %s): %s\n", hardware->platform_index, hardware->device_index,
         hardware->name, hardware->platform_name, why);
    device->out = true;
}

/* One broken driver must not take the others with it. */
static svmx_status add_platform(census *all, cl_platform_id platform, unsigned p) {
    svmx__listing list;
    if (svmx__list_devices(platform, CL_DEVICE_TYPE_ALL, &list) != SVMX_OK)
        note(all->selection, "platform %u: %s\n", p, svmx_error_message());
    if (list.count == 0)
        return SVMX_OK;
    entry *entries = realloc(all->entries, (all->count + list.count) * sizeof *entries);
    if (!entries)
        return SVMX__NO_MEMORY();
    all->entries = entries;
    for (cl_uint d = 0; d < list.count; d++) {
        entry *device = &entries[all->count];
        const svmx_status status = svmx__hardware_query(list.ids[d], &device->hardware);
        if (status == SVMX_ERROR_HOST_MEMORY)
            return status;
        if (status != SVMX_OK) {
            note(all->selection, "%u.%u: %s\n", p, d, svmx_error_message());
            continue;
        }
        all->count++;
        device->out = false;
        device->hardware.platform_index = p;
        device->hardware.device_index = d;
        if (svmx__hardware_unfit(&device->hardware))
            leave_out(all, device, svmx__hardware_unfit(&device->hardware));
        else if (!device->hardware.compiler)
            leave_out(all, device, "it has no compiler");
    }
    return SVMX_OK;
}

/* The parts of a card that one driver lists may share an address, and are not the same. */
static bool same_card(const svmx__hardware *a, const svmx__hardware *b) {
    static const unsigned char unknown[sizeof a->uuid];
    if (a->platform_index == b->platform_index)
        return false;
    if (a->id == b->id) /* one driver, installed twice */
        return true;
    if (svmx__is_cpu(a) || svmx__is_cpu(b))
        return false;
    if (a->has_slot && b->has_slot)
        return memcmp(a->slot, b->slot, sizeof a->slot) == 0;
    return memcmp(a->uuid, b->uuid, sizeof a->uuid) == 0 && memcmp(a->uuid, unknown, sizeof unknown) != 0;
}

/* The maker's own driver wins, and otherwise the first. */
static void leave_out_repeats(const census *all) {
    for (entry *later = all->entries; later < all->entries + all->count; later++) {
        for (entry *earlier = all->entries; earlier < later && !later->out; earlier++) {
            if (earlier->out || !same_card(&earlier->hardware, &later->hardware))
                continue;
            const bool better = earlier->hardware.quirks.third_party && !later->hardware.quirks.third_party;
            const svmx__hardware *kept = better ? &later->hardware : &earlier->hardware;
            char why[64];
            (void)snprintf(why, sizeof why, "it is the same card as %u.%u", kept->platform_index,
                           kept->device_index);
            leave_out(all, better ? earlier : later, why);
        }
    }
}

typedef enum kind { DISCRETE, INTEGRATED, ACCELERATOR, CPU } kind;

static kind kind_of(const svmx__hardware *hardware) {
    if (hardware->type == CL_DEVICE_TYPE_GPU)
        return hardware->host_memory ? INTEGRATED : DISCRETE;
    return svmx__is_cpu(hardware) ? CPU : ACCELERATOR;
}

static svmx_status select_best_kind(const census *all) {
    kind best = CPU;
    for (const entry *device = all->entries; device < all->entries + all->count; device++)
        if (!device->out && kind_of(&device->hardware) < best)
            best = kind_of(&device->hardware);
    for (entry *device = all->entries; device < all->entries + all->count; device++) {
        if (device->out)
            continue;
        if (kind_of(&device->hardware) == best)
            SVMX__TRY(svmx__select(all->selection, device->hardware.id));
        else if (kind_of(&device->hardware) == INTEGRATED)
            leave_out(all, device, "it is integrated, and would hold back the discrete GPUs");
        else
            leave_out(all, device, best == ACCELERATOR ? "there is an accelerator" : "there is a GPU");
    }
    return SVMX_OK;
}

svmx_status svmx__select_default(const svmx__platforms *all, svmx__selection *selection) {
    census found = {.selection = selection};
    svmx_status status = SVMX_OK;
    for (cl_uint p = 0; p < all->count && status == SVMX_OK; p++)
        status = add_platform(&found, all->ids[p], p);
    if (status == SVMX_OK && found.count > 0) {
        leave_out_repeats(&found);
        status = select_best_kind(&found);
    }
    free(found.entries);
    if (status != SVMX_OK || selection->count > 0)
        return status;
    return SVMX__FAIL(SVMX_ERROR_NO_DEVICE, "the OpenCL platforms have no device%s%s",
                      *selection->left_out ? " that svmx can use:\n" : "", selection->left_out);
}
