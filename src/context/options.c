#include "context/options.h"

#include "base/base.h"
#include "os/system.h"

#include <stdlib.h>

static const char *const strategies[] = {"default", "auto", "fine", "coarse", "copy"};
static const char *const groupings[] = {"default", "auto", "shared", "separate"};

const char *svmx_strategy_name(svmx_strategy strategy) {
    return (size_t)strategy < SVMX__COUNT(strategies) ? strategies[strategy] : "unknown";
}

/* An empty variable counts as unset. */
static const char *variable(const char *name) {
    const char *value = svmx__environment(name);
    return value && !svmx__setting_is(value, "") ? value : NULL;
}

static svmx_status check_option(const char *name, unsigned option, size_t count) {
    return option < count
               ? SVMX_OK
               : SVMX__INVALID("the option for %s is %u, which is none of its values", name, option);
}

static svmx_status choose(const char *name, const char *const *words, size_t count, const char *usage,
                          unsigned unset, unsigned *choice) {
    SVMX__TRY(check_option(name, *choice, count));
    const char *value = variable(name);
    if (*choice == 0 && !value)
        *choice = unset;
    for (unsigned i = 1; i < count && *choice == 0; i++)
        if (svmx__setting_is(value, words[i]))
            *choice = i;
    return *choice ? SVMX_OK : SVMX__INVALID("%s is \"%s\"; use %s", name, value, usage);
}

static svmx_status choose_switch(const char *name, svmx_switch *option) {
    SVMX__TRY(check_option(name, *option, SVMX_OFF + 1));
    const char *value = *option == SVMX_SWITCH_DEFAULT ? variable(name) : NULL;
    bool on = *option == SVMX_ON;
    if (value && !svmx__setting_switch(value, &on))
        return SVMX__INVALID("%s is \"%s\"; use 1, on, true or yes, or 0, off, false or no", name, value);
    *option = on ? SVMX_ON : SVMX_OFF;
    return SVMX_OK;
}

static svmx_status read_size(const char *name, size_t option, svmx__size *size) {
    const char *value = option ? NULL : variable(name);
    *size = (svmx__size){.bytes = option};
    const char *advice = value ? svmx__setting_size(value, true, size) : NULL;
    return advice ? SVMX__INVALID("%s is \"%s\"; %s", name, value, advice) : SVMX_OK;
}

/* An option that is set is taken as it is. */
static svmx_status read_text(const char *name, const char **option, char *room, size_t size) {
    const char *value = *option ? NULL : variable(name);
    if (!value)
        return SVMX_OK;
    size_t length;
    value = svmx__setting_trim(value, &length);
    if (length >= size)
        return SVMX__INVALID("%s has %zu characters, and the most is %zu", name, length, size - 1);
    memcpy(room, value, length);
    room[length] = 0;
    *option = room;
    return SVMX_OK;
}

/* Its neighbours are switches, so people set it like one. */
static svmx_status read_file_name(const char *name, const char **option, char path[PATH_MAX]) {
    SVMX__TRY(read_text(name, option, path, PATH_MAX));
    bool on = true;
    if (*option != path || (!svmx__setting_switch(path, &on) && path[strspn(path, "0123456789")]))
        return SVMX_OK;
    *option = NULL;
    return on ? SVMX__INVALID("%s is \"%s\"; it takes the name of the file to write, such as "
                              "trace.json, or ./%s if that is the name",
                              name, path, path)
              : SVMX_OK;
}

/* A path must have a slash, so that a misspelt word is not taken for one. */
static svmx_status read_path(const char *name, const char *noun, svmx__path_setting *setting) {
    const char *value = NULL;
    bool on = true;
    SVMX__TRY(read_text(name, &value, setting->path, sizeof setting->path));
    if (!value || svmx__setting_switch(value, &on))
        *setting->path = '\0';
    setting->off = !on;
    return *setting->path && !strchr(value, '/')
               ? SVMX__INVALID("%s is \"%s\"; use on, off, or the path of %s, with a slash in it", name,
                               value, noun)
               : SVMX_OK;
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
    SVMX__TRY(read_size("SVMX_DEVICE_MEMORY", options->device_memory, &settings->device_memory));
    SVMX__TRY(read_size("SVMX_PINNED_MEMORY", options->pinned_memory, &settings->pinned_memory));
    SVMX__TRY(read_text("SVMX_DEVICES", &options->devices, settings->devices, sizeof settings->devices));
    SVMX__TRY(read_path("SVMX_ANALYZE", "svmx-analyze", &settings->analyzer));
    SVMX__TRY(read_path("SVMX_CACHE", "a folder", &settings->cache));
    settings->record = NULL;
    settings->as_cards = SVMX_SWITCH_DEFAULT;
    SVMX__TRY(choose_switch("SVMX_AS_CARDS", &settings->as_cards));
    SVMX__TRY(read_file_name("SVMX_RECORD", &settings->record, settings->record_path));
    return read_file_name("SVMX_TRACE", &options->trace, settings->trace);
}
