#include "shadow.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { KNOWN, UNKNOWN, ONE_OF_THE_STORES };

/* What happened to an element in its epoch. */
enum { CHANGED = 1, DISTURBED = 2, FORGOTTEN = 4, NOT_SMALL = 8, NOT_EXTREME = 16, MERGED = 32 };

/* What is known of a byte. In an epoch, `lanes` and all marks but CHANGED are in the element's first byte. */
typedef struct cell {
    uint8_t state, marks;
    uint8_t place;   /* In its element. */
    uint8_t lanes;   /* Those that changed it. */
    uint8_t borders; /* The lanes that may have a replica that starts at it, or ends before it. */
} cell;

/* The open epoch of a byte, whether or not it changed. A `width` of 0 means none. */
typedef struct epoch {
    uint8_t op, type, width; /* Wide stores have no type, and the custom merge has no op either. */
    uint8_t members;         /* A bit for each lane. */
    bool unordered, read, blurred;
} epoch;

struct shadow {
    bool in_place;
    bool plain; /* Every byte is known and in no epoch, so nothing need look at them. */
    shadow_reports *reports;
    unsigned char *bytes; /* In an epoch of stores, these stay as they were at its start. */
    unsigned char *stored[MODEL_LANES + 1];
    cell *cells;
    epoch *epochs;
    size_t size;
    size_t latest[MODEL_LANES][2]; /* The offset and size that each lane last used, or zeros. */
    size_t owed;                   /* The latest byte that a report is owed about, or SIZE_MAX. */
};

shadow *shadow_create(size_t size, bool in_place, shadow_reports *reports) {
    shadow *self = malloc(sizeof *self);
    unsigned char *planes = calloc(MODEL_LANES + 2, size);
    cell *cells = calloc(size + 1, sizeof *cells);
    epoch *epochs = calloc(size, sizeof *epochs);
    if (!self || !planes || !cells || !epochs) {
        free(self);
        free(planes);
        free(cells);
        free(epochs);
        return NULL;
    }
    *self = (shadow){in_place, true, reports, planes, {0}, cells, epochs, size, .owed = SIZE_MAX};
    for (size_t lane = 0; lane <= MODEL_LANES; lane++)
        self->stored[lane] = planes + (lane + 1) * size;
    return self;
}

void shadow_destroy(shadow *self) {
    if (!self)
        return;
    free(self->bytes);
    free(self->cells);
    free(self->epochs);
    free(self);
}

const unsigned char *shadow_bytes(const shadow *self) {
    return self->bytes;
}

void shadow_add_report(shadow *self, size_t at, svmx_status status) {
    self->reports->possible |= MODEL_BIT(status);
    self->reports->certain |= MODEL_BIT(status);
    self->owed = at;
}

bool shadow_take_report(shadow *self, size_t offset, size_t size) {
    if (self->owed < offset || self->owed >= offset + size)
        return false;
    self->owed = SIZE_MAX;
    return true;
}

static bool several(unsigned lanes) {
    return (lanes & (lanes - 1)) != 0;
}

static bool known(const shadow *self, size_t at, size_t size) {
    for (size_t i = 0; !self->plain && i < size; i++)
        if (self->cells[at + i].state != KNOWN)
            return false;
    return true;
}

static void set_state(shadow *self, size_t at, size_t size, uint8_t state) {
    self->plain &= state == KNOWN;
    for (size_t i = 0; !self->plain && i < size; i++)
        self->cells[at + i].state = state;
}

/* Whether replicas decide between an element's stores, so that the rules name the winner. */
static bool decided(const shadow *self, size_t at) {
    const cell *first = &self->cells[at];
    return !(self->in_place && self->epochs[at].type) && !(first->marks & (DISTURBED | FORGOTTEN)) &&
           !(first->lanes & MODEL_BIT(SHADOW_ANY_LANE)) && known(self, at, self->epochs[at].width);
}

/* Storing the value that was there is no change. */
static unsigned changers(const shadow *self, size_t at) {
    unsigned lanes = 0;
    for (unsigned lane = 0; lane < MODEL_LANES; lane++)
        if (self->cells[at].lanes & MODEL_BIT(lane) &&
            memcmp(self->stored[lane] + at, self->bytes + at, self->epochs[at].width) != 0)
            lanes |= MODEL_BIT(lane);
    return lanes;
}

