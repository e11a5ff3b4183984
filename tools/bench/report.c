#include "report.h"

#include "format.h"
#include "machine.h"
#include "outcome.h"
#include "util.h"

#include <math.h>
#include <stdio.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

static json_t *rows, *row;
static bool echo, terminal, failure;
static double shown_at;

void report_start(bool verbose) {
    rows = json_array();
    echo = verbose;
    terminal = isatty(STDERR_FILENO);
}

static void set(const char *key, json_t *value) {
    if (json_object_set_new(row, key, value) != 0)
        tool_fail("cannot record '%s'", key);
}

void row_open(const char *suite) {
    row = json_object();
    shown_at = 0;
    row_text("suite", suite);
}

void row_text(const char *key, const char *text) {
    /* A driver's log need not be UTF-8, which JSON must be. */
    json_t *value = json_string(text);
    set(key, value ? value : json_string("(text that is not UTF-8)"));
}

void row_count(const char *key, uint64_t count) {
    set(key, json_integer((json_int_t)count));
}

void row_real(const char *key, double value) {
    if (going() && isfinite(value))
        set(key, json_real(value));
}

void row_bytes(const char *key, double bytes) {
    if (going() && isfinite(bytes))
        set(key, json_integer(llround(bytes)));
}

void row_time(timing time) {
    row_real("median_ms", time.median * 1e3);
    row_real("spread_pct", time.range / time.median * 100);
}

bool row_close(void) {
    static const char *const names[] = {"ok", "skipped", "failed"};
    const char *reason;
    outcome result = outcome_take(&reason);
    row_text("hardware", machine_name());
    row_text("status", names[result]);
    if (result != OUTCOME_OK)
        row_text("reason", reason);
    failure |= result == OUTCOME_FAILED;
    if (terminal)
        fputs("\r\033[K", stderr);
    if (echo) {
        json_dumpf(row, stderr, JSON_COMPACT | JSON_REAL_PRECISION(4));
        fputc('\n', stderr);
    }
    if (json_array_append_new(rows, row) != 0)
        tool_fail("cannot record a row");
    row = NULL;
    return result == OUTCOME_OK;
}

void report_progress(unsigned done, unsigned total) {
    /* Writing to a terminal between short runs would disturb them. */
    if (!terminal || !row || now() - shown_at < 0.1)
        return;
    shown_at = now();
    char line[256];
    snprintf(line, sizeof line, "point %zu, run %u/%u:", json_array_size(rows) + 1, done + 1, total);
    const char *key;
    json_t *value;
    json_object_foreach(row, key, value) {
        size_t used = strlen(line);
        snprintf(line + used, sizeof line - used, " %s", format_cell(key, value).text);
    }
    struct winsize window;
    int width = ioctl(STDERR_FILENO, TIOCGWINSZ, &window) == 0 && window.ws_col ? window.ws_col : 80;
    fprintf(stderr, "\r\033[K%.*s", width - 1, line);
}

bool report_has_failure(void) {
    return failure;
}

json_t *report_finish(void) {
    json_t *all = rows;
    rows = NULL;
    return all;
}
