/* The mistakes that real ports make in their declarations. The facts must be enough to refuse each, with its
 * line. */
#include "common.h"

static const char source[] =
    "typedef float real;\n"
    "kernel void sum(global real *p) { svmx_atomic_add_f32(p, 1); }\n"
    "kernel void count(global uint *p, global const uchar *data) { atomic_inc(p + data[get_global_id(0)]); "
    "}\n"
    "kernel void torus(global const uint *in, global uint *out, int n) {\n"
    "    const int x = get_global_id(0), y = get_global_id(1);\n"
    "    out[y * n + x] = in[(y + n - 1) % n * n + x];\n"
    "}\n"
    "kernel void fill(global uint *p) { p[get_global_id(0)] = 1; }\n"
    "kernel void insert(global uint *table, global const uint *keys) {\n"
    "    for (uint key = keys[get_global_id(0)], at = key;; at++)\n"
    "        if (atomic_cmpxchg(table + at % 64, 0, key) == 0) return;\n"
    "}\n"
    "kernel void find(global uint *count, global uint *list) { list[atomic_inc(count)] = 1; }\n"
    "kernel void maybe(global uint *p, global const uint *data) { if (data[0]) p[-1] = 1; p[data[1]] = 2; }\n"
    "kernel void before(global uint *p) { p[get_global_id(0) - 1] = 1; }\n";

static svmx_box words(size_t begin, size_t end) {
    return svmx__box_of((svmx__range){4 * begin, 4 * end});
}

Test(mistakes, in_rules_show_with_their_lines) {
    const svmx__facts *facts = facts_of(source, "");
    const svmx__parameter_facts *p = parameter_in(facts, "sum", "p");
    cr_assert(p->element == SVMX_F32 && p->type == SVMX_F32 && p->sites[0].place.line == 2 &&
              !*p->sites[0].place.file);

    const svmx_grid grid = {1, {100}};
    svmx__witness witness;
    p = parameter_in(facts, "count", "p");
    cr_assert(p->op == SVMX_ADD && p->sites[0].place.line == 3);
    cr_assert(svmx__facts_find_access(&(svmx__work){kernel_in(facts, "count"), NULL, &grid, &grid}, p->sites,
                                      &witness));
    cr_assert_not(witness.has_offset);

    p = parameter_in(facts, "insert", "table");
    cr_assert(p->summary == SVMX__DOES_TICKETS && p->sites[0].place.line == 11);
    cr_assert(svmx__facts_find_access(&(svmx__work){kernel_in(facts, "insert"), NULL, &grid, &grid}, p->sites,
                                      &witness));

    cr_assert_eq(parameter_in(facts, "find", "count")->summary, SVMX__DOES_COUNT);
    cr_assert_eq(parameter_in(facts, "find", "list")->counter, 0);
}

static bool goes_outside(const svmx__work *work, uint32_t site, svmx_box allowed, svmx__witness *witness) {
    return svmx__facts_find_outside(work, &work->kernel->parameters[0].sites[site], &allowed, 1, witness);
}

Test(mistakes, in_slices_have_a_witness) {
    const svmx__facts *facts = facts_of(source, "");
    svmx__witness w;

    const svmx__value_bytes values[] = {{0}, {0}, {&(int32_t){256}, 4}};
    svmx_grid part = {2, {256, 128}};
    const svmx__work torus = {kernel_in(facts, "torus"), values, &(svmx_grid){2, {256, 256}}, &part};
    cr_assert(goes_outside(&torus, 0, words(0, 129 * 256), &w), "a halo that does not wrap");
    cr_assert(w.id[1] == 0 && w.offset == 4 * (255 * 256 + (int64_t)w.id[0]));
    cr_assert_eq(torus.kernel->parameters[0].sites[0].place.line, 6);
    part.offset[1] = 128;
    cr_assert_not(goes_outside(&torus, 0, words(127 * 256, 256 * 256), &w));

    const svmx__kernel_facts *fill = kernel_in(facts, "fill");
    const svmx__work moved = {fill, NULL, &(svmx_grid){1, {2180}, .offset = {64}},
                              &(svmx_grid){1, {1090}, .offset = {64}}};
    cr_assert(goes_outside(&moved, 0, words(0, 1090), &w), "slices that count from the offset");
    cr_assert(w.id[0] >= 1090 && w.id[0] < 1154 && w.offset == 4 * (int64_t)w.id[0]);

    const svmx_grid one_row = {2, {(size_t)1 << 33, 1}};
    cr_assert(goes_outside(&(svmx__work){fill, NULL, &one_row, &one_row}, 0, words(0, 1), &w),
              "one slice for a whole row");

    const svmx_grid grid = {1, {100}};
    cr_assert(
        goes_outside(&(svmx__work){kernel_in(facts, "before"), NULL, &grid, &grid}, 0, words(0, 100), &w));
    cr_assert(w.id[0] == 0 && w.offset == -4);
    for (uint32_t site = 0; site < 2; site++)
        cr_assert_not(
            goes_outside(&(svmx__work){kernel_in(facts, "maybe"), NULL, &grid, &grid}, site, words(0, 1), &w),
            "data decides it");
}
