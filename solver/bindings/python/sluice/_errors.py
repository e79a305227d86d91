"""The errors and the warning."""

import warnings
from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

NEARLY_SINGULAR = "the matrix is singular to working precision: the residual is small, but x may have no correct digit"


class SingularError(np.linalg.LinAlgError, RuntimeError):
    """The matrix has no inverse. SciPy raises a RuntimeError for this, and NumPy a LinAlgError."""


class AccuracyError(np.linalg.LinAlgError, RuntimeError):
    """The backward error stayed above the tolerance. `x` is the best solution found, and the rest are its errors."""

    x: NDArray[Any]
    componentwise_error: float
    normwise_error: float

    def _describe(self, x: Any, figures: Mapping[str, float]) -> None:
        """Fill in the attributes, from the solver's figures."""
        self.x = x
        self.componentwise_error = figures["componentwise_error"]
        self.normwise_error = figures["normwise_error"]


class IndefiniteError(np.linalg.LinAlgError):
    """The form "cholesky" was asked for, and the matrix is not definite."""


def warn(message: str, stacklevel: int) -> None:
    from scipy.linalg import LinAlgWarning  # Only here, because it is slow to import.

    warnings.warn(message, LinAlgWarning, stacklevel=stacklevel + 1)
