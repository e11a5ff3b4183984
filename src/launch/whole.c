/* Builds a kernel again so that a share sees the whole grid, if its source could tell the difference. */
#include "launch/split.h"
#include "program/shift.h"

#include "embedded.h"

#include <stdio.h>
#include <stdlib.h>

enum { ASKS_ALL = SVMX__ASKS_SIZE | SVMX__ASKS_OFFSET | SVMX__ASKS_GROUPS | SVMX__ASKS_LOCAL };

static const struct {
    const char *name;
    unsigned asks;
} functions[] = {
    {"get_global_size", SVMX__ASKS_SIZE},
    {"get_global_offset", SVMX__ASKS_OFFSET},
    {"get_global_linear_id", SVMX__ASKS_SIZE | SVMX__ASKS_OFFSET},
    {"get_num_groups", SVMX__ASKS_SIZE | SVMX__ASKS_GROUPS},
    {"get_group_id", SVMX__ASKS_OFFSET | SVMX__ASKS_GROUPS},
    {"get_local_size", SVMX__ASKS_LOCAL},
    {"get_enqueued_local_size", SVMX__ASKS_LOCAL},
    {"get_local_id", SVMX__ASKS_LOCAL},
    {"get_local_linear_id", SVMX__ASKS_LOCAL},
};

/* What a text shows. */
typedef struct evidence {
    unsigned named;
    unsigned begun; /* a word starts the function's name, so pasting tokens could finish it */
    bool pastes;
} evidence;

static bool in_word(char c) {
    return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || (c >= '0' && c <= '9') || c == '_';
}

/* Passes the breaks of continued lines. */
static const char *spliced(const char *at) {
    while (at[0] == '\\' && (at[1] == '\n' || (at[1] == '\r' && at[2] == '\n')))
        at += at[1] == '\n' ? 2 : 3;
    return at;
}

static void weigh_word(const char *word, char before, evidence *found) {
    for (size_t i = 0; i < SVMX__COUNT(functions); i++) {
        if (strcmp(functions[i].name, word) == 0)
            found->named |= functions[i].asks;
        else if (strncmp(functions[i].name, word, strlen(word)) == 0)
            found->begun |= functions[i].asks;
    }
    /* After `#`, its digraph or trigraph, a comment, or an option's dash. The file could hold anything. */
    if ((strncmp(word, "include", 7) == 0 || strcmp(word, "import") == 0 || strcmp(word, "imacros") == 0) &&
        before && strchr("#:=/-", before))
        found->named = ASKS_ALL;
}

/* Comments and strings count too: a mistake that way only costs a build. */
static void scan(const char *text, evidence *found) {
    char before = 0;
    for (const char *at = spliced(text); *at;) {
        char word[32] = "";
        size_t length = 0;
        for (; in_word(*at); at = spliced(at + 1))
            if (length < sizeof word - 1)
                word[length++] = *at;
        if (length > 0) {
            weigh_word(word, before, found);
            before = 0;
            continue;
        }
        found->pastes |= (*at == '#' && before == '#') || (*at == '%' && before == ':');
        before = *at == ' ' || *at == '\t' ? before : *at;
        at = spliced(at + 1);
    }
}

static unsigned asks_of(const svmx_program *program) {
    evidence found = {0};
    scan(program->source, &found);
    for (unsigned d = 0; d < program->context->count; d++)
        scan(program->parts[d].options ? program->parts[d].options : "", &found);
    return found.named | (found.pastes ? found.begun : 0);
}

static void forget(svmx_kernel *kernel) {
    svmx__split *memory = kernel->split;
    for (size_t i = 0; i < SVMX__COUNT(memory->rebuilds); i++)
        svmx_kernel_release(memory->rebuilds[i].kernel);
    for (size_t d = 0; d < SVMX_MAX_DEVICES; d++)
        svmx_event_release(memory->balance.probe.events[d]);
    free(memory);
    kernel->split = NULL;
}

svmx_status svmx__split_remember(svmx_kernel *kernel) {
    svmx_context *context = kernel->program->context;
    if (!kernel->program->source)
        return SVMX__FAIL(SVMX_ERROR_UNSUPPORTED,
                          "kernel %s came from a binary or a cl_kernel, so it cannot be split; build it from "
                          "source, or launch it on one device",
                          kernel->entries[0].name);
    svmx__enter(context);
    if (!kernel->split && (kernel->split = calloc(1, sizeof *kernel->split))) {
        kernel->forget_split = forget;
        kernel->split->asks = asks_of(kernel->program);
        svmx__balance_init(&kernel->split->balance, context->count);
    }
    return svmx__leave(context, kernel->split ? SVMX_OK : SVMX__NO_MEMORY());
}

static svmx_status build(const svmx_kernel *original, svmx__rebuild *rebuild) {
    const size_t size = strlen(svmx__whole_cl) + 160;
    char *extra = malloc(size);
    if (!extra)
        return SVMX__NO_MEMORY();
    (void)snprintf(extra, size,
                   "\n#define SVMX__DIM %uU\n#define SVMX__SIZE %zuUL\n#define SVMX__OFFSET %zuUL\n%s",
                   rebuild->dim, rebuild->size, rebuild->offset, svmx__whole_cl);
    const svmx_status status = svmx__kernel_rebuild(original, extra, &rebuild->kernel);
    free(extra);
    if (status == SVMX_ERROR_BUILD)
        svmx__say_first("a split launch builds kernel %s again, but ", original->entries[0].name);
    return status;
}

/*
 * Gives a reference to the kernel that is kept for `wanted`, or NULL. If there is none and `wanted` has a
 * kernel, that one takes the place of the oldest.
 */
static svmx_kernel *exchange(const svmx__partition *partition, svmx__rebuild wanted) {
    svmx__rebuild *all = partition->kernel->split->rebuilds;
    svmx__enter(partition->context);
    size_t i = 0;
    bool found;
    while (!(found = all[i].kernel && all[i].dim == wanted.dim && all[i].size == wanted.size &&
                     all[i].offset == wanted.offset) &&
           i + 1 < SVMX__COUNT(partition->kernel->split->rebuilds))
        i++;
    const svmx__rebuild chosen = found ? all[i] : wanted;
    if (chosen.kernel) {
        svmx__kernel_drop(found ? wanted.kernel : all[i].kernel);
        memmove(all + 1, all, i * sizeof *all);
        all[0] = chosen;
        chosen.kernel->references++;
    }
    (void)svmx__leave(partition->context, SVMX_OK);
    return chosen.kernel;
}

svmx_status svmx__split_whole(svmx__partition *partition) {
    const unsigned asks = partition->kernel->split->asks;
    if (partition->rebuilt || !(asks & (SVMX__ASKS_SIZE | SVMX__ASKS_OFFSET)) ||
        svmx__all_indices(partition).end <= partition->units[partition->dim])
        return SVMX_OK;
    /* What the source cannot see is left out, so that more grids share a build. */
    svmx__rebuild wanted = {NULL, partition->dim,
                            asks & SVMX__ASKS_SIZE ? partition->grid.global[partition->dim] : 0,
                            asks & SVMX__ASKS_OFFSET ? partition->grid.offset[partition->dim] : 0};
    partition->rebuilt = exchange(partition, wanted);
    if (partition->rebuilt)
        return SVMX_OK;
    SVMX__TRY(build(partition->kernel, &wanted));
    partition->rebuilt = exchange(partition, wanted);
    return SVMX_OK;
}
