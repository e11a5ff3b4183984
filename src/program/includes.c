/*
 * There is no preprocessor here, so this takes too much: the directives of every branch and comment, and each
 * name in every folder that a driver might search.
 */
#include "program/includes.h"

#include "base/hash.h"
#include "os/file.h"
#include "os/system.h"
#include "program/prelude.h"

#include <stdio.h>
#include <stdlib.h>

/* Hashes that stand for no file at all, and for files that cannot be told. */
enum { NO_FILES, UNKNOWN };

enum { MOST_FILES = 4096, MOST_BYTES = 64 << 20 };

static const char *const folder_options[] = {"-I", "-isystem", "-iquote", "-idirafter", NULL};
static const char *const file_options[] = {"-include", "--include=", "--include", "-imacros", NULL};
static const char spaces[] = " \t\n\v\f\r";

typedef struct included {
    svmx__file_id id;
    char *folder; /* absolute. Its own includes start there */
    char *text;
    uint64_t hash;
} included;

typedef struct search {
    const char *options;
    included *files;
    size_t count, bytes;
    uint64_t hash;
    bool lost;
} search;

/* Copies the next word of some options without its quotes, and tells whether there is one. */
static bool next_word(const char **at, char word[PATH_MAX]) {
    size_t length = 0;
    *at += strspn(*at, spaces);
    const bool any = **at;
    for (bool quoted = false; **at && (quoted || !strchr(spaces, **at)); ++*at) {
        const bool quote = **at == '"';
        quoted ^= quote;
        *at += **at == '\\' && (*at)[1];
        if (!quote && length + 1 < PATH_MAX)
            word[length++] = **at;
    }
    word[length] = '\0';
    return any;
}

/* The value of the next option that has one of these names, or NULL. */
static const char *next_value(const char **at, const char *const *names, char word[PATH_MAX]) {
    while (next_word(at, word)) {
        for (const char *const *name = names; *name; name++) {
            const size_t length = strlen(*name);
            if (strncmp(word, *name, length) == 0)
                return word[length] ? word + length : next_word(at, word) ? word : NULL;
        }
    }
    return NULL;
}

static uint64_t hash_of(const void *bytes, size_t size) {
    svmx__hash hash = SVMX__HASH_START;
    svmx__hash_add(&hash, bytes, size);
    return hash.high ^ hash.low;
}

static const included *add(search *job, int file, const svmx__file_info *info, const char *folder) {
    size_t got = 0;
    for (const included *each = job->files; each < job->files + job->count; each++)
        if (memcmp(&each->id, &info->id, sizeof info->id) == 0 && strcmp(each->folder, folder) == 0)
            return each;
    job->bytes = svmx__add_capped(job->bytes, info->size);
    job->files = job->files ? job->files : malloc(MOST_FILES * sizeof *job->files);
    if ((job->lost |= !job->files || job->count == MOST_FILES || job->bytes > MOST_BYTES))
        return NULL;
    included *made = &job->files[job->count++];
    *made = (included){info->id, strdup(folder), calloc(info->size + 1, 1)};
    job->lost = !made->folder || !made->text ||
                svmx__file_read(file, (svmx__range){0, info->size}, made->text, &got) != 0;
    made->hash = hash_of(made->text, got);
    return made;
}

static void mix(search *job, uint64_t value) {
    const uint64_t so_far = job->hash;
    const uint64_t sum = hash_of(&so_far, sizeof so_far) + value;
    job->hash = hash_of(&sum, sizeof sum);
}

/* One text in several places in a row counts once, so that the working directory may be one of them or not.
 */
static void look_in(search *job, const char *folder, const char *name, size_t length, uint64_t *last) {
    char path[PATH_MAX];
    char whole[PATH_MAX];
    svmx__file_info info;
    int file;
    if (job->lost || length >= PATH_MAX ||
        snprintf(path, sizeof path, "%s/%.*s", *name == '/' ? "" : folder, (int)length, name) >= PATH_MAX ||
        svmx__file_open(path, SVMX__FILE_READ, &file, &info) != 0)
        return;
    *strrchr(path, '/') = '\0';
    const included *found = info.regular ? add(job, file, &info, svmx__absolute_path(path, whole)) : NULL;
    svmx__file_close(file);
    if (found && found->hash != *last)
        mix(job, *last = found->hash);
}

