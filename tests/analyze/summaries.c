/* What the analyzer concludes from each way of writing an access. */
#include "common.h"

#include <stdio.h>
#include <stdlib.h>

/* A kernel's body, and what it does with `p`. */
typedef struct row {
    const char *body;
    uint32_t summary, op, type, result;
} row;

static const char helpers[] =
    "#define I get_global_id(0)\n"
    "#define U ((volatile global uint *)p)\n"
    "#define S ((volatile global int *)p)\n"
    "#define F ((volatile global float *)p)\n"
    "typedef struct { global uchar *at; int step; } cursor;\n"
    "typedef struct { uint key; float value[3]; } pair;\n"
    "__attribute__((noinline)) void put(cursor c) { c.at[c.step] = 1; }\n"
    "void elsewhere(void);\n"
    "uint deep(uint n) { return n ? deep(n - 1) + deep(n / 2) : 1; }\n"
    "bool lower(volatile global float *at, float v) {\n"
    "    for (uint old = as_uint(*at), seen; v < as_float(old); old = seen)\n"
    "        if ((seen = atomic_cmpxchg((volatile global uint *)at, old, as_uint(v))) == old) return true;\n"
    "    return false;\n"
    "}\n";

static const svmx__facts *check_rows(const row *rows, size_t count, const char *more, const char *options) {
    char *source;
    size_t size;
    FILE *out = open_memstream(&source, &size);
    assert_that(out, "no memory");
    fprintf(out, "%s%s", helpers, more);
    for (size_t i = 0; i < count; i++)
        fprintf(out,
                "kernel void k%zu(global uchar *p, global uint *q, local uint *l, uint n, float v) { %s }\n",
                i, rows[i].body);
    fclose(out);
    const svmx__facts *facts = facts_of(source, options);
    free(source);
    for (size_t i = 0; i < count; i++) {
        char name[32];
        snprintf(name, sizeof name, "k%zu", i);
        const svmx__parameter_facts *p = parameter_in(facts, name, "p");
        const bool is_update = p->summary == SVMX__DOES_UPDATE;
        cr_expect(p->summary == rows[i].summary && p->op == rows[i].op && p->type == rows[i].type &&
                      (!is_update || p->result == rows[i].result),
                  "%s\nhas summary %u, op %u, type %u, result %u. %s", rows[i].body, p->summary, p->op,
                  p->type, p->result, p->why);
    }
    return facts;
}

#define CHECK_ROWS(rows, more, options) check_rows(rows, SVMX__COUNT(rows), more, options)

Test(summaries, of_loads_and_stores) {
    static const row rows[] = {
        {"", SVMX__DOES_NOTHING},
        {"if (0) p[0] = 1; prefetch(p, 4);", SVMX__DOES_NOTHING},
        {"q[I] = p[q[I]];", SVMX__DOES_READ},
        {"q[I] = vload4(I, p).y + vload_half(I, (global half *)p);", SVMX__DOES_READ},
        {"pair it = ((global pair *)p)[I]; q[I] = it.key;", SVMX__DOES_READ},
        {"event_t e = async_work_group_copy(l, (global uint *)p, n, 0); wait_group_events(1, &e);",
         SVMX__DOES_READ},
        {"if (p) q[I] = *p;", SVMX__DOES_READ},
        {"for (global uchar *at = p; at < p + n; at++) q[at - p] = *at;", SVMX__DOES_READ},
        {"p[I] = 1;", SVMX__DOES_OVERWRITE},
        {"put((cursor){p, I});", SVMX__DOES_OVERWRITE},
        {"*(global uchar *)((ulong)p + I) = 1;", SVMX__DOES_OVERWRITE},
        {"if (q[I]) p[I] = 1; else p[I] = 2;", SVMX__DOES_OVERWRITE},
        {"q[I] = sincos(v, (global float *)p + I);", SVMX__DOES_OVERWRITE},
        {"((global pair *)p)[I] = ((global pair *)q)[I];", SVMX__DOES_OVERWRITE},
        {"svmx_atomic_store_u8(p + I, 1);", SVMX__DOES_OVERWRITE},
        {"p[I]++;", SVMX__DOES_WRITE},
        {"if (q[I]) p[I] = 1;", SVMX__DOES_WRITE},
        {"(q[I] ? p : (global uchar *)q)[I] = 1;", SVMX__DOES_WRITE},
        {"async_work_group_strided_copy((global uint *)p, l, n, 2, 0);", SVMX__DOES_WRITE},
        {"p[q[I]] = 1;", SVMX__DOES_SCATTER},
        {"global uchar *a = (global uchar *)q, *b = p, *t; for (uint i = 0; i < n; i++) { a[I] = 1; t = a; a "
         "= b; b = t; }",
         SVMX__DOES_SCATTER},
    };
    CHECK_ROWS(rows, "", "");
}

