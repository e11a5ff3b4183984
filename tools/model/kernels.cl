/* The kernels of the seeded programs; effect.h comes first. Drivers compile each kernel on first use, so
 * there are few, and the op and type arrive at run time. */

/* The cases of a switch on the op. APPLY has SVMX_UPDATE's parameters, because drivers define min and max
 * as macros, which would expand on the way through an adapter. */
#define STORES(APPLY, T)                      \
    case MODEL_STORE:                         \
    case MODEL_STORE_ANY:                     \
        APPLY(store, T, table, index, value); \
        break;
#define BITWISE(APPLY, T)                   \
    case MODEL_XOR:                         \
        APPLY(xor, T, table, index, value); \
        break;                              \
    case MODEL_AND:                         \
        APPLY(and, T, table, index, value); \
        break;                              \
    case MODEL_OR:                          \
        APPLY(or, T, table, index, value);  \
        break;
#define ARITHMETIC(APPLY, T)                \
    case MODEL_ADD:                         \
        APPLY(add, T, table, index, value); \
        break;                              \
    case MODEL_MIN:                         \
        APPLY(min, T, table, index, value); \
        break;                              \
    case MODEL_MAX:                         \
        APPLY(max, T, table, index, value); \
        break;
#ifdef SVMX_HAS_INT64_ATOMICS
#define ARITHMETIC_64(APPLY, T) ARITHMETIC(APPLY, T)
#else
#define ARITHMETIC_64(APPLY, T)
#endif

#define PRELUDE(op, T, table, index, value) svmx_atomic_##op##_##T(table, value)
#define NATIVE(op, T, table, index, value) atomic_##op(table, value)

#define UPDATER(T, TYPE, VALUE, CASES)                                  \
    static void update_##T(global void *address, uint op, ulong bits) { \
        volatile global TYPE *table = (volatile global TYPE *)address;  \
        TYPE value = VALUE;                                             \
        switch (op) { STORES(PRELUDE, T) CASES }                        \
    }

UPDATER(u8, uchar, (uchar)bits, BITWISE(PRELUDE, u8) ARITHMETIC(PRELUDE, u8))
UPDATER(i8, char, as_char((uchar)bits), BITWISE(PRELUDE, i8) ARITHMETIC(PRELUDE, i8))
UPDATER(u16, ushort, (ushort)bits, BITWISE(PRELUDE, u16) ARITHMETIC(PRELUDE, u16))
UPDATER(i16, short, as_short((ushort)bits), BITWISE(PRELUDE, i16) ARITHMETIC(PRELUDE, i16))
UPDATER(u32, uint, (uint)bits, BITWISE(PRELUDE, u32) ARITHMETIC(PRELUDE, u32))
UPDATER(i32, int, as_int((uint)bits), BITWISE(PRELUDE, i32) ARITHMETIC(PRELUDE, i32))
UPDATER(u64, ulong, bits, BITWISE(PRELUDE, u64) ARITHMETIC_64(PRELUDE, u64))
UPDATER(i64, long, as_long(bits), BITWISE(PRELUDE, i64) ARITHMETIC_64(PRELUDE, i64))
UPDATER(f32, float, as_float((uint)bits), ARITHMETIC(PRELUDE, f32))
#ifdef SVMX_HAS_F64
UPDATER(f64, double, as_double(bits), ARITHMETIC_64(PRELUDE, f64))
#endif

static void update_native(global void *address, uint op, ulong bits) {
    volatile global uint *table = (volatile global uint *)address;
    uint value = (uint)bits;
    switch (op) {
        BITWISE(NATIVE, u32)
        ARITHMETIC(NATIVE, u32)
    default:
        *table = value;
    }
}

