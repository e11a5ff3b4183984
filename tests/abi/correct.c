/* Correct uses that the header's checks must leave alone, in C and in C++. */
#include <stdbool.h>
#include <svmx.h>

#define RANGE(array) array, sizeof array
#define UPDATE(array, op, type) svmx_update((array), sizeof(array), (op), (type))

enum { FRESH = 1, EITHER = SVMX_CREATE | SVMX_TRUNCATE };
static int words[4];

/* A binding keeps addresses, often in members of the same names. */
struct calls {
    void *(*svmx_alloc)(svmx_context *, size_t, unsigned, svmx_status *);
    svmx_status (*svmx_map)(svmx_context *, const void *, size_t, svmx_access);
    int (*svmx_open)(void);
};
const struct calls calls = {svmx_alloc, &svmx_map, NULL};

/* A mock declares and defines a call. */
svmx_arg svmx_tracked(void *, size_t, svmx_op, svmx_type);
svmx_status svmx_evict(svmx_context *context, const void *pointer, size_t size, unsigned device) {
    return svmx_prefetch(context, pointer, size, device);
}

void buffers(svmx_context *ctx, svmx_access access, unsigned flags, bool fresh) {
    svmx_free(ctx, svmx_alloc(ctx, 4, 0, NULL));
    svmx_alloc(ctx, 4, SVMX_ALLOC_POINTERS, NULL);
    svmx_alloc(ctx, 4, (flags & 1) | SVMX_ALLOC_REPLICAS, NULL);
    svmx_alloc(ctx, 4, (flags++), NULL);
    (svmx_alloc)(ctx, 4, flags, NULL);
    calls.svmx_alloc(ctx, 4, flags, NULL);
    calls.svmx_open();
    svmx_register(ctx, RANGE(words), access == SVMX_READ ? SVMX_READ_ONLY : 0);
    svmx_register(ctx, RANGE(words), (access == SVMX_READ) ? SVMX_READ_ONLY : 0);
    svmx_open(ctx, "a, b", 4, SVMX_CREATE | SVMX_TRUNCATE, NULL);
    svmx_open(ctx, "a", 4, (SVMX_CREATE | SVMX_TRUNCATE), NULL);
    svmx_open(ctx, "a", 4, EITHER, NULL);

    svmx_map(ctx, RANGE(words), SVMX_READ);
    svmx_map(ctx, RANGE(words), SVMX_OVERWRITE);
    svmx_map(ctx, RANGE(words), (SVMX_OVERWRITE));
    svmx_map(ctx, RANGE(words), access);
    svmx_map(ctx, RANGE(words), (svmx_access)(flags | 1));
    svmx_map(ctx, RANGE(words), fresh ? SVMX_OVERWRITE : SVMX_WRITE);
    svmx_map(ctx, RANGE(words), (fresh || flags) ? access : SVMX_WRITE);
    svmx_map(ctx, RANGE(words), FRESH || sizeof words > 4 ? SVMX_OVERWRITE : SVMX_WRITE);
    svmx_prefetch(ctx, RANGE(words), SVMX_HOST);
    svmx_prefetch(ctx, RANGE(words), SVMX_ALL_DEVICES);
}

void arguments(svmx_context *ctx, svmx_arg *args, svmx_type type) {
    static const size_t sizes[SVMX_F64 + 1] = {0};
    args[0] = svmx_sliced(svmx_unordered(svmx_update(RANGE(words), SVMX_ADD, SVMX_I32)), 4);
    args[1] = svmx_tracked(RANGE(words), type == SVMX_F32 ? SVMX_ADD : SVMX_XOR, type);
    args[2] = svmx_update_wide(RANGE(words), SVMX_STORE, sizes[SVMX_U32]);
    args[3] = svmx_sharded(RANGE(words), SVMX_MAX, SVMX_U32, 1);
    args[4] = UPDATE(words, SVMX_MIN, SVMX_I32);
    for (int op = SVMX_ADD; op <= SVMX_STORE_ANY; op++)
        svmx_device_supports(ctx, 0, (svmx_op)op, SVMX_U8);
#ifndef __cplusplus
    args[5] = svmx_update(RANGE(words), (svmx_op[]){SVMX_ADD, SVMX_XOR, SVMX_OR}[type % 3], SVMX_I32);
    svmx_register(ctx, (int[]){1, 2, (3)}, 12, 0);
#endif
}

#ifdef __cplusplus
template <class T, svmx_type, int count> size_t bytes() {
    return count * sizeof(T);
}

auto map = &svmx_map;
decltype(svmx_alloc) *alloc = svmx_alloc;
void *global =
    ::svmx_alloc(nullptr, bytes<int, SVMX_I32, 4>(), svmx_buffer_flags::SVMX_ALLOC_REPLICAS, nullptr);
#endif
