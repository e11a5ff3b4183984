/* What the process has learnt about each kernel: for the choice to split it, and for --report. */
#ifndef ICD_REPORT_H
#define ICD_REPORT_H

#include <stdbool.h>
#include <stdint.h>

enum { ICD_REASON = 512 };

/* It lasts as long as the process. */
typedef struct icd_record icd_record;

/* Gives that of a kernel and its build's hash, or NULL if there is no memory. */
icd_record *icd_record_find(const char *name, uint64_t hash);

typedef struct icd_measure {
    double cost;  /* nanoseconds for a work-item on one member, as last measured; or 0 */
    double items; /* that have been launched on one member */
    /* From one launch's start to the next's, with all that the program does between: when both ran on one
     * member, and when both were split. It is the better of the last two, for a work-item. */
    double periods[2];
    unsigned samples[2];
} icd_measure;

typedef struct icd_timing {
    double items;
    uint64_t start, end;
    bool split;
} icd_timing;

icd_measure icd_record_measure(icd_record *record);
void icd_record_items(icd_record *record, double items);
void icd_record_time(icd_record *record, icd_timing timing);

/* Counts a launch, which was split unless there is a reason. */
void icd_record_launch(icd_record *record, const char *why_whole);
/* Counts the end of any command, and the bytes that have moved since the last. Only a kernel has a record. */
void icd_record_end(icd_record *record, uint64_t nanoseconds);

extern bool icd_reports;

/* Prints the report at exit. */
void icd_report_start(bool json);

#endif
