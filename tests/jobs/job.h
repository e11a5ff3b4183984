/*
 * Runs a real job, and holds its traffic and memory against those of a careful hand-written version.
 *
 * Traffic is every byte that crosses a bus. A job adds up its ideal from its own shape, step by step. The
 * first steps, which bring the data, are judged apart from the steady ones after them; each may take 1.25
 * times its ideal. A device's peak may be 1.25 times the spans that it touches, and 2.2 times those that it
 * updates.
 * Merges that scan take up to 1 MiB of scratch for a range of some KiB, so jobs that merge have a few MiB a
 * device.
 *
 * SVMX_TEST_RATIOS=1 prints the ratios.
 */
#ifndef TEST_JOBS_JOB_H
#define TEST_JOBS_JOB_H

#include "support/fixture.h"

#include <stdlib.h>
#include <string.h>

enum { JOB_DEVICES = 8, JOB_FIRST_STEPS = 2, JOB_STEPS = 6 };

typedef struct job {
    const char *name;
    test_setup setup;
    unsigned devices;
    bool automatic; /* job_range() gives svmx_auto(). */
    svmx_context *ctx;
    /* Device d runs indices borders[d] to borders[d + 1] - 1 of the grid's last dimension. */
    size_t borders[JOB_DEVICES + 1];
    /* Summed over the buffers: the bytes from the first that a device touches to the last. */
    size_t touched[JOB_DEVICES], updated[JOB_DEVICES];
    bool steady_only; /* The first steps' traffic is not judged. */

    /* Private. */
    svmx_program *program;
    svmx_kernel *kernels[4];
    void *arrays[16];
    size_t kernel_count, array_count;
    uint64_t ideal, moved;
    double ratios[2];
} job;

/* Defines tests on 2, 3 and 8 devices, under copy in separate contexts. The body follows, and gets `job *j`.
 */
#define JOB(name)                                \
    static void name##_body(job *j);             \
    JOB_ON(name, on_2, 2, COPY, SEPARATE, false) \
    JOB_ON(name, on_3, 3, COPY, SEPARATE, false) \
    JOB_ON(name, on_8, 8, COPY, SEPARATE, false) static void name##_body(job *j)

/* JOB(), and also on 3 devices in a shared context, under copy and coarse. */
#define JOB_SHARED_TOO(name)                          \
    static void name##_body(job *j);                  \
    JOB_ON(name, shared_copy, 3, COPY, SHARED, false) \
    JOB_ON(name, shared_coarse, 3, COARSE, SHARED, false) JOB(name)

/* Runs a job that has been defined with svmx_auto() alone, on 2, 3 and 8 devices. */
#define JOB_AUTOMATIC(name)                               \
    JOB_ON(name, automatic_on_2, 2, COPY, SEPARATE, true) \
    JOB_ON(name, automatic_on_3, 3, COPY, SEPARATE, true) \
    JOB_ON(name, automatic_on_8, 8, COPY, SEPARATE, true)

#define JOB_ON(name, label, devices, strategy, contexts, ...)                                              \
    Test(name, label) {                                                                                    \
        job j = {                                                                                          \
            #name "/" #label, {SVMX_STRATEGY_##strategy, SVMX_CONTEXTS_##contexts}, devices, __VA_ARGS__}; \
        name##_body(&j);                                                                                   \
        job_close(&j);                                                                                     \
    }

/* A budget of 0 is the default. */
void job_open(job *j, const char *source, size_t budget);
/* Judges the peaks, and releases all that the calls below made. */
void job_close(job *j);

svmx_kernel *job_kernel(job *j, const char *name);
/* Zeroed ordinary memory. */
void *job_array(job *j, size_t size);
/* The same, of repeatable random words. */
uint32_t *job_noise(job *j, size_t size);
/* A buffer with these contents, or zeros for NULL. */
void *job_buffer(job *j, const char *name, size_t size, const void *contents);

/* Sets borders that share out `count` indices equally, in whole groups. */
void job_divide(job *j, size_t count, size_t group);
unsigned job_owner(const job *j, size_t index);
/* The number of a device's indices, with `halo` more on each side as far as the grid has them. */
size_t job_share(const job *j, unsigned device, size_t halo);

static inline svmx_arg job_range(const job *j, void *pointer, size_t size, svmx_arg declared) {
    return j->automatic ? svmx_auto(pointer, size) : declared;
}

#define job_launch(j, kernel, grid, ...)                                                               \
    assert_ok(svmx_launch_split(                                                                       \
        kernel, grid, (svmx_arg[]){__VA_ARGS__}, sizeof((svmx_arg[]){__VA_ARGS__}) / sizeof(svmx_arg), \
        &(svmx_schedule){.size = sizeof(svmx_schedule), .borders = (j)->borders}, NULL))

/* Adds to the ideal: bytes that go from the host to one device, or back. */
void ideal_host(job *j, size_t bytes);
/* Bytes of one device that others need. In a shared context that is a copy for each receiver. In separate
 * ones they go down once, and up once for each receiver. */
void ideal_send(job *j, size_t bytes, unsigned receivers);
/* Call it after each of JOB_STEPS steps, with the range that the step writes last. */
void job_end_step(job *j, unsigned step, const void *range, size_t size);

/* For mappers: appends a box if there is room, and counts it anyway. */
static inline void add_box(svmx_box *boxes, size_t room, size_t *count, svmx_box box) {
    if (*count < room)
        boxes[*count] = box;
    ++*count;
}

#endif
