/*
 * Buffers, images and SVM allocations are all svmx buffers. What the program maps is other memory, the
 * *shadow*, to and from which maps copy, as on a discrete card. So no map of the program's can clash with
 * svmx's rules.
 */
#ifndef ICD_MEMORY_H
#define ICD_MEMORY_H

#include "command.h"

/* Rows and slices of bytes. */
typedef struct icd_rows {
    char *first;
    size_t pitch, slice;
} icd_rows;

typedef struct icd_map {
    struct icd_map *next;
    icd_rows shadow, bytes;
    size_t region[3];
    bool writes;
} icd_map;

typedef enum icd_storage {
    ICD_SVMX,      /* an svmx buffer */
    ICD_ADDRESSED, /* likewise, and its shadow is a driver's coarse SVM; see svm.h */
    ICD_FINE       /* a driver's fine-grained SVM, which is its own shadow */
} icd_storage;

struct _cl_mem {
    icd_object object;
    cl_context context;
    cl_mem_object_type type;
    cl_mem_flags flags;
    size_t size;
    char *bytes;
    void *host;    /* what CL_MEM_HOST_PTR gives */
    cl_mem parent; /* of a sub-buffer, or of a buffer's image; or the SVM that `host` is in */
    cl_mem root;   /* the one that owns the bytes */
    bool has_properties;
    icd_map *maps; /* by icd_lock */
    _Atomic(icd_farewell *) farewells;

    /* Of an image. Its pixels are tightly packed, and an array's layers are its last dimension. */
    cl_image_format format;
    size_t pixel, extent[3];
    size_t pitch, slice; /* of its shadow, in those dimensions */
    size_t row_pitch;    /* as OpenCL has it, which differs for an array of rows */

    /* Of a root. */
    icd_storage storage;
    bool is_svm;
    char *shadow; /* by icd_lock; NULL until it is first mapped */
    bool owns_shadow;
    atomic_uint holders; /* a bit for each member that its last kernel ran on */
    atomic_uint users;   /* likewise, for all its kernels */
    size_t listed_maps;  /* by icd_lock: in its own `maps`, and in those of its parts */
    /* Maps that have run, and whose unmaps have not: those that only read, and those that write. */
    atomic_int open_maps[2];
    bool away; /* its contents are in its shadow, and that is the device's */
    LIST_ENTRY(_cl_mem) link;
};

static inline bool icd_is_image(cl_mem memory) {
    return memory->type != CL_MEM_OBJECT_BUFFER;
}

static inline size_t icd_origin(cl_mem memory) {
    return (size_t)(memory->bytes - memory->root->bytes);
}

/* Checks a memory object's flags and host pointer, and adds what it inherits. `parent` may be NULL. */
cl_int icd_memory_flags(cl_mem_flags *flags, const void *host, cl_mem parent);

/* Without a parent, it has no bytes yet. If it fails, `*made` may still need a release. */
cl_int icd_memory_new(cl_context context, cl_mem_flags flags, size_t size, cl_mem parent, size_t origin,
                      cl_mem *made);
cl_int icd_memory_allocate(cl_mem memory);
/* Gives its first byte in its root's shadow, which it makes if need be. */
cl_int icd_memory_shadow(cl_mem memory, char **shadow);

/* Checks a command's buffer or image. `forbidden` are the flags that rule the command out. */
cl_int icd_memory_check(const icd_request *request, cl_mem memory, bool image, cl_mem_flags forbidden);

enum {
    ICD_NO_READS = CL_MEM_HOST_WRITE_ONLY | CL_MEM_HOST_NO_ACCESS,
    ICD_NO_WRITES = CL_MEM_HOST_READ_ONLY | CL_MEM_HOST_NO_ACCESS,
    ICD_MIGRATION_FLAGS = CL_MIGRATE_MEM_OBJECT_HOST | CL_MIGRATE_MEM_OBJECT_CONTENT_UNDEFINED
};

static inline bool icd_fits(size_t offset, size_t size, size_t whole) {
    return offset <= whole && size <= whole - offset;
}

/* transfer.c. A region's first number is bytes. */

/* One side of a copy. Without `memory`, it is the program's own. */
typedef struct icd_side {
    cl_mem memory;
    icd_rows rows;
} icd_side;

static inline icd_side icd_run(cl_mem memory, const void *first, size_t size) {
    return (icd_side){memory, {(char *)first, size, size}};
}

cl_int icd_copy_rows(cl_context context, icd_rows to, icd_rows from, const size_t region[3]);
/* Gives a new object the contents of its host pointer. */
cl_int icd_copy_in(cl_context context, icd_rows to, icd_rows host, const size_t region[3]);
/* Refuses sides that overlap. */
cl_int icd_enqueue_copy(const icd_request *request, icd_side to, icd_side from, const size_t region[3]);
/* A pattern has up to 128 bytes. */
cl_int icd_enqueue_fill(const icd_request *request, icd_side to, const size_t region[3], const void *pattern,
                        size_t size);
bool icd_is_pattern(const void *pattern, size_t size);

/* map.c */

/* The map's `writes` need not be set. */
cl_int icd_enqueue_map(const icd_request *request, cl_mem memory, cl_map_flags flags, icd_map map);
cl_int icd_enqueue_unmap(const icd_request *request, cl_mem memory, const void *pointer);

/* For an object that is released while it is mapped. */
void icd_maps_abandon(cl_mem memory);

/* image.c */

cl_image_desc icd_image_shape(cl_mem image);
/* Turns the pitches that a program gives for a region into those of the image's dimensions. */
cl_int icd_image_pitches(cl_mem image, const size_t region[3], size_t pitch, size_t slice, icd_rows *rows);
/* That of its shadow, as OpenCL has it. */
size_t icd_image_slice_pitch(cl_mem image);

/* format.c */

/* The bytes in a pixel, or 0 if that is no format. */
size_t icd_pixel_size(const cl_image_format *format);
/* Refuses one that a member of the context lacks. */
cl_int icd_format_check(cl_context context, cl_mem_flags flags, cl_mem_object_type type,
                        const cl_image_format *format);
/* Converts a colour as the driver would. `pixel` has 16 bytes. */
cl_int icd_pixel_of(unsigned member, const cl_image_format *format, const void *colour, void *pixel);

#endif
