#include "generate.h"

#include "base/base.h"
#include "support/fixture.h"

typedef struct writer {
    FILE *out;
    uint64_t *random;
    unsigned variables; /* v0 and on are in scope */
    unsigned sites, loops;
    bool is_wild; /* it may use data, and numbers that wrap */
} writer;

static unsigned below(writer *w, size_t n) {
    return (unsigned)(test_random(w->random) % n);
}

static void expand(writer *w, const char *pattern, unsigned depth);

/* Expands one of the patterns. The last `wild` of them are only for wild kernels. */
static void pick(writer *w, const char *const *patterns, size_t count, size_t wild, unsigned depth) {
    expand(w, patterns[below(w, count - (w->is_wild ? 0 : wild))], depth);
}

static void leaf(writer *w) {
    static const char *const leaves[] = {"x",
                                         "x",
                                         "x",
                                         "y",
                                         "y",
                                         "@v",
                                         "@v",
                                         "@v",
                                         "@v",
                                         "n",
                                         "m",
                                         "@k",
                                         "(int)get_local_id(0)",
                                         "(int)get_group_id(0)",
                                         "(int)get_global_size(0)",
                                         "(int)(get_group_id(1) * get_local_size(1) + get_local_id(1))",
                                         "(int)get_global_offset(0)",
                                         "(int)get_num_groups(0)",
                                         "(int)get_local_size(0)",
                                         "big",
                                         "data[x & 63]",
                                         "table[y & 3]"};
    pick(w, leaves, SVMX__COUNT(leaves), 3, 0);
}

static void expression(writer *w, unsigned depth) {
    static const char *const forms[] = {"ADD(@e, @e)",
                                        "ADD(@e, @e)",
                                        "SUB(@e, @e)",
                                        "ADD(@e, @k)",
                                        "SUB(@e, @k)",
                                        "MUL(@e, @k)",
                                        "ADD(MUL(@e, n), @e)",
                                        "ADD(MUL(y, m), x)",
                                        "(@e / @d)",
                                        "(@e % @d)",
                                        "(int)((uint)@e % @d)",
                                        "(int)((uint)@e / @d)",
                                        "min(@e, @e)",
                                        "max(@e, @e)",
                                        "clamp(@e, 0, n)",
                                        "(@c ? @e : @e)",
                                        "(@e >> @s)",
                                        "(int)((uint)@e << @s)",
                                        "(@e & 7)",
                                        "(@e & ~3)",
                                        "(int)abs(@e | 1)",
                                        "(@e ^ @k)",
                                        "(@e | @k)",
                                        "select(@e, @e, (int)@c)",
                                        "(int)(((ulong)@e + 1) % @d)",
                                        "(int)@c",
                                        "MUL(@e, @e)",
                                        "(@e & @e)",
                                        "(@e ^ @e)",
                                        "(@e | @e)",
                                        "~@e",
                                        "(int)(char)@e",
                                        "(int)(uchar)@e",
                                        "(int)(ushort)@e",
                                        "(int)((uint)@e >> (@e & 31))",
                                        "(int)((ulong)@e >> 60)",
                                        "(int)min((uint)@e, (uint)@e)",
                                        "(int)max((ulong)@e, (ulong)@e)",
                                        "(@e / ((@e & 7) + 1))",
                                        "(@e % ((@e & 7) + 1))",
                                        "mad24(@e & 255, n, x)",
                                        "data[@e & 63]",
                                        "SUB(ADD(@e, big), big)"};
    if (depth == 0 || below(w, 4) == 0)
        leaf(w);
    else
        pick(w, forms, SVMX__COUNT(forms), 17, depth - 1);
}

static void condition(writer *w, unsigned depth) {
    static const char *const forms[] = {"(@e < @e)",
                                        "(@e < n)",
                                        "(@e >= @k)",
                                        "(@e <= @e)",
                                        "(@e == @e)",
                                        "(@e != @k)",
                                        "((uint)@e < (uint)@e)",
                                        "(@e > 0 && @e < m)",
                                        "(@e < @k || @e > n)",
                                        "((ulong)@e > (ulong)@e)",
                                        "(data[y & 63] < @e)"};
    pick(w, forms, SVMX__COUNT(forms), 1, depth);
}

