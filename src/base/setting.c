/* The C library's tests of letters, and its decimal point, follow the program's locale. So none is used. */
#include "setting.h"

#include <stdint.h>
#include <string.h>

static const char spaces[] = " \t\r\n";
static const char digits[] = "0123456789";

static const char *strip(const char *text, size_t *length) {
    while (*length > 0 && strchr(spaces, *text))
        text++, --*length;
    while (*length > 0 && strchr(spaces, text[*length - 1]))
        --*length;
    return text;
}

const char *svmx__setting_trim(const char *text, size_t *length) {
    *length = strlen(text);
    text = strip(text, length);
    if (*length < 2 || !strchr("\"'", *text) || text[*length - 1] != *text)
        return text;
    *length -= 2;
    return strip(text + 1, length);
}

/* `word` is in lower case. */
static bool spells(const char *text, size_t length, const char *word) {
    bool same = length == strlen(word);
    for (size_t i = 0; i < length && same; i++)
        same = (text[i] >= 'A' && text[i] <= 'Z' ? text[i] - 'A' + 'a' : text[i]) == word[i];
    return same;
}

bool svmx__setting_is(const char *text, const char *word) {
    size_t length;
    text = svmx__setting_trim(text, &length);
    return spells(text, length, word);
}

bool svmx__setting_switch(const char *text, bool *on) {
    static const char *const words[] = {"0", "1", "off",     "on",     "false",    "true",    "no",  "yes",
                                        "n", "y", "disable", "enable", "disabled", "enabled", "none"};
    for (size_t i = 0; i < sizeof words / sizeof *words; i++) {
        if (svmx__setting_is(text, words[i])) {
            *on = i % 2;
            return true;
        }
    }
    return false;
}

/* The bytes in a unit, or 0. */
static size_t unit_of(const char *text, size_t length) {
    static const char *const units[][3] = {
        {"", "b", "bytes"}, {"k", "kb", "kib"}, {"m", "mb", "mib"}, {"g", "gb", "gib"}, {"t", "tb", "tib"}};
    for (size_t power = 0; power < sizeof units / sizeof *units; power++)
        for (size_t i = 0; i < 3; i++)
            if (spells(text, length, units[power][i]))
                return (size_t)1 << 10 * power;
    return 0;
}

const char *svmx__setting_size(const char *text, bool shares, svmx__size *size) {
    static const char too_large[] = "that is more than an address can count";
    const char *usage = shares ? "use bytes with K, M, G or T, such as 512M or 1.5G, or a share such as 50%"
                               : "use a number with K, M, G or T if you like, such as 512M or 1.5G";
    size_t length;
    text = svmx__setting_trim(text, &length);
    if (memchr(text, ',', length)) /* 1,500M could be either */
        return "leave out commas: write a fraction with a point, as in 1.5G, and thousands as in 1500M";

    const size_t whole_digits = strspn(text, digits);
    const char *decimals = text + whole_digits + (text[whole_digits] == '.');
    const size_t decimal_digits = strspn(decimals, digits);
    size_t whole = 0;
    double fraction = 0;
    for (size_t i = 0; i < whole_digits; i++)
        if (__builtin_mul_overflow(whole, 10, &whole) || __builtin_add_overflow(whole, text[i] - '0', &whole))
            return too_large;
    for (size_t i = decimal_digits; i-- > 0;)
        fraction = (fraction + (decimals[i] - '0')) / 10;

    length -= (size_t)(decimals + decimal_digits - text);
    const char *suffix = strip(decimals + decimal_digits, &length);
    const size_t unit = unit_of(suffix, length);
    if (whole_digits + decimal_digits == 0)
        return usage;
    if (shares && spells(suffix, length, "%")) {
        *size = (svmx__size){.share = ((double)whole + fraction) / 100};
        return size->share > 0 && size->share <= 1 ? NULL : "a share is above 0% and at most 100%";
    }
    if (unit == 0 || (unit == 1 && decimal_digits > 0)) /* 0.5 may mean half, and 1.000 a thousand */
        return usage;
    *size = (svmx__size){0};
    if (__builtin_mul_overflow(whole, unit, &size->bytes) ||
        __builtin_add_overflow(size->bytes, (size_t)(fraction * (double)unit), &size->bytes))
        return too_large;
    return size->bytes > 0 ? NULL : "the size must be above 0";
}
