/* Nothing that goes wrong with the tool is an error: the program is then unknown, with the reason. */
#include "program/analysis.h"

#include "os/cache.h"
#include "os/file.h"
#include "os/system.h"
#include "platform/dialect.h"

#include <errno.h>
#include <stdlib.h>

enum { OUTPUT_LIMIT = 64 << 20 };

/* An exit status may be lost, so this shows that an expanded source is whole. */
static const char last_line[] = "\n/* svmx: the end of the source */";

static const char no_memory[] = "there was no memory for the answer of svmx-analyze";

typedef struct question {
    const svmx__prelude *prelude;
    svmx__dialect dialect;
    svmx__analysis *answer;
} question;

struct svmx__analyses {
    const svmx__analyzer *analyzer;
    const char *source;
    uint64_t began; /* by the clock of files, before any compiler read one */
    svmx__thread thread;
    bool threaded;
    atomic_bool cancelled;
    unsigned count;
    question questions[SVMX_MAX_DEVICES];
    const question *of_device[SVMX_MAX_DEVICES];
};

/* The first reason stands. */
#define GIVE_UP(answer, ...) \
    ((void)(*(answer)->unknown || snprintf((answer)->unknown, sizeof(answer)->unknown, __VA_ARGS__)))

typedef struct request {
    const char *arguments[24];
    const char *input[6];
} request;

static request request_for(const svmx__analyses *all, const question *asked, const char *mode,
                           const char *after) {
    const svmx__dialect *dialect = &asked->dialect;
    request made = {{all->analyzer->tool.path, mode, "--no-prelude", "--extensions", dialect->extensions,
                     "--language", dialect->language, "--address-bits", dialect->address_bits, "--options",
                     dialect->options, "--define", dialect->version_macro},
                    {asked->prelude->text, svmx__line_one, all->source, "\n", after}};
    const char **end = made.arguments + 1;
    while (*end)
        end++;
    if (dialect->images) {
        *end++ = "--define";
        *end++ = "__IMAGE_SUPPORT__=1";
    }
    *end = "-";
    return made;
}

/* Gives the output, for free(); or NULL. */
static char *run(const svmx__analyses *all, const request *what, svmx__analysis *answer,
                 svmx__outcome *outcome) {
    const unsigned seconds = all->analyzer->seconds;
    char room[128];
    *outcome = svmx__run(&(svmx__command_line){what->arguments, what->input, OUTPUT_LIMIT,
                                               seconds * UINT64_C(1000000000), &all->cancelled});
    if (outcome->end == SVMX__NOT_STARTED)
        GIVE_UP(answer, "%.300s could not be started: %.128s", what->arguments[0],
                strerror_r(outcome->code, room, sizeof room));
    else if (outcome->end == SVMX__SIGNALLED)
        GIVE_UP(answer, "svmx-analyze crashed, with signal %d", outcome->code);
    else if (outcome->end == SVMX__TOO_SLOW)
        GIVE_UP(answer, "svmx-analyze ran past its limit of %u s", seconds);
    else if (outcome->end == SVMX__TOO_WORDY)
        GIVE_UP(answer, "svmx-analyze wrote more than its limit of %d MiB", OUTPUT_LIMIT >> 20);
    else if (!outcome->output)
        GIVE_UP(answer, "%s", no_memory);
    return outcome->output;
}

/* An answer that there is no memory for is not worth asking for again. */
static void read_facts(svmx__analysis *answer, const void *bytes, size_t size) {
    errno = 0;
    answer->facts = svmx__facts_read(bytes, size);
    if (!answer->facts && errno == ENOMEM)
        GIVE_UP(answer, "%s", no_memory);
}

static void analyse(const svmx__analyses *all, const request *what, svmx__analysis *answer) {
    svmx__outcome outcome;
    char *output = run(all, what, answer, &outcome);
    answer->facts = NULL;
    if (output)
        read_facts(answer, output, outcome.size);
    free(output);
    if (!answer->facts && outcome.code != 0)
        GIVE_UP(answer, "%.300s failed, with status %d", what->arguments[0], outcome.code);
    else if (!answer->facts)
        GIVE_UP(answer, "%.300s gave no answer that this version of svmx can read", what->arguments[0]);
}

