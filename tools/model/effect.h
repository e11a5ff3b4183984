/* What a launch does to each of its ranges. This file is both C and OpenCL C, so the kernels and the host
 * model pick the same elements and operands; each then applies them in its own way.
 *
 * program.h brings in the C headers for it. If this text named one, svmx would build the kernels again for
 * each size of split grid. */
#ifndef MODEL_EFFECT_H
#define MODEL_EFFECT_H

#ifdef __OPENCL_VERSION__
typedef uint model_u32;
typedef ulong model_u64;
#else
typedef uint32_t model_u32;
typedef uint64_t model_u64;
#endif

/* svmx_op and svmx_type, which kernels cannot include. */
enum { MODEL_ADD = 1, MODEL_XOR, MODEL_AND, MODEL_OR, MODEL_MIN, MODEL_MAX, MODEL_STORE, MODEL_STORE_ANY };
enum { MODEL_U8 = 1, MODEL_I8, MODEL_U16, MODEL_I16, MODEL_U32, MODEL_I32, MODEL_U64, MODEL_I64 };
enum { MODEL_F32 = MODEL_I64 + 1, MODEL_F64 };

/* The kinds of effect. The first three match svmx_access, and the rest are updates. */
enum { MODEL_UNUSED, MODEL_READ, MODEL_WRITE, MODEL_OVERWRITE, MODEL_ATOMIC, MODEL_WIDE, MODEL_CUSTOM };

enum {
    MODEL_SCATTER = 1,    /* Work-items land anywhere in the range, so they collide. */
    MODEL_SLICED = 2,     /* Each work-item keeps to its slice, and says so. */
    MODEL_NATIVE = 4,     /* OpenCL's own atomics, where they exist, in place of the prelude's. */
    MODEL_ROUNDED = 8,    /* Floating-point addends that make sums round. */
    MODEL_UNORDERED = 16, /* svmx_unordered() */
    MODEL_EXTREME = 32,   /* Floating-point numbers near the largest. */
    MODEL_WRAPS = 64,     /* A region's halo goes on at the other end. */
    MODEL_MIRROR = 128 /* The first two ranges overlap, and a work-item meets only its own bytes in both. */
};

enum { MODEL_RANGES = 3, MODEL_GROUP = 16 };

/* Where the slices of a region lie in its range. Each is `planes` of `rows` of `run` bytes. An effect counts
 * its bytes and elements as if there were no gaps, and model_offset() puts the gaps in. */
typedef struct model_layout {
    model_u32 run; /* 0 if it is no region. */
    model_u32 rows, planes;
    model_u32 lead; /* The offset of the first slice. */
    model_u32 pitch, plane_pitch, item_pitch;
} model_layout;

typedef struct model_effect {
    model_u32 kind, flags, op;
    model_u32 type;          /* Of an update or of indices; or for an overwrite, the type to write, or 0. */
    model_u32 size, width;   /* Bytes in the range, and in an element. */
    model_u32 seed;          /* Picks the elements and operands. */
    model_u32 gap;           /* One element in `gap` changes. */
    model_u32 patch;         /* If not 0, most runs of 2^patch elements are left alone. */
    model_u32 comb, tooth;   /* If `comb` is not 0, only elements at `tooth` modulo `comb` change. */
    model_u32 before, after; /* The halo of a sliced read or update. A region's is whole slices. */
    model_u32 inputs; /* If not 0, picks half of an update's elements, which it reads and does not change. */
    model_u32 bound;  /* If not 0, an overwrite writes indices below it. */
    model_u32 shift;  /* Of a mirror: how far before the first range it starts, modulo 2^32. */
    model_layout layout;
} model_effect;

typedef struct model_plan {
    model_effect effects[MODEL_RANGES];
    model_u32 items;
} model_plan;

/* The words of the custom merge's element, which combine in any order. */
enum { MODEL_SUM, MODEL_MOST, MODEL_PARITY, MODEL_CUSTOM_WORDS };

static inline model_u32 model_hash(model_u32 seed, model_u32 index) {
    model_u32 x = seed + index * 0x9e3779b9U;
    x = (x ^ x >> 16) * 0x7feb352dU;
    x = (x ^ x >> 15) * 0x846ca68bU;
    return x ^ x >> 16;
}

/* A permutation of `count` words. The factor is a prime above any count. */
static inline model_u32 model_shuffle(model_u32 seed, model_u32 word, model_u32 count) {
    return (model_u32)(((model_u64)word * 2147483647U + seed) % count);
}

/* The elements that each work-item walks. */
static inline model_u32 model_share(const model_effect *effect, model_u32 items) {
    return (effect->size / effect->width + items - 1) / items;
}