static void update(global void *at, const model_effect *effect, ulong bits) {
    uint op = effect->op;
    switch (effect->type) {
    case MODEL_U8:
        update_u8(at, op, bits);
        break;
    case MODEL_I8:
        update_i8(at, op, bits);
        break;
    case MODEL_U16:
        update_u16(at, op, bits);
        break;
    case MODEL_I16:
        update_i16(at, op, bits);
        break;
    case MODEL_U32:
        if (effect->flags & MODEL_NATIVE)
            update_native(at, op, bits);
        else
            update_u32(at, op, bits);
        break;
    case MODEL_I32:
        update_i32(at, op, bits);
        break;
    case MODEL_U64:
        update_u64(at, op, bits);
        break;
    case MODEL_I64:
        update_i64(at, op, bits);
        break;
    case MODEL_F32:
        update_f32(at, op, bits);
        break;
#ifdef SVMX_HAS_F64
    case MODEL_F64:
        update_f64(at, op, bits);
        break;
#endif
    }
}

static void write_byte(global uchar *at, const model_effect *effect, uint index, uchar input) {
    *at = model_byte(effect, index, effect->kind == MODEL_WRITE ? *at : 0) ^ input;
}

#define WALK(walk, effect, item) \
    for (model_walk walk = model_walk_start(effect, plan.items, item); model_walk_next(effect, &walk);)

/* A stream's strip, which starts at work-item `first`, gets a pointer to its own part of a sliced range. */
static global uchar *byte_of(global void *range, const model_effect *effect, uint items, uint first,
                             uint offset) {
    return (global uchar *)range + (offset - model_slice_start(effect, items, first));
}

static uchar input_from(global void *range, const model_effect *read, const model_effect *write, uint items,
                        uint first, uint index) {
    uint source = model_input(read, write, items, first + (uint)get_global_id(0), index);
    return source == MODEL_NOWHERE ? 0 : *byte_of(range, read, items, first, source);
}

/* An element's number, mixed with the input that its update reads, through a mirror if that has it. */
static uint key_of(global void *range, const model_effect *effect, global void *other,
                   const model_effect *mirror, uint items, uint first, uint element) {
    uint partner = model_partner(effect, items, element), key = element;
    for (uint i = 0; model_is_input(effect, partner) && i < effect->width; i++) {
        uint index = partner * effect->width + i, mirrored = model_mirrored(mirror, effect, index);
        key = model_hash(key, mirrored == MODEL_NOWHERE
                                  ? *byte_of(range, effect, items, first, model_offset(effect, index))
                                  : *byte_of(other, mirror, items, first, mirrored));
    }
    return key;
}

/* Mesa 22.3 crashes on a private array that is indexed at run time. */
#define CHOOSE(r, a, b, c) ((r) == 0 ? (a) : (r) == 1 ? (b) : (c))

/* Runs any plan, whole, split or as the strip of a stream that starts at work-item `strip`. A grid's second
 * row does nothing. */
kernel void plain(global void *a, global void *b, global void *c, model_plan plan, ulong strip) {
    const model_effect on_a = plan.effects[0], on_b = plan.effects[1], on_c = plan.effects[2];
    uint first = (uint)strip, item = first + (uint)get_global_id(0);
    for (int r = 0; r < MODEL_RANGES && get_global_id(1) == 0; r++) {
        const model_effect chosen = CHOOSE(r, on_a, on_b, on_c), *effect = &chosen;
        if (effect->kind <= MODEL_READ)
            continue;
        WALK(walk, effect, item) {
            uint index = walk.element * effect->width;
            global uchar *at =
                byte_of(CHOOSE(r, a, b, c), effect, plan.items, first, model_offset(effect, index));
            uint key = key_of(CHOOSE(r, a, b, c), effect, b, &on_b, plan.items, first, walk.element);
            if (effect->kind == MODEL_ATOMIC) {
                update(at, effect, model_operand(effect, key));
            } else if (effect->kind == MODEL_CUSTOM) {
                for (uint i = 0; i < MODEL_CUSTOM_WORDS; i++)
                    ((global uint *)at)[i] = model_bump(effect, key, i, ((global uint *)at)[i]);
            } else if (effect->kind == MODEL_WIDE) {
                for (uint i = 0; i < effect->width; i++)
                    at[i] = model_byte(effect, key * effect->width + i, 0);
            } else {
                write_byte(at, effect, index,
                           input_from(a, &on_a, effect, plan.items, first, index) ^
                               input_from(b, &on_b, effect, plan.items, first, index) ^
                               input_from(c, &on_c, effect, plan.items, first, index));
            }
        }
    }
}

