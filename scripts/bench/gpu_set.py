#!/usr/bin/env python3
"""Check, time and profile a set of problems on a GPU, in one short run.

With --profile each problem runs a second time under libkernel_timeline.so (CMake target kernel_timeline), and the
time of its last refactorization and last solve is split by kind of work. Work that overlaps shares its time equally.
"""

import argparse
import json
import os
import re
import subprocess
import sys
import tempfile
from collections import Counter
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path
from typing import Any

PROBLEMS = ["cd2d:2000", "cd3d:100", "elas3d:48", "flow3d:48", "helm3d:80", "circuit:300"]
PHASES = ["startup_s", "analyze_s", "factor_s", "refactor_s", "first_solve_s", "solve_s", "estimate_s", "total_s"]
FIGURES = ["factor_flops", "componentwise_error", "refinement_steps", "delayed_pivots", "peak_device_mib"]
FACTOR_KINDS = ("diagonal", "small_front", "search", "window", "small_symmetric_front", "tree_factor")
SOLVE_KINDS = re.compile("tree_solve|sweep|vectors|divide|store|residual|norm|^add$")


@dataclass
class Span:
    start: int
    end: int
    kind: str


def kind_of(name: str) -> str:
    if ours := re.search(r"sluice.*?\d+([a-z_]+)_kernel", name):
        return ours[1]
    return next((f"cuBLAS {word}" for word in ("trsm", "gemm") if word in name), name[:24])


def solve(problem: str, args: argparse.Namespace, env: dict[str, str]) -> dict[str, Any]:
    with tempfile.NamedTemporaryFile(suffix=".json") as report:
        command = [args.sluice, "solve", problem, "--quiet", "--repeat", "3", "--report", report.name]
        subprocess.run(command + args.flags.split(), env=os.environ | env, check=True, timeout=args.timeout)
        figures: dict[str, Any] = json.loads(Path(report.name).read_text())
    return figures


def shares(spans: list[Span]) -> str:
    events = sorted([(s.start, 1, s.kind) for s in spans] + [(s.end, -1, s.kind) for s in spans])
    running: Counter[str] = Counter()
    time: dict[str, float] = {}
    for (now, change, kind), (later, _, _) in pairwise(events):
        running[kind] += change
        active = [name for name, number in running.items() if number > 0] or ["idle"]
        for name in active:
            time[name] = time.get(name, 0) + (later - now) / 1e6 / len(active)
    largest = sorted(time.items(), key=lambda item: -item[1])[:12]
    return f"{sum(time.values()):.2f} ms in {len(spans)} steps: " + ", ".join(f"{k} {ms:.2f}" for k, ms in largest)


def last_phases(timeline: Path) -> tuple[list[Span], list[Span]]:
    """The GPU's work in the last factorization, and in the solve that follows it."""
    rows = [line.split() for line in timeline.read_text().splitlines()]
    spans = sorted((Span(int(r[0]), int(r[1]), kind_of(r[4])) for r in rows if r[2] != "-1"), key=lambda s: s.start)
    end = max(i for i, s in enumerate(spans) if s.kind in FACTOR_KINDS)
    begin = max(i for i in range(end) if spans[i].kind == "residual")
    first_solve = next(i for i in range(end, len(spans)) if SOLVE_KINDS.search(spans[i].kind))
    last = max(i for i, s in enumerate(spans) if s.kind == "residual")
    while spans[begin].kind != "upload":
        begin += 1
    return spans[begin : first_solve - 1], spans[first_solve - 1 : last + 1]


def measure(problem: str, args: argparse.Namespace) -> None:
    report = solve(problem, args, {})
    print(problem, *(f"{key.removesuffix('_s')} {report[key]:.4g}" for key in PHASES + FIGURES), sep=" | ")
    print("  analysis:", report["ordering"], *(f"{name} {s:.3f}" for name, s in report["analysis_steps_s"].items()))
    if args.profile:
        timeline = args.profile / f"{Path(problem).stem.replace(':', '_')}.txt"
        library = Path(args.sluice).resolve().with_name("libkernel_timeline.so")
        solve(problem, args, {"CUDA_INJECTION64_PATH": str(library), "KERNEL_TIMELINE": str(timeline)})
        for name, spans in zip(("refactor", "solve"), last_phases(timeline), strict=True):
            print(f"  {name}: {shares(spans)}")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("problems", nargs="*", default=PROBLEMS, help="files or FAMILY:SIDE")
    parser.add_argument("--sluice", default="build/bin/sluice")
    parser.add_argument("--flags", default="", help="more flags for sluice, as --flags='--place gpu'")
    parser.add_argument("--profile", type=Path, metavar="FOLDER", help="profile too, and keep the timelines here")
    parser.add_argument("--timeout", type=float, default=60, help="seconds for one run")
    args = parser.parse_args()
    failures = 0
    for problem in args.problems:
        try:
            measure(problem, args)
        except (subprocess.SubprocessError, ValueError) as error:
            print(f"{problem} failed: {error}")
            failures += 1
        sys.stdout.flush()
    return int(failures > 0)


if __name__ == "__main__":
    sys.exit(main())