/* Where byte `index` of an effect lies in its range. */
static inline model_u32 model_offset(const model_effect *effect, model_u32 index) {
    const model_layout *layout = &effect->layout;
    if (!layout->run)
        return index;
    model_u32 row = index / layout->run, plane = row / layout->rows;
    return layout->lead + index % layout->run + row % layout->rows * layout->pitch +
           plane % layout->planes * layout->plane_pitch + plane / layout->planes * layout->item_pitch;
}

/* The first byte of a range that a work-item may touch, if its halo does not wrap. */
static inline model_u32 model_slice_start(const model_effect *effect, model_u32 items, model_u32 item) {
    if (!(effect->flags & MODEL_SLICED))
        return 0;
    model_u32 start = item * (effect->size / items);
    return start > effect->before ? start - effect->before : 0;
}

/* One of the bytes that a work-item may touch. */
static inline model_u32 model_near(const model_effect *effect, model_u32 items, model_u32 item,
                                   model_u32 pick) {
    model_u32 start = model_slice_start(effect, items, item), end = effect->size, slice = end / items;
    if (effect->flags & MODEL_WRAPS)
        return (item * slice + end - effect->before + pick % (effect->before + slice + effect->after)) % end;
    if (effect->flags & MODEL_SLICED && (item + 1) * slice + effect->after < end)
        end = (item + 1) * slice + effect->after;
    return start + pick % (end - start);
}

typedef struct model_walk {
    model_u32 at, end, element, items, item;
} model_walk;

static inline model_walk model_walk_start(const model_effect *effect, model_u32 items, model_u32 item) {
    model_u32 share = model_share(effect, items), count = effect->size / effect->width;
    model_walk walk = {item * share, (item + 1) * share < count ? (item + 1) * share : count, 0, items, item};
    return walk;
}

static inline bool model_is_input(const model_effect *effect, model_u32 element) {
    return effect->inputs && model_hash(effect->inputs, element) & 1;
}

/* The element that an update reads, if it is an input, before it changes `element`. */
static inline model_u32 model_partner(const model_effect *effect, model_u32 items, model_u32 element) {
    model_u32 span = effect->flags & MODEL_SLICED ? model_share(effect, items) : effect->size / effect->width;
    return element / span * span + model_hash(effect->seed + 8, element) % span;
}

/* Moves each element of an update equally far into the halo, so that none collide. It may leave the range. */
static inline model_u32 model_drift(const model_effect *effect, model_u32 element) {
    model_u32 count = effect->size / effect->width, back = effect->before / effect->width;
    element += effect->seed % (back + effect->after / effect->width + 1) - back;
    return effect->flags & MODEL_WRAPS ? (element + count) % count : element;
}

/* Moves `walk->element` to the next element that the work-item changes. */
static inline bool model_walk_next(const model_effect *effect, model_walk *walk) {
    while (walk->at < walk->end) {
        model_u32 at = walk->at, element = at;
        walk->at += effect->gap;
        if (effect->flags & MODEL_SCATTER) {
            element =
                model_near(effect, walk->items, walk->item, model_hash(effect->seed, at)) / effect->width;
        } else {
            element += effect->gap > 1 ? model_hash(effect->seed, at) % effect->gap : 0;
            if (element >= walk->end)
                continue;
            if (effect->kind >= MODEL_ATOMIC)
                element = model_drift(effect, element);
            if (element >= effect->size / effect->width)
                continue;
        }
        if (effect->patch && model_hash(~effect->seed, element >> effect->patch) % 3)
            continue;
        if (effect->comb &&
            model_offset(effect, element * effect->width) / effect->width % effect->comb != effect->tooth)
            continue;
        if (model_is_input(effect, element))
            continue;
        walk->element = element;
        return true;
    }
    return false;
}

/* The offset of the byte of a read range that a work-item mixes into the byte that it writes at `index`. */
static inline model_u32 model_source(const model_effect *read, model_u32 items, model_u32 item,
                                     model_u32 index) {
    return model_offset(read, model_near(read, items, item, index + read->seed));
}

#define MODEL_NOWHERE 0xffffffffU

/* The offset in a mirror of byte `index` of the range that it overlaps, if it has that byte. */
static inline model_u32 model_mirrored(const model_effect *read, const model_effect *changed,
                                       model_u32 index) {
    if (read->kind != MODEL_READ || !(read->flags & changed->flags & MODEL_MIRROR))
        return MODEL_NOWHERE;
    model_u32 offset = model_offset(changed, index) + read->shift;
    return read->flags & MODEL_SLICED || offset < read->size ? offset : MODEL_NOWHERE;
}

/* model_source() for any range of a launch, which may give nothing. */
static inline model_u32 model_input(const model_effect *read, const model_effect *write, model_u32 items,
                                    model_u32 item, model_u32 index) {
    if (read->flags & MODEL_MIRROR)
        return model_mirrored(read, write, index);
    return read->kind == MODEL_READ && read->size ? model_source(read, items, item, index) : MODEL_NOWHERE;
}

