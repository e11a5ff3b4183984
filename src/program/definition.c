#include "program/definition.h"

#include <string.h>

static const char word_letters[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_";

/* The first of `ends` that no backslash is before, or the text's end. */
static const char *unescaped(const char *at, const char *ends) {
    for (; *at && !strchr(ends, *at); at++)
        at += at[0] != '\\' || !at[1] ? 0 : at[1] == '\r' && at[2] == '\n' ? 2 : 1;
    return at;
}

static const char *after_blanks(const char *at) {
    for (;;) {
        at += strspn(at, " \t\n\v\f\r");
        if (at[0] != '/' || (at[1] != '/' && at[1] != '*'))
            return at;
        const char *end = at[1] == '/' ? unescaped(at, "\n") : strstr(at + 2, "*/");
        at = !end ? at + strlen(at) : end + (at[1] == '*' ? 2 : 0);
    }
}

/* A directive counts as one token. */
static const char *next_token(const char *at) {
    const size_t word = strspn(at, word_letters);
    if (*at == '#' || *at == '"' || *at == '\'')
        at = unescaped(at + 1, *at == '#' ? "\n" : *at == '"' ? "\"\n" : "'\n");
    return after_blanks(at + (word ? word : *at != 0));
}

bool svmx__definition_find(const char *text, const char *name, svmx__definition *found) {
    const size_t length = strlen(name);
    for (const char *at = after_blanks(text); *at; at = next_token(at)) {
        if (strspn(at, word_letters) != length || strncmp(at, name, length) != 0 || *next_token(at) != '(')
            continue;
        size_t depth = 0;
        do {
            at = next_token(at);
            depth += (size_t)(*at == '(') - (*at == ')');
        } while (*at && depth > 0);
        if (*at && *next_token(at) == '{') {
            *found = (svmx__definition){at, next_token(at) + 1};
            return true;
        }
    }
    return false;
}
