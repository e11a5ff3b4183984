#include "hand.h"

#include "machine.h"
#include "measure.h"
#include "util.h"

#include <pthread.h>
#include <sched.h>
#include <stdio.h>

static void create_kernels(const part *p, source_id source, const char *const *names, size_t count,
                           cl_kernel *kernels) {
    /* PoCL before 6.0 can abort if two devices run one build on grids of different shapes. */
    char options[32];
    snprintf(options, sizeof options, "-DDEVICE=%u", machine_is_cpu() ? p->index : 0);
    cl_program program = plain_program(p->device, source, options);
    for (size_t k = 0; k < count && names[k]; k++)
        kernels[k] = plain_create_kernel(program, names[k]);
}

static void open_outboxes(part *p) {
    static const char *const names[] = {"add_rows", "total", "join_bitmaps", "list_marks", "join_lists"};
    const team *all = p->team;
    create_kernels(p, S_EXCHANGE, names, EXCHANGE_KERNELS, p->exchange_kernels);
    const size_t rows = 2 * all->ghosts * problem_row(&all->task, 0), bitmap = problem_bitmap(&all->task);
    const size_t sums = all->count * SCALAR_BYTES, sizes[CHANNELS] = {rows, rows, bitmap, SCALAR_BYTES};
    char *next = plain_staging(p->device, 2 * (2 * rows + bitmap + sums));
    for (unsigned c = 0; next && c < CHANNELS; c++)
        for (unsigned slot = 0; slot < 2 && sizes[c]; slot++) {
            p->outboxes[c].buffer[slot] = plain_buffer(p->device, sizes[c]);
            /* All the parts' sums lie side by side, so that one write fetches them. */
            p->outboxes[c].pinned[slot] =
                c == TO_SUM && p->index > 0 ? p[-1].outboxes[c].pinned[slot] + SCALAR_BYTES : next;
            next += c == TO_SUM ? sums : sizes[c];
        }
    p->inbox = plain_buffer(p->device, larger(2 * rows, 2 * bitmap));
    if (bitmap)
        p->list = plain_buffer(p->device, bitmap);
}

void team_open(team *self, problem task, plain_device *devices, unsigned count, unsigned ghosts) {
    *self = (team){.task = task, .ghosts = ghosts, .count = count, .parts = allocate(count, sizeof(part))};
    for (unsigned d = 0; d < count && going() && (d > 0 || problem_fits(&task, count)); d++) {
        part *p = &self->parts[d];
        *p = (part){self, d, &devices[d], (uint32_t)((uint64_t)task.height * d / count),
                    (uint32_t)((uint64_t)task.height * (d + 1) / count)};
        p->top = d > 0 ? p->first - ghosts : 0;
        p->height = (d + 1 < count ? p->end + ghosts : p->end) - p->top;
        create_kernels(p, task.app->source, task.app->kernels, APP_KERNELS, p->kernels);
        for (unsigned a = 0; problem_row(&task, a); a++)
            p->arrays[a] = plain_buffer(p->device, p->height * problem_row(&task, a));
        for (unsigned s = 0; s < SCALARS; s++)
            p->scalars[s] = plain_buffer(p->device, SCALAR_BYTES);
        if (task.app->bitmap)
            p->bitmap = plain_buffer(p->device, problem_bitmap(&task));
        if (count > 1)
            open_outboxes(p);
        else
            p->outboxes[TO_SUM].pinned[0] = p->outboxes[TO_SUM].pinned[1] =
                plain_staging(p->device, SCALAR_BYTES);
    }
}

static void release_kernels(cl_kernel *kernels, size_t count) {
    for (size_t k = 0; k < count; k++)
        if (kernels[k])
            clReleaseKernel(kernels[k]);
}

static void free_buffers(cl_mem *buffers, size_t count) {
    for (size_t i = 0; i < count; i++)
        plain_free(buffers[i]);
}

void team_close(team *self) {
    EACH_PART(p, self->parts, self->parts + self->count) {
        for (outbox *box = p->outboxes; box < p->outboxes + CHANNELS; box++) {
            free_buffers(box->buffer, 2);
            renew(&box->sent[0]);
            renew(&box->sent[1]);
        }
        renew(&p->received);
        release_kernels(p->kernels, APP_KERNELS);
        release_kernels(p->exchange_kernels, EXCHANGE_KERNELS);
        free_buffers(p->arrays, MOST_ARRAYS);
        free_buffers(p->scalars, SCALARS);
        free_buffers((cl_mem[]){p->bitmap, p->list, p->inbox}, 3);
    }
    free(self->parts);
}

cl_event *renew(cl_event *place) {
    if (place && *place) {
        clReleaseEvent(*place);
        *place = NULL;
    }
    return place;
}

