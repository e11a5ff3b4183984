#include "common.h"

#include <stdio.h>

static size_t extent(const svmx_grid *grid, unsigned dimension) {
    return dimension < grid->dims ? grid->global[dimension] : 1;
}

static size_t items_of(const svmx_grid *grid) {
    return extent(grid, 0) * extent(grid, 1) * extent(grid, 2);
}

static size_t word_of(const svmx_grid *grid, size_t item, const pattern *p, size_t tap) {
    size_t word = p->base + tap * p->tap;
    for (unsigned d = 0; d < grid->dims; item /= grid->global[d++])
        word += (grid->offset[d] + item % grid->global[d]) * p->step[d];
    return word;
}

size_t by_taps(void *user, const svmx_grid *part, svmx_box *boxes, size_t room) {
    const pattern *p = user;
    const size_t pitches[] = {4 * (size_t)p->step[0], 4 * (size_t)p->step[1], 4 * (size_t)p->step[2]};
    /* Counts that are 1 are left at 0, as a user would. */
    const size_t counts[] = {part->global[0], part->dims > 1 ? part->global[1] : 0,
                             part->dims > 2 ? part->global[2] : 0};
    for (size_t t = 0; t < p->taps && t < room; t++) {
        const size_t offset = 4 * word_of(part, 0, p, t);
        if (p->step[0] == 1)
            boxes[t] = (svmx_box){offset, 4 * counts[0], counts[1], pitches[1], counts[2], pitches[2]};
        else
            boxes[t] = (svmx_box){offset, 4, counts[0], pitches[0], counts[1], pitches[1]};
    }
    return p->taps;
}

size_t by_words(void *user, const svmx_grid *part, svmx_box *boxes, size_t room) {
    const pattern *p = user;
    const size_t count = items_of(part) * p->taps;
    for (size_t i = 0; i < count && i < room; i++)
        boxes[i] = (svmx_box){4 * word_of(part, (count - 1 - i) / p->taps, p, i % p->taps), 4};
    return count;
}

svmx_program *build_file(svmx_context *ctx, const char *name, const char *options) {
    static char source[1 << 14];
    char path[4096];
    svmx_program *program;
    snprintf(path, sizeof path, "%s/%s", KERNEL_DIR, name);
    FILE *file = fopen(path, "r");
    assert_that(file, "%s cannot be read", path);
    source[fread(source, 1, sizeof source - 1, file)] = '\0';
    fclose(file);
    assert_ok(svmx_program_build(ctx, source, options, &program));
    return program;
}

rig *rig_open(test_setup setup, unsigned devices, svmx_options options) {
    svmx_context *ctx = test_open_with(setup, devices, options);
    rig *r = calloc(1, sizeof *r);
    assert_that(r, "no memory");
    *r = (rig){ctx, devices, build_file(ctx, "kernels.cl", NULL)};
    r->blend = rig_kernel(r, "blend");
    r->scatter = rig_kernel(r, "scatter");
    return r;
}

svmx_kernel *rig_kernel(rig *r, const char *name) {
    assert_that(r->kernel_count < COUNT(r->kernels), "too many kernels");
    assert_ok(svmx_kernel_create(r->program, name, &r->kernels[r->kernel_count]));
    return r->kernels[r->kernel_count++];
}

void rig_close(rig *r) {
    assert_ok(svmx_sync(r->ctx));
    while (r->kernel_count > 0)
        svmx_kernel_release(r->kernels[--r->kernel_count]);
    while (r->table_count > 0)
        free(r->models[--r->table_count]);
    svmx_program_release(r->program);
    svmx_context_release(r->ctx);
    free(r);
}

table table_in(rig *r, void *buffer, size_t count) {
    const table t = {buffer, malloc(4 * count), count, 4 * count};
    assert_that(buffer && t.expected && r->table_count < COUNT(r->models), "no room for a table");
    r->models[r->table_count++] = t.expected;
    uint64_t state = r->table_count << 32;
    for (size_t i = 0; i < count; i++)
        t.expected[i] = (uint32_t)test_random(&state);
    test_put(r->ctx, t.words, t.expected, t.size);
    return t;
}

table table_new(rig *r, size_t count) {
    return table_in(r, test_alloc(r->ctx, 4 * count), count);
}

svmx_arg range_for(deed what, uint32_t *words, size_t count) {
    if (what == UPDATES)
        return svmx_update(words, 4 * count, SVMX_ADD, SVMX_U32);
    if (what == OVERWRITES)
        return svmx_overwrite(words, 4 * count);
    return what == WRITES ? svmx_write(words, 4 * count) : svmx_read(words, 4 * count);
}

svmx_arg region_of(deed what, table t, svmx_mapper mapper, const pattern *p) {
    const union {
        const pattern *given;
        void *user;
    } cast = {p};
    return svmx_region(range_for(what, t.words, t.count), mapper, cast.user);
}

static uint32_t *expected_word(table t, size_t word) {
    assert_that(word < t.count, "the pattern leaves its table");
    return t.expected + word;
}

void model_blend(const svmx_grid *grid, table to, const pattern *written, table from, const pattern *read,
                 bool keep) {
    for (size_t item = 0; item < items_of(grid); item++) {
        uint32_t sum = 1;
        for (uint32_t t = 0; t < read->taps; t++)
            sum = sum * 31 + *expected_word(from, word_of(grid, item, read, t));
        for (uint32_t t = 0; t < written->taps; t++) {
            uint32_t *word = expected_word(to, word_of(grid, item, written, t));
            *word = (keep ? *word * 3 : 0) + sum + t;
        }
    }
}

void model_scatter(const svmx_grid *grid, table t, const pattern *p, uint32_t amount) {
    for (size_t item = 0; item < items_of(grid); item++)
        for (uint32_t tap = 0; tap < p->taps; tap++)
            *expected_word(t, word_of(grid, item, p, tap)) += amount * (tap + 1);
}

svmx_schedule equal_shares(void) {
    static const double weights[] = {1, 1, 1, 1};
    return (svmx_schedule){sizeof(svmx_schedule), weights};
}

svmx_counters counters_of(rig *r, table t, table after) {
    svmx_counters counters;
    assert_ok(svmx_wait(r->ctx, after.words, after.size));
    assert_ok(svmx_buffer_get_counters(r->ctx, t.words, &counters, sizeof counters));
    return counters;
}

uint64_t arrived(svmx_counters counters) {
    return counters.bytes_to_device + counters.bytes_between_devices;
}

size_t peak_of(rig *r, unsigned device) {
    svmx_device_info info;
    assert_ok(svmx_device_get_info(r->ctx, device, &info, sizeof info));
    return info.peak;
}
