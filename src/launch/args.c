/* Seals and opens arguments, and has the calls that wrap any of them. */
#include "launch/args.h"

static_assert(sizeof(svmx__arg) <= sizeof(svmx_arg) && offsetof(svmx_arg, seal) == 0,
              "svmx_arg holds a svmx__arg");

/* Each step is reversible, so a change to any one word always shows. */
static size_t hash_of(const svmx_arg *arg) {
    size_t words[sizeof *arg / sizeof(size_t)];
    size_t hash = 1;
    memcpy(words, arg, sizeof words);
    for (size_t i = 1; i < SVMX__COUNT(words); i++) {
        hash = (hash ^ words[i]) * (size_t)0x9e3779b97f4a7c15U;
        hash ^= hash >> 4 * sizeof hash;
    }
    return hash;
}

svmx_arg svmx__arg_seal(svmx__arg arg) {
    svmx_arg sealed = {0};
    memcpy(&sealed, &arg, sizeof arg);
    sealed.seal = hash_of(&sealed);
    return sealed;
}

bool svmx__arg_open(const svmx_arg *given, svmx__arg *arg) {
    memcpy(arg, given, sizeof *arg);
    return given->seal == hash_of(given);
}

svmx_status svmx__arg_take(const svmx_arg *given, svmx__arg *arg) {
    static const char *const misuses[] = {
        [SVMX__CANNOT_SLICE] = "only a read, write, overwrite or update can be sliced, or have a region",
        [SVMX__CANNOT_ENLARGE] = "only a read, write, overwrite or untracked update can be large",
        [SVMX__CANNOT_UNORDER] = "only an update can be unordered",
        [SVMX__CANNOT_INDEX] = "only svmx_read() itself, with no slices or region, can be indexed"};
    if (!svmx__arg_open(given, arg))
        return SVMX__INVALID(
            "it was not made by one of svmx's argument calls; it is uninitialised, or has been overwritten");
    return arg->misuse ? SVMX__INVALID("%s", misuses[arg->misuse]) : SVMX_OK;
}

/* What no call made stays that way, here and below, for the launch to refuse. */
static svmx_arg limit(svmx_arg range, const svmx__slicing *slicing, svmx__region region) {
    svmx__arg arg;
    if (!svmx__arg_open(&range, &arg))
        return range;
    arg.sliced = arg.mode != 0;
    arg.mapped = arg.sliced && !slicing;
    if (!arg.sliced)
        arg.misuse = SVMX__CANNOT_SLICE;
    else if (slicing)
        arg.slicing = *slicing;
    else
        arg.region = region;
    return svmx__arg_seal(arg);
}

svmx_arg svmx_region(svmx_arg range, svmx_mapper mapper, void *user) {
    return limit(range, NULL, (svmx__region){mapper, user});
}

svmx_arg svmx_halo(svmx_arg range, size_t stride, size_t before, size_t after) {
    return limit(range, &(svmx__slicing){stride, before, after}, (svmx__region){0});
}

svmx_arg svmx_sliced(svmx_arg range, size_t stride) {
    return svmx_halo(range, stride, 0, 0);
}

svmx_arg svmx_unordered(svmx_arg update) {
    svmx__arg arg;
    if (!svmx__arg_open(&update, &arg))
        return update;
    arg.unordered = true;
    if (arg.mode != SVMX__UPDATE)
        arg.misuse = SVMX__CANNOT_UNORDER;
    return svmx__arg_seal(arg);
}

svmx_arg svmx_per_device(const svmx_arg *each) {
    return svmx__arg_seal((svmx__arg){.kind = SVMX__PER_DEVICE, .pointer = each});
}
