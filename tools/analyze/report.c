/* Prints facts, for people or as JSON. */
#include "job.h"

#include "base/text.h"
#include "common/output.h"
#include "directory/rule.h"

#include <limits.h>

static const char *const kinds[] = {"value", "global", "constant", "local", "image", "sampler", "other"};
static const char *const summaries[] = {"unknown", "unused",  "read",  "write",  "overwrite", "scatter",
                                        "update",  "tickets", "mixed", "append", "count"};
static const char *const results[] = {"ignored", "won", "other", "ticket"};
static const char *const result_phrases[] = {"", ", whose result says whether it won",
                                             ", whose result is used",
                                             ", whose result picks an address or claims a slot"};

/* In the order of their bits. */
static const struct {
    const char *key, *phrase;
} abilities[] = {
    {"ask_size", "asks the grid's size"},
    {"ask_offset", "depends on the grid's offset"},
    {"ask_groups", "asks about groups"},
    {"ask_local", "depends on the local size"},
    {"print", "prints"},
    {"read_variables", "reads variables of the program"},
    {"write_variables", "writes variables of the program"},
    {"declare_local", "declares local memory"},
    {"follow_pointers", "follows pointers from memory"},
};

typedef struct phrase {
    char text[2 * PATH_MAX];
} phrase;

static phrase shown(const char *text) {
    phrase it;
    svmx__escape(it.text, sizeof it.text, text, SVMX__FOR_TERMINAL);
    return it;
}

static const char *file_at(svmx__place place, const char *path) {
    return *place.file ? place.file : path;
}

static bool is_range(const svmx__parameter_facts *p) {
    return p->kind == SVMX__IS_GLOBAL || p->kind == SVMX__IS_CONSTANT;
}

static const char *access_of(const svmx__site *site) {
    return site->kind == SVMX__LOADS ? "load" : site->kind == SVMX__STORES ? "store" : "atomic";
}

/* The argument that is right for a pointer, whatever the grid. */
static phrase declaration_of(const svmx__kernel_facts *kernel, const svmx__parameter_facts *p) {
    phrase it;
    const char *call = "svmx_auto";
    char rest[256] = "";
    if (p->summary == SVMX__DOES_READ || p->summary == SVMX__DOES_NOTHING) {
        call = "svmx_read";
    } else if (p->summary == SVMX__DOES_UPDATE && p->result <= SVMX__RESULT_WON) {
        call = "svmx_update";
        snprintf(rest, sizeof rest, ", %s, %s", svmx__op_name(p->op), svmx__type_name(p->type));
    } else if (p->summary == SVMX__DOES_APPEND) {
        call = "svmx_append_list";
        snprintf(rest, sizeof rest, ", %u, %.200s", p->record_size, kernel->parameters[p->counter].name);
    } else if (p->summary != SVMX__DOES_UNKNOWN) {
        call = "svmx_write";
    }
    if (p->summary == SVMX__DOES_COUNT)
        snprintf(it.text, sizeof it.text, "svmx_append_count(%.200s)", p->name);
    else
        snprintf(it.text, sizeof it.text, "%s(%.200s, size%s)", call, p->name, rest);
    return it;
}

static const char *advice_for(const svmx__parameter_facts *p) {
    switch (p->summary) {
    case SVMX__DOES_OVERWRITE:
        return "; svmx_overwrite if the grid covers the range";
    case SVMX__DOES_SCATTER:
        return "; to split it, svmx_update with SVMX_STORE or SVMX_STORE_ANY";
    case SVMX__DOES_TICKETS:
    case SVMX__DOES_MIXED:
        return "; devices take turns";
    case SVMX__DOES_UPDATE:
        return p->result > SVMX__RESULT_WON ? "; devices take turns" : "";
    default:
        return "";
    }
}

/* Whether an earlier site reads the same in a report. */
static bool is_repeat(const svmx__site *first, const svmx__site *site) {
    for (; first < site; first++)
        if (first->place.line == site->place.line && strcmp(first->place.file, site->place.file) == 0 &&
            first->kind == site->kind && first->op == site->op && first->type == site->type &&
            first->result == site->result)
            return true;
    return false;
}

static void print_parameter(const svmx__kernel_facts *kernel, const svmx__parameter_facts *p,
                            const char *path) {
    printf("  %s %s: ", shown(p->type_name).text, shown(p->name).text);
    if (p->kind == SVMX__IS_VALUE)
        printf("value of %u byte%s\n", p->size, p->size == 1 ? "" : "s");
    else if (!is_range(p))
        printf("%s\n", kinds[p->kind]);
    else if (p->summary == SVMX__DOES_UNKNOWN && p->where.line)
        printf("unknown, since %s, at %s:%u\n", shown(p->why).text, shown(file_at(p->where, path)).text,
               p->where.line);
    else if (p->summary == SVMX__DOES_UNKNOWN)
        printf("unknown, since %s\n", shown(p->why).text);
    else
        printf("%s\n    declare %s%s\n", summaries[p->summary], shown(declaration_of(kernel, p).text).text,
               advice_for(p));
    for (const svmx__site *site = p->sites; site < p->sites + p->site_count; site++) {
        if (is_repeat(p->sites, site))
            continue;
        printf("    %s:%u: %s", shown(file_at(site->place, path)).text, site->place.line, access_of(site));
        if (site->op)
            printf(" %s", svmx__op_name(site->op));
        printf(" of %s%s\n", site->type ? svmx__type_name(site->type) : "bytes",
               result_phrases[site->result]);
    }
}

