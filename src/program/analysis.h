/* Asks svmx-analyze about a program while the drivers build it. */
#ifndef SVMX_PROGRAM_ANALYSIS_H
#define SVMX_PROGRAM_ANALYSIS_H

#include "program/kernel.h"
#include "program/prelude.h"

/* What is known of one text, for all the devices that compile it alike. */
typedef struct svmx__analysis {
    struct svmx__analysis *next;
    svmx__facts *facts; /* or NULL */
    char unknown[512];  /* then why, as a clause */
    char *expanded;     /* see svmx__program_text() */
} svmx__analysis;

typedef struct svmx__analyses svmx__analyses;

/* Takes a prelude for each device. They and the source must last until the end. */
svmx_status svmx__analyses_start(svmx_context *context, const svmx__prelude *preludes, const char *source,
                                 svmx__analyses **started);

/* Waits for the answers, and gives them to the program that was built meanwhile. With none, it cancels them.
 */
void svmx__analyses_end(svmx__analyses *all, svmx_program *program);

void svmx__analysis_free_all(svmx__analysis *first);

#endif
