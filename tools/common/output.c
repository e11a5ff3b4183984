#include "output.h"

#include "options.h"

#include <stdio.h>

const char *tool_contexts_name(svmx_contexts contexts) {
    if (contexts == SVMX_CONTEXTS_SHARED)
        return "shared";
    return contexts == SVMX_CONTEXTS_SEPARATE ? "separate" : "auto";
}

const char *tool_svm_name(svmx_svm_level level) {
    static const char *const names[] = {"none", "coarse", "fine", "fine with atomics"};
    return names[level];
}

static json_t *device_json(svmx_context *context, unsigned device) {
    svmx_device_info info;
    tool_check(svmx_device_get_info(context, device, &info, sizeof info));
    json_t *numa_node = info.numa_node < 0 ? json_null() : json_integer(info.numa_node);
    return json_pack("{s:o, s:s, s:s, s:s, s:s, s:s, s:s, s:b, s:b, s:I, s:I, s:I, s:s?, s:o}", "id",
                     json_sprintf("%u.%u", info.platform_index, info.device_index), "name", info.name, "type",
                     info.type, "platform", info.platform, "version", info.version, "driver", info.driver,
                     "svm", tool_svm_name(info.svm), "host_memory", info.host_memory, "images", info.images,
                     "memory", (json_int_t)info.memory, "largest_allocation",
                     (json_int_t)info.largest_allocation, "budget", (json_int_t)info.budget, "cpus",
                     info.cpus, "numa_node", numa_node);
}

json_t *tool_devices_json(svmx_context *context) {
    json_t *devices = json_array();
    for (unsigned device = 0; device < svmx_device_count(context); device++)
        if (json_array_append_new(devices, device_json(context, device)) != 0)
            tool_fail("cannot describe device %u in JSON", device);
    return devices;
}

void tool_print_json(json_t *document) {
    if (!document || json_dumpf(document, stdout, JSON_INDENT(2) | JSON_REAL_PRECISION(6)) != 0)
        tool_fail("cannot write the JSON output");
    putchar('\n');
    json_decref(document);
}

int tool_finish(int status) {
    if (fflush(stdout) != 0 || ferror(stdout))
        tool_fail("cannot write the output");
    return status;
}