Test(summaries, of_pointers_that_escape) {
    static const row rows[] = {
        {"*(global uchar *global *)q = p;"},
        {"q[0] = (ulong)p;"},
        {"*(global uchar *)((ulong)p & ~3ul) = 1;"},
        {"global uchar *all[] = {p, (global uchar *)q, p + 1}; all[n][I] = 1;"},
        {"**(global uchar *global *)q = 1;"},
        {"q[(global uint *)p - q] = 1;"},
        {"global uint *at = q; for (uint i = 0; i < n; i++) { *at = 1; at += q[i] * ((global uint *)p - q); "
         "}"},
        {"if (p == (global uchar *)q) q[0] = 1;"},
        {"printf(\"%p\", p);"},
        {"__asm__ volatile(\"\");"},
        {"elsewhere();"},
        {"p[0] = deep(n);"},
        {"__sync_fetch_and_add(U, 1);"},
        {"if (n) goto inside; for (; n < 9; n++) { p[n] = 1; inside: q[n] = 2; }"},
    };
    const svmx__facts *facts = CHECK_ROWS(rows, "", "");
    assert_has(parameter_in(facts, "k0", "p")->why, "stored to memory");
    cr_assert_eq(parameter_in(facts, "k0", "p")->where.line, kernel_in(facts, "k0")->place.line);
    cr_assert_eq(parameter_in(facts, "k0", "q")->summary, SVMX__DOES_OVERWRITE);
    cr_assert_eq(kernel_in(facts, "k4")->may, SVMX__MAY_FOLLOW_POINTERS);
    assert_has(parameter_in(facts, "k9", "q")->why, "inline assembly");
    assert_has(parameter_in(facts, "k10", "q")->why, "elsewhere");
    cr_assert_eq(kernel_in(facts, "k10")->may, SVMX__MAY_DO_ALL);
}

