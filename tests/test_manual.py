"""Runs the shell sessions in docs/, and checks that the manual names every flag and report key."""

import re
import shutil
import subprocess

import pytest
from program import ROOT, SAMPLES, report_of, sluice

DOCS = ROOT / "docs"
# Times, memory, rounding errors and counts of threads differ from run to run or from machine to machine.
MEASURED = r"[\d.]+ (us|ms|s|[KMG]iB|B|\w?flop(/s)?|threads?)\b|\d\.\de[+-]\d\d|, \d refinement steps?"
# So does the fill, with any change to an ordering.
FILL = r"[\d,]+ entries in the factors \(fill [\d.]+\)"


def steady(output: str) -> str:
    rounded = re.sub(r"-?\d\.\d{9,}(e-\d+)?", lambda number: f"{round(float(number[0]), 9) + 0:g}", output)
    return re.sub(f"{FILL}|{MEASURED}", "", rounded)


def commands(page: str) -> list[tuple[str, str]]:
    """Each command of the page's console blocks, with the output shown. A line with '> ' continues a command."""
    blocks = "".join(re.findall(r"^```console\n(.*?)^```", (DOCS / page).read_text(), re.S | re.M))
    found = re.findall(r"^\$ (.*\n(?:> .*\n)*)((?:(?!\$ ).*\n)*)", blocks, re.M)
    return [(command.replace("\n> ", "\n"), output) for command, output in found]


@pytest.mark.parametrize("page", ["cli.md", "formats.md"])
def test_sessions_give_the_output_shown(page: str) -> None:
    shutil.copytree(SAMPLES, ".", dirs_exist_ok=True)
    assert commands(page)
    for command, shown in commands(page):
        done = subprocess.run(["bash", "-c", command], stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)
        assert steady(done.stdout) == steady(shown), command


@pytest.mark.parametrize("command", ["solve", "info", "generate", "schur"])
def test_every_flag_is_described(command: str) -> None:
    flags = set(re.findall(r"(?<![\w-])--[a-z-]+", sluice(command, "--help").stdout))
    assert flags - set(re.findall(r"--[a-z-]+", (DOCS / "cli.md").read_text())) == set()


def test_every_report_key_is_described() -> None:
    keys = set(report_of("cd2d:4", "cd2d:4"))
    assert keys - set(re.findall(r"`(\w+)`", (DOCS / "cli.md").read_text())) == set()
