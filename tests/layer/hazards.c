/* Finds uses of memory that OpenCL leaves undefined.
 *
 * The verdict follows from the order that the program set up, not from how the commands happened to run.
 * Only whether a kernel wrote through a pointer that is not const has to wait until it has run.
 */
#include "layer.h"

static bool overlap(size_t start, size_t end, size_t other_start, size_t other_end) {
    return start < other_end && other_start < end;
}

/* Whether two uses may not run at once, if either writes. */
static bool collide(const use *a, const use *b) {
    const memory *x = a->memory;
    const memory *y = b->memory;
    if ((x ? x->root : NULL) != (y ? y->root : NULL))
        return false;
    if (!x || !y || x->root->fine || (a->by_host && b->by_host))
        return a->exact && b->exact && uses_share_a_byte(a, b);
    /* A driver may move a whole object for any command on it, so distinct bytes are no excuse. */
    return overlap(x->origin, x->origin + x->size, y->origin, y->origin + y->size);
}

static void suspect(use *self, layer_violation kind, const char *rival) {
    if (self->mode == USE_UNKNOWN) {
        self->rival = rival;
        self->rival_kind = kind;
    }
}

static void judge(const command *self, use *mine, const command *other, use *theirs) {
    if (!collide(mine, theirs))
        return;
    const bool related = mine->memory != theirs->memory && mine->memory->root->base.kind != KIND_SVM;
    const layer_violation kind = related ? LAYER_SUB_BUFFER : LAYER_RACE;
    if (mine->mode != USE_WRITE && theirs->mode != USE_WRITE) {
        suspect(mine, kind, other->call);
        suspect(theirs, kind, self->call);
    } else if (mine->memory) {
        violation(kind, "nothing orders %s on %p (queue %u) after %s on %p (queue %u), and one writes",
                  self->call, mine->memory->base.handle, self->slot, other->call, theirs->memory->base.handle,
                  other->slot);
    } else {
        violation(kind, "nothing orders %s (queue %u) after %s (queue %u) on host bytes %#zx, and one writes",
                  self->call, self->slot, other->call, other->slot, mine->start);
    }
}

static void check_other_queues(command *self) {
    for (unsigned slot = 0; slot < queue_slots; slot++) {
        if (!queues[slot] || slot == self->slot)
            continue;
        for (command *other = queues[slot]->first; other; other = other->next) {
            if (other->refused || other->id <= self->clock[slot])
                continue;
            for (size_t i = 0; i < self->use_count; i++)
                for (size_t j = 0; j < other->use_count; j++)
                    judge(self, &self->uses[i], other, &other->uses[j]);
        }
    }
}

/* A command may name one object twice, but not a buffer and a sub-buffer that overlap. */
static void check_own_arguments(command *self) {
    for (size_t i = 0; i < self->use_count; i++)
        for (size_t j = 0; j < i; j++) {
            const memory *x = self->uses[i].memory;
            const memory *y = self->uses[j].memory;
            if (x && y && x != y && x->root->base.kind != KIND_SVM)
                judge(self, &self->uses[i], self, &self->uses[j]);
        }
}

static void check_maps(const command *self, use *mine) {
    if (!mine->memory || mine->by_host || mine->memory->root->fine)
        return;
    for (const mapping *map = mine->memory->root->maps; map; map = map->next) {
        size_t end;
        const size_t first = mine->certain == SIZE_MAX ? use_next(mine, map->start, &end) : mine->certain;
        if (map->doubtful || first < map->start || first >= map->end)
            continue;
        if (map->writes || mine->mode == USE_WRITE)
            violation(LAYER_MAPPED, "%s uses %p while bytes %zu to %zu of it are mapped", self->call,
                      mine->memory->base.handle, map->start, map->end);
        else
            suspect(mine, LAYER_MAPPED, "an open map");
    }
}

void hazards_check(command *self) {
    if (self->use_count == 0)
        return;
    check_other_queues(self);
    check_own_arguments(self);
    for (size_t i = 0; i < self->use_count; i++)
        check_maps(self, &self->uses[i]);
}

void hazards_check_finished(const command *self) {
    for (size_t i = 0; i < self->use_count && !self->refused; i++) {
        const use *mine = &self->uses[i];
        if (mine->rival && mine->before != mine->after)
            violation(mine->rival_kind,
                      "%p changed during a kernel (queue %u) that is not ordered with %s on it",
                      mine->memory->base.handle, self->slot, mine->rival);
    }
}

const command *hazards_find_user(const memory *root) {
    const size_t address = (uintptr_t)root->base.handle;
    for (unsigned slot = 0; slot < queue_slots; slot++)
        for (const command *c = queues[slot] ? queues[slot]->first : NULL; c; c = c->next)
            for (size_t i = 0; i < c->use_count && !c->refused; i++) {
                const use *theirs = &c->uses[i];
                if (theirs->memory ? theirs->memory->root == root
                                   : overlap(theirs->start, theirs->end, address, address + root->size))
                    return c;
            }
    return NULL;
}
