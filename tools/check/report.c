#include "report.h"

#include "common/output.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static bool shown(const check_settings *settings, unsigned row) {
    return row == 0 || settings->rows >> row & 1;
}

bool check_passed(const check_table *table) {
    bool ran = false;
    for (unsigned column = 0; column < table->column_count; column++)
        ran |= table->cells[column][0].verdict == CHECK_PASSED;
    return ran && !table->failures;
}

static tool_text column_name(check_column column) {
    tool_text name;
    snprintf(name.text, sizeof name.text, "%s, %s", svmx_strategy_name(column.strategy),
             tool_contexts_name(column.contexts));
    return name;
}

static void write_seeded_options(FILE *out, const check_settings *settings, const check_failure *failure) {
    const char *before = " --without ";
    for (unsigned row = 0; row < check_row_count(); row++)
        if (settings->left_out >> row & 1) {
            fprintf(out, "%s%s", before, check_row_at(row).name);
            before = ",";
        }
    fprintf(out, " --seed %" PRIu64 " --count 1", failure->seed);
    before = " --steps ";
    for (unsigned step = 0; step < MODEL_STEPS && failure->steps != MODEL_ALL_STEPS; step++)
        if (failure->steps >> step & 1) {
            fprintf(out, "%s%u", before, step);
            before = ",";
        }
}

/* The command that runs a failed check alone. The caller frees it. */
static char *repeat_command(const check_settings *settings, const check_table *table,
                            const check_failure *failure) {
    char *command;
    size_t length;
    FILE *out = open_memstream(&command, &length);
    if (!out)
        tool_fail("out of memory");
    check_column column = table->columns[failure->column];
    const char *share = getenv("SVMX_DEVICE_MEMORY"); /* where a percentage travels */
    fprintf(out, "svmx-check --devices %s --strategy %s --contexts %s --largest %zu",
            settings->tool.context.devices, svmx_strategy_name(column.strategy),
            tool_contexts_name(column.contexts), settings->largest);
    if (settings->tool.context.device_memory)
        fprintf(out, " --device-memory %zu", settings->tool.context.device_memory);
    else if (share && strchr(share, '%'))
        fprintf(out, " --device-memory %g%%", strtod(share + strcspn(share, "0123456789."), NULL));
    fprintf(out, " --only %s", check_row_at(failure->row).name);
    if (check_row_at(failure->row).scope == CHECK_SEEDED)
        write_seeded_options(out, settings, failure);
    if (fclose(out) != 0)
        tool_fail("out of memory");
    return command;
}

static const char *text_of(const json_t *device, const char *key) {
    return json_string_value(json_object_get(device, key));
}

static void print_devices(const json_t *devices) {
    printf("svmx-check %s\n\n", svmx_version());
    for (size_t i = 0; i < json_array_size(devices); i++) {
        const json_t *device = json_array_get(devices, i);
        printf("- Device %zu (%s): %s; %s, driver %s; %s; SVM: %s\n", i, text_of(device, "id"),
               text_of(device, "name"), text_of(device, "platform"), text_of(device, "driver"),
               text_of(device, "version"), text_of(device, "svm"));
    }
}

static void print_cell(const check_cell *cell, int width) {
    static const char *const words[] = {"-", "skipped", "ok", "FAILED"};
    tool_text text;
    if (cell->verdict == CHECK_PASSED && cell->programs)
        snprintf(text.text, sizeof text.text, "ok (%" PRIu64 ")", cell->programs);
    else
        snprintf(text.text, sizeof text.text, "%s", words[cell->verdict]);
    printf(" %-*s |", width, text.text);
}

static void print_table(const check_settings *settings, const check_table *table) {
    static const char rule[] = "--------------------------------";
    int widths[CHECK_MOST_COLUMNS];
    printf("\n| %-10s |", "check");
    for (unsigned column = 0; column < table->column_count; column++)
        widths[column] = printf(" %-12s |", column_name(table->columns[column]).text) - 3;
    printf("\n|%.12s|", rule);
    for (unsigned column = 0; column < table->column_count; column++)
        printf("%.*s|", widths[column] + 2, rule);
    for (unsigned row = 0; row < check_row_count(); row++) {
        if (!shown(settings, row))
            continue;
        printf("\n| %-10s |", check_row_at(row).name);
        for (unsigned column = 0; column < table->column_count; column++)
            print_cell(&table->cells[column][row], widths[column]);
    }
    printf("\n\n");
}

static void print_skips(const check_table *table) {
    bool any = false;
    for (unsigned row = 0; row < check_row_count(); row++)
        for (unsigned column = 0; column < table->column_count; column++) {
            const check_cell *cell = &table->cells[column][row];
            bool said = false;
            for (unsigned earlier = 0; earlier < column; earlier++)
                said |= strcmp(table->cells[earlier][row].note, cell->note) == 0;
            if (cell->verdict == CHECK_SKIPPED && !said) {
                printf("- Skipped %s: %s\n", check_row_at(row).name, cell->note);
                any = true;
            }
        }
    if (any)
        putchar('\n');
}

