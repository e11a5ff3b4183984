/* svmx-check: tests svmx's promises on this machine's devices. */
#include "common/output.h"
#include "report.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { ONLY = 1, WITHOUT, LIST, SEED, COUNT, STEPS, LARGEST, JOBS, TIMEOUT };

static const struct option options[] = {{"only", required_argument, NULL, ONLY},
                                        {"without", required_argument, NULL, WITHOUT},
                                        {"list", no_argument, NULL, LIST},
                                        {"seed", required_argument, NULL, SEED},
                                        {"count", required_argument, NULL, COUNT},
                                        {"steps", required_argument, NULL, STEPS},
                                        {"largest", required_argument, NULL, LARGEST},
                                        {"jobs", required_argument, NULL, JOBS},
                                        {"timeout", required_argument, NULL, TIMEOUT},
                                        {0}};

static unsigned parse_row(const char *option, const char *name) {
    for (unsigned row = 0; row < check_row_count(); row++)
        if (strcmp(name, check_row_at(row).name) == 0)
            return row;
    tool_usage_error("%s: there is no check '%s'; --list names them", option, name);
}

static unsigned parse_step(const char *option, const char *text) {
    return (unsigned)tool_parse_number(option, text, 0, MODEL_STEPS - 1);
}

static uint64_t parse_set(const char *option, const char *list,
                          unsigned (*parse)(const char *, const char *)) {
    char *copy = strdup(list);
    if (!copy)
        tool_fail("out of memory");
    uint64_t set = 0;
    for (char *rest = copy; rest;)
        set |= (uint64_t)1 << parse(option, strsep(&rest, ","));
    free(copy);
    return set;
}

static void take(void *user, int option, const char *value) {
    check_settings *settings = user;
    switch (option) {
    case ONLY:
        settings->rows |= parse_set("--only", value, parse_row);
        break;
    case WITHOUT:
        settings->left_out |= parse_set("--without", value, parse_row);
        break;
    case LIST:
        for (unsigned row = 0; row < check_row_count(); row++)
            printf("%-12s%s\n", check_row_at(row).name, check_row_at(row).summary);
        exit(tool_finish(0));
    case SEED:
        settings->seed = tool_parse_number("--seed", value, 0, INT64_MAX / 2);
        break;
    case COUNT:
        settings->count = tool_parse_number("--count", value, 1, INT64_MAX / 2);
        break;
    case STEPS:
        settings->steps = parse_set("--steps", value, parse_step);
        break;
    case LARGEST:
        settings->largest = tool_parse_size("--largest", value);
        if (settings->largest < 256)
            tool_usage_error("--largest takes at least 256 bytes, not '%s'", value);
        break;
    case JOBS:
        settings->jobs = (unsigned)tool_parse_number("--jobs", value, 1, CHECK_MOST_JOBS);
        break;
    default:
        settings->timeout = (unsigned)tool_parse_number("--timeout", value, 1, 86400);
    }
}

static const tool_command command = {
    .name = "svmx-check",
    .summary =
        "Tests svmx's consistency rules and seeded random programs on your devices, under each strategy\n"
        "and context mode, and prints a table for a bug report.",
    .options = options,
    .options_help = "  --only CHECKS           run only these checks, such as merges,programs\n"
                    "  --without CHECKS        leave these out, also from the mixed programs\n"
                    "  --list                  name the checks\n"
                    "  --seed N                the first seed (default 1)\n"
                    "  --count N               programs in each seeded cell (default: what fits in seconds)\n"
                    "  --steps LIST            run only these steps of each program, such as 0,3,4\n"
                    "  --largest SIZE          the most that a program uses of a buffer (default 6M)\n"
                    "  --jobs N                processes to run at once (default: one a column and core)\n"
                    "  --timeout SECONDS       what counts as a hang (default 120)\n",
    .take = take,
};

static void choose_columns(const svmx_options *asked, check_table *table) {
    static const check_column usual[] = {{SVMX_STRATEGY_FINE, SVMX_CONTEXTS_SHARED},
                                         {SVMX_STRATEGY_COARSE, SVMX_CONTEXTS_SHARED},
                                         {SVMX_STRATEGY_COARSE, SVMX_CONTEXTS_SEPARATE},
                                         {SVMX_STRATEGY_COPY, SVMX_CONTEXTS_SHARED},
                                         {SVMX_STRATEGY_COPY, SVMX_CONTEXTS_SEPARATE}};
    for (size_t i = 0; i < sizeof usual / sizeof *usual; i++)
        if ((!asked->strategy || asked->strategy == usual[i].strategy) &&
            (!asked->contexts || asked->contexts == usual[i].contexts))
            table->columns[table->column_count++] = usual[i];
    if (!table->column_count)
        table->columns[table->column_count++] =
            (check_column){asked->strategy ? asked->strategy : SVMX_STRATEGY_AUTO,
                           asked->contexts ? asked->contexts : SVMX_CONTEXTS_AUTO};
}

/* Fixes what a seed's program depends on, so that the report's commands repeat it. */
static void settle_devices(check_settings *settings, json_t *devices, char *list, size_t size) {
    /* The rules are about pairs, so a lone device stands in for two, unless the user named it. */
    const char *asked =
        settings->tool.context.devices ? settings->tool.context.devices : getenv("SVMX_DEVICES");
    if (json_array_size(devices) == 1 && !(asked && strpbrk(asked, "0123456789")))
        json_array_append(devices, json_array_get(devices, 0));
    bool simulated = false;
    for (size_t i = 0, length = 0; i < json_array_size(devices) && length < size; i++) {
        const json_t *device = json_array_get(devices, i);
        length += (size_t)snprintf(list + length, size - length, "%s%s", i ? "," : "",
                                   json_string_value(json_object_get(device, "id")));
        simulated |= strcmp(json_string_value(json_object_get(device, "platform")), "Oclgrind") == 0;
    }
    settings->tool.context.devices = list;
    if (!settings->largest)
        settings->largest = simulated ? (size_t)2 << 10 : (size_t)6 << 20;
}

/* Most of a short run is the driver's compiler, which uses one core. Dividing a column repeats that work. */
static void settle_jobs(check_settings *settings, unsigned columns) {
    settings->shares = settings->jobs && settings->count ? settings->jobs : 1;
    if (!settings->jobs) {
        long cores = sysconf(_SC_NPROCESSORS_ONLN);
        settings->jobs = cores > 0 && cores < (long)columns ? (unsigned)cores : columns;
    }
}

int main(int argc, char **argv) {
    check_settings settings = {.seed = 1, .steps = MODEL_ALL_STEPS, .timeout = 120};
    settings.tool = tool_parse(&command, argc, argv, &settings);
    if (!settings.rows)
        settings.rows = ((uint64_t)1 << check_row_count()) - 1;
    settings.rows &= ~settings.left_out;
    if (!settings.rows)
        tool_usage_error("--without leaves no check to run");

    static check_table table;
    static json_t *devices;
    char list[SVMX_MAX_DEVICES * 24];
    devices = check_survey(&settings);
    settle_devices(&settings, devices, list, sizeof list);
    choose_columns(&settings.tool.context, &table);
    settle_jobs(&settings, table.column_count);
    check_run_table(&settings, &table);
    (settings.tool.json ? check_print_json : check_print_text)(&settings, &table, devices);
    return tool_finish(check_passed(&table) ? 0 : TOOL_EXIT_FAILURE);
}
