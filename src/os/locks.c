#include "os/locks.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

/* The system does not say whose such a lock is. So each opening locks the byte at this plus its process id.
 */
static const size_t roll = (size_t)1 << 62;

static struct flock describe(int type, svmx__range range) {
    return (struct flock){.l_type = (short)type,
                          .l_whence = SEEK_SET,
                          .l_start = (off_t)range.begin,
                          .l_len = (off_t)svmx__length(range)};
}

static bool set(int file, int type, svmx__range range) {
    struct flock lock = describe(type, range);
    return fcntl(file, F_OFD_SETLK, &lock) == 0 || (errno != EAGAIN && errno != EACCES);
}

/* What is in the way of a lock: F_UNLCK if nothing is. */
static bool get(int file, svmx__file_lock wanted, struct flock *found) {
    *found = describe(wanted.writes ? F_WRLCK : F_RDLCK, wanted.range);
    return fcntl(file, F_OFD_GETLK, found) == 0;
}

/* The user's own locks belong to a process, or reach to the end of the file. */
static bool is_ours(const struct flock *found, svmx__file_lock *lock) {
    *lock = (svmx__file_lock){{(size_t)found->l_start, (size_t)(found->l_start + found->l_len)},
                              found->l_type == F_WRLCK};
    return found->l_type != F_UNLCK && found->l_pid <= 0 && found->l_len > 0;
}

bool svmx__lock_clashes(int file, svmx__file_lock lock, svmx__file_lock *clash) {
    struct flock found;
    return get(file, lock, &found) && is_ours(&found, clash);
}

bool svmx__lock_take(int file, svmx__file_lock lock, svmx__file_lock *clash) {
    enum { TRIES = 8 };
    struct flock found = {.l_type = F_UNLCK};
    /* The lock in the way may go before it is seen. */
    for (int i = 0; i < TRIES && found.l_type == F_UNLCK; i++)
        if (set(file, lock.writes ? F_WRLCK : F_RDLCK, lock.range) || !get(file, lock, &found))
            return true;
    if (found.l_type != F_UNLCK)
        return !is_ours(&found, clash);
    *clash = (svmx__file_lock){lock.range, true};
    return false;
}

void svmx__lock_drop(int file, svmx__range range) {
    if (range.begin < range.end)
        (void)set(file, F_UNLCK, range);
}

void svmx__locks_clear(int file) {
    (void)set(file, F_UNLCK, (svmx__range){0}); /* a length of 0 means all */
}

void svmx__locks_announce(int file) {
    const size_t own = roll + (size_t)getpid();
    (void)set(file, F_RDLCK, (svmx__range){own, own + 1});
}

pid_t svmx__locks_company(int file) {
    const size_t own = roll + (size_t)getpid();
    const svmx__range places[] = {{roll, own}, {own + 1, roll + INT32_MAX}, {own, own + 1}};
    svmx__file_lock other;
    if (!svmx__lock_clashes(file, (svmx__file_lock){{roll, roll + INT32_MAX}, true}, &other))
        return 0;
    for (size_t i = 0; i < SVMX__COUNT(places); i++)
        if (svmx__lock_clashes(file, (svmx__file_lock){places[i], true}, &other))
            return (pid_t)(other.range.begin - roll);
    return 0;
}
