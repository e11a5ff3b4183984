/* The validator of a whole context. Only tests link it. */
#ifndef SVMX_ACCESS_VALIDATE_H
#define SVMX_ACCESS_VALIDATE_H

#include <svmx.h>

/* Gives SVMX_ERROR_CHECK if an invariant is broken. It takes the lock, and no other thread may be in a call.
 */
svmx_status svmx__validate(svmx_context *context);

#endif
