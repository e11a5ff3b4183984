/* Applies a window's packs to the host's copy, on the workers. */
#include "base/floats.h"
#include "memory/command.h"
#include "merge/combine.h"
#include "merge/job.h"

/* The starting values of a strip stay in the first-level cache while every pack passes over it. */
enum { STRIP_BYTES = 16384 };

static const size_t bytes_a_worker = 512 * SVMX__KIB;

typedef struct apply_task {
    svmx__task task;
    const svmx__merge_plan *plan;
    svmx__window window;
    uint32_t begin, end; /* elements of the window */
    bool looks, conflict;
    uint32_t conflict_at, conflict_devices[2];
    unsigned count;
    svmx__pack packs[];
} apply_task;

/* A pack, and how far it has been read. */
typedef struct cursor {
    const uint32_t *index;
    const char *values;
    uint32_t form, slot, count;
} cursor;

#define INLINE static inline __attribute__((always_inline))

INLINE uint64_t load(const char *from, size_t i, uint32_t size) {
    uint64_t bits = 0;
    memcpy(&bits, from + i * size, size);
    return bits;
}

/* A pack's value for element `i`, or NULL if its device left that as `start`. */
static const char *change_of(const apply_task *job, unsigned p, uint32_t i, const char *start) {
    const svmx__pack *pack = &job->packs[p];
    const size_t size = job->plan->rule.element;
    uint32_t slot;
    if (!svmx__pack_find(pack->on_host, job->window.elements, i, &slot))
        return NULL;
    const char *value = (const char *)pack->on_host +
                        svmx__pack_values(pack->form, pack->count, job->window.elements) + slot * size;
    return memcmp(value, start, size) != 0 ? value : NULL;
}

static void note_conflict(apply_task *job, unsigned second, uint32_t i, const char *start) {
    for (unsigned p = 0; p < second && job->looks && !job->conflict; p++) {
        job->conflict = change_of(job, p, i, start) != NULL;
        job->conflict_at = job->window.first + i;
        job->conflict_devices[0] = job->packs[p].participant->device->index;
        job->conflict_devices[1] = job->packs[second].participant->device->index;
    }
}

/* An element has no room for the excess of a sum that overflowed, so this starts from the first pack. */
static uint64_t sum_again(const apply_task *job, unsigned last, uint32_t i, const char *start) {
    const uint32_t size = job->plan->rule.type == SVMX_F32 ? 4 : 8;
    const uint64_t first = load(start, 0, size);
    uint64_t sum = first;
    uint64_t excess = 0;
    for (unsigned p = 0; p <= last; p++) {
        const char *value = change_of(job, p, i, start);
        if (value)
            sum =
                svmx__accumulate(sum, &excess, load(value, 0, size), first, SVMX_ADD, job->plan->type, size);
    }
    return sum;
}

/* `size` is 0 for wide elements, which only store. */
INLINE void fold(apply_task *job, unsigned p, uint32_t i, char *to, const char *next, const char *start,
                 uint32_t op, uint32_t type, uint32_t size) {
    if (size == 0 || op == SVMX_STORE) {
        const size_t bytes = size ? size : job->plan->rule.element;
        if (memcmp(next, start, bytes) == 0)
            return;
        if (memcmp(to, start, bytes) == 0)
            memcpy(to, next, bytes);
        else
            note_conflict(job, p, i, start);
        return;
    }
    const uint64_t sum = load(to, 0, size);
    const uint64_t value = load(next, 0, size);
    const uint64_t first = load(start, 0, size);
    const bool float_sum =
        size >= 4 && op == SVMX_ADD && (type & ~SVMX__FLUSH) == (size == 4 ? SVMX_F32 : SVMX_F64);
    if (value == first)
        return;
    const uint64_t result = float_sum && !svmx__is_finite(sum, size) && !svmx__is_nan(sum, size)
                                ? sum_again(job, p, i, start)
                                : svmx__combine(sum, value, first, op, type, size);
    memcpy(to, &result, size);
}

/* An integer's change adds the same whether or not it is zero. */
INLINE void add(char *to, const char *next, const char *start, uint32_t size) {
    const uint64_t sum = load(to, 0, size) + load(next, 0, size) - load(start, 0, size);
    memcpy(to, &sum, size);
}

/* Sums 16 bytes of floats as fold() would, unless a sum is not finite. It then changes nothing. */
#define ADD_REALS(name, real, integer)                                                     \
    INLINE bool name(char *to, const char *next, const char *start) {                      \
        typedef real reals __attribute__((vector_size(16)));                               \
        typedef integer bits __attribute__((vector_size(16)));                             \
        const integer infinity = (integer)svmx__infinity(sizeof(real));                    \
        bits sum, value, first;                                                            \
        memcpy(&sum, to, 16);                                                              \
        memcpy(&value, next, 16);                                                          \
        memcpy(&first, start, 16);                                                         \
        const bits plain = (bits)((reals)sum + ((reals)value - (reals)first));             \
        const bits wild = (plain & infinity) == infinity;                                  \
        const bits kept = value == first, alone = sum == first;                            \
        const bits result = (kept & sum) | (~kept & ((alone & value) | (~alone & plain))); \
        if (load((const char *)&wild, 0, 8) | load((const char *)&wild, 1, 8))             \
            return false;                                                                  \
        memcpy(to, &result, 16);                                                           \
        return true;                                                                       \
    }
