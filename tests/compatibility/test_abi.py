"""Programs that were built against a release's harken.h go on working. abi.txt only grows."""

import ctypes
import re
from pathlib import Path

from builds import ROOT, built, run

INCLUDE = ROOT / "cpp/include"


def test_the_c_interface_is_as_recorded(tmp_path):
    text = (INCLUDE / "harken/harken.h").read_text(encoding="utf-8")
    header = " ".join(re.sub(r"/\*.*?\*/|^#[^\n]*", "", text, flags=re.S | re.M).split())
    library = ctypes.CDLL(str(built("libharken.so.1", "libharken.1.dylib", "harken.dll")))
    today = {f"{name}: handle" for name in re.findall(r"typedef struct (\w+) \1;", header)}
    for result, name, parameters in re.findall(r"HARKEN_API ([^(;]+) (\w+)\((.*?)\);", header):
        assert hasattr(library, name)
        today.add(f"{name}: exported as {result} ({_types(parameters)})")
    for result, name, parameters in re.findall(r"typedef ([^(;]+) \(\*(\w+)\)\((.*?)\);", header):
        today.add(f"{name}: callback {result} ({_types(parameters)})")
    today.update(_layouts(header, tmp_path))
    assert today == set(Path(__file__).with_name("abi.txt").read_text().splitlines())


def _types(parameters):
    """Without their names, which no caller depends on."""
    return re.sub(r" \w+(?=,|$)", "", parameters)


def _layouts(header, folder):
    """A record's own size is left out, since fields may be added at its end."""
    prints = []
    for record, body in re.findall(r"typedef struct (\w+) \{(.*?)\}", header):
        for kind, name in re.findall(r" ?([^;]+) (\w+);", body):
            figures = f"offsetof({record}, {name}), sizeof((({record}*)0)->{name})"
            prints.append(f'"{record}: field {name} = {kind} at %zu, size %zu\\n", {figures}')
    for enum, body in re.findall(r"typedef enum (\w+) \{(.*?)\}", header):
        prints.append(f'"{enum}: size %zu\\n", sizeof({enum})')
        for name in re.findall(r"HARKEN_\w+", body):
            prints.append(f'"{enum}: {name} = %d\\n", (int){name}')
    body = "".join(f"printf({arguments});\n" for arguments in prints)
    source = folder / "layouts.c"
    source.write_text(f"#include <stdio.h>\n#include <harken/harken.h>\nint main() {{\n{body}}}\n")
    run("cc", f"-I{INCLUDE}", source, "-o", folder / "layouts")
    return run(folder / "layouts").splitlines()
