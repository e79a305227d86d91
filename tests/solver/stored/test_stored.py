"""Saving and loading factors. The format is read here too, by the rules of docs/stored-factors.md alone."""

import pickle
import struct
import zlib
from pathlib import Path

import numpy as np
import pytest
import scipy.io
import scipy.sparse as sp
from program import BRIDGE, BRIDGE_B, refusal, report_of
from program import sluice as program
from specimens import SPECIMENS, backward_error, distance, enclosed_flow, grid, operated, specimen

sluice = pytest.importorskip("sluice", reason="this build has no Python module")
FIXTURES = sorted((Path(__file__).parent / "fixtures").glob("*.factors"))


def sections_of(data):
    assert data[:16] == b"\x89SLUICE\n" + struct.pack("<q", 1)
    sections, at = {}, 16
    while at < len(data):
        name, length = struct.unpack_from("<8sq", data, at)
        assert struct.unpack_from("<I", data, at + 16 + length)[0] == zlib.crc32(data[at : at + 16 + length])
        sections[name.rstrip(b"\0").decode()] = data[at + 16 : at + 16 + length]
        at += 20 + length
    return sections


def file_of(sections):
    parts = [struct.pack("<8sq", name.encode(), len(contents)) + contents for name, contents in sections.items()]
    return (
        b"\x89SLUICE\n" + struct.pack("<q", 1) + b"".join(part + struct.pack("<I", zlib.crc32(part)) for part in parts)
    )