static void end_stores(shadow *self, size_t at, bool merged) {
    const epoch *open = &self->epochs[at];
    unsigned lanes = self->cells[at].lanes;
    if (decided(self, at)) {
        lanes = changers(self, at);
        if (open->op == MODEL_STORE_ANY)
            lanes &= -lanes;
        else if (several(lanes) && merged)
            shadow_add_report(self, at, SVMX_ERROR_CONFLICT);
    }
    if (lanes && !several(lanes))
        memcpy(self->bytes + at, self->stored[__builtin_ctz(lanes)] + at, open->width);
    for (size_t i = 0; i < open->width; i++) {
        self->cells[at + i].state = several(lanes) ? ONE_OF_THE_STORES : KNOWN;
        self->cells[at + i].lanes = (uint8_t)lanes;
    }
    if (self->cells[at].marks & FORGOTTEN)
        set_state(self, at, open->width, UNKNOWN);
}

/* Ends the epoch of the element that holds a byte. */
static void end_epoch(shadow *self, size_t byte, bool merged) {
    size_t width = self->epochs[byte].width, at = width ? byte - byte % width : byte;
    if (self->cells[at].marks & CHANGED && self->epochs[at].op >= MODEL_STORE)
        end_stores(self, at, merged);
    for (size_t i = at; i < at + width; i++) {
        self->cells[i].marks = 0;
        self->epochs[i] = (epoch){.blurred = self->epochs[i].blurred};
    }
}

void shadow_access(shadow *self, size_t offset, size_t size, const model_effect *access) {
    for (size_t i = offset; !self->plain && i < offset + size; i++) {
        end_epoch(self, i, access->kind != MODEL_OVERWRITE);
        self->epochs[i].blurred = false;
    }
    /* It stays owed, but no longer for the sake of these bytes. */
    if (access->kind == MODEL_OVERWRITE)
        shadow_take_report(self, offset, size);
}

static bool joins(const epoch *open, const model_effect *update, unsigned lane) {
    if (open->op != update->op || open->type != update->type || open->width != update->width ||
        open->unordered != ((update->flags & MODEL_UNORDERED) != 0))
        return false;
    bool whole = lane == SHADOW_ANY_LANE || open->members & MODEL_BIT(SHADOW_ANY_LANE);
    return open->unordered || (!whole && (open->blurred || !(open->members & MODEL_BIT(lane))));
}

static void make_way(shadow *self, size_t offset, const model_effect *effect, unsigned lane) {
    size_t size = model_run_length(effect);
    if (effect->kind < MODEL_ATOMIC)
        shadow_access(self, offset, size, effect);
    for (size_t i = offset; effect->kind >= MODEL_ATOMIC && i < offset + size; i++)
        if (!joins(&self->epochs[i], effect, lane))
            end_epoch(self, i, true);
}

static void join(shadow *self, size_t offset, const model_effect *effect, unsigned lane) {
    self->plain = false;
    for (epoch *open = self->epochs + offset, *end = open + model_run_length(effect); open < end; open++)
        *open = (epoch){.op = (uint8_t)effect->op,
                        .type = (uint8_t)effect->type,
                        .width = (uint8_t)effect->width,
                        .members = (uint8_t)(open->members | MODEL_BIT(lane)),
                        .unordered = (effect->flags & MODEL_UNORDERED) != 0,
                        .read = open->read || effect->inputs,
                        .blurred = open->blurred};
}

void shadow_enter(shadow *const shadows[MODEL_RANGES], const model_step *step, unsigned lane) {
    /* Reads come first, so that what an overwrite drops is merged if the launch reads it too. */
    for (int reads = 1; reads >= 0; reads--)
        for (unsigned r = 0; r < MODEL_RANGES && shadows[r]; r++)
            if ((step->plan.effects[r].kind == MODEL_READ) == reads)
                MODEL_EACH_RUN(at, step, r) {
                    make_way(shadows[r], at, &step->plan.effects[r], lane);
                }
    /* Only now, since two ranges of one launch may overlap. */
    for (unsigned r = 0; r < MODEL_RANGES && shadows[r]; r++)
        if (step->plan.effects[r].kind >= MODEL_ATOMIC)
            MODEL_EACH_RUN(at, step, r) {
                join(shadows[r], at, &step->plan.effects[r], lane);
            }
}