Test(summaries, of_atomics) {
#define LEAST SVMX__DOES_UPDATE, SVMX_MIN, SVMX_U32
    static const row rows[] = {
        {"atomic_inc(U + q[I]); atomic_sub(S, 2);", SVMX__DOES_UPDATE, SVMX_ADD, SVMX_U32},
        {"atom_xor((global ulong *)p, 1);", SVMX__DOES_UPDATE, SVMX_XOR, SVMX_U64},
        {"int unused = atomic_min(S, 1) + 1;", SVMX__DOES_UPDATE, SVMX_MIN, SVMX_I32},
        {"if (S[I] > 0) atomic_and(S, 1);", SVMX__DOES_UPDATE, SVMX_AND, SVMX_I32},
        {"atomic_xchg(F + q[I], v);", SVMX__DOES_UPDATE, SVMX_STORE_ANY, SVMX_F32},
        {"svmx_atomic_max_i8((global char *)p + I, 3);", SVMX__DOES_UPDATE, SVMX_MAX, SVMX_I8},
        {"svmx_atomic_add_f64((global double *)p, v);", SVMX__DOES_UPDATE, SVMX_ADD, SVMX_F64},
        {"svmx_atomic_min_f32(F, v);", SVMX__DOES_UPDATE, SVMX_MIN, SVMX_F32},
        {"uint at = q[I]; if (atomic_min(U + at, n) > n) { q[2 * at + n] = I; *q = 1; }", LEAST,
         SVMX__RESULT_WON},
        {"if (atomic_min(U + I, n) >= n) atomic_or(q, 1);", LEAST, SVMX__RESULT_WON},
        /* Two devices that offer one value both win, and these could tell. */
        {"if (atomic_min(U + I, n) > n) atomic_inc(q);", LEAST, SVMX__RESULT_OTHER},
        {"if (atomic_min(U, n) > n) atomic_or(q, I);", LEAST, SVMX__RESULT_OTHER},
        {"if (atomic_min(U, n) > n) q[I] = 1;", LEAST, SVMX__RESULT_OTHER},
        {"if (atomic_min(U + I / 2, n) > n) q[I] = 1;", LEAST, SVMX__RESULT_OTHER},
        {"q[I] = atomic_min(U + I, n) > n;", LEAST, SVMX__RESULT_OTHER},
        {"if (atomic_min(U + I, n) <= n) q[I] = 1;", LEAST, SVMX__RESULT_OTHER},
        {"if (atomic_min(U + I, n) > n) q[I]++;", LEAST, SVMX__RESULT_OTHER},
        {"uint old = atomic_min(U + I, n); if (old > n && old < 9) q[I] = 1;", LEAST, SVMX__RESULT_OTHER},
        {"if (atomic_min(U + I, n) == ~0u) q[I] = 1;", SVMX__DOES_UPDATE, SVMX_MIN, SVMX_U32,
         SVMX__RESULT_OTHER},
        {"q[I] = atomic_add(U, 2);", SVMX__DOES_UPDATE, SVMX_ADD, SVMX_U32, SVMX__RESULT_OTHER},
        {"if (atomic_or(U, 1) & 1) printf(\"x\");", SVMX__DOES_UPDATE, SVMX_OR, SVMX_U32, SVMX__RESULT_OTHER},
        {"while (atomic_inc(U) < n) ;", SVMX__DOES_UPDATE, SVMX_ADD, SVMX_U32, SVMX__RESULT_OTHER},
        {"q[atomic_add(U, 2)] = 1;", SVMX__DOES_TICKETS},
        {"if (!I) *l = atomic_add(U, 64); barrier(CLK_LOCAL_MEM_FENCE); q[*l + I] = 1;", SVMX__DOES_TICKETS},
        {"atomic_cmpxchg(U, 0, n);", SVMX__DOES_TICKETS},
        {"atomic_inc(U); atomic_or(U + 1, 1);", SVMX__DOES_MIXED},
        {"atomic_min(U, 1); atomic_min(S + 1, 1);", SVMX__DOES_MIXED},
        {"atomic_inc(U); U[1] = 0;", SVMX__DOES_MIXED},
    };
    CHECK_ROWS(rows, "", "");
}

