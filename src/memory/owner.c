#include "memory/owner.h"

#include "base/ranges.h"
#include "os/exit.h"
#include "os/locks.h"

#include <stdio.h>
#include <stdlib.h>

/* The system keeps a file's locks in a list. An owner that has a file to itself keeps that this short. */
enum { MOST_LOCKS = 512 };

/* One way to reach an owner's bytes: by their addresses, or as part of a file. */
typedef struct view {
    svmx__node node; /* first */
    svmx__file_id file;
    struct svmx__owner *owner;
} view;

/* Changed with both the context's lock and the table's, so that either is enough to read it. */
typedef struct svmx__owner {
    view views[2];
    svmx__tree held, written; /* the second is part of the first */
    const svmx_context *context;
    int file; /* that its claims lock, or -1 */
    bool readable, writable, has_written;
    char name[64];
} svmx__owner;

static svmx__mutex table_lock = SVMX__MUTEX;
static svmx__tree table;

/* A child of fork() has memory of its own, and meets its parent's files through their locks. */
static void reset_in_child(void) {
    table_lock = (svmx__mutex)SVMX__MUTEX;
    table = (svmx__tree){0};
}

__attribute__((constructor)) static void watch_forks(void) {
    svmx__on_fork(reset_in_child);
}

/* Where a file starts in the table. Files are scattered over it, so that few overlap each other or memory. */
static size_t origin_of(svmx__file_id file) {
    return (size_t)((file.inode + (file.device << 40)) * 0x9e3779b97f4a7c15U) >> 2;
}

static void add_view(svmx__owner *owner, view *added, svmx__file_id file, size_t offset, size_t size) {
    const size_t begin = origin_of(file) + offset;
    added->file = file;
    added->owner = owner;
    svmx__tree_insert(&table, &added->node, (svmx__range){begin, begin + size});
}

static svmx_status add_owner(svmx__host_memory *host, svmx__file_id file, size_t offset) {
    svmx__owner *owner = host->owner = calloc(1, sizeof *owner);
    if (!owner)
        return SVMX__NO_MEMORY();
    owner->file = -1;
    owner->readable = owner->writable = true;
    svmx__mutex_lock(&table_lock);
    add_view(owner, &owner->views[0], (svmx__file_id){0}, (uintptr_t)host->base, host->size);
    if (file.inode)
        add_view(owner, &owner->views[1], file, offset, host->size);
    svmx__mutex_unlock(&table_lock);
    return SVMX_OK;
}

static const char *purpose(bool writes) {
    return writes ? "writing" : "reading";
}

/* Refuses a range, in the table's terms, that another owner in this process holds. */
static svmx_status check_table(const view *own, svmx__range range, bool writes) {
    assert(svmx__mutex_held(&table_lock));
    SVMX__EACH_OVERLAP(node, &table, range) {
        const view *other = (const view *)node;
        if (other == own || other->file.inode != own->file.inode || other->file.device != own->file.device)
            continue;
        const svmx__owner *other_owner = other->owner;
        const svmx__range theirs = {svmx__max(range.begin, node->range.begin) - node->range.begin,
                                    range.end - node->range.begin};
        const bool written = svmx__tree_overlap(&other_owner->written, theirs);
        if (written || (writes && svmx__tree_overlap(&other_owner->held, theirs)))
            return SVMX__FAIL(SVMX_ERROR_BUSY, "%s%s holds some of the same bytes for %s", other_owner->name,
                              other_owner->context == own->owner->context ? "" : " of another context",
                              purpose(written));
    }
    return SVMX_OK;
}

static svmx_status refuse_locked(int file, svmx__file_lock clash) {
    const pid_t process = svmx__locks_company(file);
    svmx__say("another process holds the %zu bytes at offset %zu for %s", svmx__length(clash.range),
              clash.range.begin, purpose(clash.writes));
    if (process)
        svmx__say_first("process %d has the file open too, and ", (int)process);
    return SVMX_ERROR_BUSY;
}

svmx_status svmx__owner_of_memory(svmx__host_memory *host) {
    const svmx__mappings found = svmx__mappings_at(host->base, host->size);
    if (found.mapped < host->size)
        return SVMX__INVALID("the %zu bytes at %p cannot be registered: offset %zu is not mapped", host->size,
                             (void *)host->base, found.mapped);
    SVMX__TRY(add_owner(host, found.file, found.offset));
    host->owner->readable = found.readable == host->size;
    host->owner->writable = false; /* until the first write asks */
    return SVMX_OK;
}

