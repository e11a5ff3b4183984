/* Watches the driver's compiler, on any driver, by standing between svmx and the ICD loader. */
#ifndef TEST_SPLIT_COUNTED_H
#define TEST_SPLIT_COUNTED_H

#include "common.h"

/* Builds source with options, and returns one of its kernels. Skips the test if it needs a later language. */
svmx_kernel *counted_kernel(svmx_context *ctx, const char *source, const char *options, const char *name);

/* How often the latest such kernel has been built since, for the whole grid or for shifted pointers. */
size_t later_builds(void);

/* From now on a program's variables count this much if it has any, and its constants `constants` besides. */
void count_variables_as(size_t variables, size_t constants);

#endif
