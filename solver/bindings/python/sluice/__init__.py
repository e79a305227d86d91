"""A sparse direct solver that checks every answer, with the calls of scipy.sparse.linalg."""

import operator
import threading
import warnings
from collections.abc import Iterable
from typing import Any, Literal, NamedTuple

import numpy as np
import scipy.sparse
from numpy.typing import ArrayLike, NDArray

from . import _core

__all__ = ["LU", "AccuracyError", "IndefiniteError", "Inertia", "SingularError", "splu", "spsolve"]
__version__ = _core.version

_Matrix = Any  # A SciPy sparse array or matrix of any format, or a dense two-dimensional array.
_Option = float | str | Iterable[int] | None
_Trans = Literal["N", "T", "H"]
_OPERATIONS = ("N", "T", "H")
_FORMS = ("auto", "lu", "cholesky", "ldl")
_SYMMETRIES = ("general", "symmetric", "hermitian")
_SCIPY_ORDERINGS = {"NATURAL": "natural", "MMD_ATA": "auto", "MMD_AT_PLUS_A": "auto", "COLAMD": "auto"}


class SingularError(np.linalg.LinAlgError, RuntimeError):
    """The matrix has no inverse. SciPy raises a RuntimeError for this, and NumPy a LinAlgError."""


class AccuracyError(np.linalg.LinAlgError, RuntimeError):
    """The backward error stayed above the tolerance. `x` is the best solution found, and the rest are its errors."""

    x: NDArray[Any]
    componentwise_error: float
    normwise_error: float


class IndefiniteError(np.linalg.LinAlgError):
    """The form "cholesky" was asked for, and the matrix is not definite."""


class Inertia(NamedTuple):
    """How many eigenvalues have each sign."""

    positive: int
    negative: int
    zero: int


def _warn(message: str, stacklevel: int) -> None:
    from scipy.linalg import LinAlgWarning  # Only here, because it is slow to import.

    warnings.warn(message, LinAlgWarning, stacklevel=stacklevel + 1)


def _operation(trans: _Trans) -> int:
    if trans not in _OPERATIONS:
        raise ValueError(f"trans must be 'N', 'T' or 'H', not {trans!r}")
    return _OPERATIONS.index(trans)


def _floating(dtype: np.dtype[Any]) -> np.dtype[Any]:
    """The type that the solver holds such numbers in."""
    if dtype.kind in "biu":
        return np.dtype(np.float64)
    if dtype.char in "efdFD":
        return np.promote_types(dtype, np.float32)
    raise TypeError(f"cannot solve with numbers of type {dtype}; convert them to float64 or complex128")


def _converted(values: NDArray[Any], dtype: np.dtype[Any], what: str) -> NDArray[Any]:
    """The values in the type of the factors, contiguous column after column. They lose no digits on the way."""
    if values.dtype.kind not in "biu" and not np.can_cast(values.dtype, dtype):
        raise TypeError(f"{what} is {values.dtype}, which the {dtype} factors cannot hold; convert one of them")
    return np.require(values, dtype, ["F_CONTIGUOUS", "ALIGNED"]).ravel(order="F")


def _compressed(a: _Matrix) -> _Matrix:
    if not scipy.sparse.issparse(a):
        a = np.asarray(a)
    if len(a.shape) != 2 or a.shape[0] != a.shape[1]:
        raise ValueError(f"the matrix must be square, but its shape is {a.shape}")
    if isinstance(a, np.ndarray):
        return scipy.sparse.csr_array(a.astype(_floating(a.dtype)))
    return a if a.format in ("csr", "csc") else a.tocsr()