ADD_REALS(add_floats, float, int32_t)
ADD_REALS(add_doubles, double, int64_t)

INLINE bool add_reals(char *to, const char *next, const char *start, uint32_t size) {
    return size == 4 ? add_floats(to, next, start) : add_doubles(to, next, start);
}

INLINE void fold_strip(apply_task *job, unsigned p, cursor *pack, uint32_t begin, uint32_t end,
                       char *restrict data, const char *restrict starts, uint32_t op, uint32_t type,
                       uint32_t size) {
    const size_t bytes = size ? size : job->plan->rule.element;
    const char *restrict values = pack->values;
    size_t slot = pack->slot;
#define FOLD(i, value)                                                                                      \
    fold(job, p, (uint32_t)(i), data + (i)*bytes, values + (value)*bytes, starts + ((i)-begin) * bytes, op, \
         type, size)
    if (pack->form == SVMX__RAW && p == 0) { /* the lowest device's values stand, changed or not */
        memcpy(data + begin * bytes, values + begin * bytes, (end - begin) * bytes);
    } else if (pack->form == SVMX__RAW) {
        size_t i = begin;
        /* A fixed count lets the compiler use vectors. */
        for (; op == SVMX_ADD && (type == SVMX_U32 || type == SVMX_U64) && i + 16 <= end; i += 16)
            for (size_t k = i; k < i + 16; k++)
                add(data + k * size, values + k * size, starts + (k - begin) * size, size);
        const bool reals = size >= 4 && op == SVMX_ADD && type == (size == 4 ? SVMX_F32 : SVMX_F64);
        while (reals && i + 16 / bytes <= end &&
               add_reals(data + i * size, values + i * size, starts + (i - begin) * size, size))
            i += 16 / bytes;
        for (; i < end; i++)
            FOLD(i, i);
    } else if (pack->form == SVMX__RECORDS) {
        for (; slot < pack->count && pack->index[slot] < end; slot++)
            FOLD((size_t)pack->index[slot], slot);
    } else {
        for (size_t word = begin / 32; word * 32 < end; word++) {
            uint32_t mask = pack->index[word];
            mask &= word == begin / 32 ? ~0U << begin % 32 : ~0U;
            mask &= word == end / 32 ? (1U << end % 32) - 1 : ~0U;
            for (; mask; mask &= mask - 1, slot++)
                FOLD(word * 32 + (size_t)__builtin_ctz(mask), slot);
        }
    }
#undef FOLD
    pack->slot = (uint32_t)slot;
}

/* The sums that are commonly dense get loops of their own. */
static void fold_any(apply_task *job, unsigned p, cursor *pack, uint32_t begin, uint32_t end, char *data,
                     const char *starts) {
    const uint32_t op = job->plan->rule.op;
    const uint32_t type = job->plan->type;
#define WITH(op, type, size) fold_strip(job, p, pack, begin, end, data, starts, op, type, size)
    switch (job->plan->rule.type ? job->plan->rule.element : 0) {
    case 1:
        WITH(op, type, 1);
        break;
    case 2:
        WITH(op, type, 2);
        break;
    case 4:
        if (op == SVMX_ADD && type == SVMX_F32)
            WITH(SVMX_ADD, SVMX_F32, 4);
        else if (op == SVMX_ADD && job->plan->rule.type != SVMX_F32)
            WITH(SVMX_ADD, SVMX_U32, 4);
        else
            WITH(op, type, 4);
        break;
    case 8:
        if (op == SVMX_ADD && type == SVMX_F64)
            WITH(SVMX_ADD, SVMX_F64, 8);
        else if (op == SVMX_ADD)
            WITH(SVMX_ADD, SVMX_U64, 8);
        else
            WITH(op, type, 8);
        break;
    default:
        WITH(op, 0, 0);
    }
#undef WITH
}

