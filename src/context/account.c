/* Counts what each task did, once it has ended. */
#include "context/open.h"
#include "trace/trace.h"

static void submitted(svmx__task *task) {
    if (task->label.buffer)
        task->label.buffer->tasks++;
}

static void count(svmx_counters *counters, const svmx__task *task, uint64_t time) {
    const size_t bytes = task->label.bytes;
    counters->commands += task->type->where == SVMX__ON_QUEUE;
    switch (task->label.work) {
    case SVMX__WORK_KERNEL:
        counters->launches++;
        counters->kernel_ns += time;
        break;
    case SVMX__WORK_TO_DEVICE:
        counters->bytes_to_device += bytes;
        counters->transfer_ns += time;
        break;
    case SVMX__WORK_TO_HOST:
        counters->bytes_to_host += bytes;
        counters->transfer_ns += time;
        break;
    case SVMX__WORK_BETWEEN:
        counters->bytes_between_devices += bytes;
        counters->transfer_ns += time;
        break;
    case SVMX__WORK_WITHIN:
        counters->bytes_within_device += bytes;
        counters->diff_ns += time;
        break;
    case SVMX__WORK_DIFF:
        counters->diff_ns += time;
        break;
    case SVMX__WORK_APPLY:
        counters->apply_ns += time;
        break;
    case SVMX__WORK_MERGE:
        counters->merges++;
        if (task->queue) { /* one kernel, which works in the other devices' replicas */
            counters->bytes_between_devices += bytes;
            counters->apply_ns += time;
        }
        break;
    case SVMX__WORK_FILL:
    case SVMX__WORK_NONE:
        break;
    }
}

static void count_for_devices(svmx__device *devices, const svmx__task *task) {
    const svmx__label *label = &task->label;
    if (label->work == SVMX__WORK_TO_DEVICE || label->work == SVMX__WORK_BETWEEN)
        devices[task->queue->device].bytes_in += label->bytes;
    if (label->work == SVMX__WORK_TO_HOST)
        devices[task->queue->device].bytes_out += label->bytes;
    if (label->work == SVMX__WORK_BETWEEN)
        devices[label->source].bytes_out += label->bytes;
}

static void ended(svmx__task *task) {
    svmx_context *context = SVMX__OWNER(task->scheduler, svmx_context, scheduler);
    svmx__buffer *buffer = task->label.buffer;
    const uint64_t time = task->timed && task->scheduler->timing ? task->stop - task->start : 0;
    if (!task->failure) {
        count(&context->counters, task, time);
        count_for_devices(context->devices, task);
        if (buffer)
            count(&buffer->counters, task, time);
    }
    if (context->trace)
        svmx__trace_task(context, task);
    if (task->scheduler->recorder)
        task->scheduler->recorder->ended(task);
    if (buffer)
        buffer->tasks--;
}

const svmx__observer svmx__accountant = {submitted, ended};
