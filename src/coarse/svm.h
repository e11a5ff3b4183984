/* The SVM calls that serve coarse-grained and fine-grained blocks alike. */
#ifndef SVMX_COARSE_SVM_H
#define SVMX_COARSE_SVM_H

#include "memory/context.h"

extern const svmx__storage svmx__coarse;

/* SVMX_OK if every device has `level`. `feature` names it. */
svmx_status svmx__svm_require(const svmx__candidates *candidates, svmx_svm_level level, const char *feature);

svmx_status svmx__svm_allocate(svmx__block *block, cl_svm_mem_flags flags);
void svmx__svm_release(svmx__block *block);
bool svmx__svm_can_bind(svmx__address address);
svmx_status svmx__svm_bind(cl_kernel kernel, cl_uint index, svmx__address address, size_t size, cl_mem *view);
svmx_status svmx__svm_expose(svmx__block *block, cl_mem *memory);

#endif
