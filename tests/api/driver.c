/* A loader that ignored the layer, or found another driver, would let a run pass without testing what it
 * claims. */
#include "common.h"

#include <CL/cl.h>

Test(driver, is_the_one_that_the_run_names) {
    const char *driver = getenv("SVMX_TEST_DRIVER");
    if (!driver)
        driver = "system";
    if (strcmp(driver, "system") == 0)
        cr_skip_test("the run names no driver");
    const bool oclgrind = strcmp(driver, "oclgrind") == 0, plain = strcmp(driver, "pocl") == 0;

    cl_platform_id platform;
    cl_uint count = 0;
    char name[256] = "";
    cr_assert_eq(clGetPlatformIDs(1, &platform, &count), CL_SUCCESS);
    cr_assert_eq(count, 1);
    cr_assert_eq(clGetPlatformInfo(platform, CL_PLATFORM_NAME, sizeof name, name, NULL), CL_SUCCESS);
    cr_assert_str_eq(name, oclgrind ? "Oclgrind" : "Portable Computing Language");
    cr_assert_eq(test_driver_has(SVMX_STRATEGY_FINE), plain);
    cr_assert_eq(test_driver_has(SVMX_STRATEGY_COARSE), plain || strcmp(driver, "strict-coarse") == 0);
}
