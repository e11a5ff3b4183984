/*
 * Tracked updates. The kernel never gets a pointer under the table's name, so it cannot write to the table
 * except through SVMX_UPDATE, which sets a card for each SVMX__TRACK_CARD bytes that it touches. A table that
 * is updated in place has no cards.
 */

#define SVMX__TRACK_CARD 256

#define SVMX_TRACKED(type, name) \
    __global svmx_##type *svmx__tracked_##name, __global svmx_u8 *svmx__cards_##name, svmx_u64 svmx__at_##name

#define SVMX_PASS(name) svmx__tracked_##name, svmx__cards_##name, svmx__at_##name

#define SVMX_LOAD(type, name, index) \
    ((svmx_##type)((__volatile__ __global svmx_##type *)svmx__tracked_##name)[index])

#define SVMX_UPDATE(op, type, name, index, value)                                                          \
    do {                                                                                                   \
        svmx_u64 svmx__index = (index);                                                                    \
        svmx_atomic_##op##_##type(svmx__tracked_##name + svmx__index, value);                              \
        if (svmx__cards_##name)                                                                            \
            svmx__cards_##name[(svmx__at_##name + svmx__index * sizeof(svmx_##type)) / SVMX__TRACK_CARD] = \
                1;                                                                                         \
    } while (0)
