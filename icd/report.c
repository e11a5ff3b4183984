#include "report.h"

#include "common/size.h"
#include "members.h"

#include <jansson.h>

#include <pthread.h>
#include <search.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/queue.h>
#include <unistd.h>

struct icd_record {
    STAILQ_ENTRY(icd_record) link;
    char *name;
    uint64_t hash;
    icd_measure measure;

    uint64_t split, nanoseconds, bytes;
    char *why_whole; /* of its last launch that was not split */
};

bool icd_reports;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static STAILQ_HEAD(, icd_record) records = STAILQ_HEAD_INITIALIZER(records);
static void *by_key;
static uint64_t host_bytes;
static bool as_json;
static pid_t reporter;

static int compare(const void *a, const void *b) {
    const icd_record *one = a;
    const icd_record *other = b;
    return one->hash == other->hash ? strcmp(one->name, other->name) : one->hash < other->hash ? -1 : 1;
}

icd_record *icd_record_find(const char *name, uint64_t hash) {
    icd_record *made = calloc(1, sizeof *made);
    if (!made)
        return NULL;
    *made = (icd_record){.name = strdup(name), hash};
    pthread_mutex_lock(&lock);
    icd_record **found = made->name ? tsearch(made, &by_key, compare) : NULL;
    icd_record *record = found ? *found : NULL;
    if (record == made)
        STAILQ_INSERT_TAIL(&records, made, link);
    pthread_mutex_unlock(&lock);
    if (record != made) {
        free(made->name);
        free(made);
    }
    return record;
}

icd_measure icd_record_measure(icd_record *record) {
    pthread_mutex_lock(&lock);
    const icd_measure measure = record->measure;
    pthread_mutex_unlock(&lock);
    return measure;
}

void icd_record_time(icd_record *record, icd_timing timing) {
    pthread_mutex_lock(&lock);
    icd_measure_end(&record->measure, timing);
    pthread_mutex_unlock(&lock);
}

void icd_record_launch(icd_record *record, double items, const char *why_whole) {
    pthread_mutex_lock(&lock);
    icd_measure_launch(&record->measure, items, !why_whole);
    record->split += !why_whole;
    if (why_whole && icd_reports) {
        free(record->why_whole);
        record->why_whole = strdup(why_whole);
    }
    pthread_mutex_unlock(&lock);
}

void icd_record_end(icd_record *record, uint64_t nanoseconds) {
    if (!icd_reports)
        return;
    const uint64_t bytes = icd_members_traffic();
    pthread_mutex_lock(&lock);
    *(record ? &record->bytes : &host_bytes) += bytes;
    if (record)
        record->nanoseconds += nanoseconds;
    pthread_mutex_unlock(&lock);
}

static void print_text(void) {
    const icd_record *record;
    int width = (int)strlen("kernel");
    STAILQ_FOREACH(record, &records, link)
    width = record->measure.launches ? (int)icd_max((size_t)width, strlen(record->name)) : width;
    fprintf(stderr, "\n%-*s %9s %9s %10s %11s\n", width, "kernel", "launches", "split", "seconds", "moved");
    STAILQ_FOREACH(record, &records, link) {
        if (record->measure.launches > 0)
            fprintf(stderr, "%-*s %9llu %9llu %10.6f %11s\n", width, record->name,
                    (unsigned long long)record->measure.launches, (unsigned long long)record->split,
                    (double)record->nanoseconds / 1e9, tool_size(record->bytes).text);
        if (record->why_whole && !icd_members.apart)
            fprintf(stderr, "    not split: %s\n", record->why_whole);
    }
    fprintf(stderr, "other commands moved %s\n", tool_size(host_bytes).text);
    for (unsigned m = 0; m < icd_members.count; m++)
        fprintf(stderr, "device %u, %s, held at most %s\n", m, icd_members.each[m].name,
                tool_size(icd_member_peak(m)).text);
}

/* A text that is not UTF-8 is left out. */
static void print_json(void) {
    const icd_record *record;
    json_t *kernels = json_array();
    json_t *devices = json_array();
    STAILQ_FOREACH(record, &records, link)
    if (record->measure.launches > 0)
        json_array_append_new(kernels,
                              json_pack("{s:o*, s:I, s:I, s:f, s:I, s:o*}", "name", json_string(record->name),
                                        "launches", (json_int_t)record->measure.launches, "split",
                                        (json_int_t)record->split, "seconds",
                                        (double)record->nanoseconds / 1e9, "bytes", (json_int_t)record->bytes,
                                        "not_split", json_string(record->why_whole)));
    for (unsigned m = 0; m < icd_members.count; m++)
        json_array_append_new(devices, json_pack("{s:o*, s:I}", "name", json_string(icd_members.each[m].name),
                                                 "peak", (json_int_t)icd_member_peak(m)));
    json_t *all = json_pack("{s:o, s:I, s:o}", "kernels", kernels, "host_bytes", (json_int_t)host_bytes,
                            "devices", devices);
    char *text = json_dumps(all, JSON_COMPACT);
    fprintf(stderr, "%s\n", text ? text : "svmx-run: there is no memory for the report");
    free(text);
    json_decref(all);
}

static void print(void) {
    if (getpid() != reporter) /* a child of fork has nothing of its own to tell */
        return;
    icd_record_end(NULL, 0);
    fflush(stdout);
    pthread_mutex_lock(&lock);
    (as_json ? print_json : print_text)();
    pthread_mutex_unlock(&lock);
}

void icd_report_start(bool json) {
    as_json = json;
    reporter = getpid();
    icd_reports = atexit(print) == 0;
}
