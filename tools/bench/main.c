/* svmx-bench: times svmx against plain OpenCL, and checks every result. */
#include "common/output.h"
#include "format.h"
#include "machine.h"
#include "plot.h"
#include "report.h"
#include "suites.h"
#include "util.h"

#include <errno.h>
#include <string.h>

/* Records hold a 32-bit index. */
#define LARGEST_TABLE (16 * GIB)

typedef struct suite {
    const char *name;
    void (*run)(const settings *);
    bool any_size, plots;
} suite;

static const suite suites[] = {
    {"rounds", suite_rounds}, {"apps", suite_apps, true, true}, {"simulated", suite_simulated, true, true},
    {"run", suite_run, true}, {"sharded", suite_sharded, true}, {"plot", NULL, true, true},
};

static const suite *find_suite(const char *name) {
    for (size_t i = 0; i < COUNT(suites); i++)
        if (strcmp(name, suites[i].name) == 0)
            return &suites[i];
    return NULL;
}

/* Opened for appending before the run, so that a bad path costs no time and a failed run no old results. */
static FILE *open_saved(const char *prefix, const char *suffix, const char *mode) {
    char *path;
    if (asprintf(&path, "%s%s", prefix, suffix) < 0)
        tool_fail("out of memory");
    FILE *file = fopen(path, mode);
    if (!file)
        tool_fail("cannot write %s: %s", path, strerror(errno));
    free(path);
    return file;
}

static void close_saved(FILE *file, const char *prefix, const char *suffix) {
    bool bad = ferror(file);
    if (fclose(file) != 0 || bad)
        tool_fail("cannot write %s%s", prefix, suffix);
}

static void save(const char *prefix, json_t *document) {
    FILE *file = open_saved(prefix, ".json", "w");
    json_dumpf(document, file, JSON_INDENT(2) | JSON_REAL_PRECISION(6));
    fputc('\n', file);
    close_saved(file, prefix, ".json");
    file = open_saved(prefix, ".csv", "w");
    format_csv(file, json_object_get(document, "rows"));
    close_saved(file, prefix, ".csv");
}

static int draw(const settings *given, json_t *rows) {
    json_t *all = given->earlier ? given->earlier : json_array();
    json_array_extend(all, rows);
    const bool any = plot_has_points(all);
    if (any) {
        FILE *file = open_saved(given->plot, "", "w");
        plot_scaling(file, all);
        close_saved(file, given->plot, "");
    } else {
        fputs("svmx-bench: nothing to draw, since no row has an efficiency on several devices\n", stderr);
    }
    json_decref(all);
    return any ? 0 : TOOL_EXIT_FAILURE;
}

static void print_tables(json_t *document, unsigned repeats) {
    printf("svmx %s; medians of %u runs, or as the manual says\n", svmx_version(), repeats);
    size_t i;
    json_t *device;
    json_array_foreach(json_object_get(document, "devices"), i, device) {
        printf("device %s: %s, driver %s\n", json_string_value(json_object_get(device, "id")),
               json_string_value(json_object_get(device, "name")),
               json_string_value(json_object_get(device, "driver")));
    }
    puts("Where physical is below devices, they share cores and a link: that shows the exchange, not "
         "scaling.");
    format_tables(stdout, json_object_get(document, "rows"));
}

int main(int argc, char **argv) {
    const char *name = suites[0].name;
    if (argc > 1 && argv[1][0] != '-') {
        name = argv[1];
        argv[1] = argv[0];
        argv++;
        argc--;
    }
    const settings given = settings_parse(argc, argv, strcmp(name, "run") == 0);
    const suite *chosen = find_suite(name);
    if (!chosen)
        tool_usage_error("there is no suite '%s'", name);
    for (size_t i = 0; i < given.sizes.count; i++)
        if (!chosen->any_size && given.sizes.values[i] > LARGEST_TABLE)
            tool_usage_error("the suite '%s' takes a --size of at most 16G", name);
    if (given.plot ? !chosen->plots : !chosen->run)
        tool_usage_error("the suite '%s' %s --plot", name, given.plot ? "does not take" : "needs");
    if (given.plot)
        fclose(open_saved(given.plot, "", "a"));
    if (given.save) {
        fclose(open_saved(given.save, ".json", "a"));
        fclose(open_saved(given.save, ".csv", "a"));
    }

    double start = now();
    json_t *devices = machine_open(given.devices);
    report_start(given.verbose);
    if (chosen->run)
        chosen->run(&given);
    json_t *document =
        json_pack("{s:s, s:s, s:i, s:f, s:o, s:o}", "version", svmx_version(), "suite", name, "repeats",
                  (int)given.repeats, "seconds", now() - start, "devices", devices, "rows", report_finish());
    if (!document)
        tool_fail("out of memory");
    if (given.json)
        tool_print_json(json_incref(document));
    else if (given.csv)
        format_csv(stdout, json_object_get(document, "rows"));
    else if (chosen->run)
        print_tables(document, given.repeats);
    int status = tool_finish(report_has_failure() ? TOOL_EXIT_FAILURE : 0);
    if (given.save)
        save(given.save, document);
    if (given.plot)
        status |= draw(&given, json_object_get(document, "rows"));
    json_decref(document);

    starpu_method_stop();
    session_close_all();
    machine_close();
    return status;
}
