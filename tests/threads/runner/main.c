/* Runs each test in a process of its own, and prints TAP. */
#include <criterion/criterion.h>
#include <sys/wait.h>
#include <unistd.h>

enum { MOST_TESTS = 64 };

static struct {
    const char *name;
    void (*run)(void);
} tests[MOST_TESTS];
static int test_count;

void runner_add(const char *name, void (*test)(void)) {
    if (test_count == MOST_TESTS)
        abort();
    tests[test_count].name = name;
    tests[test_count++].run = test;
}

int main(void) {
    printf("1..%d\n", test_count);
    for (int i = 0; i < test_count; i++) {
        fflush(stdout);
        const pid_t child = fork();
        if (child == 0) {
            tests[i].run();
            return EXIT_SUCCESS;
        }
        int status;
        const int code =
            child > 0 && waitpid(child, &status, 0) == child && WIFEXITED(status) ? WEXITSTATUS(status) : -1;
        printf("%s %d - %s%s\n", code == EXIT_SUCCESS || code == RUNNER_SKIPPED ? "ok" : "not ok", i + 1,
               tests[i].name, code == RUNNER_SKIPPED ? " # SKIP" : "");
    }
    return EXIT_SUCCESS;
}
