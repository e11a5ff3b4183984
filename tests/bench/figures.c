/* The arithmetic behind the figures, and their printing. */
#include "floor.h"
#include "format.h"
#include "machine.h"
#include "measure.h"
#include "support/fixture.h"

#include <stdlib.h>
#include <string.h>

Test(figures, median_and_range) {
    timing odd = summarise((double[]){9, 1, 4}, 3);
    timing even = summarise((double[]){8, 2, 1, 4}, 4);
    cr_assert(odd.median == 4 && odd.range == 8);
    cr_assert(even.median == 3 && even.range == 7);
}

Test(figures, floors) {
    json_decref(machine_open(test_devices(1)));
    const bus link = {.up = 100, .down = 50, .duplex = 120, .copy = 1000};
    const struct {
        size_t devices;
        double by_one, by_all;
        bool direct;
        double bytes, seconds;
    } cases[] = {
        {1, 10, 10, false, 0, 0},
        {2, 10, 20, false, 4 * 120, 240.0 / 50},            /* Records. */
        {2, 10, 20, true, 2 * 120, 240.0 / 1000},           /* The same, not through the host. */
        {2, 400, 600, false, 4 * 3300, 6600.0 / 50},        /* A bitmap with values. */
        {2, 800, 800, false, 4 * 6400, 12800.0 / 50},       /* The raw table. */
        {8, 1, 8, false, 64 * 12, 56 * 12.0 / 100},         /* Each to all. */
        {8, 800, 800, false, 22 * 6400, 22 * 6400.0 / 120}, /* Reduced, then gathered. */
    };
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        const workload load = {.size = 6400, .devices = (unsigned)cases[i].devices};
        round_floor least =
            floor_of(&link, &load, &(census){cases[i].by_one, cases[i].by_all}, cases[i].direct);
        cr_assert_float_eq(least.bytes, cases[i].bytes, 1e-6, "case %zu: %g bytes", i, least.bytes);
        cr_assert_float_eq(least.seconds, cases[i].seconds, 1e-6, "case %zu: %g s", i, least.seconds);
    }
}

static void assert_prints(void (*format)(FILE *, json_t *), const char *expected) {
    json_t *rows = json_loads("[{\"suite\": \"s\", \"size\": 2048, \"ms\": 1.5, \"status\": \"ok\"},"
                              " {\"suite\": \"s\", \"size\": 2048, \"how\": \"x\", \"status\": \"skipped\","
                              "  \"reason\": \"a, \\\"b\\\"\"}]",
                              0, NULL);
    char *text;
    size_t size;
    FILE *out = open_memstream(&text, &size);
    format(out, rows);
    fclose(out);
    cr_assert_str_eq(text, expected);
    free(text);
    json_decref(rows);
}

Test(figures, csv_has_every_column_and_quotes_text) {
    assert_prints(format_csv, "suite,size,how,ms,status,reason\n"
                              "s,2048,,1.5,ok,\n"
                              "s,2048,x,,skipped,\"a, \"\"b\"\"\"\n");
}

Test(figures, a_table_heads_itself_with_what_its_rows_share) {
    assert_prints(format_tables, "\ns; size 2 KiB\n"
                                 "  how   ms\n"
                                 "  -    1.5\n"
                                 "  x      -  skipped: a, \"b\"\n");
}
