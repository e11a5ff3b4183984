/* What svmx makes of drivers' answers, as their versions give them. */
#include "platform/hardware.h"

#include <criterion/criterion.h>
#include <sched.h>
#include <stdio.h>

static svmx__hardware pocl_cpu(const char *driver, bool remote) {
    svmx__hardware hardware = {
        .name = "cpu", .type = CL_DEVICE_TYPE_CPU, .host_memory = true, .available = true};
    snprintf(hardware.driver, sizeof hardware.driver, "%s", driver);
    snprintf(hardware.version, sizeof hardware.version, "OpenCL 3.0 PoCL HSTR: cpu-x86_64%s",
             remote ? " HSTR: pocl-remote: cpu" : "");
    svmx__quirks_apply(&hardware);
    return hardware;
}

static svmx_status admit(const char *driver, bool remote) {
    const svmx__hardware hardware = pocl_cpu(driver, remote);
    return svmx__quirks_admit(&hardware, 1);
}

Test(quirks, a_remote_cpu_does_not_share_this_hosts_memory) {
    cr_assert(pocl_cpu("7.1", false).host_memory);
    cr_assert_not(pocl_cpu("7.1", true).host_memory);
}

Test(quirks, a_remote_driver_that_corrupts_memory_is_refused) {
    static const char *const faulty[] = {"6.0", "7.1", "7.2-RC1"};
    cr_assert_eq(sched_setscheduler(0, SCHED_OTHER, &(struct sched_param){0}), 0);
    for (size_t i = 0; i < sizeof faulty / sizeof *faulty; i++) {
        cr_assert_eq(admit(faulty[i], false), SVMX_OK);
        cr_assert_eq(admit(faulty[i], true), SVMX_ERROR_DEVICE, "%s", faulty[i]);
        cr_assert(strstr(svmx_error_message(), "device 1") && strstr(svmx_error_message(), "chrt --fifo 1"));
    }
    cr_assert_eq(admit("10.0", true), SVMX_OK);
}

Test(quirks, real_time_scheduling_admits_it_if_threads_inherit_that) {
    const struct sched_param lowest = {1};
    if (sched_setscheduler(0, SCHED_FIFO, &lowest) != 0)
        cr_skip_test("this user may not take real-time priority");
    cr_assert_eq(admit("6.0", true), SVMX_OK);
    cr_assert_eq(sched_setscheduler(0, SCHED_FIFO | SCHED_RESET_ON_FORK, &lowest), 0);
    cr_assert_eq(admit("6.0", true), SVMX_ERROR_DEVICE);
}

Test(quirks, nvidia_logs_count_from_the_users_first_line) {
    char log[] = "<kernel>:208:10: error: x\n<kernel>:17:1: note: in the prelude\n<kernel>:1206:2: error: y";
    svmx__log_renumber(log, 206);
    cr_assert_str_eq(
        log, "<kernel>:2:10: error: x\n<kernel>:17:1: note: in the prelude\n<kernel>:1000:2: error: y");
}
