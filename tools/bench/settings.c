#include "settings.h"

#include "apps/app.h"
#include "common/output.h"
#include "machine.h"
#include "util.h"

#include <string.h>

const method *const round_methods[METHOD_COUNT] = {
    [M_WHOLE] = &method_whole,     [M_PIPELINED] = &method_pipelined, [M_SPARSE] = &method_sparse,
    [M_LOGGED] = &method_logged,   [M_SINGLE] = &method_single,       [M_STARPU] = &method_starpu,
    [M_SCANNED] = &method_scanned, [M_TRACKED] = &method_tracked,
};

const char *const version_names[VERSION_COUNT] = {"plain", "hand", "deep", "svmx", "program"};

enum {
    STRATEGY = 1,
    CONTEXTS,
    DEVICE_COUNT,
    SIZE,
    UPDATES,
    PATTERN,
    METHOD,
    APP,
    SIDE,
    VERSIONS,
    STEPS,
    REPEATS,
    NO_SPLIT,
    SPLIT,
    CSV,
    SAVE,
    PLOT,
    WITH,
    VERBOSE
};

static const struct option options[] = {
    {"strategy", required_argument, NULL, STRATEGY},
    {"contexts", required_argument, NULL, CONTEXTS},
    {"count", required_argument, NULL, DEVICE_COUNT},
    {"size", required_argument, NULL, SIZE},
    {"updates", required_argument, NULL, UPDATES},
    {"pattern", required_argument, NULL, PATTERN},
    {"method", required_argument, NULL, METHOD},
    {"app", required_argument, NULL, APP},
    {"side", required_argument, NULL, SIDE},
    {"versions", required_argument, NULL, VERSIONS},
    {"steps", required_argument, NULL, STEPS},
    {"repeats", required_argument, NULL, REPEATS},
    {"no-split", no_argument, NULL, NO_SPLIT},
    {"split", required_argument, NULL, SPLIT},
    {"csv", no_argument, NULL, CSV},
    {"save", required_argument, NULL, SAVE},
    {"plot", required_argument, NULL, PLOT},
    {"with", required_argument, NULL, WITH},
    {"verbose", no_argument, NULL, VERBOSE},
    {0},
};

static const char summary[] =
    "Times svmx against plain OpenCL, and checks every result. Name a suite before the options:\n"
    "  rounds    all devices update one table, then all are current (the default)\n"
    "  apps      four iterative programs, against one device and against exchanges by hand\n"
    "  simulated how the apps would scale on 2, 4 and 8 cards, predicted from one\n"
    "  run       the same for any OpenCL program under svmx-run; its command follows the options\n"
    "  sharded   updates to a table that no device may hold\n"
    "  plot      measure nothing; for --plot with --with";

static const char help[] =
    "  --strategy LIST         auto, fine, coarse, copy\n"
    "  --contexts LIST         auto, shared, separate\n"
    "  --count LIST            logical devices; devices are named again as needed\n"
    "  --size LIST             table sizes, such as 256M,1G; for --plot, the data on each device\n"
    "  --updates LIST          for each device and round, such as 128,1M,2^24,all\n"
    "  --pattern LIST          uniform, zipf, clustered\n"
    "  --method LIST           rounds: scanned, tracked, whole, pipelined, sparse, logged, single, starpu\n"
    "  --app LIST              apps: stencil, cg, pic, bfs\n"
    "  --side LIST             apps: cells along a side of the grid (1024,16384)\n"
    "  --versions LIST         apps: plain, hand, deep, svmx, program\n"
    "  --steps N               apps: steps in a run\n"
    "  --repeats N             timed runs of each point (7; for run, 3)\n"
    "  --no-split              leave out the split into kernel, diff, transfer and apply\n"
    "  --split WHEN            run: auto, always or never, as for svmx-run\n"
    "  --csv                   print CSV\n"
    "  --save PREFIX           also write PREFIX.json and PREFIX.csv\n"
    "  --plot FILE             apps: measure scaling instead, and draw it as SVG\n"
    "  --with FILE             also draw the scaling in the JSON of an earlier run\n"
    "  --verbose               print each row to stderr as it is measured\n";

