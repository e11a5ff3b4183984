/* Chooses where a launch runs, and hands it to svmx. */
#include "direct.h"
#include "launch.h"
#include "sampler.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* The first launch of a kernel times this fraction of its grid alone, if that keeps a member busy. */
enum { SAMPLE = 32, LARGEST_SAMPLE = 4 };

typedef struct placement {
    icd_launch *launch;
    cl_event event;
    svmx_grid grid; /* that is left to run */
    svmx_arg *args;
    icd_measure known;          /* if the platform chooses */
    bool gathers;               /* on one member, it takes whole even what is spread */
    char why_whole[ICD_REASON]; /* empty if it is split */
} placement;

static double items_of(const svmx_grid *grid) {
    double items = 1;
    for (unsigned i = 0; i < grid->dims; i++)
        items *= (double)grid->global[i];
    return items;
}

/* A merge takes a twin and a scan, which memory that one device keeps to itself should not pay for. */
static bool may_be_shared(const icd_launch *launch, cl_mem root) {
    return root->context->count > 1 && root->users != 1U << launch->device->first;
}

static bool is_spread(cl_mem root) {
    const unsigned holders = root->holders;
    return (holders & (holders - 1)) != 0;
}

/* Footprints cost time at each launch, and often a build. A member that can keep a buffer needs none. */
static bool takes_whole(const placement *job, unsigned member, cl_mem root) {
    return member != SVMX_ALL_DEVICES && !icd_members_tight() && !may_be_shared(job->launch, root) &&
           root->size <= icd_members.each[member].largest_allocation &&
           (!is_spread(root) || job->gathers || icd_is_little((double)root->size));
}

static svmx_arg describe(const placement *job, unsigned member, cl_uint index) {
    const icd_launch *launch = job->launch;
    const icd_argument *arg = &launch->args[index];
    cl_mem memory = launch->work.memories[index];
    if (memory && icd_is_image(memory)) {
        const cl_image_desc shape = icd_image_shape(memory);
        const svmx_image_format format = {memory->format.image_channel_order,
                                          memory->format.image_channel_data_type, shape.image_width,
                                          shape.image_height, shape.image_depth};
        return svmx_image(memory->bytes, memory->size, &format);
    }
    const size_t offset = icd_argument_offset(arg);
    if (memory && takes_whole(job, member, memory->root))
        return svmx_auto_whole(memory->bytes + offset, memory->size - offset);
    if (memory && may_be_shared(launch, memory->root))
        return svmx_auto_in_round(memory->bytes + offset, memory->size - offset, icd_round);
    if (memory)
        return svmx_auto(memory->bytes + offset, memory->size - offset);
    if (arg->kind == ICD_SAMPLES)
        return icd_members.shared ? ((cl_sampler)arg->pointer)->args[0]
                                  : svmx_per_device(((cl_sampler)arg->pointer)->args);
    if (arg->kind == ICD_VALUE)
        return svmx_value(arg->pointer, arg->size);
    return arg->kind == ICD_LOCAL ? svmx_local(arg->size) : svmx_null();
}

static const svmx_arg *describe_all(const placement *job, unsigned member) {
    for (cl_uint i = 0; i < job->launch->entry->count; i++)
        job->args[i] = describe(job, member, i);
    return job->args;
}

unsigned icd_place_home(const icd_launch *launch) {
    size_t bytes[SVMX_MAX_DEVICES] = {0};
    size_t least_held = SIZE_MAX;
    unsigned best = launch->device->first;
    /* Its output keeps its order there, and its variables their values. */
    if (launch->device->count == 1 || launch->entry->why_effects)
        return best;
    for (size_t i = 0; i < launch->work.count; i++)
        for (unsigned m = 0; launch->work.memories[i] && m < icd_members.count; m++)
            bytes[m] += launch->work.memories[i]->root->holders >> m & 1 ? launch->work.memories[i]->size : 0;
    for (unsigned m = 0; m < icd_members.count; m++)
        best = bytes[m] > bytes[best] ? m : best;
    for (unsigned m = 0; m < icd_members.count && bytes[best] == 0 && icd_members_tight(); m++) {
        svmx_device_info info;
        if (svmx_device_get_info(icd_members.svmx, m, &info, sizeof info) == SVMX_OK &&
            info.held < least_held) {
            least_held = info.held;
            best = m;
        }
    }
    return best;
}

