/* Prints the filled table, as Markdown or JSON. */
#ifndef CHECK_REPORT_H
#define CHECK_REPORT_H

#include "pool.h"

/* Whether some column ran, and nothing failed. */
bool check_passed(const check_table *table);

void check_print_text(const check_settings *settings, const check_table *table, json_t *devices);
void check_print_json(const check_settings *settings, const check_table *table, json_t *devices);

#endif
