"""Help, `sluice info`, and the refusals of bad usage and bad input."""

import json
import re
import resource
import shutil
import subprocess
import xml.etree.ElementTree as ET
import zipfile
from pathlib import Path

import pytest
from program import BRIDGE, BRIDGE_B, GENERAL, SAMPLES, refusal, report_of, sluice, write


def test_help_has_examples_and_the_version_names_the_back_ends() -> None:
    assert "sluice A.mtx -b b.mtx -o x.mtx" in sluice("--help").stdout
    assert re.search(r"^sluice \d+\.\d+\.\d+\nback ends: CPU .*CUDA (yes|no).*MPI (yes|no)", sluice("--version").stdout)


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ([], "name a matrix"),
        (["slove", BRIDGE], "did you mean 'sluice solve'?"),
        ([BRIDGE, "--thraeds", 2], "did you mean --threads?"),
        ([BRIDGE, "--threads", "two"], "--threads: "),
        ([BRIDGE, "--threads", 0], "--threads: "),
        ([BRIDGE, "--memory-limit", 8], "not a size with a unit"),
        ([BRIDGE, "--place", "gpu", "--gpus", 0], "contradicts"),
        ([BRIDGE, "--transpose", "--adjoint"], "excludes"),
        ([BRIDGE, BRIDGE_B], "a right-hand side goes after -b"),
        ([BRIDGE, SAMPLES / "floating.mtx"], "have one order"),
        ([BRIDGE_B], "bridge_b.mtx:3: the matrix is not square: it is 4 x 1"),
        (["cd2d:3", "-b", BRIDGE_B], "bridge_b.mtx:3: the wrong length: it has 4 rows, but the matrix has 9"),
        (["missing.mtx"], "missing.mtx: "),
        (["-", "-b", "-"], "only one input can be standard input"),
        (["generate", "cube:4"], "one of the families"),
        (["generate", "cd3d:100000"], "the side must be"),
    ],
)
def test_bad_usage_is_explained(words: list[object], message: str) -> None:
    assert message in refusal(*words)


@pytest.mark.parametrize(
    ("size", "status", "message"),
    [
        ("3 3 1000000000000", 2, "out of range"),
        ("3 3 100000000000", 2, "too few entries"),
        ("2000000000 2000000000 1", 2, "out of range"),
        ("1000000000 1000000000 1", 3, "structurally singular"),
    ],
)
def test_a_boastful_header_costs_no_memory_or_time(size: str, status: int, message: str) -> None:
    def limit() -> None:
        resource.setrlimit(resource.RLIMIT_AS, (1 << 30, 1 << 30))
        resource.setrlimit(resource.RLIMIT_CPU, (1, 1))

    write("a.mtx", f"{GENERAL}{size}\n1 1 1\n")
    assert message in sluice("a.mtx", "--threads", 2, status=status, preexec_fn=limit).stderr


def test_the_program_starts_in_little_address_space() -> None:
    def limit() -> None:
        resource.setrlimit(resource.RLIMIT_AS, (200 << 20, 200 << 20))

    assert "solved" in sluice(BRIDGE, "--gpus", 0, preexec_fn=limit, timeout=20).stdout


@pytest.mark.parametrize("mebibytes", range(80, 280, 20))
def test_no_limit_of_address_space_makes_it_hang(mebibytes: int) -> None:
    """The loader's status is 127."""
    command = ["sh", "-c", f"ulimit -v {mebibytes << 10}; exec sluice cd3d:12 --quiet"]
    done = subprocess.run(command, capture_output=True, text=True, timeout=20)
    assert (done.returncode, "error" in done.stderr) in [(0, False), (4, True), (127, True)], done.stderr


def test_a_first_line_that_may_be_a_length_gets_a_warning() -> None:
    write("a.mtx", f"{GENERAL}3 3 3\n1 1 2\n2 2 1\n3 3 1\n")
    done = sluice("a.mtx", "-b", write("b", "3\n1.5\n2.5\n"), "-q", "-o", "-")
    assert done.stdout.split()[-3:] == ["1.5", "1.5", "2.5"]
    assert "warning: b: its first line is read as the first of 3 values" in done.stderr


def test_an_archive_says_where_b_came_from() -> None:
    def pack(name: str, text: str) -> str:
        with zipfile.ZipFile("a.zip", "w") as archive:
            archive.write(BRIDGE, "a.mtx")
            archive.writestr(name, text)
        return "a.zip"

    assert report_of(pack("A_RHS.TXT", "0\n0\n0\n8\n"))["forward_error"] is None
    assert "passed over loads.txt" in sluice(pack("loads.txt", "0\n0\n0\n8\n")).stderr
    assert "a.zip(a_b.txt):1: 'see' is not a number" in refusal(pack("a_b.txt", "see the paper"))
    assert sluice("a.zip", "-b", BRIDGE_B).stderr == ""


def test_figures_that_a_failed_run_did_not_reach_are_null() -> None:
    unfactored = report_of(SAMPLES / "floating.mtx", status=3)
    assert unfactored["forecast"]["factor_entries"] > 0 and unfactored["first_solve_s"] == 0
    assert {unfactored[key] for key in ["factor_entries", "factor_flops", "precision", "refinement_steps"]} == {None}
    unanalyzed = report_of(write("a.mtx", f"{GENERAL}2 2 1\n1 1 1\n"), status=3)
    assert [unanalyzed[key] for key in ["method", "ordering", "matched", "forecast"]] == [None] * 4


def test_info_forecasts_the_factors() -> None:
    text = sluice("info", "cd3d:12", "--gpus", 0).stdout
    assert f"{report_of('cd3d:12', '--gpus', 0)['factor_entries']:,} entries in the factors" in text
    assert all(word in text for word in ["1,728 x 1,728", "flop", "peak memory", "to factor"])


def test_info_describes_what_cannot_be_factored() -> None:
    assert "none: the matrix is not square" in sluice("info", BRIDGE_B).stdout


def test_file_names_stay_plain_text() -> None:
    name = "<script>&\"'\x1b[2J.mtx"
    shutil.copy(BRIDGE, name)
    done = sluice(name, "--spy", "a.svg", "--report", "r.json")
    assert "\x1b" not in done.stdout + done.stderr
    assert json.loads(Path("r.json").read_text())["matrix"] == name
    picture = ET.parse("a.svg").getroot()
    assert picture.findtext("{*}text", "").startswith("<script>&\"'")
    assert [len(panel) > 0 for panel in picture.findall("{*}g")] == [True, True]
