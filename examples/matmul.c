/* C = A B in blocks, by CLBlast on queues of our own. svmx lends it the blocks, so a matrix may exceed the
 * devices' largest allocation. Devices take turns at the panels of A and C, and all read one block of B. */
#include "example.h"

#include <clblast_c.h>
#include <math.h>

enum { BLOCK_BYTES = 32 << 20 };

static const char help[] = "matmul [ROWS [INNER [COLUMNS]]]\nA is ROWS by INNER, and B is INNER by COLUMNS. "
                           "Each is by default 1024.";

typedef struct matrix {
    float *data;
    size_t rows, columns;
} matrix;

/* One call of CLBlast: adds the columns of `a` from `k`, times `b`, to `c`. */
typedef struct step {
    unsigned device;
    matrix a, b, c;
    size_t k;
    svmx_lease *leases[3];
    cl_event ready, done;
    double queued, returned, start, end; /* on the host's clock */
} step;

static void check_cl(int error, const char *call) {
    if (error != CL_SUCCESS)
        errx(1, "%s failed with error %d", call, error);
}

static size_t least(size_t a, size_t b) {
    return a < b ? a : b;
}

static size_t bytes(matrix m) {
    return m.rows * m.columns * sizeof(float);
}

static matrix rows_of(matrix m, size_t first, size_t count) {
    return (matrix){m.data + first * m.columns, least(count, m.rows - first), m.columns};
}

/* Small whole numbers, so that products are exact in any order. */
static matrix random_matrix(svmx_context *ctx, size_t rows, size_t columns, const char *name) {
    const matrix m = {buffer(ctx, rows * columns * sizeof(float), name), rows, columns};
    check(svmx_map(ctx, m.data, bytes(m), SVMX_OVERWRITE));
    for (size_t i = 0; i < rows * columns; i++)
        m.data[i] = (float)(noise(i << 8 | (uint8_t)*name) % 5) - 2;
    check(svmx_unmap(ctx, m.data));
    return m;
}

static void acquire(svmx_context *ctx, step *s) {
    check(svmx_acquire(ctx, s->device, svmx_read(s->a.data, bytes(s->a)), &s->leases[0]));
    check(svmx_acquire(ctx, s->device, svmx_read(s->b.data, bytes(s->b)), &s->leases[1]));
    check(svmx_acquire(ctx, s->device, (s->k ? svmx_write : svmx_overwrite)(s->c.data, bytes(s->c)),
                       &s->leases[2]));
}

static void multiply_and_release(svmx_context *ctx, step *s, cl_command_queue queue) {
    const svmx_lease *a = s->leases[0], *b = s->leases[1], *c = s->leases[2];
    const cl_event ready[] = {a->ready, b->ready, c->ready};
    s->queued = now();
    check_cl(clEnqueueMarkerWithWaitList(queue, COUNT(ready), ready, &s->ready),
             "clEnqueueMarkerWithWaitList");
    check_cl(CLBlastSgemm(CLBlastLayoutRowMajor, CLBlastTransposeNo, CLBlastTransposeNo, s->c.rows,
                          s->c.columns, s->b.rows, 1, a->memory, a->offset / sizeof(float) + s->k,
                          s->a.columns, b->memory, b->offset / sizeof(float), s->b.columns, s->k ? 1 : 0,
                          c->memory, c->offset / sizeof(float), s->c.columns, &queue, &s->done),
             "CLBlastSgemm");
    check_cl(clFlush(queue), "clFlush");
    s->returned = now();
    for (size_t i = 0; i < COUNT(s->leases); i++)
        check(svmx_release(ctx, s->leases[i], &s->done, 1));
}

static double since_queued(const step *s, cl_event event) {
    cl_ulong queued, end;
    check_cl(clGetEventProfilingInfo(s->ready, CL_PROFILING_COMMAND_QUEUED, sizeof queued, &queued, NULL),
             "clGetEventProfilingInfo");
    check_cl(clGetEventProfilingInfo(event, CL_PROFILING_COMMAND_END, sizeof end, &end, NULL),
             "clGetEventProfilingInfo");
    return (double)(int64_t)(end - queued) * 1e-9;
}

/* Each device has its own clock, which the moment of queueing ties to the host's. A step counts from when its
 * device was free and CLBlast, which compiles on first use, had returned. */
