/* The state of the generator, shared by the files that make its steps. */
#ifndef MODEL_GENERATOR_H
#define MODEL_GENERATOR_H

#include "program.h"

enum { BORDERS = 5 };

typedef struct generator {
    uint64_t state;
    const model_shape *shape;
    unsigned features, buffers;
    bool oversize; /* The first buffer is larger than a device, so its shares may have to run in turns. */
    model_program *program;
    size_t borders[MODEL_BUFFERS][BORDERS];
    size_t pitches[MODEL_BUFFERS]; /* That most boxes in a buffer have. */
    size_t last[MODEL_BUFFERS][2]; /* The ends of the latest range. */
    model_effect habit;            /* The latest update. */
    model_step lookup;             /* The latest look-up. */
    const model_step *focus;       /* If set, a step's first range is part of this one's. */
} generator;

static inline uint64_t draw(generator *g) {
    uint64_t x = g->state += 0x9e3779b97f4a7c15U;
    x = (x ^ x >> 30) * 0xbf58476d1ce4e5b9U;
    x = (x ^ x >> 27) * 0x94d049bb133111ebU;
    return x ^ x >> 31;
}

static inline model_u32 below(generator *g, size_t bound) {
    return bound ? (model_u32)(draw(g) % bound) : 0;
}

static inline bool chance(generator *g, unsigned percent) {
    return below(g, 100) < percent;
}

static inline bool has(const generator *g, model_feature feature) {
    return (g->features & MODEL_BIT(feature)) != 0;
}

static inline size_t least(size_t a, size_t b) {
    return a < b ? a : b;
}

static inline model_effect access_effect(model_u32 kind) {
    return (model_effect){.kind = kind, .width = 1};
}

/* generate.c */

model_step generate_step(generator *g, model_call call);
void generate_emit(generator *g, const model_step *step);

/* Sets range `r` to whole `unit`s, at most `most` bytes, or leaves it unused if no place turns up. */
bool generate_range(generator *g, model_step *step, unsigned r, model_effect effect, size_t unit,
                    size_t most);

/* generate_regions.c */

/* Makes a region of sliced range `r`, within the bytes that it has. */
void generate_layout(generator *g, model_step *step, unsigned r);

/* Moves the slices of a region elsewhere in its range. */
void generate_lead(generator *g, model_step *step, unsigned r);

void generate_halo(generator *g, model_step *step, unsigned r);

/* Makes the second range one that overlaps the first. */
void generate_mirror(generator *g, model_step *step);

/* generate_lookups.c */

/* It first emits the steps that write the indices. */
bool generate_lookup(generator *g, model_step *step);

#endif
