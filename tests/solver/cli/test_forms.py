"""The program's --form, and the form and inertia that it reports."""

import csv

import numpy as np
import pytest
import scipy.io
import scipy.sparse as sp
from program import DATA, GENERAL, refusal, report_of, sluice, write

SYMMETRIC = "%%MatrixMarket matrix coordinate real symmetric\n"


def laplacian(side, shift):
    """The matrix, and its eigenvalues."""
    line = sp.diags([-1.0, 2.0, -1.0], [-1, 0, 1], shape=(side, side))
    waves = 2 - 2 * np.cos(np.pi * np.arange(1, side + 1) / (side + 1))
    a = sp.kronsum(sp.kronsum(line, line), line) + shift * sp.identity(side**3)
    return a, np.add.outer(np.add.outer(waves, waves), waves).ravel() + shift


@pytest.mark.parametrize(("shift", "form"), [(0, "cholesky"), (-13, "cholesky"), (-0.77, "ldl")])
def test_the_form_is_found_in_a_general_file_with_rounding_errors(shift, form):
    a, eigenvalues = laplacian(14, shift)
    a = a.tocoo()
    a.data *= 1 + np.random.default_rng(0).integers(-2, 3, a.nnz) * 2.0**-52
    scipy.io.mmwrite("a.mtx", a, symmetry="general", precision=17)
    report = report_of("a.mtx", "--repeat", 2)
    assert report["form"] == form
    assert report["inertia"] == {"positive": sum(eigenvalues > 0), "negative": sum(eigenvalues < 0), "zero": 0}
    assert report["determinant"]["log_magnitude"] == pytest.approx(np.log(abs(eigenvalues)).sum())
    assert report["forward_error"] < 1e-10
    as_lu = report_of("a.mtx", "--form", "lu")
    assert (as_lu["form"], as_lu["inertia"]) == ("lu", None)
    assert report["factor_entries"] < 0.55 * as_lu["factor_entries"]


def test_a_very_sparse_matrix_keeps_the_column_lu_and_has_an_inertia():
    scipy.io.mmwrite("a.mtx", sp.diags([-1.0, 1.1, -1.0], [-1, 0, 1], shape=(500, 500)))
    report = report_of("a.mtx")
    assert (report["method"], report["form"]) == ("column", "lu")
    assert report["inertia"]["negative"] == sum(1.1 - 2 * np.cos(np.pi * np.arange(1, 501) / 501) < 0)


def test_a_form_that_does_not_fit_is_refused():
    indefinite = write("a.mtx", SYMMETRIC + "2 2 3\n1 1 1\n2 1 2\n2 2 1\n")
    assert "column 2" in sluice(indefinite, "--form", "cholesky", "--ordering", "natural", status=3).stderr
    assert report_of(indefinite, "--form", "cholesky", status=3)["outcome"] == "indefinite"
    unsymmetric = write("b.mtx", GENERAL + "2 2 3\n1 1 1\n2 1 2\n2 2 1\n")
    assert "row 2, column 1 holds 2" in refusal(unsymmetric, "--form", "ldl")
    assert report_of(unsymmetric)["inertia"] is None
    assert "cholesky" in refusal(unsymmetric, "--form", "qr")


def test_the_report_of_a_singular_matrix_counts_its_zeros():
    matrix = write("a.mtx", SYMMETRIC + "3 3 4\n1 1 1\n2 1 1\n2 2 1\n3 3 -2\n")
    assert report_of(matrix, "--form", "ldl", status=3)["inertia"] == {"positive": 1, "negative": 1, "zero": 1}


def test_kkt_matrices_have_the_inertia_that_other_solvers_find():
    if not (DATA / "kkt").is_dir():
        pytest.skip("there are no KKT matrices in SLUICE_TEST_DATA")
    with (DATA / "kkt" / "inertia.tsv").open() as table:
        for row in csv.DictReader(table, delimiter="\t"):
            expected = {"positive": int(row["positive"]), "negative": int(row["negative"]), "zero": 0}
            assert report_of(DATA / "kkt" / row["file"], "--form", "ldl")["inertia"] == expected, row["file"]


def test_a_chain_that_keeps_the_column_lu_has_no_fill_from_pairs(corpus):
    found, asked = (report_of(corpus / "sqd_liswet1_K3_it10.mtx.gz", "--form", form) for form in ("auto", "lu"))
    assert (found["method"], found["factor_entries"]) == ("column", asked["factor_entries"])
