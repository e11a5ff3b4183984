#ifndef INFO_PROBE_H
#define INFO_PROBE_H

#include <svmx.h>

/* Why the context has no analyzer, or why the one that it has cannot read an empty program. Else "". */
const char *analyzer_flaw(const svmx_context_info *info);

#endif
