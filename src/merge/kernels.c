#include "merge/kernels.h"

#include "memory/buffer.h"
#include "program/prelude.h"

#include "embedded.h"

#include <stdio.h>
#include <stdlib.h>

/* An element is handled in a work-item's private memory. */
static const size_t largest_element = 16 * SVMX__KIB;

const svmx_merge *svmx__merge_for(const svmx_context *context, const svmx__rule *rule) {
    svmx__assert_entered(context);
    if (rule->custom)
        return rule->custom;
    SVMX__EACH(link, &context->merges) {
        const svmx_merge *merge = SVMX__OWNER(link, svmx_merge, link);
        if (merge->element == rule->element && merge->kind == (rule->type ? SVMX__BUILT_IN : SVMX__WIDE))
            return merge;
    }
    return NULL;
}

svmx_status svmx__merge_compile(svmx_context *context, const char *const *texts, size_t count,
                                svmx_program **program) {
    char options[512];
    size_t used = 0;
    for (svmx_op op = SVMX_ADD; svmx__op_name(op); op++)
        used += (size_t)snprintf(options + used, sizeof options - used, "-D%s=%d ", svmx__op_name(op), op);
    for (svmx_type type = SVMX_U8; svmx__type_name(type); type++)
        used +=
            (size_t)snprintf(options + used, sizeof options - used, "-D%s=%d ", svmx__type_name(type), type);
    /* Few sizes, so that a driver's cache serves other contexts too. */
    const unsigned packs = context->count > 4 ? SVMX_MAX_DEVICES : context->count > 2 ? 4 : 2;
    /* PoCL warns of wide vectors on the program's stderr. */
    char shaped[2][sizeof options + 64];
    for (int runs = 0; runs < 2; runs++)
        (void)snprintf(shaped[runs], sizeof *shaped, "%s-DSVMX__PACKS=%u -DSVMX__LONG_RUNS=%d -w", options,
                       packs, runs);
    const char *each[SVMX_MAX_DEVICES];
    for (unsigned d = 0; d < context->count; d++)
        each[d] = shaped[svmx__likes_long_runs(&context->devices[d].hardware)];
    return svmx__program_compile(context, texts, count, each, program);
}

static svmx_status build_built_in(svmx_context *context, svmx_program **program) {
#define INSTANCE(size, unit)                                  \
    "#define SVMX__SIZE " #size "\n#define SVMX__UNIT " #unit \
    "\n#define SVMX__NAME(name) svmx__##name##_" #size "\n",  \
        svmx__element_cl, svmx__merge_cl
    const char *const texts[] = {
        "#define SVMX__BUILT_IN\n", svmx__format_h,      svmx__combine_h,   svmx__common_cl,
        INSTANCE(1, uchar),         INSTANCE(2, ushort), INSTANCE(4, uint), INSTANCE(8, ulong)};
#undef INSTANCE
    return svmx__merge_compile(context, texts, SVMX__COUNT(texts), program);
}

static svmx_status build_wide(svmx_context *context, size_t element, const char *source,
                              svmx_program **program) {
    if (element == 0 || element > largest_element)
        return SVMX__INVALID("the size of an element is 1 to %zu bytes, not %zu", largest_element, element);
    char instance[160];
    (void)snprintf(instance, sizeof instance,
                   "\n#define SVMX__SIZE %zu\n#define SVMX__NAME(name) svmx__##name##_%zu\n%s", element,
                   element, source ? "#define SVMX__CUSTOM\n" : "");
    /* The user's text comes after the kernels, where its macros and pragmas cannot reach them. */
    const char *const texts[] = {instance,        svmx__format_h,
                                 svmx__common_cl, svmx__element_cl,
                                 svmx__merge_cl,  "#undef uint32_t\n#undef uint64_t\n",
                                 svmx__line_one,  svmx__after_mark(source ? source : ""),
                                 "\n\n",          svmx__custom_cl};
    return svmx__merge_compile(context, texts, SVMX__COUNT(texts) - (source ? 0 : 4), program);
}

