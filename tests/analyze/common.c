#include "common.h"

#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

static size_t read_back(FILE *file, char *text, size_t room) {
    rewind(file);
    const size_t size = fread(text, 1, room - 1, file);
    text[size] = 0;
    fclose(file);
    return size;
}

outcome run_analyzer(const void *input, size_t size, const char *const *arguments) {
    static char output[1 << 23], errors[1 << 16];
    const char *argv[32] = {ANALYZE};
    for (size_t i = 0; arguments[i]; i++)
        argv[i + 1] = arguments[i];
    FILE *files[] = {tmpfile(), tmpfile(), tmpfile()};
    assert_that(files[0] && files[1] && files[2] && fwrite(input, 1, size, files[0]) == size,
                "no temporary file");
    rewind(files[0]);
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    for (int i = 0; i < 3; i++)
        posix_spawn_file_actions_adddup2(&actions, fileno(files[i]), i);
    pid_t pid;
    int ended;
    assert_that(posix_spawn(&pid, ANALYZE, &actions, NULL, svmx__unconst(argv), environ) == 0 &&
                    waitpid(pid, &ended, 0) == pid && WIFEXITED(ended),
                "svmx-analyze did not run to its end");
    posix_spawn_file_actions_destroy(&actions);
    fclose(files[0]);
    read_back(files[2], errors, sizeof errors);
    return (outcome){WEXITSTATUS(ended), read_back(files[1], output, sizeof output), output, errors};
}

const svmx__facts *facts_of(const char *source, const char *options) {
    static svmx__facts *facts;
    svmx__facts_free(facts);
    const outcome ran = ANALYZE_TEXT(source, "--compact", "--time-limit", "600", "--options", options, "-");
    facts = svmx__facts_read(ran.output, ran.size);
    assert_that(facts && ran.status == (*facts->why != 0), "no facts, and status %d: %s", ran.status,
                ran.errors);
    return facts;
}

const svmx__kernel_facts *kernel_in(const svmx__facts *facts, const char *name) {
    const svmx__kernel_facts *kernel = svmx__facts_kernel(facts, name);
    assert_that(kernel, "no kernel %s: %s", name, facts->why);
    return kernel;
}

const svmx__parameter_facts *parameter_in(const svmx__facts *facts, const char *kernel, const char *name) {
    const svmx__kernel_facts *found = kernel_in(facts, kernel);
    for (uint32_t i = 0; i < found->parameter_count; i++)
        if (strcmp(found->parameters[i].name, name) == 0)
            return &found->parameters[i];
    test_fail(__FILE__, __LINE__, "kernel %s has no parameter %s", kernel, name);
}

void assert_has(const char *text, const char *words) {
    assert_that(strstr(text, words), "'%s' is not in:\n%s", words, text);
}

size_t mark_boxes(const svmx__work *work, uint32_t parameter, unsigned kinds, size_t size, bool *marks,
                  bool *exact) {
    svmx__box_list list = {0};
    assert_that(svmx__facts_boxes(work, parameter, kinds, size, &list, exact), "no memory");
    memset(marks, false, size);
    for (size_t i = 0; i < list.count; i++) {
        const svmx_box box = list.each[i];
        const svmx_box normal = svmx__box_normal(box);
        assert_that(box.width && svmx__box_span(box).end <= size && memcmp(&box, &normal, sizeof box) == 0 &&
                        (box.rows == 1 || box.pitch > box.width),
                    "kernel %s has a box that is outside, or not in normal form", work->kernel->name);
        for (size_t done = 0; done < svmx__box_bytes(box); done += box.width)
            memset(marks + svmx__box_row(box, done).begin, true, box.width);
    }
    free(list.each);
    size_t count = 0;
    for (size_t i = 0; i < size; i++)
        count += marks[i];
    return count;
}
