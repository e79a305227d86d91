"""Files that SciPy, NumPy, MATLAB and PETSc wrote themselves.

Those in fixtures/petsc hold A and B below, times 1 + 2i where they are complex. They come from MatView and VecView of
PETSc 3.18, in its four builds with real or complex scalars and 32- or 64-bit integers.
"""

import io
import subprocess
from pathlib import Path
from typing import Any

import numpy as np
import pytest
import scipy.io
import scipy.sparse as sp
from program import BUILD, ROOT, refusal, sluice

A = np.array([[4, 0, -1], [0, 2.5, 0], [3, 0, 8]])
B = np.array([1.0, 5, 27])
X = [1, 2, 3]
PETSC = ROOT / "tests/io/fixtures/petsc"
MATLABS_OWN = Path(scipy.io.__file__).parent / "matlab/tests/data"
needs_matio = pytest.mark.skipif(
    "matio_FOUND:INTERNAL=1" not in (BUILD / "CMakeCache.txt").read_text(), reason="built without matio"
)


def solution(*words: object) -> Any:
    return scipy.io.mmread(io.StringIO(sluice(*words, "-o", "-").stdout)).ravel()


def read(path: object) -> Any:
    text = subprocess.run(["rewrite_matrix", str(path)], stdout=subprocess.PIPE, check=True).stdout
    return scipy.io.mmread(io.BytesIO(text)).toarray()


@pytest.mark.parametrize("build", ["real32", "real64", "complex32", "complex64"])
def test_a_petsc_system(build: str) -> None:
    path = PETSC / f"{build}_system.bin"
    assert solution(path) == pytest.approx(X)
    assert (read(path) == A * (1 + 2j if "complex" in build else 1)).all()
    assert solution(path, "-b", path) == pytest.approx(X)


def test_b_is_found_among_the_arrays_of_an_archive() -> None:
    np.save("A.npy", A)
    for arrays in [{"b": B, "x": X}, {"x": X, "rhs": B}, {"A": A, "b": B}]:
        np.savez("b.npz", **arrays)
        assert solution("A.npy", "-b", "b.npz") == pytest.approx(X)
    sp.save_npz("b.npz", sp.coo_array(B))
    assert "two dimensions" in refusal("A.npy", "-b", "b.npz")


def test_petsc_objects_in_files_of_their_own() -> None:
    for matrix, vector in [("real32_matrix", "real32"), ("real32_dense", "real32"), ("complex64_matrix", "complex64")]:
        assert solution(PETSC / f"{matrix}.bin", "-b", PETSC / f"{vector}_vector.bin") == pytest.approx(X)


@pytest.mark.parametrize("layout", ["csr", "csc", "coo", "dia", "bsr"])
@pytest.mark.parametrize(("unit", "compressed"), [(np.float32(1), True), (1 + 2j, False)])
def test_scipys_sparse_layouts(layout: str, unit: Any, compressed: bool) -> None:
    dense = np.kron(A, [[1, 2], [0, 3]]).astype(np.result_type(unit)) * unit
    sparse = sp.bsr_array(dense, blocksize=(2, 3)) if layout == "bsr" else sp.coo_array(dense).asformat(layout)
    sp.save_npz("a.npz", sparse, compressed)
    assert (read("a.npz") == dense).all()


@pytest.mark.parametrize("kind", ["<f8", ">f8", "<f4", "<c8", ">c16", "<i8", ">i2", "i1"])
def test_numpy_arrays(kind: str) -> None:
    for order in "CF":
        np.save("a.npy", np.array(2 * A, dtype=kind, order=order))  # type: ignore[call-overload]
        assert (read("a.npy") == 2 * A).all()


def test_numpy_systems() -> None:
    sp.save_npz("a.npz", sp.csr_matrix(A))
    np.save("b.npy", B)
    np.savez("both.npz", A=A, b=B)
    np.savez("one.npz", B)
    for words in [("a.npz", "-b", "b.npy"), ("both.npz",), ("a.npz", "-b", "one.npz")]:
        assert solution(*words) == pytest.approx(X)


def test_what_numpy_cannot_give_is_explained() -> None:
    np.save("a.npy", sp.csr_matrix(A))
    assert "save_npz" in refusal("a.npy")
    np.save("a.npy", np.where(A == 8, np.nan, A))
    assert "not finite" in refusal("a.npy")
    a = sp.csr_array(A)
    np.savez("a.npz", data=a.data, indices=a.indices, indptr=a.indptr, shape=a.shape)
    assert "no format.npy" in refusal("a.npz")
    np.savez("a.npz", data=a.data, indices=a.indices + 1, indptr=a.indptr, shape=a.shape, format="csr")
    assert "index 3 is out of range" in refusal("a.npz")


@needs_matio
@pytest.mark.parametrize("compressed", [False, True])
def test_mat_files(compressed: bool) -> None:
    a, b = sp.csc_array(A), B[:, None]
    problem = {"title": "a test", "A": a, "Zeros": a * 0, "id": 7, "b": b, "aux": {"coord": A}}
    for variables in [{"Problem": problem}, {"K": a * 1j, "rhs": B * 1j, "n": 3}, {"A": A, "M": a, "b": b}]:
        scipy.io.savemat("a.mat", variables, do_compression=compressed)
        assert solution("a.mat") == pytest.approx(X)
    scipy.io.savemat("a.mat", {"K": a})
    scipy.io.savemat("f.mat", {"f": B.astype(np.int16)})
    assert solution("a.mat", "-b", "f.mat") == pytest.approx(X)
    scipy.io.savemat("a.mat", {"K": a, "f": b})
    assert "passed over f in a.mat" in sluice("a.mat").stderr
    scipy.io.savemat("a.mat", {"K": a, "M": a})
    assert "several variables, such as K and M" in refusal("a.mat")


@needs_matio
@pytest.mark.skipif(not MATLABS_OWN.is_dir(), reason="SciPy is installed without its test files")
def test_mat_files_from_matlab_itself() -> None:
    for name in ["testsparse_6.1_SOL2", "testsparse_7.4_GLNX86", "testsparsecomplex_6.5.1_GLNX86"]:
        path = MATLABS_OWN / f"{name}.mat"
        assert (read(path) == scipy.io.loadmat(path)[name.split("_")[0]].toarray()).all()
    assert read(MATLABS_OWN / "testhdf5_7.4_GLNX86.mat").ravel() == pytest.approx(np.arange(9) * np.pi / 4)


def test_files_that_are_cut_short_are_refused() -> None:
    np.save("a.npy", A)
    sp.save_npz("a.npz", sp.csr_array(A))
    scipy.io.savemat("plain.mat", {"A": sp.csc_array(A)})
    scipy.io.savemat("packed.mat", {"A": sp.csc_array(A)}, do_compression=True)
    for path in [PETSC / "real32_system.bin", *map(Path, ["a.npy", "a.npz", "plain.mat", "packed.mat"])]:
        whole = path.read_bytes()
        # A zip ends in a list of its files, which is not needed.
        for size in [len(whole) // 3] if path.suffix == ".npz" else [len(whole) * 2 // 3 + 1, len(whole) - 12]:
            Path("cut").write_bytes(whole[:size])
            assert refusal("cut").startswith("sluice: error: cut"), path
