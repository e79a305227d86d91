"""Many systems with one pattern."""

import threading
from typing import Any

import numpy as np
from numpy.typing import NDArray

from . import _core
from ._arrays import Option, Trans, floating, operation_of, settings_of
from ._errors import warn
from ._homes import Array, home_of, host_indices, pattern_anywhere

_MOST_NAMED = 3  # The systems that a warning names.


def _named(what: str, causes: dict[int, str], systems: int) -> str:
    first = "; ".join(f"system {system}: {cause}" for system, cause in list(causes.items())[:_MOST_NAMED])
    return f"{len(causes)} of {systems} systems {what} ({first}{'; ...' * (len(causes) > _MOST_NAMED)})"


class BatchLU:
    """The factors of many systems with one pattern, as `splu_batch` returns them.

    A system that is singular, inaccurate or not finite gives a LinAlgWarning, and does not stop the others.
    """

    def __init__(self, pattern: Any, values: Any, **options: Option) -> None:
        a = pattern_anywhere(pattern)
        self._home = home_of(values)
        values = self._home.array(values)
        self.order: int = a.shape[0]
        self.dtype: np.dtype[Any] = floating(self._home.dtype(values))
        self._entries = len(a.inner)
        settings, symmetry = settings_of(options)
        self._solver = _core.Batch(np.empty(0, self.dtype), {**self._home.settings(), **settings})
        self._lock = threading.Lock()
        self._solver.analyze(a.by_rows, host_indices(a.starts), host_indices(a.inner), symmetry)
        self._factor(values, 4)

    def refactor(self, values: Any) -> None:
        """Factor other values of shape (systems, entries). The number of systems may change."""
        self._factor(self._home.array(values), 3)

    def _factor(self, values: Array, stacklevel: int) -> None:
        if values.ndim != 2 or values.shape[1] != self._entries:
            raise ValueError(f"the values have the shape {tuple(values.shape)}, but need (systems, {self._entries})")
        flat = self._home.flat(values, self.dtype, "the matrix")
        with self._lock, self._home.turn():
            self.systems: int = len(values)
            self._forget_outcomes()
            self._solver.factor(flat)
            self._add_outcomes()
        if self.failures:
            warn(_named("have no factors", self.failures, self.systems), stacklevel)

    def solve(self, b: Any, trans: Trans = "N") -> Array:
        """Solve for b of shape (systems, n), and check each solution.

        The row of a system that fails is NaN, or the best solution found if that was inaccurate.
        """
        b = self._home.array(b)
        if tuple(b.shape) != (self.systems, self.order):
            raise ValueError(f"b has the shape {tuple(b.shape)}, but needs {(self.systems, self.order)}")
        with self._lock:
            self._forget_outcomes()
            if self._home.dtype(b).kind == "c" and self.dtype.kind != "c":
                real, imaginary = self._solve(b.real, trans), self._solve(b.imag, trans)
                with self._home.current(), np.errstate(invalid="ignore"):
                    x = real + 1j * imaginary
            else:
                x = self._solve(b, trans)
        if self.failures:
            warn(_named("are not solved", self.failures, self.systems), 2)
        if self.nearly_singular:
            causes = dict.fromkeys(self.nearly_singular, "it is singular to working precision")
            warn(_named("may have no correct digit in x", causes, self.systems), 2)
        return x

    def _solve(self, b: Array, trans: Trans) -> Array:
        sides = self._home.flat(b, self.dtype, "b")
        x = self._home.empty_like(sides)
        with self._home.turn():
            self._solver.solve(sides, x, operation_of(trans))
        self._add_outcomes()
        return x.reshape(b.shape)

    def _forget_outcomes(self) -> None:
        self._failures: dict[int, str] = {}
        self._doubtful: set[int] = set()
        self._errors: NDArray[np.float64] = np.zeros(self.systems)

    def _add_outcomes(self) -> None:
        """The real and the imaginary parts of b may be solved apart, and then the worse outcome counts."""
        self._failures = dict(self._solver.failures()) | self._failures
        self._doubtful.update(self._solver.nearly_singular())
        self._errors = np.maximum(self._errors, self._solver.errors())

    @property
    def failures(self) -> dict[int, str]:
        """The systems that the last factorization or solve has failed on, each with its cause."""
        with self._lock:
            return dict(sorted(self._failures.items()))

    @property
    def nearly_singular(self) -> list[int]:
        """The systems whose last x is huge because they are singular to working precision."""
        with self._lock:
            return sorted(self._doubtful)

    @property
    def alone(self) -> list[int]:
        """The systems that the common pivots do not suit, and that were factored by themselves."""
        with self._lock:
            return self._solver.alone()

    @property
    def errors(self) -> NDArray[np.float64]:
        """The componentwise backward error of each system in the last solve."""
        with self._lock:
            return self._errors.copy()

    @property
    def statistics(self) -> dict[str, float]:
        """The figures of one system's factors, and the worst ones of the last solve."""
        with self._lock:
            return dict(self._solver.figures())
