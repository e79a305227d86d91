"""Factoring, checked solves and estimates."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import scipy.sparse
from numpy.typing import ArrayLike, NDArray

from . import _core
from ._arrays import Matrix, Option, Trans, operation_of, unknowns
from ._errors import NEARLY_SINGULAR, AccuracyError, SingularError, warn
from ._factors import Factors
from ._homes import HOST, Array, Compressed, Home, compressed_anywhere, host_indices

FORMS = ("auto", "lu", "cholesky", "ldl")
_BLOCK = 32  # The columns of a sparse right-hand side that are solved together.
_Settings = tuple[int, float | None, int | None]  # Of one solve: its operation, its tolerance and its most steps.


class Inertia(NamedTuple):
    """How many eigenvalues have each sign."""

    positive: int
    negative: int
    zero: int


def slogdet_of(solver: _core.Solver, dtype: np.dtype[Any]) -> tuple[float | complex, float]:
    phase, logarithm = solver.determinant()
    return (phase if dtype.kind == "c" else phase.real), logarithm


class LU(Factors):
    """The factors of a square matrix, as `splu` returns them. Threads may share one; they take turns."""

    def __init__(self, a: Matrix, **options: Option) -> None:
        matrix = compressed_anywhere(a)
        self._start(matrix.shape[0], matrix.dtype, options, scipy.sparse.isspmatrix(a), matrix.home)
        self.refactor(matrix)

    def refactor(self, a: Matrix) -> None:
        """Factor another matrix of this shape.

        If the analyzed pattern has all its entries, that and the pivots are reused.
        """
        a = compressed_anywhere(a)
        if a.shape != self.shape:
            raise ValueError(f"the matrix has the shape {a.shape}, but the factors have {self.shape}")
        starts, inner, values = map(self._home.array, a[1:])
        matrix = Compressed(a.by_rows, starts, inner, self._home.flat(values, self.dtype, "the matrix"))
        with self._lock:
            self._singularity = self._triangles = None
            try:
                self._factor(matrix)
            except SingularError as error:
                if not self._keeps_singular:
                    raise
                self._singularity = str(error)
                warn(f"{error}; it has no solves, but a real symmetric or Hermitian one has an inertia", 2)

    def _factor(self, a: Compressed) -> None:
        has_pivots, self._factored = self._factored, False
        last = self._pattern
        with self._home.turn():
            if last is not None and last[0] == a.by_rows and all(map(self._home.same, a[1:3], last[1:])):
                (self._solver.refactor if has_pivots else self._solver.factor)(a.values)
            else:
                self._pattern, starts, inner = None, self._home.copy(a.starts), self._home.copy(a.inner)
                pattern = (a.by_rows, host_indices(starts), host_indices(inner))
                self._solver.refactor_pattern(*pattern, a.values, self._symmetry)
                self._pattern = (a.by_rows, starts, inner)
        self._factored = True

    def solve(
        self,
        rhs: Any,
        trans: Trans = "N",
        *,
        rows: ArrayLike | None = None,
        tolerance: float | None = None,
        most_steps: int | None = None,
    ) -> Any:
        """Solve A x = rhs, or with the transpose ("T") or the conjugate transpose ("H"), for one or more columns.

        A sparse rhs gives a sparse x, and is taken a few columns at a time. With `rows`, x is dense and has only those.
        For few rows and a sparse rhs that is far quicker, and the check is of a random sum of the columns.
        Refinement stops at a `tolerance` that is given here. With `most_steps`, nothing but that many steps is tried.
        Gives a LinAlgWarning if x is huge because the matrix is singular to working precision.
        """
        return self._solve(rhs, rows, (operation_of(trans), tolerance, most_steps))

    def _solve(
        self, rhs: Any, rows: ArrayLike | None, settings: _Settings, shape: tuple[int, ...] | None = None
    ) -> Any:
        """For a public call, whose caller gets the warning. `shape` is that of x, unless it follows from rhs."""
        if rows is not None:
            x, nearly_singular = self._solve_rows(rhs, unknowns(rows, self.shape[0], "rows"), settings)
        elif scipy.sparse.issparse(rhs) and len(shape or rhs.shape) == 2:
            x, nearly_singular = self._solve_in_blocks(rhs, settings)
        else:
            x, nearly_singular = self._solve_dense(self._home.array(rhs), settings, shape)
        if nearly_singular:
            warn(NEARLY_SINGULAR, 3)
        return x

    def _checked(
        self, call: Callable[[_core.Solver], bool], x: Array, shape: tuple[int, ...], home: Home
    ) -> tuple[Any, bool]:
        """What `call` leaves in x, in this shape, and whether the matrix is nearly singular."""
        with self._lock, home.turn():
            try:
                nearly_singular = call(self._factors())
            except AccuracyError as error:
                error._describe(home.shaped(x, shape), dict(self._solver.figures()))
                raise
        return home.shaped(x, shape), nearly_singular

    def _solve_dense(self, b: Array, settings: _Settings, shape: tuple[int, ...] | None = None) -> tuple[Any, bool]:
        columns = self._columns(b, "the right-hand side")
        x = self._home.empty_like(columns)
        return self._checked(lambda solver: solver.solve(columns, x, *settings), x, shape or b.shape, self._home)

    def _sparse_columns(self, rhs: Any) -> Matrix:
        b = rhs if scipy.sparse.issparse(rhs) else np.asarray(rhs)
        if len(b.shape) not in (1, 2) or b.shape[0] != self.shape[0]:
            raise ValueError(f"the right-hand side has the shape {b.shape}, but the matrix has {self.shape}")
        return scipy.sparse.csc_array(b.reshape((b.shape[0], 1)) if len(b.shape) == 1 else b)

    def _solve_rows(self, rhs: Any, rows: NDArray[Any], settings: _Settings) -> tuple[Any, bool]:
        b = self._sparse_columns(rhs)
        if b.dtype.kind == "c" and self.dtype.kind != "c":
            b = scipy.sparse.hstack([b.real, b.imag], format="csc")
        values = HOST.flat(b.data[: b.nnz], self.dtype, "the right-hand side")
        x = np.empty(rows.size * b.shape[1], self.dtype)
        return self._checked(
            lambda solver: solver.solve_rows(b.indptr, b.indices[: b.nnz], values, rows, x, *settings),
            x,
            (rows.size, *np.shape(rhs)[1:]),
            HOST,
        )

    def _solve_in_blocks(self, rhs: Matrix, settings: _Settings) -> tuple[Any, bool]:
        """Only one block of x is dense at a time. One that misses the tolerance does not stop the others."""
        b = self._sparse_columns(rhs)
        for k in np.flatnonzero(~np.isfinite(b.data[: b.nnz]))[:1]:
            side = np.searchsorted(b.indptr, k, side="right") - 1
            raise ValueError(f"right-hand side {side} is not finite in row {b.indices[k]}")
        blocks, nearly_singular = [], False
        worst: AccuracyError | None = None
        for first in range(0, max(b.shape[1], 1), _BLOCK):
            try:
                x, flagged = self._solve_dense(b[:, first : first + _BLOCK].toarray(order="F"), settings)
                nearly_singular |= flagged
            except (AccuracyError, SingularError) as error:
                error.args = (f"{error}, counting from right-hand side {first}",) if first else error.args
                if isinstance(error, SingularError):
                    raise
                x = error.x
                worst = error if worst is None or error.componentwise_error > worst.componentwise_error else worst
            blocks.append(scipy.sparse.csr_array(self._home.to_numpy(x).T))
        whole = scipy.sparse.vstack(blocks, format="csr").T
        solution = (scipy.sparse.csc_matrix if scipy.sparse.isspmatrix(rhs) else scipy.sparse.csc_array)(whole)
        if worst is not None:
            worst.x = solution
            raise worst
        return solution, nearly_singular

    def condition_estimate(self) -> float:
        """Estimate the condition number in the maximum norm."""
        with self._lock:
            return self._factors().condition_estimate()

    def solution_condition(self, b: ArrayLike, x: ArrayLike, trans: Trans = "N") -> float:
        """Estimate Skeel's condition number of these solutions, which no scaling of the rows changes."""
        sides, solutions = self._columns(b, "b"), self._columns(x, "x")
        with self._lock, self._home.turn():
            return self._factors().solution_condition(sides, solutions, operation_of(trans))

    def forward_error_bound(self, b: ArrayLike, x: ArrayLike) -> float:
        """Estimate a bound on ||x - exact|| / ||x|| in the maximum norm, for one solution of A x = b."""
        side, solution = self._columns(b, "b"), self._columns(x, "x")
        with self._lock, self._home.turn():
            return self._factors().forward_error_bound(side, solution)

    def slogdet(self) -> tuple[float | complex, float]:
        """The sign or phase of the determinant and the logarithm of its magnitude, as numpy.linalg.slogdet."""
        with self._lock:
            return slogdet_of(self._factors(), self.dtype)

    def inertia(self) -> Inertia:
        """Count the positive, negative and zero eigenvalues of a real symmetric or Hermitian matrix."""
        with self._lock:
            return Inertia(*self._solver.inertia())

    @property
    def form(self) -> str:
        """That of the present factors: "lu", "cholesky" or "ldl"."""
        with self._lock:
            return "ldl" if self._singularity else FORMS[self._factors().form()]

    @property
    def statistics(self) -> dict[str, float]:
        """The figures of the last analysis, factorization and solve, such as "componentwise_error"."""
        with self._lock:
            return dict(self._solver.figures())

    @property
    def nnz(self) -> int:
        """The entries that the factors store."""
        return int(self.statistics["factor_entries"])
