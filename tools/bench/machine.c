#include "machine.h"

#include "common/output.h"
#include "outcome.h"
#include "util.h"

#include <stdio.h>
#include <string.h>
#include <unistd.h>

typedef struct hardware {
    cl_device_id id;
    unsigned platform_index, device_index;
    bool cpu, host_memory;
    size_t memory, largest_allocation;
} hardware;

static hardware found[SVMX_MAX_DEVICES];
static unsigned found_count;
static char first_name[128];
static bool takes_threads, divided;
static plain_device plain[SVMX_MAX_DEVICES], together[SVMX_MAX_DEVICES];
static unsigned together_count;

static const hardware *behind(unsigned device) {
    return &found[device % found_count];
}

json_t *machine_open(const char *devices) {
    const svmx_options options = {.size = sizeof options, .strategy = SVMX_STRATEGY_COPY, .devices = devices};
    svmx_context *context;
    tool_check(svmx_context_create(&options, &context));
    found_count = svmx_device_count(context);
    takes_threads = true;
    for (unsigned d = 0; d < found_count; d++) {
        svmx_opencl objects;
        svmx_device_info info;
        tool_check(svmx_device_get_opencl(context, d, &objects, sizeof objects));
        tool_check(svmx_device_get_info(context, d, &info, sizeof info));
        takes_threads &= !strstr(info.platform, "Oclgrind");
        if (d == 0)
            snprintf(first_name, sizeof first_name, "%s", info.name);
        found[d] = (hardware){.id = objects.device,
                              .platform_index = info.platform_index,
                              .device_index = info.device_index,
                              .cpu = strcmp(info.type, "cpu") == 0,
                              .host_memory = info.host_memory,
                              .memory = info.memory,
                              .largest_allocation = info.largest_allocation};
    }
    json_t *description = tool_devices_json(context);
    svmx_context_release(context);
    return description;
}

static void close_together(void) {
    while (together_count > 0)
        plain_close(&together[--together_count]);
}

void machine_close(void) {
    close_together();
    for (size_t d = 0; d < COUNT(plain); d++)
        plain_close(&plain[d]);
    for (unsigned d = 0; divided && d < found_count; d++)
        clReleaseDevice(found[d].id);
    divided = false;
}

void machine_divide(unsigned most) {
    cl_uint units = 0, room = 0;
    clGetDeviceInfo(found[0].id, CL_DEVICE_MAX_COMPUTE_UNITS, sizeof units, &units, NULL);
    clGetDeviceInfo(found[0].id, CL_DEVICE_PARTITION_MAX_SUB_DEVICES, sizeof room, &room, NULL);
    const unsigned count = (unsigned)smaller(smaller(most, room), units);
    cl_device_partition_property sizes[SVMX_MAX_DEVICES + 3] = {CL_DEVICE_PARTITION_BY_COUNTS};
    for (unsigned d = 0; d < count; d++)
        sizes[1 + d] = (cl_device_partition_property)larger(units / (count + 1), 1);
    cl_device_id ids[SVMX_MAX_DEVICES];
    if (divided || count < 2 || clCreateSubDevices(found[0].id, sizes, count, ids, NULL) != CL_SUCCESS)
        return;
    machine_close();
    divided = true;
    for (found_count = 0; found_count < count; found_count++) {
        found[found_count] = found[0];
        found[found_count].id = ids[found_count];
    }
}

unsigned machine_device_count(void) {
    return found_count;
}

const char *machine_name(void) {
    return first_name;
}

bool machine_is_cpu(void) {
    return found[0].cpu;
}

bool machine_takes_threads(void) {
    return takes_threads;
}

bool machine_has(unsigned count, const char *extension) {
    bool all = true;
    for (unsigned d = 0; d < count; d++) {
        size_t size = 0;
        (void)CL(clGetDeviceInfo, behind(d)->id, CL_DEVICE_EXTENSIONS, 0, NULL, &size);
        char *names = allocate(size + 1, 1);
        (void)CL(clGetDeviceInfo, behind(d)->id, CL_DEVICE_EXTENSIONS, size, names, NULL);
        all &= strstr(names, extension) != NULL;
        free(names);
    }
    return all;
}

cl_device_id machine_device_id(unsigned device) {
    return behind(device)->id;
}