def decoded(data):
    """The matrix, the same with its pins, and what the factors multiply to."""
    sections = sections_of(data)
    whole = {name: np.frombuffer(contents[: len(contents) // 8 * 8], "<i8") for name, contents in sections.items()}
    n, parts, size, factor_size, _, shape, _ = whole["about"]
    values, pin_values, factors = (
        np.frombuffer(sections[name], f"<{'fc'[parts - 1]}{parts * each}")
        for name, each in [("values", size), ("pinvals", size), ("factors", factor_size)]
    )
    a = sp.csr_array((values, whole["columns"], whole["starts"]), (n, n)).toarray()
    pinned = a + sp.coo_array((pin_values, whole["pins"].reshape(-1, 2).T), (n, n)).toarray()
    lower, upper = np.eye(n, dtype=complex), np.zeros((n, n), complex)
    numbers, borders, first = iter(factors), iter(whole["borders"]), 0
    for pivots, below, beside in whole["nodes"].reshape(-1, 3):
        own = list(range(first, first + pivots))
        rows, cols = own + [next(borders) for _ in range(below)], [next(borders) for _ in range(beside)]
        for k, j in enumerate(own):
            for i in rows[max(k - 1, 0) if shape else 0 :]:
                (lower if i > j else upper)[i, j] = next(numbers)
        for j in cols:
            upper[own, j] = [next(numbers) for _ in own]
        first += pivots
    if shape:
        mirror = (lambda m: m.conj().T) if shape == 1 else np.transpose
        upper = (upper + mirror(np.triu(upper, 1))) @ mirror(lower)
    rows, cols = np.argsort(whole["roworder"]), np.argsort(whole["colorder"])
    product = (lower @ upper)[rows][:, cols] / 2.0 ** np.add.outer(whole["rowscale"], whole["colscale"])
    above = np.less.outer(*(np.searchsorted(whole["blocks"], places, "right") for places in (rows, cols)))
    return a, pinned, product + above * pinned


@pytest.mark.parametrize("name", SPECIMENS)
def test_loaded_factors_do_all_that_the_saved_ones_did(name):
    a, settings = specimen(name)
    lu = sluice.splu(a, **settings)
    lu.save("a.factors")
    matrix, _, product = decoded(Path("a.factors").read_bytes())
    assert np.array_equal(matrix, a.toarray())
    assert distance(product, matrix) < (1e-6 if name == "mixed" else 1e-12)
    loaded = sluice.load(Path("a.factors"))
    assert (loaded.shape, loaded.dtype, loaded.form, loaded.nnz) == (lu.shape, lu.dtype, lu.form, lu.nnz)
    loaded.save("again.factors")
    assert Path("again.factors").read_bytes() == Path("a.factors").read_bytes()
    b = np.random.default_rng(0).normal(size=(a.shape[0], 3))
    for trans in "NTH":
        assert distance(loaded.apply(b, trans), lu.apply(b, trans)) < (1e-4 if name == "mixed" else 1e-10)
        assert backward_error(operated(a, trans), loaded.solve(b, trans), b) < 1e-13
    np.testing.assert_allclose(loaded.slogdet(), np.linalg.slogdet(matrix), rtol=1e-5 if name == "mixed" else 1e-9)
    assert distance(loaded.selected_inverse().diagonal() + 1, np.linalg.inv(matrix).diagonal() + 1) < 1e-8
    loaded.refactor(3 * a.tocsc())
    assert backward_error(3 * a, loaded.solve(b), b) < 1e-13


@pytest.mark.parametrize("dtype", [np.float32, np.complex64, float])
def test_a_pickle_keeps_the_type_and_the_settings(dtype):
    a = enclosed_flow(5)[:-1, :-1].astype(dtype)
    lu = pickle.loads(pickle.dumps(sluice.splu(sp.tril(a), symmetry="hermitian", form="ldl", threads=1)))
    assert (lu.dtype, lu.statistics["threads"], lu.inertia()) == (dtype, 1, (40, 24, 0))
    lu.refactor(-sp.tril(a))
    assert lu.inertia() == (24, 40, 0)
    assert pickle.loads(pickle.dumps(sluice.splu(sp.csr_array((0, 0))))).solve(np.ones(0)).size == 0


@pytest.mark.parametrize("path", FIXTURES, ids=lambda path: path.stem)
def test_files_of_version_1_load(path):
    a, pinned, product = decoded(path.read_bytes())
    assert distance(product, pinned) < 1e-5
    b = (a @ np.arange(len(a))).astype(a.dtype)
    lu = sluice.load(path)
    assert distance(lu.apply(b), np.linalg.pinv(a, 1e-10) @ b) < 1e-4
    assert backward_error(a, lu.solve(b), b) < 100 * np.finfo(a.dtype).eps


def test_a_pickle_of_version_1_loads():
    assert len(FIXTURES) == 6
    lu = pickle.loads((FIXTURES[0].parent / "chain.pickle").read_bytes())
    assert distance(lu.solve([1, 0, 1]), np.ones(3)) < 1e-15


def test_every_cut_and_every_changed_byte_is_refused():
    sluice.splu(grid(2), threads=1).save("a.factors")
    data = Path("a.factors").read_bytes()
    changed = [data[:k] + bytes([data[k] ^ 1 << k % 8]) + data[k + 1 :] for k in range(len(data))]
    for wrong in [data[:k] for k in range(len(data))] + changed + [data + b"\0"]:
        with pytest.raises(ValueError, match="cannot load factors"):
            sluice._unpickle(wrong, {"threads": 1}, False)


@pytest.mark.filterwarnings("ignore::scipy.linalg.LinAlgWarning")
@pytest.mark.parametrize("path", FIXTURES, ids=lambda path: path.stem)
def test_wrong_numbers_under_right_checksums_give_an_error_or_a_checked_answer(path):
    sections, random, refused = sections_of(path.read_bytes()), np.random.default_rng(0), 0
    names = [name for name, contents in sections.items() if len(contents) >= 8]
    for _ in range(150):
        name = random.choice(names)
        at = 8 * random.integers(len(sections[name]) // 8)
        number = random.choice([-1, 0, 1, 2, 3, 7, 1000, 2**31, 2**62, -(2**63), 0x7FF8 << 48])
        wrong = file_of(sections | {name: sections[name][:at] + struct.pack("<q", number) + sections[name][at + 8 :]})
        try:
            lu = sluice._unpickle(wrong, {"threads": 1}, False)
            with np.errstate(all="ignore"):
                a = decoded(wrong)[0]
            b = a @ np.ones(len(a), a.dtype)
            x = lu.solve(b)
        except (ValueError, np.linalg.LinAlgError):
            refused += 1
        else:
            assert abs(b - a @ x).max() <= 1e-3 * (abs(a) @ abs(x) + abs(b)).max()
    assert refused > 50


def test_failures_of_files():
    lu = sluice.splu(grid(3))
    with pytest.raises(FileNotFoundError):
        sluice.load("missing")
    with pytest.raises(OSError, match="cannot write it"):
        lu.save("missing/a.factors")
    lu.save("a.factors")
    assert [path.name for path in Path().iterdir()] == ["a.factors"]
    with pytest.raises(ValueError, match="form is not the one asked for"):
        sluice.load("a.factors", form="ldl" if lu.form == "lu" else "lu")


def test_the_program_saves_and_loads():
    program(BRIDGE, "--save-factors", "a.factors")
    report = report_of(BRIDGE, "--factors", "a.factors", "-b", BRIDGE_B, "-o", "x.mtx")
    assert (report["method"], report["analyze_s"]) == ("stored", 0)
    assert distance(scipy.io.mmread("x.mtx"), sluice.load("a.factors").solve(scipy.io.mmread(BRIDGE_B))) < 1e-15
    Path("b.txt").write_text("(1, 2)\n(0, 1)\n3\n4\n")
    assert report_of(BRIDGE, "--factors", "a.factors", "-b", "b.txt")["method"] == "stored"

    Path("warm.mtx").write_text(BRIDGE.read_text().replace("0.875", "0.9"))
    for other in ("warm.mtx", "cd2d:2", "cd2d:3"):
        assert "factors of another matrix" in refusal(other, "--factors", "a.factors")
    Path("cut.factors").write_bytes(Path("a.factors").read_bytes()[:-9])
    assert "cut off" in refusal(BRIDGE, "--factors", "cut.factors")
    assert "does not begin as" in refusal(BRIDGE, "--factors", BRIDGE_B)
    assert "would overwrite" in refusal("warm.mtx", "--save-factors", "warm.mtx")


def test_the_program_loads_factors_that_it_made_for_a_complex_b():
    Path("b.txt").write_text("0\n0\n0\n1+2i\n")
    program(BRIDGE, "-b", "b.txt", "--save-factors", "a.factors")
    assert report_of(BRIDGE, "--factors", "a.factors")["forward_error"] < 1e-14
