#!/usr/bin/python3
"""Smooths a signal with plain PyOpenCL. Under svmx-run, the arrays may be too large for any one device.

Usage: large_arrays.py [MIB]
Each of the two arrays has MIB mebibytes, by default 96. Two devices of 128 MiB hold half of each:

    svmx-run --device-memory 128M --strategy copy --report ./large_arrays.py
"""

import sys

import numpy as np
import pyopencl as cl  # type: ignore[import]
import pyopencl.array as cl_array  # type: ignore[import]

STEPS = 8
SOURCE = """
kernel void smooth(global const int *in, global int *out, long count) {
    const long i = get_global_id(0);
    out[i] = (in[max(i - 1, 0L)] + 2 * in[i] + in[min(i + 1, count - 1)]) / 4;
}
"""


def main(mebibytes: int) -> int:
    signal = np.random.default_rng(1).integers(1 << 20, size=mebibytes << 18, dtype=np.int32)
    context = cl.create_some_context(interactive=False)
    queue = cl.CommandQueue(context)
    smooth = cl.Program(context, SOURCE).build().smooth

    old = cl_array.to_device(queue, signal)
    new = cl_array.empty_like(old)
    for _ in range(STEPS):
        smooth(queue, old.shape, None, old.data, new.data, np.int64(old.size))
        old, new = new, old
    result = old.get()

    for _ in range(STEPS):
        padded = np.pad(signal, 1, mode="edge")
        signal = (padded[:-2] + 2 * signal + padded[2:]) // 4
    wrong = np.count_nonzero(result != signal)
    print(f"two arrays of {mebibytes} MiB on {queue.device.name}, {wrong} elements wrong")
    return 1 if wrong else 0


if __name__ == "__main__":
    sizes = sys.argv[1:] or ["96"]
    if len(sizes) > 1 or not sizes[0].isdecimal() or int(sizes[0]) == 0:
        print("Usage: large_arrays.py [MIB]", file=sys.stderr)
        sys.exit(2)
    sys.exit(main(int(sizes[0])))