static void expand(const svmx__analyses *all, const question *asked) {
    svmx__analysis *answer = asked->answer;
    svmx__outcome outcome;
    const request what = request_for(all, asked, "--expand", last_line);
    char *text = run(all, &what, answer, &outcome);
    if (text && outcome.code == 0 && strstr(text, last_line))
        answer->expanded = text;
    else
        free(text);
    if (!answer->expanded)
        GIVE_UP(answer, "svmx-analyze could not expand the files that the program includes");
}

/* Gives the first included file that is not as the tool read it, or that was changed after `since`. */
static const char *changed_file(const svmx__facts *facts, uint64_t since) {
    for (const svmx__included *file = facts->files; file < facts->files + facts->file_count; file++) {
        svmx__file_info info;
        int opened;
        if (svmx__file_open(file->path, SVMX__FILE_READ, &opened, &info) != 0)
            return file->path;
        char *bytes = info.size == file->size && info.changed <= since ? malloc(info.size + 1) : NULL;
        size_t got;
        const bool same = bytes && svmx__file_read(opened, (svmx__range){0, info.size}, bytes, &got) == 0 &&
                          svmx__facts_hash(bytes, got) == file->hash;
        free(bytes);
        svmx__file_close(opened);
        if (!same)
            return file->path;
    }
    return NULL;
}

/* An entry of the cache is this, and then the compact form. */
typedef struct label {
    svmx__hash request;
    svmx__hash included; /* of the expanded source, and of the folder that its paths start from */
} label;

static svmx__hash hash_request(const svmx__analyses *all, const request *what) {
    svmx__hash hash = SVMX__HASH_START;
    svmx__hash_add(&hash, all->analyzer->tool.stamp, sizeof all->analyzer->tool.stamp);
    svmx__hash_text(&hash, all->analyzer->tool.path);
    for (const char *const *each = what->arguments + 1; *each; each++)
        svmx__hash_text(&hash, *each);
    for (const char *const *each = what->input; *each; each++)
        svmx__hash_text(&hash, *each);
    return hash;
}

static svmx__hash hash_included(const char *expanded) {
    svmx__hash hash = SVMX__HASH_START;
    char here[PATH_MAX];
    if (expanded) {
        svmx__hash_text(&hash, expanded);
        svmx__hash_text(&hash, svmx__absolute_path(".", here));
    }
    return hash;
}

static void recall(const char *cache, label *wanted, svmx__analysis *answer) {
    size_t size;
    label *found = *cache ? svmx__cache_get(cache, wanted->request, &size) : NULL;
    if (found && size > sizeof *found && svmx__hash_equal(found->request, wanted->request)) {
        read_facts(answer, found + 1, size - sizeof *found);
        *wanted = *found;
    }
    free(found);
}

static void keep(const svmx__analyses *all, const question *asked, svmx__hash key) {
    const svmx__analysis *answer = asked->answer;
    const char *cache = all->analyzer->cache;
    /* Nothing tells of the files that this looked for in vain. */
    const bool probes = strstr(answer->expanded ? answer->expanded : all->source, "__has_include") ||
                        strstr(asked->dialect.options, "__has_include");
    if (!*cache || !answer->facts->repeatable || probes)
        return;
    const label head = {key, hash_included(answer->expanded)};
    size_t size;
    void *compact = svmx__facts_write(answer->facts, &size);
    if (compact)
        svmx__cache_put(cache, key, &head, sizeof head, compact, size);
    free(compact);
}

/*
 * A new header may hide an old one that has not changed, and only the preprocessor can tell. So a source that
 * includes files is expanded even when the cache has its facts.
 */
static void answer_one(const svmx__analyses *all, const question *asked) {
    const request what = request_for(all, asked, "--compact", NULL);
    svmx__analysis *answer = asked->answer;
    label cached = {hash_request(all, &what)};
    recall(all->analyzer->cache, &cached, answer);
    if (*answer->unknown || (answer->facts && answer->facts->file_count == 0))
        return;
    if (answer->facts) {
        expand(all, asked);
        if (answer->expanded && svmx__hash_equal(cached.included, hash_included(answer->expanded)) &&
            !changed_file(answer->facts, UINT64_MAX))
            return;
        *answer->unknown = '\0'; /* the analysis may have a better reason */
        svmx__facts_free(answer->facts);
    }
    analyse(all, &what, answer);
    if (!answer->facts || (*answer->facts->why && answer->facts->file_count > 0))
        return;
    if (answer->facts->file_count > 0 && !answer->expanded)
        expand(all, asked);
    if (!*answer->unknown && !changed_file(answer->facts, all->began))
        keep(all, asked, cached.request);
}

