/* A kernel's command, and the ways to run it. */
#ifndef ICD_LAUNCH_H
#define ICD_LAUNCH_H

#include "kernel.h"

typedef struct icd_launch {
    icd_work work; /* its memories are one for each argument, and then those that the kernel lists */
    cl_kernel kernel;
    cl_device_id device;
    const icd_entry *entry;
    svmx_grid grid;
    bool profiled;          /* the program may ask for its times */
    bool lists;             /* the program has said which SVM the kernel reaches */
    bool at_addresses;      /* it needs the true addresses of SVM */
    const char *why_direct; /* svmx_launch() cannot take it; or NULL */
    /* As they were at the enqueue. It holds their samplers, and the `size` of an SVM pointer is its offset.
     */
    icd_argument args[];
} icd_launch;

/* Its place among the arguments' memory. */
static inline size_t icd_argument_offset(const icd_argument *arg) {
    return arg->kind == ICD_POINTER ? arg->size : 0;
}

/* place.c */

/* Says how the launch's work must be issued. */
void icd_place_prepare(icd_launch *launch);
/* Runs it through svmx, on one member or on all. If svmx cannot, it runs nothing, and fills in `why`. */
cl_int icd_place(icd_launch *launch, cl_event event, char why[ICD_REASON]);
/* The member that has most of its data. */
unsigned icd_place_home(const icd_launch *launch);

/* direct.c */

/* Runs it by the driver's own calls on one member, and waits for it. */
cl_int icd_run_directly(icd_launch *launch, cl_event event);

#endif
