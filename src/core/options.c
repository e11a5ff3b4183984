#include "core/options.h"

#include "core/base.h"

#include <ctype.h>
#include <errno.h>
#include <stdlib.h>

static const char *const strategies[] = {"default", "auto", "fine", "coarse", "copy"};
static const char *const groupings[] = {"default", "auto", "shared", "separate"};
static const char *const switches[] = {"default", "1", "0"};

const char *svmx_strategy_name(svmx_strategy strategy) {
    return (size_t)strategy < SVMX__COUNT(strategies) ? strategies[strategy] : "unknown";
}

svmx_status svmx__struct_take(void *to, size_t size, const void *from, size_t first_size, const char *name) {
    size_t given = 0;
    memset(to, 0, size);
    if (!from)
        return SVMX_OK;
    memcpy(&given, from, sizeof given);
    given = given ? given : first_size;
    if (given < first_size || given > 4096)
        return SVMX__INVALID("%s.size is %zu; set it to sizeof(%s)", name, given, name);
    for (size_t i = size; i < given; i++)
        if (((const char *)from)[i])
            return SVMX__FAIL(SVMX_ERROR_UNSUPPORTED, "%s sets a member that svmx %s does not have", name,
                              svmx_version());
    memcpy(to, from, svmx__min(given, size));
    return SVMX_OK;
}

/* An empty variable counts as unset. */
static const char *variable(const char *name) {
    const char *value = secure_getenv(name);
    return value && *value ? value : NULL;
}

static svmx_status choose(const char *name, const char *const *words, size_t count, const char *usage,
                          unsigned unset, unsigned *choice) {
    if (*choice >= count)
        return SVMX__INVALID("the option for %s is %u, which is none of its values", name, *choice);
    const char *value = variable(name);
    if (*choice == 0 && !value)
        *choice = unset;
    for (unsigned i = 1; i < count && *choice == 0; i++)
        if (strcasecmp(value, words[i]) == 0)
            *choice = i;
    return *choice ? SVMX_OK : SVMX__INVALID("%s is \"%s\"; use %s", name, value, usage);
}

static svmx_status choose_switch(const char *name, svmx_switch *option) {
    unsigned choice = *option;
    SVMX__TRY(choose(name, switches, SVMX__COUNT(switches), "1 or 0", SVMX_OFF, &choice));
    *option = (svmx_switch)choice;
    return SVMX_OK;
}

static svmx_status read_size(const char *name, size_t *size) {
    static const char units[] = "KMGT";
    const char *value = variable(name);
    if (*size || !value)
        return SVMX_OK;
    char *end;
    errno = 0;
    const unsigned long long number = strtoull(value, &end, 10);
    const char *unit = *end ? strchr(units, toupper((unsigned char)*end)) : NULL;
    const unsigned shift = unit ? 10 * (unsigned)(unit - units + 1) : 0;
    end += unit != NULL;
    const bool ends_well = !*end || strcasecmp(end, "B") == 0 || (unit && strcasecmp(end, "iB") == 0);
    if (!isdigit((unsigned char)*value) || errno || !ends_well || number == 0 || number > SIZE_MAX >> shift)
        return SVMX__INVALID(
            "%s is \"%s\"; use a whole number of bytes above 0, with K, M, G or T if you like, such as 512M",
            name, value);
    *size = (size_t)number << shift;
    return SVMX_OK;
}

svmx_status svmx__options_resolve(const svmx_options *given, svmx__settings *settings) {
    svmx_options *options = &settings->options;
    SVMX__TRY(svmx__struct_take(options, sizeof *options, given,
                                offsetof(svmx_options, reserved) + sizeof(int), "svmx_options"));
    unsigned strategy = options->strategy;
    unsigned contexts = options->contexts;
    SVMX__TRY(choose("SVMX_STRATEGY", strategies, SVMX__COUNT(strategies), "auto, fine, coarse or copy",
                     SVMX_STRATEGY_AUTO, &strategy));
    SVMX__TRY(choose("SVMX_CONTEXTS", groupings, SVMX__COUNT(groupings), "auto, shared or separate",
                     SVMX_CONTEXTS_AUTO, &contexts));
    options->strategy = (svmx_strategy)strategy;
    options->contexts = (svmx_contexts)contexts;
    SVMX__TRY(choose_switch("SVMX_CHECK", &options->check));
    SVMX__TRY(choose_switch("SVMX_STATS", &options->stats));
    SVMX__TRY(choose_switch("SVMX_TIMING", &options->timing));
    SVMX__TRY(read_size("SVMX_DEVICE_MEMORY", &options->device_memory));
    SVMX__TRY(read_size("SVMX_PINNED_MEMORY", &options->pinned_memory));
    settings->device_memory = (svmx__size){.bytes = options->device_memory};
    settings->pinned_memory = (svmx__size){.bytes = options->pinned_memory};
    options->devices = options->devices ? options->devices : variable("SVMX_DEVICES");
    options->trace = options->trace ? options->trace : variable("SVMX_TRACE");
    return SVMX_OK;
}
