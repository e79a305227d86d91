#!/usr/bin/env python3
"""Run clang-tidy on C++ sources, several to a translation unit.

Most of clang-tidy's time goes into the library headers that every file includes, so the files of one target are checked
together. Those whose private names collide are then taken apart.
"""

import argparse
import json
import os
import re
import shlex
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
OPTIONAL = ROOT / "scripts/bench", ROOT / "solver/plugins"
FILES_A_UNIT = 16
Flags = tuple[str, ...]


def meaning(command: str) -> Flags:
    """The flags of a compile command that decide what its source means."""
    words = shlex.split(command.replace(" -isystem ", " -isystem"))
    return tuple(word for word in words if word.startswith(("-I", "-isystem", "-D", "-std=", "-m", "-fopenmp")))


def flags_by_source(build: Path) -> dict[Path, Flags]:
    flags: dict[Path, Flags] = {}
    for entry in json.loads((build / "compile_commands.json").read_text()):
        path = Path(entry["file"])
        if path.suffix == ".cxx":  # One of CMake's unity files.
            for name in re.findall(r'#include "(.+)"', path.read_text()):
                flags[Path(name).resolve()] = meaning(entry["command"])
        elif path.suffix == ".cpp":
            flags[path.resolve()] = meaning(entry["command"])
    return flags


def nearest_flags(source: Path, flags: dict[Path, Flags]) -> Flags:
    """A file that this configuration does not build takes the flags of its nearest neighbour."""
    return flags.get(source) or flags[max(flags, key=lambda other: len(os.path.commonpath([source, other])))]


def units(sources: list[Path], flags: dict[Path, Flags]) -> list[tuple[list[Path], Flags]]:
    """The sources in groups that can share a translation unit, the largest first."""
    groups: dict[tuple[Flags, Path | None], list[Path]] = {}
    for source in sorted(sources):
        alone = source not in flags or "\nint main(" in source.read_text()
        groups.setdefault((nearest_flags(source, flags), source if alone else None), []).append(source)
    found = [
        (files[start : start + FILES_A_UNIT], shared)
        for (shared, _), files in groups.items()
        for start in range(0, len(files), FILES_A_UNIT)
    ]
    return sorted(found, key=lambda unit: -len(unit[0]))


def run_tidy(files: list[Path], flags: Flags) -> subprocess.CompletedProcess[str]:
    with tempfile.NamedTemporaryFile("w", suffix=".cpp") as unit:
        unit.writelines(f'#include "{file}"\n' for file in files)
        unit.flush()
        config = f"--config-file={ROOT / '.clang-tidy'}"
        command = ["clang-tidy", "--quiet", config, unit.name, "--", "-std=c++20", *flags]
        return subprocess.run(command, capture_output=True, text=True, check=False)


def findings(files: list[Path], flags: Flags) -> str:
    done = run_tidy(files, flags)
    if done.returncode == 0:
        return ""
    errors = [line for line in done.stdout.splitlines() if line.endswith("[clang-diagnostic-error]")]
    if len(files) == 1 or not errors:
        return done.stdout or done.stderr
    colliding = [file for file in files[1:] if any(line.startswith(f"{file}:") for line in errors)]
    second = colliding or files[len(files) // 2 :]
    return findings([file for file in files if file not in second], flags) + findings(second, flags)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path, help="a configured build folder")
    parser.add_argument("sources", type=Path, nargs="+")
    args = parser.parse_args()
    flags = flags_by_source(args.build)
    sources = [source.resolve() for source in args.sources]
    for source in [each for each in sources if each not in flags and any(map(each.is_relative_to, OPTIONAL))]:
        print(f"skipped {source.relative_to(ROOT)}: a library that it needs is not installed")
        sources.remove(source)
    work = units(sources, flags)
    clean = True
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        for text in pool.map(lambda unit: findings(*unit), work):
            print(text, end="", flush=True)
            clean = clean and not text
    return 0 if clean else 1


if __name__ == "__main__":
    sys.exit(main())
