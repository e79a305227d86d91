"""Runs the sluice program as a user does."""

import json
import os
import subprocess
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("SLUICE_BUILD", ROOT / "build")).resolve()
DATA = Path(os.environ.get("SLUICE_TEST_DATA", ROOT.parent / "shared")).resolve()
SAMPLES = ROOT / "matrices" / "samples"
BRIDGE, BRIDGE_B = SAMPLES / "bridge.mtx", SAMPLES / "bridge_b.mtx"
GENERAL = "%%MatrixMarket matrix coordinate real general\n"


def sluice(*words: object, status: int = 0, **options: Any) -> subprocess.CompletedProcess[str]:
    """Runs it, and checks its exit status. `options` go to `subprocess.run`."""
    options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "timeout": 120} | options
    done = subprocess.run([BUILD / "bin" / "sluice", *map(str, words)], text=True, check=False, **options)
    assert done.returncode == status, done.stderr
    return done


def report_of(*words: object, status: int = 0) -> dict[str, Any]:
    report: dict[str, Any] = json.loads(sluice(*words, "--report", "-", status=status).stdout)
    return report


def refusal(*words: object, **options: Any) -> str:
    """The message with which it turns down bad usage or bad input."""
    return sluice(*words, status=2, **options).stderr


def write(name: str, text: str) -> str:
    Path(name).write_text(text)
    return name
