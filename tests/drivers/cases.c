/* Faults that people have reported when they shared buffers between OpenCL devices. Each test is named after
 * the project and the number of the report. */
#include "drivers.h"

enum { COUNT = 5000 };

/* A second device read stale coarse SVM after clFinish. */
TEST_SETUPS(cases, opencl_cts_450_every_ordered_pair_sees_fresh_data) {
    enum { DEVICES = 3, HOST = DEVICES };
    const layer_control *layer = driver_load("DELAY=450");
    const rig r = rig_open(setup, DEVICES);
    const words w = words_alloc(r, COUNT), seen = words_alloc(r, COUNT);
    uint32_t base = 0;
    for (unsigned pair = 0; pair < 2 * (HOST + 1) * (HOST + 1); pair++) {
        const unsigned writer = pair / 2 % (HOST + 1), reader = pair / 2 / (HOST + 1);
        /* Every party holds a copy that is about to go stale. */
        assert_all_see(r, w.shared, w.model, w.size);
        assert_words(r, w);
        base += COUNT;
        writer == HOST ? ramp_on_host(r, w, base) : ramp(r, writer, w, base);
        if (pair % 2)
            assert_ok(svmx_sync(r.ctx));
        if (reader != HOST)
            derive(r, reader, w, seen);
        assert_words(r, reader == HOST ? w : seen);
    }
    words_free(r, w);
    words_free(r, seen);
    driver_close(layer, r);
}

static void count_on_all(rig r, size_t bin_count, uint32_t hits) {
    const words bins = words_alloc(r, bin_count);
    for (uint32_t launch = 0; launch < 3 * r.devices; launch++)
        hit(r, launch % r.devices, bins, hits, launch * hits);
    assert_words(r, bins);
    assert_all_see(r, bins.shared, bins.model, bins.size);
    words_free(r, bins);
}

/* Two GPUs report fine-grained SVM without atomics. */
Test(cases, rocm_654_fine_svm_without_atomics_counts_exactly) {
    const layer_control *layer = driver_load("VENDOR=amd DELAY=654");
    const rig r = rig_open(TEST_AUTO, 2);
    cr_assert_eq(info_of(r.ctx).strategy, SVMX_STRATEGY_COARSE);
    count_on_all(r, 1, 100000);
    count_on_all(r, COUNT, 100000);
    svmx_context *fine = NULL;
    assert_fails(svmx_context_create(&(svmx_options){.strategy = SVMX_STRATEGY_FINE}, &fine),
                 SVMX_ERROR_UNSUPPORTED, "atomics");
    driver_close(layer, r);
}

/* There was no way to tell where the data lives. */
TEST_STRATEGIES(cases, rocm_655_strategy_reason_and_bytes_are_reported) {
    const layer_control *layer = driver_load("");
    const rig r = rig_open(setup, 2);
    const svmx_context_info info = info_of(r.ctx);
    cr_assert(info.strategy == setup.strategy && strstr(info.reason, svmx_strategy_name(setup.strategy)));
    const words w = words_alloc(r, COUNT);
    ramp_on_host(r, w, 1);
    bump(r, 1, w, 1);
    assert_words(r, w);

    const size_t moved = setup.strategy == SVMX_STRATEGY_FINE ? 0 : w.size;
    svmx_counters counters;
    svmx_buffer_info buffer;
    svmx_device_info device;
    assert_ok(svmx_buffer_get_counters(r.ctx, w.shared, &counters, sizeof counters));
    assert_ok(svmx_buffer_get_info(r.ctx, w.shared, &buffer, sizeof buffer));
    assert_ok(svmx_device_get_info(r.ctx, 1, &device, sizeof device));
    cr_assert(counters.bytes_to_device == moved && counters.bytes_to_host == moved);
    cr_assert(buffer.strategy == setup.strategy && device.held >= moved);
    words_free(r, w);
    driver_close(layer, r);
}

