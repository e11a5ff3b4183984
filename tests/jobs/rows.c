#include "rows.h"

rows rows_make(job *j, size_t count, const place *places, size_t entries) {
    const size_t word = sizeof(uint32_t);
    rows r = {count, entries, job_array(j, (count + 1) * word), job_array(j, entries * word),
              .grid = {.dims = 1, .global = {count}, .local = {ROW_GROUP}}};
    for (size_t k = 0; k < entries; k++)
        r.starts[places[k].row]++;
    for (size_t i = 0; i < count; i++)
        r.starts[i + 1] += r.starts[i];
    for (size_t k = entries; k-- > 0;)
        r.columns[--r.starts[places[k].row]] = places[k].column;
    r.starts_buffer = job_buffer(j, "starts", (count + 1) * word, r.starts);
    r.columns_buffer = job_buffer(j, "columns", entries * word, r.columns);

    for (size_t d = 1, i = 0; d < j->devices; j->borders[d++] = i)
        while (r.starts[i] < entries * d / j->devices)
            i += ROW_GROUP;
    j->borders[j->devices] = count;
    for (unsigned d = 0; d < j->devices; d++) {
        const size_t bytes = (job_share(j, d, 0) + 1 + rows_share(j, &r, d)) * word;
        j->touched[d] += bytes;
        ideal_host(j, bytes);
    }
    return r;
}

size_t rows_share(const job *j, const rows *r, unsigned device) {
    return r->starts[j->borders[device + 1]] - r->starts[j->borders[device]];
}

static size_t entries_of(const rows *r, size_t element, const svmx_grid *part, svmx_box *boxes, size_t room) {
    const size_t first = r->starts[part->offset[0]], end = r->starts[part->offset[0] + part->global[0]];
    size_t count = 0;
    add_box(boxes, room, &count, (svmx_box){first * element, (end - first) * element});
    return count;
}

static size_t words_of(void *r, const svmx_grid *part, svmx_box *boxes, size_t room) {
    return entries_of(r, sizeof(uint32_t), part, boxes, room);
}

static size_t doubles_of(void *r, const svmx_grid *part, svmx_box *boxes, size_t room) {
    return entries_of(r, sizeof(double), part, boxes, room);
}

svmx_arg rows_starts(const rows *r) {
    const size_t word = sizeof(uint32_t);
    return svmx_halo(svmx_read(r->starts_buffer, (r->count + 1) * word), word, 0, word);
}

svmx_arg rows_columns(rows *r) {
    return svmx_region(svmx_read(r->columns_buffer, r->entries * sizeof(uint32_t)), words_of, r);
}

svmx_arg rows_values(rows *r, const double *values) {
    return svmx_region(svmx_read(values, r->entries * sizeof *values), doubles_of, r);
}
