#!/usr/bin/env python3
"""Time what is done with factors, on the CPU, and print a Markdown table. docs/factors.md explains the measures."""

import argparse
import os
import select
import subprocess
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import scipy.io
import scipy.sparse
import scipy.sparse.csgraph
import sluice
from numpy.typing import NDArray


def timed(work: Callable[[], Any], rounds: int = 2) -> tuple[float, Any]:
    """The least time of some rounds, and the last result."""
    times, result = [], None
    for _ in range(rounds):
        del result
        start = time.perf_counter()
        result = work()
        times.append(time.perf_counter() - start)
    return min(times), result


def agree(found: NDArray[Any], expected: NDArray[Any]) -> bool:
    return bool(abs(found - expected).max() <= 1e-6 * abs(expected).max())


def surface(a: Any, size: int) -> NDArray[np.intp]:
    """So many unknowns at one distance from a far corner of the graph: the first layer that has them, or the widest."""
    graph, corner = abs(a), int(np.diff(a.indptr).argmax())
    for _ in range(2):
        distances = scipy.sparse.csgraph.dijkstra(graph, False, corner, unweighted=True)
        distances = np.nan_to_num(distances, posinf=0).astype(int)
        corner = int(distances.argmax())
    layer = np.minimum(np.bincount(distances)[1:], size).argmax() + 1
    return np.sort(np.argsort(distances, kind="stable")[(distances < layer).sum() :][:size])