static void print_failure(const check_settings *settings, const check_table *table,
                          const check_failure *failure) {
    check_row row = check_row_at(failure->row);
    printf("FAILED %s (%s", row.name, column_name(table->columns[failure->column]).text);
    if (row.scope == CHECK_EACH_PAIR)
        printf(", devices %u and %u", failure->pair[0], failure->pair[1]);
    if (row.scope == CHECK_SEEDED)
        printf(", seed %" PRIu64, failure->seed);
    char *command = repeat_command(settings, table, failure);
    printf("): %s\n\n```\n$ %s%s\n```\n\n", failure->outcome.cause, command, failure->outcome.listing);
    free(command);
}

static uint64_t count_programs(const check_table *table) {
    uint64_t programs = 0;
    for (unsigned column = 0; column < table->column_count; column++)
        for (unsigned row = 0; row < check_row_count(); row++)
            programs += table->cells[column][row].programs;
    return programs;
}

static uint64_t count_calls(const model_tally *tally) {
    uint64_t calls = 0;
    for (int call = 0; call < MODEL_CALLS; call++)
        calls += tally->calls[call];
    return calls;
}

void check_print_text(const check_settings *settings, const check_table *table, json_t *devices) {
    print_devices(devices);
    print_table(settings, table);
    print_skips(table);
    for (const check_failure *failure = table->failures; failure; failure = failure->next)
        print_failure(settings, table, failure);
    if (!table->failures && !check_passed(table)) {
        printf("FAILED: these devices have none of the strategies that were asked for.\n");
        return;
    }
    printf("%s. %" PRIu64 " seeded programs passed. The model followed %" PRIu64 " calls and compared %s;\n"
           "%" PRIu64 " more calls were refused as they must be, and %" PRIu64
           " as too large for a device.\n",
           table->failures ? "FAILED" : "Passed", count_programs(table), count_calls(&table->tally),
           tool_size(table->tally.bytes_compared).text, table->tally.clashes, table->tally.too_large);
}

static json_t *column_json(const check_settings *settings, const check_table *table, unsigned column) {
    static const char *const words[] = {"not run", "skipped", "passed", "failed"};
    json_t *checks = json_object();
    for (unsigned row = 0; row < check_row_count(); row++) {
        const check_cell *cell = &table->cells[column][row];
        if (shown(settings, row))
            json_object_set_new(checks, check_row_at(row).name,
                                json_pack("{s:s, s:I, s:s*}", "result", words[cell->verdict], "programs",
                                          (json_int_t)cell->programs, "reason",
                                          *cell->note ? cell->note : NULL));
    }
    return json_pack("{s:s, s:s, s:o}", "strategy", svmx_strategy_name(table->columns[column].strategy),
                     "contexts", tool_contexts_name(table->columns[column].contexts), "checks", checks);
}

static json_t *failure_json(const check_settings *settings, const check_table *table,
                            const check_failure *failure) {
    check_row row = check_row_at(failure->row);
    check_column column = table->columns[failure->column];
    const char *listing = failure->outcome.listing;
    char *command = repeat_command(settings, table, failure);
    json_t *pair = row.scope == CHECK_EACH_PAIR
                       ? json_pack("[i, i]", (int)failure->pair[0], (int)failure->pair[1])
                       : NULL;
    json_t *seed = row.scope == CHECK_SEEDED ? json_integer((json_int_t)failure->seed) : NULL;
    json_t *object =
        json_pack("{s:s, s:s, s:s, s:o*, s:o*, s:s, s:s, s:s*}", "check", row.name, "strategy",
                  svmx_strategy_name(column.strategy), "contexts", tool_contexts_name(column.contexts),
                  "devices", pair, "seed", seed, "cause", failure->outcome.cause, "repeat", command,
                  "program", *listing ? listing + 1 : NULL);
    free(command);
    return object;
}

void check_print_json(const check_settings *settings, const check_table *table, json_t *devices) {
    json_t *columns = json_array(), *failures = json_array();
    for (unsigned column = 0; column < table->column_count; column++)
        json_array_append_new(columns, column_json(settings, table, column));
    for (const check_failure *failure = table->failures; failure; failure = failure->next)
        json_array_append_new(failures, failure_json(settings, table, failure));
    const model_tally *tally = &table->tally;
    tool_print_json(json_pack(
        "{s:s, s:b, s:O, s:o, s:o, s:{s:I, s:I, s:I, s:I, s:I, s:I}}", "version", svmx_version(), "passed",
        check_passed(table), "devices", devices, "configurations", columns, "failures", failures, "totals",
        "programs", (json_int_t)count_programs(table), "calls", (json_int_t)count_calls(tally),
        "bytes_compared", (json_int_t)tally->bytes_compared, "clashes", (json_int_t)tally->clashes,
        "too_large", (json_int_t)tally->too_large, "conflicts", (json_int_t)tally->conflicts));
}
