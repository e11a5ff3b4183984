/* The trace file, as a JSON parser sees it. */
#include "common.h"

#include <float.h>
#include <jansson.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

enum { WORDS = 1024, BYTES = 4 * WORDS };

static char path[] = "/tmp/svmx-trace-XXXXXX";
static json_t *root;

static void start(void) {
    const int file = mkstemp(path);
    cr_assert(file >= 0 && write(file, "what an earlier run left", 24) == 24);
    close(file);
}

static void finish(void) {
    json_decref(root);
    unlink(path);
}

TestSuite(timeline, .init = start, .fini = finish);

static svmx_context *open_traced(unsigned devices) {
    return test_open_with(TEST_COPY, devices, (svmx_options){.trace = path});
}

static const char *text(const json_t *object, const char *key) {
    const char *value = json_string_value(json_object_get(object, key));
    return value ? value : "";
}

static double number(const json_t *object, const char *key) {
    return json_number_value(json_object_get(object, key));
}

static json_t *args(const json_t *event) {
    return json_object_get(event, "args");
}

/* Parses the file, and checks that every slice is on a named track, after the slice before it. */
static json_t *load(void) {
    json_error_t error;
    json_decref(root);
    root = json_load_file(path, JSON_REJECT_DUPLICATES, &error);
    assert_that(root, "line %d: %s", error.line, error.text);
    json_t *events = json_object_get(root, "traceEvents");
    json_t *ends = json_object();
    for (size_t i = 0; i < json_array_size(events); i++) {
        const json_t *event = json_array_get(events, i);
        char track[64];
        snprintf(track, sizeof track, "%.0f.%.0f", number(event, "pid"), number(event, "tid"));
        if (strcmp(text(event, "name"), "thread_name") == 0)
            json_object_set_new(ends, track, json_real(0));
        if (strcmp(text(event, "ph"), "X") != 0)
            continue;
        assert_that(json_object_get(ends, track), "event %zu is on a track with no name", i);
        /* After weeks of uptime, a double no longer holds every nanosecond. */
        assert_that(number(event, "ts") * (1 + 4 * DBL_EPSILON) >= number(ends, track),
                    "event %zu overlaps another", i);
        json_object_set_new(ends, track, json_real(number(event, "ts") + number(event, "dur")));
    }
    json_decref(ends);
    return events;
}

/* The events with a name, and if `key` is given, with that text among their args. */
static size_t count(const json_t *events, const char *name, const char *key, const char *value,
                    size_t *bytes) {
    size_t found = 0;
    size_t sum = 0;
    for (size_t i = 0; i < json_array_size(events); i++) {
        const json_t *event = json_array_get(events, i);
        if (strcmp(text(event, "name"), name) == 0 && (!key || strcmp(text(args(event), key), value) == 0)) {
            found++;
            sum += (size_t)number(args(event), "bytes");
        }
    }
    if (bytes)
        *bytes = sum;
    return found;
}

static size_t bytes_of(const json_t *events, const char *name, const char *key, const char *value) {
    size_t bytes;
    (void)count(events, name, key, value, &bytes);
    return bytes;
}

Test(timeline, shows_kernels_transfers_merges_and_evictions) {
    svmx_context *ctx = open_traced(2);
    svmx_kernel *add = kernel_named(ctx, "add");
    uint32_t *words = counting_words(ctx, WORDS);
    assert_ok(svmx_set_name(ctx, words, "table"));
    for (unsigned d = 0; d < 2; d++)
        assert_ok(
            test_launch(add, d, WORDS, svmx_update(words, BYTES, SVMX_ADD, SVMX_U32), VALUE(uint32_t, 1)));
    assert_ok(svmx_sync(ctx));
    assert_ok(test_launch(add, 0, WORDS, svmx_write(words, BYTES), VALUE(uint32_t, 1)));
    assert_ok(svmx_evict(ctx, words, BYTES, 0));
    assert_counting(ctx, words, WORDS, 3);
    assert_ok(svmx_sync(ctx));
    const svmx_counters counters = test_counters(ctx);
    close_all(ctx);

    const json_t *events = load();
    cr_assert_eq(count(events, "process_name", NULL, NULL, NULL), 3);
    cr_assert_eq(count(events, "thread_name", "name", "compute", NULL), 2);
    cr_assert_eq(count(events, "add", NULL, NULL, NULL), 3);
    cr_assert_eq(bytes_of(events, "to device", "buffer", "table"), counters.bytes_to_device);
    cr_assert_eq(bytes_of(events, "to host", "buffer", "table"), counters.bytes_to_host);
    cr_assert_eq(bytes_of(events, "between devices", NULL, NULL), counters.bytes_between_devices);
    cr_assert_geq(bytes_of(events, "to device", "reason", "a launch updates it"), BYTES);
    cr_assert_eq(bytes_of(events, "to host", "reason", "eviction"), BYTES);
    cr_assert_eq(bytes_of(events, "merge", "reason", "sync"), BYTES);
    cr_assert_gt(counters.evictions, 0);
    cr_assert_eq(count(events, "eviction", "buffer", "table", NULL), counters.evictions);
}

