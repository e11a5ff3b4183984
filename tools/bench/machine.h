/* The devices that svmx chose. A run with more logical devices than that names them again, in turn. */
#ifndef BENCH_MACHINE_H
#define BENCH_MACHINE_H

#include "plain.h"

#include <jansson.h>
#include <svmx.h>

/* `devices` is the option of svmx_options. Returns a description of them, or fails the tool. */
json_t *machine_open(const char *devices);
void machine_close(void);

/* Replaces the devices by up to `most` equal sub-devices of the first, if it can be divided. Where there are
 * cores enough, as many again as one has are left for the host. */
void machine_divide(unsigned most);

unsigned machine_device_count(void);
const char *machine_name(void); /* The first device's. */
bool machine_is_cpu(void);
bool machine_takes_threads(void); /* Oclgrind fails when two threads call it. */
bool machine_has(unsigned count, const char *extension);
cl_device_id machine_device_id(unsigned device);

/* `count` logical devices, as the option `devices` names them, from the first `distinct` that svmx chose. */
typedef struct device_list {
    char text[SVMX_MAX_DEVICES * sizeof ",4294967295.4294967295"];
} device_list;

device_list machine_list(unsigned count, unsigned distinct);

/* A new context of `count` logical devices, or NULL. */
svmx_context *machine_svmx(svmx_options options, unsigned count);

/* How many distinct pieces of hardware stand behind `count` logical devices. All CPU devices are one,
 * but for the parts of a divided one. */
unsigned machine_physical_count(unsigned count);

/* The first `count` devices, each in a cl_context of its own; or NULL. They stay open for the whole run. */
plain_device *machine_plain(unsigned count);

/* Those devices in one cl_context, or NULL. Good until a call with another count. */
plain_device *machine_shared(unsigned count);

typedef struct footprint {
    unsigned devices;
    size_t each;    /* Bytes on each logical device. */
    size_t largest; /* The largest allocation among them. */
    size_t host;
} footprint;

/* Skips the point unless it fits with room to spare. Returns going(). */
bool machine_fits(footprint need);

#endif
