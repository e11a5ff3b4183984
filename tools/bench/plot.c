#include "plot.h"

#include "apps/app.h"
#include "format.h"
#include "util.h"

#include <math.h>
#include <string.h>
#include <svmx.h>

enum { LEFT = 60, TOP = 56, WIDTH = 250, HEIGHT = 220, GAP = 40, LINE = 20, LEAST_PANELS = 3 };

static const char *text(const json_t *row, const char *key) {
    const char *value = json_string_value(json_object_get(row, key));
    return value ? value : "";
}

static double number(const json_t *row, const char *key) {
    return json_number_value(json_object_get(row, key));
}

static bool is_point(const json_t *row) {
    return number(row, "devices") > 1 && number(row, "efficiency") > 0;
}

bool plot_has_points(const json_t *rows) {
    for (size_t i = 0; i < json_array_size(rows); i++)
        if (is_point(json_array_get(rows, i)))
            return true;
    return false;
}

static json_t *label(const json_t *row) {
    const cell size = format_cell("size", json_object_get(row, "size"));
    if (strcmp(text(row, "suite"), "scaling") != 0)
        return json_sprintf("Simulated, svmx: imitated cards (%s) on %s; %s each; %s contexts",
                            text(row, "hardware"), text(row, "link"), size.text, text(row, "contexts"));
    const bool by_hand = strcmp(text(row, "version"), "hand") == 0;
    const char *how = text(row, "how");
    return json_sprintf("Measured, %s%.*s: %s (%s); %s each; %s contexts",
                        by_hand ? "by hand" : "svmx under ", by_hand ? 0 : (int)strcspn(how, ","), how,
                        text(row, "parts"), text(row, "hardware"), size.text, text(row, "contexts"));
}

static json_t *member(json_t *object, const char *key) {
    if (!json_object_get(object, key))
        json_object_set_new(object, key, json_object());
    return json_object_get(object, key);
}

static void print_escaped(FILE *out, const char *words) {
    for (; *words; words++)
        if (strchr("&<>", *words))
            fprintf(out, "&#%d;", *words);
        else
            fputc((unsigned char)*words < ' ' ? ' ' : *words, out);
}

typedef struct axes {
    double left, most_devices, most_efficiency;
} axes;

static double x_of(axes on, double devices) {
    return on.left + WIDTH * log2(devices) / log2(on.most_devices);
}

static double y_of(axes on, double efficiency) {
    return TOP + HEIGHT * (1 - efficiency / on.most_efficiency);
}

static void print_frame(FILE *out, axes on, const app *which) {
    for (int percent = 0; percent <= 100; percent += 20)
        fprintf(
            out, "<path d='M%g %.1fh%d' stroke='#ddd'/><text x='%g' y='%.1f' text-anchor='end'>%d%%</text>\n",
            on.left, y_of(on, percent / 100.0), WIDTH, on.left - 6, y_of(on, percent / 100.0) + 4, percent);
    fputs("<g text-anchor='middle'>", out);
    for (int devices = 1; devices <= on.most_devices; devices *= 2)
        fprintf(out, "<text x='%.1f' y='%d'>%d</text>", x_of(on, devices), TOP + HEIGHT + 16, devices);
    fprintf(out, "<text x='%g' y='%d'>devices</text>", on.left + WIDTH / 2.0, TOP + HEIGHT + 32);
    fprintf(out, "<text x='%g' y='%d' font-weight='bold'>%s</text></g>\n", on.left + WIDTH / 2.0, TOP - 8,
            which->title);
}

static void start_line(FILE *out, size_t index, const char *name) {
    static const char *const colours[] = {"#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#000000"};
    fprintf(out, "<path fill='none' stroke='%s' stroke-width='2' %smarker-mid='url(#dot)' d='",
            colours[index % COUNT(colours)], name[0] == 'S' ? "stroke-dasharray='6 4' " : "");
}

static void print_panel(FILE *out, axes on, const app *which, json_t *lines) {
    print_frame(out, on, which);
    size_t index = 0;
    const char *name;
    json_t *line;
    json_object_foreach(lines, name, line) {
        start_line(out, index++, name);
        fprintf(out, "M%.1f %.1f", x_of(on, 1), y_of(on, 1));
        for (int devices = 2; devices <= on.most_devices; devices++) {
            char key[64];
            snprintf(key, sizeof key, "%s %d", which->name, devices);
            /* The step of no length gives the last point a dot too. */
            if (json_object_get(line, key))
                fprintf(out, "L%.1f %.1fh0", x_of(on, devices), y_of(on, number(line, key)));
        }
        fputs("'/>\n", out);
    }
}

void plot_scaling(FILE *out, const json_t *rows) {
    json_t *lines = json_object(), *apps = json_object();
    axes on = {LEFT, 2, 1.05};
    for (size_t i = 0; i < json_array_size(rows); i++) {
        const json_t *row = json_array_get(rows, i);
        json_t *name = is_point(row) && number(row, "devices") <= SVMX_MAX_DEVICES ? label(row) : NULL;
        if (!name)
            continue;
        char key[64];
        snprintf(key, sizeof key, "%s %.0f", text(row, "app"), number(row, "devices"));
        json_object_set(member(lines, json_string_value(name)), key, json_object_get(row, "efficiency"));
        member(apps, text(row, "app"));
        on.most_devices = fmax(on.most_devices, number(row, "devices"));
        on.most_efficiency = fmax(on.most_efficiency, number(row, "efficiency"));
        json_decref(name);
    }

    size_t y = TOP + HEIGHT + 3 * LINE, index = 0;
    const size_t width = LEFT + larger(json_object_size(apps), LEAST_PANELS) * (WIDTH + GAP + LINE) - GAP;
    fprintf(
        out,
        "<svg xmlns='http://www.w3.org/2000/svg' width='%zu' height='%zu' font-family='sans-serif' "
        "font-size='12'>\n<rect width='100%%' height='100%%' fill='white'/>\n"
        "<marker id='dot' overflow='visible'><circle r='1.2' fill='#444'/></marker>\n"
        "<text x='%d' y='22' font-size='14'>Efficiency with a fixed problem for each device: a step's time "
        "on one, over its time on all</text>\n",
        width, y + json_object_size(lines) * LINE, LEFT);
    for (size_t a = 0; a < APP_COUNT; a++)
        if (json_object_get(apps, all_apps[a]->name)) {
            print_panel(out, on, all_apps[a], lines);
            on.left += WIDTH + GAP + LINE;
        }
    const char *name;
    json_t *line;
    json_object_foreach(lines, name, line) {
        start_line(out, index++, name);
        fprintf(out, "M%d %zuh32'/><text x='%d' y='%zu'>", LEFT, y - 4, LEFT + 40, y);
        print_escaped(out, name);
        fputs("</text>\n", out);
        y += LINE;
    }
    fputs("</svg>\n", out);
    json_decref(lines);
    json_decref(apps);
}
