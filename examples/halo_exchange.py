"""Heat spreads over a plate whose rows are shared among MPI ranks, which swap their edge rows at every step.

mpirun -n 2 --bind-to core davit run -- python examples/halo_exchange.py [RESULT.npy]
"""

import sys

import numpy as np
import pyopencl as cl
from mpi4py import MPI

SIZE, STEPS = 256, 200

SOURCE = """
// Both plates have a row of halo above and below this rank's own rows.
kernel void diffuse(global const float *now, global float *next) {
    int x = get_global_id(0), width = get_global_size(0), at = (get_global_id(1) + 1) * width + x;
    float left = x > 0 ? now[at - 1] : 0, right = x < width - 1 ? now[at + 1] : 0;
    next[at] = 0.2f * (now[at] + left + right + now[at - width] + now[at + width]);
}
"""


def first_plate() -> np.ndarray:
    """A hot disc across the middle, inside a border of cold halo rows."""
    y, x = np.mgrid[-1 : SIZE + 1, :SIZE]
    return (np.hypot(x - SIZE / 3, y - SIZE / 2) < SIZE / 8).astype(np.float32)


def swap_halos(world: MPI.Comm, queue: cl.CommandQueue, plate: cl.Buffer, rows: int) -> None:
    above = world.rank - 1 if world.rank > 0 else MPI.PROC_NULL
    below = world.rank + 1 if world.rank < world.size - 1 else MPI.PROC_NULL
    # A map is the buffer's own memory, so MPI sends and receives in place.
    flags = cl.map_flags.READ | cl.map_flags.WRITE
    mapped, _ = cl.enqueue_map_buffer(queue, plate, flags, 0, (rows + 2, SIZE), np.float32)
    with mapped.base:
        world.Sendrecv(mapped[1], above, recvbuf=mapped[-1], source=below)
        world.Sendrecv(mapped[-2], below, recvbuf=mapped[0], source=above)


def main() -> None:
    world = MPI.COMM_WORLD
    top, bottom = (SIZE * rank // world.size for rank in (world.rank, world.rank + 1))
    own = first_plate()[top : bottom + 2]

    context = cl.create_some_context(interactive=False)
    queue = cl.CommandQueue(context)
    diffuse = cl.Kernel(cl.Program(context, SOURCE).build(), "diffuse")
    now, later = (cl.Buffer(context, cl.mem_flags.COPY_HOST_PTR, hostbuf=own) for _ in range(2))
    for _ in range(STEPS):
        diffuse(queue, (SIZE, bottom - top), None, now, later)
        now, later = later, now
        swap_halos(world, queue, now, bottom - top)
    cl.enqueue_copy(queue, own, now)

    device = context.devices[0]
    reports = world.gather((device.name, device.max_compute_units, own[1:-1]))
    if reports:
        for rank, (name, units, rows) in enumerate(reports):
            print(f"rank {rank}: {len(rows)} rows on {name}, with {units} compute units")
        plate = np.concatenate([rows for _, _, rows in reports])
        print(f"after {STEPS} steps: heat {plate.sum():.2f}, hottest {plate.max():.4f}")
        if len(sys.argv) > 1:
            np.save(sys.argv[1], plate)


if __name__ == "__main__":
    main()
