/* svmx refuses a range that is on loan, even partway through a split launch. So no call of it is made while a
 * direct launch has leases. */
#ifndef ICD_DIRECT_H
#define ICD_DIRECT_H

#include <pthread.h>

extern pthread_rwlock_t icd_leasing;

#define ICD_WITHOUT_LEASES(status, call)     \
    do {                                     \
        pthread_rwlock_rdlock(&icd_leasing); \
        (status) = (call);                   \
        pthread_rwlock_unlock(&icd_leasing); \
    } while (0)

#endif
