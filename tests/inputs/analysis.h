/* What the tests of the library's use of svmx-analyze share. Each works in a new folder of its own. */
#ifndef INPUTS_ANALYSIS_H
#define INPUTS_ANALYSIS_H

#include "program/kernel.h"
#include "support/fixture.h"

/* A kernel `k` that stores 1 through its one parameter. */
extern const char plain_source[];

/* A suite's `.init` and `.fini`. The cache is ./cache. */
void enter_folder(void);
void leave_folder(void);

void write_file(const char *path, const char *text);

/* Makes SVMX_ANALYZE a shell script with this body, in which $real is svmx-analyze. */
void stand_in(const char *body);

/* Skips the test if the build has no svmx-analyze. */
void need_analyzer(void);

/* The number of times that the stand-in has run since the last call. */
size_t runs(void);

/* Builds a program, and gives its kernel `k`. */
svmx_kernel *kernel_k(svmx_context *ctx, const char *source, const char *options);

/* The word that a kernel like that of `plain_source` stores. */
uint32_t stored_by(svmx_kernel *kernel);

/* These check what is known of a kernel on every device, and release it. */
void expect_facts(svmx_kernel *kernel);
void expect_unknown(svmx_kernel *kernel, const char *words);

#endif
