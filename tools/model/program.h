/* A seeded random program of svmx calls. Any subset of a program's steps is a program too, which is what
 * makes it easy to shrink: a buffer is made when a step first names it, and a step that clashes with an open
 * map must be refused. */
#ifndef MODEL_PROGRAM_H
#define MODEL_PROGRAM_H

#include <stdbool.h>
#include <stdint.h>
#include <svmx.h>

/* It needs the headers above. */
#include "effect.h"

enum { MODEL_BUFFERS = 4, MODEL_LANES = 4, MODEL_STEPS = 64, MODEL_HOST_MEMORY = MODEL_BUFFERS };

/* The groups of calls that a program may use. The basic ones are in every program. */
typedef enum model_feature {
    MODEL_WITH_BASICS,
    MODEL_WITH_REPLICAS,
    MODEL_WITH_REGISTER,
    MODEL_WITH_FILES,
    MODEL_WITH_HUGE,
    MODEL_WITH_HINTS,
    MODEL_WITH_FILL,
    MODEL_WITH_COPY,
    MODEL_WITH_TRACKED,
    MODEL_WITH_WIDE,
    MODEL_WITH_CUSTOM,
    MODEL_WITH_LEASES,
    MODEL_WITH_POINTERS,
    MODEL_WITH_IMAGES,
    MODEL_WITH_SPLIT,
    MODEL_WITH_STREAM,
    MODEL_WITH_APPEND,
    MODEL_WITH_SHARDED,
    MODEL_WITH_LARGE,
    MODEL_WITH_REGIONS,
    MODEL_WITH_MIRRORS,
    MODEL_WITH_INDEXED,
    MODEL_WITH_GATHER,
    MODEL_WITH_AUTO,
    MODEL_FEATURES
} model_feature;

#define MODEL_BIT(n) (1U << (n))
#define MODEL_ALL_FEATURES (MODEL_BIT(MODEL_FEATURES) - 1)

/* All that a program depends on, besides its seed and features. */
typedef struct model_shape {
    unsigned devices;
    unsigned features;          /* Those that the devices have. */
    unsigned ops[SVMX_F64 + 1]; /* For each type, the ops that every device has. */
    bool needs_maps;            /* Even straight after svmx_alloc(), as in checking mode. */
    size_t largest_buffer;      /* Of the part that is used. */
    size_t largest_argument;    /* A size that fits every device, several times over. */
    size_t largest_large;       /* The same for svmx_large(). */
    size_t largest_pointers;    /* Of a buffer with SVMX_ALLOC_POINTERS. */
} model_shape;

typedef enum model_origin { MODEL_ALLOCATED, MODEL_REGISTERED, MODEL_FILE } model_origin;

typedef struct model_buffer {
    model_origin origin;
    unsigned flags;
    size_t skip;    /* Untouched bytes before the part that is used. */
    size_t size;    /* Of that part. */
    size_t written; /* Bytes at its end that the host writes straight after svmx_alloc(), with no map. */
    size_t skew;    /* How far registered memory is from an aligned address. */
    model_u32 seed;
} model_buffer;

typedef enum model_call {
    /* Launches, which differ in how the first range or the grid is given. */
    MODEL_LAUNCH,
    MODEL_SPLIT,
    MODEL_STREAM,
    MODEL_TRACKED,
    MODEL_SHARDED,
    MODEL_LARGE,
    MODEL_IMAGE,
    MODEL_CHASE,
    MODEL_AUTO, /* Its ranges are words that it changes, and any that it copies there. */
    /* Look-ups, whose ranges are a table, indices into it, and where the elements go. */
    MODEL_INDEXED,
    MODEL_GATHER,
    /* The rest. */
    MODEL_APPEND, /* The first range is the list, the second its count, and any third a list that shares it.
                   */
    MODEL_PEEK,   /* Compares what a device reads with the model. */
    MODEL_MAP,
    MODEL_UNMAP,
    MODEL_SYNC,
    MODEL_FREE,
    MODEL_FILL,
    MODEL_COPY, /* To the first range, from the second. */
    MODEL_PREFETCH,
    MODEL_EVICT,
    MODEL_WAIT,
    MODEL_FLUSH,
    MODEL_LEASE,
    MODEL_CALLS
} model_call;