static void look_for(search *job, const char *beside, const char *name, size_t length) {
    char word[PATH_MAX] = "";
    uint64_t last = 0;
    mix(job, length);
    look_in(job, beside, name, length, &last);
    look_in(job, ".", name, length, &last);
    for (const char *at = job->options, *folder; (folder = next_value(&at, folder_options, word));)
        look_in(job, folder, name, length, &last);
}

/* Passes the breaks of continued lines. */
static const char *spliced(const char *at) {
    while (at[0] == '\\' && (at[1] == '\n' || (at[1] == '\r' && at[2] == '\n')))
        at += at[1] == '\n' ? 2 : 3;
    return at;
}

/* What follows `word`, if the text starts with it; else NULL. */
static const char *after(const char *at, const char *word) {
    for (; *word; word++, at = spliced(at + 1))
        if (*at != *word)
            return NULL;
    return at;
}

/* Passes comments, and any of these letters. */
static const char *passing(const char *at, const char *letters) {
    for (const char *end;; at = spliced(at)) {
        if (*at && strchr(letters, *at))
            at++;
        else if (at[0] == '/' && at[1] == '*' && (end = strstr(at + 2, "*/")))
            at = end + 2;
        else
            return at;
    }
}

/* Where a file's name should be, if the text starts with something that takes one; else NULL. */
static const char *name_after(const char *at) {
    const char *rest = after(at, "#");
    rest = rest ? rest : after(at, "%:");
    rest = rest ? rest : after(at, "?\?=");
    rest = rest ? rest : after(at, "__has_");
    const char *word = rest ? passing(rest, " \t") : "";
    rest = after(word, "include_next");
    rest = rest ? rest : after(word, "include");
    rest = rest ? rest : after(word, "import");
    return rest ? passing(rest, " \t(") : NULL;
}

static void scan(search *job, const char *text, const char *folder) {
    bool starts_line = true;
    for (const char *at = svmx__after_mark(text); *at && !job->lost; at++) {
        const char *name = name_after(at);
        const char *ends = !name ? NULL : *name == '"' ? "\"\\\n" : *name == '<' ? ">\\\n" : NULL;
        const size_t length = ends ? strcspn(name + 1, ends) : 0;
        if (ends && name[1 + length] == *ends)
            look_for(job, folder, name + 1, length);
        else
            job->lost = name && starts_line;
        starts_line = *at == '\n' || *at == '\r' || (*at == '/' && at > text && at[-1] == '*') ||
                      (starts_line && strchr(spaces, *at));
    }
}

uint64_t svmx__includes_hash(const char *source, const char *options) {
    search job = {options ? options : "", .hash = NO_FILES};
    char word[PATH_MAX] = "";
    for (const char *at = job.options, *name; (name = next_value(&at, file_options, word));)
        look_for(&job, ".", name, strlen(name));
    scan(&job, source, ".");
    for (size_t i = 0; i < job.count && !job.lost; i++)
        scan(&job, job.files[i].text, job.files[i].folder);
    for (size_t i = 0; i < job.count; i++) {
        free(job.files[i].folder);
        free(job.files[i].text);
    }
    free(job.files);
    return job.lost ? UNKNOWN : job.hash;
}

const char *svmx__includes_obstacle(const svmx_program *program) {
    for (unsigned d = 0; d < program->context->count; d++) {
        const uint64_t then = program->parts[d].includes;
        const svmx__facts *facts = program->parts[d].facts;
        if (then == NO_FILES || program->parts[d].expanded ||
            (facts && facts->kernel_count && !facts->file_count))
            continue;
        if (then == UNKNOWN)
            return "svmx-analyze has not read its source, which includes files that svmx cannot list";
        if (svmx__includes_hash(program->source, program->parts[d].options) != then)
            return "svmx-analyze has not read its source, and a file that it includes has changed or gone";
    }
    return NULL;
}
