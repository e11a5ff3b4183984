/* Sharded updates along the edges of a graph, of which one vertex has a large part. */
#include "common.h"

#include <stdlib.h>

static const char source[] = "/* A vertex is its first edge and its degree. */\n"
                             "kernel void push(SVMX_SHARDED(table), global const uint2 *vertices, uint "
                             "length, global uint *unused) {\n"
                             "    const uint2 vertex = vertices[get_global_id(0)];\n"
                             "    for (uint edge = vertex.x; edge < vertex.x + vertex.y; edge++)\n"
                             "        SVMX_SEND(u32, table, edge * 2654435761u % length, edge + 1);\n"
                             "}\n";

enum { LENGTH = 4099, UPDATE = 24 /* bytes of a device for each */ };
enum { SINGLE, SPLIT, STREAM, WAYS };

typedef struct graph {
    svmx_context *ctx;
    svmx_kernel *kernel;
    uint32_t *vertices, *table;
    size_t count, edges;
    svmx_arg other; /* that the kernel does not use */
    uint32_t expected[LENGTH];
} graph;

/* Vertex 70 has `hub` edges, and each of the others `degree`. */
static void set_degrees(graph *of, size_t hub, size_t degree) {
    assert_ok(svmx_map(of->ctx, of->vertices, 8 * of->count, SVMX_OVERWRITE));
    of->edges = 0;
    for (size_t i = 0; i < of->count; i++) {
        of->vertices[2 * i] = (uint32_t)of->edges;
        of->vertices[2 * i + 1] = (uint32_t)(i == 70 ? hub : degree);
        of->edges += of->vertices[2 * i + 1];
    }
    assert_ok(svmx_unmap(of->ctx, of->vertices));
}

static graph graph_open(svmx_context *ctx, size_t count, size_t hub, size_t degree) {
    graph made = {ctx,
                  test_kernel(ctx, source, "push"),
                  test_alloc(ctx, 8 * count),
                  test_alloc(ctx, 4 * LENGTH),
                  count,
                  .other = svmx_null()};
    set_degrees(&made, hub, degree);
    return made;
}

static void graph_close(graph *of) {
    svmx_kernel_release(of->kernel);
    svmx_context_release(of->ctx);
}

static svmx_arg total(const graph *of, size_t updates) {
    return svmx_sharded_total(of->table, 4 * LENGTH, SVMX_ADD, SVMX_U32, updates);
}

static svmx_arg per_item(const graph *of, size_t updates) {
    return svmx_sharded(of->table, 4 * LENGTH, SVMX_ADD, SVMX_U32, updates);
}

static svmx_status push(const graph *of, int way, svmx_arg table) {
    const uint32_t length = LENGTH;
    const svmx_arg args[] = {table, svmx_sliced(svmx_read(of->vertices, 8 * of->count), 8),
                             svmx_value(&length, 4), of->other};
    if (way == STREAM)
        return svmx_stream(of->kernel, GRID(of->count), args, COUNT(args), NULL);
    return svmx_launch(of->kernel, way == SPLIT ? SVMX_ALL_DEVICES : 0, GRID(of->count), args, COUNT(args),
                       NULL);
}

#define assert_unchanged(of) assert_holds((of)->ctx, (of)->table, (of)->expected, 4 * LENGTH)

static void push_and_check(graph *of, int way, svmx_arg table) {
    assert_ok(push(of, way, table));
    for (uint32_t edge = 0; edge < of->edges; edge++)
        of->expected[edge * 2654435761U % LENGTH] += edge + 1;
    assert_unchanged(of);
}

static void assert_peaks(const graph *of, size_t most) {
    for (unsigned d = 0; d < svmx_device_count(of->ctx); d++)
        cr_assert_leq(device_info(of->ctx, d).peak, most);
}

/* The hub's group fills its own section of the outbox, and every slot is needed. */
TEST_STRATEGIES(sharded_bounds, memory_follows_the_total) {
    graph g = graph_open(test_open(setup, 3), test_scale(65536, 256), test_scale(27000, 7001), 7);
    for (int way = 0; way < WAYS; way++)
        push_and_check(&g, way, total(&g, g.edges));
    /* Each device's own outbox, and the bins of the two others. */
    assert_peaks(&g, 2 * UPDATE * g.edges + 8 * g.count);
    graph_close(&g);
}

