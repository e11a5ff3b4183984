/* The same kernels on one fine-grained SVM allocation, without svmx. It borrows the cl_context of a session
 * that uses the fine strategy, which also proves that the platform has the SVM calls. */
#include "host.h"
#include "machine.h"
#include "outcome.h"
#include "trial.h"

#include <string.h>

typedef struct state {
    plain_device devices[SVMX_MAX_DEVICES];
    uint64_t *table;
} state;

static void open_raw(trial *self) {
    state *s = self->state;
    machine_fits((footprint){0, 0, 0, 2 * self->load.size});
    for (unsigned d = 0; d < self->load.devices && going(); d++) {
        svmx_opencl objects;
        if (SVMX(svmx_device_get_opencl(self->session->context, d, &objects, sizeof objects)))
            plain_open(&s->devices[d], objects.device, objects.context);
    }
    if (!going())
        return;
    s->table =
        clSVMAlloc(s->devices[0].context,
                   CL_MEM_READ_WRITE | CL_MEM_SVM_FINE_GRAIN_BUFFER | CL_MEM_SVM_ATOMICS, self->load.size, 0);
    if (!s->table) {
        skip("clSVMAlloc refused the table");
        return;
    }
    memset(s->table, 0, self->load.size);
    for (unsigned d = 0; d < self->load.devices; d++) {
        cl_kernel kernel = plain_kernel(&s->devices[d], K_SCATTER);
        (void)CL(clSetKernelArgSVMPointer, kernel, 0, s->table);
    }
}

static void round_raw(trial *self, unsigned round) {
    state *s = self->state;
    const plain_arg already_set = {sizeof(void *), NULL};
    for (unsigned d = 0; d < self->load.devices; d++) {
        bench_job job = workload_job(&self->load, round, d);
        plain_run(&s->devices[d], K_SCATTER, job.count, ARGS(already_set, ARG(job)));
    }
    plain_finish(s->devices, self->load.devices);
}

static uint64_t digest_raw(trial *self, unsigned device) {
    (void)device;
    return host_table_digest(((state *)self->state)->table, self->load.size / 8);
}

static void close_raw(trial *self) {
    state *s = self->state;
    if (s->table)
        clSVMFree(s->devices[0].context, s->table);
    for (unsigned d = 0; d < self->load.devices; d++)
        plain_close(&s->devices[d]);
}

const method method_raw_svm = {.name = "raw-svm",
                               .state_size = sizeof(state),
                               .open = open_raw,
                               .round = round_raw,
                               .digest = digest_raw,
                               .one_table = true,
                               .close = close_raw};
