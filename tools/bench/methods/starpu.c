/* The peer: StarPU's STARPU_REDUX, with the same kernel on the same devices. */
#include "machine.h"
#include "outcome.h"
#include "trial.h"
#include "util.h"

#include <starpu.h>
#include <string.h>

typedef struct state {
    void *table;
    starpu_data_handle_t handle;
    int workers[SVMX_MAX_DEVICES]; /* By logical device. */
} state;

static bool started;
static plain_device borrowed[STARPU_NMAXWORKERS]; /* By worker, in StarPU's contexts. */

/* Codelets run on StarPU's threads, and each touches only its own worker's device. They wait for their
 * kernels, because StarPU would poll an asynchronous one, and so take a core from a CPU device. */
static void enqueue(kernel_id id, size_t items, const plain_arg *args) {
    cl_command_queue queue;
    starpu_opencl_get_current_queue(&queue);
    plain_enqueue(&borrowed[starpu_worker_get_id()], queue, id, items, args, NULL);
    check_cl(clFinish(queue), "clFinish");
}

static cl_mem memory_of(void *vector) {
    return (cl_mem)STARPU_VECTOR_GET_DEV_HANDLE(vector); /* NOLINT(performance-no-int-to-ptr) */
}

static void zero_task(void *buffers[], void *argument) {
    (void)argument;
    cl_command_queue queue;
    starpu_opencl_get_current_queue(&queue);
    plain_zero(queue, memory_of(buffers[0]), (size_t)STARPU_VECTOR_GET_NX(buffers[0]) * 8);
    check_cl(clFinish(queue), "clFinish");
}

static void combine_task(void *buffers[], void *argument) {
    (void)argument;
    cl_mem table = memory_of(buffers[0]);
    cl_mem delta = memory_of(buffers[1]);
    const uint64_t words = STARPU_VECTOR_GET_NX(buffers[0]);
    enqueue(K_COMBINE, walkers(words), ARGS(ARG(table), ARG(delta), ARG(words)));
}

static void scatter_task(void *buffers[], void *argument) {
    cl_mem table = memory_of(buffers[0]);
    const bench_job job = *(bench_job *)argument;
    enqueue(K_SCATTER, job.count, ARGS(ARG(table), ARG(job)));
}

static void read_task(void *buffers[], void *digest) {
    if (digest)
        *(uint64_t *)digest = tally_bits(plain_digest(
            &borrowed[starpu_worker_get_id()], memory_of(buffers[0]), STARPU_VECTOR_GET_NX(buffers[0])));
}

static struct starpu_codelet zero = {.opencl_funcs = {zero_task}, .nbuffers = 1, .modes = {STARPU_W}};
static struct starpu_codelet combine = {
    .opencl_funcs = {combine_task}, .nbuffers = 2, .modes = {STARPU_RW, STARPU_R}};
static struct starpu_codelet scatter = {
    .opencl_funcs = {scatter_task}, .nbuffers = 1, .modes = {STARPU_REDUX}};
static struct starpu_codelet reader = {.opencl_funcs = {read_task}, .nbuffers = 1, .modes = {STARPU_R}};

static void start(void) {
    setenv("STARPU_SILENT", "1", 0);
    setenv("STARPU_OPENCL_ON_CPUS", machine_is_cpu() ? "1" : "0", 0);
    /* Its workers spin; bound to cores, they would also bind the threads that a CPU driver starts. */
    setenv("STARPU_WORKERS_NOBIND", "1", 0);
    struct starpu_conf conf;
    starpu_conf_init(&conf);
    conf.ncpus = 0;
    conf.ncuda = 0;
    conf.nopencl = (int)machine_device_count();
    conf.catch_signals = 0;
    started = starpu_init(&conf) == 0;
    if (!started) {
        skip("StarPU found no OpenCL device");
        return;
    }
    starpu_pause();
}

