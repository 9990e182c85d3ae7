"""Heat spreading over a plate that is cut into strips, one for each MPI rank.

    mpirun -n 4 python examples/mpi_heat.py

Neighbours exchange their edge rows before each step. Rank 0 then solves the whole plate alone, and compares.
"""

import sys
import time

import numpy as np
import pyopencl as cl
from mpi4py import MPI
from numpy.typing import NDArray

SIZE, STEPS = 1024, 500
SOURCE = """
kernel void step_heat(global float *to, global const float *from, int width) {
    int at = get_global_id(1) * width + get_global_id(0);
    to[at] = from[at] + 0.2f * (from[at - 1] + from[at + 1] + from[at - width] + from[at + width] - 4 * from[at]);
}
"""


def solve(plate: NDArray[np.float32], ranks: MPI.Intracomm) -> NDArray[np.float32]:
    """Returns this rank's rows of the plate's interior."""
    rows = np.array_split(np.arange(1, SIZE - 1), ranks.size)[ranks.rank]
    strip = plate[rows[0] - 1 : rows[-1] + 2].copy()
    above = ranks.rank - 1 if ranks.rank > 0 else MPI.PROC_NULL
    below = ranks.rank + 1 if ranks.rank + 1 < ranks.size else MPI.PROC_NULL

    context = cl.create_some_context(interactive=False)
    queue = cl.CommandQueue(context)
    kernel = cl.Kernel(cl.Program(context, SOURCE).build(), "step_heat")
    old, new = (cl.Buffer(context, cl.mem_flags.COPY_HOST_PTR, hostbuf=strip) for _ in range(2))
    for _ in range(STEPS):
        # On a CPU a mapping copies nothing, so MPI works on the buffer itself.
        mapped, _ = cl.enqueue_map_buffer(queue, old, cl.map_flags.READ | cl.map_flags.WRITE, 0, strip.shape, "f4")
        with mapped.base:
            ranks.Sendrecv(mapped[1], above, recvbuf=mapped[-1], source=below)
            ranks.Sendrecv(mapped[-2], below, recvbuf=mapped[0], source=above)
        kernel(queue, (SIZE - 2, len(rows)), None, new, old, np.int32(SIZE), global_offset=(1, 1))
        old, new = new, old
    cl.enqueue_copy(queue, strip, old)
    # In one write, so that the ranks' lines don't mix.
    units = queue.device.max_compute_units
    sys.stdout.write(f"rank {ranks.rank} of {ranks.size}: {len(rows)} rows, {units} compute units\n")
    return strip[1:-1]


def main() -> int:
    plate = np.random.default_rng(0).random((SIZE, SIZE), np.float32)
    started = time.perf_counter()
    strips = MPI.COMM_WORLD.gather(solve(plate, MPI.COMM_WORLD))
    if strips is None:
        return 0
    seconds = time.perf_counter() - started
    agrees = np.array_equal(np.concatenate(strips), solve(plate, MPI.COMM_SELF))
    print(f"{STEPS} steps in {seconds:.2f} s; {'equal to' if agrees else 'DIFFERENT from'} one rank's result")
    return 0 if agrees else 1


if __name__ == "__main__":
    sys.exit(main())