static void print_overlap(step *steps, size_t count, unsigned devices) {
    double *busy = allocated(calloc(devices, sizeof *busy)), together = 0;
    for (step *s = steps; s < steps + count; s++) {
        s->end = s->queued + since_queued(s, s->done);
        s->start = fmin(s->end, fmax(s->returned, s->queued + since_queued(s, s->ready)));
        busy[s->device] += s->end - s->start;
        for (const step *t = steps; t < s; t++)
            if (t->k == s->k && t->device != s->device)
                together += fmax(0, fmin(s->end, t->end) - fmax(s->start, t->start));
        clReleaseEvent(s->ready);
        clReleaseEvent(s->done);
    }
    for (unsigned d = 0; d < devices; d++)
        printf("device %u multiplied for %.3f ms\n", d, busy[d] * 1e3);
    printf("pairs of devices read one block of B at the same time for %.3f ms\n", together * 1e3);
    free(busy);
}

/* Returns m x, and frees x. The sums wrap, and so stay exact. */
static uint64_t *times(svmx_context *ctx, matrix m, uint64_t *x) {
    uint64_t *y = allocated(calloc(m.rows, sizeof *y));
    check(svmx_map(ctx, m.data, bytes(m), SVMX_READ));
    for (size_t r = 0; r < m.rows; r++)
        for (size_t c = 0; c < m.columns; c++)
            y[r] += (uint64_t)llrintf(m.data[r * m.columns + c] * 1024) * x[c];
    check(svmx_unmap(ctx, m.data));
    free(x);
    return y;
}

static uint64_t *random_vector(size_t size, uint64_t scale) {
    uint64_t *x = allocated(calloc(size, sizeof *x));
    for (size_t i = 0; i < size; i++)
        x[i] = (noise(i) | 1) * scale;
    return x;
}

/* Freivalds' check, C x = A (B x), costs far less than a second product. Each times() scales by 1024. */
static size_t count_wrong_rows(svmx_context *ctx, matrix a, matrix b, matrix c) {
    uint64_t *got = times(ctx, c, random_vector(c.columns, 1024));
    uint64_t *expected = times(ctx, a, times(ctx, b, random_vector(b.columns, 1)));
    size_t wrong = 0;
    for (size_t r = 0; r < c.rows; r++)
        wrong += got[r] != expected[r];
    free(got);
    free(expected);
    return wrong;
}

int main(int argc, char **argv) {
    if (argc > 4)
        usage(help);
    const size_t rows = argc > 1 ? number(argv[1], 1, 1 << 30, help) : 1024;
    const size_t inner = argc > 2 ? number(argv[2], 1, 1 << 20, help) : 1024;
    const size_t columns = argc > 3 ? number(argv[3], 1, 1 << 20, help) : 1024;
    svmx_context *ctx = open_devices();
    const unsigned devices = svmx_device_count(ctx);
    const matrix a = random_matrix(ctx, rows, inner, "A"), b = random_matrix(ctx, inner, columns, "B");
    const matrix c = {buffer(ctx, rows * columns * sizeof(float), "C"), rows, columns};

    cl_command_queue queues[SVMX_MAX_DEVICES];
    for (unsigned d = 0; d < devices; d++) {
        svmx_opencl cl;
        svmx_device_info info;
        cl_int error;
        check(svmx_device_get_opencl(ctx, d, &cl, sizeof cl));
        queues[d] = clCreateCommandQueue(cl.context, cl.device, CL_QUEUE_PROFILING_ENABLE, &error);
        check_cl(error, "clCreateCommandQueue");
        check(svmx_device_get_info(ctx, d, &info, sizeof info));
        printf("device %u: A is %.2f times its largest allocation\n", d,
               (double)bytes(a) / (double)info.largest_allocation);
    }

    /* Rows in a block of B, and in a panel of A and C. */
    const size_t depth = BLOCK_BYTES / sizeof(float) / columns;
    const size_t height = least(least(depth, BLOCK_BYTES / sizeof(float) / inner), rows / 16 + 1);
    const size_t panels = (rows + height - 1) / height;
    step *steps = allocated(calloc(panels * ((inner + depth - 1) / depth), sizeof *steps));
    const double start = now();
    step *next = steps;
    for (size_t k = 0; k < inner; k += depth) {
        for (size_t first = 0; first < rows;) {
            /* Acquiring waits for uploads, so do it for every device before any of them gets busy. */
            step *wave = next;
            for (unsigned d = 0; d < devices && first < rows; d++, first += height) {
                *next =
                    (step){d, rows_of(a, first, height), rows_of(b, k, depth), rows_of(c, first, height), k};
                acquire(ctx, next++);
            }
            for (step *s = wave; s < next; s++)
                multiply_and_release(ctx, s, queues[s->device]);
        }
    }
    check(svmx_sync(ctx));
    const double seconds = now() - start;

    print_overlap(steps, (size_t)(next - steps), devices);
    const size_t wrong = count_wrong_rows(ctx, a, b, c);
    free(steps);
    CLBlastClearCache();
    for (unsigned d = 0; d < devices; d++)
        clReleaseCommandQueue(queues[d]);
    return finish(ctx, seconds, wrong);
}
