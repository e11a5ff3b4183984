/* Buffers that hold pointers into themselves and into each other. */
#include "common.h"

#define TEST_SVM(suite, name)                    \
    TEST_BODY(suite, name);                      \
    TEST_IN(suite, name, fine, FINE, SHARED)     \
    TEST_IN(suite, name, coarse, COARSE, SHARED) \
    TEST_BODY(suite, name)

enum { N = 24, PARTIES = 3, HOST = 2 };

typedef struct node {
    struct node *next;
    uint64_t value;
} node;

static const char source[] =
    "typedef struct node { global struct node *next; ulong value; } node;\n"
    "kernel void build(global node *a, global node *b, ulong seed) {\n"
    "    const size_t i = get_global_id(0);\n"
    "    a[i].next = b + i;\n"
    "    b[i].next = i + 1 < get_global_size(0) ? a + i + 1 : 0;\n"
    "    a[i].value = seed + i;\n"
    "    b[i].value = seed * i;\n"
    "}\n"
    "kernel void walk(global const node *at, global ulong *hash) {\n"
    "    for (*hash = 0; at; at = at->next) *hash = *hash * 31 + at->value;\n"
    "}\n"
    "kernel void bump(global node *first) { first[get_global_id(0)].next->value += 1; }\n";

typedef struct world {
    svmx_context *ctx;
    svmx_kernel *build, *walk, *bump;
    node *a, *b; /* the list goes to and fro between them */
    uint64_t *hash;
} world;

static world open_world(test_setup setup) {
    world w = {test_open(setup, 2)};
    svmx_program *program;
    svmx_status status;
    assert_ok(svmx_program_build(w.ctx, source, NULL, &program));
    assert_ok(svmx_kernel_create(program, "build", &w.build));
    assert_ok(svmx_kernel_create(program, "walk", &w.walk));
    assert_ok(svmx_kernel_create(program, "bump", &w.bump));
    svmx_program_release(program);
    w.a = svmx_alloc(w.ctx, N * sizeof(node), SVMX_ALLOC_POINTERS, &status);
    assert_ok(status);
    w.b = svmx_alloc(w.ctx, N * sizeof(node), SVMX_ALLOC_POINTERS, &status);
    assert_ok(status);
    w.hash = test_alloc(w.ctx, sizeof *w.hash);
    return w;
}

static void close_world(const world *w) {
    assert_ok(svmx_sync(w->ctx));
    svmx_kernel_release(w->build);
    svmx_kernel_release(w->walk);
    svmx_kernel_release(w->bump);
    svmx_context_release(w->ctx);
}

static void map_both(const world *w, svmx_access access) {
    assert_ok(svmx_map(w->ctx, w->a, N * sizeof(node), access));
    assert_ok(svmx_map(w->ctx, w->b, N * sizeof(node), access));
}

static void unmap_both(const world *w) {
    assert_ok(svmx_unmap(w->ctx, w->a));
    assert_ok(svmx_unmap(w->ctx, w->b));
}

static void build(const world *w, unsigned party, uint64_t seed) {
    if (party != HOST) {
        assert_ok(test_launch(w->build, party, N, svmx_overwrite(w->a, N * sizeof(node)),
                              svmx_overwrite(w->b, N * sizeof(node)), svmx_value(&seed, sizeof seed)));
        return;
    }
    map_both(w, SVMX_OVERWRITE);
    for (size_t i = 0; i < N; i++) {
        w->a[i] = (node){w->b + i, seed + i};
        w->b[i] = (node){i + 1 < N ? w->a + i + 1 : NULL, seed * i};
    }
    unmap_both(w);
}

/* A device is given one node, and finds the rest. */
static uint64_t walk(const world *w, unsigned party, size_t from) {
    uint64_t hash = 0;
    if (party != HOST) {
        assert_ok(test_launch(w->walk, party, 1, svmx_read(w->a + from, sizeof(node)),
                              svmx_overwrite(w->hash, sizeof hash)));
        assert_ok(svmx_copy(w->ctx, &hash, w->hash, sizeof hash));
        return hash;
    }
    map_both(w, SVMX_READ);
    for (const node *at = w->a + from; at; at = at->next)
        hash = hash * 31 + at->value;
    unmap_both(w);
    return hash;
}

static uint64_t expected_hash(uint64_t seed, size_t from, uint64_t bumps) {
    uint64_t hash = 0;
    for (size_t i = from; i < N; i++)
        hash = (hash * 31 + seed + i) * 31 + seed * i + bumps;
    return hash;
}

TEST_SVM(pointers, any_party_walks_what_any_other_built) {
    const world w = open_world(setup);
    for (unsigned pair = 0; pair < PARTIES * PARTIES; pair++) {
        build(&w, pair / PARTIES, 7 + pair);
        cr_assert_eq(walk(&w, pair % PARTIES, pair), expected_hash(7 + pair, pair, 0), "pair %u", pair);
    }
    close_world(&w);
}

