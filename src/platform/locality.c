#include "platform/locality.h"

#include <hwloc.h>

struct hwloc_topology *svmx__topology_load(void) {
    hwloc_topology_t topology;
    if (hwloc_topology_init(&topology) != 0)
        return NULL;
    (void)hwloc_topology_set_type_filter(topology, HWLOC_OBJ_PCI_DEVICE, HWLOC_TYPE_FILTER_KEEP_IMPORTANT);
    if (hwloc_topology_load(topology) == 0)
        return topology;
    hwloc_topology_destroy(topology);
    return NULL;
}

void svmx__topology_release(struct hwloc_topology *topology) {
    if (topology)
        hwloc_topology_destroy(topology);
}

static svmx__locality near(hwloc_topology_t topology, const struct hwloc_obj *object) {
    svmx__locality locality = {.topology = topology, .node = -1};
    if (!object)
        return locality;
    locality.cpus = hwloc_bitmap_dup(object->cpuset);
    if (hwloc_bitmap_list_asprintf(&locality.cpu_list, object->cpuset) < 0)
        locality.cpu_list = NULL;
    if (hwloc_bitmap_weight(object->nodeset) == 1)
        locality.node = hwloc_bitmap_first(object->nodeset);
    return locality;
}

svmx__locality svmx__locality_of_slot(struct hwloc_topology *topology, unsigned domain, unsigned bus,
                                      unsigned device, unsigned function) {
    hwloc_obj_t card = hwloc_get_pcidev_by_busid(topology, domain, bus, device, function);
    return near(topology, card ? hwloc_get_non_io_ancestor_obj(topology, card) : NULL);
}

/* hwloc_opencl_get_device_cpuset() answers "every CPU" for a device that it cannot place, so ask by slot. */
svmx__locality svmx__locality_of_device(struct hwloc_topology *topology, const svmx__hardware *hardware) {
    const unsigned *slot = hardware->slot;
    if (topology && svmx__is_cpu(hardware) && hardware->host_memory)
        return near(topology, hwloc_get_root_obj(topology));
    if (topology && hardware->has_slot)
        return svmx__locality_of_slot(topology, slot[0], slot[1], slot[2], slot[3]);
    return near(topology, NULL);
}

void svmx__locality_release(svmx__locality *locality) {
    hwloc_bitmap_free(locality->cpus);
    free(locality->cpu_list);
}

/* Narrows the thread's affinity, and never widens what the program chose. */
void svmx__locality_bind_thread(const svmx__locality *locality, svmx__thread thread) {
    hwloc_bitmap_t cpus = locality->cpus ? hwloc_bitmap_alloc() : NULL;
    if (cpus && hwloc_get_thread_cpubind(locality->topology, thread, cpus, 0) == 0 &&
        hwloc_bitmap_and(cpus, cpus, locality->cpus) == 0 && !hwloc_bitmap_iszero(cpus))
        (void)hwloc_set_thread_cpubind(locality->topology, thread, cpus, 0);
    hwloc_bitmap_free(cpus);
}

void svmx__locality_bind_memory(const svmx__locality *locality, void *memory, size_t size) {
    if (locality->cpus)
        (void)hwloc_set_area_membind(locality->topology, memory, size, locality->cpus, HWLOC_MEMBIND_BIND, 0);
}
