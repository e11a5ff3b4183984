/* Which devices svmx takes by default, and from a list as people type it. */
#include "drivers.h"

/* Gives the devices as "0.0,1.0", and what was left out. */
static const char *opened(const char *devices, const char **left_out) {
    static char list[256], out[1024];
    svmx_context *ctx = NULL;
    const svmx_options options = {.devices = devices, .contexts = SVMX_CONTEXTS_SEPARATE};
    assert_that(svmx_context_create(&options, &ctx) == SVMX_OK, "%s: %s", devices ? devices : "the default",
                svmx_error_message());
    for (unsigned d = 0, length = 0; d < svmx_device_count(ctx); d++) {
        svmx_device_info info;
        assert_ok(svmx_device_get_info(ctx, d, &info, sizeof info));
        length += (unsigned)snprintf(list + length, sizeof list - length, "%s%u.%u", d ? "," : "",
                                     info.platform_index, info.device_index);
    }
    snprintf(out, sizeof out, "%s", info_of(ctx).left_out);
    if (left_out)
        *left_out = out;
    svmx_context_release(ctx);
    return list;
}

static svmx_status try_devices(const char *devices) {
    svmx_context *ctx = NULL;
    const svmx_status status = svmx_context_create(&(svmx_options){.devices = devices}, &ctx);
    if (status == SVMX_OK)
        svmx_context_release(ctx);
    return status;
}

Test(desktops, the_default_takes_each_good_card_once) {
    static const struct {
        const char *machine, *taken, *left, *why;
    } machines[] = {
        {"VENDOR=nvidia", "0.0,0.1,0.2", "", ""},
        {"VENDOR=nvidia SLOT=1", "0.0,0.1,0.2", "", ""}, /* parts of one card */
        {"VENDOR=nvidia,amd,intel PLATFORM=0,1,2", "0.0,1.0,2.0", "", ""},
        {"VENDOR=nvidia,amd,intel PLATFORM=0,1,2 SLOT=1,2,3", "0.0,1.0,2.0", "", ""},
        {"VENDOR=rusticl,amd PLATFORM=0,1 SLOT=3,3,4", "1.0,1.1", "0.0 (", "same card as 1.0"},
        {"VENDOR=amd,rusticl PLATFORM=0,1 SLOT=3,4,3", "0.0,1.0", "1.1 (", "same card as 0.0"},
        {"VENDOR=rusticl,intel PLATFORM=0,1 UUID=7,8,7", "1.0,1.1", "0.0 (", "same card as 1.1"},
        {"VENDOR=clover,rusticl,amd PLATFORM=0,1,2 SLOT=3", "2.0", "0.0 (", "OpenCL C 1.2"},
        {"VENDOR=clover,native PLATFORM=0,1", "1.0,1.1", "0.0 (", "OpenCL C 1.2"},
        {"VENDOR=nvidia UNAVAILABLE=0,1,0", "0.0,0.2", "0.1 (", "not available"},
        {"VENDOR=intel,nvidia PLATFORM=0,1 INTEGRATED=1,0", "1.0,1.1", "0.0 (", "integrated"},
        {"VENDOR=amd INTEGRATED=0,0,1", "0.0,0.1", "0.2 (", "integrated"},
        {"VENDOR=intel,clover,native PLATFORM=0,1,2 INTEGRATED=1,0", "0.0", "1.0 (", "there is a GPU"},
        {"VENDOR=amd,rusticl,native PLATFORM=0,1,2 INTEGRATED=1,0 SLOT=3,3,0", "0.0", "1.0 (", "same card"},
    };
    setenv("POCL_DEVICES", "pthread pthread pthread", 1);
    for (size_t i = 0; i < LENGTH(machines); i++) {
        const layer_control *layer = driver_load(machines[i].machine);
        const char *left_out;
        const char *taken = opened(NULL, &left_out);
        cr_expect(strcmp(taken, machines[i].taken) == 0 && !*left_out == !*machines[i].left &&
                      strncmp(left_out, machines[i].left, strlen(machines[i].left)) == 0 &&
                      strstr(left_out, machines[i].why),
                  "on %s, svmx took %s, and left out:\n%s", machines[i].machine, taken, left_out);
        layer->check_leaks();
    }
}

Test(desktops, gpu_means_every_one) {
    const char *left_out;
    setenv("POCL_DEVICES", "pthread pthread pthread", 1);
    driver_load("VENDOR=amd,rusticl,intel PLATFORM=0,1,2 SLOT=3,3,4 INTEGRATED=0,0,1");
    cr_assert_str_eq(opened(NULL, NULL), "0.0");
    cr_assert_str_eq(opened("gpu", &left_out), "0.0,1.0,2.0");
    cr_assert_str_empty(left_out);
}

Test(desktops, a_device_that_cannot_run_is_refused_with_the_cause) {
    driver_load("VENDOR=amd,clover PLATFORM=0,1");
    assert_fails(try_devices("gpu"), SVMX_ERROR_UNSUPPORTED, "leave 1.0 out");
    driver_load("VENDOR=clover");
    assert_fails(try_devices(NULL), SVMX_ERROR_NO_DEVICE, "OpenCL C 1.2");
}

Test(desktops, lists_are_read_as_people_type_them) {
    static const char *const both[] = {"0,1",     "0, 1",     " 0 , 1 ", "0 1",   "0,1,",    "0;1",   "0-1",
                                       "0.0 0.1", "0.0,0.1,", "0:0,0:1", "0.0-1", "0.0-0.1", "0.0,1", "CPU",
                                       " Cpus ",  "gpu,cpu",  "ALL\n",   "auto",  "Default", " "};
    static const char *const wrong[] = {",",    "0,,1",    "0.",    ".0",     "0. 1",   "1-0",
                                        "0-",   "0.0-1.1", "0-0.1", "0.0.0",  "-1",     "0x1",
                                        "gpu0", "cpu 1",   "0,cpu", "cpucpu", "auto,0", "s"};
    driver_load("");
    for (size_t i = 0; i < LENGTH(both); i++)
        cr_expect_str_eq(opened(both[i], NULL), "0.0,0.1", "for \"%s\"", both[i]);
    cr_assert_str_eq(opened("1,1", NULL), "0.1,0.1");
    for (size_t i = 0; i < LENGTH(wrong); i++)
        assert_fails(try_devices(wrong[i]), SVMX_ERROR_INVALID, "such as 0.0,0.1");
    assert_fails(try_devices("2"), SVMX_ERROR_NO_DEVICE, "0.2");
    assert_fails(try_devices("0-99999999999999999999"), SVMX_ERROR_NO_DEVICE, "number of devices is 2");
}

Test(desktops, a_bare_number_needs_one_platform_with_devices) {
    driver_load("PLATFORM=1");
    cr_assert_str_eq(opened("1,0", NULL), "1.1,1.0");
    driver_load("PLATFORM=0,1");
    assert_fails(try_devices("0,1"), SVMX_ERROR_INVALID, "such as 0.0 or 1.0");
}
