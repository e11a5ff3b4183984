/* Counts a file's bytes, or its pairs of neighbouring bytes. The file streams through all devices, so it may
 * be larger than any of them, and they count into one table. */
#include "example.h"
#include "size.h"

#include <string.h>

static const char help[] =
    "histogram [--pairs] FILE [BYTES]\n"
    "Prints each byte or pair in FILE, or in its first BYTES bytes, in hexadecimal, with its count.";

static const char source[] =
    "kernel void count(global const uchar *data, uint pairs, global ulong *bins) {\n"
    "    const size_t i = get_global_id(0);\n"
    "    svmx_atomic_add_u64(&bins[pairs ? data[i] << 8 | data[i + 1] : data[i]], 1);\n"
    "}\n";

int main(int argc, char **argv) {
    const uint32_t pairs = argc > 1 && strcmp(argv[1], "--pairs") == 0;
    argc -= pairs, argv += pairs;
    if (argc < 2 || argc > 3 || argv[1][0] == '-')
        usage(help);
    size_t size = argc > 2 ? bytes(argv[2], help) : 0;
    svmx_context *ctx = open_devices();
    require(svmx_device_supports(ctx, SVMX_ALL_DEVICES, SVMX_ADD, SVMX_U64));

    svmx_status status;
    svmx_buffer_info file;
    const uint8_t *data = svmx_open(ctx, argv[1], size, SVMX_READ_ONLY, &status);
    check(status);
    check(svmx_buffer_get_info(ctx, data, &file, sizeof file));
    size = file.size;

    const size_t bin_count = pairs ? 1 << 16 : 1 << 8, bins_size = bin_count * sizeof(uint64_t);
    uint64_t *bins = buffer(ctx, bins_size, "bins");
    svmx_kernel *count = build(ctx, source, "count");

    /* A pair can straddle two strips, so each strip reads one byte past its end. */
    const svmx_grid grid = {.dims = 1, .global = {size - pairs}};
    const svmx_arg args[] = {svmx_halo(svmx_read(data, size), 1, 0, pairs), svmx_value(&pairs, sizeof pairs),
                             svmx_update(bins, bins_size, SVMX_ADD, SVMX_U64)};
    const double start = now();
    check(svmx_stream(count, &grid, args, COUNT(args), NULL));
    check(svmx_map(ctx, bins, bins_size, SVMX_READ));
    const double seconds = now() - start;

    uint64_t *expected = allocated(calloc(bin_count, sizeof *expected));
    check(svmx_map(ctx, data, size, SVMX_READ));
    for (size_t i = 0; i + pairs < size; i++)
        expected[pairs ? data[i] << 8 | data[i + 1] : data[i]]++;
    check(svmx_unmap(ctx, data));

    size_t wrong = 0;
    for (size_t bin = 0; bin < bin_count; bin++) {
        wrong += bins[bin] != expected[bin];
        if (bins[bin])
            printf("%0*zx %" PRIu64 "\n", pairs ? 4 : 2, bin, bins[bin]);
    }
    check(svmx_unmap(ctx, bins));
    free(expected);
    svmx_kernel_release(count);
    return finish(ctx, seconds, wrong);
}
