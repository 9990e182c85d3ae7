"""The vocabulary of a case: kernel launches, their arguments and the results expected."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.lib.recfunctions import structured_to_unstructured
from numpy.random import Generator
from numpy.typing import NDArray

Array = NDArray[Any]
F32, F64, I32, U8, U32 = np.float32, np.float64, np.int32, np.uint8, np.uint32
EPS32, EPS64 = 2.0**-23, 2.0**-52  # the largest relative size of one ulp


@dataclass
class Out:
    """A buffer that the kernel writes; it must end within atol + rtol * |want| of want.

    Before each run it holds `init` if that is given (in-place kernels), otherwise poison.
    """

    want: Array
    rtol: float = 0
    atol: float | Array = 0
    init: Array | None = None

    def start(self) -> Array:
        if self.init is not None:
            return np.ascontiguousarray(self.init, self.want.dtype)
        poison = 0xFF if self.want.dtype.kind == "f" else 0xA5  # floats become NaNs
        return np.full(self.want.nbytes, poison, U8)

    def mismatch(self, raw: Array) -> str | None:
        """Says what is wrong with the buffer's bytes, if anything."""
        want, got = self.want, raw.view(self.want.dtype).reshape(self.want.shape)
        if want.dtype.names:
            want, got = structured_to_unstructured(want), structured_to_unstructured(got)
        if self.rtol or np.any(self.atol):
            error = abs(np.subtract(got, want, dtype=F64))
            good = error <= self.atol + self.rtol * abs(want)  # false for a NaN
        else:
            good = got == want
        if good.all():
            return None
        bad = np.flatnonzero(~good)
        i = bad[0]
        return f"{bad.size} of {want.size} values differ; [{i}] is {got.flat[i]}, not {want.flat[i]}"


@dataclass
class Local:
    """A __local pointer argument."""

    nbytes: int


@dataclass
class Image:
    """A read-only CL_RGBA, CL_UNORM_INT8 image2d_t; pixels are uint8 [height, width, 4]."""

    pixels: Array


class Launch:
    """One clEnqueueNDRangeKernel; a `group` of None is a NULL local size.

    An argument is an array (a read-only buffer), Out, Local, Image, int (32 bits), float (32 bits)
    or a numpy scalar. The same object in several launches is the same buffer. The global size is
    rounded up to whole groups. The kernel has its case's name, unless `kernel` gives another.
    """

    def __init__(self, grid: tuple[int, ...], group: tuple[int, ...] | None, *args: object, kernel: str = "") -> None:
        self.grid = tuple(-(-n // g) * g for n, g in zip(grid, group)) if group else grid
        self.group, self.args, self.kernel = group, args, kernel


Case = Iterator[Launch]


def uniform(rng: Generator, *shape: int, lo: float = -1, hi: float = 1, dtype: Any = F32) -> Array:
    return rng.random(shape, dtype) * (hi - lo) + lo


def words(rng: Generator, *shape: int) -> Array:
    return rng.integers(0, 1 << 32, shape, U32)