Test(summaries, of_loops_that_accumulate) {
#define SUM SVMX__DOES_UPDATE, SVMX_ADD, SVMX_F32
    static const row rows[] = {
        {"union { uint u; float f; } a, b; do { a.f = F[I]; b.f = a.f + v; } while (atomic_cmpxchg(U + I, "
         "a.u, b.u) != a.u);",
         SUM},
        {"volatile union { uint u; float f; } now, was, next; now.f = *F; do { was.f = now.f; next.f = was.f "
         "+ v * q[I]; "
         "now.u = atomic_cmpxchg(U, was.u, next.u); } while (now.u != was.u);",
         SUM},
        {"uint a = *U, b = as_uint(as_float(a) - v); while (atomic_cmpxchg(U, a, b) != a) { a = *U; b = "
         "as_uint(as_float(a) - v); }",
         SUM},
        {"for (uint i = 0; i < n; i++) for (uint a = 0, seen;; a = seen) if ((seen = atomic_cmpxchg(U + i, "
         "a, as_uint(v + as_float(a)))) == a) break;",
         SUM},
        {"float old = v; while ((old = atomic_xchg(F, atomic_xchg(F, 0.0f) + old)) != 0.0f) ;", SUM},
        {"float old, sum = atomic_xchg(F, 0.0f) + v; while ((old = atomic_xchg(F, sum)) != 0.0f) sum = "
         "atomic_xchg(F, 0.0f) + old;",
         SUM},
        {"uint a; do a = *U; while (atomic_cmpxchg(U, a, as_uint(as_float(a) + v)) != a); q[I] = a;", SUM,
         SVMX__RESULT_OTHER},
        {"uint a; do a = *U; while (atomic_cmpxchg(U, a, as_uint(fmax(as_float(a), v))) != a);",
         SVMX__DOES_UPDATE, SVMX_MAX, SVMX_F32},
        {"int a, b = n; do a = *S; while (atomic_cmpxchg(S, a, b < a ? b : a) != a);", SVMX__DOES_UPDATE,
         SVMX_MIN, SVMX_I32},
        {"lower(F + I, v);", SVMX__DOES_UPDATE, SVMX_MIN, SVMX_F32},
        {"if (lower(F + I, v)) q[I] = 1;", SVMX__DOES_UPDATE, SVMX_MIN, SVMX_F32, SVMX__RESULT_WON},
        {"if (!lower(F + I, v)) q[I] = 1;", SVMX__DOES_UPDATE, SVMX_MIN, SVMX_F32, SVMX__RESULT_OTHER},
        /* These look like it, and are not. */
        {"uint a; do a = *U; while (atomic_cmpxchg(U, a, as_uint(as_float(a) * v)) != a);",
         SVMX__DOES_TICKETS},
        {"uint a; do a = *U; while (atomic_cmpxchg(U, a, a + a) != a);", SVMX__DOES_TICKETS},
        {"uint a; do a = *U; while (atomic_cmpxchg(U, a, n - a) != a);", SVMX__DOES_TICKETS},
        {"uint a; do a = *U; while (atomic_cmpxchg(U, a, a + 1) == a);", SVMX__DOES_TICKETS},
        {"uint a; do a = *U; while (a < n && atomic_cmpxchg(U, a, a + 1) != a);", SVMX__DOES_TICKETS},
        {"uint a, tries = 0; do a = *U; while (atomic_cmpxchg(U, a, a + 1) != a && ++tries < 9);",
         SVMX__DOES_TICKETS},
        {"uint a, i = 0; do a = U[++i]; while (atomic_cmpxchg(U + i, a, a + 1) != a);", SVMX__DOES_TICKETS},
        {"uint a; do { a = *U; q[I]++; } while (atomic_cmpxchg(U, a, a + 1) != a);", SVMX__DOES_TICKETS},
        {"uint a; do a = *U; while (atomic_cmpxchg(U, a, a + 1) != a); q[a] = 1;", SVMX__DOES_TICKETS},
        {"for (uint a = q[I], seen; a > n; a = seen) if ((seen = atomic_cmpxchg(U, a, n)) == a) break;",
         SVMX__DOES_TICKETS},
        {"while (atomic_xchg(U, 1)) ; q[0]++; atomic_xchg(U, 0);", SVMX__DOES_UPDATE, SVMX_STORE_ANY,
         SVMX_U32, SVMX__RESULT_OTHER},
    };
    const svmx__facts *facts = CHECK_ROWS(rows, "", "");
    cr_assert_eq(parameter_in(facts, "k0", "p")->kinds, SVMX__ATOMICS, "the guess counts as a load");
}

