/* Finds how much of a share a device can take at a time. */
#include "launch/partition.h"

static svmx_status all_fit(svmx__partition *partition, unsigned device, svmx__range share, size_t length) {
    for (size_t begin = share.begin; begin < share.end; begin += svmx__min(length, share.end - begin)) {
        const svmx__range turn = {begin, begin + svmx__min(length, share.end - begin)};
        SVMX__TRY(svmx__part_try(partition, device, turn, SVMX__TO_FIT));
    }
    return SVMX_OK;
}

/* Turns are equal, so that each can have the blocks of the last. */
svmx_status svmx__turn_length(svmx__partition *partition, unsigned device, svmx__range share,
                              size_t *length) {
    const size_t unit = partition->units[partition->dim];
    for (*length = svmx__length(share);; *length = svmx__round_up(svmx__divide_up(*length, 2), unit)) {
        const svmx_status status = all_fit(partition, device, share, *length);
        if (status != SVMX_ERROR_DEVICE_MEMORY || *length <= unit)
            return status;
    }
}
