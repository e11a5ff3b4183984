/*
 * A binary is a header, and then pieces: each a size, and that many bytes. If it can be, it is the build's
 * options and source, so that svmx can read and split its kernels again. Otherwise it is each member's own
 * binary.
 */
#include "program.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef struct header {
    char magic[16];
    uint64_t hash; /* of all that follows it */
    uint32_t type, is_source;
} header;

static const char magic[16] = "svmx binary 1";
enum { HASHED = offsetof(header, type) };

uint64_t icd_hash(uint64_t hash, const void *bytes, size_t size) {
    for (size_t i = 0; i < size; i++)
        hash = (hash ^ ((const unsigned char *)bytes)[i]) * 0x100000001b3U;
    return hash;
}

static void put(FILE *out, const void *bytes, uint64_t size) {
    fwrite(&size, sizeof size, 1, out);
    fwrite(bytes, 1, size, out);
}

/* A driver's program has a binary for every device of its context. */
static cl_int put_native(FILE *out, cl_program real, cl_device_id id) {
    cl_device_id devices[SVMX_MAX_DEVICES];
    size_t sizes[SVMX_MAX_DEVICES];
    unsigned char *places[SVMX_MAX_DEVICES];
    size_t bytes;
    size_t total = 1;
    size_t own = 0;
    ICD_TRY(clGetProgramInfo(real, CL_PROGRAM_DEVICES, sizeof devices, devices, NULL));
    ICD_TRY(clGetProgramInfo(real, CL_PROGRAM_BINARY_SIZES, sizeof sizes, sizes, &bytes));
    const size_t count = bytes / sizeof *sizes; /* PoCL leaves out those that it was not built for */
    ICD_NEED(count > 0, CL_OUT_OF_RESOURCES);
    for (size_t d = 0; d < count; d++) {
        total += sizes[d];
        own = devices[d] == id ? d : own;
    }
    ICD_NEED(places[0] = malloc(total), CL_OUT_OF_HOST_MEMORY);
    for (size_t d = 1; d < count; d++)
        places[d] = places[d - 1] + sizes[d - 1];
    const cl_int code = clGetProgramInfo(real, CL_PROGRAM_BINARIES, count * sizeof *places, places, NULL);
    if (code == CL_SUCCESS)
        put(out, places[own], sizes[own]);
    free(places[0]);
    return code;
}

cl_int icd_binary_write(const icd_build *build, cl_device_id device, struct icd_binary *binary) {
    header head = {.type = build->type, .is_source = build->source != NULL};
    char *bytes = NULL;
    FILE *out = open_memstream(&bytes, &binary->size);
    ICD_NEED(out, CL_OUT_OF_HOST_MEMORY);
    cl_int code = CL_SUCCESS;
    memcpy(head.magic, magic, sizeof magic);
    fwrite(&head, sizeof head, 1, out);
    if (build->source) {
        put(out, build->source_options, strlen(build->source_options));
        put(out, build->source, strlen(build->source));
    }
    for (unsigned m = device->first; m < device->first + device->count && !build->source && !code; m++)
        code = put_native(out, build->real[m], icd_members.each[m].id);
    const bool failed = ferror(out);
    if (fclose(out) != 0 || failed || code != CL_SUCCESS) {
        free(bytes);
        return code ? code : CL_OUT_OF_HOST_MEMORY;
    }
    head.hash = icd_hash(1, bytes + HASHED, binary->size - HASHED);
    binary->bytes = memcpy(bytes, &head, sizeof head);
    return CL_SUCCESS;
}

static cl_int take(struct icd_binary *rest, struct icd_binary *piece) {
    uint64_t size;
    ICD_NEED(rest->size >= sizeof size, CL_INVALID_BINARY);
    memcpy(&size, rest->bytes, sizeof size);
    ICD_NEED(size <= rest->size - sizeof size, CL_INVALID_BINARY);
    *piece = (struct icd_binary){rest->bytes + sizeof size, size};
    *rest = (struct icd_binary){piece->bytes + size, rest->size - sizeof size - size};
    return CL_SUCCESS;
}

static cl_int take_text(struct icd_binary *rest, char **text) {
    struct icd_binary piece;
    ICD_TRY(take(rest, &piece));
    return (*text = strndup((const char *)piece.bytes, piece.size)) ? CL_SUCCESS : CL_OUT_OF_HOST_MEMORY;
}

static cl_int load_native(struct icd_binary piece, unsigned member, icd_build *build) {
    const icd_member *it = &icd_members.each[member];
    cl_int code;
    build->real[member] = clCreateProgramWithBinary(it->context, 1, &it->id, &piece.size,
                                                    &(const unsigned char *){piece.bytes}, NULL, &code);
    return code == CL_INVALID_VALUE ? CL_INVALID_BINARY : code;
}

/* A program may ship a driver's own binary. */
static cl_int load_foreign(struct icd_binary binary, cl_device_id device, icd_build *build) {
    for (unsigned m = device->first; m < device->first + device->count; m++)
        ICD_TRY(load_native(binary, m, build));
    build->hash = icd_hash(1, binary.bytes, binary.size);
    return clGetProgramBuildInfo(build->real[device->first], icd_members.each[device->first].id,
                                 CL_PROGRAM_BINARY_TYPE, sizeof build->type, &build->type, NULL);
}

cl_int icd_binary_read(struct icd_binary binary, cl_device_id device, icd_build *build) {
    header head;
    ICD_NEED(binary.size >= sizeof head, CL_INVALID_BINARY);
    memcpy(&head, binary.bytes, sizeof head);
    if (memcmp(head.magic, magic, strlen("svmx")) != 0)
        return load_foreign(binary, device, build);
    ICD_NEED(memcmp(head.magic, magic, sizeof magic) == 0 &&
                 head.hash == icd_hash(1, binary.bytes + HASHED, binary.size - HASHED),
             CL_INVALID_BINARY);
    struct icd_binary rest = {binary.bytes + sizeof head, binary.size - sizeof head};
    build->type = head.type;
    build->hash = head.hash;
    if (head.is_source) {
        ICD_TRY(take_text(&rest, &build->source_options));
        ICD_TRY(take_text(&rest, &build->source));
    }
    for (unsigned m = device->first; m < device->first + device->count && !head.is_source; m++) {
        struct icd_binary piece;
        ICD_TRY(take(&rest, &piece));
        ICD_TRY(load_native(piece, m, build));
    }
    return rest.size == 0 ? CL_SUCCESS : CL_INVALID_BINARY;
}
