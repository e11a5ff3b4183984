/* What the process has learnt about each kernel: for the choice to split it, and for --report. */
#ifndef ICD_REPORT_H
#define ICD_REPORT_H

#include "policy.h"

enum { ICD_REASON = 512 };

/* It lasts as long as the process. */
typedef struct icd_record icd_record;

/* Gives that of a kernel and its build's hash, or NULL if there is no memory. */
icd_record *icd_record_find(const char *name, uint64_t hash);

icd_measure icd_record_measure(icd_record *record);

void icd_record_time(icd_record *record, icd_timing timing);

/* Counts a launch, which was split unless there is a reason. */
void icd_record_launch(icd_record *record, double items, const char *why_whole);
/* Counts the end of any command, and the bytes that have moved since the last. Only a kernel has a record. */
void icd_record_end(icd_record *record, uint64_t nanoseconds);

extern bool icd_reports;

/* Prints the report at exit. */
void icd_report_start(bool json);

#endif
