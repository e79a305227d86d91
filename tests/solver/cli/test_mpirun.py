"""The program under mpirun."""

import json
import os
import signal
import subprocess
import time
from pathlib import Path
from typing import Any

import numpy as np
import pytest
import scipy.io
from program import BUILD, ROOT, SAMPLES
from ranks import ENV

SLUICE = str(BUILD / "bin/sluice")
RANK = "${OMPI_COMM_WORLD_RANK:-$PMI_RANK}"  # for a shell, under Open MPI or MPICH
Done = subprocess.CompletedProcess[str]

pytestmark = pytest.mark.skipif(not (BUILD / "lib/libsluice_mpi.so").exists(), reason="built without MPI")


def run(*command: object, env: dict[str, str] = ENV) -> Done:
    return subprocess.run([str(word) for word in command], env=env, capture_output=True, text=True, timeout=120)


def mpirun(ranks: int, *words: object) -> Done:
    return run("mpirun", "-np", ranks, SLUICE, *words)


def report_of(ranks: int, *words: object) -> Any:
    done = mpirun(ranks, *words, "--report", "-")
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


def errors(done: Done) -> list[str]:
    return [line for line in done.stderr.splitlines() if line.startswith("sluice: error")]


def test_a_run_alone_does_not_load_mpi() -> None:
    done = run(SLUICE, "cd2d:5", env=ENV | {"LD_DEBUG": "files"})
    assert done.returncode == 0 and "libc.so" in done.stderr and "libmpi" not in done.stderr


