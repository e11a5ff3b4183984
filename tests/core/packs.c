/* The parts of the merge that the host and the devices share. */
#include "merge/combine.h"

#include <criterion/criterion.h>

Test(packs, take_the_smallest_form) {
    enum { ELEMENTS = 1 << 20 };
    cr_assert_eq(svmx__pack_form(1000, ELEMENTS, 8), SVMX__RECORDS);
    cr_assert_eq(svmx__pack_form(ELEMENTS / 8, ELEMENTS, 8), SVMX__BITMAP);
    cr_assert_eq(svmx__pack_form(ELEMENTS, ELEMENTS, 8), SVMX__RAW);
    cr_assert_eq(svmx__pack_size(SVMX__RECORDS, 1000, ELEMENTS, 8), 16 + 1000 * 12);
}

Test(packs, sums_agree_where_a_device_has_no_denormals) {
    const uint64_t tiny = 3;
    const uint64_t infinity = 0x7f800000;
    const uint64_t minus_infinity = 0xff800000;
    cr_assert_eq(svmx__combine(tiny, tiny, 0, SVMX_ADD, SVMX_F32, 4), 2 * tiny);
    cr_assert_eq(svmx__combine(tiny, tiny, 0, SVMX_ADD, SVMX_F32 | SVMX__FLUSH, 4), 0);
    cr_assert_eq(svmx__combine(infinity, minus_infinity, 0, SVMX_ADD, SVMX_F32, 4), 0x7fc00000);
}
