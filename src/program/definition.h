/* Finds a function's definition in the text of OpenCL C, as far as that can be done without a preprocessor.
 */
#ifndef SVMX_PROGRAM_DEFINITION_H
#define SVMX_PROGRAM_DEFINITION_H

#include <stdbool.h>

typedef struct svmx__definition {
    const char *close; /* the parenthesis after its parameters */
    const char *body;  /* just past the brace that follows it */
} svmx__definition;

/* Finds the next, from the start of a text or of a body. Only comments may lie between those two places. */
bool svmx__definition_find(const char *text, const char *name, svmx__definition *found);

#endif
