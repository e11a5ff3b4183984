"""Compares one part of PyOpenCL, with the kernels that it generates, against NumPy.

Usage: arrays.py NAME
"""
# mypy: disable-error-code="import"

import sys

import numpy as np
import pyopencl as cl
from pyopencl import algorithm, array, clmath, clrandom

(platform,) = cl.get_platforms()
assert platform.name == "svmx"
context = cl.Context(platform.get_devices())
# With one device, both queues are on it.
first, last = (cl.CommandQueue(context, context.devices[index]) for index in (0, -1))
numbers = np.random.default_rng(1).integers(0, 1000, 100_003, dtype=np.int32)
same = np.testing.assert_array_equal


def elementwise() -> None:
    on_device = array.to_device(first, numbers)
    same((3 * on_device + on_device).get(), 4 * numbers)
    same((on_device[7:] - on_device[:-7]).get(), numbers[7:] - numbers[:-7])
    same(array.take(on_device, on_device).get(), numbers[numbers])
    np.testing.assert_allclose(clmath.sqrt(on_device.astype(np.float32)).get(), np.sqrt(numbers), rtol=1e-6)


def reduction() -> None:
    on_device = array.to_device(first, numbers)
    same(array.sum(on_device).get(), numbers.sum())
    same(array.max(on_device).get(), numbers.max())


def scan() -> None:
    same(array.cumsum(array.to_device(first, numbers)).get(), numbers.cumsum())


def sort() -> None:
    radix_sort = algorithm.RadixSort(context, "int *keys", key_expr="keys[i]", sort_arg_names=["keys"])
    (result,), _ = radix_sort(array.to_device(first, numbers), key_bits=10)
    same(result.get(), np.sort(numbers))


def random() -> None:
    # The generator counts by work-item, so a part of the grid that took itself for the whole would repeat another.
    drawn = clrandom.PhiloxGenerator(context, seed=1).uniform(first, 100_000, np.float64).get()
    assert abs(drawn.mean() - 0.5) < 0.01
    assert len(np.unique(drawn)) > 99_990


def svm() -> None:
    shared = cl.SVM(cl.csvm_empty_like(context, numbers))
    with shared.map_rw(first) as view:
        view[:] = numbers
    twice = cl.Program(context, "kernel void twice(global int *a) { a[get_global_id(0)] *= 2; }").build().twice
    for queue in first, last:
        queue.finish()
        twice(queue, numbers.shape, None, shared).wait()
    with shared.map_ro(first) as view:
        same(view, 4 * numbers)


def image() -> None:
    pixels = numbers[: 64 * 32].astype(np.float32).reshape(32, 64)
    source = """kernel void transpose(read_only image2d_t in, sampler_t sampler, global float *out) {
        int x = get_global_id(0), y = get_global_id(1);
        out[x * 32 + y] = read_imagef(in, sampler, (int2)(x, y)).x;
    }"""
    sampler = cl.Sampler(context, False, cl.addressing_mode.CLAMP, cl.filter_mode.NEAREST)
    result = array.empty(last, (64, 32), np.float32)
    transpose = cl.Program(context, source).build().transpose
    on_device = cl.image_from_array(context, pixels)
    transpose(last, (64, 32), None, on_device, sampler, result.data)
    same(result.get(), pixels.T)


def queues() -> None:
    # Only the events that the array carries order its kernels.
    on_device = array.to_device(first, numbers)
    for queue in (first, last) * 3:
        on_device = on_device.with_queue(queue)
        on_device += 1
    same(on_device.get(), numbers + 6)


{part.__name__: part for part in (elementwise, reduction, scan, sort, random, svm, image, queues)}[sys.argv[1]]()