Test(summaries, of_opencl_2) {
    static const row rows[] = {
        {"atomic_fetch_sub_explicit(A, 1, memory_order_relaxed);", SVMX__DOES_UPDATE, SVMX_ADD, SVMX_U32},
        {"uint a = atomic_load(A); while (!atomic_compare_exchange_weak(A, &a, as_uint(as_float(a) + v))) ;",
         SUM},
        {"uint a = atomic_load(A); while (a < n && !atomic_compare_exchange_strong(A, &a, n)) ;",
         SVMX__DOES_UPDATE, SVMX_MAX, SVMX_U32},
        {"uint a = 0; q[I] = atomic_compare_exchange_strong(A, &a, n);", SVMX__DOES_TICKETS},
        {"atomic_compare_exchange_strong((global atomic_uint *)q, (global uint *)p, n);", SVMX__DOES_WRITE},
        {"q[I] = atomic_load(A);", SVMX__DOES_MIXED},
        {"uchar own; set(n ? p + I : (uchar *)&own);", SVMX__DOES_OVERWRITE},
        {"q[I] = total;", SVMX__DOES_NOTHING},
        {"set(&total);", SVMX__DOES_NOTHING},
        {"kept = p;"},
        {"*kept = 1;"},
        {"atomic_flag_test_and_set((global atomic_flag *)p);"},
    };
    const svmx__facts *facts = CHECK_ROWS(rows,
                                          "#define A ((global atomic_uint *)p)\nglobal uchar total, *global "
                                          "kept;\nvoid set(uchar *at) { *at = 1; }\n",
                                          "-cl-std=CL2.0");
    cr_assert_eq(kernel_in(facts, "k0")->may, 0);
    cr_assert_eq(kernel_in(facts, "k7")->may, SVMX__MAY_READ_VARIABLES);
    cr_assert_eq(kernel_in(facts, "k8")->may, SVMX__MAY_WRITE_VARIABLES);
    cr_assert(kernel_in(facts, "k10")->may & SVMX__MAY_WRITE_VARIABLES);
}

Test(summaries, of_append_lists) {
    static const row rows[] = {
        {"uint s = atomic_inc(q); if (s < n) ((global pair *)p)[s] = (pair){I};", SVMX__DOES_APPEND},
        {"if (v > 0) { int s = atomic_add(q, 1); if (s >= 100) return; F[2 * s] = v; F[2 * s + 1] = v; }",
         SVMX__DOES_APPEND},
        {"for (uint i = 0; i < n; i++) ((global pair *)p)[atomic_inc(q)].key = i;", SVMX__DOES_APPEND},
        {"uint s = atomic_inc(q); if (s < n) U[s] = s;", SVMX__DOES_SCATTER},
        {"uint s = atomic_inc(q); if (s < n) U[s] += 1;", SVMX__DOES_SCATTER},
        {"uint s = atomic_inc(q); if (s < n) U[s + 1] = 1;", SVMX__DOES_SCATTER},
        {"uint s = atomic_inc(q); if (s < I) U[s] = 1;", SVMX__DOES_SCATTER},
        {"uint s = atomic_inc(q); if (s < n) U[s] = 1; else printf(\"full\");", SVMX__DOES_SCATTER},
        {"U[atomic_inc(q) % n] = 1;", SVMX__DOES_SCATTER},
        {"U[atomic_inc(q + 1)] = 1;", SVMX__DOES_SCATTER},
        {"U[atomic_inc(q)] = *q;", SVMX__DOES_SCATTER},
        {"U[atomic_inc(q)] = 1; U[0] = 2;", SVMX__DOES_SCATTER},
    };
    const svmx__facts *facts = CHECK_ROWS(rows, "", "");
    static const struct {
        uint32_t record_size, fills, capacity;
    } lists[] = {{16, true, 77}, {8, true, 100}, {16, false, 0}};
    for (uint32_t i = 0; i < SVMX__COUNT(rows); i++) {
        char name[16];
        snprintf(name, sizeof name, "k%u", i);
        const svmx__kernel_facts *k = kernel_in(facts, name);
        cr_assert_eq(k->parameters[1].summary, i < SVMX__COUNT(lists) ? SVMX__DOES_COUNT : SVMX__DOES_TICKETS,
                     "%s", rows[i].body);
        if (i >= SVMX__COUNT(lists))
            continue;
        const svmx_grid grid = {1, {8}};
        const svmx__work work = {k, (svmx__value_bytes[5]){[3] = {&(uint32_t){77}, 4}}, &grid, &grid};
        uint64_t capacity = 0;
        cr_assert_eq(svmx__facts_capacity(&work, 0, &capacity), lists[i].capacity > 0);
        const svmx__parameter_facts *p = &k->parameters[0];
        cr_assert(p->counter == 1 && p->record_size == lists[i].record_size &&
                      p->fills_records == lists[i].fills && capacity == lists[i].capacity,
                  "%s: records of %u", rows[i].body, p->record_size);
    }
}

