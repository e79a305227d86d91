#!/usr/bin/env python3
"""Time sluice beside MUMPS and SuperLU_DIST on ranks of one core each, and beside itself on as many threads.

Build the CMake targets sluice_cli, bench_mumps and bench_superlu_dist first. The peers' bytes come from Open MPI's
monitoring: they are the difference between runs with one refactorization and with two.
"""

import argparse
import json
import os
import statistics
import subprocess
import tempfile
from pathlib import Path
from typing import Any

PROBLEMS = ["cd2d:700", "cd3d:50", "elas3d:24", "flow3d:24", "helm3d:36", "circuit:120"]
PEERS = {"MUMPS": "bench_mumps", "SuperLU_DIST": "bench_superlu_dist"}
ACCURATE = 1e-12
Report = dict[str, Any]


def run(command: list[str], args: argparse.Namespace) -> Report | None:
    """The report, or None if the run failed or took too long."""
    env = os.environ | {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}
    done = subprocess.run(["timeout", str(args.timeout), *command], env=env, capture_output=True, text=True)
    report: Report | None = json.loads(done.stdout[done.stdout.index("{") :]) if done.returncode == 0 else None
    return report


def bytes_sent(mpirun: list[str], command: list[str], args: argparse.Namespace) -> int | None:
    """By all ranks to others, in the whole run; None if that did not end well."""
    with tempfile.TemporaryDirectory() as folder:
        settings = {"enable": "1", "enable_output": "3", "filename": f"{folder}/rank"}
        flags = [word for name, value in settings.items() for word in ("--mca", f"pml_monitoring_{name}", value)]
        if run([*mpirun, *flags, *command], args) is None:
            return None
        lines = [line.split() for path in Path(folder).iterdir() for line in path.read_text().splitlines()]
    return sum(int(words[3]) for words in lines if words[:1] == ["E"] and words[1] != words[2])


def measure(problem: str, args: argparse.Namespace) -> dict[str, Report | None]:
    mpirun = ["mpirun", "-np", str(args.ranks), "--bind-to", "core"]
    sluice = [f"{args.bin}/sluice", problem, "-q", "--gpus", "0", "--no-estimate", "--repeat", str(args.repeats)]
    sluice += ["--factorizations", "10", "--report", "-", "--threads"]
    reports = {"sluice": run([*mpirun, *sluice, "1"], args), "sluice, threads": run([*sluice, str(args.ranks)], args)}
    for name, program in PEERS.items():
        driver = [f"{args.bin}/{program}", problem]
        reports[name] = report = run([*mpirun, *driver, str(args.repeats)], args)
        if report and args.bytes:
            once, twice = (bytes_sent(mpirun, [*driver, repeats], args) for repeats in ("1", "2"))
            if once is not None and twice is not None:
                report["ranks"] = [{"factor_bytes_sent": twice - once}]
    return reports


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("problems", nargs="*", default=PROBLEMS)
    parser.add_argument("--bin", type=Path, default=Path("build/bin"))
    parser.add_argument("--ranks", type=int, default=2)
    parser.add_argument("--repeats", type=int, default=2)
    parser.add_argument("--timeout", type=int, default=120, help="seconds for one run")
    parser.add_argument("--bytes", action=argparse.BooleanOptionalAction, default=True, help="count those of the peers")
    args = parser.parse_args()

    print("| problem | solver | refactor (s) | solve (s) | MB sent | backward error |\n|---|---|---|---|---|---|")
    ratios: dict[str, list[float]] = {}
    for problem in args.problems:
        reports = measure(problem, args)
        for name, r in reports.items():
            if r is None:
                print(f"| {problem} | {name} | failed | | | |")
                continue
            sent = f"{sum(rank['factor_bytes_sent'] for rank in r['ranks']) / 1e6:.0f}" if "ranks" in r else ""
            cells = f"{r['refactor_s']:.3f} | {r['solve_s']:.3f} | {sent} | {r['componentwise_error']:.0e}"
            print(f"| {problem} | {name} | {cells} |", flush=True)
        good = {name: r for name, r in reports.items() if r and r["componentwise_error"] <= ACCURATE}
        for label, names in (("the better peer", list(PEERS)), ("sluice on threads", ["sluice, threads"])):
            for key in ("refactor_s", "solve_s"):
                if (others := [good[name][key] for name in names if name in good]) and "sluice" in good:
                    ratios.setdefault(f"{key} of {label}", []).append(min(others) / good["sluice"][key])
    for label, values in ratios.items():
        print(
            f"{label} over sluice's: {statistics.geometric_mean(values):.2f} (geometric mean), least {min(values):.2f}"
        )


if __name__ == "__main__":
    main()