/* One after another, as the drivers build. */
static void *answer_all(void *argument) {
    const svmx__analyses *all = argument;
    for (unsigned i = 0; i < all->count && !all->cancelled; i++)
        answer_one(all, &all->questions[i]);
    return NULL;
}

static svmx_status add_question(svmx__analyses *all, const svmx__device *device,
                                const svmx__prelude *prelude) {
    question *added = &all->questions[all->count];
    added->prelude = prelude;
    SVMX__TRY(svmx__dialect_query(&device->hardware, prelude->options, &added->dialect));
    const question *same = all->questions;
    while (!svmx__dialect_equal(&same->dialect, &added->dialect) ||
           strcmp(same->prelude->text, prelude->text) != 0)
        same++;
    all->of_device[device->index] = same;
    if (same != added) {
        svmx__dialect_free(&added->dialect);
        return SVMX_OK;
    }
    all->count++;
    added->answer = calloc(1, sizeof *added->answer);
    return added->answer ? SVMX_OK : SVMX__NO_MEMORY();
}

svmx_status svmx__analyses_start(svmx_context *context, const svmx__prelude *preludes, const char *source,
                                 svmx__analyses **started) {
    svmx__analyses *all = calloc(1, sizeof *all);
    if (!all)
        return SVMX__NO_MEMORY();
    all->analyzer = &context->analyzer;
    all->source = source;
    all->began = svmx__file_clock();
    svmx_status status = SVMX_OK;
    svmx__driver_enter(&context->scheduler);
    for (unsigned d = 0; d < context->count && status == SVMX_OK; d++)
        status = add_question(all, &context->devices[d], &preludes[d]);
    svmx__driver_leave(&context->scheduler);
    status = status == SVMX_OK ? svmx__thread_start(&all->thread, answer_all, all) : status;
    all->threaded = status == SVMX_OK;
    if (status == SVMX_OK)
        *started = all;
    else
        svmx__analyses_end(all, NULL);
    return status;
}

/* Every compiler has finished. If no file has changed since the first began, they all read the same. */
static void conclude(svmx__analysis *answer, uint64_t began) {
    const char *changed = answer->facts ? changed_file(answer->facts, began) : NULL;
    if (changed)
        GIVE_UP(answer, "%.400s changed while the program was being built", changed);
    if (*answer->unknown) {
        free(answer->expanded);
        answer->expanded = NULL;
    }
    if (answer->facts && *answer->facts->why)
        GIVE_UP(answer, "%s", answer->facts->why);
    if (*answer->unknown) {
        svmx__facts_free(answer->facts);
        answer->facts = NULL;
    }
}

void svmx__analyses_end(svmx__analyses *all, svmx_program *program) {
    svmx__analysis *first = NULL;
    all->cancelled = !program;
    if (all->threaded)
        svmx__thread_join(all->thread);
    for (question *each = all->questions; each < all->questions + all->count; each++) {
        svmx__dialect_free(&each->dialect);
        if (!each->answer)
            continue;
        each->answer->next = first;
        first = each->answer;
        if (program)
            conclude(first, all->began);
    }
    for (unsigned d = 0; program && d < program->context->count; d++) {
        const svmx__analysis *answer = all->of_device[d]->answer;
        program->parts[d].facts = answer->facts;
        program->parts[d].unknown = answer->facts ? NULL : answer->unknown;
        program->parts[d].expanded = answer->expanded;
    }
    if (program)
        program->analyses = first;
    else
        svmx__analysis_free_all(first);
    free(all);
}

void svmx__analysis_free_all(svmx__analysis *first) {
    for (svmx__analysis *next; first; first = next) {
        next = first->next;
        svmx__facts_free(first->facts);
        free(first->expanded);
        free(first);
    }
}
