/* Writes a buffer's data back, and checks it for conflicts. All calls here need the lock. */
#ifndef SVMX_ACCESS_SAVE_H
#define SVMX_ACCESS_SAVE_H

#include "memory/buffer.h"

/* svmx__scheduler_wait(), or a call like it. */
typedef svmx_status (*svmx__waiter)(svmx__scheduler *scheduler, svmx__task *task);

/* Brings a range to the host, and waits. The devices keep their copies. */
svmx_status svmx__save_range(svmx__buffer *buffer, svmx__range range, svmx__waiter wait);

/* Likewise for all of a buffer that is to be freed. It also waits for the readers of its host memory. */
svmx_status svmx__save_all(svmx__buffer *buffer, svmx__waiter wait);

/* After a failed save: whether host memory lacks data that another try could bring. */
bool svmx__save_is_owed(svmx__buffer *buffer);

/* Merges what could hide a conflict, and waits until any conflict or overflow in it is a notice. */
svmx_status svmx__audit(svmx__buffer *buffer, svmx__waiter wait);

/* Prints the current message as the reason that a buffer's changes are lost. */
void svmx__print_loss(const svmx__buffer *buffer);

#endif
