/* Puts what svmx has decided about a launch, and why, into words. */
#ifndef SVMX_LAUNCH_EXPLAIN_H
#define SVMX_LAUNCH_EXPLAIN_H

#include "launch/launch.h"

#include <stdio.h>

/* These fill and return a text of SVMX__PHRASE bytes. */
enum { SVMX__PHRASE = 256 };
/* Such as "line 7". */
const char *svmx__phrase_place(char *text, svmx__place place);
/* Such as "stores to". */
const char *svmx__phrase_site(char *text, const svmx__site *site);
/* The arguments that suit a parameter. */
const char *svmx__phrase_declaration(char *text, const svmx__parameter_facts *facts);

/* A line for each range of a call, which has not been verified yet. */
void svmx__explain_accesses(FILE *out, const svmx__call *call);
/* A line with the bytes that it touches of each. */
void svmx__explain_bytes(FILE *out, const svmx__call *call);

/* Writes an explanation, or fails. */
typedef svmx_status (*svmx__explainer)(FILE *out, void *subject);
/* Gives that text, for free(). */
svmx_status svmx__explain_text(svmx__explainer write, void *subject, char **text);
/* Keeps it for the statistics, if the context has those. Called without the lock. */
void svmx__explain_note(svmx_context *context, svmx__explainer write, void *subject);

/* svmx_explain() for one device, and for all. */
svmx_status svmx__explain_single(svmx_kernel *kernel, unsigned device, const svmx_grid *grid,
                                 const svmx_arg *args, size_t count, char **text);
svmx_status svmx__explain_split(svmx_kernel *kernel, const svmx_grid *grid, const svmx_arg *args,
                                size_t count, const svmx_schedule *schedule, char **text);

#endif
