/* The devices that svmx chose. A run with more logical devices than that names them again, in turn. */
#ifndef BENCH_MACHINE_H
#define BENCH_MACHINE_H

#include "plain.h"

#include <jansson.h>
#include <svmx.h>

/* `devices` is the option of svmx_options. Returns a description of them, or fails the tool. */
json_t *machine_open(const char *devices);
void machine_close(void);

unsigned machine_device_count(void);
const char *machine_name(void); /* The first device's. */
bool machine_is_cpu(void);
bool machine_takes_threads(void); /* Oclgrind fails when two threads call it. */
bool machine_has(unsigned count, const char *extension);
cl_device_id machine_device_id(unsigned device);

/* A value for the option `devices` that gives `count` logical devices. Good until the next call. */
const char *machine_device_list(unsigned count);

/* How many distinct pieces of hardware stand behind `count` logical devices. All CPU devices are one. */
unsigned machine_physical_count(unsigned count);

/* The first `count` devices, each in a cl_context of its own; or NULL. They stay open for the whole run. */
plain_device *machine_plain(unsigned count);

/* A new cl_context with the first `count` devices, or NULL. */
cl_context machine_context(unsigned count);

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
