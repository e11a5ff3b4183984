/* Makes and frees a program's buffers, and checks what is left in the user's memory and files. */
#include "runner.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* Registered memory lies between margins, which must stay as they are. */
enum { PAGE = 4096, MARGIN_BYTE = 0xa5 };

static const model_effect reading = {.kind = MODEL_READ};

unsigned char *run_pointer(const runner *run, const model_place *place) {
    return run->buffers[place->buffer].base + run->program->buffers[place->buffer].skip + place->offset;
}

shadow *run_shadow(const runner *run, const model_place *place) {
    return run->buffers[place->buffer].shadow;
}

static size_t size_with_margins(const model_buffer *buffer) {
    return (buffer->skew + buffer->size) / PAGE * PAGE + 2 * PAGE;
}

static bool register_memory(runner *run, const model_buffer *buffer, live_buffer *live,
                            const unsigned char *contents) {
    unsigned char *memory = live->memory = aligned_alloc(PAGE, size_with_margins(buffer));
    if (!memory)
        return run_fail(run, "the model is out of memory");
    memset(memory, MARGIN_BYTE, size_with_margins(buffer));
    memcpy(memory + buffer->skew, contents, buffer->size);
    if (run_ok(run, svmx_register(run->context, memory + buffer->skew, buffer->size, buffer->flags)))
        live->base = memory + buffer->skew;
    return live->base != NULL;
}

static bool open_file(runner *run, const model_buffer *buffer, live_buffer *live,
                      const unsigned char *contents) {
    const char *folder = getenv("TMPDIR");
    char *path;
    if (asprintf(&path, "%s/svmx-model-XXXXXX", folder && *folder ? folder : "/tmp") < 0)
        return run_fail(run, "the model is out of memory");
    live->file = mkstemp(path);
    if (live->file < 0 ||
        pwrite(live->file, contents, buffer->size, (off_t)buffer->skip) != (ssize_t)buffer->size) {
        run_fail(run, "the model cannot write %s: %s", path, strerror(errno));
    } else {
        svmx_status status;
        live->base = svmx_open(run->context, path, 0, buffer->flags, &status);
        run_ok(run, status);
    }
    if (live->file >= 0)
        unlink(path);
    free(path);
    return live->base != NULL;
}

static void forget(live_buffer *live) {
    shadow_destroy(live->shadow);
    free(live->memory);
    if (live->file >= 0)
        close(live->file);
    *live = (live_buffer){0};
}

static bool make_shadow(runner *run, const model_buffer *buffer, live_buffer *live,
                        const unsigned char *contents) {
    svmx_buffer_info info;
    if (!run_ok(run, svmx_buffer_get_info(run->context, live->base, &info, sizeof info)))
        return false;
    live->in_place = info.strategy == SVMX_STRATEGY_FINE && !(buffer->flags & SVMX_ALLOC_REPLICAS);
    live->shadow = shadow_create(buffer->size, live->in_place, &run->reports);
    if (!live->shadow)
        return run_fail(run, "the model is out of memory");
    shadow_set(live->shadow, 0, contents, buffer->size);
    return true;
}

bool run_make_buffer(runner *run, unsigned b) {
    const model_buffer *buffer = &run->program->buffers[b];
    live_buffer *live = &run->buffers[b];
    if (live->base)
        return true;
    run_list_buffer(run, b);
    live->file = -1;
    unsigned char *contents = calloc(1, buffer->size);
    if (!contents)
        return run_fail(run, "the model is out of memory");
    size_t zeros = buffer->origin == MODEL_ALLOCATED ? buffer->size - buffer->written : 0;
    for (size_t i = zeros; i < buffer->size; i++)
        contents[i] = (unsigned char)model_hash(buffer->seed, (model_u32)i);
    if (buffer->origin == MODEL_ALLOCATED) {
        svmx_status status;
        live->base = svmx_alloc(run->context, buffer->skip + buffer->size, buffer->flags, &status);
        if (run_ok(run, status))
            memcpy(live->base + buffer->skip + zeros, contents + zeros, buffer->written);
    } else {
        (buffer->origin == MODEL_FILE ? open_file : register_memory)(run, buffer, live, contents);
    }
    bool made = live->base && make_shadow(run, buffer, live, contents);
    free(contents);
    if (!made) {
        svmx_free(run->context, live->base);
        forget(live);
    }
    return made;
}

static bool compare_file(runner *run, const model_place *place, size_t size) {
    unsigned char *bytes = malloc(size);
    off_t offset = (off_t)(run->program->buffers[place->buffer].skip + place->offset);
    bool right = bytes && pread(run->buffers[place->buffer].file, bytes, size, offset) == (ssize_t)size
                     ? run_compare(run, place, bytes, size)
                     : run_fail(run, "the model cannot read its file back");
    free(bytes);
    return right;
}

static void compare_memory(runner *run, const model_place *whole) {
    const model_buffer *buffer = &run->program->buffers[whole->buffer];
    const unsigned char *memory = run->buffers[whole->buffer].memory;
    run_compare(run, whole, memory + buffer->skew, buffer->size);
    for (size_t i = 0; i < size_with_margins(buffer); i++) {
        if (i == buffer->skew)
            i += buffer->size;
        if (memory[i] != MARGIN_BYTE)
            run_fail(run, "a byte outside the registered memory changed");
    }
}

bool run_free_buffer(runner *run, unsigned b) {
    const model_buffer *buffer = &run->program->buffers[b];
    const model_place whole = {.buffer = b};
    live_buffer *live = &run->buffers[b];
    refusals expected = run_clashes(run, &whole, buffer->size, true);
    expected.due &= MODEL_BIT(SVMX_ERROR_BUSY);
    if (!run_accept(run, run_despite_report(run, svmx_free(run->context, live->base)), expected))
        return false;
    run_hand_over(run, &whole, buffer->size, &reading);
    if (buffer->origin == MODEL_FILE)
        compare_file(run, &whole, buffer->size);
    if (buffer->origin == MODEL_REGISTERED)
        compare_memory(run, &whole);
    forget(live);
    /* A free that should have been refused takes its maps with it. */
    for (unsigned m = run->map_count; m-- > 0;)
        if (run->maps[m].step->places[0].buffer == b)
            run->maps[m] = run->maps[--run->map_count];
    return true;
}

bool run_flush(runner *run, const model_step *step) {
    const model_place *place = &step->places[0];
    size_t size = step->plan.effects[0].size;
    refusals expected = {.allowed = run_clashes(run, place, size, false).due};
    svmx_status status = svmx_flush(run->context, run_pointer(run, place), size);
    if (!run_accept(run, run_despite_report(run, status), expected))
        return false;
    run_hand_over(run, place, size, &reading);
    return compare_file(run, place, size);
}
