"""From the caller's arrays and settings to those that sluice._core takes, and back."""

import operator
from collections.abc import Iterable
from typing import Any, Literal

import numpy as np
import scipy.sparse
from numpy.typing import ArrayLike, NDArray

Matrix = Any  # A SciPy sparse array or matrix of any format, or a dense two-dimensional array.
Option = float | str | Iterable[int] | None
Trans = Literal["N", "T", "H", "n", "t", "h"]
_OPERATIONS = ("N", "T", "H")
_SYMMETRIES = ("general", "symmetric", "hermitian")


def operation_of(trans: Trans) -> int:
    if not isinstance(trans, str) or trans.upper() not in _OPERATIONS:
        raise ValueError(f"trans must be 'N', 'T' or 'H', not {trans!r}")
    return _OPERATIONS.index(trans.upper())


def floating(dtype: np.dtype[Any]) -> np.dtype[Any]:
    """The type that the solver holds such numbers in."""
    if dtype.kind in "biu":
        return np.dtype(np.float64)
    if dtype.char in "efdFD":
        return np.promote_types(dtype, np.float32)
    raise TypeError(f"cannot solve with numbers of type {dtype}; convert them to float64 or complex128")


def require_square(shape: tuple[int, ...]) -> None:
    if len(shape) != 2 or shape[0] != shape[1]:
        raise ValueError(f"the matrix must be square, but its shape is {tuple(shape)}")


def compressed(a: Matrix) -> Matrix:
    if not scipy.sparse.issparse(a):
        a = np.asarray(a)
    require_square(a.shape)
    if isinstance(a, np.ndarray):
        return scipy.sparse.csr_array(a.astype(floating(a.dtype)))
    return a if a.format in ("csr", "csc") else a.tocsr()


def settings_of(options: dict[str, Any]) -> tuple[dict[str, Any], int]:
    """The solver's settings, and the number of the symmetry that the options name."""
    settings = {name: value for name, value in options.items() if value is not None}
    if "permutation" in settings:
        settings["permutation"] = [operator.index(column) for column in settings["permutation"]]
    symmetry = settings.pop("symmetry", "general")
    if symmetry not in _SYMMETRIES:
        raise ValueError(f"symmetry must be 'general', 'symmetric' or 'hermitian', not {symmetry!r}")
    return settings, _SYMMETRIES.index(symmetry)


def dense(vectors: Any) -> NDArray[Any]:
    return np.asarray(vectors.toarray() if scipy.sparse.issparse(vectors) else vectors)


def unknowns(chosen: ArrayLike, order: int, what: str) -> NDArray[np.int64]:
    """The numbers of some unknowns, which may be given as a mask."""
    numbers = np.asarray(chosen)
    if numbers.dtype.kind == "b" and numbers.shape == (order,):
        numbers = np.flatnonzero(numbers)
    if numbers.ndim != 1 or (numbers.size > 0 and numbers.dtype.kind not in "iu"):
        raise ValueError(f"{what} must be a list of whole numbers, or a mask of length {order}")
    return np.ascontiguousarray(numbers, np.int64)
