/* Runs the tools as a user would. */
#ifndef TEST_TOOLS_RUN_H
#define TEST_TOOLS_RUN_H

#include "support/fixture.h"

#include <jansson.h>

/* Runs a tool on the tests' devices, with options that are split at spaces, and fails the test unless it
 * exits with `status`. Returns its standard output, or its standard error if the output is empty. The text is
 * good until the next call. */
const char *run_tool(int status, const char *tool, unsigned devices, const char *options);

/* run_tool() with --json. */
json_t *run_tool_json(int status, const char *tool, unsigned devices, const char *options);

void assert_contains(const char *text, const char *words);

#endif
