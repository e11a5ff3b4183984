/*
 * The compact form: a title, the members of the facts in order, and a hash of all that. A number is seven
 * bits to a byte, low bits first. One walk both writes and reads it, so the two cannot disagree.
 */
#include "facts/node.h"

#include <stdlib.h>

/* Raise the last number with any change to the form, or to what the analyzer concludes. */
static const char title[] = "svmx facts 1\n";

/* Memory of facts that were read. */
typedef struct piece {
    struct piece *next;
    max_align_t bytes[];
} piece;

typedef struct owner {
    svmx__facts facts;
    piece *pieces;
} owner;

typedef struct stream {
    owner *reader; /* NULL while writing */
    const unsigned char *in;
    unsigned char *out; /* NULL while only measuring */
    size_t at, size;
    bool failed;
} stream;

uint64_t svmx__facts_hash(const void *bytes, size_t size) {
    uint64_t hash = 0xcbf29ce484222325U; /* FNV-1a */
    for (size_t i = 0; i < size; i++)
        hash = (hash ^ ((const unsigned char *)bytes)[i]) * 0x100000001b3U;
    return hash;
}

static void put(stream *s, const void *bytes, size_t size) {
    if (s->out)
        memcpy(s->out + s->at, bytes, size);
    s->at += size;
}

static void wide(stream *s, uint64_t *number) {
    if (!s->reader) {
        uint64_t rest = *number;
        for (; rest > 127; rest >>= 7)
            put(s, &(unsigned char){(unsigned char)(rest | 128)}, 1);
        put(s, &(unsigned char){(unsigned char)rest}, 1);
        return;
    }
    *number = 0;
    for (unsigned shift = 0; shift < 64 && s->at < s->size; shift += 7) {
        *number |= (uint64_t)(s->in[s->at] & 127) << shift;
        if (s->in[s->at++] < 128)
            return;
    }
    s->failed = true;
}

static void narrow(stream *s, uint32_t *number) {
    uint64_t whole = *number;
    wide(s, &whole);
    s->failed |= whole > UINT32_MAX;
    if (s->reader)
        *number = (uint32_t)whole;
}

#define NUMBERS(s, ...)                                   \
    do {                                                  \
        uint32_t *const each[] = {__VA_ARGS__};           \
        for (size_t at = 0; at < SVMX__COUNT(each); at++) \
            narrow(s, each[at]);                          \
    } while (0)

/* Passes a count. While reading, gives zeroed room for one more element than that; else gives `elements`. */
static void *array(stream *s, uint32_t *count, void *elements, size_t size) {
    narrow(s, count);
    if (!s->reader)
        return elements;
    /* An element takes a byte at least. */
    const size_t bytes = svmx__add_capped(sizeof(piece), svmx__multiply_capped((size_t)*count + 1, size));
    piece *made = s->failed || *count > s->size - s->at ? NULL : calloc(1, bytes);
    if (!made) {
        s->failed = true;
        *count = 0;
        return NULL;
    }
    made->next = s->reader->pieces;
    s->reader->pieces = made;
    return made->bytes;
}

#define EACH(s, count, elements, pass)                                       \
    do {                                                                     \
        void *const room = array(s, &(count), elements, sizeof *(elements)); \
        if ((s)->reader)                                                     \
            (elements) = room;                                               \
        for (uint32_t at = 0; at < (count) && !(s)->failed; at++)            \
            pass(s, &(elements)[at]);                                        \
    } while (0)

static void text(stream *s, const char **string) {
    if (!s->reader) {
        assert(*string);
        wide(s, &(uint64_t){strlen(*string)});
        put(s, *string, strlen(*string));
        return;
    }
    uint32_t length = 0;
    char *room = array(s, &length, NULL, 1);
    if (room)
        *string = memcpy(room, s->in + s->at, length);
    s->at += length;
}

static void place(stream *s, svmx__place *it) {
    text(s, &it->file);
    narrow(s, &it->line);
}

static void site(stream *s, svmx__site *it) {
    place(s, &it->place);
    NUMBERS(s, &it->kind, &it->op, &it->type, &it->result, &it->offset, &it->size, &it->guard, &it->loop);
}

static void parameter(stream *s, svmx__parameter_facts *it) {
    text(s, &it->name);
    text(s, &it->type_name);
    text(s, &it->why);
    place(s, &it->where);
    NUMBERS(s, &it->kind, &it->size, &it->element, &it->kinds, &it->summary, &it->result, &it->op, &it->type,
            &it->counter, &it->record_size, &it->fills_records, &it->capacity);
    EACH(s, it->site_count, it->sites, site);
}

static void node(stream *s, svmx__expr *it) {
    NUMBERS(s, &it->op, &it->bits, &it->in[0], &it->in[1], &it->in[2], &it->age);
    wide(s, (uint64_t *)&it->value);
}

static void loop(stream *s, svmx__loop *it) {
    NUMBERS(s, &it->counter, &it->continues, &it->tests, &it->outer);
}

static void kernel(stream *s, svmx__kernel_facts *it) {
    text(s, &it->name);
    place(s, &it->place);
    narrow(s, &it->may);
    EACH(s, it->parameter_count, it->parameters, parameter);
    EACH(s, it->node_count, it->nodes, node);
    EACH(s, it->loop_count, it->loops, loop);
    if (s->reader && !s->failed)
        s->failed = !svmx__kernel_facts_check(it);
}

static void included(stream *s, svmx__included *it) {
    text(s, &it->path);
    wide(s, &it->size);
    wide(s, &it->hash);
}

static void program(stream *s, svmx__facts *it) {
    text(s, &it->why);
    narrow(s, &it->repeatable);
    EACH(s, it->file_count, it->files, included);
    EACH(s, it->kernel_count, it->kernels, kernel);
}

void *svmx__facts_write(const svmx__facts *facts, size_t *size) {
    stream s = {0};
    program(&s, svmx__unconst(facts));
    *size = strlen(title) + s.at + sizeof(uint64_t);
    s = (stream){.out = malloc(*size)};
    if (!s.out)
        return NULL;
    put(&s, title, strlen(title));
    program(&s, svmx__unconst(facts));
    put(&s, &(uint64_t){svmx__facts_hash(s.out, s.at)}, sizeof(uint64_t));
    return s.out;
}

svmx__facts *svmx__facts_read(const void *bytes, size_t size) {
    uint64_t hash;
    if (size < strlen(title) + sizeof hash || memcmp(bytes, title, strlen(title)) != 0)
        return NULL;
    stream s = {.in = bytes, .at = strlen(title), .size = size - sizeof hash};
    memcpy(&hash, s.in + s.size, sizeof hash);
    if (hash != svmx__facts_hash(bytes, s.size) || !(s.reader = calloc(1, sizeof *s.reader)))
        return NULL;
    program(&s, &s.reader->facts);
    if (!s.failed && s.at == s.size)
        return &s.reader->facts;
    svmx__facts_free(&s.reader->facts);
    return NULL;
}

void svmx__facts_free(svmx__facts *facts) {
    if (!facts)
        return;
    owner *all = SVMX__OWNER(facts, owner, facts);
    for (piece *next; all->pieces; all->pieces = next) {
        next = all->pieces->next;
        free(all->pieces);
    }
    free(all);
}

const svmx__kernel_facts *svmx__facts_kernel(const svmx__facts *facts, const char *name) {
    for (uint32_t i = 0; facts && i < facts->kernel_count; i++)
        if (strcmp(facts->kernels[i].name, name) == 0)
            return &facts->kernels[i];
    return NULL;
}
