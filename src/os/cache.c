#include "os/cache.h"

#include "os/file.h"

#include <dirent.h>
#include <fcntl.h>
#include <inttypes.h>
#include <libgen.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

enum { DIGITS = 32, LARGEST_ENTRY = SVMX__CACHE_BYTES / 4 };

/* An entry is DIGITS.facts, and has a longer name while it is being written. */
static const char extension[] = ".facts";
static const char unfinished[] = ".XXXXXX";

static bool name_entry(char path[PATH_MAX], const char *folder, svmx__hash key, const char *more) {
    return snprintf(path, PATH_MAX, "%s/%016" PRIx64 "%016" PRIx64 "%s%s", folder, key.high, key.low,
                    extension, more) < PATH_MAX;
}

static bool is_private(const struct stat *status) {
    return S_ISREG(status->st_mode) && status->st_uid == geteuid() &&
           !(status->st_mode & (S_IWGRP | S_IWOTH));
}

void *svmx__cache_get(const char *folder, svmx__hash key, size_t *size) {
    char path[PATH_MAX];
    const int flags = O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY | O_NOFOLLOW;
    const int file = name_entry(path, folder, key, "") ? open(path, flags) : -1;
    if (file < 0)
        return NULL;
    struct stat status;
    const bool fit = fstat(file, &status) == 0 && is_private(&status) && status.st_size <= LARGEST_ENTRY;
    void *bytes = fit ? malloc((size_t)status.st_size + 1) : NULL;
    if (bytes) {
        (void)svmx__file_read(file, (svmx__range){0, (size_t)status.st_size}, bytes, size);
        (void)futimens(file, NULL);
    }
    close(file);
    return bytes;
}

typedef struct entry {
    uint64_t used;
    size_t size;
    char name[DIGITS + sizeof extension + sizeof unfinished];
} entry;

/* The user may have named a folder that has other files. */
static bool read_entry(DIR *folder, const char *name, entry *found) {
    struct stat status;
    if (strspn(name, "0123456789abcdef") != DIGITS ||
        strncmp(name + DIGITS, extension, strlen(extension)) != 0 || strlen(name) >= sizeof found->name ||
        fstatat(dirfd(folder), name, &status, AT_SYMLINK_NOFOLLOW) != 0)
        return false;
    found->used = (uint64_t)status.st_mtim.tv_sec * 1000000000 + (uint64_t)status.st_mtim.tv_nsec;
    found->size = (size_t)status.st_size;
    memcpy(found->name, name, strlen(name) + 1);
    return true;
}

static int newest_first(const void *a, const void *b) {
    const uint64_t one = ((const entry *)a)->used;
    const uint64_t other = ((const entry *)b)->used;
    return (one < other) - (one > other);
}

/* Makes room for one more entry, of `size` bytes. */
static void trim(const char *path, size_t size) {
    enum { ROOM = 2 * SVMX__CACHE_ENTRIES };
    entry *entries = malloc(ROOM * sizeof *entries);
    DIR *folder = entries ? opendir(path) : NULL;
    if (folder) {
        size_t count = 0;
        for (const struct dirent *each; count < ROOM && (each = readdir(folder));)
            count += read_entry(folder, each->d_name, &entries[count]);
        qsort(entries, count, sizeof *entries, newest_first);
        for (size_t i = 0; i < count; i++) {
            size = svmx__add_capped(size, entries[i].size);
            if (i + 1 >= SVMX__CACHE_ENTRIES || size > SVMX__CACHE_BYTES)
                (void)unlinkat(dirfd(folder), entries[i].name, 0);
        }
        closedir(folder);
    }
    free(entries);
}

/* Under sudo, HOME may be another user's, who could not remove what we made there. */
static void make_folder(const char *path) {
    char copy[PATH_MAX];
    struct stat parent;
    (void)snprintf(copy, sizeof copy, "%s", path);
    if (stat(dirname(copy), &parent) == 0 && (parent.st_uid == geteuid() || geteuid() != 0))
        (void)mkdir(path, S_IRWXU);
}

void svmx__cache_put(const char *folder, svmx__hash key, const void *head, size_t head_size, const void *body,
                     size_t body_size) {
    const size_t size = head_size + body_size;
    char path[PATH_MAX];
    char draft[PATH_MAX];
    struct stat status;
    if (size > svmx__min(LARGEST_ENTRY, svmx__file_size_limit()) ||
        !name_entry(draft, folder, key, unfinished))
        return;
    (void)snprintf(path, sizeof path, "%s", folder);
    make_folder(dirname(path));
    make_folder(folder);
    if (stat(folder, &status) != 0 || status.st_uid != geteuid())
        return;
    trim(folder, size);
    const int file = mkostemp(draft, O_CLOEXEC);
    if (file < 0)
        return;
    const bool written = !svmx__file_write(file, (svmx__range){0, head_size}, head) &&
                         !svmx__file_write(file, (svmx__range){head_size, size}, body);
    if (close(file) != 0 || !written || !name_entry(path, folder, key, "") || rename(draft, path) != 0)
        (void)unlink(draft);
}
