/* The SVMX_LAYER_ variables. A mistake in one is fatal, or a test would pass without testing anything. */
#include "layer.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

layer_settings settings;

typedef struct item {
    const char *variable, *text;
    int length;
} item;

/* A device's item of a list with commas. The last item stands for all later devices. */
static item item_of(const char *variable, unsigned device) {
    const char *text = getenv(variable);
    if (!text)
        text = "";
    for (; device > 0 && strchr(text, ','); device--)
        text = strchr(text, ',') + 1;
    return (item){variable, text, (int)strcspn(text, ",")};
}

static unsigned choice(item given, const char *const *names, unsigned unset) {
    if (given.length == 0)
        return unset;
    for (unsigned i = 0; names[i]; i++)
        if (strncmp(names[i], given.text, (size_t)given.length) == 0 && names[i][given.length] == '\0')
            return i;
    fatal("%s cannot be \"%.*s\"", given.variable, given.length, given.text);
}

static bool flag(item given) {
    static const char *const names[] = {"0", "1", NULL};
    return choice(given, names, 0) == 1;
}

static uint64_t number(item given, uint64_t unset) {
    static const char units[] = "KMG";
    if (given.length == 0)
        return unset;
    char *end = NULL;
    const uint64_t value = strtoull(given.text, &end, 10);
    const char *unit = *end ? strchr(units, *end) : NULL;
    if (!isdigit((unsigned char)given.text[0]) || end + (unit ? 1 : 0) != given.text + given.length)
        fatal("%s needs a number such as 4096 or 64M, not \"%.*s\"", given.variable, given.length,
              given.text);
    return unit ? value << (10 * (unit - units + 1)) : value;
}

static device_settings read_device(unsigned index) {
    static const char *const profiles[] = {"1.2", "no-svm", "coarse", "fine", "native", NULL};
    static const char *const makers[] = {"native",      "nvidia", "amd",    "intel", "rusticl",
                                         "old-rusticl", "clover", "remote", NULL};
    static const profile usual[] = {PROFILE_NATIVE, PROFILE_COARSE, PROFILE_FINE, PROFILE_COARSE,
                                    PROFILE_COARSE, PROFILE_NO_SVM, PROFILE_1_2,  PROFILE_NO_SVM};
    const vendor maker = (vendor)choice(item_of("SVMX_LAYER_VENDOR", index), makers, VENDOR_NATIVE);
    const bool rusticl = maker == VENDOR_RUSTICL || maker == VENDOR_OLD_RUSTICL;
    device_settings device = {
        .vendor = maker,
        .integrated = flag(item_of("SVMX_LAYER_INTEGRATED", index)),
        .no_int64_atomics = flag(item_of("SVMX_LAYER_NO_INT64_ATOMICS", index)) || rusticl,
        .no_fp64 = flag(item_of("SVMX_LAYER_NO_FP64", index)) || rusticl,
        .lazy = flag(item_of("SVMX_LAYER_LAZY", index)),
        .unavailable = flag(item_of("SVMX_LAYER_UNAVAILABLE", index)),
        .take_turns = flag(item_of("SVMX_LAYER_TAKE_TURNS", index)),
        .frees_wait = flag(item_of("SVMX_LAYER_FREES_WAIT", index)),
        .loses_peer_copies = flag(item_of("SVMX_LAYER_LOSES_PEER_COPIES", index)),
        .peers = maker == VENDOR_AMD ? number(item_of("SVMX_LAYER_PEERS", index), 1) : 0,
        .item_ns = number(item_of("SVMX_LAYER_ITEM_NS", index), 0),
        .platform = number(item_of("SVMX_LAYER_PLATFORM", index), 0),
        .slot = number(item_of("SVMX_LAYER_SLOT", index), 0),
        .uuid = number(item_of("SVMX_LAYER_UUID", index), 0),
        .memory = number(item_of("SVMX_LAYER_MEMORY", index), 0),
    };
    if (device.platform >= MAX_DEVICES)
        fatal("SVMX_LAYER_PLATFORM takes numbers below %d", MAX_DEVICES);
    device.profile = (profile)choice(item_of("SVMX_LAYER_PROFILE", index), profiles, usual[device.vendor]);
    device.free_memory = number(item_of("SVMX_LAYER_FREE_MEMORY", index), device.memory);
    device.max_alloc = number(item_of("SVMX_LAYER_MAX_ALLOC", index), device.memory / 4);
    return device;
}

void settings_read(void) {
    static const char *const faults[LAYER_FAULT_KINDS] = {
        "SVMX_LAYER_FAIL_CALL", "SVMX_LAYER_FAIL_ALLOCATION", "SVMX_LAYER_FAIL_ENQUEUE",
        "SVMX_LAYER_FAIL_COMMAND"};
    for (unsigned i = 0; i < MAX_DEVICES; i++)
        settings.devices[i] = read_device(i);
    for (unsigned i = 0; i < LAYER_FAULT_KINDS; i++)
        settings.fail[i] = number(item_of(faults[i], 0), 0);
    settings.delay_seed = number(item_of("SVMX_LAYER_DELAY", 0), 0);
    settings.probe_limit = number(item_of("SVMX_LAYER_PROBE_LIMIT", 0), 4 << 20);
    settings.forgets_programs = flag(item_of("SVMX_LAYER_FORGETS_PROGRAMS", 0));
    snprintf(settings.driver_version, sizeof settings.driver_version, "%s",
             item_of("SVMX_LAYER_DRIVER_VERSION", 0).text);
    settings.spurious_builds = number(item_of("SVMX_LAYER_SPURIOUS_BUILDS", 0), 0);
    settings.keep_going = flag(item_of("SVMX_LAYER_KEEP_GOING", 0));
}
