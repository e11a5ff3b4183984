/* Programs. Source is built by svmx; what has been linked, or came as drivers' binaries, runs directly. */
#ifndef ICD_PROGRAM_H
#define ICD_PROGRAM_H

#include "context.h"

#include <pthread.h>

/* The result of one build, compilation, link or load, for one or more devices. */
typedef struct icd_build {
    atomic_uint references;
    cl_build_status status;
    cl_program_binary_type type;
    char *options, *log;           /* or NULL */
    char *source, *source_options; /* if these alone make it again; else NULL */
    svmx_program *svmx;            /* or NULL */
    cl_program real[SVMX_MAX_DEVICES];
    bool hides_arguments;   /* its options lack -cl-kernel-arg-info, which the drivers get anyway */
    const char *why_direct; /* if there is no `svmx` */
    uint64_t hash;          /* equal builds have the same */
    uint64_t nanoseconds;   /* that it took */
    struct icd_entry *entries;
} icd_build;

struct _cl_program {
    icd_object object;
    cl_context context;
    cl_uint count;
    cl_device_id devices[SVMX_MAX_DEVICES];
    char *source; /* or NULL */
    bool linked;

    pthread_mutex_t lock; /* guards the rest, and its builds' entries */
    bool building;
    size_t kernels;
    icd_build *builds[SVMX_MAX_DEVICES]; /* by the device's number; or NULL */
    struct icd_binary {
        unsigned char *bytes;
        size_t size;
    } loaded[SVMX_MAX_DEVICES]; /* likewise, if it was made from binaries */
};

/* With no `devices`, those of the context. If it fails, `*made` may still need a release. */
cl_int icd_program_new(cl_context context, cl_uint count, const cl_device_id *devices, cl_program *made);
bool icd_program_has(cl_program program, cl_device_id device);

/* The build of a device if that is an executable; else NULL. With no device, the first such. Needs the lock.
 */
icd_build *icd_program_executable(cl_program program, cl_device_id device);

icd_build *icd_build_new(const char *options);
/* NULL is ignored. */
void icd_build_drop(icd_build *build);

/* The driver's program for its first member. */
cl_program icd_build_first(const icd_build *build);

/* FNV-1a, continued from `hash`. */
uint64_t icd_hash(uint64_t hash, const void *bytes, size_t size);

/* binary.c */

/* Its `bytes` are for free(). */
cl_int icd_binary_write(const icd_build *build, cl_device_id device, struct icd_binary *binary);
/* Gives a build its type, and either its source or programs of the drivers that are not built yet. */
cl_int icd_binary_read(struct icd_binary binary, cl_device_id device, icd_build *build);

#endif
