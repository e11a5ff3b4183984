/* A compact form that is damaged is refused, and one that is well formed by chance is safe to use. */
#include "common.h"

#include <stdlib.h>

static const char source[] = "kernel void k(global uint *p, int n, global uint *count, global uint *list) {\n"
                             "    for (int j = get_global_id(0); j < n; j++)\n"
                             "        for (int i = 1; i < n; i *= 2)\n"
                             "            p[min(j / 3, n) * n + (i + get_local_id(0)) % n] += p[p[j] & 7];\n"
                             "    const uint slot = atomic_inc(count);\n"
                             "    if (slot < n) list[slot] = 1;\n"
                             "}\n";

static unsigned char *compact_form(size_t *size) {
    unsigned char *bytes = svmx__facts_write(facts_of(source, ""), size);
    assert_that(bytes, "no memory");
    return bytes;
}

Test(damage, is_always_noticed) {
    size_t size;
    unsigned char *bytes = compact_form(&size);
    for (size_t i = 0; i < size; i++) {
        assert_that(!svmx__facts_read(bytes, i), "the first %zu bytes pass", i);
        bytes[i] ^= 1 << i % 8;
        assert_that(!svmx__facts_read(bytes, size), "a change to byte %zu passes", i);
        bytes[i] ^= 1 << i % 8;
    }
    svmx__facts *facts = svmx__facts_read(bytes, size);
    cr_assert(svmx__facts_kernel(facts, "k") && !svmx__facts_kernel(facts, "other") &&
              !svmx__facts_kernel(NULL, "k"));
    svmx__facts_free(facts);
    free(bytes);
}

static void use(const svmx__kernel_facts *kernel, uint64_t *random) {
    static const int32_t numbers[] = {0, 9, 40, -1, INT32_MAX, INT32_MIN};
    static const size_t sizes[] = {1, 32, 1000, UINT32_MAX, SIZE_MAX / 3, SIZE_MAX};
    const svmx__value_bytes values[4] = {{0}, {&numbers[test_random(random) % SVMX__COUNT(numbers)], 4}};
    const svmx_grid grid = {1, {sizes[test_random(random) % SVMX__COUNT(sizes)]}, {test_random(random) % 2}};
    const svmx__work work = {kernel, values, &grid, &grid};
    for (uint32_t i = 0; i < kernel->parameter_count && kernel->parameter_count <= SVMX__COUNT(values); i++) {
        bool marks[512];
        mark_boxes(&work, i, SVMX__LOADS | SVMX__STORES | SVMX__ATOMICS, sizeof marks, marks, &(bool){0});
        (void)svmx__facts_capacity(&work, i, &(uint64_t){0});
        if (kernel->parameters[i].site_count)
            (void)svmx__facts_find_outside(&work, kernel->parameters[i].sites, &(svmx_box){0, 64, 1, 0, 1}, 1,
                                           &(svmx__witness){0});
    }
}

Test(damage, under_a_good_hash_harms_nothing) {
    size_t size;
    unsigned char *bytes = compact_form(&size);
    uint64_t random = 1;
    size_t accepted = 0;
    const size_t hashed = size - sizeof(uint64_t);
    for (size_t i = 0; i < hashed; i++) {
        const unsigned char was = bytes[i];
        bytes[i] = (unsigned char)(test_random(&random) % (i % 3 ? 34 : 256));
        memcpy(bytes + hashed, &(uint64_t){svmx__facts_hash(bytes, hashed)}, sizeof(uint64_t));
        svmx__facts *facts = svmx__facts_read(bytes, size);
        for (uint32_t k = 0; facts && k < facts->kernel_count; k++)
            use(&facts->kernels[k], &random);
        accepted += facts != NULL;
        svmx__facts_free(facts);
        bytes[i] = was;
    }
    cr_assert(accepted > 0 && accepted < hashed);
    free(bytes);
}