bool shadow_is_settled(const shadow *self, size_t offset, size_t size) {
    for (size_t i = offset; !self->plain && i < offset + size; i++)
        if (self->cells[i].marks & CHANGED && self->epochs[i].op >= MODEL_STORE)
            return false;
    return known(self, offset, size);
}

bool shadow_races(const shadow *self, size_t offset, const model_effect *update, unsigned lane) {
    for (size_t i = offset; self->in_place && i < offset + model_run_length(update); i++)
        if (self->epochs[i].read && joins(&self->epochs[i], update, lane))
            return true;
    return false;
}

void shadow_disturb(shadow *self, size_t offset, size_t size) {
    for (size_t i = offset; !self->plain && i < offset + size; i++)
        if (self->cells[i].marks & CHANGED)
            self->cells[i - self->cells[i].place].marks |= DISTURBED;
}

void shadow_turn_to(shadow *self, size_t offset, size_t size, unsigned lanes, bool pieces) {
    unsigned moved = 0;
    for (unsigned lane = 0; lane < MODEL_LANES; lane++) {
        size_t *latest = self->latest[lane];
        if (!(lanes & MODEL_BIT(lane)))
            continue;
        if (latest[0] != offset || latest[1] != size || several(lanes) || pieces)
            moved |= MODEL_BIT(lane) | MODEL_BIT(SHADOW_ANY_LANE);
        latest[0] = offset;
        latest[1] = several(lanes) || pieces ? 0 : size;
    }
    for (size_t i = 0; moved && !self->plain && i < self->size; i++) {
        const cell *here = &self->cells[i];
        if (here->marks & CHANGED && (self->epochs[i].members | (here->place ? here->borders : 0)) & moved)
            self->cells[i - here->place].marks |= MERGED;
    }
    for (size_t i = 0; size && i <= size; i += pieces ? 1 : size)
        self->cells[offset + i].borders |= (uint8_t)lanes;
}

void shadow_blur(shadow *self, size_t offset, size_t size) {
    shadow_disturb(self, offset, size);
    self->plain = false;
    /* An epoch ends for whole elements. */
    for (size_t i = offset; i < offset + size;) {
        size_t width = self->epochs[i].width ? self->epochs[i].width : 1;
        i -= i % width;
        for (size_t end = i + width; i < end; i++)
            self->epochs[i].blurred = true;
    }
}

void shadow_set(shadow *self, size_t offset, const unsigned char *bytes, size_t size) {
    memcpy(self->bytes + offset, bytes, size);
    set_state(self, offset, size, KNOWN);
}

void shadow_copy(shadow *to, size_t to_offset, const shadow *from, size_t from_offset, size_t size) {
    shadow_set(to, to_offset, from->bytes + from_offset, size);
    for (size_t i = 0; !from->plain && i < size; i++)
        if (from->cells[from_offset + i].state != KNOWN)
            set_state(to, to_offset + i, 1, UNKNOWN);
}

/* Notes a lane's change to an element. Returns whether another device may have changed it in this epoch. */
static bool note_change(shadow *self, size_t at, const model_effect *effect, unsigned lane) {
    cell *cells = self->cells + at;
    if (!cells->marks) {
        for (model_u32 i = 0; i < effect->width; i++)
            cells[i] =
                (cell){cells[i].state == KNOWN ? KNOWN : UNKNOWN, CHANGED, (uint8_t)i, 0, cells[i].borders};
        /* What is left of an earlier element no longer goes with the byte before it. */
        cells[effect->width].place = 0;
    }
    bool again = lane == SHADOW_ANY_LANE && cells->lanes & MODEL_BIT(lane);
    cells->lanes |= (uint8_t)MODEL_BIT(lane);
    /* Two of svmx's choices of device share one plane, so the earlier store is forgotten. */
    cells->marks |= again && model_stores(effect) ? FORGOTTEN : 0;
    /* An early merge shows only in the changes that follow it. */
    cells->marks |= self->epochs[at].blurred || cells->marks & MERGED ? DISTURBED : 0;
    return again || several(cells->lanes);
}

static model_u64 load(const unsigned char *bytes, size_t width) {
    model_u64 bits = 0;
    for (size_t i = 0; i < width; i++)
        bits |= (model_u64)bytes[i] << 8 * i;
    return bits;
}

static void save(unsigned char *bytes, size_t width, model_u64 bits) {
    for (size_t i = 0; i < width; i++)
        bytes[i] = (unsigned char)(bits >> 8 * i);
}

