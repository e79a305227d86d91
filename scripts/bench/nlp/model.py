"""A nonlinear program under construction, and its solution by Ipopt."""

import re
import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import casadi
import numpy as np

Expression = Any  # CasADi has no usable types.


@dataclass
class Outcome:
    status: str
    objective: float
    iterations: int
    x: Any
    log: str

    @property
    def linear_seconds(self) -> float:
        """The wall time of assembling, analyzing, factoring and solving. Ipopt's finer timers miss MUMPS's factors."""
        return float(re.findall(r"StdAugSystemSolverMultiSolve\.+:.*wall: *([\d.]+)", self.log)[0])


class Model:
    def __init__(self) -> None:
        self.objective: Expression = 0
        self.minimum: float | None = None  # where it is known in closed form
        self._unknowns: list[Expression] = []
        self._constraints: list[Expression] = []
        self._numbers: dict[str, list[Any]] = {name: [] for name in ("x0", "lbx", "ubx", "lbg", "ubg")}

    def _note(self, size: int, **numbers: Any) -> None:
        for name, value in numbers.items():
            self._numbers[name].append(np.broadcast_to(value, size))

    def unknown(self, size: int = 1, start: Any = 0.0, low: Any = -np.inf, high: Any = np.inf) -> Expression:
        self._unknowns.append(casadi.MX.sym("x", size))
        self._note(size, x0=start, lbx=low, ubx=high)
        return self._unknowns[-1]

    def require(self, expression: Expression, low: Any = 0.0, high: Any = 0.0) -> None:
        """Keeps the expression within the bounds, which make it vanish if they are left out."""
        self._constraints.append(casadi.vec(expression))
        self._note(expression.numel(), lbg=low, ubg=high)

    @property
    def order(self) -> int:
        """The unknowns and the constraints: the order of the KKT matrix, but for slack variables."""
        return sum(part.numel() for part in self._unknowns + self._constraints)

    def solve(self, **options: object) -> Outcome:
        problem = {"x": casadi.vertcat(*self._unknowns), "f": self.objective, "g": casadi.vertcat(*self._constraints)}
        numbers = {name: np.concatenate(parts) for name, parts in self._numbers.items() if parts}
        with tempfile.TemporaryDirectory() as folder:
            log = Path(folder, "log")
            quiet = {"print_level": 0, "sb": "yes", "output_file": str(log), "file_print_level": 5}
            ipopt = quiet | {"print_timing_statistics": "yes"} | options
            solver = casadi.nlpsol("nlp", "ipopt", problem, {"ipopt": ipopt, "print_time": False})
            found = solver(**numbers)
            stats = solver.stats()
            x = found["x"].full().ravel()
            return Outcome(stats["return_status"], float(found["f"]), stats.get("iter_count", 0), x, log.read_text())


def constant(matrix: Any) -> Expression:
    """A sparse matrix of SciPy's, for CasADi."""
    matrix = matrix.tocsc().sorted_indices()
    return casadi.DM(casadi.Sparsity(*matrix.shape, matrix.indptr.tolist(), matrix.indices.tolist()), matrix.data)
