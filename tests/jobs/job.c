#include "job.h"

#include <inttypes.h>
#include <stdio.h>

#define COUNT(array) (sizeof(array) / sizeof *(array))

static const double allowed = 1.25, allowed_for_updates = 2.2;

/* At a simulator's sizes, headers and scratch outweigh the data, so only results are checked there. */
static bool at_full_size(void) {
    return test_scale(true, false);
}

void job_open(job *j, const char *source, size_t budget) {
    j->ctx =
        test_open_with(j->setup, j->devices, (svmx_options){.device_memory = at_full_size() ? budget : 0});
    if (j->automatic)
        test_need_analyzer(j->ctx);
    assert_ok(svmx_program_build(j->ctx, source, NULL, &j->program));
}

svmx_kernel *job_kernel(job *j, const char *name) {
    assert_that(j->kernel_count < COUNT(j->kernels), "too many kernels");
    assert_ok(svmx_kernel_create(j->program, name, &j->kernels[j->kernel_count]));
    return j->kernels[j->kernel_count++];
}

void *job_array(job *j, size_t size) {
    assert_that(j->array_count < COUNT(j->arrays), "too many arrays");
    void *array = j->arrays[j->array_count++] = calloc(size, 1);
    assert_that(array, "no memory for %zu bytes", size);
    return array;
}

uint32_t *job_noise(job *j, size_t size) {
    uint32_t *words = job_array(j, size);
    uint64_t seed = j->array_count;
    for (size_t i = 0; i < size / sizeof *words; i++)
        words[i] = (uint32_t)test_random(&seed);
    return words;
}

void *job_buffer(job *j, const char *name, size_t size, const void *contents) {
    void *buffer = test_alloc(j->ctx, size);
    assert_ok(svmx_set_name(j->ctx, buffer, name));
    if (contents)
        test_put(j->ctx, buffer, contents, size);
    return buffer;
}

void job_divide(job *j, size_t count, size_t group) {
    for (unsigned d = 0; d <= j->devices; d++)
        j->borders[d] = count / group * d / j->devices * group;
}

unsigned job_owner(const job *j, size_t index) {
    unsigned d = 0;
    while (index >= j->borders[d + 1])
        d++;
    return d;
}

size_t job_share(const job *j, unsigned device, size_t halo) {
    return j->borders[device + 1] - j->borders[device] + halo * ((device > 0) + (device + 1 < j->devices));
}

void ideal_host(job *j, size_t bytes) {
    j->ideal += bytes;
}

void ideal_send(job *j, size_t bytes, unsigned receivers) {
    j->ideal += bytes * (receivers + (receivers > 0 && j->setup.contexts == SVMX_CONTEXTS_SEPARATE));
}

void job_end_step(job *j, unsigned step, const void *range, size_t size) {
    const bool steady = step + 1 == JOB_STEPS;
    if (!steady && step + 1 != JOB_FIRST_STEPS)
        return;
    /* A sync would merge open updates into every device. */
    assert_ok(svmx_wait(j->ctx, range, size));
    const uint64_t moved = test_bytes_moved(j->ctx) - j->moved;
    const double ratio = j->ratios[steady] = (double)moved / (double)j->ideal;
    const bool judged = at_full_size() && (steady || !j->steady_only);
    /* Far below 1, the ideal or the counters would be wrong. */
    cr_expect(!judged || (ratio >= 0.7 && ratio <= allowed),
              "the %s steps moved %" PRIu64 " bytes, %.3f times the ideal of %" PRIu64,
              steady ? "steady" : "first", moved, ratio, j->ideal);
    j->moved += moved;
    j->ideal = 0;
}

void job_close(job *j) {
    double worst = 0;
    for (unsigned d = 0; d < j->devices; d++) {
        svmx_device_info info;
        assert_ok(svmx_device_get_info(j->ctx, d, &info, sizeof info));
        const double peak = (double)info.peak, touched = (double)j->touched[d],
                     updated = (double)j->updated[d];
        const double ratio = peak / (touched + updated);
        cr_expect(!at_full_size() || peak <= allowed * touched + allowed_for_updates * updated,
                  "device %u held %zu bytes, %.3f times its spans: %zu updated, and %zu of others", d,
                  info.peak, ratio, j->updated[d], j->touched[d]);
        worst = ratio > worst ? ratio : worst;
    }
    if (getenv("SVMX_TEST_RATIOS"))
        fprintf(stderr, "%-32s first steps %.2f, steady steps %.2f, memory %.2f\n", j->name, j->ratios[0],
                j->ratios[1], worst);
    for (size_t i = 0; i < j->kernel_count; i++)
        svmx_kernel_release(j->kernels[i]);
    svmx_program_release(j->program);
    svmx_context_release(j->ctx);
    for (size_t i = 0; i < j->array_count; i++)
        free(j->arrays[i]);
}
