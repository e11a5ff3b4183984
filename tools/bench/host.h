/* Passes over host memory, on every core. */
#ifndef BENCH_HOST_H
#define BENCH_HOST_H

#include <stddef.h>
#include <stdint.h>

/* What the kernels stamp() and compare() do. `first` is the index of data[0]. */
void host_stamp(uint64_t *data, size_t words, uint64_t seed);
void host_compare(const uint64_t *data, size_t first, size_t words, uint64_t seed);

uint64_t host_table_digest(const uint64_t *table, size_t words);
uint32_t host_histogram_digest(const uint32_t *bins, size_t count);

void host_add(uint32_t *sums, const uint32_t *terms, size_t count);

#endif
