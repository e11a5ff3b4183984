/* Where threads and staging memory would go, on a made-up machine with two sockets and a card on the second.
 */
#include "platform/locality.h"

#include <criterion/criterion.h>
#include <hwloc.h>

#define SETS(cpus, nodes) \
    " cpuset=\"" cpus "\" complete_cpuset=\"" cpus "\" nodeset=\"" nodes "\" complete_nodeset=\"" nodes "\""
#define SOCKET(index, cpus, nodes, devices)                                               \
    "<object type=\"Package\" os_index=\"" index                                          \
    "\"" SETS(cpus, nodes) ">"                                                            \
                           "<object type=\"NUMANode\" os_index=\"" index                  \
                           "\"" SETS(cpus, nodes) "/>"                                    \
                                                  "<object type=\"PU\" os_index=\"" index \
                                                  "\"" SETS(cpus, nodes) "/>" devices "</object>"
#define CARD(slot) \
    "<object type=\"PCIDev\" pci_busid=\"" slot "\" pci_type=\"0302 [10de:2335] [0000:0000] a1\"/>"

static const char machine[] =
    "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<topology version=\"2.0\">"
    "<object type=\"Machine\" os_index=\"0\" allowed_cpuset=\"0x3\" allowed_nodeset=\"0x3\"" SETS(
        "0x3", "0x3") ">" SOCKET("0", "0x1", "0x1", CARD("0000:17:00.0"))
        SOCKET("1", "0x2", "0x2", CARD("0000:b3:00.0")) "</object></topology>";

static hwloc_topology_t topology;

static void load(void) {
    cr_assert_eq(hwloc_topology_init(&topology), 0);
    cr_assert_eq(hwloc_topology_set_xmlbuffer(topology, machine, sizeof machine), 0);
    cr_assert_eq(hwloc_topology_set_io_types_filter(topology, HWLOC_TYPE_FILTER_KEEP_ALL), 0);
    cr_assert_eq(hwloc_topology_load(topology), 0);
}

static void unload(void) {
    hwloc_topology_destroy(topology);
}

TestSuite(locality, .init = load, .fini = unload);

Test(locality, a_card_belongs_to_its_socket) {
    const unsigned buses[] = {0x17, 0xb3};
    const char *const cpus[] = {"0", "1"};
    for (int socket = 0; socket < 2; socket++) {
        svmx__locality locality = svmx__locality_of_slot(topology, 0, buses[socket], 0, 0);
        cr_assert_eq(locality.node, socket);
        cr_assert_str_eq(locality.cpu_list, cpus[socket]);
        svmx__locality_release(&locality);
    }
}

Test(locality, a_card_that_cannot_be_placed_is_not_put_everywhere) {
    const svmx__locality locality = svmx__locality_of_slot(topology, 0, 0x42, 0, 0);
    cr_assert_null(locality.cpus);
    cr_assert_eq(locality.node, -1);
}

Test(locality, a_cpu_device_spans_every_node) {
    const svmx__hardware cpu = {.type = CL_DEVICE_TYPE_CPU, .host_memory = true};
    svmx__locality locality = svmx__locality_of_device(topology, &cpu);
    cr_assert_str_eq(locality.cpu_list, "0-1");
    cr_assert_eq(locality.node, -1);
    svmx__locality_release(&locality);
}
