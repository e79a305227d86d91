"""scripts/gantt.py, on a trace whose idle time and critical path are known, and on one that the runtime wrote."""

import json
import os
import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree

import pytest

ROOT = Path(__file__).resolve().parents[2]


def draw(trace: Path) -> subprocess.CompletedProcess[str]:
    return subprocess.run([sys.executable, ROOT / "scripts/gantt.py", trace], capture_output=True, text=True)


def test_idle_time_and_critical_path(tmp_path: Path) -> None:
    lanes = [{"ph": "M", "tid": tid, "name": "thread_name", "args": {"name": f"worker {tid}"}} for tid in range(3)]
    spans = [
        {
            "ph": "X",
            "tid": tid,
            "name": name,
            "ts": 1e3 * begin,
            "dur": 1e3 * ms,
            "args": {"task": task, "after": after},
        }
        for tid, name, begin, ms, task, after in [
            (0, "first", 5, 2, 1, 0),
            (0, "long <&>", 7, 6, 2, 1),
            (0, "nested", 8, 1, 4, 0),
            (1, "late", 14, 1, 3, 1),
        ]
    ]
    (tmp_path / "t.json").write_text(json.dumps({"traceEvents": lanes + spans}))
    lines = [" ".join(line.split()) for line in draw(tmp_path / "t.json").stdout.splitlines()]
    assert lines == [
        "10.000 ms in all; critical path: 2 tasks, 8.000 ms (80%)",
        "long <&> 1 tasks 6.000 ms",
        "first 1 tasks 2.000 ms",
        "worker 0 20% idle",
        "worker 1 90% idle",
        "worker 2 100% idle",
    ]
    assert "long <&>: 6.000 ms" in "".join(ElementTree.parse(tmp_path / "t.svg").getroot().itertext())


def test_a_trace_of_the_manuals_example(tmp_path: Path) -> None:
    example = Path(os.environ.get("SLUICE_BUILD", ROOT / "build"), "bin/runtime_example")
    subprocess.run(
        [example], env=os.environ | {"SLUICE_TRACE": str(tmp_path / "t.json"), "SLUICE_NCPU": "2"}, check=True
    )
    done = draw(tmp_path / "t.json")
    assert done.returncode == 0
    assert "critical path" in done.stdout
    assert "worker 1" in done.stdout


@pytest.mark.parametrize("content", ["", "[]", "{}", '{"traceEvents": []}'])
def test_other_files_are_refused(tmp_path: Path, content: str) -> None:
    (tmp_path / "t.json").write_text(content)
    done = draw(tmp_path / "t.json")
    assert done.returncode == 2
    assert "is not a trace" in done.stderr