Test(summaries, of_kernels_and_parameters) {
    const svmx__facts *facts =
        facts_of("typedef struct { int width; float scale[3]; } image_info_t;\n"
                 "typedef read_only image2d_t picture;\n"
                 "kernel void kinds(image_info_t info, picture in, write_only image2d_t out, sampler_t how, "
                 "constant short2 *table,\n"
                 "                  local float *tile, int3 size, float time, global float *p) {\n"
                 "    p[info.width + size.z] = time + read_imagef(in, how, (int2)0).x;\n"
                 "}\n"
                 "#define ASK(what) get_##what(0)\n"
                 "kernel void plain(global int *p) { p[ASK(global_id)] = 1; /* get_global_size, printf */ }\n"
                 "kernel void size(global int *p) { *p = ASK(global_size); }\n"
                 "kernel void group(global int *p) { *p = ASK(group_id); }\n"
                 "kernel void tile(global int *p) { local int t[4]; t[ASK(local_id)] = 1; }\n"
                 "kernel void caller(global int *p) { size(p); printf(\"%d\", 1); }\n"
                 "kernel void sends(SVMX_SHARDED(t)) { SVMX_SEND(u32, t, 1, 1); }\n",
                 "");
    static const uint32_t kinds[] = {SVMX__IS_VALUE,   SVMX__IS_IMAGE,    SVMX__IS_IMAGE,
                                     SVMX__IS_SAMPLER, SVMX__IS_CONSTANT, SVMX__IS_LOCAL,
                                     SVMX__IS_VALUE,   SVMX__IS_VALUE,    SVMX__IS_GLOBAL};
    const svmx__parameter_facts *p = kernel_in(facts, "kinds")->parameters;
    for (size_t i = 0; i < SVMX__COUNT(kinds); i++)
        cr_assert_eq(p[i].kind, kinds[i], "%s", p[i].name);
    cr_assert(p[0].size == 16 && p[6].size == 16 && p[4].element == SVMX_I16 && p[1].kinds == SVMX__LOADS &&
              p[2].kinds == SVMX__STORES);
    cr_assert(p[0].decides && p[6].decides && !p[7].decides && p[8].summary == SVMX__DOES_OVERWRITE);
    cr_assert_eq(kernel_in(facts, "plain")->may, 0);
    cr_assert_eq(kernel_in(facts, "size")->may, SVMX__MAY_ASK_SIZE);
    cr_assert_eq(kernel_in(facts, "group")->may, SVMX__MAY_ASK_OFFSET | SVMX__MAY_ASK_GROUPS);
    cr_assert_eq(kernel_in(facts, "tile")->may, SVMX__MAY_ASK_LOCAL | SVMX__MAY_DECLARE_LOCAL);
    cr_assert_eq(kernel_in(facts, "caller")->may, SVMX__MAY_ASK_SIZE | SVMX__MAY_PRINT);
    cr_assert_eq(kernel_in(facts, "sends")->may, 0);
    cr_assert_eq(kernel_in(facts, "sends")->parameters[0].sites[0].place.line, 13,
                 "it is not the line of the user's call");
}

Test(summaries, a_value_that_is_only_held_against_data_decides_nothing) {
    const svmx__facts *facts = facts_of(
        "kernel void k(global const uint *in, global uint *out, uint level, uint room, uint most) {\n"
        "    const uint i = get_global_id(0), to = in[2 * i];\n"
        "    if (in[2 * i + 1] < level && to < room && i < most) out[to] = 1;\n"
        "}\n",
        "");
    const svmx__kernel_facts *kernel = kernel_in(facts, "k");
    cr_assert(!kernel->parameters[2].decides && kernel->parameters[3].decides &&
              kernel->parameters[4].decides);

    /* So the answer for a level that no data is below must serve every other. */
    const uint32_t numbers[] = {0, 5, 8};
    const svmx__value_bytes values[] = {{0}, {0}, {&numbers[0], 4}, {&numbers[1], 4}, {&numbers[2], 4}};
    const svmx_grid grid = {1, {8}};
    bool marks[64], exact;
    cr_assert_eq(mark_boxes(&(svmx__work){kernel, values, &grid, &grid}, 1, SVMX__STORES, 64, marks, &exact),
                 20);
}
