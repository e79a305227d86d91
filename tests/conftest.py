"""What the Python tests share: the built programs, a folder to work in, and other people's test files."""

import os
import sys
from pathlib import Path

import pytest
from program import BUILD, DATA

sys.path.insert(0, str(BUILD / "python"))


@pytest.fixture(autouse=True)
def work_folder(tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> None:
    """Each test starts in an empty folder, with the built programs on the path."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PATH", str(BUILD / "bin"), prepend=os.pathsep)


@pytest.fixture
def corpus() -> Path:
    if not (DATA / "corpus").is_dir():
        pytest.skip("there is no corpus of real matrices in SLUICE_TEST_DATA")
    return DATA / "corpus"
