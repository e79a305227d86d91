"""What sluice-predict expects of a study's points."""

import csv
import subprocess
from pathlib import Path
from typing import Any

from .launch import say
from .study import Point, StudyError


def predict(program: Path, points: list[Point], flags: list[str]) -> dict[Point, dict[str, Any]]:
    """The figures of each point, under the names that measured ones have. A rank has at most one GPU."""
    figures = {}
    points = [point for point in points if point.gpus <= 1]
    for problem, threads, gpus in dict.fromkeys((point.problem, point.threads, point.gpus) for point in points):
        alike = [point for point in points if (point.problem, point.threads, point.gpus) == (problem, threads, gpus)]
        ranks = [str(point.ranks) for point in alike]
        say(f"predicting {Path(problem).name} on {', '.join(ranks)} ranks")
        command = [str(program), problem, *ranks, "--threads", str(threads), *["--gpu"] * gpus, *flags]
        done = subprocess.run(command, capture_output=True, text=True)
        if done.returncode != 0:
            raise StudyError(f"the prediction failed: {done.stderr.strip()}")
        for point, row in zip(alike, csv.DictReader(done.stdout.splitlines()), strict=True):
            figures[point] = {key: float(value) for key, value in row.items() if key != "ranks"}
    return figures