typedef struct model_place {
    unsigned buffer; /* Or MODEL_HOST_MEMORY. */
    size_t offset;   /* From the start of the part that is used. */
    size_t pitch;    /* Of a copy or an image. */
    size_t spare;    /* Bytes of a sliced argument or a region that are in no slice. */
} model_place;

typedef struct model_step {
    model_call call;
    model_call spread;                /* Of a call after MODEL_STREAM: that, MODEL_SPLIT or MODEL_LAUNCH. */
    unsigned lane;                    /* An index into the program's devices. */
    model_place places[MODEL_RANGES]; /* Where each effect's range starts. */
    model_plan plan;
    size_t rows; /* Of a two-dimensional copy, or 0. */
    unsigned
        slides; /* How often a launch of one range is made again, each time `advance` bytes further on. */
    size_t advance;
    bool hold;         /* Leaves a map open. */
    model_u32 variant; /* Random bits for choices that do not change the result. */
} model_step;

typedef struct model_program {
    unsigned lanes;
    unsigned devices[MODEL_LANES]; /* In rising order. */
    model_buffer buffers[MODEL_BUFFERS];
    unsigned count;
    model_step steps[MODEL_STEPS];
} model_program;

/* A set of steps, with a bit for each. */
#define MODEL_ALL_STEPS UINT64_MAX

void model_generate(const model_shape *shape, unsigned features, uint64_t seed, model_program *program);

const char *model_feature_name(model_feature feature);
const char *model_op_name(model_u32 op);
const char *model_type_name(model_u32 type);
model_u32 model_type_width(model_u32 type);

/* Enough work-items that each walks little of `size` bytes. Mesa's llvmpipe silently ends a work-item's loops
 * after 65,535 turns in all. */
static inline model_u32 model_items_for(size_t size) {
    return (model_u32)(size / 512 / MODEL_GROUP * MODEL_GROUP);
}

static inline bool model_overlap(size_t a, size_t a_size, size_t b, size_t b_size) {
    return a_size && b_size && a < b + b_size && b < a + a_size;
}

/* The size that the call gives for a range. */
static inline size_t model_extent(const model_step *step, unsigned r) {
    return step->plan.effects[r].size + step->places[r].spare;
}

/* How a step's grid is shared out: MODEL_SPLIT, MODEL_STREAM, or MODEL_LAUNCH if it is not. */
static inline model_call model_spread(const model_step *step) {
    return step->call <= MODEL_STREAM ? step->call : step->spread;
}

static inline bool model_looks_up(const model_step *step) {
    return step->call == MODEL_INDEXED || step->call == MODEL_GATHER;
}

/* The bytes in one slice of a region. */
static inline model_u32 model_slice(const model_layout *layout) {
    return layout->run * layout->rows * layout->planes;
}

/* From the first byte of `items` slices of a region to their last. */
static inline size_t model_span(const model_layout *layout, size_t items) {
    return (items - 1) * layout->item_pitch + (size_t)(layout->planes - 1) * layout->plane_pitch +
           (size_t)(layout->rows - 1) * layout->pitch + layout->run;
}

/* An effect's bytes lie in runs of this length. */
static inline model_u32 model_run_length(const model_effect *effect) {
    return effect->layout.run ? effect->layout.run : effect->size;
}

/* Visits the runs of range `r`: `at` is the offset in the buffer, and `at##_index` that in the effect. */
/* NOLINTBEGIN(bugprone-macro-parentheses): the first argument is a name that it declares */
#define MODEL_EACH_RUN(at, step, r)                                                                      \
    for (size_t at##_index = 0, at;                                                                      \
         at##_index < (step)->plan.effects[r].size &&                                                    \
         (at = (step)->places[r].offset + model_offset(&(step)->plan.effects[r], (model_u32)at##_index), \
         true);                                                                                          \
         at##_index += model_run_length(&(step)->plan.effects[r]))
/* NOLINTEND(bugprone-macro-parentheses) */

static inline bool model_stores(const model_effect *effect) {
    return effect->kind >= MODEL_ATOMIC && effect->op >= MODEL_STORE;
}

/* Whether an update's result depends on which device made which change. */
static inline bool model_order_matters(const model_effect *effect) {
    return model_stores(effect) ||
           (effect->kind == MODEL_ATOMIC && effect->op == MODEL_ADD && effect->type >= MODEL_F32);
}

#endif
