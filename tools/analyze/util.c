#include "util.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

static void *checked(void *memory) {
    if (!memory)
        abort();
    return memory;
}

void *allocate(size_t count, size_t size) {
    return checked(calloc(svmx__max(count, 1), size));
}

char *format(const char *pattern, ...) {
    char *text;
    va_list args;
    va_start(args, pattern);
    const int length = vasprintf(&text, pattern, args);
    va_end(args);
    return checked(length < 0 ? NULL : text);
}

void *grown(void *array, size_t count, size_t size) {
    if ((count & (count - 1)) == 0)
        array = checked(reallocarray(array, svmx__max(2 * count, 1), size));
    memset((char *)array + count * size, 0, size);
    return array;
}

bool is_among(const char *name, const char *words) {
    for (size_t length; (length = strcspn(words, " ")) > 0; words += length + (words[length] == ' ')) {
        const bool open = words[length - 1] == '*';
        if (strncmp(name, words, length - open) == 0 && (open || !name[length]))
            return true;
    }
    return false;
}

static struct entry *entry_for(const table *it, const void *key) {
    size_t at = (size_t)((uintptr_t)key * 0x9e3779b97f4a7c15U >> 32) & (it->room - 1);
    while (it->entries[at].key && it->entries[at].key != key)
        at = (at + 1) & (it->room - 1);
    return &it->entries[at];
}

void *table_get(const table *it, const void *key) {
    return it->room ? entry_for(it, key)->value : NULL;
}

void table_put(table *it, const void *key, void *value) {
    if (2 * it->count >= it->room) {
        const table old = *it;
        it->room = svmx__max(2 * old.room, 256);
        it->entries = allocate(it->room, sizeof *it->entries);
        for (size_t i = 0; i < old.room; i++)
            if (old.entries[i].key)
                *entry_for(it, old.entries[i].key) = old.entries[i];
        free(old.entries);
    }
    struct entry *entry = entry_for(it, key);
    it->count += !entry->key;
    *entry = (struct entry){key, value};
}
