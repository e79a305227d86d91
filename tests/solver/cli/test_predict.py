"""sluice-predict, alone and in a scaling study."""

import csv
import subprocess
import sys
from pathlib import Path

import pytest
from program import BRIDGE, BRIDGE_B, BUILD, ROOT, report_of

PREDICT = BUILD / "bin" / "sluice-predict"


def predicted(*words: object) -> list[dict[str, float]]:
    lines = subprocess.check_output([PREDICT, *map(str, words)], text=True).splitlines()
    return [{key: float(value) for key, value in row.items()} for row in csv.DictReader(lines)]


@pytest.mark.parametrize("problem", ["cd3d:24", "helm3d:20"])
def test_it_plans_as_the_program_does(problem: str) -> None:
    flops = report_of(problem, "--threads", 1, "--gpus", 0)["factor_flops"]
    for row in predicted(problem, 1, 4):
        assert row["factor_flops"] == pytest.approx(flops, rel=1e-4)
        parts = ["values_s", "own_fronts_s", "shared_fronts_s", "messages_s", "copies_s"]
        assert sum(row[part] for part in parts) == pytest.approx(row["refactor_s"], rel=0.02)


def test_a_slower_network_takes_longer() -> None:
    quick, slow = (predicted("cd3d:24", 4, "--gflops", 40, "--bandwidth", rate)[0] for rate in (25e9, 1e7))
    assert slow["refactor_s"] > slow["factor_mib_sent"] * 2**20 / 4 / 1e7 > quick["refactor_s"]


@pytest.mark.parametrize("words", [[BRIDGE], [BRIDGE, 0], ["absent.mtx", 2], [BRIDGE_B, 2], [BRIDGE, 4, "-P", 3]])
def test_bad_usage_is_refused(words: list[object]) -> None:
    done = subprocess.run([PREDICT, *map(str, words)], capture_output=True, text=True)
    assert done.returncode == 2 and done.stderr and not done.stdout


def test_a_study_marks_its_predictions(tmp_path: Path) -> None:
    launcher = tmp_path / "alone"  # takes "-np 1" off
    launcher.write_text('#!/bin/sh\nshift 2\nexec "$@"\n')
    launcher.chmod(0o755)
    words = ["weak", "cd3d:16", "--ranks", 1, "--predict", 8, "--repeats", 1, "--mpirun", launcher, "-o", tmp_path]
    command = [sys.executable, "-m", "scaling_study", *map(str, words), "--sluice", str(BUILD / "bin" / "sluice")]
    measured, _, expected = subprocess.check_output(command, cwd=ROOT / "scripts", text=True).partition("Predicted")
    assert "cd3d:32" in expected and "cd3d:32" not in measured and "cd3d:16" in measured
    assert len((tmp_path / "predicted.csv").read_text().splitlines()) == 3
    assert "a rank, predicted" in (tmp_path / "scaling.svg").read_text()
