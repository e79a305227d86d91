"""Solves that PyTorch can differentiate, in the values of the matrix and in the right-hand side."""

import weakref
from collections import defaultdict
from typing import Any

import torch

from ._arrays import Option
from ._batch import BatchLU
from ._homes import Compressed, TorchHome, compressed_anywhere, pattern_anywhere
from ._lu import LU

__all__ = ["Solver", "solve"]


class _Factored:
    """Factors that one result and its derivatives use, with the row and the column of each value."""

    def __init__(self, factors: LU | BatchLU, rows: torch.Tensor, cols: torch.Tensor, symmetry: Option) -> None:
        self.factors, self.rows, self.cols, self.symmetry = factors, rows, cols, symmetry

    def solve(self, b: torch.Tensor, adjoint: bool) -> torch.Tensor:
        """b has the shape (n, k), or (systems, n, k)."""
        if isinstance(self.factors, LU):
            return self.factors.solve(b, "H" if adjoint else "N").clone()
        x = torch.empty_like(b)
        for k in range(b.shape[-1]):
            x[..., k] = self.factors.solve(b[..., k], "H" if adjoint else "N")
        return x

    def on_pattern(self, left: torch.Tensor, right: torch.Tensor) -> torch.Tensor:
        """For each value, the sum of the entries of left @ right.mH that it stands for."""
        own = (left[..., self.rows, :] * right[..., self.cols, :].conj()).sum(-1)
        if self.symmetry in (None, "general"):
            return own
        mirrored = (left[..., self.cols, :] * right[..., self.rows, :].conj()).sum(-1) * (self.rows != self.cols)
        return own + (mirrored.conj() if self.symmetry == "hermitian" else mirrored)


class _Solve(torch.autograd.Function):  # type: ignore[misc]
    """Its derivatives are made of itself, so they can be differentiated too."""

    @staticmethod
    def forward(ctx: Any, values: torch.Tensor, b: torch.Tensor, factored: _Factored, adjoint: bool) -> torch.Tensor:
        x = factored.solve(b, adjoint)
        ctx.factored, ctx.adjoint = factored, adjoint
        ctx.save_for_backward(values, x)
        return x

    @staticmethod
    def backward(ctx: Any, of_x: torch.Tensor) -> tuple[torch.Tensor | None, torch.Tensor, None, None]:
        values, x = ctx.saved_tensors
        of_b = _Solve.apply(values, of_x, ctx.factored, not ctx.adjoint)
        pair = (x, of_b) if ctx.adjoint else (of_b, x)
        return -ctx.factored.on_pattern(*pair) if ctx.needs_input_grad[0] else None, of_b, None, None


