#!/usr/bin/env python3
"""Times clpeak, CLBlast, hashcat and PyOpenCL's algorithms on an ICD and on both peers.

It needs `clpeak` and `hashcat` on the path, and `libclblast.so.1`. Every figure is a rate, so more is better.
"""

import argparse
import ctypes
import functools
import hashlib
import json
import os
import re
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

sys.dont_write_bytecode = True
sys.path.insert(0, str(Path(__file__).resolve().parent / "yardstick"))

import numpy as np
from yardstick import PEERS

HASHCAT_MODES = {0: "MD5", 100: "SHA-1", 1400: "SHA-256", 1700: "SHA-512", 500: "md5crypt"}
Rates = dict[str, float]
Environment = dict[str, str]


def output(command: list[str], environment: Environment) -> str:
    return subprocess.run(command, env=environment, capture_output=True, text=True, check=True).stdout


def clpeak(environment: Environment) -> Rates:
    text = output(["clpeak", "--compute-sp", "--compute-dp"], environment)
    rows = re.findall(r"((?:float|double)\d*)\s*: ([\d.]+)", text)
    # These two depend on the local id alone, and a driver may compute them once for all groups: see `chains`.
    return {f"clpeak {name} GFLOP/s": float(rate) for name, rate in rows if name not in ("float", "float2")}


def hashcat(environment: Environment) -> Rates:
    """A cold start is the whole of a run that builds its kernels and tries one password."""
    start, digest = time.perf_counter(), hashlib.sha256(b"abc").hexdigest()
    found = output(
        ["hashcat", "-m", "1400", "-a", "3", "--potfile-disable", "--quiet", "--force", digest, "abc"], environment
    )
    rates = {"hashcat cold starts a minute": 60 / (time.perf_counter() - start)}
    if f"{digest}:abc" not in found:
        raise RuntimeError("hashcat did not find the password")
    for mode, name in HASHCAT_MODES.items():
        text = output(["hashcat", "-b", "-m", str(mode), "--machine-readable", "--quiet", "--force"], environment)
        rates[f"hashcat {name} MH/s"] = float(text.strip().splitlines()[-1].split(":")[-1]) / 1e6
    return rates


def in_subprocess(name: str) -> Callable[[Environment], Rates]:
    return lambda environment: json.loads(output([sys.executable, __file__, "--inner", name], environment))


def best_seconds(queue: Any, run: Callable[[], object]) -> float:
    times: list[float] = []
    while len(times) < 4 or sum(times[1:]) < 1:
        start = time.perf_counter()
        run()
        queue.finish()
        times.append(time.perf_counter() - start)
    return min(times)


def clblast(queue: Any, array: Any) -> Rates:
    library, rng = ctypes.CDLL("libclblast.so.1"), np.random.default_rng(1)
    row_major, plain, one, zero = ctypes.c_int(101), ctypes.c_int(111), ctypes.c_float(1), ctypes.c_float(0)

    def call(routine: str, *arguments: Any) -> None:
        def convert(it: Any) -> Any:
            if isinstance(it, array.Array):
                return ctypes.c_void_p(it.data.int_ptr)
            return ctypes.c_size_t(it) if isinstance(it, int) else it

        status = library[routine](*map(convert, arguments), ctypes.byref(ctypes.c_void_p(queue.int_ptr)), None)
        if status != 0:
            raise RuntimeError(f"{routine} returned {status}")

    def random(*shape: int) -> Any:
        return array.to_device(queue, rng.random(shape, np.float32))

    rates = {}
    for n in (256, 1024):
        a, b, c = random(n, n), random(n, n), random(n, n)
        gemm = ("CLBlastSgemm", row_major, plain, plain, n, n, n, one, a, 0, n, b, 0, n, zero, c, 0, n)
        rates[f"CLBlast SGEMM {n} GFLOP/s"] = 2e-9 * n**3 / best_seconds(queue, lambda it=gemm: call(*it))  # type: ignore[misc]
        np.testing.assert_allclose(c.get(), a.get() @ b.get(), rtol=1e-4)
    n = 4096
    a, x, y = random(n, n), random(n), random(n)
    gemv = ("CLBlastSgemv", row_major, plain, n, n, one, a, 0, n, x, 0, 1, zero, y, 0, 1)
    rates["CLBlast SGEMV GB/s"] = 4e-9 * n * n / best_seconds(queue, lambda: call(*gemv))
    np.testing.assert_allclose(y.get(), a.get() @ x.get(), rtol=1e-3)
    n = 1 << 22
    x, y = random(n), random(n)
    axpy, want = ("CLBlastSaxpy", n, one, x, 0, 1, y, 0, 1), x.get() + y.get()
    call(*axpy)
    np.testing.assert_array_equal(y.get(), want)
    return rates | {"CLBlast SAXPY GB/s": 12e-9 * n / best_seconds(queue, lambda: call(*axpy))}