Test(sharded_bounds, one_update_too_many_changes_nothing) {
    graph g = graph_open(test_open(TEST_COPY, 2), 256, 8000, 1);
    assert_fails(push(&g, SINGLE, total(&g, 8254)), SVMX_ERROR_OVERFLOW,
                 "sent 8255 updates, but `total` is 8254");
    assert_fails(push(&g, SINGLE, total(&g, 0)), SVMX_ERROR_OVERFLOW, "argument 0");
    assert_fails(push(&g, SINGLE, per_item(&g, 7999)), SVMX_ERROR_OVERFLOW, "a work-item sent 8000");
    assert_fails(push(&g, SINGLE, svmx_sharded_total(g.table, 4 * (LENGTH - 1), SVMX_ADD, SVMX_U32, 8255)),
                 SVMX_ERROR_INVALID, "outside the table's");
    assert_fails(push(&g, SINGLE, svmx_sharded_total(g.table, 4 * LENGTH, SVMX_ADD, SVMX_I32, 8255)),
                 SVMX_ERROR_INVALID, "another type");
    assert_unchanged(&g);
    push_and_check(&g, SINGLE, total(&g, 8255));
    set_degrees(&g, 0, 0);
    for (int way = 0; way < WAYS; way++)
        push_and_check(&g, way, total(&g, 0));
    graph_close(&g);
}

Test(sharded_bounds, one_busy_work_item_does_not_size_the_outbox) {
    const size_t budget = test_scale(512 * MIB, 8 * MIB);
    const size_t hub = test_scale(27000, 7001);
    graph g = graph_open(open_with_budget(TEST_COPY, 2, budget), test_scale(65536, 256), hub, 7);
    for (int way = 0; way < WAYS; way++)
        push_and_check(&g, way, per_item(&g, hub));
    assert_peaks(&g, budget / 4);
    push_and_check(&g, SINGLE, per_item(&g, SIZE_MAX));
    graph_close(&g);
}

Test(sharded_bounds, updates_that_really_do_not_fit_name_the_remedies) {
    graph g = graph_open(open_with_budget(TEST_COPY, 2, 256 * KIB), 512, 20, 20);
    assert_fails(push(&g, SINGLE, per_item(&g, 20)), SVMX_ERROR_OVERFLOW, "svmx_sharded_total()");
    assert_fails(push(&g, SINGLE, total(&g, g.edges)), SVMX_ERROR_DEVICE_MEMORY, "svmx_stream()");
    assert_unchanged(&g);
    for (int way = SPLIT; way < WAYS; way++) {
        push_and_check(&g, way, per_item(&g, 20));
        push_and_check(&g, way, total(&g, g.edges));
    }
    /* Each share is several turns. */
    set_degrees(&g, 60, 60);
    push_and_check(&g, SPLIT, per_item(&g, 60));
    set_degrees(&g, 16, 16);
    push_and_check(&g, SPLIT, total(&g, g.edges));
    /* An outbox for all that `per_item` allows may take three quarters of the budget. */
    set_degrees(&g, 15, 15);
    push_and_check(&g, SINGLE, per_item(&g, 15));
    assert_peaks(&g, 256 * KIB);
    /* One strip has nearly all of the total. */
    set_degrees(&g, 9000, 1);
    assert_fails(push(&g, STREAM, total(&g, g.edges)), SVMX_ERROR_OVERFLOW, "smaller `chunk`");
    graph_close(&g);
}

Test(sharded_bounds, the_outbox_leaves_room_for_other_arguments) {
    graph g = graph_open(open_with_budget(TEST_COPY, 2, 256 * KIB), 512, 15, 2);
    g.other = svmx_read(test_alloc(g.ctx, 150 * KIB), 150 * KIB);
    push_and_check(&g, SINGLE, per_item(&g, 15));
    graph_close(&g);
}

/* Most of the budget would go to a whole share's vertices, and one turn has all of the updates. */
Test(sharded_bounds, a_total_that_fits_is_kept_through_turns) {
    graph g = graph_open(open_with_budget(TEST_COPY, 2, 64 * KIB), 12288, 1300, 0);
    push_and_check(&g, SPLIT, total(&g, g.edges));
    assert_peaks(&g, 64 * KIB);
    graph_close(&g);
}

Test(sharded_bounds, checking_mode_gives_the_same) {
    graph g = graph_open(test_open_with(TEST_COPY, 2, (svmx_options){.check = SVMX_ON}), 256, 8000, 1);
    for (int way = 0; way < WAYS; way++)
        push_and_check(&g, way, total(&g, g.edges));
    graph_close(&g);
}
