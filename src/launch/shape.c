/* The shape of a split launch's shares. */
#include "launch/split.h"

enum {
    GOOD_GROUP = 256, /* work-items */
    POOR_GROUP = 32,  /* below this a driver's own choice, for shares that we round, is better */
    FINENESS = 16     /* groups for each device, so that shares can come near their fractions */
};

/* What the devices that take part have in common. */
typedef struct limits {
    size_t group, multiple, items[3];
    size_t local[3]; /* the first that was given, required or set; or zeros */
    unsigned first;
    unsigned dissenter; /* a device with another local size, or 0 */
} limits;

static void add_device(const svmx__partition *partition, unsigned device, limits *all) {
    const svmx_kernel_info *info = &partition->kernel->entries[device].info;
    const size_t *local = partition->locals[device];
    all->group = svmx__min(all->group, info->max_group_size);
    all->multiple = svmx__max(all->multiple, info->group_multiple);
    if (local[0] && !all->local[0]) {
        memcpy(all->local, local, sizeof all->local);
        all->first = device;
    }
    for (unsigned i = 0; i < 3; i++) {
        all->items[i] = svmx__min(all->items[i], partition->context->devices[device].hardware.max_items[i]);
        if (local[i] && local[i] != all->local[i])
            all->dissenter = device;
    }
}

/* The largest divisor of `n` up to `most`, and a multiple of `multiple` if there is one. */
static size_t divisor(size_t n, size_t most, size_t multiple) {
    for (size_t each = most - most % multiple; each > 0; each -= multiple)
        if (n % each == 0)
            return each;
    while (most > 1 && n % most != 0)
        most--;
    return svmx__max(most, 1);
}

static size_t common_divisor(size_t a, size_t b) {
    while (b > 0) {
        const size_t rest = a % b;
        a = b;
        b = rest;
    }
    return a;
}

/* Groups are long in the first dimension, where neighbours share memory transactions. Gives their items. */
static size_t choose_local(const svmx_grid *grid, unsigned dim, size_t widest, const limits *all,
                           size_t *local) {
    size_t items = 1;
    for (unsigned i = 0; i < 3 && i < grid->dims; i++) {
        const size_t most =
            svmx__min(svmx__min(all->group / items, all->items[i]), i == dim ? widest : SIZE_MAX);
        local[i] = divisor(grid->global[i], most, i == 0 ? all->multiple : 1);
        items *= local[i];
    }
    return items;
}

/* Needs the lock. */
static svmx_status set_all(svmx__partition *partition, const size_t local[3]) {
    svmx_grid grid = partition->grid;
    memcpy(grid.local, local, sizeof grid.local);
    partition->units[partition->dim] = local[partition->dim];
    for (unsigned d = 0; d < partition->context->count; d++) {
        memcpy(partition->locals[d], local, sizeof grid.local);
        SVMX__TRY(svmx__takes_part(partition, d) ? svmx__grid_resolve(partition->kernel, d, &grid) : SVMX_OK);
    }
    return SVMX_OK;
}

static svmx_status leave_or_choose(svmx__partition *partition, const limits *all, bool one_local) {
    const svmx_grid *grid = &partition->grid;
    const unsigned dim = partition->dim;
    const size_t chunk = dim == partition->counted ? partition->schedule.chunk : 0;
    size_t widest = svmx__max(grid->global[dim] / FINENESS / partition->devices, 1);
    widest = chunk ? svmx__min(widest, svmx__max(chunk / partition->devices, 1)) : widest;
    size_t local[3] = {0};
    svmx_grid between = *grid; /* groups that divide this move no border */
    for (unsigned d = 0; d < partition->context->count && partition->schedule.borders; d++)
        between.global[dim] = common_divisor(between.global[dim], partition->schedule.borders[d]);
    if (choose_local(&between, dim, widest, all, local) >= POOR_GROUP ||
        choose_local(grid, dim, widest, all, local) >= POOR_GROUP || one_local)
        return set_all(partition, local);
    while (partition->units[dim] * 2 <= svmx__min(widest, GOOD_GROUP) && !partition->schedule.borders)
        partition->units[dim] *= 2;
    return SVMX_OK;
}

static svmx_status shape(svmx__partition *partition) {
    limits all = {GOOD_GROUP, 1, {SIZE_MAX, SIZE_MAX, SIZE_MAX}};
    for (unsigned d = 0; d < partition->context->count; d++)
        if (svmx__takes_part(partition, d))
            add_device(partition, d, &all);
    partition->uneven[0] = all.first;
    partition->uneven[1] = all.dissenter;
    const bool any = !partition->sliced && !partition->schedule.dimension && !partition->schedule.borders;
    while (any && partition->dim > 0 &&
           partition->grid.global[partition->dim] == partition->units[partition->dim])
        partition->dim--;
    const bool one_local = partition->kernel->split->may & (SVMX__MAY_ASK_GROUPS | SVMX__MAY_ASK_LOCAL);
    if (!all.local[0])
        return leave_or_choose(partition, &all, one_local);
    return !all.dissenter && one_local ? set_all(partition, all.local) : SVMX_OK;
}

static svmx_status shape_locked(svmx__partition *partition) {
    SVMX__RETURN_LOCKED(partition->context, shape(partition));
}

svmx_status svmx__split_shape(svmx__partition *partition) {
    SVMX__TRY(svmx__confine_variables(partition, false));
    if (partition->confined)
        return SVMX_OK;
    SVMX__TRY(shape_locked(partition));
    svmx__confine_serial(partition);
    return svmx__confine_unbuilt(partition);
}
