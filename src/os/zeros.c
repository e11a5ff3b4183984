/* Makes memory zero, and finds whether it is, without touching the pages that nobody has. */
#include "os/pages.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

void svmx__pages_zero(void *memory, size_t size) {
    const size_t page = svmx__page_size();
    const size_t head = svmx__min(-(uintptr_t)memory % page, size);
    char *pages = (char *)memory + head;
    size_t body = (size - head) / page * page;
    /* Only private, anonymous pages come back as zeros, and only they take the first advice. */
    if (body > 0 && (madvise(pages, page, MADV_FREE) != 0 || madvise(pages, body, MADV_DONTNEED) != 0))
        body = 0;
    memset(memory, 0, head);
    memset(pages + body, 0, size - head - body);
}

static bool all_zero(const char *bytes, size_t size) {
    return size == 0 || (bytes[0] == 0 && memcmp(bytes, bytes + 1, size - 1) == 0);
}

/* Whether no page of the mapping that holds a range is in memory or swap. */
static bool mapping_untouched(svmx__range range) {
    FILE *maps = fopen("/proc/self/smaps", "re");
    char *line = NULL;
    size_t room = 0;
    bool inside = false;
    unsigned empty = 0;
    while (maps && getline(&line, &room, maps) > 0) {
        char *dash;
        const size_t begin = strtoull(line, &dash, 16);
        if (*dash == '-')
            inside = svmx__covers((svmx__range){begin, strtoull(dash + 1, NULL, 16)}, range);
        else if (inside && (strncmp(line, "Rss:", 4) == 0 || strncmp(line, "Swap:", 5) == 0))
            empty += strtoull(strchr(line, ':') + 1, NULL, 10) == 0;
    }
    free(line);
    if (maps)
        (void)fclose(maps);
    return empty == 2;
}

static bool touched_pages_zero(int table, const char *memory, svmx__range view) {
    enum { BATCH = 2048, PRESENT_OR_SWAPPED = 62 };
    const size_t page = svmx__page_size();
    const size_t end = svmx__divide_up(view.end, page);
    for (size_t first = view.begin / page; first < end; first += BATCH) {
        uint64_t entries[BATCH];
        const size_t count = svmx__min(end - first, BATCH);
        const size_t size = count * sizeof *entries;
        if (pread(table, entries, size, (off_t)(first * sizeof *entries)) != (ssize_t)size)
            memset(entries, 0xff, size);
        for (size_t i = 0; i < count; i++) {
            if (!(entries[i] >> PRESENT_OR_SWAPPED))
                continue;
            const svmx__range part =
                svmx__intersection(view, (svmx__range){(first + i) * page, (first + i + 1) * page});
            if (!all_zero(memory + (part.begin - view.begin), svmx__length(part)))
                return false;
        }
    }
    return true;
}

bool svmx__pages_are_zero(const void *memory, const void *view, size_t size) {
    const svmx__range range = svmx__addresses(view, size);
    const int table = open("/proc/self/pagemap", O_RDONLY | O_CLOEXEC);
    /* Sandboxes may have no table of pages. Their list of mappings is long, so it pays only for a large
     * range. */
    if (table < 0)
        return (size >= SVMX__MIB && mapping_untouched(range)) || all_zero(memory, size);
    const bool zero = touched_pages_zero(table, memory, range);
    close(table);
    return zero;
}
