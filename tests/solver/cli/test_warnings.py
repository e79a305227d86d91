"""What the program says of a solution's worth."""

import numpy as np
import pytest
import scipy.io
import scipy.sparse as sp
from program import GENERAL, report_of, sluice, write

WARNING = "no correct digit"


def test_an_unknown_may_be_subnormal():
    matrix = write("a.mtx", GENERAL + "2 2 2\n1 1 3\n2 2 7\n")
    sluice(matrix, "-b", write("b.txt", "1\n1e-320\n"), "-o", "x.mtx")
    assert list(scipy.io.mmread("x.mtx").ravel()) == [1 / 3, 1e-320 / 7]


def test_bad_scaling_alone_gives_no_warning():
    matrix = write("a.mtx", GENERAL + "2 2 2\n1 1 1e30\n2 2 1\n")
    assert WARNING not in sluice(matrix).stderr
    report = report_of(matrix)
    assert report["condition_estimate"] == pytest.approx(1e30)
    assert report["solution_condition"] == pytest.approx(2)
    assert report["strict_error"] == report["componentwise_error"]


@pytest.mark.parametrize("flags", [[], ["--no-estimate"], ["--transpose"]])
def test_a_system_without_a_solution_gives_one_warning(flags):
    edges = sp.diags([1.0, -1.0], [0, 1], shape=(19, 20))
    gradient = sp.vstack([sp.kron(edges, sp.identity(20)), sp.kron(sp.identity(20), edges)])
    scipy.io.mmwrite("a.mtx", gradient.T @ sp.diags(2 + np.sin(np.arange(760))) @ gradient)
    arguments = ["a.mtx", "-b", write("b.txt", "1\n" * 400), *flags]
    assert sluice(*arguments).stderr.count(WARNING) == 1
    assert report_of(*arguments)["nearly_singular"]


@pytest.mark.parametrize("order", [100, 120, 1100])
def test_wilkinsons_matrix_is_well_conditioned(order):
    a = np.eye(order) - np.tri(order, k=-1)
    a[:, -1] = 1
    scipy.io.mmwrite("a.mtx", sp.coo_array(a))
    report = report_of("a.mtx")
    assert report["forward_error"] < 1e-11
    assert order / 3 <= report["condition_estimate"] <= 1.01 * order
    assert report["determinant"]["log_magnitude"] == pytest.approx((order - 1) * np.log(2))


def test_without_estimates_no_determinant_forces_better_factors():
    a = np.array([[1, 1], [1, 1 + 2.0**-22]]) * 3.3
    scipy.io.mmwrite("a.mtx", sp.block_diag([a, np.ones((200, 200)) + 200 * np.eye(200)]))
    report = report_of("a.mtx", "--precision", "mixed", "--no-estimate")
    assert (report["precision"], report["determinant"]) == ("mixed", None)


def test_the_report_of_a_failure_describes_the_last_factors():
    report = report_of("cd3d:12", "--precision", "mixed", "--tolerance", "1e-30", status=3)
    assert (report["precision"], report["stricter_factorizations"]) == ("full", 2)
