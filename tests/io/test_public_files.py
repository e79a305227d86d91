"""Other people's files of each format, from $SLUICE_TEST_DATA/formats."""

import csv
import io
import re
import subprocess
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pytest
import scipy.io
import scipy.sparse as sp
from program import DATA, refusal

FOLDER = DATA / "formats"
if not FOLDER.is_dir():
    pytest.skip("there are no format samples in SLUICE_TEST_DATA", allow_module_level=True)
with open(FOLDER / "MANIFEST.tsv") as manifest:
    MANIFEST = {row["file"]: row for row in csv.DictReader(manifest, delimiter="\t")}

ELEMENTAL = "hb/rbio_lap_25.pse"
# The borderline files that are refused, by the manifest's note on them. All others are read.
REFUSED_KINDS = {
    "value not finite in double": "overflows double precision|is not finite",
    "non-real hermitian diagonal": "must be real",
    "diagonal entry in skew storage": "must be zero",
    "upper-triangle entry in symmetric storage": "both triangles",
}


def files(kind: str) -> list[str]:
    return [name for name in MANIFEST if name.startswith(f"{kind}/") and name != ELEMENTAL]


def read(name: str, *extra: str) -> sp.csr_array:
    text = subprocess.run(["rewrite_matrix", FOLDER / name, *extra], stdout=subprocess.PIPE, check=True).stdout
    return sp.csr_array(scipy.io.mmread(io.BytesIO(text)))


def assert_equal(ours: sp.csr_array, theirs: object) -> None:
    expected = sp.csr_array(theirs, dtype=ours.dtype if not np.iscomplexobj(theirs) else complex)
    assert ours.shape == expected.shape
    assert (ours != expected).nnz == 0


def tidied(path: Path) -> io.StringIO:
    """A Matrix Market file in the plain form that SciPy takes: vectors as matrices, and integers as reals."""
    banner, *rest = path.read_text().lower().replace("+", "").splitlines()
    _, kind, layout, field, symmetry = banner.split()
    lines = [line.split() for line in rest if line.strip() and not line.lstrip().startswith("%")]
    if kind == "vector":
        for words in lines if layout == "coordinate" else lines[:1]:
            words.insert(1, "1")
    banner = f"%%MatrixMarket matrix {layout} {field.replace('integer', 'real')} {symmetry}"
    return io.StringIO("\n".join([banner, *map(" ".join, lines)]) + "\n")


def fortran_fields(lines: Iterator[str], form: str, count: int) -> list[str]:
    match = re.search(r"(\d+)[IEDF](\d+)", form.upper())
    assert match
    per_line, width = map(int, match.groups())
    fields: list[str] = []
    while len(fields) < count:
        line = next(lines).upper().replace("D", "E")
        wanted = min(per_line, count - len(fields))
        words = line.split()
        fields += words if len(words) == wanted else [line[k * width : (k + 1) * width] for k in range(wanted)]
    return fields


def harwell_boeing(path: Path) -> tuple[sp.csc_array, list[float]]:
    """A second reader, since SciPy's takes only real unsymmetric files: the matrix and any full right-hand sides."""
    lines = iter(path.read_text().splitlines()[1:])
    has_vectors = any(int(word) for word in next(lines).split()[4:])
    kind, *sizes = next(lines).upper().split()
    rows, cols, entries = map(int, sizes[:3])
    forms = re.findall(r"\(.*?\)", next(lines))
    vectors = next(lines).split() if has_vectors else ["none", "0"]
    starts = np.array(fortran_fields(lines, forms[0], cols + 1), dtype=int) - 1
    indices = np.array(fortran_fields(lines, forms[1], entries), dtype=int) - 1
    values = np.ones(entries)
    if kind[0] != "P":
        values = np.array(fortran_fields(lines, forms[2], entries * (2 if kind[0] == "C" else 1)), dtype=float)
    matrix = sp.csc_array((values.view(complex) if kind[0] == "C" else values, indices, starts), (rows, cols))
    if kind[1] == "S" and sp.triu(matrix, 1).nnz == 0:
        matrix = matrix + sp.tril(matrix, -1).T
    count = rows * int(vectors[1]) if vectors[0].startswith("F") else 0
    return matrix, [float(field) for field in fortran_fields(lines, forms[-1], count)]


@pytest.mark.parametrize("name", files("valid"))
def test_valid_files_read_as_in_scipy(name: str) -> None:
    path = FOLDER / name
    assert_equal(read(name), scipy.io.mmread(tidied(path) if path.suffix == ".mtx" else path))


@pytest.mark.parametrize("name", files("invalid"))
def test_invalid_files_are_refused_by_name(name: str) -> None:
    assert re.match(rf"sluice: error: {re.escape(str(FOLDER / name))}(:\d+)?: \S", refusal("info", FOLDER / name))


@pytest.mark.parametrize("name", files("lenient"))
def test_borderline_files_have_their_documented_outcome(name: str) -> None:
    causes = [cause for kind, cause in REFUSED_KINDS.items() if kind in MANIFEST[name]["note"]]
    if causes:
        assert re.search(rf"{name}:\d+: .*({causes[0]})", refusal("info", FOLDER / name))
    else:
        assert_equal(read(name), scipy.io.mmread(tidied(FOLDER / name)))


@pytest.mark.parametrize("name", files("hb"))
def test_harwell_boeing_files_read_as_in_a_second_reader(name: str) -> None:
    matrix, vectors = harwell_boeing(FOLDER / name)
    assert_equal(read(name), matrix)
    if vectors:
        assert_equal(read(name, "vectors"), np.reshape(vectors, (matrix.shape[0], -1), order="F"))


def test_harwell_boeing_files_read_as_in_scipy_where_it_can() -> None:
    compared = 0
    for name in files("hb"):
        try:
            expected = scipy.io.hb_read(FOLDER / name)
        except (ValueError, SyntaxError):
            continue
        assert_equal(read(name), expected)
        compared += 1
    assert compared > 0


def test_one_matrix_reads_the_same_in_both_formats() -> None:
    assert_equal(read("hb/rmatrix_lund_a.rsa"), read("valid/rmatrix_lund_a.mtx"))
    assert_equal(read("hb/umfpack_can_24.psa"), read("valid/cholmod_can___24.mtx"))


def test_an_elemental_file_is_refused_as_such() -> None:
    assert "elemental" in refusal(FOLDER / ELEMENTAL)
