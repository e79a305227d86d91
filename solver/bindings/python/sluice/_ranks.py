"""Factors that lie on the ranks of an mpi4py communicator."""

import os
from collections.abc import Callable
from typing import Any, TypeVar

import numpy as np
import scipy.sparse
from numpy.typing import ArrayLike, NDArray

from . import _core
from ._arrays import Matrix, Option, Trans, dense, floating, operation_of, settings_of
from ._errors import NEARLY_SINGULAR, AccuracyError, warn
from ._homes import HOST
from ._lu import FORMS, Inertia

_Own = TypeVar("_Own")


class DistributedLU:
    """As `splu_distributed` returns them. All ranks make each call, and an error on one is raised on all.

    `shape` is that of the whole matrix, and `rows` is the range of this rank's rows.
    """

    def __init__(self, rows: Matrix, comm: Any, **options: Option) -> None:
        if not comm:
            raise ValueError("the communicator is null")
        self._comm = comm
        a, (settings, self._symmetry) = self._on_all(lambda: (_block(rows), settings_of(options)))
        self.dtype = self._common_type(a.dtype)
        first = sum(comm.allgather(a.shape[0])[: comm.rank])
        self.rows = range(first, first + a.shape[0])
        self.shape: tuple[int, int] = (a.shape[1], a.shape[1])
        self._on_all(lambda: _core.check_settings(settings))
        self._solver = _core.Solver(np.empty(0, self.dtype), settings, comm.py2f())
        self._pattern: tuple[NDArray[Any], NDArray[Any]] | None = None
        self._factored = False
        self.refactor(a)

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

        def arrays() -> tuple[NDArray[Any], ...]:
            a, shape = _block(rows), (len(self.rows), self.shape[1])
            if a.shape != shape:
                raise ValueError(f"the rows have the shape {a.shape}, but this rank's have {shape}")
            return a.indptr, a.indices[: a.nnz], HOST.flat(a.data[: a.nnz], self.dtype, "the matrix")

        starts, cols, values = self._on_all(arrays)
        has_pivots, self._factored = self._factored, False
        is_same = self._pattern is not None and all(map(HOST.same, (starts, cols), self._pattern))
        if not all(self._comm.allgather(is_same)):
            self._pattern, has_pivots, pattern = None, False, (starts.copy(), cols.copy())
            self._solver.analyze_rows(self.shape[0], *pattern, values, self._symmetry)
            self._pattern = pattern
        (self._solver.refactor if has_pivots else self._solver.factor)(values)
        self._factored = True

    def _sides(self, rhs: ArrayLike) -> tuple[NDArray[Any], tuple[int, ...]]:
        """The columns as the solver takes them, and the shape of x."""
        b, dtype = self._on_all(lambda: (array := dense(rhs), floating(array.dtype)))
        if self._common_type(dtype).kind == "c" and self.dtype.kind != "c":
            raise TypeError(f"the right-hand side is complex, but the factors are {self.dtype}; convert the matrix")
        shape = (len(self.rows), self.shape[1])
        return self._on_all(lambda: HOST.columns(b, shape, self.dtype, "the right-hand side")), b.shape

    def solve(self, rhs: ArrayLike, trans: Trans = "N") -> NDArray[Any]:
        """As `LU.solve`, from this rank's rows of one or more columns to its rows of x."""
        b, shape = self._sides(rhs)
        flat = np.empty_like(b)
        x = flat.reshape(shape, order="F")
        try:
            nearly_singular = self._solver.solve(b, flat, self._on_all(lambda: operation_of(trans)), None, None)
        except AccuracyError as error:
            error.x = x
            error.componentwise_error = self.statistics["componentwise_error"]
            error.normwise_error = self.statistics["normwise_error"]
            raise
        if nearly_singular:
            warn(NEARLY_SINGULAR, 2)
        return x

    def apply(self, b: ArrayLike, trans: Trans = "N") -> NDArray[Any]:
        """Solve with the factors alone, without refinement or a check."""
        columns, shape = self._sides(b)
        x = np.empty_like(columns)
        self._solver.apply(columns, x, self._on_all(lambda: operation_of(trans)))
        return x.reshape(shape, order="F")

    def condition_estimate(self) -> float:
        """Estimate the condition number in the maximum norm."""
        return self._solver.condition_estimate()

    def slogdet(self) -> tuple[float | complex, float]:
        """The sign or phase of the determinant and the logarithm of its magnitude."""
        phase, logarithm = self._solver.determinant()
        return (phase if self.dtype.kind == "c" else phase.real), logarithm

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


def _block(rows: Matrix) -> Matrix:
    a = rows if scipy.sparse.issparse(rows) else np.asarray(rows)
    if len(a.shape) != 2:
        raise ValueError(f"a block of rows has two dimensions, but its shape is {a.shape}")
    return scipy.sparse.csr_array(a.astype(floating(a.dtype), copy=False))
