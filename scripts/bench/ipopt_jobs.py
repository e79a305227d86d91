#!/usr/bin/env python3
"""Solve nonlinear programs by Ipopt with MUMPS and with sluice, and print a Markdown table. It needs CasADi."""

import argparse
import re
from pathlib import Path

import nlp


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("problems", nargs="*", default=list(nlp.PROBLEMS), help="the default is all")
    parser.add_argument("--plugin", type=Path, default=Path(__file__).parents[2] / "build/lib/libsluice_ma97.so")
    parser.add_argument("--small", action="store_true", help="the sizes of the tests")
    parser.add_argument("--repeats", type=int, default=1, help="the least time counts")
    args = parser.parse_args()
    solvers = [{"linear_solver": "mumps"}, {"linear_solver": "ma97", "hsllib": str(args.plugin.resolve())}]

    print("| problem | order | iterations: MUMPS, sluice | objective: MUMPS | sluice's excess ", end="")
    print("| linear solver (s): MUMPS, sluice | ratio |\n" + "|---" * 7 + "|")
    for name in args.problems:
        model = nlp.make(name, large=not args.small)
        rounds = [[model.solve(**solver) for solver in solvers] for _ in range(args.repeats)]
        mumps, sluice = (min(runs, key=lambda run: run.linear_seconds) for runs in zip(*rounds, strict=True))
        counts = [re.sub(r" \(Solve_Succeeded\)", "", f"{run.iterations} ({run.status})") for run in (mumps, sluice)]
        excess = (sluice.objective - mumps.objective) / max(1, abs(mumps.objective))
        ratio = f"{mumps.linear_seconds / sluice.linear_seconds:.1f}" if sluice.linear_seconds else ""
        print(f"| {name} | {model.order:,} | {', '.join(counts)} | {mumps.objective:.8g} | {excess:.0e} ", end="")
        print(f"| {mumps.linear_seconds:.3f}, {sluice.linear_seconds:.3f} | {ratio} |", flush=True)


if __name__ == "__main__":
    main()
