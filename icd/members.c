#include "members.h"

#include "loader.h"
#include "pool.h"
#include "report.h"
#include "variables.h"

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

struct icd_members icd_members;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static atomic_size_t holds;
static pid_t opener;
static uint64_t closed_traffic, told_traffic;

static bool complain(const char *what, const char *why) {
    fprintf(stderr, "svmx-run: %s: %s\n", what, why);
    return false;
}

static void describe(icd_member *member, const svmx_device_info *info) {
    cl_uint units = 1;
    size_t group = 1;
    (void)clGetDeviceInfo(member->id, CL_DEVICE_MAX_COMPUTE_UNITS, sizeof units, &units, NULL);
    (void)clGetDeviceInfo(member->id, CL_DEVICE_MAX_WORK_GROUP_SIZE, sizeof group, &group, NULL);
    snprintf(member->name, sizeof member->name, "%s", info->name);
    member->budget = info->budget;
    member->largest_allocation = info->largest_allocation;
    member->memory = info->memory;
    member->width = units * group;
    member->svm = info->svm;
    member->host_memory = info->host_memory;
}

/* Gives NULL, or what is wrong. */
static const char *meet(svmx_context *svmx) {
    static const char changed[] = "they are not those that the program saw before";
    const bool first = icd_members.count == 0;
    if (!first && svmx_device_count(svmx) != icd_members.count)
        return changed;
    for (unsigned m = 0; m < svmx_device_count(svmx); m++) {
        icd_member *member = &icd_members.each[m];
        svmx_device_info info;
        svmx_opencl real;
        if (svmx_device_get_info(svmx, m, &info, sizeof info) != SVMX_OK ||
            svmx_device_get_opencl(svmx, m, &real, offsetof(svmx_opencl, queue)) != SVMX_OK)
            return svmx_error_message();
        if (!first && member->id != real.device)
            return changed;
        member->context = real.context;
        if (first) {
            member->id = real.device;
            describe(member, &info);
        }
    }
    return NULL;
}

static bool open_members(void) {
    svmx_context *svmx = NULL;
    const char *why = svmx_context_create(NULL, &svmx) == SVMX_OK ? meet(svmx) : svmx_error_message();
    if (why) {
        complain("cannot open the devices", why);
        svmx_context_release(svmx);
        return false;
    }
    icd_members.svmx = svmx;
    return true;
}

static size_t peak_of(unsigned member) {
    svmx_device_info info = {0};
    if (icd_members.svmx)
        (void)svmx_device_get_info(icd_members.svmx, member, &info, sizeof info);
    return icd_max(info.peak, icd_members.each[member].peak);
}

static uint64_t traffic(void) {
    svmx_counters counters = {0};
    if (icd_members.svmx)
        (void)svmx_context_get_counters(icd_members.svmx, &counters, sizeof counters);
    return closed_traffic + counters.bytes_to_device + counters.bytes_to_host +
           counters.bytes_between_devices;
}

static void close_if_unheld(void) {
    pthread_mutex_lock(&lock);
    if (holds == 0 && icd_members.svmx) {
        for (unsigned m = 0; m < icd_members.count; m++) {
            icd_member *member = &icd_members.each[m];
            member->peak = peak_of(m);
            for (cl_command_queue *queue = member->queues; queue < member->queues + ICD_PURPOSES;
                 *queue++ = NULL)
                if (*queue)
                    (void)clReleaseCommandQueue(*queue);
        }
        closed_traffic = traffic();
        svmx_context_release(icd_members.svmx);
        icd_members.svmx = NULL;
    }
    pthread_mutex_unlock(&lock);
}

/* A program that only asks about them never holds them. */
static void at_exit(void) {
    if (getpid() != opener)
        return;
    icd_pool_before_exit();
    close_if_unheld();
}

static bool is_set_to(const char *name, const char *value) {
    const char *given = getenv(name);
    return given && strcmp(given, value) == 0;
}

static void find(void) {
    const char *why = icd_loader_open();
    if (why ? !complain("cannot load the ICD loader for the real drivers", why) : !open_members())
        return;
    icd_members.count = svmx_device_count(icd_members.svmx);
    icd_members.apart = is_set_to(ICD_MODE, "each");
    icd_members.split = is_set_to(ICD_SPLIT, "always")  ? ICD_SPLIT_ALWAYS
                        : is_set_to(ICD_SPLIT, "never") ? ICD_SPLIT_NEVER
                                                        : ICD_SPLIT_AUTO;
    icd_members.shared = true;
    icd_members.svm = SVMX_SVM_ATOMICS;
    for (const icd_member *member = icd_members.each; member < icd_members.each + icd_members.count;
         member++) {
        icd_members.shared &= member->context == icd_members.each[0].context;
        icd_members.svm = member->svm < icd_members.svm ? member->svm : icd_members.svm;
    }
    if (!icd_members.shared || icd_members.svm == SVMX_SVM_NONE)
        icd_members.svm = SVMX_SVM_COARSE;
    opener = getpid();
    (void)atexit(at_exit);
    if (getenv(ICD_REPORT))
        icd_report_start(is_set_to(ICD_REPORT, "json"));
}

bool icd_members_find(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, find);
    return icd_members.count > 0;
}

cl_int icd_members_hold(void) {
    pthread_mutex_lock(&lock);
    const bool open = icd_members.svmx || open_members();
    holds += open;
    pthread_mutex_unlock(&lock);
    return open ? CL_SUCCESS : CL_DEVICE_NOT_AVAILABLE;
}

void icd_members_drop(void) {
    holds--;
    close_if_unheld();
}

size_t icd_member_peak(unsigned member) {
    pthread_mutex_lock(&lock);
    const size_t peak = peak_of(member);
    pthread_mutex_unlock(&lock);
    return peak;
}

uint64_t icd_members_traffic(void) {
    pthread_mutex_lock(&lock);
    const uint64_t bytes = traffic() - told_traffic;
    told_traffic += bytes;
    pthread_mutex_unlock(&lock);
    return bytes;
}

cl_int icd_member_queue(unsigned member, icd_purpose purpose, cl_command_queue *queue) {
    icd_member *it = &icd_members.each[member];
    cl_int code = CL_SUCCESS;
    pthread_mutex_lock(&lock);
    if (!it->queues[purpose])
        it->queues[purpose] = clCreateCommandQueue(it->context, it->id, 0, &code);
    *queue = it->queues[purpose];
    pthread_mutex_unlock(&lock);
    return code;
}