/* Mostly small whole numbers, whose sums are exact in any order. `odd` adds NaNs with payloads, both zeros,
 * infinities and subnormals. */
static inline model_u64 model_real(model_u32 type, model_u64 noise, bool odd, bool rounded) {
    model_u32 digits = type == MODEL_F32 ? 23 : 52;
    model_u64 top = type == MODEL_F32 ? 0xff : 0x7ff;
    model_u64 sign = (noise & 1) * (top + 1) << digits, fraction = noise >> (64 - digits);
    model_u32 pick = odd ? (model_u32)(noise >> 1) % 16 : 15;
    if (pick < 2)
        return sign | top << digits | fraction | 1;
    if (pick < 5)
        return sign;
    if (pick == 5)
        return sign | top << digits;
    if (pick == 6)
        return sign | fraction;
    if (!rounded)
        fraction &= (model_u64)3 << (digits - 2);
    return sign | (top / 2 + 2 + (noise >> 5 & 3)) << digits | fraction;
}

/* A number of 1 to 15 units, of which 16 would overflow. Sums of these are exact in any order. */
static inline model_u64 model_extreme(model_u32 type, model_u32 units, bool negative) {
    model_u32 digits = type == MODEL_F32 ? 23 : 52, power = units > 7 ? 3 : units > 3 ? 2 : units / 2;
    model_u64 top = type == MODEL_F32 ? 0xff : 0x7ff;
    return (((negative ? top + 1 : 0) + top - 5 + power) << digits) + ((model_u64)units << (digits - power));
}

static inline model_u64 model_noise(model_u32 seed, model_u32 index) {
    return (model_u64)model_hash(seed + 1, index) << 32 | model_hash(seed + 2, index);
}

/* The bits that an atomic applies to an element. They depend on nothing that the launch changes, so that a
 * store or a floating-point sum does not depend on the order of work-items. */
static inline model_u64 model_operand(const model_effect *effect, model_u32 element) {
    model_u64 noise = model_noise(effect->seed, element), sign = (model_u64)1 << (8 * effect->width - 1);
    /* Two of the larger addends make a change that overflows, though the sum does not. */
    if (effect->flags & MODEL_EXTREME)
        return model_extreme(effect->type, noise & 1 ? 9 : 1, false);
    if (effect->type >= MODEL_F32)
        return model_real(effect->type, noise, effect->op != MODEL_ADD, (effect->flags & MODEL_ROUNDED) != 0);
    switch (model_hash(effect->seed + 3, element) % 16) {
    case 0:
        return 0;
    case 1:
        return ~(model_u64)0;
    case 2:
        return sign;
    case 3:
        return sign - 1;
    case 4: /* Changes only the top of an element, which a comparison of low halves would miss. */
        return noise << (4 * effect->width);
    default:
        return noise;
    }
}

/* The byte at `index` after a write, an overwrite or a wide store, before any input is mixed in. */
static inline unsigned char model_byte(const model_effect *effect, model_u32 index, unsigned char old) {
    if (effect->bound) {
        /* Indices lie anywhere, or near the diagonal. */
        model_u32 width = effect->type < MODEL_U64 ? 4 : 8, noise = model_hash(effect->seed, index / width);
        model_u64 value = (effect->seed & 2 ? noise : index / width + noise % 8) % effect->bound;
        return (unsigned char)(value >> 8 * (index % width));
    }
    if (effect->kind == MODEL_OVERWRITE && effect->type) {
        model_u32 width = effect->type == MODEL_F32 ? 4 : 8;
        model_u64 noise = model_noise(effect->seed, index / width);
        model_u64 bits = effect->flags & MODEL_EXTREME ? model_extreme(effect->type, 12 + noise % 4, true)
                                                       : model_real(effect->type, noise, true, false);
        return (unsigned char)(bits >> 8 * (index % width));
    }
    model_u32 noise = model_hash(effect->seed + 4, index);
    /* Wider elements are pixels, which a kernel that writes them cannot read. */
    if (effect->kind == MODEL_WRITE && effect->width == 1)
        return (unsigned char)(old * 5U + noise);
    /* Zeros leave some fields of a wide element as they were, which a merge by bytes would then mix. */
    return effect->kind == MODEL_WIDE && noise >> 31 ? 0 : (unsigned char)noise;
}

/* It takes one word at a time, since Mesa 22.3 crashes on compiling a loop that copies the whole struct. */
static inline model_u32 model_bump(const model_effect *effect, model_u32 element, model_u32 word,
                                   model_u32 old) {
    model_u32 noise = model_hash(effect->seed + 5 + word, element);
    if (word == MODEL_MOST)
        return noise > old ? noise : old;
    return word == MODEL_SUM ? old + noise : old ^ noise;
}

#endif
