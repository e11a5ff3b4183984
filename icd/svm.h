/*
 * Nobody can tell at clSVMAlloc whether memory will hold pointers. So a coarse allocation is an svmx buffer
 * like any other, and the address that the program gets is its shadow. Where possible that shadow is a
 * driver's own SVM, kept mapped. For a kernel that needs true addresses, the contents go *away* to it, and it
 * is unmapped. They come back at their next other use.
 */
#ifndef ICD_SVM_H
#define ICD_SVM_H

#include "memory.h"

/* The allocation that holds a pointer, to be dropped; or NULL. */
cl_mem icd_svm_find(cl_context context, const void *pointer);

/* Frees a driver's SVM. */
void icd_svm_close(cl_mem svm);

/* Whether some driver can give true addresses; whether any allocation has them; whether a member can use
 * them. */
bool icd_svm_has_home(void);
bool icd_svm_any(void);
bool icd_svm_reaches(unsigned member);

/* Between these two, the svmx buffers of some work have their contents. If the first fails, omit the second.
 */
cl_int icd_svm_enter(const icd_work *work);
void icd_svm_leave(const icd_work *work);
bool icd_svm_may_wait(const icd_work *work);

/* The driver's pointers that a kernel may reach. */
typedef struct icd_reach {
    void **pointers;
    size_t count;
    bool exclusive;
} icd_reach;

/* Sends away the work's allocations; or with `all`, also the others of its context that are not mapped. Even
 * if it fails, icd_svm_end_reach() must follow. Until then no other command has them. */
cl_int icd_svm_reach(cl_context context, const icd_work *work, bool all, icd_reach *reach);
void icd_svm_end_reach(icd_reach *reach);

#endif
