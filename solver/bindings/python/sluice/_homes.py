"""Where the arrays of a solver live: in NumPy on the host, in PyTorch, or in CuPy.

They reach the solver through DLPack. PyTorch and CuPy are used only once the caller has handed over one of their
arrays.
"""

import contextlib
import importlib
import sys
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
import scipy.sparse
from numpy.typing import NDArray

from ._arrays import Matrix, compressed, dense, floating, require_square

Array = Any  # A dense array of any of the three libraries.


class Home:
    """NumPy, and what all three have in common."""

    gpu: int | None = None
    library: Any = np

    def settings(self) -> dict[str, Any]:
        """Those that tell the solver where the arrays lie."""
        return {} if self.gpu is None else {"arrays_on_gpu": True, "gpu_id": self.gpu, "placement": "gpu"}

    def array(self, given: Any) -> Array:
        return dense(given)

    def to_numpy(self, array: Array) -> NDArray[Any]:
        return np.asarray(array)

    def dtype(self, array: Array) -> np.dtype[Any]:
        dtype: np.dtype[Any] = np.dtype(array.dtype)
        return dtype

    def packed(self, array: Array, dtype: np.dtype[Any]) -> Array:
        """In this type, and row after row without gaps."""
        return np.require(array, dtype, ["C_CONTIGUOUS", "ALIGNED"])

    def copy(self, array: Array) -> Array:
        return array.copy()

    def same(self, one: Array, other: Array) -> bool:
        return one.shape == other.shape and bool((one == other).all())

    def current(self) -> contextlib.AbstractContextManager[Any]:
        """Makes the GPU the library's current one."""
        return contextlib.nullcontext()

    def wait(self) -> None:
        """Waits for the caller's current stream on the GPU, and for no other."""

    @contextlib.contextmanager
    def turn(self) -> Iterator[None]:
        """For a call of the solver, which finishes its own work before it returns."""
        with self.current():
            self.wait()
            yield

    def flat(self, array: Array, dtype: np.dtype[Any], what: str) -> Array:
        """Row after row, in the type of the factors. The values lose no digits on the way."""
        given = self.dtype(array)
        if given.kind not in "biu" and not np.can_cast(given, dtype):
            raise TypeError(f"{what} is {given}, which the {dtype} factors cannot hold; convert one of them")
        return self.packed(array, dtype).reshape(-1)

    def columns(self, vectors: Array, shape: tuple[int, int], dtype: np.dtype[Any], what: str) -> Array:
        """One column after the other. Real factors take complex columns as their real and then imaginary parts."""
        if vectors.ndim not in (1, 2) or vectors.shape[0] != shape[0]:
            raise ValueError(f"{what} has the shape {tuple(vectors.shape)}, but the matrix has {shape}")
        with self.current():
            rows = vectors.T if vectors.ndim == 2 else vectors[None]
            if self.dtype(rows).kind == "c" and dtype.kind != "c":
                rows = self.library.vstack([rows.real, rows.imag])
            return self.flat(rows, dtype, what)

    def empty_like(self, array: Array) -> Array:
        with self.current():
            return self.library.empty_like(array)

    def shaped(self, columns: Array, shape: tuple[int, ...]) -> Array:
        """The way back from `columns`."""
        size = int(np.prod(shape))
        with self.current(), np.errstate(invalid="ignore"):
            whole = columns if len(columns) == size else columns[:size] + 1j * columns[size:]
        return whole if len(shape) == 1 else whole.reshape(shape[::-1]).T


HOST = Home()


class TorchHome(Home):
    def __init__(self, device: Any) -> None:
        if device.type not in ("cpu", "cuda"):
            raise TypeError(f"tensors must lie on the CPU or on a CUDA device, not on {device}")
        self.library, self._device = sys.modules["torch"], device
        self.gpu = device.index if device.type == "cuda" else None

    def array(self, given: Any) -> Array:
        if not _is_tensor(given):
            foreign = hasattr(given, "__dlpack__") and not isinstance(given, np.ndarray)
            given = self.library.from_dlpack(given if foreign else dense(given).copy())
        return given.detach().to_dense().to(self._device).resolve_conj().resolve_neg()

    def to_numpy(self, array: Array) -> NDArray[Any]:
        return np.asarray(array.cpu().numpy())

    def dtype(self, array: Array) -> np.dtype[Any]:
        return np.dtype(str(array.dtype).removeprefix("torch."))

    def packed(self, array: Array, dtype: np.dtype[Any]) -> Array:
        return array.to(getattr(self.library, dtype.name)).contiguous()

    def copy(self, array: Array) -> Array:
        return array.clone()

    def current(self) -> Any:
        return super().current() if self.gpu is None else self.library.cuda.device(self.gpu)

    def wait(self) -> None:
        if self.gpu is not None:
            self.library.cuda.current_stream().synchronize()


class CupyHome(Home):
    def __init__(self, device: Any) -> None:
        self.library, self.gpu = sys.modules["cupy"], device.id

    def array(self, given: Any) -> Array:
        with self.current():
            if hasattr(given, "toarray"):
                given = given.toarray()
            foreign = hasattr(given, "__dlpack__") and not isinstance(given, np.ndarray | self.library.ndarray)
            return self.library.asarray(self.library.from_dlpack(given) if foreign else given)

    def to_numpy(self, array: Array) -> NDArray[Any]:
        return np.asarray(array.get())

    def packed(self, array: Array, dtype: np.dtype[Any]) -> Array:
        with self.current():
            return self.library.ascontiguousarray(array, dtype)

    def copy(self, array: Array) -> Array:
        with self.current():
            return array.copy()

    def same(self, one: Array, other: Array) -> bool:
        with self.current():
            return super().same(one, other)

    def current(self) -> Any:
        return self.library.cuda.Device(self.gpu)

    def wait(self) -> None:
        self.library.cuda.get_current_stream().synchronize()


