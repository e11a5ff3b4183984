/*
 * Runs random kernels on the driver, and holds the facts against what they really touched. One text is both
 * what is analysed and what runs: there, an access only notes its site and index in the work-item's own
 * record.
 */
#include "common.h"
#include "generate.h"

#include <stdlib.h>

enum {
    WORDS = 384,              /* of the range */
    MARGIN = 64,              /* words before it and after it that are recorded too */
    FAR = WORDS + 2 * MARGIN, /* the place for every other index */
    RECORD = FAR + 1,
    MOST_ITEMS = 24 * 6,
    RUNS = 2 /* with different data */
};

static const char head[] =
    "#define ADD(a, b) (int)((uint)(a) + (uint)(b))\n"
    "#define SUB(a, b) (int)((uint)(a) - (uint)(b))\n"
    "#define MUL(a, b) (int)((uint)(a) * (uint)(b))\n"
    "#define REST int n, int m, int big, global const int *data\n"
    "#define IDS const int x = get_global_id(0), y = get_global_id(1);\n"
    "#define END }\n"
    "constant int table[] = {3, -2, 0, 7};\n"
    "#ifdef FAR\n"
    "void note(global uchar *p, int site, long index, int words) {\n"
    "    for (long at = index + MARGIN; at < index + MARGIN + words; at++)\n"
    "        p[at >= 0 && at < FAR ? at : FAR] |= 1 << site;\n"
    "}\n"
    "#define BEGIN(number) void k##number(global uchar *p, REST) { IDS\n"
    "#define LOAD(site, index, words) note(p, site, index, words)\n"
    "#define STORE LOAD\n"
    "#else\n"
    "#define BEGIN(number) kernel void k##number(global uint *p, REST) { IDS uint sum = 0;\n"
    "#define vload1(zero, at) *(at)\n"
    "#define vstore1(value, zero, at) *(at) = value\n"
    "#define uint1 uint\n"
    "#define LOAD(site, index, words) { uint##words loaded = vload##words(0, p + (index)); }\n"
    "#define STORE(site, index, words) vstore##words((uint##words)sum, 0, p + (index))\n"
    "#endif\n";

typedef struct trial {
    const char *source;
    svmx__work work;
    int32_t numbers[3];
    const uint8_t *records[RUNS];
} trial;

typedef struct tally {
    size_t footprints, exact, tight, witnesses;
} tally;

static char *write_program(unsigned kernels, uint64_t *random) {
    char *source;
    size_t size;
    FILE *out = open_memstream(&source, &size);
    assert_that(out, "no memory");
    fputs(head, out);
    for (unsigned i = 0; i < kernels; i++)
        generate_kernel(out, i, random);
    fputs("#ifdef FAR\nkernel void run(global uchar *p, REST, int which) {\n"
          "p += (FAR + 1) * (get_global_id(0) - get_global_offset(0) + get_global_size(0) * "
          "(get_global_id(1) - get_global_offset(1)));\n",
          out);
    for (unsigned i = 0; i < kernels; i++)
        fprintf(out, "if (which == %u) k%u(p, n, m, big, data);\n", i, i);
    fputs("}\n#endif\n", out);
    fclose(out);
    return source;
}

static const char *line_of(const char *source, uint32_t line) {
    while (--line > 0)
        source = strchr(source, '\n') + 1;
    return source;
}

static void check(const trial *t, bool holds, const char *what, int64_t offset) {
    if (holds)
        return;
    const char *text = line_of(t->source, t->work.kernel->place.line);
    const svmx_grid *g = t->work.grid;
    const svmx_grid *p = t->work.part;
    test_fail(__FILE__, __LINE__,
              "%s, at byte %lld; n %d, m %d, big %d; grid %zux%zu from %zu,%zu by %zux%zu; part %zux%zu from "
              "%zu,%zu\n%.*s",
              what, (long long)offset, t->numbers[0], t->numbers[1], t->numbers[2], g->global[0],
              g->global[1], g->offset[0], g->offset[1], g->local[0], g->local[1], p->global[0], p->global[1],
              p->offset[0], p->offset[1], (int)(strstr(text, "\nEND") - text), text);
}

static const uint8_t *record_of(const trial *t, unsigned run, size_t x, size_t y) {
    const svmx_grid *g = t->work.grid;
    return t->records[run] + RECORD * (x - g->offset[0] + g->global[0] * (y - g->offset[1]));
}