static void store(shadow *self, size_t at, const model_effect *effect, model_u32 key, unsigned lane) {
    unsigned char *stored = self->stored[lane] + at;
    if (effect->kind == MODEL_WIDE)
        for (model_u32 i = 0; i < effect->width; i++)
            stored[i] = model_byte(effect, key * effect->width + i, 0);
    else
        save(stored, effect->width, model_operand(effect, key));
}

static double real_value(model_u64 bits, size_t width) {
    uint32_t low = (uint32_t)bits;
    float single;
    double value;
    memcpy(&single, &low, sizeof single);
    memcpy(&value, &bits, sizeof value);
    return width == sizeof single ? (double)single : value;
}

static bool sums_exactly(double value) {
    return isinf(value) || (fabs(value) < 0x1p20 && fpclassify(fmod(value, 1)) == FP_ZERO);
}

/* Whether a number is whole units of model_extreme(). */
static bool is_extreme(double value, size_t width) {
    return isfinite(value) && fpclassify(fmod(value, width == sizeof(float) ? 0x1p124 : 0x1p1020)) == FP_ZERO;
}

static void add_real(shadow *self, size_t at, const model_effect *effect, model_u64 operand, bool shared) {
    double old = real_value(load(self->bytes + at, effect->width), effect->width);
    double addend = real_value(operand, effect->width), sum = old + addend;
    float single = (float)sum;
    memcpy(self->bytes + at, effect->width == sizeof single ? (void *)&single : (void *)&sum, effect->width);
    if (!sums_exactly(old) || !sums_exactly(addend))
        self->cells[at].marks |= NOT_SMALL;
    /* Such addends are all positive, so no order overflows unless this one does. */
    if (!(effect->flags & MODEL_EXTREME) || !is_extreme(old, effect->width) ||
        !is_extreme(real_value(load(self->bytes + at, effect->width), effect->width), effect->width))
        self->cells[at].marks |= NOT_EXTREME;
    /* Devices differ in which NaN a sum gives. */
    bool rounded = self->cells[at].marks & NOT_SMALL && self->cells[at].marks & NOT_EXTREME;
    if (isnan(old) || (rounded && shared))
        set_state(self, at, effect->width, UNKNOWN);
}

static bool less(model_u64 a, model_u64 b, const model_effect *effect) {
    if (effect->type >= MODEL_F32) {
        double x = real_value(a, effect->width), y = real_value(b, effect->width);
        return x < y || (x <= y && signbit(x) && !signbit(y));
    }
    bool is_signed = (effect->type - MODEL_U8) % 2;
    model_u64 sign = is_signed ? (model_u64)1 << (8 * effect->width - 1) : 0;
    return (a ^ sign) < (b ^ sign);
}

static model_u64 combine(model_u64 old, model_u64 operand, const model_effect *effect) {
    if (effect->type >= MODEL_F32 && isnan(real_value(operand, effect->width)))
        return old;
    if (effect->type >= MODEL_F32 && isnan(real_value(old, effect->width)))
        return operand;
    switch (effect->op) {
    case MODEL_ADD:
        return old + operand;
    case MODEL_XOR:
        return old ^ operand;
    case MODEL_AND:
        return old & operand;
    case MODEL_OR:
        return old | operand;
    case MODEL_MIN:
        return less(operand, old, effect) ? operand : old;
    default:
        return less(old, operand, effect) ? operand : old;
    }
}

/* Mixes the element at `at` into `key`, as a lane sees it in its epoch. False if the rules leave that open.
 */
static bool read_input(const shadow *self, size_t at, const model_effect *effect, unsigned lane,
                       model_u32 *key) {
    const cell *first = &self->cells[at];
    unsigned lanes = first->marks ? first->lanes : 0;
    bool own_store = lanes && model_stores(effect);
    for (model_u32 i = 0; i < effect->width; i++)
        *key = model_hash(*key, (own_store ? self->stored[lane] : self->bytes)[at + i]);
    if (lanes && (lanes != MODEL_BIT(lane) || lane == SHADOW_ANY_LANE))
        return false;
    return own_store ? !(first->marks & FORGOTTEN) : known(self, at, effect->width);
}

