/* The results: one row for each point, built while it is measured. One row is open at a time. */
#ifndef BENCH_REPORT_H
#define BENCH_REPORT_H

#include "measure.h"

#include <jansson.h>
#include <stdbool.h>
#include <stdint.h>

/* With `verbose`, each row also goes to stderr as it closes. */
void report_start(bool verbose);

void row_open(const char *suite);
void row_text(const char *key, const char *text);
void row_count(const char *key, uint64_t count);

/* These leave out a value that is not finite, and any value of a point that has failed. */
void row_real(const char *key, double value);
void row_bytes(const char *key, double bytes);
void row_time(timing time);

/* Gives the row the point's outcome, and returns whether that was good. */
bool row_close(void);

/* Shows the open row and its runs so far, if stderr is a terminal. */
void report_progress(unsigned done, unsigned total);

bool report_has_failure(void);

/* Hands over the array of rows. */
json_t *report_finish(void);

#endif