static bool same_hardware(unsigned a, unsigned b) {
    return behind(a)->id == behind(b)->id || (!divided && behind(a)->cpu && behind(b)->cpu);
}

unsigned machine_physical_count(unsigned count) {
    unsigned distinct = 0;
    for (unsigned d = 0; d < count; d++) {
        unsigned first = 0;
        while (!same_hardware(first, d))
            first++;
        distinct += first == d;
    }
    return distinct;
}

plain_device *machine_plain(unsigned count) {
    for (unsigned d = 0; d < count && going(); d++)
        if (!plain[d].context)
            plain_open(&plain[d], behind(d)->id, NULL);
    return going() ? plain : NULL;
}

static cl_context shared_context(unsigned count) {
    cl_device_id ids[SVMX_MAX_DEVICES];
    unsigned distinct = 0;
    for (unsigned d = 0; d < count; d++) {
        unsigned seen = 0;
        while (seen < distinct && ids[seen] != behind(d)->id)
            seen++;
        ids[seen] = behind(d)->id;
        distinct += seen == distinct;
        if (behind(d)->platform_index != behind(0)->platform_index)
            skip("a shared context needs devices of one platform");
    }
    return plain_context(ids, distinct);
}

plain_device *machine_shared(unsigned count) {
    if (going() && count != together_count) {
        close_together();
        cl_context context = shared_context(count);
        while (together_count < count && going() &&
               plain_open(&together[together_count], behind(together_count)->id, context))
            together_count++;
        if (context)
            clReleaseContext(context);
    }
    return going() ? together : NULL;
}

/* The option `devices` cannot name a sub-device. */
static svmx_context *from_queues(const svmx_options *options, unsigned count) {
    cl_command_queue queues[SVMX_MAX_DEVICES];
    cl_context all = options->contexts == SVMX_CONTEXTS_SEPARATE ? NULL : shared_context(count);
    for (unsigned d = 0; d < count; d++) {
        cl_context own = all ? NULL : plain_context(&behind(d)->id, 1);
        queues[d] = plain_queue(all ? all : own, behind(d)->id,
                                options->timing == SVMX_ON ? CL_QUEUE_PROFILING_ENABLE : 0);
        if (own)
            clReleaseContext(own);
    }
    svmx_context *context = NULL;
    (void)SVMX(svmx_context_from_queues(queues, count, options, &context));
    for (unsigned d = 0; d < count && queues[d]; d++)
        clReleaseCommandQueue(queues[d]);
    if (all)
        clReleaseContext(all);
    return context;
}

device_list machine_list(unsigned count, unsigned distinct) {
    device_list list = {""};
    for (unsigned d = 0; d < count; d++) {
        size_t used = strlen(list.text);
        snprintf(list.text + used, sizeof list.text - used, "%s%u.%u", d ? "," : "",
                 behind(d % distinct)->platform_index, behind(d % distinct)->device_index);
    }
    return list;
}

svmx_context *machine_svmx(svmx_options options, unsigned count) {
    if (divided)
        return from_queues(&options, count);
    const device_list list = machine_list(count, found_count);
    options.devices = list.text;
    svmx_context *context = NULL;
    (void)SVMX(svmx_context_create(&options, &context));
    return context;
}

static void require(size_t bytes, size_t limit, const char *what) {
    if (bytes > limit)
        skip("needs %s of %s, and %s is the most to ask for", tool_size(bytes).text, what,
             tool_size(limit).text);
}

bool machine_fits(footprint need) {
    size_t host = need.host;
    for (unsigned d = 0; d < need.devices; d++) {
        /* A driver may back pinned memory with as much again on the card. */
        size_t bytes = 0;
        for (unsigned other = 0; other < SVMX_MAX_DEVICES; other++)
            if (behind(other)->id == behind(d)->id)
                bytes += (other < need.devices ? need.each : 0) + plain[other].staging_size;
        require(need.largest, behind(d)->largest_allocation, "device memory in one allocation");
        require(bytes, behind(d)->memory / 10 * 9, "device memory");
        host += behind(d)->host_memory ? need.each : 0;
    }
    require(host, (size_t)sysconf(_SC_PHYS_PAGES) / 4 * 3 * (size_t)sysconf(_SC_PAGESIZE), "host memory");
    return going();
}
