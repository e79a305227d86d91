"""A study as one picture: time by phase, speed-up, efficiency and memory. Predictions are dashed."""

from pathlib import Path
from typing import Any

import matplotlib
from matplotlib.figure import Figure

Row = dict[str, Any]
STACKED = {"analyze_s": "analyze", "factor_s": "factor", "first_solve_s": "solve"}


def hardware_of(row: Row) -> str:
    gpus = f" + {row['gpus']} GPU" if row["gpus"] else ""
    return f"{row['threads']} thread{'s' if row['threads'] > 1 else ''}{gpus} a rank"


def draw_phases(axes: Any, rows: list[Row]) -> None:
    names = [f"{row['ranks']} x {row['threads']}" + (f"\n{row['gpus']} GPU" if row["gpus"] else "") for row in rows]
    below = [0.0] * len(rows)
    for key, label in STACKED.items():
        axes.bar(names, [row[key] for row in rows], bottom=below, label=label)
        below = [bottom + row[key] for bottom, row in zip(below, rows, strict=True)]
    axes.set(title="Time by phase", xlabel="ranks x threads", ylabel="seconds")
    axes.tick_params(axis="x", labelrotation=90 if len(rows) > 8 else 0)
    axes.legend()


def draw_curves(axes: Any, measured: list[Row], predicted: list[Row], key: str, title: str) -> None:
    rows = measured + predicted
    for number, hardware in enumerate(dict.fromkeys(map(hardware_of, rows))):
        solid = {"label": hardware}
        dashed = {"label": f"{hardware}, predicted", "linestyle": "--", "fillstyle": "none"}
        for source, style in (measured, solid), (predicted, dashed):
            if series := sorted((row["units"], row[key]) for row in source if hardware_of(row) == hardware):
                axes.plot(*zip(*series, strict=True), marker="o", color=f"C{number}", **style)
    units = sorted({row["units"] for row in rows})
    axes.set_xscale("log", base=2)
    axes.set_xticks(units, map(str, units))
    axes.set(title=title, xlabel=" or ".join(sorted({"GPUs" if row["gpus"] else "cores" for row in rows})))
    axes.set_ylim(0, 1.1 * max(row[key] for row in rows))
    axes.grid(alpha=0.3)


def draw(rows: list[Row], predicted: list[Row], title: str, path: Path) -> None:
    figure = Figure(figsize=(9, 6), layout="constrained")
    figure.suptitle(title)
    phases, speed_up, efficiency, memory = figure.subplots(2, 2).flat
    if predicted:
        draw_curves(phases, rows, predicted, "refactor_s", "Seconds of a refactorization")
    else:
        draw_phases(phases, rows)
    draw_curves(speed_up, rows, predicted, "speed_up", "Speed-up of a refactorization")
    draw_curves(efficiency, rows, predicted, "efficiency", "Efficiency")
    sizes = [row | {"most_mib": row["peak_device_mib" if row["gpus"] else "peak_host_mib"]} for row in rows]
    draw_curves(memory, sizes, predicted, "most_mib", "MiB on the fullest rank (on its GPU, if it has one)")
    speed_up.legend()
    with matplotlib.rc_context({"svg.fonttype": "none", "svg.hashsalt": "sluice"}):
        figure.savefig(path, metadata={"Date": None})
