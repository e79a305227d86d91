"""The Schur complement."""

import threading
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import _core
from ._arrays import Matrix, Option, dense, floating, settings_of, unknowns
from ._homes import HOST, compressed_on_host


class Schur:
    """A matrix with all unknowns but those in `keep` eliminated, as `schur` returns it.

    `matrix` is the dense Schur complement, with its rows and columns in the order of `keep`.
    A x = b is solved by `expand(b, numpy.linalg.solve(matrix, condense(b)))`.
    """

    matrix: NDArray[Any]

    def __init__(self, a: Matrix, keep: ArrayLike, **options: Option) -> None:
        a = compressed_on_host(a)
        self.shape: tuple[int, int] = a.shape
        self.dtype: np.dtype[Any] = floating(a.dtype)
        self.keep: NDArray[np.int64] = unknowns(keep, a.shape[0], "keep").copy()
        self._keep = self.keep.copy()
        settings, self._symmetry = settings_of(options)
        self._schur = _core.Schur(np.empty(0, self.dtype), settings)
        self._lock = threading.Lock()
        self._pattern: tuple[Any, ...] | None = None
        self.refactor(a)

    def refactor(self, a: Matrix) -> None:
        """Take another matrix of this shape. If its pattern is the same, the analysis and the pivots are reused."""
        a = compressed_on_host(a)
        if a.shape != self.shape:
            raise ValueError(f"the matrix has the shape {a.shape}, but the last one had {self.shape}")
        values = HOST.flat(a.data[: a.nnz], self.dtype, "the matrix")
        pattern: tuple[Any, ...] = (a.format == "csr", a.indptr.copy(), a.indices[: a.nnz].copy())
        with self._lock:
            self.matrix = np.broadcast_to(np.array(np.nan, self.dtype), (self._keep.size,) * 2)  # in case of a failure
            if self._pattern is None or not all(map(np.array_equal, pattern, self._pattern)):
                self._pattern = None
                self._schur.analyze(pattern[0], pattern[1], pattern[2], values, self._symmetry, self._keep)
                self._pattern = pattern
            matrix = np.empty(self._keep.size**2, self.dtype)
            self._schur.factor(values, matrix)
            self.matrix = matrix.reshape((self._keep.size, self._keep.size), order="F")

    def condense(self, b: ArrayLike) -> Any:
        """The right-hand sides of the kept unknowns, for one or more columns b of the whole system."""
        sides = dense(b)
        columns = HOST.columns(sides, self.shape, self.dtype, "b")
        g = np.empty(columns.size // max(self.shape[0], 1) * self._keep.size, self.dtype)
        with self._lock:
            self._schur.condense(columns, g)
        return HOST.shaped(g, (self._keep.size, *sides.shape[1:]))

    def expand(self, b: ArrayLike, kept_x: ArrayLike) -> Any:
        """The whole solution for b, given that of the kept unknowns."""
        sides, known = dense(b), dense(kept_x)
        if known.shape != (self._keep.size, *sides.shape[1:]):
            raise ValueError(f"kept_x has the shape {known.shape}, but b has {sides.shape} and keep {self._keep.shape}")
        if "c" in (sides.dtype.kind, known.dtype.kind):
            sides, known = (each.astype(np.result_type(each.dtype, np.complex64)) for each in (sides, known))
        columns = HOST.columns(sides, self.shape, self.dtype, "b")
        x = np.empty_like(columns)
        with self._lock:
            self._schur.expand(columns, HOST.columns(known, (self._keep.size,) * 2, self.dtype, "kept_x"), x)
        return HOST.shaped(x, sides.shape)

    @property
    def statistics(self) -> dict[str, float]:
        """The figures of the last analysis and elimination, and those of the last check or solve."""
        with self._lock:
            return dict(self._schur.figures())
