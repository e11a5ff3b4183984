#include "platform/ordinal.h"

#include "os/thread.h"

static svmx__mutex lock = SVMX__MUTEX;
static svmx__link taken = {&taken, &taken}; /* by number */

void svmx__ordinal_take(svmx__ordinal *ordinal) {
    svmx__mutex_lock(&lock);
    svmx__link *next = taken.next;
    for (ordinal->number = 1;
         next != &taken && SVMX__OWNER(next, svmx__ordinal, link)->number == ordinal->number;
         next = next->next)
        ordinal->number++;
    svmx__link_append(next, &ordinal->link);
    svmx__mutex_unlock(&lock);
}

void svmx__ordinal_free(svmx__ordinal *ordinal) {
    if (!ordinal->number)
        return;
    svmx__mutex_lock(&lock);
    svmx__link_remove(&ordinal->link);
    svmx__mutex_unlock(&lock);
    ordinal->number = 0;
}