/* The bits of the sites that a kernel's text has for these kinds. */
static unsigned sites_in_text(const trial *t, unsigned kinds) {
    unsigned sites = 0;
    for (const char *at = line_of(t->source, t->work.kernel->place.line); strncmp(at, "END", 3) != 0;
         at = line_of(at, 2))
        if ((kinds & SVMX__LOADS && strncmp(at, "LOAD(", 5) == 0) ||
            (kinds & SVMX__STORES && strncmp(at, "STORE(", 6) == 0))
            sites |= 1U << (strchr(at, '(')[1] - '0');
    return sites;
}

static void check_boxes(const trial *t, unsigned kinds, tally *counts) {
    const svmx_grid *part = t->work.part;
    const unsigned sites = sites_in_text(t, kinds);
    bool inferred[4 * WORDS];
    bool exact;
    const size_t bytes = mark_boxes(&t->work, 0, kinds, sizeof inferred, inferred, &exact);
    size_t real = 0;
    for (unsigned run = 0; run < RUNS; run++) {
        uint8_t seen[WORDS] = {0};
        for (size_t y = part->offset[1]; y < part->offset[1] + part->global[1]; y++)
            for (size_t x = part->offset[0]; x < part->offset[0] + part->global[0]; x++)
                for (size_t i = 0; i < WORDS; i++)
                    seen[i] |= record_of(t, run, x, y)[MARGIN + i] & sites;
        real = 0;
        for (size_t i = 0; i < sizeof inferred; i++) {
            check(t, inferred[i] || !seen[i / 4], "the boxes miss a byte", (int64_t)i);
            check(t, !exact || !inferred[i] || seen[i / 4], "exact boxes have a byte too many", (int64_t)i);
            real += seen[i / 4] != 0;
        }
    }
    counts->footprints += real > 0;
    counts->exact += real > 0 && exact;
    counts->tight += real > 0 && 10 * bytes <= 11 * real;
}

static void check_witness(const trial *t, const svmx__site *site, const svmx__witness *w) {
    const svmx_grid *part = t->work.part;
    check(t,
          w->id[0] - part->offset[0] < part->global[0] && w->id[1] - part->offset[1] < part->global[1] &&
              !w->id[2],
          "a witness is not in the part", w->offset);
    /* Stores to the same bytes stand for each other, where data chooses among them. */
    const unsigned sites = site->kind == SVMX__STORES
                               ? sites_in_text(t, SVMX__STORES)
                               : 1U << (line_of(t->source, site->place.line)[strlen("LOAD(")] - '0');
    const bool is_near = w->offset >= -4 * MARGIN && w->offset < 4 * (FAR - MARGIN);
    const size_t place = is_near ? (size_t)(w->offset + 4 * MARGIN) / 4 : FAR;
    for (unsigned run = 0; run < RUNS; run++) {
        unsigned seen = 0;
        for (size_t i = 0; i < RECORD; i++)
            seen |= !w->has_offset || i == place ? record_of(t, run, w->id[0], w->id[1])[i] : 0;
        check(t, seen & sites, "a witness is not real", w->offset);
    }
}

static void check_witnesses(const trial *t, uint64_t *random, tally *counts) {
    const size_t width = 4 + test_random(random) % 100;
    const svmx_box allowed[] = {svmx__box_of((svmx__range){0, 1 + test_random(random) % 200}),
                                svmx__box_normal((svmx_box){test_random(random) % 64, width, 12,
                                                            width + test_random(random) % 9, 1})};
    const svmx__parameter_facts *p = &t->work.kernel->parameters[0];
    for (const svmx__site *site = p->sites; site < p->sites + p->site_count; site++) {
        svmx__witness w;
        if (svmx__facts_find_access(&t->work, site, &w))
            check_witness(t, site, &w);
        if (!svmx__facts_find_outside(&t->work, site, allowed, 2, &w))
            continue;
        check_witness(t, site, &w);
        const svmx_box byte = svmx__box_of((svmx__range){(size_t)w.offset, (size_t)w.offset + 1});
        check(t,
              w.has_offset && (w.offset < 0 ||
                               !(svmx__box_overlap(allowed[0], byte) || svmx__box_overlap(allowed[1], byte))),
              "a witness is not outside", w.offset);
        counts->witnesses++;
    }
}

typedef struct rig {
    svmx_context *ctx;
    svmx_kernel *run;
    uint8_t *records;
    int32_t *data;
} rig;

