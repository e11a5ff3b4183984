/* Runs svmx-analyze, and asks its facts questions. */
#ifndef TEST_ANALYZE_COMMON_H
#define TEST_ANALYZE_COMMON_H

#include "facts/facts.h"
#include "support/fixture.h"

typedef struct outcome {
    int status;
    size_t size;
    const char *output, *errors; /* good until the next run */
} outcome;

/* `arguments` end with NULL. */
outcome run_analyzer(const void *input, size_t size, const char *const *arguments);
#define ANALYZE_TEXT(text, ...) run_analyzer(text, strlen(text), (const char *[]){__VA_ARGS__, NULL})

/* The facts of a source with these build options. They are good until the next call. */
const svmx__facts *facts_of(const char *source, const char *options);

/* These fail the test if there is none. */
const svmx__kernel_facts *kernel_in(const svmx__facts *facts, const char *name);
const svmx__parameter_facts *parameter_in(const svmx__facts *facts, const char *kernel, const char *name);

void assert_has(const char *text, const char *words);

/* Sets `marks[i]` for each byte i that the work may touch, and returns how many there are. */
size_t mark_boxes(const svmx__work *work, uint32_t parameter, unsigned kinds, size_t size, bool *marks,
                  bool *exact);

#endif
