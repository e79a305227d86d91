"""What a study consists of, and where its runs keep their files."""

import json
import re
from dataclasses import dataclass
from itertools import product
from pathlib import Path
from typing import Any

DIMENSIONS = {"cd2d": 2, "circuit": 2, "cd3d": 3, "elas3d": 3, "flow3d": 3, "helm3d": 3}


class StudyError(Exception):
    pass


@dataclass(frozen=True)
class Point:
    problem: str
    ranks: int
    threads: int
    gpus: int

    @property
    def units(self) -> int:
        """What is scaled: GPUs if there are any, and otherwise cores."""
        return self.ranks * (self.gpus or self.threads)


@dataclass(frozen=True)
class Run:
    point: Point
    folder: Path
    name: str

    def file(self, suffix: str) -> Path:
        return self.folder / f"{self.name}.{suffix}"

    @property
    def log(self) -> Path:
        return self.file("log")

    def report(self) -> dict[str, Any]:
        report: dict[str, Any] = json.loads(self.file("json").read_text())
        return report

    def solved(self) -> bool:
        """A report is whole or absent, however its run ends."""
        return self.file("json").exists() and self.report()["status"] == 0


@dataclass(frozen=True)
class Study:
    kind: str
    problem: str
    flags: list[str]
    folder: Path

    def points(
        self, ranks: list[int], threads: list[int], gpus: list[int], grown_from: list[Point] | None = None
    ) -> list[Point]:
        """In a weak study the problem grows from the smallest run on CPUs, and from the smallest on GPUs.

        Those are sought among the points themselves, unless `grown_from` has others.
        """
        problem = str(Path(self.problem).resolve()) if Path(self.problem).exists() else self.problem
        points = [Point(problem, r, t, g) for g, t, r in product(gpus, threads, ranks) if g <= 1 or r == 1]
        if not points:
            raise StudyError("several ranks take one GPU each")
        if self.kind == "strong":
            return points
        family, _, side = self.problem.partition(":")
        if family not in DIMENSIONS or not side.isdecimal():
            raise StudyError(f"a weak study needs FAMILY:SIDE, with one of {', '.join(DIMENSIONS)}")

        def grown(point: Point) -> Point:
            alike = [other for other in grown_from or points if bool(other.gpus) == bool(point.gpus)]
            growth = point.units / min(other.units for other in alike)
            name = f"{family}:{round(int(side) * growth ** (1 / DIMENSIONS[family]))}"
            return Point(name, point.ranks, point.threads, point.gpus)

        return [grown(point) for point in points]

    def open(self) -> None:
        """Makes the folder, or checks that it holds the same study."""
        (self.folder / "runs").mkdir(parents=True, exist_ok=True)
        settings = json.dumps({"kind": self.kind, "problem": self.problem, "flags": self.flags})
        kept = self.folder / "study.json"
        if kept.exists() and kept.read_text() not in ("", settings):
            raise StudyError(f"{self.folder} holds another study, {kept.read_text()}: choose another folder")
        kept.write_text(settings)

    def run(self, point: Point, repeat: int) -> Run:
        problem = re.sub(r"\W", "_", Path(point.problem).name)
        return Run(point, self.folder / "runs", f"{problem}-r{point.ranks}-t{point.threads}-g{point.gpus}-{repeat}")

    def command(self, sluice: Path, run: Run) -> list[str]:
        point = run.point
        defaults = {"--repeat": "2", "--place": "gpu" if point.gpus else "cpu"}
        given = {flag.partition("=")[0] for flag in self.flags}
        flags = [word for flag, value in defaults.items() if flag not in given for word in (flag, value)]
        flags += ["--threads", str(point.threads), "--gpus", str(point.gpus), "--report", str(run.file("json"))]
        return [str(sluice), "solve", point.problem, *flags, *self.flags]
