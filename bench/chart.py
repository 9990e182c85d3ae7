#!/usr/bin/env python3
"""Prints an SVG chart of CraneCL's kernel ratios, from the files that `yardstick.py --json` writes."""

import argparse
import json
import math
from pathlib import Path
from xml.sax.saxutils import escape

LEFT, DOUBLING, ROW, TOP = 190, 80, 16, 46


def position(ratio: float) -> float:
    return LEFT + DOUBLING * math.log2(ratio)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("results", type=Path, nargs="+")
    cases = [case for path in parser.parse_args().results for case in json.loads(path.read_text())["cases"].items()]
    ratios = sorted(((row["cranecl"]["kernel_ratio"], name) for name, row in cases), reverse=True)
    width, height = position(ratios[0][0]) + 60, TOP + ROW * len(ratios) + 10
    print(f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {width:.0f} {height}" width="{width:.0f}"')
    print('font-family="sans-serif" font-size="11"><rect width="100%" height="100%" fill="white"/>')
    print('<text x="10" y="16" font-size="13">Kernel speed, as a multiple of the faster peer\'s</text>')
    for tick in (1 << power for power in range(int(math.log2(ratios[0][0])) + 1)):
        print(f'<path d="M{position(tick):.0f} {TOP - 4}V{height - 10}" stroke="#ccc"/>')
        print(f'<text x="{position(tick):.0f}" y="{TOP - 8}" text-anchor="middle">{tick}x</text>')
    for row, (ratio, name) in enumerate(ratios):
        y, (start, end) = TOP + ROW * row, sorted((LEFT, position(ratio)))
        print(f'<text x="10" y="{y + 10}">{escape(name)}</text>', end="")
        print(f'<rect x="{start:.0f}" y="{y}" width="{end - start:.0f}" height="12" fill="#36c"/>', end="")
        print(f'<text x="{end + 4:.0f}" y="{y + 10}">{ratio:.1f}</text>')
    print("</svg>")


if __name__ == "__main__":
    main()
