"""harken.h as a compiler lays it out, and what the built library exports and accepts."""

import ctypes as c
import json
import re

from builds import ROOT, run
from compatibility.readers.python_api import option_defaults
from harken.native.runtime import library_path
from helpers import RATE

INCLUDE = ROOT / "cpp/include"

_LOADING = {"threads": 1, "device": "auto", "verify": False, "drafter_folder": None}
_LIVE = {"update_interval": 1, "end_silence": 1, "max_backlog": 60}
_SUBTITLES = {"max_line_width": 42, "max_line_count": 2, "max_duration": 7}


def describe(library_file, bundle, folder):
    text = (INCLUDE / "harken/harken.h").read_text(encoding="utf-8")
    header = " ".join(re.sub(r"/\*.*?\*/|^#[^\n]*", "", text, flags=re.S | re.M).split())
    library = c.CDLL(str(library_file))
    for result, name, parameters in re.findall(r"HARKEN_API ([^(;]+) (\w+)\((.*?)\);", header):
        if hasattr(library, name):
            yield f"c {name}: exported as {result} ({_types(parameters)})"
    for result, name, parameters in re.findall(r"typedef ([^(;]+) \(\*(\w+)\)\((.*?)\);", header):
        yield f"c {name}: callback {result} ({_types(parameters)})"
    yield from (f"c {name}: handle" for name in re.findall(r"typedef struct (\w+) \1;", header))
    yield from _layouts(header, folder)
    yield from _options(library, bundle)


def _types(parameters):
    """Without their names, which no caller depends on."""
    return re.sub(r" \w+(?=,|$)", "", parameters)


def _layouts(header, folder):
    """A record's own size is left out, since fields may be added at its end."""
    prints = []
    for record, body in re.findall(r"typedef struct (\w+) \{(.*?)\}", header):
        for kind, name in re.findall(r" ?([^;]+) (\w+);", body):
            figures = f"offsetof({record}, {name}), sizeof((({record}*)0)->{name})"
            prints.append(f'"c {record}: field {name} = {kind} at %zu, size %zu\\n", {figures}')
    for enum, body in re.findall(r"typedef enum (\w+) \{(.*?)\}", header):
        prints.append(f'"c {enum}: size %zu\\n", sizeof({enum})')
        for name in re.findall(r"HARKEN_\w+", body):
            prints.append(f'"c {enum}: {name} = %d\\n", (int){name}')
    body = "".join(f"printf({arguments});\n" for arguments in prints)
    source = folder / "layouts.c"
    source.write_text(f"#include <stdio.h>\n#include <harken/harken.h>\nint main() {{\n{body}}}\n")
    run("cc", f"-I{INCLUDE}", source, "-o", folder / "layouts")
    return run(folder / "layouts").splitlines()


def _options(library, bundle):
    def call(name, *arguments):
        """Whether it succeeded."""
        function = getattr(library, f"harken_{name}")
        function.restype = c.c_void_p
        error = function(*arguments)
        library.harken_error_free(c.c_void_p(error))
        return error is None

    def make(function, arguments, values):
        """The function's result with these options, which is null if it refuses them."""
        options, result = c.c_void_p(), c.c_void_p()
        assert call("options_create", c.byref(options))
        for name, value in values.items():
            assert call("options_set_json", options, name.encode(), json.dumps(value).encode())
        call(function, *arguments, options, c.byref(result))
        library.harken_options_free(options)
        return result

    assert call("load_runtime", str(library_path()).encode())
    loading = [str(bundle).encode()]
    model = make("model_load", loading, {})
    assert model
    samples, transcription = (c.c_float * 160)(), option_defaults()
    for function, arguments, result_kind, candidates in (
        ("model_load", loading, "model", _LOADING),
        ("transcribe", [model, samples, c.c_size_t(160), RATE, 1], "transcript", transcription),
        ("stream_open", [model, RATE, 1], "stream", transcription | _LIVE),
        ("subtitles", [None, c.c_size_t(0), b"srt"], "text", _SUBTITLES),
    ):
        for name, value in candidates.items():
            if result := make(function, arguments, {name: value}):
                getattr(library, f"harken_{result_kind}_free")(result)
                yield f"c harken_{function}: option {name}"
    library.harken_model_free(model)
