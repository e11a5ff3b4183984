#include "common.h"

#include <stdlib.h>

static const char source[] =
    "kernel void sum(global const uint *x, global const uint *columns, global uint *y) {\n"
    "    const size_t i = get_global_id(0);\n"
    "    y[i] = x[columns[3 * i]] + 3 * x[columns[3 * i + 1]] + 5 * x[columns[3 * i + 2]];\n"
    "}\n"
    "kernel void first(global const uint *x, global const uint *columns, global uint *y) {\n"
    "    y[get_global_id(0)] = x[columns[3 * get_global_id(0)]];\n"
    "}\n"
    "kernel void next(global const uint *x, global const uint *columns, global uint *y) {\n"
    "    y[get_global_id(0)] = x[columns[get_global_id(0)] + 1];\n"
    "}\n"
    "kernel void feed(global const uint *y, global uint *x) {\n"
    "    x[get_global_id(0)] = y[get_global_id(0)] + 1;\n"
    "}\n"
    "kernel void add(global uint *x, global const uint *columns) {\n"
    "    atomic_add(x + columns[3 * get_global_id(0)], 7);\n"
    "}\n"
    "kernel void sum_wide(global const long *rows, global const uchar *a, global const uchar *b,\n"
    "                     global uint *y, uint size) {\n"
    "    const size_t i = get_global_id(0);\n"
    "    uint sum = 0;\n"
    "    for (uint k = 0; k < size; k++)\n"
    "        sum = 31 * sum + a[rows[i] * size + k] + 256 * b[rows[i] * size + k];\n"
    "    y[i] = sum;\n"
    "}\n"
    "kernel void relax(global const uint *x, global const uint *columns, global uint *same) {\n"
    "    const uint i = columns[get_global_id(0)];\n"
    "    same[i] = i;\n"
    "    same[i] = x[i] + 1;\n"
    "}\n"
    "kernel void list(global uint *list, global uint *count, uint value) {\n"
    "    list[atomic_inc(count)] = value;\n"
    "}\n"
    "kernel void send(SVMX_SHARDED(table), uint stride) {\n"
    "    SVMX_SEND(u32, table, get_global_id(0) * stride, 1);\n"
    "}\n";

kernels kernels_make(svmx_context *ctx) {
    kernels all;
    svmx_program *program;
    assert_ok(svmx_program_build(ctx, source, NULL, &program));
    assert_ok(svmx_kernel_create(program, "sum", &all.sum));
    assert_ok(svmx_kernel_create(program, "first", &all.first));
    assert_ok(svmx_kernel_create(program, "next", &all.next));
    assert_ok(svmx_kernel_create(program, "feed", &all.feed));
    assert_ok(svmx_kernel_create(program, "add", &all.add));
    assert_ok(svmx_kernel_create(program, "sum_wide", &all.sum_wide));
    assert_ok(svmx_kernel_create(program, "relax", &all.relax));
    assert_ok(svmx_kernel_create(program, "list", &all.list));
    assert_ok(svmx_kernel_create(program, "send", &all.send));
    svmx_program_release(program);
    return all;
}

void kernels_release(const kernels *all) {
    svmx_kernel *each[] = {all->sum,      all->first, all->next, all->feed, all->add,
                           all->sum_wide, all->relax, all->list, all->send};
    for (size_t i = 0; i < COUNT(each); i++)
        svmx_kernel_release(each[i]);
}

sparse sparse_make(svmx_context *ctx, size_t rows, unsigned rarity, uint64_t seed) {
    static const double weights[] = {1, 1, 1, 1, 1, 1, 1, 1};
    const size_t size = rows * sizeof(uint32_t);
    sparse job = {ctx,
                  kernels_make(ctx),
                  rows,
                  test_alloc(ctx, size),
                  test_alloc(ctx, size),
                  test_alloc(ctx, LINKS * size),
                  malloc(size),
                  calloc(1, size),
                  malloc(LINKS * size),
                  {sizeof(svmx_schedule), weights}};
    assert_that(job.model_x && job.model_y && job.model_columns, "no memory");
    for (size_t i = 0; i < rows; i++) {
        job.model_x[i] = (uint32_t)test_random(&seed);
        for (size_t k = 0; k < LINKS; k++) {
            const bool is_long = rarity && test_random(&seed) % rarity == 0;
            job.model_columns[LINKS * i + k] =
                (uint32_t)((is_long ? test_random(&seed) : rows + i + k - 1) % rows);
        }
    }
    assert_ok(svmx_set_name(ctx, job.columns, "columns"));
    test_put(ctx, job.x, job.model_x, size);
    test_put(ctx, job.columns, job.model_columns, LINKS * size);
    return job;
}

void sparse_release(sparse *job) {
    kernels_release(&job->kernels);
    free(job->model_x);
    free(job->model_y);
    free(job->model_columns);
    svmx_context_release(job->ctx);
}

static svmx_status launch(const sparse *job, svmx_kernel *kernel, unsigned device, const svmx_arg *args,
                          size_t count) {
    return device == SVMX_ALL_DEVICES
               ? svmx_launch_split(kernel, GRID(job->rows), args, count, &job->schedule, NULL)
               : svmx_launch(kernel, device, GRID(job->rows), args, count, NULL);
}

void sparse_multiply_model(sparse *job) {
    for (size_t i = 0; i < job->rows; i++) {
        const uint32_t *row = &job->model_columns[LINKS * i];
        job->model_y[i] = job->model_x[row[0]] + 3 * job->model_x[row[1]] + 5 * job->model_x[row[2]];
    }
}

svmx_status sparse_multiply(sparse *job, unsigned device) {
    const size_t size = job->rows * sizeof(uint32_t);
    const svmx_status status =
        launch(job, job->kernels.sum, device,
               ARGS(svmx_indexed(svmx_read(job->x, size), 4, 1, SVMX_U32),
                    svmx_sliced(svmx_read(job->columns, LINKS * size), LINKS * sizeof(uint32_t)),
                    svmx_sliced(svmx_overwrite(job->y, size), 4)));
    if (status == SVMX_OK)
        sparse_multiply_model(job);
    return status;
}

svmx_status sparse_feed(sparse *job, unsigned device) {
    const size_t size = job->rows * sizeof(uint32_t);
    const svmx_status status =
        launch(job, job->kernels.feed, device,
               ARGS(svmx_sliced(svmx_read(job->y, size), 4), svmx_sliced(svmx_overwrite(job->x, size), 4)));
    for (size_t i = 0; i < job->rows && status == SVMX_OK; i++)
        job->model_x[i] = job->model_y[i] + 1;
    return status;
}

void sparse_assert_right(const sparse *job) {
    assert_holds(job->ctx, job->y, job->model_y, job->rows * sizeof(uint32_t));
}

void *alloc_random(svmx_context *ctx, size_t size, uint64_t seed, unsigned char **copy) {
    void *buffer = test_alloc(ctx, size);
    *copy = malloc(size);
    assert_that(*copy, "no memory");
    for (size_t i = 0; i < size; i++)
        (*copy)[i] = (unsigned char)test_random(&seed);
    test_put(ctx, buffer, *copy, size);
    return buffer;
}

uint64_t moved(svmx_context *ctx) {
    assert_ok(svmx_sync(ctx));
    return test_bytes_moved(ctx);
}

svmx_device_info device_info(svmx_context *ctx, unsigned device) {
    svmx_device_info info;
    assert_ok(svmx_device_get_info(ctx, device, &info, sizeof info));
    return info;
}
