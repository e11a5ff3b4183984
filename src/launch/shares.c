/* Divides the indices of a split launch among its devices. */
#include "launch/split.h"

static bool has_share(const svmx__partition *partition, unsigned device) {
    return svmx__takes_part(partition, device) &&
           (partition->schedule.weights || partition->fractions[device] > 0);
}

/* Whole units go to those who are owed most, so chunks too small for all devices visit them in turn. */
static void deal(svmx__dealer *dealer, const svmx__partition *partition, size_t units, size_t *counts) {
    const unsigned devices = partition->context->count;
    /* A device with no work could never show that it has become faster. */
    const bool all = !partition->schedule.weights && !partition->idle && units >= devices;
    size_t left = units;
    for (unsigned d = 0; d < devices; d++)
        left -= all && has_share(partition, d);
    for (unsigned d = 0; d < devices; d++) {
        const size_t least = all && has_share(partition, d);
        const double due = dealer->owed[d] + partition->fractions[d] * (double)units - (double)least;
        const size_t more = due < 1 ? 0 : due >= (double)left ? left : (size_t)due;
        counts[d] = least + more;
        dealer->owed[d] = due - (double)more;
        left -= more;
    }
    for (; left > 0; left--) {
        unsigned best = 0;
        for (unsigned d = 1; d < devices; d++)
            if (!has_share(partition, best) ||
                (has_share(partition, d) && dealer->owed[d] > dealer->owed[best]))
                best = d;
        counts[best]++;
        dealer->owed[best]--;
    }
    for (unsigned d = 0; d < devices && all; d++)
        dealer->owed[d] = dealer->owed[d] < -1 ? -1 : dealer->owed[d] > 1 ? 1 : dealer->owed[d];
}

static size_t border(const svmx__partition *partition, unsigned device) {
    const size_t unit = partition->units[partition->dim];
    const size_t given = partition->schedule.borders[device];
    return given - given % unit + (given % unit > unit / 2 ? unit : 0);
}

void svmx__shares_deal(svmx__dealer *dealer, const svmx__partition *partition, svmx__range chunk,
                       svmx__range *shares) {
    const size_t unit = partition->units[partition->dim];
    size_t counts[SVMX_MAX_DEVICES] = {0};
    if (!partition->schedule.borders)
        deal(dealer, partition, svmx__divide_up(svmx__length(chunk), unit), counts);
    for (unsigned d = 0; d < partition->context->count; d++) {
        size_t length = counts[d] > svmx__length(chunk) / unit ? svmx__length(chunk) : counts[d] * unit;
        if (partition->schedule.borders)
            length = svmx__length(svmx__intersection(chunk, (svmx__range){0, border(partition, d + 1)}));
        shares[d] = (svmx__range){chunk.begin, chunk.begin + length};
        chunk.begin += length;
    }
}

/*
 * A share that moves is on its device twice for a moment, so it may take just under half of the budget. A
 * problem too large for that is divided as the budgets are.
 */
void svmx__shares_limit(svmx__partition *partition) {
    const svmx_context *context = partition->context;
    double *fractions = partition->fractions;
    double room[SVMX_MAX_DEVICES];
    double budgets = 0;
    double excess = 0;
    double all_room = 0;
    if (context->storage->in_place)
        return;
    for (unsigned d = 0; d < context->count; d++)
        budgets += (double)context->devices[d].budget;
    const double whole =
        (double)partition->bytes / 0.45 < budgets ? (double)partition->bytes / 0.45 : budgets;
    for (unsigned d = 0; d < context->count; d++) {
        const double budget = (double)context->devices[d].budget;
        const double most = budget < whole ? budget / whole : 1;
        excess += fractions[d] > most ? fractions[d] - most : 0;
        fractions[d] = fractions[d] > most ? most : fractions[d];
        all_room += room[d] = most - fractions[d];
    }
    for (unsigned d = 0; d < context->count && excess > 0 && all_room > 0; d++)
        fractions[d] += excess * room[d] / all_room;
}
