/*
 * Writes random kernels. Each is `BEGIN(number)`, statements, and `END`. Its accesses are `LOAD(site, index,
 * words)` and `STORE(site, index, words)`, each on a line of its own. It has `int n, int m` of 1 or more,
 * `int big` of any value, and `data`, 64 ints. None does anything undefined, and each ends soon.
 */
#ifndef TEST_ANALYZE_GENERATE_H
#define TEST_ANALYZE_GENERATE_H

#include <stdint.h>
#include <stdio.h>

enum { MOST_SITES = 8 };

void generate_kernel(FILE *out, unsigned number, uint64_t *random);

#endif
