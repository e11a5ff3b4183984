#include "session.h"

#include "common/output.h"
#include "machine.h"
#include "outcome.h"
#include "report.h"
#include "util.h"

/* One without `timing`, and one with it. */
static session kept[2];

static void close_session(session *self) {
    for (size_t i = 0; i < KERNEL_COUNT; i++)
        svmx_kernel_release(self->kernels[i]);
    for (size_t i = 0; i < SOURCE_COUNT; i++)
        svmx_program_release(self->programs[i]);
    svmx_context_release(self->context);
    *self = (session){0};
}

void session_close_all(void) {
    for (size_t i = 0; i < COUNT(kept); i++)
        close_session(&kept[i]);
}

static bool same_setup(setup a, setup b) {
    return a.strategy == b.strategy && a.contexts == b.contexts && a.devices == b.devices &&
           a.budget == b.budget;
}

svmx_context *session_new_context(setup asked) {
    const svmx_options options = {.size = sizeof options,
                                  .strategy = asked.strategy,
                                  .contexts = asked.contexts,
                                  .device_memory = asked.budget,
                                  .timing = asked.timing ? SVMX_ON : SVMX_OFF};
    return machine_svmx(options, asked.devices);
}

session *session_get(setup asked) {
    if (!going())
        return NULL;
    session *self = &kept[asked.timing];
    if (self->context && same_setup(self->asked, asked))
        return self;
    /* Before closing the old one, which a setup that the devices lack should not cost. */
    svmx_context *context = session_new_context(asked);
    if (!context)
        return NULL;
    close_session(self);
    *self = (session){.asked = asked, .context = context};
    (void)SVMX(svmx_context_get_info(context, &self->chosen, sizeof self->chosen));
    self->tally = session_alloc(self, sizeof *self->tally);
    if (going())
        return self;
    close_session(self);
    return NULL;
}

session *session_for_row(setup asked) {
    session *self = session_get(asked);
    row_text("strategy", svmx_strategy_name(asked.strategy));
    if (self)
        row_text("chosen", svmx_strategy_name(self->chosen.strategy));
    row_text("contexts", tool_contexts_name(self ? self->chosen.contexts : asked.contexts));
    if (asked.budget)
        row_count("budget_bytes", asked.budget);
    return self;
}

void *session_alloc(session *self, size_t size) {
    if (!going())
        return NULL;
    svmx_status status;
    void *buffer = svmx_alloc(self->context, size, 0, &status);
    check_svmx(status);
    return buffer;
}

void session_free(session *self, void *buffer) {
    if (!buffer)
        return;
    check_svmx(svmx_free(self->context, buffer));
    /* Also after a failure, which must not be left for the next point to find. */
    check_svmx(svmx_sync(self->context));
}

svmx_program *session_program(session *self, source_id id, const char *options) {
    if (going() && !self->programs[id])
        check_svmx(svmx_program_build(self->context, kernels_source(id), options, &self->programs[id]));
    return going() ? self->programs[id] : NULL;
}

svmx_kernel *session_kernel(session *self, kernel_id id) {
    if (session_program(self, S_ROUNDS, kernels_options()) && !self->kernels[id])
        check_svmx(svmx_kernel_create(self->programs[S_ROUNDS], kernel_name(id), &self->kernels[id]));
    return going() ? self->kernels[id] : NULL;
}

void session_launch(session *self, kernel_id id, unsigned device, size_t items, const svmx_arg *args,
                    size_t count) {
    const svmx_grid grid = {.dims = 1, .global = {whole_groups(items)}, .local = {GROUP_SIZE}};
    svmx_kernel *kernel = session_kernel(self, id);
    (void)SVMX(svmx_launch(kernel, device, &grid, args, count, NULL));
}

void session_sync(session *self) {
    (void)SVMX(svmx_sync(self->context));
}

svmx_arg session_tally_arg(session *self) {
    return svmx_write(self->tally, sizeof *self->tally);
}

tally session_take_tally(session *self) {
    tally counted = {0};
    if (SVMX(svmx_map(self->context, self->tally, sizeof counted, SVMX_WRITE))) {
        counted = *self->tally;
        *self->tally = (tally){0};
        check_svmx(svmx_unmap(self->context, self->tally));
    }
    return counted;
}

svmx_counters session_counters(session *self) {
    svmx_counters counters = {0};
    (void)SVMX(svmx_context_get_counters(self->context, &counters, sizeof counters));
    return counters;
}

static uint64_t total_moved(const svmx_counters *counters) {
    return counters->bytes_to_device + counters->bytes_to_host + counters->bytes_between_devices;
}

double bytes_moved(const svmx_counters *before, const svmx_counters *after) {
    return (double)(total_moved(after) - total_moved(before));
}

static svmx_device_info describe(session *self, unsigned device) {
    svmx_device_info info = {0};
    (void)SVMX(svmx_device_get_info(self->context, device, &info, sizeof info));
    return info;
}

memory_watch session_watch_memory(session *self) {
    memory_watch watch = {{0}};
    for (unsigned d = 0; going() && d < self->asked.devices; d++)
        watch.peak[d] = describe(self, d).peak;
    return watch;
}

size_t session_most_held(session *self, const memory_watch *since) {
    size_t most = 0;
    for (unsigned d = 0; going() && d < self->asked.devices; d++) {
        /* A peak that an earlier point set says nothing about this one. */
        svmx_device_info info = describe(self, d);
        most = larger(most, info.peak > since->peak[d] ? info.peak : info.held);
    }
    return most;
}
