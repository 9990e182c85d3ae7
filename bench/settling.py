#!/usr/bin/env python3
"""Adds up the time that CraneCL spends compiling each yardstick case over many launches."""

import argparse
import os
import re
import statistics
import subprocess
import sys
from pathlib import Path

import numpy as np

YARDSTICK = Path(__file__).resolve().parent / "yardstick"
RUNS = 80
MILLISECONDS = {"µs": 1e-3, "ms": 1.0, "s": 1e3}


def run(name: str) -> None:
    sys.path[:0] = [str(YARDSTICK), str(YARDSTICK / "cases")]
    import cases
    import worker

    launches = list(getattr(cases, name)(np.random.default_rng(1), True))
    for launch in launches:
        launch.kernel = launch.kernel or name
    _, queue = worker.open_device()
    worker.MIN_RUNS = worker.MAX_RUNS = RUNS
    worker.turn(queue, (YARDSTICK / "cases" / f"{name}.cl").read_text(), launches)


def main() -> None:
    if sys.argv[1:2] == ["--inner"]:
        return run(sys.argv[2])
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("library", type=Path)
    library = parser.parse_args().library.resolve()
    settings = {"OCL_ICD_VENDORS": str(library), "CRANECL_LOG": "1", "CRANECL_CACHE_MIB": "0", "PYOPENCL_NO_CACHE": "1"}
    totals = []
    for name in sorted(path.stem for path in YARDSTICK.glob("cases/*.cl")):
        command = [sys.executable, __file__, "--inner", name]
        log = subprocess.run(command, env=os.environ | settings, capture_output=True, text=True, check=True).stderr
        times = [
            float(time) * MILLISECONDS[unit] for time, unit in re.findall(rf"`{name}_\d+` took ([\d.]+)(\w+)", log)
        ]
        totals.append(sum(times))
        print(f"{name:16}{len(times):4} variants{totals[-1]:8.1f} ms", flush=True)
    print(f"geomean {statistics.geometric_mean(totals):.1f} ms, most {max(totals):.1f} ms")


if __name__ == "__main__":
    main()
