#include "rules.h"

static const check_row rules[] = {
    {"open", "the context opens, builds kernels and closes", NULL, CHECK_OPENING},
    {"fresh", "each device and the host see the latest data", check_fresh, CHECK_EACH_PAIR},
    {"merges", "every op and type merges exactly, sparse and dense", check_merges, CHECK_EACH_PAIR},
    {"conflicts", "stores that clash are reported, or one wins whole", check_conflicts, CHECK_EACH_PAIR},
    {"maps", "open maps refuse what clashes, and outlive a sync", check_maps, CHECK_EACH_PAIR},
    {"rectangles", "boxes travel whole, and their gaps are left alone", check_rectangles, CHECK_EACH_PAIR},
    {"patterns", "a device fills boxes with a pattern", check_box_fills, CHECK_EACH_PAIR},
    {"lookups", "indexed reads and gathers get the latest rows", check_lookups, CHECK_EACH_PAIR},
    {"contention", "no update is lost when devices hit the same elements", check_contention, CHECK_EACH_PAIR},
    {"epochs", "a kernel reads the epoch's start and its device's changes", check_epochs, CHECK_EACH_PAIR},
    {"rounding", "floating-point sums are close, and alike on all devices", check_rounding, CHECK_EACH_PAIR},
    {"order", "a custom merge goes in device order", check_merge_order, CHECK_ONCE},
    {"lists", "append lists keep every record, and report overflow", check_lists, CHECK_EACH_PAIR},
    {"failures", "a failed range reports its error until it is overwritten", check_failures, CHECK_EACH_PAIR},
    {"threads", "several threads use one context", check_threads, CHECK_ONCE},
    {"grid", "a split kernel sees the whole grid", check_grid, CHECK_ONCE},
    {"shifts", "a kernel runs on a device that holds only part of its range", check_shifts, CHECK_ONCE},
    {"arguments", "constant, local, scratch and per-device arguments; event times", check_arguments,
     CHECK_ONCE},
    {"opencl", "your own queues, kernels, buffers and binaries", check_own_objects, CHECK_ONCE},
    {"atomics", "a driver that claims atomics across devices has them", check_atomics, CHECK_ONCE},
};
enum { RULES = sizeof rules / sizeof *rules };

static const char *const feature_summaries[MODEL_FEATURES] = {
    [MODEL_WITH_BASICS] = "seeded programs of alloc, free, map, launch and sync",
    [MODEL_WITH_REPLICAS] = "the same, with SVMX_ALLOC_REPLICAS",
    [MODEL_WITH_REGISTER] = "with registered memory",
    [MODEL_WITH_FILES] = "with files",
    [MODEL_WITH_HUGE] = "with buffers and offsets past 4 GiB",
    [MODEL_WITH_HINTS] = "with prefetch, evict and wait",
    [MODEL_WITH_FILL] = "with fills",
    [MODEL_WITH_COPY] = "with copies in one and two dimensions",
    [MODEL_WITH_TRACKED] = "with tracked updates",
    [MODEL_WITH_WIDE] = "with wide stores",
    [MODEL_WITH_CUSTOM] = "with a custom merge",
    [MODEL_WITH_LEASES] = "with leases",
    [MODEL_WITH_POINTERS] = "with buffers of pointers",
    [MODEL_WITH_IMAGES] = "with images",
    [MODEL_WITH_SPLIT] = "with split launches, slices and halos",
    [MODEL_WITH_STREAM] = "with streams",
    [MODEL_WITH_APPEND] = "with append lists",
    [MODEL_WITH_SHARDED] = "with sharded updates",
    [MODEL_WITH_LARGE] = "with large arguments",
    [MODEL_WITH_REGIONS] = "with regions of boxes",
    [MODEL_WITH_MIRRORS] = "with the same bytes as a kernel's input and output",
    [MODEL_WITH_INDEXED] = "with reads by index",
    [MODEL_WITH_GATHER] = "with gathers",
    [MODEL_WITH_AUTO] = "with svmx_auto() and svmx_explain()",
};

_Static_assert(RULES + MODEL_FEATURES + 1 <= CHECK_MOST_ROWS, "the desk needs a cell for each row");

unsigned check_row_count(void) {
    return RULES + MODEL_FEATURES + 1;
}

check_row check_row_at(unsigned row) {
    if (row < RULES)
        return rules[row];
    model_feature feature = (model_feature)(row - RULES);
    if (feature < MODEL_FEATURES)
        return (check_row){model_feature_name(feature), feature_summaries[feature], NULL, CHECK_SEEDED,
                           MODEL_BIT(feature)};
    return (check_row){"programs", "seeded programs that mix all of these", NULL, CHECK_SEEDED,
                       MODEL_ALL_FEATURES};
}