def algorithms(queue: Any, array: Any) -> Rates:
    from pyopencl import algorithm, clrandom, scan

    n = 1 << 22
    host = np.random.default_rng(1).integers(0, 1 << 16, n, np.int32)
    keys, sums, floats = (
        array.to_device(queue, host),
        array.empty(queue, n, np.int32),
        array.empty(queue, n, np.float32),
    )
    prefix = scan.InclusiveScanKernel(queue.context, np.dtype(np.int32), "a + b", "0")
    sort = algorithm.RadixSort(queue.context, "int *keys", key_expr="keys[i]", sort_arg_names=["keys"])
    generator = clrandom.PhiloxGenerator(queue.context, seed=1)
    runs = {
        "scan": lambda: prefix(keys, sums),
        "sort": lambda: sort(keys, key_bits=16),
        "reduction": lambda: array.sum(keys),
        "random numbers": lambda: generator.fill_uniform(floats),
    }
    rates = {f"PyOpenCL {name} M/s": 1e-6 * n / best_seconds(queue, run) for name, run in runs.items()}
    np.testing.assert_array_equal(sums.get(), np.cumsum(host, dtype=np.int32))
    np.testing.assert_array_equal(sort(keys, key_bits=16)[0][0].get(), np.sort(host))
    np.testing.assert_equal(array.sum(keys).get(), host.sum(dtype=np.int32))
    np.testing.assert_allclose(floats.get().mean(), 0.5, atol=1e-2)
    return rates


def chains(queue: Any, array: Any) -> Rates:
    """Dependent multiply-adds, as in clpeak, from a start that differs for every work-item."""
    import pyopencl as cl

    items, rounds, rates = 1 << 16, 1024, {}
    out = array.empty(queue, 2 * items, np.float32)
    for name, width in (("float", 1), ("float2", 2)):
        source = f"""kernel void chain(global {name} *out) {{
            {name} x = out[get_global_id(0)], y = 0.5f;
            for (int i = 0; i < {rounds}; i++) {{ x = mad(y, x, y); y = mad(x, y, x); }}
            out[get_global_id(0)] = y;
        }}"""
        kernel = cl.Program(queue.context, source).build().chain
        seconds = best_seconds(queue, functools.partial(kernel, queue, (items,), (256,), out.fill(1).data))
        rates[f"chains of {name} GFLOP/s"] = 4e-9 * width * rounds * items / seconds
    return rates


def run_inner(name: str) -> None:
    import pyopencl as cl
    from pyopencl import array

    context = cl.Context(cl.get_platforms()[0].get_devices()[:1])
    queue = cl.CommandQueue(context)
    print(json.dumps({"chains": chains, "clblast": clblast, "pyopencl": algorithms}[name](queue, array)))


APPLICATIONS = {
    "clpeak": clpeak,
    "chains": in_subprocess("chains"),
    "clblast": in_subprocess("clblast"),
    "hashcat": hashcat,
    "pyopencl": in_subprocess("pyopencl"),
}


def measure(application: str, library: Path, search: str) -> Rates:
    """Runs from empty caches."""
    with tempfile.TemporaryDirectory() as home:
        folders = dict.fromkeys(("HOME", "XDG_CACHE_HOME", "XDG_DATA_HOME", "POCL_CACHE_DIR"), home)
        path = os.pathsep.join(filter(None, (search, os.environ.get("LD_LIBRARY_PATH"))))
        return APPLICATIONS[application](
            os.environ | folders | {"OCL_ICD_VENDORS": str(library), "LD_LIBRARY_PATH": path}
        )


def main() -> None:
    if sys.argv[1:2] == ["--inner"]:
        return run_inner(sys.argv[2])
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--peers", type=Path, required=True, help="the prefix given to yardstick/peers.sh")
    parser.add_argument("--icd", type=Path, required=True, help="the library to rate")
    parser.add_argument("--only", default=",".join(APPLICATIONS), help="some of %(default)s")
    arguments = parser.parse_args()
    peers, ratios = arguments.peers.resolve(), []
    print(f"{'':32}{'pocl':>10}{'intel':>10}{'rated':>10}{'ratio':>8}")
    for application in arguments.only.split(","):
        theirs = [measure(application, peers / name / it, str(peers / name / "lib")) for name, it in PEERS.items()]
        for row, rate in measure(application, arguments.icd.resolve(), "").items():
            ratios.append(rate / max(rates[row] for rates in theirs))
            print(f"{row:32}{theirs[0][row]:10.4g}{theirs[1][row]:10.4g}{rate:10.4g}{ratios[-1]:8.2f}", flush=True)
    print(f"geomean {statistics.geometric_mean(ratios):.2f}, worst {min(ratios):.2f}")


if __name__ == "__main__":
    main()