class Problem:
    def __init__(self, path: Path, args: argparse.Namespace, scratch: Path) -> None:
        self.path, self.args, self.scratch = path, args, scratch
        self.a = scipy.sparse.csr_array(scipy.io.mmread(path))
        self.settings = {"threads": args.threads, "gpus": 0}
        self.lu = sluice.splu(self.a, **self.settings)

    def peer(self, name: str, keep: str, timeout: float) -> tuple[dict[str, float], NDArray[Any] | None]:
        """Its phases that ended, and its result if all did. If it was stopped, the phase "stopped" says so."""
        kind = {"lu": "general", "ldl": "symmetric", "cholesky": "definite"}[self.lu.form]
        command = [self.args.bin / f"bench_uses_{name}", self.path, kind, keep, self.scratch / "result"]
        env = os.environ | {f"{library}_NUM_THREADS": str(self.args.threads) for library in ("OMP", "MKL", "OPENBLAS")}
        # A peer prints each phase as it ends. `timeout` holds for the last, and the others have a minute each.
        before, last = ("factor", "invert") if keep == "-" else ("analyze", "factor")
        phases: dict[str, float] = {}
        with subprocess.Popen(command, env=env, stdout=subprocess.PIPE, bufsize=0) as peer:
            assert peer.stdout
            while select.select([peer.stdout], [], [], timeout if before in phases else 60)[0]:
                if not (words := peer.stdout.readline().split()):
                    break
                phases[words[0].decode()] = float(words[1])
            else:
                phases |= {"stopped": timeout} if before in phases else {}
            finished = last in phases and peer.wait() == 0
            peer.kill()
        return phases, np.fromfile(self.scratch / "result", self.a.dtype) if finished else None

    def schur(self) -> dict[str, str]:
        keep = np.arange(2000) if self.args.first else surface(self.a, 2000)
        np.savetxt(self.scratch / "keep", keep, "%d")
        whole, schur = timed(lambda: sluice.schur(self.a, keep, **self.settings))
        again, _ = timed(lambda: schur.refactor(self.a), 1)
        cells = {"sluice": f"{whole:.2f} ({again:.2f})"}
        for name in ("mumps", "pardiso"):
            phases, result = self.peer(name, str(self.scratch / "keep"), self.args.patience * whole)
            if result is None:
                cells[name] = f"over {self.args.patience}x" if "stopped" in phases else "fails"
            elif not agree(np.tril(result.reshape(2000, 2000)), np.tril(schur.matrix)):
                cells[name] = f"differs; {sum(phases.values()) / whole:.2f}x"
            else:
                cells[name] = f"{sum(phases.values()) / whole:.2f}x ({phases['factor'] / again:.2f}x)"
        return cells

    def inverse(self) -> dict[str, str]:
        factor, _ = timed(lambda: self.lu.refactor(self.a))
        seconds, inverse = timed(self.lu.selected_inverse)
        error = self.lu.statistics["componentwise_error"]
        some = np.arange(0, self.a.shape[0], self.a.shape[0] // 8)
        assert agree(inverse.diagonal()[some], self.lu.solve(self.units(some).toarray())[some].diagonal())
        return {
            "factor": f"{factor:.2f}",
            "inverse": f"{seconds:.2f}",
            "ratio": f"{seconds / factor:.1f}",
            "error": f"{error:.0e}",
        }

    def diagonal(self) -> dict[str, str]:
        seconds, diagonal = timed(lambda: self.lu.selected_inverse().diagonal(), 1)
        phases, result = self.peer("mumps", "-", self.args.patience * seconds)
        if result is None:
            return {
                "sluice": f"{seconds:.2f}",
                "mumps": f"over {self.args.patience}x" if "stopped" in phases else "fails",
            }
        return {
            "sluice": f"{seconds:.2f}",
            "mumps": f"{phases['invert'] / seconds:.1f}x" if agree(result, diagonal) else "differs",
        }

    def units(self, rows: NDArray[Any]) -> Any:
        return scipy.sparse.identity(self.a.shape[0], self.a.dtype, format="csc")[:, rows]

    def rows(self) -> dict[str, str]:
        random = np.random.default_rng(0)
        b, rows = self.units(random.choice(self.a.shape[0], 1000, False)), random.choice(self.a.shape[0], 1000, False)
        pruned, x = timed(lambda: self.lu.solve(b, rows=rows), 1)
        whole = 0.0
        for first in range(0, 1000, 256):
            sides = b[:, first : first + 256].toarray(order="F")
            start = time.perf_counter()
            solved = self.lu.solve(sides)
            whole += time.perf_counter() - start
            assert agree(x[:, first : first + 256], solved[rows])
        return {"dense": f"{whole:.2f}", "chosen rows": f"{pruned:.2f}", "gain": f"{whole / pruned:.1f}x"}

    def load(self) -> dict[str, str]:
        path, b = self.scratch / "factors", np.ones(self.a.shape[0])
        afresh, _ = timed(lambda: sluice.splu(self.a, **self.settings))
        save, _ = timed(lambda: self.lu.save(path), 1)
        load, loaded = timed(lambda: sluice.load(path, **self.settings))
        solves = (f"{1000 * timed(lambda lu=lu: lu.solve(b))[0]:.0f}" for lu in (self.lu, loaded))  # type: ignore[misc]
        return {
            "MB": f"{path.stat().st_size / 1e6:.0f}",
            "save": f"{save:.2f}",
            "load": f"{load:.2f}",
            "analyze and factor": f"{afresh:.2f}",
            "gain": f"{afresh / load:.1f}x",
            "ms a solve: own, loaded": ", ".join(solves),
        }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("measure", choices=["schur", "inverse", "diagonal", "rows", "load"])
    parser.add_argument("matrices", nargs="+", type=Path, help="Matrix Market files")
    parser.add_argument("--bin", type=Path, default=Path("build/bin"), help="the folder of the peers' drivers")
    parser.add_argument("--threads", type=int, default=len(os.sched_getaffinity(0)))
    parser.add_argument("--first", action="store_true", help="keep the first unknowns, which on a grid are a face")
    parser.add_argument("--patience", type=int, default=20, help="stop a peer at so many times sluice's time")
    args = parser.parse_args()
    for path in args.matrices:
        with tempfile.TemporaryDirectory() as scratch:
            cells = getattr(Problem(path, args, Path(scratch)), args.measure)()
        if path == args.matrices[0]:
            print("| problem |", " | ".join(cells), "|\n" + "|---" * (len(cells) + 1) + "|")
        print(f"| {path.stem.split('-')[0]} |", " | ".join(cells.values()), "|", flush=True)


if __name__ == "__main__":
    main()