class LU:
    """The factors of a square matrix, as `splu` returns them. Threads may share one; they take turns."""

    def __init__(self, a: _Matrix, **options: _Option) -> None:
        a = _compressed(a)
        self.shape: tuple[int, int] = a.shape
        self.dtype: np.dtype[Any] = _floating(a.dtype)
        settings: dict[str, Any] = {name: value for name, value in options.items() if value is not None}
        if "permutation" in settings:
            settings["permutation"] = [operator.index(column) for column in settings["permutation"]]
        symmetry = settings.pop("symmetry", "general")
        if symmetry not in _SYMMETRIES:
            raise ValueError(f"symmetry must be 'general', 'symmetric' or 'hermitian', not {symmetry!r}")
        self._symmetry = _SYMMETRIES.index(symmetry)
        self._keeps_singular = settings.get("form") == "ldl"
        self._singularity: str | None = None
        self._solver = _core.Solver(np.empty(0, self.dtype), settings)
        self._lock = threading.Lock()
        self._pattern: tuple[Any, ...] | None = None
        self._factored = False
        self.refactor(a)

    def refactor(self, a: _Matrix) -> None:
        """Factor another matrix of this shape. If its pattern is the same, the analysis and the pivots are reused."""
        a = _compressed(a)
        if a.shape != self.shape:
            raise ValueError(f"the matrix has the shape {a.shape}, but the factors have {self.shape}")
        values = _converted(a.data[: a.nnz], self.dtype, "the matrix")
        with self._lock:
            self._singularity = None
            try:
                self._factor(a.format == "csr", a.indptr, a.indices[: a.nnz], values)
            except SingularError as error:
                if not self._keeps_singular:
                    raise
                self._singularity = str(error)
                _warn(f"{error}; it has no solves, but a real symmetric or Hermitian one has an inertia", 2)

    def _factor(self, by_rows: bool, starts: NDArray[Any], inner: NDArray[Any], values: NDArray[Any]) -> None:
        has_pivots, self._factored = self._factored, False
        pattern: tuple[Any, ...] = (by_rows, starts, inner)
        if self._pattern is None or not all(map(np.array_equal, pattern, self._pattern)):
            has_pivots, self._pattern = False, None
            starts, inner = starts.copy(), inner.copy()
            self._solver.analyze(by_rows, starts, inner, values, self._symmetry)
            self._pattern = (by_rows, starts, inner)
        (self._solver.refactor if has_pivots else self._solver.factor)(values)
        self._factored = True

    def solve(self, rhs: ArrayLike, trans: _Trans = "N") -> NDArray[Any]:
        """Solve A x = rhs, or with the transpose ("T") or the conjugate transpose ("H"), for one or more columns.

        Gives a LinAlgWarning if x is huge because the matrix is singular to working precision.
        """
        b = np.asarray(rhs)
        return self._solve(b, trans, b.shape)

    def _solve(self, b: NDArray[Any], trans: _Trans, shape: tuple[int, ...]) -> NDArray[Any]:
        """The solution in this shape."""
        operation = _operation(trans)
        columns = self._columns(b, "the right-hand side")
        x = np.empty_like(columns)

        def shaped() -> NDArray[Any]:
            whole = x if x.size == b.size else x[: b.size] + 1j * x[b.size :]
            return whole.reshape(shape, order="F")

        with self._lock:
            try:
                nearly_singular = self._factors().solve(columns, x, operation)
            except AccuracyError as error:
                figures = dict(self._solver.figures())
                with np.errstate(invalid="ignore"):
                    error.x = shaped()
                error.componentwise_error = figures["componentwise_error"]
                error.normwise_error = figures["normwise_error"]
                raise
        if nearly_singular:
            cause = "the matrix is singular to working precision"
            _warn(f"{cause}: the residual is small, but x may have no correct digit", 3)
        return shaped()

    def _columns(self, vectors: NDArray[Any], what: str) -> NDArray[Any]:
        """One column after the other. Real factors take complex columns as their real and then imaginary parts."""
        if vectors.ndim not in (1, 2) or vectors.shape[0] != self.shape[0]:
            raise ValueError(f"{what} has the shape {vectors.shape}, but the matrix has {self.shape}")
        if vectors.dtype.kind == "c" and self.dtype.kind != "c":
            vectors = np.column_stack([vectors.real, vectors.imag])
        return _converted(vectors, self.dtype, what)

    def condition_estimate(self) -> float:
        """Estimate the condition number in the maximum norm."""
        with self._lock:
            return self._factors().condition_estimate()

    def solution_condition(self, b: ArrayLike, x: ArrayLike, trans: _Trans = "N") -> float:
        """Estimate Skeel's condition number of these solutions, which no scaling of the rows changes."""
        sides, solutions = self._columns(np.asarray(b), "b"), self._columns(np.asarray(x), "x")
        with self._lock:
            return self._factors().solution_condition(sides, solutions, _operation(trans))

    def forward_error_bound(self, b: ArrayLike, x: ArrayLike) -> float:
        """Estimate a bound on ||x - exact|| / ||x|| in the maximum norm, for one solution of A x = b."""
        side, solution = self._columns(np.asarray(b), "b"), self._columns(np.asarray(x), "x")
        with self._lock:
            return self._factors().forward_error_bound(side, solution)

    def slogdet(self) -> tuple[float | complex, float]:
        """The sign or phase of the determinant and the logarithm of its magnitude, as numpy.linalg.slogdet."""
        with self._lock:
            phase, logarithm = self._factors().determinant()
        return (phase if self.dtype.kind == "c" else phase.real), logarithm

    def inertia(self) -> Inertia:
        """Count the positive, negative and zero eigenvalues of a real symmetric or Hermitian matrix."""
        with self._lock:
            return Inertia(*self._solver.inertia())

    @property
    def form(self) -> str:
        """That of the present factors: "lu", "cholesky" or "ldl"."""
        with self._lock:
            return "ldl" if self._singularity else _FORMS[self._factors().form()]

    @property
    def statistics(self) -> dict[str, float]:
        """The figures of the last analysis, factorization and solve, such as "componentwise_error"."""
        with self._lock:
            return dict(self._solver.figures())

    @property
    def nnz(self) -> int:
        """The entries that the factors store."""
        return int(self.statistics["factor_entries"])

    def _factors(self) -> _core.Solver:
        if self._singularity:
            raise SingularError(self._singularity)
        if not self._factored:
            raise ValueError("there are no factors, because the last refactor failed")
        return self._solver


