"""The two ways to start a run."""

import shlex
import subprocess
import sys

from .study import Run


def say(message: str) -> None:
    print(f"scaling: {message}", file=sys.stderr, flush=True)


def run_now(run: Run, mpirun: list[str], command: list[str]) -> None:
    """What sluice warns of, such as oversubscribed cores, spoils a study, so it is passed on."""
    say(f"running {run.name}")
    with run.log.open("w") as log:
        launcher = [*mpirun, "-np", str(run.point.ranks)]
        subprocess.run(launcher + command, stdin=subprocess.DEVNULL, stdout=log, stderr=subprocess.STDOUT)
    for line in run.log.read_text(errors="replace").splitlines():
        if line.startswith(("sluice: warning", "sluice: error")):
            print(line, file=sys.stderr)


def is_queued(run: Run) -> bool:
    if not run.file("job").exists():
        return False
    asked = subprocess.run(["squeue", "--noheader", "--jobs", run.file("job").read_text()], capture_output=True)
    if asked.returncode != 0 and b"Invalid job id" in asked.stderr:  # Slurm forgets finished jobs.
        return False
    asked.check_returncode()
    return bool(asked.stdout.strip())


def submit(run: Run, sbatch_flags: list[str], srun: list[str], command: list[str]) -> None:
    """Does nothing while an earlier job for the run is pending or running."""
    if is_queued(run) or run.solved():
        return
    if run.file("job").exists():
        say(f"the last job for {run.name} failed: see {run.log}")
    point = run.point
    options = {"job-name": run.name, "ntasks": point.ranks, "cpus-per-task": point.threads, "output": run.log}
    if point.gpus:
        options["gpus-per-task"] = point.gpus
        # That alone would hide its neighbours' GPUs from a rank, and so from CUDA-aware MPI.
        options["gpu-bind"] = "none"
    lines = ["#!/bin/sh", *(f"#SBATCH --{name}={shlex.quote(str(value))}" for name, value in options.items())]
    # Without PMIx, srun lets the other ranks wait for ever for one that has died.
    lines += [f"export SRUN_CPUS_PER_TASK={point.threads} SLURM_KILL_BAD_EXIT=1", shlex.join(["exec", *srun, *command])]
    run.file("sbatch").write_text("\n".join(lines) + "\n")
    answer = subprocess.check_output(["sbatch", "--parsable", *sbatch_flags, run.file("sbatch")], text=True)
    job = answer.strip().partition(";")[0]
    run.file("job").write_text(job)
    say(f"submitted {run.name} as job {job}")
