/* Solves a sparse system by conjugate gradients. Each device keeps rows that have an equal share of the
 * non-zeros, and receives only those elements of the vector that its rows name. */
#include "example.h"
#include "matrix_market.h"

#include <math.h>
#include <string.h>

enum { GROUP = 64 };

static const char help[] =
    "conjugate_gradients [SIDE]\n"
    "       conjugate_gradients --matrix FILE\n"
    "The first makes the Laplacian of a square grid, by default of 256 by 256. The second reads "
    "a symmetric\npositive definite matrix in Matrix Market format.";

static const char source[] =
    "void add_up(double term, local double *terms, global double *sum) {\n"
    "    terms[get_local_id(0)] = term;\n"
    "    barrier(CLK_LOCAL_MEM_FENCE);\n"
    "    if (get_local_id(0) == 0) {\n"
    "        for (uint k = 1; k < get_local_size(0); k++)\n"
    "            term += terms[k];\n"
    "        svmx_atomic_add_f64(sum, term);\n"
    "    }\n"
    "}\n"
    "kernel void multiply(uint n, global const uint *starts, global const uint *columns,\n"
    "                     global const double *values, global const double *p, global double *q,\n"
    "                     local double *terms, global double *pq) {\n"
    "    const size_t i = get_global_id(0);\n"
    "    double sum = 0;\n"
    "    if (i < n) {\n"
    "        for (uint k = starts[i]; k < starts[i + 1]; k++)\n"
    "            sum += values[k] * p[columns[k]];\n"
    "        q[i] = sum;\n"
    "        sum *= p[i];\n" /* The diagonal lists this element. */
    "    }\n"
    "    add_up(sum, terms, pq);\n"
    "}\n"
    "kernel void advance(uint n, double alpha, global const double *p, global const double *q,\n"
    "                    global double *x, global double *r, local double *terms, global double *rr) {\n"
    "    const size_t i = get_global_id(0);\n"
    "    if (i < n)\n"
    "        x[i] += alpha * p[i], r[i] -= alpha * q[i];\n"
    "    add_up(i < n ? r[i] * r[i] : 0, terms, rr);\n"
    "}\n"
    "kernel void turn(uint n, double beta, global const double *r, global double *p) {\n"
    "    const size_t i = get_global_id(0);\n"
    "    if (i < n)\n"
    "        p[i] = r[i] + beta * p[i];\n"
    "}\n";

static matrix laplacian(uint32_t side) {
    const uint32_t n = side * side;
    const matrix a = {n, allocated(calloc(n + 1, sizeof *a.starts)),
                      allocated(calloc(n, 5 * sizeof *a.columns)),
                      allocated(calloc(n, 5 * sizeof *a.values))};
    for (uint32_t i = 0, k = 0; i < n; a.starts[++i] = k) {
        const uint32_t near[] = {i - side, i % side ? i - 1 : n, i, (i + 1) % side ? i + 1 : n, i + side};
        for (const uint32_t *j = near; j < near + COUNT(near); j++)
            if (*j < n)
                a.columns[k] = *j, a.values[k++] = *j == i ? 4 : -1;
    }
    return a;
}

/* Scales rows and columns to make the diagonal 1, which is Jacobi's preconditioner. */
static void equilibrate(const matrix *a) {
    double *root = allocated(calloc(a->rows, sizeof *root)), total = 0;
    for (uint32_t i = 0; i < a->rows; i++)
        for (uint32_t k = a->starts[i]; k < a->starts[i + 1]; k++)
            root[i] = a->columns[k] == i ? sqrt(a->values[k]) : root[i], total += a->values[k];
    for (uint32_t i = 0; i < a->rows; i++)
        for (uint32_t k = a->starts[i]; k < a->starts[i + 1]; k++)
            a->values[k] /= root[i] * root[a->columns[k]];
    printf("%" PRIu32 " rows, and %" PRIu32 " entries that sum to %.10g\n", a->rows, a->starts[a->rows],
           total);
    free(root);
}

static double row_times(const matrix *a, uint32_t i, const double *x) {
    double sum = 0;
    for (uint32_t k = a->starts[i]; k < a->starts[i + 1]; k++)
        sum += a->values[k] * x[a->columns[k]];
    return sum;
}

/* An array with an element for each of a matrix's entries. */
typedef struct entries {
    const matrix *a;
    size_t element;
} entries;

/* The mapper: the elements that belong to a part's rows. */
static size_t of_rows(void *user, const svmx_grid *part, svmx_box *boxes, size_t room) {
    const entries *e = user;
    const size_t end = part->offset[0] + part->global[0];
    const size_t first = e->a->starts[part->offset[0]],
                 last = e->a->starts[end < e->a->rows ? end : e->a->rows];
    if (room > 0)
        boxes[0] = (svmx_box){.offset = first * e->element, .width = (last - first) * e->element};
    return 1;
}

/* Runs a kernel whose last argument updates `sum`, and returns that. */
static double summed(svmx_context *ctx, svmx_kernel *kernel, const svmx_grid *grid, const svmx_arg *args,
                     size_t count, const svmx_schedule *schedule, double *sum) {
    double result = 0;
    check(svmx_fill(ctx, sum, sizeof *sum, &result, sizeof result));
    check(svmx_launch_split(kernel, grid, args, count, schedule, NULL));
    check(svmx_copy(ctx, &result, sum, sizeof result));
    return result;
}

