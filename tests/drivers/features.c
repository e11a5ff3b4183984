/* A device without 64-bit atomics or doubles runs every type that it can, and refuses the rest by name. */
#include "drivers.h"

static const char source[] =
    "kernel void every(global uchar *bytes, global uint *words, global float *floats, global ulong *bits,\n"
    "                global ulong *stores, uint device) {\n"
    "    const uint i = get_global_id(0);\n"
    "    svmx_atomic_add_u8(&bytes[i % 3], 1);\n"
    "    svmx_atomic_max_u32(words, 100 * device + i);\n"
    "    svmx_atomic_add_f32(floats, 0.5f);\n"
    "    if (i < 32)\n"
    "        svmx_atomic_xor_u64(bits, 1ul << (2 * i + device));\n"
    "    if (i == 0)\n"
    "        stores[device] = 0x100000001ul << device;\n"
    "}\n";

TEST_STRATEGIES(features, without_64_bit_atomics_or_doubles) {
    const unsigned lacking = 1;
    const layer_control *layer = driver_load("NO_INT64_ATOMICS=1 NO_FP64=1");
    svmx_context *ctx = test_open(setup, 2);
    svmx_kernel *kernel = test_kernel(ctx, source, "every");
    typedef struct results {
        uint8_t bytes[8];
        uint32_t word;
        float sum;
        uint64_t bits, stores[2];
    } results;
    results *p = test_alloc(ctx, sizeof *p);

    assert_fails(svmx_device_supports(ctx, lacking, SVMX_ADD, SVMX_U64), SVMX_ERROR_UNSUPPORTED, "64");
    assert_fails(svmx_device_supports(ctx, SVMX_ALL_DEVICES, SVMX_MIN, SVMX_I64), SVMX_ERROR_UNSUPPORTED,
                 "64");
    assert_fails(svmx_device_supports(ctx, lacking, SVMX_ADD, SVMX_F64), SVMX_ERROR_UNSUPPORTED, "64");
    for (uint32_t launch = 0; launch < 3; launch++) {
        const uint32_t device = launch < 2 ? launch : lacking;
        const svmx_status status = test_launch(
            kernel, device, ITEMS, svmx_update(p->bytes, 3, SVMX_ADD, SVMX_U8),
            svmx_update(&p->word, 4, SVMX_MAX, SVMX_U32), svmx_update(&p->sum, 4, SVMX_ADD, SVMX_F32),
            svmx_update(&p->bits, 8, launch < 2 ? SVMX_XOR : SVMX_ADD, SVMX_U64),
            svmx_update(p->stores, 16, SVMX_STORE, SVMX_U64), U32(device));
        launch < 2 ? assert_ok(status) : assert_fails(status, SVMX_ERROR_UNSUPPORTED, "64");
    }
    const results expected = {{44, 42, 42}, 100 + ITEMS - 1, ITEMS, UINT64_MAX, {0x100000001, 0x200000002}};
    assert_holds(ctx, p, &expected, sizeof expected);
    svmx_kernel_release(kernel);
    svmx_context_release(ctx);
    layer->check_leaks();
}

/* The weaker device must still receive what the other one adds. */
TEST_STRATEGIES(features, on_one_device_of_two) {
    static const char wide[] = "kernel void wide(global ulong *sum, global void *bits) {\n"
                               "#if defined SVMX_HAS_INT64_ATOMICS && defined SVMX_HAS_F64\n"
                               "    svmx_atomic_add_u64(sum, 0x80000000ul);\n"
                               "    svmx_atomic_add_f64((global double *)bits, 0.25);\n"
                               "#endif\n"
                               "}\n";
    const layer_control *layer = driver_load("NO_INT64_ATOMICS=0,1 NO_FP64=0,1");
    /* Devices 0 and 2 are the stronger one. */
    const rig r = rig_open(setup, 3);
    svmx_kernel *kernel = test_kernel(r.ctx, wide, "wide");
    struct {
        uint64_t sum;
        double real;
    } expected = {(uint64_t)ITEMS << 32, ITEMS / 2.0}, *p = test_alloc(r.ctx, sizeof expected);
    assert_ok(svmx_prefetch(r.ctx, p, sizeof *p, SVMX_ALL_DEVICES));
    for (unsigned device = 0; device < 3; device++) {
        const svmx_status status =
            test_launch(kernel, device, ITEMS, svmx_update(&p->sum, 8, SVMX_ADD, SVMX_U64),
                        svmx_update(&p->real, 8, SVMX_ADD, SVMX_F64));
        device == 1 ? assert_fails(status, SVMX_ERROR_UNSUPPORTED, "device 1") : assert_ok(status);
    }
    assert_ok(svmx_sync(r.ctx));
    assert_all_see(r, p, &expected, sizeof expected);
    svmx_kernel_release(kernel);
    driver_close(layer, r);
}
