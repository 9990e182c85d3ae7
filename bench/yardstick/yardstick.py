#!/usr/bin/env python3
"""Runs the same OpenCL kernels on several ICDs side by side and checks every result."""

import os
import sys

sys.dont_write_bytecode = True  # this folder may be read-only
os.environ["OPENBLAS_NUM_THREADS"] = "1"  # or numpy's threads spin while a driver is timed

import argparse
import contextlib
import json
import pickle
import runpy
import secrets
import signal
import statistics
import subprocess
import tempfile
import threading
import time
import zlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

HERE = Path(__file__).resolve().parent
PEERS = {"pocl": "lib/libpocl.so", "intel": "lib/intel-ocl-cpu/libintelocl.so"}
LATENCY_TESTS = ("start", "empty", "chain", "transfer", "buffer", "copy", "fill")
Result = dict[str, Any]  # a status, with figures if that is "ok" and a detail if it is not
Row = dict[str, Result]  # by ICD name


@dataclass
class Icd:
    name: str
    library: Path
    library_dir: Path | None = None

    def environment(self, scratch: Path) -> dict[str, str]:
        """Shows the loader only this ICD, and the ICD only a new, empty cache."""
        cache = tempfile.mkdtemp(dir=scratch)
        env = {key: value for key, value in os.environ.items() if not key.startswith("OCL_ICD_")}
        env |= dict.fromkeys(("HOME", "TMPDIR", "XDG_CACHE_HOME", "POCL_CACHE_DIR"), cache)
        env |= {"OCL_ICD_VENDORS": str(self.library), "PYOPENCL_NO_CACHE": "1"}
        if self.library_dir:
            env["LD_LIBRARY_PATH"] = str(self.library_dir)
        return env


def death(code: int, log: str) -> Result:
    cause = signal.strsignal(-code) if code < 0 else f"exit status {code}"
    return {"status": "crash", "detail": f"{cause}\n{log[-600:]}".strip()}


class Worker:
    """An ICD's process. Outside its turns it is stopped, so that its threads cannot spin."""

    def __init__(self, icd: Icd, scratch: Path) -> None:
        self.icd, self.scratch, self.log = icd, scratch, scratch / f"{icd.name}.log"
        self.process: subprocess.Popen[bytes] | None = None

    def turn(self, request: object, timeout: float) -> Result:
        if not self.process:
            with self.log.open("w") as log:
                self.process = subprocess.Popen(
                    [sys.executable, "-B", HERE / "worker.py"],
                    env=self.icd.environment(self.scratch),
                    stdin=subprocess.PIPE,
                    stdout=subprocess.PIPE,
                    stderr=log,
                    process_group=0,
                )
        process = self.process
        assert process.stdin and process.stdout
        deadline = time.monotonic() + timeout
        watchdog = threading.Timer(timeout, os.killpg, (process.pid, signal.SIGKILL))
        watchdog.start()
        try:
            os.killpg(process.pid, signal.SIGCONT)
            pickle.dump(request, process.stdin, protocol=5)
            process.stdin.flush()
            reply = pickle.load(process.stdout)
            os.killpg(process.pid, signal.SIGSTOP)
            os.waitid(os.P_PID, process.pid, os.WSTOPPED | os.WEXITED | os.WNOWAIT)
        except (EOFError, OSError, pickle.UnpicklingError):
            reply = death(process.wait(), self.log.read_text(errors="replace"))
            if time.monotonic() >= deadline:
                reply = {"status": "timeout", "detail": f"no answer in {timeout:g} s"}
        finally:
            watchdog.cancel()
        if reply["status"] != "ok":
            self.close()  # its memory is not to be trusted any more
        return dict(reply)

    def close(self) -> None:
        if self.process:
            with contextlib.suppress(OSError), self.process:
                os.killpg(self.process.pid, signal.SIGKILL)
            self.process = None


def alternate(names: list[str], rounds: int, turn: Callable[[str, int], Result]) -> dict[str, list[Result]]:
    """Gives every ICD one turn a round, in rotating order, until its first failure."""
    turns: dict[str, list[Result]] = {name: [] for name in names}
    for number in range(rounds):
        shift = number % len(names)
        for name in names[shift:] + names[:shift]:
            if not turns[name] or turns[name][-1]["status"] == "ok":
                turns[name].append(turn(name, number))
    return turns


def combine(turns: list[Result]) -> Result:
    if turns[-1]["status"] != "ok":
        return turns[-1]
    times = [seconds for turn in turns for seconds in turn["times"]]
    return {
        "status": "ok",
        "device": turns[0]["device"],
        "runs": len(times),
        "kernel_ms": min(times) * 1e3,
        "median_ms": statistics.median(times) * 1e3,
        "build_ms": min(turn["build"] for turn in turns) * 1e3,
    }


