#include "directory/validate.h"

static svmx_status validate_node(const svmx__node *node) {
    static const svmx__node none;
    const svmx__node *left = node->children[0] ? node->children[0] : &none;
    const svmx__node *right = node->children[1] ? node->children[1] : &none;
    SVMX__REQUIRE((left == &none || left->parent == node) && (right == &none || right->parent == node));
    SVMX__REQUIRE(node->height == 1 + svmx__max(left->height, right->height));
    SVMX__REQUIRE(left->height <= right->height + 1 && right->height <= left->height + 1);
    SVMX__REQUIRE(node->last_end == svmx__max(node->range.end, svmx__max(left->last_end, right->last_end)));
    SVMX__REQUIRE(node->has_marks == (node->marked || left->has_marks || right->has_marks));
    return SVMX_OK;
}

svmx_status svmx__tree_validate(const svmx__tree *tree) {
    size_t count = 0;
    size_t begin = 0;
    SVMX__REQUIRE(!tree->root || !tree->root->parent);
    SVMX__EACH_NODE(node, tree) {
        SVMX__REQUIRE(begin <= node->range.begin && node->range.begin <= node->range.end);
        SVMX__TRY(validate_node(node));
        begin = node->range.begin;
        count++;
    }
    SVMX__REQUIRE(count == tree->count);
    return SVMX_OK;
}

static svmx_status validate_holders(const svmx__segments *map, const svmx__segment *segment) {
    const bool on_host = segment->holders & SVMX__AT(SVMX__HOST);
    SVMX__REQUIRE((segment->holders | segment->epoch.members | segment->epoch.results) >> map->places == 0);
    SVMX__REQUIRE(segment->holders || segment->uniform);
    SVMX__REQUIRE(!segment->unused || (segment->uniform && segment->pattern == 0 && on_host));
    SVMX__REQUIRE(!segment->host_may_hold || segment->host.writer);
    SVMX__REQUIRE(segment->host.count <= segment->host.capacity);
    for (unsigned place = 0; place < map->places; place++) {
        const struct svmx__copy *copy = &segment->copies[place];
        const bool on_device = place != SVMX__HOST && svmx__segment_has(segment, place);
        SVMX__REQUIRE(on_device == (copy->store != NULL));
        SVMX__REQUIRE(!copy->writer || (on_device && copy->writer->references > 0));
    }
    return SVMX_OK;
}

static svmx_status validate_epoch(const svmx__segment *segment) {
    const svmx__epoch *epoch = &segment->epoch;
    if (!epoch->members) {
        SVMX__REQUIRE(svmx__epoch_equal(epoch, &(svmx__epoch){0}) && !epoch->devices);
        return SVMX_OK;
    }
    SVMX__REQUIRE(epoch->rule.element > 0 && epoch->devices);
    SVMX__REQUIRE((epoch->untracked & ~epoch->members) == 0);
    SVMX__REQUIRE(epoch->closed ? epoch->leases == 0 : epoch->leases >= 0 && !epoch->results);
    SVMX__REQUIRE(epoch->closed || segment->node.marked);
    if (epoch->members == SVMX__AT(SVMX__HOST)) {
        SVMX__REQUIRE(segment->holders & epoch->members);
        return SVMX_OK;
    }
    const svmx__places twins = epoch->members << 1;
    SVMX__REQUIRE((epoch->members & ~SVMX__ALL_DATA) == 0);
    SVMX__REQUIRE(((epoch->members | epoch->results) & segment->holders) == 0);
    SVMX__REQUIRE(!svmx__several(epoch->members) || (epoch->members & epoch->results) == 0);
    SVMX__REQUIRE(segment->uniform || (segment->holders & twins) == twins || epoch->small == SIZE_MAX);
    SVMX__REQUIRE(svmx__box_is_aligned(segment->box, segment->box.offset, epoch->rule.element));
    return SVMX_OK;
}

static svmx_status validate_round(const svmx__segment *segment) {
    const svmx__round *round = &segment->round;
    SVMX__REQUIRE(round->rule.element ? segment->node.marked : round->sharers == SVMX__ONE_EACH);
    SVMX__REQUIRE((round->devices != 0) == (round->rule.element && round->sharers == SVMX__ONE_EACH));
    return SVMX_OK;
}

static svmx_status validate_segment(const svmx__segments *map, const svmx__segment *segment, size_t size) {
    const svmx__range span = svmx__box_span(segment->box);
    SVMX__REQUIRE(segment->range.begin == span.begin && segment->range.end == span.end);
    SVMX__REQUIRE(span.begin < span.end && span.end <= size);
    SVMX__REQUIRE(svmx__segments_next(map, segment, segment->box) == NULL);
    SVMX__TRY(validate_holders(map, segment));
    SVMX__TRY(validate_epoch(segment));
    return validate_round(segment);
}

svmx_status svmx__directory_validate(const svmx__directory *directory, size_t size) {
    size_t bytes = 0;
    svmx__assert_locked(directory->scheduler);
    SVMX__TRY(svmx__tree_validate(&directory->map.tree));
    SVMX__EACH_NODE(node, &directory->map.tree) {
        if (validate_segment(&directory->map, (svmx__segment *)node, size) != SVMX_OK) {
            svmx__say_first("bytes %zu to %zu: ", node->range.begin, node->range.end);
            return SVMX_ERROR_CHECK;
        }
        bytes += svmx__box_bytes(((svmx__segment *)node)->box);
    }
    SVMX__REQUIRE(bytes == size);
    return SVMX_OK;
}
