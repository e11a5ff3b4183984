#include "access/validate.h"

#include "access/open_range.h"
#include "memory/replica.h"
#include "memory/validate.h"

/* Counts the open leases that cover a range: those of updates, or else all of one device. */
static int leases_over(const svmx__buffer *buffer, svmx__range range, const svmx__device *device) {
    int count = 0;
    for (size_t i = 0; i < SVMX__COUNT(buffer->open_ranges); i++) {
        SVMX__EACH_OVERLAP(node, &buffer->open_ranges[i], range) {
            const svmx__open_range *open = svmx__open_range_of(node);
            count += open->kind == SVMX__BY_LEASE && svmx__covers(node->range, range) &&
                     (device ? open->device == device->index : open->request.mode == SVMX__UPDATE);
        }
    }
    return count;
}

static svmx_status validate_leases(const svmx__buffer *buffer) {
    for (size_t i = 0; i < SVMX__COUNT(buffer->open_ranges); i++)
        SVMX__TRY(svmx__tree_validate(&buffer->open_ranges[i]));
    SVMX__EACH_SEGMENT(segment, &buffer->directory.map, ((svmx__range){0, SIZE_MAX})) {
        SVMX__REQUIRE(segment->epoch.leases == leases_over(buffer, segment->range, NULL));
    }
    SVMX__EACH_NODE(node, &buffer->replicas) {
        const svmx__replica *replica = svmx__replica_of(node);
        SVMX__REQUIRE((int)replica->leases <= leases_over(buffer, replica->range, replica->device));
    }
    return SVMX_OK;
}

static svmx_status validate(const svmx_context *context) {
    SVMX__TRY(svmx__memory_validate(context));
    SVMX__EACH_NODE(node, &context->buffers) {
        SVMX__TRY(validate_leases(SVMX__OWNER(node, svmx__buffer, node)));
    }
    return SVMX_OK;
}

svmx_status svmx__validate(svmx_context *context) {
    SVMX__RETURN_LOCKED(context, validate(context));
}
