/* Builds the OpenCL C on its standard input, as a program of svmx's. */
#include <stdio.h>
#include <stdlib.h>
#include <svmx.h>

int main(void) {
    char *source = NULL;
    size_t capacity = 0;
    svmx_context *ctx = NULL;
    svmx_program *program = NULL;
    const int built = getdelim(&source, &capacity, '\0', stdin) > 0 &&
                      svmx_context_create(NULL, &ctx) == SVMX_OK &&
                      svmx_program_build(ctx, source, NULL, &program) == SVMX_OK;
    if (!built)
        fprintf(stderr, "%s\n", svmx_error_message());
    svmx_program_release(program);
    svmx_context_release(ctx);
    free(source);
    return !built;
}
