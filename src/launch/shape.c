/* Chooses the dimension to divide, the local size, and where borders may lie. */
#include "launch/split_plan.h"

enum {
    GOOD_GROUP = 256, /* work-items */
    POOR_GROUP = 32,  /* below this a driver's own choice, for shares that we round, is better */
    FINENESS = 16     /* groups for each device, so that shares can come near their fractions */
};

/* What the devices that take part have in common. */
typedef struct limits {
    size_t group, multiple, items[3];
    size_t local[3]; /* the first that was given, required or set; or zeros */
    size_t unit[3];  /* the least common multiple of all those */
    unsigned devices, first;
    unsigned dissenter; /* a device with another local size, or 0 */
} limits;

static size_t common_multiple(size_t a, size_t b) {
    size_t multiple = a;
    while (multiple % b != 0)
        multiple += a;
    return multiple;
}

static svmx_status add_device(svmx__plan *plan, unsigned device, svmx_grid grid, limits *all) {
    const svmx_kernel_info *info = &plan->kernel->entries[device].info;
    svmx__enter(plan->context);
    SVMX__TRY(svmx__leave(plan->context, svmx__grid_resolve(plan->kernel, device, &grid)));
    all->devices++;
    all->group = svmx__min(all->group, info->max_group_size);
    all->multiple = svmx__max(all->multiple, info->group_multiple);
    size_t *local = plan->shape.locals[device];
    memcpy(local, grid.local, grid.dims * sizeof *local);
    if (local[0] && !all->local[0]) {
        memcpy(all->local, local, sizeof all->local);
        all->first = device;
    }
    for (unsigned i = 0; i < 3; i++) {
        all->items[i] = svmx__min(all->items[i], plan->context->devices[device].hardware.max_items[i]);
        if (local[i] && local[i] != all->local[i])
            all->dissenter = device;
        /* Each divides the global size, so this cannot overflow. */
        if (local[i] && grid.global[i])
            all->unit[i] = common_multiple(all->unit[i], local[i]);
    }
    return SVMX_OK;
}

static unsigned choose_dim(const svmx_grid *grid, const limits *all, bool sliced) {
    unsigned dim = grid->dims - 1;
    while (!sliced && dim > 0 && grid->global[dim] == all->unit[dim])
        dim--;
    return dim;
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

static void set_all(svmx__shape *shape, const size_t local[3]) {
    for (unsigned d = 0; d < SVMX_MAX_DEVICES; d++)
        memcpy(shape->locals[d], local, sizeof shape->locals[d]);
    shape->unit = local[shape->dim];
}

static void leave_or_choose(svmx__plan *plan, const limits *all, bool one_local) {
    svmx__shape *shape = &plan->shape;
    const size_t chunk = shape->dim == shape->grid.dims - 1 ? plan->schedule.chunk : 0;
    const size_t extent = shape->grid.global[shape->dim];
    size_t widest = svmx__max(extent / (FINENESS * all->devices), 1);
    widest = chunk ? svmx__min(widest, svmx__max(chunk / all->devices, 1)) : widest;
    size_t local[3] = {0};
    if (choose_local(&shape->grid, shape->dim, widest, all, local) >= POOR_GROUP || one_local)
        set_all(shape, local);
    while (!shape->locals[0][0] && shape->unit * 2 <= svmx__min(widest, GOOD_GROUP))
        shape->unit *= 2;
}

svmx_status svmx__split_shape(svmx__plan *plan, const svmx_grid *grid, bool sliced) {
    limits all = {GOOD_GROUP, 1, {SIZE_MAX, SIZE_MAX, SIZE_MAX}, .unit = {1, 1, 1}};
    for (unsigned d = 0; d < plan->context->count; d++)
        SVMX__TRY(svmx__split_uses(plan, d) ? add_device(plan, d, *grid, &all) : SVMX_OK);
    const unsigned asks = plan->memory->asks;
    if (all.dissenter && (asks & SVMX__ASKS_GROUPS))
        return SVMX__INVALID(
            "kernel %s has different local sizes on devices %u and %u, but its source may count "
            "work-groups, which a split launch numbers once; give the grid a local size",
            plan->kernel->entries[0].name, all.first, all.dissenter);
    svmx__shape *shape = &plan->shape;
    shape->grid = *grid;
    shape->dim = choose_dim(grid, &all, sliced);
    shape->unit = all.unit[shape->dim];
    const bool one_local = asks & (SVMX__ASKS_GROUPS | SVMX__ASKS_LOCAL);
    if (all.local[0] && !all.dissenter && one_local)
        set_all(shape, all.local);
    else if (!all.local[0] && all.devices > 0)
        leave_or_choose(plan, &all, one_local);
    return SVMX_OK;
}