static icd_prospect prospect_of(const icd_launch *launch, const svmx_grid *grid) {
    icd_prospect prospect = {icd_members.count, items_of(grid),
                             .build = (double)launch->entry->build->nanoseconds};
    for (size_t i = 0; i < launch->work.count; i++) {
        cl_mem memory = launch->work.memories[i];
        prospect.bytes += memory && memory->root->holders ? (double)memory->size : 0;
        prospect.spread += memory && is_spread(memory->root) ? (double)memory->size : 0;
    }
    return prospect;
}

static bool chooses(const icd_launch *launch) {
    return launch->device->count > 1 && icd_members.split == ICD_SPLIT_AUTO && !launch->entry->why_effects &&
           !icd_members_tight();
}

/* Otherwise the rest of a launch might be refused once its sample had run. */
static bool fits_each_member(const icd_launch *launch) {
    bool fits = true;
    for (size_t i = 0; i < launch->work.count; i++)
        for (unsigned m = 0; launch->work.memories[i] && m < icd_members.count; m++)
            fits &= launch->work.memories[i]->root->size <= icd_members.each[m].largest_allocation;
    return fits;
}

/* The indices of the last dimension to time first; or 0. */
static size_t sample_size(const icd_launch *launch, const icd_measure *known) {
    const svmx_grid *grid = &launch->grid;
    const size_t total = grid->global[grid->dims - 1];
    if (!launch->entry->in_parts || total == 0 || known->launches > 0 || !fits_each_member(launch) ||
        icd_judge(known, prospect_of(launch, grid)) == ICD_PAYS)
        return 0;
    const size_t unit = grid->local[0] ? grid->local[grid->dims - 1] : grid->dims == 1 ? 1024 : 16;
    const double busy = (double)icd_members.each[0].width * (double)total / items_of(grid);
    const size_t size = (icd_max((size_t)busy, total / SAMPLE) + unit - 1) / unit * unit;
    return size <= total / LARGEST_SAMPLE ? size : 0;
}

void icd_place_prepare(icd_launch *launch) {
    if (!chooses(launch))
        return;
    const icd_measure known = icd_record_measure(launch->work.record);
    launch->work.slow |= sample_size(launch, &known) > 0;
    launch->work.drains |= icd_awaits_times(&known, prospect_of(launch, &launch->grid));
}

static svmx_status start(const placement *job, unsigned member, const svmx_grid *grid, svmx_event **event) {
    const icd_launch *launch = job->launch;
    const svmx_arg *args = describe_all(job, member);
    svmx_status status;
    ICD_WITHOUT_LEASES(status, (job->event->timed ? svmx_launch : svmx_launch_untimed)(
                                   launch->entry->svmx, member, grid, args, launch->entry->count, event));
    const unsigned members = member == SVMX_ALL_DEVICES ? (1U << icd_members.count) - 1 : 1U << member;
    for (size_t i = 0; i < launch->work.count && status == SVMX_OK; i++) {
        cl_mem root = launch->work.memories[i] ? launch->work.memories[i]->root : NULL;
        if (root) {
            root->holders =
                is_spread(root) && !takes_whole(job, member, root) ? root->holders | members : members;
            root->users |= members;
        }
    }
    return status;
}

static bool can_split(placement *job) {
    const icd_entry *entry = job->launch->entry;
    if (svmx_prove(entry->svmx, SVMX_CAN_SPLIT, &job->grid, describe_all(job, SVMX_ALL_DEVICES),
                   entry->count) == SVMX_OK)
        return true;
    snprintf(job->why_whole, sizeof job->why_whole, "%s", svmx_error_message());
    return false;
}

/* Work-groups may run in any order, so some may run first. */
static svmx_status run_sample(placement *job, size_t size) {
    const unsigned last = job->grid.dims - 1;
    svmx_grid part = job->grid;
    svmx_event *event;
    uint64_t end;
    part.global[last] = size;
    svmx_status status = start(job, icd_place_home(job->launch), &part, &event);
    if (status != SVMX_OK)
        return status == SVMX_ERROR_DEVICE_MEMORY || status == SVMX_ERROR_INVALID ? SVMX_OK : status;
    job->grid.offset[last] += size;
    job->grid.global[last] -= size;
    status = svmx_event_times(event, &job->event->start, &end);
    svmx_event_release(event);
    if (status == SVMX_OK)
        icd_record_time(job->launch->work.record, (icd_timing){items_of(&part), job->event->start, end});
    job->known = icd_record_measure(job->launch->work.record);
    return status;
}

