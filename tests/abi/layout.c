/* What programs that are already compiled rely on. A number here changes only with the soname, except that
 * a struct whose size is passed with it may grow at its end. */
#include <criterion/criterion.h>
#include <svmx.h>

#define SIZE(type, size) cr_expect_eq(sizeof(type), size)
#define MEMBER(type, member, offset, size) \
    cr_expect(offsetof(type, member) == (offset) && sizeof(((type *)0)->member) == (size), #type "." #member)

Test(abi, structs) {
    if (sizeof(void *) != 8)
        cr_skip_test("the layout is pinned for 64-bit systems");

    SIZE(svmx_options, 64);
    MEMBER(svmx_options, size, 0, 8);
    MEMBER(svmx_options, strategy, 8, 4);
    MEMBER(svmx_options, contexts, 12, 4);
    MEMBER(svmx_options, devices, 16, 8);
    MEMBER(svmx_options, device_memory, 24, 8);
    MEMBER(svmx_options, pinned_memory, 32, 8);
    MEMBER(svmx_options, trace, 40, 8);
    MEMBER(svmx_options, check, 48, 4);
    MEMBER(svmx_options, stats, 52, 4);
    MEMBER(svmx_options, timing, 56, 4);
    MEMBER(svmx_options, reserved, 60, 4);

    SIZE(svmx_kernel_info, 48);
    MEMBER(svmx_kernel_info, max_group_size, 0, 8);
    MEMBER(svmx_kernel_info, group_multiple, 8, 8);
    MEMBER(svmx_kernel_info, required_local, 16, 24);
    MEMBER(svmx_kernel_info, local_memory, 40, 8);

    SIZE(svmx_arg, 80);

    SIZE(svmx_image_format, 32);
    MEMBER(svmx_image_format, channel_order, 0, 4);
    MEMBER(svmx_image_format, channel_type, 4, 4);
    MEMBER(svmx_image_format, width, 8, 8);
    MEMBER(svmx_image_format, height, 16, 8);
    MEMBER(svmx_image_format, depth, 24, 8);

    SIZE(svmx_grid, 80);
    MEMBER(svmx_grid, dims, 0, 4);
    MEMBER(svmx_grid, global, 8, 24);
    MEMBER(svmx_grid, local, 32, 24);
    MEMBER(svmx_grid, offset, 56, 24);

    SIZE(svmx_box, 48);
    MEMBER(svmx_box, offset, 0, 8);
    MEMBER(svmx_box, width, 8, 8);
    MEMBER(svmx_box, rows, 16, 8);
    MEMBER(svmx_box, pitch, 24, 8);
    MEMBER(svmx_box, planes, 32, 8);
    MEMBER(svmx_box, plane_pitch, 40, 8);

    SIZE(svmx_schedule, 56);
    MEMBER(svmx_schedule, size, 0, 8);
    MEMBER(svmx_schedule, weights, 8, 8);
    MEMBER(svmx_schedule, chunk, 16, 8);
    MEMBER(svmx_schedule, progress, 24, 8);
    MEMBER(svmx_schedule, user, 32, 8);
    MEMBER(svmx_schedule, borders, 40, 8);
    MEMBER(svmx_schedule, dimension, 48, 4);
    MEMBER(svmx_schedule, reserved, 52, 4);

    SIZE(svmx_opencl, 32);
    MEMBER(svmx_opencl, platform, 0, 8);
    MEMBER(svmx_opencl, device, 8, 8);
    MEMBER(svmx_opencl, context, 16, 8);
    MEMBER(svmx_opencl, queue, 24, 8);

    SIZE(svmx_lease, 32);
    MEMBER(svmx_lease, memory, 0, 8);
    MEMBER(svmx_lease, offset, 8, 8);
    MEMBER(svmx_lease, svm, 16, 8);
    MEMBER(svmx_lease, ready, 24, 8);

    SIZE(svmx_context_info, 64);
    MEMBER(svmx_context_info, strategy, 0, 4);
    MEMBER(svmx_context_info, contexts, 4, 4);
    MEMBER(svmx_context_info, reason, 8, 8);
    MEMBER(svmx_context_info, largest_buffer, 16, 8);
    MEMBER(svmx_context_info, largest_svm, 24, 8);
    MEMBER(svmx_context_info, pinned_budget, 32, 8);
    MEMBER(svmx_context_info, left_out, 40, 8);
    MEMBER(svmx_context_info, analyzer, 48, 8);
    MEMBER(svmx_context_info, no_analyzer, 56, 8);

    SIZE(svmx_device_info, 112);
    MEMBER(svmx_device_info, name, 0, 8);
    MEMBER(svmx_device_info, platform, 8, 8);
    MEMBER(svmx_device_info, version, 16, 8);
    MEMBER(svmx_device_info, driver, 24, 8);
    MEMBER(svmx_device_info, type, 32, 8);
    MEMBER(svmx_device_info, cpus, 40, 8);
    MEMBER(svmx_device_info, platform_index, 48, 4);
    MEMBER(svmx_device_info, device_index, 52, 4);
    MEMBER(svmx_device_info, numa_node, 56, 4);
    MEMBER(svmx_device_info, svm, 60, 4);
    MEMBER(svmx_device_info, host_memory, 64, 4);
    MEMBER(svmx_device_info, images, 68, 4);
    MEMBER(svmx_device_info, memory, 72, 8);
    MEMBER(svmx_device_info, largest_allocation, 80, 8);
    MEMBER(svmx_device_info, budget, 88, 8);
    MEMBER(svmx_device_info, held, 96, 8);
    MEMBER(svmx_device_info, peak, 104, 8);

    SIZE(svmx_counters, 136);
    MEMBER(svmx_counters, bytes_to_device, 0, 8);
    MEMBER(svmx_counters, bytes_to_host, 8, 8);
    MEMBER(svmx_counters, bytes_between_devices, 16, 8);
    MEMBER(svmx_counters, bytes_within_device, 24, 8);
    MEMBER(svmx_counters, launches, 32, 8);
    MEMBER(svmx_counters, merges, 40, 8);
    MEMBER(svmx_counters, changed_elements, 48, 8);
    MEMBER(svmx_counters, evictions, 56, 8);
    MEMBER(svmx_counters, kernel_ns, 64, 8);
    MEMBER(svmx_counters, diff_ns, 72, 8);
    MEMBER(svmx_counters, transfer_ns, 80, 8);
    MEMBER(svmx_counters, apply_ns, 88, 8);
    MEMBER(svmx_counters, device_bytes, 96, 8);
    MEMBER(svmx_counters, pinned_bytes, 104, 8);
    MEMBER(svmx_counters, live_events, 112, 8);
    MEMBER(svmx_counters, directory_entries, 120, 8);
    MEMBER(svmx_counters, commands, 128, 8);

    SIZE(svmx_buffer_info, 32);
    MEMBER(svmx_buffer_info, base, 0, 8);
    MEMBER(svmx_buffer_info, size, 8, 8);
    MEMBER(svmx_buffer_info, name, 16, 8);
    MEMBER(svmx_buffer_info, strategy, 24, 4);
    MEMBER(svmx_buffer_info, flags, 28, 4);
}

Test(abi, constants) {
    cr_expect_eq(SVMX_OK, 0);
    cr_expect_eq(SVMX_ERROR_INVALID, 1);
    cr_expect_eq(SVMX_ERROR_NO_DEVICE, 2);
    cr_expect_eq(SVMX_ERROR_UNSUPPORTED, 3);
    cr_expect_eq(SVMX_ERROR_HOST_MEMORY, 4);
    cr_expect_eq(SVMX_ERROR_DEVICE_MEMORY, 5);
    cr_expect_eq(SVMX_ERROR_BUSY, 6);
    cr_expect_eq(SVMX_ERROR_BUILD, 7);
    cr_expect_eq(SVMX_ERROR_DEVICE, 8);
    cr_expect_eq(SVMX_ERROR_CONFLICT, 9);
    cr_expect_eq(SVMX_ERROR_OVERFLOW, 10);
    cr_expect_eq(SVMX_ERROR_FILE, 11);
    cr_expect_eq(SVMX_ERROR_CANCELLED, 12);
    cr_expect_eq(SVMX_ERROR_CHECK, 13);
    cr_expect_eq(SVMX_STRATEGY_DEFAULT, 0);
    cr_expect_eq(SVMX_STRATEGY_AUTO, 1);
    cr_expect_eq(SVMX_STRATEGY_FINE, 2);
    cr_expect_eq(SVMX_STRATEGY_COARSE, 3);
    cr_expect_eq(SVMX_STRATEGY_COPY, 4);
    cr_expect_eq(SVMX_CONTEXTS_DEFAULT, 0);
    cr_expect_eq(SVMX_CONTEXTS_AUTO, 1);
    cr_expect_eq(SVMX_CONTEXTS_SHARED, 2);
    cr_expect_eq(SVMX_CONTEXTS_SEPARATE, 3);
    cr_expect_eq(SVMX_SWITCH_DEFAULT, 0);
    cr_expect_eq(SVMX_ON, 1);
    cr_expect_eq(SVMX_OFF, 2);
    cr_expect_eq(SVMX_DIMENSION_DEFAULT, 0);
    cr_expect_eq(SVMX_DIMENSION_X, 1);
    cr_expect_eq(SVMX_DIMENSION_Y, 2);
    cr_expect_eq(SVMX_DIMENSION_Z, 3);
    cr_expect_eq(SVMX_ALLOC_POINTERS, 1);
    cr_expect_eq(SVMX_ALLOC_REPLICAS, 2);
    cr_expect_eq(SVMX_READ_ONLY, 4);
    cr_expect_eq(SVMX_CREATE, 8);
    cr_expect_eq(SVMX_TRUNCATE, 16);
    cr_expect_eq(SVMX_READ, 1);
    cr_expect_eq(SVMX_WRITE, 2);
    cr_expect_eq(SVMX_OVERWRITE, 3);
    cr_expect_eq(SVMX_ADD, 1);
    cr_expect_eq(SVMX_XOR, 2);
    cr_expect_eq(SVMX_AND, 3);
    cr_expect_eq(SVMX_OR, 4);
    cr_expect_eq(SVMX_MIN, 5);
    cr_expect_eq(SVMX_MAX, 6);
    cr_expect_eq(SVMX_STORE, 7);
    cr_expect_eq(SVMX_STORE_ANY, 8);
    cr_expect_eq(SVMX_U8, 1);
    cr_expect_eq(SVMX_I8, 2);
    cr_expect_eq(SVMX_U16, 3);
    cr_expect_eq(SVMX_I16, 4);
    cr_expect_eq(SVMX_U32, 5);
    cr_expect_eq(SVMX_I32, 6);
    cr_expect_eq(SVMX_U64, 7);
    cr_expect_eq(SVMX_I64, 8);
    cr_expect_eq(SVMX_F32, 9);
    cr_expect_eq(SVMX_F64, 10);
    cr_expect_eq(SVMX_SVM_NONE, 0);
    cr_expect_eq(SVMX_SVM_COARSE, 1);
    cr_expect_eq(SVMX_SVM_FINE, 2);
    cr_expect_eq(SVMX_SVM_ATOMICS, 3);
    cr_expect_eq(SVMX_MAX_DEVICES, 31);
    cr_expect_eq(SVMX_ALL_DEVICES, 0xffffffffu);
    cr_expect_eq(SVMX_HOST, 0xfffffffeu);
}
