#!/usr/bin/env python3
"""Times each math function in float and double beside both peers, with the yardstick's workers."""

import argparse
import math
import statistics
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

sys.dont_write_bytecode = True
sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "yardstick"))

import numpy as np
from spec import F32, F64, Array, Launch, Out
from yardstick import PEERS, Icd, Row, Worker, add_ratios, alternate, cells, combine, headings, print_line

ITEMS, CALLS = 1 << 16, 16  # the data stays in the caches, and a launch is long enough to time
STEP = 272  # more than a work-group, or a compiler could share calls between the work-items that it runs together
PI = np.pi


def each(function: Callable[[float], float]) -> Callable[[Array], Array]:
    return np.vectorize(function, otypes=[F64])


# The range of x, and the reference. A second operand, y, lies between 0.5 and 3, and an integer, n, between 2 and 9.
FUNCTIONS: dict[str, tuple[float, float, Callable[..., Any]]] = {
    "acos(x)": (-1, 1, np.arccos),
    "acosh(x)": (2, 100, np.arccosh),
    "acospi(x)": (-1, 1, lambda x: np.arccos(x) / PI),
    "asin(x)": (-1, 1, np.arcsin),
    "asinh(x)": (-100, 100, np.arcsinh),
    "asinpi(x)": (-1, 1, lambda x: np.arcsin(x) / PI),
    "atan(x)": (-10, 10, np.arctan),
    "atan2(x, y)": (-10, 10, np.arctan2),
    "atan2pi(x, y)": (-10, 10, lambda x, y: np.arctan2(x, y) / PI),
    "atanh(x)": (-0.99, 0.99, np.arctanh),
    "atanpi(x)": (-10, 10, lambda x: np.arctan(x) / PI),
    "cbrt(x)": (-100, 100, np.cbrt),
    "ceil(x)": (-100, 100, np.ceil),
    "copysign(y, x)": (-100, 100, lambda x, y: np.copysign(y, x)),
    "cos(x)": (-100, 100, np.cos),
    "cosh(x)": (-20, 20, np.cosh),
    "cospi(x)": (-100, 100, lambda x: np.cos(PI * x)),
    "erf(x)": (-4, 4, each(math.erf)),
    "erfc(x)": (-4, 8, each(math.erfc)),
    "exp(x)": (-20, 20, np.exp),
    "exp2(x)": (-20, 20, np.exp2),
    "exp10(x)": (-10, 10, lambda x: 10**x),
    "expm1(x)": (-5, 5, np.expm1),
    "fabs(x)": (-100, 100, np.abs),
    "fdim(x, y)": (-5, 5, lambda x, y: np.maximum(x - y, 0)),
    "floor(x)": (-100, 100, np.floor),
    "fma(x, x, y)": (-5, 5, lambda x, y: x * x + y),
    "fmax(x, y)": (-5, 5, np.maximum),
    "fmin(x, y)": (-5, 5, np.minimum),
    "fmod(x, y)": (-100, 100, np.fmod),
    "fract(x, &t) - t": (-100, 100, lambda x: x - 2 * np.floor(x)),
    "frexp(x, &k) + k": (-100, 100, lambda x: np.add(*np.frexp(x))),
    "hypot(x, y)": (-100, 100, np.hypot),
    "ilogb(x)": (1, 100, lambda x: np.frexp(x)[1] - 1.0),
    "ldexp(x, n)": (-100, 100, np.ldexp),
    "lgamma(x)": (0.1, 30, each(math.lgamma)),
    "log(x)": (0.001, 100, np.log),
    "log2(x)": (0.001, 100, np.log2),
    "log10(x)": (0.001, 100, np.log10),
    "log1p(x)": (-0.9, 10, np.log1p),
    "logb(x)": (1, 100, lambda x: np.frexp(x)[1] - 1.0),
    "maxmag(x, y)": (-5, 5, lambda x, y: np.where(abs(x) > y, x, y)),
    "minmag(x, y)": (-5, 5, lambda x, y: np.where(abs(x) <= y, x, y)),
    "modf(x, &t) - t": (-100, 100, lambda x: x - 2 * np.trunc(x)),
    "nextafter(x, y)": (-100, 100, np.nextafter),
    "pow(x, y)": (0.001, 100, np.power),
    "pown(x, n)": (-3, 3, np.power),
    "powr(x, y)": (0.001, 100, np.power),
    "remainder(x, y)": (-100, 100, lambda x, y: x - y * np.rint(x / y)),
    "remquo(x, y, &k) + (k & 1)": (0, 100, lambda x, y: x - y * np.rint(x / y) + np.rint(x / y) % 2),
    "rint(x)": (-100, 100, np.rint),
    "rootn(x, n)": (0.001, 100, lambda x, n: x ** (1 / n)),
    "round(x)": (-100, 100, lambda x: np.trunc(x + np.copysign(0.5, x))),
    "rsqrt(x)": (0.001, 100, lambda x: x**-0.5),
    "sin(x)": (-100, 100, np.sin),
    "sincos(x, &t) + t": (-100, 100, lambda x: np.sin(x) + np.cos(x)),
    "sinh(x)": (-20, 20, np.sinh),
    "sinpi(x)": (-100, 100, lambda x: np.sin(PI * x)),
    "sqrt(x)": (0, 100, np.sqrt),
    "tan(x)": (-100, 100, np.tan),
    "tanh(x)": (-5, 5, np.tanh),
    "tanpi(x)": (-0.49, 0.49, lambda x: np.tan(PI * x)),
    "tgamma(x)": (0.1, 20, each(math.gamma)),
    "trunc(x)": (-100, 100, np.trunc),
}


