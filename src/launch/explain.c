#include "launch/explain.h"

#include "launch/evaluate.h"
#include "os/system.h"
#include "trace/trace.h"

#include <inttypes.h>
#include <stdlib.h>

const char *svmx__phrase_place(char *text, svmx__place place) {
    const bool included = place.file && place.file[0];
    if (!place.line)
        return "the kernel";
    (void)snprintf(text, SVMX__PHRASE, "line %" PRIu32 "%s%.200s", place.line, included ? " of " : "",
                   included ? place.file : "");
    return text;
}

const char *svmx__phrase_site(char *text, const svmx__site *site) {
    const char *type = svmx__type_name((svmx_type)site->type);
    if (site->kind == SVMX__LOADS)
        return "loads from";
    if (site->kind == SVMX__STORES)
        (void)snprintf(text, SVMX__PHRASE, "stores%s%s to", type ? " " : "", type ? type : "");
    else if (site->op && type)
        (void)snprintf(text, SVMX__PHRASE, "has an atomic %s of %s on", svmx__op_name((svmx_op)site->op),
                       type);
    else
        return "has an atomic on";
    return text;
}

const char *svmx__phrase_declaration(char *text, const svmx__parameter_facts *facts) {
    if (facts->summary != SVMX__DOES_UPDATE)
        return "svmx_auto(), or svmx_write()";
    (void)snprintf(text, SVMX__PHRASE, "svmx_auto(), or svmx_update() with %s and %s",
                   svmx__op_name((svmx_op)facts->op), svmx__type_name((svmx_type)facts->type));
    return text;
}

static bool names_range(const svmx__operand *operand) {
    return operand->footprints[0].mode != 0;
}

static void write_access(FILE *out, const svmx__call *call, const svmx__operand *operand) {
    static const char *const modes[] = {[SVMX__READ] = "read",
                                        [SVMX__WRITE] = "write",
                                        [SVMX__OVERWRITE] = "overwrite",
                                        [SVMX__UPDATE] = "update"};
    const svmx__kind *const *kinds = svmx__call_context(call)->hooks->kinds;
    const svmx__footprint *footprint = &operand->footprints[0];
    if (operand->kind == &svmx__kind_scratch) {
        (void)fputs("untouched", out);
    } else if (operand->kind == kinds[SVMX__KIND_append_list] ||
               operand->kind == kinds[SVMX__KIND_append_count]) {
        (void)fputs(operand->kind == kinds[SVMX__KIND_append_list] ? "append list" : "append count", out);
    } else if (operand->kind->indirect) {
        (void)fputs(operand->kind->noun, out);
    } else if (footprint->mode == SVMX__UPDATE && footprint->rule.type) {
        (void)fprintf(out, "%supdate by %s of %s", footprint->round == SVMX__UNORDERED ? "unordered " : "",
                      svmx__op_name(footprint->rule.op), svmx__type_name(footprint->rule.type));
    } else {
        (void)fprintf(out, "%s%s", modes[footprint->mode], operand->serial ? ", one device at a time" : "");
    }
}

static void write_reason(FILE *out, const svmx__call *call, const svmx__operand *operand) {
    const svmx__parameter_facts *facts = svmx__operand_facts(call, operand);
    char place[SVMX__PHRASE];
    char deed[SVMX__PHRASE];
    if (operand->why) {
        (void)fprintf(out, ", since %s", operand->why);
        if (operand->where.line)
            (void)fprintf(out, " (%s)", svmx__phrase_place(place, operand->where));
    } else if (!facts || facts->summary == SVMX__DOES_UNKNOWN) {
        (void)fprintf(out, ", trusted since %s",
                      facts ? facts->why : call->kernel->entries[call->device].unknown);
    } else if (facts->site_count > 0) {
        const svmx__site *site = facts->sites;
        while (site->kind == SVMX__LOADS && site + 1 < facts->sites + facts->site_count &&
               (facts->kinds & ~SVMX__LOADS))
            site++;
        (void)fprintf(out, "; %s %s it", svmx__phrase_place(place, site->place),
                      svmx__phrase_site(deed, site));
    }
}

