/* Builds a kernel again so that a share sees the whole grid, if its source could tell the difference. */
#include "launch/split.h"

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

unsigned svmx__split_asks(const svmx_program *program) {
    evidence found = {0};
    scan(program->source, &found);
    for (unsigned d = 0; d < program->context->count; d++)
        scan(program->parts[d].options ? program->parts[d].options : "", &found);
    return found.named | (found.pastes ? found.begun : 0);
}

static svmx_status build(const svmx_kernel *original, svmx__rebuild *rebuild) {
    const svmx_program *program = original->program;
    const char *options[SVMX_MAX_DEVICES];
    for (unsigned d = 0; d < program->context->count; d++)
        options[d] = program->parts[d].options;
    const size_t size = strlen(svmx__whole_cl) + 160;
    char *extra = malloc(size);
    if (!extra)
        return SVMX__NO_MEMORY();
    (void)snprintf(extra, size,
                   "\n#define SVMX__DIM %uU\n#define SVMX__SIZE %zuUL\n#define SVMX__OFFSET %zuUL\n%s",
                   rebuild->dim, rebuild->size, rebuild->offset, svmx__whole_cl);
    svmx_program *built = NULL;
    svmx_status status = svmx__program_build(program->context, extra, program->source, options, &built);
    free(extra);
    status =
        status == SVMX_OK ? svmx_kernel_create(built, original->entries[0].name, &rebuild->kernel) : status;
    svmx_program_release(built);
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

svmx_status svmx__split_kernel(const svmx__partition *partition, svmx_kernel **kernel) {
    const unsigned asks = partition->kernel->split->asks;
    /* What the source cannot see is left out, so that more grids share a build. */
    svmx__rebuild wanted = {NULL, partition->dim,
                            asks & SVMX__ASKS_SIZE ? partition->grid.global[partition->dim] : 0,
                            asks & SVMX__ASKS_OFFSET ? partition->grid.offset[partition->dim] : 0};
    *kernel = exchange(partition, wanted);
    if (*kernel)
        return SVMX_OK;
    SVMX__TRY(build(partition->kernel, &wanted));
    *kernel = exchange(partition, wanted);
    return SVMX_OK;
}
