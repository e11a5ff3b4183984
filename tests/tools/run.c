#include "run.h"

#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

static void read_back(FILE *file, char *text, size_t size) {
    rewind(file);
    text[fread(text, 1, size - 1, file)] = '\0';
    fclose(file);
}

const char *run_tool(int status, const char *tool, unsigned devices, const char *options) {
    static char output[1 << 18], errors[1 << 16];
    char words[1024], *argv[40] = {strdupa(tool)};
    snprintf(words, sizeof words, "--devices %s %s", test_devices(devices), options);
    size_t argc = 1;
    for (char *word = strtok(words, " "); word && argc < 39; word = strtok(NULL, " "))
        argv[argc++] = word;

    FILE *out = tmpfile(), *err = tmpfile();
    assert_that(out && err, "no temporary file");
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, fileno(out), STDOUT_FILENO);
    posix_spawn_file_actions_adddup2(&actions, fileno(err), STDERR_FILENO);
    pid_t pid;
    int ended;
    assert_that(posix_spawn(&pid, tool, &actions, NULL, argv, environ) == 0 && waitpid(pid, &ended, 0) == pid,
                "cannot run %s", tool);
    posix_spawn_file_actions_destroy(&actions);
    read_back(out, output, sizeof output);
    read_back(err, errors, sizeof errors);
    assert_that(WIFEXITED(ended) && WEXITSTATUS(ended) == status, "%s %s ended with wait status %#x:\n%s%s",
                tool, options, (unsigned)ended, output, errors);
    /* A simulator or a layer reports faults there, and the run of the suite looks for them. */
    if (status == 0)
        fputs(errors, stderr);
    return *output ? output : errors;
}

json_t *run_tool_json(int status, const char *tool, unsigned devices, const char *options) {
    char all[1024];
    snprintf(all, sizeof all, "--json %s", options);
    const char *text = run_tool(status, tool, devices, all);
    json_t *document = json_loads(text, 0, NULL);
    assert_that(document, "not JSON:\n%s", text);
    return document;
}

void assert_contains(const char *text, const char *words) {
    assert_that(strstr(text, words), "'%s' is not in:\n%s", words, text);
}
