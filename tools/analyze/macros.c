/*
 * Looks for macros whose values a driver sets and clang cannot know. A name counts if a condition of the
 * preprocessor tests it, or a macro that one tests mentions it, even in text that clang skipped.
 */
#include "job.h"

#include <ctype.h>
#include <stdlib.h>

/* Wherever they appear, and whatever the program defines. */
static const char vendors[] = "__NV* __nv* __CUDA_ARCH* __AMD* __amd* __AMDGCN* __gfx* __GPU__ __CPU__ "
                              "__INTEL* __intel* __IGC* __MESA* POCL* __POCL* "
                              "__pocl* OCLGRIND* LLVM_* CLANG_MAJOR __clang* __llvm__ __SPIR* __GNUC* "
                              "__VERSION__ __COUNTER__ __DATE__ __TIME*";

/* Those that a device's description may settle. Some drivers define these extensions without listing them. */
static const char described[] =
    "__OPENCL_VERSION__ __IMAGE_SUPPORT__ __EMBEDDED_PROFILE__ FP_FAST_FMA* CL_DEVICE_* "
    "CL_VERSION_2_1 CL_VERSION_2_2 __opencl_c_* cl_khr_int64 cles_khr_int64 cl_khr_fp16 cl_khr_subgroup* "
    "cl_khr_depth_images cl_clang_*";

/* Some drivers make macros of built-in functions, and some do not. */
static const char functions[] =
    "min max clamp abs mad fma select sqrt printf barrier inline atomic_* atom_* get_* as_* "
    "convert_* native_* vload* vstore* work_group_* sub_group_*";

/* Reserved names that mean the same to every OpenCL compiler on this system. */
static const char settled[] =
    "__OPENCL_C_VERSION__ __OPENCL_CPP_VERSION__ __CL_CPP_VERSION_* "
    "__ENDIAN_LITTLE__ __FAST_RELAXED_MATH__ __cplusplus "
    "__LINE__ __FILE__ __VA_ARGS__ __NVCC__ __CUDACC__ __DEVICE_EMULATION__ __HIPCC__ "
    "__METAL_VERSION__ _WIN32 _WIN64 _MSC_VER __APPLE__ _OPENMP _SYS_* __CLANG_REWRITTEN_INCLUDES";

typedef struct mention {
    const char *name;
    const char *macro; /* in whose definition it is, or NULL */
    const char *file;
    unsigned line;
    bool is_tested;
} mention;

typedef struct scan {
    mention *mentions; /* in conditions and definitions, and vendors' names anywhere */
    size_t count;
    const char *undefined; /* the names that the source starts by undefining */
} scan;

typedef struct reader {
    const char *at;
    unsigned line;
} reader;

/* The character at hand, after any breaks of continued lines. */
static char peek(reader *r) {
    while (r->at[0] == '\\' && r->at[1 + strspn(r->at + 1, " \t\r")] == '\n') {
        r->at += 2 + strspn(r->at + 1, " \t\r");
        r->line++;
    }
    return *r->at;
}

static char next(reader *r) {
    const char c = peek(r);
    r->at += c != 0;
    r->line += c == '\n';
    return c;
}

static bool accept(reader *r, char c) {
    return peek(r) == c && next(r);
}

static bool ends_line(char c) {
    return !c || c == '\n' || c == '\r';
}

static bool in_word(char c) {
    return isalnum((unsigned char)c) || c == '_';
}

/* Gives a word, "#", "##", or "." for any other token; or "" for a space or a comment. */
static const char *token(reader *r, char word[128]) {
    const char c = next(r);
    if (in_word(c)) {
        size_t length = 0;
        for (word[length++] = c; in_word(peek(r)); next(r))
            if (length < 127)
                word[length++] = peek(r);
        word[length] = 0;
        return word;
    }
    if (c == '#' || (c == '%' && accept(r, ':')))
        return accept(r, '#') || accept(r, '%') ? "##" : "#";
    if (c == '/' && accept(r, '*')) {
        for (char inside; (inside = next(r)) && !(inside == '*' && accept(r, '/'));)
            ;
        return "";
    }
    const bool is_comment = c == '/' && accept(r, '/');
    if (!is_comment && c != '"' && c != '\'')
        return isspace((unsigned char)c) || (unsigned char)c > 127 ? "" : ".";
    for (char inside; !ends_line(peek(r)) && ((inside = next(r)) != c || is_comment);)
        if (inside == '\\' && !is_comment)
            next(r);
    return is_comment ? "" : ".";
}