/* The worker that drives a device, or -1. */
static int find_worker(cl_device_id wanted) {
    for (int worker = 0; worker < (int)starpu_worker_get_count(); worker++) {
        if (starpu_worker_get_type(worker) != STARPU_OPENCL_WORKER)
            continue;
        cl_device_id id;
        starpu_opencl_get_device(starpu_worker_get_devid(worker), &id);
        if (id == wanted)
            return worker;
    }
    return -1;
}

static void borrow_devices(void) {
    for (int worker = 0; worker < (int)starpu_worker_get_count() && going(); worker++) {
        if (borrowed[worker].context || starpu_worker_get_type(worker) != STARPU_OPENCL_WORKER)
            continue;
        cl_device_id id;
        cl_context context;
        starpu_opencl_get_device(starpu_worker_get_devid(worker), &id);
        starpu_opencl_get_context(starpu_worker_get_devid(worker), &context);
        plain_open(&borrowed[worker], id, context);
    }
}

static void open_starpu(trial *self) {
    state *s = self->state;
    const workload *load = &self->load;
    for (unsigned d = 0; d < load->devices; d++)
        for (unsigned other = 0; other < d; other++)
            if (machine_device_id(d) == machine_device_id(other))
                skip("StarPU cannot use one device twice");
    if (machine_fits(
            (footprint){load->devices, 3 * load->size, load->size, (load->devices + 1) * load->size}) &&
        !started)
        start();
    for (unsigned d = 0; d < load->devices && going(); d++) {
        s->workers[d] = find_worker(machine_device_id(d));
        if (s->workers[d] < 0)
            skip("StarPU has no worker for device %u", d);
    }
    if (going())
        borrow_devices();
    if (!going())
        return;
    starpu_resume();
    if (starpu_malloc(&s->table, load->size) != 0) {
        s->table = NULL;
        starpu_pause();
        skip("StarPU could not allocate the table");
        return;
    }
    memset(s->table, 0, load->size);
    starpu_vector_data_register(&s->handle, STARPU_MAIN_RAM, (uintptr_t)s->table, (uint32_t)(load->size / 8),
                                8);
    starpu_data_set_reduction_methods(s->handle, &combine, &zero);
}

static void submit(state *s, struct starpu_codelet *codelet, unsigned device, void *argument) {
    struct starpu_task *task = starpu_task_create();
    task->cl = codelet;
    task->handles[0] = s->handle;
    task->cl_arg = argument;
    task->execute_on_a_specific_worker = 1;
    task->workerid = (unsigned)s->workers[device];
    if (starpu_task_submit(task) != 0)
        fail("StarPU refused a task");
}

static void round_starpu(trial *self, unsigned round) {
    bench_job jobs[SVMX_MAX_DEVICES];
    for (unsigned d = 0; d < self->load.devices; d++) {
        jobs[d] = workload_job(&self->load, round, d);
        submit(self->state, &scatter, d, &jobs[d]);
    }
    for (unsigned d = 0; d < self->load.devices; d++)
        submit(self->state, &reader, d, NULL);
    starpu_task_wait_for_all();
}

static uint64_t digest_starpu(trial *self, unsigned device) {
    uint64_t digest = 0;
    submit(self->state, &reader, device, &digest);
    starpu_task_wait_for_all();
    return digest;
}

static void close_starpu(trial *self) {
    state *s = self->state;
    if (!s->table)
        return;
    starpu_data_unregister_no_coherency(s->handle);
    starpu_free(s->table);
    /* Idle workers would take cores from the next method. */
    starpu_pause();
}

void starpu_method_stop(void) {
    if (!started)
        return;
    for (size_t i = 0; i < COUNT(borrowed); i++)
        plain_close(&borrowed[i]);
    starpu_resume();
    starpu_shutdown();
    started = false;
}

const method method_starpu = {.name = "starpu",
                              .state_size = sizeof(state),
                              .open = open_starpu,
                              .round = round_starpu,
                              .digest = digest_starpu,
                              .close = close_starpu};