static bool should_split(placement *job) {
    static const char *const verdicts[] = {[ICD_TOO_SHORT] = "it has not been measured to pay",
                                           [ICD_ON_TRIAL] = "it was being timed on one device",
                                           [ICD_HAS_LOST] = "the program was slower when it was split"};
    const icd_launch *launch = job->launch;
    const icd_verdict verdict =
        chooses(launch) ? icd_judge(&job->known, prospect_of(launch, &job->grid)) : ICD_PAYS;
    const char *why = verdicts[verdict];
    job->gathers = verdict == ICD_ON_TRIAL || verdict == ICD_HAS_LOST;
    if (launch->device->count == 1)
        why = icd_members.apart ? "the program chooses its devices" : "there is only one device";
    else if (icd_members.split == ICD_SPLIT_NEVER)
        why = "--split is never";
    else if (launch->entry->why_effects)
        why = launch->entry->why_effects;
    else if (!why)
        return can_split(job);
    else if (icd_reports && !can_split(job)) /* which is the better thing to hear of */
        return false;
    snprintf(job->why_whole, sizeof job->why_whole, "%s", why);
    return false;
}

static svmx_status run(placement *job) {
    const icd_launch *launch = job->launch;
    cl_event event = job->event;
    size_t sample = 0;
    event->timed = launch->profiled || icd_reports;
    if (chooses(launch)) {
        job->known = icd_record_measure(launch->work.record);
        sample = sample_size(launch, &job->known);
        event->timed |= icd_needs_time(&job->known, items_of(&job->grid));
    }
    svmx_status status = sample > 0 && can_split(job) ? run_sample(job, sample) : SVMX_OK;
    if (status != SVMX_OK)
        return status;
    event->items = event->start ? 0 : items_of(&job->grid);
    const bool splits = event->split = should_split(job);
    if (splits) {
        /* One member may yet take it: a load just past a buffer's end, or images, which take more room to
         * merge. Had any part run, svmx would have failed all that the kernel writes, so none counts twice.
         */
        status = start(job, SVMX_ALL_DEVICES, &job->grid, &event->running);
        if (status != SVMX_ERROR_INVALID && status != SVMX_ERROR_DEVICE_MEMORY)
            return status;
        snprintf(job->why_whole, sizeof job->why_whole, "%s",
                 status == SVMX_ERROR_INVALID ? svmx_error_message() : "its parts do not fit");
        event->split = false;
    }
    status = start(job, icd_place_home(launch), &job->grid, &event->running);
    if (status != SVMX_ERROR_DEVICE_MEMORY || splits || icd_members.apart ||
        icd_members.split == ICD_SPLIT_NEVER)
        return status;
    /* What fits no member may fit them all, or one in turns. */
    if (can_split(job))
        *job->why_whole = '\0';
    event->split = true;
    return start(job, SVMX_ALL_DEVICES, &job->grid, &event->running);
}

static bool starts_inside(const icd_launch *launch) {
    bool any = false;
    for (cl_uint i = 0; i < launch->entry->count; i++)
        any |= icd_argument_offset(&launch->args[i]) > 0;
    return any;
}

/* svmx's message gives the cause, and after a semicolon the remedies for its own callers. */
static cl_int refuse(const placement *job) {
    const char *message = svmx_error_message();
    return icd_fail(job->event->context, CL_MEM_OBJECT_ALLOCATION_FAILURE,
                    "kernel %s fits no device, and %s%s; %.*s", job->launch->entry->name,
                    *job->why_whole ? "cannot be split: " : "nor do its parts", job->why_whole,
                    (int)strcspn(message, ";"), message);
}

cl_int icd_place(icd_launch *launch, cl_event event, char why[ICD_REASON]) {
    const icd_entry *entry = launch->entry;
    placement job = {launch, event, launch->grid, calloc(entry->count + 1, sizeof(svmx_arg))};
    ICD_NEED(job.args, CL_OUT_OF_HOST_MEMORY);
    svmx_status status = starts_inside(launch)
                             ? svmx_prove(entry->svmx, SVMX_NO_UNDERRUN, &job.grid,
                                          describe_all(&job, SVMX_ALL_DEVICES), entry->count)
                             : SVMX_OK;
    status = status == SVMX_OK ? run(&job) : status;
    free(job.args);
    /* What svmx refuses, the driver may take. If not, it has the right error. */
    if (status == SVMX_ERROR_INVALID || status == SVMX_ERROR_UNSUPPORTED) {
        snprintf(why, ICD_REASON, "%s", svmx_error_message());
        launch->grid = job.grid;
        return CL_SUCCESS;
    }
    if (status == SVMX_OK)
        icd_record_launch(launch->work.record, items_of(&launch->grid),
                          *job.why_whole ? job.why_whole : NULL);
    return status == SVMX_ERROR_DEVICE_MEMORY ? refuse(&job) : icd_status(event->context, status);
}