static void update(shadow *self, const model_step *step, unsigned r, model_u32 element, unsigned lane) {
    const model_effect *effect = &step->plan.effects[r];
    model_u32 key = element, partner = model_partner(effect, step->plan.items, element);
    size_t offset = step->places[r].offset, at = offset + model_offset(effect, element * effect->width);
    bool sure = !model_is_input(effect, partner) ||
                read_input(self, offset + model_offset(effect, partner * effect->width), effect, lane, &key);
    bool contested = note_change(self, at, effect, lane);
    unsigned char *bytes = self->bytes + at;
    if (model_stores(effect)) {
        store(self, at, effect, key, lane);
        self->cells[at].marks |= sure ? 0 : FORGOTTEN;
        if (contested && effect->op == MODEL_STORE && (!decided(self, at) || several(changers(self, at))))
            self->reports->possible |= MODEL_BIT(SVMX_ERROR_CONFLICT);
    } else if (!sure || !known(self, at, effect->width)) {
        set_state(self, at, effect->width, UNKNOWN);
    } else if (model_order_matters(effect)) {
        add_real(self, at, effect, model_operand(effect, key), contested || lane == SHADOW_ANY_LANE);
    } else if (effect->kind == MODEL_CUSTOM) {
        for (model_u32 word = 0; word < MODEL_CUSTOM_WORDS; word++, bytes += 4)
            save(bytes, 4, model_bump(effect, key, word, (model_u32)load(bytes, 4)));
    } else {
        model_u64 operand = model_operand(effect, key) & ~(model_u64)0 >> (64 - 8 * effect->width);
        save(bytes, effect->width, combine(load(bytes, effect->width), operand, effect));
    }
}

static void write_byte(shadow *const shadows[], const model_step *step, unsigned r, model_u32 item,
                       model_u32 index) {
    const model_effect *effect = &step->plan.effects[r];
    size_t at = step->places[r].offset + model_offset(effect, index);
    unsigned char byte = model_byte(effect, index, shadows[r]->bytes[at]);
    bool sure = effect->kind == MODEL_OVERWRITE || effect->width > 1 || known(shadows[r], at, 1);
    for (unsigned s = 0; s < MODEL_RANGES; s++) {
        size_t source = model_input(&step->plan.effects[s], effect, step->plan.items, item, index);
        if (source == MODEL_NOWHERE)
            continue;
        source += step->places[s].offset;
        byte ^= shadows[s]->bytes[source];
        sure &= known(shadows[s], source, 1);
    }
    shadows[r]->bytes[at] = byte;
    set_state(shadows[r], at, 1, sure ? KNOWN : UNKNOWN);
}

void shadow_launch(shadow *const shadows[MODEL_RANGES], const model_step *step, unsigned lane) {
    for (unsigned r = 0; r < MODEL_RANGES; r++) {
        const model_effect *effect = &step->plan.effects[r];
        for (model_u32 item = 0; effect->kind > MODEL_READ && item < step->plan.items; item++) {
            model_walk walk = model_walk_start(effect, step->plan.items, item);
            while (model_walk_next(effect, &walk)) {
                if (effect->kind >= MODEL_ATOMIC)
                    update(shadows[r], step, r, walk.element, lane);
                for (model_u32 i = 0; effect->kind < MODEL_ATOMIC && i < effect->width; i++)
                    write_byte(shadows, step, r, item, walk.element * effect->width + i);
            }
        }
    }
}

size_t shadow_compare(shadow *self, size_t offset, const unsigned char *bytes, size_t size, size_t *first) {
    if (self->plain && memcmp(self->bytes + offset, bytes, size) == 0)
        return 0;
    size_t wrong = 0;
    unsigned candidates = 0; /* The lanes whose store matches the element so far. */
    bool within = false;
    for (size_t i = 0, at = offset; i < size; i++, at++) {
        cell *here = &self->cells[at];
        bool right = here->state == UNKNOWN || bytes[i] == self->bytes[at];
        if (here->state == ONE_OF_THE_STORES) {
            if (!within || here->place == 0)
                candidates = here->lanes;
            for (unsigned lane = 0; lane <= MODEL_LANES; lane++)
                if (self->stored[lane][at] != bytes[i])
                    candidates &= ~MODEL_BIT(lane);
            right = candidates != 0;
        }
        within = here->state == ONE_OF_THE_STORES;
        if (!right && wrong++ == 0)
            *first = i;
        if (right && here->state != KNOWN) {
            self->bytes[at] = bytes[i];
            here->state = KNOWN;
        }
    }
    return wrong;
}
