"""Where the program's output goes, and what it leaves behind when it fails or is stopped."""

import contextlib
import os
import pty
import re
import resource
import shutil
import signal
import subprocess
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pytest
from program import BRIDGE, refusal, sluice, write


@contextlib.contextmanager
def started(*words: str, **options: Any) -> Iterator[subprocess.Popen[bytes]]:
    def hear_ctrl_c() -> None:  # A shell's background jobs start deaf to it.
        signal.signal(signal.SIGINT, signal.SIG_DFL)

    with subprocess.Popen(["sluice", *words], preexec_fn=hear_ctrl_c, **options) as process:
        try:
            yield process
        finally:
            process.kill()


def test_the_summary_is_one_plain_screen() -> None:
    done = sluice("cd3d:12", "--repeat", 1)
    assert len(done.stdout.splitlines()) < 24
    assert re.fullmatch(r"[ -~\n]+", done.stdout + done.stderr)


def test_quiet_prints_nothing() -> None:
    done = sluice(BRIDGE, "--quiet")
    assert done.stdout + done.stderr == ""


def test_a_solution_on_standard_output_moves_the_summary_aside() -> None:
    done = sluice(BRIDGE, "-o", "-")
    assert done.stdout.startswith("%%MatrixMarket matrix array real general\n")
    assert "solved" in done.stderr
    assert "solved" not in done.stdout


def test_a_terminal_shows_progress_until_ctrl_c() -> None:
    screen, terminal = pty.openpty()
    # Progress is reported every 50 ms, and one core takes many times that for each of these factorizations.
    endless = ["cd3d:50", "--threads", "1", "--gpus", "0", "--repeat", "1000000", "-o", "x.mtx", "--report", "r.json"]
    with started(*endless, stderr=terminal, env=os.environ | {"TERM": "xterm"}) as process:
        os.close(terminal)
        seen = b""
        while not re.search(rb"factoring \[[# ]+\] +\d+%, \d+ s left", seen):
            seen += os.read(screen, 4096)
        process.send_signal(signal.SIGINT)
        assert process.wait() == -signal.SIGINT
    os.close(screen)
    assert os.listdir() == []


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_while_writing_keeps_the_old_file(number: int) -> None:
    write("a.mtx.gz", "old")
    with started("generate", "cd3d:100", "-o", "a.mtx.gz") as process:
        while process.poll() is None and not any(size_of(part) for part in Path().glob(".*.part")):
            with contextlib.suppress(subprocess.TimeoutExpired):
                process.wait(0.01)
        process.send_signal(number)
        assert process.wait() == -number
    assert os.listdir() == ["a.mtx.gz"]
    assert Path("a.mtx.gz").read_text() == "old"


def test_sigterm_inside_metis_ends_the_program_as_anywhere_else() -> None:
    with started("cd3d:90", "--ordering", "metis", "--gpus", "0") as process:  # METIS takes several seconds
        with pytest.raises(subprocess.TimeoutExpired):
            process.wait(1.5)
        process.terminate()
        assert process.wait() == -signal.SIGTERM


def size_of(path: Path) -> int:
    try:
        return path.stat().st_size
    except FileNotFoundError:
        return 0


@pytest.mark.parametrize("flag", ["-o", "--report", "--trace", "--spy"])
def test_an_unwritable_path_is_found_before_the_input_is_read(flag: str) -> None:
    assert "nowhere/out: cannot write it" in sluice("missing.mtx", flag, "nowhere/out", status=4).stderr


def test_an_input_is_never_overwritten() -> None:
    shutil.copy(BRIDGE, "a.mtx")
    os.symlink("a.mtx", "soft")
    os.link("a.mtx", "hard")
    for name in ["a.mtx", "./a.mtx", "soft", "hard"]:
        assert "would overwrite the input" in refusal("a.mtx", "-o", name)
    with open("a.mtx") as matrix:
        assert "would overwrite the input" in refusal("-", "--report", "a.mtx", stdin=matrix)
    assert "two outputs go to" in refusal("a.mtx", "-o", "x", "--report", "./x")
    assert Path("a.mtx").read_text() == BRIDGE.read_text()


def test_a_failed_write_is_status_4_and_keeps_the_old_file() -> None:
    write("x.mtx", "old")
    done = sluice(
        "cd2d:40", "-o", "x.mtx", status=4, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (999, 999))
    )
    assert "x.mtx: cannot write it" in done.stderr
    assert os.listdir() == ["x.mtx"]
    assert Path("x.mtx").read_text() == "old"


def test_a_full_disk_is_status_4() -> None:
    with open("/dev/full", "w") as full:
        assert "No space left" in sluice(BRIDGE, "-o", "-", status=4, stdout=full).stderr
        assert "No space left" in sluice(BRIDGE, status=4, stdout=full).stderr
