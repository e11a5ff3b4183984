/* The directory's merges, carried out on the devices. */
#ifndef SVMX_MERGE_MERGE_H
#define SVMX_MERGE_MERGE_H

#include "directory/directory.h"

void svmx__merge_trim(svmx__directory *directory, svmx__merge_order *order);
svmx_status svmx__merge_submit(svmx__directory *directory, const svmx__merge_order *order, svmx__deps *deps,
                               svmx__task **tasks);

#endif
