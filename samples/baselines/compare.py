#!/usr/bin/env python3
"""Builds and runs the `breadth` program and its baselines, and prints each one's time over accel's.

On a GPU the baselines are CUDA and OpenACC, and with --host it is OpenMP.
It fails if a checksum differs or a row is missing. NVCC and CC name the compilers.
"""

import argparse
import json
import math
import os
import shutil
import statistics
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

HERE = Path(__file__).resolve().parent
ROOT = HERE.parent.parent
BASELINES = ["cuda", "exact", "openacc"]
# The baselines reorder sums of floats, and have their own `exp`.
TOLERANCE = 1e-5


class Row(NamedTuple):
    milliseconds: float
    checksum: float


Rows = dict[str, Row]


class Failure(Exception):
    """Why the comparison stops, in words for its user."""


def output_of(*command: str | Path, environment: dict[str, str] | None = None) -> str:
    print("+", *command, file=sys.stderr)
    try:
        done = subprocess.run(command, stdout=subprocess.PIPE, text=True, env=os.environ | (environment or {}))
    except OSError as error:
        raise Failure(f"{command[0]} did not start: {error.strerror}") from error
    if done.returncode != 0:
        raise Failure(f"{command[0]} ended with status {done.returncode}")
    return done.stdout


def build_accel(program: Path) -> None:
    options = ["--release", "--bin", "breadth", "--message-format", "json-render-diagnostics"]
    messages = output_of("cargo", "build", "--manifest-path", ROOT / "samples/Cargo.toml", *options)
    built = [json.loads(line).get("executable") for line in messages.splitlines()]
    shutil.copy(next(filter(None, built)), program)


def build_baseline(name: str, program: Path, architecture: str) -> None:
    if name == "openmp":
        options = ["-O3", "-march=native", "-ffp-contract=off", "-fno-math-errno", "-fopenmp"]
        output_of(os.environ.get("CC", "gcc"), *options, HERE / "breadth_omp.c", "-o", program, "-lm")
    elif name == "openacc":
        # GCC 12 cannot offload a file that has OpenMP too, so each kind of directive gets a compilation.
        gcc = [os.environ.get("CC", "gcc"), "-O3", "-ffp-contract=off", str(HERE / "breadth_acc.c")]
        offload = ["-fopenacc", "-foffload=nvptx-none", "-foffload-options=nvptx-none=-misa=sm_80", "-foffload-options=-lm"]
        data = program.with_suffix(".o")
        output_of(*gcc, "-fopenmp", "-foffload=disable", "-c", "-o", data)
        output_of(*gcc, *offload, "-no-pie", "-fno-math-errno", data, "-o", program, "-lm")
    else:
        source = HERE / {"cuda": "breadth.cu", "exact": "breadth_exact.cu"}[name]
        options = ["-std=c++17", "-O3", f"-arch={architecture}", "-fmad=false"]
        output_of(os.environ.get("NVCC", "nvcc"), *options, source, "-o", program)


def measure(program: Path, words: list[str], device_type: str) -> Rows:
    # Without this variable, accel and OpenACC would fall back to the host, and be timed there.
    lines = output_of(program, *words, environment={"ACC_DEVICE_TYPE": device_type}).splitlines()
    return {name: Row(float(time), float(checksum)) for name, time, checksum in map(str.split, lines)}


def faults(ours: Rows, baselines: dict[str, Rows]) -> list[str]:
    """A workload that failed prints NaN, which is close to nothing."""
    found = []
    for baseline, rows in baselines.items():
        for name, row in ours.items():
            if name in rows and not math.isclose(row.checksum, rows[name].checksum, rel_tol=TOLERANCE):
                found.append(f"the checksum of {name} is {row.checksum}, and {rows[name].checksum} in {baseline}")
            elif name not in rows and baseline != "exact":
                found.append(f"{baseline} has no row for {name}")
    return found


def print_table(ours: Rows, baselines: dict[str, Rows]) -> None:
    speeds = {
        baseline: {name: rows[name].milliseconds / row.milliseconds for name, row in ours.items() if name in rows}
        for baseline, rows in baselines.items()
    }

    def line(label: str, time: str, pairs: list[tuple[str, str]]) -> None:
        print((f"{label:16}{time:>10}" + "".join(f"{first:>13}{second:>8}" for first, second in pairs)).rstrip())

    def cells(baseline: str, name: str) -> tuple[str, str]:
        row = baselines[baseline].get(name)
        return (f"{row.milliseconds:.4f}", f"{speeds[baseline][name]:.3f}") if row else ("", "")

    line("workload", "accel ms", [(f"{baseline} ms", "ratio") for baseline in baselines])
    for name, row in ours.items():
        line(name, f"{row.milliseconds:.4f}", [cells(baseline, name) for baseline in baselines])
    for label, summarise in [("geometric mean", statistics.geometric_mean), ("least", min)]:
        line(label, "", [("", f"{summarise(ratios.values()):.3f}" if ratios else "") for ratios in speeds.values()])


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("filters", nargs="*", metavar="FILTER", help="only the workloads whose names contain one")
    parser.add_argument("--without", action="append", default=[], choices=BASELINES, help="leave a baseline out")
    parser.add_argument("--medium", action="store_true", help="one call on small arrays, to check the checksums")
    parser.add_argument("--host", action="store_true", help="compare the host path with OpenMP; it needs no GPU")
    parser.add_argument("--quick", action="store_true", help="with --host, the best of up to three calls")
    parser.add_argument("--arch", default="sm_90", help="the GPU that nvcc builds for (default: %(default)s)")
    parser.add_argument("--dir", type=Path, default=ROOT / "target/breadth", help="where the programs go")
    parser.add_argument("--only", choices=["build", "run"], help="to build on one machine and run on another")
    arguments = parser.parse_args()
    if {"small", "medium", "quick", "sync"} & set(arguments.filters):
        parser.error("`small`, `medium`, `quick` and `sync` are not filters")
    if arguments.quick and not arguments.host:
        parser.error("--quick needs --host, as a GPU's first calls wait for its compiler")
    return arguments


def compare(arguments: argparse.Namespace) -> None:
    # The exact baseline has only the full size.
    names = [name for name in BASELINES if name not in arguments.without and not (arguments.medium and name == "exact")]
    names, device_type = (["openmp"], "multicore") if arguments.host else (names, "nvidia")
    folder = arguments.dir.resolve()
    if arguments.only != "run":
        folder.mkdir(parents=True, exist_ok=True)
        for name in names:
            try:
                build_baseline(name, folder / name, arguments.arch)
            except Failure as failure:
                advice = f"; `--without {name}` leaves that baseline out" * (name in BASELINES)
                raise Failure(f"{failure}{advice}") from failure
        build_accel(folder / "accel")
    if arguments.only != "build":
        words = ["medium"] * arguments.medium + ["quick"] * arguments.quick + arguments.filters
        ours = measure(folder / "accel", words, device_type)
        baselines = {name: measure(folder / name, ["sync"] * (name == "openacc") + words, device_type) for name in names}
        print_table(ours, baselines)
        if found := faults(ours, baselines):
            raise Failure("\n".join(["the results differ:", *found]))


if __name__ == "__main__":
    try:
        compare(parse_arguments())
    except Failure as failure:
        sys.exit(f"compare.py: {failure}")
