/* One kernel writes a buffer that exceeds the allocation limit, and another checks every word. */
#include "host.h"
#include "machine.h"
#include "outcome.h"
#include "report.h"
#include "suites.h"
#include "util.h"

#include <inttypes.h>
#include <math.h>

static void check_on_host(session *svmx, const uint64_t *data, size_t first, size_t words, uint64_t seed) {
    if (SVMX(svmx_map(svmx->context, data + first, words * 8, SVMX_READ))) {
        host_compare(data + first, first, words, seed);
        check_svmx(svmx_unmap(svmx->context, data + first));
    }
}

double large_point(setup asked) {
    row_open("large");
    session *svmx = session_for_row(asked);
    svmx_device_info info = {0};
    (void)SVMX(svmx_device_get_info(svmx->context, 0, &info, sizeof info));
    const size_t limit = info.largest_allocation / 8;
    const uint64_t words = limit + limit / 16;
    const uint64_t seed = 3;
    row_count("size", words * 8);
    row_count("limit_bytes", info.largest_allocation);
    machine_fits((footprint){1, words * 8, 0, 0});
    uint64_t *data = session_alloc(svmx, words * 8);
    if (data) {
        session_launch(svmx, K_STAMP_LARGE, 0, walkers(words),
                       SVMX_ARGS(svmx_large(svmx_overwrite(data, words * 8)), VALUE(words), VALUE(seed)));
        session_launch(svmx, K_COMPARE_LARGE, 0, walkers(words),
                       SVMX_ARGS(session_tally_arg(svmx), svmx_large(svmx_read(data, words * 8)),
                                 VALUE(words), VALUE(seed)));
        uint32_t wrong = session_take_tally(svmx).sum;
        if (wrong)
            fail("wrong result: %" PRIu32 " words on the device", wrong);
        /* Both kernels could agree on a wrong address, so the host looks too: at each end, and at the limit.
         */
        const size_t sample = smaller(limit / 16, MIB);
        check_on_host(svmx, data, 0, sample, seed);
        check_on_host(svmx, data, limit - sample / 2, sample, seed);
        check_on_host(svmx, data, words - sample, sample, seed);
    }
    session_free(svmx, data);
    return row_close() ? (double)words / (double)limit : NAN;
}
