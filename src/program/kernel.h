/* Programs and kernels, each with a part for every device. */
#ifndef SVMX_PROGRAM_KERNEL_H
#define SVMX_PROGRAM_KERNEL_H

#include "directory/rule.h"
#include "facts/facts.h"
#include "memory/context.h"

struct svmx_program {
    svmx_context *context;
    size_t references;
    char *source;                    /* the user's; NULL if it came as binaries or cl_kernels */
    struct svmx__analysis *analyses; /* own what the parts know; NULL if it was not analysed */
    struct {
        cl_program program;
        cl_kernel original;       /* stands in for a program that the driver would not retain */
        char *options;            /* the user's, or NULL */
        size_t lines_before;      /* the user's first, in the text that was built */
        char *log;                /* NULL until the user asks for it */
        const svmx__facts *facts; /* of all its kernels, or NULL */
        const char *unknown;      /* why the analysis gave none, or NULL */
        const char *expanded;     /* `source` with the files that it included; NULL for none, or if unknown */
        uint64_t includes;        /* svmx__includes_hash() just before the build */
        _Atomic unsigned variables; /* a svmx__variables, by the driver's word; 0 until it has been asked */
        svmx__task *last_user;      /* see svmx__variables_user() */
    } parts[];
};

/* The argument for such a parameter is taken on trust. */
#define SVMX__IS_UNKNOWN SVMX__IS_OTHER

/* What the compiler tells of a kernel's parameter. */
typedef struct svmx__parameter {
    svmx__parameter_kind kind;
    svmx_type scalar; /* its type, or what it points at, if that is plainly one of svmx's; else 0 */
    size_t size;      /* of a value, or 0 if only the driver knows */
    bool constant;    /* what it points at is const */
    bool restricted;
    enum { SVMX__MAY_WRITE, SVMX__ONLY_READS, SVMX__WRITES } image; /* what the kernel does with an image */
    char name[48], type[48];
} svmx__parameter;

/*
 * On NVIDIA, an argument that has held an SVM pointer makes every launch fail once it is given a cl_mem. So
 * each mix of the two has its own cl_kernel. So has a launch that lists the SVM that it reaches: the list
 * stays with the cl_kernel, and NVIDIA crashes on a later launch if one of its allocations has been freed.
 */
#define SVMX__SET_TO_VALUE UINT64_MAX

typedef struct svmx__variant {
    struct svmx__variant *next;
    cl_kernel kernel;
    bool reaches;
    unsigned keeps_events; /* see schedule/task.h */
    uint64_t accepted;     /* the shape of the last launch that the driver took at once; see kernel_task.c */
    struct svmx__setting {
        bool svm;
        uint64_t serial; /* of the block that it is set to, or 0; it need not be set again */
        size_t offset;   /* or with a `serial` of SVMX__SET_TO_VALUE, that value's bytes */
    } args[];
} svmx__variant;

/* A kernel on one device. */
typedef struct svmx__entry {
    char *name;
    const char *symbol; /* if not NULL, the cl_kernel's name, where messages use `name` */
    cl_uint count;
    svmx__parameter *parameters;
    const svmx__kernel_facts *facts; /* what svmx-analyze has proved, or NULL */
    const char *unknown;             /* why there are no facts, as a clause; else NULL */
    svmx_kernel_info info;
    size_t local[3];
    struct svmx__variant *variants;
    unsigned warnings; /* a bit for each way in which checking mode has said that it fell short */
} svmx__entry;

/* The work-group above which a launch is certain to be refused. */
static inline size_t svmx__largest_group(const svmx__entry *entry, const svmx__device *device) {
    return svmx__max(entry->info.max_group_size,
                     device->hardware.quirks.understates_groups ? device->hardware.max_items[0] : 0);
}

enum { SVMX__MEMOS = 512 };

struct svmx_kernel {
    svmx_program *program;
    size_t references;
    svmx_kernel *shifted; /* see shift.h; or NULL */
    bool shift_tried;
    bool takes_shifts;         /* it is such a form */
    struct svmx__memo **memos; /* SVMX__MEMOS of them, each from malloc(); see launch/evaluate.c. Or NULL */
    struct svmx__split *split; /* what split launches remember of it */
    /* Set with `split`, and frees it. Called without the lock, perhaps after the context's release. */
    void (*forget_split)(svmx_kernel *kernel);
    svmx__entry entries[];
};

/* A kernel argument, ready for OpenCL. */
typedef struct svmx__binding {
    enum { SVMX__BIND_VALUE, SVMX__BIND_LOCAL, SVMX__BIND_BLOCK, SVMX__BIND_MEM, SVMX__BIND_SAMPLER } kind;
    svmx__address at;  /* with no block, a null pointer */
    size_t size;       /* for a block: 0 if the kernel may have all of it */
    const void *value; /* the bytes, or the cl_mem or cl_sampler itself */
} svmx__binding;

/* Refuses a rule that the device's kernels cannot follow. */
svmx_status svmx__rule_check(const svmx_context *context, unsigned device, const svmx__rule *rule);

/* The user's source for one device, with the files that it included as they were then, if that is known. */
static inline const char *svmx__program_text(const svmx_program *program, unsigned device) {
    return program->parts[device].expanded ? program->parts[device].expanded : program->source;
}

/* These four are called without the lock. */

/* Builds the concatenation of `texts`, with no prelude, and with `options` for each device. */
svmx_status svmx__program_compile(svmx_context *context, const char *const *texts, size_t count,
                                  const char *const *options, svmx_program **made);

/* Like svmx_program_build_each(), with `extra` between the prelude and the source, and with no analysis. */
svmx_status svmx__program_build(svmx_context *context, const char *extra, const char *source,
                                const char *const *options, svmx_program **made);

/* Builds a user's program again, with its options. Each device's source is made from svmx__program_text(). */
svmx_status svmx__program_rebuild(const svmx_program *original, const char *extra, const char *const *sources,
                                  svmx_program **made);

/* A program with no parts yet. */
svmx_status svmx__program_new(svmx_context *context, svmx_program **made);

/* The rest need the lock. */

svmx_program *svmx__program_retain(svmx_program *program);

/* These leave at least the caller's reference to the context. */
void svmx__program_drop(svmx_program *program);
void svmx__kernel_drop(svmx_kernel *kernel);

/*
 * The cl_kernel that has only ever taken SVM pointers where `bindings` has them (NULL is nowhere), and a list
 * of SVM that it reaches only if it `reaches`.
 */
svmx_status svmx__kernel_variant(svmx_kernel *kernel, unsigned device, const svmx__binding *bindings,
                                 bool reaches, svmx__variant **variant);

/* The SVM allocations that a kernel may reach through pointers in its arguments. */
typedef struct svmx__reach {
    void **pointers;
    size_t count;
} svmx__reach;

/* Makes a task that runs a kernel, for the caller to submit. It copies the values and `reach`. */
svmx_status svmx__kernel_task(svmx_kernel *kernel, svmx__queue *queue, const svmx_grid *grid,
                              const svmx__binding *bindings, size_t count, svmx__reach reach,
                              svmx__deps *deps, svmx__task **task);

#endif
