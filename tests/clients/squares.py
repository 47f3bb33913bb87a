"""Prints every platform's name, and some squares from a kernel on Davit: here, and in forked workers."""

import multiprocessing

import numpy as np
import pyopencl as cl
import pyopencl.array


def squares(count):
    (davit,) = (platform for platform in cl.get_platforms() if platform.name == "Davit")
    queue = cl.CommandQueue(cl.Context(davit.get_devices()))
    numbers = cl.array.arange(queue, count, dtype=np.int32)
    return (numbers * numbers).get().tolist()


if __name__ == "__main__":
    print(*sorted(platform.name for platform in cl.get_platforms()), squares(4))
    with multiprocessing.get_context("fork").Pool(2) as pool:
        assert pool.map(squares, [2, 3]) == [[0, 1], [0, 1, 4]]
