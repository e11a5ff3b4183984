#include "host.h"

#include "kernels/job.h"
#include "outcome.h"
#include "util.h"

#include <inttypes.h>
#include <pthread.h>
#include <sched.h>

/* A thread is worth starting for this many elements. */
enum { GRAIN = 1 << 18, MOST_THREADS = 32 };

typedef struct slice {
    void *out;
    const void *in;
    uint64_t first, seed;
    size_t begin, end;
    uint64_t bits, sum;
} slice;

/* Returns the slices' results, combined. */
static slice in_parallel(void *(*body)(void *), slice whole, size_t count) {
    cpu_set_t cpus;
    size_t cores = sched_getaffinity(0, sizeof cpus, &cpus) == 0 ? (size_t)CPU_COUNT(&cpus) : 1;
    size_t parts = larger(1, smaller(smaller(cores, MOST_THREADS), count / GRAIN));
    slice slices[MOST_THREADS];
    pthread_t threads[MOST_THREADS];
    bool started[MOST_THREADS];
    for (size_t i = 0; i < parts; i++) {
        slices[i] = whole;
        slices[i].begin = count * i / parts;
        slices[i].end = count * (i + 1) / parts;
        started[i] = i + 1 < parts && pthread_create(&threads[i], NULL, body, &slices[i]) == 0;
        if (!started[i])
            body(&slices[i]);
    }
    for (size_t i = 0; i < parts; i++) {
        if (started[i])
            pthread_join(threads[i], NULL);
        whole.bits ^= slices[i].bits;
        whole.sum += slices[i].sum;
    }
    return whole;
}

static void *stamp_slice(void *user) {
    const slice part = *(slice *)user;
    uint64_t *data = part.out;
    for (size_t i = part.begin; i < part.end; i++)
        data[i] = scramble(i) * part.seed;
    return NULL;
}

void host_stamp(uint64_t *data, size_t words, uint64_t seed) {
    in_parallel(stamp_slice, (slice){.out = data, .seed = seed}, words);
}

static void *compare_slice(void *user) {
    slice *part = user;
    const uint64_t *data = part->in;
    uint64_t wrong = 0;
    for (size_t i = part->begin; i < part->end; i++)
        wrong += data[i] != scramble(part->first + i) * part->seed;
    part->sum = wrong;
    return NULL;
}

void host_compare(const uint64_t *data, size_t first, size_t words, uint64_t seed) {
    uint64_t wrong = in_parallel(compare_slice, (slice){.in = data, .first = first, .seed = seed}, words).sum;
    if (wrong)
        fail("wrong result: %" PRIu64 " of %zu words on the host", wrong, words);
}

static void *table_slice(void *user) {
    slice *part = user;
    const uint64_t *table = part->in;
    uint64_t bits = 0;
    for (size_t i = part->begin; i < part->end; i++)
        if (table[i])
            bits ^= word_digest(i, table[i]);
    part->bits = bits;
    return NULL;
}

uint64_t host_table_digest(const uint64_t *table, size_t words) {
    return in_parallel(table_slice, (slice){.in = table}, words).bits;
}

static void *histogram_slice(void *user) {
    slice *part = user;
    const uint32_t *bins = part->in;
    uint32_t sum = 0;
    for (size_t i = part->begin; i < part->end; i++)
        sum += bin_digest((uint32_t)i, bins[i]);
    part->sum = sum;
    return NULL;
}

uint32_t host_histogram_digest(const uint32_t *bins, size_t count) {
    return (uint32_t)in_parallel(histogram_slice, (slice){.in = bins}, count).sum;
}

static void *add_slice(void *user) {
    const slice part = *(slice *)user;
    uint32_t *sums = part.out;
    const uint32_t *terms = part.in;
    for (size_t i = part.begin; i < part.end; i++)
        sums[i] += terms[i];
    return NULL;
}

void host_add(uint32_t *sums, const uint32_t *terms, size_t count) {
    in_parallel(add_slice, (slice){.out = sums, .in = terms}, count);
}
