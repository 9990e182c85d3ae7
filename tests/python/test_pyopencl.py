"""PyOpenCL's main features, on an installed driver."""

import multiprocessing

import numpy as np
import pyopencl as cl
import pyopencl.array as cla
import pytest
from mako.template import Template
from pyopencl._cluda import CLUDA_PREAMBLE
from pyopencl.algorithm import RadixSort
from pyopencl.elementwise import ElementwiseKernel
from pyopencl.reduction import ReductionKernel
from pyopencl.scan import InclusiveScanKernel

# PyOpenCL warns of any build log that is not empty.
pytestmark = pytest.mark.filterwarnings("error::pyopencl.CompilerWarning")
VALUES = np.random.default_rng(1).integers(0, 1000, 100_003, dtype=np.int32)


def new_queue():
    (platform,) = [platform for platform in cl.get_platforms() if platform.name == "CraneCL"]
    return cl.CommandQueue(cl.Context(platform.get_devices()))


@pytest.fixture(name="values")
def values_on_the_device():
    return cla.to_device(new_queue(), VALUES)


def test_arrays(values):
    assert np.array_equal((values * 3 + 1).get(), VALUES * 3 + 1)


def test_elementwise(values):
    roots = cla.empty(values.queue, VALUES.shape, np.float64)
    ElementwiseKernel(values.context, "int *x, double *y", "y[i] = sqrt((double)x[i])")(values, roots)
    assert np.array_equal(roots.get(), np.sqrt(VALUES))


def test_reduction(values):
    squares = ReductionKernel(values.context, np.int64, "0", "a + b", "x[i] * x[i]", "__global int *x")
    assert squares(values).get() == (VALUES.astype(np.int64) ** 2).sum()


def test_scan(values):
    InclusiveScanKernel(values.context, np.int32, "a + b", "0")(values)
    assert np.array_equal(values.get(), VALUES.cumsum())


def test_sort(values):
    (ordered,), _ = RadixSort(values.context, "int *x", "x[i]", ["x"])(values, key_bits=10)
    assert np.array_equal(ordered.get(), np.sort(VALUES))


def test_cluda(values):
    source = """
    WITHIN_KERNEL long squared(int x) { return (long)x * x; }

    KERNEL REQD_WG_SIZE(16, 4, 1) void sums(GLOBAL_MEM long *out, GLOBAL_MEM int *in, LOCAL_MEM_ARG long *rows) {
        LOCAL_MEM long tile[4][16];
        tile[LID_1][LID_0] = squared(in[((GID_1 * GDIM_0 + GID_0) * LDIM_1 + LID_1) * LDIM_0 + LID_0]);
        for (int step = LDIM_0 / 2; step > 0; step /= 2) {
            local_barrier();
            if (LID_0 < step) tile[LID_1][LID_0] += tile[LID_1][LID_0 + step];
        }
        if (LID_0 == 0) rows[LID_1] = tile[LID_1][0];
        local_barrier();
        if (LID_0 + LID_1 == 0) out[GID_1 * GDIM_0 + GID_0] = rows[0] + rows[1] + rows[2] + rows[3];
    }"""
    program = cl.Program(values.context, Template(CLUDA_PREAMBLE + source).render(double_support=True)).build()
    sums = cla.empty(values.queue, 30 * 50, np.int64)
    program.sums(values.queue, (16 * 30, 4 * 50), (16, 4), sums.data, values.data, cl.LocalMemory(32))
    assert np.array_equal(sums.get(), (VALUES[: 64 * sums.size].astype(np.int64) ** 2).reshape(-1, 64).sum(axis=1))


def scaled_sum(factor):
    return int(cla.sum(cla.to_device(new_queue(), VALUES) * factor).get())


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
def test_workers_forked_after_first_use():
    total = scaled_sum(1)
    with multiprocessing.get_context("fork").Pool(3) as pool:
        assert pool.map_async(scaled_sum, range(6)).get(timeout=120) == [total * factor for factor in range(6)]
