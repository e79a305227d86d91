#!/usr/bin/env python3
"""Time sluice beside one or more versions of cuDSS, and print a Markdown table.

Each peer is a command that runs bench_cudss. A cell holds sluice's seconds and, in brackets, the best accurate peer's
time over them: above 1, sluice is ahead. A peer that misses the tolerance is tried again with matching.
"""

import argparse
import json
import os
import shlex
import statistics
import subprocess
import sys
from pathlib import Path
from typing import Any

from gpu_set import PROBLEMS

MEASURES = {
    "analysis": ["analyze_s"],
    "refactorization": ["refactor_s"],
    "solve": ["solve_s"],
    "one-shot": ["analyze_s", "factor_s", "first_solve_s"],
}
Figures = dict[str, Any]


def run(command: list[str], timeout: float, **env: str) -> Figures | None:
    """The figures that the command prints, or None if it fails or is inaccurate."""
    try:
        done = subprocess.run(command, env=os.environ | env, capture_output=True, timeout=timeout, check=True)
    except subprocess.SubprocessError:
        return None
    figures: Figures = json.loads(done.stdout)
    return figures if figures["componentwise_error"] <= 1e-12 else None


def run_peer(peer: str, problem: str, timeout: float) -> Figures | None:
    command = [*shlex.split(peer), problem]
    eager = {"CUDA_MODULE_LOADING": "EAGER"}
    return run(command, timeout, **eager) or run(command, timeout, **eager, PEER_MATCHING="1")


def seconds(figures: Figures, measure: str) -> float:
    return float(sum(figures[key] for key in MEASURES[measure]))


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("problems", nargs="*", default=PROBLEMS, help="files or FAMILY:SIDE")
    parser.add_argument("--sluice", default="build/bin/sluice")
    parser.add_argument("--flags", default="", help="more flags for sluice, as --flags='--place gpu'")
    parser.add_argument("--peer", action="append", required=True, metavar="COMMAND")
    parser.add_argument("--log", type=argparse.FileType("w"), help="keep all figures, a line of JSON for each problem")
    parser.add_argument("--timeout", type=float, default=60, help="seconds for one run")
    args = parser.parse_args()

    print("| problem |", " | ".join(MEASURES), "| GPU MiB (cuDSS) |\n" + "|---" * (len(MEASURES) + 2) + "|")
    ratios: dict[str, list[float]] = {measure: [] for measure in MEASURES}
    failures = 0
    for problem in args.problems:
        name = Path(problem).name.split(".mtx")[0]
        flags = ["--quiet", "--no-estimate", "--repeat", "3", "--report", "-", *args.flags.split()]
        ours = run([args.sluice, "solve", problem, *flags], args.timeout)
        all_peers = [run_peer(peer, problem, args.timeout) for peer in args.peer]
        if args.log:
            print(json.dumps({"problem": name, "sluice": ours, "peers": all_peers}), file=args.log, flush=True)
        peers = [figures for figures in all_peers if figures]
        if not ours or not peers:
            print(f"| {name} | {'cuDSS' if ours else 'sluice'} failed |", flush=True)
            failures += not ours
            continue
        cells = []
        for measure, found in ratios.items():
            found.append(min(seconds(peer, measure) for peer in peers) / seconds(ours, measure))
            cells.append(f"{seconds(ours, measure):.3g} ({found[-1]:.2f})")
        memory = f"{ours['peak_device_mib']:.0f} ({min(peer['peak_device_mib'] for peer in peers)})"
        print(f"| {name} |", " | ".join(cells), f"| {memory} |", flush=True)
    print(
        "| geometric mean |", *(f"{statistics.geometric_mean(found):.2f} |" for found in ratios.values() if found), "|"
    )
    return int(failures > 0)


if __name__ == "__main__":
    sys.exit(main())