/* `bb` is the square of b's length. Returns the number of iterations. */
static size_t solve(svmx_context *ctx, const matrix *a, const double *b, double bb, double *x) {
    svmx_kernel *multiply = build(ctx, source, "multiply"), *advance = build(ctx, source, "advance");
    svmx_kernel *turn = build(ctx, source, "turn");
    const uint32_t n = a->rows;
    const size_t count = a->starts[n], word = sizeof(uint32_t), real = sizeof(double), size = n * real;
    double *p = buffer(ctx, size, "p"), *q = buffer(ctx, size, "q"), *r = buffer(ctx, size, "r");
    double *sum = buffer(ctx, real, "sum");
    check(svmx_copy(ctx, p, b, size));
    check(svmx_copy(ctx, r, b, size));
    /* The mapper reads a->starts, so the devices get a copy of it. */
    uint32_t *starts = buffer(ctx, (n + 1) * word, "starts");
    check(svmx_copy(ctx, starts, a->starts, (n + 1) * word));
    check(svmx_register(ctx, a->columns, count * word, SVMX_READ_ONLY));
    check(svmx_register(ctx, a->values, count * real, SVMX_READ_ONLY));

    const svmx_grid grid = {.dims = 1, .global = {(n + GROUP - 1) / GROUP * GROUP}, .local = {GROUP}};
    const unsigned devices = svmx_device_count(ctx);
    size_t borders[SVMX_MAX_DEVICES + 1] = {0};
    for (size_t d = 1, i = 0; d < devices; borders[d++] = i)
        while (a->starts[i] < count * d / devices)
            i++;
    borders[devices] = grid.global[0];
    const svmx_schedule schedule = {.size = sizeof schedule, .borders = borders};

    double rr = bb, pq = 1;
    entries columns = {a, word}, values = {a, real};
    const svmx_arg rows = svmx_value(&n, sizeof n), terms = svmx_local(GROUP * real);
    const svmx_arg total = svmx_update(sum, real, SVMX_ADD, SVMX_F64);
    const svmx_arg to_multiply[] = {
        rows,
        svmx_halo(svmx_read(starts, (n + 1) * word), word, 0, word),
        svmx_region(svmx_read(a->columns, count * word), of_rows, &columns),
        svmx_region(svmx_read(a->values, count * real), of_rows, &values),
        svmx_indexed(svmx_read(p, size), real, 2, SVMX_U32), /* Argument 2 has the indices. */
        svmx_sliced(svmx_overwrite(q, size), real),
        terms,
        total,
    };
    size_t iterations = 0;
    for (; rr > 1e-20 * bb; iterations++) {
        pq = summed(ctx, multiply, &grid, to_multiply, COUNT(to_multiply), &schedule, sum);
        if (pq <= 0 || iterations > 1000 + 20 * (size_t)n)
            break;
        const double alpha = rr / pq;
        const svmx_arg to_advance[] = {rows,
                                       svmx_value(&alpha, real),
                                       svmx_sliced(svmx_read(p, size), real),
                                       svmx_sliced(svmx_read(q, size), real),
                                       svmx_sliced(svmx_write(x, size), real),
                                       svmx_sliced(svmx_write(r, size), real),
                                       terms,
                                       total};
        const double next = summed(ctx, advance, &grid, to_advance, COUNT(to_advance), &schedule, sum);
        const double beta = next / rr;
        rr = next;
        const svmx_arg to_turn[] = {rows, svmx_value(&beta, real), svmx_sliced(svmx_read(r, size), real),
                                    svmx_sliced(svmx_write(p, size), real)};
        check(svmx_launch_split(turn, &grid, to_turn, COUNT(to_turn), &schedule, NULL));
    }
    check(svmx_free(ctx, a->columns));
    check(svmx_free(ctx, a->values));
    svmx_kernel_release(multiply);
    svmx_kernel_release(advance);
    svmx_kernel_release(turn);
    if (!(rr > 1e-20 * bb))
        return iterations;
    svmx_context_release(ctx);
    if (pq <= 0)
        errx(1, "the matrix is not positive definite: p'Ap is %g in iteration %zu", pq, iterations + 1);
    errx(1, "the matrix is too nearly singular: %zu iterations did not converge", iterations);
}

int main(int argc, char **argv) {
    const int from_file = argc > 1 && strcmp(argv[1], "--matrix") == 0;
    if (from_file ? argc != 3 : argc > 2)
        usage(help);
    const matrix a = from_file ? read_matrix_market(argv[2])
                               : laplacian(argc > 1 ? number(argv[1], 1, 1 << 14, help) : 256);
    equilibrate(&a);
    svmx_context *ctx = open_devices();
    require(svmx_device_supports(ctx, SVMX_ALL_DEVICES, SVMX_ADD, SVMX_F64));

    /* The right-hand side is that of a random solution. */
    const size_t size = a.rows * sizeof(double);
    double *x = buffer(ctx, size, "x"), *known = allocated(malloc(size)), *b = allocated(malloc(size)),
           bb = 0;
    for (uint32_t i = 0; i < a.rows; i++)
        known[i] = noise(i) * 0x1p-31 - 1;
    for (uint32_t i = 0; i < a.rows; i++)
        b[i] = row_times(&a, i, known), bb += b[i] * b[i];

    const double start = now();
    printf("iterations: %zu\n", solve(ctx, &a, b, bb, x));
    check(svmx_map(ctx, x, size, SVMX_READ));
    const double seconds = now() - start;

    /* The true residual drifts from the one that the iteration carries, so it gets 100 times the tolerance.
     */
    size_t wrong = 0;
    for (uint32_t i = 0; i < a.rows; i++)
        wrong += !(fabs(b[i] - row_times(&a, i, x)) <= 1e-8 * sqrt(bb));
    check(svmx_unmap(ctx, x));
    free(b);
    free(known);
    free(a.starts);
    free(a.columns);
    free(a.values);
    return finish(ctx, seconds, wrong);
}