/* A kernel's output never reached the next device. */
TEST_SETUPS(cases, pocl_361_devices_chain_through_a_buffer_that_the_host_never_wrote) {
    const layer_control *layer = driver_load("DELAY=361");
    const rig r = rig_open(setup, 3);
    const words links[] = {words_alloc(r, COUNT), words_alloc(r, COUNT)};
    ramp(r, 0, links[0], 361);
    for (unsigned step = 1; step <= 24; step++)
        derive(r, step % 3, links[(step + 1) % 2], links[step % 2]);
    for (int i = 0; i < 2; i++) {
        assert_words(r, links[i]);
        words_free(r, links[i]);
    }
    driver_close(layer, r);
}

/* A program was right on a fine-grained driver, and gave zeros on a coarse one. */
Test(cases, opencl3_32_one_program_gives_one_output_on_every_driver) {
    static const char *const drivers[] = {"DELAY=1", "PROFILE=coarse DELAY=2", "PROFILE=1.2 DELAY=3"};
    static const svmx_strategy picks[] = {SVMX_STRATEGY_FINE, SVMX_STRATEGY_COARSE, SVMX_STRATEGY_COPY};
    for (size_t i = 0; i < LENGTH(drivers); i++) {
        const layer_control *layer = driver_load(drivers[i]);
        const rig r = rig_open(TEST_AUTO, 2);
        cr_assert_eq(info_of(r.ctx).strategy, picks[i]);
        const words in = words_alloc(r, COUNT), out = words_alloc(r, COUNT);
        ramp_on_host(r, in, 32);
        bump(r, 0, in, 5);
        hit(r, 0, in, 999, 1);
        hit(r, 1, in, 999, 2);
        derive(r, 1, in, out);
        assert_words(r, out);
        words_free(r, in);
        words_free(r, out);
        driver_close(layer, r);
    }
}

/* A command ran after its dependency had failed. */
TEST_SETUPS(cases, pocl_2214_a_failed_dependency_is_an_error_before_or_after_the_enqueue) {
    const layer_control *layer = driver_load("");
    const rig r = rig_open(setup, 2);
    for (unsigned round = 0; round < 4; round++) {
        const bool failure_first = round % 2;
        const unsigned follower = round / 2;
        const words from = words_alloc(r, COUNT), to = words_alloc(r, COUNT);
        svmx_event *event;
        layer->hold(queue_of(r, 0));
        layer->fail_kernel("ramp");
        ramp(r, 0, from, 1);
        if (failure_first) {
            layer->let_go(queue_of(r, 0));
            assert_fails(svmx_wait(r.ctx, from.shared, from.size), SVMX_ERROR_DEVICE, "CL_OUT_OF_RESOURCES");
        }
        assert_ok(run_for(&event, r, "derive", follower, svmx_read(from.shared, from.size),
                          svmx_overwrite(to.shared, to.size), U32(COUNT)));
        layer->let_go(queue_of(r, 0));
        assert_fails(svmx_event_wait(event), SVMX_ERROR_DEVICE, "CL_OUT_OF_RESOURCES");
        assert_fails(svmx_map(r.ctx, to.shared, to.size, SVMX_READ), SVMX_ERROR_DEVICE,
                     "CL_OUT_OF_RESOURCES");
        assert_fails(svmx_sync(r.ctx), SVMX_ERROR_DEVICE, "CL_OUT_OF_RESOURCES");
        svmx_event_release(event);
        words_free(r, from);
        words_free(r, to);
    }
    driver_close(layer, r);
}

/* Completing a user event hung with a `basic` device, which runs commands on the thread that submits them. */
TEST_SETUPS(cases, pocl_1177_a_basic_device_finishes) {
    setenv("POCL_DEVICES", "basic pthread", 1);
    const layer_control *layer = driver_load("PROBE_LIMIT=0");
    const rig r = rig_open(setup, 2);
    const words w = words_alloc(r, COUNT);
    for (unsigned round = 0; round < 20; round++) {
        bump(r, round % 2, w, round);
        hit(r, 0, w, 100, round);
        hit(r, 1, w, 100, ~round);
    }
    assert_words(r, w);
    words_free(r, w);
    driver_close(layer, r);
}

