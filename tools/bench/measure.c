#include "measure.h"

#include "outcome.h"
#include "report.h"
#include "util.h"

#include <math.h>
#include <time.h>

double now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + (double)time.tv_nsec * 1e-9;
}

static int ascending(const void *left, const void *right) {
    double a = *(const double *)left;
    double b = *(const double *)right;
    return (a > b) - (a < b);
}

timing summarise(double *seconds, size_t count) {
    qsort(seconds, count, sizeof *seconds, ascending);
    return (timing){(seconds[(count - 1) / 2] + seconds[count / 2]) / 2, seconds[count - 1] - seconds[0]};
}

timing checked(timing time) {
    return going() ? time : (timing){NAN, NAN};
}

static double run_once(const contender *each, unsigned run) {
    if (each->before && going())
        each->before(each->user, run);
    double start = now();
    if (going())
        each->timed(each->user, run);
    double seconds = now() - start;
    if (each->after && going())
        each->after(each->user, run);
    return seconds;
}

void measure_all(contender *contenders, size_t count, unsigned warmups, unsigned repeats) {
    double *seconds = allocate(count * repeats, sizeof *seconds);
    for (unsigned run = 0; run < warmups + repeats && going(); run++) {
        report_progress(run, warmups + repeats);
        for (size_t i = 0; i < count; i++) {
            double took = run_once(&contenders[i], run);
            if (run >= warmups)
                seconds[i * repeats + run - warmups] = took;
        }
    }
    for (size_t i = 0; i < count; i++)
        contenders[i].time = checked(summarise(seconds + i * repeats, repeats));
    free(seconds);
}

timing measure(measure_step *timed, void *user, unsigned repeats) {
    contender only = {.timed = timed, .user = user};
    measure_all(&only, 1, WARMUPS, repeats);
    return only.time;
}
