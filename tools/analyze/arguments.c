/*
 * Turns a device and a user's build options into clang's arguments. Only options that are understood get
 * there, each joined to its value, so no text of the user's can become an option of another kind.
 */
#include "job.h"

#include <llvm/Config/llvm-config.h>

static const char spaces[] = " \t\n\v\f\r";

/* These change what a source means, or which macros it sees. */
static const char passed[] = "-cl-single-precision-constant -cl-fast-relaxed-math -cl-finite-math-only";

/* These change only how good the code is, or what the log says. Any other -cl- option is a vendor's. */
static const char dropped[] =
    "-cl-* -w -W* -g -g0 -g1 -g2 -g3 -O -O0 -O1 -O2 -O3 -O4 -O5 -Os -Oz -nv-* -fbin-* -fno-bin-* "
    "-save-temps* -ze-* -qcom-*";

/* Double quotes keep spaces in an option, and a backslash keeps a space or a quote. */
static size_t split(const char *at, const char ***words) {
    size_t count = 0;
    char *to = allocate(strlen(at) + 1, 1);
    for (at += strspn(at, spaces); *at; at += strspn(at, spaces), to++) {
        PUSH(*words, count) = to;
        for (bool quoted = false; *at && (quoted || !strchr(spaces, *at)); at++) {
            if (*at == '\\' && at[1] && (at[1] == '"' || strchr(spaces, at[1])))
                *to++ = *++at;
            else if (*at == '"')
                quoted = !quoted;
            else
                *to++ = *at;
        }
    }
    return count;
}

static void add(arguments *made, const char *argument) {
    PUSH(made->each, made->count) = argument;
}

static void add_device(const job *it, arguments *made) {
    /* SPIR has every extension and feature, unless its macro is gone. */
    static const char *const fixed[] = {CLANG,
                                        "-x",
                                        "cl",
                                        "-nostdlibinc",
                                        "-w",
                                        "-fno-crash-diagnostics",
                                        "-fno-color-diagnostics",
                                        "-fno-caret-diagnostics",
                                        "-ferror-limit=1",
                                        "-O1",
                                        "-U__SPIR__",
                                        "-U__IMAGE_SUPPORT__"};
    for (size_t i = 0; i < SVMX__COUNT(fixed); i++)
        add(made, fixed[i]);
    if (LLVM_VERSION_MAJOR >= 16)
        add(made, "--no-default-config");
    add(made, it->address_bits == 32 ? "--target=spir-unknown-unknown" : "--target=spir64-unknown-unknown");
    for (size_t i = 0; i < it->define_count; i++)
        add(made, format("-D%s", it->defines[i]));
}

/* Devices list their features from OpenCL C 3.0 on. 2.0 has these, and 1.x has none. */
static const char features_of_2[] =
    "__opencl_c_generic_address_space __opencl_c_program_scope_global_variables "
    "__opencl_c_atomic_order_acq_rel "
    "__opencl_c_atomic_order_seq_cst __opencl_c_atomic_scope_device __opencl_c_atomic_scope_all_devices "
    "__opencl_c_work_group_collective_functions __opencl_c_pipes __opencl_c_device_enqueue __opencl_c_images "
    "__opencl_c_read_write_images";

static void add_extensions(const job *it, const char *language, arguments *made) {
    const bool is_3 = strstr(language, "3.") || strstr(language, "2021");
    const bool is_2 = !is_3 && (strstr(language, "2.0") || strstr(language, "++"));
    const char *list = "-cl-ext=-all";
    const char **names = NULL;
    const size_t count = split(format("%s %s", it->extensions, is_2 ? features_of_2 : ""), &names);
    for (size_t i = 0; i < count; i++) {
        const bool is_feature = starts_with(names[i], "__opencl_c_");
        const bool counts =
            is_feature ? is_3 || (is_2 && is_among(names[i], features_of_2)) : starts_with(names[i], "cl");
        if (!counts || strpbrk(names[i], ",=(-"))
            continue;
        list = format("%s,+%s", list, names[i]);
        add(made, format("-D%s=1", names[i]));
    }
    made->has_features = is_3;
    add(made, "-Xclang");
    add(made, list);
}

/* -D, -U or -I. clang would take a value that starts with @ for a file of more arguments. */
static const char *add_valued(arguments *made, char letter, const char *value) {
    if (!value || !*value || (letter != 'I' && *value == '@'))
        return format("the build option -%c lacks a %s", letter, letter == 'I' ? "folder" : "name");
    if (letter == 'D' && strchr(value, '\''))
        return format("drivers differ on the quote in the build option -D%s", value);
    add(made, format("-%c%s%s", letter, letter == 'I' && strchr("@-=$", *value) ? "./" : "", value));
    if (letter == 'D')
        made->macros = format("%s#define %s\n", made->macros, value);
    return NULL;
}

const char *make_arguments(const job *it, const char *options, arguments *made) {
    const char **words = NULL;
    size_t count = split(options, &words);
    for (char **more = it->more_options; *more; more++)
        PUSH(words, count) = *more;
    const char *language = it->language;
    for (size_t i = 0; i < count; i++)
        language = starts_with(words[i], "-cl-std=") ? words[i] + strlen("-cl-std=") : language;

    *made = (arguments){.macros = ""};
    add_device(it, made);
    add_extensions(it, language, made);
    add(made, format("-cl-std=%s", language));
    for (size_t i = 0; i < count; i++) {
        const char *word = words[i];
        if (is_among(word, "-D* -U* -I*")) {
            const char *why = add_valued(made, word[1], word[2] ? word + 2 : ++i < count ? words[i] : NULL);
            if (why)
                return why;
        } else if (is_among(word, passed)) {
            add(made, word);
        } else if (!is_among(word, dropped) || is_among(word, "-cl-ext* -Wp,*")) {
            return format("the build option %s is not known, and may change what the source means", word);
        }
    }
    /* Someone who names a file expects the headers beside it to be found. */
    const char *slash = strrchr(it->path, '/');
    return slash ? add_valued(made, 'I', format("%.*s", (int)(slash + 1 - it->path), it->path)) : NULL;
}