/* It takes no lock, so that processes which all start by truncating one file do not refuse each other. */
static svmx_status check_unheld(const svmx_context *context, const svmx__host_memory *host) {
    const view *own = &host->owner->views[1];
    const svmx__range all = {0, SIZE_MAX / 4};
    svmx__file_lock clash;
    svmx__mutex_lock(&table_lock);
    host->owner->context = context;
    const size_t origin = origin_of(own->file);
    const svmx_status status = check_table(own, (svmx__range){origin, origin + all.end}, true);
    svmx__mutex_unlock(&table_lock);
    SVMX__TRY(status);
    return svmx__lock_clashes(host->file, (svmx__file_lock){all, true}, &clash)
               ? refuse_locked(host->file, clash)
               : SVMX_OK;
}

svmx_status svmx__owner_of_file(const svmx_context *context, svmx__host_memory *host, svmx__file_id file,
                                bool truncates) {
    SVMX__TRY(add_owner(host, file, 0));
    host->owner->file = host->file;
    svmx__locks_announce(host->file);
    if (!truncates || check_unheld(context, host) == SVMX_OK)
        return SVMX_OK;
    svmx__say_first("cannot truncate \"%s\": ", host->path);
    return SVMX_ERROR_BUSY;
}

/* Memory that all allows an access is not asked about again. */
static svmx_status check_protection(const svmx__buffer *buffer, svmx__range range, bool writes) {
    const svmx__host_memory *host = &buffer->host;
    svmx__owner *owner = host->owner;
    if (writes && !owner->has_written)
        owner->writable = owner->writable || svmx__mappings_at(host->base, host->size).writable == host->size;
    if (writes ? owner->writable : owner->readable)
        return SVMX_OK;
    const svmx__mappings found = svmx__mappings_at(host->base + range.begin, svmx__length(range));
    const size_t good = writes ? found.writable : found.readable;
    return good == svmx__length(range)
               ? SVMX_OK
               : SVMX__INVALID("%s is registered memory that is %s at offset %zu", svmx__buffer_name(buffer),
                               good < found.readable ? "read-only" : "not accessible", range.begin + good);
}

/* A read must not replace the locks that the owner has for writing, so it locks the gaps between its own. */
static svmx_status lock_file(const svmx__owner *owner, svmx__range range, bool writes) {
    svmx__file_lock clash;
    if (writes)
        return svmx__lock_take(owner->file, (svmx__file_lock){range, true}, &clash)
                   ? SVMX_OK
                   : refuse_locked(owner->file, clash);
    for (svmx__range gap = {range.begin, range.begin}; gap.end < range.end;) {
        gap = svmx__ranges_gap(&owner->held, (svmx__range){gap.end, range.end});
        if (gap.begin == gap.end || svmx__lock_take(owner->file, (svmx__file_lock){gap, false}, &clash))
            continue;
        for (svmx__range taken = {range.begin, range.begin}; taken.end < gap.begin;) {
            taken = svmx__ranges_gap(&owner->held, (svmx__range){taken.end, gap.begin});
            svmx__lock_drop(owner->file, taken);
        }
        return refuse_locked(owner->file, clash);
    }
    return SVMX_OK;
}

static svmx_status take(svmx__owner *owner, svmx__range range, bool writes) {
    for (const view *own = owner->views; own < owner->views + SVMX__COUNT(owner->views) && own->owner;
         own++) {
        const size_t origin = own->node.range.begin;
        SVMX__TRY(check_table(own, (svmx__range){origin + range.begin, origin + range.end}, writes));
    }
    svmx__node *held = malloc(sizeof *held);
    svmx__node *written = writes ? malloc(sizeof *written) : NULL;
    const svmx_status status = !held || (writes && !written) ? SVMX__NO_MEMORY()
                               : owner->file < 0             ? SVMX_OK
                                                             : lock_file(owner, range, writes);
    if (status != SVMX_OK) {
        free(held);
        free(written);
        return status;
    }
    svmx__ranges_add(&owner->held, range, held);
    if (writes)
        svmx__ranges_add(&owner->written, range, written);
    if (writes && !owner->has_written && owner->file >= 0)
        svmx__exit_count_files(1);
    owner->has_written |= writes;
    return SVMX_OK;
}

