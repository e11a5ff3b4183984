/* Streams a file of any size through all devices into another, which gets each byte's difference from the one
 * before. Ctrl-C stops it. */
#include "example.h"
#include "size.h"

#include <signal.h>
#include <unistd.h>

static const char help[] = "out_of_core INPUT OUTPUT [BYTES]\n"
                           "Delta-encodes INPUT, or its first BYTES bytes, into the new file OUTPUT.";

/* A strip's pointer starts at its halo, and the first strip has no byte before it. */
static const char source[] = "kernel void encode(global const uchar *in, global uchar *out, ulong start) {\n"
                             "    const size_t i = get_global_id(0), at = i + (start > 0);\n"
                             "    out[i] = in[at] - (at > 0 ? in[at - 1] : 0);\n"
                             "}\n";

static volatile sig_atomic_t interrupted;

static void interrupt(int signal_number) {
    interrupted = signal_number;
}

static int show_progress(void *user, size_t done, size_t total) {
    static const char bar[] = "########################################";
    int *shown = user;
    const int percent = (int)(100.0 * (double)done / (double)total);
    if (percent != *shown)
        fprintf(stderr, "\r[%-40.*s] %3d%%", percent * 40 / 100, bar, percent);
    *shown = percent;
    return interrupted;
}

int main(int argc, char **argv) {
    if (argc < 3 || argc > 4 || argv[1][0] == '-' || argv[2][0] == '-')
        usage(help);
    size_t size = argc > 3 ? bytes(argv[3], help) : 0;
    if (access(argv[2], F_OK) == 0)
        errx(1, "%s exists; remove it, or name a new file", argv[2]);
    svmx_context *ctx = open_devices();
    svmx_kernel *encode = build(ctx, source, "encode");

    svmx_status status;
    svmx_buffer_info file;
    const uint8_t *in = svmx_open(ctx, argv[1], size, SVMX_READ_ONLY, &status);
    check(status);
    check(svmx_buffer_get_info(ctx, in, &file, sizeof file));
    size = file.size;
    signal(SIGINT, interrupt);
    uint8_t *out = svmx_open(ctx, argv[2], size, SVMX_CREATE, &status);
    check(status);

    int shown = -1;
    const svmx_schedule schedule = {.size = sizeof schedule, .progress = show_progress, .user = &shown};
    const svmx_arg args[] = {svmx_halo(svmx_read(in, size), 1, 1, 0),
                             svmx_sliced(svmx_overwrite(out, size), 1), svmx_strip_start()};
    const double start = now();
    status = svmx_stream(encode, &(svmx_grid){.dims = 1, .global = {size}}, args, COUNT(args), &schedule);
    fputc('\n', stderr);
    if (status == SVMX_OK)
        status = svmx_flush(ctx, out, size);
    if (status != SVMX_OK)
        unlink(argv[2]); /* It has its full size already, and would pass for a result. */
    check(status);
    const double seconds = now() - start;
    signal(SIGINT, SIG_DFL);

    size_t wrong = 0;
    check(svmx_map(ctx, in, size, SVMX_READ));
    check(svmx_map(ctx, out, size, SVMX_READ));
    for (size_t i = 0; i < size; i++)
        wrong += out[i] != (uint8_t)(in[i] - (i > 0 ? in[i - 1] : 0));
    check(svmx_unmap(ctx, out));
    check(svmx_unmap(ctx, in));
    printf("wrote %zu bytes\n", size);
    svmx_kernel_release(encode);
    return finish(ctx, seconds, wrong);
}
