/* What drivers do that no query tells. */
#include "platform/hardware.h"

#include "os/system.h"

#include <stdio.h>
#include <stdlib.h>

enum { VENDOR_AMD = 0x1002, VENDOR_NVIDIA = 0x10de, VENDOR_INTEL = 0x8086 };

/*
 * Before 6.0, PoCL counts the uses of a kernel's code for each kind of grid, but takes a finished launch off
 * whichever of those counts was used last. With assertions on, as in Debian and Ubuntu, one that falls below
 * zero aborts the process. The threaded driver of 3.1 counts every launch twice, which covers for one other.
 */
static unsigned pocl_build_sharers(const svmx__hardware *hardware) {
    if (strverscmp(hardware->driver, "6") > 0)
        return 0;
    return strncmp(hardware->driver, "3.1", 3) == 0 && strstr(hardware->name, "pthread") ? 2 : 1;
}

void svmx__quirks_apply(svmx__hardware *hardware) {
    /* PoCL-Remote 7.1 passes on its server's answers, so a CPU there claims to share the client's memory. */
    const bool remote = strstr(hardware->version, "pocl-remote") != NULL;
    hardware->host_memory &= !remote;
    hardware->has_slot &= !remote;

    /* These drive the cards of every maker, and give the maker's vendor id. */
    const bool rusticl = strstr(hardware->platform_name, "rusticl") != NULL;
    const bool pocl = strstr(hardware->platform_name, "Portable Computing Language") != NULL;
    const bool card = svmx__is_card(hardware) && !rusticl;
    const bool rocm = card && hardware->vendor == VENDOR_AMD;
    const bool neo = card && hardware->vendor == VENDOR_INTEL;
    const bool nvidia = card && hardware->vendor == VENDOR_NVIDIA;
    const bool pocl_cpu = svmx__is_cpu(hardware) && pocl;
    const bool oclgrind = strstr(hardware->platform_name, "Oclgrind") != NULL;
    hardware->quirks = (svmx__quirks){
        .shared_svm_flaw = rocm || neo ? "keeps SVM in host memory"
                           : rusticl   ? "allocates SVM on every device"
                                       : NULL,
        .shared_mem_flaw = neo       ? "moves whole buffers through host memory"
                           : rusticl ? "allocates each buffer on every device"
                                     : NULL,
        .svm_cost = nvidia ? "pins as much host memory for each SVM allocation"
                    : rocm ? "stages each SVM copy again, even from pinned memory"
                    : neo  ? "takes as much host memory again for each SVM allocation"
                           : NULL,
        .svm_takes_host = nvidia || neo,
        /*
         * rusticl keeps a whole allocation either on the host or on a device. It forgets the host's side
         * after a map that invalidates, and after any command on other bytes.
         */
        .svm_by_range = nvidia || rocm || neo,
        .allocates_on_all = rusticl,
        /* Older versions. Newer ones move the whole source, so they lose little by the way round. */
        .copies_stale = rusticl,
        .pins_host_pointer = nvidia,
        .quick_uploads = nvidia,
        .starts_unflushed = nvidia,
        .cannot_pin = neo || remote,
        /* PoCL hangs. A failure on NVIDIA ends its whole cl_context, so a wait list spreads none. */
        .takes_wait_lists = nvidia,
        /* Seen on driver 580, for a migration and for the end of a map that only read. */
        .idle_events_skip = nvidia,
        /* Programs rely on that, so the driver decides. */
        .understates_groups = nvidia,
        /* Seen on driver 580, for buffers, SVM, pinned memory and programs. */
        .frees_wait = nvidia,
        /* Seen there too. Releasing one as soon as its kernel is enqueued loses what that writes. */
        .stacks_sub_buffers = nvidia,
        .third_party = rusticl || pocl,
        /* Oclgrind 21.10 aborts or miscounts when two threads call it, even in separate contexts. */
        .one_call_at_a_time = oclgrind,
        .reports_races = oclgrind,
        /* PoCL-Remote 6.0 drops a sub-buffer's origin. */
        .no_sub_buffers = remote,
        /* pocld 6.0 and 7.1 take a buffer out of their table without its lock, and may crash. */
        .frees_race = remote,
        /*
         * PoCL-Remote 6.0 to 7.2-RC1 keeps a blocking request on the caller's stack, and its network threads
         * write to it just after the step that lets the caller return. They make some of those calls
         * themselves, so no wrapper can protect them all.
         */
        .needs_real_time = remote && strverscmp(hardware->driver, "7.3") < 0,
        /* Mesa 22.3 gives wrong merges on llvmpipe, which caps a work-item's loops at 65,535 iterations. */
        .short_loops = strstr(hardware->name, "llvmpipe") != NULL,
        /* Seen on Intel's CPU runtime. Cloning a kernel needs OpenCL 2.1. */
        .forgets_programs = strstr(hardware->platform_name, "Intel") && hardware->major >= 3,
        /* PoCL 5 takes it only for a program that is built for the first device of its context. */
        .refuses_exec_info = pocl_cpu,
        /* PoCL 5 removes a cached file before it writes one, and fails if another process was quicker. */
        .cache_races = pocl_cpu,
        /* OpenCL leaves it open. Oclgrind aborts, and PoCL gives all work-groups one copy of that memory. */
        .nests_kernels = nvidia,
        .newest_language = pocl,
        .options_variable = pocl       ? "POCL_EXTRA_BUILD_FLAGS"
                            : oclgrind ? "OCLGRIND_BUILD_OPTIONS"
                            : rocm     ? "AMD_OCL_BUILD_OPTIONS_APPEND"
                                       : NULL,
        .takes_variables = nvidia,
        .build_sharers = pocl_cpu ? pocl_build_sharers(hardware) : 0,
    };
}

svmx_status svmx__quirks_admit(const svmx__hardware *hardware, unsigned device) {
    if (svmx__hardware_unfit(hardware))
        return SVMX__FAIL(SVMX_ERROR_UNSUPPORTED,
                          "device %u (%s, on %s) cannot be used: %s; leave %u.%u out of SVMX_DEVICES", device,
                          hardware->name, hardware->platform_name, svmx__hardware_unfit(hardware),
                          hardware->platform_index, hardware->device_index);
    /* The driver's threads inherit the policy, under which ordinary work cannot preempt them. */
    if (!hardware->quirks.needs_real_time || svmx__runs_in_real_time())
        return SVMX_OK;
    return SVMX__FAIL(SVMX_ERROR_DEVICE,
                      "device %u (%s) is on PoCL-Remote %s, which corrupts memory when its threads are "
                      "preempted; start the program with \"chrt --fifo 1\"",
                      device, hardware->name, hardware->driver);
}

/* NVIDIA's messages start with "<kernel>:LINE:", and Oclgrind's with "input.cl:LINE:". */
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