static uint64_t parse_name(const char *option, const char *text, const char *const *names, size_t count) {
    for (size_t i = 0; i < count; i++)
        if (strcmp(text, names[i]) == 0)
            return i;
    tool_usage_error("%s does not take '%s'", option, text);
}

static uint64_t parse_strategy(const char *text) {
    return tool_parse_strategy("--strategy", text);
}

static uint64_t parse_contexts(const char *text) {
    for (svmx_contexts mode = SVMX_CONTEXTS_AUTO; mode <= SVMX_CONTEXTS_SEPARATE; mode++)
        if (strcmp(text, tool_contexts_name(mode)) == 0)
            return mode;
    tool_usage_error("--contexts takes auto, shared or separate, not '%s'", text);
}

static uint64_t parse_count(const char *text) {
    return tool_parse_number("--count", text, 1, SVMX_MAX_DEVICES);
}

static uint64_t parse_size(const char *text) {
    size_t size = tool_parse_size("--size", text);
    if (size % (4 * KIB) != 0 || size > KIB * GIB)
        tool_usage_error("--size takes a multiple of 4K, up to 1T, not '%s'", text);
    return size;
}

static uint64_t parse_updates(const char *text) {
    if (strcmp(text, "all") == 0)
        return EVERY_ELEMENT;
    if (strncmp(text, "2^", 2) == 0)
        return (uint64_t)1 << tool_parse_number("the exponent of --updates", text + 2, 0, 31);
    uint64_t updates = tool_parse_size("--updates", text);
    if (updates > 2 * GIB)
        tool_usage_error("--updates takes at most 2^31, not '%s'", text);
    return updates;
}

static uint64_t parse_pattern(const char *text) {
    return parse_name("--pattern", text, pattern_names, PATTERN_EVERY);
}

static uint64_t parse_method(const char *text) {
    const char *names[METHOD_COUNT];
    for (size_t i = 0; i < METHOD_COUNT; i++)
        names[i] = round_methods[i]->name;
    return parse_name("--method", text, names, METHOD_COUNT);
}

static uint64_t parse_app(const char *text) {
    const char *names[APP_COUNT];
    for (size_t i = 0; i < APP_COUNT; i++)
        names[i] = all_apps[i]->name;
    return parse_name("--app", text, names, APP_COUNT);
}

static uint64_t parse_side(const char *text) {
    const uint64_t side = tool_parse_number("--side", text, WIDTH_UNIT, 1 << 18);
    if (side % WIDTH_UNIT != 0)
        tool_usage_error("--side takes a multiple of %d, not '%s'", WIDTH_UNIT, text);
    return side;
}

static uint64_t parse_version(const char *text) {
    return parse_name("--versions", text, version_names, VERSION_COUNT);
}

static void append(list *values, const char *text, uint64_t (*parse)(const char *)) {
    char *copy = allocate(strlen(text) + 1, 1);
    memcpy(copy, text, strlen(text) + 1);
    for (char *rest = copy; rest;) {
        if (values->count == COUNT(values->values))
            tool_usage_error("a list takes at most %zu values", COUNT(values->values));
        values->values[values->count++] = parse(strsep(&rest, ","));
    }
    free(copy);
}

static void add_earlier(settings *given, const char *path) {
    json_error_t error;
    json_t *document = json_load_file(path, 0, &error);
    if (!given->earlier)
        given->earlier = json_array();
    if (json_array_extend(given->earlier, json_object_get(document, "rows")) != 0)
        tool_fail("cannot take rows from %s: %s", path, document ? "it is not from svmx-bench" : error.text);
    json_decref(document);
}

