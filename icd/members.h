/* The real devices. One svmx context serves the whole process, so that its budgets hold. */
#ifndef ICD_MEMBERS_H
#define ICD_MEMBERS_H

#include "object.h"

#include <svmx.h>

/* Short commands that the platform waits for must not stand behind a kernel. */
typedef enum icd_purpose { ICD_FOR_KERNELS, ICD_FOR_CHORES, ICD_PURPOSES } icd_purpose;

typedef struct icd_member {
    cl_device_id id; /* the driver's handles */
    cl_context context;
    cl_command_queue queues[ICD_PURPOSES];
    char name[128];
    size_t budget, largest_allocation, memory;
    size_t peak;  /* of contexts that have been closed */
    size_t width; /* work-items that keep it busy */
    svmx_svm_level svm;
    bool host_memory;
} icd_member;

typedef enum icd_split { ICD_SPLIT_AUTO, ICD_SPLIT_ALWAYS, ICD_SPLIT_NEVER } icd_split;

/* It is good once icd_members_find() has succeeded; `svmx` and the members' contexts, while it is held. */
extern struct icd_members {
    svmx_context *svmx;
    unsigned count;
    icd_member each[SVMX_MAX_DEVICES];
    bool apart;         /* the program sees each as a device */
    bool shared;        /* they have one cl_context */
    svmx_svm_level svm; /* that the platform has */
    icd_split split;
    atomic_size_t allocated; /* bytes of the program's memory objects */
} icd_members;

/* Whether the program's memory is more than one member can keep. */
static inline bool icd_members_tight(void) {
    return icd_members.allocated > icd_members.each[0].budget;
}

/* Whether there are any. If not, it says why on stderr, once. */
bool icd_members_find(void);

/* The last drop closes them, as the end of a context frees a driver's resources. */
cl_int icd_members_hold(void);
void icd_members_drop(void);

/* The most that svmx has held on a member. */
size_t icd_member_peak(unsigned member);
/* The bytes that have crossed a bus since this was last called. */
uint64_t icd_members_traffic(void);

/* An in-order queue of the platform's own. */
cl_int icd_member_queue(unsigned member, icd_purpose purpose, cl_command_queue *queue);

#endif