/* Gives the next token of the line, or NULL at its end. */
static const char *token_in_line(reader *r, char word[128]) {
    while (!ends_line(peek(r))) {
        const char *it = token(r, word);
        if (*it)
            return it;
    }
    return NULL;
}

static void scan_line(scan *s, reader *r, const char *file) {
    char word[128];
    mention each = {.file = file};
    const char *it = token_in_line(r, word);
    if (it && strcmp(it, "#") == 0 && (it = token_in_line(r, word))) {
        each.is_tested = is_among(it, "if* elif* embed");
        if (strcmp(it, "embed") == 0)
            it = "#embed";
        else if (strcmp(it, "define") == 0 && (it = token_in_line(r, word)))
            each.macro = format("%s", it);
    }
    for (; it; it = token_in_line(r, word)) {
        if (*it != '.' && (each.is_tested || each.macro || is_among(it, vendors))) {
            each.name = format("%s", it);
            each.line = r->line;
            PUSH(s->mentions, s->count) = each;
        }
    }
}

/* Reads the #undef lines that a text starts with, and a `#line 1` after them. */
static void scan_start(scan *s, reader *r) {
    char word[128];
    for (reader ahead = *r; starts_with(ahead.at, "#undef "); *r = ahead) {
        ahead.at += strlen("#undef ");
        const char *name = token_in_line(&ahead, word);
        if (!name || !in_word(*name) || !accept(&ahead, '\n'))
            return;
        s->undefined = format("%s %s", name, s->undefined);
    }
    if (starts_with(r->at, "#line 1\n"))
        r->line = 0;
}

static void scan_text(scan *s, const named_text *source, bool is_first) {
    reader r = {source->text, 1};
    if (is_first)
        scan_start(s, &r);
    do
        scan_line(s, &r, source->name);
    while (next(&r));
}

static int by_macro(const void *a, const void *b) {
    const char *first = ((const mention *)a)->macro;
    const char *second = ((const mention *)b)->macro;
    return strcmp(first ? first : "", second ? second : "");
}

/* The first mention in a definition of this name, or NULL. */
static mention *definition_of(const scan *s, const char *name) {
    const mention key = {.macro = name};
    mention *found = bsearch(&key, s->mentions, s->count, sizeof key, by_macro);
    while (found && found > s->mentions && by_macro(found - 1, &key) == 0)
        found--;
    return found;
}

static bool is_given(const job *it, const char *name) {
    for (size_t i = 0; i < it->define_count; i++)
        if (starts_with(it->defines[i], name) && strchr("=", it->defines[i][strlen(name)]))
            return true;
    return is_among(name, it->extensions);
}

static bool is_doubtful(const job *it, bool has_features, const scan *s, const mention *m) {
    if (is_among(m->name, s->undefined))
        return false;
    /* Before 3.0, compilers differ on which features have macros. */
    if (is_given(it, m->name) && (has_features || !starts_with(m->name, "__opencl_c_")))
        return false;
    if (!m->is_tested || is_among(m->name, vendors))
        return is_among(m->name, vendors) && !is_among(m->name, settled);
    const bool is_reserved = m->name[0] == '_' && (m->name[1] == '_' || isupper((unsigned char)m->name[1]));
    return is_among(m->name, "## #embed") || is_among(m->name, described) || is_among(m->name, functions) ||
           (is_reserved && !is_among(m->name, settled) && !definition_of(s, m->name));
}

static void mark_tested(const scan *s, const char *name) {
    mention *first = definition_of(s, name);
    if (!first || first->is_tested)
        return;
    mention *end = first;
    for (; end < s->mentions + s->count && by_macro(end, first) == 0; end++)
        end->is_tested = true;
    for (; first < end; first++)
        mark_tested(s, first->name);
}

const char *find_vendor_macro(const job *it, bool has_features, const named_text *texts, size_t count) {
    scan s = {.undefined = ""};
    for (size_t i = 0; i < count; i++)
        scan_text(&s, &texts[i], i == 0);
    if (s.count == 0)
        return NULL;
    qsort(s.mentions, s.count, sizeof *s.mentions, by_macro);
    for (size_t i = 0; i < s.count && !s.mentions[i].macro; i++)
        if (s.mentions[i].is_tested)
            mark_tested(&s, s.mentions[i].name);
    for (const mention *m = s.mentions; m < s.mentions + s.count; m++)
        if (is_doubtful(it, has_features, &s, m))
            return format("line %u of %s depends on %s, so a driver may compile other text than clang does",
                          m->line, m->file,
                          strcmp(m->name, "##") == 0 ? "a name that it pastes together" : m->name);
    return NULL;
}
