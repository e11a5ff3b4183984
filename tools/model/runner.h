/* The state of one run, shared by the files that make its calls. */
#ifndef MODEL_RUNNER_H
#define MODEL_RUNNER_H

#include "run.h"
#include "shadow.h"

typedef struct live_buffer {
    unsigned char *base; /* NULL until a step names it, and after it is freed. */
    shadow *shadow;
    bool in_place; /* Devices use one copy of it. */
    void *memory;  /* Behind a registered buffer. */
    int file;      /* Behind a file's buffer. */
} live_buffer;

typedef struct open_map {
    const model_step *step; /* The one that opened it. */
    size_t reach;           /* Read maps at one pointer all stay open until the last unmap. */
} open_map;

typedef struct runner {
    model_rig *rig;
    svmx_context *context;
    const model_program *program;
    model_outcome *outcome;
    size_t listed; /* The length of the listing. */
    live_buffer buffers[MODEL_BUFFERS];
    open_map maps[MODEL_STEPS];
    unsigned map_count;
    shadow_reports reports;
    unsigned reported; /* A bit for each status, since the last sync. */
} runner;

/* The errors that a call must return one of, and those that it may return. Each has a bit for a status. */
typedef struct refusals {
    unsigned due, allowed;
} refusals;

/* run.c */

__attribute__((format(printf, 2, 3))) void run_list(runner *run, const char *format, ...);

/* Records the first failure, and returns false. */
__attribute__((format(printf, 2, 3))) bool run_fail(runner *run, const char *format, ...);

/* Whether a call took effect. Fails the run if its status was not one to expect. */
bool run_accept(runner *run, svmx_status status, refusals expected);
bool run_ok(runner *run, svmx_status status);

/* Whether a status is a conflict or an overflow that was to be expected. */
bool run_take_report(runner *run, svmx_status status);

/* For a call that has taken effect even if it returns such a report: the status without it. */
svmx_status run_despite_report(runner *run, svmx_status status);

/* Follows a call that handed a range to the user or ended its life, and so had to report its faults. */
void run_hand_over(runner *run, const model_place *place, size_t size, const model_effect *access);

/* svmx_map(), made again after a report that was to be expected. */
svmx_status run_map(runner *run, const void *pointer, size_t size, svmx_access access);

bool run_wait(runner *run, const model_place *place, size_t size);

/* Compares bytes that came from a place with the model. */
bool run_compare(runner *run, const model_place *place, const unsigned char *bytes, size_t size);

/* What open maps and read-only buffers make of an access. */
refusals run_clashes(const runner *run, const model_place *place, size_t size, bool writes);

/* Whether a device may refuse to hold ranges of these sizes. */
bool run_may_not_fit(const runner *run, size_t largest, size_t total);

/* run_buffers.c */

bool run_make_buffer(runner *run, unsigned buffer);
bool run_free_buffer(runner *run, unsigned buffer);
bool run_flush(runner *run, const model_step *step);
unsigned char *run_pointer(const runner *run, const model_place *place);
shadow *run_shadow(const runner *run, const model_place *place);

/* run_launches.c, run_lookups.c and run_host.c. Each returns whether its step took effect. */

bool run_launch(runner *run, const model_step *step);
bool run_lookup(runner *run, const model_step *step);
bool run_append(runner *run, const model_step *step);
bool run_peek(runner *run, const model_step *step);
bool run_open_map(runner *run, const model_step *step);
bool run_close_map(runner *run, unsigned map);
bool run_fill(runner *run, const model_step *step);
bool run_copy(runner *run, const model_step *step);
bool run_hint(runner *run, const model_step *step);
bool run_lease(runner *run, const model_step *step);

/* The plain argument for an effect. For a custom merge, the rig must have built it. */
svmx_arg run_access(const runner *run, const model_place *place, const model_effect *effect);

/* The argument for range `r`, with its slices or its region. */
svmx_arg run_argument(const runner *run, const model_step *step, unsigned r);

/* What open maps, read-only buffers and the devices' sizes make of a launch. */
refusals run_refusals(runner *run, const model_step *step);

/* Launches a kernel as the step spreads it. A stream replaces the last argument with the strip's start. */
svmx_status run_kernel(runner *run, const model_step *step, svmx_kernel *kernel, svmx_arg *args,
                       size_t count);

/* A stream may report a conflict of its own making, which the shadow has yet to see. */
static inline bool run_reports_late(const model_step *step, svmx_status status) {
    return model_spread(step) == MODEL_STREAM &&
           (status == SVMX_ERROR_CONFLICT || status == SVMX_ERROR_OVERFLOW);
}

/* run_auto.c: what run_launch() needs for MODEL_AUTO. */

const char *run_auto_kernel(const model_step *step);
svmx_status run_auto_launch(runner *run, const model_step *step, svmx_kernel *kernel);
/* Applies a step that is no update. */
void run_auto_copy(runner *run, const model_step *step);

/* mapper.c */

/* The svmx_mapper of a region. `user` is its model_effect. */
size_t run_mapper(void *user, const svmx_grid *part, svmx_box *boxes, size_t room);

/* listing.c */

void run_list_buffer(runner *run, unsigned buffer);
void run_list_step(runner *run, const model_step *step);

/* The device that a step names, which may be SVMX_ALL_DEVICES or SVMX_HOST. */
unsigned run_device(const runner *run, const model_step *step);

/* Whether a step's grid gets a second row, and its schedule names the first dimension. */
bool run_goes_across(const model_step *step);

#endif
