/* Walks a whole structure, and names the first invariant that it breaks. Only tests link the validators. */
#ifndef SVMX_DIRECTORY_VALIDATE_H
#define SVMX_DIRECTORY_VALIDATE_H

#include "directory/directory.h"

#define SVMX__REQUIRE(invariant) \
    SVMX__TRY((invariant) ? SVMX_OK : SVMX__FAIL(SVMX_ERROR_CHECK, "%s is false", #invariant))

svmx_status svmx__tree_validate(const svmx__tree *tree);
svmx_status svmx__directory_validate(const svmx__directory *directory, size_t size);

#endif