/* Transfers hung after chains of callbacks. */
TEST_SETUPS(cases, intel_869_ten_thousand_asynchronous_rounds_finish) {
    const layer_control *layer = driver_load("PROBE_LIMIT=0");
    const rig r = rig_open(setup, 2);
    const words w = words_alloc(r, 16);
    svmx_kernel *kernel;
    assert_ok(svmx_kernel_create(r.program, "bump", &kernel));
    for (uint32_t round = 0; round < 10000; round++) {
        assert_ok(test_launch(kernel, round % 2, ITEMS, svmx_write(w.shared, w.size), U32(1), U32(round)));
        w.model[0] = 3 * w.model[0] + round;
    }
    svmx_kernel_release(kernel);
    assert_words(r, w);
    words_free(r, w);
    driver_close(layer, r);
}

/* Out of memory showed up only at launch. */
TEST_REPLICAS(cases, hashcat_1640_a_full_second_device_fails_cleanly) {
    const layer_control *layer = driver_load("FREE_MEMORY=1G,64K LAZY=1");
    const rig r = rig_open(setup, 2);
    const words w = words_alloc(r, 1 << 16);
    ramp(r, 0, w, 1640);
    assert_fails(run(r, "bump", 1, svmx_write(w.shared, w.size), U32(w.count), U32(1)),
                 SVMX_ERROR_DEVICE_MEMORY, "device 1");
    assert_words(r, w);
    bump(r, 1, words_part(w, 100, 100), 2);
    bump(r, 0, w, 3);
    assert_words(r, w);
    words_free(r, w);
    driver_close(layer, r);
}

/* An SVM copy from ordinary host memory crashed. */
TEST_STRATEGIES(cases, rocclr_14_copies_reach_unaligned_malloc_memory) {
    const layer_control *layer = driver_load("DELAY=14");
    const rig r = rig_open(setup, 2);
    const words w = words_alloc(r, 1 << 16);
    unsigned char *host = malloc(w.size + 1);
    assert_that(host, "out of memory");
    uint64_t state = 14;
    for (size_t skew = 1; skew < 8; skew++) {
        const size_t size = (w.size >> 2 * (skew - 1)) - 8 - skew;
        for (size_t i = 0; i < size; i++)
            host[skew + i] = (unsigned char)test_random(&state);
        assert_ok(svmx_copy(r.ctx, (char *)w.shared + 8 - skew, host + skew, size));
        memcpy((char *)w.model + 8 - skew, host + skew, size);
        bump(r, skew % 2, w, 1);
        assert_ok(svmx_copy(r.ctx, host + 1, w.shared, w.size));
        cr_assert(memcmp(host + 1, w.model, w.size) == 0);
    }
    free(host);
    words_free(r, w);
    driver_close(layer, r);
}

/* A histogram across GPUs needs atomics across devices. */
TEST_SETUPS(cases, cuda_jl_2619_a_histogram_is_exact_with_plain_atomics) {
    const layer_control *layer = driver_load("DELAY=2619");
    const rig r = rig_open(setup, 3);
    count_on_all(r, 256, 100000);
    count_on_all(r, 1 << 17, 300);
    driver_close(layer, r);
}

/* Kernels that share an input ran one after the other; ViennaCL's users saw the same. Here the later reader
 * must run from start to end while the earlier one is under way. */