static void take(void *user, int option, const char *value) {
    static const char *const splits[] = {"auto", "always", "never"};
    settings *given = user;
    const struct {
        list *values;
        uint64_t (*parse)(const char *);
    } lists[] = {
        [STRATEGY] = {&given->strategies, parse_strategy},
        [CONTEXTS] = {&given->contexts, parse_contexts},
        [DEVICE_COUNT] = {&given->counts, parse_count},
        [SIZE] = {&given->sizes, parse_size},
        [UPDATES] = {&given->updates, parse_updates},
        [PATTERN] = {&given->patterns, parse_pattern},
        [METHOD] = {&given->methods, parse_method},
        [APP] = {&given->apps, parse_app},
        [SIDE] = {&given->sides, parse_side},
        [VERSIONS] = {&given->versions, parse_version},
    };
    if (option <= VERSIONS && lists[option].values)
        append(lists[option].values, value, lists[option].parse);
    else if (option == STEPS)
        given->steps = (unsigned)tool_parse_number("--steps", value, 1, 1000000);
    else if (option == REPEATS)
        given->repeats = (unsigned)tool_parse_number("--repeats", value, 1, 10000);
    else if (option == NO_SPLIT)
        given->split = false;
    else if (option == SPLIT)
        given->when_split = splits[parse_name("--split", value, splits, COUNT(splits))];
    else if (option == CSV)
        given->csv = true;
    else if (option == SAVE)
        given->save = value;
    else if (option == PLOT)
        given->plot = value;
    else if (option == WITH)
        add_earlier(given, value);
    else
        given->verbose = true;
}

settings settings_parse(int argc, char **argv, bool takes_program) {
    const tool_command command = {"svmx-bench", summary, options,
                                  help,         take,    takes_program ? "PROGRAM [ARGUMENT]..." : NULL};
    settings given = {.repeats = takes_program ? 3 : 7, .split = true, .when_split = "auto"};
    tool_options shared = tool_parse(&command, argc, argv, &given);
    if (takes_program && optind == argc)
        tool_usage_error("name a program to run");
    given.program = argv + optind;
    given.devices = shared.context.devices;
    given.budget = shared.context.device_memory;
    given.json = shared.json;
    if (given.json && given.csv)
        tool_usage_error("choose --json or --csv; --save writes both");
    if (given.earlier && !given.plot)
        tool_usage_error("--with needs --plot");
    return given;
}

list list_or(list given, list otherwise) {
    return given.count ? given : otherwise;
}

bool list_has(const list *values, uint64_t value) {
    for (size_t i = 0; i < values->count; i++)
        if (values->values[i] == value)
            return true;
    return false;
}

size_t default_size(void) {
    return machine_is_cpu() ? 128 * MIB : GIB;
}

unsigned default_count(void) {
    return (unsigned)larger(machine_device_count(), 2);
}

setups setups_of(const settings *given, list contexts, list strategies) {
    setups all = {list_or(given->counts, LIST(default_count())), list_or(given->contexts, contexts),
                  list_or(given->strategies, strategies), given->budget};
    all.count = all.counts.count * all.contexts.count * all.strategies.count;
    return all;
}

setup setups_at(const setups *all, size_t index) {
    size_t rest = index / all->strategies.count;
    return (setup){.strategy = (svmx_strategy)all->strategies.values[index % all->strategies.count],
                   .contexts = (svmx_contexts)all->contexts.values[rest % all->contexts.count],
                   .devices = (unsigned)all->counts.values[rest / all->contexts.count],
                   .budget = all->budget};
}

workload *workloads_of(const settings *given, size_t size, unsigned devices, list updates, size_t *count) {
    list sizes = list_or(given->sizes, LIST(size));
    list patterns = list_or(given->patterns, LIST(PATTERN_UNIFORM));
    updates = list_or(given->updates, updates);
    workload *loads = allocate(sizes.count * patterns.count * updates.count, sizeof *loads);
    *count = 0;
    for (size_t s = 0; s < sizes.count; s++)
        for (size_t p = 0; p < patterns.count; p++)
            for (size_t u = 0; u < updates.count; u++) {
                uint64_t number = updates.values[u];
                bool repeated = number == EVERY_ELEMENT && p > 0;
                bool excessive = !given->updates.count && u > 0 && number != EVERY_ELEMENT &&
                                 number >= sizes.values[s] / 8;
                if (!repeated && !excessive)
                    loads[(*count)++] =
                        workload_make(sizes.values[s], devices, number, (unsigned)patterns.values[p]);
            }
    return loads;
}
