#include "memory/validate.h"

#include "memory/replica.h"

/* What a walk has found of one device. */
typedef struct census {
    size_t bytes, replicas, updated;
} census;

static size_t size_of(const svmx__block *block) {
    return block ? block->size : 0;
}

/* The store is only compared, since it may be one that was freed. */
static bool is_stored(const svmx__buffer *buffer, const svmx__segment *segment, unsigned place) {
    SVMX__EACH_OVERLAP(node, &buffer->replicas, segment->range) {
        if (node == segment->copies[place].store)
            return svmx__replica_of(node)->place == place && svmx__covers(node->range, segment->range);
    }
    return false;
}

static svmx_status validate_replica(const svmx__buffer *buffer, const svmx__replica *replica, census *found) {
    const svmx__block *block = replica->block;
    SVMX__REQUIRE(replica->buffer == buffer && replica->range.end <= buffer->host.size);
    SVMX__REQUIRE(replica->place == SVMX__IMAGE || SVMX__DEVICE_OF(replica->place) == replica->device->index);
    SVMX__REQUIRE(block->device == replica->device && replica->range.end - replica->origin <= block->size);
    SVMX__REQUIRE(replica->place == SVMX__IMAGE || svmx__link_alone(&block->link));
    found += replica->device->index;
    found->bytes += block->size + size_of(replica->cards);
    found->replicas++;
    found->updated += replica->updated;
    return SVMX_OK;
}

static void count_host(const svmx__buffer *buffer, census *found) {
    for (unsigned d = 0; d < buffer->context->count; d++)
        found[d].bytes += buffer->host.charge;
}

static svmx_status validate_buffer(const svmx__buffer *buffer, census *found) {
    const svmx__segments *map = &buffer->directory.map;
    SVMX__TRY(svmx__directory_validate(&buffer->directory, buffer->host.size));
    SVMX__TRY(svmx__tree_validate(&buffer->replicas));
    SVMX__EACH_SEGMENT(segment, map, ((svmx__range){0, SIZE_MAX})) {
        const bool open = segment->round.rule.element || (segment->epoch.members && !segment->epoch.closed);
        SVMX__REQUIRE(!open || !svmx__link_alone(&buffer->active));
        for (unsigned place = 1; place < map->places; place++) {
            SVMX__REQUIRE(!segment->copies[place].store || is_stored(buffer, segment, place));
            if (segment->epoch.members & SVMX__AT(place))
                SVMX__REQUIRE(svmx__replica_at(segment->copies[place].store, segment->box.offset).offset %
                                  svmx__rule_alignment(&segment->epoch.rule) ==
                              0);
        }
    }
    SVMX__EACH_NODE(node, &buffer->replicas) {
        SVMX__TRY(validate_replica(buffer, svmx__replica_of(node), found));
    }
    count_host(buffer, found);
    return SVMX_OK;
}

static svmx__amount sum_blocks(const svmx__link *list, bool only_superseded) {
    svmx__amount sum = {0};
    SVMX__EACH(link, list) {
        const svmx__block *block = SVMX__OWNER(link, svmx__block, link);
        if (block->superseded || !only_superseded)
            sum = (svmx__amount){sum.count + 1, sum.bytes + block->size};
    }
    return sum;
}

static bool same(svmx__amount a, svmx__amount b) {
    return a.count == b.count && a.bytes == b.bytes;
}

static size_t scratch_size(const svmx__scratch *scratch) {
    size_t bytes = size_of(scratch->bitmap) + size_of(scratch->counts) + size_of(scratch->conflict);
    for (size_t i = 0; i < SVMX__STAGES; i++)
        bytes += size_of(scratch->stages[i]);
    return bytes;
}

static svmx_status validate_device(const svmx__device *device, census found) {
    size_t listed = 0;
    uint64_t stamp = 0;
    SVMX__EACH(link, &device->replicas) {
        const svmx__replica *replica = SVMX__OWNER(link, svmx__replica, in_device);
        SVMX__REQUIRE(stamp <= replica->stamp && replica->stamp <= device->context->clock);
        stamp = replica->stamp;
        listed++;
    }
    SVMX__REQUIRE(listed == found.replicas && device->updated == found.updated);
    const svmx__amount spare = sum_blocks(&device->spare, false);
    const svmx__amount dying = sum_blocks(&device->dying, false);
    SVMX__REQUIRE(device->spare_count == spare.count);
    SVMX__REQUIRE(same(device->dying_blocks, dying));
    SVMX__REQUIRE(same(device->superseded, sum_blocks(&device->dying, true)));
    for (size_t i = 0; i < 4; i++)
        found.bytes += size_of(device->sides[i / 2].blocks[i % 2]);
    found.bytes += size_of(device->inbox);
    SVMX__REQUIRE(device->held == found.bytes + spare.bytes + dying.bytes + scratch_size(&device->scratch));
    SVMX__REQUIRE(device->held <= device->peak);
    SVMX__REQUIRE(svmx__link_alone(&device->garbage) ? device->releasing.count == 0
                                                     : device->collector != NULL);
    return SVMX_OK;
}

svmx_status svmx__memory_validate(const svmx_context *context) {
    census found[SVMX_MAX_DEVICES] = {0};
    SVMX__TRY(svmx__tree_validate(&context->buffers));
    SVMX__EACH_NODE(node, &context->buffers) {
        const svmx__buffer *buffer = SVMX__OWNER(node, svmx__buffer, node);
        if (validate_buffer(buffer, found) != SVMX_OK) {
            svmx__say_first("%s: ", svmx__buffer_name(buffer));
            return SVMX_ERROR_CHECK;
        }
    }
    svmx__amount freed = {0};
    SVMX__EACH(link, &context->freed) {
        const svmx__buffer *buffer = SVMX__OWNER(link, svmx__buffer, freed);
        SVMX__REQUIRE(buffer->replicas.count == 0);
        freed = (svmx__amount){freed.count + 1, freed.bytes + buffer->host.size};
        count_host(buffer, found);
    }
    SVMX__REQUIRE(same(context->freed_buffers, freed));
    for (unsigned d = 0; d < context->count; d++)
        SVMX__TRY(validate_device(&context->devices[d], found[d]));
    return SVMX_OK;
}