static void record(const rig *r, trial *t, int32_t which, uint64_t *random) {
    static uint8_t records[RUNS][MOST_ITEMS * RECORD];
    for (unsigned run = 0; run < RUNS; run++) {
        int32_t data[64];
        for (size_t i = 0; i < SVMX__COUNT(data); i++)
            data[i] = (int32_t)(test_random(random) % 8 ? test_random(random) % 40 - 8 : test_random(random));
        memset(records[run], 0, sizeof records[run]);
        test_put(r->ctx, r->data, data, sizeof data);
        test_put(r->ctx, r->records, records[run], sizeof records[run]);
        const svmx_arg args[] = {svmx_write(r->records, sizeof records[run]),
                                 svmx_value(&t->numbers[0], 4),
                                 svmx_value(&t->numbers[1], 4),
                                 svmx_value(&t->numbers[2], 4),
                                 svmx_read(r->data, sizeof data),
                                 svmx_value(&which, 4)};
        assert_ok(svmx_launch(r->run, 0, t->work.grid, args, SVMX__COUNT(args), NULL));
        assert_ok(svmx_copy(r->ctx, records[run], r->records, sizeof records[run]));
        t->records[run] = records[run];
    }
}

static void try_kernel(const rig *r, trial t, int32_t which, uint64_t *random, tally *counts) {
    static const int32_t bigs[] = {INT32_MAX, INT32_MIN, INT32_MAX - 9, -1, -20, 1 << 30, 65536, 100};
    t.numbers[0] = 1 + (int32_t)(test_random(random) % 20);
    t.numbers[1] = 1 + (int32_t)(test_random(random) % 20);
    t.numbers[2] = bigs[test_random(random) % SVMX__COUNT(bigs)];
    /* One local size, since a driver may compile again for each. */
    svmx_grid grid = {2, {4 * (1 + test_random(random) % 6), 2 * (1 + test_random(random) % 3)}, {4, 2}};
    for (unsigned d = 0; d < 2; d++)
        grid.offset[d] = test_random(random) % 3 ? 0 : test_random(random) % 7;
    svmx_grid part = grid;
    t.work.values =
        (svmx__value_bytes[]){{0}, {&t.numbers[0], 4}, {&t.numbers[1], 4}, {&t.numbers[2], 4}, {0}};
    t.work.grid = &grid;
    t.work.part = &part;
    record(r, &t, which, random);
    for (unsigned i = 0; i < 4; i++) {
        check_boxes(&t, SVMX__LOADS, counts);
        check_boxes(&t, SVMX__STORES, counts);
        check_witnesses(&t, random, counts);
        for (unsigned d = 0; d < 2; d++) {
            const size_t first = test_random(random) % grid.global[d];
            part.offset[d] = grid.offset[d] + first;
            part.global[d] = 1 + test_random(random) % (grid.global[d] - first);
            grid.local[d] = i == 2 ? 0 : grid.local[d];
        }
    }
}

Test(generated, facts_hold_for_what_kernels_really_touch) {
    const char *seed = getenv("SVMX_TEST_SEED");
    uint64_t random = seed ? strtoull(seed, NULL, 10) : 1;
    const unsigned kernels = (unsigned)test_scale(120, 24);
    char *source = write_program(kernels, &random);
    const svmx__facts *facts = facts_of(source, "");

    rig r = {test_open(TEST_COPY, 1)};
    char options[64];
    snprintf(options, sizeof options, "-w -DMARGIN=%d -DFAR=%d", MARGIN, FAR);
    svmx_program *program;
    assert_ok(svmx_program_build(r.ctx, source, options, &program));
    assert_ok(svmx_kernel_create(program, "run", &r.run));
    r.records = test_alloc(r.ctx, MOST_ITEMS * RECORD);
    r.data = test_alloc(r.ctx, 64 * sizeof *r.data);

    tally counts = {0};
    for (unsigned i = 0; i < kernels; i++) {
        char name[16];
        snprintf(name, sizeof name, "k%u", i);
        const trial t = {source, {kernel_in(facts, name)}};
        assert_that(t.work.kernel->parameters[0].summary != SVMX__DOES_UNKNOWN, "%s: %s", name,
                    t.work.kernel->parameters[0].why);
        for (size_t round = 0; round < test_scale(3, 1); round++)
            try_kernel(&r, t, (int32_t)i, &random, &counts);
    }
    /* The whole range, never exact, and no witness, would pass all of the above. */
    cr_log_info("%zu footprints, %zu tight, %zu exact; %zu witnesses", counts.footprints, counts.tight,
                counts.exact, counts.witnesses);
    cr_assert(2 * counts.tight > counts.footprints && 3 * counts.exact > counts.footprints &&
              counts.witnesses > kernels);
    svmx_kernel_release(r.run);
    svmx_program_release(program);
    svmx_context_release(r.ctx);
    free(source);
}