TEST_SVM(pointers, a_buffer_that_no_launch_names_is_coherent) {
    const world w = open_world(setup);
    const svmx_arg first = svmx_write(w.a, N * sizeof(node));
    build(&w, HOST, 3);
    for (unsigned party = 0; party < PARTIES; party++) {
        assert_ok(test_launch(w.bump, party % 2, N, first));
        assert_ok(test_launch(w.bump, SVMX_ALL_DEVICES, N, svmx_sliced(first, sizeof(node))));
        cr_assert_eq(walk(&w, PARTIES - 1 - party, 0), expected_hash(3, 0, 2 * (party + 1)));
    }
    assert_ok(test_launch(w.bump, 1, N, first));
    assert_holds(w.ctx, &w.b[N - 1].value, &(uint64_t){3 * (N - 1) + 2 * PARTIES + 1}, 8);
    close_world(&w);
}

TEST_SVM(pointers, clashes_and_replicas_are_refused) {
    const world w = open_world(setup);
    const svmx_arg first = svmx_write(w.a, N * sizeof(node));
    build(&w, 0, 5);
    assert_ok(svmx_map(w.ctx, w.b, sizeof(node), SVMX_READ));
    cr_assert_eq(walk(&w, 1, 0), expected_hash(5, 0, 0));
    assert_fails(test_launch(w.bump, 0, N, first), SVMX_ERROR_BUSY, "map");
    assert_fails(test_launch(w.bump, SVMX_ALL_DEVICES, N, svmx_sliced(first, sizeof(node))), SVMX_ERROR_BUSY,
                 "map");
    assert_ok(svmx_unmap(w.ctx, w.b));
    assert_ok(svmx_map(w.ctx, w.b, sizeof(node), SVMX_WRITE));
    assert_fails(test_launch(w.walk, 0, 1, svmx_read(w.a, sizeof(node)), svmx_write(w.hash, 8)),
                 SVMX_ERROR_BUSY, "map");
    assert_ok(svmx_unmap(w.ctx, w.b));

    assert_fails(test_launch(w.bump, 0, N, svmx_update_wide(w.a, N * sizeof(node), SVMX_STORE, sizeof(node))),
                 SVMX_ERROR_UNSUPPORTED, "replicas");
    assert_fails(test_launch(w.walk, 0, 1, svmx_append(w.a, N * sizeof(node), sizeof(node), (void *)w.hash)),
                 SVMX_ERROR_UNSUPPORTED, "SVMX_ALLOC_POINTERS");
    svmx_status status;
    cr_assert_null(svmx_alloc(w.ctx, 64, SVMX_ALLOC_POINTERS | SVMX_ALLOC_REPLICAS, &status));
    assert_fails(status, SVMX_ERROR_INVALID, "SVMX_ALLOC_REPLICAS");
    cr_assert_eq(walk(&w, HOST, 0), expected_hash(5, 0, 0));
    close_world(&w);
}

static void expect_refusal(test_setup setup, const char *setting) {
    svmx_context *ctx = test_open(setup, 2);
    svmx_status status;
    cr_assert_null(svmx_alloc(ctx, 64, SVMX_ALLOC_POINTERS, &status));
    assert_fails(status, SVMX_ERROR_UNSUPPORTED, setting);
    svmx_context_release(ctx);
}

/* Under coarse, a copy maps its source, and one pointer has only one SVM map. */
TEST_SVM(pointers, a_copy_leaves_an_open_map_as_it_was) {
    enum { SIZE = 400, MAPPED = 40 };
    svmx_context *ctx = test_open(setup, 2);
    char *bytes = svmx_alloc(ctx, SIZE, SVMX_ALLOC_POINTERS, NULL);
    char expected[SIZE], seen[SIZE];
    cr_assert_not_null(bytes);
    for (size_t mapped = 0; mapped <= MAPPED; mapped += MAPPED) {
        for (size_t copied = MAPPED / 2; copied <= SIZE; copied *= 20) {
            memset(expected, 1, SIZE);
            test_put(ctx, bytes, expected, SIZE);
            assert_ok(svmx_map(ctx, bytes, mapped, SVMX_READ));
            assert_ok(svmx_copy(ctx, seen, bytes, copied));
            cr_assert_arr_eq(seen, expected, copied);
            cr_assert_eq(memcmp(bytes, expected, mapped), 0);

            memset(expected + mapped, 2, SIZE - mapped);
            for (int again = 0; again < 2; again++) /* a map that the first left would refuse the second */
                assert_ok(svmx_copy(ctx, bytes + mapped, expected + mapped, SIZE - mapped));
            if (mapped)
                assert_fails(svmx_copy(ctx, bytes, seen, 1), SVMX_ERROR_BUSY, "map of 40 bytes");
            assert_ok(svmx_unmap(ctx, bytes));
            assert_fails(svmx_unmap(ctx, bytes), SVMX_ERROR_INVALID, "no open map");
            assert_holds(ctx, bytes, expected, SIZE);
        }
    }
    svmx_context_release(ctx);
}

Test(pointers, copy_names_the_setting_that_allows_them) {
    expect_refusal(TEST_COPY, "SVMX_STRATEGY=coarse");
}

Test(pointers, separate_contexts_name_the_setting_that_allows_them) {
    expect_refusal((test_setup){SVMX_STRATEGY_COARSE, SVMX_CONTEXTS_SEPARATE}, "SVMX_CONTEXTS=shared");
}
