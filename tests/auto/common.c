#include "common.h"

svmx_context *open_reading(test_setup setup, unsigned devices) {
    svmx_context *context = test_open(setup, devices);
    test_need_analyzer(context);
    return context;
}

void explains(const char *words, svmx_kernel *kernel, unsigned device, const svmx_grid *grid,
              const svmx_arg *args, size_t count, const char *file, int line) {
    char *text;
    assert_ok(svmx_explain(kernel, device, grid, args, count, NULL, &text));
    if (!strstr(text, words))
        test_fail(file, line, "\"%s\" is not in:\n%s", words, text);
    free(text);
}