def _is_of(module: str, name: str, given: Any) -> bool:
    return module in sys.modules and isinstance(given, getattr(sys.modules[module], name))


def _is_tensor(given: Any) -> bool:
    return _is_of("torch", "Tensor", given)


def home_of(array: Any) -> Home:
    """That of a dense array."""
    if _is_tensor(array):
        return TorchHome(array.device)
    return CupyHome(array.device) if _is_of("cupy", "ndarray", array) else HOST


class Compressed(NamedTuple):
    """A square matrix in CSR or CSC, with its arrays in their own home."""

    by_rows: bool
    starts: Array
    inner: Array
    values: Array

    @property
    def shape(self) -> tuple[int, int]:
        return (len(self.starts) - 1,) * 2

    @property
    def home(self) -> Home:
        return home_of(self.values)

    @property
    def dtype(self) -> np.dtype[Any]:
        """The type that the solver holds its numbers in."""
        return floating(self.home.dtype(self.values))


def _compressed_tensor(a: Any) -> Compressed:
    """Its values keep their place in the graph of derivatives."""
    torch = sys.modules["torch"]
    if a.layout == torch.sparse_csr:
        return Compressed(True, a.crow_indices(), a.col_indices(), a.values())
    if a.layout == torch.sparse_csc:
        return Compressed(False, a.ccol_indices(), a.row_indices(), a.values())
    triplets = (a if a.is_sparse else a.to_sparse()).coalesce()
    rows, cols = triplets.indices()
    starts = torch.searchsorted(rows, torch.arange(a.shape[0] + 1, device=a.device))
    return Compressed(True, starts, cols, triplets.values())


def compressed_anywhere(a: Matrix) -> Compressed:
    """A dense tensor on the CPU counts as a NumPy array."""
    if isinstance(a, Compressed):
        return a
    if _is_tensor(a) and (a.device.type != "cpu" or a.layout != sys.modules["torch"].strided):
        require_square(a.shape)
        return _compressed_tensor(a)
    if _is_of("cupy", "ndarray", a):
        require_square(a.shape)
        with a.device:
            a = importlib.import_module("cupyx.scipy.sparse").csr_matrix(a.astype(floating(a.dtype)))
    if _is_of("cupyx.scipy.sparse", "spmatrix", a):
        require_square(a.shape)
        a = a if a.format in ("csr", "csc") else a.tocsr()
    else:
        a = compressed(a)
    return Compressed(a.format == "csr", a.indptr, a.indices[: a.nnz], a.data[: a.nnz])


def rows_anywhere(rows: Matrix) -> tuple[Compressed, int]:
    """Some rows of a matrix in CSR, and the number of their columns."""
    is_cupys = _is_of("cupy", "ndarray", rows) or _is_of("cupyx.scipy.sparse", "spmatrix", rows)
    a: Any = rows if is_cupys or _is_tensor(rows) or scipy.sparse.issparse(rows) else np.asarray(rows)
    if len(a.shape) != 2:
        raise ValueError(f"a block of rows has two dimensions, but its shape is {tuple(a.shape)}")
    if _is_tensor(a):
        is_by_columns = a.layout == sys.modules["torch"].sparse_csc
        return _compressed_tensor(a.to_sparse_coo() if is_by_columns else a), a.shape[1]
    if is_cupys:
        with (a if _is_of("cupy", "ndarray", a) else a.data).device:
            a = importlib.import_module("cupyx.scipy.sparse").csr_matrix(a.astype(floating(a.dtype)))
    else:
        a = scipy.sparse.csr_array(a.astype(floating(a.dtype), copy=False))
    return Compressed(True, a.indptr, a.indices[: a.nnz], a.data[: a.nnz]), a.shape[1]


def compressed_on_host(a: Matrix) -> Any:
    """As a matrix of SciPy's."""
    found = compressed_anywhere(a)
    values = found.home.to_numpy(found.home.array(found.values))
    layout = scipy.sparse.csr_array if found.by_rows else scipy.sparse.csc_array
    return layout((values, host_indices(found.inner), host_indices(found.starts)), found.shape)


def pattern_anywhere(pattern: Any) -> Compressed:
    """A pattern whose values come apart from it, in its order of entries. So it cannot be converted."""
    if isinstance(pattern, tuple) and len(pattern) == 2:
        starts, inner = (home_of(array).array(array) for array in pattern)
        return Compressed(True, starts, inner, inner)
    layout = str(pattern.layout) if _is_tensor(pattern) else getattr(pattern, "format", "")
    if not isinstance(pattern, Compressed) and not layout.endswith(("csr", "csc")):
        raise TypeError("the pattern must be a sparse matrix in CSR or CSC, or the pair (indptr, indices) of CSR")
    return compressed_anywhere(pattern)


def host_indices(indices: Array) -> NDArray[Any]:
    return np.ascontiguousarray(home_of(indices).to_numpy(indices))
