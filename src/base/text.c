#include "base/text.h"

#include "base/base.h"

#include <stdio.h>

/* The length of the well-formed UTF-8 character at `text`, or 0. */
static size_t decode(const unsigned char *text, uint32_t *code) {
    static const uint32_t least[] = {0, 0, 0x80, 0x800, 0x10000};
    *code = *text;
    if (*text < 0x80)
        return 1;
    if (*text < 0xc0 || *text >= 0xf8)
        return 0;
    const size_t length = *text < 0xe0 ? 2 : *text < 0xf0 ? 3 : 4;
    *code &= 0x7fU >> length;
    for (size_t i = 1; i < length; i++) {
        if ((text[i] & 0xc0) != 0x80)
            return 0;
        *code = *code << 6 | (text[i] & 0x3fU);
    }
    return *code < least[length] || *code > 0x10ffff || (*code >= 0xd800 && *code < 0xe000) ? 0 : length;
}

/* Line separators and the marks that turn text round count too. */
static bool is_control(uint32_t code) {
    return code < 0x20 || (code >= 0x7f && code < 0xa0) || (code >= 0x2028 && code <= 0x202e) ||
           (code >= 0x2066 && code <= 0x2069);
}

/* Spells the character at `*text`, and moves past it. */
static size_t spell(char piece[8], const unsigned char **text, svmx__medium medium) {
    const unsigned char *at = *text;
    uint32_t code;
    const size_t length = decode(at, &code);
    *text += svmx__max(length, 1);
    if (length && (code == '\\' || (code == '"' && medium == SVMX__FOR_JSON)))
        return (size_t)snprintf(piece, 8, "\\%c", *at);
    if (length && !is_control(code)) {
        memcpy(piece, at, length);
        return length;
    }
    if (medium == SVMX__FOR_JSON)
        return (size_t)snprintf(piece, 8, "\\u%04x", length ? code & 0xffffU : 0xfffdU);
    *text = at + 1;
    return (size_t)snprintf(piece, 8, "\\x%02x", *at);
}

char *svmx__escape(char *to, size_t size, const char *text, svmx__medium medium) {
    size_t used = 0;
    for (const unsigned char *at = (const unsigned char *)text; *at;) {
        char piece[8];
        const size_t length = spell(piece, &at, medium);
        if (used + length + sizeof "..." > size) {
            memcpy(to + used, "...", sizeof "...");
            return to;
        }
        memcpy(to + used, piece, length);
        used += length;
    }
    to[used] = '\0';
    return to;
}
