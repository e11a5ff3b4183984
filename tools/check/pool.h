/* Starts the workers, watches them, and gathers what they found. This process makes no OpenCL call, since a
 * driver's threads would not survive a fork. */
#ifndef CHECK_POOL_H
#define CHECK_POOL_H

#include "check.h"

#include <jansson.h>

typedef struct check_failure {
    unsigned column, row;
    unsigned pair[2];
    uint64_t seed, steps;
    model_outcome outcome;
    struct check_failure *next;
} check_failure;

typedef struct check_table {
    unsigned column_count;
    check_column columns[CHECK_MOST_COLUMNS];
    check_cell cells[CHECK_MOST_COLUMNS][CHECK_MOST_ROWS];
    check_failure *failures; /* The first of each cell. */
    model_tally tally;
} check_table;

/* Describes the devices that the options select. */
json_t *check_survey(const check_settings *settings);

/* Fills the cells of the table's columns. */
void check_run_table(const check_settings *settings, check_table *table);

#endif