def run_case(path: Path, workers: dict[str, Worker], args: argparse.Namespace) -> Row:
    make = runpy.run_path(str(path.with_name("cases.py")))[path.stem]
    rng = np.random.default_rng([args.seed, zlib.crc32(path.stem.encode())])
    launches = list(make(rng, args.size == "large"))
    for launch in launches:
        launch.kernel = launch.kernel or path.stem
    case = (path.read_text(), launches)
    turns = alternate(
        list(workers), args.rounds, lambda name, number: workers[name].turn(None if number else case, args.timeout)
    )
    return {name: combine(results) for name, results in turns.items()}


def latency_turn(program: Path, test: str, icd: Icd, timeout: float) -> Result:
    env, figures = icd.environment(program.parent), {}
    for prefix in ("cold_", "warm_") if test == "start" else ("",):  # both use the same cache
        try:
            done = subprocess.run(
                [program, test, str(time.monotonic())],
                env=env,
                timeout=timeout,
                capture_output=True,
                text=True,
                errors="replace",
                check=False,
            )
        except subprocess.TimeoutExpired:
            return {"status": "timeout", "detail": f"no answer in {timeout:g} s"}
        lines = [line.split(" ", 2) for line in done.stdout.splitlines() if line.startswith("@ ")]
        for _, key, value in lines:
            if key in ("wrong", "build", "error"):
                return {"status": key, "detail": value}
            figures[prefix + key] = float(value)
        if done.returncode or not lines:
            return death(done.returncode, done.stderr)
    return {"status": "ok", "figures": figures}


def run_latency(program: Path, test: str, icds: dict[str, Icd], args: argparse.Namespace) -> Iterator[tuple[str, Row]]:
    """Yields a row for each figure that the test reports."""
    turns = alternate(list(icds), args.rounds, lambda name, _: latency_turn(program, test, icds[name], args.timeout))
    keys = {key: None for results in turns.values() for key in results[0].get("figures", ())}
    for key in keys or [test]:
        best = max if key.endswith("_per_s") else min
        yield (
            key,
            {
                name: results[-1]
                if results[-1]["status"] != "ok"
                else {"status": "ok", "value": best(turn["figures"][key] for turn in results)}
                for name, results in turns.items()
            },
        )


def add_ratios(row: Row, key: str, ratio_key: str, higher_is_better: bool = False) -> None:
    """Rates every ICD against the better peer on this row: above 1 beats it."""
    good = {name: result[key] for name, result in row.items() if result["status"] == "ok"}
    if peers := [good[name] for name in PEERS if name in good]:
        for name, value in good.items():
            row[name][ratio_key] = value / max(peers) if higher_is_better else min(peers) / value


def print_line(label: str, *groups: list[str]) -> None:
    print(f"{label:24}" + " |".join("".join(f" {c:>11}" for c in g) for g in groups), flush=True)


def headings(names: list[str], rated: list[str], unit: str = "") -> list[str]:
    return [name + unit for name in names] + [f"{name} x" for name in rated]


def cells(row: Row, rated: list[str], key: str, ratio_key: str) -> list[str]:
    figures = [f"{r[key]:.{3 if r[key] < 100 else 0}f}" if key in r else r["status"].upper() for r in row.values()]
    return figures + [f"{row[n][ratio_key]:.2f}" if ratio_key in row[n] else "-" for n in rated]


def summarise(cases: dict[str, Row], name: str) -> Result:
    """The ratios cover only the cases that the ICD and at least one peer passed."""
    rated = {case: row[name] for case, row in cases.items() if "kernel_ratio" in row[name]}
    summary: Result = {
        "cases": len(cases),
        "rated": len(rated),
        "failed": [case for case, row in cases.items() if row[name]["status"] != "ok"],
    }
    if rated:
        worst = min(rated, key=lambda case: rated[case]["kernel_ratio"])
        summary |= {"kernel_worst": rated[worst]["kernel_ratio"], "worst_case": worst}
        for kind in ("kernel", "build"):
            ratios = [result[f"{kind}_ratio"] for result in rated.values()]
            summary[f"{kind}_geomean"] = statistics.geometric_mean(ratios)
    return summary


def print_summary(name: str, s: Result) -> None:
    failed = f"; {len(s['failed'])} FAILED: {', '.join(s['failed'])}" if s["failed"] else ""
    print(f"{name}: {s['rated']} of {s['cases']} cases rated{failed}")
    if s["rated"]:
        print(
            f"{name}: kernel geomean {s['kernel_geomean']:.2f}, worst {s['kernel_worst']:.2f} "
            f"({s['worst_case']}); build geomean {s['build_geomean']:.2f}"
        )


