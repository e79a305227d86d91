"""What `sluice solve` computes and reports."""

import io
import json
import subprocess
import tarfile
from pathlib import Path

import numpy as np
import pytest
import scipy.io
import scipy.sparse as sp
from program import BRIDGE, BRIDGE_B, GENERAL, SAMPLES, refusal, report_of, sluice, write

BRIDGE_X = [[8], [5], [3], [-2.75]]
PHASES = ["startup_s", "read_s", "analyze_s", "factor_s", "first_solve_s", "repeats_s", "estimate_s", "write_s"]


def solution(*words: object, **options: object) -> np.ndarray:
    return scipy.io.mmread(io.StringIO(sluice(*words, "-o", "-", **options).stdout))


def random_matrix(name: str, seed: int, dtype: type = float) -> sp.csr_array:
    """All have one pattern."""
    a = sp.csr_array(sp.random(60, 60, density=0.1, random_state=1) + sp.eye(60, k=1) + sp.eye(60, k=-59), dtype=dtype)
    a.data[:] = np.random.default_rng(seed).normal(size=a.data.view(float).size).view(dtype)
    scipy.io.mmwrite(name, a, precision=17)
    return a


def assert_solves(a: sp.csr_array, x: np.ndarray, b: np.ndarray) -> None:
    assert np.max(abs(b - a @ x) / (abs(a) @ abs(x) + abs(b))) < 1e-14


def test_the_command_may_be_left_out() -> None:
    np.testing.assert_allclose(solution(BRIDGE, "-b", BRIDGE_B), BRIDGE_X, rtol=1e-15)
    np.testing.assert_allclose(solution("solve", BRIDGE, "-b", BRIDGE_B), BRIDGE_X, rtol=1e-15)


@pytest.mark.parametrize("flag", ["--no-estimate", "--transpose", "--adjoint"])
@pytest.mark.parametrize(("matrix_type", "vector_type"), [(float, float), (float, complex), (complex, float)])
def test_several_right_hand_sides_of_either_field(matrix_type: type, vector_type: type, flag: str) -> None:
    a = random_matrix("a.mtx", 0, matrix_type)
    b = np.random.default_rng(1).normal(size=(60, 6)).view(vector_type)
    scipy.io.mmwrite("b.mtx", b, precision=17)
    operator = {"--transpose": a.T, "--adjoint": a.conj().T}.get(flag, a)
    assert_solves(operator, solution("a.mtx", "-b", "b.mtx", flag), b)


@pytest.mark.parametrize("family", ["cd2d", "cd3d", "elas3d", "flow3d", "helm3d", "circuit"])
def test_a_model_problem_solves_the_same_from_its_file(family: str) -> None:
    sluice("generate", f"{family}:5", "-o", "a.mtx.gz")
    assert sluice("a.mtx.gz", "-o", "-").stdout == sluice(f"{family}:5", "-o", "-").stdout
    assert report_of("a.mtx.gz")["forward_error"] < 1e-9


@pytest.mark.parametrize("packer", ["cat", "gzip", "bzip2", "xz", "zstd"])
def test_packed_input_comes_through_a_pipe(packer: str) -> None:
    with open(BRIDGE) as matrix, subprocess.Popen([packer], stdin=matrix, stdout=subprocess.PIPE) as source:
        np.testing.assert_allclose(solution("-", "-b", BRIDGE_B, stdin=source.stdout), BRIDGE_X, rtol=1e-15)


def test_a_download_brings_its_right_hand_side() -> None:
    with tarfile.open("bridge.tar.gz", "w:gz") as archive:
        archive.add(BRIDGE, "bridge/bridge.mtx")
        archive.add(BRIDGE_B, "bridge/bridge_b.mtx")
    assert "using the right-hand side in bridge.tar.gz(bridge/bridge_b.mtx)" in sluice("bridge.tar.gz").stderr
    np.testing.assert_allclose(solution("bridge.tar.gz"), BRIDGE_X, rtol=1e-15)
    assert not solution("bridge.tar.gz", "-b", write("zero", "0\n0\n0\n0\n")).any()
    assert not Path("bridge").exists()


def test_a_pattern_is_solved_with_ones() -> None:
    write("a.mtx", GENERAL.replace("real", "pattern") + "2 2 3\n1 1\n1 2\n2 2\n")
    assert "its entries are ones" in sluice("a.mtx").stderr
    assert solution("a.mtx", "-b", write("b", "3\n1\n")).tolist() == [[2], [1]]


def test_matrices_of_one_pattern_share_the_analysis() -> None:
    matrices = [random_matrix("a.mtx", 0), random_matrix("b.mtx", 1), sp.eye(60, format="csr")]
    scipy.io.mmwrite("c.mtx", matrices[2])
    b = np.arange(1.0, 61)
    np.savetxt("b.txt", b)
    x = solution("a.mtx", "b.mtx", "c.mtx", "-b", "b.txt", "--report", "r.json")
    for a, column in zip(matrices, x.T, strict=True):
        assert_solves(a, column, b)
    report = json.loads(Path("r.json").read_text())
    assert [system["analysis_reused"] for system in [*report["earlier_systems"], report]] == [False, True, False]


def test_the_phases_of_a_report_add_up() -> None:
    report = report_of("cd3d:12", "--repeat", 2, "--threads", 2, "--gpus", 0)
    assert (report["status"], report["outcome"], report["n"]) == (0, "solved", 12**3)
    assert report["total_s"] == pytest.approx(sum(report[phase] for phase in PHASES))
    assert 0 < report["refactor_s"] < report["repeats_s"]
    assert report["backward_error"] <= report["componentwise_error"] < 1e-14
    assert report["forward_error"] <= report["forward_error_bound"]
    assert [(rank["cores"], rank["gpu"]) for rank in report["ranks"]] == [(2, None)]


def test_repeats_end_with_the_original_values() -> None:
    np.testing.assert_allclose(solution(BRIDGE, "-b", BRIDGE_B, "--repeat", 3), BRIDGE_X, rtol=1e-15)


def test_a_singular_matrix_gets_a_report_and_no_solution() -> None:
    report = report_of(SAMPLES / "floating.mtx", "-o", "x.mtx", status=3)
    assert (report["status"], report["outcome"]) == (3, "singular")
    assert not Path("x.mtx").exists()


def test_a_tolerance_out_of_reach_is_status_3() -> None:
    assert report_of("cd2d:20", "--tolerance", "1e-30", status=3)["outcome"] == "inaccurate"


def test_too_little_memory_is_status_4() -> None:
    assert "memory" in sluice("cd3d:20", "--memory-limit", "1MiB", status=4).stderr


@pytest.mark.parametrize("first", [0, 1])
def test_a_permutation_comes_from_a_file(first: int) -> None:
    np.savetxt("order", np.arange(100) + first, fmt="%d")
    given, natural = (report_of("cd2d:10", "--ordering", word) for word in ["order", "natural"])
    assert given["factor_entries"] == natural["factor_entries"]
    assert "each of 1 to 4 once" in refusal(BRIDGE, "--ordering", write("twice", "1\n2\n2\n4\n"))


def test_a_trace_lists_the_tasks() -> None:
    sluice("cd3d:12", "--trace", "t.json")
    assert any(event["ph"] == "X" for event in json.loads(Path("t.json").read_text())["traceEvents"])
