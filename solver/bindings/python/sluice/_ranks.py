"""Factors that lie on the ranks of an mpi4py communicator."""

import os
from collections.abc import Callable
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from . import _core
from ._arrays import Matrix, Option, Trans, floating, operation_of, settings_of
from ._errors import NEARLY_SINGULAR, AccuracyError, warn
from ._homes import HOST, Array, Compressed, host_indices, rows_anywhere
from ._lu import FORMS, Inertia, slogdet_of

_Own = TypeVar("_Own")


class DistributedLU:
    """As `splu_distributed` returns them. All ranks make each call, and an error on one is raised on all.

    `shape` is that of the whole matrix, and `rows` is the range of this rank's rows. Solutions are arrays of the
    library that the rank's first rows came in, on their device.
    """

    def __init__(self, rows: Matrix, comm: Any, **options: Option) -> None:
        if not comm:
            raise ValueError("the communicator is null")
        self._comm = comm
        (a, order), (settings, self._symmetry) = self._on_all(lambda: (rows_anywhere(rows), settings_of(options)))
        self._home = a.home
        settings = {**self._home.settings(), **settings}
        self.dtype = self._common_type(a.dtype)
        first = sum(comm.allgather(a.shape[0])[: comm.rank])
        self.rows = range(first, first + a.shape[0])
        self.shape: tuple[int, int] = (order, order)
        self._on_all(lambda: _core.check_settings(settings))
        self._solver = _core.Solver(np.empty(0, self.dtype), settings, comm.py2f())
        self._pattern: tuple[NDArray[Any], NDArray[Any]] | None = None
        self._factored = False
        self._factor(a, order)

    def _on_all(self, prepare: Callable[[], _Own]) -> _Own:
        """A rank that raised an error alone would leave the others waiting."""
        try:
            own = prepare()
        except Exception as error:
            self._comm.allgather((TypeError if isinstance(error, TypeError) else ValueError, str(error)))
            raise
        for rank, refusal in enumerate(self._comm.allgather(None)):
            if refusal is not None:
                raise refusal[0](f"rank {rank}: {refusal[1]}")
        return own

    def _common_type(self, dtype: np.dtype[Any]) -> np.dtype[Any]:
        """One rank's part of a complex array may be real."""
        common: np.dtype[Any] = np.result_type(*self._comm.allgather(dtype))
        return common

    def refactor(self, rows: Matrix) -> None:
        """Factor other values for this rank's rows. If all ranks keep their patterns, the analysis is reused."""
        self._factor(*self._on_all(lambda: rows_anywhere(rows)))

    def _factor(self, a: Compressed, order: int) -> None:
        def arrays() -> tuple[Array, ...]:
            given, shape = (a.shape[0], order), (len(self.rows), self.shape[1])
            if given != shape:
                raise ValueError(f"the rows have the shape {given}, but this rank's have {shape}")
            values = self._home.flat(self._home.array(a.values), self.dtype, "the matrix")
            return host_indices(a.starts), host_indices(a.inner), values

        starts, cols, values = self._on_all(arrays)
        has_pivots, self._factored = self._factored, False
        is_same = self._pattern is not None and all(map(HOST.same, (starts, cols), self._pattern))
        with self._home.turn():
            if not all(self._comm.allgather(is_same)):
                self._pattern, has_pivots, pattern = None, False, (starts.copy(), cols.copy())
                self._solver.analyze_rows(self.shape[0], *pattern, values, self._symmetry)
                self._pattern = pattern
            (self._solver.refactor if has_pivots else self._solver.factor)(values)
        self._factored = True

    def _sides(self, rhs: Any) -> tuple[Array, tuple[int, ...]]:
        """The columns as the solver takes them, and the shape of x."""
        b, dtype = self._on_all(lambda: (array := self._home.array(rhs), floating(self._home.dtype(array))))
        if self._common_type(dtype).kind == "c" and self.dtype.kind != "c":
            raise TypeError(f"the right-hand side is complex, but the factors are {self.dtype}; convert the matrix")
        shape = (len(self.rows), self.shape[1])
        return self._on_all(lambda: self._home.columns(b, shape, self.dtype, "the right-hand side")), tuple(b.shape)

    def solve(self, rhs: Any, trans: Trans = "N") -> Any:
        """As `LU.solve`, from this rank's rows of one or more columns to its rows of x."""
        b, shape = self._sides(rhs)
        x = self._home.empty_like(b)
        try:
            with self._home.turn():
                nearly_singular = self._solver.solve(b, x, self._on_all(lambda: operation_of(trans)), None, None)
        except AccuracyError as error:
            error._describe(self._home.shaped(x, shape), self.statistics)
            raise
        if nearly_singular:
            warn(NEARLY_SINGULAR, 2)
        return self._home.shaped(x, shape)

    def apply(self, b: Any, trans: Trans = "N") -> Any:
        """Solve with the factors alone, without refinement or a check."""
        columns, shape = self._sides(b)
        x = self._home.empty_like(columns)
        with self._home.turn():
            self._solver.apply(columns, x, self._on_all(lambda: operation_of(trans)))
        return self._home.shaped(x, shape)

    def condition_estimate(self) -> float:
        """Estimate the condition number in the maximum norm."""
        return self._solver.condition_estimate()

    def slogdet(self) -> tuple[float | complex, float]:
        """The sign or phase of the determinant and the logarithm of its magnitude."""
        return slogdet_of(self._solver, self.dtype)

    def inertia(self) -> Inertia:
        """Count the positive, negative and zero eigenvalues of a real symmetric or Hermitian matrix."""
        return Inertia(*self._solver.inertia())

    def form(self) -> str:
        """That of the present factors: "lu", "cholesky" or "ldl". It is a call, because all ranks must make it."""
        return FORMS[self._solver.form()]

    def save(self, path: str | bytes | os.PathLike[Any]) -> None:
        """Rank 0 writes the matrix and its factors to a file, which `load` reads."""
        self._solver.save(self._on_all(lambda: os.fsencode(path)))

    @property
    def statistics(self) -> dict[str, float]:
        """The figures of the last analysis, factorization and solve. They need no other rank."""
        return dict(self._solver.figures())