static void site(writer *w) {
    static const char *const indices[] = {
        "@e", "@e", "ADD(MUL(@e, n), @e)", "(uint)@e", "(long)@e + @e", "(long)y * m + x"};
    if (w->sites == MOST_SITES)
        return;
    fprintf(w->out, "\n%s(%u, ", below(w, 2) ? "LOAD" : "STORE", w->sites++);
    pick(w, indices, SVMX__COUNT(indices), 0, below(w, 3));
    fprintf(w->out, ", %u);\n", below(w, 4) ? 1 : 2 + below(w, 3));
}

/* `@V` is the variable that the statement makes, and `@+` brings it into scope. */
static void statement(writer *w, unsigned depth) {
    static const char *const plain[] = {
        "@a",
        "@a",
        "@a",
        "if (@c) return;",
        "if (@c) { @b }",
        "if (@c) { @b } else { @b }",
        "{ int @V = @e; @+ @b }",
        "{ int @V = @e; if (@c) @V = @e; @+ @b }",
        "switch (@e) { case 0: { @b } break; case 1: { @b } default: { @b } }"};
    static const char *const loops[] = {
        "for (int @V = 0; @V < @l; @V++) { @+ @b }",
        "for (int @V = @l; @V < @l; @V += @d) { @+ @b }",
        "for (int @V = x; @V < n; @V++) { @+ @b }",
        "for (int @V = x; @V < n * m; @V += get_global_size(0)) { @+ @b }",
        "for (int @V = @l; @V >= 0; @V--) { @+ if (@c) continue; @b }",
        "for (int @V = x; (uint)@V > 0; @V--) { @+ @b }",
        "for (int @V = 0; @V <= y; @V++) { @+ @b if (@c) break; }",
        "for (int @V = 0; @V != n; @V++) { @+ if (@c) return; @b }",
        "for (int @V = m; @V > 0; @V /= 2) { @+ @b }",
        "for (int @V = 1; @V < n; @V <<= 1) { @+ @b }",
        "{ int @V = @l; @+ do { @b } while (++@V < @l); }",
        "{ int @V = 0; @+ for (; @V < @l; @V += 3) { @b } @b }",
        "{ int @V = 0; @+ for (int i = 0; i < n; i++) { @b if (@c) @V++; } @b }",
        "for (char c = 120; c != -125; c = (char)(c + 1)) { int @V = c; @+ @b }",
        "for (int @V = 0; data[@V & 63] > 0 && @V < 9; @V++) { @+ @b }"};
    const unsigned variables = w->variables;
    if (depth == 0) {
        site(w);
    } else if (w->loops < 2 && below(w, 3) == 0) {
        w->loops++;
        pick(w, loops, SVMX__COUNT(loops), 1, depth - 1);
        w->loops--;
    } else {
        pick(w, plain, SVMX__COUNT(plain), 0, depth - 1);
    }
    w->variables = variables;
}

static void expand(writer *w, const char *pattern, unsigned depth) {
    static const char *const divisors[] = {"n", "m", "2", "3", "4"};
    static const char *const limits[] = {
        "n", "m", "x", "(y + 1)", "(x - 2)", "@k", "(n - x)", "min(x + 3, n)", "(@e % 12)"};
    const unsigned own = w->variables;
    for (const char *at = pattern; *at; at++) {
        switch (*at == '@' ? *++at : 0) {
        case 'e':
            expression(w, (unsigned)svmx__min(depth, 2));
            break;
        case 'c':
            condition(w, (unsigned)svmx__min(depth, 1));
            break;
        case 'k':
            fprintf(w->out, "%u", below(w, 7));
            break;
        case 's':
            fprintf(w->out, "%u", 1 + below(w, 3));
            break;
        case 'd':
            pick(w, divisors, SVMX__COUNT(divisors), 0, 0);
            break;
        case 'l':
            pick(w, limits, SVMX__COUNT(limits), 0, 1);
            break;
        case 'v':
            w->variables ? fprintf(w->out, "v%u", below(w, w->variables)) : fputs("x", w->out);
            break;
        case 'V':
            fprintf(w->out, "v%u", own);
            break;
        case '+':
            w->variables++;
            break;
        case 'a':
            site(w);
            break;
        case 'b':
            for (unsigned i = 1 + below(w, 2); i > 0; i--)
                statement(w, depth);
            break;
        default:
            fputc(*at, w->out);
        }
    }
}

void generate_kernel(FILE *out, unsigned number, uint64_t *random) {
    writer w = {out, random};
    w.is_wild = below(&w, 2);
    fprintf(out, "BEGIN(%u)\n", number);
    do
        statement(&w, 1 + below(&w, 3));
    while (w.sites == 0 || below(&w, 3) == 0);
    fputs("\nEND\n", out);
}
