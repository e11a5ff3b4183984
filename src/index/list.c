#include "index/list.h"

#include "index/temporary.h"

#include <stdlib.h>

/*
 * A run may have gaps, but only where WINDOW elements lie within WINDOW + GAPS places. So the waste is small
 * in every part of it, such as the part that another device holds.
 */
enum { WINDOW = 64, GAPS = 4 };

/* So few runs all travel as they are. Among more, one below SHORT bytes costs less if it is packed. */
enum { FEW = 8, SHORT = 4096 };

/* The end of the run that starts with `elements[begin]`. */
static size_t run_end(const size_t *elements, size_t count, size_t begin) {
    size_t last = begin;
    for (size_t i = begin; i <= last; i++) {
        if (i + WINDOW < count && elements[i + WINDOW] - elements[i] <= WINDOW + GAPS)
            last = i + WINDOW;
        else if (i == last && i + 1 < count && elements[i + 1] == elements[i] + 1)
            last++;
    }
    return last + 1;
}

/* The least size of a run that leaves few enough of them. */
static size_t least_run(const size_t *elements, size_t count, size_t element) {
    size_t by_bits[64] = {0};
    size_t runs = 0;
    for (size_t begin = 0, end; begin < count; begin = end, runs++) {
        end = run_end(elements, count, begin);
        by_bits[63 - __builtin_clzll((end - begin) * element)]++;
    }
    if (runs <= FEW)
        return 0;
    unsigned bits = 0;
    while (runs > SVMX__MOST_RUNS || (size_t)1 << bits < SHORT)
        runs -= by_bits[bits++];
    return (size_t)1 << bits;
}

/* Takes the runs out of the scattered elements. */
static void find_runs(svmx__list *list, size_t element) {
    size_t *elements = list->scattered;
    const size_t count = list->count;
    const size_t least = least_run(elements, count, element);
    list->span = (svmx__range){elements[0] * element, (elements[count - 1] + 1) * element};
    list->count = 0;
    for (size_t begin = 0, end; begin < count; begin = end) {
        end = run_end(elements, count, begin);
        if ((end - begin) * element >= least) {
            list->runs[list->run_count++] =
                svmx__box_of((svmx__range){elements[begin] * element - list->span.begin,
                                           (elements[end - 1] + 1) * element - list->span.begin});
        } else {
            memmove(elements + list->count, elements + begin, (end - begin) * sizeof *elements);
            list->count += end - begin;
        }
    }
}

svmx_status svmx__list_build(svmx__list *list, const svmx__table *table, const svmx__indices *indices) {
    SVMX__TRY(svmx__indices_distinct(indices, &list->scattered, &list->count));
    find_runs(list, table->row);
    size_t *fewer = realloc(list->scattered, svmx__max(list->count, 1) * sizeof *fewer);
    if (!fewer)
        return SVMX__NO_MEMORY();
    list->scattered = fewer;
    if (list->count > 0) {
        const size_t size = svmx__round_up(list->count * sizeof(uint32_t), 128) + list->count * table->row;
        SVMX__TRY(svmx__temporary_make(table->context, size, false, "indexed elements", &list->temporary));
        uint32_t *words = (void *)list->temporary;
        for (size_t i = 0; i < list->count; i++)
            words[i] = (uint32_t)list->scattered[i];
    }
    list->built = true;
    return SVMX_OK;
}

void svmx__list_clear(svmx__list *list, svmx_context *context, void (*dispose)(svmx__block *block)) {
    svmx__temporary_drop(context, list->temporary, dispose);
    free(list->scattered);
    *list = (svmx__list){0};
}
