/* Whether splitting a kernel pays, decided from numbers alone. Times are in nanoseconds. */
#ifndef ICD_POLICY_H
#define ICD_POLICY_H

#include <stdbool.h>
#include <stdint.h>

/* A launch that has ended. One that was not timed has no items. */
typedef struct icd_timing {
    double items;
    uint64_t start, end;
    bool split;
} icd_timing;

/* The latest times of something, for a work-item. Disturbances only add, so the least of them counts. */
typedef struct icd_series {
    double latest[3];
    uint64_t count;
} icd_series;

/* What is known of a kernel. It starts as {0}. */
typedef struct icd_measure {
    icd_series cost; /* on one member */
    /* From one launch's start to the next's, with all that the program does between: when both ran on one
     * member, and when both were split. */
    icd_series periods[2];
    icd_timing last;
    uint64_t launches;
    double items;         /* that have been launched on one member */
    uint64_t whole_until; /* the launch before which it is not split again, since that was slower */
} icd_measure;

void icd_measure_launch(icd_measure *measure, double items, bool split);
void icd_measure_end(icd_measure *measure, icd_timing timing);

/* A launch to come. */
typedef struct icd_prospect {
    unsigned members;
    double items;
    double bytes;  /* of its arguments */
    double spread; /* of those, that a split launch has left on several members */
    double build;  /* the time that its program took */
} icd_prospect;

typedef enum icd_verdict {
    ICD_PAYS,
    ICD_TOO_SHORT,
    ICD_ON_TRIAL, /* it must be timed on one member */
    ICD_HAS_LOST
} icd_verdict;

icd_verdict icd_judge(const icd_measure *measure, icd_prospect launch);

/* Whether that should wait until the earlier launches have ended. A program may queue them all at once. */
bool icd_awaits_times(const icd_measure *measure, icd_prospect launch);

/* Whether the launch must be timed. That slows a short one, so few of those are. */
bool icd_needs_time(const icd_measure *measure, double items);

/* Whether gathering so many bytes on one member takes less than a split launch's own costs. */
bool icd_is_little(double bytes);

#endif
