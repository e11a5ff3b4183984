#include "launch/policy.h"

/* A shorter piece would be mostly its launch. */
static const double least_piece_ns = 2e6;
/* A share that ends within this time is left where its data is. */
static const double worth_taking_ns = 10e6;
/* A first piece that takes longer is held up by more than a small upload. */
static const double late_ns = 20e6;

/* A piece takes this part of the time that is left, and is at most so many times what has been timed. */
enum { PIECES = 4, GROWTH = 4 };

/*
 * A lane's cost, or the least that it can be by now; or 0 if it is too early to say. The first small pieces
 * show mostly the cost of a launch.
 */
static double known_cost(const svmx__lane *lane) {
    const bool late = lane->waited > late_ns;
    if (lane->cost > 0)
        return late || lane->cost * (double)lane->done >= least_piece_ns / 2 ? lane->cost : 0;
    return late && lane->queued > 0 ? lane->waited / (double)lane->queued : 0;
}

static double load_of(const svmx__lane *lane) {
    return (double)(lane->left + lane->queued) * known_cost(lane);
}

static size_t whole(double cells, size_t most) {
    return cells >= (double)most ? most : cells > 0 ? (size_t)cells : 0;
}

svmx__piece svmx__piece_last(const svmx__lane *lanes, unsigned count, unsigned device, double move) {
    const svmx__lane *own = &lanes[device];
    const svmx__lane *latest = NULL;
    for (const svmx__lane *other = lanes; other < lanes + count; other++)
        if (other != own && other->left > 0 && (!latest || load_of(other) > load_of(latest)))
            latest = other;
    const double load = (double)(own->left + own->queued) * own->cost;
    if (!latest || own->cost == 0 || own->own_only || load_of(latest) < load + worth_taking_ns)
        return (svmx__piece){device};
    /* As many as end sooner here than the first of them would there. */
    const double theirs = known_cost(latest);
    const double cells = (load_of(latest) - load + theirs) / (theirs + own->cost + move);
    return (svmx__piece){(unsigned)(latest - lanes), whole(cells - 1e-9, latest->left)};
}

svmx__piece svmx__piece_next(const svmx__lane *lanes, unsigned count, unsigned device, double move) {
    const svmx__lane *own = &lanes[device];
    if (own->cost == 0)
        return (svmx__piece){device, own->queued ? 0 : svmx__min(own->least, own->left)};

    double cells = 0;
    double others = 0; /* cells a nanosecond that they could take on */
    for (const svmx__lane *lane = lanes; lane < lanes + count; lane++) {
        cells += (double)(lane->left + lane->queued);
        others += lane != own && lane->cost > 0 && !lane->own_only ? 1 / (lane->cost + move) : 0;
    }
    const size_t part = whole(cells / (others * own->cost + 1) / PIECES, GROWTH * own->done);
    const size_t size =
        svmx__max(svmx__max(own->least, part), whole(least_piece_ns / own->cost, SIZE_MAX / 2));
    svmx__piece piece = {device, own->left};
    if (own->left == 0)
        piece = svmx__piece_last(lanes, count, device, move);
    piece.cells = svmx__min(piece.cells, size);

    /* A slow device starts nothing that would end after the others could have done all. */
    const double ends = (double)(own->queued + piece.cells) * own->cost;
    if (ends > worth_taking_ns && ends * others > cells - (double)own->queued)
        piece.cells = 0;
    return piece;
}

/* What the host takes for a device's part of a launch and for a transfer, and the bus for a byte. */
static const double part_ns = 10e3;
static const double command_ns = 12e3;
static const double byte_ns = 1 / 20.0;

/* The model is rough, so a change must promise much, and pay for moving the data within so many tallies. */
static const double least_gain = 0.25;
enum { PAYBACK = 16 };

/* The host queues one device after another, while the devices work and exchange side by side. */
static double time_on(const svmx__tally *tally, unsigned count, uint32_t idle) {
    double devices = 0;
    double speed = 0;
    for (unsigned d = 0; d < count; d++) {
        devices += !(idle >> d & 1);
        speed += idle >> d & 1 ? 0 : 1 / tally->alone[d];
    }
    const double host = tally->launches * devices * part_ns + tally->commands * (devices - 1) * command_ns;
    const double exchange = tally->commands * command_ns + tally->bytes * byte_ns;
    const double work = 1 / speed + exchange * 2 * (devices - 1) / devices;
    return (host > work ? host : work) + (devices == 1 ? tally->foreign * byte_ns : 0);
}

static bool has_room(const svmx__tally *tally, unsigned count, uint32_t idle) {
    double room = 0;
    for (unsigned d = 0; d < count; d++)
        room += idle >> d & 1 ? 0 : tally->room[d];
    return idle == 0 || tally->held <= room;
}

uint32_t svmx__devices_choose(const svmx__tally *tally, unsigned count, uint32_t idle) {
    uint32_t best = 0;
    uint32_t without = 0;
    for (unsigned left = count; left > 1; left--) {
        unsigned slowest = count;
        for (unsigned d = 0; d < count; d++)
            if (!(without >> d & 1) && (slowest == count || tally->alone[d] >= tally->alone[slowest]))
                slowest = d;
        without |= (uint32_t)1 << slowest % 32;
        if (has_room(tally, count, without) && time_on(tally, count, without) < time_on(tally, count, best))
            best = without;
    }
    const double now = time_on(tally, count, idle);
    const double gain = now - time_on(tally, count, best);
    const bool pays = gain > least_gain * now && gain * PAYBACK > tally->held * byte_ns;
    return pays || !has_room(tally, count, idle) ? best : idle;
}
