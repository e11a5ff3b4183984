#include "platform/ordinal.h"

#include <pthread.h>

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static svmx__link taken = {&taken, &taken}; /* by number */

void svmx__seat_take(svmx__seat *seat) {
    pthread_mutex_lock(&lock);
    svmx__link *next = taken.next;
    for (seat->number = 1; next != &taken && SVMX__OWNER(next, svmx__seat, link)->number == seat->number;
         next = next->next)
        seat->number++;
    svmx__link_append(next, &seat->link);
    pthread_mutex_unlock(&lock);
}

void svmx__seat_leave(svmx__seat *seat) {
    if (!seat->number)
        return;
    pthread_mutex_lock(&lock);
    svmx__link_remove(&seat->link);
    pthread_mutex_unlock(&lock);
    seat->number = 0;
}