def splu(
    A: _Matrix,
    permc_spec: str | None = None,
    diag_pivot_thresh: float | None = None,
    relax: int | None = None,
    panel_size: int | None = None,
    options: dict[str, Any] | None = None,
    **settings: _Option,
) -> LU:
    """Factor a square matrix, as scipy.sparse.linalg.splu does.

    `permc_spec` "NATURAL" keeps the order of the unknowns, and SciPy's other names leave the choice to sluice.
    `relax`, `panel_size` and `options` tune SuperLU, and are ignored.
    The settings are form, threads, gpus, placement, ordering, permutation, expected_factorizations, pivot_threshold,
    precision, tolerance, deterministic, block_size, memory_limit and gpu_memory_limit.
    With `symmetry` "symmetric" or "hermitian", A holds one triangle of such a matrix.
    With `form` "ldl", a singular matrix gives a LinAlgWarning and has an inertia, and only its solves raise an error.
    """
    if permc_spec is not None:
        settings.setdefault("ordering", _SCIPY_ORDERINGS.get(permc_spec.upper(), permc_spec))
    if diag_pivot_thresh:  # SciPy's 0 means no pivoting, which sluice never risks.
        settings.setdefault("pivot_threshold", diag_pivot_thresh)
    return LU(A, **settings)


def spsolve(A: _Matrix, b: Any, permc_spec: str | None = None, use_umfpack: bool = True, **settings: Any) -> Any:
    """Solve A x = b, as scipy.sparse.linalg.spsolve does, but raise an error where that would warn and return NaN.

    A single column gives a one-dimensional x, and several sparse columns a sparse one. `use_umfpack` is ignored.
    The settings are those of `splu`.
    """
    a = _compressed(A)
    dense = b.toarray() if scipy.sparse.issparse(b) else np.asarray(b)
    precision = np.finfo(_floating(dense.dtype)).dtype
    dtype = np.promote_types(_floating(a.dtype), precision)
    lu = splu(a if a.dtype == dtype else a.astype(dtype), permc_spec, **settings)
    x = lu._solve(dense, "N", dense.shape[:1] if dense.shape[1:] == (1,) else dense.shape)
    if x.ndim == 1 or not scipy.sparse.issparse(b):
        return x
    return (scipy.sparse.csc_matrix if scipy.sparse.isspmatrix(A) else scipy.sparse.csc_array)(x)
