#include "shared.h"

#include "measure.h"
#include "outcome.h"

static size_t array_size(const shared *self, unsigned array) {
    return problem_row(&self->task, array) * self->task.height;
}

shared shared_open(session *in, problem task) {
    shared self = {task, in};
    if (!going() || !problem_fits(&task, in->asked.devices))
        return self;
    self.automatic = in->chosen.analyzer[0] != '\0';
    svmx_program *program = session_program(in, task.app->source, NULL);
    for (unsigned k = 0; k < APP_KERNELS && task.app->kernels[k]; k++)
        (void)SVMX(svmx_kernel_create(program, task.app->kernels[k], &self.kernels[k]));
    for (unsigned a = 0; array_size(&self, a); a++)
        self.arrays[a] = session_alloc(in, array_size(&self, a));
    for (unsigned s = 0; s < SCALARS; s++)
        self.scalars[s] = session_alloc(in, SCALAR_BYTES);
    if (task.app->bitmap)
        self.bitmap = session_alloc(in, problem_bitmap(&task));
    for (unsigned d = 0; d < in->asked.devices; d++)
        self.weights[d] = 1;
    return self;
}

void shared_close(shared *self) {
    for (unsigned a = 0; a < MOST_ARRAYS; a++)
        session_free(self->session, self->arrays[a]);
    for (unsigned s = 0; s < SCALARS; s++)
        session_free(self->session, self->scalars[s]);
    session_free(self->session, self->bitmap);
    for (unsigned k = 0; k < APP_KERNELS; k++)
        svmx_kernel_release(self->kernels[k]);
}

svmx_arg shared_declare(const shared *self, unsigned array, svmx_access access, unsigned reach) {
    void *cells = self->arrays[array];
    const size_t row = problem_row(&self->task, array), size = array_size(self, array);
    if (access == SVMX_WRITE)
        return svmx_sliced(svmx_write(cells, size), row);
    if (access == SVMX_OVERWRITE)
        return svmx_sliced(svmx_overwrite(cells, size), row);
    return svmx_halo(svmx_read(cells, size), row, reach * row, reach * row);
}

svmx_arg shared_rows(const shared *self, unsigned array, svmx_access access, unsigned reach) {
    return self->automatic ? svmx_auto(self->arrays[array], array_size(self, array))
                           : shared_declare(self, array, access, reach);
}

void shared_zero(shared *self, void *buffer, size_t size) {
    static const uint32_t zero;
    (void)SVMX(svmx_fill(self->session->context, buffer, size, &zero, sizeof zero));
}

void shared_launch(shared *self, unsigned kernel, const svmx_arg *args, size_t count) {
    const size_t group = problem_group(&self->task), width = kernel == APP_DIGEST ? group : self->task.width;
    const svmx_grid grid = {.dims = 2, .global = {width, self->task.height}, .local = {group, 1}};
    const svmx_schedule equal = {.size = sizeof equal, .weights = self->weights};
    (void)SVMX(svmx_launch_split(self->kernels[kernel], &grid, args, count, &equal, NULL));
}

void shared_reset(shared *self) {
    static const uint32_t top;
    svmx_arg args[MOST_ARRAYS + 3];
    unsigned count = 0;
    for (; array_size(self, count); count++)
        args[count] = shared_declare(self, count, SVMX_OVERWRITE, 0);
    args[count++] = VALUE(self->task.width);
    args[count++] = VALUE(top);
    args[count++] = VALUE(self->task.height);
    shared_launch(self, APP_START, args, count);
    for (unsigned s = 0; s < SCALARS; s++)
        shared_zero(self, self->scalars[s], SCALAR_BYTES);
    session_sync(self->session);
}

unsigned shared_steps(shared *self) {
    const unsigned steps = self->task.app->with_svmx(self);
    session_sync(self->session);
    return steps;
}

uint32_t shared_digest(shared *self) {
    static const uint32_t top;
    uint32_t digest = 0;
    shared_zero(self, self->scalars[0], SCALAR_BYTES);
    shared_launch(self, APP_DIGEST,
                  SVMX_ARGS(shared_declare(self, 0, SVMX_READ, 0),
                            svmx_update(self->scalars[0], sizeof digest, SVMX_ADD, SVMX_U32),
                            VALUE(self->task.width), VALUE(top)));
    (void)SVMX(svmx_copy(self->session->context, &digest, self->scalars[0], sizeof digest));
    return digest;
}

run_result shared_run(shared *self) {
    shared_reset(self);
    const svmx_counters before = session_counters(self->session);
    const double start = now(), steps = shared_steps(self), seconds = now() - start;
    const svmx_counters after = session_counters(self->session);
    return (run_result){seconds / steps, bytes_moved(&before, &after) / steps,
                        (double)(after.commands - before.commands) / steps, shared_digest(self)};
}
