/* The host builds a list of ordinary pointers, and every device walks it. This needs shared virtual memory,
 * and all devices in one cl_context. */
#include "example.h"

static const char help[] = "linked_list [NODES]\nBy default, 100000 nodes.";

static const char source[] = "typedef struct node { global const struct node *next; ulong value; } node;\n"
                             "kernel void walk(global const node *head, global ulong *digest) {\n"
                             "    ulong h = 0;\n"
                             "    for (global const node *n = head; n; n = n->next)\n"
                             "        h = h * 31 + n->value;\n"
                             "    *digest = h;\n"
                             "}\n";

typedef struct node {
    struct node *next;
    uint64_t value;
} node;

int main(int argc, char **argv) {
    if (argc > 2)
        usage(help);
    const size_t count = argc > 1 ? number(argv[1], 1, UINT32_MAX, help) : 100000;
    svmx_context *ctx = open_devices();
    const unsigned devices = svmx_device_count(ctx);

    svmx_status status;
    node *nodes = svmx_alloc(ctx, count * sizeof *nodes, SVMX_ALLOC_POINTERS, &status);
    require(status);
    uint64_t *digests = buffer(ctx, devices * sizeof *digests, "digests");
    svmx_kernel *walk = build(ctx, source, "walk");

    /* Each node goes in after a random earlier one, so the list's order is not that of memory. */
    check(svmx_map(ctx, nodes, count * sizeof *nodes, SVMX_OVERWRITE));
    nodes[0] = (node){NULL, 1};
    for (size_t i = 1; i < count; i++) {
        node *before = &nodes[noise(i) % i];
        nodes[i] = (node){before->next, i + 1};
        before->next = &nodes[i];
    }
    uint64_t expected = 0;
    for (const node *n = nodes; n; n = n->next)
        expected = expected * 31 + n->value;
    check(svmx_unmap(ctx, nodes));

    /* Naming the head is enough: a launch reaches all that such buffers hold. */
    const double start = now();
    for (unsigned d = 0; d < devices; d++) {
        const svmx_arg args[] = {svmx_read(nodes, sizeof *nodes),
                                 svmx_overwrite(&digests[d], sizeof *digests)};
        check(svmx_launch(walk, d, &(svmx_grid){.dims = 1, .global = {1}}, args, COUNT(args), NULL));
    }
    check(svmx_map(ctx, digests, devices * sizeof *digests, SVMX_READ));
    const double seconds = now() - start;

    size_t wrong = 0;
    for (unsigned d = 0; d < devices; d++) {
        printf("device %u: digest %016" PRIx64 "\n", d, digests[d]);
        wrong += digests[d] != expected;
    }
    check(svmx_unmap(ctx, digests));
    svmx_kernel_release(walk);
    return finish(ctx, seconds, wrong);
}
