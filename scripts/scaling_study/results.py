"""From the runs' reports to CSV, a table and plots."""

import csv
import importlib.util
import statistics
from pathlib import Path
from typing import Any

from .launch import say
from .study import Point, Run, Study

Row = dict[str, Any]
PHASES = ["startup_s", "read_s", "analyze_s", "factor_s", "first_solve_s", "refactor_s", "solve_s", "total_s"]
COLUMNS = {
    "problem": ("problem", ""),
    "ranks": ("ranks", ""),
    "threads": ("threads", ""),
    "gpus": ("GPUs a rank", ""),
    "analyze_s": ("analyze (s)", ".3g"),
    "factor_s": ("factor (s)", ".3g"),
    "refactor_s": ("refactor (s)", ".3g"),
    "solve_s": ("solve (s)", ".3g"),
    "speed_up": ("speed-up", ".2f"),
    "efficiency": ("efficiency", ".0%"),
    "peak_host_mib": ("MiB a rank", ".0f"),
    "factor_mib_sent": ("MiB sent", ".0f"),
    "most_mib": ("MiB of fronts a rank", ".0f"),
}


def labels_of(point: Point) -> Row:
    sizes = {"ranks": point.ranks, "threads": point.threads, "gpus": point.gpus, "units": point.units}
    return {"problem": Path(point.problem).name, **sizes}


def figures_of(run: Run) -> dict[str, float]:
    report = run.report()
    report["refactor_s"] = report["refactor_s"] or report["factor_s"]
    keys = ["n", *PHASES, "factor_flops", "componentwise_error", "peak_host_mib", "peak_device_mib"]
    return {key: report[key] for key in keys} | {
        "most_flop_share": max(rank["factor_flops"] for rank in report["ranks"]) / max(report["factor_flops"], 1),
        "factor_mib_sent": sum(rank["factor_bytes_sent"] for rank in report["ranks"]) / 2**20,
    }


def medians(runs: list[Run]) -> list[Row]:
    """A row for each point."""
    rows = []
    for point in dict.fromkeys(run.point for run in runs):
        repeats = [figures_of(run) for run in runs if run.point == point]
        middle = {key: statistics.median(figures[key] for figures in repeats) for key in repeats[0]}
        rows.append(labels_of(point) | {"runs": len(repeats)} | middle)
    return rows


def with_speed_ups(kind: str, rows: list[Row]) -> list[Row]:
    """A speed-up is that of a refactorization, over the smallest run on such hardware.

    In a weak study the flops grow faster than the unknowns, so it compares flops a second.
    """
    for row in rows:
        base = min((other for other in rows if bool(other["gpus"]) == bool(row["gpus"])), key=lambda r: r["units"])
        work = row["factor_flops"] / base["factor_flops"] if kind == "weak" else 1
        row["speed_up"] = work * base["refactor_s"] / row["refactor_s"]
        row["efficiency"] = row["speed_up"] * base["units"] / row["units"]
    return rows


def write_csv(path: Path, rows: list[Row]) -> None:
    with path.open("w", newline="") as file:
        writer = csv.DictWriter(file, list(rows[0]))
        writer.writeheader()
        writer.writerows(rows)


def table_of(rows: list[Row]) -> str:
    columns = {key: column for key, column in COLUMNS.items() if key in rows[0]}
    lines = [[title for title, _ in columns.values()], ["---"] * len(columns)]
    lines += [[format(row[key], style) for key, (_, style) in columns.items()] for row in rows]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    return "".join("| " + " | ".join(map(str.ljust, line, widths)) + " |\n" for line in lines)


def write(study: Study, runs: list[Run], predictions: dict[Point, Row]) -> None:
    solved = [run for run in runs if run.solved()]
    rows = with_speed_ups(study.kind, medians(solved))
    predicted = with_speed_ups(study.kind, [labels_of(point) | row for point, row in predictions.items()])
    tables = []
    if rows:
        write_csv(study.folder / "runs.csv", [labels_of(run.point) | figures_of(run) for run in solved])
        write_csv(study.folder / "summary.csv", rows)
        tables.append(table_of(rows))
    if predicted:
        write_csv(study.folder / "predicted.csv", predicted)
        tables.append("Predicted, not measured:\n\n" + table_of(predicted))
    if not tables:
        return
    (study.folder / "table.md").write_text("\n".join(tables))
    print("\n".join(tables), end="")
    if importlib.util.find_spec("matplotlib") is None:
        say("there are no plots, because matplotlib is missing")
        return
    from .plots import draw

    title = f"{study.kind.capitalize()} scaling of {Path(study.problem).name}"
    draw(rows, predicted, title, study.folder / "scaling.svg")
