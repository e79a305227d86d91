"""What is done with factors besides a checked solve."""

import os
import threading
from collections.abc import Callable
from typing import Any, NamedTuple, TypeVar

import numpy as np
import scipy.sparse
from numpy.typing import ArrayLike, NDArray

from . import _core
from ._arrays import Matrix, Trans, operation_of, settings_of
from ._errors import SingularError
from ._homes import HOST, Array, Home

_Self = TypeVar("_Self", bound="Factors")


class Cholesky(NamedTuple):
    """A[i, j] is entry (perm[i], perm[j]) of L times its conjugate transpose."""

    L: Matrix
    perm: NDArray[np.int32]


class Factors:
    """The part of `LU` that holds the factors, reads them and stores them."""

    def _start(
        self, order: int, dtype: np.dtype[Any], options: dict[str, Any], as_matrices: bool, home: Home = HOST
    ) -> None:
        self._home = home
        self.shape: tuple[int, int] = (order, order)
        self.dtype: np.dtype[Any] = dtype
        settings, self._symmetry = settings_of(options)
        self._options = {**options, **settings}
        self._as_matrices = as_matrices  # Whether sparse results are SciPy's matrices, and not its arrays.
        self._keeps_singular = settings.get("form") == "ldl"
        self._singularity: str | None = None
        self._solver = _core.Solver(np.empty(0, dtype), {**home.settings(), **settings})
        self._lock = threading.Lock()
        self._pattern: tuple[Any, ...] | None = None
        self._triangles: tuple[Any, ...] | None = None
        self._factored = False

    @classmethod
    def _loaded(cls: type[_Self], source: bytes, is_path: bool, options: dict[str, Any], as_matrices: bool) -> _Self:
        order, is_complex, is_single = _core.stored_matrix_type(source, is_path)
        factors = cls.__new__(cls)
        factors._start(order, np.dtype(("dD", "fF")[is_single][is_complex]), options, as_matrices)
        factors._solver.load(source, is_path)
        factors._factored = True
        return factors

    def _factors(self) -> _core.Solver:
        if self._singularity:
            raise SingularError(self._singularity)
        if not self._factored:
            raise ValueError("there are no factors, because the last refactor failed")
        return self._solver

    def _columns(self, vectors: Any, what: str) -> Array:
        return self._home.columns(self._home.array(vectors), self.shape, self.dtype, what)

    def _unchecked(self, method: Callable[[_core.Solver, Array, Array, int], None], b: Any, trans: Trans) -> Array:
        sides = self._home.array(b)
        columns = self._columns(sides, "b")
        x = self._home.empty_like(columns)
        with self._lock, self._home.turn():
            method(self._factors(), columns, x, operation_of(trans))
        return self._home.shaped(x, sides.shape)

    def _sparse(self, arrays: tuple[NDArray[Any], ...]) -> Matrix:
        values, rows, starts = arrays
        narrow = starts.astype(np.int32) if starts[-1] < 2**31 else starts  # Or SciPy would widen the rows.
        kind = scipy.sparse.csc_matrix if self._as_matrices else scipy.sparse.csc_array
        return kind((values, rows, narrow), shape=self.shape)

    def apply(self, b: ArrayLike, trans: Trans = "N") -> Array:
        """Solve with the factors alone, without refinement or a check: one fixed linear operator.

        It stays the same until `refactor`, `solve` or an estimate replaces the factors.
        """
        return self._unchecked(_core.Solver.apply, b, trans)

    def solve_half(self, b: ArrayLike, trans: Trans = "N") -> Array:
        """Solve with F = L[perm] of `cholesky`, for which A = F @ F.conj().T. It is not checked.

        For white noise b, trans="H" gives a sample whose covariance is the inverse of A.
        """
        return self._unchecked(_core.Solver.solve_half, b, trans)

    def _read(self) -> tuple[Any, ...]:
        """All four are read at once, and kept until `refactor`, so they fit together whatever a solve does between."""
        with self._lock:
            if self._triangles is None:
                lower, upper, perm_r, perm_c = self._factors().triangles()
                self._triangles = (self._sparse(lower), self._sparse(upper), perm_r, perm_c)
            return self._triangles

    @property
    def L(self) -> Matrix:
        """The lower factor, with a unit diagonal. As in SciPy, A[i, j] is (L @ U)[perm_r[i], perm_c[j]]."""
        return self._read()[0]

    @property
    def U(self) -> Matrix:
        """The upper factor."""
        return self._read()[1]

    @property
    def perm_r(self) -> NDArray[np.int32]:
        """The place of each row of A in L @ U."""
        return np.asarray(self._read()[2])

    @property
    def perm_c(self) -> NDArray[np.int32]:
        """The place of each column of A in L @ U."""
        return np.asarray(self._read()[3])

    def cholesky(self) -> Cholesky:
        """Cholesky's factor of a positive definite matrix, and its permutation."""
        with self._lock:
            lower, _, perm, _ = self._factors().cholesky()
        return Cholesky(self._sparse(lower), perm)

    def selected_inverse(self) -> Matrix:
        """The entries of the inverse on its diagonal and on the pattern of A.T, as a sparse matrix."""
        with self._lock:
            return self._sparse(self._factors().selected_inverse())

    @property
    def rank(self) -> int:
        """The rank of the matrix. It needs singular="solve"."""
        with self._lock:
            return self._factors().rank()

    def null_space(self, trans: Trans = "N") -> NDArray[Any]:
        """An orthonormal basis of the null space of A, A.T or A.conj().T, in columns. It needs singular="solve"."""
        with self._lock:
            basis = self._factors().null_space(operation_of(trans))
        return basis.reshape((self.shape[0], basis.size // max(self.shape[0], 1)), order="F")

    def save(self, path: str | bytes | os.PathLike[Any]) -> None:
        """Write the matrix and its factors to a file, whole or not at all, for `sluice.load` of any later release."""
        name = os.fsencode(path)
        if b"\0" in name:
            raise ValueError("the path holds a null byte")
        with self._lock:
            self._factors().save(name)

    def __reduce__(self) -> tuple[Any, ...]:
        """The pickle keeps the settings, but does not ask for a GPU, which the next process may not have."""
        from . import _unpickle

        wishes = {"placement": self._options.get("placement") == "gpu", "gpus": self._options.get("gpus")}
        options = {name: value for name, value in self._options.items() if not wishes.get(name)}
        with self._lock:
            return _unpickle, (self._factors().to_bytes(), options, self._as_matrices)