/* Shows the host what a device holds. */
kernel void peek(global const uchar *from, global uchar *to, model_effect read, uint share) {
    uint start = (uint)get_global_id(0) * share;
    for (uint i = start; i < start + share && i < read.size; i++)
        to[i] = from[model_offset(&read, i)];
}

/* Does what svmx_gather() does: copies the elements of `table` that `indices` names. */
kernel void lookup(global const uchar *table, global void *indices, global void *to, model_plan plan,
                   ulong strip) {
    const model_effect *list = &plan.effects[1], *out = &plan.effects[2];
    uint first = (uint)strip;
    if (get_global_id(1) != 0)
        return;
    WALK(walk, list, first + (uint)get_global_id(0)) {
        global void *at =
            byte_of(indices, list, plan.items, first, model_offset(list, walk.element * list->width));
        ulong index = list->width == 4 ? *(global uint *)at : *(global ulong *)at;
        global uchar *row = byte_of(to, out, plan.items, first, model_offset(out, walk.element * out->width));
        for (uint i = 0; i < out->width; i++)
            row[i] = table[index * out->width + i];
    }
}

/* In the kernels below, the first range is reached in a special way. If it is read, the second is written
 * from it; if it is written, the second is read, or in chase() it may be overwritten. */
#define PAIR_LOCALS                                                           \
    const model_effect *first = &plan.effects[0], *second = &plan.effects[1]; \
    global uchar *other = (global uchar *)b;                                  \
    uint item = (uint)get_global_id(0)
#define SOURCE(read) model_source(read, plan.items, item, walk.element)

kernel void chase(global void *link, global void *b, model_plan plan) {
    PAIR_LOCALS;
    global uchar *target = (global uchar *)(size_t) * (global ulong *)link;
    if (first->kind == MODEL_READ) {
        WALK(walk, second, item) {
            write_byte(other + walk.element, second, walk.element, target[SOURCE(first)]);
        }
    } else {
        WALK(walk, first, item) {
            write_byte(target + walk.element, first, walk.element,
                       second->kind == MODEL_READ ? other[SOURCE(second)] : 0);
        }
        if (second->kind == MODEL_OVERWRITE) {
            WALK(walk, second, item) {
                write_byte(other + walk.element, second, walk.element, 0);
            }
        }
    }
}

kernel void large(SVMX_LARGE(a), global void *b, model_plan plan) {
    PAIR_LOCALS;
    if (first->kind == MODEL_READ) {
        WALK(walk, second, item) {
            uint source = SOURCE(first);
            write_byte(other + walk.element, second, walk.element, SVMX_AT(uchar, a, source));
        }
    } else if (first->kind == MODEL_ATOMIC) {
        WALK(walk, first, item) {
            uint index = model_offset(first, 4 * walk.element) / 4;
            update_i32(&SVMX_AT(int, a, index), first->op, model_operand(first, walk.element));
        }
    } else {
        WALK(walk, first, item) {
            uint index = model_offset(first, walk.element);
            write_byte(&SVMX_AT(uchar, a, index), first, walk.element, other[SOURCE(second)]);
        }
    }
}

#ifdef __IMAGE_SUPPORT__
constant sampler_t nearest = CLK_NORMALIZED_COORDS_FALSE | CLK_ADDRESS_NONE | CLK_FILTER_NEAREST;

kernel void image(read_only image2d_t a, global void *b, model_plan plan) {
    PAIR_LOCALS;
    uint width = (uint)get_image_width(a);
    WALK(walk, second, item) {
        uint source = SOURCE(first), pixel = source / 4;
        uint4 color = read_imageui(a, nearest, (int2)((int)(pixel % width), (int)(pixel / width)));
        uint bytes = color.x | color.y << 8 | color.z << 16 | color.w << 24;
        write_byte(other + walk.element, second, walk.element, (uchar)(bytes >> 8 * (source % 4)));
    }
}

