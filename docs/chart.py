#!/usr/bin/env python3
"""Draws the README's chart: chart.py performance.json peers.json breadth.txt > performance.svg."""

import json
import sys
from html import escape
from pathlib import Path

Bar = tuple[str, float, bool]

LABEL_WIDTH, BAR_WIDTH, ROW_HEIGHT = 290, 400, 22
OURS, THEIRS, INK = "#d9480f", "#9aa5b1", "#1f2933"
OTHERS = {"jacobi-2d", "fdtd-2d", "wave", "heat-3d", "stream-triad", "stream-dot", "star", "himeno", "d2q9", "laplace"}


def panel(title: str, bars: list[Bar], digits: int) -> list[str]:
    """One row of SVG elements for the title, and one for each bar."""
    longest = max(value for _, value, _ in bars)
    rows = [f'<text x="10" y="15" font-weight="bold">{escape(title)}</text>']
    for label, value, is_ours in sorted(bars, key=lambda bar: -bar[1]):
        width = BAR_WIDTH * value / longest
        rows.append(
            f'<text x="{LABEL_WIDTH - 8}" y="14" text-anchor="end">{escape(label)}</text>'
            f'<rect x="{LABEL_WIDTH}" y="2" width="{width:.1f}" height="16" fill="{OURS if is_ours else THEIRS}"/>'
            f'<text x="{LABEL_WIDTH + width + 6:.1f}" y="14">{value:.{digits}f}</text>'
        )
    return [*rows, ""]


def everyday_loops(table: Path) -> list[Bar]:
    """The CUDA baseline's time over accel's, from each row that compare.py prints for a workload."""
    rows = [line.split() for line in table.read_text().splitlines()[1:-2]]
    return [(row[0], float(row[3]), True) for row in rows] + [("Hand-written CUDA", 1.0, False)]


def chart(bench: Path, peers: Path, breadth: Path) -> str:
    measured = {(row["workload"], row["form"]): row for row in json.loads(bench.read_text())["rows"]}
    rows: list[str] = []
    for workload, rates in json.loads(peers.read_text()).items():
        bars: list[Bar] = [(name, rate, False) for name, rate in rates.items()]
        for name, form in [("accel", "auto"), ("accel, unfused", "unfused")]:
            bars.append((name, measured[workload, form]["cells_per_second"] / 1e9, True))
        rows += panel(f"{workload}, 8192 x 8192: billions of cell updates a second", bars, 0)
    # BabelStream repeats one launch, and fusing those would say nothing about bandwidth.
    forms = {name: "unfused" if name.startswith("stream") else "auto" for name in sorted(OTHERS)}
    others = [(name, measured[name, form]["times_limit"], True) for name, form in forms.items()]
    rows += panel("Other loops: times the speed of one unfused step at the device-copy rate", others, 2)
    rows += panel("Everyday loops: times the speed of hand-written CUDA", everyday_loops(breadth), 2)
    width, height = LABEL_WIDTH + BAR_WIDTH + 60, ROW_HEIGHT * len(rows)
    body = "\n".join(f'<g transform="translate(0 {8 + ROW_HEIGHT * n})">{row}</g>' for n, row in enumerate(rows) if row)
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" '
        f'font-family="sans-serif" font-size="13" fill="{INK}">\n'
        f'<rect width="100%" height="100%" fill="white"/>\n{body}\n</svg>'
    )


if __name__ == "__main__":
    if len(sys.argv) != 4:
        sys.exit(__doc__)
    print(chart(*map(Path, sys.argv[1:])))
