/* Random updates to a table that no one device may hold. Each device owns a part, and svmx takes each update
 * to its owner. */
#include "example.h"

enum { ROUNDS = 16, PER_ITEM = 16 };

static const char help[] = "sharded_update [N]\nUpdates 2^N 64-bit words. N is by default 24.";

static const char source[] = "kernel void update(SVMX_SHARDED(table), ulong mask, ulong per_item) {\n"
                             "    for (ulong i = 0; i < per_item; i++) {\n"
                             "        ulong x = (get_global_id(0) * per_item + i) * 0x9e3779b97f4a7c15ul;\n"
                             "        SVMX_SEND(u64, table, (x ^ x >> 32) & mask, x);\n"
                             "    }\n"
                             "}\n";

int main(int argc, char **argv) {
    if (argc > 2)
        usage(help);
    const size_t words = (size_t)1 << (argc > 1 ? number(argv[1], 12, 40, help) : 24);
    const size_t size = words * sizeof(uint64_t);

    /* Unless the user has set a budget, take one that is too small for the table on any machine. */
    svmx_context *ctx;
    const svmx_options options = {.size = sizeof options,
                                  .device_memory = getenv("SVMX_DEVICE_MEMORY") ? 0 : size / 8 * 7};
    require(svmx_context_create(&options, &ctx));
    if (svmx_device_count(ctx) < 2)
        errx(77, "this needs two devices or more; SVMX_DEVICES=0.0,0.0 names one twice");
    svmx_kernel *update = build(ctx, source, "update");
    uint64_t *table = buffer(ctx, size, "table");

    const uint64_t mask = words - 1, per_item = PER_ITEM;
    const size_t items = words / (ROUNDS * PER_ITEM);
    const svmx_arg args[] = {svmx_sharded(table, size, SVMX_XOR, SVMX_U64, PER_ITEM),
                             svmx_value(&mask, sizeof mask), svmx_value(&per_item, sizeof per_item)};
    const double start = now();
    for (size_t round = 0; round < ROUNDS; round++) {
        const svmx_grid grid = {.dims = 1, .global = {items}, .offset = {round * items}};
        check(svmx_launch(update, SVMX_ALL_DEVICES, &grid, args, COUNT(args), NULL));
    }
    check(svmx_sync(ctx));
    const double seconds = now() - start;

    /* Xor undoes itself, so replaying the updates must leave zeros. */
    size_t wrong = 0;
    check(svmx_map(ctx, table, size, SVMX_WRITE));
    for (uint64_t i = 0; i < words; i++) {
        const uint64_t x = i * 0x9e3779b97f4a7c15u;
        table[(x ^ x >> 32) & mask] ^= x;
    }
    for (size_t i = 0; i < words; i++)
        wrong += table[i] != 0;
    check(svmx_unmap(ctx, table));

    printf("%zu updates to a table of %zu bytes\n", words, size);
    for (unsigned d = 0; d < svmx_device_count(ctx); d++) {
        svmx_device_info info;
        check(svmx_device_get_info(ctx, d, &info, sizeof info));
        printf("device %u: held at most %zu bytes, of a budget of %zu\n", d, info.peak, info.budget);
    }
    svmx_kernel_release(update);
    return finish(ctx, seconds, wrong);
}
