/* All that decides how a device's compiler reads a text. */
#ifndef SVMX_PLATFORM_DIALECT_H
#define SVMX_PLATFORM_DIALECT_H

#include "platform/hardware.h"

typedef struct svmx__dialect {
    char *extensions;         /* and features of OpenCL C, parted by spaces */
    char *options;            /* the build's, and those that the driver adds */
    char language[16];        /* as -cl-std would name it, where the options have none */
    char version_macro[40];   /* NAME=VALUE */
    const char *address_bits; /* in digits */
    bool images;
} svmx__dialect;

/* After a failure there is nothing to free. */
svmx_status svmx__dialect_query(const svmx__hardware *hardware, const char *options, svmx__dialect *dialect);
void svmx__dialect_free(svmx__dialect *dialect);

bool svmx__dialect_equal(const svmx__dialect *a, const svmx__dialect *b);

#endif
