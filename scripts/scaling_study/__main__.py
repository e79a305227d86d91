"""Run a scaling study of sluice, through mpirun or as Slurm jobs, and write CSV, a table and plots.

Each finished run leaves its report in the study's folder. The same command resumes a study, or collects its jobs.
"""

import argparse
import shlex
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path

from . import launch, prediction, results
from .study import Study, StudyError

ROOT = Path(__file__).resolve().parents[2]
EXAMPLES = """examples:
  scripts/scaling strong cd3d:64 --ranks 1,2,4 --threads 1,4 -o study
  scripts/scaling strong cd3d:64 --ranks 1,2 --predict 4,16,64 -o study
  scripts/scaling weak cd3d:100 --ranks 1,8,64 --threads 16 --gpus 1 -o study --slurm='-t 20 --ntasks-per-node 4'"""


def counts(least: int) -> Callable[[str], list[int]]:
    def read(text: str) -> list[int]:
        words = text.split(",")
        if not all(word.isdecimal() and int(word) >= least for word in words):
            raise argparse.ArgumentTypeError(f"'{text}' is no list of whole numbers from {least} up")
        return sorted({int(word) for word in words})

    return read


def parse() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        "scripts/scaling", description=__doc__, epilog=EXAMPLES, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    add = parser.add_argument
    add("kind", choices=["strong", "weak"], help="weak: the unknowns grow with the cores, or with the GPUs")
    add("problem", help="a file, or FAMILY:SIDE; in a weak study, that of the smallest run")
    add("-o", "--output", type=Path, required=True, metavar="FOLDER")
    add("--ranks", type=counts(1), default="1,2", metavar="N,...", help="(1,2)")
    add("--threads", type=counts(1), default="1", metavar="N,...", help="of each rank (1)")
    add("--gpus", type=counts(0), default="0", metavar="N,...", help="of each rank; more than 1 only on one rank (0)")
    add("--repeats", type=int, default=3, metavar="K", help="runs of each; the medians are shown (3)")
    add("--flags", type=shlex.split, default="", help="more for sluice, as --flags='--ordering dissection'")
    add("--mpirun", type=shlex.split, default="mpirun --bind-to none", help="(mpirun --bind-to none)")
    add("--slurm", type=shlex.split, nargs="?", const=[], metavar="FLAGS", help="submit jobs, with these for sbatch")
    add("--srun", type=shlex.split, default="srun --mpi=pmix", help="what starts the ranks of a job (srun --mpi=pmix)")
    add("--predict", type=counts(1), default=[], metavar="N,...", help="also predict the study, and these ranks")
    add("--predict-flags", type=shlex.split, default="", metavar="FLAGS", help="as --predict-flags='--bandwidth 12e9'")
    add("--sluice", type=Path, help="the program, with sluice-predict beside it; without, they are built")
    args = parser.parse_args()
    if args.repeats < 1:
        parser.error("--repeats is at least 1")
    return args


def main() -> int:
    args = parse()
    study = Study(args.kind, args.problem, args.flags, args.output.resolve())
    points = study.points(args.ranks, args.threads, args.gpus)
    if args.sluice is None:
        subprocess.run([ROOT / "scripts/run", "--version"], check=True, stdout=subprocess.DEVNULL)
        if args.predict:
            build = ["cmake", "--build", str(ROOT / "build"), "--target", "sluice_predict"]
            subprocess.run(build, check=True, stdout=subprocess.DEVNULL)
    sluice = (args.sluice or ROOT / "build/bin/sluice").resolve()
    study.open()
    runs = [study.run(point, repeat) for repeat in range(args.repeats) for point in points]
    for run in runs:
        if run.solved():
            continue
        if args.slurm is None:
            launch.run_now(run, args.mpirun, study.command(sluice, run))
        else:
            launch.submit(run, args.slurm, args.srun, study.command(sluice, run))
    predicted = {}
    if args.predict:
        wanted = study.points(sorted({*args.ranks, *args.predict}), args.threads, args.gpus, grown_from=points)
        predicted = prediction.predict(sluice.with_name("sluice-predict"), wanted, args.predict_flags)
    results.write(study, runs, predicted)
    missing = [run for run in runs if not run.solved()]
    if missing and args.slurm is not None:
        launch.say(f"{len(missing)} of {len(runs)} runs are in the queue: repeat the command to collect them")
    elif missing:
        launch.say(f"{len(missing)} of {len(runs)} runs failed: see {missing[0].log}")
        return 1
    return 0


if __name__ == "__main__":
    try:
        sys.exit(main())
    except (StudyError, OSError, subprocess.CalledProcessError) as error:
        launch.say(str(error))
        sys.exit(2)
    except KeyboardInterrupt:
        launch.say("interrupted: repeat the command to resume")
        sys.exit(130)