class Solver:
    """Solves again and again with one pattern, and keeps its analysis.

    The pattern is a matrix in CSR or CSC, of PyTorch or SciPy, or the pair (indptr, indices). The settings are those of
    `sluice.splu`. Each result holds its factors for as long as it can be differentiated. Then they serve a later call.
    """

    def __init__(self, pattern: Any, **settings: Option) -> None:
        self._pattern = pattern_anywhere(pattern)
        self._settings = settings
        self._on_device: dict[torch.device, tuple[torch.Tensor, ...]] = {}
        self._spares: dict[tuple[Any, ...], list[LU | BatchLU]] = defaultdict(list)

    def __getstate__(self) -> dict[str, Any]:
        """A copy or a pickle leaves the factors behind."""
        return {**self.__dict__, "_on_device": {}, "_spares": defaultdict(list)}

    def __call__(self, values: torch.Tensor, b: torch.Tensor) -> torch.Tensor:
        """Solve for values of shape (entries,) and b of shape (n,) or (n, k).

        A batch has values of shape (systems, entries), and b of shape (n,), (systems, n) or (systems, n, k).
        """
        if not isinstance(values, torch.Tensor) or not isinstance(b, torch.Tensor):
            raise TypeError(f"the values and b must be tensors, not {type(values).__name__} and {type(b).__name__}")
        order, entries = self._pattern.shape[0], len(self._pattern.inner)
        if values.ndim not in (1, 2) or values.shape[-1] != entries:
            raise ValueError(f"the values have the shape {tuple(values.shape)}, but the pattern has {entries} entries")
        if b.device != values.device:
            raise ValueError(f"the values lie on {values.device}, but b lies on {b.device}")
        leading = (*values.shape[:-1], order)
        sides = b.expand(leading) if b.shape == (order,) else b
        if sides.shape[: len(leading)] != leading or sides.ndim > len(leading) + 1:
            raise ValueError(f"b has the shape {tuple(b.shape)}, but needs {leading}, or one more axis for columns")
        dtype = torch.promote_types(values.dtype, b.dtype)
        dtype = torch.promote_types(
            dtype, torch.float32 if dtype.is_floating_point or dtype.is_complex else torch.double
        )
        values, columns = values.to(dtype), (sides[..., None] if sides.ndim == len(leading) else sides).to(dtype)
        x = _Solve.apply(values, columns, self._factor(values.detach()), False)
        return x.reshape(sides.shape)

    def _indices(self, device: torch.device) -> tuple[torch.Tensor, ...]:
        """The starts and the inner indices, and the row and the column of each entry."""
        if device not in self._on_device:
            with torch.inference_mode(False):  # later calls may need to save them for a backward pass
                given = (self._pattern.starts, self._pattern.inner)
                starts, inner = (TorchHome(device).array(a).long().clone() for a in given)
                outer = torch.bucketize(torch.arange(len(inner), device=device), starts[1:], right=True)
            self._on_device[device] = (starts, inner, *((outer, inner) if self._pattern.by_rows else (inner, outer)))
        return self._on_device[device]

    def _factor(self, values: torch.Tensor) -> _Factored:
        starts, inner, rows, cols = self._indices(values.device)
        matrix = Compressed(self._pattern.by_rows, starts, inner, values)
        spares = self._spares[values.dtype, values.device, values.ndim]
        if spares:
            factors = spares.pop()
            factors.refactor(values if isinstance(factors, BatchLU) else matrix)
        else:
            factors = LU(matrix, **self._settings) if values.ndim == 1 else BatchLU(matrix, values, **self._settings)
        factored = _Factored(factors, rows, cols, self._settings.get("symmetry"))
        weakref.finalize(factored, spares.append, factors)
        return factored


def solve(A: Any, b: torch.Tensor, values: torch.Tensor | None = None, **settings: Option) -> torch.Tensor:
    """Solve A x = b once, on the device of the tensors. The backward pass reuses the factors.

    A is a sparse tensor, or a batch of them in CSR or CSC with one pattern. With `values`, it only gives the pattern.
    The shapes and the settings are those of `Solver`.
    """
    if values is not None:
        return Solver(A, **settings)(values, b)
    if not isinstance(A, torch.Tensor) or A.layout == torch.strided:
        raise TypeError("A must be a sparse tensor, or else a pattern that comes with `values`")
    if A.ndim == 3 and A.layout not in (torch.sparse_csr, torch.sparse_csc):
        raise TypeError("a batch must be in CSR or CSC")
    if A.ndim != 3:
        matrix = compressed_anywhere(A)
        return Solver(matrix, **settings)(matrix.values, b)
    by_rows = A.layout == torch.sparse_csr
    starts, inner = (A.crow_indices(), A.col_indices()) if by_rows else (A.ccol_indices(), A.row_indices())
    if A.shape[1] != A.shape[2] or len(starts) == 0 or (starts != starts[0]).any() or (inner != inner[0]).any():
        raise ValueError("a batch needs square matrices that all have one pattern")
    return Solver(Compressed(by_rows, starts[0], inner[0], inner[0]), **settings)(A.values(), b)
