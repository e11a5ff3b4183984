/* From a program's text to its facts. */
#include "job.h"

#include "program/prelude.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

typedef struct parts {
    const char *prelude;
    const char *includes; /* the lines that stand for -include */
    const char *source;
    const char *options;
} parts;

/* Moves each -include from the options that are split already to the others, where the prelude finds it. */
static const char *with_includes(const job *it) {
    const char *options = it->options;
    size_t kept = 0;
    for (char **word = it->more_options; *word; word++) {
        if (strcmp(*word, "-include") == 0 && word[1] && !strpbrk(word[1], "\"\\"))
            options = format("%s -include \"%s\"", options, *++word);
        else
            it->more_options[kept++] = *word;
    }
    it->more_options[kept] = NULL;
    return options;
}

static parts parts_of(const job *it) {
    parts found = {"", "", it->text, it->options};
    if (it->has_prelude) {
        const char *end = strstr(it->text, svmx__line_one);
        found.prelude = end ? format("%.*s", (int)(end - it->text), it->text) : "";
        found.source = end ? end + strlen(svmx__line_one) : it->text;
    } else {
        static svmx_context context;
        const svmx__device device = {.context = &context};
        svmx__prelude prelude;
        if (svmx__prelude_make(&device, NULL, with_includes(it), false, &prelude) != SVMX_OK)
            abort();
        found.prelude = prelude.text;
        found.options = prelude.options;
    }
    const char *includes = strstr(found.prelude, "\n#include ");
    if (includes) {
        found.includes = includes + 1;
        found.prelude = format("%.*s", (int)(includes - found.prelude), found.prelude);
    }
    found.source = svmx__after_mark(found.source);
    return found;
}

/* Lists and reads the included files. One that has changed since `began` may not be what clang read. */
static const char *read_included(const compiled *made, struct timespec began, svmx__facts *facts,
                                 named_text *texts) {
    for (size_t i = 0; i < made->included_count; i++) {
        /* Links are kept, so that a cache sees when one is turned to another file. */
        const char *name = made->included[i];
        const char *path = *name == '/' ? name : format("%s/%s", get_current_dir_name(), name);
        bool is_listed = false;
        for (uint32_t j = 0; j < facts->file_count; j++)
            is_listed |= strcmp(facts->files[j].path, path) == 0;
        if (is_listed)
            continue;
        const int file = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
        struct stat about;
        contents all;
        if (file < 0 || !read_all(file, MOST_TEXT, &all) || fstat(file, &about) != 0 ||
            !S_ISREG(about.st_mode) || all.size > MOST_TEXT || strlen(all.start) != all.size)
            return format("%s is not a file of text of at most %d MiB", name, MOST_TEXT >> 20);
        close(file);
        if (about.st_ctim.tv_sec > began.tv_sec ||
            (about.st_ctim.tv_sec == began.tv_sec && about.st_ctim.tv_nsec >= began.tv_nsec))
            facts->repeatable = false;
        texts[facts->file_count] = (named_text){name, all.start};
        PUSH(facts->files, facts->file_count) =
            (svmx__included){path, all.size, svmx__facts_hash(all.start, all.size)};
    }
    return NULL;
}

static unsigned lines_in(const char *text) {
    unsigned count = 0;
    for (; (text = strchr(text, '\n')); text++)
        count++;
    return count;
}

#define START_MARK "#pragma svmx start\n"

/* Takes the source from clang's output, which numbers its lines as those of the whole input. */
static const char *expanded_source(char *output, unsigned lines_before) {
    char *at = strstr(output, "\n" START_MARK);
    char *text = NULL;
    size_t size;
    FILE *out = at ? open_memstream(&text, &size) : NULL;
    if (!out)
        return NULL;
    at += 1 + strlen(START_MARK);
    for (char *line; (line = strsep(&at, "\n")) && (at || *line);) {
        char *rest = line;
        const unsigned long number =
            starts_with(line, "#line ") ? strtoul(line + strlen("#line "), &rest, 10) : 0;
        if (!number || !starts_with(rest, " \"<stdin>\""))
            fprintf(out, "%s\n", line);
        else if (number > lines_before)
            fprintf(out, "#line %lu \"" SOURCE_NAME "\"\n", number - lines_before);
    }
    return fclose(out) == 0 ? text : NULL;
}

static compiled compile(const job *it, const arguments *common, const char *input) {
    if (it->expands)
        return run_clang(it, common, "-E -frewrite-includes -fuse-line-directives", input);
    static const char mode[] =
        "-c -emit-llvm -gline-tables-only -fdebug-compilation-dir=. -cl-kernel-arg-info "
        "-fno-strict-aliasing -Xclang -disable-llvm-passes -Xclang -disable-lifetime-markers";
    const compiled made = run_clang(it, common, mode, input);
    if (!made.why || !(strstr(made.why, "function") || strstr(made.why, "undeclared")))
        return made;
    /* clang's own table of built-in functions has gaps, such as vload_half. Its header is whole, but slow. */
    return run_clang(it, common, format("%s -cl-no-stdinc -Xclang -finclude-default-header", mode), input);
}

static const char *unknown(svmx__facts *facts, const char *why, bool repeatable) {
    facts->why = why;
    facts->repeatable &= repeatable;
    return NULL;
}

const char *read_program(const job *it, svmx__facts *facts) {
    *facts = (svmx__facts){.why = "", .repeatable = true};
    if (it->size > MOST_TEXT)
        return unknown(facts, format("the source has more than %d MiB", MOST_TEXT >> 20), true);
    if (strlen(it->text) != it->size)
        return unknown(facts, "the source has bytes of 0, so it is binary or UTF-16; save it as UTF-8", true);
    const parts text = parts_of(it);
    arguments common;
    const char *why = make_arguments(it, text.options, &common);
    if (why)
        return unknown(facts, why, true);

    struct timespec began;
    clock_gettime(CLOCK_REALTIME_COARSE, &began);
    const char *head =
        format("#line 1 \"" PRELUDE_NAME "\"\n%s\n" START_MARK "%s\n#line 1 \"" SOURCE_NAME "\"\n",
               text.prelude, text.includes);
    const compiled made = compile(it, &common, format("%s%s\n", head, text.source));
    named_text *texts = allocate(made.included_count + 2, sizeof *texts);
    texts[0] = (named_text){"the source", text.source};
    texts[1] = (named_text){"the build options' macros", common.macros};
    if ((why = read_included(&made, began, facts, texts + 2)))
        return unknown(facts, why, false);
    /* Only an error in the source's own text is sure to recur. That for a missing file is "fatal". */
    const bool recurs = !made.why || (made.included_count == 0 && strstr(made.why, SOURCE_NAME ":") &&
                                      !strstr(made.why, "fatal error"));
    if ((why = find_vendor_macro(it, common.has_features, texts, facts->file_count + 2)) || made.why)
        return unknown(facts, why ? why : made.why, recurs);
    const char *expanded = it->expands ? expanded_source(made.output.start, lines_in(head)) : NULL;
    if (it->expands)
        return expanded ? expanded : unknown(facts, "clang did not give the text", false);
    return (why = read_kernels(made.output.start, made.output.size, facts)) ? unknown(facts, why, false)
                                                                            : NULL;
}
