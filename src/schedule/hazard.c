#include "schedule/hazard.h"

#include <stdlib.h>

void svmx__hazard_prune(svmx__hazard *hazard) {
    size_t kept = 0;
    bool kept_failure = false;
    for (size_t i = 0; i < hazard->count; i++) {
        svmx__task *user = hazard->users[i];
        if (svmx__task_done(user) && (!user->failure || kept_failure)) {
            svmx__task_release(user);
        } else {
            kept_failure |= svmx__task_done(user);
            hazard->users[kept++] = user;
        }
    }
    hazard->count = kept;
}

void svmx__hazard_settle(svmx__hazard *hazard) {
    svmx__hazard_prune(hazard);
    if (svmx__task_done(hazard->writer) && !svmx__task_failed(hazard->writer))
        svmx__task_assign(&hazard->writer, NULL);
}

static bool make_room(svmx__hazard *hazard) {
    if (hazard->count < hazard->capacity)
        return true;
    svmx__hazard_prune(hazard);
    if (hazard->count < hazard->capacity / 2)
        return true;
    const size_t capacity = svmx__max(4, hazard->capacity * 2);
    svmx__task **users = realloc(hazard->users, capacity * sizeof(svmx__task *));
    if (!users)
        return false;
    hazard->users = users;
    hazard->capacity = capacity;
    return true;
}

void svmx__hazard_order(svmx__hazard *hazard, bool writes, svmx__deps *deps) {
    svmx__deps_after(deps, hazard->writer);
    if (!writes) {
        deps->starved |= !make_room(hazard);
        return;
    }
    for (size_t i = 0; i < hazard->count; i++)
        svmx__deps_after(deps, hazard->users[i]);
}

void svmx__hazard_record(svmx__hazard *hazard, bool writes, svmx__task *task) {
    if (writes) {
        svmx__task_assign(&hazard->writer, task);
        while (hazard->count > 0)
            svmx__task_release(hazard->users[--hazard->count]);
    } else if (hazard->writer != task && (hazard->count == 0 || hazard->users[hazard->count - 1] != task)) {
        assert(hazard->count < hazard->capacity);
        hazard->users[hazard->count++] = svmx__task_retain(task);
    }
}

svmx__task *svmx__hazard_pending(svmx__hazard *hazard) {
    svmx__task *pending = NULL;
    for (size_t i = 0; i <= hazard->count; i++) {
        svmx__task *task = i == 0 ? hazard->writer : hazard->users[i - 1];
        if (!svmx__task_done(task)) {
            svmx__task_want(task);
            pending = task;
        }
    }
    return pending;
}

svmx_status svmx__hazard_clone(svmx__hazard *to, const svmx__hazard *from) {
    *to = (svmx__hazard){0};
    if (from->capacity > 0) {
        to->users = malloc(from->capacity * sizeof(svmx__task *));
        if (!to->users)
            return SVMX__NO_MEMORY();
        to->capacity = from->capacity;
        for (; to->count < from->count; to->count++)
            to->users[to->count] = svmx__task_retain(from->users[to->count]);
    }
    to->writer = svmx__task_retain(from->writer);
    return SVMX_OK;
}

void svmx__hazard_clear(svmx__hazard *hazard) {
    svmx__hazard_record(hazard, true, NULL);
    free(hazard->users);
    *hazard = (svmx__hazard){0};
}