bool svmx__owner_is_alone(const svmx__host_memory *host) {
    const svmx__owner *owner = host->owner;
    bool alone = owner->file < 0 || !svmx__locks_company(owner->file);
    svmx__mutex_lock(&table_lock);
    for (const view *own = owner->views; own < owner->views + SVMX__COUNT(owner->views) && own->owner;
         own++) {
        SVMX__EACH_OVERLAP(node, &table, own->node.range) {
            alone &= node == &own->node;
        }
    }
    svmx__mutex_unlock(&table_lock);
    return alone;
}

svmx_status svmx__owner_claim(svmx__buffer *buffer, svmx__range range, bool writes) {
    svmx__assert_entered(buffer->context);
    svmx__host_memory *host = &buffer->host;
    const svmx__range asked = range;
    svmx__exit_watch_thread();
    if ((buffer->flags & SVMX__ALLOC_HIDDEN) || range.begin == range.end)
        return SVMX_OK;
    /* What svmx_alloc() gives has one owner, whose replicas and fills may stand for any of it. */
    if (!host->kind->users) {
        SVMX__TRY(host->owner ? SVMX_OK : add_owner(host, (svmx__file_id){0}, 0));
        range = (svmx__range){0, host->size};
        writes = true;
    }
    svmx__owner *owner = host->owner;
    const svmx__tree *set = writes ? &owner->written : &owner->held;
    if (svmx__ranges_cover(set, range))
        return SVMX_OK;
    SVMX__TRY(check_protection(buffer, range, writes));
    const bool bridges = owner->file >= 0 && set->count >= MOST_LOCKS && !svmx__locks_company(owner->file);
    svmx__mutex_lock(&table_lock);
    owner->context = buffer->context;
    (void)snprintf(owner->name, sizeof owner->name, "%s", svmx__buffer_name(buffer));
    svmx_status status = bridges ? take(owner, svmx__ranges_bridge(set, range), writes) : SVMX_ERROR_BUSY;
    status = status == SVMX_ERROR_BUSY ? take(owner, range, writes) : status;
    svmx__mutex_unlock(&table_lock);
    if (status != SVMX_ERROR_BUSY)
        return status;
    if (host->path)
        svmx__say_first("in the file \"%s\", ", host->path);
    svmx__say_first("cannot use %zu bytes at offset %zu of %s: ", svmx__length(asked), asked.begin,
                    svmx__buffer_name(buffer));
    return status;
}

void svmx__owner_reduce(svmx__buffer *buffer, svmx__range range, bool still_reads) {
    svmx__owner *owner = buffer->host.owner;
    svmx__node *written = malloc(sizeof *written);
    svmx__node *held = written && !still_reads ? malloc(sizeof *held) : NULL;
    svmx__file_lock clash;
    if (!written) /* holding more than is needed loses nothing */
        return;
    svmx__mutex_lock(&table_lock);
    if (held) {
        svmx__lock_drop(owner->file, range);
        svmx__ranges_remove(&owner->held, range, held);
    } else {
        SVMX__EACH_OVERLAP(node, &owner->written, range) {
            const svmx__range part = svmx__intersection(range, node->range);
            (void)svmx__lock_take(owner->file, (svmx__file_lock){part, false}, &clash);
        }
    }
    svmx__ranges_remove(&owner->written, range, written);
    svmx__mutex_unlock(&table_lock);
}

bool svmx__owner_has_written(const svmx__host_memory *host) {
    return host->owner && host->owner->has_written;
}

void svmx__owner_close(svmx__host_memory *host) {
    svmx__owner *owner = host->owner;
    if (!owner)
        return;
    svmx__mutex_lock(&table_lock);
    for (size_t i = 0; i < SVMX__COUNT(owner->views); i++)
        svmx__tree_remove(&table, &owner->views[i].node);
    if (owner->file >= 0)
        svmx__locks_clear(owner->file);
    svmx__mutex_unlock(&table_lock);
    if (owner->has_written && owner->file >= 0)
        svmx__exit_count_files(-1);
    svmx__ranges_clear(&owner->held);
    svmx__ranges_clear(&owner->written);
    free(owner);
    host->owner = NULL;
}
