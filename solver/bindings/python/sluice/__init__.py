"""A sparse direct solver that checks every answer, with the calls of scipy.sparse.linalg."""

import os
from collections.abc import Callable
from typing import Any

import numpy as np
import scipy.sparse
from numpy.typing import ArrayLike

from . import _core
from ._arrays import Matrix, Option, floating
from ._batch import BatchLU
from ._errors import AccuracyError, IndefiniteError, SingularError
from ._factors import Cholesky
from ._homes import compressed_anywhere
from ._lu import LU, Inertia
from ._ranks import DistributedLU
from ._schur import Schur

__all__ = [
    "LU",
    "AccuracyError",
    "BatchLU",
    "Cholesky",
    "DistributedLU",
    "IndefiniteError",
    "Inertia",
    "Schur",
    "SingularError",
    "factorized",
    "load",
    "schur",
    "splu",
    "splu_batch",
    "splu_distributed",
    "spsolve",
]
__version__ = _core.version

# Pickles and tracebacks name the classes by the package, whichever of its files defines them.
for _class in (LU, AccuracyError, BatchLU, Cholesky, DistributedLU, IndefiniteError, Inertia, Schur, SingularError):
    _class.__module__ = __name__

_SCIPY_ORDERINGS = {"NATURAL": "natural", "MMD_ATA": "auto", "MMD_AT_PLUS_A": "auto", "COLAMD": "auto"}


def splu(
    A: Matrix,
    permc_spec: str | None = None,
    diag_pivot_thresh: float | None = None,
    relax: int | None = None,
    panel_size: int | None = None,
    options: dict[str, Any] | None = None,
    **settings: Option,
) -> LU:
    """Factor a square matrix, as scipy.sparse.linalg.splu does.

    A matrix of PyTorch or CuPy is factored where it lies, and its solutions are arrays of that library.
    `permc_spec` "NATURAL" keeps the order of the unknowns, and SciPy's other names leave the choice to sluice.
    `relax`, `panel_size` and `options` tune SuperLU, and are ignored.
    The settings are form, threads, gpus, placement, ordering, permutation, expected_factorizations, pivot_threshold,
    precision, tolerance, singular, deterministic, block_size, memory_limit and gpu_memory_limit.
    With `singular` "solve", the factors have a `rank` and a `null_space`, and give solutions of least norm.
    With `symmetry` "symmetric" or "hermitian", A holds one triangle of such a matrix.
    With `form` "ldl", a singular matrix gives a LinAlgWarning and has an inertia, and only its solves raise an error.
    """
    if permc_spec is not None:
        settings.setdefault("ordering", _SCIPY_ORDERINGS.get(permc_spec.upper(), permc_spec))
    if diag_pivot_thresh:  # SciPy's 0 means no pivoting, which sluice never risks.
        settings.setdefault("pivot_threshold", diag_pivot_thresh)
    return LU(A, **settings)


def spsolve(A: Matrix, b: Any, permc_spec: str | None = None, use_umfpack: bool = True, **settings: Any) -> Any:
    """Solve A x = b, as scipy.sparse.linalg.spsolve does, but raise an error where that would warn and return NaN.

    A single column gives a one-dimensional x, and several sparse columns a sparse one. `use_umfpack` is ignored.
    The settings are those of `splu`.
    """
    a = compressed_anywhere(A)
    is_sparse = scipy.sparse.issparse(b)
    sides = b if is_sparse else a.home.array(b)
    precision = np.finfo(floating(b.dtype if is_sparse else a.home.dtype(sides))).dtype
    values = a.home.packed(a.home.array(a.values), np.promote_types(a.dtype, precision))
    lu = splu(a._replace(values=values), permc_spec, **settings)
    x = lu._solve(sides, None, (0, None, None), sides.shape[:1] if sides.shape[1:] == (1,) else sides.shape)
    if not scipy.sparse.issparse(x):
        return x
    return (scipy.sparse.csc_matrix if scipy.sparse.isspmatrix(A) else scipy.sparse.csc_array)(x)


def splu_batch(pattern: Any, values: Any, **settings: Option) -> BatchLU:
    """Factor many systems with one pattern, whose values have the shape (systems, entries).

    The pattern is a sparse matrix in CSR or CSC, whose own values are not used, or the pair (indptr, indices) of CSR.
    Values on a GPU, from PyTorch or CuPy, are factored there. The settings are those of `splu`, for LU in full
    precision.
    """
    return BatchLU(pattern, values, **settings)


def splu_distributed(rows: Matrix, comm: Any, **settings: Option) -> DistributedLU:
    """Factor a matrix on the ranks of an mpi4py communicator, each of which passes a block of consecutive rows.

    The blocks follow the order of the ranks, have all columns, and may be empty. As in `splu`, they may be PyTorch's or
    CuPy's, on a GPU, and the settings are the same.
    """
    return DistributedLU(rows, comm, **settings)


def factorized(A: Matrix, **settings: Any) -> Callable[..., Any]:
    """Factor a square matrix, and return the function that solves with it, as scipy.sparse.linalg.factorized does."""
    return splu(A, **settings).solve


def load(path: str | bytes | os.PathLike[Any], **settings: Option) -> LU:
    """Load what `LU.save` has written. The factors solve on the CPU, and the settings are those of `splu`.

    A file that is cut or damaged raises a ValueError.
    """
    with open(path, "rb"):  # For Python's own errors, such as FileNotFoundError.
        return LU._loaded(os.fsencode(path), True, settings, False)


def _unpickle(stored: bytes, settings: dict[str, Any], as_matrices: bool) -> LU:
    """Pickles name this function, so every later release keeps it."""
    return LU._loaded(stored, False, settings, as_matrices)


def schur(A: Matrix, keep: ArrayLike, **settings: Option) -> Schur:
    """Eliminate all unknowns but those in `keep`, which leaves their dense Schur complement in `.matrix`.

    A may be singular, but the part that is eliminated must not be. The settings are those of `splu`.
    """
    return Schur(A, keep, **settings)
