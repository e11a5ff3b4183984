/* What drivers do that no query tells. */
#include "platform/hardware.h"

#include <stdio.h>
#include <stdlib.h>

enum { VENDOR_AMD = 0x1002, VENDOR_NVIDIA = 0x10de, VENDOR_INTEL = 0x8086 };

svmx__quirks svmx__quirks_of(const svmx__hardware *hardware) {
    const bool card = hardware->type == CL_DEVICE_TYPE_GPU && !hardware->host_memory;
    const bool rocm = card && hardware->vendor == VENDOR_AMD;
    const bool neo = card && hardware->vendor == VENDOR_INTEL;
    const bool nvidia = card && hardware->vendor == VENDOR_NVIDIA;
    const bool oclgrind = strstr(hardware->platform_name, "Oclgrind") != NULL;
    return (svmx__quirks){
        .shared_svm_on_host = rocm || neo,
        .shared_mem_on_host = neo,
        .svm_pins_host = nvidia,
        .pins_host_pointer = nvidia,
        /* Oclgrind 21.10 aborts or miscounts when two threads call it, even in separate contexts. */
        .one_call_at_a_time = oclgrind,
        .reports_races = oclgrind,
        /* PoCL-Remote 6.0 drops a sub-buffer's origin. */
        .no_sub_buffers = strstr(hardware->version, "pocl-remote") != NULL,
        /* Mesa 22.3 gives wrong merges on llvmpipe, which caps a work-item's loops at 65,535 turns. */
        .short_loops = strstr(hardware->name, "llvmpipe") != NULL,
        /* Seen on Intel's CPU runtime. Cloning a kernel needs OpenCL 2.1. */
        .forgets_programs = strstr(hardware->platform_name, "Intel") && hardware->major >= 3,
        /* PoCL 5 takes it only for a program that is built for the first device of its context. */
        .refuses_exec_info =
            svmx__is_cpu(hardware) && strstr(hardware->platform_name, "Portable Computing Language"),
    };
}

/* NVIDIA's compiler does, whose messages start with "<kernel>:LINE:", and Oclgrind's, with "input.cl:LINE:".
 */
void svmx__log_renumber(char *log, size_t lines_before) {
    const char *mark = strstr(log, "<kernel>:") ? "<kernel>:" : "input.cl:";
    for (char *at = log; (at = strstr(at, mark));) {
        char *end;
        char digits[24];
        at += strlen(mark);
        const unsigned long line = strtoul(at, &end, 10);
        if (line <= lines_before)
            continue;
        const size_t length = (size_t)snprintf(digits, sizeof digits, "%zu", line - lines_before);
        memmove(at + length, end, strlen(end) + 1);
        memcpy(at, digits, length);
    }
}
