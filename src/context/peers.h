/* Finds the cards that can copy from each other across cl_contexts, by cl_amd_copy_buffer_p2p. */
#ifndef SVMX_CONTEXT_PEERS_H
#define SVMX_CONTEXT_PEERS_H

#include "memory/context.h"

/*
 * Sets each device's `peers` and `copy_from_peer`. It waits for the upload queues, which must be open and
 * empty. Whatever fails leaves that pair to copy through the host.
 */
void svmx__peers_find(svmx_context *context);

#endif