Test(timeline, names_stay_text) {
    static char endless[100000];
    memset(endless, 1, sizeof endless - 1);
    const char *const names[][2] = {
        {"\"},{\\ %s\n\t\x7f", "\"},{\\ %s\n\t\x7f"},
        {"caf\xc3\xa9 \xf0\x9f\x98\x80", "caf\xc3\xa9 \xf0\x9f\x98\x80"},
        {"\xff-\xc0\x80-\xe2\x82", "\ufffd-\ufffd\ufffd-\ufffd\ufffd"},
        {"\xed\xa0\x80-\xf4\x90\x80\x80", "\ufffd\ufffd\ufffd-\ufffd\ufffd\ufffd\ufffd"},
        {endless, NULL},
    };
    svmx_context *ctx = open_traced(1);
    for (size_t i = 0; i < sizeof names / sizeof *names; i++) {
        uint32_t *words = counting_words(ctx, WORDS);
        assert_ok(svmx_set_name(ctx, words, names[i][0]));
        assert_ok(svmx_prefetch(ctx, words, BYTES, 0));
    }
    close_all(ctx);
    const json_t *events = load();
    for (size_t i = 0; names[i][1]; i++)
        cr_assert_eq(bytes_of(events, "to device", "buffer", names[i][1]), BYTES, "name %zu", i);
    cr_assert_eq(bytes_of(events, "to device", NULL, NULL), sizeof names / sizeof *names * BYTES);
}

enum { UPLOADS = 400 };

/* Enough events for several writes to the file. */
static void *upload_often(void *ctx) {
    uint32_t *words = counting_words(ctx, UPLOADS);
    for (size_t i = 0; i < UPLOADS; i++)
        assert_ok(svmx_prefetch(ctx, words + i, 4, 0));
    return NULL;
}

Test(timeline, contexts_share_a_file) {
    svmx_context *contexts[] = {open_traced(1), open_traced(1)};
    pthread_t thread;
    cr_assert_eq(pthread_create(&thread, NULL, upload_often, contexts[0]), 0);
    upload_often(contexts[1]);
    pthread_join(thread, NULL);
    close_all(contexts[0]);
    cr_assert_geq(count(load(), "to device", NULL, NULL, NULL), UPLOADS);
    close_all(contexts[1]);

    svmx_context *later = open_traced(1);
    upload_often(later);
    close_all(later);
    const json_t *events = load();
    cr_assert_eq(count(events, "to device", NULL, NULL, NULL), 3 * UPLOADS);
    cr_assert_eq(count(events, "process_name", "name", "context 3, host", NULL), 1);
}

Test(timeline, a_file_that_cannot_be_opened) {
    char inside[64];
    snprintf(inside, sizeof inside, "%s/trace.json", path);
    const svmx_options options = {.devices = test_devices(1), .trace = inside};
    svmx_context *ctx;
    assert_fails(svmx_context_create(&options, &ctx), SVMX_ERROR_FILE, inside);
    cr_assert_null(ctx);
}

Test(timeline, a_file_that_cannot_grow) {
    svmx_context *ctx = open_traced(1);
    struct rlimit limit;
    cr_assert_eq(getrlimit(RLIMIT_FSIZE, &limit), 0);
    signal(SIGXFSZ, SIG_IGN);
    cr_assert_eq(setrlimit(RLIMIT_FSIZE, &(struct rlimit){4096, limit.rlim_max}), 0);
    upload_often(ctx);
    const svmx_status status = svmx_sync(ctx);
    cr_assert_eq(setrlimit(RLIMIT_FSIZE, &limit), 0);
    assert_fails(status, SVMX_ERROR_FILE, "timeline");
    assert_ok(svmx_sync(ctx));
    close_all(ctx);
    cr_assert(json_is_array(load()));
}
