/*
 * What merge.cl needs to know of an element. Its text follows definitions of SVMX__SIZE and SVMX__NAME, and
 * of SVMX__UNIT for the built-in types; it may be repeated, with merge.cl, for several sizes in one program.
 */

#ifdef SVMX__UNIT

static inline bool SVMX__NAME(same)(SVMX__UNIT a, SVMX__UNIT b) {
    return a == b;
}

static inline SVMX__UNIT SVMX__NAME(of_pattern)(ulong pattern, uint i) {
    return (SVMX__UNIT)(pattern >> i * SVMX__SIZE % 8 * 8);
}

static inline SVMX__UNIT SVMX__NAME(combine)(SVMX__UNIT sum, ulong *excess, SVMX__UNIT next, SVMX__UNIT start,
                                             uint op, uint type) {
    return (SVMX__UNIT)svmx__accumulate(sum, excess, next, start, op, type, SVMX__SIZE);
}

#else

#if SVMX__SIZE % 4 == 0
typedef uint svmx__grain;
#else
typedef uchar svmx__grain;
#endif
#define SVMX__GRAINS (SVMX__SIZE / sizeof(svmx__grain))

typedef struct {
    svmx__grain grains[SVMX__GRAINS];
} svmx__unit;
#define SVMX__UNIT svmx__unit

static inline bool SVMX__NAME(same)(svmx__unit a, svmx__unit b) {
    svmx__grain difference = 0;
    for (uint g = 0; g < SVMX__GRAINS; g++)
        difference |= a.grains[g] ^ b.grains[g];
    return !difference;
}

static inline svmx__unit SVMX__NAME(of_pattern)(ulong pattern, uint i) {
    svmx__unit unit;
    for (uint g = 0; g < SVMX__GRAINS; g++)
        unit.grains[g] = (svmx__grain)(pattern >> (i * SVMX__SIZE + g * sizeof(svmx__grain)) % 8 * 8);
    return unit;
}

#ifdef SVMX__CUSTOM
/* custom.cl defines it, after the user's source. */
static svmx__unit svmx__custom(svmx__unit sum, svmx__unit next, svmx__unit start);
#endif

static inline svmx__unit SVMX__NAME(combine)(svmx__unit sum, ulong *excess, svmx__unit next, svmx__unit start,
                                             uint op, uint type) {
#ifdef SVMX__CUSTOM
    return svmx__custom(sum, next, start);
#else
    return sum;
#endif
}

#endif
