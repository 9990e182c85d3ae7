#!/usr/bin/env python3
"""Times the yardstick's small cases with checked mode off and on, and on Oclgrind.

Oclgrind runs each case once and is stopped at a time limit, so a ratio that is marked `>` is a lower bound.
"""

import argparse
import contextlib
import os
import runpy
import signal
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

YARDSTICK = Path(__file__).resolve().parent / "yardstick"
sys.path.insert(0, str(YARDSTICK))
from yardstick import Icd, Worker, run_case


class CheckedIcd(Icd):
    def environment(self, scratch: Path) -> dict[str, str]:
        return super().environment(scratch) | {"CRANECL_CHECK": "1"}


def run_once(path: Path, limit: float) -> None:
    """Prints the seconds that a case's launches take, unless an alarm ends the process first."""
    import pyopencl as cl
    import worker
    from spec import Out

    context, queue = worker.open_device()
    launches = list(runpy.run_path(str(path.with_name("cases.py")))[path.stem](np.random.default_rng(1), False))
    for launch in launches:
        launch.kernel = launch.kernel or path.stem
    kernels, _ = worker.build(context, path.read_text(), launches)
    values = {id(it): it for launch in launches for it in launch.args}
    for key, it in values.items():
        is_written = isinstance(it, Out)
        flags = cl.mem_flags.COPY_HOST_PTR
        values[key] = cl.Buffer(context, flags, hostbuf=it.start()) if is_written else worker.to_device(queue, it)
    signal.setitimer(signal.ITIMER_REAL, limit)
    start = time.perf_counter()
    for launch, kernel in zip(launches, kernels):
        for index, it in enumerate(launch.args):
            kernel.set_arg(index, values[id(it)])
        cl.enqueue_nd_range_kernel(queue, kernel, launch.grid, launch.group)
    queue.finish()
    signal.setitimer(signal.ITIMER_REAL, 0)
    print(time.perf_counter() - start)


def oclgrind_seconds(library: Path, path: Path, limit: float) -> float:
    command = [sys.executable, "-B", __file__, "--once", str(path), str(limit)]
    done = subprocess.run(
        command, env=os.environ | {"OCL_ICD_VENDORS": str(library)}, stdout=subprocess.PIPE, check=False
    )
    if done.returncode == -signal.SIGALRM:
        return limit
    done.check_returncode()
    return float(done.stdout)


def main() -> None:
    if sys.argv[1:2] == ["--once"]:
        return run_once(Path(sys.argv[2]), float(sys.argv[3]))
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("icd", type=Path, help="the driver's library")
    parser.add_argument("--oclgrind", type=Path, default="/usr/lib/oclgrind/liboclgrind-rt-icd.so")
    parser.add_argument("--limit", type=float, default=0.5, help="Oclgrind's seconds for each case")
    arguments = parser.parse_args()
    settings = argparse.Namespace(seed=1, size="small", rounds=1, timeout=100)
    icds, slowdowns, gains = [Icd("off", arguments.icd.resolve()), CheckedIcd("on", arguments.icd.resolve())], [], []
    print(f"{'':16}{'off, ms':>10}{'on, ms':>10}{'on/off':>8}{'Oclgrind/on':>13}")
    with tempfile.TemporaryDirectory() as scratch, contextlib.ExitStack() as stack:
        workers = {icd.name: stack.enter_context(contextlib.closing(Worker(icd, Path(scratch)))) for icd in icds}
        for path in sorted((YARDSTICK / "cases").glob("*.cl")):
            row = run_case(path, workers, settings)
            if any(result["status"] != "ok" for result in row.values()) or workers["on"].log.read_text():
                sys.exit(f"{path.stem}: {row}\n{workers['on'].log.read_text()}")
            off, on = row["off"]["kernel_ms"], row["on"]["kernel_ms"]
            seconds = oclgrind_seconds(arguments.oclgrind, path, arguments.limit)
            slowdowns.append(on / off)
            gains.append(1e3 * seconds / on)
            gain = f"{'>' if seconds == arguments.limit else ''}{gains[-1]:.0f}"
            print(f"{path.stem:16}{off:10.4f}{on:10.4f}{slowdowns[-1]:8.1f}{gain:>13}", flush=True)
    print(f"{'geomean':36}{statistics.geometric_mean(slowdowns):8.1f}{statistics.geometric_mean(gains):13.0f}")


if __name__ == "__main__":
    main()
