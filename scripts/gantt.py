#!/usr/bin/env python3
"""Draws a trace from --trace or SLUICE_TRACE as a Gantt chart, and prints the idle time and the critical path."""

import argparse
import json
import sys
from collections import Counter
from dataclasses import dataclass
from html import escape
from pathlib import Path

COLOURS = ["#4477aa", "#66ccee", "#228833", "#ccbb44", "#aa3377", "#ee9944", "#44aa99", "#9988dd", "#997755"]
OTHER_COLOUR, IDLE_COLOUR, PATH_COLOUR = "#777777", "#eeeeee", "#dd0000"
LEFT, WIDTH, RIGHT, TOP, ROW = 190, 1200, 90, 40, 22


@dataclass(frozen=True)
class Span:
    """Times are in milliseconds from the first event. `after` is the task that this one had to wait for last."""

    lane: int
    name: str
    begin: float
    end: float
    task: int
    after: int


@dataclass
class Trace:
    lanes: dict[int, str]
    spans: list[Span]

    @property
    def length(self) -> float:
        return max(span.end for span in self.spans) or 1e-6

    def idle_share(self, lane: int) -> float:
        """Spans of a worker may nest."""
        busy = reached = 0.0
        for span in self.spans:
            if span.lane == lane and span.end > reached:
                busy += span.end - max(span.begin, reached)
                reached = span.end
        return 1 - busy / self.length

    def critical_path(self) -> list[Span]:
        """Of the chains in which each task released the next, the one that spent the most time running."""
        tasks = {span.task: span for span in self.spans if span.task != 0}
        lengths: dict[int, float] = {}
        for number, span in sorted(tasks.items()):
            lengths[number] = lengths.get(span.after, 0) + span.end - span.begin
        path = []
        number = max(lengths, key=lambda task: lengths[task], default=0)
        while number in tasks:
            path.append(tasks.pop(number))
            number = path[-1].after
        return path[::-1]


def read(file: Path) -> Trace:
    events = json.loads(file.read_text())["traceEvents"]
    lanes = {event["tid"]: event["args"]["name"] for event in events if event["name"] == "thread_name"}
    complete = sorted((event for event in events if event["ph"] == "X"), key=lambda event: event["ts"])
    if not complete:
        raise ValueError("no task ran")
    spans = []
    for event in complete:
        begin, args = (event["ts"] - complete[0]["ts"]) / 1e3, event["args"]
        spans.append(Span(event["tid"], event["name"], begin, begin + event["dur"] / 1e3, args["task"], args["after"]))
    return Trace(lanes, spans)


def time_by_name(spans: list[Span]) -> list[tuple[str, float]]:
    """The longest first."""
    times: dict[str, float] = {}
    for span in spans:
        times[span.name] = times.get(span.name, 0) + span.end - span.begin
    return sorted(times.items(), key=lambda item: -item[1])


def headline(trace: Trace, path: list[Span]) -> str:
    time = sum(span.end - span.begin for span in path)
    return f"{trace.length:.3f} ms in all; critical path: {len(path)} tasks, {time:.3f} ms ({time / trace.length:.0%})"


def summary(trace: Trace, path: list[Span]) -> str:
    counts = Counter(span.name for span in path)
    lines = [headline(trace, path)]
    lines += [f"  {name:28}{counts[name]:7} tasks {time:10.3f} ms" for name, time in time_by_name(path)]
    lines += [f"{name:30}{trace.idle_share(lane):7.0%} idle" for lane, name in trace.lanes.items()]
    return "\n".join(lines)


def text(x: float, y: float, words: str, anchor: str = "start") -> str:
    return f'<text x="{x:.1f}" y="{y:.1f}" text-anchor="{anchor}">{escape(words)}</text>'


def box(x: float, y: float, width: float, height: float, colour: str, tip: str = "") -> str:
    shape = f'x="{x:.2f}" y="{y}" width="{max(width, 0.3):.2f}" height="{height}" fill="{colour}"'
    return f"<rect {shape}><title>{escape(tip)}</title></rect>"


def chart(trace: Trace, path: list[Span]) -> str:
    scale = WIDTH / trace.length
    tops = {lane: TOP + ROW * row for row, lane in enumerate(trace.lanes)}
    bottom = TOP + ROW * len(tops)
    colours = dict(zip((name for name, _ in time_by_name(trace.spans)), COLOURS, strict=False))
    parts = [text(LEFT, TOP - 16, headline(trace, path))]
    for lane, top in tops.items():
        parts.append(text(LEFT - 6, top + 13, trace.lanes[lane], "end"))
        parts.append(box(LEFT, top, WIDTH, ROW - 5, IDLE_COLOUR, "idle"))
        parts.append(text(LEFT + WIDTH + 6, top + 13, f"{trace.idle_share(lane):.0%} idle"))

    drawn_until = dict.fromkeys(tops, -1.0)
    for span in trace.spans:
        x, width = LEFT + scale * span.begin, scale * (span.end - span.begin)
        if width < 0.3 and x < drawn_until[span.lane]:
            continue  # it would not show, and a million of them would make the file useless
        drawn_until[span.lane] = x + 0.3
        tip = f"{span.name}: {span.end - span.begin:.3f} ms"
        parts.append(box(x, tops[span.lane], width, ROW - 5, colours.get(span.name, OTHER_COLOUR), tip))
    points = (f"{LEFT + scale * t:.1f},{tops[span.lane] + 8}" for span in path for t in (span.begin, span.end))
    parts.append(f'<polyline points="{" ".join(points)}" fill="none" stroke="{PATH_COLOUR}" stroke-width="1.5"/>')

    for tick in range(11):
        parts.append(text(LEFT + WIDTH * tick / 10, bottom + 12, f"{trace.length * tick / 10:.4g} ms", "middle"))
    legend = [*colours.items(), ("other", OTHER_COLOUR), ("idle", IDLE_COLOUR), ("critical path", PATH_COLOUR)]
    for place, (name, colour) in enumerate(legend):
        x, y = LEFT + place % 6 * WIDTH / 6, bottom + 28 + place // 6 * ROW
        parts += [box(x, y, 12, 12, colour), text(x + 16, y + 11, name)]
    size = f'width="{LEFT + WIDTH + RIGHT}" height="{bottom + 80}"'
    head = f'<svg xmlns="http://www.w3.org/2000/svg" {size} style="font:12px sans-serif;background:white">'
    return "\n".join([head, *parts, "</svg>\n"])


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("trace", type=Path)
    parser.add_argument("-o", "--output", type=Path, help="the chart, in SVG (default: beside the trace)")
    args = parser.parse_args()
    try:
        trace = read(args.trace)
        path = trace.critical_path()
        (args.output or args.trace.with_suffix(".svg")).write_text(chart(trace, path))
    except OSError as error:
        print(f"gantt.py: {error}", file=sys.stderr)
        return 2
    except (ValueError, KeyError, TypeError) as error:
        print(f"gantt.py: {args.trace} is not a trace that can be drawn: {error}", file=sys.stderr)
        return 2
    print(summary(trace, path))
    return 0


if __name__ == "__main__":
    sys.exit(main())