kernel void paint(write_only image2d_t a, global void *b, model_plan plan) {
    PAIR_LOCALS;
    uint width = (uint)get_image_width(a);
    WALK(walk, first, item) {
        uint bytes = 0;
        for (uint i = 0, index = 4 * walk.element; i < 4; i++, index++)
            bytes |=
                (uint)(model_byte(first, index, 0) ^ other[model_source(second, plan.items, item, index)])
                << 8 * i;
        write_imageui(a, (int2)((int)(walk.element % width), (int)(walk.element / width)),
                      (uint4)(bytes, bytes >> 8, bytes >> 16, bytes >> 24) & 0xff);
    }
}
#endif

#define TRACKER(T, TYPE, CASES)                                                              \
    kernel void tracked_##T(SVMX_TRACKED(T, table), model_plan plan) {                       \
        const model_effect *effect = &plan.effects[0];                                       \
        WALK(walk, effect, (uint)get_global_id(0)) {                                         \
            uint index = model_offset(effect, walk.element * effect->width) / effect->width; \
            TYPE value = (TYPE)model_operand(effect, walk.element);                          \
            switch (effect->op) { STORES(SVMX_UPDATE, T) BITWISE(SVMX_UPDATE, T) CASES }     \
        }                                                                                    \
    }

TRACKER(u8, uchar, ARITHMETIC(SVMX_UPDATE, u8))
TRACKER(i32, int, ARITHMETIC(SVMX_UPDATE, i32))
TRACKER(u64, ulong, ARITHMETIC_64(SVMX_UPDATE, u64))

kernel void sharded(SVMX_SHARDED(table), model_plan plan) {
    const model_effect *effect = &plan.effects[0];
    WALK(walk, effect, (uint)get_global_id(0)) {
        ulong bits = model_operand(effect, walk.element);
        if (effect->type == MODEL_U8)
            SVMX_SEND(u8, table, walk.element, (uchar)bits);
        else if (effect->type == MODEL_I32)
            SVMX_SEND(i32, table, walk.element, (int)bits);
        else
            SVMX_SEND(u64, table, walk.element, bits);
    }
}

/* The first `records` work-items each append the words `first`, `first + 1` and so on, plus `step` for each
 * work-item before them. A second list gets their complements, in the same slot. */
kernel void append(global uint *list, global uint *count, uint capacity, uint words, uint records, uint first,
                   uint step, global uint *second, uint second_words) {
    uint item = (uint)get_global_id(0);
    if (item >= records)
        return;
    uint slot = atomic_inc(count);
    for (uint i = 0; slot < capacity && i < words; i++)
        list[slot * words + i] = first + item * step + i;
    for (uint i = 0; slot < capacity && i < second_words; i++)
        second[slot * second_words + i] = ~(first + item * step + i);
}

/* One kernel for each form that svmx_auto() takes. Each touches all `count` words of its ranges. */
#define AUTOMATIC(name, statement)                                                                       \
    kernel void auto_##name(global uint *to, global const uint *from, uint count, uint share, uint seed, \
                            ulong strip) {                                                               \
        const uint first = (uint)(strip + get_global_id(0)) * share;                                     \
        for (uint i = first; i < min(first + share, count); i++)                                         \
            statement;                                                                                   \
    }
#define SHUFFLED model_shuffle(seed, i, count)

static void replace(global uint *word, uint value) {
    atomic_and(word, 0);
    atomic_or(word, value);
}

static uint addend(uint seed, uint word) {
    const model_effect sum = {.type = MODEL_U32, .width = 4, .seed = seed};
    return (uint)model_operand(&sum, word);
}

AUTOMATIC(overwrite, to[i] = from[(i + seed % count) % count])
AUTOMATIC(write, to[i] = (to[i] & 0xffff0000U) | (from[i] & 0xffffU))
AUTOMATIC(scatter, to[SHUFFLED] = from[i])
AUTOMATIC(turns, replace(&to[SHUFFLED], from[i]))
AUTOMATIC(sum, atomic_add(&to[SHUFFLED], addend(seed, SHUFFLED)))
