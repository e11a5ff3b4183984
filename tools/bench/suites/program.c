/* A whole short program on one device: context, build, upload, the stencil's steps, download and release. */
#include "apps/app.h"
#include "machine.h"
#include "outcome.h"
#include "report.h"
#include "suites.h"
#include "util.h"

#include <string.h>

typedef struct job {
    problem task;
    setup asked;
    size_t size;
    const float *in;
    float *out;
} job;

static void plain_program_run(void *user, unsigned run) {
    (void)run;
    const job *j = user;
    const size_t global[] = {j->task.width, j->task.height}, local[] = {problem_group(&j->task), 1};
    plain_device device;
    plain_start(&device, machine_device_id(0), NULL);
    cl_kernel kernel = plain_create_kernel(plain_program(&device, S_STENCIL, NULL), "relax");
    cl_mem heat[] = {plain_raw_buffer(&device, 0, j->size), plain_raw_buffer(&device, 0, j->size)};
    (void)CL(clEnqueueWriteBuffer, device.run, heat[0], CL_FALSE, 0, j->size, j->in, 0, NULL, NULL);
    for (unsigned step = 0; step < j->task.steps; step++) {
        plain_set_args(kernel, ARGS(ARG(heat[step % 2]), ARG(heat[1 - step % 2]), ARG(j->task.width),
                                    ARG(j->task.height)));
        (void)CL(clEnqueueNDRangeKernel, device.run, kernel, 2, NULL, global, local, 0, NULL, NULL);
    }
    (void)CL(clEnqueueReadBuffer, device.run, heat[0], CL_TRUE, 0, j->size, j->out, 0, NULL, NULL);
    plain_free(heat[0]);
    plain_free(heat[1]);
    if (kernel)
        clReleaseKernel(kernel);
    plain_close(&device);
}

static void svmx_program_run(void *user, unsigned run) {
    (void)run;
    const job *j = user;
    const svmx_grid grid = {2, {j->task.width, j->task.height}, {problem_group(&j->task), 1}};
    svmx_context *context = session_new_context(j->asked);
    svmx_program *program = NULL;
    svmx_kernel *kernel = NULL;
    (void)SVMX(svmx_program_build(context, kernels_source(S_STENCIL), NULL, &program));
    (void)SVMX(svmx_kernel_create(program, "relax", &kernel));
    void *heat[2] = {NULL, NULL};
    for (size_t i = 0; i < 2 && going(); i++) {
        svmx_status status;
        heat[i] = svmx_alloc(context, j->size, 0, &status);
        check_svmx(status);
    }
    (void)SVMX(svmx_copy(context, heat[0], j->in, j->size));
    for (unsigned step = 0; step < j->task.steps; step++)
        (void)SVMX(
            svmx_launch(kernel, SVMX_ALL_DEVICES, &grid,
                        SVMX_ARGS(svmx_auto(heat[step % 2], j->size), svmx_auto(heat[1 - step % 2], j->size),
                                  VALUE(j->task.width), VALUE(j->task.height)),
                        NULL));
    (void)SVMX(svmx_copy(context, j->out, heat[0], j->size));
    svmx_kernel_release(kernel);
    svmx_program_release(program);
    svmx_context_release(context);
}

void program_point(problem task, setup asked, unsigned repeats) {
    const size_t cells = (size_t)task.width * task.height, size = cells * sizeof(float);
    row_open("program");
    row_text("app", task.app->name);
    row_count("side", task.width);
    row_count("steps", task.steps);
    if (problem_fits(&task, 1) && machine_fits((footprint){.host = 5 * size})) {
        float *host = allocate(3, size);
        for (size_t i = 0; i < 3 * cells; i++)
            host[i] = (float)(scramble(i) >> 40);
        job plain = {task, asked, size, host, host + cells}, ours = plain;
        ours.out += cells;
        contender both[] = {{.timed = plain_program_run, .user = &plain},
                            {.timed = svmx_program_run, .user = &ours}};
        measure_all(both, 2, 1, repeats);
        if (memcmp(plain.out, ours.out, size) != 0)
            fail("wrong result: the two programs differ");
        row_real("plain_ms", both[0].time.median * 1e3);
        row_real("svmx_ms", both[1].time.median * 1e3);
        row_real("over_plain", both[1].time.median / both[0].time.median);
        free(host);
    }
    row_close();
}