def parse_arguments() -> tuple[argparse.Namespace, dict[str, Icd], list[Path]]:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("--peers", type=Path, required=True, metavar="PREFIX", help="the prefix given to peers.sh")
    add("--icd", action="append", default=[], metavar="NAME=LIB", help="an ICD to rate; repeatable")
    add("--cases", type=Path, default=HERE / "cases", metavar="DIR", help="another folder of cases")
    add("--only", metavar="A,B", help="run only these cases")
    add("--size", choices=("small", "large"), default="large", help="small fits in the caches")
    add("--latency", action="store_true", help="run latency.c instead of the cases")
    add("--json", type=Path, metavar="FILE", help="also write the results here")
    add("--seed", type=int, default=secrets.randbelow(10**9), help="default: a new one every run")
    add("--rounds", type=int, default=3, help="turns for each ICD on each case (default 3)")
    add("--timeout", type=float, default=60, help="seconds allowed for a turn (default 60)")
    args = parser.parse_args()
    if args.rounds < 1 or args.timeout <= 0 or args.seed < 0:
        parser.error("--rounds and --timeout must be positive, and --seed not negative")
    if args.json and not os.access(args.json.parent, os.W_OK):
        parser.error(f"cannot write {args.json}")

    prefix = args.peers.resolve()
    icds = {n: Icd(n, prefix / n / library, prefix / n / "lib") for n, library in PEERS.items()}
    for item in args.icd:
        name, _, library = item.partition("=")
        if not name or "/" in name or not library or name in icds:
            parser.error(f"--icd {item}: expected NAME=LIB with a name of its own")
        icds[name] = Icd(name, Path(library).resolve())
    for icd in icds.values():
        if not icd.library.is_file():
            parser.error(f"{icd.name}: no such file: {icd.library}")

    paths = {path.stem: path for path in sorted(args.cases.glob("*.cl"))}
    chosen = args.only.split(",") if args.only else list(paths)
    if not chosen or not set(chosen) <= set(paths):
        parser.error(f"the cases in {args.cases} are: {', '.join(paths) or 'none'}")
    return args, icds, [paths[name] for name in chosen]


def main() -> int:
    args, icds, paths = parse_arguments()
    names = list(icds)
    rated = [name for name in names if name not in PEERS] or names
    rows: dict[str, Row] = {}
    report: Result = {"icds": {name: str(icd.library) for name, icd in icds.items()}}
    with tempfile.TemporaryDirectory(prefix="yardstick-") as tmp, contextlib.ExitStack() as stack:
        if args.latency:
            program = Path(tmp, "latency")
            subprocess.run(["cc", "-O2", HERE / "latency.c", "-o", program, "-lOpenCL"], check=True)
            print("x: against the better peer; above 1 is better")
            print_line("", headings(names, rated))
            for test in LATENCY_TESTS:
                for key, row in run_latency(program, test, icds, args):
                    rows[key] = row
                    add_ratios(row, "value", "ratio", higher_is_better=key.endswith("_per_s"))
                    print_line(key, cells(row, rated, "value", "ratio"))
            report["latency"] = rows
        else:
            workers = {
                name: stack.enter_context(contextlib.closing(Worker(icd, Path(tmp)))) for name, icd in icds.items()
            }
            print(
                f"size {args.size}, seed {args.seed}; left: kernel, right: cold build; "
                "x: the faster peer's time / this one's"
            )
            print_line("", *[headings(names, rated, " ms")] * 2)
            for path in paths:
                row = rows[path.stem] = run_case(path, workers, args)
                add_ratios(row, "kernel_ms", "kernel_ratio")
                add_ratios(row, "build_ms", "build_ratio")
                print_line(
                    path.stem,
                    cells(row, rated, "kernel_ms", "kernel_ratio"),
                    cells(row, rated, "build_ms", "build_ratio"),
                )
            report |= {
                "size": args.size,
                "seed": args.seed,
                "cases": rows,
                "summary": {name: summarise(rows, name) for name in rated},
            }

    if args.json:
        args.json.write_text(json.dumps(report, indent=1) + "\n")
    failures = [
        f"{result['status'].upper()} {name} on {label}: {result['detail']}"
        for label, row in rows.items()
        for name, result in row.items()
        if "detail" in result
    ]
    print("", *failures, sep="\n")
    for name, summary in report.get("summary", {}).items():
        print_summary(name, summary)
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main())