@pytest.mark.parametrize(("ranks", "problem"), [(2, "flow3d:10"), (3, "helm3d:14"), (5, "cd3d:18")])
def test_the_ranks_share_a_solve(ranks: int, problem: str, monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.setitem(ENV, "SLUICE_TEST_FORCE_SCHEDULES", "1")
    report = report_of(ranks, problem, "--block-size", 16, "--repeat", 1, "--threads", 1)
    flops = [rank["factor_flops"] for rank in report["ranks"]]
    assert report["componentwise_error"] < 1e-14 and report["forward_error"] < 1e-9
    assert len(flops) == ranks and sum(flops) == pytest.approx(report["factor_flops"])
    assert max(flops) < 1.5 * min(flops)


def test_rank_0_keeps_little_more_than_the_others() -> None:
    peaks = [rank["peak_host_mib"] for rank in report_of(4, "cd2d:600", "--threads", 1, "--no-estimate")["ranks"]]
    assert peaks[0] < 1.35 * sum(peaks[1:]) / 3


def test_a_small_problem_stays_on_one_rank_and_each_rank_has_a_line() -> None:
    done = mpirun(3, SAMPLES / "bridge.mtx", "--threads", 4000)
    assert [line[:6] for line in done.stdout.splitlines()[:4]] == ["rank 0", "rank 1", "rank 2", "matrix"]
    assert "1 of 3 ranks" in done.stdout
    assert done.stderr.count("oversubscribe") == 1


def test_a_block_size_sets_nothing_else() -> None:
    report = report_of(2, "cd2d:40", "--block-size", 4)
    assert report["method"] == "multifrontal" and report["ranks"][1]["factor_flops"] == 0
    assert report_of(2, SAMPLES / "bridge.mtx", "--block-size", 2)["method"] == "column"


def test_pangulus_command_lines(tmp_path: Path) -> None:
    matrix, rhs, x = tmp_path / "A.mtx", tmp_path / "b.rhs", tmp_path / "x.mtx"
    assert mpirun(2, "generate", "cd3d:16", "-o", matrix).returncode == 0
    report = report_of(4, "-NB", 200, "-P", 2, "-Q", 2, "-F", matrix)
    assert all(rank["factor_flops"] > 0 for rank in report["ranks"])

    a = scipy.io.mmread(matrix)
    np.savetxt(rhs, a @ np.arange(a.shape[0]), header=f"% a comment\n{a.shape[0]}", comments="")
    assert mpirun(2, "-nb", 200, "-f", matrix, "-r", rhs, "-o", x).returncode == 0
    assert scipy.io.mmread(x).ravel() == pytest.approx(np.arange(a.shape[0]), abs=1e-8)


@pytest.mark.parametrize(
    ("words", "status", "message"),
    [
        ([ROOT / "CMakeLists.txt"], 2, "CMakeLists.txt"),
        (["cd2d:9", "-P", 2, "-Q", 2], 2, "must equal the number of ranks, which is 3"),
        (["cd2d:9", "--treads", 2], 2, "--threads"),
        ([SAMPLES / "floating.mtx", "--block-size", 2], 3, "singular"),
        (["cd3d:20", "--memory-limit", "2MiB"], 4, "limit"),
    ],
)
def test_a_failure_has_one_message_and_one_status(
    words: list[object], status: int, message: str, tmp_path: Path, monkeypatch: pytest.MonkeyPatch
) -> None:
    monkeypatch.setitem(ENV, "SLUICE_TEST_FORCE_SCHEDULES", "1")
    each = '"$0" "$@"; echo "status $?"'
    done = run("mpirun", "-np", 3, "sh", "-c", each, SLUICE, *words, "-q", "-o", tmp_path / "x.mtx")
    assert done.stdout.splitlines() == [f"status {status}"] * 3
    assert len(errors(done)) == 1 and message in errors(done)[0]
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(("setting", "status"), [("SLUICE_LIMIT_CPU_MEM=3", 4), ("SLUICE_NCPU=none", 2)])
def test_one_rank_fails_alone(setting: str, status: int, tmp_path: Path) -> None:
    command = [SLUICE, "cd3d:26", "-o", tmp_path / "x.mtx"]
    done = run("mpirun", "-np", 2, *command, ":", "-np", 1, "env", setting, *command)
    assert done.returncode == status
    assert len(errors(done)) == 1 and "rank 2" in errors(done)[0]
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("mebibytes", [200, 320])
def test_a_rank_without_address_space_ends_the_job_with_status_4(mebibytes: int) -> None:
    each = f'[ {RANK} = 0 ] || ulimit -v {mebibytes << 10}; exec "$0" cd3d:48 --threads 1'
    done = run("mpirun", "-np", 2, "sh", "-c", each, SLUICE)
    assert done.returncode == 4 and "memory" in errors(done)[0]


@pytest.mark.parametrize(
    "variables", [{"PMI_RANK": "1", "PMI_SIZE": "2"}, {"PMI_ID": "1"}, {"PMI_ID": "0", "MPI_LOCALNRANKS": "2"}]
)
def test_the_launcher_of_another_mpi_is_named(variables: dict[str, str]) -> None:
    done = run(SLUICE, "cd2d:3", env=ENV | variables)
    assert done.returncode == 4 and len(errors(done)) == 1 and "another MPI" in done.stderr


def test_an_mpi_that_aborts_as_it_starts_is_followed_by_the_cure() -> None:
    spoilers = {"OMPI_MCA_pml": "nonsense", "MPIR_CVAR_PMI_VERSION": "nonsense"}
    done = run(SLUICE, "cd2d:3", env=ENV | spoilers | {"PMI_RANK": "1", "PMI_SIZE": "2"})
    assert done.returncode != 0 and "MPI did not start" in errors(done)[0] and "--mpi=pmix" in errors(done)[0]


def test_a_sweep_is_refused_unless_each_rank_is_told_to_work_alone() -> None:
    for rank in range(2):
        Path(f"A{rank}.mtx").write_text(f"%%MatrixMarket matrix array real general\n1 1\n{rank + 2}\n")
    Path("b").write_text("6.0\n")
    each = f'"$0" A{RANK}.mtx -b b -o x{RANK}.mtx "$@"'
    done = run("mpirun", "-np", 2, "sh", "-c", each, SLUICE)
    assert done.returncode == 2 and not list(Path().glob("x*"))
    assert len(errors(done)) == 1 and "--no-mpi" in errors(done)[0] and "A1.mtx" in errors(done)[0]
    assert run("mpirun", "-np", 2, "sh", "-c", each, SLUICE, "--no-mpi").returncode == 0
    assert [scipy.io.mmread(f"x{rank}.mtx")[0, 0] for rank in range(2)] == [3, 2]


def test_a_sweep_over_folders_gets_a_warning() -> None:
    done = run("mpirun", "-np", 2, "sh", "-c", 'mkdir $$ && cd $$ && "$0" cd2d:3 -q', SLUICE)
    assert done.returncode == 0 and done.stderr.count("--no-mpi") == 1


@pytest.mark.parametrize("victim", [0, 1])
def test_a_killed_rank_ends_the_job(victim: int, tmp_path: Path) -> None:
    each = f'echo "{RANK} $$"; exec "$0" "$@"'
    command = ["mpirun", "-np", "2", "sh", "-c", each, SLUICE, "cd3d:24", "--repeat", "100000", "-o", f"{tmp_path}/x"]
    with subprocess.Popen(command, env=ENV, stdout=subprocess.PIPE, text=True) as job:
        try:
            assert job.stdout is not None
            lines = [job.stdout.readline().split() for _ in range(4)]  # two of the shells, and two of the bindings
            time.sleep(0.3)
            os.kill(next(int(words[1]) for words in lines if words[0] == str(victim)), signal.SIGKILL)
            assert job.wait(60) != 0
        finally:
            job.terminate()
    assert not list(tmp_path.iterdir())


def test_separate_hosts_over_tcp() -> None:
    done = run(ROOT / "scripts/test-hosts", SLUICE, "cd3d:24")
    if done.returncode == 77:
        pytest.skip(done.stderr)
    assert done.returncode == 0, done.stderr
    assert [line.split()[2] for line in done.stdout.splitlines()[:4]] == ["first,", "first,", "second,", "second,"]
    assert "4 of 4 ranks" in done.stdout
    assert int(done.stdout.splitlines()[-1].split()[0]) > 1e6


def scaling(folder: Path, *words: object, env: dict[str, str] = ENV) -> Done:
    return run(ROOT / "scripts/scaling", *words, "--repeats", 1, "--sluice", SLUICE, "-o", folder, env=env)


def test_a_study_resumes(tmp_path: Path) -> None:
    assert scaling(tmp_path, "weak", "cd3d:12", "--ranks", "1").returncode == 0
    done = scaling(tmp_path, "weak", "cd3d:12", "--ranks", "1,2")
    assert done.stderr.count("running") == 1
    rows = [line.split(",")[:2] for line in (tmp_path / "summary.csv").read_text().splitlines()]
    assert rows == [["problem", "ranks"], ["cd3d:12", "1"], ["cd3d:15", "2"]]
    assert "100%" in done.stdout and "Efficiency" in (tmp_path / "scaling.svg").read_text()
    assert "another study" in scaling(tmp_path, "strong", "cd3d:12").stderr


def test_a_failed_run_fails_the_study(tmp_path: Path) -> None:
    done = scaling(tmp_path, "strong", SAMPLES / "floating.mtx", "--ranks", "1")
    assert done.returncode == 1 and "singular" in done.stderr


def test_a_study_as_slurm_jobs(tmp_path: Path) -> None:
    """Slurm's commands are stand-ins: a job stays in the queue until the test runs its script."""
    queue = tmp_path / "queue"
    for name, body in {"sbatch": f'echo "$@" >>{queue}; echo "7;cluster"', "squeue": f"cat {queue}"}.items():
        (tmp_path / name).write_text(f"#!/bin/sh\n{body}\n")
        (tmp_path / name).chmod(0o755)
    env = ENV | {"PATH": f"{tmp_path}:{ENV['PATH']}"}
    words = ["strong", "cd3d:12", "--ranks", 2, "--slurm=-t 5", "--srun", "mpirun -np 2"]
    for _ in range(2):
        assert "1 of 1 runs are in the queue" in scaling(tmp_path / "study", *words, env=env).stderr
    *flags, script = queue.read_text().split()
    assert flags == ["--parsable", "-t", "5"] and "#SBATCH --ntasks=2" in Path(script).read_text()
    assert run("sh", script).returncode == 0
    assert "cd3d:12" in scaling(tmp_path / "study", *words, env=env).stdout


def test_ranks_save_factors_and_make_a_schur_complement() -> None:
    assert len(report_of(3, "cd3d:12", "-P", 3, "--save-factors", "a.factors")["ranks"]) == 3
    loaded = json.loads(run(SLUICE, "cd3d:12", "--factors", "a.factors", "--report", "-").stdout)
    assert (loaded["method"], loaded["gmres_steps"], loaded["stricter_factorizations"]) == ("stored", 0, 0)
    np.savetxt("keep", np.arange(1, 101), "%d")
    assert mpirun(3, "schur", "cd3d:24", "--keep", "keep", "-o", "three.mtx").returncode == 0
    assert run(SLUICE, "schur", "cd3d:24", "--keep", "keep", "-o", "one.mtx").returncode == 0
    np.testing.assert_allclose(scipy.io.mmread("three.mtx"), scipy.io.mmread("one.mtx"), atol=1e-13)
    refused = mpirun(2, "cd3d:12", "--singular", "solve")
    assert refused.returncode == 2
    assert "solving a singular system is not supported across ranks" in errors(refused)[0]
