#include "workload.h"

#include "machine.h"
#include "report.h"

const char *const pattern_names[PATTERN_EVERY + 1] = {"uniform", "zipf", "clustered", "every"};

workload workload_make(size_t size, unsigned devices, uint64_t updates, unsigned pattern) {
    if (updates == EVERY_ELEMENT)
        return (workload){size, devices, size / 8, PATTERN_EVERY};
    return (workload){size, devices, updates, pattern};
}

bench_job workload_job(const workload *load, unsigned round, unsigned device) {
    return (bench_job){.first = ((uint64_t)round * load->devices + device) * load->updates,
                       .count = load->updates,
                       .slots = load->size / 8,
                       .pattern = load->pattern};
}

bench_job workload_rounds(const workload *load, unsigned first, unsigned count) {
    bench_job job = workload_job(load, first, 0);
    job.count *= (uint64_t)count * load->devices;
    return job;
}

tally workload_expect(bench_job job) {
    plain_device *device = machine_plain(1);
    if (!device)
        return (tally){0};
    plain_run(device, K_EXPECT, walkers(job.count), ARGS(ARG(device->tally), ARG(job)));
    return plain_take_tally(device);
}

void devices_describe(unsigned count) {
    row_count("devices", count);
    row_count("physical", machine_physical_count(count));
}

void workload_describe(const workload *load) {
    devices_describe(load->devices);
    row_count("size", load->size);
    row_text("pattern", pattern_names[load->pattern]);
    row_count("updates", load->updates);
}