static svmx_status run(svmx__task *task) {
    apply_task *job = (apply_task *)task;
    const svmx__merge_plan *plan = job->plan;
    const size_t size = plan->rule.element;
    const uint32_t strip = (uint32_t)(STRIP_BYTES / size);
    char *data = plan->on_host + job->window.first * size;
    _Alignas(16) char starts[STRIP_BYTES];
    cursor cursors[SVMX_MAX_DEVICES];
    bool sparse = true;
    const uint64_t mode = svmx__floats_set(SVMX__FLOATS_DEFAULT);
    for (unsigned p = 0; p < job->count; p++) {
        const svmx__pack *pack = &job->packs[p];
        cursors[p] = (cursor){
            pack->on_host + SVMX__PACK_HEADER,
            (const char *)pack->on_host + svmx__pack_values(pack->form, pack->count, job->window.elements),
            pack->form,
            pack->form == SVMX__RAW ? 0 : svmx__pack_rank(pack->on_host, job->window.elements, job->begin),
            pack->count};
        sparse &= pack->form == SVMX__RECORDS;
    }
    for (uint32_t begin = job->begin, end; begin < job->end; begin = end) {
        if (sparse) { /* skip to the next record, and touch no page that has none */
            begin = job->end;
            for (const cursor *c = cursors; c < cursors + job->count; c++)
                begin = c->slot < c->count && c->index[c->slot] < begin ? c->index[c->slot] : begin;
        }
        end = (uint32_t)svmx__min((size_t)begin + strip, job->end);
        if (!sparse)
            memcpy(starts, data + begin * size, (end - begin) * size);
        for (const cursor *c = cursors; c < cursors + job->count && sparse; c++)
            for (uint32_t slot = c->slot; slot < c->count && c->index[slot] < end; slot++)
                memcpy(starts + (c->index[slot] - begin) * size, data + c->index[slot] * size, size);
        for (unsigned p = 0; p < job->count; p++)
            fold_any(job, p, &cursors[p], begin, end, data, starts);
    }
    (void)svmx__floats_set(mode);
    return SVMX_OK;
}

static void end(svmx__task *task) {
    const apply_task *job = (apply_task *)task;
    if (job->conflict)
        svmx__merge_conflict(job->plan, job->conflict_at, job->conflict_devices[0], job->conflict_devices[1]);
}

static svmx_status submit(const svmx__task_type *type, const apply_task *shape, const svmx__pack *packs,
                          svmx__deps *deps, svmx__task *parent, svmx__task **task) {
    apply_task *job =
        svmx__task_new(parent->scheduler, type, sizeof *job + shape->count * sizeof *packs, NULL, deps);
    if (!job)
        return SVMX_ERROR_HOST_MEMORY;
    memcpy(&job->plan, &shape->plan, sizeof *job - offsetof(apply_task, plan));
    memcpy(job->packs, packs, shape->count * sizeof *packs);
    job->task.label =
        (svmx__label){type->run == run ? SVMX__WORK_APPLY : SVMX__WORK_NONE, "apply", shape->plan->buffer};
    svmx__task_submit(&job->task, parent);
    *task = &job->task;
    return SVMX_OK;
}

/* A record costs a cache miss, which is as much as many bytes that come in order. */
static size_t effort(const svmx__pack *packs, unsigned count) {
    size_t bytes = 0;
    for (unsigned p = 0; p < count; p++)
        bytes += packs[p].form == SVMX__RECORDS ? packs[p].count * (size_t)256 : packs[p].size;
    return bytes;
}

static svmx_status divide(svmx__task *task) {
    static const svmx__task_type type = {SVMX__ON_WORKER, run, end};
    const apply_task *whole = (apply_task *)task;
    const size_t parts = svmx__min(svmx__divide_up(effort(whole->packs, whole->count), bytes_a_worker),
                                   task->scheduler->worker_limit);
    const size_t step = svmx__round_up(svmx__divide_up(whole->end, parts), 128);
    const size_t first = whole->plan->box.offset + whole->window.first * whole->plan->rule.element;
    if (whole->packs[0].form != SVMX__RECORDS)
        svmx__host_expect(&whole->plan->buffer->host,
                          (svmx__range){first, first + whole->end * whole->plan->rule.element});
    for (size_t begin = 0; begin < whole->end; begin += step) {
        apply_task part = {.plan = whole->plan,
                           .window = whole->window,
                           .begin = (uint32_t)begin,
                           .end = (uint32_t)svmx__min(begin + step, whole->end),
                           .looks = whole->looks,
                           .count = whole->count};
        svmx__deps none = {0};
        svmx__task *child;
        SVMX__TRY(submit(&type, &part, whole->packs, &none, task, &child));
    }
    return SVMX_OK;
}

svmx_status svmx__step_host(svmx__merge_job *job, svmx__window window, const svmx__pack *packs,
                            unsigned count, svmx__deps *deps, svmx__task **task) {
    static const svmx__task_type at_once = {SVMX__INLINE, run, end};
    static const svmx__task_type divided = {SVMX__INLINE, divide, NULL};
    const apply_task whole = {.plan = &job->plan,
                              .window = window,
                              .end = window.elements,
                              .count = count,
                              .looks = job->plan.rule.op == SVMX_STORE && !job->checker && !job->plan.repeat};
    return submit(effort(packs, count) <= bytes_a_worker / 8 ? &at_once : &divided, &whole, packs, deps,
                  &job->task, task);
}
