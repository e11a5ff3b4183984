/* What the host and the binning kernels agree on. This is both C and OpenCL C. */
#ifndef SVMX_SHARD_TALLY_H
#define SVMX_SHARD_TALLY_H

/* The words of a tally. */
#define SVMX__TALLY_STRAY 0 /* updates whose index is outside the table */
#define SVMX__TALLY_BINS 1  /* then one for each piece of the table: its count, and later its next record */

#define SVMX__TILE 4096 /* slots for each work-group */

/* A record is the index within its piece, and then the value. */
#define SVMX__RECORD_WORDS(element) ((element) > 4 ? 3 : 2)

#endif