void svmx__explain_accesses(FILE *out, const svmx__call *call) {
    for (const svmx__operand *operand = call->operands; operand < call->operands + call->count; operand++) {
        if (!names_range(operand))
            continue;
        (void)fprintf(out, "  argument %zu `%s`, %s: ", operand->index, operand->parameter->name,
                      operand->automatic ? "automatic" : "declared");
        write_access(out, call, operand);
        write_reason(out, call, operand);
        (void)fputc('\n', out);
    }
}

typedef struct tally {
    const svmx_box *later, *end;
    size_t bytes;
} tally;

/* Counts the bytes of a box that no later one has. */
static bool count_own(void *user, svmx_box box, bool shared) {
    tally *sum = user;
    if (shared)
        return true;
    for (const svmx_box *next = sum->later; next < sum->end && next->offset < svmx__box_span(box).end;
         next++) {
        if (!svmx__box_overlap(box, *next))
            continue;
        tally rest = {next + 1, sum->end};
        (void)svmx__box_cut(box, *next, count_own, &rest);
        sum->bytes += rest.bytes;
        return true;
    }
    sum->bytes += svmx__box_bytes(box);
    return true;
}

/* Boxes may overlap. Only a mapper gives so many that the answer is too high. */
static size_t bytes_of(const svmx__footprint *footprint) {
    enum { MOST_COMPARED = 512 };
    const svmx__boxes boxes = footprint->boxes;
    size_t bytes = boxes.count ? 0 : SIZE_MAX;
    for (size_t i = 0; i < boxes.count; i++) {
        tally sum = {boxes.each + i + 1, boxes.each + svmx__min(boxes.count, i + MOST_COMPARED)};
        (void)count_own(&sum, boxes.each[i], false);
        bytes += sum.bytes;
    }
    return svmx__min(bytes, svmx__length(footprint->touched));
}

void svmx__explain_bytes(FILE *out, const svmx__call *call) {
    const char *separator = "";
    (void)fprintf(out, "  device %u touches", call->device);
    for (const svmx__operand *operand = call->operands; operand < call->operands + call->count; operand++) {
        const svmx__footprint *footprint = &operand->footprints[0];
        if (!names_range(operand))
            continue;
        (void)fprintf(out, "%s %zu of %zu bytes of `%s`", separator, bytes_of(footprint), footprint->size,
                      operand->parameter->name);
        separator = ",";
    }
    (void)fputs(*separator ? "\n" : " no buffer\n", out);
}

svmx_status svmx__explain_text(svmx__explainer write, void *subject, char **text) {
    size_t size;
    *text = NULL;
    FILE *out = svmx__text_stream(text, &size);
    if (!out)
        return SVMX__NO_MEMORY();
    svmx_status status = write(out, subject);
    const bool failed = ferror(out);
    if ((fclose(out) != 0 || failed || !*text) && status == SVMX_OK)
        status = SVMX__NO_MEMORY();
    if (status != SVMX_OK) {
        free(*text);
        *text = NULL;
    }
    return status;
}

void svmx__explain_note(svmx_context *context, svmx__explainer write, void *subject) {
    char *text;
    if (!context->stats || svmx__explain_text(write, subject, &text) != SVMX_OK)
        return;
    svmx__enter(context);
    svmx__stats_decision(context, text);
    svmx__unlock(&context->scheduler);
}

svmx_status svmx_explain(svmx_kernel *kernel, unsigned device, const svmx_grid *grid, const svmx_arg *args,
                         size_t count, const svmx_schedule *schedule, char **text) {
    SVMX__NEED(text);
    *text = NULL;
    SVMX__USE(kernel);
    SVMX__NEED(grid);
    if (count > 0)
        SVMX__NEED(args);
    return device == SVMX_ALL_DEVICES ? svmx__explain_split(kernel, grid, args, count, schedule, text)
                                      : svmx__explain_single(kernel, device, grid, args, count, text);
}
