/* The validator of replicas and of what devices hold. Only tests link it. */
#ifndef SVMX_MEMORY_VALIDATE_H
#define SVMX_MEMORY_VALIDATE_H

#include "directory/validate.h"
#include "memory/context.h"

/* Covers each buffer's directory too. It needs the lock, and no other thread may be in a call. */
svmx_status svmx__memory_validate(const svmx_context *context);

#endif
