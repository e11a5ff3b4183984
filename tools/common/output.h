/* What the tools print in the same way. */
#ifndef TOOL_OUTPUT_H
#define TOOL_OUTPUT_H

#include "size.h"

#include <jansson.h>
#include <svmx.h>

/* "auto", "shared" or "separate". */
const char *tool_contexts_name(svmx_contexts contexts);

/* "none", "coarse", "fine" or "fine with atomics". */
const char *tool_svm_name(svmx_svm_level level);

/* A JSON array that describes each of a context's devices. */
json_t *tool_devices_json(svmx_context *context);

/* Prints a document and releases it. NULL, which is how jansson reports failure, fails the tool. */
void tool_print_json(json_t *document);

/* Returns the exit status, or fails the tool if its output could not be written. */
int tool_finish(int status);

#endif