/* With the lock. */
static void drop_kernels(svmx_merge *merge) {
    for (size_t k = 0; k < SVMX__MERGE_KERNELS; k++) {
        svmx__kernel_drop(merge->kernels[k]);
        merge->kernels[k] = NULL;
    }
    svmx__link_remove(&merge->link);
}

static svmx_status make(svmx_program *program, svmx_merge shape, svmx_merge **made) {
    static const char *const names[] = {"scan", "pack", "apply"};
    svmx_merge *merge = malloc(sizeof *merge);
    if (!merge)
        return SVMX__NO_MEMORY();
    *merge = shape;
    svmx__link_init(&merge->link);
    svmx_status status = SVMX_OK;
    for (size_t k = 0; k < SVMX__MERGE_KERNELS && status == SVMX_OK; k++) {
        char name[48];
        (void)snprintf(name, sizeof name, "svmx__%s_%zu", names[k], merge->element);
        status = svmx_kernel_create(program, name, &merge->kernels[k]);
    }
    svmx__enter(merge->context);
    if (status == SVMX_OK) {
        svmx__link_append(&merge->context->merges, &merge->link);
        merge->context->references += merge->kind == SVMX__CUSTOM;
        *made = merge;
    } else {
        drop_kernels(merge);
        free(merge);
    }
    return svmx__leave(shape.context, status);
}

svmx_status svmx__merge_build(svmx_context *context, const svmx__rule *rule) {
    svmx_program *program = NULL;
    SVMX__EACH(link, &context->merges) {
        const svmx_merge *sibling = SVMX__OWNER(link, svmx_merge, link);
        if (rule->type && sibling->kind == SVMX__BUILT_IN && !program)
            program = svmx__program_retain(sibling->kernels[SVMX__SCAN]->program);
    }
    svmx__unlock(&context->scheduler);
    svmx_status status = program      ? SVMX_OK
                         : rule->type ? build_built_in(context, &program)
                                      : build_wide(context, rule->element, NULL, &program);
    svmx_merge *merge;
    if (status == SVMX_OK)
        status = make(program, (svmx_merge){context, rule->element, rule->type ? SVMX__BUILT_IN : SVMX__WIDE},
                      &merge);
    svmx_program_release(program);
    svmx__enter(context);
    return status == SVMX_OK ? SVMX__AGAIN : status;
}

svmx_status svmx_merge_create(svmx_context *context, const char *source, size_t element_size,
                              svmx_merge **merge) {
    SVMX__NEED(merge);
    *merge = NULL;
    SVMX__USE(context);
    SVMX__NEED(source);
    svmx_program *program;
    SVMX__TRY(build_wide(context, element_size, source, &program));
    const svmx_status status = make(program, (svmx_merge){context, element_size, SVMX__CUSTOM}, merge);
    svmx_program_release(program);
    return status;
}

static bool still_used(const svmx_merge *merge) {
    const svmx_context *context = merge->context;
    bool used = false;
    SVMX__EACH_NODE(node, &context->buffers) {
        used |= svmx__directory_drop_merge(&SVMX__OWNER(node, svmx__buffer, node)->directory, merge);
    }
    return used;
}

void svmx_merge_release(svmx_merge *merge) {
    if (!merge || svmx__forked)
        return;
    svmx_context *context = merge->context;
    svmx__enter(context);
    merge->released = still_used(merge);
    if (!merge->released) {
        drop_kernels(merge);
        free(merge);
    }
    svmx__context_leave_and_release(context);
}

void svmx__merges_clear(svmx_context *context) {
    svmx__kernel_drop(context->shared_merge.kernel);
    context->shared_merge.kernel = NULL;
    SVMX__EACH(link, &context->merges) {
        svmx_merge *merge = SVMX__OWNER(link, svmx_merge, link);
        drop_kernels(merge);
        if (merge->kind != SVMX__CUSTOM || merge->released)
            free(merge);
    }
}