TEST_SETUPS(cases, adaptivecpp_500_readers_of_one_input_overlap) {
    const layer_control *layer = driver_load("");
    const rig r = rig_open(setup, 2);
    const words in = words_alloc(r, COUNT), out[] = {words_alloc(r, COUNT), words_alloc(r, COUNT)};
    svmx_event *events[2];
    int done;
    ramp_on_host(r, in, 500);
    layer->hold(queue_of(r, 0));
    for (unsigned device = 0; device < 2; device++)
        assert_ok(run_for(&events[device], r, "derive", device, svmx_read(in.shared, in.size),
                          svmx_overwrite(out[device].shared, in.size), U32(COUNT)));
    assert_ok(svmx_event_wait(events[1]));
    while (layer->counts().held_kernels == 0)
        usleep(100);
    assert_ok(svmx_event_query(events[0], &done));
    cr_assert(!done);
    layer->let_go(queue_of(r, 0));
    for (unsigned device = 0; device < 2; device++) {
        for (size_t i = 0; i < COUNT; i++)
            out[device].model[i] = 2 * in.model[i] + 1;
        assert_words(r, out[device]);
        svmx_event_release(events[device]);
        words_free(r, out[device]);
    }
    words_free(r, in);
    driver_close(layer, r);
}

static bool refused_with_sizes(svmx_status status) {
    if (status == SVMX_OK)
        return false;
    assert_fails(status, SVMX_ERROR_DEVICE_MEMORY, "bytes");
    assert_that(strstr(svmx_error_message(), "budget") && strpbrk(svmx_error_message(), "123456789"),
                "the refusal gives no sizes: %s", svmx_error_message());
    return true;
}

/* Eviction made no progress. */
TEST_REPLICAS(cases, starpu_38_any_budget_finishes_or_refuses_with_the_sizes) {
    enum { BUFFERS = 4, STEPS = 64, BUDGET = 256 << 10 };
    const layer_control *layer = driver_load("");
    const rig r = rig_on(test_open_with(setup, 2, (svmx_options){.device_memory = BUDGET}), "words.cl");
    unsigned finished = 0, refused = 0;
    /* What counts is the ratio of need to budget, and one context spares a build for each. */
    for (size_t step = 1; step <= STEPS; step += 1 + step / 8) {
        words w[BUFFERS];
        for (int i = 0; i < BUFFERS; i++)
            w[i] = words_alloc(r, (BUDGET + BUDGET / 8) / WORDS(1) * step / STEPS);
        for (unsigned turn = 0; turn < 2 * BUFFERS; turn++) {
            const words a = w[turn % BUFFERS], b = w[(turn + 1) % BUFFERS];
            const unsigned device = turn / 3 % 2;
            if (refused_with_sizes(run(r, "derive", device, svmx_read(a.shared, a.size),
                                       svmx_overwrite(b.shared, b.size), U32(b.count)))) {
                assert_that(2 * a.size > BUDGET / 2, "%zu bytes were refused", 2 * a.size);
                refused++;
                continue;
            }
            for (size_t i = 0; i < b.count; i++)
                b.model[i] = 2 * a.model[i] + 1;
            finished++;
            for (unsigned updater = 0; updater < 2; updater++)
                if (!refused_with_sizes(run(r, "hit", updater,
                                            svmx_update(b.shared, b.size, SVMX_ADD, SVMX_U32), U32(1), U32(7),
                                            U32(0))))
                    b.model[0] += 7;
        }
        for (int i = 0; i < BUFFERS; i++) {
            assert_words(r, w[i]);
            words_free(r, w[i]);
        }
    }
    cr_assert(finished > 0 && refused > 0);
    cr_assert(layer->peak_memory(0) <= BUDGET && layer->peak_memory(1) <= BUDGET);
    driver_close(layer, r);
}

/* One buffer could not use the card's memory. */
Test(cases, intel_627_a_buffer_passes_the_largest_allocation) {
    enum { STRIP = 1 << 14, STRIPS = 40 };
    const layer_control *layer = driver_load("VENDOR=intel MEMORY=2M,4M MAX_ALLOC=128K,256K DELAY=627");
    const rig r = rig_open(TEST_AUTO, 2);
    const words w = words_alloc(r, STRIP * STRIPS);
    ramp_on_host(r, w, 627);
    for (unsigned strip = 0; strip < 2 * STRIPS - 1; strip++)
        bump(r, strip % 2, words_part(w, strip * STRIP / 2, STRIP), strip);
    assert_words(r, w);
    words_free(r, w);
    driver_close(layer, r);
}
