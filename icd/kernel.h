#ifndef ICD_KERNEL_H
#define ICD_KERNEL_H

#include "memory.h"
#include "program.h"
#include "report.h"

typedef enum icd_parameter_kind {
    ICD_TAKES_ANY, /* the driver does not say */
    ICD_TAKES_VALUE,
    ICD_TAKES_LOCAL,
    ICD_TAKES_BUFFER,
    ICD_TAKES_IMAGE,
    ICD_TAKES_SAMPLER
} icd_parameter_kind;

typedef struct icd_parameter {
    icd_parameter_kind kind;
    cl_kernel_arg_access_qualifier access;
    bool constant; /* the kernel cannot write it */
    bool is_const;
    atomic_size_t size; /* of a value that the driver has taken; or 0 */
} icd_parameter;

/* A kernel of a build. All cl_kernels of its name share it, and so what svmx remembers of its launches. */
typedef struct icd_entry {
    struct icd_entry *next;
    const icd_build *build;
    char *name;
    svmx_kernel *svmx; /* or NULL */
    cl_kernel probe;   /* the driver's, for queries; the program's lock guards its arguments */
    cl_uint count;
    icd_parameter *parameters;
    struct icd_limits {
        size_t group, multiple, required[3];
        size_t largest_group; /* that its drivers may take */
        cl_ulong local, private, local_room;
        size_t items[3];
    } limits[SVMX_MAX_DEVICES]; /* by the device's number */
    icd_record *record;

    /* Why svmx cannot prove SVMX_NO_ADDRESSES, and SVMX_NO_SIDE_EFFECTS; or NULL. */
    char *why_addresses, *why_effects;
    bool in_parts; /* SVMX_ONLY_GLOBAL_IDS */
} icd_entry;

/* Needs the program's lock. */
cl_int icd_entry_find(cl_program program, icd_build *build, const char *name, icd_entry **entry);
void icd_entries_free(icd_entry *first);

typedef struct icd_argument {
    enum { ICD_UNSET, ICD_VALUE, ICD_LOCAL, ICD_NULL, ICD_OBJECT, ICD_POINTER, ICD_SAMPLES } kind;
    void *pointer;   /* a value's bytes, which it owns; an SVM pointer; or a handle, which it does not hold */
    size_t size;     /* of a value, or of local memory */
    uint64_t serial; /* of the handle */
} icd_argument;

struct _cl_kernel {
    icd_object object;
    cl_program program;
    icd_entry *entries[SVMX_MAX_DEVICES]; /* by the device's number; or NULL */
    icd_entry *first;
    icd_argument *args;
    void **listed; /* by clSetKernelExecInfo; or NULL */
    size_t listed_count;
};

/* The local memory that it takes with its arguments. */
cl_ulong icd_kernel_local(cl_kernel kernel, cl_device_id device);

#endif
