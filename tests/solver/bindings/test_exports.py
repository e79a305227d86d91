"""What the shared library and its headers show to other programs."""

import re
import subprocess

from program import BUILD, ROOT


def test_the_library_exports_its_interface_and_nothing_else() -> None:
    command = ["nm", "--dynamic", "--defined-only", "--demangle", "--just-symbols", BUILD / "lib" / "libsluice.so"]
    names = subprocess.run(command, capture_output=True, text=True, check=True).stdout.splitlines()
    declared = re.findall(r"\b(sluice_\w+)\(", (ROOT / "solver/bindings/include/sluice/sluice.h").read_text())
    assert {name for name in names if name.startswith("sluice_")} == set(declared)
    public = "(Distributed)?Solver<|RankPool|Error|runtime::|runtime_config|is_worth_starting_gpus|cpu_kernels"
    allowed = re.compile(rf"(typeinfo for |typeinfo name for )?sluice(_|::({public}))")
    assert [name for name in names if not allowed.match(name) or "Implementation" in name] == []


def test_nothing_is_loaded_from_the_current_folder() -> None:
    for path in [BUILD / "bin/sluice", *BUILD.glob("lib/*.so"), *BUILD.glob("python/sluice/*.so")]:
        text = subprocess.run(["readelf", "--dynamic", path], capture_output=True, text=True, check=True).stdout
        for folders in re.findall(r"r(?:un)?path: \[(.*)\]", text):
            assert "" not in folders.split(":"), path


def test_the_main_header_includes_only_the_standard_library() -> None:
    include = ROOT / "solver" / "include"
    command = ["c++", "-std=c++20", "-M", "-MG", "-nostdinc", "-I", include, include / "sluice" / "sluice.hpp"]
    headers = subprocess.run(command, capture_output=True, text=True, check=True).stdout.split()[1:]
    assert [name for name in headers if not re.fullmatch(r"[a-z_]+|\\|.*/include/sluice/\w+\.hpp", name)] == []