def make_case(expression: str, name: str, dtype: Any) -> tuple[str, list[Launch]]:
    """Sums the function over shifted windows of the operands, with no loop that would keep a peer from vectorising."""
    low, high, reference = FUNCTIONS[expression]
    rng, size = np.random.default_rng(1), ITEMS + STEP * CALLS
    x, y = rng.uniform(low, high, size).astype(dtype), rng.uniform(0.5, 3, size).astype(dtype)
    n = rng.integers(2, 10, size, np.int32)
    operands = [x.astype(F64)] + [y.astype(F64)] * (", y" in expression or "(y" in expression)
    values = reference(*operands, *[n] * (", n" in expression))
    windows = np.stack([values[STEP * call :][:ITEMS] for call in range(CALLS)])
    want = Out(windows.sum(0).astype(dtype), atol=64 * np.finfo(dtype).eps * (abs(windows).sum(0) + 100))
    step = f"x = xs[i]; y = ys[i]; n = ns[i]; i += {STEP}; {{ {name} value = {expression}; sum += value; }}\n"
    source = f"""kernel void bench(global {name} *out, global const {name} *xs, global const {name} *ys,
                                   global const int *ns) {{
        size_t i = get_global_id(0);
        {name} x, y, t, sum = 0;
        int n, k;
        {step * CALLS}
        out[get_global_id(0)] = sum;
    }}"""
    return source, [Launch((ITEMS,), (256,), want, x, y, n, kernel="bench")]


def time_case(workers: dict[str, Worker], case: object, rounds: int) -> Row:
    turns = alternate(list(workers), rounds, lambda name, _: workers[name].turn(case, 120))
    row = {name: combine(results) for name, results in turns.items()}
    for result in row.values():
        if "kernel_ms" in result:
            result["ns"] = result["kernel_ms"] * 1e6 / (ITEMS * CALLS)
    add_ratios(row, "ns", "ratio")
    return row


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--peers", type=Path, required=True, help="the prefix given to peers.sh")
    parser.add_argument("--icd", type=Path, required=True, help="the path of libcranecl.so")
    parser.add_argument("--only", metavar="A,B", help="time only these functions")
    parser.add_argument("--rounds", type=int, default=2, help="turns for each driver on each function (default 2)")
    args = parser.parse_args()
    peers = args.peers.resolve()
    icds = [Icd(name, peers / name / library, peers / name / "lib") for name, library in PEERS.items()]
    icds.append(Icd("cranecl", args.icd.resolve()))

    rows: dict[str, Row] = {}
    with tempfile.TemporaryDirectory() as scratch:
        workers = {icd.name: Worker(icd, Path(scratch)) for icd in icds}
        print_line("ns for each call", headings(list(workers), ["cranecl"]))
        try:
            for expression in FUNCTIONS:
                function = expression.partition("(")[0]
                if args.only and function not in args.only.split(","):
                    continue
                for name, dtype in (("float", F32), ("double", F64)):
                    label = f"{function} {name}"
                    rows[label] = time_case(workers, make_case(expression, name, dtype), args.rounds)
                    print_line(label, cells(rows[label], ["cranecl"], "ns", "ratio"))
        finally:
            for worker in workers.values():
                worker.close()
    ratios = {label: row["cranecl"]["ratio"] for label, row in rows.items() if "ratio" in row["cranecl"]}
    if ratios:
        worst = min(ratios, key=lambda label: ratios[label])
        print(f"geomean {statistics.geometric_mean(ratios.values()):.2f}, worst {ratios[worst]:.2f} ({worst})")
    return int(any(row["cranecl"]["status"] != "ok" for row in rows.values()))


if __name__ == "__main__":
    sys.exit(main())
