/* Where a device sits in the machine, by hwloc. All of it is advice: a failure costs speed alone. */
#ifndef SVMX_PLATFORM_LOCALITY_H
#define SVMX_PLATFORM_LOCALITY_H

#include "os/thread.h"
#include "platform/hardware.h"

typedef struct svmx__locality {
    struct hwloc_topology *topology; /* borrowed */
    struct hwloc_bitmap_s *cpus;     /* NULL if the device cannot be placed */
    char *cpu_list;
    int node; /* -1 unless the CPUs have just one */
} svmx__locality;

/* The machine with its PCI devices, or NULL. */
struct hwloc_topology *svmx__topology_load(void);
void svmx__topology_release(struct hwloc_topology *topology);

/* `topology` may be NULL. */
svmx__locality svmx__locality_of_device(struct hwloc_topology *topology, const svmx__hardware *hardware);
svmx__locality svmx__locality_of_slot(struct hwloc_topology *topology, unsigned domain, unsigned bus,
                                      unsigned device, unsigned function);
void svmx__locality_release(svmx__locality *locality);

void svmx__locality_bind_thread(const svmx__locality *locality, svmx__thread thread);

/* For memory that has not been touched yet. */
void svmx__locality_bind_memory(const svmx__locality *locality, void *memory, size_t size);

#endif