void part_args(part *p, unsigned kernel, const plain_arg *args) {
    plain_set_args(p->kernels[kernel], args);
}

void part_launch(part *p, unsigned kernel, uint32_t first, uint32_t end, cl_event *done) {
    const size_t offset[] = {0, first - p->top}, local[] = {problem_group(&p->team->task), 1};
    const size_t global[] = {kernel == APP_DIGEST ? local[0] : p->team->task.width, end - first};
    ENQUEUE(p, done, clEnqueueNDRangeKernel, p->device->run, p->kernels[kernel], 2, offset, global, local);
}

void part_exchange_kernel(part *p, unsigned kernel, size_t items, const plain_arg *args) {
    const size_t local = items == 1 ? 1 : problem_group(&p->team->task), global = round_up(items, local);
    cl_kernel object = p->exchange_kernels[kernel];
    plain_set_args(object, args);
    ENQUEUE(p, NULL, clEnqueueNDRangeKernel, p->device->run, object, 1, NULL, &global, &local);
}

void part_zero(part *p, cl_mem buffer, size_t size) {
    static const cl_uint zero[4];
    const size_t width = size % sizeof zero == 0 ? sizeof zero : sizeof *zero;
    ENQUEUE(p, NULL, clEnqueueFillBuffer, p->device->run, buffer, zero, width, 0, size);
}

static void finish(part *first, part *end) {
    plain_finish(first->device, (unsigned)(end - first));
}

static void reset(part *p) {
    const problem *task = &p->team->task;
    plain_arg args[MOST_ARRAYS + 4] = {{0}};
    unsigned count = 0;
    for (; problem_row(task, count); count++)
        args[count] = ARG(p->arrays[count]);
    args[count++] = ARG(task->width);
    args[count++] = ARG(p->top);
    args[count] = ARG(task->height);
    part_args(p, APP_START, args);
    part_launch(p, APP_START, p->top, p->top + p->height, NULL);
    for (unsigned s = 0; s < SCALARS; s++)
        part_zero(p, p->scalars[s], SCALAR_BYTES);
    for (unsigned slot = 0; slot < 2 && p->team->count > 1; slot++)
        part_zero(p, p->outboxes[TO_SUM].buffer[slot], SCALAR_BYTES);
    if (p->list)
        part_zero(p, p->list, problem_bitmap(task));
    p->bytes = p->commands = 0;
}

static uint32_t digest(part *first, part *end) {
    EACH_PART(p, first, end) {
        part_zero(p, p->scalars[0], SCALAR_BYTES);
        part_args(p, APP_DIGEST,
                  ARGS(ARG(p->arrays[0]), ARG(p->scalars[0]), ARG(p->team->task.width), ARG(p->top)));
        part_launch(p, APP_DIGEST, p->first, p->end, NULL);
    }
    finish(first, end);
    uint32_t sum = 0;
    EACH_PART(p, first, end) {
        uint32_t own = 0;
        ENQUEUE(p, NULL, clEnqueueReadBuffer, p->device->run, p->scalars[0], CL_TRUE, 0, sizeof own, &own);
        sum += own;
    }
    return sum;
}

/* Threads start before the clock does, and end after it. */
static atomic_uint arrived, finished;

static void meet(atomic_uint *counter, unsigned count) {
    ++*counter;
    while (*counter < count && going())
        sched_yield();
}

static void *drive(void *user) {
    part *p = user;
    meet(&arrived, p->team->count + 1);
    p->team->task.app->by_hand(p, p + 1);
    finish(p, p + 1);
    finished++;
    return NULL;
}

run_result team_run(team *self) {
    part *first = self->parts, *end = first + self->count, *own_end = self->how.threads ? first + 1 : end;
    if (!going())
        return (run_result){0};
    EACH_PART(p, first, end) {
        reset(p);
    }
    finish(first, end);

    pthread_t threads[SVMX_MAX_DEVICES];
    unsigned started = 0;
    arrived = finished = 0;
    EACH_PART(p, own_end, end) {
        if (pthread_create(&threads[started], NULL, drive, p) == 0)
            started++;
        else
            fail("cannot start a thread");
    }
    meet(&arrived, started + 1);
    const double start = now();
    arrived++;
    const double steps = self->task.app->by_hand(first, own_end);
    finish(first, own_end);
    meet(&finished, started + 1);
    run_result result = {(now() - start) / steps};
    while (started > 0)
        pthread_join(threads[--started], NULL);

    EACH_PART(p, first, end) {
        result.bytes += (double)p->bytes / steps;
        result.commands += (double)p->commands / steps;
    }
    result.digest = digest(first, end);
    return result;
}
