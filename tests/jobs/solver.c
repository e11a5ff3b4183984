/* Conjugate gradients on the Laplacian of a grid, with and without a few long links. The scalars stay on the
 * devices. */
#include "rows.h"

#include <math.h>

static const char source[] =
    "kernel void multiply(global const uint *starts, global const uint *columns, global const double "
    "*values,\n"
    "                     global const double *p, global double *q, global double *pq) {\n"
    "    const size_t i = get_global_id(0);\n"
    "    double sum = 0;\n"
    "    for (uint k = starts[i]; k < starts[i + 1]; k++)\n"
    "        sum += values[k] * p[columns[k]];\n"
    "    q[i] = sum;\n"
    "    svmx_atomic_add_f64(pq, p[i] * sum);\n"
    "}\n"
    "kernel void advance(global const double *rr, global const double *pq, global const double *p,\n"
    "                    global const double *q, global double *x, global double *r, global double *next) {\n"
    "    const size_t i = get_global_id(0);\n"
    "    x[i] += *rr / *pq * p[i], r[i] -= *rr / *pq * q[i];\n"
    "    svmx_atomic_add_f64(next, r[i] * r[i]);\n"
    "}\n"
    "kernel void turn(global const double *rr, global const double *next, global const double *r,\n"
    "                 global double *p) {\n"
    "    p[get_global_id(0)] = r[get_global_id(0)] + *next / *rr * p[get_global_id(0)];\n"
    "}\n";

/* Each link makes two entries. */
static rows laplacian(job *j, uint32_t width, uint32_t n, size_t links) {
    place *places = job_array(j, (5 * (size_t)n + 2 * links) * sizeof *places);
    size_t count = 0;
    for (uint32_t i = 0; i < n; i++) {
        const uint32_t near[] = {i - width, i % width ? i - 1 : n, i, (i + 1) % width ? i + 1 : n, i + width};
        for (size_t k = 0; k < 5; k++)
            if (near[k] < n)
                places[count++] = (place){i, near[k]};
    }
    for (uint64_t seed = 1; links > 0; links--) {
        const uint32_t from = test_random(&seed) % n, to = (from + 1 + test_random(&seed) % (n - 1)) % n;
        places[count++] = (place){from, to};
        places[count++] = (place){to, from};
    }
    return rows_make(j, n, places, count);
}

static double dot(const double *a, const double *b, size_t n) {
    double sum = 0;
    for (size_t i = 0; i < n; i++)
        sum += a[i] * b[i];
    return sum;
}

static const double *reference(job *j, const rows *a, const double *values, const double *b) {
    const size_t n = a->count;
    double *x = job_array(j, 4 * n * sizeof *x), *r = x + n, *p = r + n, *q = p + n;
    memcpy(r, b, n * sizeof *b);
    memcpy(p, b, n * sizeof *b);
    for (unsigned step = 0; step < JOB_STEPS; step++) {
        for (size_t i = 0; i < n; i++) {
            q[i] = 0;
            for (uint32_t k = a->starts[i]; k < a->starts[i + 1]; k++)
                q[i] += values[k] * p[a->columns[k]];
        }
        const double rr = dot(r, r, n), alpha = rr / dot(p, q, n);
        for (size_t i = 0; i < n; i++)
            x[i] += alpha * p[i], r[i] -= alpha * q[i];
        const double beta = dot(r, r, n) / rr;
        for (size_t i = 0; i < n; i++)
            p[i] = r[i] + beta * p[i];
    }
    return x;
}

/* Returns, for each element of p, a bit for each other device that reads it. Adds p to the spans. */
static const uint8_t *find_readers(job *j, const rows *a) {
    uint8_t *readers = job_array(j, a->count);
    for (unsigned d = 0; d < j->devices; d++) {
        size_t lowest = SIZE_MAX, highest = 0;
        for (uint32_t k = a->starts[j->borders[d]]; k < a->starts[j->borders[d + 1]]; k++) {
            const size_t i = a->columns[k];
            readers[i] |= (job_owner(j, i) != d) << d;
            lowest = i < lowest ? i : lowest, highest = i > highest ? i : highest;
        }
        j->touched[d] += (highest - lowest + 1) * sizeof(double);
    }
    return readers;
}

