/* The table through which lower layers call higher ones. */
#include "append/append.h"
#include "check/check.h"
#include "context/open.h"
#include "index/index.h"
#include "launch/pieces.h"
#include "memory/route.h"
#include "memory/transfer.h"
#include "merge/merge.h"
#include "trace/trace.h"

#define ADDRESS(name) &svmx__kind_##name,
static const svmx__kind *const kinds[SVMX__KINDS] = {SVMX__EACH_KIND(ADDRESS)};

const svmx__hooks svmx__context_hooks = {
    .mover = {.copy = svmx__transfer_copy,
              .fill = svmx__transfer_fill,
              .merge = svmx__merge_submit,
              .trim = svmx__merge_trim,
              .is_zero = svmx__transfer_is_zero,
              .cost = svmx__route_cost,
              .relays = svmx__transfer_relays},
    .kinds = kinds,
    .evicted = svmx__trace_eviction,
    .destroyed = svmx__stats_keep,
    .join_lists = svmx__append_settle,
    .is_joining = svmx__append_is_joining,
    .settle_pieces = svmx__pieces_settle,
    .changed = svmx__index_changed,
    .removed = svmx__index_removed,
    .launch_checked = svmx__launch_checked,
    .open_guarded = svmx__check_guard,
    .wait_for_checker = svmx__check_wait,
    .collect_faults = svmx__check_collect,
};
