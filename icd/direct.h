/* A direct launch has leases on its memory while it is being enqueued. */
#ifndef ICD_DIRECT_H
#define ICD_DIRECT_H

void icd_wait_for_leases(void);

/* Makes a call of svmx, again and again while another thread's range is in its way. */
#define ICD_PAST_LEASES(status, call)                  \
    do {                                               \
        while (((status) = (call)) == SVMX_ERROR_BUSY) \
            icd_wait_for_leases();                     \
    } while (0)

#endif