static void solve(job *j, bool long_links) {
    const uint32_t width = test_scale(512, 32), n = width * test_scale(128, 16);
    const size_t real = sizeof(double), size = n * real;
    job_open(j, source, 0);
    assert_ok(svmx_device_supports(j->ctx, SVMX_ALL_DEVICES, SVMX_ADD, SVMX_F64));
    svmx_kernel *multiply = job_kernel(j, "multiply"), *advance = job_kernel(j, "advance");
    svmx_kernel *turn = job_kernel(j, "turn");

    /* A thousandth of the entries are long links. */
    rows a = laplacian(j, width, n, long_links ? 5 * n / 2000 : 0);
    double *host_values = job_array(j, a.entries * real), *b = job_array(j, size);
    uint64_t seed = 2;
    for (size_t i = 0; i < n; i++) {
        b[i] = (double)(test_random(&seed) % 1000);
        for (uint32_t k = a.starts[i]; k < a.starts[i + 1]; k++)
            host_values[k] = a.columns[k] == i ? a.starts[i + 1] - a.starts[i] : -1.0;
    }
    const double bb = dot(b, b, n), *values = job_buffer(j, "values", a.entries * real, host_values);
    double *p = job_buffer(j, "p", size, b), *r = job_buffer(j, "r", size, b);
    double *q = job_buffer(j, "q", size, NULL), *x = job_buffer(j, "x", size, NULL);
    double *pq = job_buffer(j, "pq", real, NULL);
    double *squares[] = {job_buffer(j, "even rr", real, &bb), job_buffer(j, "odd rr", real, NULL)};

    const uint8_t *readers = find_readers(j, &a);
    for (unsigned d = 0; d < j->devices; d++) {
        j->touched[d] += (rows_share(j, &a, d) + 3 * job_share(j, d, 0)) * real;
        j->updated[d] = 3 * real;
    }

    const svmx_arg all_of_p = svmx_read(p, size);
    const svmx_arg vector = long_links ? svmx_indexed(all_of_p, real, 1, SVMX_U32)
                                       : svmx_halo(all_of_p, real, width * real, width * real);
    ideal_host(j, a.entries * real + 2 * size);
    for (unsigned step = 0; step < JOB_STEPS; step++) {
        double *rr = squares[step % 2], *next = squares[1 - step % 2];
        assert_ok(svmx_fill(j->ctx, pq, real, &(double){0}, real));
        assert_ok(svmx_fill(j->ctx, next, real, &(double){0}, real));
        job_launch(j, multiply, &a.grid, rows_starts(&a), rows_columns(&a), rows_values(&a, values), vector,
                   svmx_sliced(svmx_overwrite(q, size), real), svmx_update(pq, real, SVMX_ADD, SVMX_F64));
        job_launch(j, advance, &a.grid, svmx_read(rr, real), svmx_read(pq, real), svmx_sliced(all_of_p, real),
                   svmx_sliced(svmx_read(q, size), real), svmx_sliced(svmx_write(x, size), real),
                   svmx_sliced(svmx_write(r, size), real), svmx_update(next, real, SVMX_ADD, SVMX_F64));
        job_launch(j, turn, &a.grid, svmx_read(rr, real), svmx_read(next, real),
                   svmx_sliced(svmx_read(r, size), real), svmx_sliced(svmx_write(p, size), real));
        /* Each element of p goes to its readers. For each of two sums, a part comes down from each device,
         * and the total goes up. */
        for (size_t i = 0; i < n; i++) {
            const unsigned receivers = __builtin_popcount(readers[i]);
            if (step == 0)
                ideal_host(j, real * receivers);
            else
                ideal_send(j, real, receivers);
        }
        ideal_host(j, 2 * 2 * real * j->devices);
        job_end_step(j, step, p, size);
    }

    /* The values are in the hundreds, and only the order of the sums differs. */
    const double *expected = reference(j, &a, host_values, b);
    assert_ok(svmx_map(j->ctx, x, size, SVMX_READ));
    for (size_t i = 0; i < n; i++)
        assert_that(fabs(x[i] - expected[i]) < 1e-7, "x[%zu] is %.12g, not %.12g", i, x[i], expected[i]);
    assert_ok(svmx_unmap(j->ctx, x));
}

JOB(solver) {
    solve(j, false);
}

JOB_SHARED_TOO(solver_long_links) {
    solve(j, true);
}
