/* Whether the point being measured is still good. Its first problem sticks until its row is closed, and calls
 * that do work do nothing meanwhile. So one bad point costs one row, and the run goes on. */
#ifndef BENCH_OUTCOME_H
#define BENCH_OUTCOME_H

#include <stdbool.h>
#include <svmx.h>

typedef enum outcome { OUTCOME_OK, OUTCOME_SKIPPED, OUTCOME_FAILED } outcome;

bool going(void);

/* The machine cannot run this point. */
__attribute__((format(printf, 1, 2))) void skip(const char *format, ...);

/* A call failed, or a result is wrong. */
__attribute__((format(printf, 1, 2))) void fail(const char *format, ...);

/* Each records a call's failure, and returns going(). */
bool check_svmx(svmx_status status);
bool check_cl(int error, const char *call);

#define CL(function, ...) (going() && check_cl(function(__VA_ARGS__), #function))
#define SVMX(call) (going() && check_svmx(call))

/* Ends the point. `reason` is good until the next problem. */
outcome outcome_take(const char **reason);

#endif