void print_text(const svmx__facts *facts, const char *path) {
    if (*facts->why)
        fprintf(stderr, "svmx-analyze: nothing is known of %s: %s\n", shown(path).text,
                shown(facts->why).text);
    else if (facts->kernel_count == 0)
        printf("%s has no kernels\n", shown(path).text);
    for (const svmx__kernel_facts *k = facts->kernels; k < facts->kernels + facts->kernel_count; k++) {
        printf("%skernel %s, %s:%u\n", k == facts->kernels ? "" : "\n", shown(k->name).text,
               shown(file_at(k->place, path)).text, k->place.line);
        const char *lead = "  It ";
        for (size_t i = 0; i < SVMX__COUNT(abilities) && k->may != SVMX__MAY_DO_ALL; i++) {
            if (k->may >> i & 1) {
                printf("%s%s", lead, abilities[i].phrase);
                lead = ", ";
            }
        }
        if (k->may)
            puts(k->may == SVMX__MAY_DO_ALL ? "  It may do anything." : ".");
        for (uint32_t i = 0; i < k->parameter_count; i++)
            print_parameter(k, &k->parameters[i], path);
    }
}

/* A path or a message need not be UTF-8. */
static json_t *text_json(const char *text) {
    json_t *valid = json_string(text);
    return valid ? valid : json_string(shown(text).text);
}

static json_t *site_json(const svmx__site *site, const char *path) {
    return json_pack("{s:o, s:i, s:s, s:s?, s:s?, s:s?}", "file", text_json(file_at(site->place, path)),
                     "line", (int)site->place.line, "access", access_of(site), "op", svmx__op_name(site->op),
                     "type", svmx__type_name(site->type), "result",
                     site->kind == SVMX__ATOMICS ? results[site->result] : NULL);
}

static json_t *parameter_json(const svmx__kernel_facts *kernel, const svmx__parameter_facts *p,
                              const char *path) {
    json_t *it = json_pack("{s:o, s:o, s:s}", "name", text_json(p->name), "type_name",
                           text_json(p->type_name), "kind", kinds[p->kind]);
    if (p->kind == SVMX__IS_VALUE)
        json_object_set_new(it, "size", json_integer(p->size));
    if (!is_range(p))
        return it;
    json_t *sites = json_array();
    for (const svmx__site *site = p->sites; site < p->sites + p->site_count; site++)
        if (!is_repeat(p->sites, site))
            json_array_append_new(sites, site_json(site, path));
    json_t *more = json_pack("{s:s?, s:s, s:o, s:o}", "element", svmx__type_name(p->element), "summary",
                             summaries[p->summary], "declaration", text_json(declaration_of(kernel, p).text),
                             "accesses", sites);
    json_object_update(it, more);
    json_decref(more);
    more = NULL;
    if (p->summary == SVMX__DOES_UNKNOWN)
        more = json_pack("{s:o, s:o, s:i}", "why", text_json(p->why), "file",
                         text_json(file_at(p->where, path)), "line", (int)p->where.line);
    else if (p->summary == SVMX__DOES_UPDATE)
        more = json_pack("{s:s?, s:s?, s:s}", "op", svmx__op_name(p->op), "type", svmx__type_name(p->type),
                         "result", results[p->result]);
    else if (p->summary == SVMX__DOES_APPEND)
        more = json_pack("{s:o, s:i, s:b, s:b}", "counter", text_json(kernel->parameters[p->counter].name),
                         "record_size", (int)p->record_size, "fills_records", (int)p->fills_records,
                         "checks_capacity", p->capacity != SVMX__NONE);
    json_object_update(it, more);
    json_decref(more);
    return it;
}

void print_json(const svmx__facts *facts, const char *path) {
    json_t *files = json_array();
    json_t *kernels = json_array();
    for (uint32_t i = 0; i < facts->file_count; i++)
        json_array_append_new(files, text_json(facts->files[i].path));
    for (const svmx__kernel_facts *k = facts->kernels; k < facts->kernels + facts->kernel_count; k++) {
        json_t *may = json_array();
        json_t *parameters = json_array();
        for (size_t i = 0; i < SVMX__COUNT(abilities); i++)
            if (k->may >> i & 1)
                json_array_append_new(may, json_string(abilities[i].key));
        for (uint32_t i = 0; i < k->parameter_count; i++)
            json_array_append_new(parameters, parameter_json(k, &k->parameters[i], path));
        json_array_append_new(kernels, json_pack("{s:o, s:o, s:i, s:o, s:o}", "name", text_json(k->name),
                                                 "file", text_json(file_at(k->place, path)), "line",
                                                 (int)k->place.line, "may", may, "parameters", parameters));
    }
    tool_print_json(json_pack("{s:o?, s:o, s:o}", "unknown", *facts->why ? text_json(facts->why) : NULL,
                              "includes", files, "kernels", kernels));
}
